//! Bash source to a syntax tree, in one pass that accounts for every byte.
//!
//! The grammar is followed by recursive descent with no backtracking, so time is linear and depth
//! is bounded. Text that bash would reject is handed back whole for [`super::salvage`].

mod compound;
mod redirect;
#[cfg(test)]
mod shfmt;
mod word;

use std::cell::Cell;
use std::rc::Rc;

use super::syntax::{Assigned, Assignment, Command, List, Part, Pipeline, Runs, Stage, Statement};
use super::syntax::{bare, name_length};
use crate::model::limits::{self, Exceeded};

pub use word::unescape;

/// The statements before the first error, and that error.
pub struct Parsed<'s> {
    pub list: List,
    /// The error, and the source from the start of the statement that holds it.
    pub error: Option<(Error, &'s str)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    Expected(&'static str),
    Past(Exceeded),
}

type Result<T> = std::result::Result<T, Error>;

pub fn parse(source: &str) -> Parsed<'_> {
    Parser::new(source).program()
}

/// Parses the body of a function.
pub fn function(source: &str) -> Result<Rc<Stage>> {
    Parser::new(source).stage().map(Into::into)
}

/// Words that end a list when they stand where a command would.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const DECLARERS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

struct Parser<'s> {
    source: &'s str,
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

impl<'s> Parser<'s> {
    fn new(source: &'s str) -> Self {
        Self { source, at: 0, depth: 0, substitutions: 0, pending: Vec::new(), pieces: Rc::default() }
    }

    /// A parser for text that has been cut out of this one's.
    fn inner<'i>(&self, source: &'i str) -> Parser<'i> {
        Parser { depth: self.depth + 1, pieces: Rc::clone(&self.pieces), ..Parser::new(source) }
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
                    return Parsed { list, error: Some((error, &self.source[start..])) };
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
        while let Some(operator) = self.eat_any(&["&&", "||"]) {
            self.skip_lines()?;
            pipelines.push(self.pipeline(if operator == "&&" {
                Runs::OnSuccess
            } else {
                Runs::OnFailure
            })?);
        }
        let background = self.eat("&");
        let ended = background || self.at_list_end() || self.eat(";") || self.peek() == Some(b'\n');
        if ended {
            Ok(Some(Statement { pipelines, background }))
        } else {
            Err(Error::Expected("`;` or a new line"))
        }
    }

    fn at_list_end(&self) -> bool {
        matches!(self.rest().as_bytes(), [] | [b')', ..] | [b';', b';' | b'&', ..])
            || CLOSERS.iter().any(|closer| self.at_keyword(closer))
    }

    fn pipeline(&mut self, runs: Runs) -> Result<Pipeline> {
        self.count_piece()?;
        let (start, mut negated) = (self.at, false);
        loop {
            if self.keyword("!") {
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
            if self.rest().starts_with("||") || self.eat_any(&["|&", "|"]).is_none() {
                return Ok(Pipeline { runs, negated, stages });
            }
            self.skip_lines()?;
        }
    }

    fn stage(&mut self) -> Result<Stage> {
        self.count_piece()?;
        let Some(command) = self.compound()? else { return self.simple() };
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
            if let Some(redirect) = self.redirect()? {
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
            [name] if self.peek() == Some(b'(') => {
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
            let mut items = Vec::new();
            self.skip_lines()?;
            while let Some(item) = self.word()? {
                items.push(item);
                self.skip_lines()?;
            }
            self.expect(")")?;
            Assigned::Array(items)
        } else {
            Assigned::Scalar(self.word()?.unwrap_or_default())
        };
        Ok(Some(Assignment { name: name.to_owned(), index, append, value }))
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
