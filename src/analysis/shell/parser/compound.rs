//! The compound commands of the Bourne family: groups, branches, loops, tests and function definitions.

use std::rc::Rc;

use super::{Error, Parser, Result, handler};
use crate::analysis::shell::Dialect;
use crate::analysis::shell::syntax::{Arm, Command, List, Part, Then, Word, bare, name_length, plain};

impl Parser<'_> {
    pub(super) fn compound(&mut self) -> Result<Option<Command>> {
        let command = if let Some(arithmetic) = self.arithmetic_command()? {
            arithmetic
        } else if self.eat("(") {
            Command::Subshell(self.list_in_parentheses()?)
        } else if self.keyword("{") {
            Command::Group(self.list_until("}")?)
        } else if self.keyword("if") {
            self.branches()?
        } else if let Some(keyword) = ["while", "until"].into_iter().find(|keyword| self.keyword(keyword)) {
            let (condition, body) = match self.short_clause()? {
                Some(clause) => clause,
                None => (self.list_until("do")?, self.list_until("done")?),
            };
            Command::While { until: keyword == "until", condition, body }
        } else if self.keyword("for") || self.keyword("select") {
            self.for_loop()?
        } else if self.keyword("case") {
            self.case()?
        } else if self.keyword("[[") {
            self.test()?
        } else if self.keyword("function") {
            let name = self.name()?;
            self.function(name)?
        } else {
            return Ok(None);
        };
        Ok(Some(command))
    }

    pub(super) fn arithmetic_command(&mut self) -> Result<Option<Command>> {
        self.arithmetic_text().map(|text| self.expression(text).map(Command::Arithmetic)).transpose()
    }

    pub(super) fn function(&mut self, name: String) -> Result<Command> {
        if self.eat("(") {
            self.skip_blanks();
            self.expect(")")?;
        }
        self.skip_lines()?;
        let start = self.at;
        let body = Rc::new(self.nested(Self::stage)?);
        let definition =
            Command::Function { name: name.clone(), body, source: self.source[start..self.at].into() };
        let is_handler = self.dialect == Dialect::Zsh && name.starts_with("TRAP");
        Ok(if is_handler { handler(&name, definition) } else { definition })
    }

    fn name(&mut self) -> Result<String> {
        let word = self.required_word()?;
        self.skip_blanks();
        bare(&word).map(str::to_owned).ok_or(Error::Expected("a name"))
    }

    fn branches(&mut self) -> Result<Command> {
        if let Some(first) = self.short_clause()? {
            return self.short_branches(first);
        }
        let mut arms = Vec::new();
        while arms.is_empty() || self.keyword("elif") {
            arms.push((self.list_until("then")?, self.list()?));
        }
        let otherwise = if self.keyword("else") { self.list()? } else { Vec::new() };
        self.expect_keyword("fi")?;
        Ok(Command::If { arms, otherwise })
    }

    /// The three expressions in `((...; ...; ...))`.
    pub(super) fn counted_header(&mut self) -> Result<Option<[Word; 3]>> {
        let Some(text) = self.arithmetic_text() else { return Ok(None) };
        let mut clauses = text.splitn(3, ';');
        let mut clause = || self.expression(clauses.next().ok_or(Error::Expected(";"))?.trim());
        Ok(Some([clause()?, clause()?, clause()?]))
    }

    fn for_loop(&mut self) -> Result<Command> {
        if let Some([start, condition, step]) = self.counted_header()? {
            return Ok(Command::Counted { start, condition, step, body: self.loop_body()? });
        }
        let mut name = self.variable_name()?;
        let at_name = |parser: &Self| {
            name_length(parser.rest()) > 0 && !parser.at_keyword("in") && !parser.at_keyword("do")
        };
        while self.dialect == Dialect::Zsh && at_name(self) {
            name.push(' ');
            name += &self.variable_name()?;
        }
        self.skip_lines()?;
        let items = match self.keyword("in") {
            true => Some(self.words()?),
            false if self.dialect == Dialect::Zsh && self.eat("(") => Some(self.words_in_parentheses()?),
            false => None,
        };
        Ok(Command::For { name, items, body: self.loop_body()? })
    }

    pub(super) fn loop_body(&mut self) -> Result<List> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.keyword("{") {
            return self.list_until("}");
        }
        if self.dialect == Dialect::Zsh && !self.at_keyword("do") {
            return self.single_statement();
        }
        self.expect_keyword("do")?;
        self.list_until("done")
    }

    fn case(&mut self) -> Result<Command> {
        let subject = self.required_word()?;
        self.skip_lines()?;
        self.expect_keyword("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines()?;
            if self.keyword("esac") {
                return Ok(Command::Case { subject, arms });
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                patterns.push(self.required_word()?);
                self.skip_blanks();
            }
            self.expect(")")?;
            let body = self.list()?;
            let then = match self.eat_any(&[";;&", ";;", ";&"]) {
                Some(";;&") => Then::TestsOn,
                Some(";&") => Then::FallsThrough,
                _ => Then::Ends,
            };
            arms.push(Arm { patterns, body, then });
        }
    }

    pub(super) fn test(&mut self) -> Result<Command> {
        let mut words: Vec<Word> = Vec::new();
        loop {
            self.skip_lines()?;
            if self.keyword("]]") {
                return Ok(Command::Test(words));
            }
            let operator = words.last().and_then(|word| bare(word));
            let word = if operator == Some("=~") {
                self.regular_expression()?
            } else if matches!(operator, Some("=" | "==" | "!=")) && self.peek() == Some(b'(') {
                // A zsh pattern that starts with alternatives.
                self.regular_expression()?;
                vec![Part::Quoted(crate::model::text::unknown())]
            } else if let Some(operator) = self.eat_any(&["&&", "||", "(", ")"]) {
                plain(operator)
            } else if let Some(word) = self.word()? {
                word
            } else {
                plain(self.eat_any(&["<", ">"]).ok_or(Error::Expected("]]"))?)
            };
            words.push(word);
        }
    }
}
