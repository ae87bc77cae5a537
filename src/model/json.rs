//! JSON as clients really write it, and as a terminal can safely show it.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;

use super::strings;

/// One line of JSON that is safe on a terminal.
pub fn line(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(value).map(escaped)
}

/// The same, indented.
pub fn pretty(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(escaped)
}

/// JSON itself escapes only the controls below the space. The others can stand only inside strings.
fn escaped(json: String) -> String {
    let is_raw = |c: char| c != '\n' && strings::steers_terminal(c);
    if !json.contains(is_raw) {
        return json;
    }
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if is_raw(c) {
            write!(safe, "\\u{:04x}", u32::from(c)).expect("a string takes any text");
        } else {
            safe.push(c);
        }
    }
    safe
}

/// `json` with U+FFFD for each escape that is half of a surrogate pair, as JavaScript leaves when it cuts a string.
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    const ESCAPE: usize = r"\ud83d".len();
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + ESCAPE)?.strip_prefix(r"\u")?, 16).ok();
    let mut mended = Cow::from(json);
    let mut next = 0;
    for (at, _) in json.match_indices('\\') {
        if at < next {
            continue;
        }
        next = match unit(at) {
            Some(0xD800..=0xDBFF) if matches!(unit(at + ESCAPE), Some(0xDC00..=0xDFFF)) => at + 2 * ESCAPE,
            Some(0xD800..=0xDFFF) => {
                mended.to_mut().replace_range(at..at + ESCAPE, r"\ufffd");
                at + ESCAPE
            }
            _ => at + 2,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_halves_are_replaced() {
        assert_eq!(
            without_lone_surrogates(r"\ud83d\ude00 \ud83d \\ud83d \uDE00"),
            r"\ud83d\ude00 \ufffd \\ud83d \ufffd"
        );
    }

    #[test]
    fn escaping_keeps_the_meaning() {
        let text = "a\u{9b}2J\u{202e}\u{7f}é";
        let json = line(&text).unwrap();
        assert_eq!(json, r#""a\u009b2J\u202e\u007fé""#);
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
