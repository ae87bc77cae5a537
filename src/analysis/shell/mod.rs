//! Bash: a parser, word expansion, and an abstract interpreter that runs nothing.
//!
//! The interpreter follows every path at once. A [`State`] holds each value that a variable may
//! have, and a command yields one state for success and one for failure.

mod arithmetic;
mod assign;
mod brace;
mod builtins;
mod command;
mod condition;
mod directory;
mod execute;
mod expand;
mod loops;
mod parameter;
mod parser;
mod salvage;
mod state;
pub mod syntax;

use std::rc::Rc;

pub use brace::alternatives;
pub use parser::{parse, unescape};
pub use state::Functions;
use state::{Jump, Outcome, State};

use crate::analysis::engine::{Analysis, Bookmark, Process, Variable};
use crate::model::effect::{Kind, Unknown};
use crate::model::text;

/// Each value that a piece of text may have.
type Values = Vec<String>;

/// Runs `code` in a new shell and returns what it prints. `arguments` start at `$0`.
pub fn run(analysis: &mut Analysis<'_>, code: &str, process: &Process, arguments: &[String]) -> String {
    let mut variables = analysis.inherited(&process.variables);
    let name = arguments.first().map_or("bash", String::as_str);
    variables.set("0", [name.to_owned()]);
    variables.set("BASH_SOURCE", [name.to_owned()]);
    variables.set_arrays("@", [arguments.get(1..).unwrap_or_default().into()]);
    let functions = process.functions.exported(&variables);
    let state = State::new(Process { variables, functions, ..process.clone() });
    let stdin = process.stdin.as_deref().map(|text| vec![text.to_owned()]);
    let captured = process.captured;
    let mut shell = Shell {
        analysis,
        stdin,
        captured,
        testing: false,
        globbed: false,
        inspecting: false,
        remembers_last_word: false,
        aborted: None,
        jumps: Vec::new(),
        calls: Vec::new(),
    };
    match shell.subshell(state, |shell, state| shell.code(code, state)).as_slice() {
        [only] => only.clone(),
        _ => text::unknown(),
    }
}

struct Shell<'s, 'a> {
    analysis: &'s mut Analysis<'a>,
    stdin: Option<Values>,
    /// Whether anything reads the output.
    captured: bool,
    /// Inside a condition, where `set -e` does not apply.
    testing: bool,
    /// The word being expanded has an unquoted wildcard of its own.
    globbed: bool,
    /// The words being expanded are the operands of a test.
    inspecting: bool,
    /// Keeping `$_` changes the variables at every command, so it is done only for code that uses it.
    remembers_last_word: bool,
    /// The paths that `set -e` has ended, if a trap is still to run on them.
    aborted: Option<State>,
    /// The paths that have left by `break`, `return` and their kin, until their destination takes them.
    jumps: Vec<(Jump, State)>,
    calls: Vec<Activation>,
}

/// A function call in progress.
struct Activation {
    /// The function's body as it was typed. Its name may be another's by now.
    source: Rc<str>,
    arguments: Rc<[String]>,
    start: Bookmark,
    /// The outer variables that `local` has hidden.
    hidden: Vec<(String, Option<Variable>)>,
}

impl Shell<'_, '_> {
    /// Parses and runs text in this shell. Bash runs the statements before a syntax error, too.
    fn code(&mut self, code: &str, state: State) -> Outcome {
        if !self.analysis.afford(code.len()) || !self.analysis.spend(code.len()) {
            return Outcome::default();
        }
        self.remembers_last_word |= code.contains("$_") || code.contains("${_}");
        let parsed = parse(code);
        let outcome = self.list(&parsed.list, state);
        match parsed.error {
            Some((parser::Error::Past(limit), _)) => self.analysis.exceed(limit),
            Some((parser::Error::Expected(token), rest)) => {
                self.analysis.spend(20_000);
                let salvage::Salvage { programs, words } = salvage::salvage(rest);
                let problem =
                    format!("{token} is missing in `{}`", text::excerpt(&text::show(rest.trim()), 60));
                self.analysis.emit(Kind::Unknown(Unknown::Syntax { problem, programs, words }));
            }
            None => {}
        }
        outcome
    }

    /// Runs `body` one level deeper. Its changes to the analysis's frame end with it.
    fn nested<T: Default>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let Some(outer) = self.analysis.descend() else { return T::default() };
        let result = body(self);
        self.analysis.frame = outer;
        result
    }

    /// Runs `body` as a process of its own, then its traps, and returns what it may print.
    fn subshell(&mut self, mut state: State, body: impl FnOnce(&mut Self, State) -> Outcome) -> Values {
        (state.output, state.traps) = (vec![String::new()], Vec::new());
        let outer = (std::mem::take(&mut self.jumps), self.aborted.take());
        let Outcome { ok, fail } = body(self, state);
        let jumps = std::mem::take(&mut self.jumps).into_iter().map(|(_, state)| state);
        let (mut output, mut trapped) = (Vec::new(), self.aborted.take());
        for end in jumps.chain(ok).chain(fail) {
            output = expand::bounded(crate::analysis::engine::union(output, end.output.iter().cloned()));
            if !end.traps.is_empty() {
                trapped = self.merge(trapped, Some(end));
            }
        }
        trapped.into_iter().for_each(|end| self.run_traps(&end));
        (self.jumps, self.aborted) = outer;
        if output.is_empty() { vec![text::unknown()] } else { output }
    }

    /// Runs each trap once, those that a trap sets included.
    fn run_traps(&mut self, end: &State) {
        let (mut traps, mut done) = (end.traps.clone(), 0);
        while let Some(trap) = traps.get(done).cloned() {
            let outcome = self.nested(|shell| {
                shell.step("trap");
                shell.code(&trap.code, end.clone())
            });
            traps = crate::analysis::engine::union(
                traps,
                self.settle(outcome).into_iter().flat_map(|after| after.traps),
            );
            done += 1;
        }
    }

    /// Runs `body` as [`Self::subshell`] does, with the output always kept.
    fn capture(&mut self, state: &State, body: impl FnOnce(&mut Self, State) -> Outcome) -> Values {
        let captured = std::mem::replace(&mut self.captured, true);
        let output = self.subshell(state.clone(), body);
        self.captured = captured;
        output
    }

    fn step(&mut self, name: &str) {
        self.analysis.frame.route =
            self.analysis.frame.route.then(crate::model::effect::Step::Named(name.to_owned()));
    }

    fn print(&mut self, state: &mut State, printed: &[String]) {
        if self.captured {
            state.output = self.concatenate(std::mem::take(&mut state.output), printed);
        }
    }
}
