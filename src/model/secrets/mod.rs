//! Keeping credentials out of every message, log and report.
//!
//! A credential is found by its shape, such as the value in `HF_TOKEN=...`. It is then masked by its value
//! as well, wherever else it turns up: in a path, behind another variable, or cut short.

mod names;
mod shapes;

use std::collections::BTreeSet;
use std::ops::Range;

pub use names::{is_secret, is_secret_name};

use super::text;

const MASK: &str = "***";
/// Any run of this many bytes out of a longer secret is masked, so that a part gives nothing away.
const RUN: usize = 8;
/// A secret shorter than this is masked only where it stands as a whole word.
const DISTINCTIVE: usize = 4;
/// Values that switch something on or off, whatever the setting is called.
const SWITCHES: &str = "true false yes no on off none null";

/// The credentials that one call is known to hold.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// In lower case, because the shell and the schedulers can change a value's case.
    values: BTreeSet<String>,
}

impl Secrets {
    /// Remembers `value` if it is a credential, given that it is called `name`.
    pub fn note(&mut self, name: &str, value: &str) {
        if is_secret(name, value) {
            value.split(|c| text::is_mark(c) || text::is_tag(c)).for_each(|piece| self.add(piece));
        }
    }

    /// Remembers each credential that its shape gives away in `text`.
    pub fn learn(&mut self, text: &str) {
        shapes::find(text).into_iter().for_each(|span| self.add(&text[span]));
    }

    pub fn extend(&mut self, other: &Self) {
        self.values.extend(other.values.iter().cloned());
    }

    fn add(&mut self, value: &str) {
        let is_count = value.len() < DISTINCTIVE && value.bytes().all(|byte| byte.is_ascii_digit());
        let is_switch = text::is_among(SWITCHES, &value.to_ascii_lowercase());
        let is_telling = value.len() > MASK.len() || value.contains(char::is_alphanumeric);
        if is_telling && !is_count && !is_switch {
            self.values.insert(value.to_ascii_lowercase());
        }
    }

    /// `text` with each credential in it masked. Quotes and operators stay, so a command still parses.
    pub fn mask(&self, text: &str) -> String {
        let mut spans = shapes::find(text);
        let mut known = self.clone();
        spans.iter().for_each(|span| known.add(&text[span.clone()]));
        spans.extend(known.occurrences(text));
        spans.sort_by_key(|span| span.start);
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for span in spans {
            let start = text.floor_char_boundary(span.start);
            if start > done || masked.is_empty() {
                masked.extend([&text[done..start], MASK]);
            }
            done = done.max(text.ceil_char_boundary(span.end));
        }
        masked + &text[done..]
    }

    /// One line of at most `width` characters that is safe to show: no marks, secrets or escape sequences.
    pub fn shown(&self, text: &str, width: usize) -> String {
        // Far enough past the cut that no secret is cut short of being recognised.
        let start = text.char_indices().nth(width * 4 + 1024).map_or(text, |(end, _)| &text[..end]);
        text::excerpt(&self.mask(&text::show(start)), width)
    }

