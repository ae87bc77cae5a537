//! From PowerShell's text to a typed tree, by way of tree-sitter's tree of its [outline](scan).

mod expressions;
mod scan;
mod tree;
mod words;

use tree_sitter::Node;

pub use tree::{Argument, Block, Command, Expression, Form, Parameter, Statement};

use crate::analysis::engine::{Analysis, Jump, Scoped, cost};
use crate::analysis::grammar;

pub fn parse(analysis: &mut Analysis<'_>, source: &str) -> Block {
    // PowerShell takes typographic quotes and dashes for plain ones.
    let plain =
        source.replace("\r\n", "\n").replace(['“', '”'], "\"").replace(['‘', '’'], "'").replace(" –", " -");
    Reader { analysis }.block(plain.trim_start_matches('\u{FEFF}'))
}

struct Reader<'r, 'a> {
    analysis: &'r mut Analysis<'a>,
}

impl<'a> Scoped<'a> for Reader<'_, 'a> {
    fn analysis(&mut self) -> &mut Analysis<'a> {
        self.analysis
    }
}

/// A node of the outline's tree, with the texts that it was made from.
#[derive(Clone, Copy)]
struct Part<'t> {
    node: Node<'t>,
    source: &'t str,
    outline: &'t str,
}

impl<'t> Part<'t> {
    fn kind(self) -> &'t str {
        self.node.kind()
    }

    fn between(self, start: usize, end: usize) -> &'t str {
        self.source.get(start..end.min(self.source.len())).unwrap_or_default().trim()
    }

    fn text(self) -> &'t str {
        self.between(self.node.start_byte(), self.node.end_byte())
    }

    /// Its named children, with those that are only lists replaced by their own.
    fn children(self) -> Vec<Self> {
        let is_list = |kind: &str| ["_list", "_clauses", "_body"].iter().any(|ending| kind.ends_with(ending));
        let nodes = Vec::from_iter(self.node.named_children(&mut self.node.walk()));
        let parts = nodes.into_iter().map(|node| Self { node, ..self });
        parts.flat_map(|part| if is_list(part.kind()) { part.children() } else { vec![part] }).collect()
    }

    fn all(self, kind: &'t str) -> impl Iterator<Item = Self> {
        self.children().into_iter().filter(move |child| child.kind() == kind)
    }

    fn child(self, kind: &'t str) -> Option<Self> {
        self.all(kind).next()
    }

    /// The grammar wraps each value in a node for every level of precedence.
    fn unwrapped(mut self) -> Self {
        while self.node.child_count() == 1
            && self.kind() != "command"
            && let Some(node) = self.node.named_child(0)
        {
            self.node = node;
        }
        self
    }
}

impl Reader<'_, '_> {
    fn block(&mut self, source: &str) -> Block {
        self.nested(|reader| {
            reader.analysis.spend(cost::of_text(source.len()));
            let outline = scan::outline(source);
            // The grammar wants a statement, and has nothing to add about a lone command.
            match outline.trim() {
                "" => return Block::default(),
                lone if lone.bytes().all(|byte| byte == scan::FILL) => {
                    let start = outline.len() - outline.trim_start().len();
                    return Block {
                        parameters: Vec::new(),
                        body: vec![reader.command(source.get(start..).unwrap_or_default())],
                    };
                }
                _ => {}
            }
            let tree = grammar::parse(
                reader.analysis,
                tree_sitter_powershell::LANGUAGE.into(),
                &format!("{outline};"),
            );
            let Some(tree) = tree.filter(|tree| !tree.root_node().has_error()) else {
                return reader.in_pieces(source, &outline);
            };
            let root = Part { node: tree.root_node(), source, outline: &outline };
            let declared = root.all("param_block").flat_map(|list| list.all("script_parameter"));
            Block {
                parameters: declared.map(|one| reader.parameter(one)).collect(),
                body: reader.statements(Some(root)),
            }
        })
    }

