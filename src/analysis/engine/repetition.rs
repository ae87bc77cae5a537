//! Counting across loops: how many jobs are submitted, and how often a query is repeated.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Analysis;
use crate::model::effect::{Kind, Times};
use crate::model::job::{Extent, JobRequest};
use crate::model::text;

/// Work that one nest of loops may use on following its rounds one by one.
const UNROLLING: u64 = 400_000;
/// Rounds that must have been followed one by one before the rest are taken to be like them.
const LEAST_SAMPLE: u64 = 100;
/// What a sleep of unknown length is taken to last, in seconds.
const LONG_SLEEP: f64 = 1e6;

#[derive(Default)]
pub(super) struct History {
    tally: Tally,
    rounds: u64,
    queries: u64,
    requests: u64,
    /// How many of the requests stand even if the latest command has failed.
    standing: u64,
    /// For each query, the round and time of each of its last sightings.
    sightings: BTreeMap<String, Vec<(u64, f64)>>,
}

/// What has added up along one path through the code.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    submissions: u64,
    seconds: f64,
}

/// Where the analysis stands in the loops around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Round {
    innermost: u64,
    /// The round of the innermost loop that is not going through a list of different things.
    steady: u64,
    work_at_start: Option<u64>,
    pace: Pace,
}

/// How the rounds of one loop have submitted so far.
#[derive(Clone, Copy, Default)]
struct Pace {
    rounds: u64,
    submitting: u64,
    last_submitting: u64,
    /// The last round submitted only on its way out, so the next is a second try and no second job.
    is_retry: bool,
}

impl Pace {
    /// How many of `times` further rounds submit. A long run goes on as it began, as with `i % 100 == 0`,
    /// unless it has stopped, as with `i < 10`.
    fn share_of(self, times: Times) -> Times {
        match times {
            _ if self.is_retry => Times::NEVER,
            _ if self.rounds < LEAST_SAMPLE || self.submitting == 0 => times,
            Times::Exactly(2..) if self.last_submitting < self.rounds / 2 => Times::NEVER,
            Times::Exactly(count) => {
                Times::Exactly(count.saturating_mul(self.submitting).div_ceil(self.rounds))
            }
            _ => times,
        }
    }
}

/// The latest submission that may have been made on one path through the code.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Submission(u64);

/// What a loop's rounds are about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Items {
    /// Only counting or waiting: an unknown value is the same in each round.
    Same,
    Different,
}

/// Alternatives of which only one runs, so that the largest tally counts and not their sum.
pub struct Branches {
    before: Tally,
    largest: Tally,
}

/// A point to come back to after a loop's first round.
pub struct Bookmark {
    effects: usize,
    seconds: f64,
    queries: u64,
}

