//! `stanchion policy`: drafting, importing, testing, applying and describing a policy.

mod apply;
mod brief;
mod check;
mod differences;
mod everyday;
mod examples;
mod export;
pub mod facts;
mod import;
pub mod init;
mod jobs;
#[cfg(test)]
mod layering;
mod live;
mod node;
mod quoting;
mod scheduler;
pub mod show;
mod warnings;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::{PolicyFiles, Status};
use crate::clients::Client;
use crate::host::disk;
use crate::host::machine::ThisMachine;
use crate::model::strings;
use crate::policy::schema::Document;

#[derive(clap::Subcommand)]
pub enum PolicyCommand {
    /// Print a commented draft for this cluster, from its mounts, variables and scheduler
    #[command(
        after_help = "Example:\n  stanchion policy init > policy.toml && stanchion policy apply policy.toml"
    )]
    Init {
        /// For all users: in audit mode, with brief records to syslog, and without your own accounts
        #[arg(long)]
        site: bool,
    },
    /// Print Claude Code's deny and ask rules as rules that hold by meaning
    #[command(after_help = "Example:\n  stanchion policy import > imported.toml")]
    Import {
        /// Settings files. Default: the user's, and this project's
        files: Vec<PathBuf>,
    },
    /// Validate policy files and run their [[test]]s. Exits 1 if any is wrong
    #[command(after_help = "Examples:
  stanchion policy check
  stanchion policy check policy.toml
  stanchion policy check --policy policy.toml more-tests.toml")]
    Check {
        /// Each is tested on its own, or on top of the --policy files. Default: the files in force
        files: Vec<PathBuf>,
        /// Exit 1 on a warning too
        #[arg(long)]
        strict: bool,
        #[command(flatten)]
        policy: PolicyFiles,
    },
    /// Check a file, show what changes, and put it in force in one step. Exits 1, and changes nothing, if it is wrong
    #[command(after_help = "Examples:
  stanchion policy apply policy.toml
  stanchion policy apply --as imported imported.toml
  sudo stanchion policy apply --site policy.toml")]
    Apply(apply::Apply),
    /// Print the read-only trees and unreadable paths as a client's own sandbox settings
    #[command(after_help = "What has no equivalent there is listed on stderr.

Example:
  stanchion policy export --client claude > 60-stanchion-sandbox.json")]
    Export {
        #[arg(long, value_enum, default_value = "claude")]
        client: export::Sandbox,
        #[command(flatten)]
        policy: PolicyFiles,
    },
    /// Print the files, packs and rules in force
    Show(PolicyFiles),
    /// Print the rules in force as a few lines for an agent
    Brief {
        /// Print them in the form that this client takes from a hook at the start of a session
        #[arg(long, value_enum, default_value_t)]
        client: Client,
        #[command(flatten)]
        files: PolicyFiles,
    },
    /// Print the JSON Schema of the policy format, for editors
    Schema,
}

impl PolicyCommand {
    pub fn run(self, out: &mut dyn Write) -> Result<Status> {
        let cwd = disk::absolute(".");
        let text = match self {
            Self::Init { site: true } => init::draft_for_site(&ThisMachine),
            Self::Init { site: false } => init::draft(&ThisMachine),
            Self::Import { files } => import::import(&files, &super::project_of(&cwd))?,
            Self::Check { files, strict, policy } => {
                let passed = check::check(&policy.policy, &files, &super::project_of(&cwd), strict, out)?;
                return Ok(Status::finding_if(!passed));
            }
            Self::Apply(apply) => return apply.run(out),
            Self::Export { client, policy } => {
                let mut export = export::Export::of(&policy.load(&cwd)?, &ThisMachine);
                let settings = export.settings(client);
                export.gaps.iter().for_each(|gap| eprintln!("No equivalent: {}", strings::printable(gap)));
                settings
            }
            Self::Show(files) => show::show(&files.load(&cwd)?, &ThisMachine),
            Self::Brief { client, files } => {
                let policy = files.load(&cwd)?;
                client.briefing(brief::brief(&policy, &ThisMachine) + &super::usage::for_brief(&policy))
            }
            Self::Schema => format!("{:#}\n", schemars::schema_for!(Document).as_value()),
        };
        out.write_all(text.as_bytes())?;
        Ok(Status::Fine)
    }
}
