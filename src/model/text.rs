//! Text that may be only partly known.
//!
//! What the analysis cannot know stands in an ordinary string as a *mark*, one of the Unicode
//! noncharacters that are reserved for a program's internal use. Marks therefore survive joining,
//! splitting and being parsed again, as in `ssh host "rm -rf $X/*"`. A mark may be followed by a
//! label spelt in tag characters, which no separator or ASCII pattern matches.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, percent_decode_str, utf8_percent_encode};

use super::selection::Selection;

/// One non-empty name or path.
pub const UNKNOWN: char = '\u{FDD0}';
/// A variable that is set nowhere: unknown or empty. Its label is the variable's name.
pub const UNSET: char = '\u{FDD1}';
/// Job ids from a queue listing.
pub const QUEUED: char = '\u{FDD2}';
/// Text fetched from the network.
pub const DOWNLOAD: char = '\u{FDD3}';
/// An unknown name with no slash, such as a number or some of a directory's entries.
pub const NAME: char = '\u{FDD4}';
/// A run of numbers too long to spell out. Its label is their count.
pub const MANY: char = '\u{FDD5}';
/// An active `*`.
pub const STAR: char = '\u{FDD6}';
/// An active `?`.
pub const ANY: char = '\u{FDD7}';
/// An active `[`.
pub const CLASS: char = '\u{FDD8}';
/// Everything below a directory, at any depth.
pub const ALL: char = '\u{FDD9}';
/// The filtered results of a walk, at any depth. Its label is a [`Selection`](super::selection::Selection).
pub const FOUND: char = '\u{FDDA}';
/// A name that `mktemp` has just made, or a job's own id. The label of an id is its variable's name.
pub const FRESH: char = '\u{FDDB}';
/// The name of a home directory that no policy spells out.
pub const HOME: char = '\u{FDDC}';
/// The text of a file on disk that nothing has needed yet. Its label identifies the file.
pub const FILE: char = '\u{FDDD}';
/// The first of the marks that exist only while one word is being expanded.
pub const PRIVATE: char = '\u{FDE0}';

const TAG_BASE: u32 = 0xE0000;
const RAW_BYTE_BASE: u32 = 0x10_FE00;

pub fn is_mark(c: char) -> bool {
    (UNKNOWN..='\u{FDEF}').contains(&c)
}

/// Whether `c` could be any text at all, an absolute path included.
pub fn is_opaque(c: char) -> bool {
    (UNKNOWN..=DOWNLOAD).contains(&c)
}

pub fn is_wildcard(c: char) -> bool {
    (STAR..=FOUND).contains(&c)
}

pub fn is_tag(c: char) -> bool {
    (TAG_BASE..TAG_BASE + 0x80).contains(&u32::from(c))
}

pub fn is_known(text: &str) -> bool {
    text.is_ascii() || !text.contains(is_mark)
}

/// Whether `text` is nothing but one variable that is set nowhere.
pub fn is_unset(text: &str) -> bool {
    text.strip_prefix(UNSET).is_some_and(|label| label.chars().all(is_tag))
}

pub fn unknown() -> String {
    UNKNOWN.into()
}

/// [`DOWNLOAD`] or [`QUEUED`], if `text` holds one. Whatever a program makes of either is still that.
pub fn origin(text: &str) -> Option<char> {
    [DOWNLOAD, QUEUED].into_iter().find(|&mark| text.contains(mark))
}

/// The number of cores, which is unknown but large.
pub fn all_cores() -> String {
    labelled(UNKNOWN, "(nproc)")
}

pub fn is_all_cores(text: &str) -> bool {
    text.starts_with(UNKNOWN) && text == all_cores()
}

/// Tags spell only ASCII, so a label is percent-encoded. It cannot hold marks of its own.
pub fn labelled(mark: char, label: &str) -> String {
    const ESCAPED: &AsciiSet = &AsciiSet::EMPTY.add(b'%');
    let plain = if label.is_ascii() {
        label.into()
    } else {
        Cow::from(label.replace(|c| is_mark(c) || is_tag(c), ""))
    };
    let bytes = utf8_percent_encode(&plain, ESCAPED).flat_map(str::bytes);
    std::iter::once(mark).chain(bytes.filter_map(|byte| char::from_u32(TAG_BASE + u32::from(byte)))).collect()
}

/// The labels of every `mark` in `text`.
pub fn labels(text: &str, mark: char) -> impl Iterator<Item = String> {
    text.split(mark).skip(1).map(|rest| untagged(rest.chars().take_while(|&c| is_tag(c))))
}

