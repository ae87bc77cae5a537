//! What every language shares: values, branches, loops, files and the work budget.
//!
//! An [`Analysis`] is one walk through one tool call. It collects the effects, and knows the circumstances of
//! the code in hand. A language's interpreter keeps its own variables, implements [`Interpreter`], and gets
//! branches and loops from here, so that they mean the same in every language.

mod background;
mod budget;
mod copies;
pub mod credentials;
mod files;
mod flow;
mod frame;
mod hosts;
mod jobs;
mod listings;
mod loops;
mod names;
mod process;
mod repetition;
mod scripts;
mod values;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

pub use budget::cost;
pub use flow::{Flow, Interpreter, Jump, Outcome};
pub use frame::{Frame, Scoped};
pub use loops::{Ends, Item, Loops};
pub use names::Names;
pub use process::{Process, Variable, Variables, directories};
pub use repetition::{Bookmark, Items, Submission};
pub use scripts::{Edit, Script};
pub use values::{MOST_VALUES, OneOf, Value, Values, combinations, union};

use crate::host::machine::Machine;
use crate::model::effect::{Effect, Kind, Place, Unknown};
use crate::model::limits::Exceeded;
use crate::model::secrets::Secrets;
use crate::model::site::Site;
use crate::model::text::{Mark, PartlyKnown};

/// What the analysis is told about where a call runs.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub site: &'a Site,
    pub machine: &'a dyn Machine,
    /// Globs on the names that the policy singles out. Where values are summed up, these are kept apart.
    pub guarded_names: &'a dyn Fn() -> Vec<String>,
    /// How many cores the call is confined to on this machine, if it is.
    pub cores: &'a dyn Fn() -> Option<u64>,
    /// Divides the work that may be spent on being exact. It is 1 except in fuzzing.
    pub haste: u64,
}

#[derive(Default)]
pub struct Report {
    pub effects: Vec<Effect>,
    /// The limit that cut the analysis short, if one did.
    pub exceeded: Option<Exceeded>,
    /// The values that were given to a secret's name.
    pub secrets: Secrets,
    /// The text of the commands and scripts that were followed.
    pub code: Vec<Rc<str>>,
    /// Whether work is left running on this machine.
    pub leaves_work: bool,
    /// What later calls need to know, by its subject.
    pub notes: BTreeMap<String, String>,
}

pub struct Analysis<'a> {
    pub setting: Setting<'a>,
    pub frame: Frame,
    pub report: Report,
    /// Where the latest shell was left waiting for keys, as after `ssh HOST` or `srun --pty bash`.
    pub prompt: Option<Rc<Place>>,
    /// Text that waits in a terminal multiplexer's pane or buffer, by host and name.
    pub terminals: BTreeMap<(Option<String>, String), String>,
    pub python: super::python::Sources,
    budget: budget::Budget,
    files: files::Files,
    hosts: hosts::Hosts,
    listings: listings::Listings,
    copies: Vec<copies::Copied>,
    scripts: scripts::Scripts,
    history: repetition::History,
    calls: flow::Calls,
    guarded_names: OnceCell<values::GuardedNames>,
}

/// A point to which the effects, and the files that they have made, can be taken back.
pub struct Snapshot {
    checkpoint: repetition::Checkpoint,
    files: files::Files,
    copies: Vec<copies::Copied>,
}

impl<'a> Analysis<'a> {
    pub fn new(setting: Setting<'a>) -> Self {
        let (frame, report, terminals, budget, files, listings) = Default::default();
        let (copies, scripts, history, calls, guarded_names) = Default::default();
        Self {
            setting,
            frame,
            report,
            prompt: None,
            hosts: hosts::Hosts::default(),
            terminals,
            python: Default::default(),
            budget,
            files,
            listings,
            copies,
            scripts,
            history,
            calls,
            guarded_names,
        }
    }

    pub fn snapshot(&mut self) -> Snapshot {
        self.spend(self.files.len());
        Snapshot { checkpoint: self.checkpoint(), files: self.files.clone(), copies: self.copies.clone() }
    }

    pub fn restore(&mut self, Snapshot { checkpoint, mut files, copies }: Snapshot) {
        self.roll_back(checkpoint);
        files.changes = self.files.changes + 1;
        (self.files, self.copies) = (files, copies);
    }

    pub fn emit(&mut self, kind: Kind) {
        if matches!(kind, Kind::Run(_) | Kind::Read(_)) {
            self.settle_submissions();
        }
        if self.spend(cost::of_effect(&kind)) {
            let Frame { ref place, ref route, times, on_disk, on_path, amends, hands_over, .. } = self.frame;
            let (place, route) = (Rc::clone(place), route.clone());
            self.report.effects.push(Effect {
                kind,
                place,
                route,
                times,
                on_disk,
                on_path,
                amends,
                hands_over,
            });
        }
    }

    /// Records that `code`, described by `what`, is about to run unread.
    pub fn unreadable(&mut self, what: &str, code: &str) {
        let downloaded = code.holds(Mark::Download);
        self.emit(Kind::Unknown(if downloaded { Unknown::Download } else { Unknown::Code(what.to_owned()) }));
    }
}
