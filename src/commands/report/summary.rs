//! The counts that every form of the report is made from. Its fields are the report's JSON.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use super::decisions::{self, Decision, Stops};
use super::line::{Finding, Line, Record};
use crate::clients::Client;
use crate::commands::tally::{Counts, CountsBy};
use crate::model::strings;
use crate::policy::values::names_rule;

/// What the record of `stanchion allow` has in place of a client's name.
const ALLOW: &str = "allow";

#[derive(Default)]
pub struct Selection {
    /// A time in RFC 3339, without its zone, so that it compares as text.
    pub since: Option<String>,
    pub users: Vec<String>,
    pub rules: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Summary {
    /// Distinct records of calls, those that passed included.
    pub records: u64,
    pub sessions: u64,
    /// All who are seen to have used an agent.
    pub users: u64,
    pub clients: BTreeMap<String, ClientUse>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site_fault: Option<SiteFault>,
    pub decisions: Vec<Decision>,
    pub duplicates: u64,
    pub damaged: u64,
    pub other_lines: u64,
    /// The files that were found and could not be read, each with the reason.
    pub unread: Vec<String>,
    /// A call counts once, under its strictest finding. In `by_rule` it counts once for each rule.
    pub verdicts: Counts,
    pub by_user: CountsBy,
    pub by_rule: CountsBy,
    pub by_limit: CountsBy,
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
    days: BTreeMap<String, ()>,
    /// The users of each client.
    users: BTreeMap<String, BTreeMap<String, ()>>,
    stops: decisions::Tally,
    /// By user, rule and id.
    exceptions: BTreeMap<[String; 3], Uses>,
    grants: BTreeMap<[String; 3], Uses>,
}

#[derive(Default, Serialize)]
pub struct ClientUse {
    pub sessions: u64,
    pub users: u64,
}

/// The calls that met a broken or empty file of the site's, with the time and the cause of the last.
#[derive(Default, Serialize)]
pub struct SiteFault {
    pub calls: u64,
    pub last: String,
    pub cause: String,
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

/// The value at `key`. Unlike `entry`, it copies the key only if it is new.
pub fn at<'m, T: Default>(map: &'m mut BTreeMap<String, T>, key: &str) -> &'m mut T {
    if !map.contains_key(key) {
        map.insert(key.to_owned(), T::default());
    }
    map.get_mut(key).expect("it has just been inserted")
}

impl Summary {
    pub fn new(selection: Selection) -> Self {
        Self { selection, ..Self::default() }
    }

    pub fn users_stopped(&self) -> u64 {
        self.by_user.values().filter(|counts| counts.stops() > 0).count() as u64
    }

    pub fn count(&mut self, line: Line<'_>) {
        match line {
            Line::Damaged => self.damaged += 1,
            Line::Foreign => self.other_lines += 1,
            Line::Record(record) if !self.selection.takes(record) => {}
            Line::Record(record) if !self.tallies.seen.insert(record.identity()) => self.duplicates += 1,
            Line::Record(record) => {
                at(&mut self.tallies.days, record.day());
                at(at(&mut self.tallies.users, &record.client), &record.who());
                if record.event.is_some() {
                    self.sessions += 1;
                    at(&mut self.clients, &record.client).sessions += 1;
                    return;
                }
                self.records += 1;
                self.count_fault(record);
                self.count_findings(record);
                self.count_uses(record);
            }
        }
    }

    fn count_fault(&mut self, record: &Record<'_>) {
        let Some(cause) = &record.site_fault else { return };
        let fault = self.site_fault.get_or_insert_default();
        fault.calls += 1;
        if *fault.last <= *record.time {
            (fault.last, fault.cause) = (record.time.to_owned(), strings::excerpt(cause, 400));
        }
    }

    fn count_findings(&mut self, record: &Record<'_>) {
        let findings = self.selection.strictest_of_each(&record.findings);
        let (Some(verdict), user) = (findings.first().map(|finding| finding.verdict), &record.who()) else {
            return;
        };
        self.verdicts.add(verdict);
        at(&mut self.by_user, user).add(verdict);
        at(&mut self.by_host, &record.host).add(verdict);
        at(&mut self.by_day, record.day()).add(verdict);
        let was_stopped = record.findings.iter().any(|finding| finding.enforced && finding.verdict.stops());
        self.would_stop += u64::from(verdict.stops() && !was_stopped);
        for (index, finding) in findings.iter().enumerate() {
            if findings[..index].iter().all(|stricter| stricter.rule != finding.rule) {
                at(&mut self.by_rule, &finding.rule).add(finding.verdict);
                if !finding.enforced {
                    at(&mut self.audit_only, &finding.rule).add(finding.verdict);
                }
            }
            if let Some(limit) = &finding.limit {
                at(&mut self.by_limit, limit).add(finding.verdict);
            }
            if finding.verdict.stops() {
                self.tallies.stops.add(record, user, finding);
            }
        }
    }

    fn count_uses(&mut self, record: &Record<'_>) {
        // The record of `stanchion allow` itself is the making of a grant, and no use of it.
        let uses_of_grant = u64::from(record.client != ALLOW);
        let lists = [
            (&record.excepted, &mut self.tallies.exceptions, 1),
            (&record.lifted, &mut self.tallies.grants, uses_of_grant),
        ];
        for (findings, tally, count) in lists {
            for finding in self.selection.strictest_of_each(findings) {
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
        let Tallies { days, users, stops, exceptions, grants, .. } = std::mem::take(&mut self.tallies);
        let period = [days.keys().next(), days.keys().next_back()].map(|day| day.map_or("", String::as_str));
        (self.decisions, self.repeated) = stops.finish(period);
        self.users = BTreeSet::from_iter(users.values().flat_map(BTreeMap::keys)).len() as u64;
        // The gate and the watcher make records too, and are no clients.
        let is_client = |name: &str| Client::ALL.iter().any(|client| client.layout().name == name);
        for (client, users) in users.iter().filter(|(name, _)| is_client(name)) {
            at(&mut self.clients, client).users = users.len() as u64;
        }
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
            && (self.rules.is_empty()
                || record.event.is_some()
                || findings.any(|finding| self.takes_rule(&finding.rule)))
    }

    fn takes_rule(&self, id: &str) -> bool {
        self.rules.is_empty() || self.rules.iter().any(|name| names_rule(name, id))
    }

    /// One finding for each rule and limit. The strictest comes first.
    fn strictest_of_each<'f, 'l>(&self, findings: &'f [Finding<'l>]) -> Vec<&'f Finding<'l>> {
        let mut all: Vec<_> = findings.iter().filter(|finding| self.takes_rule(&finding.rule)).collect();
        all.sort_by_key(|finding| {
            (&finding.rule, &finding.limit, std::cmp::Reverse((finding.verdict, finding.enforced)))
        });
        all.dedup_by(|a, b| (&a.rule, &a.limit) == (&b.rule, &b.limit));
        all.sort_by_key(|finding| std::cmp::Reverse((finding.verdict, finding.enforced)));
        all
    }
}
