//! A program cut into statements and their tokens. This is a hundred times as quick as parsing it, and tells what
//! is worth parsing.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'s> {
    Word(&'s str),
    /// A string or a number. Each field of an f-string follows one, in round brackets.
    Literal,
    /// `=` only ever assigns, because every comparison is a `<`.
    Sign(u8),
    Walrus,
}

/// A simple statement, or the header of a compound one.
#[derive(Clone, Debug)]
pub struct Line {
    pub bytes: Range<usize>,
    /// A statement on its header's own line counts as indented by one more.
    pub indent: usize,
    pub is_header: bool,
}

pub struct Layout {
    /// The lines that hold only a comment.
    pub comments: Vec<Range<usize>>,
    /// Whether the brackets and quotes pair up. If not, the statements are only a guess.
    pub is_regular: bool,
}

#[derive(Clone, Copy)]
struct Quote {
    end: &'static [u8],
    has_fields: bool,
}

/// Hands each statement of `source` to `take`.
pub fn scan<'s>(source: &'s str, mut take: impl FnMut(Line, &[Token<'s>])) -> Layout {
    let layout = Layout { comments: Vec::new(), is_regular: true };
    let mut scanner = Scanner { source, at: 0, line_start: 0, tokens: Vec::new(), open: Vec::new(), layout };
    let mut inline_indent = None;
    while scanner.at < source.len() {
        let (bytes, ending) = scanner.statement();
        let before = || source[..bytes.start].bytes().rev().take_while(|byte| matches!(byte, b' ' | b'\t'));
        let indent = inline_indent.unwrap_or_else(|| before().count());
        inline_indent = match ending {
            b':' => Some(indent + 1),
            b';' => Some(indent),
            _ => None,
        };
        if !scanner.tokens.is_empty() {
            take(Line { bytes, indent, is_header: ending == b':' }, &scanner.tokens);
        }
    }
    scanner.layout.is_regular &= scanner.open.is_empty();
    scanner.layout
}

struct Scanner<'s> {
    source: &'s str,
    at: usize,
    line_start: usize,
    tokens: Vec<Token<'s>>,
    /// The brackets that are open. A field of an f-string has that string's quote.
    open: Vec<Option<Quote>>,
    layout: Layout,
}

