//! What zsh adds to the Bourne grammar: short forms of loops and branches, and qualifiers on globs.

use super::word::{matching, push};
use super::{Dialect, Parser, Result, ends_word};
use crate::analysis::shell::syntax::{Command, List, Part, Statement, Word};
use crate::model::selection::Selection;
use crate::model::text::{self, Mark};

/// Qualifiers that sort or mark the matches, or that choose them only by kind.
const UNSELECTIVE: &str = "./-NDMTn#q";

impl Parser<'_> {
    pub(super) fn zsh_command(&mut self) -> Result<Option<Command>> {
        if self.keyword("repeat") {
            return Ok(Some(Command::Repeat { count: self.required_word()?, body: self.loop_body()? }));
        }
        if self.keyword("foreach") {
            return self.foreach().map(Some);
        }
        // A function without a name runs at once.
        if self.eat("()") || self.rest().starts_with("function {") {
            self.keyword("function");
            self.skip_blanks();
            let definition = self.function("(anonymous)".to_owned())?;
            let mut words = self.words()?;
            words.insert(0, vec![Part::Quoted("(anonymous)".to_owned())]);
            let call = Command::Simple { assignments: Vec::new(), words };
            return Ok(Some(Command::Group(vec![definition.into(), call.into()])));
        }
        if !self.eat("{") {
            return Ok(None);
        }
        let body = self.list_until("}")?;
        if !self.keyword("always") {
            return Ok(Some(Command::Group(body)));
        }
        self.expect_keyword("{")?;
        Ok(Some(Command::Always { body, finally: self.list_until("}")? }))
    }

    /// `[[ ... ]] { ... }` or `(( ... )) command` after `if` or `while`, as a condition and a body.
    pub(super) fn short_clause(&mut self) -> Result<Option<(List, List)>> {
        if self.dialect != Dialect::Zsh || !(self.at_keyword("[[") || self.rest().starts_with("((")) {
            return Ok(None);
        }
        let start = self.at;
        let mut pipelines = vec![self.pipeline(super::Runs::Always)?];
        while let Some(runs) = self.connective() {
            self.skip_lines()?;
            pipelines.push(self.pipeline(runs)?);
        }
        if self.at_list_end() || self.peek().is_some_and(ends_word) {
            // It is the long form after all. The test is short, and reading it twice is counted.
            self.at = start;
            return Ok(None);
        }
        let body = if self.keyword("{") { self.list_until("}")? } else { self.single_statement()? };
        Ok(Some((vec![Statement { pipelines, background: false }], body)))
    }

    pub(super) fn short_branches(&mut self, first: (List, List)) -> Result<Command> {
        let (mut arms, mut otherwise) = (vec![first], Vec::new());
        while self.keyword("elif") {
            arms.push(self.short_clause()?.ok_or(super::Error::Expected("{"))?);
        }
        if self.keyword("else") {
            self.expect_keyword("{")?;
            otherwise = self.list_until("}")?;
        }
        Ok(Command::If { arms, otherwise })
    }

    /// Reads `<1-9>` in a word, as some name.
    pub(super) fn zsh_numbers(&mut self, word: &mut Word) -> bool {
        let length =
            self.rest().bytes().skip(1).take_while(|byte| byte.is_ascii_digit() || *byte == b'-').count();
        let (range, after) = self.rest()[1..].split_at(length);
        let is_range = range.contains('-') && after.starts_with('>');
        if is_range {
            self.at += length + 2;
            push(word, Mark::Name.as_str(), false);
        }
        is_range
    }

    /// Reads `(a|b)` in a word, or qualifiers such as `(.om[1])` at its end.
    pub(super) fn zsh_glob(&mut self, word: &mut Word) -> bool {
        let Some(close) =
            matching(&self.rest()[1..], b'(', b')').filter(|&close| close > 0 && !word.is_empty())
        else {
            return false;
        };
        let inside = &self.rest()[1..=close];
        self.at += close + 2;
        if inside.contains('|') {
            push(word, &format!("{{{}}}", inside.replace('|', ",")), false);
            return true;
        }
        let (inside, modifiers) = inside.split_once(':').unwrap_or((inside, ""));
        if modifiers.split(':').any(|modifier| modifier == "t") {
            *word = vec![Part::Bare(Mark::Name.into())];
            return true;
        }
        let mut letters = inside.chars();
        while let Some(letter) = letters.next() {
            if matches!(letter, 'o' | 'O') {
                letters.next();
            } else if !UNSELECTIVE.contains(letter) {
                // Some of the matches, and no longer all.
                push(word, Mark::Name.as_str(), false);
                return true;
            }
        }
        if inside.contains('.')
            && let Some(Part::Bare(last)) = word.last_mut()
            && last.ends_with('*')
        {
            // The `*` is not active yet, so only what is known of its results is added.
            let files =
                String::from(text::Part::Star(Selection { only_files: true, ..Selection::default() }));
            last.push_str(files.trim_start_matches(Mark::Star.as_str()));
        }
        true
    }
}
