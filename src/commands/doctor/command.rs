//! `stanchion doctor`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::clients::Client;
use crate::commands::doctor::baseline::{self, Baseline};
use crate::commands::doctor::{self, Folder, repository, text};
use crate::commands::form::Form;
use crate::commands::{PolicyFiles, Status};
use crate::model::json;

/// Prove that the hook is live, and report what differs on this machine
#[derive(clap::Args)]
#[command(after_help = "Run it where you start the client. Exits 1 if the hook is not live.

Examples:
  stanchion doctor
  stanchion doctor --write-baseline .stanchion-baseline.toml --pin python3
  stanchion doctor --baseline .stanchion-baseline.toml
  clush -b -w 'login[1-4]' 'stanchion doctor --json | jq -r .fingerprint'")]
pub struct Doctor {
    #[command(flatten)]
    form: Form,
    /// Also exit 1 on any drift that this file does not allow
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Make this file allow the present drift, and pin the present tool versions
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "format", "baseline", "repo"])]
    write_baseline: Option<PathBuf>,
    /// With --write-baseline: pin this tool too. Repeatable
    #[arg(long, value_name = "TOOL", requires = "write_baseline")]
    pin: Vec<String>,
    /// Check the repository and not this machine, for CI
    #[arg(long)]
    repo: bool,
    /// Also send a command to each cluster that `connect` has set up, to prove the whole chain
    #[arg(long, conflicts_with_all = ["repo", "write_baseline"])]
    remote: bool,
    /// Whose hook must be live. Default: Claude Code's, and that of each client that has one
    #[arg(long, value_enum)]
    client: Option<Client>,
    #[command(flatten)]
    policy: PolicyFiles,
}

impl Doctor {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let folder = Folder::here();
        if !self.policy.policy.is_empty() {
            self.policy.load(&folder.cwd)?;
        }
        if let Some(file) = &self.write_baseline {
            return self.write_baseline(file, &folder, out);
        }
        let baseline = Baseline::find(self.baseline.as_deref(), &folder)?;
        if self.repo {
            return self.check_repository(&folder, &baseline, out);
        }
        let mut report = doctor::examine(&folder, self.client, &baseline, &self.policy.policy);
        report.look_elsewhere(self.remote);
        if self.form.is_json() {
            writeln!(out, "{}", json::pretty(&report)?)?;
        } else {
            text::write(&report, out)?;
        }
        Ok(Status::finding_if(!report.live || (self.baseline.is_some() && report.has_drift())))
    }

    fn write_baseline(&self, file: &Path, folder: &Folder, out: &mut dyn Write) -> Result<Status> {
        let report = doctor::examine(folder, self.client, &Baseline::default(), &self.policy.policy);
        let change = baseline::accept(file, &report.drift, &self.pin, folder)?;
        change.apply()?;
        match change.is_needed() {
            true => writeln!(out, "{}Review the baseline, then commit it.", change.diff())?,
            false => writeln!(out, "The baseline already covers this machine.")?,
        }
        Ok(Status::Fine)
    }

    fn check_repository(&self, folder: &Folder, baseline: &Baseline, out: &mut dyn Write) -> Result<Status> {
        let problems = repository::check(folder, baseline)?;
        let count = problems.iter().filter(|problem| !problem.allowed).count();
        if self.form.is_json() {
            writeln!(out, "{}", json::pretty(&json!({ "problems": problems }))?)?;
        } else {
            writeln!(out, "{} in the repository.", crate::model::strings::counted(count as u64, "problem"))?;
            text::write_notes("Problems", &problems, out)?;
        }
        Ok(Status::finding_if(count > 0))
    }
}
