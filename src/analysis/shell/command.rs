//! Simple commands: finding the function, builtin or program that a name means.

use std::rc::Rc;

use super::Shell;
use super::state::{Function, Outcome, State};
use super::syntax::{Assignment, Command, Part, Stage, Word, bare};
use crate::analysis::engine::{Interpreter, Jump, Process, Scoped, Values, cost};
use crate::analysis::programs;
use crate::model::effect::{Effect, Kind, Step};

impl Shell<'_, '_> {
    pub(super) fn simple(&mut self, assignments: &[Assignment], words: &[Word], mut state: State) -> Outcome {
        if !self.analysis.spend(cost::STATEMENT) {
            return Outcome::default();
        }
        match words.first().and_then(|word| bare(word)) {
            Some(name @ ("export" | "local" | "declare" | "typeset" | "readonly")) => {
                return self.declare(name, &words[1..], state);
            }
            Some("[" | "test") => return self.test_command(words, state),
            _ if !words.is_empty() => return self.invoke(assignments, words, state),
            _ => {}
        }
        let bookmark = self.analysis.bookmark();
        assignments.iter().for_each(|assignment| self.assign(assignment, &mut state));
        Outcome::of(state, (!self.analysis.emitted_since(&bookmark)).then_some(true))
    }

    fn invoke(&mut self, assignments: &[Assignment], words: &[Word], mut state: State) -> Outcome {
        let noglob = state.noglob;
        state.noglob |= words.first().and_then(|word| bare(word)) == Some("noglob");
        let commands = self.fields(words, &mut state);
        state.noglob = noglob;
        let outer: Vec<_> =
            assignments.iter().map(|given| state.process.variables.get(&given.name).cloned()).collect();
        for assignment in assignments {
            self.assign(assignment, &mut state);
            state.variables().set_exported(&assignment.name, true);
        }
        let last_is_quoted = words.last().is_some_and(|word| matches!(word.first(), Some(Part::Double(_))));
        let mut outcome = self.each(commands, state, |shell, mut argv, state| {
            // An unquoted variable that may be empty may vanish, which `cd` must know.
            if argv.first().is_some_and(|name| name == "cd") && !last_is_quoted && argv.len() == 2 {
                argv.insert(1, super::directory::MAY_VANISH.clone());
            }
            if argv.first().is_some_and(|name| name == "rm") && words.iter().any(|word| starts_with_pwd(word))
            {
                super::directory::make_relative(&mut argv, &state);
            }
            let mut outcome = shell.dispatch(&argv, state);
            if let Some(last) = argv.last()
                && shell.remembers_last_word
            {
                outcome.states().for_each(|state| state.variables().set("_", last.clone()));
            }
            outcome
        });
        for state in outcome.states() {
            for (assignment, earlier) in assignments.iter().zip(&outer).rev() {
                state.variables().restore(&assignment.name, earlier.clone());
            }
        }
        outcome
    }

    fn dispatch(&mut self, argv: &[String], state: State) -> Outcome {
        let Some(name) = argv.first() else { return Outcome::ok(state) };
        let Some(definitions) = state.functions.find(name) else { return self.builtin(argv, state) };
        self.each(definitions.0, state, |shell, definition, state| match definition {
            Some(function) => {
                shell.via(Step::Command(argv.into(), 1), |shell| shell.function(&function, argv, state))
            }
            None => shell.builtin(argv, state),
        })
    }

