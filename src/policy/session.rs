//! What a check may know beyond the one call: earlier calls, grants and the gate.

use crate::host::clock::Moment;
use crate::model::effect::Place;
use crate::model::verdict::Finding;
use crate::records::ledger::{InMemory, Ledger};

pub trait Session {
    fn ledger(&self) -> &dyn Ledger;
    fn now(&self) -> Moment;

    /// Whether the call is a program that has reached the gate, and not a tool call.
    fn is_at_gate(&self) -> bool {
        false
    }

    /// Whether the call is a command that has come over ssh.
    fn is_far(&self) -> bool {
        false
    }

    /// Whether the gate stands in for `program` when the call starts.
    fn has_gate(&self, _program: &str) -> bool {
        false
    }

    /// Whether a command that ssh sends to `place` meets a gate there.
    fn has_far_side(&self, _place: &Place) -> bool {
        false
    }

    /// Whether what the agent is told once is remembered.
    fn keeps_notes(&self) -> bool {
        false
    }

    /// Whether the user has lifted `finding`.
    fn is_lifted(&self, _finding: &Finding) -> bool {
        false
    }

    /// The finding that `stanchion allow` would lift with this id.
    fn refusal(&self, _id: &str) -> Option<Finding> {
        None
    }
}

/// A session that exists only in memory, with no gate and no grants.
pub struct Recalled<'a> {
    pub ledger: &'a InMemory,
    pub now: Moment,
}

impl Recalled<'_> {
    /// For a call that is judged on its own.
    pub const BLANK: &'static Recalled<'static> = &Recalled { ledger: InMemory::EMPTY, now: 0 };
}

impl Session for Recalled<'_> {
    fn ledger(&self) -> &dyn Ledger {
        self.ledger
    }

    fn now(&self) -> Moment {
        self.now
    }
}
