//! Glob matching, for policy patterns and for text that holds active wildcards.

use std::borrow::Cow;

use glob::{MatchOptions, Pattern};

use crate::model::text::{self, Mark, PartlyKnown};

/// The matcher recurses once per `*`, so a pattern longer than any file name matches nothing.
const LONGEST: usize = 1024;

/// Whether `pattern`, in which `*` matches any text, matches all of `subject`.
pub fn matches(pattern: &str, subject: &str) -> bool {
    match pattern.find(['*', '?', '[']) {
        None => pattern == subject,
        Some(literal) if !subject.starts_with(&pattern[..literal]) => false,
        Some(literal) if &pattern[literal..] == "*" => true,
        Some(_) if !subject.ends_with(pattern.rsplit(['*', '?', ']']).next().unwrap_or_default()) => false,
        Some(_) => compile(&text::activate(pattern)).is_some_and(|pattern| pattern.matches(subject)),
    }
}

pub fn matches_any(patterns: &[String], subject: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, subject))
}

/// Compiles text in which only the marked wildcards are special.
pub fn compile(active: &str) -> Option<Pattern> {
    if active.len() > LONGEST {
        return None;
    }
    Pattern::new(&text::glob_source(&spelt_classes(active))).ok()
}

/// Spells out the named classes, as in `[[:digit:]]`, which the matcher does not know.
fn spelt_classes(active: &str) -> Cow<'_, str> {
    const CLASSES: [(&str, &str); 7] = [
        ("alnum", "A-Za-z0-9"),
        ("alpha", "A-Za-z"),
        ("blank", " \t"),
        ("digit", "0-9"),
        ("lower", "a-z"),
        ("space", " \t-\r"),
        ("upper", "A-Z"),
    ];
    if !active.contains(":]") {
        return active.into();
    }
    CLASSES.iter().fold(active.into(), |pattern, (name, members)| {
        pattern.replace(&format!("{}:{name}:]", Mark::Class), members).into()
    })
}

/// Whether the shell would expand the component `active` to the file `name`.
pub fn expands_to(active: &str, name: &str) -> bool {
    expansion_of(active)(name)
}

/// The same for many names.
pub fn expansion_of(active: &str) -> impl Fn(&str) -> bool + use<> {
    let hides_dots = !active.holds_any([Mark::All, Mark::Found]);
    let options = MatchOptions { require_literal_leading_dot: hides_dots, ..MatchOptions::new() };
    let pattern = compile(active);
    move |name| pattern.as_ref().is_some_and(|pattern| pattern.matches_with(name, options))
}

/// Whether one path component, which may hold wildcards itself, can be a name that `pattern` matches.
pub fn overlaps(pattern: &str, component: &str) -> bool {
    if matches(pattern, component) {
        return true;
    }
    if !component.has_wildcard() {
        return false;
    }
    let active = text::activate(pattern);
    if !active.has_wildcard() {
        return expands_to(component, pattern);
    }
    let ((start, end), (other_start, other_end)) =
        (text::literal_ends(&active), text::literal_ends(component));
    (start.starts_with(other_start) || other_start.starts_with(start))
        && (end.ends_with(other_end) || other_end.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_globs_overlap_when_a_name_could_match_both() {
        let overlap = |pattern, component| overlaps(pattern, &text::activate(component));
        assert!(overlap("id_*", "*") && overlap("id_*", "i*sa") && overlap("raw", "r?w"));
        assert!(!overlap("id_*", "known*") && !overlap(".env", "*") && !overlap("*.pem", "*.txt"));
    }
}
