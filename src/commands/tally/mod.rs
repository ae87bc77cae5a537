//! What `replay` and `report` share: counting verdicts, and showing the counts as text or as a page.

pub mod page;
mod table;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::verdict::Verdict;
pub use table::{Row, Table};

/// Calls by their verdict, those that passed aside.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub deny: u64,
    pub ask: u64,
    pub warn: u64,
}

pub type CountsBy = BTreeMap<String, Counts>;

impl Counts {
    pub fn add(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Deny => self.deny += 1,
            Verdict::Ask => self.ask += 1,
            Verdict::Warn => self.warn += 1,
            Verdict::Pass => {}
        }
    }

    pub fn each(self) -> [(Verdict, u64); 3] {
        [(Verdict::Deny, self.deny), (Verdict::Ask, self.ask), (Verdict::Warn, self.warn)]
    }

    pub fn stops(self) -> u64 {
        self.deny + self.ask
    }

    pub fn total(self) -> u64 {
        self.stops() + self.warn
    }
}

/// The entries of `counts`, those that stopped the most first.
pub fn ranked(counts: &CountsBy) -> Vec<(&str, Counts)> {
    let mut all: Vec<_> = counts.iter().map(|(name, counts)| (name.as_str(), *counts)).collect();
    all.sort_by_key(|(_, counts)| std::cmp::Reverse((counts.stops(), counts.warn)));
    all
}

/// Such as `from 2026-11-02 to 2026-11-04`, for anything that is kept by day.
pub fn period<T>(days: &BTreeMap<String, T>) -> Option<String> {
    let (first, last) = days.keys().next().zip(days.keys().next_back())?;
    Some(if first == last { format!("on {first}") } else { format!("from {first} to {last}") })
}
