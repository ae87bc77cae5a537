//! Expressions, from tree-sitter's nodes.

use super::{Expression, Part, Reader, output_of};
use crate::analysis::engine::Scoped;

impl Reader<'_, '_> {
    pub(super) fn expression(&mut self, part: Part<'_>) -> Expression {
        self.nested(|reader| Some(reader.unwrapped(part.unwrapped()))).unwrap_or(Expression::Unknown)
    }

    fn each(&mut self, parts: &[Part<'_>]) -> Vec<Expression> {
        parts.iter().map(|&part| self.expression(part)).collect()
    }

    fn unwrapped(&mut self, part: Part<'_>) -> Expression {
        let children = part.children();
        let boxed = |reader: &mut Self, part: &Part<'_>| Box::new(reader.expression(*part));
        match (part.kind(), &children[..]) {
            ("variable" | "script_block_expression", _) => self.word(part.text()),
            ("decimal_integer_literal" | "real_literal" | "simple_name", _) => {
                Expression::Text(part.text().to_owned())
            }
            ("parenthesized_expression" | "sub_expression" | "array_expression", _) => {
                output_of(self.statements(Some(part)))
            }
            ("array_literal_expression", items) => Expression::List(self.each(items)),
            ("hash_literal_expression", entries) => {
                let entry = |entry: &Part<'_>| {
                    let parts = entry.children();
                    let key =
                        parts.first().map_or("", |key| key.text()).trim_matches(['"', '\'']).to_lowercase();
                    (key, self.value(parts.get(1).copied()))
                };
                Expression::Table(entries.iter().map(entry).collect())
            }
            ("pre_increment_expression" | "pre_decrement_expression", [target]) => Expression::Output(vec![
                self.statement(part),
                super::Statement::Value(self.expression(*target)),
            ]),
            ("cast_expression", [_, value]) => self.expression(*value),
            ("expression_with_unary_operator", [value]) => {
                match &*part.between(part.node.start_byte(), value.node.start_byte()).to_lowercase() {
                    "!" | "-not" => Expression::Not(boxed(self, value)),
                    "," => self.expression(*value),
                    "-" => Expression::Binary(
                        Box::new(Expression::Text("0".to_owned())),
                        "-".to_owned(),
                        boxed(self, value),
                    ),
                    _ => Expression::Opaque(self.each(&children)),
                }
            }
            ("member_access" | "invokation_expression", [owner, name, arguments @ ..]) => {
                let (name, arguments) = (name.text().to_lowercase(), self.each(arguments));
                if owner.kind() == "type_literal" {
                    let owner = owner.text().trim_matches(['[', ']']).to_lowercase();
                    Expression::Static(format!("{}::{name}", owner.trim_start_matches("system.")), arguments)
                } else if part.kind() == "member_access" {
                    Expression::Member(boxed(self, owner), name)
                } else {
                    Expression::Method(boxed(self, owner), name, arguments)
                }
            }
            ("element_access", [owner, index]) => {
                Expression::Binary(boxed(self, owner), "[]".to_owned(), boxed(self, index))
            }
            (kind, [left, .., right]) if kind.ends_with("_expression") => {
                let operator = part.between(left.node.end_byte(), right.node.start_byte());
                match (
                    self.expression(*left),
                    operator.split_whitespace().next().unwrap_or_default(),
                    self.expression(*right),
                ) {
                    (Expression::Binary(test, question, chosen), ":", other) if question == "?" => {
                        let value = |value| vec![super::Statement::Value(value)];
                        Expression::Output(vec![super::Statement::If(
                            vec![(*test, value(*chosen))],
                            value(other),
                        )])
                    }
                    (left, operator, right) => {
                        Expression::Binary(Box::new(left), operator.to_lowercase(), Box::new(right))
                    }
                }
            }
            ("type_literal", _) => Expression::Unknown,
            _ => Expression::Opaque(self.each(&children)),
        }
    }
}