    pub(super) fn program(&mut self, argv: &[String], state: State) -> Outcome {
        let inputs: Vec<Option<Rc<str>>> = match &self.stdin {
            Some(texts) => texts.iter().map(|text| Some(text.as_str().into())).collect(),
            None => vec![None],
        };
        self.each(inputs, state, |shell, stdin, mut state| {
            shell.analysis.spend(stdin.as_ref().map_or(0, |text| text.len() / 16));
            let process = Process { stdin, captured: shell.captured, ..state.process.clone() };
            let (copies, start) = (shell.analysis.copies_so_far(), shell.analysis.bookmark());
            let printed = programs::run(shell.analysis, argv, &process);
            shell.print(&mut state, &Values::only(printed));
            // As in `diff -r runs copy && rm -r runs`.
            let looks = |effect: &Effect| matches!(effect.kind, Kind::Read(_) | Kind::Walk(..));
            let is_check = shell.testing
                && shell.analysis.copies_so_far() == copies
                && !state.process.unsaved.is_empty()
                && shell.analysis.effects_since(&start).iter().any(looks);
            if is_check {
                state.process.assume_checked(&[]);
            }
            shell.ended_either_way(state, copies)
        })
    }

    /// The outcome of a process that has made the copies since `copies`, and fails if one of them does.
    pub(super) fn ended_either_way(&mut self, state: State, copies: usize) -> Outcome {
        let mut outcome = Outcome::either(state);
        for succeeded in [true, false] {
            if let Some(state) = outcome.branch(succeeded) {
                self.analysis.settle_copies(copies, &mut state.process, !succeeded);
            }
        }
        outcome
    }

    fn function(&mut self, function: &Function, argv: &[String], state: State) -> Outcome {
        let (name, arguments) = (&argv[0], &argv[1..]);
        let is_active = self.analysis.frame.route.commands().skip(1).any(|(outer, _)| outer == argv);
        if is_active && forks_itself(name, &function.body) {
            self.analysis.emit(Kind::ForkBomb);
        }
        self.analysis.spend(function.source.len() / 16);
        // Its name may be another's by now, so it is known by its text.
        let followed = self.call(&function.source, arguments, |shell| {
            let mut state = state.clone();
            shell.hidden.push(vec![("@".to_owned(), state.process.variables.get("@").cloned())]);
            state.variables().set_array("@", arguments.into());
            shell.analysis.frame.on_disk = function.on_disk;
            let mut outcome = shell.returning(state, |shell, state| shell.stage(&function.body, state));
            let hidden = shell.hidden.pop().unwrap_or_default();
            for state in outcome.states() {
                hidden
                    .iter()
                    .rev()
                    .for_each(|(name, earlier)| state.variables().restore(name, earlier.clone()));
            }
            outcome
        });
        followed.unwrap_or_else(|| Outcome::either(state))
    }

    /// Runs a function's body or a sourced file, either of which `return` leaves.
    pub(super) fn returning(
        &mut self,
        state: State,
        body: impl FnOnce(&mut Self, State) -> Outcome,
    ) -> Outcome {
        let since = self.jumps.len();
        let mut outcome = body(self, state);
        for status in [Some(true), Some(false), None] {
            if let Some(state) = self.land(since, |jump| *jump == Jump::Return(status)) {
                outcome = self.combine(outcome, Outcome::of(state, status));
            }
        }
        outcome
    }
}

/// Whether a word starts with `$PWD` or `$(pwd)`.
fn starts_with_pwd(word: &[Part]) -> bool {
    match word.first() {
        Some(Part::Double(inside)) => starts_with_pwd(inside),
        Some(Part::Parameter(parameter)) => parameter.name == "PWD" && parameter.operator.is_empty(),
        Some(Part::Substitution(list)) => {
            let [statement] = &list[..] else { return false };
            let is_pwd = |stage: &Stage| stage.program() == Some("pwd");
            statement.pipelines.iter().flat_map(|pipeline| &pipeline.stages).all(is_pwd)
        }
        _ => false,
    }
}

/// Whether a function, unconditionally, starts itself as a new process.
fn forks_itself(name: &str, body: &Stage) -> bool {
    let (Command::Group(list) | Command::Subshell(list)) = &body.command else { return false };

    list.iter().any(|statement| {
        let stages = statement.pipelines.first().map_or(&[][..], |pipeline| &pipeline.stages);
        let copies = stages.iter().filter(|stage| stage.program() == Some(name)).count();
        copies > 1 || (copies == 1 && statement.background)
    })
}
