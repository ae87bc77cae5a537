//! fish's compound commands, written as their Bourne equivalents.

use std::rc::Rc;

use super::{Error, Parser, Result, handler};
use crate::analysis::shell::syntax::{Arm, Command, List, Parameter, Part, Runs, Then, Word, bare};

impl Parser<'_> {
    pub(super) fn fish_command(&mut self) -> Result<Option<Command>> {
        Ok(Some(if self.keyword("begin") {
            Command::Group(self.block()?)
        } else if self.keyword("if") {
            self.fish_branches()?
        } else if self.keyword("while") {
            Command::While { until: false, condition: self.single_statement()?, body: self.block()? }
        } else if self.keyword("for") {
            let name = self.variable_name()?;
            self.expect_keyword("in")?;
            Command::For { name, items: Some(self.words()?), body: self.block()? }
        } else if self.keyword("switch") {
            self.fish_switch()?
        } else if self.keyword("function") {
            self.fish_function()?
        } else {
            return Ok(None);
        }))
    }

    /// Takes an `and` or `or` that starts the next statement.
    pub(super) fn fish_connective(&mut self) -> Option<Runs> {
        let start = self.at;
        while self.eat_any(&[";", "\n"]).is_some() {
            self.skip_blanks();
        }
        if self.keyword("and") {
            return Some(Runs::OnSuccess);
        }
        if self.keyword("or") {
            return Some(Runs::OnFailure);
        }
        self.at = start;
        None
    }

    fn body(&mut self) -> Result<List> {
        self.eat(";");
        self.list()
    }

    fn block(&mut self) -> Result<List> {
        let list = self.body()?;
        self.expect_keyword("end")?;
        Ok(list)
    }

    fn fish_branches(&mut self) -> Result<Command> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.single_statement()?, self.list()?));
            if !self.keyword("else") {
                self.expect_keyword("end")?;
                return Ok(Command::If { arms, otherwise: Vec::new() });
            }
            if !self.keyword("if") {
                return Ok(Command::If { arms, otherwise: self.block()? });
            }
        }
    }

    fn fish_switch(&mut self) -> Result<Command> {
        let subject = self.required_word()?;
        self.skip_blanks();
        self.body()?;
        let mut arms = Vec::new();
        while self.keyword("case") {
            let patterns = self.words()?.into_iter().map(unquoted).collect();
            arms.push(Arm { patterns, body: self.body()?, then: Then::Ends });
        }
        self.expect_keyword("end")?;
        Ok(Command::Case { subject, arms })
    }

    fn fish_function(&mut self) -> Result<Command> {
        let header = self.words()?;
        let name = header.first().and_then(|name| bare(name)).ok_or(Error::Expected("a name"))?.to_owned();
        let words = header.iter().map(|word| bare(word).unwrap_or("-"));
        let named =
            words.skip_while(|word| !matches!(*word, "-a" | "--argument-names" | "--argument")).skip(1);
        let named = named.take_while(|word| !word.starts_with('-')).zip(1..);
        let prologue: String =
            named.map(|(name, position)| format!("set -l {name} $argv[{position}]\n")).collect();
        let (mut list, start) = (self.inner(&prologue).list()?, self.at);
        list.extend(self.block()?);
        let (body, source) = (Rc::new(Command::Group(list).into()), self.source[start..self.at].into());
        let definition = Command::Function { name: name.clone(), body, source };
        let is_handler = header.iter().filter_map(|word| bare(word)).any(|word| word.starts_with("--on-"));
        Ok(if is_handler { handler(&name, definition) } else { definition })
    }

    /// What follows a `(`, and the subscript that may select from its lines.
    pub(super) fn fish_substitution(&mut self) -> Result<Part> {
        let substitution = Part::Substitution(self.substitution()?);
        let Some(index) = self.subscript()? else { return Ok(substitution) };
        let (inner, flags) = (Some(vec![substitution]), vec![('f', String::new())]);
        Ok(Part::Parameter(Box::new(Parameter { inner, index: Some(index), flags, ..Parameter::default() })))
    }
}

/// In a `case`, quotes only keep the wildcards from being expanded to files.
fn unquoted(word: Word) -> Word {
    let parts = word.into_iter().flat_map(|part| match part {
        Part::Quoted(text) => vec![Part::Bare(text)],
        Part::Double(inside) => unquoted(inside),
        other => vec![other],
    });
    parts.collect()
}
