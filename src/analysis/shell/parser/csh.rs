//! The commands of csh and tcsh that are not simple ones, written as their Bourne equivalents.

use super::{Error, Parser, Result};
use crate::analysis::shell::syntax::{
    Arm, Assigned, Assignment, Command, List, Part, Then, Word, bare, name_length, plain,
};
use crate::model::text::Mark;

/// csh's comparisons, and what `[[` calls them.
const COMPARISONS: [(&str, &str); 8] = [
    ("==", "=="),
    ("!=", "!="),
    ("=~", "=="),
    ("!~", "!="),
    ("<=", "-le"),
    (">=", "-ge"),
    ("<", "-lt"),
    (">", "-gt"),
];

impl Parser<'_> {
    pub(super) fn csh_command(&mut self) -> Result<Option<Command>> {
        Ok(Some(if self.eat("(") {
            Command::Subshell(self.list_in_parentheses()?)
        } else if self.keyword("if") {
            self.csh_branches()?
        } else if self.keyword("while") {
            Command::While { until: false, condition: self.csh_condition()?, body: self.list_until("end")? }
        } else if self.keyword("foreach") {
            self.foreach()?
        } else if self.keyword("repeat") {
            Command::Repeat { count: self.required_word()?, body: self.single_statement()? }
        } else if self.keyword("switch") {
            self.switch()?
        } else if self.keyword("set") {
            self.set()?
        } else if self.keyword("setenv") {
            self.setenv()?
        } else if self.keyword("alias") {
            self.alias()?
        } else if self.keyword("@") {
            let line = self.rest().split(['\n', ';', '#']).next().unwrap_or_default();
            self.at += line.len();
            // Unlike `((`, it succeeds whatever the result.
            Command::Arithmetic(self.expression(&format!("{line}, 1"))?)
        } else if self.keyword("exit") {
            let mut words = if self.eat("(") { self.words_in_parentheses()? } else { self.words()? };
            words.insert(0, plain("exit"));
            Command::Simple { assignments: Vec::new(), words }
        } else {
            return self.label();
        }))
    }

    /// Also zsh's.
    pub(super) fn foreach(&mut self) -> Result<Command> {
        let name = self.variable_name()?;
        self.expect("(")?;
        let items = Some(self.words_in_parentheses()?);
        self.skip_blanks();
        self.eat(";");
        Ok(Command::For { name, items, body: self.list_until("end")? })
    }

    fn csh_branches(&mut self) -> Result<Command> {
        let (mut arms, mut otherwise) = (Vec::new(), Vec::new());
        loop {
            let condition = self.csh_condition()?;
            if !self.keyword("then") {
                let body = vec![self.nested(Self::stage)?.into()];
                arms.push((condition, body));
                return Ok(Command::If { arms, otherwise });
            }
            arms.push((condition, self.list()?));
            if !self.keyword("else") {
                break;
            }
            if !self.keyword("if") {
                otherwise = self.list()?;
                break;
            }
        }
        // csh does not miss an `endif` at the end of a script.
        if self.peek().is_some() {
            self.expect_keyword("endif")?;
        }
        Ok(Command::If { arms, otherwise })
    }

    /// An expression in parentheses, as a `[[` test. Commands in braces run first, and may succeed or not.
    fn csh_condition(&mut self) -> Result<List> {
        let (mut list, mut test, mut operand) = (List::new(), Vec::new(), Vec::new());
        let mut depth = 0usize;
        loop {
            self.skip_blanks();
            let comparison = COMPARISONS.iter().find(|(own, _)| self.rest().starts_with(own));
            if let Some((own, same)) = comparison {
                self.at += own.len();
                test.extend([number(std::mem::take(&mut operand)), plain(same)]);
            } else if let Some(operator) = self.eat_any(&["&&", "||", "(", ")", "!"]) {
                end_operand(&mut test, std::mem::take(&mut operand));
                test.push(plain(operator));
                depth = (depth + usize::from(operator == "(")).saturating_sub(usize::from(operator == ")"));
            } else if self.keyword("{") {
                let mut words = Vec::new();
                while !self.keyword("}") {
                    words.push(self.required_word()?);
                    self.skip_blanks();
                }
                list.push(Command::Simple { assignments: Vec::new(), words }.into());
                operand.push(plain(Mark::Name.as_str()));
            } else {
                operand.push(self.word()?.ok_or(Error::Expected(")"))?);
            }
            if depth == 0 && test.last().is_none_or(|last| bare(last) != Some("!")) {
                end_operand(&mut test, operand);
                self.skip_blanks();
                list.push(Command::Test(test).into());
                return Ok(list);
            }
        }
    }

    fn switch(&mut self) -> Result<Command> {
        self.expect("(")?;
        let subject = self.words_in_parentheses()?.pop().unwrap_or_default();
        let mut arms = Vec::new();
        loop {
            self.skip_lines()?;
            let mut pattern = if self.keyword("case") {
                self.required_word()?
            } else if self.keyword("default:") || self.keyword("default") {
                plain("*")
            } else {
                self.expect_keyword("endsw")?;
                return Ok(Command::Case { subject, arms });
            };
            if let Some(Part::Bare(last)) = pattern.last_mut() {
                last.truncate(last.trim_end_matches(':').len());
            }
            self.skip_blanks();
            self.eat(":");
            arms.push(Arm { patterns: vec![pattern], body: self.list()?, then: Then::FallsThrough });
        }
    }

    /// Every variable is a list of words.
    fn set(&mut self) -> Result<Command> {
        let mut assignments = Vec::new();
        self.keyword("-r");
        while name_length(self.rest()) > 0 {
            let name = self.variable_name()?;
            let index = self.subscript()?;
            self.skip_blanks();
            let mut words = vec![vec![Part::Quoted(String::new())]];
            if self.eat("=") {
                self.skip_blanks();
                words = if self.eat("(") {
                    self.words_in_parentheses()?
                } else {
                    self.word()?.map_or(words, |word| vec![word])
                };
            }
            let value = if index.is_some() {
                Assigned::Scalar(words.pop().unwrap_or_default())
            } else {
                Assigned::Array(words)
            };
            let name = if name == "argv" { "@".to_owned() } else { name };
            assignments.push(Assignment { name, index, append: false, value });
            self.skip_blanks();
        }
        Ok(Command::Simple { assignments, words: Vec::new() })
    }

    fn setenv(&mut self) -> Result<Command> {
        let mut given = self.words()?.into_iter();
        let (name, value) = (given.next().unwrap_or_default(), given.next().unwrap_or_default());
        let declaration = match bare(&name) {
            Some(name) => {
                let (name, value) = (name.to_owned(), Assigned::Scalar(value));
                Part::Declaration(Box::new(Assignment { name, index: None, append: false, value }))
            }
            None => Part::Double([name, plain("="), value].into_iter().flatten().collect()),
        };
        let words = vec![plain("export"), vec![declaration]];
        Ok(Command::Simple { assignments: Vec::new(), words })
    }

    fn alias(&mut self) -> Result<Command> {
        let separators = std::iter::once("=").chain(std::iter::repeat(" "));
        let mut definition = Word::new();
        for (word, separator) in self.words()?.into_iter().zip(separators) {
            definition.extend(word);
            definition.push(Part::Quoted(separator.to_owned()));
        }
        definition.pop();
        Ok(Command::Simple {
            assignments: Vec::new(),
            words: vec![plain("alias"), vec![Part::Double(definition)]],
        })
    }

    fn label(&mut self) -> Result<Option<Command>> {
        let name = &self.rest()[..name_length(self.rest())];
        if name.is_empty() || !self.keyword(&format!("{name}:")) {
            return Ok(None);
        }
        let start = self.at;
        let body = self.list()?;
        let mut gotos = self.source[start..self.at].split("goto ").skip(1).map(str::trim_start);
        let is_revisited = gotos.any(|target| &target[..name_length(target)] == name);
        Ok(Some(Command::Label { name: name.into(), body, is_revisited }))
    }
}

/// Adds the words between two logical operators to a test. A lone value holds unless it is zero.
fn end_operand(test: &mut Vec<Word>, operand: Vec<Word>) {
    let is_comparison = |word: &Word| COMPARISONS.iter().any(|(_, same)| bare(word) == Some(same));
    let is_file_test = operand.len() == 2 && bare(&operand[0]).is_some_and(|first| first.starts_with('-'));
    match operand.len() {
        0 => {}
        _ if is_file_test => test.extend(operand),
        _ if test.last().is_some_and(is_comparison) => test.push(number(operand)),
        _ => test.extend([number(operand), plain("-ne"), plain("0")]),
    }
}

/// One word as it is, or several as the sum or product that they spell.
fn number(mut words: Vec<Word>) -> Word {
    match words.len() {
        0 | 1 => words.pop().unwrap_or_default(),
        _ => vec![Part::Arithmetic(words.into_iter().flatten().collect())],
    }
}
