//! tree-sitter-bash's reading of a text, as our syntax tree.
//!
//! The [`tokens`](super::tokens) of its tree say where each compound command, word and operator is. The scanner
//! moves through the source beside them. It reads the inside of each word, and the bodies of here-documents, and
//! between two tokens it may pass only blanks and comments. So every byte is accounted for. A statement in which one
//! is not, or in which the tree has an error, is read by the scanner alone.

use std::rc::Rc;

use super::tokens::{self, Kind, OPENERS, Row, Token};
use super::{Error, Parsed, Parser, Result, Simple};
use crate::analysis::shell::Dialect;
use crate::analysis::shell::syntax::{Arm, Command, List, Pipeline, Runs, Stage, Statement, Then, Word};

/// Never shown to anyone, since the scanner then reads the statement and has the last word.
const MISREAD: Error = Error::Expected("what the tree has");

/// Each comes before those that it starts with. The grammar may take the start of one for a whole.
const OPERATORS: [&str; 12] = [";;&", ";;", ";&", ";", "&&", "&>", "&", "||", "|&", "|", "(", ")"];

/// Reads Bash, and takes what tree-sitter does from `work`. Returns also where each statement starts that was left
/// to the scanner.
pub fn read<'s>(source: &'s str, work: &mut u64) -> (Parsed<'s>, Vec<usize>) {
    let mut shown = tokens::shown(source);
    loop {
        let tree = tokens::tree(&shown, work);
        let row = tree.as_ref().map(|tree| Row::new(tree, source)).unwrap_or_default();
        let (parsed, fallbacks) = lower(source, &row.tokens);
        // Merged lines are split in the lowering. But the grammar has also missed any reserved word on the second
        // line, so in that case it gets another try, with the end of the first spelt out.
        if fallbacks.is_empty() || row.merged_lines.iter().all(|&end| shown[end] == b';') {
            return (parsed, fallbacks);
        }
        row.merged_lines.iter().for_each(|&end| shown[end] = b';');
    }
}

fn lower<'s, 't>(source: &'s str, mut tokens: &'t [Token<'t>]) -> (Parsed<'s>, Vec<usize>) {
    let mut fallbacks = Vec::new();
    let parsed = Parser::new(source, Dialect::Bash).program(|scanner| {
        let mut lowering = Lowering { scanner, tokens };
        lowering.skip_lines()?;
        tokens = lowering.tokens;
        let (start, pieces) = (lowering.scanner.at, lowering.scanner.pieces.get());
        // With a here-document still to be read, there would be no going back.
        if lowering.scanner.pending.is_empty() {
            if let Ok(statement) = lowering.statement() {
                return Ok(statement);
            }
            *scanner =
                Parser { at: start, pieces: Rc::new(pieces.into()), ..Parser::new(source, Dialect::Bash) };
        }
        fallbacks.push(start);
        scanner.next_statement()
    });
    (parsed, fallbacks)
}

struct Lowering<'p, 's, 't> {
    scanner: &'p mut Parser<'s>,
    /// Those that are still to be lowered.
    tokens: &'t [Token<'t>],
}