    /// Reads what it can of text that has an error: each statement alone, or failing that each part of one.
    fn in_pieces(&mut self, source: &str, outline: &str) -> Block {
        let mut depth = 0;
        let mut is_outermost_end = |c: char| {
            depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
            depth <= 0 && "\n;".contains(c)
        };
        let mut pieces = split(source, outline, &mut is_outermost_end);
        if pieces.len() < 2 {
            pieces = split(source, outline, &mut |c| "\n;(){}=".contains(c));
        }
        if pieces.len() < 2 {
            return Block { parameters: Vec::new(), body: vec![Statement::Invalid(source.to_owned())] };
        }
        let mut whole = Block::default();
        for piece in pieces {
            let Block { parameters, mut body } = self.block(piece);
            // Cut off from its condition, a jump would hide all that follows.
            body.retain(|statement| !matches!(statement, Statement::Jump(_, value) if value.is_empty()));
            whole.parameters.extend(parameters);
            whole.body.extend(body.into_iter().flat_map(|statement| match statement {
                Statement::Jump(_, value) => value,
                other => vec![other],
            }));
        }
        whole
    }

    fn parameter(&mut self, part: Part<'_>) -> Parameter {
        let name = part.child("variable").map_or("", Part::text).trim_start_matches('$').to_lowercase();
        let default = part.child("script_parameter_default").and_then(|default| default.children().pop());
        let is_switch = part.text().to_lowercase().contains("[switch]");
        Parameter { name, is_switch, default: default.map(|value| self.expression(value)) }
    }

    /// The statements directly within `parent`.
    fn statements(&mut self, parent: Option<Part<'_>>) -> Vec<Statement> {
        let mut statements = Vec::new();
        for part in parent.map(Part::children).unwrap_or_default() {
            let statement = match part.kind() {
                "empty_statement" | "param_block" | "label" | "label_expression" => None,
                "background_operator" => statements.pop().map(|last| Statement::Background(Box::new(last))),
                _ => self.nested(|reader| Some(reader.statement(part))),
            };
            statements.extend(statement);
        }
        statements
    }

    fn body(&mut self, part: Part<'_>) -> Vec<Statement> {
        self.statements(part.child("statement_block"))
    }

    fn statement(&mut self, part: Part<'_>) -> Statement {
        let part = part.unwrapped();
        let children = part.children();
        match (part.kind(), &children[..]) {
            ("command", _) => self.stage(part),
            ("pipeline_chain", stages) => {
                Statement::Pipeline(stages.iter().map(|&stage| self.statement(stage)).collect())
            }
            ("pipeline", [first, rest @ ..]) => self.chain(*first, rest),
            ("assignment_expression", [target, operator, value, ..]) => {
                self.assignment(*target, operator.text(), *value)
            }
            ("post_increment_expression" | "pre_increment_expression", [target]) => self.step(*target, "+"),
            ("post_decrement_expression" | "pre_decrement_expression", [target]) => self.step(*target, "-"),
            ("if_statement", _) => {
                let arms = std::iter::once(part).chain(part.all("elseif_clause"));
                let arms = arms.map(|arm| (self.value(arm.child("pipeline")), self.body(arm))).collect();
                Statement::If(arms, part.child("else_clause").map(|last| self.body(last)).unwrap_or_default())
            }
            ("foreach_statement", _) => Statement::ForEach {
                variable: part
                    .child("variable")
                    .map_or("", Part::text)
                    .trim_start_matches('$')
                    .to_lowercase(),
                items: self.value(part.child("pipeline")),
                body: self.body(part),
            },
            ("for_statement" | "while_statement" | "do_statement", _) => self.repetition(part),
            ("switch_statement", _) => self.switch(part),
            ("try_statement", _) => Statement::Try {
                body: self.body(part),
                catches: part.all("catch_clause").map(|catch| self.body(catch)).collect(),
                finally: part.child("finally_clause").map(|last| self.body(last)).unwrap_or_default(),
            },
            ("flow_control_statement", _) => {
                let jump = match part.node.child(0).map(|keyword| keyword.kind()) {
                    Some("break") => Jump::Break(1),
                    Some("continue") => Jump::Continue(1),
                    Some("return") => Jump::Return(None),
                    Some("throw") => Jump::Raise,
                    _ => Jump::Exit,
                };
                Statement::Jump(jump, self.statements(Some(part)))
            }
            _ => Statement::Value(self.expression(part)),
        }
    }

