//! Where strings, words and commands end, and the outline of a script that the grammar is given.
//!
//! tree-sitter-powershell reads statements and expressions well. It fails on everyday words, such as `./build.ps1`,
//! `$HOME/data` and `"a # b"`. So it gets a text of the same length in which each command, string and script block is
//! one plain name. Those are then read from the real text.

use std::ops::Range;

use crate::model::strings;

/// The letter of those names.
pub const FILL: u8 = b'x';
const KEYWORDS: &str =
    "if elseif else for foreach while do until switch try catch finally param break continue";
/// These are read as commands, which end with a block that may open on a later line.
const BEFORE_BLOCKS: &str = "function filter begin process end trap class enum";
/// A statement may follow these.
const LEADING_KEYWORDS: &str = "return throw exit in";

/// The end of the string, bracket, escape or single byte that begins at `start`.
pub fn end_of(text: &[u8], start: usize) -> usize {
    const HERE_STRING: u8 = b'@';
    let past = |at: usize, end: &[u8]| {
        let found = text.get(at..).and_then(|rest| rest.windows(end.len()).position(|window| window == end));
        found.map_or(text.len(), |length| at + length + end.len())
    };
    let (mut open, mut at) = (Vec::new(), start);
    while at < text.len() {
        let (length, opened) = match (open.last(), &text[at..]) {
            (_, [b'`', _, ..]) | (Some(b'"'), [b'"', b'"', ..]) => (2, None),
            (Some(&HERE_STRING), [b'\n', b'"', b'@', ..]) => (open.pop().map_or(0, |_| 3), None),
            (Some(b'"'), [b'"', ..]) | (Some(b'('), [b')' | b'}', ..]) => (open.pop().map_or(0, |_| 1), None),
            (_, [b'$', b'(', ..]) => (2, Some(b'(')),
            (Some(b'"' | &HERE_STRING), _) => (1, None),
            (_, [b'@', b'"', b'\n', ..]) => (2, Some(HERE_STRING)),
            (_, [b'@', b'\'', b'\n', ..]) => (past(at, b"\n'@") - at, None),
            (_, [b'\'', ..]) => (past(at + 1, b"'") - at, None),
            (_, [b'"', ..]) => (1, Some(b'"')),
            (_, [b'(' | b'{', ..]) => (1, Some(b'(')),
            (_, [b'<', b'#', ..]) => (past(at, b"#>") - at, None),
            (Some(_), [b'#', ..]) if b" \t\n;({".contains(&text[at - 1]) => (past(at, b"\n") - at, None),
            _ => (1, None),
        };
        at += length;
        open.extend(opened);
        if open.is_empty() {
            break;
        }
    }
    at
}

/// The first place from `at` on that is no blank, comment or continued line.
fn past_blanks(text: &[u8], mut at: usize, with_line_ends: bool) -> usize {
    loop {
        at = match &text[at..] {
            [b' ' | b'\t' | b'\r', ..] => at + 1,
            [b'\n', ..] if with_line_ends => at + 1,
            [b'`', b'\n', ..] | [b'<', b'#', ..] => end_of(text, at),
            rest @ [b'#', ..] => at + rest.iter().take_while(|&&byte| byte != b'\n').count(),
            _ => return at,
        };
    }
}

/// The words of the command that begins at `start`. A comma, a call's `&` and a redirection's sign are words too.
pub fn words(text: &[u8], start: usize) -> Vec<Range<usize>> {
    let (mut words, mut at, mut is_continued) = (Vec::<Range<usize>>::new(), start, false);
    loop {
        at = past_blanks(text, at, is_continued);
        let end = match &text[at..] {
            [b'&', ..] if words.is_empty() => at + 1,
            [] | [b'\n' | b';' | b'|' | b'&' | b')' | b'}', ..] => return words,
            [b',', ..] => at + 1,
            [b'0'..=b'9' | b'*', b'>', b'&', _, ..] => at + 4,
            [b'0'..=b'9' | b'*', b'>', b'>', ..] => at + 3,
            [b'0'..=b'9' | b'*' | b'>', b'>', ..] => at + 2,
            [b'>', ..] => at + 1,
            _ => word_end(text, at),
        };
        words.push(at..end);
        let name = String::from_utf8_lossy(&text[words[0].start..words[0].end.min(words[0].start + 16)])
            .to_lowercase();
        is_continued = text[at] == b',' || (text[at] != b'{' && strings::is_among(BEFORE_BLOCKS, &name));
        at = end;
    }
}

