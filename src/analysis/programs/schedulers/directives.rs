//! Finding `#SBATCH` lines and their kin in a job script.

use std::rc::Rc;

use super::Body;
use super::draft::Draft;
use crate::analysis::programs::spec::Spec;
use crate::analysis::programs::{Given, Options};
use crate::model::text::{self, PartlyKnown};
use crate::model::{path, strings};

/// How a scheduler looks for its directives.
pub(super) struct Style<'s> {
    pub prefixes: &'s [&'s str],
    /// How many commands it reads past.
    pub commands: usize,
    /// PBS lets a directive be indented or go on after a backslash, and takes a `:` line for no command.
    pub is_pbs: bool,
}

/// Translates one option into a draft.
pub(super) type Translate<'t> = &'t dyn Fn(&mut Draft, &Given<'_>, &Rc<str>);

/// The words of a line, and where it stands.
pub(super) type Line = (Vec<String>, Rc<str>);

#[derive(Default)]
pub(super) struct Directives {
    /// The directives that count.
    pub lines: Vec<Line>,
    /// The directives that are passed over, each with the reason.
    pub ignored: Vec<String>,
    pub unread: Option<String>,
    pub fault: Option<String>,
}

/// The directives of `body`.
pub(super) fn scan(body: &Body<'_>, style: &Style<'_>) -> Directives {
    const MOST_IGNORED: usize = 3;
    let mut found = Directives::default();
    let Some((name, script)) = body.text() else { return found };
    let (mut commands, mut nested_script) = (0, false);
    let mut lines = script.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let start = line.trim_start();
        let directive = style.prefixes.iter().find_map(|prefix| start.strip_prefix(prefix));
        let reason = match directive {
            Some(_) if commands > style.commands => "it comes after the first command",
            Some(_) if start.len() < line.len() && !style.is_pbs => "it is indented",
            Some(rest) => {
                let whole = if style.is_pbs { continued(rest, &mut lines) } else { rest.to_owned() };
                let (words, is_closed) = words(&whole, style.is_pbs);
                if !is_closed {
                    found.fault = Some(format!("a quote is not closed in {name} line {number}"));
                }
                found.lines.push((words, format!("{name} line {number}").into()));
                continue;
            }
            None => {
                if commands == 0 && start.begins_unknown() {
                    found.unread = Some(format!("the script {name}"));
                }
                let is_comment = start.starts_with('#') || (style.is_pbs && line.starts_with(':'));
                commands += usize::from(!start.is_empty() && !is_comment);
                // What follows may be a here-document that writes another job's script.
                nested_script |= commands > 0 && line.contains("<<");
                continue;
            }
        };
        if !nested_script && found.ignored.len() < MOST_IGNORED && found.unread.is_none() {
            found.ignored.push(format!(
                "`{}` ({name} line {number}) is ignored: {reason}",
                strings::excerpt(&text::show(start), 60)
            ));
        }
    }
    found
}

/// `first`, joined to the lines after it for as long as it ends in a backslash.
pub(super) fn continued<'t>(first: &str, later: &mut impl Iterator<Item = (&'t str, usize)>) -> String {
    let mut whole = first.to_owned();
    while let Some(length) = whole.trim_end().strip_suffix('\\').map(str::len) {
        whole.truncate(length);
        let Some((next, _)) = later.next() else { break };
        whole += next;
    }
    whole
}

/// The lines of a file that holds nothing but options and comments.
pub(super) fn every_line(file: &str, content: &str) -> Vec<Line> {
    let name = text::show(path::base_name(file));
    let lines = content.trim_start_matches('\u{FEFF}').lines().zip(1..);
    let lines = lines.map(|(line, number)| (words(line, false).0, format!("{name} line {number}").into()));
    lines.filter(|(words, _): &Line| !words.is_empty()).collect()
}

impl Directives {
    /// Reads each line as options of its own.
    pub fn draft(&self, spec: Spec<'_>, translate: Translate<'_>) -> Draft {
        let mut draft = Draft::default();
        draft.unread.clone_from(&self.unread);
        draft.fault.clone_from(&self.fault);
        for (words, origin) in &self.lines {
            Options::anywhere(spec, words)
                .given
                .iter()
                .for_each(|given| translate(&mut draft, given, origin));
        }
        draft
    }
}

/// Splits a directive. Quotes group, and an unquoted `#` starts a comment, even inside a word unless
/// `keeps_inner_hash`. Also says whether every quote is closed.
pub(super) fn words(line: &str, keeps_inner_hash: bool) -> (Vec<String>, bool) {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (_, '\\') => word.get_or_insert_default().extend(chars.next()),
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => (quote, word) = (Some(c), word.or(Some(String::new()))),
            (None, '#') if word.is_none() || !keeps_inner_hash => break,
            (None, _) if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    (words, quote.is_none())
}

impl Draft {
    /// The same with the options from the command line on top.
    pub fn with_options(mut self, options: &Options<'_>, translate: Translate<'_>) -> Self {
        let origin = Rc::from("the command line");
        options.given.iter().for_each(|given| translate(&mut self, given, &origin));
        self
    }
}
