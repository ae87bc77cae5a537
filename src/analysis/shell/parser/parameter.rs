//! Variables in words: `$name` and `${...}`, with what each dialect allows around the name.

use super::word::Context;
use super::{Dialect, Error, Parser, Result};
use crate::analysis::shell::syntax::{Modifier, Parameter, Word, name_length, plain};

const OPERATORS: [&str; 22] = [
    ":-", ":=", ":?", ":+", "-", "=", "?", "+", "##", "#", "%%", "%", "//", "/#", "/%", "/", "^^", "^", ",,",
    ",", ":", "@",
];

const MODIFIERS: &str = "htreaAPluqxs";
/// zsh's flags that take an argument between two delimiters, as in `(s:,:)`.
const FLAGS_WITH_ARGUMENT: &str = "sjlrIZ";
/// What the other shells call the variables that every shell has.
const OWN_NAMES: [(&str, &str); 5] =
    [("argv", "@"), ("status", "?"), ("cwd", "PWD"), ("home", "HOME"), ("user", "USER")];

impl Parser<'_> {
    /// What follows a `$` without braces, if it is a variable.
    pub(super) fn bare_parameter(&mut self) -> Result<Option<Parameter>> {
        let mut parameter = Parameter::default();
        if self.dialect.has_lists() {
            self.prefixes(&mut parameter);
        }
        parameter.name = self.parameter_name(1);
        if parameter.name.is_empty() {
            return Ok(None);
        }
        if self.dialect.has_lists() {
            parameter.index = self.subscript()?.or(parameter.index);
            self.modifiers(&mut parameter);
        }
        Ok(Some(parameter))
    }

    pub(super) fn braced_parameter(&mut self, quoted: bool) -> Result<Parameter> {
        let mut parameter = Parameter::default();
        if self.dialect == Dialect::Zsh && self.eat("(") {
            self.flags(&mut parameter)?;
        }
        self.prefixes(&mut parameter);
        if self.dialect == Dialect::Zsh
            && ["${", "$(", "\""].iter().any(|start| self.rest().starts_with(start))
        {
            let mut inner = Word::new();
            match self.peek() {
                Some(b'"') => inner.push(self.double_quoted()?),
                _ => self.dollar(&mut inner, quoted)?,
            }
            parameter.inner = Some(inner);
        } else {
            parameter.name = self.parameter_name(usize::MAX);
        }
        parameter.index = self.subscript()?.or(parameter.index);
        self.modifiers(&mut parameter);
        let filters = self.dialect == Dialect::Zsh && self.eat(":#");
        let operator = if filters { ":#" } else { self.eat_any(&OPERATORS).unwrap_or_default() };
        let separator = if operator == ":" || operator.starts_with('/') { &operator[..1] } else { "}" };
        // Single quotes keep their meaning in a pattern, even inside double quotes.
        let quoted = quoted && operator.ends_with(['-', '=', '?', '+']);
        if !operator.is_empty() || self.peek() != Some(b'}') {
            parameter.operands.push(self.parts(Context::Operand { until: separator.as_bytes()[0], quoted })?);
        }
        if separator != "}" && self.eat(separator) {
            parameter.operands.push(self.parts(Context::Operand { until: b'}', quoted })?);
        }
        self.expect("}")?;
        Ok(Parameter { operator, ..parameter })
    }

    /// Takes the signs before a name. On its own, such a sign is a variable itself.
    fn prefixes(&mut self, parameter: &mut Parameter) {
        while let [sign, next, ..] = self.rest().as_bytes() {
            let precedes_name = next.is_ascii_alphabetic() || matches!(next, b'_' | b'$');
            match (self.dialect, sign) {
                (Dialect::Bash, b'#' | b'!') if *next != b'}' && parameter.prefix.is_none() => {
                    parameter.prefix = Some(*sign)
                }
                _ if !precedes_name => return,
                (Dialect::Fish, b'$') => parameter.flags.push(('P', String::new())),
                (Dialect::Zsh, b'#') => parameter.prefix = Some(b'#'),
                (Dialect::Csh, b'#') => (parameter.prefix, parameter.index) = (Some(b'#'), Some(plain("@"))),
                (Dialect::Zsh, b'+') | (Dialect::Csh, b'?') => parameter.prefix = Some(b'?'),
                (Dialect::Zsh, b'=' | b'~' | b'^') => {
                    parameter.flags.push((char::from(*sign), String::new()))
                }
                _ => return,
            }
            self.at += 1;
        }
    }

    fn flags(&mut self, parameter: &mut Parameter) -> Result<()> {
        while !self.eat(")") {
            let flag = self.next_char().chars().next().ok_or(Error::Expected(")"))?;
            let mut argument = "";
            if FLAGS_WITH_ARGUMENT.contains(flag) {
                let delimiter = self.next_char();
                (argument, _) = self.rest().split_once(delimiter).ok_or(Error::Expected(")"))?;
                self.at += argument.len() + delimiter.len();
            }
            parameter.flags.push((flag, argument.to_owned()));
        }
        Ok(())
    }

    fn parameter_name(&mut self, most_digits: usize) -> String {
        let rest = self.rest();
        let length = match self.peek() {
            Some(b'0'..=b'9') => rest.bytes().take(most_digits).take_while(u8::is_ascii_digit).count(),
            Some(byte) if b"@*#?-$!".contains(&byte) => 1,
            _ => name_length(rest),
        };
        self.at += length;
        let own = match self.dialect {
            Dialect::Bash => &[][..],
            Dialect::Zsh | Dialect::Fish => &OWN_NAMES[..2],
            Dialect::Csh => &OWN_NAMES,
        };
        let name = &rest[..length];
        own.iter().find(|(own, _)| *own == name).map_or(name, |(_, usual)| usual).to_owned()
    }

    pub(super) fn subscript(&mut self) -> Result<Option<Word>> {
        if !self.eat("[") {
            return Ok(None);
        }
        let index = self.nested(|parser| parser.parts(Context::Operand { until: b']', quoted: false }))?;
        self.eat("]");
        Ok(Some(index))
    }

    fn modifiers(&mut self, parameter: &mut Parameter) {
        while matches!(self.dialect, Dialect::Zsh | Dialect::Csh)
            && let Some((modifier, rest)) = modifier(self.rest(), self.dialect)
        {
            parameter.modifiers.push(modifier);
            self.at = self.source.len() - rest.len();
        }
    }
}

/// The modifier that `text` starts with, and the text after it.
fn modifier(text: &str, dialect: Dialect) -> Option<(Modifier, &str)> {
    let is_csh = dialect == Dialect::Csh;
    let text = text.strip_prefix(':')?;
    let (scope, text) = text.split_at(text.find(|c| c != 'g' && !(is_csh && c == 'a'))?);
    let letter = text.chars().next().filter(|letter| MODIFIERS.contains(*letter))?;
    let mut modifier =
        Modifier { letter, only_first_word: is_csh && !scope.contains('g'), ..Modifier::default() };
    if letter != 's' {
        return Some((modifier, &text[1..]));
    }
    let delimiter = text[1..].chars().next().filter(char::is_ascii_punctuation)?;
    let (from, text) = text[2..].split_once(delimiter).filter(|(from, _)| !from.contains('\n'))?;
    let (to, rest) = text.split_at(text.find([delimiter, '}', '\n']).unwrap_or(text.len()));
    (modifier.from, modifier.to) = (from.to_owned(), to.to_owned());
    modifier.replaces_all = scope.contains(if is_csh { 'a' } else { 'g' });
    Some((modifier, rest.strip_prefix(delimiter).unwrap_or(rest)))
}
