//! Control flow, once for every language: outcomes, branches, jumps and calls.
//!
//! An interpreter follows every path at once. Its state holds each value that a variable may have, and is
//! absent where no path leads.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::repetition::{Bookmark, Items, Submission};
use super::{Analysis, Scoped};
use crate::model::effect::Times;

/// How many times a function may be active at once while its arguments keep changing.
const DEEPEST_RECURSION: usize = 8;
/// How often one call from within a function is followed once the analysis is coarse. The arguments may be the
/// same and the variables not, so once is too few.
const COARSE_CALLS: usize = 3;

/// The states after a command or a condition. `None` means that it cannot end that way.
pub struct Outcome<S> {
    pub ok: Option<S>,
    pub fail: Option<S>,
}

/// A way to leave the code in hand before its end.
#[derive(Clone, PartialEq, Eq)]
pub enum Jump {
    /// Out of this many loops.
    Break(u32),
    Continue(u32),
    /// With success, with failure, or with either.
    Return(Option<bool>),
    Goto(Rc<str>),
    Raise,
    Exit,
}

/// What the engine must know about a language's state.
pub trait Flow: Clone {
    /// The latest submission that may have been made on the way here.
    fn submitted(&self) -> Submission;
    /// Whether everything that steers a loop is as it is in `other`.
    fn is_like(&self, other: &Self) -> bool;
    /// Makes each counter that has changed since `before` stand for any number.
    fn widen(&mut self, before: &Self);
}

#[derive(Default)]
pub(super) struct Calls {
    active: Vec<Call>,
    /// How often each call has been followed since the analysis turned coarse.
    followed: BTreeMap<(u64, u64), usize>,
}

struct Call {
    function: u64,
    arguments: u64,
    start: Bookmark,
}

impl<S> Default for Outcome<S> {
    fn default() -> Self {
        Self { ok: None, fail: None }
    }
}

impl<S: Clone> Outcome<S> {
    /// `status` is success, failure, or unknown.
    pub fn of(state: S, status: Option<bool>) -> Self {
        match status {
            Some(true) => Self { ok: Some(state), fail: None },
            Some(false) => Self { ok: None, fail: Some(state) },
            None => Self { ok: Some(state.clone()), fail: Some(state) },
        }
    }

    pub fn ok(state: S) -> Self {
        Self::of(state, Some(true))
    }

    pub fn either(state: S) -> Self {
        Self::of(state, None)
    }

    pub fn negated(self, negated: bool) -> Self {
        if negated { Self { ok: self.fail, fail: self.ok } } else { self }
    }

    /// The state after success, or after failure.
    pub fn branch(&mut self, ok: bool) -> &mut Option<S> {
        if ok { &mut self.ok } else { &mut self.fail }
    }

    pub fn states(&mut self) -> impl Iterator<Item = &mut S> {
        self.ok.iter_mut().chain(&mut self.fail)
    }
}

impl<S> From<Option<S>> for Outcome<S> {
    fn from(ok: Option<S>) -> Self {
        Self { ok, fail: None }
    }
}

/// A language says how two of its states are merged, and gets the rest.
pub trait Interpreter<'a>: Scoped<'a> {
    type State: Flow;

    /// The state that stands for both.
    fn join(&mut self, ours: Self::State, theirs: Self::State) -> Self::State;

    /// The paths that have jumped, until their destination takes them.
    fn jumps(&mut self) -> &mut Vec<(Jump, Self::State)>;

    fn merge(&mut self, ours: Option<Self::State>, theirs: Option<Self::State>) -> Option<Self::State> {
        match (ours, theirs) {
            (Some(ours), Some(theirs)) => Some(self.join(ours, theirs)),
            (ours, theirs) => ours.or(theirs),
        }
    }

    /// The state after a command, whatever its status.
    fn settle(&mut self, outcome: Outcome<Self::State>) -> Option<Self::State> {
        self.merge(outcome.ok, outcome.fail)
    }

    fn combine(&mut self, ours: Outcome<Self::State>, theirs: Outcome<Self::State>) -> Outcome<Self::State> {
        Outcome { ok: self.merge(ours.ok, theirs.ok), fail: self.merge(ours.fail, theirs.fail) }
    }

