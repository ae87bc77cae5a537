//! The laptop's side of a connection: sending commands so that the [far side](super::far) sees them.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::far::{Errand, RELEASE};
use super::real_ssh;
use crate::commands::Status;
use crate::commands::session::Live;
use crate::host::child;
use crate::host::machine::ThisMachine;
use crate::host::ssh::Arguments;
use crate::model::effect::Place;
use crate::model::{json, path, strings};
use crate::records::connections::Connection;

/// Options with which ssh runs no command.
const NO_COMMAND: &str = "-G -N -O -Q -s -V -W";
/// Linux takes no longer argument, and the far shell gets the statement and the command as one.
const LONGEST: usize = 127 << 10;

/// The arguments for the real ssh, if `words` send a command to a cluster that has a far side.
pub fn redirected(words: &[String]) -> Option<Vec<String>> {
    let arguments = Arguments::of(words);
    let (before, command) = words.split_at(arguments.before_command);
    let command = command.join(" ");
    if command.is_empty()
        || is_transport(&command)
        || arguments.options.iter().any(|(option, _)| strings::is_among(NO_COMMAND, option))
    {
        return None;
    }
    let request = arguments.request()?;
    let place = Place::default().hop(&request.host, request.resolve(Some(&ThisMachine)));
    // A cluster that is reached through another has a far side of its own.
    let is_passed = |connection: &Connection| !place.is_on(&connection.hosts, &ThisMachine);
    let reached =
        Connection::with_far_side().filter(|connection| place.leads_into(&connection.hosts, &ThisMachine));
    let connection = reached.min_by_key(is_passed)?;
    let live = Live::at_gate();
    let approved = live.approved().into_iter().map(|finding| finding.rule).collect();
    let mut errand = Errand { command: command.clone(), session: live.id, approved };
    if statement(&connection, &errand).len() + command.len() > LONGEST {
        errand.command.clear();
    }
    let whole = format!("{}; {command}", statement(&connection, &errand));
    (whole.len() <= LONGEST).then(|| [before, &[whole]].concat())
}

/// Whether `command` is the far end of a program that uses ssh only to carry its data.
fn is_transport(command: &str) -> bool {
    const SERVERS: &str = "git-upload-pack git-upload-archive git-receive-pack git-lfs-authenticate git-lfs-transfer \
        git-annex-shell sftp-server mosh-server";
    let words = shlex::split(command).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else { return false };
    match path::base_name(program) {
        "scp" => {
            arguments.iter().take_while(|word| word.starts_with('-')).any(|word| word == "-t" || word == "-f")
        }
        // `--rsync-path` may put anything before rsync.
        name => {
            strings::is_among(SERVERS, name)
                || words.windows(2).any(|pair| pair[0].ends_with("rsync") && pair[1] == "--server")
        }
    }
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

/// Runs `stanchion allow` on each cluster until one knows the refusal.
pub fn allow(arguments: &[String], out: &mut dyn Write) -> Result<Option<Status>> {
    for connection in Connection::with_far_side() {
        let command = format!("~/{}/stanchion allow {}", connection.far_directory(), arguments.join(" "));
        let answer =
            child::ask(real_ssh()?.args(["-T", "--", &connection.destination, &command]), "", Duration::MAX)?;
        let said =
            answer.stdout.lines().filter(|line| line.starts_with("Lifted") || line.starts_with("Revoked"));
        let said = Vec::from_iter(said.map(strings::printable));
        if !said.is_empty() {
            said.iter().try_for_each(|line| {
                writeln!(out, "On {}: {line}", strings::printable(&connection.destination))
            })?;
            return Ok(Some(Status::Fine));
        }
        if answer.code != Some(Status::Unusable as i32) {
            eprintln!("{}", strings::printable(answer.stderr.lines().last().unwrap_or_default()));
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
    let probe = || -> Result<()> {
        let words = ["--", &connection.destination, "sh -c 'command -v rm'"].map(str::to_owned);
        let words = redirected(&words).context("its hosts no longer include the destination")?;
        let answer = child::ask(real_ssh()?.args(words), "", Duration::MAX)?;
        let said = answer.stderr.lines().last().unwrap_or("a command there does not meet the gate");
        ensure!(answer.stdout.lines().any(|line| line.contains("/stanchion/gate/")), "{said}");
        Ok(())
    };
    may_connect.then(probe)?.err().map(|error| format!("{error:#}"))
}
