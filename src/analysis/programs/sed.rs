//! `sed`, as far as its substitutions go.

use std::rc::Rc;

use regex::RegexBuilder;

use super::filters::{is_spelt_out, some_of};
use super::{Invocation, Output};
use crate::analysis::engine::{Analysis, Edit, cost};
use crate::model::effect::Change;
use crate::model::text::{self, PartlyKnown};

pub(super) fn sed(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    // BSD's `-i ''` leaves an empty operand.
    let mut operands = options.operands.iter().copied().filter(|operand| !operand.is_empty());
    let mut scripts: Vec<_> = options.values("-e").collect();
    scripts.extend((!options.has("-e -f")).then(|| operands.next()).flatten());
    let files: Vec<_> = operands.collect();
    call.option_files(&options);
    let edit = |call: &mut Invocation<'_, '_>, files: &[&str]| {
        let input = call.input(files);
        if scripts.iter().all(|script| only_selects(script)) && !options.has("-f") {
            return some_of(&input);
        }
        let is_wanted = (call.process.captured || options.has("-i")) && !options.has("-n -f");
        is_wanted.then(|| substitute(call.analysis, &input, &scripts, options.has("-E -r")))?
    };
    if !options.has("-i") {
        return edit(call, &files);
    }
    for file in &files {
        let after = edit(call, &[file]).unwrap_or_else(text::unknown);
        call.write(file, Change::Content(after.into()));
    }
    None
}

/// `input` after `scripts`, if each is one substitution.
pub(super) fn substitute(
    analysis: &mut Analysis<'_>,
    input: &str,
    scripts: &[&str],
    extended: bool,
) -> Output {
    let all: Vec<_> =
        scripts.iter().map(|script| Substitution::read(script, extended)).collect::<Option<_>>()?;
    let edit: Edit = Rc::new(move |analysis, text| {
        all.iter().try_fold(text.to_owned(), |text, one| one.apply(analysis, &text))
    });
    analysis.edited(input, edit)
}

/// Whether a script prints or drops whole lines, as `1,3d` and `/best/d` do.
fn only_selects(script: &str) -> bool {
    script.starts_with(|c: char| c.is_ascii_digit() || "$/".contains(c))
        && script
            .trim_end_matches(['d', 'p', 'q', '!'])
            .ends_with(|c: char| c.is_ascii_digit() || "$/".contains(c))
        && !script.contains("s/")
}

/// An `s` command for every line.
struct Substitution {
    old: String,
    new: String,
    everywhere: bool,
    extended: bool,
}

impl Substitution {
    fn read(script: &str, extended: bool) -> Option<Self> {
        let delimiter = script.strip_prefix('s')?.chars().next().filter(char::is_ascii_punctuation)?;
        let mut escaped = false;
        let separates = |c: char| {
            let was_escaped = escaped;
            escaped = c == '\\' && !was_escaped;
            c == delimiter && !was_escaped
        };
        let [_, old, new, flags @ ("" | "g")] = script.split(separates).collect::<Vec<_>>()[..] else {
            return None;
        };
        let readable = !old.is_empty() && text::is_known(old) && script.len() < 1024;
        readable.then(|| Self {
            old: old.to_owned(),
            new: new.to_owned(),
            everywhere: flags == "g",
            extended,
        })
    }

    fn apply(&self, analysis: &mut Analysis<'_>, input: &str) -> Output {
        // Of unknown text, only the ends can be found.
        if !(is_spelt_out(input) || matches!(&*self.old, "^" | "$")) {
            return None;
        }
        if !analysis.spend(cost::REGULAR_EXPRESSION + input.len() * self.old.len() / 8) {
            return None;
        }
        let expression = RegexBuilder::new(&self.expression()).size_limit(1 << 18).build().ok()?;
        let (template, most) = (self.template(), if self.everywhere { 0 } else { 1 });
        let marks = |text: &str| text.marks().count();
        let mut edited = String::new();
        for line in input.lines() {
            let matches = if self.everywhere { expression.find_iter(line).count() } else { 1 };
            let copies = 1 + template.matches('$').count();
            if edited.len() + matches * template.len() + copies * line.len() > crate::model::limits::COMMAND {
                return None;
            }
            let after = expression.replacen(line, most, &template);
            // What was cut out of an unknown name may have been only a part of it.
            if marks(&after) < marks(line) {
                return None;
            }
            edited.extend([&after, "\n"]);
        }
        analysis.afford(edited.len()).then_some(edited)
    }

    /// The pattern in the syntax of the `regex` crate. A basic one has its operators behind backslashes.
    fn expression(&self) -> String {
        let (mut translated, mut chars) = (String::new(), self.old.chars());
        while let Some(c) = chars.next() {
            let escaped = (c == '\\').then(|| chars.next()).flatten();
            let c = escaped.unwrap_or(c);
            let swapped = !self.extended && "(){}+?|".contains(c);
            translated.extend((escaped.is_some() != swapped).then_some('\\').into_iter().chain([c]));
        }
        translated
    }

    fn template(&self) -> String {
        let (mut translated, mut chars) = (String::new(), self.new.chars());
        while let Some(c) = chars.next() {
            match (c, (c == '\\').then(|| chars.next()).flatten()) {
                ('&', _) => translated += "${0}",
                (_, Some(group @ '0'..='9')) => translated.extend(['$', '{', group, '}']),
                (_, Some('n')) => translated.push('\n'),
                ('$', _) | (_, Some('$')) => translated += "$$",
                (c, escaped) => translated.push(escaped.unwrap_or(c)),
            }
        }
        translated
    }
}
