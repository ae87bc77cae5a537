//! Words: quoting, and the expansions that start with `$` or a backtick.

use super::{Dialect, Error, Parser, Result, ends_word};
use crate::analysis::shell::syntax::{List, Part, Word};
use crate::model::text::{self, Mark};

/// What ends a run of parts, and how quotes and backslashes read inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    Word,
    Double,
    /// A here-document's body: it ends with the source, and quotes are text.
    Document,
    /// Arithmetic or an index: it ends with the source.
    Expression,
    /// Inside `${...}`, up to `}` or `until`. `quoted` is whether double quotes surround it.
    Operand {
        until: u8,
        quoted: bool,
    },
}

impl Context {
    fn is_closed_by(self, byte: u8) -> bool {
        match self {
            Self::Double => byte == b'"',
            Self::Operand { until, .. } => byte == b'}' || byte == until,
            Self::Word | Self::Document | Self::Expression => false,
        }
    }
}

impl<'s> Parser<'s> {
    pub(super) fn word(&mut self) -> Result<Option<Word>> {
        let word = self.parts(Context::Word)?;
        Ok((!word.is_empty()).then_some(word))
    }

    pub(super) fn expression(&self, text: &str) -> Result<Word> {
        self.inner(text).nested(|parser| parser.parts(Context::Expression))
    }

    /// An expansion that is broken fails when the document is read; those before it still run.
    pub(super) fn document(&self, text: &str) -> Result<Word> {
        let mut word = Vec::new();
        match self.inner(text).nested(|parser| parser.extend(&mut word, Context::Document)) {
            Err(limit @ Error::Past(_)) => return Err(limit),
            Err(Error::Expected(_)) => word.push(Part::Quoted(text::unknown())),
            Ok(()) => {}
        }
        Ok(word)
    }

    /// The operand of `=~`, in which parentheses and `|` belong to the word.
    pub(super) fn regular_expression(&mut self) -> Result<Word> {
        let (mut word, mut open) = (Vec::new(), 0usize);
        loop {
            self.extend(&mut word, Context::Word)?;
            match self.peek() {
                Some(b'(') => open += 1,
                Some(b')') if open > 0 => open -= 1,
                Some(byte) if open > 0 || byte == b'|' => {}
                _ => return Ok(word),
            }
            push(&mut word, self.next_char(), false);
        }
    }