impl Analysis<'_> {
    pub fn submit(&mut self, job: JobRequest) {
        let is_new = job.extent != Extent::Update;
        let count = if let (true, Times::Exactly(count)) = (is_new, self.frame.times) { count } else { 0 };
        let so_far = self.history.tally.submissions.saturating_add(count);
        self.history.tally.submissions = so_far;
        self.history.requests += u64::from(is_new);
        if job.waits() {
            self.settle_submissions();
        }
        self.emit(Kind::Submit { job: Rc::new(job), so_far });
    }

    pub fn sleep(&mut self, seconds: Option<f64>) {
        self.history.tally.seconds += seconds.map_or(LONG_SLEEP, |seconds| seconds.clamp(0.0, LONG_SLEEP));
    }

    /// Records a query. It is repeated once three rounds of a loop have made it.
    pub fn query(&mut self, command: String, own_interval: Option<f64>) {
        let fixed = !command.contains(|c| text::is_mark(c) && c != text::UNSET);
        let round = if fixed { self.frame.round.innermost } else { self.frame.round.steady };
        // After a submission, an unknown id is taken for the new job's.
        let key =
            format!("{:?} {:?} {command}", self.frame.place.host, (!fixed).then_some(self.history.requests));
        self.history.queries += 1;
        let seen = self.history.sightings.entry(key).or_default();
        let mut every = own_interval;
        if round > 0 && seen.last().is_none_or(|last| last.0 != round) {
            seen.push((round, self.history.tally.seconds));
            if let [.., (_, first), (_, second), (_, third)] = seen[..] {
                every = every.or(Some((second - first).max(third - second)));
            }
        }
        self.emit(Kind::Query { command, every });
    }

    /// Starts a round that stands for `times` rounds. The caller restores the frame afterwards, and with it
    /// the loop's pace, which the loops inside must not see.
    pub fn begin_round(&mut self, times: Times, items: Items) {
        self.history.rounds += 1;
        self.frame.times =
            std::mem::take(&mut self.frame.round.pace).share_of(times).within(self.frame.times);
        self.frame.round.innermost = self.history.rounds;
        if items == Items::Same {
            self.frame.round.steady = self.history.rounds;
        }
    }

    /// The latest on any path.
    pub fn last_submission(&self) -> Submission {
        Submission(self.history.requests)
    }

    /// The same if the latest command has failed, which for a submission means that it was refused.
    pub fn last_despite_failure(&self) -> Submission {
        Submission(self.history.standing)
    }

    /// Notes a step that may fail for reasons of its own, so that a failure no longer means a refusal.
    pub fn settle_submissions(&mut self) {
        if !self.frame.place.job {
            self.history.standing = self.history.requests;
        }
    }

    /// Ends a round that began after `start`, given what its paths that go on and that leave have submitted.
    /// Either is `None` if there is no such path.
    pub fn end_round(&mut self, start: Submission, onward: Option<Submission>, leaving: Option<Submission>) {
        let pace = &mut self.frame.round.pace;
        pace.rounds += 1;
        if self.history.requests > start.0 {
            (pace.submitting, pace.last_submitting) = (pace.submitting + 1, pace.rounds);
        }
        let has_submitted = |path: Option<Submission>| path.is_some_and(|latest| latest > start);
        pace.is_retry = has_submitted(leaving) && !has_submitted(onward);
    }

    pub fn begin_loop(&mut self) {
        self.frame.round.work_at_start.get_or_insert(self.work);
    }

    pub fn is_in_loop(&self) -> bool {
        self.frame.round.innermost > 0
    }

    /// Whether the loops in hand have had their share of work, and should sum their rounds up.
    pub fn is_unrolling_costly(&self) -> bool {
        self.frame.round.work_at_start.is_some_and(|start| self.work - start > UNROLLING)
    }

    pub fn bookmark(&self) -> Bookmark {
        Bookmark {
            effects: self.effects.len(),
            seconds: self.history.tally.seconds,
            queries: self.history.queries,
        }
    }

    /// Whether a loop's body must be gone through again to time its queries.
    pub fn queried_since(&self, bookmark: &Bookmark) -> bool {
        self.history.queries > bookmark.queries
    }

    pub fn slept_since(&self, bookmark: &Bookmark) -> bool {
        self.history.tally.seconds > bookmark.seconds
    }

    pub fn emitted_since(&self, bookmark: &Bookmark) -> bool {
        self.effects.len() > bookmark.effects
    }

    pub fn endless_since(&mut self, bookmark: &Bookmark) {
        self.effects[bookmark.effects..].iter_mut().for_each(|effect| effect.times = Times::Endless);
    }

    pub fn branches(&self) -> Branches {
        Branches { before: self.history.tally, largest: self.history.tally }
    }

    /// Ends one alternative, and rewinds for the next.
    pub fn end_branch(&mut self, branches: &mut Branches) {
        let tally = std::mem::replace(&mut self.history.tally, branches.before);
        branches.largest.submissions = branches.largest.submissions.max(tally.submissions);
        branches.largest.seconds = branches.largest.seconds.max(tally.seconds);
    }

    pub fn join_branches(&mut self, mut branches: Branches) {
        self.end_branch(&mut branches);
        self.history.tally = branches.largest;
    }
}
