//! The far side: a command that an agent sends over ssh is judged again on the cluster, and runs behind the gate there.
//!
//! The gate's `ssh` puts one statement before the command. That statement asks `stanchion far`, which answers with
//! shell code: an `exit`, or the variables of the gate. The command itself then runs in the very shell, and with the very
//! quoting, that plain ssh would have given it.

use std::io::Write;

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use crate::commands::gate::{self, Occasion};
use crate::commands::install::Invocation;
use crate::commands::recording::Arrival;
use crate::commands::session::{self, Live};
use crate::commands::{Status, watch};
use crate::host::machine::{self, Machine, ThisMachine};
use crate::host::{disk, names};
use crate::model::call::{Operation, ToolCall};
use crate::model::effect::{Kind, is_login_shell};
use crate::model::request::Request;
use crate::model::verdict::{self, Finding, Verdict};
use crate::model::{path, strings, text};
use crate::policy::{FAR_POLICY, Policy};
use crate::records::gates::{self, Configuration};
use crate::records::watch::News;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// What the far side is told of a command.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Errand {
    pub command: String,
    pub session: Option<String>,
    /// The rules that the user has waived for the call in hand.
    pub approved: Vec<String>,
}

/// Answer the statement that the gate's `ssh` puts before a command
#[derive(clap::Args)]
pub struct Far {
    /// Turn this program's stand-ins to the real programs, because it is about to be removed
    #[arg(long, exclusive = true)]
    leave: bool,
    /// The release at the other end, the process id of the shell here, and the errand
    #[arg(num_args = 3)]
    words: Vec<String>,
}

impl Far {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let program = Invocation::own_program()?;
        let [release, pid, errand] = &self.words[..] else {
            ensure!(self.leave, "this is for the gate's ssh to run");
            gates::retire_of(&program)?;
            return Ok(Status::Fine);
        };
        if release != RELEASE {
            eprintln!(
                "Stanchion is {RELEASE} on the cluster and {} on your side, so this command is not checked there. The user can run `stanchion connect` again.",
                strings::printable(release)
            );
            return Ok(Status::Fine);
        }
        let shell = ThisMachine.variable("SHELL").unwrap_or_else(|| "sh".to_owned());
        match admit(&program, errand, &shell, pid.parse()?) {
            Ok(Some(variables)) => variables
                .iter()
                .try_for_each(|(name, value)| write!(out, "{}; ", export(&shell, name, value)))?,
            Ok(None) => write!(out, "exit 1")?,
            Err(error) => {
                let instead = "tell the user, who can run `stanchion connect` again.";
                eprint!(
                    "{}",
                    Finding::failure("guard.error", &format!("on the cluster: {error:#}"), instead)
                );
                write!(out, "exit 1")?;
            }
        }
        Ok(Status::Fine)
    }
}

/// The variables for a command that may run. A refusal has been printed.
fn admit(program: &str, errand: &str, shell: &str, pid: u32) -> Result<Option<Vec<(String, String)>>> {
    let Errand { command, session, approved } = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(errand)?)?;
    let own_policy = path::inside(path::parent(program), "policy.toml");
    if disk::is_there(own_policy.as_ref()) {
        machine::pin([(FAR_POLICY.to_owned(), Some(own_policy))].into());
    }
    let cwd = disk::absolute(".");
    // The gate refuses what a broken policy leaves in doubt, and spares what must never be refused.
    let policy = Policy::load(&[]).unwrap_or_else(|error| {
        eprintln!(
            "Stanchion's policy on the cluster is broken [guard.error]: {}",
            strings::printable(&format!("{error:#}"))
        );
        Policy::new(Vec::new())
    });
    let policy = policy.in_project(&cwd);
    // Each command has a session of its own unless the client names one, so that no approval outlasts its call.
    let id = session.clone().unwrap_or_else(|| format!("ssh-{}", std::process::id()));
    let live = Live::on_far_side(id.clone(), approved);
    let argv = [shell, "-c", &command].map(|word| text::from_outside(word).into_owned()).into();
    let operations = vec![Operation::Program { argv, input: None, variables: Vec::new() }];
    let mut judgement = live.guard(&policy, &ThisMachine).judge(Ok(ToolCall {
        tool: "Bash".to_owned(),
        cwd: cwd.clone(),
        operations,
    }));
    // The hook is on another machine, so the watcher's news comes this way.
    let news = News::all();
    watch::hold_back(&news, &live, &mut judgement);
    eprint!("{}", verdict::message(&watch::tell(&news, session.as_deref())));
    Arrival { request: Request::shell(command), cwd, session: live.id }.record("ssh", &policy, &judgement);
    eprint!("{}{}", verdict::message(&judgement.findings), session::offer(&judgement.findings));
    if Verdict::of(&judgement.findings).stops() {
        return Ok(None);
    }
    let mut variables = vec![(session::VARIABLE.to_owned(), id)];
    // A command of ours, such as `stanchion usage`, must find the policy that `connect` has put here.
    variables.extend(ThisMachine.variable(FAR_POLICY).map(|file| (FAR_POLICY.to_owned(), file)));
    // `bash -lc` is the usual way to a cluster's modules, and its profile would put them ahead of the gate.
    let logs_in = judgement
        .effects
        .iter()
        .any(|effect| matches!(&effect.kind, Kind::Run(run) if is_login_shell(&run.argv)));
    match gate::variables(&Configuration::new(program.to_owned(), Vec::new()), Occasion::Call(pid), logs_in) {
        Ok(of_gate) => variables
            .extend(of_gate.into_iter().map(|(name, value)| (name.to_owned(), names::to_text(value)))),
        // A user who is over quota must still be able to make room.
        Err(error) => {
            eprintln!(
                "Stanchion's gate is off for this command: {}",
                strings::printable(&format!("{error:#}"))
            )
        }
    }
    // A refusal may name a command of ours.
    variables
        .iter_mut()
        .filter(|(name, _)| name == "PATH")
        .for_each(|(_, list)| *list += &format!(":{}", path::parent(program)));
    Ok(Some(variables))
}

fn export(shell: &str, name: &str, value: &str) -> String {
    let quoted = format!("'{}'", value.replace('\n', " ").replace('\'', r"'\''"));
    match path::base_name(shell) {
        "csh" | "tcsh" => format!("setenv {name} {}", quoted.replace('!', r"\!")),
        _ => format!("export {name}={quoted}"),
    }
}
