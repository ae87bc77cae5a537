//! Counting across loops: how many jobs are submitted, and how often a query is repeated.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Analysis;
use super::background::Children;
use crate::model::effect::{Effect, FEW_QUERIES, Kind, Route, Times};
use crate::model::job::{Extent, JobRequest};
use crate::model::text::{Mark, PartlyKnown};

/// Rounds that must have been followed one by one before the rest are taken to be like them.
const LEAST_SAMPLE: u64 = 100;
/// What a sleep of unknown length is taken to last, in seconds.
const LONG_SLEEP: f64 = 1e6;
/// Seconds of sleep after which what was started before may well have ended.
const PAUSE: f64 = 60.0;

#[derive(Clone, Default)]
pub(super) struct History {
    pub tally: Tally,
    /// The route to the latest process that was left running.
    pub latest_child: Route,
    /// Which effect says how many run at once.
    pub widest: Option<usize>,
    pub latest_is_array: bool,
    rounds: u64,
    queries: u64,
    requests: u64,
    /// How many of the requests stand even if the latest command has failed.
    standing: u64,
    /// How many times a condition has ruled a branch out.
    ruled_out: u64,
    sightings: Rc<BTreeMap<String, Sightings>>,
}

/// When one query has been made in loops.
#[derive(Clone, Default)]
struct Sightings {
    count: u64,
    last_round: u64,
    /// The times of the last three.
    seconds: Vec<f64>,
}

/// What has added up along one path through the code.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    submissions: u64,
    seconds: f64,
    pub(super) children: Children,
    pub(super) started: super::jobs::Started,
}

impl Tally {
    /// The same, given that processes which ran `before` may do so still, whatever was waited for since.
    pub(super) fn after(self, before: Self) -> Self {
        Self { children: before.children.either(self.children), ..self }
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            submissions: self.submissions.max(other.submissions),
            seconds: self.seconds.max(other.seconds),
            children: self.children.either(other.children),
            started: self.started.either(other.started),
        }
    }
}

/// Where the analysis stands in the loops around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Round {
    innermost: u64,
    /// The round of the innermost loop that is not going through a list of different things.
    steady: u64,
    /// Some round in hand stands for more than a few.
    stands_for_many: bool,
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

/// A point from which to see what a round has done.
pub struct Bookmark {
    pub(super) effects: usize,
    pub(super) children: Children,
    seconds: f64,
    queries: u64,
    ruled_out: u64,
}

/// A point to which the effects and their counts can be taken back.
#[derive(Clone)]
pub(super) struct Checkpoint {
    effects: usize,
    history: History,
    round: Round,
}

