//! The number of workers that a call is told to start.

use super::Reader;
use super::tokens::{Token, until};
use crate::analysis::engine::Scoped;
use crate::model::effect::{Kind, Step, Width};
use crate::model::strings;

/// What gives the number of cores, in any of the languages.
const CORES: &str = "detectCores Sys.CPU_THREADS nproc";

impl<'c> Reader<'_, '_, 'c> {
    /// Records the number that one of `keywords` has, among the arguments that `tokens` start with.
    pub(super) fn start_workers(&mut self, function: &str, keywords: &str, tokens: &[Token<'c>]) {
        let [Token::Symbol('('), inside @ ..] = tokens else { return };
        let mut inside = until(inside, "").0;
        while !inside.is_empty() {
            let (argument, rest) = until(inside, ",;");
            inside = rest.get(1..).unwrap_or_default();
            let (keyword, value) = match trimmed(argument) {
                [Token::Name(keyword), Token::Symbol('='), value @ ..] => (*keyword, value),
                value => ("_", value),
            };
            if strings::is_among(keywords, keyword)
                && let Some(width) = self.count(value)
            {
                let step = Step::Named(format!("{function}(...)"));
                return self.via(step, |reader| reader.analysis.emit(Kind::Parallel(width)));
            }
        }
    }

    /// What `tokens` come to, if they are a number, a variable that holds one, or all the cores but a few.
    pub(super) fn count(&self, tokens: &[Token<'c>]) -> Option<Width> {
        match trimmed(tokens) {
            [Token::Name(_), Token::Symbol(':'), Token::Symbol(':'), Token::Name(name), rest @ ..]
            | [Token::Name(name), rest @ ..]
                if strings::is_among(CORES, name) =>
            {
                let is_most = until(rest, "/%*").1.is_empty();
                if is_most { Some(Width::Unbounded) } else { None }
            }
            [Token::Name(name)] => match name.trim_end_matches('L').parse() {
                Ok(number) => Some(Width::Exactly(number)),
                Err(_) => *self.counts.get(name)?,
            },
            _ => None,
        }
    }
}

fn trimmed<'t, 'c>(mut tokens: &'t [Token<'c>]) -> &'t [Token<'c>] {
    while let [Token::Symbol('\n'), rest @ ..] | [rest @ .., Token::Symbol('\n')] = tokens {
        tokens = rest;
    }
    tokens
}
