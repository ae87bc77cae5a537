//! The ledger: each submission and query of one user, kept apart by cluster.

mod disk;
mod entry;
mod totals;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;

pub use disk::OnDisk;
pub use entry::{Entry, Event};
pub use totals::{Totals, Usage};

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

    /// Totals that take in at least the entries that are later than `since`.
    fn totals(&self, cluster: &str, since: Moment) -> io::Result<Cow<'_, Totals>> {
        Totals::of(|visit| self.read(cluster, since, visit)).map(Cow::Owned)
    }
}

/// For `replay` and `[[test]]`s. Charges are added in the order of their calls.
#[derive(Default)]
pub struct InMemory {
    /// Each with the latest time up to it, so that old ones need not be looked at.
    charges: Vec<(Moment, Charge)>,
    totals: BTreeMap<String, Totals>,
}

impl InMemory {
    pub const EMPTY: &Self = &Self { charges: Vec::new(), totals: BTreeMap::new() };

    pub fn add(&mut self, charge: Charge) {
        self.totals.entry(charge.cluster.clone()).or_default().insert(&charge.entry);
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

    fn totals(&self, cluster: &str, _: Moment) -> io::Result<Cow<'_, Totals>> {
        Ok(self.totals.get(cluster).map_or(Cow::Owned(Totals::default()), Cow::Borrowed))
    }
}
