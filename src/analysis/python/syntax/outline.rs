//! What tree-sitter is shown of a program: no lines of comment, and no long bodies of functions.
//!
//! Parsing is most of the time that a script takes, and few of a module's functions are ever called, so a body
//! is parsed at its first call. On comments, tree-sitter's time grows with the square of the lines in a row.

use std::collections::BTreeMap;
use std::ops::Range;

/// A body of fewer bytes costs less to parse than to put off.
const SHORTEST_BODY: usize = 256;

pub(super) struct Outline {
    pub text: String,
    /// The bodies that are left out, by the place in `text` of the `pass` that stands for each.
    pub bodies: BTreeMap<usize, String>,
}

/// A program without its lines of comment.
pub(super) struct Code {
    text: String,
    /// Where each logical line starts. There are none if the brackets or quotes do not pair up.
    starts: Vec<usize>,
}

impl Code {
    pub fn new(source: &str) -> Self {
        let (mut text, mut starts) = (String::with_capacity(source.len()), Vec::new());
        let mut scanner = Scanner::default();
        for line in source.split_inclusive('\n') {
            let content = line.trim_ascii_start();
            if scanner.quote.is_none() && content.starts_with('#') {
                continue;
            }
            if scanner.is_between_statements() && !content.is_empty() {
                starts.push(text.len());
            }
            scanner.read(content.as_bytes());
            text += line;
        }
        if !scanner.is_between_statements() {
            starts.clear();
        }
        Self { text, starts }
    }

    pub fn whole(self) -> Outline {
        Outline { text: self.text, bodies: BTreeMap::new() }
    }

    pub fn outline(&self) -> Outline {
        let (mut text, mut bodies, mut copied) = (String::new(), BTreeMap::new(), 0);
        for line in 0..self.starts.len() {
            if self.starts[line] >= copied
                && let Some(body) = self.body_after(line).filter(|body| body.len() >= SHORTEST_BODY)
            {
                text += &self.text[copied..body.start + self.indent(body.start)];
                copied = body.end;
                bodies.insert(text.len(), self.text[body].to_owned());
                text += "pass\n";
            }
        }
        text += &self.text[copied..];
        Outline { text, bodies }
    }

    /// The indented lines after a `def`.
    fn body_after(&self, line: usize) -> Option<Range<usize>> {
        let (start, later) = self.starts[line..].split_first()?;
        let indent = self.indent(*start);
        let header = &self.text[start + indent..];
        if !header.starts_with("def ") && !header.starts_with("async def ") {
            return None;
        }
        let end = later.iter().find(|&&start| self.indent(start) <= indent);
        Some(*later.first()?..end.copied().unwrap_or(self.text.len()))
    }

    fn indent(&self, start: usize) -> usize {
        self.text[start..].bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }
}

/// What is still open at the end of a line.
#[derive(Default)]
struct Scanner {
    quote: Option<&'static [u8]>,
    brackets: isize,
    is_continued: bool,
}

impl Scanner {
    fn is_between_statements(&self) -> bool {
        self.quote.is_none() && self.brackets == 0 && !self.is_continued
    }

    fn read(&mut self, mut line: &[u8]) {
        const QUOTES: [&[u8]; 4] = [b"\"\"\"", b"'''", b"\"", b"'"];
        self.is_continued = false;
        while let Some(&byte) = line.first() {
            let mut length = 1;
            match (byte, self.quote) {
                (b'\\', _) => {
                    self.is_continued = matches!(line, b"\\\n" | b"\\\r\n");
                    length = 2;
                }
                (b'"' | b'\'', None) => {
                    self.quote = QUOTES.into_iter().find(|quote| line.starts_with(quote));
                    length = self.quote.map_or(1, <[u8]>::len);
                }
                (b'"' | b'\'', Some(quote)) if line.starts_with(quote) => {
                    self.quote = None;
                    length = quote.len();
                }
                (b'#', None) => break,
                (b'(' | b'[' | b'{', None) => self.brackets += 1,
                (b')' | b']' | b'}', None) => self.brackets -= 1,
                _ => {}
            }
            line = line.get(length..).unwrap_or_default();
        }
        if !self.is_continued {
            self.quote.take_if(|quote| quote.len() == 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_goes_and_a_string_stays() {
        let code = Code::new("# it's\nx = '''\n#!/bin/sh\n''' # '''\ny = [\n  # (\n  '\\'#']\n");
        assert_eq!(code.whole().text, "x = '''\n#!/bin/sh\n''' # '''\ny = [\n  '\\'#']\n");
    }

    #[test]
    fn a_long_body_ends_at_the_next_statement_outside_it() {
        let body = format!("  x = '''\n{}\n'''\n\n  y = (1,\n2) + \\\n3\n", "a".repeat(SHORTEST_BODY));
        let outline = Code::new(&format!("def f(a,\n      b):\n{body}f()\n")).outline();
        assert_eq!(outline.text, "def f(a,\n      b):\n  pass\nf()\n");
        assert_eq!(Vec::from_iter(outline.bodies.into_values()), [body]);
    }
}
