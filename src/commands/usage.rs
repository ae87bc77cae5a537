//! `stanchion usage`: what is left of each budget.

use std::io::Write;

use anyhow::{Context, Result};
use serde::Serialize;

use super::watch::{self, Running};
use super::{PolicyFiles, Status};
use crate::host::people::Person;
use crate::host::{clock, disk};
use crate::model::{json, strings};
use crate::policy::Policy;
use crate::policy::audience::Membership;
use crate::policy::schema::Mode;
use crate::policy::usage::rounded;
use crate::policy::values::Action;
use crate::records::ledger::{Ledger, OnDisk};

/// Show what is used and what is left of each [[jobs.budget]]
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stanchion usage --json")]
pub struct Usage {
    #[command(flatten)]
    form: super::form::Form,
    #[command(flatten)]
    policy: PolicyFiles,
}

#[derive(Default, Serialize)]
struct Report {
    budgets: Vec<Bound>,
    /// What is wrong with the ledger.
    problems: Vec<String>,
    /// What agents have left running on this node.
    running: Vec<Running>,
}

#[derive(Serialize)]
struct Bound {
    policy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    enforced: bool,
    per: String,
    measure: &'static str,
    limit: f64,
    used: f64,
    left: f64,
    summary: String,
}

impl Usage {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let report =
            Report { running: watch::running(), ..report(&self.policy.load(&disk::absolute("."))?)? };
        if self.form.is_json() {
            writeln!(out, "{}", json::pretty(&report)?)?;
        } else if report.budgets.is_empty() {
            writeln!(out, "The policy sets no budget.")?;
        } else {
            for alike in report.budgets.chunk_by(|a, b| a.policy == b.policy) {
                writeln!(
                    out,
                    "{}{}:",
                    alike[0].policy,
                    if alike[0].enforced { "" } else { " (audit only)" }
                )?;
                alike.iter().try_for_each(|bound| writeln!(out, "  {}", bound.summary))?;
            }
            report.problems.iter().try_for_each(|problem| writeln!(out, "But {problem}."))?;
        }
        if !self.form.is_json() && !report.running.is_empty() {
            writeln!(out, "Agents have left these running on this node:")?;
            for Running { pid, command, cpu_seconds, megabytes } in &report.running {
                writeln!(out, "  {pid:>7}  {cpu_seconds:>6} s of CPU  {megabytes:>6} MB  {command}")?;
            }
        }
        Ok(Status::finding_if(!report.problems.is_empty()))
    }
}

/// The line that ends a session's brief, if any budget is enforced.
pub fn for_brief(policy: &Policy) -> String {
    let bounds = match report(policy) {
        Ok(report) => report.budgets,
        Err(error) => return strings::printable(&format!("Tell the user: {error:#}.")) + "\n",
    };
    let left: Vec<_> = bounds.into_iter().filter(|bound| bound.enforced).map(|bound| bound.summary).collect();
    if left.is_empty() {
        return String::new();
    }
    format!(
        "Budgets now: {}. `stanchion usage` shows them again.\n",
        strings::excerpt(&left.join("; "), 1000)
    )
}

fn report(policy: &Policy) -> Result<Report> {
    let (mut report, ledger) = (Report::default(), OnDisk::default());
    for (file, budget) in policy.budgets() {
        if [budget.action, file.document.actions.get("jobs.budget")].contains(&Some(Action::Off))
            || budget.audience().membership(Person::running) == Membership::Out
        {
            continue;
        }
        let (budget, now) = (policy.for_person(file, budget, Person::running), clock::now());
        let totals =
            ledger.totals(&file.cluster(), budget.start(now)).context("the ledger cannot be read")?;
        report.problems.extend(totals.flaws.iter().map(|flaw| strings::printable(flaw)));
        for (measure, limit) in budget.bounds() {
            let used = rounded(budget.used(&totals, now).get(measure));
            let left = rounded(limit - used);
            report.budgets.push(Bound {
                policy: strings::printable(&file.owner()),
                id: budget.id.clone(),
                enforced: file.document.mode == Mode::Enforce,
                per: budget.per.written.clone(),
                measure: measure.key(),
                limit,
                used,
                left,
                summary: strings::printable(&format!(
                    "{left} left of {}{} ({used} used)",
                    measure.show(limit),
                    budget.scope()
                )),
            });
        }
    }
    report.problems.sort();
    report.problems.dedup();
    Ok(report)
}