impl Analysis<'_> {
    pub fn submit(&mut self, job: JobRequest) {
        self.start_counting();
        let is_new = job.extent != Extent::Update;
        let count = if let (true, Times::Exactly(count)) = (is_new, self.frame.times) { count } else { 0 };
        let so_far = self.history.tally.submissions.saturating_add(count);
        self.history.tally.submissions = so_far;
        self.history.requests += u64::from(is_new);
        self.history.latest_is_array =
            job.parts.iter().flat_map(|part| &part.array_tasks).any(|tasks| tasks.value.exceeds(1));
        if job.waits() {
            self.settle_submissions();
        }
        self.emit(Kind::Submit { job: Rc::new(job), so_far });
    }

    pub fn sleep(&mut self, seconds: Option<f64>) {
        self.history.tally.seconds += seconds.map_or(LONG_SLEEP, |seconds| seconds.clamp(0.0, LONG_SLEEP));
        if seconds.is_none_or(|seconds| seconds >= PAUSE) {
            self.wait_for_children();
        }
    }

    /// Records a query. Three rounds of a loop give its pace, which counts once it is made more than a few times.
    pub fn query(&mut self, command: String, own_interval: Option<f64>) {
        let fixed = command.is_known_but_for(|mark| mark == Mark::Unset);
        let round = if fixed { self.frame.round.innermost } else { self.frame.round.steady };
        // After a submission, an unknown id is taken for the new job's.
        let key =
            format!("{:?} {:?} {command}", self.frame.place.host, (!fixed).then_some(self.history.requests));
        let every = own_interval.or(self.pace(key, round));
        self.emit(Kind::Query { command, every, after: self.history.tally.seconds });
    }

    /// Records a new connection to the host in hand.
    pub fn connect(&mut self) {
        let Round { innermost, steady, .. } = self.frame.round;
        let every = self.pace(format!("connect {:?}", self.frame.place.host), innermost);
        self.emit(Kind::Connect {
            every,
            after: self.history.tally.seconds,
            is_waiting: steady == innermost,
        });
    }

    /// The seconds between the repeats of what `key` stands for, once they have been more than a few.
    fn pace(&mut self, key: String, round: u64) -> Option<f64> {
        self.history.queries += 1;
        self.start_counting();
        let seen = Rc::make_mut(&mut self.history.sightings).entry(key).or_default();
        if round > 0 && seen.last_round != round {
            seen.last_round = round;
            seen.count += if self.frame.round.stands_for_many { FEW_QUERIES } else { 1 };
            seen.seconds.drain(..seen.seconds.len().saturating_sub(2));
            seen.seconds.push(self.history.tally.seconds);
            if let ([first, second, third], true) = (&seen.seconds[..], seen.count > FEW_QUERIES) {
                return Some((second - first).max(third - second));
            }
        }
        None
    }

    /// Starts a round that stands for `times` rounds. The loop's pace ends with the frame, so that the loops
    /// inside do not see it.
    pub(super) fn begin_round(&mut self, times: Times, items: Items) {
        self.frame.round.stands_for_many |= !matches!(times, Times::Exactly(1..=FEW_QUERIES));
        self.history.rounds += 1;
        self.frame.times =
            std::mem::take(&mut self.frame.round.pace).share_of(times).within(self.frame.times);
        self.frame.round.innermost = self.history.rounds;
        if items == Items::Same {
            self.frame.round.steady = self.history.rounds;
        }
    }

    /// Notes that the round in hand may or may not be the last.
    pub(super) fn lose_count(&mut self) {
        self.frame.times = Times::Unknown.within(self.frame.times);
        self.frame.round.stands_for_many = true;
    }

    /// Notes that known values have kept some code from being followed.
    pub fn rule_out(&mut self) {
        self.history.ruled_out += 1;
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
    pub(super) fn end_round(
        &mut self,
        start: Submission,
        onward: Option<Submission>,
        leaving: Option<Submission>,
    ) {
        let pace = &mut self.frame.round.pace;
        pace.rounds += 1;
        if self.history.requests > start.0 {
            (pace.submitting, pace.last_submitting) = (pace.submitting + 1, pace.rounds);
        }
        let has_submitted = |path: Option<Submission>| path.is_some_and(|latest| latest > start);
        pace.is_retry = has_submitted(leaving) && !has_submitted(onward);
    }

    pub fn is_in_loop(&self) -> bool {
        self.frame.round.innermost > 0
    }

    pub fn bookmark(&self) -> Bookmark {
        Bookmark {
            effects: self.report.effects.len(),
            children: self.history.tally.children,
            seconds: self.history.tally.seconds,
            queries: self.history.queries,
            ruled_out: self.history.ruled_out,
        }
    }

    /// Whether a loop's body must be gone through again to time its queries.
    pub(super) fn queried_since(&self, bookmark: &Bookmark) -> bool {
        self.history.queries > bookmark.queries
    }

    pub(super) fn slept_since(&self, bookmark: &Bookmark) -> bool {
        self.history.tally.seconds > bookmark.seconds
    }

    pub fn emitted_since(&self, bookmark: &Bookmark) -> bool {
        self.report.effects.len() > bookmark.effects
    }

    pub fn effects_since(&self, bookmark: &Bookmark) -> &[Effect] {
        self.report.effects.get(bookmark.effects..).unwrap_or_default()
    }

    pub(super) fn endless_since(&mut self, bookmark: &Bookmark) {
        if self.piles_up_since(bookmark) {
            self.emit_for_children(Kind::ForkBomb);
        }
        self.report.effects[bookmark.effects..].iter_mut().for_each(|effect| effect.times = Times::Endless);
    }

    pub fn ruled_out_since(&self, bookmark: &Bookmark) -> bool {
        self.history.ruled_out > bookmark.ruled_out
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            effects: self.report.effects.len(),
            history: self.history.clone(),
            round: self.frame.round,
        }
    }

    pub(super) fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.report.effects.truncate(checkpoint.effects);
        (self.history, self.frame.round) = (checkpoint.history, checkpoint.round);
    }
}