fn untagged(tags: impl Iterator<Item = char>) -> String {
    let encoded: String = tags.map(|tag| char::from((u32::from(tag) - TAG_BASE) as u8)).collect();
    if encoded.contains('%') {
        percent_decode_str(&encoded).decode_utf8_lossy().into_owned()
    } else {
        encoded
    }
}

/// Replaces each `mark` together with its label.
pub fn replace_mark(text: &str, mark: char, with: &str) -> String {
    let mut pieces = text.split(mark);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |joined, piece| joined + with + piece.trim_start_matches(is_tag))
}

pub fn without_labels(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.replace(is_tag, "").into() }
}

/// Text from outside, with anything that would pass for a mark replaced.
pub fn from_outside(text: &str) -> Cow<'_, str> {
    if is_known(text) { text.into() } else { text.replace(is_mark, "\u{FFFD}").into() }
}

/// How many items a field stands for, if that is known.
pub fn count(field: &str) -> Option<u64> {
    if field.contains(|c| is_mark(c) && !matches!(c, MANY | FRESH | HOME)) {
        return None;
    }
    labels(field, MANY).try_fold(1u64, |total, label| Some(total.saturating_mul(label.parse().ok()?)))
}

/// The sum of `counts`, if all are known.
pub fn total(counts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    counts.into_iter().try_fold(0u64, |sum, count| Some(sum.saturating_add(count?)))
}

/// One of the items that `field` stands for.
pub fn one_of(field: &str) -> String {
    replace_mark(field, MANY, NAME.encode_utf8(&mut [0; 4]))
}

/// The numbers from `first` to `last`. The middle of a long run is one [`MANY`].
pub fn sequence(first: i64, last: i64, step: u64, width: usize) -> Vec<String> {
    const SPELT_OUT: u64 = 64;
    let stride = i128::from(step.max(1)) * if last < first { -1 } else { 1 };
    let steps = first.abs_diff(last) / step.max(1);
    let number = |index: u64| format!("{:0width$}", i128::from(first) + stride * i128::from(index));
    if steps < SPELT_OUT {
        (0..=steps).map(number).collect()
    } else {
        vec![number(0), labelled(MANY, &(steps - 1).to_string()), number(steps)]
    }
}

/// `items` with the first numbers of each [`sequence`]'s middle spelt out, for a loop that may skip some
/// rounds or leave early.
pub fn unrolled(items: &[String]) -> Vec<String> {
    let mut allowance = 256;
    let mut unroll = |at: usize| {
        let is_run = items[at].strip_prefix(MANY)?.chars().all(is_tag);
        let (before, count) = (items.get(at.checked_sub(1)?)?, count(&items[at]).filter(|_| is_run)?);
        let [first, last] = [before, items.get(at + 1)?].map(|number| number.parse::<i64>().ok());
        let (first, last) = (i128::from(first?), i128::from(last?));
        let (step, spelt) = ((last - first) / (i128::from(count) + 1), count.min(allowance));
        allowance -= spelt;
        let width = if before.starts_with('0') { before.len() } else { 0 };
        let numbers = (1..=spelt).map(|index| format!("{:0width$}", first + step * i128::from(index)));
        Some(numbers.chain((spelt < count).then(|| labelled(MANY, &(count - spelt).to_string()))).collect())
    };
    (0..items.len()).flat_map(|at| unroll(at).unwrap_or_else(|| vec![items[at].clone()])).collect()
}

/// Makes the glob characters in `text` active.
pub fn activate(text: &str) -> Cow<'_, str> {
    if !text.contains(['*', '?', '[']) {
        return text.into();
    }
    let last_close = text.rfind(']');
    let active = text.char_indices().map(|(at, c)| match c {
        '*' => STAR,
        '?' => ANY,
        '[' if last_close.is_some_and(|close| close > at + 1) => CLASS,
        other => other,
    });
    active.collect()
}

/// Turns "all of the entries" into "some of the entries".
pub fn narrowed(text: &str) -> String {
    text.replace(STAR, NAME.encode_utf8(&mut [0; 4])).replace(ALL, FOUND.encode_utf8(&mut [0; 4]))
}

/// Whether `word` is one of the blank-separated words in `list`.
pub fn is_among(list: &str, word: &str) -> bool {
    find_word(list, word, |byte| byte == b' ').is_some()
}