impl Scanner<'_> {
    /// Reads one statement, and gives its bytes and the byte that has ended it.
    fn statement(&mut self) -> (Range<usize>, u8) {
        let (source, mut own, mut lambdas) = (self.source.as_bytes(), self.at..self.at, 0);
        self.tokens.clear();
        while let Some(&byte) = source.get(self.at) {
            let (start, is_first) = (self.at, self.tokens.is_empty());
            self.at += 1;
            match byte {
                b' ' | b'\t' | b'\r' | b'\x0C' => continue,
                b'\n' | b';' if self.open.is_empty() => {
                    self.line_start = self.at;
                    return (own, byte);
                }
                b'\n' => self.line_start = self.at,
                b'\\' => self.at += usize::from(source.get(self.at) == Some(&b'\n')),
                b'#' => self.comment(start),
                b'"' | b'\'' => self.string(start, false),
                b'0'..=b'9' => {
                    self.skip(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
                    self.tokens.push(Token::Literal);
                }
                b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => {
                    self.skip(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80);
                    let word = &self.source[start..self.at];
                    let is_quoted = matches!(source.get(self.at), Some(b'"' | b'\''));
                    if is_quoted && word.bytes().all(|letter| b"rRbBuUfFtT".contains(&letter)) {
                        self.string(self.at, word.contains(['f', 'F', 't', 'T']));
                    } else {
                        lambdas += usize::from(word == "lambda" && self.open.is_empty());
                        self.tokens.push(Token::Word(word));
                    }
                }
                b':' if self.open.is_empty() && source.get(self.at) != Some(&b'=') => {
                    let is_header = lambdas == 0 && self.is_compound();
                    lambdas = lambdas.saturating_sub(1);
                    self.tokens.push(Token::Sign(byte));
                    if is_header {
                        return (own.start..self.at, byte);
                    }
                }
                _ => self.sign(byte),
            }
            if !matches!(byte, b'\n' | b'\\' | b'#') {
                own = if is_first { start } else { own.start }..self.at;
            }
        }
        (own, b'\n')
    }

    /// Whether the tokens before a colon are a header. `match` and `case` may also be variables with a type.
    fn is_compound(&self) -> bool {
        match self.tokens[..] {
            [Token::Word("match" | "case"), _, ..] => true,
            [Token::Word(word), ..] => crate::model::strings::is_among(
                "if elif else for while try except finally with def class async",
                word,
            ),
            _ => false,
        }
    }

    fn skip(&mut self, belongs: impl Fn(u8) -> bool) {
        self.at += self.source.as_bytes()[self.at..].iter().take_while(|&&byte| belongs(byte)).count();
    }

    fn comment(&mut self, start: usize) {
        self.at = self.source[start..].find('\n').map_or(self.source.len(), |length| start + length);
        let before = &self.source[self.line_start..start];
        if before.trim_ascii_start().is_empty() && !self.source[..self.line_start].ends_with(';') {
            self.layout.comments.push(self.line_start..self.source.len().min(self.at + 1));
        }
    }

    fn sign(&mut self, byte: u8) {
        let source = self.source.as_bytes();
        let (before, next) = (source.get(self.at.wrapping_sub(2)), source.get(self.at));
        let token = match (byte, next, self.open.last()) {
            // A format is text, in which further fields may stand.
            (b'}' | b':', _, Some(&Some(quote))) => {
                self.open.pop();
                self.tokens.push(Token::Sign(b')'));
                return self.text(quote);
            }
            (b'(' | b'[' | b'{', ..) => {
                self.open.push(None);
                Token::Sign(byte)
            }
            (b')' | b']' | b'}', ..) => {
                self.layout.is_regular &= matches!(self.open.pop(), Some(None));
                Token::Sign(byte)
            }
            (b'=' | b'!' | b'<' | b'>' | b':', Some(b'='), _) if before != Some(&byte) => {
                self.at += 1;
                if byte == b':' { Token::Walrus } else { Token::Sign(b'<') }
            }
            _ => Token::Sign(byte),
        };
        self.tokens.push(token);
    }

    fn string(&mut self, start: usize, has_fields: bool) {
        const QUOTES: [&[u8]; 4] = [b"\"\"\"", b"'''", b"\"", b"'"];
        let rest = &self.source.as_bytes()[start..];
        let end = QUOTES.into_iter().find(|quote| rest.starts_with(quote)).unwrap_or(QUOTES[3]);
        self.at = start + end.len();
        self.text(Quote { end, has_fields });
    }

    /// Reads a string up to its end or its next field.
    fn text(&mut self, quote: Quote) {
        let source = self.source.as_bytes();
        let third = match quote {
            Quote { has_fields: true, .. } => b'{',
            Quote { end: [_], .. } => b'\n',
            Quote { end, .. } => end[0],
        };
        self.tokens.push(Token::Literal);
        while let Some(length) = memchr::memchr3(quote.end[0], b'\\', third, &source[self.at..]) {
            self.at += length;
            match &source[self.at..] {
                rest if rest.starts_with(quote.end) => return self.at += quote.end.len(),
                [b'\n', ..] => return self.layout.is_regular = false,
                [b'\\', b'{', ..] => self.at += 1,
                [b'\\', _, ..] | [b'{', b'{', ..] => self.at += 2,
                [b'{', ..] => {
                    self.open.push(Some(quote));
                    self.tokens.push(Token::Sign(b'('));
                    return self.at += 1;
                }
                _ => self.at += 1,
            }
        }
        (self.at, self.layout.is_regular) = (source.len(), false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_ends_outside_its_brackets_and_strings() {
        let source =
            "if a: b = f'{c[\"#\"]:>{d}}'; e \\\n  = (1, # )\n'''\n''')\nwhile lambda: 1 :  # :\n\tg: h";
        let mut found = Vec::new();
        let layout = scan(source, |line, tokens| {
            let words = tokens.iter().filter(|token| matches!(token, Token::Word(_))).count();
            found.push((&source[line.bytes.start..][..1], line.indent, line.is_header, words));
        });
        assert!(layout.is_regular);
        let expected = [
            ("i", 0, true, 2),
            ("b", 1, false, 3),
            ("e", 1, false, 1),
            ("w", 0, true, 2),
            ("g", 1, false, 2),
        ];
        assert_eq!(found, expected);
    }
}
