//! The ledger: each submission and query of one user, kept apart by cluster.

mod disk;
mod entry;

use std::io;

pub use disk::OnDisk;
pub use entry::{Entry, Event};

use crate::host::clock::Moment;

pub const DIRECTORY: &str = "ledger";

/// An entry, and the cluster whose ledger takes it.
#[derive(Clone, Debug)]
pub struct Charge {
    pub cluster: String,
    pub entry: Entry,
}

pub trait Ledger {
    /// Visits the entries that are later than `since`, in no order. Returns what is wrong with the records,
    /// each with the way to mend it.
    fn read(&self, cluster: &str, since: Moment, visit: &mut dyn FnMut(&Entry)) -> io::Result<Vec<String>>;
}

/// For `replay` and `[[test]]`s. Charges are added in the order of their calls.
#[derive(Default)]
pub struct InMemory {
    /// Each with the latest time up to it, so that old ones need not be looked at.
    charges: Vec<(Moment, Charge)>,
}

impl InMemory {
    pub const EMPTY: &Self = &Self { charges: Vec::new() };

    pub fn add(&mut self, charge: Charge) {
        let latest = self.charges.last().map_or(0, |(latest, _)| *latest);
        self.charges.push((latest.max(charge.entry.time), charge));
    }
}

impl Ledger for InMemory {
    fn read(&self, cluster: &str, since: Moment, visit: &mut dyn FnMut(&Entry)) -> io::Result<Vec<String>> {
        for (_, charge) in self.charges.iter().rev().take_while(|(latest, _)| *latest > since) {
            if charge.cluster == cluster && charge.entry.time > since {
                visit(&charge.entry);
            }
        }
        Ok(Vec::new())
    }
}