    /// Consumes `((...))` and returns the inside, unless these parentheses open two subshells.
    pub(super) fn arithmetic_text(&mut self) -> Option<&'s str> {
        let inside = self.rest().strip_prefix("((")?;
        let close = matching(inside, b'(', b')').filter(|&close| inside[close..].starts_with("))"))?;
        self.at += close + 4;
        Some(&inside[..close])
    }

    /// Consumes the `[...]` of `$[...]` and returns the inside.
    fn old_arithmetic_text(&mut self) -> Option<&'s str> {
        const LONGEST: usize = 256;
        let inside = self.rest().strip_prefix('[')?;
        let close = matching(&inside[..inside.floor_char_boundary(LONGEST)], b'[', b']')?;
        let text = Some(&inside[..close]).filter(|text| !text.contains(['"', '\'', '\n']))?;
        self.at += close + 2;
        Some(text)
    }

    pub(super) fn parts(&mut self, context: Context) -> Result<Word> {
        let mut word = Vec::new();
        self.extend(&mut word, context)?;
        Ok(word)
    }

    fn extend(&mut self, word: &mut Word, context: Context) -> Result<()> {
        let quoted = matches!(context, Context::Double | Context::Document);
        let in_double = quoted || matches!(context, Context::Operand { quoted: true, .. });
        while let Some(byte) = self.peek() {
            self.count_piece()?;
            match (byte, context) {
                _ if context.is_closed_by(byte) => break,
                (b'<' | b'>', Context::Word) if self.eat_any(&["<(", ">("]).is_some() => {
                    word.push(Part::Process(self.substitution()?));
                }
                (b'=', Context::Word)
                    if self.dialect == Dialect::Zsh && word.is_empty() && self.eat("=(") =>
                {
                    word.push(Part::Process(self.substitution()?));
                }
                (b'(', Context::Word) if self.dialect == Dialect::Bash && self.extended_glob(word) => {}
                (b'(', Context::Word) if self.dialect == Dialect::Zsh && self.zsh_glob(word) => {}
                (b'(', Context::Word) if self.dialect == Dialect::Fish && self.eat("(") => {
                    word.push(self.fish_substitution()?);
                }
                (b'<', Context::Word) if self.dialect == Dialect::Zsh && self.zsh_numbers(word) => {}
                (b'\\', Context::Word) if self.dialect == Dialect::Fish => {
                    match self.eat_any(&["\\n", "\\t"]) {
                        Some(escape) => push(word, &unescape(escape), true),
                        None => self.escape(word, context),
                    }
                }
                (b'\\', Context::Double) if self.dialect == Dialect::Csh => {
                    push(word, self.next_char(), true)
                }
                (b'\'', _) if !in_double && self.dialect == Dialect::Fish => self.fish_quoted(word)?,
                (b'`', _) if self.dialect == Dialect::Fish => push(word, self.next_char(), true),
                (_, Context::Word) if ends_word(byte) => break,
                (b'\\', _) => self.escape(word, context),
                (b'\'', _) if !in_double => {
                    let (inside, _) = self.rest()[1..].split_once('\'').ok_or(Error::Expected("'"))?;
                    self.at += inside.len() + 2;
                    push(word, inside, true);
                }
                (b'"', _) if !quoted => word.push(self.double_quoted()?),
                (b'`', _) => word.push(Part::Substitution(self.backticks(context == Context::Double)?)),
                (b'$', _) => self.dollar(word, in_double)?,
                _ => {
                    let special = |byte: u8| {
                        b"\\'\"`$".contains(&byte)
                            || context.is_closed_by(byte)
                            || (!quoted && ends_word(byte))
                    };
                    let length = 1 + self.rest().bytes().skip(1).take_while(|&byte| !special(byte)).count();
                    push(word, &self.rest()[..length], quoted);
                    self.at += length;
                }
            }
        }
        Ok(())
    }

    pub(super) fn next_char(&mut self) -> &'s str {
        let next = &self.rest()[..self.rest().chars().next().map_or(0, char::len_utf8)];
        self.at += next.len();
        next
    }

    fn fish_quoted(&mut self, word: &mut Word) -> Result<()> {
        self.at += 1;
        push(word, "", true);
        loop {
            match self.next_char() {
                "" => return Err(Error::Expected("'")),
                "'" => return Ok(()),
                "\\" if matches!(self.peek(), Some(b'\'' | b'\\')) => push(word, self.next_char(), true),
                other => push(word, other, true),
            }
        }
    }

    fn escape(&mut self, word: &mut Word, context: Context) {
        self.at += 1;
        let escaped = self.next_char();
        let keeps_backslash = match context {
            Context::Double => !"$`\\\"".contains(escaped),
            Context::Operand { quoted: true, .. } => !"$`\\\"}".contains(escaped),
            Context::Document => !"$`\\".contains(escaped),
            _ => escaped.is_empty(),
        };
        if escaped != "\n" {
            push(word, if keeps_backslash { "\\" } else { "" }, true);
            push(word, escaped, true);
        }
    }

    /// Reads `!(a)` and `*(a)` as `*`, and the narrower extended globs as some name.
    fn extended_glob(&mut self, word: &mut Word) -> bool {
        let Some(Part::Bare(before)) = word.last_mut() else { return false };
        if !before.ends_with(['!', '*', '?', '+', '@']) || self.rest().starts_with("()") {
            return false;
        }
        let Some(close) = matching(&self.rest()[1..], b'(', b')') else { return false };
        let broad = matches!(before.pop(), Some('!' | '*'));
        before.push_str(if broad { "*" } else { Mark::Name.as_str() });
        self.at += close + 2;
        true
    }

    pub(super) fn double_quoted(&mut self) -> Result<Part> {
        self.at += 1;
        let inside = self.nested(|parser| parser.parts(Context::Double))?;
        self.expect("\"")?;
        Ok(Part::Double(inside))
    }

    pub(super) fn substitution(&mut self) -> Result<List> {
        let outer = std::mem::take(&mut self.pending);
        self.substitutions += 1;
        let list = self.list_in_parentheses()?;
        self.substitutions -= 1;
        let inner = std::mem::replace(&mut self.pending, outer);
        self.pending.extend(inner);
        Ok(list)
    }

    /// Bash parses backticks only when it reaches them, so an error inside spoils nothing outside.
    fn backticks(&mut self, in_double: bool) -> Result<List> {
        self.at += 1;
        let mut inside = String::new();
        loop {
            match self.next_char() {
                "" => return Err(Error::Expected("`")),
                "`" => break,
                "\\" => match self.next_char() {
                    escaped @ ("$" | "`" | "\\") => inside += escaped,
                    "\"" if in_double => inside += "\"",
                    other => inside.extend(["\\", other]),
                },
                other => inside += other,
            }
        }
        let parsed = self.inner(&inside).program(Parser::next_statement);
        match parsed.error {
            Some(super::Failure { error: limit @ Error::Past(_), .. }) => Err(limit),
            _ => Ok(parsed.list),
        }
    }

    pub(super) fn dollar(&mut self, word: &mut Word, quoted: bool) -> Result<()> {
        self.at += 1;
        let part = if let Some(text) = self.arithmetic_text() {
            Part::Arithmetic(self.expression(text)?)
        } else if self.dialect.is_bourne()
            && let Some(text) = self.old_arithmetic_text()
        {
            Part::Arithmetic(self.expression(text)?)
        } else if self.eat("(") {
            Part::Substitution(self.substitution()?)
        } else if self.eat("{") {
            Part::Parameter(Box::new(self.nested(|parser| parser.braced_parameter(quoted))?))
        } else if !quoted && self.eat("'") {
            Part::Quoted(self.ansi_quoted()?)
        } else if !quoted && self.peek() == Some(b'"') {
            self.double_quoted()?
        } else {
            let Some(parameter) = self.bare_parameter()? else {
                push(word, "$", true);
                return Ok(());
            };
            // fish writes `{$name}` where others write `${name}`.
            if self.dialect == Dialect::Fish
                && let Some(Part::Bare(before)) = word.last_mut()
                && before.ends_with('{')
                && self.eat("}")
            {
                before.pop();
            }
            Part::Parameter(Box::new(parameter))
        };
        word.push(part);
        Ok(())
    }

    fn ansi_quoted(&mut self) -> Result<String> {
        let start = self.at;
        loop {
            match self.next_char() {
                "" => return Err(Error::Expected("'")),
                "'" => return Ok(unescape(&self.source[start..self.at - 1])),
                "\\" => drop(self.next_char()),
                _ => {}
            }
        }
    }
}

