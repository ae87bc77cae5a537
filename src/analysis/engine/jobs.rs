//! Counting within one job: its steps, and the copies of itself that it submits.

use std::rc::Rc;

use super::{Analysis, Scoped};
use crate::model::effect::{Kind, Times};

/// The job that the code in hand runs in.
#[derive(Clone, Default)]
pub(super) struct Job {
    script: Option<Rc<str>>,
    /// A job with the same script has submitted it. What it does now, its own copies will do again.
    is_copy: bool,
    /// How many such jobs the loops around its submission stand for.
    copies: u64,
}

/// What one job has started along one path through its code.
#[derive(Clone, Copy, Default)]
pub struct Started {
    steps: u64,
    /// Copies of itself, and the arrays among them. These count only if no branch leads around them.
    copies: u64,
    arrays: u64,
}

impl Started {
    pub fn either(self, other: Self) -> Self {
        Self {
            steps: self.steps.max(other.steps),
            copies: self.copies.min(other.copies),
            arrays: self.arrays.min(other.arrays),
        }
    }
}

impl Analysis<'_> {
    /// Runs `body` as the job that has just been submitted, with `script` if it has one.
    pub fn as_job<T: Default>(&mut self, script: Option<&Rc<str>>, body: impl FnOnce(&mut Self) -> T) -> T {
        let is_copy = script.is_some() && self.frame.job.script.as_ref() == script;
        if is_copy && self.frame.job.is_copy {
            let (times, is_array) = (self.times_in_job(), self.history.latest_is_array);
            let started = &mut self.history.tally.started;
            started.copies = started.copies.saturating_add(times);
            started.arrays += u64::from(is_array);
            if started.copies > 1 {
                self.emit(Kind::Multiplies);
            }
        }
        let outer = std::mem::take(&mut self.history.tally.started);
        let result = self.in_job(|this| {
            let copies = if let Times::Exactly(copies) = this.frame.times { copies } else { 1 };
            this.frame.job = Job { script: script.cloned(), is_copy, copies };
            let result = body(this);
            // An early `exit` is the usual way to leave the next array to one task, and does not show as a branch.
            if this.history.tally.started.arrays > 0 && script.is_some_and(|text| !text.contains("exit")) {
                this.emit(Kind::Multiplies);
            }
            result
        });
        self.history.tally.started = outer;
        result
    }

    /// Records that `count` steps are started in a job that is already running.
    pub fn start_steps(&mut self, count: u64) {
        self.start_counting();
        let so_far =
            self.history.tally.started.steps.saturating_add(self.times_in_job().saturating_mul(count));
        self.history.tally.started.steps = so_far;
        self.allow_for_step(so_far);
        self.emit(Kind::JobStep { so_far });
    }

    pub fn started(&self) -> Started {
        self.history.tally.started
    }

    /// Notes that on another path, the job has started only what it had `before`.
    pub fn or_only(&mut self, before: Started) {
        self.history.tally.started = self.started().either(before);
    }

    /// How often one job surely does what is in hand.
    fn times_in_job(&self) -> u64 {
        if let Times::Exactly(times) = self.frame.times { times / self.frame.job.copies.max(1) } else { 0 }
    }
}
