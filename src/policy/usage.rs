//! How much of a budget is used, and when there will be room in it.

use super::schema::Budget;
use super::values::selection;
use crate::host::clock::{Moment, SECOND};
use crate::records::ledger::{Totals, Usage};

/// Sums of hours are not exact, and a request that fits to the last digit must pass.
const ROUNDING: f64 = 1e-6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Submissions,
    Queries,
    GpuHours,
    CpuHours,
    NodeHours,
}

impl Measure {
    pub const ALL: [Self; 5] =
        [Self::Submissions, Self::Queries, Self::GpuHours, Self::CpuHours, Self::NodeHours];

    /// Its key in a policy, after `max_`.
    pub fn key(self) -> &'static str {
        ["submissions", "queries", "gpu_hours", "cpu_hours", "node_hours"][self as usize]
    }

    pub fn is_hours(self) -> bool {
        !matches!(self, Self::Submissions | Self::Queries)
    }

    /// Such as "1 query" or "2.5 GPU hours".
    pub fn show(self, amount: f64) -> String {
        const UNITS: [[&str; 2]; 5] = [
            ["submission", "submissions"],
            ["query", "queries"],
            ["GPU hour", "GPU hours"],
            ["CPU hour", "CPU hours"],
            ["node hour", "node hours"],
        ];
        let number = if amount.is_finite() { rounded(amount).to_string() } else { "unlimited".to_owned() };
        format!("{number} {}", UNITS[self as usize][usize::from(number != "1")])
    }
}

pub fn rounded(amount: f64) -> f64 {
    (amount.max(0.0) * 100.0).round() / 100.0
}

pub fn fits(amount: f64, most: f64) -> bool {
    amount <= most * (1.0 + ROUNDING) + ROUNDING
}

impl Usage {
    pub fn get(&self, measure: Measure) -> f64 {
        self.0[measure as usize]
    }
}

impl Budget {
    pub fn bounds(&self) -> impl Iterator<Item = (Measure, f64)> {
        let [submissions, queries] =
            [self.max_submissions, self.max_queries].map(|most| most.map(|most| most as f64));
        let all = [submissions, queries, self.max_gpu_hours, self.max_cpu_hours, self.max_node_hours];
        Measure::ALL.into_iter().zip(all).filter_map(|(measure, most)| Some((measure, most?)))
    }

    /// When the window that ends `now` starts.
    pub fn start(&self, now: Moment) -> Moment {
        now.saturating_sub(self.per.seconds.saturating_mul(SECOND))
    }

    pub fn used(&self, totals: &Totals, now: Moment) -> Usage {
        totals.after(|label| self.selects(label))(self.start(now))
    }

    /// How many milliseconds it takes until no more than `allowed` is used.
    pub fn wait(&self, totals: &Totals, now: Moment, measure: Measure, allowed: f64) -> u64 {
        let after = totals.after(|label| self.selects(label));
        let (mut too_soon, mut enough) = (0, u64::MAX / 2);
        while too_soon + 1 < enough {
            let middle = too_soon.midpoint(enough);
            *if fits(after(self.start(now + middle)).get(measure), allowed) {
                &mut enough
            } else {
                &mut too_soon
            } = middle;
        }
        enough
    }

    /// Whether it counts the entries that have this label. A damaged record has none, and counts in all.
    pub fn selects(&self, label: &[u8]) -> bool {
        let label = String::from_utf8_lossy(label);
        let mut fields = [&self.program, &self.partition, &self.qos].into_iter().zip(label.split('\t'));
        label.is_empty()
            || (fields
                .all(|(globs, names)| globs.is_empty() || names.split(',').any(|name| globs.selects(name)))
                && self.audience().takes_account(label.split('\t').nth(3)))
    }

    /// Such as ` per 1h in partition gpu`.
    pub fn scope(&self) -> String {
        format!(
            " per {}{}{}",
            self.per.written,
            selection(&self.partition, &self.qos, &self.program),
            self.audience()
        )
    }
}
