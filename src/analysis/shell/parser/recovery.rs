//! Text that the strict parser rejects, read with tree-sitter-bash and lowered to the same syntax tree.
//!
//! tree-sitter recovers from errors, but also misreads valid code without saying so. So it is shown only the
//! stretch around an error, and each part of its tree that has no error goes back to the strict parser.

use std::cell::OnceCell;
use std::rc::Rc;

use tree_sitter::Node;

use super::{Dialect, Error, Failure, Parsed, Parser, Result};
use crate::analysis::engine::Analysis;
use crate::analysis::grammar;
use crate::analysis::shell::syntax::{
    Arm, Command, List, Part, Pipeline, Redirect, Runs, Source, Stage, Statement, Then, Word, plain,
};
use crate::model::limits::{self, Exceeded};
use crate::model::text;

/// Bytes that tree-sitter is shown after an error, and in all. On some text its time grows with the square.
const AFTER_ERROR: usize = 2048;
const LONGEST: usize = 8192;
/// The kinds of node that are one word.
const WORDS: &str = "word concatenation string raw_string ansi_c_string translated_string number simple_expansion \
    expansion command_substitution process_substitution arithmetic_expansion brace_expression command_name";

/// The statements in a stretch that holds an error, and the source after it.
pub struct Recovered<'s> {
    pub list: List,
    pub rest: &'s str,
}

pub fn recover<'s>(analysis: &mut Analysis<'_>, failure: &Failure<'s>, dialect: Dialect) -> Recovered<'s> {
    let source = failure.rest;
    let line_end = |at: usize| source[at..].find('\n').map_or(source.len(), |length| at + length + 1);
    let wanted = line_end(source.floor_char_boundary(failure.offset.saturating_add(AFTER_ERROR)));
    // Another shell's blocks mean nothing to this grammar, so its lines are taken one by one.
    let wanted = if dialect.is_bourne() { wanted } else { line_end(0) };
    let window = &source[..source.floor_char_boundary(wanted.min(LONGEST))];
    // The strict parser has come this far in vain, and may do so again after each recovery.
    analysis.spend(2 * failure.offset);
    let (mut list, mut end) = (List::new(), 0);
    if let Some(tree) = grammar::parse(analysis, tree_sitter_bash::LANGUAGE.into(), window) {
        let lowering = Lowering { source: window, dialect, trusts_tree: false };
        let root = tree.root_node();
        for node in if root.is_error() { vec![root] } else { children(root) } {
            if end > 0 && node.start_byte() >= line_end(source.floor_char_boundary(end - 1)) {
                break;
            }
            match lowering.statements(node, 0) {
                Ok(statements) => list.extend(statements),
                Err(Error::Past(limit)) => analysis.exceed(limit),
                Err(Error::Expected(_)) => {}
            }
            end = end.max(node.end_byte());
        }
    }
    // Always onward, and never from the middle of a line unless the line is too long.
    let end = line_end(source.floor_char_boundary(end.saturating_sub(1))).min(window.len());
    Recovered { list, rest: if analysis.spend(1) { &source[end..] } else { "" } }
}

/// The whole of `source` as tree-sitter alone reads it. This exists to measure what the strict parser gains.
pub(super) fn parse_alone(source: &str) -> Parsed<'_> {
    let lowering = Lowering { source, dialect: Dialect::Bash, trusts_tree: true };
    let tree = grammar::parse_within(tree_sitter_bash::LANGUAGE.into(), source, limits::WORK).0;
    let lowered =
        tree.map_or(Err(Error::Past(Exceeded::Work)), |tree| lowering.statements(tree.root_node(), 0));
    match lowered {
        Ok(list) => Parsed { list, error: None },
        Err(error) => Parsed { list: List::new(), error: Some(Failure { error, rest: "", offset: 0 }) },
    }
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn is_word(node: &Node<'_>) -> bool {
    node.is_named() && text::is_among(WORDS, node.kind())
}

struct Lowering<'s> {
    source: &'s str,
    dialect: Dialect,
    /// Whether parts without an error are taken as the tree has them.
    trusts_tree: bool,
}

