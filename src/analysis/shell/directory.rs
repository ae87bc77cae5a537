//! `cd`, `pushd` and `popd`, and where the shell is left when they go wrong.

use std::sync::LazyLock;

use super::state::{Outcome, State};
use super::{Dialect, Shell};
use crate::analysis::engine::{Process, cost, directories};
use crate::analysis::programs::Options;
use crate::host::machine::Entry;
use crate::model::effect::Directory;
use crate::model::path;
use crate::model::text::{self, Mark, PartlyKnown};

/// An option that no user can type: the operand of this `cd` was not quoted.
pub(super) static MAY_VANISH: LazyLock<String> = LazyLock::new(|| format!("--{}", Mark::Unset));
/// The variable that holds what `pushd` has left, latest first.
const STACK: &str = "DIRSTACK";

impl Shell<'_, '_> {
    pub(super) fn change_directory(
        &mut self,
        builtin: &str,
        arguments: &[String],
        mut state: State,
    ) -> Outcome {
        let options = Options::leading("", arguments);
        let variables = &state.process.variables;
        let here = state.process.absolute(".");
        let stack = variables.get(STACK).and_then(|stack| stack.values.first().clone()).unwrap_or_default();
        let target = match (builtin, options.rest.first().map(String::as_str)) {
            ("cd", None) => self.analysis.home(variables),
            ("cd", Some("-")) => variables
                .get("OLDPWD")
                .and_then(|_| self.analysis.scalar(variables, "OLDPWD"))
                .unwrap_or_else(text::unknown),
            ("cd" | "pushd", Some(target)) => target.to_owned(),
            _ if stack.is_empty() => return Outcome::of(state, Some(false)),
            _ => stack[0].clone(),
        };
        let returns = options.rest.first().is_none_or(|target| target == "-");
        let failed = (!returns && self.may_fail(&target, &state)).then(|| state.process.stranded(&target));
        let mut arrived = self.arrivals(&target, options.has("-P"), &state);
        if let Some((emptied, assumption)) = self.analysis.emptied(&state.process, &target) {
            let emptied = match emptied {
                nothing if nothing.is_empty() && options.has(MAY_VANISH.as_str()) => {
                    self.analysis.home(variables)
                }
                emptied => emptied,
            };
            let astray = self.arrivals(&emptied, false, &state).into_iter();
            arrived.extend(
                astray.map(|directory| Directory { assumption: Some(assumption.clone()), ..directory }),
            );
        }
        state.process.directories = directories(arrived);
        match builtin {
            "pushd" => {
                state.variables().set_array(STACK, [std::slice::from_ref(&here), &stack[..]].concat().into())
            }
            "popd" => state.variables().set_array(STACK, stack[1..].into()),
            _ => {}
        }
        self.analysis.spend(cost::CHANGE_OF_DIRECTORY + stack.len() * cost::WORD);
        state.variables().set("OLDPWD", here);
        // A later `cd -` or `popd` is taken to lead back either way.
        let fail = failed.map(|Process { directories, .. }| State {
            process: Process { directories, ..state.process.clone() },
            ..state.clone()
        });
        Outcome { ok: Some(state), fail }
    }

    fn arrivals(&mut self, target: &str, physical: bool, state: &State) -> Vec<Directory> {
        if physical {
            return vec![Directory::at(&self.analysis.real_path(&state.process, target))];
        }
        if path::is_anchored(target) {
            return vec![Directory::at(target)];
        }
        let moved = state.process.in_directory(target).directories;
        self.analysis.afford(moved.iter().map(|directory| directory.path.len()).sum());
        moved.iter().map(|to| Directory { drifted: to.assumption.is_some(), ..to.clone() }).collect()
    }

    fn may_fail(&mut self, target: &str, state: &State) -> bool {
        let destination = state.process.absolute(target);
        let (home, here) = (self.analysis.home(&state.process.variables), state.process.absolute("."));
        let mut existing = state.existing.iter().map(String::as_str).chain([&*home, &*here, "/tmp"]);
        // csh gives up the whole script when a `cd` fails.
        !(self.analysis.frame.on_disk
            || self.dialect == Dialect::Csh
            || (target.has_wildcard() && target.ends_with('/'))
            || path::base_name(&destination).holds(Mark::Fresh)
            || existing.any(|known| path::is_within(known, &destination))
            || self.analysis.entry_at(&state.process, target) == Some(Entry::Directory))
    }
}

/// Respells paths that came from `$PWD`, so that they lead wherever a failed `cd` has left the shell.
pub(super) fn make_relative(words: &mut [String], state: &State) {
    let here = state.process.absolute(".");
    if here != "/" && state.process.directories.iter().any(|directory| directory.assumption.is_some()) {
        for word in words.iter_mut().filter(|word| path::is_within(word, &here)) {
            word.replace_range(..here.len(), ".");
        }
    }
}