    fn stage(&mut self, part: Part<'_>) -> Statement {
        let mut start = part.node.start_byte();
        if part.outline.as_bytes().get(start) != Some(&scan::FILL) {
            // The grammar takes some arithmetic for a command.
            return Statement::Value(Expression::Unknown);
        }
        // The outline has a `|` for the first sign of an expression's redirection.
        if part.outline[..start].ends_with('|') && part.source.as_bytes()[start - 1] != b'|' {
            start -= 1;
        }
        self.command(part.between(start, part.node.end_byte()))
    }

    /// `rest` holds operators and their right sides in turn.
    fn chain(&mut self, first: Part<'_>, rest: &[Part<'_>]) -> Statement {
        let links = rest.chunks_exact(2).map(|pair| (pair[0].text() == "&&", pair[1]));
        let first = self.statement(first);
        Statement::Chain(
            Box::new(first),
            links.map(|(after_success, next)| (after_success, self.statement(next))).collect(),
        )
    }

    fn assignment(&mut self, target: Part<'_>, operator: &str, value: Part<'_>) -> Statement {
        let value = self.value(Some(value));
        let value = match operator.trim_end_matches('=') {
            "" => value,
            operator => {
                Expression::Binary(Box::new(self.expression(target)), operator.to_owned(), Box::new(value))
            }
        };
        Statement::Assign(self.expression(target), value)
    }

    fn step(&mut self, target: Part<'_>, operator: &str) -> Statement {
        let one = Box::new(Expression::Text("1".to_owned()));
        let value = Expression::Binary(Box::new(self.expression(target)), operator.to_owned(), one);
        Statement::Assign(self.expression(target), value)
    }

    fn repetition(&mut self, part: Part<'_>) -> Statement {
        let condition = part.child("while_condition").or(part.child("for_condition"));
        let mut test =
            condition.map_or(Expression::Variable("true".to_owned()), |test| self.value(Some(test)));
        let mut body = self.body(part);
        if part.kind() == "do_statement" {
            if part.node.child(2).is_some_and(|keyword| keyword.kind() == "while") {
                test = Expression::Not(Box::new(test));
            }
            let leave = std::mem::replace(&mut test, Expression::Variable("true".to_owned()));
            body.push(Statement::If(
                vec![(leave, vec![Statement::Jump(Jump::Break(1), Vec::new())])],
                Vec::new(),
            ));
        }
        let [first, step] = ["for_initializer", "for_iterator"].map(|kind| self.statements(part.child(kind)));
        Statement::While { first, test, body, step }
    }

    /// A `switch` is a loop over its values, in which each clause that fits is run.
    fn switch(&mut self, part: Part<'_>) -> Statement {
        let is_exact = part.child("switch_parameters").is_none();
        let items =
            self.value(part.child("switch_condition").and_then(|condition| condition.child("pipeline")));
        let clause = |clause: Part<'_>| {
            let label = clause.child("switch_clause_condition").map_or("", Part::text);
            let test = match self.word(label) {
                label @ Expression::Block(_) => Expression::Opaque(vec![label]),
                _ if !is_exact || label.eq_ignore_ascii_case("default") => Expression::Unknown,
                label => Expression::Binary(
                    Box::new(Expression::Variable("_".to_owned())),
                    "-eq".to_owned(),
                    Box::new(label),
                ),
            };
            Statement::If(vec![(test, self.body(clause))], Vec::new())
        };
        Statement::ForEach {
            variable: "_".to_owned(),
            items,
            body: part.all("switch_clause").map(clause).collect(),
        }
    }

    /// The value of a statement.
    fn value(&mut self, part: Option<Part<'_>>) -> Expression {
        output_of(Vec::from_iter(part.and_then(|part| self.nested(|reader| Some(reader.statement(part))))))
    }
}

fn output_of(statements: Vec<Statement>) -> Expression {
    match <[Statement; 1]>::try_from(statements) {
        Ok([Statement::Value(value)]) => value,
        Ok(only) => Expression::Output(only.into()),
        Err(several) => Expression::Output(several),
    }
}

/// The pieces of `source` between the places where its outline has a separator. Blank ones are left out.
fn split<'s>(source: &'s str, outline: &str, is_separator: &mut dyn FnMut(char) -> bool) -> Vec<&'s str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, c) in outline.char_indices() {
        if is_separator(c) || at + 1 == outline.len() {
            if let Some(piece) = source.get(start..at)
                && !outline[start..at].trim().is_empty()
            {
                pieces.push(piece);
            }
            start = at + 1;
        }
    }
    pieces
}
