//! A command's words, and the parts of strings.

use std::rc::Rc;

use super::{Argument, Block, Command, Expression, Form, Reader, Statement, scan};
use crate::model::strings;

impl Reader<'_, '_> {
    pub(super) fn command(&mut self, source: &str) -> Statement {
        let words = scan::words(source.as_bytes(), 0).into_iter().filter_map(|range| source.get(range));
        let words: Vec<_> = words.collect();
        if let [keyword, name, parameters @ .., body] = &words[..]
            && strings::is_among("function filter", &keyword.to_lowercase())
        {
            return self.function(name, parameters.first().copied(), body);
        }
        let (mut command, mut words) = (Command::default(), &words[..]);
        if let [operator @ ("&" | "."), rest @ ..] = words {
            (command.is_sourced, words) = (*operator == ".", rest);
        }
        while let Some(&word) = words.split_off_first() {
            if word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '*').starts_with('>') {
                let file = if word.contains('&') { None } else { words.split_off_first() };
                command.redirections.extend(file.map(|file| (word.to_owned(), self.word(file))));
            } else if command.name.is_none() {
                command.name = Some(self.word(word));
            } else {
                let mut argument = self.argument(word);
                let mut more = Vec::new();
                while let [",", next, rest @ ..] = words {
                    more.push(self.word(next));
                    words = rest;
                }
                if !more.is_empty() {
                    more.insert(0, argument.value);
                    argument.value = Expression::List(more);
                    if !matches!(argument.form, Form::Parameter { .. }) {
                        argument.form = Form::List;
                    }
                }
                command.arguments.push(argument);
            }
        }
        Statement::Command(command)
    }

    /// A function is a variable that holds a block, as it is in PowerShell's own `function:` drive.
    fn function(&mut self, name: &str, parameters: Option<&str>, body: &str) -> Statement {
        let mut block = self.block(inside(body, "{", "}"));
        if let Some(parameters) = parameters {
            block.parameters = self.block(&format!("param{parameters}")).parameters;
        }
        let name = format!("function:{}", name.rsplit(':').next().unwrap_or(name).to_lowercase());
        Statement::Assign(Expression::Variable(name), Expression::Block(Rc::new(block)))
    }

    fn argument(&mut self, word: &str) -> Argument {
        let (name, attached) = word.split_once(':').map_or((word, None), |(name, value)| (name, Some(value)));
        if let Some(name) = name.strip_prefix('-').filter(|name| strings::is_name(name)) {
            let form = Form::Parameter { name: name.to_owned(), has_value: attached.is_some() };
            return Argument { form, value: self.word(attached.unwrap_or_default()) };
        }
        match word.strip_prefix('@').filter(|name| strings::is_name(name)) {
            Some(name) => Argument { form: Form::Splat, value: Expression::Variable(name.to_lowercase()) },
            None => {
                let form = if word.contains(['"', '\'', '(']) { Form::Other } else { Form::Bare };
                Argument { form, value: self.word(word) }
            }
        }
    }

    /// A word of a command, or a variable, string or script block in an expression.
    pub(super) fn word(&mut self, word: &str) -> Expression {
        let bytes = word.as_bytes();
        let is_accessed = |end: usize| end < word.len() && only_accesses(&bytes[end..]);
        let is_expression = match bytes {
            [b'{', ..] => return Expression::Block(Rc::new(self.block(inside(word, "{", "}")))),
            [b'@', b'\'', b'\n', ..] => return Expression::Text(inside(word, "@'\n", "\n'@").to_owned()),
            [b'@', b'"', b'\n', ..] => return self.parts(inside(word, "@\"\n", "\n\"@"), false),
            [b'(', ..] | [b'@', b'(' | b'{', ..] => true,
            [b'$', b'(', ..] => is_accessed(scan::end_of(bytes, 0)) || scan::end_of(bytes, 0) == word.len(),
            _ => variable(word).is_some_and(|(_, length)| is_accessed(length)),
        };
        if is_expression { self.output(word) } else { self.parts(word, true) }
    }

    fn output(&mut self, source: &str) -> Expression {
        let Block { body, .. } = self.block(source);
        super::output_of(body)
    }

    /// Text with escapes, variables and `$(...)` in it, and if it `has_quotes` also strings.
    fn parts(&mut self, mut rest: &str, has_quotes: bool) -> Expression {
        let (mut parts, mut literal, mut is_quoted) = (Vec::new(), String::new(), false);
        let is_whole = variable(rest).is_some_and(|(_, length)| has_quotes && length == rest.len());
        while let Some(first) = rest.chars().next() {
            let piece = || rest.get(..scan::end_of(rest.as_bytes(), 0)).unwrap_or(rest);
            let mut length = first.len_utf8();
            let mut part = None;
            match (first, variable(rest)) {
                ('`', _) => {
                    let escaped = rest[1..].chars().next();
                    length += escaped.map_or(0, char::len_utf8);
                    literal.extend(escaped.map(|c| match c {
                        'n' => '\n',
                        't' => '\t',
                        'r' => '\r',
                        other => other,
                    }));
                }
                ('"', _) if is_quoted && rest.starts_with("\"\"") => {
                    literal.push('"');
                    length = 2;
                }
                ('"', _) if has_quotes => is_quoted = !is_quoted,
                ('\'', _) if has_quotes && !is_quoted => {
                    length = piece().len();
                    literal += inside(piece(), "'", "'");
                    literal.extend(rest[length..].starts_with('\'').then_some('\''));
                }
                (_, Some((name, own_length))) => {
                    (part, length) = (Some(Expression::Variable(name)), own_length)
                }
                _ if rest.starts_with("$(") => {
                    (part, length) = (Some(self.output(inside(piece(), "$(", ")"))), piece().len())
                }
                _ => literal.push(first),
            }
            match part {
                Some(part) if is_whole => return part,
                Some(part) => parts.extend([Expression::Text(std::mem::take(&mut literal)), part]),
                None => {}
            }
            rest = &rest[length..];
        }
        if parts.is_empty() {
            return Expression::Text(literal);
        }
        parts.push(Expression::Text(literal));
        Expression::Joined(parts)
    }
}