    /// Runs `body` for each alternative. Only one really happens, so the largest count stands and not their sum.
    fn any_of<T>(
        &mut self,
        alternatives: impl IntoIterator<Item = T>,
        mut body: impl FnMut(&mut Self, T) -> Outcome<Self::State>,
    ) -> Outcome<Self::State> {
        let before = self.analysis().history.tally;
        let (mut outcome, mut largest) = (Outcome::default(), None);
        for alternative in alternatives {
            self.analysis().history.tally = before;
            let result = body(self, alternative);
            outcome = self.combine(outcome, result);
            let tally = self.analysis().history.tally;
            largest = Some(largest.map_or(tally, |largest| tally.max(largest)));
        }
        self.analysis().history.tally = largest.map_or(before, |largest| largest.after(before));
        outcome
    }

    /// The same for alternatives that all start from `state`.
    fn each<T>(
        &mut self,
        alternatives: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        state: Self::State,
        mut body: impl FnMut(&mut Self, T, Self::State) -> Outcome<Self::State>,
    ) -> Outcome<Self::State> {
        let alternatives = alternatives.into_iter();
        // The last one takes the state itself, so that changing it copies nothing.
        let states = std::iter::repeat_n(state, alternatives.len());
        self.any_of(alternatives.zip(states), |this, (alternative, state)| body(this, alternative, state))
    }

    /// An `if` with its `elif`s. `run` gets each arm that could be taken, and `None` for the `else`.
    fn branch<'t, T>(
        &mut self,
        arms: &'t [T],
        state: Self::State,
        mut test: impl FnMut(&mut Self, &'t T, Self::State) -> Outcome<Self::State>,
        mut run: impl FnMut(&mut Self, Option<&'t T>, Self::State) -> Outcome<Self::State>,
    ) -> Outcome<Self::State> {
        let (mut taken, mut remaining) = (Vec::new(), Some(state));
        for arm in arms {
            let Some(state) = remaining else { break };
            let tested = test(self, arm, state);
            taken.extend(tested.ok.map(|state| (Some(arm), state)));
            remaining = tested.fail;
        }
        taken.extend(remaining.map(|state| (None, state)));
        if taken.len() <= arms.len() {
            self.analysis().rule_out();
        }
        self.any_of(taken, |this, (arm, state)| run(this, arm, state))
    }

    /// Takes the jumps made since there were `since`, as far as `wanted` accepts them.
    fn land(&mut self, since: usize, wanted: impl Fn(&Jump) -> bool) -> Option<Self::State> {
        let landed: Vec<_> = self.jumps().extract_if(since.., |(jump, _)| wanted(jump)).collect();
        landed.into_iter().fold(None, |all, (_, state)| self.merge(all, Some(state)))
    }

    /// Runs a function's `body`, unless doing so again would show nothing new. Recursion counts as a loop.
    fn call<T>(
        &mut self,
        function: impl Hash,
        arguments: impl Hash,
        body: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        let (function, arguments) = (digest(function), digest(arguments));
        self.nested(|this| {
            let starts_nest = this.analysis().enter_call(function, arguments)?;
            let result = body(this);
            this.analysis().calls.active.pop();
            if starts_nest {
                this.analysis().end_nest();
            }
            Some(result)
        })
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Analysis<'_> {
    /// Whether the call is to be followed, and if so whether it has begun a nest of loops.
    fn enter_call(&mut self, function: u64, arguments: u64) -> Option<bool> {
        if self.is_coarse() {
            let followed = self.calls.followed.entry((function, arguments)).or_default();
            *followed += 1;
            if *followed > COARSE_CALLS && !self.calls.active.is_empty() {
                return None;
            }
        }
        let active: Vec<_> = self.calls.active.iter().filter(|call| call.function == function).collect();
        let mut starts_nest = false;
        if let Some(outermost) = active.first() {
            let repeats = active.iter().any(|call| call.arguments == arguments);
            // The same call is gone through again only to time its queries.
            let is_idle = repeats && !self.queried_since(&outermost.start);
            if is_idle || active.len() >= DEEPEST_RECURSION || (active.len() > 1 && self.should_sum_up()) {
                return None;
            }
            // Unknown arguments look alike even in a walk of a tree, which does not pause between calls.
            let waits = repeats && self.slept_since(&outermost.start);
            starts_nest = self.begin_nest();
            let times = if repeats { Times::NEVER } else { Times::ONCE };
            self.begin_round(times, if waits { Items::Same } else { Items::Different });
        }
        self.calls.active.push(Call { function, arguments, start: self.bookmark() });
        Some(starts_nest)
    }
}
