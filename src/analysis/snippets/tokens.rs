//! Telling code from the strings, patterns and comments in it.

use super::Language;
use crate::model::strings;

/// Names after which `/` starts a pattern and is no division.
const BEFORE_PATTERNS: &str = "if unless while until and or not return when split grep";

#[derive(PartialEq)]
pub(super) enum Token<'c> {
    /// With the dots in it, as in `fs.rmSync`.
    Name(&'c str),
    Text(String),
    /// Text in which variables are expanded.
    Template(String),
    Command(String),
    Pattern,
    Symbol(char),
}

pub(super) fn tokens<'c>(language: &Language, code: &'c str) -> Vec<Token<'c>> {
    let (mut tokens, mut rest) = (Vec::new(), code);
    while let Some(c) = rest.chars().next() {
        let (name, after_name) = rest.split_at(name_length(rest));
        let prefixes = |list| {
            strings::is_among(list, name) && after_name.starts_with(['/', '(', '{', '[', '|', '!', '#'])
        };
        let follows_value = || match tokens.last() {
            Some(Token::Name(name)) => !strings::is_among(BEFORE_PATTERNS, name),
            Some(Token::Symbol(symbol)) => ")]".contains(*symbol),
            other => other.is_some(),
        };
        let token = match c {
            _ if rest.starts_with(language.comment) => {
                rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
                continue;
            }
            '\'' if language.transposes && follows_value() => (rest = &rest[1..], Token::Symbol(c)).1,
            '`' if language.backquotes_run => Token::Command(quoted(&mut rest)),
            '"' | '`' if language.expanding_quotes.contains(c) => Token::Template(quoted(&mut rest)),
            '"' | '\'' | '`' => Token::Text(quoted(&mut rest)),
            '/' if language.has_patterns && !follows_value() => (quoted(&mut rest), Token::Pattern).1,
            _ if language.quoting.into_iter().any(prefixes) => {
                rest = after_name;
                prefixed(name, &mut rest, prefixes(language.quoting[0]))
            }
            _ if !name.is_empty() => (rest = after_name, Token::Name(name)).1,
            _ => (rest = &rest[c.len_utf8()..], Token::Symbol(c)).1,
        };
        tokens.extend(Some(token).filter(|token| !matches!(token, Token::Symbol(' ' | '\t' | '\r'))));
    }
    tokens
}

fn name_length(code: &str) -> usize {
    let sigil = usize::from(code.starts_with(['$', '%'])) + usize::from(code.starts_with("$#"));
    let is_part = |c: char| c.is_alphanumeric() || c == '_' || (c == '.' && sigil == 0);
    match code.starts_with('.') {
        true => 0,
        false => sigil + code[sigil..].find(|c| !is_part(c)).unwrap_or(code.len() - sigil),
    }
}

/// Takes what follows a prefix such as `qx`. Perl's `s/old/new/` has two parts.
fn prefixed<'c>(prefix: &str, code: &mut &str, runs: bool) -> Token<'c> {
    let (whole, literal) = (*code, quoted(code));
    if strings::is_among("s tr y", prefix) && !code.is_empty() {
        if !whole.starts_with(['(', '{', '[']) {
            *code = &whole[whole.len() - code.len() - 1..];
        }
        quoted(code);
    }
    match prefix {
        _ if runs => Token::Command(literal),
        "q" | "%q" | "qq" | "%Q" => Token::Template(literal),
        _ => Token::Pattern,
    }
}

/// Takes the text between the first character and its partner.
fn quoted(code: &mut &str) -> String {
    let (mut literal, mut chars, mut depth) = (String::new(), code.chars(), 1);
    let open = chars.next();
    let close = [('(', ')'), ('{', '}'), ('[', ']')]
        .iter()
        .find(|pair| Some(pair.0) == open)
        .map(|pair| pair.1)
        .or(open);
    while let Some(c) = chars.next() {
        depth += if Some(c) == close { -1 } else { i32::from(Some(c) == open) };
        match c {
            _ if depth == 0 => break,
            '\\' => literal.extend(chars.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })),
            _ => literal.push(c),
        }
    }
    *code = chars.as_str();
    literal
}

/// Splits `tokens` at the first of the `symbols` outside brackets, or at a bracket that closes outside them.
pub(super) fn until<'t, 'c>(tokens: &'t [Token<'c>], symbols: &str) -> (&'t [Token<'c>], &'t [Token<'c>]) {
    /// No literal argument is longer, and the bound keeps the time linear.
    const LONGEST: usize = 200;
    let mut depth = 0;
    let ends = |token: &Token<'_>| {
        let Token::Symbol(symbol) = *token else { return false };
        let separates = depth == 0 && symbols.contains(symbol);
        depth += i32::from("([{".contains(symbol)) - i32::from(")]}".contains(symbol));
        separates || depth < 0
    };
    let end = tokens.iter().take(LONGEST).position(ends);
    tokens.split_at(end.unwrap_or(tokens.len().min(LONGEST)))
}
