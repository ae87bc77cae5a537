//! The counts that every form of the report is made from. Its fields are the report's JSON.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde::Serialize;

use super::line::{Finding, Line, Record};
use crate::model::secrets::Secrets;
use crate::model::verdict::Verdict;
use crate::policy::values::names_rule;

/// How often one rule must have stopped one person before it is worth a look.
pub const REPEATED: u64 = 3;

pub struct Selection {
    /// A time in RFC 3339, without its zone, so that it compares as text.
    pub since: Option<String>,
    pub users: Vec<String>,
    pub rules: Vec<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub deny: u64,
    pub ask: u64,
    pub warn: u64,
}

pub type CountsBy = BTreeMap<String, Counts>;

#[derive(Serialize)]
pub struct Summary {
    /// Distinct records, those of calls that passed included.
    pub records: u64,
    pub duplicates: u64,
    pub damaged: u64,
    pub other_lines: u64,
    /// The files that were found and could not be read, each with the reason.
    pub unread: Vec<String>,
    /// A call counts once, under its strictest finding. In `by_rule` it counts once for each rule.
    pub verdicts: Counts,
    pub by_user: CountsBy,
    pub by_rule: CountsBy,
    pub by_host: CountsBy,
    pub by_day: CountsBy,
    /// The part of `by_rule` that was only recorded.
    pub audit_only: CountsBy,
    /// Calls that went ahead only because of audit mode.
    pub would_stop: u64,
    pub repeated: Vec<Stops>,
    pub exceptions: Vec<Uses>,
    pub grants: Vec<Uses>,
    #[serde(skip)]
    tallies: Tallies,
    #[serde(skip)]
    selection: Selection,
}

#[derive(Default)]
struct Tallies {
    seen: HashSet<u64>,
    /// One copy of each day's name, which many people's stops share.
    days: HashSet<Rc<str>>,
    /// By user and rule.
    stops: HashMap<[String; 2], Stops>,
    /// By user, rule and id.
    exceptions: BTreeMap<[String; 3], Uses>,
    grants: BTreeMap<[String; 3], Uses>,
}

/// How one rule has stopped one person.
#[derive(Default, Serialize)]
pub struct Stops {
    pub user: String,
    pub rule: String,
    pub stops: u64,
    pub days: Vec<Rc<str>>,
    pub example: Option<String>,
}

/// How one person has used one exception, or their grants for one rule.
#[derive(Default, Serialize)]
pub struct Uses {
    pub user: String,
    pub rule: String,
    pub uses: u64,
    pub last_day: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

impl Counts {
    fn add(&mut self, verdict: Verdict) {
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
}

/// The entries of `counts`, those that stopped the most first.
pub fn ranked(counts: &CountsBy) -> Vec<(&str, Counts)> {
    let mut all: Vec<_> = counts.iter().map(|(name, counts)| (name.as_str(), *counts)).collect();
    all.sort_by_key(|(_, counts)| std::cmp::Reverse((counts.stops(), counts.warn)));
    all
}

/// The value at `key`. Unlike `entry`, it copies the key only if it is new.
fn at<'m, T: Default>(map: &'m mut BTreeMap<String, T>, key: &str) -> &'m mut T {
    if !map.contains_key(key) {
        map.insert(key.to_owned(), T::default());
    }
    map.get_mut(key).expect("it has just been inserted")
}

impl Summary {
    pub fn new(selection: Selection) -> Self {
        let (unread, verdicts, by_user, by_rule, by_host, by_day, audit_only) = Default::default();
        let (repeated, exceptions, grants, tallies) = Default::default();
        Self {
            records: 0,
            duplicates: 0,
            damaged: 0,
            other_lines: 0,
            would_stop: 0,
            unread,
            verdicts,
            by_user,
            by_rule,
            by_host,
            by_day,
            audit_only,
            repeated,
            exceptions,
            grants,
            tallies,
            selection,
        }
    }

    pub fn count(&mut self, line: Line<'_>) {
        match line {
            Line::Damaged => self.damaged += 1,
            Line::Foreign => self.other_lines += 1,
            Line::Record(record) if !self.selection.takes(record) => {}
            Line::Record(record) if !self.tallies.seen.insert(record.identity()) => self.duplicates += 1,
            Line::Record(record) => {
                self.records += 1;
                self.count_findings(record);
                self.count_uses(record);
            }
        }
    }

