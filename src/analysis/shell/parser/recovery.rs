//! Text that is not valid, read as far as it can be made out.
//!
//! The scanner goes through it again, and forgives each error: a missing `fi` or `)` is taken as read, a stray one
//! is skipped, a broken word is unknown, and any other command that it cannot read loses its first token.

use super::{Dialect, Error, Parsed, Parser, Result, ends_word};
use crate::analysis::shell::syntax::{Command, Part, Stage, Word};
use crate::model::text;

/// A failed reading may have gone to the end of the text, and so many bytes of that count as one piece.
const BYTES_PER_PIECE: usize = 256;

/// All the statements of `source`. Only a limit ends them early.
pub fn recover(source: &str, dialect: Dialect) -> Parsed<'_> {
    Parser { forgives: true, ..Parser::new(source, dialect) }.program(|parser| {
        loop {
            match parser.next_statement()? {
                // Something that closes what was never opened.
                None if parser.peek().is_some() => parser.skip_token(),
                statement => return Ok(statement),
            }
        }
    })
}

impl Parser<'_> {
    /// Passes `error` on, unless this is a recovery.
    pub(super) fn forgive(&self, error: Error) -> Result<()> {
        if !self.forgives || matches!(error, Error::Past(_)) {
            return Err(error);
        }
        self.pieces.update(|pieces| pieces + self.rest().len() / BYTES_PER_PIECE);
        self.count_piece()
    }

    /// Skips whatever has ended a list, if the `closer` that should have done so may still come.
    pub(super) fn skip_stray_closer(&mut self, closer: &'static str) -> Result<bool> {
        if !self.forgives || self.at_keyword(closer) || !self.rest().contains(closer) {
            return Ok(false);
        }
        self.forgive(Error::Expected(closer))?;
        self.skip_token();
        Ok(true)
    }

    /// What stands for the command at `start`, which cannot be read.
    pub(super) fn broken_command(&mut self, start: usize, error: Error) -> Result<Stage> {
        self.go_back(start, error)?;
        if !self.at_list_end() {
            self.skip_token();
        }
        Ok(Command::Simple { assignments: Vec::new(), words: Vec::new() }.into())
    }

    /// The same for a word. Whatever follows its first blank or operator is read afresh.
    pub(super) fn broken_word(&mut self, start: usize, error: Error) -> Result<Word> {
        self.go_back(start, error)?;
        self.skip_token();
        Ok(vec![Part::Double(vec![Part::Quoted(text::unknown())])])
    }

    fn go_back(&mut self, start: usize, error: Error) -> Result<()> {
        self.at = start;
        // A document that was begun in there would be begun twice, and the second would swallow the rest.
        self.pending.truncate(self.pending.partition_point(|document| document.at < start));
        self.forgive(error)
    }

    fn skip_token(&mut self) {
        self.at += self.rest().bytes().position(ends_word).unwrap_or(self.rest().len()).max(1);
        self.skip_blanks();
    }
}
