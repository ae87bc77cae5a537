//! Running totals of a ledger, which say what any window holds without a look at its entries.

use std::ops::{Add, Sub};

use super::{Entry, Event};
use crate::host::clock::Moment;

/// No amount is larger, so that an unlimited one can be taken off again.
const MOST: f64 = 1e9;

/// Submissions, queries, and hours of GPUs, of CPUs and of nodes.
#[derive(Clone, Copy, Default)]
pub struct Usage(pub [f64; 5]);

/// In order of time, all that was used up to each moment.
type Steps = Vec<(Moment, Usage)>;

#[derive(Clone, Default)]
pub struct Totals {
    by_label: Vec<(Vec<u8>, Steps)>,
    /// What is wrong with the records, each with the way to mend it.
    pub flaws: Vec<String>,
}

impl Usage {
    pub fn of(entry: &Entry) -> Self {
        let hours = |size: f32| {
            if size > 0.0 && entry.minutes != 0.0 {
                f64::from(entry.minutes) * f64::from(size) / 60.0
            } else {
                0.0
            }
        };
        let count = f64::from(entry.count);
        match entry.event {
            Event::Query => Self([0.0, count, 0.0, 0.0, 0.0]),
            Event::Accepted | Event::Call => Self::default(),
            Event::Submission | Event::Settled => {
                Self([count, 0.0, hours(entry.gpus), hours(entry.cpus), hours(entry.nodes)])
            }
        }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|measure| self.0[measure] + other.0[measure].clamp(-MOST, MOST)))
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|measure| self.0[measure] - other.0[measure]))
    }
}

impl Totals {
    /// The totals of the entries that `read` visits, in any order.
    pub(super) fn of<E>(
        read: impl FnOnce(&mut dyn FnMut(&Entry)) -> Result<Vec<String>, E>,
    ) -> Result<Self, E> {
        let (mut totals, mut settled) = (Self::default(), std::collections::BTreeSet::new());
        let flaws = read(&mut |entry| {
            // Two gates may have asked about the same job.
            if entry.event != Event::Settled || settled.insert((entry.time, entry.key)) {
                totals.of_label(&entry.label).push((entry.time, Usage::of(entry)));
            }
        })?;
        for (_, steps) in &mut totals.by_label {
            steps.sort_by_key(|(time, _)| *time);
            let mut sum = Usage::default();
            for (_, usage) in steps {
                sum = sum + *usage;
                *usage = sum;
            }
        }
        Ok(Self { flaws, ..totals })
    }

    /// Adds an entry, which is quick if few are later than it.
    pub(super) fn insert(&mut self, entry: &Entry) {
        let steps = self.of_label(&entry.label);
        let place = steps.partition_point(|(time, _)| *time <= entry.time);
        steps.insert(place, (entry.time, up_to(steps, entry.time)));
        steps[place..].iter_mut().for_each(|(_, sum)| *sum = *sum + Usage::of(entry));
    }

    fn of_label(&mut self, label: &[u8]) -> &mut Steps {
        let place = self.by_label.iter().position(|(known, _)| known == label).unwrap_or_else(|| {
            self.by_label.push((label.to_vec(), Vec::new()));
            self.by_label.len() - 1
        });
        &mut self.by_label[place].1
    }

    /// What the entries with a `selected` label have used after any moment.
    pub fn after(&self, selected: impl Fn(&[u8]) -> bool) -> impl Fn(Moment) -> Usage {
        let counted = Vec::from_iter(self.by_label.iter().filter(|(label, _)| selected(label)));
        move |moment| {
            let each = counted.iter().map(|(_, steps)| up_to(steps, Moment::MAX) - up_to(steps, moment));
            each.fold(Usage::default(), Add::add)
        }
    }
}

fn up_to(steps: &[(Moment, Usage)], moment: Moment) -> Usage {
    let before = &steps[..steps.partition_point(|(time, _)| *time <= moment)];
    before.last().map_or_else(Usage::default, |(_, sum)| *sum)
}
