//! Commands: finding what a name stands for, and starting programs and scripts.

use super::binding::{Given, combinations};
use super::cmdlets::Cmdlet;
use super::syntax::{Argument, Command, Form};
use super::variables::{self, as_entry};
use super::{List, Outcome, PowerShell, State, Values, as_text, lines};
use crate::analysis::engine::{Interpreter, OneOf, Scoped};
use crate::analysis::programs;
use crate::model::effect::{Change, Step};
use crate::model::text;

impl PowerShell<'_, '_> {
    pub(super) fn command(&mut self, command: &Command, input: Option<&Values>, mut state: State) -> Outcome {
        let mut files = Vec::new();
        for (sign, file) in &command.redirections {
            let names = self.evaluate(file, &mut state).into_iter().flatten();
            files.extend(
                names.map(|name| (sign, self.analysis.expand_tilde(&state.process.variables, &name))),
            );
        }
        let takes_output = |sign: &str| sign.starts_with(['>', '1', '*']);
        let (mut printed, process) = (text::unknown(), state.process.clone());
        let outcome = if command.redirections.iter().any(|(sign, _)| takes_output(sign)) {
            printed = as_text(
                &self.printed_by(&mut state, |shell, state| shell.start(command, input, state)).certain(),
            );
            Outcome::either(state)
        } else {
            self.start(command, input, state)
        };
        for (sign, file) in files {
            let content = if takes_output(sign) { printed.clone() } else { text::unknown() };
            match sign.ends_with(">>") {
                true => self.analysis.append(&process, &file, &content),
                false => self.analysis.write(&process, &file, Change::Content(content.into())),
            }
        }
        outcome
    }

    fn start(&mut self, command: &Command, input: Option<&Values>, mut state: State) -> Outcome {
        let Some(name) = &command.name else { return self.print(input.unwrap_or(&Values::default()), state) };
        let names = self.evaluate(name, &mut state).into_iter().map(|name| vec![Given::of(name)]).collect();
        let mut words = vec![names];
        words.extend(command.arguments.iter().map(|argument| self.alternatives(argument, &mut state)));
        self.each(combinations(&words), state, |shell, given, state| {
            shell.invoke(&given[0].value.join(" "), command.is_sourced, &given[1..], input, state)
        })
    }

    /// For each value that an argument may have, the arguments that it makes.
    fn alternatives(&mut self, Argument { form, value }: &Argument, state: &mut State) -> Vec<Vec<Given>> {
        let given = |value: List| {
            if *form == Form::Splat { splatted(&value) } else { vec![Given { form: form.clone(), value }] }
        };
        self.evaluate(value, state).into_iter().map(given).collect()
    }

    pub(super) fn invoke(
        &mut self,
        name: &str,
        is_sourced: bool,
        given: &[Given],
        input: Option<&Values>,
        state: State,
    ) -> Outcome {
        let function = self.variable(&format!("function:{}", name.to_lowercase()), &state);
        let blocks = self.blocks_in(&function.into_iter().flatten().chain([name.to_owned()]).collect());
        if !blocks.is_empty() {
            return self.each(blocks, state, |shell, block, state| match is_sourced {
                true => shell.enter(&block, given, input, state),
                false => shell.call_block(&block, given, input, state),
            });
        }
        let (copies, earlier) = (self.analysis.copies_so_far(), self.analysis.last_submission());
        let mut outcome = if name.to_lowercase().ends_with(".ps1") {
            return self.script_file(name, is_sourced, given, input, state);
        } else if let Some(cmdlet) = Cmdlet::called(name, given, input.is_some()) {
            self.cmdlet(cmdlet, given, input, state)
        } else if is_cmdlet_name(name) || name.contains("::") {
            self.nested(|shell| {
                let argv =
                    Vec::from_iter([name.to_owned()].into_iter().chain(given.iter().flat_map(Given::words)));
                shell.announce(&argv, &state);
                shell.run_somehow(&given.iter().flat_map(|given| given.value.clone()).collect(), state)
            })
        } else {
            self.program(name, given, input, state)
        };
        for (succeeded, latest) in
            [(true, self.analysis.last_submission()), (false, self.analysis.last_despite_failure())]
        {
            if let Some(state) = outcome.branch(succeeded) {
                self.analysis.settle_copies(copies, &mut state.process, !succeeded);
                if latest > earlier {
                    state.submitted = latest;
                }
            }
        }
        outcome
    }

