//! Counted work, and how exactly code is followed as it mounts up.
//!
//! Nothing is ever skipped to save work. First a loop's remaining rounds are summed up, then fewer values are
//! kept apart, and at last a function that has been followed a few times is not followed again with the same
//! arguments. Only input that is built to explode gets past all of that, and it meets `guard.limit`.

use std::collections::BTreeSet;

use super::Analysis;
use super::values::MOST_VALUES;
use crate::model::limits::{self, Exceeded};

/// The work that one nest of loops may use on single rounds, and that all nests together may.
const PER_NEST: u64 = 40_000;
const ALL_NESTS: u64 = 120_000;
/// The same for a nest that submits jobs or asks the scheduler, where the exact count matters.
const PER_COUNTING_NEST: u64 = 400_000;
/// Each of a job's first steps earns its loops this much more, so that a counter is followed past the usual `max_steps`.
const PER_STEP: u64 = 1500;
const EARNING_STEPS: u64 = 1024;
/// After this much work in all, only a few values of one thing are kept apart.
const FEWER_VALUES: u64 = 150_000;
const FEW_VALUES: usize = 4;
/// After this much, everything is followed coarsely.
const COARSE: u64 = limits::WORK / 4;
/// A long script is honest work, so each byte that is read from disk raises the limit by this much.
const PER_BYTE_ON_DISK: u64 = 32;

/// What things cost. A unit is about the time that it takes to copy a short word.
pub mod cost {
    use crate::model::effect::{Kind, Removing};

    pub const STEP: usize = 4;
    pub const WORD: usize = 8;
    pub const STATEMENT: usize = 30;
    pub const PROGRAM: usize = 60;
    pub const PATH: usize = 40;
    pub const CHANGE_OF_DIRECTORY: usize = 100;
    pub const LOOK_UP: usize = 200;
    pub const FILE: usize = 500;
    pub const PARSER: usize = 2000;
    /// The policy is worked out afresh for each host.
    pub const HOST: usize = 3000;
    pub const REGULAR_EXPRESSION: usize = 5000;

    /// Building or copying `length` bytes.
    pub fn of_text(length: usize) -> usize {
        STEP + length / 8
    }

    /// This pays for judging it too, which goes by its path's length and by how many patterns concern it.
    pub fn of_effect(kind: &Kind) -> usize {
        let patterns = match kind {
            Kind::Delete(_, removal) if removal.how != Removing::Files => 30,
            Kind::Delete(..) | Kind::Write(..) => 6,
            _ => 2,
        };
        patterns * (PATH + kind.target().map_or(0, |target| target.path.len()))
    }
}

#[derive(Default)]
pub(super) struct Budget {
    work: u64,
    /// How far scripts on disk have raised the limit.
    extra: u64,
    /// The outermost loop that is running.
    nest: Option<Nest>,
    in_finished_nests: u64,
    left_for_bash_grammar: Option<u64>,
}

struct Nest {
    start: u64,
    /// Work that it may use beyond its share.
    grace: u64,
    is_counting: bool,
    /// The loops whose summary has been gone through a second time.
    repeated: BTreeSet<usize>,
}

impl Analysis<'_> {
    /// Counts work, and says whether the analysis may go on.
    pub fn spend(&mut self, units: usize) -> bool {
        self.budget.work = self.budget.work.saturating_add(units as u64);
        if self.budget.work > limits::WORK + self.budget.extra {
            self.exceed(Exceeded::Work);
        }
        self.report.exceeded.is_none()
    }

    /// Counts the work of building a value of `length` bytes, and says whether to build it. In a file on
    /// disk, a value that is too large is no offence: the caller takes it as unknown.
    pub fn afford(&mut self, length: usize) -> bool {
        if length <= limits::COMMAND {
            return self.spend(cost::of_text(length));
        }
        if !self.frame.on_disk {
            self.exceed(Exceeded::Size);
        }
        false
    }

    /// What is left of the Bash grammar's share of work. That is counted by itself, so that how exactly code is
    /// followed does not depend on which reader has read it.
    pub fn bash_grammar_work(&mut self) -> &mut u64 {
        self.budget.left_for_bash_grammar.get_or_insert(limits::BASH_GRAMMAR_WORK)
    }

    pub fn exceed(&mut self, limit: Exceeded) {
        self.report.exceeded.get_or_insert(limit);
    }

    pub(super) fn allow_for_script(&mut self, length: usize) {
        self.budget.extra = (self.budget.extra + length as u64 * PER_BYTE_ON_DISK).min(2 * limits::WORK);
    }

    pub fn is_coarse(&self) -> bool {
        self.budget.work > COARSE / self.setting.haste
    }

    /// Whether a call or an import from here should be put off, so that a long chain of them meets no limit.
    pub fn is_deep(&self) -> bool {
        self.frame.depth > limits::DEPTH * 2 / 3
    }

    /// How many values of one thing are kept apart.
    pub fn most_values(&self) -> usize {
        if self.budget.work > FEWER_VALUES / self.setting.haste { FEW_VALUES } else { MOST_VALUES }
    }

    /// Whether the loops in hand have had their share of work, and should sum their remaining rounds up.
    pub fn should_sum_up(&self) -> bool {
        let Some(nest) = &self.budget.nest else { return false };
        let share = match nest.is_counting {
            true => PER_COUNTING_NEST,
            false => PER_NEST.min(ALL_NESTS.saturating_sub(self.budget.in_finished_nests)).max(PER_NEST / 16),
        };
        self.is_coarse() || self.budget.work - nest.start > (share + nest.grace) / self.setting.haste
    }

    /// Whether the summary of the loop called `name` may be gone through again. Every loop around it comes back
    /// to it, so in a nest that has had its share of work only the first time counts.
    pub(super) fn may_repeat_summary(&mut self, name: Option<usize>) -> bool {
        let is_costly = self.should_sum_up();
        match (&mut self.budget.nest, name) {
            (Some(nest), Some(name)) if is_costly => nest.repeated.insert(name),
            _ => true,
        }
    }

    /// Returns whether this starts the outermost loop, which [`Self::end_nest`] must then end.
    pub(super) fn begin_nest(&mut self) -> bool {
        let is_outermost = self.budget.nest.is_none();
        self.budget.nest.get_or_insert(Nest {
            start: self.budget.work,
            grace: 0,
            is_counting: false,
            repeated: BTreeSet::new(),
        });
        is_outermost
    }

    pub(super) fn is_in_nest(&self) -> bool {
        self.budget.nest.is_some()
    }

    /// A nest that is still exact at its last round may use as much again, since a summary would now save little.
    pub(super) fn let_nest_finish(&mut self) {
        if let Some(nest) = &mut self.budget.nest {
            nest.grace = self.budget.work - nest.start;
        }
    }

    /// Notes that the loops in hand have started a job's step of this `number`.
    pub(super) fn allow_for_step(&mut self, number: u64) {
        if let Some(nest) = &mut self.budget.nest {
            nest.grace = nest.grace.max(number.min(EARNING_STEPS) * PER_STEP);
        }
    }

    pub(super) fn end_nest(&mut self) {
        if let Some(nest) = self.budget.nest.take() {
            self.budget.in_finished_nests += self.budget.work - nest.start;
        }
    }

    /// Notes that the loops in hand do something whose count the policy limits.
    pub(super) fn start_counting(&mut self) {
        if let Some(nest) = &mut self.budget.nest {
            nest.is_counting = true;
        }
    }

    pub(super) fn is_counting(&self) -> bool {
        self.budget.nest.as_ref().is_some_and(|nest| nest.is_counting)
    }
}
