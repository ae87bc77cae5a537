//! `stanchion launch`.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{PolicyFiles, Status};
use crate::commands::doctor::baseline::Baseline;
use crate::commands::doctor::{Folder, launch, text};

/// The client's options that would bring other settings back in, or take the hook out.
const UNDOING: &str =
    "--settings --setting-sources --mcp-config --plugin-dir --bare --safe-mode --restricted";

/// Start Claude Code from committed configuration only, with the hook on
#[derive(clap::Args)]
#[command(after_help = "Exits 3, and starts nothing, on drift that the baseline does not allow.

Examples:
  stanchion launch
  stanchion launch -- -p 'run the tests'")]
pub struct Launch {
    /// The drift to accept. Default: the repository's committed .stanchion-baseline.toml, or none
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Print the client's command line, and do not start it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    policy: PolicyFiles,
    /// Passed on to the client
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

impl Launch {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let mut errors = anstream::stderr();
        let mut options =
            self.arguments.iter().take_while(|word| *word != "--").filter_map(|word| word.split('=').next());
        if let Some(option) = options.find(|option| crate::model::strings::is_among(UNDOING, option)) {
            writeln!(errors, "Not started: {option} would undo what `launch` is for.")?;
            return Ok(Status::Refused);
        }
        let folder = Folder::here();
        let baseline = Baseline::committed(self.baseline.as_deref(), &folder)?;
        let launch::Launch { mut report, mut arguments } =
            launch::prepare(&folder, &baseline, &self.policy.policy)?;
        text::write_notes("Mods", &report.mods(), &mut errors)?;
        if !report.live || report.has_drift() {
            let reason = if report.live {
                "this machine has drift that no committed baseline allows"
            } else {
                "the hook would be off"
            };
            writeln!(errors, "Not started: {reason}.")?;
            report.drift.retain(|note| !note.allowed);
            text::write_problems(&report, &mut errors)?;
            text::write_notes("Drift", &report.drift, &mut errors)?;
            return Ok(Status::Refused);
        }
        arguments.extend(self.arguments.iter().cloned());
        if self.dry_run {
            let words: Vec<_> = arguments.iter().map(|word| crate::model::strings::quote(word)).collect();
            writeln!(out, "claude {}", crate::model::strings::printable(&words.join(" ")))?;
            return Ok(Status::Fine);
        }
        let failure = std::process::Command::new("claude")
            .args(arguments)
            .env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
            .exec();
        Err(failure).context("cannot start `claude`")
    }
}