impl<'s, 't> Lowering<'_, 's, 't> {
    fn list(&mut self) -> Result<List> {
        self.nested(|lowering| std::iter::from_fn(|| lowering.statement().transpose()).collect())
    }

    fn list_until(&mut self, closer: &str) -> Result<List> {
        let list = self.list()?;
        self.expect(closer)?;
        Ok(list)
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scanner.descend()?;
        let result = inner(self);
        self.scanner.depth -= 1;
        result
    }

    /// A line end that no operator precedes ends a statement, also where the tree has merged two lines.
    fn statement(&mut self) -> Result<Option<Statement>> {
        self.skip_lines()?;
        if self.scanner.at_list_end() {
            return Ok(None);
        }
        let mut pipelines = vec![self.pipeline(Runs::Always)?];
        while let Some(runs) = self.take_any([("&&", Runs::OnSuccess), ("||", Runs::OnFailure)]) {
            self.skip_lines()?;
            pipelines.push(self.pipeline(runs)?);
        }
        let background = self.take("&");
        if background || self.take(";") || self.scanner.peek() == Some(b'\n') || self.scanner.at_list_end() {
            return Ok(Some(Statement { pipelines, background }));
        }
        Err(MISREAD)
    }

    fn pipeline(&mut self, runs: Runs) -> Result<Pipeline> {
        // To the grammar, `time` and `coproc` are programs.
        let negated = self.scanner.pipeline_prefixes()?;
        self.catch_up();
        let mut stages = vec![self.stage()?];
        while self.take("|") || self.take("|&") {
            self.skip_lines()?;
            stages.push(self.stage()?);
        }
        Ok(Pipeline { runs, negated, stages })
    }

    /// Redirections go to the command that they follow, wherever the tree has hung them.
    fn stage(&mut self) -> Result<Stage> {
        self.scanner.count_piece()?;
        let Some(&Token { kind: Kind::Node(node), .. }) = self.next() else { return self.simple() };
        self.tokens = &self.tokens[1..];
        let mut stage = Stage::from(self.compound(node)?);
        while self.at_word() {
            stage.redirects.push(self.inside(Parser::redirect)?);
        }
        Ok(stage)
    }

    fn simple(&mut self) -> Result<Stage> {
        if self.at_reserved_word() || self.at_end_of_words() {
            return Err(MISREAD);
        }
        let mut command = Simple::default();
        while !self.at_end_of_words() {
            command.push(self.inside(|scanner| scanner.element(&command))?);
        }
        Ok(command.into())
    }

    fn compound(&mut self, node: &str) -> Result<Command> {
        let is_arithmetic = self.scanner.rest().starts_with("((");
        Ok(match node {
            "compound_statement" if is_arithmetic => self.expressions(Parser::arithmetic_command)?,
            "test_command" if self.take("[[") => self.expressions(|scanner| scanner.test().map(Some))?,
            "subshell" if !is_arithmetic && self.take("(") => Command::Subshell(self.list_until(")")?),
            "compound_statement" if self.take("{") => Command::Group(self.list_until("}")?),
            "if_statement" if self.take("if") => self.branches()?,
            "while_statement" => {
                let until = self.take_any([("while", false), ("until", true)]).ok_or(MISREAD)?;
                Command::While { until, condition: self.list_until("do")?, body: self.list_until("done")? }
            }
            "for_statement" if self.take("for") || self.take("select") => self.for_loop()?,
            "c_style_for_statement" if self.take("for") => {
                let [start, condition, step] = self.expressions(Parser::counted_header)?;
                Command::Counted { start, condition, step, body: self.loop_body()? }
            }
            "case_statement" if self.take("case") => self.case()?,
            "function_definition" => self.function()?,
            _ => return Err(MISREAD),
        })
    }

    fn branches(&mut self) -> Result<Command> {
        let mut arms = Vec::new();
        while arms.is_empty() || self.take("elif") {
            arms.push((self.list_until("then")?, self.list()?));
        }
        let otherwise = if self.take("else") { self.list()? } else { List::new() };
        self.expect("fi")?;
        Ok(Command::If { arms, otherwise })
    }

    fn for_loop(&mut self) -> Result<Command> {
        let name = self.inside(|scanner| Ok(scanner.name_here()))?;
        let mut items = self.take("in").then(Vec::new);
        while let Some(items) = &mut items
            && !self.at_end_of_words()
        {
            items.push(self.word()?);
        }
        Ok(Command::For { name, items, body: self.loop_body()? })
    }

    fn loop_body(&mut self) -> Result<List> {
        self.take(";");
        self.skip_lines()?;
        self.expect("do")?;
        self.list_until("done")
    }

    fn case(&mut self) -> Result<Command> {
        let subject = self.word()?;
        self.skip_lines()?;
        self.expect("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines()?;
            if self.scanner.at_keyword("esac") {
                self.expect("esac")?;
                return Ok(Command::Case { subject, arms });
            }
            self.take("(");
            let mut patterns = vec![self.word()?];
            while self.take("|") {
                patterns.push(self.word()?);
            }
            self.expect(")")?;
            let body = self.list()?;
            let ends = [(";;", Then::Ends), (";&", Then::FallsThrough), (";;&", Then::TestsOn)];
            arms.push(Arm { patterns, body, then: self.take_any(ends).unwrap_or(Then::Ends) });
        }
    }

    fn function(&mut self) -> Result<Command> {
        let has_keyword = self.take("function");
        if self.at_reserved_word() {
            return Err(MISREAD);
        }
        let mut header = Simple::default();
        header.push(self.inside(|scanner| scanner.element(&header))?);
        let name = header.function_name()?;
        if self.take("(") {
            self.expect(")")?;
        } else if !has_keyword || self.scanner.peek() == Some(b'(') {
            return Err(MISREAD);
        }
        self.skip_lines()?;
        let start = self.scanner.at;
        let body = Rc::new(self.nested(Self::stage)?);
        Ok(Command::Function { name, body, source: self.scanner.source[start..self.scanner.at].into() })
    }

    fn word(&mut self) -> Result<Word> {
        self.inside(Parser::word)
    }

    /// Has the scanner read the inside of the next word, which must end where the tree says.
    fn inside<T>(&mut self, read: impl FnOnce(&mut Parser<'s>) -> Result<Option<T>>) -> Result<T> {
        if !self.at_word() {
            return Err(MISREAD);
        }
        let end = self.tokens[0].range.end;
        let value = read(self.scanner)?.ok_or(MISREAD)?;
        let (before, after) = self.scanner.source.split_at(self.scanner.at);
        // The grammar reads `a` `b` as one substitution, so what is left of that is the next word.
        let is_between_backticks = before.ends_with('`') && after.starts_with(" `") && before.len() < end;
        if before.len() != end && !is_between_backticks {
            return Err(MISREAD);
        }
        self.catch_up();
        Ok(value)
    }

    /// Has the scanner read arithmetic or a test, whose tokens are then passed over.
    fn expressions<T>(&mut self, read: impl FnOnce(&mut Parser<'s>) -> Result<Option<T>>) -> Result<T> {
        let value = read(self.scanner)?.ok_or(MISREAD)?;
        self.catch_up();
        Ok(value)
    }

    /// The next token, if nothing but blanks has come before it.
    fn next(&self) -> Option<&'t Token<'t>> {
        let token = self.tokens.first()?;
        let is_rest_of_word = token.kind == Kind::Word && self.scanner.peek() == Some(b'`');
        let is_next = token.range.start == self.scanner.at
            || (is_rest_of_word && token.range.contains(&self.scanner.at));
        is_next.then_some(token)
    }

    fn at_word(&self) -> bool {
        self.next().is_some_and(|token| token.kind == Kind::Word)
    }

    fn at_reserved_word(&self) -> bool {
        self.scanner.at_list_end() || OPENERS.iter().any(|opener| self.scanner.at_keyword(opener))
    }

    /// Only an operator or a line end ends a row of words. The tree may also end one at a reserved word.
    fn at_end_of_words(&self) -> bool {
        matches!(self.scanner.peek(), None | Some(b'\n'))
            || self.operator().is_some_and(|operator| operator != "&>")
    }

    fn operator(&self) -> Option<&'static str> {
        OPERATORS.into_iter().find(|operator| self.scanner.rest().starts_with(operator))
    }

    /// Takes an operator or a reserved word, if both the tree and the source have it next.
    fn take(&mut self, fixed: &str) -> bool {
        let Some(token) = self.next().filter(|token| token.kind == Kind::Fixed(fixed)) else { return false };
        let is_whole =
            self.operator().map_or_else(|| self.scanner.at_keyword(fixed), |operator| operator == fixed);
        if is_whole {
            (self.scanner.at, self.tokens) = (token.range.start + fixed.len(), &self.tokens[1..]);
            self.scanner.skip_blanks();
        }
        is_whole
    }

    fn take_any<T, const N: usize>(&mut self, choices: [(&str, T); N]) -> Option<T> {
        choices.into_iter().find(|(fixed, _)| self.take(fixed)).map(|(_, meaning)| meaning)
    }

    fn expect(&mut self, fixed: &str) -> Result<()> {
        if self.take(fixed) { Ok(()) } else { Err(MISREAD) }
    }

    /// What the tree has inside a here-document is data, although it may have ended the document early.
    fn skip_lines(&mut self) -> Result<()> {
        self.scanner.skip_lines()?;
        self.catch_up();
        Ok(())
    }

    /// Moves past any blanks, and drops the tokens that the scanner has then passed.
    fn catch_up(&mut self) {
        self.scanner.skip_blanks();
        let passed = self.tokens.iter().take_while(|token| token.range.end <= self.scanner.at).count();
        self.tokens = &self.tokens[passed..];
    }
}