    /// Where the known values stand in `text`: whole, in part, cut off by an ellipsis, or behind a mask.
    fn occurrences(&self, text: &str) -> Vec<Range<usize>> {
        if self.values.is_empty() {
            return Vec::new();
        }
        let values = self.values.iter().map(String::as_bytes);
        let runs: BTreeSet<&[u8]> = values.flat_map(|value| value.windows(RUN.min(value.len()))).collect();
        let lengths: BTreeSet<usize> = runs.iter().map(|run| run.len()).collect();
        let bytes = &text.as_bytes().to_ascii_lowercase();
        let is_edge = |at: usize| bytes.get(at).is_none_or(|byte| !byte.is_ascii_alphanumeric());
        let mut spans = Vec::new();
        for length in lengths {
            for (at, _) in bytes.windows(length).enumerate().filter(|(_, run)| runs.contains(run)) {
                if length >= DISTINCTIVE || (is_edge(at.wrapping_sub(1)) && is_edge(at + length)) {
                    spans.push(at..at + length);
                }
            }
        }
        for (end, _) in text.match_indices("...") {
            let starts_value = |start: &usize| {
                let head = &bytes[*start..end];
                is_edge(start.wrapping_sub(1))
                    && runs.range(head..).next().is_some_and(|run| run.starts_with(head))
            };
            spans.extend((end.saturating_sub(RUN)..end).find(starts_value).map(|start| start..end));
        }
        // A line that was masked by shape alone may have kept the end of a value.
        let values = self.values.iter().map(String::as_bytes).filter(|value| value.len() > DISTINCTIVE);
        let tails: BTreeSet<_> = values
            .flat_map(|value| (2..RUN.min(value.len())).map(|length| &value[value.len() - length..]))
            .collect();
        for start in text.match_indices(MASK).map(|(at, _)| at + MASK.len()) {
            let ends_value = |end: &usize| is_edge(*end) && tails.contains(&bytes[start..*end]);
            let ends = start..=bytes.len().min(start + RUN);
            spans.extend(ends.rev().find(ends_value).map(|end| start - MASK.len()..end));
        }
        spans
    }
}

/// [`Secrets::mask`] for text about which nothing else is known.
pub fn mask(text: &str) -> String {
    Secrets::default().mask(text)
}

/// [`Secrets::shown`] for text about which nothing else is known.
pub fn shown(text: &str, width: usize) -> String {
    Secrets::default().shown(text, width)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked() {
        let cases = [
            ("export HF_TOKEN=abc123; ls", "export HF_TOKEN=***; ls"),
            ("PGPASSWORD='two words' psql", "PGPASSWORD='***' psql"),
            ("curl -H 'Authorization: Bearer abc.def' x", "curl -H 'Authorization: Bearer ***' x"),
            ("git clone https://me:hunter2@host/r", "git clone https://me:***@host/r"),
            ("curl -u me:hunter2 x", "curl -u me:*** x"),
            ("tool --api-key abc --out d", "tool --api-key *** --out d"),
            (r#"{"password": "a b"}"#, r#"{"password": "***"}"#),
            ("echo ghp_0123456789abcdefghij | gh auth login", "echo *** | gh auth login"),
            ("MY_TOKEN='(a@x' run", "MY_TOKEN='***' run"),
            (r#"A_SECRET=ab'c d'"$X"ef; ls"#, r#"A_SECRET=***'***'"$X"***; ls"#),
            ("ssh h 'PASSWORD=abcd' && echo 'x'", "ssh h 'PASSWORD=***' && echo 'x'"),
            ("DB_PASSWORD=hunter2; tool -phunter2", "DB_PASSWORD=***; tool -p***"),
            ("env 'API_KEY=a (b' run", "env 'API_KEY=***' run"),
            ("ssh h 'API_KEY=abcd run it'", "ssh h 'API_KEY=*** run it'"),
            (r#"echo "${API_KEY:=a (b}" x"#, r#"echo "${API_KEY:=***}" x"#),
            (r#"f(token=r'(a', secret="""b$c""")"#, r#"f(token=r'***', secret="""***""")"#),
            ("setenv HF_TOKEN /Xy+z/1", "setenv HF_TOKEN ***"),
            ("sshpass -p hunter2 ssh h", "sshpass -p *** ssh h"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END",
                "-----BEGIN RSA PRIVATE KEY-----\n***\n-----END",
            ),
        ];
        for (text, masked) in cases {
            assert_eq!(mask(text), masked);
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        for text in [
            "TOKEN=$(cat f) run --max-tokens 5",
            "SSH_KEY=~/.ssh/id x",
            "ssh -p 22 me@h:22",
            "rsync -u login1:/scratch .",
            "grep token src",
            r#"curl -H "Authorization: Bearer $TOKEN" -d "{\"password\": \"$PW\"}" x"#,
            r#"grep "token=" a | grep "b""#,
            "TOKEN_FILE=t.txt; echo ${HF_TOKEN:?unset}",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
