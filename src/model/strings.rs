//! Helpers for plain strings: lists of words, names, quoting, and text that is safe on a terminal.

use super::text;

const RAW_BYTE_BASE: u32 = 0x10_FE00;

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
    let plain = |c: char| c.is_alphanumeric() || "/._-+,:@%".contains(c) || !text::is_literal(c);
    if !text.is_empty() && text.chars().all(plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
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
    fn only_a_whole_word_is_among_a_list() {
        let found = |word: &&str| is_among("rm  mv rmdir", word);
        let words = ["rm", "mv", "rmdir", "", " ", "r", "dir", "rmd", "rmdirs", "mv rmdir"];
        assert_eq!(Vec::from_iter(words.into_iter().filter(found)), ["rm", "mv", "rmdir"]);
    }
}