    pub(super) fn call_static(&mut self, name: &str, given: &[Given], state: State) -> Outcome {
        match Cmdlet::called(name, given, false) {
            Some(method) => self.cmdlet(method, given, None, state),
            None => self.run_somehow(&given.iter().flat_map(|given| given.value.clone()).collect(), state),
        }
    }

    /// Records that a cmdlet runs, so that a rule can name it.
    pub(super) fn announce(&mut self, argv: &[String], state: &State) {
        let shown =
            |word: &String| if self.blocks.contains_key(word) { "{...}".to_owned() } else { word.clone() };
        programs::announce(self.analysis, &Vec::from_iter(argv.iter().map(shown)), &state.process);
    }

    pub(super) fn script_file(
        &mut self,
        name: &str,
        is_sourced: bool,
        given: &[Given],
        input: Option<&Values>,
        mut state: State,
    ) -> Outcome {
        let before = state.process.clone();
        let file = self.analysis.expand_tilde(&before.variables, &name.replace('\\', "/"));
        variables::note_script(&mut state.process, &file);
        let mut outcome = self.via(Step::Named(file.clone()), |shell| {
            shell.analysis.read(&before, &file);
            let script = shell.analysis.script(&before, &file);
            state.process.has_unseen_variables |= is_sourced && !text::is_known(&script.text);
            shell.run_script(&script, given, input, state)
        });
        for state in outcome.states() {
            if is_sourced {
                for name in ["$psscriptroot", "$pscommandpath"] {
                    state.process.variables.restore(name, before.variables.get(name).cloned());
                }
            } else {
                self.leave_scope(&before, state);
            }
        }
        outcome
    }

    pub(super) fn program(
        &mut self,
        name: &str,
        given: &[Given],
        input: Option<&Values>,
        state: State,
    ) -> Outcome {
        let variables = &state.process.variables;
        let mut argv = vec![self.analysis.expand_tilde(variables, name.strip_suffix(".exe").unwrap_or(name))];
        for given in given {
            match given.form {
                Form::List => argv.push(given.value.join(",")),
                Form::Bare => {
                    for word in &given.value {
                        let word = text::activate(&self.analysis.expand_tilde(variables, word)).into_owned();
                        self.analysis.glob(&state.process, &word);
                        argv.push(word);
                    }
                }
                _ => argv.extend(given.words()),
            }
        }
        // `pwsh { ... }` is given code.
        if !self.blocks_in(&argv).is_empty() {
            self.run_somehow(&argv, state.clone());
            argv.retain(|word| !self.blocks.contains_key(word));
        }
        let inputs =
            input.map_or(vec![None], |values| values.iter().map(|items| Some(as_text(items))).collect());
        self.each(inputs, state, |shell, stdin, state| {
            let printed = programs::run(shell.analysis, &argv, &state.process.with_stdin(stdin.as_deref()));
            shell.finish(&printed, state)
        })
    }

    /// The end of a program that has printed `text`, and that may have failed.
    pub(super) fn finish(&mut self, text: &str, state: State) -> Outcome {
        let items = if state.process.captured { lines(&self.analysis.words_in(text)) } else { Vec::new() };
        self.print(&OneOf::only(items), state).ok.map(Outcome::either).unwrap_or_default()
    }
}

/// A table's entries become parameters, and a list's items operands.
fn splatted(items: &[String]) -> Vec<Given> {
    let is_same_entry =
        |a: &String, b: &String| as_entry(a).zip(as_entry(b)).is_some_and(|(a, b)| a.0 == b.0);
    let given = |items: &[String]| match as_entry(&items[0]) {
        Some((key, _)) => Given {
            form: Form::Parameter { name: key.to_owned(), has_value: true },
            value: items.iter().filter_map(|item| Some(as_entry(item)?.1.to_owned())).collect(),
        },
        None => Given::of(items.to_vec()),
    };
    items.chunk_by(is_same_entry).map(given).collect()
}

/// Whether `name` has the form `Verb-Noun`. Programs with a dash, such as `ssh-keygen`, have no capitals.
fn is_cmdlet_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains('-') && !name.contains(['/', '.'])
}
