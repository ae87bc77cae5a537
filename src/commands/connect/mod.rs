//! `stanchion connect` and `disconnect`: a cluster that is reached with ssh, described and guarded in one step.

mod description;
pub mod far;
mod installation;
pub mod near;
mod shell;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Status;
use crate::host::disk;
use crate::host::machine::{Machine, ThisMachine};
use crate::host::ssh::Request;
use crate::model::{limits, path, strings};
use crate::policy::{File, Layer, user_policy_directory};
use crate::records::connections::{self, Connection};
use installation::Program;
use shell::Shell;

/// Describe a cluster that you reach with ssh, and guard the commands that agents send to it
#[derive(clap::Args)]
#[command(
    after_help = "It uses your own ssh, once. Run it again after an upgrade, or when the cluster has changed.

Examples:
  stanchion connect hpc
  stanchion connect alice@login.example.org --binary ./stanchion-linux-x86_64"
)]
pub struct Connect {
    /// The destination, as you give it to ssh
    host: String,
    /// Do not ask before storing the result
    #[arg(long)]
    yes: bool,
    /// Stanchion as built for the cluster, if that is another kind of machine than this one
    #[arg(long, value_name = "FILE", conflicts_with = "no_gate")]
    binary: Option<PathBuf>,
    /// Only store the policy, and put nothing on the cluster
    #[arg(long)]
    no_gate: bool,
}

/// Remove what `connect` has stored, here and on the cluster
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stanchion disconnect hpc")]
pub struct Disconnect {
    /// The destination that was given to `connect`
    host: String,
    /// Leave the cluster as it is, as when you can no longer reach it
    #[arg(long)]
    here_only: bool,
}

impl Connect {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        self.connect(out).context("nothing was changed")
    }

    fn connect(&self, out: &mut dyn Write) -> Result<Status> {
        let given = self
            .binary
            .as_ref()
            .map(|file| fs::read(file).with_context(|| format!("cannot read {}", file.display())));
        let (given, earlier) = (given.transpose()?, earlier(&self.host)?);
        ensure!(
            !strings::is_among("localhost 127.0.0.1", &Request::new(&self.host, []).host),
            "a tunnel cannot be told from this machine by its name; give it an alias in ~/.ssh/config, and connect to that"
        );
        let cluster = Shell::open(&self.host)?;
        let found = description::describe(&self.host, &cluster);
        let found = cluster.check().and(found)?;
        let program = if self.no_gate { Program::Unwanted } else { Program::choose(&cluster, given)? };
        let mut connection = Connection {
            version: connections::VERSION,
            destination: self.host.clone(),
            name: name_of(&self.host),
            hosts: found.hosts,
            policy_file: earlier
                .as_ref()
                .map_or_else(|| free_file(&self.host), |earlier| Ok(earlier.policy_file.clone()))?,
            policy_as_fetched: found.text,
            far_side: None,
            login_shell: path::base_name(&cluster.variable("SHELL").unwrap_or_default()).to_owned(),
        };
        let file = PathBuf::from(&connection.policy_file);
        let before =
            disk::is_there(&file).then(|| disk::read_exact_text(&file, limits::POLICY)).transpose()?;
        let after = match (&earlier, &before) {
            (Some(earlier), Some(edited)) => {
                merged(&earlier.policy_as_fetched, edited, &connection.policy_as_fetched, out)?
            }
            _ => connection.policy_as_fetched.clone(),
        };
        let loaded = File::parse(&connection.policy_file, &after, Layer::User)?;
        connection.hosts = loaded.document.hosts.cluster.to_vec();
        show(before.as_deref(), &after, out)?;
        writeln!(out, "\n{}", program.plan(&connection))?;
        if !self.yes && !agrees(&connection.policy_file, out)? {
            writeln!(out, "Nothing was changed. With --yes, it does not ask.")?;
            return Ok(Status::Finding);
        }
        let far_policy = (!found.is_sites).then(|| description::for_far_side(&after)).transpose()?;
        connection.far_side = installation::stage(&cluster, &connection, &program, far_policy.as_deref())?;
        // From here on, both machines change or neither does.
        super::gate::signals::divert(0);
        let stored = disk::replace(&file, &after, false).and_then(|()| connection.store());
        let stored = stored.with_context(|| format!("cannot write {}", file.display()));
        if let Err(error) = stored.and_then(|()| installation::commit(&cluster, &connection)) {
            let _ =
                before.map_or_else(|| fs::remove_file(&file), |before| disk::replace(&file, &before, false));
            let _ = earlier.map_or_else(|| fs::remove_file(connection.file()?), |earlier| earlier.store());
            return Err(error);
        }
        writeln!(
            out,
            "Connected to {}. It holds from your agent's next session.",
            strings::printable(&self.host)
        )?;
        Ok(Status::Fine)
    }
}