pub(super) fn push(word: &mut Word, text: &str, quoted: bool) {
    match (word.last_mut(), quoted) {
        (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => last.push_str(text),
        (_, true) => word.push(Part::Quoted(text.to_owned())),
        (_, false) => word.push(Part::Bare(text.to_owned())),
    }
}

/// The offset of the `close` that matches an `open` just before `text`.
pub(super) fn matching(text: &str, open: u8, close: u8) -> Option<usize> {
    let mut depth = 1usize;
    text.bytes().position(|byte| {
        depth = depth + usize::from(byte == open) - usize::from(byte == close);
        depth == 0
    })
}

/// Decodes the backslash escapes of `$'...'`, `printf` and most languages' strings.
pub fn unescape(text: &str) -> String {
    let mut decoded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded += before;
        let mut chars = after.chars();
        let letter = chars.next();
        rest = chars.as_str();
        let (digits, radix, most) = match letter {
            Some('x') => (rest, 16, 2),
            Some('u') => (rest, 16, 4),
            Some('U') => (rest, 16, 8),
            Some('0'..='7') => (after, 8, 3),
            _ => ("", 10, 0),
        };
        let length = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&digits[..length], radix).ok().and_then(char::from_u32);
        match (code.filter(|c| text::is_known(c.encode_utf8(&mut [0; 4]))), letter) {
            (Some(c), _) => {
                decoded.push(c);
                rest = &digits[length..];
            }
            (None, letter) => match letter.and_then(|c| "ntrabefv\\'\"".find(c)) {
                Some(index) => decoded.push(char::from(b"\n\t\r\x07\x08\x1b\x0c\x0b\\'\""[index])),
                None => decoded.extend(std::iter::once('\\').chain(letter)),
            },
        }
    }
    decoded + rest
}
