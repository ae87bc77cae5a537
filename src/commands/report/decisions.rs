//! What an administrator decides on: whom each rule and each named limit stops, and how that is changing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::line::{Finding, Record};
use super::summary::at;
use crate::commands::tally::Counts;
use crate::host::clock;
use crate::model::secrets::Secrets;
use crate::policy::audience::Day;

/// How often one rule must have stopped one person before it is worth a look.
pub const REPEATED: u64 = 3;

/// The stops by each rule and limit.
#[derive(Default)]
pub struct Tally(BTreeMap<(String, Option<String>), Stopped>);

#[derive(Default)]
struct Stopped {
    counts: Counts,
    audit_only: u64,
    by_day: BTreeMap<String, u64>,
    by_user: BTreeMap<String, Stops>,
}

#[derive(Serialize)]
pub struct Decision {
    pub rule: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
    pub users: u64,
    /// Those that it denied or asked about, or would have.
    pub calls: u64,
    /// The part of `calls` that was only recorded.
    pub audit_only: u64,
    /// The calls in the first and in the second half of the period, unless that is a single day.
    pub trend: Option<[u64; 2]>,
    #[serde(skip)]
    pub counts: Counts,
}

/// How one rule or limit has stopped one person.
#[derive(Default, Serialize)]
pub struct Stops {
    pub user: String,
    pub rule: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
    pub stops: u64,
    #[serde(serialize_with = "as_text")]
    pub days: Vec<Day>,
    pub example: Option<String>,
}

fn as_text<S: serde::Serializer>(days: &[Day], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(days.iter().map(Day::to_string))
}

impl Tally {
    pub fn add(&mut self, record: &Record<'_>, user: &str, finding: &Finding<'_>) {
        let stopped = self.0.entry((finding.rule.to_string(), finding.limit.clone())).or_default();
        stopped.counts.add(finding.verdict);
        stopped.audit_only += u64::from(!finding.enforced);
        *at(&mut stopped.by_day, record.day()) += 1;
        let stops = at(&mut stopped.by_user, user);
        stops.stops += 1;
        if let Ok(day) = record.day().parse()
            && let Err(place) = stops.days.binary_search(&day)
        {
            stops.days.insert(place, day);
        }
        if stops.example.is_none() {
            stops.example = finding.fact().map(|fact| Secrets::default().shown(&fact, 200));
        }
    }

    /// The decisions, those that concern the most people first, and the people who are stopped again and again.
    /// `period` is the first and the last day of all that was read.
    pub fn finish(self, period: [&str; 2]) -> (Vec<Decision>, Vec<Stops>) {
        let number = |day: &str| day.parse().map_or(0, Day::start) / clock::DAY;
        let [first, last] = period.map(number);
        let (mut decisions, mut repeated) = (Vec::new(), Vec::new());
        for ((rule, limit), Stopped { counts, audit_only, by_day, by_user }) in self.0 {
            // The middle one of an odd number of days belongs to neither half.
            let half = |side| -> u64 {
                let within = by_day.iter().filter(|(day, _)| (2 * number(day)).cmp(&(first + last)) == side);
                within.map(|(_, calls)| calls).sum()
            };
            let trend =
                (first < last).then(|| [std::cmp::Ordering::Less, std::cmp::Ordering::Greater].map(half));
            let (users, calls) = (by_user.len() as u64, counts.stops());
            let often = by_user.into_iter().filter(|(_, stops)| stops.stops >= REPEATED);
            repeated.extend(often.map(|(user, stops)| Stops {
                user,
                rule: rule.clone(),
                limit: limit.clone(),
                ..stops
            }));
            decisions.push(Decision { rule, limit, users, calls, audit_only, trend, counts });
        }
        decisions.sort_by_key(|decision| Reverse((decision.users, decision.calls)));
        repeated.sort_by(|a, b| (b.stops, &a.user).cmp(&(a.stops, &b.user)));
        (decisions, repeated)
    }
}
