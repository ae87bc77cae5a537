//! The report for a terminal.

use std::io::{self, Write};

use super::tally::{Heading, Report, Verdicts};
use crate::commands::style::{BOLD, DIM, of};
use crate::commands::tally::{Counts, period};
use crate::model::strings::counted;

/// The sentences that head every form of the report.
pub fn summary(report: &Report) -> Vec<String> {
    let share = |count: u64| format!("{count} ({:.2}%)", 100.0 * count as f64 / report.calls.max(1) as f64);
    let period = period(&report.days).map(|period| format!(", {period}")).unwrap_or_default();
    let (calls, files) = (counted(report.calls, "call"), counted(report.files as u64, "file"));
    let Verdicts { pass, findings: Counts { warn, ask, deny } } = report.verdicts;
    let sentences = [
        Some(format!("{calls} in {files}{period}; {} skipped.", counted(report.skipped, "line"))),
        Some(format!(
            "Would stop {}: {deny} deny, {ask} ask. The rest: {warn} warn, {pass} pass.",
            share(deny + ask)
        )),
        Some(format!("Could not see into all of {}.", share(report.opaque))),
        report.changed.map(|changed| format!("The verdict changes for {}.", share(changed))),
    ];
    sentences.into_iter().flatten().collect()
}

impl Heading {
    pub fn outcome(&self) -> String {
        self.before.map_or(self.verdict.to_string(), |before| format!("{before} -> {}", self.verdict))
    }
}

pub fn write(report: &Report, most_examples: usize, out: &mut dyn Write) -> io::Result<()> {
    summary(report).iter().try_for_each(|sentence| writeln!(out, "{sentence}"))?;
    for group in &report.rules {
        let (style, outcome, rule) =
            (of(group.heading.verdict), group.heading.outcome(), &group.heading.rule);
        writeln!(out, "\n{style}{outcome}{style:#}  {BOLD}{rule}{BOLD:#}  {}", counted(group.calls, "call"))?;
        let shown = &group.examples[..most_examples.min(group.examples.len())];
        for example in shown {
            writeln!(out, "{:>6}  {}", example.calls, example.fact)?;
            writeln!(out, "        $ {}", example.call)?;
            writeln!(out, "        {DIM}{}:{}, in {}{DIM:#}", example.file, example.line, example.cwd)?;
        }
        let others = group.calls - shown.iter().map(|example| example.calls).sum::<u64>();
        if others > 0 {
            writeln!(out, "{others:>6}  more")?;
        }
    }
    if !report.skipped_lines.is_empty() {
        writeln!(out, "\n{BOLD}Skipped{BOLD:#}")?;
    }
    report.skipped_lines.iter().try_for_each(|at| writeln!(out, "{}:{}: {}", at.file, at.line, at.reason))
}
