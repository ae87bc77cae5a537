//! From a tool call to its effects.
//!
//! [`Analysis`] is what the shell, the programs and the inline languages share while they call one
//! another: where the code runs, the route to it, the files written so far, and the work done.

mod files;
mod process;
mod repetition;
mod site;
mod tools;

use std::rc::Rc;

pub use files::{Script, if_empty};
pub use process::{MOST_VALUES, Process, Variable, Variables, merge_maps, union};
pub use repetition::Items;
pub use site::{Qsub, Site, SiteVariables, Wrapper, substitute};

use crate::call::ToolCall;
use crate::effect::{Effect, Kind, Place, Route, Step, Times, Unknown};
use crate::limits::{self, Exceeded};
use crate::machine::Machine;
use crate::text;

pub struct Report {
    pub effects: Vec<Effect>,
    /// The limit that cut the analysis short, if one did.
    pub exceeded: Option<Exceeded>,
}

pub fn analyse(call: &ToolCall, site: &Site, machine: &dyn Machine) -> Report {
    let mut analysis = Analysis {
        machine,
        site,
        frame: Frame::default(),
        effects: Vec::new(),
        work: 0,
        exceeded: None,
        files: files::Files::default(),
        history: repetition::History::default(),
    };
    let process = Process::starting_in(&text::from_outside(&call.cwd));
    for operation in &call.operations {
        analysis.operate(&call.tool, operation, &process);
    }
    Report { effects: analysis.effects, exceeded: analysis.exceeded }
}

pub struct Analysis<'a> {
    machine: &'a dyn Machine,
    pub site: &'a Site,
    pub frame: Frame,
    effects: Vec<Effect>,
    work: u64,
    exceeded: Option<Exceeded>,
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
    /// The count of work at which the file on disk in hand is given up.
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
        if self.spend(40) {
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
        self.exceeded.is_none() && !self.has_given_up()
    }

    /// Puts the frame under the rules for a file on disk. Being hard to follow is no offence there,
    /// so the file gets a share of the work that is left, and no limit that it passes stops the call.
    pub fn enter_disk(&mut self) {
        self.frame.on_disk = true;
        if self.frame.allowance == u64::MAX {
            self.frame.allowance = self.work + limits::WORK.saturating_sub(self.work) / 8;
        }
    }

    /// Whether the rest of the file on disk in hand goes unread.
    pub fn has_given_up(&self) -> bool {
        self.work > self.frame.allowance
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
            allowance if allowance < limits::WORK => self.work = allowance + 1,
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
