//! The circumstances of the code in hand: where it runs, how it was reached, and how often.

use std::rc::Rc;

use super::repetition::{Items, Round};
use super::{Analysis, Process, Script, Variables, cost};
use crate::host::ssh::Request;
use crate::model::effect::{Place, Route, Step, Times};
use crate::model::limits::{self, Exceeded};

#[derive(Clone)]
pub struct Frame {
    pub place: Rc<Place>,
    pub route: Route,
    pub times: Times,
    /// The code comes from a file on disk, where only certain violations count.
    pub on_disk: bool,
    /// The latest program was looked up on the `PATH` that the call started with.
    pub on_path: bool,
    /// What is written adds to a file or edits it.
    pub amends: bool,
    /// What is read is a token for another program.
    pub hands_over: bool,
    /// In a container, each directory that is mounted under another name: that name, then its own.
    pub(super) mounts: Rc<[(String, String)]>,
    pub(super) round: Round,
    pub(super) job: super::jobs::Job,
    pub(super) depth: usize,
}

impl Default for Frame {
    fn default() -> Self {
        let (place, route, mounts, round) = Default::default();
        Self {
            place,
            route,
            times: Times::ONCE,
            on_disk: false,
            on_path: false,
            amends: false,
            hands_over: false,
            mounts,
            round,
            job: Default::default(),
            depth: 0,
        }
    }
}

impl Frame {
    /// Goes back to the circumstances of code that was put off.
    pub fn resume(&mut self, earlier: Self) {
        *self = Self { depth: self.depth, ..earlier };
    }
}

/// Anything that works on an analysis. Each method runs `body` in a frame of its own, and gives the default
/// value if a limit has been passed.
pub trait Scoped<'a>: Sized {
    fn analysis(&mut self) -> &mut Analysis<'a>;

    fn nested<T: Default>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let analysis = self.analysis();
        if analysis.frame.depth >= limits::DEPTH {
            analysis.exceed(Exceeded::Nesting);
        }
        if !analysis.spend(cost::STEP) {
            return T::default();
        }
        let outer = analysis.frame.clone();
        analysis.frame.depth += 1;
        let result = body(self);
        self.analysis().frame = outer;
        result
    }

    /// One step further along the route.
    fn via<T: Default>(&mut self, step: Step, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nested(|this| {
            let frame = &mut this.analysis().frame;
            frame.route = frame.route.then(step);
            body(this)
        })
    }

    /// As one round of a loop that stands for `times` rounds.
    fn in_round<T: Default>(&mut self, times: Times, items: Items, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nested(|this| {
            this.analysis().begin_round(times, items);
            body(this)
        })
    }

    /// Under the rules for `script`'s origin, unless the script keeps calling itself.
    fn in_script<T: Default>(&mut self, script: &Script, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nested(|this| {
            if !this.analysis().enter_script(script) {
                return T::default();
            }
            let start = this.analysis().bookmark();
            let result = body(this);
            this.analysis().leave_script(script, &start);
            result
        })
    }

    /// On a compute node.
    fn in_job<T: Default>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nested(|this| {
            Rc::make_mut(&mut this.analysis().frame.place).job = true;
            body(this)
        })
    }

    /// With the process that a login to `[user@]host` starts.
    fn on_host<T: Default>(&mut self, destination: &str, body: impl FnOnce(&mut Self, Process) -> T) -> T {
        self.over_ssh(&Request::new(destination, []), body)
    }

    /// The same where the command line says more about the destination.
    fn over_ssh<T: Default>(&mut self, request: &Request, body: impl FnOnce(&mut Self, Process) -> T) -> T {
        let analysis = self.analysis();
        let destination = analysis.resolve(request);
        let place = analysis.frame.place.hop(&request.host, destination);
        self.in_place(place, body)
    }

    /// With the process that a login to `place` starts.
    fn in_place<T: Default>(&mut self, place: Place, body: impl FnOnce(&mut Self, Process) -> T) -> T {
        self.nested(|this| {
            let analysis = this.analysis();
            analysis.spend(cost::HOST);
            analysis.frame.place = Rc::new(place);
            analysis.frame.mounts = Rc::default();
            let home = analysis.home(&Variables::default());
            body(this, Process::starting_in(&home))
        })
    }
}

impl<'a> Scoped<'a> for Analysis<'a> {
    fn analysis(&mut self) -> &mut Self {
        self
    }
}
