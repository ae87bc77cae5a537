//! Languages of which only calls with literal arguments are recognised.
//!
//! Their control flow is not followed: every call in the code counts, once and in order.

mod awk;
mod languages;
mod tokens;
mod values;
mod widths;

use std::collections::BTreeMap;

use crate::model::program;
pub use awk::awk;
use languages::{Does, Language};
use tokens::{Token, until};
use values::Arguments;

use crate::analysis::engine::Scoped;
use crate::analysis::engine::{Analysis, Process};
use crate::analysis::{programs, shell};
use crate::model::effect::{Change, Removing, Step, Walk, Width};
use crate::model::text::{self, Mark};

struct Reader<'r, 'a, 'c> {
    analysis: &'r mut Analysis<'a>,
    process: Process,
    /// What each variable was last given.
    constants: BTreeMap<std::borrow::Cow<'c, str>, Vec<String>>,
    /// The variables that were last given a number of workers.
    counts: BTreeMap<&'c str, Option<Width>>,
}

impl<'a> Scoped<'a> for Reader<'_, 'a, '_> {
    fn analysis(&mut self) -> &mut Analysis<'a> {
        self.analysis
    }
}

pub fn run(analysis: &mut Analysis<'_>, language: program::Language, code: &str, process: Process) {
    let language = match language {
        program::Language::Javascript => &languages::JAVASCRIPT,
        program::Language::Perl => &languages::PERL,
        program::Language::Ruby => &languages::RUBY,
        program::Language::R => &languages::R,
        program::Language::Julia => &languages::JULIA,
        program::Language::Matlab => &languages::MATLAB,
        program::Language::Python => return,
    };
    let tokens = tokens::tokens(language, code);
    let starts_processes = language.starts_processes_with.iter().any(|sign| code.contains(sign));
    let mut reader = Reader { analysis, process, constants: BTreeMap::new(), counts: BTreeMap::new() };
    (0..tokens.len()).for_each(|at| reader.read(language, &tokens[at..], starts_processes));
}

