//! What the shell may hold at one point of a program, over all the paths that reach it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::syntax::Stage;
use super::{Shell, Values, expand};
use crate::analysis::engine::{Process, Submission, Variables, directories, merge_maps, union};
use crate::model::selection::Selection;
use crate::model::text;

#[derive(Clone)]
pub(super) struct State {
    pub process: Process,
    pub errexit: bool,
    pub nounset: bool,
    pub allexport: bool,
    pub noglob: bool,
    pub traps: Vec<Trap>,
    /// Directories that a test has shown to exist.
    pub existing: Vec<String>,
    /// What has been printed, if anything reads it.
    pub output: Values,
    pub submitted: Submission,
}

#[derive(Clone, PartialEq)]
pub(super) struct Trap {
    pub code: String,
    /// It runs only when the shell exits, so a later `trap` can take it back before it ever has.
    pub only_on_exit: bool,
}

/// The states after a command. `None` means that it cannot end that way.
#[derive(Default)]
pub(super) struct Outcome {
    pub ok: Option<State>,
    pub fail: Option<State>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Jump {
    /// Out of this many loops.
    Break(u32),
    Continue(u32),
    /// With success, with failure, or with either.
    Return(Option<bool>),
    Exit,
}

#[derive(Clone, Default)]
pub struct Functions(Rc<BTreeMap<String, Definitions>>);

/// Each definition that a name may have; `None` is none at all.
#[derive(Clone, PartialEq)]
pub(super) struct Definitions(pub Vec<Option<Function>>);

#[derive(Clone)]
pub(super) struct Function {
    pub body: Rc<Stage>,
    /// The body as it was typed.
    pub source: Rc<str>,
    pub on_disk: bool,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.body, &other.body)
    }
}

impl Default for Definitions {
    fn default() -> Self {
        Self(vec![None])
    }
}

impl Functions {
    pub(super) fn find(&self, name: &str) -> Option<Definitions> {
        self.0.get(name).cloned()
    }

    pub(super) fn define(&mut self, name: &str, function: Option<Function>) {
        Rc::make_mut(&mut self.0).insert(name.to_owned(), Definitions(vec![function]));
    }

    /// The variable through which bash exports a function.
    pub(super) fn carrier(name: &str) -> String {
        format!("BASH_FUNC_{name}%%")
    }

    pub fn is_exported(name: &str, variables: &Variables) -> bool {
        variables.get(&Self::carrier(name)).is_some()
    }

    pub(super) fn exported(&self, variables: &Variables) -> Self {
        let exported = self.0.iter().filter(|(name, _)| Self::is_exported(name, variables));
        Self(Rc::new(exported.map(|(name, definitions)| (name.clone(), definitions.clone())).collect()))
    }
}

impl State {
    pub fn new(process: Process) -> Self {
        let (errexit, nounset, allexport, noglob, traps, existing, output, submitted) = Default::default();
        Self { process, errexit, nounset, allexport, noglob, traps, existing, output, submitted }
    }

    pub fn variables(&mut self) -> &mut Variables {
        &mut self.process.variables
    }

    /// Notes that each variable in `value` that is set nowhere has been shown not to be empty.
    pub fn assume_set(&mut self, value: &str) {
        for name in text::labels(value, text::UNSET) {
            let (unset, set) = (text::labelled(text::UNSET, &name), text::labelled(text::UNKNOWN, &name));
            let rewritten = |array: &[String]| array.iter().map(|item| item.replace(&unset, &set)).collect();
            let before = self.process.variables.clone();
            for (holder, variable) in before.iter() {
                if variable
                    .values
                    .iter()
                    .flatten()
                    .flat_map(|array| array.iter())
                    .any(|item| item.contains(&unset))
                {
                    let values = variable.values.iter().map(|value| value.as_deref().map(rewritten));
                    self.variables().entry(holder).values = values.collect();
                }
            }
            let own = self.variables().entry(&name);
            for value in own.values.iter_mut().filter(|value| value.is_none()) {
                (*value, own.exported) = (Some(Rc::from([set.clone()])), true);
            }
        }
    }

    /// The same for a value that has been shown not to be empty as a whole.
    pub fn assume_not_empty(&mut self, value: &str) {
        if text::is_unset(value) {
            self.assume_set(value);
        }
    }

    /// Notes that `value` has passed a test that only some names do. If it stands for all of a
    /// directory's entries, the variables that do now stand for some of them.
    pub fn assume_selected(&mut self, value: &str) {
        self.restrict_sweeps(value, text::narrowed);
    }

    /// Notes that `value` is a regular file. If it stands for all of a directory's entries, it is now all its files.
    pub fn assume_file(&mut self, value: &str) {
        self.restrict_sweeps(value, |sweep| match sweep.strip_suffix(text::STAR) {
            Some(above) if sweep == value => {
                above.to_owned() + &Selection { only_files: true, ..Selection::default() }.on(text::STAR)
            }
            _ => sweep.to_owned(),
        });
    }

