//! Making a JSON text say something else, by adding and removing single members. All other text stays, comments too.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::model::json::without_lone_surrogates;

/// A part of the text, and what takes its place.
type Splice = (Range<usize>, String);

struct Source<'t> {
    text: &'t str,
    tokens: Vec<TokenAndRange<'t>>,
    /// One step of the owner's indentation.
    indent: &'t str,
}

/// `text`, changed until it says `wanted`. Nothing if it does not parse.
pub fn rewrite(text: &str, wanted: &Value) -> Option<String> {
    let collect = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
    let first_key = text.lines().find(|line| line.trim_start().starts_with('"'));
    let indent = first_key.map_or("  ", leading_blanks);
    let mut text = text.to_owned();
    loop {
        // This keeps every position.
        let readable = without_lone_surrogates(&text).into_owned();
        let parsed = jsonc_parser::parse_to_ast(&readable, &collect, &ParseOptions::default()).ok()?;
        let source = Source { text: &readable, tokens: parsed.tokens?, indent };
        let mut splices = source.first_change(&parsed.value?, wanted);
        if splices.is_empty() {
            return Some(text);
        }
        splices.sort_by_key(|(range, _)| range.start);
        for (range, new) in splices.into_iter().rev() {
            text.replace_range(range, &new);
        }
    }
}

impl Source<'_> {
    /// One step from `node` towards `wanted`, or none if they agree.
    fn first_change(&self, node: &ast::Value<'_>, wanted: &Value) -> Vec<Splice> {
        match (node, wanted) {
            _ if Value::from(node.clone()) == *wanted => Vec::new(),
            (ast::Value::Object(object), Value::Object(wanted)) => {
                let members = &object.properties;
                if let Some(gone) = members.iter().find(|member| !wanted.contains_key(member.name.as_str())) {
                    return self.remove(span(gone));
                }
                // Of two members with one name, the last counts.
                let step = |(key, value): (&String, _)| match members.iter().rfind(|m| m.name.as_str() == key)
                {
                    Some(member) => self.first_change(&member.value, value),
                    None => self.append(span(node), members.last().map(span), Some(key), value),
                };
                wanted.iter().map(step).find(|splices| !splices.is_empty()).unwrap_or_default()
            }
            (ast::Value::Array(list), Value::Array(new)) => {
                let old = Vec::from_iter(list.elements.iter().cloned().map(Value::from));
                let at = old.iter().zip(new).take_while(|(old, new)| old == new).count();
                let Some(item) = list.elements.get(at) else {
                    return self.append(span(node), list.elements.last().map(span), None, &new[at]);
                };
                if at == new.len() || old[at..].contains(&new[at]) {
                    self.remove(span(item))
                } else if new[at..].contains(&old[at]) {
                    let (start, margin) = (item.start(), self.margin(item.start()));
                    vec![(start..start, format!("{},\n{margin}", self.spread(&new[at], margin)))]
                } else {
                    self.first_change(item, &new[at])
                }
            }
            _ => vec![(span(node), wanted.to_string())],
        }
    }

    /// Adds a member after `last`, on lines of its own unless the container ends on a line with other things.
    fn append(
        &self,
        container: Range<usize>,
        last: Option<Range<usize>>,
        key: Option<&str>,
        value: &Value,
    ) -> Vec<Splice> {
        let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let (close, outer) = (container.end - 1, self.margin(container.start));
        let end = self.end_of_token_before(close);
        let margin = match &last {
            Some(last) => self.margin(last.start).to_owned(),
            None => format!("{outer}{}", self.indent),
        };
        let spread = format!("\n{margin}{key}{}", self.spread(value, &margin));
        let member = match &self.text[end..close] {
            gap if gap.contains('\n') => spread,
            _ if last.is_none() => format!("{spread}\n{outer}"),
            _ => format!(" {key}{value}"),
        };
        match last {
            Some(last) if self.comma_after(last.end).is_some() => vec![(end..end, member + ",")],
            Some(last) => vec![(last.end..last.end, ",".to_owned()), (end..end, member)],
            None => vec![(end..end, member)],
        }
    }

    /// Takes out a member, one comma, and the blanks that came with it. Comments inside it stay in its place.
    fn remove(&self, member: Range<usize>) -> Vec<Splice> {
        let start = self.end_of_token_before(member.start);
        let comma = self.comma_after(member.end).or_else(|| self.comma_before(member.start));
        let is_alone = self.text[..start].ends_with(['{', '[']) && self.before(start).is_some_and(is_code);
        let rest = &self.text[member.end..];
        if is_alone && rest.trim_start().starts_with(['}', ']']) && self.comments(&member).is_empty() {
            return vec![(start..self.text.len() - rest.trim_start().len(), String::new())];
        }
        let end = if rest.starts_with(',') { member.end + 1 } else { member.end };
        let blanks = leading_blanks(&self.text[end..]).len();
        let ends_line = self.text[end + blanks..].starts_with('\n');
        let starts_line = self.text[start..member.start].contains('\n');
        let comments = self.comments(&member);
        let removal = if !comments.is_empty() {
            let line_break = format!("\n{}", self.margin(member.start));
            (member.start..end, comments.join(&line_break) + if ends_line { "" } else { &line_break })
        } else if ends_line || !(starts_line || end > member.end) {
            (start..end, String::new())
        } else {
            (member.start..end + blanks, String::new())
        };
        let other_comma = comma.filter(|comma| !removal.0.contains(&comma.start));
        other_comma.map(|comma| (comma, String::new())).into_iter().chain([removal]).collect()
    }

    fn comments(&self, within: &Range<usize>) -> Vec<&str> {
        let inside = self.tokens.iter().filter(|token| !is_code(token) && within.contains(&token.start()));
        inside.map(|token| &self.text[span(token)]).collect()
    }

    fn comma_after(&self, position: usize) -> Option<Range<usize>> {
        let next = self.tokens.iter().find(|token| token.start() >= position && is_code(token));
        next.filter(|token| token.token == Token::Comma).map(span)
    }

    fn comma_before(&self, position: usize) -> Option<Range<usize>> {
        let previous = self.tokens.iter().rfind(|token| token.end() <= position && is_code(token));
        previous.filter(|token| token.token == Token::Comma).map(span)
    }

    fn before(&self, position: usize) -> Option<&TokenAndRange<'_>> {
        self.tokens.iter().rfind(|token| token.end() <= position)
    }

    fn end_of_token_before(&self, position: usize) -> usize {
        self.before(position).map_or(position, Ranged::end)
    }

    /// The indentation of the line that holds `position`.
    fn margin(&self, position: usize) -> &str {
        leading_blanks(self.text[..position].rsplit('\n').next().unwrap_or_default())
    }

    /// `value` with one member on each line.
    fn spread(&self, value: &Value, margin: &str) -> String {
        let mut text = Vec::new();
        let style = PrettyFormatter::with_indent(self.indent.as_bytes());
        value.serialize(&mut Serializer::with_formatter(&mut text, style)).expect("any value can be written");
        String::from_utf8_lossy(&text).replace('\n', &format!("\n{margin}"))
    }
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn is_code(token: &TokenAndRange<'_>) -> bool {
    !matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_))
}

fn leading_blanks(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches([' ', '\t']).len()]
}
