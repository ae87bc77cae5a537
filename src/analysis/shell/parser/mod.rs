//! Shell source to a syntax tree, in one pass that accounts for every byte.
//!
//! The grammar is followed by recursive descent with no backtracking, so time is linear and depth is bounded.
//! Lists, pipelines and words are shared. Each dialect adds its compound commands, in a file of its own. Text
//! that the shell would reject goes to [`recover`].

mod compound;
mod csh;
mod fish;
mod parameter;
mod recovery;
mod redirect;
#[cfg(test)]
mod shfmt;
mod word;
mod zsh;

use std::cell::Cell;
use std::rc::Rc;

use super::Dialect;
use super::syntax::{Assigned, Assignment, Command, List, Part, Pipeline, Runs, Stage, Statement};
use super::syntax::{Word, bare, name_length, plain};
use crate::model::limits::{self, Exceeded};

pub use recovery::recover;
pub use word::unescape;

/// The statements before the first error, and that error.
pub struct Parsed<'s> {
    pub list: List,
    pub error: Option<Failure<'s>>,
}

pub struct Failure<'s> {
    pub error: Error,
    /// The source from the start of the statement that holds the error.
    pub rest: &'s str,
    /// How far into that the parser got.
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    Expected(&'static str),
    Past(Exceeded),
}

type Result<T> = std::result::Result<T, Error>;

pub fn parse(source: &str, dialect: Dialect) -> Parsed<'_> {
    if cfg!(feature = "tree-sitter-alone") && dialect == Dialect::Bash {
        return recovery::parse_alone(source);
    }
    Parser::new(source, dialect).program()
}

/// Parses the body of a function.
pub fn function(source: &str, dialect: Dialect) -> Result<Rc<Stage>> {
    Parser::new(source, dialect).stage().map(Into::into)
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

    fn program(mut self) -> Parsed<'s> {
        let mut list = Vec::new();
        loop {
            let start = self.at;
            match self.next_statement() {
                Ok(Some(statement)) => list.push(statement),
                Ok(None) if self.peek().is_none() => return Parsed { list, error: None },
                other => {
                    let error = other.err().unwrap_or(Error::Expected("a command"));
                    let rest = self.source[start..].trim_start();
                    let offset = self.at.saturating_sub(self.source.len() - rest.len());
                    return Parsed { list, error: Some(Failure { error, rest, offset }) };
                }
            }
        }
    }

    fn list(&mut self) -> Result<List> {
        self.nested(|parser| std::iter::from_fn(|| parser.next_statement().transpose()).collect())
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::NESTING {
            return Err(Error::Past(Exceeded::Nesting));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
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
        if ended {
            Ok(Some(Statement { pipelines, background }))
        } else {
            Err(Error::Expected("`;` or a new line"))
        }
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

    fn pipeline(&mut self, runs: Runs) -> Result<Pipeline> {
        self.count_piece()?;
        let (start, mut negated) = (self.at, false);
        loop {
            if self.keyword("!") || (self.dialect == Dialect::Fish && self.keyword("not")) {
                negated = !negated;
            } else if self.keyword("time") {
                self.keyword("-p");
                self.keyword("--");
            } else if !self.keyword("coproc") {
                break;
            }
        }
        let mut stages = Vec::new();
        if self.at > start && matches!(self.peek(), None | Some(b'\n' | b';')) {
            return Ok(Pipeline { runs, negated, stages });
        }
        loop {
            stages.push(self.stage()?);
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
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::<Vec<Part>>::new(), Vec::new());
        let mut declares = false;
        loop {
            self.skip_blanks();
            let at_pipe = self.dialect == Dialect::Fish && self.rest().starts_with("2>|");
            if at_pipe || (self.dialect == Dialect::Zsh && self.at_keyword("}")) {
                break;
            } else if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if (words.is_empty() || declares)
                && let Some(assignment) = self.assignment()?
            {
                match declares {
                    true => words.push(vec![Part::Declaration(Box::new(assignment))]),
                    false => assignments.push(assignment),
                }
            } else if let Some(word) = self.word()? {
                declares |= words.is_empty() && bare(&word).is_some_and(|name| DECLARERS.contains(&name));
                words.push(word);
            } else {
                break;
            }
        }
        match words.as_slice() {
            [] if assignments.is_empty() && redirects.is_empty() => Err(Error::Expected("a command")),
            [name] if self.peek() == Some(b'(') && self.dialect.is_bourne() => {
                let name = bare(name).ok_or(Error::Expected("a function name"))?.to_owned();
                Ok(Stage { command: self.function(name)?, redirects })
            }
            _ => Ok(Stage { command: Command::Simple { assignments, words }, redirects }),
        }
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
        let list = self.list()?;
        self.expect_keyword(closer)?;
        Ok(list)
    }

    fn expect_keyword(&mut self, keyword: &'static str) -> Result<()> {
        if self.keyword(keyword) { Ok(()) } else { Err(Error::Expected(keyword)) }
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
        let name = &self.rest()[..name_length(self.rest())];
        self.at += name.len();
        self.skip_blanks();
        if name.is_empty() { Err(Error::Expected("a name")) } else { Ok(name.to_owned()) }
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
