//! Finding `#SBATCH` lines and their kin in a job script.

use std::rc::Rc;

use super::Body;
use super::draft::Draft;
use crate::analysis::programs::spec::Spec;
use crate::analysis::programs::{Given, Options};
use crate::model::text;

/// How a scheduler looks for its directives.
pub(super) struct Style<'s> {
    pub prefixes: &'s [&'s str],
    /// How many commands it reads past.
    pub commands: usize,
    /// Whether a directive counts when blanks come before it.
    pub indented: bool,
}

/// Translates one option into a draft.
pub(super) type Translate<'t> = &'t dyn Fn(&mut Draft, &Given<'_>, &Rc<str>);

#[derive(Default)]
pub(super) struct Directives {
    /// The words of each directive that counts, and where it stands.
    pub lines: Vec<(Vec<String>, Rc<str>)>,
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
    for (line, number) in script.lines().zip(1..) {
        let start = line.trim_start();
        let directive = style.prefixes.iter().find_map(|prefix| start.strip_prefix(prefix));
        let reason = match directive {
            Some(_) if commands > style.commands => "it comes after the first command",
            Some(_) if start.len() < line.len() && !style.indented => "it is indented",
            Some(rest) => {
                let (words, is_closed) = words(rest);
                if !is_closed {
                    found.fault = Some(format!("a quote is not closed in {name} line {number}"));
                }
                found.lines.push((words, format!("{name} line {number}").into()));
                continue;
            }
            None => {
                if commands == 0 && start.starts_with(text::is_mark) {
                    found.unread = Some(format!("the script {name}"));
                }
                commands += usize::from(!start.is_empty() && !start.starts_with('#'));
                // What follows may be a here-document that writes another job's script.
                nested_script |= commands > 0 && line.contains("<<");
                continue;
            }
        };
        if !nested_script && found.ignored.len() < MOST_IGNORED && found.unread.is_none() {
            found.ignored.push(format!(
                "`{}` ({name} line {number}) is ignored: {reason}",
                text::excerpt(&text::show(start), 60)
            ));
        }
    }
    found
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

/// Splits a directive. Quotes group, and an unquoted `#` starts a comment even inside a word.
/// Also says whether every quote is closed.
fn words(line: &str) -> (Vec<String>, bool) {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (_, '\\') => word.get_or_insert_default().extend(chars.next()),
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => (quote, word) = (Some(c), word.or(Some(String::new()))),
            (None, '#') => break,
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
