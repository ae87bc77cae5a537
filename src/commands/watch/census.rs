//! Which of the node's processes an agent has started. Where that is in doubt, a process is the user's.
//!
//! Two things tell. Each call's shell is on file, and what descends from it is the agent's. And each call exports a
//! mark, which a process keeps in its environment however it detaches itself.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::scheduler_programs;
use crate::host::processes::{self, Identity, Process};
use crate::model::effect::Run;
use crate::model::{path, text};
use crate::records::watch::Shell;

/// Holds the call's gate, a `|`, and the terminal pane that the call was made in.
pub const MARK: &str = "STANCHION_CALL";
/// The variables that name a pane.
pub const PANE: [&str; 4] = ["TMUX", "TMUX_PANE", "STY", "WINDOW"];
/// A scheduler sets one of these for what it runs, which may be on this very node.
const OF_JOBS: &str = "SLURMD_NODENAME PBS_ENVIRONMENT LSB_JOBID SGE_TASK_ID _CONDOR_JOB_AD";
/// Programs that other work hangs on, and which are never measured.
const SPARED: &str = "ssh sshd scp sftp autossh mosh-client mosh-server ssh-agent gpg-agent sshfs stanchion";
const SHELLS: &str = "sh bash zsh dash ksh csh tcsh fish";
/// Seconds after a multiplexer's start within which a pane is the one that it was started for.
const FIRST_PANE: f64 = 0.5;

#[derive(Clone, PartialEq)]
enum Whose {
    /// With the gate that it runs behind.
    Agents(String),
    /// A terminal multiplexer that an agent has started, and that the user may share.
    Multiplexer(String),
    /// A shell that someone may be typing into, and all below it. It has this mark, if any.
    Typed(Option<String>),
    Client,
    Other,
}

#[derive(Default)]
pub struct Census {
    /// A process is looked into once. Its start is kept only where a wrong number could do harm.
    known: BTreeMap<u32, (u64, Whose)>,
}

#[derive(Default)]
pub struct Count {
    /// Those that are measured, each with its gate.
    pub measured: Vec<(Process, String)>,
    /// Whether any client is running, which may start more.
    pub has_client: bool,
    /// The process groups in which something is left.
    pub groups: BTreeSet<u32>,
}

impl Census {
    pub fn take(&mut self, shells: &[Shell]) -> Count {
        let (pids, mut count) = (BTreeSet::from_iter(processes::pids()), Count::default());
        self.known.retain(|pid, _| pids.contains(pid));
        for Shell { identity, gate } in shells.iter().filter(|shell| shell.identity.is_alive()) {
            self.known.insert(identity.pid, (identity.start, Whose::Agents(gate.clone())));
        }
        for pid in pids {
            match self.whose(pid, shells) {
                (start, Whose::Agents(gate)) => {
                    match Process::of(pid).filter(|found| found.identity.start == start) {
                        Some(process) if is_client(&process) => count.has_client = true,
                        Some(process) if is_multiplexer(&process) => {
                            drop(self.known.insert(pid, (start, Whose::Multiplexer(gate))))
                        }
                        Some(process) if is_spared(&process) => {}
                        Some(process) => {
                            count.groups.insert(process.group);
                            count.measured.push((process, gate));
                        }
                        None => drop(self.known.remove(&pid)),
                    }
                }
                (_, Whose::Client) => count.has_client = true,
                _ => {}
            }
        }
        count
    }

    fn whose(&mut self, pid: u32, shells: &[Shell]) -> (u64, Whose) {
        if let Some(known) = self.known.get(&pid) {
            return known.clone();
        }
        // This also ends a chain of parents that has changed while it was read.
        self.known.insert(pid, (0, Whose::Other));
        if let Some(process) = processes::is_own(pid).then(|| Process::of(pid)).flatten() {
            let whose = self.look_into(&process, shells);
            self.known.insert(pid, (process.identity.start, whose));
        }
        self.known[&pid].clone()
    }

    fn look_into(&mut self, process: &Process, shells: &[Shell]) -> Whose {
        let variables = process.variables();
        let variable =
            |name: &str| variables.iter().find_map(|one| one.strip_prefix(name)?.strip_prefix('='));
        let mark = variable(MARK).map(str::to_owned);
        if is_client(process) {
            return Whose::Client;
        }
        if is_interactive(process) {
            return Whose::Typed(mark);
        }
        let (parents_start, parent) = self.whose(process.parent, shells);
        let is_parent = Identity { pid: process.parent, start: parents_start }.is_alive();
        let marked = mark.as_deref().and_then(|mark| mark.split_once('|'));
        let is_in_calls_pane =
            |pane: &str| PANE.iter().filter_map(|name| variable(name)).collect::<String>() == pane;
        let is_of_job = OF_JOBS.split(' ').any(|name| variable(name).is_some());
        // A forked shell has no mark of its own, but stays in the group of the call's shell when that has gone.
        let leader = shells
            .iter()
            .find(|shell| shell.identity.pid == process.group && Process::of(process.group).is_none());
        let gate = match parent {
            Whose::Typed(theirs) if theirs == mark => return Whose::Typed(mark),
            Whose::Agents(gate) if is_parent => gate,
            Whose::Multiplexer(gate)
                if is_parent
                    && processes::seconds(process.identity.start.saturating_sub(parents_start))
                        < FIRST_PANE =>
            {
                gate
            }
            Whose::Multiplexer(_) => return Whose::Typed(mark),
            _ => match (marked, leader) {
                (Some((gate, pane)), _) if is_in_calls_pane(pane) && !is_of_job => gate.to_owned(),
                (None, Some(shell)) if !process.has_terminal => shell.gate.clone(),
                _ => return Whose::Other,
            },
        };
        if is_multiplexer(process) { Whose::Multiplexer(gate) } else { Whose::Agents(gate) }
    }
}

/// A client may be a script, whose name then follows its interpreter's.
fn is_client(process: &Process) -> bool {
    let is_in_package =
        |word: &String| word.contains("/node_modules/") && path::components(word).any(Run::is_agent);
    let words = process.words();
    let named =
        &words[..if text::is_among("node bun", path::base_name(&words[0])) { words.len().min(4) } else { 1 }];
    Run::is_agent(&process.name)
        || named.iter().any(|word| Run::is_agent(path::base_name(word)) || is_in_package(word))
}

fn is_multiplexer(process: &Process) -> bool {
    process.name.starts_with("tmux") || text::is_among("screen SCREEN zellij", &process.name)
}

fn is_spared(process: &Process) -> bool {
    text::is_among(SPARED, &process.name) || scheduler_programs().any(|name| name == process.name)
}

/// A shell on a terminal that was given no code to run.
fn is_interactive(process: &Process) -> bool {
    let is_option = |word: &String| word.starts_with("--") || (word.starts_with('-') && !word.contains('c'));
    let takes_file = |words: &[String]| words.iter().any(|word| text::is_among("--rcfile --init-file", word));
    let words = || process.words().split_off(1);
    process.has_terminal
        && text::is_among(SHELLS, &process.name)
        && (words().iter().all(is_option) || takes_file(&words()))
}
