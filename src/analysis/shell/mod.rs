//! Shells: a parser, word expansion, and an interpreter that runs nothing.
//!
//! Bash, zsh, csh and fish are all parsed into one syntax tree, and the [`Dialect`] is a parameter of the one
//! interpreter. A [`State`] holds each value that a variable may have, and a command yields one state for
//! success and one for failure.

mod arithmetic;
mod assign;
mod brace;
mod builtins;
mod command;
mod condition;
mod dialect;
mod directory;
mod execute;
mod expand;
mod fish;
mod loops;
mod modifiers;
mod parameter;
mod parser;
mod salvage;
mod state;
mod syntax;

pub use brace::alternatives;
pub use dialect::{Dialect, Startup};
#[cfg(fuzzing)]
pub use parser::compare_readers;
pub use parser::unescape;
use state::{Functions, Outcome, State};

use crate::analysis::engine::{Analysis, Interpreter, Jump, Process, Scoped, Values, Variable, cost, union};
use crate::model::effect::{Kind, Step, Unknown};
use crate::model::{strings, text};

/// Runs `code` in a new `sh` and returns what it prints. `arguments` start at `$0`.
pub fn run(analysis: &mut Analysis<'_>, code: &str, process: &Process, arguments: &[String]) -> String {
    run_as(analysis, Dialect::Bash, code, process, arguments)
}

/// The same in any shell.
pub fn run_as(
    analysis: &mut Analysis<'_>,
    startup: impl Into<Startup>,
    code: &str,
    process: &Process,
    arguments: &[String],
) -> String {
    let startup = startup.into();
    let mut variables = analysis.inherited(&process.variables);
    let name = arguments.first().map_or("bash", String::as_str);
    variables.set("0", name);
    variables.set("BASH_SOURCE", name);
    variables.set_array("@", arguments.get(1..).unwrap_or_default().into());
    let functions = Functions::imported(analysis, &variables);
    let state = State::new(Process { variables, ..process.clone() }, functions, startup);
    let mut shell = Shell {
        analysis,
        dialect: startup.dialect,
        stdin: process.stdin.as_deref().map(|text| Values::only(text.to_owned())),
        captured: process.captured,
        testing: false,
        globbed: false,
        inspecting: false,
        remembers_last_word: false,
        aborted: None,
        jumps: Vec::new(),
        hidden: Vec::new(),
    };
    shell.subshell(state, |shell, state| shell.whole_script(code, state)).certain()
}

/// Whether `code` is valid Bash.
pub fn is_valid(analysis: &mut Analysis<'_>, code: &str) -> bool {
    parser::parse(analysis, code, Dialect::Bash).error.is_none()
}

struct Shell<'s, 'a> {
    analysis: &'s mut Analysis<'a>,
    dialect: Dialect,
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
    /// For each function call in progress, the outer variables that `local` has hidden.
    hidden: Vec<Vec<(String, Option<Variable>)>>,
}

impl Shell<'_, '_> {
    /// Runs all of a script's text, and tells the engine whether its end can be reached.
    fn whole_script(&mut self, code: &str, state: State) -> Outcome {
        let mut outcome = self.code(code, state);
        self.analysis.note_end(code, outcome.states().next().is_some());
        outcome
    }

    /// Parses and runs text in this shell. The statements before a syntax error run as usual. Those in and
    /// after it are judged too, since the parser may be the one that is wrong.
    fn code(&mut self, code: &str, state: State) -> Outcome {
        if !self.analysis.afford(code.len()) || !self.analysis.spend(code.len()) {
            return Outcome::default();
        }
        if let Some(script) = self.analysis.with_long_files(code) {
            let followed = self.in_script(&script, |shell| Some(shell.code(&script.text, state.clone())));
            return followed.unwrap_or_else(|| Outcome::either(state));
        }
        self.remembers_last_word |= code.contains("$_") || code.contains("${_}");
        let parsed = parser::parse(self.analysis, code, self.dialect);
        let mut outcome = self.then(Outcome::ok(state), &parsed.list);
        match parsed.error {
            Some(failure) if outcome.states().next().is_some() => self.invalid_code(&failure, outcome),
            _ => outcome,
        }
    }

    fn invalid_code(&mut self, failure: &parser::Failure<'_>, mut outcome: Outcome) -> Outcome {
        let mut error = Some(failure.error);
        if let parser::Error::Expected(expected) = failure.error {
            self.report_syntax(expected, failure.rest);
            let recovered = parser::recover(failure.rest, self.dialect);
            // An `exit` here may have lost its condition, so no statement keeps the later ones from being judged.
            for statement in recovered.list.chunks(1) {
                let before = Outcome { ok: outcome.ok.clone(), fail: outcome.fail.clone() };
                let mut after = self.then(before, statement);
                if after.states().next().is_some() {
                    outcome = after;
                }
            }
            error = recovered.error.map(|failure| failure.error);
        }
        if let Some(parser::Error::Past(limit)) = error {
            self.analysis.exceed(limit);
        }
        outcome
    }

    fn report_syntax(&mut self, expected: &str, rest: &str) {
        let salvage::Salvage { programs, words } = salvage::salvage(self.analysis, rest);
        let start = &rest[..rest.floor_char_boundary(1024)];
        let problem =
            format!("{expected} is missing in `{}`", strings::excerpt(&text::show(start.trim()), 60));
        self.analysis.emit(Kind::Unknown(Unknown::Syntax { problem, programs, words }));
    }

    /// Runs `list` after a command that has ended with `outcome`.
    fn then(&mut self, outcome: Outcome, list: &[syntax::Statement]) -> Outcome {
        if list.is_empty() {
            return outcome;
        }
        let state = self.settle(outcome);
        self.list_after(state.into(), list)
    }

    /// Runs `body` as a process of its own, then its traps, and returns what it may print.
    fn subshell(&mut self, mut state: State, body: impl FnOnce(&mut Self, State) -> Outcome) -> Values {
        (state.output, state.traps) = (Values::only(String::new()), Vec::new());
        self.analysis.spend(cost::STATEMENT);
        let outer = (std::mem::take(&mut self.jumps), self.aborted.take());
        let Outcome { ok, fail } = body(self, state);
        let jumps = std::mem::take(&mut self.jumps).into_iter().map(|(_, state)| state);
        let (mut output, mut trapped) = (Vec::new(), self.aborted.take());
        for end in jumps.chain(ok).chain(fail) {
            output.extend(end.output.iter().cloned());
            if !end.traps.is_empty() {
                trapped = self.merge(trapped, Some(end));
            }
        }
        trapped.into_iter().for_each(|end| self.run_traps(&end));
        (self.jumps, self.aborted) = outer;
        self.analysis.one_of(output)
    }

    /// Runs each trap once, those that a trap sets included.
    fn run_traps(&mut self, end: &State) {
        let (mut traps, mut done) = (end.traps.clone(), 0);
        while let Some(trap) = traps.get(done).cloned() {
            let outcome =
                self.via(Step::Named("trap".to_owned()), |shell| shell.code(&trap.code, end.clone()));
            traps = union(traps, self.settle(outcome).into_iter().flat_map(|after| after.traps));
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

    fn print(&mut self, state: &mut State, printed: &Values) {
        if self.captured {
            state.output = self.concatenate(std::mem::take(&mut state.output), printed);
        }
    }
}
