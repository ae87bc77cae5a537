//! Shell source to a syntax tree.
//!
//! Bash goes to tree-sitter-bash, whose tree is laid out as [`tokens`] and then goes through the [`lowering`].
//!
//! The rest of this folder is the scanner, a [`Parser`] of our own. It reads the inside of words and
//! here-documents, the statements that the lowering refuses, and all of zsh, csh and fish. It descends recursively
//! with no backtracking, so time is linear and depth is bounded. Lists, pipelines and words are shared, and each
//! dialect adds its compound commands in a file of its own. Text that the shell would reject goes to [`recover`].

#[cfg(any(test, fuzzing))]
mod agreement;
mod compound;
mod csh;
mod fish;
mod lowering;
mod parameter;
mod recovery;
mod redirect;
#[cfg(test)]
mod shfmt;
mod tokens;
mod word;
mod zsh;

use std::cell::Cell;
use std::rc::Rc;

use tree_sitter::Tree;

use super::Dialect;
use super::syntax::{Assigned, Assignment, Command, List, Part, Pipeline, Redirect, Runs, Stage, Statement};
use super::syntax::{Word, bare, name_length, plain};
use crate::analysis::engine::Analysis;
use crate::model::limits::{self, Exceeded};

#[cfg(fuzzing)]
pub use agreement::compare_readers;
pub use recovery::recover;
pub use word::unescape;

/// The statements before the first error, and that error.
#[derive(Debug, PartialEq)]
pub struct Parsed<'s> {
    pub list: List,
    pub error: Option<Failure<'s>>,
}

#[derive(Debug, PartialEq)]
pub struct Failure<'s> {
    pub error: Error,
    /// The source from the start of the statement that holds the error.
    pub rest: &'s str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    Expected(&'static str),
    Past(Exceeded),
}

type Result<T> = std::result::Result<T, Error>;

pub fn parse<'s>(analysis: &mut Analysis<'_>, source: &'s str, dialect: Dialect) -> Parsed<'s> {
    if dialect != Dialect::Bash {
        return Parser::new(source, dialect).program(Parser::next_statement);
    }
    let (parsed, fallbacks) = lowering::read(source, analysis.bash_grammar_work());
    if !fallbacks.is_empty() {
        tracing::debug!(statements = fallbacks.len(), "tree-sitter left some Bash to the scanner");
    }
    parsed
}

/// tree-sitter's tree, or nothing once the grammar has had its share of work.
pub fn bash_tree(analysis: &mut Analysis<'_>, source: &str) -> Option<Tree> {
    tokens::tree(&tokens::shown(source), analysis.bash_grammar_work())
}

/// Parses the body of a function.
pub fn function(analysis: &mut Analysis<'_>, source: &str, dialect: Dialect) -> Option<Rc<Stage>> {
    let statement = parse(analysis, source, dialect).list.into_iter().next()?;
    statement.pipelines.into_iter().flat_map(|pipeline| pipeline.stages).next().map(Rc::new)
}

impl Dialect {
    /// Words that end a list when they stand where a command would.
    fn closers(self) -> &'static [&'static str] {
        match self {
            Self::Bash => &["then", "elif", "else", "fi", "do", "done", "esac", "}"],
            Self::Zsh => &["then", "elif", "else", "fi", "do", "done", "esac", "}", "end"],
            Self::Csh => &["else", "endif", "end", "case", "default:", "default", "endsw"],
            Self::Fish => &["else", "end", "case"],
        }
    }

    fn pipes(self) -> &'static [&'static str] {
        if self == Self::Fish { &["2>|", "&|", "|"] } else { &["|&", "|"] }
    }

    fn is_bourne(self) -> bool {
        matches!(self, Self::Bash | Self::Zsh)
    }
}

const DECLARERS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

struct Parser<'s> {
    source: &'s str,
    dialect: Dialect,
    at: usize,
    depth: usize,
    /// How many `$(` are open: inside one, `)` may touch a here-document's delimiter.
    substitutions: usize,
    pending: Vec<redirect::PendingDocument>,
    /// Commands and pieces of words so far, inner parsers' included. They bound the tree's memory.
    pieces: Rc<Cell<usize>>,
    /// Whether this is the [`recovery`] from an error.
    forgives: bool,
}

