//! Brace expansion.
//!
//! Only unquoted braces count, so they are made active while a word's parts are still apart, and
//! expanded once the parts are joined.

use std::borrow::Cow;

use crate::analysis::engine::Analysis;
use crate::model::text::{self, Mark};

const OPEN: char = text::reserved(2);
const COMMA: char = text::reserved(3);
const CLOSE: char = text::reserved(4);
/// How many words one word in a script on disk is spelt out as.
const MOST_WORDS: u64 = 4096;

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

/// Spells out each sequence whose bounds have come from variables, as in zsh's `{1..$n}`.
pub(super) fn with_late_sequences(word: &str) -> String {
    let mut pieces = word.split(OPEN);
    let mut spelt = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let range =
            piece.split_once(CLOSE).filter(|(inside, _)| inside.contains("..") && !inside.contains(COMMA));
        match range.map(|(inside, after)| (sequence(inside), text::is_known(inside), after)) {
            Some((Some(items), _, after)) if items.len() == 1 => spelt.extend([&items[0], after]),
            Some((Some(items), _, after)) => spelt.extend([&list(&items), after]),
            Some((None, false, after)) => spelt.extend([Mark::Name.as_str(), after]),
            _ => spelt.extend([OPEN].into_iter().chain(piece.chars())),
        }
    }
    spelt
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
    let is_too_many = analysis.frame.on_disk && count(word) > MOST_WORDS;
    let word = if is_too_many { summed_up(analysis, word) } else { word.to_owned() };
    let (mut pending, mut words) = (vec![word], Vec::new());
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

/// How many words `word` stands for.
fn count(word: &str) -> u64 {
    // For each open list: the words before it, and those of its finished items.
    let (mut open, mut current) = (Vec::<(u64, u64)>::new(), 1u64);
    for c in word.chars() {
        match (c, open.last_mut()) {
            (OPEN, _) => open.push((std::mem::replace(&mut current, 1), 0)),
            (COMMA, Some((_, items))) => *items = items.saturating_add(std::mem::replace(&mut current, 1)),
            (CLOSE, Some((before, items))) => {
                current = before.saturating_mul(items.saturating_add(current));
                open.pop();
            }
            _ => {}
        }
    }
    open.iter().fold(current, |all, (before, items)| before.saturating_mul(items.saturating_add(all)))
}

/// `word` with each innermost list cut down to what its items share, or an unknown if that is not enough.
fn summed_up(analysis: &mut Analysis<'_>, word: &str) -> String {
    let mut pieces = word.split(OPEN);
    let mut summary = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let Some((inside, after)) = piece.split_once(CLOSE).filter(|(inside, _)| inside.contains(COMMA))
        else {
            summary.push(OPEN);
            summary += piece;
            continue;
        };
        let items: Vec<_> = inside.split(COMMA).map(str::to_owned).collect();
        let total = text::total(items.iter().map(|item| text::count(item)));
        summary += &match (&analysis.summed_up(items)[..], total) {
            // A loop over the words must still know how many they are.
            ([only], Some(total)) => only.replacen(Mark::Name.as_str(), &text::many(total), 1),
            ([only], None) => only.clone(),
            (shapes, _) => list(shapes),
        };
        summary += after;
    }
    if count(&summary) > MOST_WORDS { text::unknown() } else { summary }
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