impl<'c> Reader<'_, '_, 'c> {
    /// Takes the assignment, command or call that `tokens` start with, if there is one.
    fn read(&mut self, language: &Language, tokens: &[Token<'c>], starts_processes: bool) {
        match tokens {
            _ if !self.analysis.spend(2) => {}
            [Token::Name(_), Token::Symbol('='), Token::Symbol('=' | '>' | '~'), ..] => {}
            [Token::Name(name), Token::Symbol('='), value @ ..]
            | [Token::Name(name), Token::Symbol('<'), Token::Symbol('-'), value @ ..] => {
                let value = until(value, ",;\n").0;
                self.counts.insert(name, self.count(value));
                let values = self.values(value);
                self.constants.insert((*name).into(), values);
            }
            [Token::Command(code), ..] if starts_processes => {
                let code = self.expanded(code);
                self.shell(&code, None);
            }
            [Token::Name(name), rest @ ..] => {
                let rows = values::look_up(language.calls, name);
                rows.for_each(|does| self.call(name, does, rest, starts_processes));
            }
            _ => {}
        }
    }

    /// Takes a call whose arguments `rest` starts with.
    fn call(&mut self, name: &str, does: Does, rest: &[Token<'c>], starts_processes: bool) {
        if let Does::Workers(keywords) = does {
            return self.start_workers(name, keywords, rest);
        }
        let (arguments, after) = self.arguments(rest);
        let first =
            arguments.positional.iter().chain(arguments.named("path file con")).find(|text| is_literal(text));
        if !starts_processes && does == Does::Shell {
            return;
        }
        let Some(first) = first else { return };
        let recursive = is_recursive(&rest[..rest.len() - after.len()], does);
        self.via(Step::Named(format!("{name}(\"{first}\")")), |reader| {
            reader.act(does, &arguments, recursive)
        });
    }

    fn shell(&mut self, code: &str, stdin: Option<&str>) {
        self.analysis.nested(|analysis| shell::run(analysis, code, &self.process.with_stdin(stdin), &[]));
    }

    fn act(&mut self, does: Does, arguments: &Arguments<'_>, recursive: Option<bool>) -> Option<()> {
        let (analysis, process, texts) = (&mut *self.analysis, &self.process, &arguments.positional);
        let as_path =
            |text: &String| is_literal(text).then(|| analysis.expand_tilde(&process.variables, text));
        let [first, second] = [(0, "path x"), (1, "file con to")]
            .map(|(index, names)| arguments.named(names).or(texts.get(index)).and_then(as_path));
        let mut all = texts.iter().filter_map(as_path).collect::<Vec<_>>().into_iter();
        let removing = if recursive == Some(true) || does == Does::RemoveTree {
            Removing::Tree
        } else {
            Removing::Files
        };
        match does {
            Does::Shell if texts.len() == 1 || first.as_ref()?.contains(' ') => self.shell(&first?, None),
            Does::Shell | Does::Program => drop(programs::run(analysis, texts, process)),
            Does::Open => return self.open(texts),
            Does::Read => analysis.read(process, &first?),
            Does::Write => analysis.write(process, &first?, Change::unknown()),
            Does::Save => analysis.write(process, &second?, Change::unknown()),
            Does::Remove | Does::RemoveTree => all.for_each(|path| analysis.delete(process, &path, removing)),
            Does::RemoveMatches => {
                all.for_each(|path| analysis.delete(process, &text::activate(&path), removing))
            }
            Does::Move | Does::CopyFile | Does::CopyTree => {
                let command = match does {
                    Does::Move => "mv",
                    _ if recursive.unwrap_or(does == Does::CopyTree) => "cp -r",
                    _ => "cp",
                };
                let paths = [first?, second.unwrap_or_else(text::unknown)];
                programs::act_like(analysis, command, &paths, process);
            }
            Does::List if recursive == Some(true) => analysis.walk(process, &first?, &Walk::default(), true),
            Does::Walk if recursive != Some(false) => {
                all.for_each(|path| analysis.walk(process, &path, &Walk::default(), true))
            }
            Does::List | Does::Walk | Does::Workers(_) => {}
            Does::Glob => analysis.glob(process, &text::activate(&all.next()?)),
            Does::ChangeDirectory => self.process = process.in_directory(&first?),
        }
        None
    }

    /// The mode may be an argument of its own, or in Perl a part of the path.
    fn open(&mut self, texts: &[String]) -> Option<()> {
        let is_mode = |text: &&String| text.len() <= 3 && text.chars().all(|c| "<>|-rwab+".contains(c));
        let (modes, others): (Vec<_>, Vec<_>) =
            texts.iter().filter(|text| is_literal(text)).partition(is_mode);
        let given = others.first()?;
        let has = |signs: &[char]| {
            given.starts_with(['>', '|']) && given.starts_with(signs)
                || modes.iter().any(|mode| mode.contains(signs))
        };
        let does = match () {
            () if has(&['|']) || given.ends_with('|') => Does::Shell,
            () if has(&['>', 'w', 'a']) => Does::Write,
            () => Does::Read,
        };
        let positional =
            others.iter().map(|text| text.trim_matches(['<', '>', '|', ' ']).to_owned()).collect();
        self.act(does, &Arguments { positional, ..Arguments::default() }, None)
    }
}

fn is_literal(value: &str) -> bool {
    !value.trim_start_matches(Mark::Name.as_str()).is_empty()
}

/// Whether a call's arguments tell it to recurse, or not to. R's `unlink` takes that by position too.
fn is_recursive(arguments: &[Token<'_>], does: Does) -> Option<bool> {
    arguments.windows(3).find_map(|tokens| match tokens {
        [Token::Name("recursive" | "recurse"), _, value] => {
            Some(!matches!(value, Token::Name("false" | "FALSE" | "F")))
        }
        [Token::Symbol(','), Token::Name("TRUE" | "T"), _] if does == Does::RemoveMatches => Some(true),
        _ => None,
    })
}