impl Disconnect {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let host = strings::printable(&self.host);
        let Some(connection) = earlier(&self.host)? else {
            let known =
                Vec::from_iter(Connection::all()?.into_iter().map(|connection| connection.destination));
            let known = if known.is_empty() {
                "None is".to_owned()
            } else {
                format!("These are: {}", known.join(", "))
            };
            writeln!(out, "{host} is not connected. {}.", strings::printable(&known))?;
            return Ok(Status::Fine);
        };
        if connection.far_side.is_some() && !self.here_only {
            let removed = Shell::open(&connection.destination)
                .and_then(|cluster| installation::remove(&cluster, &connection));
            removed.context("nothing was changed; --here-only leaves the cluster as it is")?;
        }
        for file in [PathBuf::from(&connection.policy_file), connection.file()?]
            .iter()
            .filter(|file| disk::is_there(file))
        {
            fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        writeln!(out, "Disconnected from {host}.")?;
        Ok(Status::Fine)
    }
}

fn name_of(destination: &str) -> String {
    destination
        .replace(|c: char| !c.is_ascii_alphanumeric() && !"@.-".contains(c), "_")
        .trim_start_matches(['.', '-'])
        .to_owned()
}

fn earlier(destination: &str) -> Result<Option<Connection>> {
    ensure!(!name_of(destination).is_empty(), "`{destination}` is no destination");
    Ok(Connection::all()?.into_iter().find(|connection| connection.name == name_of(destination)))
}

/// A name in `policy.d` that no file of the user's own has.
fn free_file(destination: &str) -> Result<String> {
    let directory = user_policy_directory(&ThisMachine).context("HOME is not set")?;
    let numbered = (2..).map(|number| format!("-{number}"));
    let mut files = std::iter::once(String::new())
        .chain(numbered)
        .map(|end| format!("{directory}/policy.d/{}{end}.toml", name_of(destination)));
    files.find(|file| !disk::is_there(Path::new(file))).context("no name is free")
}

/// What has changed on the cluster since it said `then`, on top of the user's edits. Where both changed, the user's stand.
fn merged(then: &str, edited: &str, now: &str, out: &mut dyn Write) -> Result<String> {
    let edited = edited.replace("\r\n", "\n");
    let conflicted = match diffy::merge(then, &edited, now) {
        Ok(clean) => return Ok(clean),
        Err(conflicted) => conflicted,
    };
    let (mut kept, mut side) = (String::new(), '>');
    for line in conflicted.split_inclusive('\n') {
        match ['<', '|', '=', '>'].into_iter().find(|mark| line.starts_with(&mark.to_string().repeat(7))) {
            Some(mark) => side = mark,
            None if side == '=' => {
                writeln!(out, "Your edit stands in place of: {}", strings::printable(line.trim_end()))?
            }
            None if side != '|' => kept += line,
            None => {}
        }
    }
    Ok(kept)
}

fn show(before: Option<&str>, after: &str, out: &mut dyn Write) -> io::Result<()> {
    let shown = match before {
        None => after.to_owned(),
        Some(before) if before == after => "The policy has not changed.".to_owned(),
        Some(before) => {
            similar::TextDiff::from_lines(before, after).unified_diff().context_radius(1).to_string()
        }
    };
    shown.lines().try_for_each(|line| writeln!(out, "{}", strings::printable(line)))
}

fn agrees(file: &str, out: &mut dyn Write) -> Result<bool> {
    write!(out, "Store this in {}? [y/N] ", strings::printable(file))?;
    out.flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(strings::is_among("y yes", &answer.trim().to_ascii_lowercase()))
}

/// The user's own ssh, and not the gate's.
fn real_ssh() -> Result<Command> {
    super::gate::real_program("ssh").map(Command::new).context("there is no `ssh` on PATH")
}
