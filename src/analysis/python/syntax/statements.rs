//! From tree-sitter's statements to ours.

use std::cell::OnceCell;
use std::rc::Rc;

use super::tree::Node;
use super::{Block, Case, Expression, Function, Lowering, Name, Parameter, Spread, Statement};

impl Lowering<'_> {
    pub(super) fn block(&mut self, node: Option<Node<'_>>) -> Block {
        self.nested(|this| {
            let mut block = Block::new();
            for child in node.map(Node::children).unwrap_or_default() {
                match child.kind() {
                    "block" | "ERROR" => block.extend(this.block(Some(child))),
                    "import_statement" => block.extend(child.fields("name").map(|name| this.import(name))),
                    _ => block.push(this.statement(child)),
                }
            }
            block
        })
    }

    fn statement(&mut self, node: Node<'_>) -> Statement {
        let field = |name| node.field(name);
        let otherwise = || field("alternative").and_then(|clause| clause.field("body"));
        match node.kind() {
            "expression_statement" => match node.children()[..] {
                [only] => self.simple(only),
                _ => self.simple(node),
            },
            "if_statement" => self.branches(node),
            "match_statement" => {
                let cases = field("body").map(Node::children).unwrap_or_default();
                let cases = cases.into_iter().map(|case| self.case(case)).collect();
                let is_single = node.fields("subject").count() == 1;
                Statement::Match {
                    subject: self.part(if is_single { field("subject") } else { None }),
                    cases,
                }
            }
            "for_statement" => Statement::For {
                target: self.part(field("left")),
                source: self.part(field("right")),
                body: self.block(field("body")),
                otherwise: self.block(otherwise()),
            },
            "while_statement" => Statement::While {
                condition: self.part(field("condition")),
                body: self.block(field("body")),
                otherwise: self.block(otherwise()),
            },
            "try_statement" => {
                let clauses = node.children();
                let bodies = |kind: &'static str| {
                    let wanted = clauses.iter().filter(move |clause| clause.kind().starts_with(kind));
                    wanted.map(|clause| clause.children().pop())
                };
                Statement::Try {
                    body: self.block(field("body")),
                    handlers: bodies("except").map(|body| self.block(body)).collect(),
                    otherwise: self.block(bodies("else").next().flatten()),
                    cleanup: self.block(bodies("finally").next().flatten()),
                }
            }
            "with_statement" => {
                let items = node.first_child().map(Node::children).unwrap_or_default();
                let items = items
                    .into_iter()
                    .filter_map(Node::first_child)
                    .map(|item| self.with_item(item))
                    .collect();
                Statement::With { items, body: self.block(field("body")) }
            }
            "function_definition" => {
                Statement::Function { definition: self.function(node), decorators: Vec::new() }
            }
            "decorated_definition" => {
                let Some(inner) = field("definition") else { return self.simple(node) };
                let mut statement = self.statement(inner);
                if let Statement::Function { decorators, .. } = &mut statement {
                    let own = node.children().into_iter().filter(|child| child.kind() == "decorator");
                    decorators.extend(own.map(|decorator| self.part(decorator.first_child())));
                }
                statement
            }
            "class_definition" => Statement::Class {
                name: self.name(field("name")),
                bases: field("superclasses").map(|list| self.parts(list)).unwrap_or_default(),
                fields: field("body").map(|body| self.typed_names(body)).unwrap_or_default(),
                body: self.block(field("body")),
            },
            "import_from_statement" => {
                let names = node.fields("name").map(|name| {
                    let own = name.field("name").unwrap_or(name);
                    (self.name(Some(own)), self.name(name.field("alias").or(Some(own))))
                });
                Statement::ImportFrom { module: self.name(field("module_name")), names: names.collect() }
            }
            kind @ ("global_statement" | "nonlocal_statement") => Statement::Outer {
                names: node.children().into_iter().map(|name| self.name(Some(name))).collect(),
                is_global: kind == "global_statement",
            },
            "return_statement" => {
                Statement::Return(node.first_child().map_or(Expression::None, |value| self.expression(value)))
            }
            "raise_statement" => Statement::Raise(self.parts(node)),
            "assert_statement" => Statement::Assert(self.part(node.first_child())),
            "delete_statement" => Statement::Delete(self.parts(node)),
            "break_statement" => Statement::Break,
            "continue_statement" => Statement::Continue,
            _ => self.simple(node),
        }
    }

    /// An assignment or a bare expression.
    fn simple(&mut self, mut node: Node<'_>) -> Statement {
        if node.kind() == "augmented_assignment" {
            let operator = self.operator(node.field("operator"));
            return Statement::Update {
                target: self.part(node.field("left")),
                operator,
                value: self.part(node.field("right")),
            };
        }
        let mut targets = Vec::new();
        while node.kind() == "assignment" {
            // With only a type, nothing is assigned.
            let Some(right) = node.field("right") else { return Statement::Expression(Expression::None) };
            targets.push(self.part(node.field("left")));
            node = right;
        }
        let value = self.expression(node);
        if targets.is_empty() { Statement::Expression(value) } else { Statement::Assign { targets, value } }
    }

    fn typed_names(&self, body: Node<'_>) -> Vec<Name> {
        let statements = body.children().into_iter().filter_map(Node::first_child);
        let typed = statements.filter(|node| node.kind() == "assignment" && node.field("type").is_some());
        typed.map(|node| self.name(node.field("left"))).collect()
    }

    fn import(&self, name: Node<'_>) -> Statement {
        let alias = name.field("alias").map(|alias| self.name(Some(alias)));
        Statement::Import { module: self.name(name.field("name").or(Some(name))), alias }
    }

    fn branches(&mut self, node: Node<'_>) -> Statement {
        let (mut arms, mut otherwise) = (Vec::new(), Block::new());
        for clause in std::iter::once(node).chain(node.fields("alternative")) {
            match clause.field("condition") {
                Some(condition) => {
                    arms.push((self.expression(condition), self.block(clause.field("consequence"))))
                }
                None => otherwise = self.block(clause.field("body")),
            }
        }
        Statement::If { arms, otherwise }
    }

    fn case(&mut self, node: Node<'_>) -> Case {
        let choices = match node.first_child().and_then(Node::first_child) {
            Some(union) if union.kind() == "union_pattern" => union.children(),
            only => Vec::from_iter(only),
        };
        let is_literal = !choices.is_empty() && choices.iter().all(|choice| choice.kind() == "string");
        Case {
            literals: is_literal.then(|| choices.into_iter().map(|choice| self.expression(choice)).collect()),
            guard: node.field("guard").map(|guard| self.part(guard.first_child())),
            body: self.block(node.field("consequence")),
        }
    }

    fn with_item(&mut self, item: Node<'_>) -> (Expression, Option<Expression>) {
        match item.field("alias") {
            Some(alias) => {
                (self.part(item.first_child()), Some(self.part(alias.first_child().or(Some(alias)))))
            }
            None => (self.expression(item), None),
        }
    }

    /// The calls in a type, and nothing else of it.
    fn calls_in(&mut self, node: Node<'_>) -> Expression {
        let (mut pending, mut calls) = (vec![node], Vec::new());
        while let Some(node) = pending.pop() {
            if node.kind() == "call" {
                calls.push(self.expression(node))
            } else {
                pending.extend(node.children())
            }
        }
        Expression::Other(calls)
    }

    /// A `def` or a `lambda`.
    pub(super) fn function(&mut self, node: Node<'_>) -> Rc<Function> {
        let mut parameters = Vec::new();
        for parameter in node.field("parameters").map(Node::children).unwrap_or_default() {
            let named = parameter.field("name").or(parameter.first_child()).unwrap_or(parameter);
            let text = self.text(parameter);
            let spread = match text.len() - text.trim_start_matches('*').len() {
                0 => Spread::None,
                1 => Spread::Items,
                _ => Spread::Pairs,
            };
            let default = parameter.field("value").map(|value| self.expression(value));
            let annotation = if text.contains("Annotated[") { parameter.field("type") } else { None };
            let annotation = annotation.map(|node| self.calls_in(node));
            if text != "/" {
                parameters.push(Parameter {
                    name: self.text(named).trim_start_matches('*').into(),
                    default,
                    annotation,
                    spread,
                });
            }
        }
        let (name, body) = match node.kind() {
            "lambda" => ("lambda".into(), vec![Statement::Return(self.part(node.field("body")))]),
            _ => (self.name(node.field("name")), self.block(node.field("body"))),
        };
        let source = self.bodies.extract_if(node.bytes(), |_, _| true).next().map(|(_, source)| source);
        let body = if source.is_some() { OnceCell::new() } else { OnceCell::from(body) };
        Rc::new(Function { name, parameters, body, source: source.unwrap_or_default() })
    }
}