fn inside<'t>(text: &'t str, opening: &str, closing: &str) -> &'t str {
    let text = text.strip_prefix(opening).unwrap_or(text);
    text.strip_suffix(closing).unwrap_or(text)
}

/// The name of the variable at the start of `text`, and its length there. Only the environment's names keep their case.
fn variable(text: &str) -> Option<(String, usize)> {
    let rest = text.strip_prefix('$')?;
    let name_at = |at: usize| {
        rest[at..].bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
    };
    let (name, length) = match (rest.strip_prefix('{'), name_at(0)) {
        (Some(braced), _) => braced.split_once('}').map(|(name, _)| (name, name.len() + 2))?,
        (_, 0) if rest.starts_with('?') => ("?", 1),
        (_, 0) => return None,
        (_, length) if rest[length..].starts_with(':') && name_at(length + 1) > 0 => {
            let length = length + 1 + name_at(length + 1);
            (&rest[..length], length)
        }
        (_, length) => (&rest[..length], length),
    };
    let name = match name.split_once(':') {
        Some((drive, name)) if drive.eq_ignore_ascii_case("env") => format!("env:{name}"),
        _ => name.to_lowercase(),
    };
    Some((name, length + 1))
}

/// Whether `text` is nothing but members, calls and indexes.
fn only_accesses(mut text: &[u8]) -> bool {
    loop {
        let length = match text {
            [] => return true,
            [b'.', name @ ..] if scan::name_length(name) > 0 => 1 + scan::name_length(name),
            [b'(', ..] => scan::end_of(text, 0),
            [b'[', ..] => text.iter().position(|&byte| byte == b']').map_or(text.len(), |end| end + 1),
            _ => return false,
        };
        text = &text[length..];
    }
}
