//! The gate: this binary under the scheduler's program names, first on an agent's `PATH`.
//!
//! [`Gate`] puts it there. [`StandIn`] is what then runs in place of `sbatch` and the rest.

mod environment;
mod failsafe;
mod input;
mod job;
mod operands;
mod plain;
mod real;
mod refunds;
pub mod signals;
mod stand_in;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};

pub use environment::{OWN_BASH_ENV, Occasion, PROJECT, policy_behind, prepare, script_path, variables};
pub use real::real_program;
pub use stand_in::StandIn;

use super::install::Invocation;
use super::{PolicyFiles, Status, watch};
use crate::clients::payload::{self, Payload};
use crate::clients::{Client, GateStart};
use crate::host::{disk, machine, names};
use crate::model::strings;
use crate::policy::Policy;
use crate::records::gates::{self, Configuration};

/// Run a command behind the gate, which judges the scheduler's programs as they really start
#[derive(clap::Args)]
#[command(
    after_help = "A refused program prints the reason and exits 1. `stanchion install` does this for a client.

Examples:
  stanchion gate -- snakemake --executor slurm
  stanchion gate --policy policy.toml -- make train"
)]
pub struct Gate {
    #[command(flatten)]
    policy: PolicyFiles,
    /// Switch the gate on from a client's SessionStart hook
    #[arg(long, hide = true, conflicts_with = "command")]
    session_start: bool,
    /// The client whose hook that is
    #[arg(long, hide = true, value_enum, default_value_t, conflicts_with = "command")]
    client: Client,
    /// Print PATH with the gate first
    #[arg(long, hide = true, conflicts_with = "command")]
    print_path: bool,
    /// The process id of the shell that is about to run a call
    #[arg(long, hide = true, requires = "print_path")]
    shell: Option<u32>,
    /// The command and its arguments
    #[arg(trailing_var_arg = true, required_unless_present_any = ["session_start", "print_path"])]
    command: Vec<OsString>,
}

impl Gate {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        // Behind a gate already, the session is that one's.
        if let Some(Ok(Some(outer))) =
            gates::on_path().pop().or_else(watch::marked_gate).as_ref().map(Configuration::of)
        {
            machine::pin(outer.variables);
        }
        let policies = self.policy.policy.iter().map(disk::absolute).collect();
        let gate = Configuration::new(Invocation::own_program()?, policies);
        if self.print_path {
            let shell = if is_probe(std::env::var(super::session::VARIABLE).ok().as_deref()) {
                None
            } else {
                self.shell
            };
            out.write_all(
                environment::path(&gate, shell.map_or(Occasion::Preparation, Occasion::Call))?.as_bytes(),
            )?;
            return Ok(Status::Fine);
        }
        if self.session_start {
            // A client shows a SessionStart hook's output to the agent, and its failure to nobody.
            if let Err(error) = start_session(&gate, self.client, out) {
                let problem = strings::printable(&format!("{error:#}"));
                writeln!(
                    out,
                    "Stanchion's gate is off in this session: {problem}. Tell the user to run `stanchion doctor`."
                )?;
            }
            return Ok(Status::Fine);
        }
        // A discovered file that is broken is reported by each program that it stops.
        if !self.policy.policy.is_empty() {
            Policy::load(&self.policy.policy)?;
        }
        let is_client = watch::starts_client(&Vec::from_iter(self.command.iter().map(names::to_text)));
        let occasion = if is_client { Occasion::Session } else { Occasion::Call(std::process::id()) };
        let variables =
            environment::variables(&gate, occasion, is_client).context("cannot set the gate up")?;
        let mut command = Command::new(&self.command[0]);
        signals::hand_back(command.args(&self.command[1..]).envs(variables));
        let failure = command.exec();
        eprintln!(
            "stanchion: {}",
            strings::printable(&format!("cannot start {}: {failure}", self.command[0].display()))
        );
        Ok(Status::NotFound)
    }
}

fn start_session(gate: &Configuration, client: Client, out: &mut dyn Write) -> Result<()> {
    let json = payload::read(io::stdin().lock())?;
    let id = Payload::parse(&json).ok().and_then(|payload| payload.text("session_id").ok()?);
    let (id, had_died) = (id.as_deref(), watch::has_died());
    let occasion = if is_probe(id) { Occasion::Preparation } else { Occasion::Session };
    if client.gate_start() == Some(GateStart::Variables) {
        writeln!(out, "{}", environment::as_json(gate, id, occasion)?)?;
    } else {
        let file = std::env::var_os("CLAUDE_ENV_FILE")
            .context("the client names no file for the session's variables")?;
        let lines = environment::session_lines(gate, id, occasion)?;
        std::fs::File::options().append(true).create(true).open(file)?.write_all(lines.as_bytes())?;
        if had_died && occasion == Occasion::Session {
            writeln!(out, "Stanchion: {}. It has been started again.", watch::DIED)?;
        }
    }
    // From here on, the hook leaves the counting to the gate.
    if let (Some(id), Occasion::Session) = (id, occasion) {
        gates::note_session(id)?;
    }
    Ok(())
}

fn is_probe(session: Option<&str>) -> bool {
    session == Some(super::doctor::PROBE_SESSION)
}
