//! Wildcards that are active, as opposed to the characters that spell them.

use std::borrow::Cow;

use super::encoding::{is_tag, is_wildcard};
use super::{Mark, PartlyKnown};

/// Makes the glob characters in `text` active.
pub fn activate(text: &str) -> Cow<'_, str> {
    if !text.contains(['*', '?', '[']) {
        return text.into();
    }
    let last_close = text.rfind(']');
    let active = text.char_indices().map(|(at, c)| match c {
        '*' => Mark::Star.char(),
        '?' => Mark::Any.char(),
        '[' if last_close.is_some_and(|close| close > at + 1) => Mark::Class.char(),
        other => other,
    });
    active.collect()
}

/// Turns "all of the entries" into "some of the entries".
pub fn narrowed(text: &str) -> String {
    text.recast(Mark::Star, Mark::Name).recast(Mark::All, Mark::Found)
}

/// The glob in which only the active wildcards of `text` are special.
pub fn glob_source(text: &str) -> String {
    let mut source = String::new();
    for c in text.chars().filter(|&c| !is_tag(c)) {
        match (Mark::of(c), c) {
            (Some(Mark::Star | Mark::All | Mark::Found), _) if source.ends_with('*') => {}
            (Some(Mark::Star | Mark::All | Mark::Found), _) => source.push('*'),
            (Some(Mark::Any), _) => source.push('?'),
            (Some(Mark::Class), _) => source.push('['),
            (_, '^') if source.ends_with('[') => source.push('!'),
            (_, '*' | '?' | '[') => source.extend(['[', c, ']']),
            _ => source.push(c),
        }
    }
    source
}

/// What stands before the first wildcard of `text`, and after the last.
pub fn literal_ends(text: &str) -> (&str, &str) {
    let start = text.split(is_wildcard).next();
    let end = text.rsplit(|c| is_wildcard(c) || c == ']').next();
    (start.unwrap_or_default(), end.unwrap_or_default())
}

/// Whether a path's component stands for all of a directory's entries, or for files from all over it.
pub fn is_sweep(name: &str) -> bool {
    let any = Mark::Any.char();
    let only_wildcards = name.chars().all(|c| (is_wildcard(c) && c != Mark::Class.char()) || is_tag(c));
    only_wildcards && name.contains(|c| c != any) && name.matches(any).count() <= 1
}

/// Whether a path's component stands for paths at any depth.
pub fn is_deep(name: &str) -> bool {
    name.holds_any([Mark::All, Mark::Found]) || name.chars().eq([Mark::Star.char(); 2])
}