/// Where `word` first stands in `list` as a whole, between separators or ends.
pub fn find_word(list: &str, word: &str, separates: impl Fn(u8) -> bool) -> Option<usize> {
    let (list, word) = (list.as_bytes(), word.as_bytes());
    let last = word.last()?;
    let is_edge = |at: usize| list.get(at).is_none_or(|&byte| separates(byte));
    let mut endings = list.get(word.len() - 1..)?.iter().enumerate().filter(|(_, byte)| *byte == last);
    let (start, _) = endings.find(|&(at, _)| {
        is_edge(at.wrapping_sub(1)) && is_edge(at + word.len()) && list[at..].starts_with(word)
    })?;
    (!word.iter().copied().any(separates)).then_some(start)
}

/// `3 calls`, or `1 call`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A word that a shell reads back as `text`.
pub fn quote(text: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "/._-+,:@%".contains(c) || is_mark(c) || is_tag(c);
    if !text.is_empty() && text.chars().all(plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Spells marks the way a person would write them.
pub fn show(text: &str) -> String {
    if is_known(text) {
        return text.to_owned();
    }
    let text = text.replace(&format!("/{HOME}"), "~");
    let mut shown = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let label = untagged(std::iter::from_fn(|| chars.next_if(|&c| is_tag(c))));
        match c {
            MANY => shown += &format!("<{label} numbers>"),
            UNKNOWN | UNSET | FRESH if !label.is_empty() => shown += &format!("${label}"),
            UNKNOWN | UNSET => shown += "<unknown>",
            FILE => shown += "<file contents>",
            QUEUED => shown += "<listed jobs>",
            DOWNLOAD => shown += "<download>",
            NAME => shown += "<name>",
            FOUND => match &Selection::from_label(&label).names[..] {
                [] => shown += "<found files>",
                [name] => shown += &format!("**/{name}"),
                names => shown += &format!("**/{{{}}}", names.join(",")),
            },
            FRESH => shown += "XXXXXX",
            ALL => shown += "**",
            STAR => shown.push('*'),
            ANY => shown.push('?'),
            CLASS => shown.push('['),
            HOME => shown.push('~'),
            other => shown.push(other),
        }
    }
    shown
}

/// The character that stands for a byte of a file name that is not UTF-8.
pub fn from_raw_byte(byte: u8) -> char {
    char::from_u32(RAW_BYTE_BASE + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

pub fn to_raw_byte(c: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(c).checked_sub(RAW_BYTE_BASE)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}

/// Whether a terminal would act on `c`, or reorder the text around it.
pub fn steers_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Text that is safe on a terminal: control and bidirectional characters are spelt as escapes.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match to_raw_byte(c) {
            Some(byte) => safe += &format!("\\x{byte:02X}"),
            None if steers_terminal(c) => safe.extend(c.escape_default()),
            None => safe.push(c),
        }
    }
    safe
}

/// One printable line of at most `width` characters and an ellipsis.
pub fn excerpt(text: &str, width: usize) -> String {
    match text.char_indices().nth(width) {
        Some((end, _)) => printable(&text[..end]) + "...",
        None => printable(text),
    }
}

/// Whether `text` can be the name of a variable.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// The length of the variable name that `text` starts with.
pub fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'_').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_goes_with_its_mark() {
        let path = format!("/a/{}/b", labelled(UNSET, "RUN"));
        assert_eq!(show(&path), "/a/$RUN/b");
        assert_eq!(replace_mark(&path, UNSET, ""), "/a//b");
    }

    #[test]
    fn a_long_sequence_keeps_its_count() {
        let total: Option<u64> = sequence(1, 1_000_000, 1, 0).iter().map(|field| count(field)).sum();
        assert_eq!(total, Some(1_000_000));
        assert_eq!(
            unrolled(&sequence(5, 500, 5, 3)),
            Vec::from_iter((1..=100).map(|n| format!("{:03}", n * 5)))
        );
        assert_eq!(sequence(10, 4, 3, 2), ["10", "07", "04"]);
    }

    #[test]
    fn only_a_whole_word_is_among_a_list() {
        let found = |word: &&str| is_among("rm  mv rmdir", word);
        let words = ["rm", "mv", "rmdir", "", " ", "r", "dir", "rmd", "rmdirs", "mv rmdir"];
        assert_eq!(Vec::from_iter(words.into_iter().filter(found)), ["rm", "mv", "rmdir"]);
    }

    #[test]
    fn outside_text_cannot_forge_a_mark() {
        assert!(is_known(&from_outside("rm \u{FDDB}")));
    }
}
