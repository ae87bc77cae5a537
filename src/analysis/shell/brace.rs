//! Brace expansion.
//!
//! Only unquoted braces count, so they are made active while a word's parts are still apart, and
//! expanded once the parts are joined.

use std::borrow::Cow;

use crate::analysis::engine::Analysis;
use crate::model::text;

const OPEN: char = '\u{FDE2}';
const COMMA: char = '\u{FDE3}';
const CLOSE: char = '\u{FDE4}';

/// The patterns that a tool's glob with braces stands for.
pub fn alternatives(analysis: &mut Analysis<'_>, glob: &str) -> Vec<String> {
    expand(analysis, &activate(glob))
}

/// Marks braces and commas as active, and spells each sequence out as a list.
pub(super) fn activate(bare: &str) -> Cow<'_, str> {
    if !bare.contains(['{', '}', ',']) {
        return bare.into();
    }
    let mut pieces = bare.split('{');
    let mut active = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        active.push(OPEN);
        match piece.split_once('}').and_then(|(inside, after)| Some((sequence(inside)?, after))) {
            Some((items, after)) if items.len() == 1 => {
                active.pop();
                active.extend([&items[0], after]);
            }
            Some((items, after)) => active.extend([&items.join(","), "}", after]),
            None => active += piece,
        }
    }
    let marked = |c| match c {
        ',' => COMMA,
        '}' => CLOSE,
        other => other,
    };
    active.chars().map(marked).collect()
}

fn sequence(inside: &str) -> Option<Vec<String>> {
    let mut bounds = inside.splitn(3, "..");
    let (first, last) = (bounds.next()?, bounds.next()?);
    let step = bounds.next().map_or(Ok(1), str::parse::<i64>).ok()?.unsigned_abs();
    if let (&[from], &[to]) = (first.as_bytes(), last.as_bytes())
        && from.is_ascii_alphabetic()
        && to.is_ascii_alphabetic()
    {
        let codes = text::sequence(from.into(), to.into(), step, 0);
        return codes.iter().map(|code| Some(char::from(code.parse::<u8>().ok()?).into())).collect();
    }
    let padded = [first, last].iter().any(|bound| bound.len() > 1 && bound.starts_with('0'));
    let width = if padded { first.len().max(last.len()).min(32) } else { 0 };
    Some(text::sequence(first.parse().ok()?, last.parse().ok()?, step, width))
}

/// The words that `word` stands for, in bash's order.
pub(super) fn expand(analysis: &mut Analysis<'_>, word: &str) -> Vec<String> {
    let (mut pending, mut words) = (vec![word.to_owned()], Vec::new());
    while let Some(word) = pending.pop() {
        let Some(cuts) = first_list(&word) else {
            let literal = |c| {
                [(OPEN, '{'), (COMMA, ','), (CLOSE, '}')]
                    .iter()
                    .find(|pair| pair.0 == c)
                    .map_or(c, |pair| pair.1)
            };
            words.push(word.chars().map(literal).collect());
            continue;
        };
        if !analysis.spend(cuts.len().saturating_mul(4 + word.len() / 8)) {
            return Vec::new();
        }
        let (before, after) = (&word[..cuts[0]], &word[cuts[cuts.len() - 1] + CLOSE.len_utf8()..]);
        let items = cuts.windows(2).rev().map(|pair| &word[pair[0] + COMMA.len_utf8()..pair[1]]);
        pending.extend(items.map(|item| [before, item, after].concat()));
    }
    words
}

/// The offsets of the braces and commas of the leftmost list.
fn first_list(word: &str) -> Option<Vec<usize>> {
    let (mut open, mut found) = (Vec::<Vec<usize>>::new(), None);
    for (at, c) in word.char_indices() {
        match (c, open.last_mut()) {
            (OPEN, _) => open.push(vec![at]),
            (COMMA, Some(cuts)) => cuts.push(at),
            (CLOSE, Some(cuts)) => {
                cuts.push(at);
                let list = open.pop().filter(|cuts| cuts.len() > 2);
                found = [found, list].into_iter().flatten().min_by_key(|cuts: &Vec<usize>| cuts[0]);
                if open.is_empty() && found.is_some() {
                    break;
                }
            }
            _ => {}
        }
    }
    found
}

/// An active list of `items`.
pub(super) fn list(items: &[String]) -> String {
    format!("{OPEN}{}{CLOSE}", items.join(COMMA.encode_utf8(&mut [0; 4])))
}
