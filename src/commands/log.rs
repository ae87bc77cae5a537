//! `stanchion log`.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::{Status, parse_since};
use crate::commands::style::{DIM, of};
use crate::model::request::Request;
use crate::model::secrets::Secrets;
use crate::model::verdict::Verdict;
use crate::model::{json, strings};
use crate::policy::Policy;
use crate::policy::values::names_rule;
use crate::records::audit::{self, Record};

/// Show recent findings from the audit log, and say what is recorded about you
#[derive(clap::Args)]
#[command(after_help = "As JSON, each record is one line.

Examples:
  stanchion log
  stanchion log --since 7d --rule storage -n 100")]
pub struct Log {
    /// Show at most this many calls
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 20)]
    limit: usize,
    /// Only calls since an age (7d) or a date (2026-11-30)
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<SystemTime>,
    /// Only this rule or family. Repeatable
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    rule: Vec<String>,
    /// Only this verdict. Repeatable
    #[arg(long, value_enum, value_delimiter = ',')]
    verdict: Vec<Verdict>,
    /// Also the calls that passed, if the policy has them recorded
    #[arg(long, conflicts_with = "rule")]
    all: bool,
    #[command(flatten)]
    form: super::form::Form,
}

impl Log {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let directory = audit::directory().context("neither XDG_STATE_HOME nor HOME is set")?;
        let mut recent = Vec::new();
        for day in audit::files(&directory)?.chunk_by(|a, b| a.0 == b.0).rev() {
            if recent.len() >= self.limit {
                break;
            }
            day.iter().try_for_each(|(_, file)| self.collect(file, &mut recent))?;
        }
        self.keep_latest(&mut recent);
        if recent.is_empty() && !self.form.is_json() && self.limit > 0 {
            writeln!(out, "No findings in {}.", strings::printable(&directory.to_string_lossy()))?;
        }
        for mut record in recent.into_iter().rev() {
            let secrets = mask_again(&mut record);
            if self.form.is_json() {
                writeln!(out, "{}", json::line(&record)?)?;
            } else {
                write_record(out, &record, &secrets)?;
            }
        }
        if let (false, Ok(policy)) = (self.form.is_json(), Policy::load(&[])) {
            writeln!(out, "{DIM}{}{DIM:#}", strings::printable(&policy.audit().description()))?;
        }
        Ok(Status::Fine)
    }

    fn collect(&self, file: &Path, recent: &mut Vec<Record>) -> Result<()> {
        let lines =
            BufReader::new(File::open(file).with_context(|| format!("cannot read {}", file.display()))?)
                .split(b'\n');
        for (index, line) in lines.enumerate() {
            let line = line?;
            match serde_json::from_slice::<Record>(&line) {
                Ok(record) if self.wants(&record) => recent.push(record),
                Err(_) if !line.trim_ascii().is_empty() => {
                    eprintln!(
                        "stanchion: {}:{}: damaged record skipped",
                        strings::printable(&file.to_string_lossy()),
                        index + 1
                    );
                }
                _ => {}
            }
            if recent.len() > self.limit.saturating_mul(2) {
                self.keep_latest(recent);
            }
        }
        Ok(())
    }

    fn wants(&self, record: &Record) -> bool {
        let is_recent = |since| humantime::parse_rfc3339(&record.time).is_ok_and(|time| time >= since);
        let of_rule = |id: &str| self.rule.is_empty() || self.rule.iter().any(|rule| names_rule(rule, id));
        record.event.is_none()
            && self.since.is_none_or(is_recent)
            && (self.verdict.is_empty() || self.verdict.contains(&Verdict::if_enforced(&record.findings)))
            && (self.all
                || record
                    .findings
                    .iter()
                    .chain(&record.lifted)
                    .chain(&record.excepted)
                    .any(|finding| of_rule(&finding.rule)))
    }

    fn keep_latest(&self, records: &mut Vec<Record>) {
        records.sort_by(|a, b| b.time.cmp(&a.time));
        records.truncate(self.limit);
    }
}

/// An earlier release, which masked less, may have written the record.
fn mask_again(record: &mut Record) -> Secrets {
    let mut secrets = Secrets::default();
    let findings: Vec<_> =
        record.findings.iter_mut().chain(&mut record.lifted).chain(&mut record.excepted).collect();
    let facts = findings.iter().map(|finding| &finding.fact);
    facts.chain(&record.input.command).for_each(|text| secrets.learn(text));
    findings.into_iter().for_each(|finding| finding.mask(&secrets));
    record.input = std::mem::take(&mut record.input).masked(&secrets);
    secrets
}

fn write_record(out: &mut dyn Write, record: &Record, secrets: &Secrets) -> std::io::Result<()> {
    let verdict = Verdict::if_enforced(&record.findings);
    let audit_only = if verdict == record.verdict { "" } else { " (audit only)" };
    let time = record.time.get(..19).unwrap_or_default().replace('T', " ");
    let place = strings::printable(&format!("{time} UTC  {}:{}", record.host, record.cwd));
    writeln!(out, "{style}{verdict}{audit_only}{style:#}  {DIM}{place}{DIM:#}", style = of(verdict))?;
    let request = Request { tool: record.tool.clone(), input: record.input.clone() };
    writeln!(out, "  {}", request.summary(secrets))?;
    for (lead, findings) in
        [("", &record.findings), ("lifted by the user: ", &record.lifted), ("excepted: ", &record.excepted)]
    {
        for finding in findings {
            writeln!(out, "  {lead}{}", strings::printable(&format!("[{}] {}", finding.rule, finding.fact)))?;
        }
    }
    writeln!(out)
}