    fn count_findings(&mut self, record: &Record<'_>) {
        let findings = self.selection.strictest_of_each_rule(&record.findings);
        let (Some(verdict), user) = (findings.first().map(|finding| finding.verdict), &record.who()) else {
            return;
        };
        self.verdicts.add(verdict);
        at(&mut self.by_user, user).add(verdict);
        at(&mut self.by_host, &record.host).add(verdict);
        at(&mut self.by_day, record.day()).add(verdict);
        let was_stopped = record.findings.iter().any(|finding| finding.enforced && finding.verdict.stops());
        self.would_stop += u64::from(verdict.stops() && !was_stopped);
        for finding in findings {
            at(&mut self.by_rule, &finding.rule).add(finding.verdict);
            if !finding.enforced {
                at(&mut self.audit_only, &finding.rule).add(finding.verdict);
            }
            if finding.verdict.stops() {
                let stops =
                    self.tallies.stops.entry([user.to_string(), finding.rule.to_string()]).or_default();
                stops.stops += 1;
                let day = self.tallies.days.get(record.day()).cloned().unwrap_or_else(|| record.day().into());
                if let Err(at) = stops.days.binary_search(&day) {
                    stops.days.insert(at, Rc::clone(&day));
                    self.tallies.days.insert(day);
                }
                stops.example =
                    stops.example.take().or_else(|| Some(Secrets::default().shown(&finding.fact()?, 200)));
            }
        }
    }

    fn count_uses(&mut self, record: &Record<'_>) {
        // The record of `stanchion allow` itself is the making of a grant, and no use of it.
        let uses_of_grant = u64::from(record.client != "allow");
        let lists = [
            (&record.excepted, &mut self.tallies.exceptions, 1),
            (&record.lifted, &mut self.tallies.grants, uses_of_grant),
        ];
        for (findings, tally, count) in lists {
            for finding in self.selection.strictest_of_each_rule(findings) {
                let exception = finding.exception.clone().unwrap_or_default();
                let uses =
                    tally.entry([record.who().into(), finding.rule.to_string(), exception.id]).or_default();
                uses.uses += count;
                if *uses.last_day <= *record.day() {
                    (uses.last_day, uses.until) = (record.day().to_owned(), exception.until);
                }
                if !exception.reason.is_empty() {
                    uses.reason = exception.reason;
                }
            }
        }
    }

    /// Turns the tallies into lists, the largest first.
    pub fn finish(&mut self) {
        let Tallies { stops, exceptions, grants, .. } = std::mem::take(&mut self.tallies);
        let often = stops.into_iter().filter(|(_, stops)| stops.stops >= REPEATED);
        self.repeated = often.map(|([user, rule], stops)| Stops { user, rule, ..stops }).collect();
        self.repeated.sort_by(|a, b| (b.stops, &a.user, &a.rule).cmp(&(a.stops, &b.user, &b.rule)));
        [self.exceptions, self.grants] = [exceptions, grants].map(|tally| {
            let mut list: Vec<_> =
                tally.into_iter().map(|([user, rule, id], uses)| Uses { user, rule, id, ..uses }).collect();
            list.sort_by_key(|uses| std::cmp::Reverse(uses.uses));
            list
        });
    }
}

impl Selection {
    fn takes(&self, record: &Record<'_>) -> bool {
        let mut findings = record.findings.iter().chain(&record.lifted).chain(&record.excepted);
        self.since.as_deref().is_none_or(|since| record.time >= since)
            && (self.users.is_empty() || self.users.iter().any(|user| record.is_of(user)))
            && (self.rules.is_empty() || findings.any(|finding| self.takes_rule(&finding.rule)))
    }

    fn takes_rule(&self, id: &str) -> bool {
        self.rules.is_empty() || self.rules.iter().any(|name| names_rule(name, id))
    }

    /// The strictest comes first.
    fn strictest_of_each_rule<'f, 'l>(&self, findings: &'f [Finding<'l>]) -> Vec<&'f Finding<'l>> {
        let mut all: Vec<_> = findings.iter().filter(|finding| self.takes_rule(&finding.rule)).collect();
        all.sort_by_key(|finding| (&finding.rule, std::cmp::Reverse((finding.verdict, finding.enforced))));
        all.dedup_by(|a, b| a.rule == b.rule);
        all.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
        all
    }
}
