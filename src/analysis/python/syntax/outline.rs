//! What tree-sitter is shown of a program: no lines of comment, no long bodies of functions, and no long tables.
//!
//! Parsing is most of the time that a script takes, so a body is parsed at its first call. On comments,
//! tree-sitter's time grows with the square of the lines in a row.

use std::collections::BTreeMap;

use super::lines::{Token, scan};
use super::{Expression, tables};

/// A body or a table of fewer bytes costs less to parse than to leave out.
const SHORTEST_BODY: usize = 256;

#[derive(Default)]
pub(super) struct Outline {
    pub text: String,
    /// The bodies that are left out, by the place in `text` of the `pass` that stands for each.
    pub bodies: BTreeMap<usize, String>,
    /// The same for the tables, for each of which stands a list of what is in its holes.
    pub tables: BTreeMap<usize, Expression>,
}

pub(super) fn without_comments(source: &str) -> String {
    let (mut text, mut copied) = (String::with_capacity(source.len()), 0);
    for comment in scan(source, |_, _| {}).comments {
        text += &source[copied..comment.start];
        copied = comment.end;
    }
    text + &source[copied..]
}

pub(super) fn outline(code: &str) -> Outline {
    let mut lines = Vec::new();
    let layout = scan(code, |line, tokens| {
        let is_function = matches!(tokens, [Token::Word("def"), ..] | [_, Token::Word("def"), ..]);
        let mut after_target =
            tokens.iter().skip_while(|token| matches!(token, Token::Word(_) | Token::Sign(b'.')));
        let is_long_value =
            after_target.next() == Some(&Token::Sign(b'=')) && line.bytes.len() >= SHORTEST_BODY;
        lines.push((line, is_function, is_long_value));
    });
    let (mut outline, mut copied) = (Outline::default(), 0);
    for (at, (line, is_function, is_long_value)) in lines.iter().enumerate() {
        if line.bytes.start < copied || !layout.is_regular {
            continue;
        }
        let mut body =
            lines[at + 1..].iter().map(|(inner, ..)| inner).take_while(|own| own.indent > line.indent);
        if *is_long_value
            && let Some((target, value)) = code[line.bytes.clone()].split_once('=')
            && let Some((table, holes)) = tables::read(value)
        {
            outline.text.extend([&code[copied..line.bytes.start], target, "="]);
            outline.tables.insert(outline.text.len(), table);
            outline.text.extend(["[", &holes.join(","), "]"]);
            copied = line.bytes.end;
        } else if *is_function && let Some(first) = body.next() {
            let (start, end) = (first.bytes.start, body.last().unwrap_or(first).bytes.end);
            if end - start >= SHORTEST_BODY && code[line.bytes.end..start].contains('\n') {
                outline.text += &code[copied..start];
                outline.bodies.insert(outline.text.len(), code[start - first.indent..end].to_owned());
                outline.text += "pass";
                copied = end;
            }
        }
    }
    outline.text += &code[copied..];
    outline
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_goes_and_a_string_stays() {
        let code = without_comments("# it's\nx = '''\n#!/bin/sh\n''' # '''\ny = [\n  # (\n  '\\'#']\n");
        assert_eq!(code, "x = '''\n#!/bin/sh\n''' # '''\ny = [\n  '\\'#']\n");
    }

    #[test]
    fn a_long_body_ends_at_the_next_statement_outside_it() {
        let body = format!("  x = '''\n{}\n'''\n\n  y = (1,\n2) + \\\n3", "a".repeat(SHORTEST_BODY));
        let outline = outline(&format!("def f(a,\n      b):\n{body}\nf()\n"));
        assert_eq!(outline.text, "def f(a,\n      b):\n  pass\nf()\n");
        assert_eq!(Vec::from_iter(outline.bodies.into_values()), [body]);
    }
}
