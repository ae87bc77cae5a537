//! The far side: a command that an agent sends over ssh is judged again on the cluster, and runs behind the gate there.
//!
//! The gate's `ssh` puts one statement before the command. That statement asks `stanchion far`, which answers with
//! shell code: an `exit`, or the variables of the gate. The command itself then runs in the very shell, and with the very
//! quoting, that plain ssh would have given it.

use std::io::Write;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use crate::commands::gate::{self, Occasion};
use crate::commands::install::Invocation;
use crate::commands::recording::Arrival;
use crate::commands::session::{self, Live};
use crate::commands::{Status, watch};
use crate::host::machine::{self, Machine, ThisMachine};
use crate::host::ssh::Arguments;
use crate::host::{child, disk, names};
use crate::model::call::{Operation, ToolCall};
use crate::model::effect::Place;
use crate::model::request::Request;
use crate::model::verdict::{self, Finding, Verdict};
use crate::model::{json, path, text};
use crate::policy::{FAR_POLICY, Policy};
use crate::records::connections::Connection;
use crate::records::gates::{self, Configuration};
use crate::records::watch::News;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// Options with which ssh runs no command.
const NO_COMMAND: &str = "-G -N -O -Q -s -V -W";
/// The far ends of programs that use ssh only to carry their data.
const TRANSPORTS: [&str; 7] =
    ["rsync --server", "scp -", "git-upload-", "git-receive-pack", "git-lfs-", "sftp-server", "mosh-server"];
/// Linux takes no longer argument, and the far shell gets the statement and the command as one.
const LONGEST: usize = 127 << 10;

/// What the far side is told of a command.
#[derive(Default, Serialize, Deserialize)]
struct Errand {
    command: String,
    session: Option<String>,
    /// The rules that the user has waived for the call in hand.
    approved: Vec<String>,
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

/// The arguments for the real ssh, if `words` send a command to a cluster that has a far side.
pub fn redirected(words: &[String]) -> Option<Vec<String>> {
    let arguments = Arguments::of(words);
    let (before, command) = words.split_at(arguments.before_command);
    let command = command.join(" ");
    let is_transport = TRANSPORTS
        .iter()
        .any(|start| command.match_indices(start).any(|(at, _)| is_program_at(&command, at)));
    if command.is_empty()
        || is_transport
        || arguments.options.iter().any(|(option, _)| text::is_among(NO_COMMAND, option))
    {
        return None;
    }
    let request = arguments.request()?;
    let place = Place::default().hop(&request.host, request.resolve(Some(&ThisMachine)));
    let connection =
        Connection::with_far_side().find(|connection| place.leads_into(&connection.hosts, &ThisMachine))?;
    let live = Live::at_gate();
    let approved = live.approved().into_iter().map(|finding| finding.rule).collect();
    let mut errand = Errand { command: command.clone(), session: live.id, approved };
    if statement(&connection, &errand).len() + command.len() > LONGEST {
        errand.command.clear();
    }
    let whole = format!("{}; {command}", statement(&connection, &errand));
    (whole.len() <= LONGEST).then(|| [before, &[whole]].concat())
}

/// Whether the word that goes on at `at` starts the command, past a directory or a wrapper that `--rsync-path` gives.
fn is_program_at(command: &str, at: usize) -> bool {
    let is_server = command[at..].starts_with("rsync");
    (is_server || !command[..at].contains(' ')) && !command[at..].starts_with("scp -")
        || (at == 0 && command.split(' ').any(|word| word == "-t" || word == "-f"))
}

/// It means the same to sh, bash, zsh and csh. Only fish needs its own.
fn statement(connection: &Connection, errand: &Errand) -> String {
    let program = format!("~/{}/stanchion", connection.far_directory());
    let errand = URL_SAFE_NO_PAD.encode(json::line(errand).unwrap_or_default());
    let missing = "echo Stanchion is missing on the cluster, so this command is not checked there. >&2";
    let ask = |shell: &str| {
        format!("/bin/sh -c 'test -x {program} && {program} far {RELEASE} '{shell}' {errand} || {missing}'")
    };
    match &*connection.login_shell {
        "fish" => format!("eval ({})", ask("$fish_pid")),
        _ => format!("eval \"`{}`\"", ask("$$")),
    }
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
                text::printable(release)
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
    let policy = Policy::load(&[]).context("the policy is broken")?.in_project(&cwd);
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
    if Verdict::of(&judgement.findings).stops() {
        eprint!("{}{}", verdict::message(&judgement.findings), session::offer(&judgement.findings));
        return Ok(None);
    }
    let mut variables = vec![(session::VARIABLE.to_owned(), id)];
    match gate::variables(&Configuration::new(program.to_owned(), Vec::new()), Occasion::Call(pid)) {
        Ok(of_gate) => variables
            .extend(of_gate.into_iter().map(|(name, value)| (name.to_owned(), names::to_text(value)))),
        // A user who is over quota must still be able to make room.
        Err(error) => {
            eprintln!("Stanchion's gate is off for this command: {}", text::printable(&format!("{error:#}")))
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

/// Runs `stanchion allow` on each cluster until one knows the refusal.
pub fn allow(arguments: &[String], out: &mut dyn Write) -> Result<Option<Status>> {
    for connection in Connection::with_far_side() {
        let command = format!("~/{}/stanchion allow {}", connection.far_directory(), arguments.join(" "));
        let mut ssh = Command::new(gate::real_program("ssh").context("there is no `ssh` on PATH")?);
        let answer =
            child::ask(ssh.args(["-T", "--", &connection.destination, &command]), "", Duration::MAX)?;
        let said =
            answer.stdout.lines().filter(|line| line.starts_with("Lifted") || line.starts_with("Revoked"));
        let said = Vec::from_iter(said.map(text::printable));
        if !said.is_empty() {
            said.iter().try_for_each(|line| {
                writeln!(out, "On {}: {line}", text::printable(&connection.destination))
            })?;
            return Ok(Some(Status::Fine));
        }
        if answer.code != Some(Status::Unusable as i32) {
            eprintln!("{}", text::printable(answer.stderr.lines().last().unwrap_or_default()));
        }
    }
    Ok(None)
}

/// What is wrong with `connection`'s far side. Only with `may_connect` is the cluster itself asked.
pub fn fault(connection: &Connection, may_connect: bool) -> Option<String> {
    let release = connection.far_side.as_ref()?;
    if release != RELEASE {
        return Some(format!("its far side is Stanchion {release}, and this is {RELEASE}"));
    }
    let send = |command: &str| -> Result<child::Answer> {
        let words = redirected(&["--".to_owned(), connection.destination.clone(), command.to_owned()]);
        let mut ssh = Command::new(gate::real_program("ssh").context("there is no `ssh` on PATH")?);
        child::ask(ssh.args(words.context("its hosts no longer include the destination")?), "", Duration::MAX)
    };
    let probe = || -> Result<()> {
        let answer = send("sh -c 'command -v rm'")?;
        let said = answer.stderr.lines().last().unwrap_or("a command there does not meet the gate");
        ensure!(answer.stdout.lines().any(|line| line.contains("/stanchion/gate/")), "{said}");
        Ok(())
    };
    may_connect.then(probe)?.err().map(|error| format!("{error:#}"))
}
