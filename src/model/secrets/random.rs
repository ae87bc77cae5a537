//! Finding words that look random, since no list of shapes knows every credential.
//!
//! A name that a person has made up is a few syllables and numbers. A generated one is broken up at about every
//! second character: by a digit, by a capital, or by a pair of letters that words seldom have.

use std::ops::Range;

use super::shapes::runs;
use crate::model::strings;

/// For each letter, those that often follow it in words and identifiers.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy", "aeilorsu", "acehiklorstuy", "adefgilorsu", "abcdefgilmnpqrstuvwxy", "aefilortu",
    "aeghilnoprsu", "aeiortu", "abcdefglmnoprstvxz", "aeo", "aeis", "adeilostuy", "abeilmopsu", "acdefgiklnostuv",
    "abcdefgiklmnoprstuvw", "adehiloprstuy", "u", "acdefgiklmnoprstuvy", "acefhiklmopstuwy", "acehilmorstuy",
    "abcdegilmnprst", "aeio", "aehinor", "eipt", "enpst", "ae",
];
/// Shorter hexadecimal words are abbreviated commits, colours and the like.
const SHORTEST_HEX: usize = 16;
const SHORTEST_IN_BOTH_CASES: usize = 10;
const SHORTEST_IN_ONE_CASE: usize = 14;
const LONG_PIECE: usize = 8;
const FEWEST_BREAKS: usize = 6;
/// With fewer different characters it is a DNA sequence, or a pattern.
const FEWEST_DIFFERENT: u32 = 7;
/// Words, and ends of options and keys, after which a random word identifies something and opens nothing.
const LABELS: &str = "commit commits rev revision sha sha1 sha256 sha512 md5 hash checksum digest name j gpu mig \
    job jobid job-id job_id run-id run_id kill stop rm rmi scancel qdel bkill";
/// Where `git` takes any text, and not only commits.
const GIT_TEXTS: &str = "config -c -m";
/// The schemes of URLs that are paths.
const STORES: [&str; 4] = ["file", "s3", "gs", "hdfs"];
const DOMAINS: [&str; 6] = [".com", ".org", ".net", ".io", ".edu", ".gov"];

/// A word, or the part of one, that looks random.
pub struct Random {
    pub span: Range<usize>,
    /// Whether it stands in a path, or where an id does.
    pub is_name: bool,
}

pub fn find(text: &str) -> Vec<Random> {
    let (mut found, mut before, mut done, mut takes_commits) = (Vec::new(), "", 0, false);
    for field in runs(text, |c| !c.is_whitespace() && !"\"'`;|()<>".contains(c)) {
        let whole = &text[field.clone()];
        if text[done..field.start].contains([';', '|', '\n']) || whole == "&&" {
            (before, takes_commits) = ("", false);
        }
        takes_commits = whole == "git" || (takes_commits && !strings::is_among(GIT_TEXTS, whole));
        done = field.end;
        if whole.len() < SHORTEST_IN_BOTH_CASES {
            let word = whole.trim_end_matches(['=', ':', ',', ']', '\\']);
            before = if word.is_empty() { before } else { word };
            continue;
        }
        if let Some(start) = password_start(whole) {
            found.push(Random { span: field.start + start..field.end, is_name: false });
            continue;
        }
        let url = whole.find("://").filter(|&at| !STORES.iter().any(|store| whole[..at].ends_with(store)));
        for span in runs(whole, |c| !"&{}[],=:?@\\".contains(c)) {
            let (word, start) = (&whole[span.clone()], field.start + span.start);
            if let Some(part) = random_part(word) {
                let is_in_url = url.is_some_and(|at| at < span.start);
                let is_commit = takes_commits && word[part.clone()].split(['.', '~', '^']).all(is_hex);
                let label = if part.start > 0 { &word[..part.start - 1] } else { before };
                let is_name = is_label(label)
                    || (!is_in_url && (is_commit || is_file_name(word) || is_path(&text[..start], word)));
                found.push(Random { span: start + part.start..start + part.end, is_name });
            }
            before = word;
        }
    }
    found
}