impl Lowering<'_> {
    fn text(&self, node: Node<'_>) -> &str {
        &self.source[node.byte_range()]
    }

    fn parser<'t>(&self, text: &'t str) -> Parser<'t> {
        Parser::new(text, self.dialect)
    }

    fn statements(&self, node: Node<'_>, depth: usize) -> Result<List> {
        if depth >= limits::NESTING {
            return Err(Error::Past(Exceeded::Nesting));
        }
        let is_leaf = text::is_among(
            "variable_assignment variable_assignments declaration_command unset_command test_command",
            node.kind(),
        );
        if node.is_named() && (is_leaf || !(self.trusts_tree || node.has_error())) {
            let parsed = self.parser(self.text(node)).program();
            if parsed.error.is_none() {
                return Ok(parsed.list);
            }
        }
        let (parts, depth) = (children(node), depth + 1);
        let field = |name| node.child_by_field_name(name);
        let body = || field("body").map_or(Ok(List::new()), |body| self.statements(body, depth));
        let command = match node.kind() {
            "command" => return Ok(vec![self.simple(&parts, depth)?.into()]),
            "list" | "pipeline" => return Ok(vec![self.chain(node, depth)?]),
            "redirected_statement" => return self.redirected(&parts, depth),
            "negated_command" => {
                let mut list = self.sequence(&parts, depth)?;
                list.iter_mut()
                    .flat_map(|one| &mut one.pipelines)
                    .for_each(|pipeline| pipeline.negated ^= true);
                return Ok(list);
            }
            "compound_statement" if self.text(node).starts_with("((") => {
                return Ok(self.parser(self.text(node)).program().list);
            }
            "subshell" => Command::Subshell(self.sequence(&parts, depth)?),
            "if_statement" => self.branches(&parts, depth)?,
            "while_statement" => {
                let header = parts.iter().take_while(|part| part.kind() != "do_group").copied();
                let condition = self.sequence(&Vec::from_iter(header), depth)?;
                Command::While { until: self.text(node).starts_with("until"), condition, body: body()? }
            }
            "for_statement" => {
                let name = field("variable").map_or("_", |name| self.text(name)).to_owned();
                let items = parts.iter().filter(|part| is_word(part)).map(|item| self.word(*item, depth));
                let items =
                    parts.iter().any(|part| part.kind() == "in").then(|| items.collect()).transpose()?;
                Command::For { name, items, body: body()? }
            }
            "c_style_for_statement" => {
                let header = &self.source[node.start_byte()..field("body").unwrap_or(node).start_byte()];
                match self.parser(&format!("{header} do :; done")).compound() {
                    Ok(Some(Command::Counted { start, condition, step, .. })) => {
                        Command::Counted { start, condition, step, body: body()? }
                    }
                    _ => Command::Group(body()?),
                }
            }
            "case_statement" => self.case(node, depth)?,
            "function_definition" => Command::Function {
                name: field("name").map_or("", |name| self.text(name)).to_owned(),
                body: Rc::new(Command::Group(body()?).into()),
                source: self.text(field("body").unwrap_or(node)).into(),
            },
            _ => return self.sequence(&parts, depth),
        };
        Ok(vec![command.into()])
    }

    /// Statements one after another. Inside an error, words that have lost their command make one of their own.
    fn sequence(&self, nodes: &[Node<'_>], depth: usize) -> Result<List> {
        let mut list = List::new();
        let is_loose = |node: &Node<'_>| is_word(node) || node.kind() == "file_redirect";
        let on_one_line = |a: &Node<'_>, b: &Node<'_>| a.end_position().row == b.start_position().row;
        for run in nodes.chunk_by(|a, b| is_loose(a) && is_loose(b) && on_one_line(a, b)) {
            match run {
                [first, ..] if is_loose(first) => list.push(self.simple(run, depth)?.into()),
                [only] if only.kind() == "&" => {
                    list.last_mut().into_iter().for_each(|last| last.background = true)
                }
                [only] if only.child_count() > 0 => list.extend(self.statements(*only, depth)?),
                _ => {}
            }
        }
        Ok(list)
    }

    fn simple(&self, parts: &[Node<'_>], depth: usize) -> Result<Stage> {
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        for &part in parts {
            match part.kind() {
                "variable_assignment" => {
                    assignments.extend(self.parser(self.text(part)).assignment().ok().flatten())
                }
                "file_redirect" | "herestring_redirect" => redirects.extend(self.redirect(part)),
                "ERROR" => {
                    let loose = children(part).into_iter().filter(is_word);
                    words.extend(loose.map(|word| self.word(word, depth)).collect::<Result<Vec<_>>>()?);
                }
                _ if part.is_named() => words.push(self.word(part, depth)?),
                _ => {}
            }
        }
        Ok(Stage { command: Command::Simple { assignments, words }, redirects })
    }

    /// A word that is broken itself is unknown, and the commands in it still count.
    fn word(&self, node: Node<'_>, depth: usize) -> Result<Word> {
        let mut parser = self.parser(self.text(node));
        if let Ok(Some(word)) = parser.word()
            && parser.peek().is_none()
        {
            return Ok(word);
        }
        let (mut inner, mut pending) = (List::new(), vec![node]);
        while let Some(part) = pending.pop() {
            match part.kind() {
                "command_substitution" | "process_substitution" | "subshell" => {
                    inner.extend(self.sequence(&children(part), depth)?)
                }
                _ => pending.extend(children(part).into_iter().rev()),
            }
        }
        Ok(vec![Part::Double(vec![Part::Quoted(text::unknown()), Part::Substitution(inner)])])
    }

    fn redirect(&self, node: Node<'_>) -> Option<Redirect> {
        self.parser(self.text(node)).redirect().ok().flatten()
    }

    fn stage(&self, node: Node<'_>, depth: usize) -> Result<Stage> {
        let mut list = self.statements(node, depth)?;
        if let [Statement { pipelines, background: false }] = &mut list[..]
            && let [Pipeline { stages, negated: false, .. }] = &mut pipelines[..]
            && stages.len() == 1
        {
            return Ok(stages.remove(0));
        }
        Ok(Command::Group(list).into())
    }

    /// Commands joined by `&&`, `||` and `|`. The tree leans to the left, and may be as deep as they are many.
    fn chain(&self, node: Node<'_>, depth: usize) -> Result<Statement> {
        let (mut statement, mut pending) = (empty_statement(), vec![node]);
        while let Some(part) = pending.pop() {
            match part.kind() {
                "list" | "pipeline" => pending.extend(children(part).into_iter().rev()),
                _ => self.extend(&mut statement, part, depth)?,
            }
        }
        Ok(statement)
    }

    fn extend(&self, statement: &mut Statement, part: Node<'_>, depth: usize) -> Result<()> {
        let pipeline = |runs| Pipeline { runs, negated: false, stages: Vec::new() };
        match (part.kind(), statement.pipelines.last_mut()) {
            ("&&", _) => statement.pipelines.push(pipeline(Runs::OnSuccess)),
            ("||", _) => statement.pipelines.push(pipeline(Runs::OnFailure)),
            (_, Some(last)) if part.is_named() => last.stages.push(self.stage(part, depth)?),
            _ => {}
        }
        Ok(())
    }

    /// What follows a here-document's operator on its line is a child of the redirection.
    fn redirected(&self, parts: &[Node<'_>], depth: usize) -> Result<List> {
        let (redirects, bodies): (Vec<_>, Vec<_>) =
            parts.iter().partition(|part| part.kind().ends_with("_redirect"));
        let mut stage = match bodies[..] {
            [only] => self.stage(only, depth)?,
            _ => Command::Group(self.sequence(&bodies, depth)?).into(),
        };
        let mut following = Vec::new();
        for node in redirects {
            if node.kind() != "heredoc_redirect" {
                stage.redirects.extend(self.redirect(node));
                continue;
            }
            let mut is_quoted = false;
            for part in children(node) {
                match part.kind() {
                    "heredoc_start" => is_quoted = self.text(part).contains(['\'', '"', '\\']),
                    "heredoc_body" => {
                        let text = self.text(part);
                        let body = if is_quoted {
                            vec![Part::Quoted(text.to_owned())]
                        } else {
                            self.parser("").document(text)?
                        };
                        stage.redirects.push(Redirect {
                            descriptor: 0,
                            source: Source::HereDocument(Rc::new(OnceCell::from(body))),
                        });
                    }
                    "file_redirect" => stage.redirects.extend(self.redirect(part)),
                    "heredoc_end" => {}
                    _ if is_word(&part) => {}
                    _ => following.push(part),
                }
            }
        }
        let mut statement = Statement::from(stage);
        following.into_iter().try_for_each(|part| self.extend(&mut statement, part, depth))?;
        Ok(vec![statement])
    }

    fn branches(&self, parts: &[Node<'_>], depth: usize) -> Result<Command> {
        let arm = |parts: &[Node<'_>]| -> Result<(List, List)> {
            let (condition, body) =
                parts.split_at(parts.iter().position(|part| part.kind() == "then").unwrap_or(0));
            Ok((self.sequence(condition, depth)?, self.sequence(body, depth)?))
        };
        let (first, clauses) = parts
            .split_at(parts.iter().position(|part| part.kind().ends_with("_clause")).unwrap_or(parts.len()));
        let (mut arms, mut otherwise) = (vec![arm(first)?], List::new());
        for &clause in clauses {
            match clause.kind() {
                "elif_clause" => arms.push(arm(&children(clause))?),
                _ => otherwise.extend(self.sequence(&[clause], depth)?),
            }
        }
        Ok(Command::If { arms, otherwise })
    }

    fn case(&self, node: Node<'_>, depth: usize) -> Result<Command> {
        let subject =
            node.child_by_field_name("value").map_or(Ok(plain("")), |value| self.word(value, depth))?;
        let mut arms = Vec::new();
        for item in children(node).into_iter().filter(|item| matches!(item.kind(), "case_item" | "ERROR")) {
            let parts = children(item);
            let (patterns, body) =
                parts.split_at(parts.iter().position(|part| part.kind() == ")").unwrap_or(0));
            let patterns = patterns.iter().filter(|part| part.is_named()).map(|part| self.word(*part, depth));
            let mut patterns = patterns.collect::<Result<Vec<_>>>()?;
            if patterns.is_empty() {
                patterns.push(vec![Part::Quoted(text::unknown())]);
            }
            arms.push(Arm { patterns, body: self.sequence(body, depth)?, then: Then::Ends });
        }
        Ok(Command::Case { subject, arms })
    }
}

fn empty_statement() -> Statement {
    Statement {
        pipelines: vec![Pipeline { runs: Runs::Always, negated: false, stages: Vec::new() }],
        background: false,
    }
}
