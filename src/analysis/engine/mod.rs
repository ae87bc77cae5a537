//! From a tool call to its effects.
//!
//! [`Analysis`] is what the shell, the programs and the inline languages share while they call one
//! another: where the code runs, the route to it, the files written so far, and the work done.

mod files;
mod process;
mod repetition;

use std::rc::Rc;

pub use files::{Edit, Script, if_empty};
pub use process::{MOST_VALUES, Process, Variable, Variables, directories, merge_maps, union};
pub use repetition::{Bookmark, Items, Submission};

use crate::host::machine::Machine;
use crate::model::call::{Operation, ToolCall};
use crate::model::effect::{Effect, Kind, Place, Removing, Route, Step, Times, Unknown};
use crate::model::limits::{self, Exceeded};
use crate::model::secrets::Secrets;
use crate::model::site::Site;
use crate::model::text;

pub struct Report {
    pub effects: Vec<Effect>,
    /// The limit that cut the analysis short, if one did.
    pub exceeded: Option<Exceeded>,
    /// The values that were given to a secret's name.
    pub secrets: Secrets,
    /// The text of the commands and scripts that were followed.
    pub code: Vec<Rc<str>>,
}

pub fn analyse(call: &ToolCall, site: &Site, machine: &dyn Machine) -> Report {
    let mut analysis = Analysis {
        machine,
        site,
        frame: Frame::default(),
        effects: Vec::new(),
        secrets: Secrets::default(),
        code: Vec::new(),
        work: 0,
        exceeded: None,
        given_up: 0,
        files: files::Files::default(),
        history: repetition::History::default(),
    };
    let process = Process::starting_in(&text::from_outside(&call.cwd));
    for operation in &call.operations {
        if let Operation::Shell { command } = operation {
            analysis.code.push(command.as_str().into());
        }
        analysis.operate(&call.tool, operation, &process);
    }
    Report {
        effects: analysis.effects,
        exceeded: analysis.exceeded,
        secrets: analysis.secrets,
        code: analysis.code,
    }
}

pub struct Analysis<'a> {
    machine: &'a dyn Machine,
    pub site: &'a Site,
    pub frame: Frame,
    effects: Vec<Effect>,
    pub secrets: Secrets,
    code: Vec<Rc<str>>,
    work: u64,
    exceeded: Option<Exceeded>,
    /// How many statements on disk have used up their share. Each halves the share of the next.
    given_up: u32,
    files: files::Files,
    history: repetition::History,
}

/// The circumstances of the code in hand. Whoever changes them restores them afterwards.
#[derive(Clone)]
pub struct Frame {
    pub place: Rc<Place>,
    pub route: Route,
    pub times: Times,
    pub on_disk: bool,
    /// In a container, each directory that is mounted under another name: that name, then its own.
    mounts: Rc<[(String, String)]>,
    /// The count of work at which the statement in hand is given up.
    allowance: u64,
    depth: usize,
    round: repetition::Round,
}

impl Default for Frame {
    fn default() -> Self {
        let (place, route, mounts, round) = Default::default();
        Self {
            place,
            route,
            times: Times::ONCE,
            on_disk: false,
            mounts,
            allowance: u64::MAX,
            depth: 0,
            round,
        }
    }
}