/// The stretch of `word` from its first piece that reads as no word to its last, if it is random.
pub fn random_part(word: &str) -> Option<Range<usize>> {
    if word.len() < SHORTEST_IN_BOTH_CASES {
        return None;
    }
    let skipped = match word.as_bytes() {
        // The letter of a short option is no part of its value, and nor is the host of a URL.
        [b'-', letter, ..] if letter.is_ascii_alphabetic() => 2,
        [b'/', b'/', ..] => match word[2..].split_once('/') {
            Some((host, _)) if host.contains('.') => host.len() + 2,
            _ => 0,
        },
        _ => 0,
    };
    let pieces: Vec<_> = runs(&word[skipped..], |c| c.is_ascii_alphanumeric())
        .map(|piece| skipped + piece.start..skipped + piece.end)
        .collect();
    let is_uuid = |five: &[Range<usize>]| {
        five.iter().map(Range::len).eq([8, 4, 4, 4, 12])
            && five.iter().all(|piece| is_hex(&word[piece.clone()]))
    };
    // Base64 is cut up by its own punctuation, but into longer pieces than a name is.
    let is_random = pieces.iter().any(|piece| is_scrambled(&word[piece.clone()]))
        || pieces.windows(5).any(is_uuid)
        || (word.len() >= pieces.len() * LONG_PIECE && is_scrambled(&word[skipped..]));
    if !is_random {
        return None;
    }
    let mut odd = pieces.into_iter().filter(|piece| !is_plain(&word[piece.clone()]));
    let first = odd.next()?;
    Some(first.start..odd.next_back().unwrap_or(first).end)
}

/// Where a password with punctuation in it, such as `k9#Tq2!vXz`, starts in `field`.
fn password_start(field: &str) -> Option<usize> {
    let start = field.find('=').map_or(0, |at| at + 1);
    let value = &field[start..];
    let is_password = value.contains(['!', '@', '#', '%', '^', '&', '*', '?'])
        && !value.contains(['/', '=', ':', ',', '[', '{', '\\'])
        && !value.starts_with(['-', '$', '*'])
        && !value.ends_with('*')
        && value.contains(|c: char| c.is_ascii_digit())
        && has_both_cases(value)
        && is_scrambled(value);
    is_password.then_some(start)
}

fn is_scrambled(word: &str) -> bool {
    let shortest = if has_both_cases(word) { SHORTEST_IN_BOTH_CASES } else { SHORTEST_IN_ONE_CASE };
    if word.len() < shortest || !word.is_ascii() || !word.contains(char::is_alphabetic) {
        return false;
    }
    let different = word.bytes().fold(0u128, |seen, byte| seen | 1 << byte).count_ones();
    let breaks = breaks(word);
    different >= FEWEST_DIFFERENT
        && ((word.len() >= SHORTEST_HEX && is_hex(word))
            || (breaks >= FEWEST_BREAKS && breaks * 5 >= (word.len() - 1) * 2))
}

fn breaks(word: &str) -> usize {
    let is_break = |pair: &&[u8]| match (pair[0], pair[1]) {
        (b'0'..=b'9', b'0'..=b'9') | (b'-' | b'_' | b'.' | b'/', _) | (_, b'-' | b'_' | b'.' | b'/') => false,
        (b'a'..=b'z', b'A'..=b'Z') => true,
        (first, second) if first.is_ascii_alphabetic() => {
            let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
            !followers.as_bytes().contains(&second.to_ascii_lowercase())
        }
        _ => true,
    };
    word.as_bytes().windows(2).filter(is_break).count()
}

fn has_both_cases(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_lowercase()) && word.bytes().any(|byte| byte.is_ascii_uppercase())
}

fn is_hex(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether `piece` reads as a word, or as a short abbreviation.
fn is_plain(piece: &str) -> bool {
    piece.len() >= 3
        && piece.bytes().all(|byte| byte.is_ascii_alphabetic())
        && (!piece[1..].contains(char::is_uppercase) || breaks(piece) == 0)
        && !is_scrambled(piece)
}

fn is_label(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let ends_word = |label: &str| {
        word.strip_suffix(label).is_some_and(|rest| !rest.ends_with(|c: char| c.is_ascii_alphanumeric()))
    };
    LABELS.split(' ').any(ends_word)
}

fn is_file_name(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(_, extension)| {
        (1..=5).contains(&extension.len())
            && extension.starts_with(char::is_alphabetic)
            && extension.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    })
}

/// Base64 has slashes too, but hardly a directory's name at its start. `earlier` is the text before `word`.
fn is_path(earlier: &str, word: &str) -> bool {
    let Some((top, _)) = word.split_once('/') else { return false };
    // As in `"$RUNS"/...`.
    let goes_on = top.is_empty()
        && earlier
            .strip_suffix('"')
            .unwrap_or(earlier)
            .ends_with(|c: char| c.is_alphanumeric() || "})>".contains(c));
    let directories = word.split('/').filter(|name| !name.is_empty()).take(2);
    let has_name = directories
        .flat_map(|name| name.split(|c: char| "._-".contains(c)))
        .any(|name| is_plain(name.trim_end_matches(|c: char| c.is_ascii_digit())));
    let is_host = DOMAINS.iter().any(|domain| top.ends_with(domain));
    goes_on || top.starts_with(['~', '.', '$']) || (has_name && !is_host)
}
