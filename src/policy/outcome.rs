//! What an evaluation yields beyond its findings, and the bookkeeping for the ledger that goes into it.

use super::context::{Context, Violation};
use super::values::Action;
use crate::model::effect::Effect;
use crate::model::verdict::{Finding, Verdict};
use crate::records::ledger::{Charge, Entry};

/// What an evaluation yields.
#[derive(Default)]
pub struct Outcome {
    /// The strictest first.
    pub findings: Vec<Finding>,
    /// Those that the user has lifted.
    pub lifted: Vec<Finding>,
    /// Those that an exception covers.
    pub excepted: Vec<Finding>,
    /// What the ledger is to record if the call goes ahead.
    pub charges: Vec<Charge>,
    /// Whether any check has looked at the ledger.
    pub reads_ledger: bool,
    /// Whether a budget that stops submissions would be void without the ledger.
    pub relies_on_ledger: bool,
    /// Whether a budget of hours has no room, which ended jobs may give back.
    pub lacks_hours: bool,
    /// Milliseconds for which the gate is to hold a query back.
    pub wait: u64,
    /// The subjects of the warnings that are given only once.
    pub told: Vec<String>,
}

impl Outcome {
    /// The finding for a ledger that cannot be read or written.
    pub fn without_ledger(&self, error: &std::io::Error) -> Finding {
        let instead = "tell the user. They can make room there, let a sandbox write there, or move the ledger by setting XDG_STATE_HOME before the client starts.";
        let verdict = if self.relies_on_ledger { Verdict::Deny } else { Verdict::Warn };
        let fact = format!("the ledger cannot be used, so budgets and polling cannot be counted: {error}");
        Finding { verdict, ..Finding::failure("guard.error", &fact, instead) }
    }
}

impl Context<'_> {
    /// Notes this place's entries for `cluster`, unless another file of that cluster already has.
    pub fn charge(&self, cluster: &str, entries: &[(&Effect, Entry)]) {
        let mut all = self.evaluation.entries.borrow_mut();
        if !all.iter().any(|(charge, place, _)| charge.cluster == cluster && place == self.place) {
            for (effect, entry) in entries {
                let charge = Charge { cluster: cluster.to_owned(), entry: entry.clone() };
                all.push((charge, self.place.clone(), self.meets_gate(effect)));
            }
        }
    }

    /// The sum of `amount` over the call's entries for `cluster`, in every place so far.
    pub fn charged(&self, cluster: &str, amount: impl Fn(&Entry) -> f64) -> f64 {
        let all = self.evaluation.entries.borrow();
        all.iter()
            .filter(|(charge, ..)| charge.cluster == cluster)
            .map(|(charge, ..)| amount(&charge.entry))
            .sum()
    }

    /// Notes that budgets with these actions of their own count the call's submissions.
    pub fn rely_on_ledger(&self, mut actions: impl Iterator<Item = Option<Action>>) {
        let stops = |chosen| {
            self.action(&Violation { rule: "jobs.budget", chosen, ..Violation::default() }).verdict().stops()
        };
        self.evaluation.outcome.borrow_mut().relies_on_ledger |= self.is_enforced() && actions.any(stops);
    }
}