/// A simple command, as far as it has been read.
#[derive(Default)]
struct Simple {
    assignments: Vec<Assignment>,
    words: Vec<Word>,
    redirects: Vec<Redirect>,
}

enum Element {
    Assignment(Assignment),
    Word(Word),
    Redirect(Redirect),
}

impl Simple {
    fn takes_assignments(&self) -> bool {
        self.words.first().is_none_or(|program| bare(program).is_some_and(|name| DECLARERS.contains(&name)))
    }

    fn push(&mut self, element: Element) {
        match element {
            Element::Assignment(assignment) if self.words.is_empty() => self.assignments.push(assignment),
            Element::Assignment(assignment) => self.words.push(vec![Part::Declaration(Box::new(assignment))]),
            Element::Word(word) => self.words.push(word),
            Element::Redirect(redirect) => self.redirects.push(redirect),
        }
    }

    fn function_name(&self) -> Result<String> {
        let name = self.words.first().and_then(|name| bare(name));
        name.map(str::to_owned).ok_or(Error::Expected("a function name"))
    }
}

impl From<Simple> for Stage {
    fn from(Simple { assignments, words, redirects }: Simple) -> Self {
        Self { command: Command::Simple { assignments, words }, redirects }
    }
}

fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

/// The definition of a function that the shell itself calls on some event, with a trap that says so.
fn handler(name: &str, definition: Command) -> Command {
    let words = ["trap", name, "SIGNAL"].map(plain).into();
    Command::Group(vec![definition.into(), Command::Simple { assignments: Vec::new(), words }.into()])
}

impl<'s> Parser<'s> {
    fn new(source: &'s str, dialect: Dialect) -> Self {
        Self {
            source,
            dialect,
            at: 0,
            depth: 0,
            substitutions: 0,
            pending: Vec::new(),
            pieces: Rc::default(),
            forgives: false,
        }
    }