fn word_end(text: &[u8], start: usize) -> usize {
    let is_bare = !b"$@({[\"'".contains(&text[start]);
    let mut at = end_of(text, start);
    loop {
        match &text[at..] {
            []
            | [b' ' | b'\t' | b'\r' | b'\n' | b';' | b'|' | b'&' | b',' | b')' | b'}', ..]
            | [b'`', b'\n', ..] => return at,
            [b'(' | b'{', ..] if is_bare && !b"$:".contains(&text[at - 1]) => return at,
            _ if text[start] == b'{' => return at,
            _ => at = end_of(text, at),
        }
    }
}

/// The length of the name at the start of `text`.
pub fn name_length(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_' || !byte.is_ascii()).count()
}

/// What an open bracket holds.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Statements,
    Expression,
    Parameters,
    Entries,
    Clauses,
}

struct Outliner<'t> {
    text: &'t [u8],
    outline: Vec<u8>,
    open: Vec<Holds>,
    /// A command could begin here.
    is_at_start: bool,
    /// The latest keyword, and how many brackets were open at it.
    keyword: (String, usize),
}

pub fn outline(text: &str) -> String {
    let text = text.as_bytes();
    let mut outliner = Outliner {
        text,
        outline: Vec::new(),
        open: Vec::new(),
        is_at_start: true,
        keyword: Default::default(),
    };
    loop {
        outliner.blanks();
        if outliner.outline.len() >= text.len() {
            return outliner
                .outline
                .iter()
                .map(|&byte| char::from(if byte.is_ascii() { byte } else { FILL }))
                .chain(['\n'])
                .collect();
        }
        if !(outliner.is_at_start && outliner.statement()) {
            outliner.token();
        }
    }
}

