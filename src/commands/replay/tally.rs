//! Counts and examples, in memory that does not grow with the log.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::source::Source;
use super::{Logged, Outcome};
use crate::commands::tally::Counts;
use crate::host::clock;
use crate::model::secrets;
use crate::model::verdict::{Finding, Verdict};
use crate::policy::values::names_rule;

/// Different facts that are kept for one rule. Calls with other facts are only counted.
const MOST_EXAMPLES: usize = 200;
const MOST_SKIPPED: usize = 10_000;

/// Which findings are listed. The totals cover every call regardless.
#[derive(Default)]
pub struct Selection {
    pub rules: Vec<String>,
    pub verdicts: Vec<Verdict>,
    pub skipped_lines: bool,
}

/// Its text is safe to show on a terminal.
#[derive(Default, Serialize)]
pub struct Report {
    pub files: usize,
    pub calls: u64,
    pub skipped: u64,
    pub verdicts: Verdicts,
    /// Calls that could not be seen into in full.
    pub opaque: u64,
    /// Calls whose verdict differs under the policy that is compared against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<u64>,
    pub rules: Vec<Group>,
    pub days: BTreeMap<String, Verdicts>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped_lines: Vec<SkippedLine>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Verdicts {
    pub pass: u64,
    #[serde(flatten)]
    pub findings: Counts,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Heading {
    pub rule: String,
    pub verdict: Verdict,
    /// The verdict under the policy that is compared against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Verdict>,
}

#[derive(Serialize)]
pub struct Group {
    #[serde(flatten)]
    pub heading: Heading,
    pub calls: u64,
    /// The most frequent first.
    pub examples: Vec<Example>,
}

/// The calls that have one fact in common, shown by the first of them.
#[derive(Serialize)]
pub struct Example {
    pub fact: String,
    pub calls: u64,
    pub call: String,
    pub cwd: String,
    pub file: String,
    pub line: u64,
}

#[derive(Serialize)]
pub struct SkippedLine {
    pub file: String,
    pub line: u64,
    pub reason: String,
}

pub struct Tally {
    selection: Selection,
    report: Report,
    groups: BTreeMap<Heading, (u64, HashMap<String, Example>)>,
}

impl Verdicts {
    fn add(&mut self, verdict: Verdict) {
        self.pass += u64::from(verdict == Verdict::Pass);
        self.findings.add(verdict);
    }
}

impl Selection {
    /// One finding for each rule. In a comparison, only those that explain a changed verdict.
    pub fn listed<'o>(&self, outcome: &'o Outcome) -> Vec<(Heading, &'o Finding)> {
        let (verdict, before) = (outcome.verdict(), outcome.before.as_deref().map(Verdict::if_enforced));
        let findings = match (&outcome.before, before) {
            (Some(old), Some(before)) if before > verdict => old,
            _ => &outcome.findings,
        };
        let explains = |finding: &&Finding| {
            before.is_none_or(|old| old != verdict && finding.verdict == old.max(verdict))
        };
        let headed = findings.iter().filter(explains).map(|finding| {
            let verdict = if before.is_some() { verdict } else { finding.verdict };
            (Heading { rule: finding.rule.clone(), verdict, before }, finding)
        });
        let mut listed: Vec<_> = headed.filter(|(heading, _)| self.admits(heading)).collect();
        listed.sort_by(|a, b| a.0.cmp(&b.0));
        listed.dedup_by(|a, b| a.0 == b.0);
        listed
    }

    fn admits(&self, heading: &Heading) -> bool {
        (self.rules.is_empty() || self.rules.iter().any(|rule| names_rule(rule, &heading.rule)))
            && (self.verdicts.is_empty() || self.verdicts.contains(&heading.verdict))
    }
}

impl Tally {
    pub fn new(selection: Selection, files: usize, compares: bool) -> Self {
        let report = Report { files, changed: compares.then_some(0), ..Report::default() };
        Self { selection, report, groups: BTreeMap::new() }
    }

    pub fn into_report(self) -> Report {
        let group = |(heading, (calls, examples)): (Heading, (u64, HashMap<String, Example>))| {
            let mut examples: Vec<_> = examples.into_values().collect();
            examples
                .sort_by_cached_key(|example| (Reverse(example.calls), example.file.clone(), example.line));
            Group { heading, calls, examples }
        };
        let mut rules: Vec<_> = self.groups.into_iter().map(group).collect();
        rules.sort_by_key(|group| Reverse((group.heading.verdict, group.calls)));
        Report { rules, ..self.report }
    }
}

impl super::Listener for Tally {
    fn call(&mut self, source: &Source, call: &Logged, outcome: &Outcome) -> anyhow::Result<()> {
        let (report, verdict) = (&mut self.report, outcome.verdict());
        report.calls += 1;
        report.opaque += u64::from(outcome.is_opaque);
        report.verdicts.add(verdict);
        if let Some(time) = call.time {
            report.days.entry(clock::day(clock::of(time))).or_default().add(verdict);
        }
        if let (Some(changed), Some(before)) = (&mut report.changed, &outcome.before) {
            *changed += u64::from(Verdict::if_enforced(before) != verdict);
        }
        for (heading, finding) in self.selection.listed(outcome) {
            let (calls, examples) = self.groups.entry(heading).or_default();
            *calls += 1;
            if let Some(example) = examples.get_mut(&finding.fact) {
                example.calls += 1;
            } else if examples.len() < MOST_EXAMPLES {
                let example = Example {
                    fact: finding.fact.clone(),
                    calls: 1,
                    call: call.request.summary(&outcome.secrets),
                    cwd: secrets::shown(&outcome.secrets.mask_known(&call.cwd), 200),
                    file: source.name.clone(),
                    line: call.line,
                };
                examples.insert(finding.fact.clone(), example);
            }
        }
        Ok(())
    }

    fn skipped(&mut self, source: &Source, line: u64, reason: &str) {
        self.report.skipped += 1;
        if self.selection.skipped_lines && self.report.skipped_lines.len() < MOST_SKIPPED {
            let (file, reason) = (source.name.clone(), secrets::shown(reason, 200));
            self.report.skipped_lines.push(SkippedLine { file, line, reason });
        }
    }
}