impl Analysis<'_> {
    pub fn emit(&mut self, kind: Kind) {
        if matches!(kind, Kind::Run(_) | Kind::Read(_)) {
            self.settle_submissions();
        }
        // This pays for judging it too, which goes by its path's length and by how many patterns concern it.
        let weight = match &kind {
            Kind::Delete(_, removal) if removal.how != Removing::Files => 30,
            Kind::Delete(..) | Kind::Write(..) => 6,
            _ => 2,
        };
        if self.spend(weight * (40 + kind.target().map_or(0, |target| target.path.len()))) {
            let Frame { place, route, times, on_disk, .. } = self.frame.clone();
            self.effects.push(Effect { kind, place, route, times, on_disk });
        }
    }

    /// Records that `code`, described by `what`, is about to run unread.
    pub fn unreadable(&mut self, what: &str, code: &str) {
        let downloaded = code.contains(text::DOWNLOAD);
        self.emit(Kind::Unknown(if downloaded { Unknown::Download } else { Unknown::Code(what.to_owned()) }));
    }

    /// Counts work, and says whether the analysis may go on.
    pub fn spend(&mut self, units: usize) -> bool {
        self.work = self.work.saturating_add(units as u64);
        if self.work > limits::WORK.min(self.frame.allowance) {
            self.exceed(Exceeded::Work);
        }
        self.exceeded.is_none() && self.work <= self.frame.allowance
    }

    /// Starts a statement of a file on disk, where being hard to follow is no offence. The statement gets a
    /// share of the work, so that whatever it does, those after it are still read.
    /// [`Self::finish_statement`] must follow, with what this returns.
    pub fn start_statement(&mut self) -> u64 {
        const LEAST_SHARE: u64 = 2000;
        let outer = self.frame.allowance;
        let share = match outer {
            u64::MAX => ((limits::WORK / 8) >> self.given_up.min(63)).max(LEAST_SHARE),
            _ => outer.saturating_sub(self.work) / 4 * 3,
        };
        self.frame.allowance = outer.min(self.work + share);
        outer
    }

    /// Returns whether the statement was followed to its end.
    pub fn finish_statement(&mut self, outer: u64) -> bool {
        let is_finished = self.work <= std::mem::replace(&mut self.frame.allowance, outer);
        if !is_finished {
            self.given_up += u32::from(outer == u64::MAX);
            self.unreadable("a statement that is too much work to follow", "");
        }
        is_finished
    }

    /// Counts the work of building a value of `length` bytes, before it is built.
    pub fn afford(&mut self, length: usize) -> bool {
        if length > limits::COMMAND {
            self.exceed(Exceeded::Size);
        }
        self.spend(4 + length / 8)
    }

    pub fn exceed(&mut self, limit: Exceeded) {
        match self.frame.allowance {
            allowance if allowance < limits::WORK => self.work = self.work.max(allowance + 1),
            _ => drop(self.exceeded.get_or_insert(limit)),
        }
    }

    /// Goes one level deeper and returns the frame to restore, unless a limit has been passed.
    pub fn descend(&mut self) -> Option<Frame> {
        if self.frame.depth >= limits::NESTING {
            self.exceed(Exceeded::Nesting);
        }
        let outer = self.spend(4).then(|| self.frame.clone())?;
        self.frame.depth += 1;
        Some(outer)
    }

    /// Runs `body` one level deeper. Its changes to the frame end with it.
    pub fn nested<T: Default>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let Some(outer) = self.descend() else { return T::default() };
        let result = body(self);
        self.frame = outer;
        result
    }

    /// Runs `body` one step further along the route.
    pub fn via<T: Default>(&mut self, step: Step, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nested(|analysis| {
            analysis.frame.route = analysis.frame.route.then(step);
            body(analysis)
        })
    }

    /// Runs `body` with the process that a login to `[user@]host` starts.
    pub fn on_host<T: Default>(
        &mut self,
        destination: &str,
        body: impl FnOnce(&mut Self, Process) -> T,
    ) -> T {
        self.nested(|analysis| {
            // The policy is worked out afresh for each place.
            analysis.spend(3000);
            let (user, host) = destination.rsplit_once('@').unzip();
            let user = user.map(str::to_owned).or_else(|| analysis.frame.place.user.clone());
            let host = host.unwrap_or(destination);
            let here = analysis.frame.place.host.clone();
            let host = if text::is_among("localhost 127.0.0.1", host) { here } else { Some(host.to_owned()) };
            analysis.frame.place = Rc::new(Place { host, user, job: false });
            analysis.frame.mounts = Rc::default();
            let home = analysis.home(&Variables::default());
            body(analysis, Process::starting_in(&home))
        })
    }

    /// Runs `body` on a compute node.
    pub fn in_job<T: Default>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nested(|analysis| {
            Rc::make_mut(&mut analysis.frame.place).job = true;
            body(analysis)
        })
    }
}