impl Outliner<'_> {
    /// Stands for the text up to `end`: `first`, then letters.
    fn name(&mut self, first: u8, end: usize) {
        self.outline.push(first);
        self.outline.resize(end.max(self.outline.len()), FILL);
    }

    fn last(&self) -> u8 {
        self.outline.iter().rev().copied().find(|byte| *byte != b' ').unwrap_or(b'\n')
    }

    fn is_after(&self, keyword: &str) -> bool {
        self.keyword.0 == keyword && self.keyword.1 == self.open.len()
    }

    fn blanks(&mut self) {
        let at = self.outline.len();
        let next = past_blanks(self.text, at, true);
        let goes_on = matches!(self.open.last(), Some(Holds::Expression | Holds::Parameters))
            || b",|&=".contains(&self.last())
            || self.text.get(next) == Some(&b'|')
            // A statement's block may open on the next line.
            || (self.text.get(next) == Some(&b'{') && !b"{}(;\n".contains(&self.last()));
        let ends_line = !goes_on && past_blanks(self.text, at, false) < next;
        self.outline.resize(next, b' ');
        if ends_line {
            self.outline[next - 1] = b'\n';
            self.is_at_start = !matches!(self.open.last(), Some(Holds::Entries | Holds::Clauses));
        }
    }

    /// Takes a keyword or a whole command, if one begins here.
    fn statement(&mut self) -> bool {
        let (text, at) = (self.text, self.outline.len());
        let (rest, is_piped) =
            (&text[at..], self.last() == b'|' && !self.outline.trim_ascii_end().ends_with(b"||"));
        let length = name_length(rest);
        let word = String::from_utf8_lossy(&rest[..length]).to_lowercase();
        let stands_alone = rest.get(length).is_none_or(|next| !b"-./\\".contains(next));
        let is_leading = strings::is_among(LEADING_KEYWORDS, &word);
        if stands_alone && !is_piped && (is_leading || strings::is_among(KEYWORDS, &word)) {
            self.outline.extend(word.bytes());
            (self.is_at_start, self.keyword) = (is_leading, (word, self.open.len()));
            return true;
        }
        let is_number = rest[0].is_ascii_digit() && !word.starts_with("7z");
        if is_number || b"$@'\"[({!-+,;|)}".contains(&rest[0]) {
            return false;
        }
        let Some(last) = words(text, at).pop() else { return false };
        self.name(FILL, last.end);
        self.is_at_start = false;
        true
    }

    fn token(&mut self) {
        let (text, at) = (self.text, self.outline.len());
        let (rest, last, was_at_start) = (&text[at..], self.last(), std::mem::take(&mut self.is_at_start));
        let is_attached =
            at > 0 && (text[at - 1].is_ascii_alphanumeric() || b"_)]'\"".contains(&text[at - 1]));
        match rest {
            [b'\'', ..] => {
                let mut end = end_of(text, at);
                while text.get(end) == Some(&b'\'') {
                    end = end_of(text, end);
                }
                self.name(b'$', end);
            }
            [b'"', ..] | [b'@', b'"' | b'\'', b'\n', ..] => self.name(b'$', end_of(text, at)),
            [b'$', b'{', ..] => self.name(b'$', end_of(text, at + 1)),
            [b'{', ..] if was_at_start || b",(".contains(&last) => self.name(b'$', end_of(text, at)),
            [b'$' | b'@', b'(', ..] => self.enter(2, Holds::Statements, true),
            [b'@', b'{', ..] => self.enter(2, Holds::Entries, false),
            [b'(', ..] if self.is_after("param") => self.enter(1, Holds::Parameters, false),
            [b'(', ..] => self.enter(1, Holds::Expression, true),
            [b'{', ..] if self.is_after("switch") => self.enter(1, Holds::Clauses, false),
            [b'{', ..] => self.enter(1, Holds::Statements, true),
            [b')' | b'}', ..] => self.leave(),
            [b'[', ..]
                if !is_attached || text[at - 1] == b']' && self.open.last() == Some(&Holds::Parameters) =>
            {
                self.type_name()
            }
            [b'0'..=b'9' | b'*', b'>', ..] | [b'>', ..] => {
                // As a stage of a pipeline, it is read with the commands.
                self.name(b'|', words(text, at).pop().map_or(0, |word| word.end));
            }
            [b'$', b'?', ..] | [b':', b':', ..] => self.outline.extend(&rest[..2]),
            // The grammar lacks `a ? b : c` and `a ?? b`, and takes `1..5` for a command. It gets other operators.
            [b'?', b'?', ..] => self.outline.extend(b" +"),
            [b'.', b'.', ..] if last.is_ascii_digit() => self.outline.extend(b" +"),
            [b'?' | b':', b' ', ..] if self.outline.ends_with(b" ") => {
                self.outline.pop();
                self.outline.extend(b"-or");
            }
            [b'?', b'.', ..] => self.outline.push(FILL),
            // A member's name may be a keyword.
            [b'.', name @ ..] if is_attached && name.first().is_some_and(u8::is_ascii_alphabetic) => {
                self.name(b'.', at + 1 + name_length(name));
            }
            [b'|', b'|', ..] | [b'&', b'&', ..] => {
                self.outline.extend(&rest[..2]);
                self.is_at_start = true;
            }
            _ => {
                let token = &rest[..name_length(rest).max(1)];
                let is_in = token.eq_ignore_ascii_case(b"in") && text[at.saturating_sub(1)] == b' ';
                self.is_at_start = is_in
                    || b"|&=".contains(&rest[0])
                    || (rest[0] == b';'
                        && !matches!(self.open.last(), Some(Holds::Entries | Holds::Clauses)));
                self.outline.extend(token.to_ascii_lowercase());
            }
        }
    }

    fn enter(&mut self, length: usize, holds: Holds, is_at_start: bool) {
        let at = self.outline.len();
        self.outline.extend(&self.text[at..at + length]);
        self.open.push(holds);
        self.is_at_start = is_at_start;
        if matches!(holds, Holds::Parameters | Holds::Clauses) {
            self.keyword.0.clear();
        }
    }

    fn leave(&mut self) {
        let (at, left) = (self.outline.len(), self.open.pop());
        self.outline.push(self.text[at]);
        let is_in_switch = self.open.last() == Some(&Holds::Clauses);
        // Here the grammar wants the end of a line.
        if (left == Some(Holds::Parameters) || is_in_switch)
            && self.text.get(at + 1) == Some(&b' ')
            && left != Some(Holds::Expression)
        {
            self.outline.push(b'\n');
        }
        let next = self.text.get(past_blanks(self.text, at + 1, false));
        let may_follow = self.text[at] == b'}' && next.is_some_and(u8::is_ascii_alphabetic);
        self.is_at_start = !is_in_switch && (may_follow || left == Some(Holds::Parameters));
    }

    /// A type becomes a plain name, and an attribute such as `[Parameter(Mandatory)]` nothing at all.
    fn type_name(&mut self) {
        let start = self.outline.len();
        let (mut end, mut depth) = (start, 0);
        while end < self.text.len() && (depth > 0 || end == start) {
            depth += i32::from(self.text[end] == b'[') - i32::from(self.text[end] == b']');
            end = end_of(self.text, end);
        }
        if self.text[start..end].contains(&b'(') || end - start < 3 {
            self.outline.resize(end, b' ');
            self.is_at_start = self.open.is_empty();
        } else {
            self.name(b'[', end - 1);
            self.outline.push(b']');
        }
    }
}
