//! Counting the processes that are started and not waited for.
//!
//! Anything that could hold a loop back (a `wait`, a `kill`, a look at the running jobs, a long sleep) is taken
//! to end them all. So the count is one that is surely reached.

use super::repetition::Bookmark;
use super::{Analysis, Scoped};
use crate::model::effect::{Kind, Step, Times, Width};
use crate::model::strings;

/// Programs that only wait, so that many at once are no load.
const IDLE: &str = "sleep echo printf tail nohup timeout ssh srun";

/// The processes that are running on one path through the code.
#[derive(Clone, Copy, Default)]
pub struct Children {
    running: u64,
    /// Those that work on this machine, each with as many threads as it is told to use.
    working: u64,
    /// How often they have been waited for.
    waits: u64,
}

impl Children {
    /// The count after two alternatives. If only one of them waits, it may be the one that is taken in time.
    pub(super) fn either(self, other: Self) -> Self {
        std::cmp::max_by_key(self, other, |children| (children.waits, children.working, children.running))
    }
}

impl Analysis<'_> {
    /// Counts all that has run since `start` as one process that goes on in the background. What it has itself
    /// started or waited for is its own affair.
    pub fn leave_running(&mut self, start: &Bookmark) {
        let is_idle = |kind: &Kind| matches!(kind, Kind::Run(run) if strings::is_among(IDLE, run.program()));
        let mut runs = self.effects_since(start).iter().filter(|effect| matches!(effect.kind, Kind::Run(_)));
        let route = runs.clone().next().map(|first| first.route.clone());
        let only_waits = route.is_some() && runs.all(|effect| is_idle(&effect.kind));
        let works = !only_waits && !self.has_handed_off(start);
        let threads = self.widths_since(start).filter_map(|width| width.count()).fold(1, u64::max);
        let Children { running, working, waits } = start.children;
        self.history.tally.children = Children {
            running: running.saturating_add(1),
            working: working.saturating_add(if works { threads } else { 0 }),
            waits,
        };
        if works {
            self.report.leaves_work |= self.frame.place.host.is_none() && !self.frame.place.job;
            self.history.latest_child =
                route.unwrap_or_else(|| self.frame.route.then(Step::Named("&".to_owned())));
            // The first has said its own width.
            if working > 0 {
                self.report_width();
            }
        }
    }

    /// The same for a terminal session that a loop starts. A loop that only restarts one is no fork bomb.
    pub fn leave_in_terminal(&mut self, start: &Bookmark) {
        self.report.leaves_work |= self.emitted_since(start) && !self.has_handed_off(start);
        if self.is_in_loop() && self.emitted_since(start) {
            self.leave_running(start);
            self.history.tally.children.running = start.children.running;
        }
    }

    /// Notes that what has run since `start` runs in `copies` at once. Returns whether any of it had a width.
    pub fn multiply_widths(&mut self, start: &Bookmark, copies: Width) -> bool {
        // Every core is past any limit already.
        let copies = copies.count().unwrap_or(1);
        self.widths_since(start).map(|width| *width = width.times(copies)).count() > 0
    }

    /// The widths that commands have been told here. The count of children is none, as it spans other commands.
    fn widths_since(&mut self, start: &Bookmark) -> impl Iterator<Item = &mut Width> {
        let (place, children) = (&self.frame.place, self.history.widest);
        let effects = self.report.effects.iter_mut().enumerate().skip(start.effects);
        effects.filter_map(move |(at, effect)| match &mut effect.kind {
            Kind::Parallel(width) if effect.place == *place && Some(at) != children => Some(width),
            _ => None,
        })
    }

    pub fn wait_for_children(&mut self) {
        let children = &mut self.history.tally.children;
        *children = Children { running: 0, working: 0, waits: children.waits + 1 };
    }

    /// Whether work has been sent to a job or another host since `start`.
    pub fn has_handed_off(&self, start: &Bookmark) -> bool {
        let mut effects = self.effects_since(start).iter();
        effects.any(|effect| effect.place != self.frame.place || matches!(effect.kind, Kind::Submit { .. }))
    }

    /// Ends a round that began at `start`, and stands for `times` rounds.
    pub(super) fn multiply_children(&mut self, start: &Bookmark, times: Times) {
        let (before, now) = (start.children, self.history.tally.children);
        let Times::Exactly(rounds) = times else { return };
        let has_grown = now.running > before.running || now.working > before.working;
        if rounds != 1 && has_grown && self.never_waits_since(start) {
            let all = |before: u64, now: u64| {
                before.saturating_add(now.saturating_sub(before).saturating_mul(rounds))
            };
            self.history.tally.children = Children {
                running: all(before.running, now.running),
                working: all(before.working, now.working),
                ..now
            };
            self.report_width();
        }
    }

    /// Ends a round that began at `start`, and stands for one on each core.
    pub(super) fn multiply_children_by_cores(&mut self, start: &Bookmark) {
        if self.history.tally.children.working > start.children.working && self.never_waits_since(start) {
            self.emit_for_children(Kind::Parallel(Width::Unbounded));
        }
    }

    /// Whether no round like the one that began at `start` waits. If its values have ruled a branch out, that may be
    /// where another one does.
    fn never_waits_since(&self, start: &Bookmark) -> bool {
        self.history.tally.children.waits == start.children.waits && !self.ruled_out_since(start)
    }

    /// Records an effect on the route to the latest process that was left running.
    pub(super) fn emit_for_children(&mut self, kind: Kind) {
        self.nested(|analysis| {
            analysis.frame.route = analysis.history.latest_child.clone();
            analysis.emit(kind);
        });
    }

    /// Whether each round of the loop that began at `start` leaves a process behind.
    pub(super) fn piles_up_since(&self, start: &Bookmark) -> bool {
        let now = self.history.tally.children;
        now.waits == start.children.waits && now.running > start.children.running
    }

    /// Keeps one effect for the largest count, where one for each start would say the same many times.
    fn report_width(&mut self) {
        let width = Width::Exactly(self.history.tally.children.working);
        let (kind, route) = (Kind::Parallel(width), self.history.latest_child.clone());
        let earlier = self.history.widest.and_then(|at| self.report.effects.get_mut(at));
        match earlier.filter(|effect| effect.place == self.frame.place) {
            Some(effect) if matches!(effect.kind, Kind::Parallel(widest) if widest < width) => {
                (effect.kind, effect.route) = (kind, route);
            }
            None if width > Width::Exactly(1) => {
                self.history.widest = Some(self.report.effects.len());
                self.emit_for_children(kind);
            }
            _ => {}
        }
    }
}
