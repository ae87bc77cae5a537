//! Copies that may have failed, and the deletes that do not wait for them.
//!
//! A program says which trees it copies, moves or packs whole. The language that ran it knows on which paths it has
//! failed, and notes the trees in the [`Process`] of those paths alone.

use std::rc::Rc;

use super::{Analysis, Process, union};
use crate::host::machine::Entry;
use crate::model::effect::{Hazard, Kind, Target};
use crate::model::path;
use crate::model::text::{Mark, PartlyKnown};

/// More failed copies than this on one path are forgotten, oldest first.
const MOST_KEPT: usize = 16;

/// A tree of which a program has taken everything.
#[derive(Clone, PartialEq)]
pub struct Copied {
    host: Option<String>,
    tree: Rc<str>,
    program: Rc<str>,
}

impl Analysis<'_> {
    /// Notes that the program in hand saves all of `source`. What the call has made itself, it can make again.
    pub fn note_copy(&mut self, process: &Process, source: &str) {
        let source = process.absolute(source);
        let tree = path::swept_directory(&source);
        let is_whole = !source.holds(Mark::Found) && !path::looks_like_file(tree);
        let Some((argv, _)) = self.frame.route.commands().next() else { return };
        let program = path::base_name(&argv[0]).into();
        if is_whole && !self.is_new(tree) && self.entry_at(process, tree) != Some(Entry::File) {
            self.copies.push(Copied { host: self.frame.place.host.clone(), tree: tree.into(), program });
        }
    }

    /// A point from which [`Self::settle_copies`] counts.
    pub fn copies_so_far(&self) -> usize {
        self.copies.len()
    }

    /// Tells `process` how the copies made `since` then have ended.
    pub fn settle_copies(&self, since: usize, process: &mut Process, may_have_failed: bool) {
        let latest = &self.copies[since.max(self.copies.len().saturating_sub(MOST_KEPT))..];
        if latest.is_empty() {
            return;
        }
        let is_settled =
            |old: &Copied| latest.iter().any(|new| (&new.host, &new.tree) == (&old.host, &old.tree));
        let earlier = process.unsaved.iter().rev().take(MOST_KEPT).rev().filter(|old| !is_settled(old));
        let failed = if may_have_failed { latest } else { &[] };
        process.unsaved = union(earlier.cloned().collect(), failed.iter().cloned()).into();
    }

    pub(super) fn check_saved(&mut self, process: &Process, target: &Target) {
        let taken = path::swept_directory(&target.path);
        let is_taken = |copy: &&Copied| copy.host == self.frame.place.host && *copy.tree == *taken;
        if let Some(copy) = process.unsaved.iter().find(is_taken)
            && !target.path.holds(Mark::Found)
        {
            let what = format!("delete all of {taken}, even if the `{}` before it has failed", copy.program);
            self.emit(Kind::Hazard(Hazard::DeleteUnsaved, what));
        }
    }
}

impl Process {
    /// Notes that a test has looked at `words`. One that is not only about a copy's source may be the check of it.
    pub fn assume_checked(&mut self, words: &[String]) {
        if !self.unsaved.is_empty() {
            let is_named = |copy: &&Copied| words.iter().any(|word| self.absolute(word) == *copy.tree);
            self.unsaved = self.unsaved.iter().filter(is_named).cloned().collect();
        }
    }
}