    fn restrict_sweeps(&mut self, value: &str, restricted: impl Fn(&str) -> String) {
        let sweeps = |text: &str| text.contains([text::STAR, text::ALL]);
        for (name, variable) in self.process.variables.clone().iter().filter(|_| sweeps(value)) {
            if let [Some(array)] = &variable.values[..]
                && let [only] = &array[..]
                && sweeps(only)
                && name != "@"
            {
                self.variables().set(name, [restricted(only)]);
            }
        }
    }

    /// Whether a loop's round has left everything that steers it as it was.
    pub fn is_like(&self, other: &Self) -> bool {
        self.process.variables == other.process.variables
            && self.process.directories == other.process.directories
    }
}

impl Outcome {
    /// `status` is success, failure, or unknown.
    pub fn of(state: State, status: Option<bool>) -> Self {
        match status {
            Some(true) => Self { ok: Some(state), fail: None },
            Some(false) => Self { ok: None, fail: Some(state) },
            None => Self { ok: Some(state.clone()), fail: Some(state) },
        }
    }

    pub fn ok(state: State) -> Self {
        Self::of(state, Some(true))
    }

    pub fn either(state: State) -> Self {
        Self::of(state, None)
    }

    pub fn negated(self, negated: bool) -> Self {
        if negated { Self { ok: self.fail, fail: self.ok } } else { self }
    }

    pub fn states(&mut self) -> impl Iterator<Item = &mut State> {
        self.ok.iter_mut().chain(&mut self.fail)
    }
}

impl Shell<'_, '_> {
    pub(super) fn merge(&mut self, ours: Option<State>, theirs: Option<State>) -> Option<State> {
        let (mut ours, theirs) = match (ours, theirs) {
            (Some(ours), Some(theirs)) => (ours, theirs),
            (ours, theirs) => return ours.or(theirs),
        };
        let (process, other) = (&mut ours.process, theirs.process);
        if !process.variables.shares_with(&other.variables) {
            self.analysis.spend(process.variables.len() * 3);
            process.variables.merge(&other.variables);
        }
        if !Rc::ptr_eq(&process.functions.0, &other.functions.0) {
            self.analysis.spend(process.functions.0.len() * 3);
            merge_maps(&mut process.functions.0, &other.functions.0, |ours, theirs| {
                ours.0 = union(std::mem::take(&mut ours.0), theirs.0.iter().cloned());
            });
        }
        if process.directories != other.directories {
            process.directories = directories(process.directories.iter().chain(&*other.directories).cloned());
        }
        let carried = ours.traps.iter().map(|trap| &trap.code).chain(&ours.existing).chain(&ours.output);
        self.analysis.spend(carried.map(|text| 1 + text.len() / 32).sum::<usize>() + ours.traps.len().pow(2));
        ours.submitted = ours.submitted.max(theirs.submitted);
        ours.errexit &= theirs.errexit;
        ours.nounset &= theirs.nounset;
        ours.noglob &= theirs.noglob;
        ours.traps = union(ours.traps, theirs.traps);
        ours.existing.retain(|path| theirs.existing.contains(path));
        ours.output = expand::bounded(union(ours.output, theirs.output));
        Some(ours)
    }

    /// The state after a command, whatever its status.
    pub(super) fn settle(&mut self, outcome: Outcome) -> Option<State> {
        self.merge(outcome.ok, outcome.fail)
    }

    pub(super) fn combine(&mut self, ours: Outcome, theirs: Outcome) -> Outcome {
        Outcome { ok: self.merge(ours.ok, theirs.ok), fail: self.merge(ours.fail, theirs.fail) }
    }

    /// Runs `body` for each alternative, of which only one really happens.
    pub(super) fn each<T>(
        &mut self,
        alternatives: impl IntoIterator<Item = T>,
        state: State,
        mut body: impl FnMut(&mut Self, T, State) -> Outcome,
    ) -> Outcome {
        let mut branches = self.analysis.branches();
        let (mut outcome, mut state) = (Outcome::default(), Some(state));
        let mut alternatives = alternatives.into_iter().peekable();
        while let Some(alternative) = alternatives.next() {
            // The last one takes the state itself, so that changing it copies nothing.
            let own = if alternatives.peek().is_some() { state.clone() } else { state.take() };
            let result = own.map(|own| body(self, alternative, own)).unwrap_or_default();
            outcome = self.combine(outcome, result);
            self.analysis.end_branch(&mut branches);
        }
        self.analysis.join_branches(branches);
        outcome
    }

    /// Takes the jumps made since there were `since`, as far as `wanted` accepts them.
    pub(super) fn land(&mut self, since: usize, wanted: impl Fn(Jump) -> bool) -> Option<State> {
        let landed: Vec<_> = self.jumps.extract_if(since.., |(jump, _)| wanted(*jump)).collect();
        landed.into_iter().fold(None, |all, (_, state)| self.merge(all, Some(state)))
    }
}
