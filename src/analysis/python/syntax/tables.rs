//! Reading a long list or dictionary without tree-sitter. Settings are often most of a project's text, and are nearly
//! all constants. Each item that is anything else leaves a hole, and only those items are parsed.

use super::{Argument, Expression, Link, Operator, Spread};

const DEEPEST: usize = 12;

/// The table that is all of `text`, and what stands in each of its holes.
pub(super) fn read(text: &str) -> Option<(Expression, Vec<&str>)> {
    let mut reader = Reader { rest: text, holes: Vec::new() };
    let table = reader.sum(DEEPEST)?;
    reader.rest.is_empty().then_some((table, reader.holes))
}

pub(super) fn fill(table: &mut Expression, items: &mut dyn Iterator<Item = Expression>) {
    match table {
        Expression::Other(_) => *table = items.next().unwrap_or_default(),
        Expression::List(own) => own.iter_mut().for_each(|item| fill(&mut item.value, items)),
        Expression::Dict(pairs) => pairs
            .iter_mut()
            .flat_map(|(key, value)| key.iter_mut().chain([value]))
            .for_each(|own| fill(own, items)),
        Expression::Chain(first, links) => {
            fill(first, items);
            for link in links {
                if let Link::Operate(_, operand) = link {
                    fill(operand, items);
                }
            }
        }
        _ => {}
    }
}

struct Reader<'t> {
    rest: &'t str,
    holes: Vec<&'t str>,
}

impl Reader<'_> {
    /// The next character that is neither blank nor in a comment.
    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n')?.1.trim_ascii_start();
        }
        self.rest.chars().next()
    }

    fn take(&mut self, sign: char) -> bool {
        let is_next = self.peek() == Some(sign);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn item(&mut self, depth: usize) -> Option<Expression> {
        self.peek();
        let (start, holes) = (self.rest, self.holes.len());
        if let Some(item) = self.sum(depth)
            && matches!(self.peek(), Some(',' | ':' | ')' | ']' | '}'))
        {
            return Some(item);
        }
        let hole;
        (hole, self.rest) = start.split_at(length_of_item(start)?);
        self.holes.truncate(holes);
        self.holes.push(hole);
        Some(Expression::default())
    }

    fn sum(&mut self, depth: usize) -> Option<Expression> {
        let (first, mut links) = (self.constant(depth.checked_sub(1)?)?, Vec::new());
        while self.take('+') {
            links.push(Link::Operate(Operator::Add, self.constant(depth - 1)?));
        }
        Some(if links.is_empty() { first } else { Expression::Chain(Box::new(first), links) })
    }

    fn constant(&mut self, depth: usize) -> Option<Expression> {
        let (first, own) = (self.peek()?, self.rest);
        self.rest = &own[first.len_utf8()..];
        let end = match first {
            '{' => '}',
            '[' => ']',
            '(' => ')',
            '"' | '\'' => {
                let content;
                (content, self.rest) = self.rest.split_once(first)?;
                return (!content.contains(['\\', '\n'])).then(|| Expression::Text(content.into()));
            }
            '0'..='9' => {
                let number;
                (number, self.rest) = own.split_at(own.find(|c: char| !c.is_ascii_digit() && c != '.')?);
                return number.parse().ok().map(Expression::Number);
            }
            _ => return None,
        };
        let (mut pairs, mut has_comma) = (Vec::new(), true);
        while !self.take(end) {
            let item = if has_comma { self.item(depth)? } else { return None };
            pairs.push(if end == '}' && self.take(':') {
                (Some(item), self.item(depth)?)
            } else {
                (None, item)
            });
            has_comma = self.take(',');
        }
        let keys = pairs.iter().filter(|(key, _)| key.is_some()).count();
        let item = |(_, value)| Argument { keyword: None, spread: Spread::None, value };
        match end {
            '}' if keys == pairs.len() => Some(Expression::Dict(pairs)),
            ')' if pairs.len() == 1 && !has_comma => pairs.pop().map(|(_, only)| only),
            _ => (keys == 0).then(|| Expression::List(pairs.into_iter().map(item).collect())),
        }
    }
}

/// The bytes up to the end of the item that `text` starts with, if it plainly is a whole expression.
fn length_of_item(text: &str) -> Option<usize> {
    let (bytes, mut at, mut depth, mut quote) = (text.as_bytes(), 0, 0usize, None);
    loop {
        match (&bytes[at.min(bytes.len())..], quote) {
            ([] | [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..], _) | ([b'#', ..], None) => return None,
            ([b'\\', ..], _) => at += 1,
            // An f-string's field may hold its own quote.
            ([b'{', rest @ ..], Some(end))
                if rest.iter().find(|&&own| own == b'}' || own == end) != Some(&b'}') =>
            {
                return None;
            }
            ([byte, ..], Some(end)) if *byte == end => quote = None,
            (_, Some(_)) => {}
            ([byte @ (b'"' | b'\''), ..], _) => quote = Some(*byte),
            ([b'(' | b'[' | b'{', ..], _) => depth += 1,
            ([b',' | b':' | b')' | b']' | b'}', ..], _) if depth == 0 => {
                return (at > 0 && bytes[0] != b'*').then_some(at);
            }
            ([b')' | b']' | b'}', ..], _) => depth -= 1,
            (rest, _)
                if depth == 0
                    && [&b"for"[..], b"lambda", b"yield"].iter().any(|word| rest.starts_with(word)) =>
            {
                return None;
            }
            _ => {}
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_no_constant_leaves_a_hole() {
        let text = " {'a': [1, f(2, ']'), 'b' + 'c'], # :\n k: ([x for x, y in z], 'd' 'e', '\\'', [*m])}";
        assert_eq!(
            read(text).unwrap().1,
            ["f(2, ']')", "k", "[x for x, y in z]", "'d' 'e'", "'\\''", "[*m]"]
        );
        assert!(["[1][0]", "[1] if a else [2]", "{**a}", "'''a'''"].iter().all(|text| read(text).is_none()));
    }
}