    /// A parser for text that has been cut out of this one's.
    fn inner<'i>(&self, source: &'i str) -> Parser<'i> {
        Parser { depth: self.depth + 1, pieces: Rc::clone(&self.pieces), ..Parser::new(source, self.dialect) }
    }

    fn count_piece(&self) -> Result<()> {
        self.pieces.update(|pieces| pieces + 1);
        if self.pieces.get() > limits::PIECES { Err(Error::Past(Exceeded::Pieces)) } else { Ok(()) }
    }

    /// The whole source, with `next` reading each of its statements.
    fn program(mut self, mut next: impl FnMut(&mut Self) -> Result<Option<Statement>>) -> Parsed<'s> {
        let mut list = Vec::new();
        loop {
            self.skip_blanks();
            let start = self.at;
            match next(&mut self) {
                Ok(Some(statement)) => list.push(statement),
                Ok(None) if self.peek().is_none() => return Parsed { list, error: None },
                other => {
                    let error = other.err().unwrap_or(Error::Expected("a command"));
                    let rest = self.source[start..].trim_start();
                    return Parsed { list, error: Some(Failure { error, rest }) };
                }
            }
        }
    }

    fn list(&mut self) -> Result<List> {
        self.nested(|parser| std::iter::from_fn(|| parser.next_statement().transpose()).collect())
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.descend()?;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    fn descend(&mut self) -> Result<()> {
        if self.depth >= limits::NESTING {
            return Err(Error::Past(Exceeded::Nesting));
        }
        self.depth += 1;
        Ok(())
    }

    fn next_statement(&mut self) -> Result<Option<Statement>> {
        self.skip_lines()?;
        if self.at_list_end() {
            return Ok(None);
        }
        let mut pipelines = vec![self.pipeline(Runs::Always)?];
        while let Some(runs) = self.connective() {
            self.skip_lines()?;
            pipelines.push(self.pipeline(runs)?);
        }
        let background =
            (self.dialect == Dialect::Zsh && self.eat_any(&["&!", "&|"]).is_some()) || self.eat("&");
        let ended = background
            || self.at_list_end()
            || self.eat(";")
            || self.peek() == Some(b'\n')
            || self.has_ended();
        if !ended {
            self.forgive(Error::Expected("`;` or a new line"))?;
        }
        Ok(Some(Statement { pipelines, background }))
    }

    fn connective(&mut self) -> Option<Runs> {
        match self.eat_any(&["&&", "||"]) {
            Some("&&") => Some(Runs::OnSuccess),
            Some(_) => Some(Runs::OnFailure),
            None if self.dialect == Dialect::Fish => self.fish_connective(),
            None => None,
        }
    }

    /// Whether a short form, such as `repeat 3 ls;`, has taken the end of its statement with its body.
    fn has_ended(&self) -> bool {
        self.dialect != Dialect::Bash
            && self.source[..self.at].trim_end_matches([' ', '\t']).ends_with([';', '&'])
    }

    fn at_list_end(&self) -> bool {
        matches!(self.rest().as_bytes(), [] | [b')', ..] | [b';', b';' | b'&', ..])
            || self.dialect.closers().iter().any(|closer| self.at_keyword(closer))
    }

    /// Takes any `!`, `time` and `coproc`, and says whether they negate the pipeline.
    fn pipeline_prefixes(&mut self) -> Result<bool> {
        self.count_piece()?;
        let mut negated = false;
        loop {
            if self.keyword("!") || (self.dialect == Dialect::Fish && self.keyword("not")) {
                negated = !negated;
            } else if self.keyword("time") {
                self.keyword("-p");
                self.keyword("--");
            } else if !self.keyword("coproc") {
                return Ok(negated);
            }
        }
    }

    fn pipeline(&mut self, runs: Runs) -> Result<Pipeline> {
        let (start, mut stages) = (self.at, Vec::new());
        let negated = self.pipeline_prefixes()?;
        if self.at > start && matches!(self.peek(), None | Some(b'\n' | b';')) {
            return Ok(Pipeline { runs, negated, stages });
        }
        loop {
            let start = self.at;
            stages.push(self.stage().or_else(|error| self.broken_command(start, error))?);
            if self.rest().starts_with("||") || self.eat_any(self.dialect.pipes()).is_none() {
                return Ok(Pipeline { runs, negated, stages });
            }
            self.skip_lines()?;
        }
    }

    fn stage(&mut self) -> Result<Stage> {
        self.count_piece()?;
        let own = match self.dialect {
            Dialect::Bash => None,
            Dialect::Zsh => self.zsh_command()?,
            Dialect::Csh => self.csh_command()?,
            Dialect::Fish => self.fish_command()?,
        };
        let command = if own.is_none() && self.dialect.is_bourne() { self.compound()? } else { own };
        let Some(command) = command else { return self.simple() };
        let mut redirects = Vec::new();
        self.skip_blanks();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
            self.skip_blanks();
        }
        Ok(Stage { command, redirects })
    }

    fn simple(&mut self) -> Result<Stage> {
        if self.at_list_end() {
            return Err(Error::Expected("a command"));
        }
        let mut command = Simple::default();
        loop {
            self.skip_blanks();
            let at_pipe = self.dialect == Dialect::Fish && self.rest().starts_with("2>|");
            if at_pipe || (self.dialect == Dialect::Zsh && self.at_keyword("}")) {
                break;
            }
            let start = self.at;
            match self.element(&command) {
                Ok(Some(element)) => command.push(element),
                Ok(None) => break,
                Err(error) => command.words.push(self.broken_word(start, error)?),
            }
        }
        match command.words.len() {
            0 if command.assignments.is_empty() && command.redirects.is_empty() => {
                Err(Error::Expected("a command"))
            }
            1 if self.peek() == Some(b'(') && self.dialect.is_bourne() => {
                Ok(Stage { command: self.function(command.function_name()?)?, redirects: command.redirects })
            }
            _ => Ok(command.into()),
        }
    }

    /// The next part of a simple command.
    fn element(&mut self, command: &Simple) -> Result<Option<Element>> {
        if let Some(redirect) = self.redirect()? {
            return Ok(Some(Element::Redirect(redirect)));
        }
        if command.takes_assignments()
            && let Some(assignment) = self.assignment()?
        {
            return Ok(Some(Element::Assignment(assignment)));
        }
        Ok(self.word()?.map(Element::Word))
    }

    fn assignment(&mut self) -> Result<Option<Assignment>> {
        const LONGEST_INDEX: usize = 256;
        let (name, mut rest) = self.rest().split_at(name_length(self.rest()));
        let mut index = None;
        if let Some(inside) = rest.strip_prefix('[') {
            let window = &inside.as_bytes()[..inside.len().min(LONGEST_INDEX)];
            let close = window.windows(2).position(|pair| matches!(pair, b"]=" | b"]+"));
            let Some(close) = close.filter(|&close| !inside[..close].contains(['\n', ';'])) else {
                return Ok(None);
            };
            (index, rest) = (Some(&inside[..close]), &inside[close + 1..]);
        }
        let append = rest.starts_with("+=");
        if name.is_empty() || !(append || rest.starts_with('=')) {
            return Ok(None);
        }
        let index = index.map(|text| self.expression(text)).transpose()?;
        self.at = self.source.len() - rest.len() + 1 + usize::from(append);
        let value = if self.eat("(") {
            Assigned::Array(self.words_in_parentheses()?)
        } else {
            Assigned::Scalar(self.word()?.unwrap_or_default())
        };
        Ok(Some(Assignment { name: name.to_owned(), index, append, value }))
    }

    fn list_until(&mut self, closer: &'static str) -> Result<List> {
        let mut list = self.list()?;
        while self.skip_stray_closer(closer)? {
            list.extend(self.list()?);
        }
        self.expect_keyword(closer)?;
        Ok(list)
    }

    /// The statements after an opening parenthesis, up to the closing one.
    fn list_in_parentheses(&mut self) -> Result<List> {
        let list = self.list()?;
        if !self.eat(")") {
            self.forgive(Error::Expected(")"))?;
        }
        Ok(list)
    }

    fn expect_keyword(&mut self, keyword: &'static str) -> Result<()> {
        match self.keyword(keyword) {
            true => Ok(()),
            // A function would swallow all that follows, and might never be called.
            false if keyword == "}" => Err(Error::Expected(keyword)),
            false => self.forgive(Error::Expected(keyword)),
        }
    }

    fn required_word(&mut self) -> Result<Word> {
        self.skip_blanks();
        self.word()?.ok_or(Error::Expected("a word"))
    }

    /// The words up to the next operator or line end.
    fn words(&mut self) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        self.skip_blanks();
        while let Some(word) = self.word()? {
            words.push(word);
            self.skip_blanks();
        }
        Ok(words)
    }

    /// The words after an opening parenthesis, up to the closing one.
    fn words_in_parentheses(&mut self) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        self.skip_lines()?;
        while let Some(word) = self.word()? {
            words.push(word);
            self.skip_lines()?;
        }
        self.expect(")")?;
        Ok(words)
    }

    fn variable_name(&mut self) -> Result<String> {
        self.skip_blanks();
        let name = self.name_here().ok_or(Error::Expected("a name"))?;
        self.skip_blanks();
        Ok(name)
    }

    fn name_here(&mut self) -> Option<String> {
        let name = &self.rest()[..name_length(self.rest())];
        self.at += name.len();
        (!name.is_empty()).then(|| name.to_owned())
    }

    /// The one statement that is the body of a short form.
    fn single_statement(&mut self) -> Result<List> {
        let statement = self.nested(Self::next_statement)?;
        Ok(vec![statement.ok_or(Error::Expected("a command"))?])
    }

    fn rest(&self) -> &'s str {
        &self.source[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.at).copied()
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn eat_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.eat(token))
    }

    fn expect(&mut self, token: &'static str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(Error::Expected(token)) }
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        if self.peek() != keyword.bytes().next() {
            return false;
        }
        let after = self.rest().strip_prefix(keyword);
        after.is_some_and(|after| after.bytes().next().is_none_or(ends_word) || after.starts_with("\\\n"))
    }

    /// Consumes a reserved word and the blanks after it.
    fn keyword(&mut self, keyword: &str) -> bool {
        let found = self.at_keyword(keyword);
        if found {
            self.at += keyword.len();
            self.skip_blanks();
        }
        found
    }

    /// Skips blanks, line continuations and a comment, but no newline.
    fn skip_blanks(&mut self) {
        loop {
            self.at += match self.rest().as_bytes() {
                [b' ' | b'\t', ..] => 1,
                [b'\\', b'\n', ..] => 2,
                [b'#', rest @ ..] => 1 + rest.iter().take_while(|&&byte| byte != b'\n').count(),
                _ => return,
            };
        }
    }

    /// Skips to the next token, reading the here-documents that each newline starts.
    fn skip_lines(&mut self) -> Result<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.here_documents()?;
            self.skip_blanks();
        }
        Ok(())
    }
}
