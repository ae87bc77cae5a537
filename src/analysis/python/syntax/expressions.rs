//! From tree-sitter's expressions to ours.

use std::borrow::Cow;

use super::tree::Node;
use super::{Argument, Clause, Comparison, Expression, Link, Lowering, Operator, Spread, tables};
use crate::analysis::shell;

impl Lowering<'_> {
    pub(super) fn part(&mut self, node: Option<Node<'_>>) -> Expression {
        node.map(|node| self.expression(node)).unwrap_or_default()
    }

    pub(super) fn parts(&mut self, node: Node<'_>) -> Vec<Expression> {
        node.children().into_iter().map(|child| self.expression(child)).collect()
    }

    fn boxed(&mut self, node: Option<Node<'_>>) -> Box<Expression> {
        Box::new(self.part(node))
    }

    pub(super) fn expression(&mut self, node: Node<'_>) -> Expression {
        self.nested(|this| match node.kind() {
            "identifier" => Expression::Name(this.text(node).into()),
            "integer" | "float" => number(this.text(node)).map(Expression::Number).unwrap_or_default(),
            "true" | "false" => Expression::Bool(node.kind() == "true"),
            "none" => Expression::None,
            "list" if this.tables.contains_key(&node.bytes().start) => {
                let mut table = this.tables.remove(&node.bytes().start).unwrap_or_default();
                tables::fill(&mut table, &mut this.parts(node).into_iter());
                table
            }
            "string" | "concatenated_string" => this.string(node),
            "attribute" | "call" | "subscript" | "binary_operator" => this.chain(node),
            "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern"
            | "list_pattern" => Expression::List(this.arguments(node)),
            "dictionary" => {
                let entry = |entry: Node<'_>| match entry.kind() {
                    "pair" => (Some(this.part(entry.field("key"))), this.part(entry.field("value"))),
                    _ => (None, this.part(entry.first_child())),
                };
                Expression::Dict(node.children().into_iter().map(entry).collect())
            }
            "list_comprehension"
            | "set_comprehension"
            | "generator_expression"
            | "dictionary_comprehension" => this.comprehension(node),
            "lambda" => Expression::Lambda(this.function(node)),
            "not_operator" => Expression::Not(this.boxed(node.field("argument"))),
            "unary_operator" => {
                let (operator, operand) =
                    (this.operator(node.field("operator")), this.part(node.field("argument")));
                Expression::Chain(Box::new(Expression::Number(0.0)), vec![Link::Operate(operator, operand)])
            }
            "boolean_operator" => this.logic(node),
            "comparison_operator" => this.comparison(node),
            "conditional_expression" => match node.children()[..] {
                [yes, condition, no] => Expression::Conditional {
                    condition: this.boxed(Some(condition)),
                    yes: this.boxed(Some(yes)),
                    no: this.boxed(Some(no)),
                },
                _ => Expression::Other(this.parts(node)),
            },
            "named_expression" => {
                Expression::Named(this.name(node.field("name")), this.boxed(node.field("value")))
            }
            "yield" => {
                let spread =
                    if this.text(node).starts_with("yield from") { Spread::Items } else { Spread::None };
                Expression::Yield(Box::new(Argument {
                    keyword: None,
                    spread,
                    value: this.part(node.first_child()),
                }))
            }
            "parenthesized_expression" | "await" => this.part(node.first_child()),
            _ => Expression::Other(this.parts(node)),
        })
    }

    pub(super) fn operator(&self, node: Option<Node<'_>>) -> Operator {
        match node.map_or("", |node| self.text(node)).trim_end_matches('=') {
            "+" => Operator::Add,
            "-" => Operator::Subtract,
            "*" => Operator::Multiply,
            "/" => Operator::Divide,
            "//" => Operator::FloorDivide,
            "%" => Operator::Remainder,
            "**" => Operator::Power,
            "|" => Operator::Union,
            _ => Operator::Other,
        }
    }

    fn chain(&mut self, mut node: Node<'_>) -> Expression {
        let mut links = Vec::new();
        while let Some(inner) = node.first_child() {
            links.push(match node.kind() {
                "attribute" => Link::Attribute(self.name(node.field("attribute"))),
                "call" => {
                    Link::Call(node.field("arguments").map(|list| self.arguments(list)).unwrap_or_default())
                }
                "binary_operator" => {
                    Link::Operate(self.operator(node.field("operator")), self.part(node.field("right")))
                }
                "subscript" => match node.field("subscript") {
                    Some(slice) if slice.kind() == "slice" => self.slice(slice),
                    // Several keys are one tuple.
                    _ if node.children().len() > 2 => {
                        let keys = node.children().into_iter().skip(1);
                        let key = |key| Argument {
                            keyword: None,
                            spread: Spread::None,
                            value: self.part(Some(key)),
                        };
                        Link::Index(Expression::List(keys.map(key).collect()))
                    }
                    index => Link::Index(self.part(index)),
                },
                _ => break,
            });
            node = inner;
        }
        links.reverse();
        let first = if links.is_empty() { Expression::default() } else { self.expression(node) };
        Expression::Chain(Box::new(first), links)
    }

    fn slice(&mut self, node: Node<'_>) -> Link {
        let (mut bounds, mut place, mut at) = ([const { Expression::None }; 3], 0, node.bytes().start);
        for bound in node.children() {
            place += self.source[at..bound.bytes().start].matches(':').count();
            at = bound.bytes().end;
            bounds[place.min(2)] = self.expression(bound);
        }
        Link::Slice(bounds)
    }

    fn arguments(&mut self, list: Node<'_>) -> Vec<Argument> {
        let nodes = if list.kind() == "generator_expression" { vec![list] } else { list.children() };
        let argument = |node: Node<'_>| {
            let (keyword, spread, value) = match node.kind() {
                "keyword_argument" => {
                    (Some(self.name(node.field("name"))), Spread::None, node.field("value"))
                }
                "list_splat" | "list_splat_pattern" => (None, Spread::Items, node.first_child()),
                "dictionary_splat" => (None, Spread::Pairs, node.first_child()),
                _ => (None, Spread::None, Some(node)),
            };
            Argument { keyword, spread, value: self.part(value) }
        };
        nodes.into_iter().map(argument).collect()
    }

    fn comprehension(&mut self, node: Node<'_>) -> Expression {
        let (element, value) = match node.field("body") {
            Some(pair) if pair.kind() == "pair" => {
                (self.boxed(pair.field("key")), Some(self.boxed(pair.field("value"))))
            }
            body => (self.boxed(body), None),
        };
        let clause = |clause: Node<'_>| match clause.field("left") {
            Some(target) => Clause::For(self.expression(target), self.part(clause.field("right"))),
            None => Clause::If(self.part(clause.first_child())),
        };
        Expression::Comprehension {
            element,
            value,
            clauses: node.children().into_iter().skip(1).map(clause).collect(),
        }
    }

    fn logic(&mut self, mut node: Node<'_>) -> Expression {
        let source = self.source;
        let is_and =
            |node: Node<'_>| node.field("operator").is_some_and(|word| &source[word.bytes()] == "and");
        let (mut terms, own) = (Vec::new(), is_and(node));
        while let Some(left) = node.field("left")
            && node.kind() == "boolean_operator"
            && is_and(node) == own
        {
            terms.push(self.part(node.field("right")));
            node = left;
        }
        terms.push(self.expression(node));
        terms.reverse();
        Expression::Logic { is_and: own, terms }
    }

    fn comparison(&mut self, node: Node<'_>) -> Expression {
        let [left, right] = node.children()[..] else { return Expression::Other(self.parts(node)) };
        let words: Vec<_> =
            node.fields("operators").flat_map(|sign| self.text(sign).split_whitespace()).collect();
        let (comparison, is_negated) = match words[..] {
            ["==" | "is"] => (Comparison::Equal, false),
            ["!="] | ["is", "not"] => (Comparison::Equal, true),
            ["in"] => (Comparison::In, false),
            ["not", "in"] => (Comparison::In, true),
            ["<"] => (Comparison::Less, false),
            ["<="] => (Comparison::AtMost, false),
            [">"] => (Comparison::Greater, false),
            [">="] => (Comparison::AtLeast, false),
            _ => return Expression::Other(self.parts(node)),
        };
        let compared = Expression::Compare(self.boxed(Some(left)), comparison, self.boxed(Some(right)));
        if is_negated { Expression::Not(Box::new(compared)) } else { compared }
    }

    fn string(&mut self, node: Node<'_>) -> Expression {
        let (mut pieces, mut prefix) = (Vec::new(), "");
        for piece in node.children() {
            match piece.kind() {
                "string_start" => prefix = self.text(piece),
                "string_content" => {
                    pieces.push((Expression::Text(decoded(self.text(piece), prefix).into()), None))
                }
                "string" => pieces.push((self.expression(piece), None)),
                "interpolation" => {
                    let format = piece
                        .field("format_specifier")
                        .map(|format| self.text(format).trim_start_matches(':').into());
                    pieces.push((self.part(piece.field("expression")), format));
                }
                _ => {}
            }
        }
        match &pieces[..] {
            [] => Expression::Text("".into()),
            [(Expression::Text(_), None)] => pieces.remove(0).0,
            _ => Expression::Format(pieces),
        }
    }
}

fn number(literal: &str) -> Option<f64> {
    let digits = literal.replace('_', "");
    match digits.strip_prefix("0o") {
        Some(octal) => u32::from_str_radix(octal, 8).ok().map(f64::from),
        None => digits.parse().ok(),
    }
}

/// What `content` means in a string that starts with `prefix`.
fn decoded<'c>(content: &'c str, prefix: &str) -> Cow<'c, str> {
    let mut content = Cow::from(content);
    if prefix.contains(['f', 'F']) && content.contains(['{', '}']) {
        content = content.replace("{{", "{").replace("}}", "}").into();
    }
    if prefix.contains(['r', 'R']) || !content.contains('\\') {
        return content;
    }
    let between_backslashes = content.split(r"\\").map(|piece| shell::unescape(&piece.replace("\\\n", "")));
    between_backslashes.collect::<Vec<_>>().join(r"\").into()
}
