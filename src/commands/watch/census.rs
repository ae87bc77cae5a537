//! Which of the node's processes an agent has started. Where that is in doubt, a process is the user's.
//!
//! Two things tell. Each call's shell is on file, and what descends from it is the agent's. And each call exports a
//! mark, which a process keeps in its environment however it detaches itself.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::scheduler_programs;
use crate::host::processes::{self, Process};
use crate::model::effect::Run;
use crate::model::{path, strings};
use crate::records::gates;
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
/// What stands before a client's name in the command that starts it.
const STARTERS: &str = "env nice exec npx bunx node bun";

#[derive(Clone, PartialEq)]
enum Whose {
    /// With the gate that it runs behind.
    Agents(String),
    Multiplexer {
        /// An agent has started it, so every pane has an agent's variables.
        is_agents: bool,
        /// It has had a shell that someone may have typed into.
        has_had_shell: bool,
    },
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
        for Shell { identity, gate } in shells {
            if let Some(shell) = Process::of(identity.pid).filter(|found| found.identity == *identity) {
                let whose = if is_interactive(&shell) {
                    Whose::Typed(variable(&shell.variables(), MARK))
                } else {
                    Whose::Agents(gate.clone())
                };
                self.known.insert(identity.pid, (identity.start, whose));
            }
        }
        for pid in pids {
            match self.whose(pid, shells) {
                (start, Whose::Agents(gate)) => {
                    match Process::of(pid).filter(|found| found.identity.start == start) {
                        Some(process) if is_client(&process) => count.has_client = true,
                        Some(process) if is_multiplexer(&process) => drop(self.known.insert(
                            pid,
                            (start, Whose::Multiplexer { is_agents: true, has_had_shell: false }),
                        )),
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
        let mark = variable(&variables, MARK);
        if is_client(process) {
            return Whose::Client;
        }
        if is_multiplexer(process) {
            return Whose::Multiplexer { is_agents: mark.is_some(), has_had_shell: false };
        }
        let (parents_start, parent) = self.whose(process.parent, shells);
        if is_interactive(process) {
            if let Some((_, Whose::Multiplexer { has_had_shell, .. })) = self.known.get_mut(&process.parent) {
                *has_had_shell = true;
            }
            return Whose::Typed(mark);
        }
        let gate =
            match (parent, Process::of(process.parent).filter(|found| found.identity.start == parents_start))
            {
                (Whose::Typed(theirs), _) if theirs == mark => return Whose::Typed(mark),
                (Whose::Multiplexer { is_agents: true, has_had_shell: true }, _) => {
                    return Whose::Typed(mark);
                }
                // A pane gets the PATH of whoever has asked for it.
                (Whose::Multiplexer { .. }, _) => {
                    let first = variable(&variables, "PATH")
                        .and_then(|path| Some(path.split(':').next()?.to_owned()));
                    first.filter(|directory| gates::is_kept_here(directory))
                }
                // What ssh starts carries its connection.
                (_, Some(parent)) if parent.name == "ssh" => return Whose::Typed(mark),
                (Whose::Agents(gate), Some(_)) => Some(gate),
                _ => gate_of_orphan(process, &variables, shells),
            };
        gate.map_or(Whose::Other, Whose::Agents)
    }
}

fn variable(variables: &[String], name: &str) -> Option<String> {
    variables.iter().find_map(|one| Some(one.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

/// The gate of a process whose parent says nothing about it, if it is an agent's.
fn gate_of_orphan(process: &Process, variables: &[String], shells: &[Shell]) -> Option<String> {
    let Some(mark) = variable(variables, MARK) else {
        // A forked shell has no mark of its own, but stays in the group of the call's shell when that has gone.
        let is_leader =
            |shell: &&Shell| shell.identity.pid == process.group && Process::of(process.group).is_none();
        return if process.has_terminal { None } else { Some(shells.iter().find(is_leader)?.gate.clone()) };
    };
    let (gate, calls_pane) = mark.split_once('|')?;
    let pane: String = PANE.iter().filter_map(|name| variable(variables, name)).collect();
    let is_of_job = OF_JOBS.split(' ').any(|name| variable(variables, name).is_some());
    // A session with another home has a policy and a watcher of its own.
    (pane == calls_pane && !is_of_job && gates::is_kept_here(gate)).then(|| gate.to_owned())
}

/// Whether the command `words` is a client. It may be a script, or a file that is named after its version.
pub fn starts_client(words: &[String]) -> bool {
    let is_before = |word: &&String| {
        strings::is_among(STARTERS, path::base_name(word)) || word.starts_with('-') || word.contains('=')
    };
    words.iter().find(|word| !is_before(word)).is_some_and(|program| {
        let is_installed =
            program.contains("node_modules/") || program.contains("/versions/") || program.starts_with('@');
        Run::is_agent(path::base_name(program))
            || (is_installed && path::components(program).any(Run::is_agent))
    })
}

fn is_client(process: &Process) -> bool {
    Run::is_agent(&process.name) || starts_client(&process.words())
}

fn is_multiplexer(process: &Process) -> bool {
    process.name.starts_with("tmux") || strings::is_among("screen SCREEN zellij", &process.name)
}

fn is_spared(process: &Process) -> bool {
    strings::is_among(SPARED, &process.name) || scheduler_programs().any(|name| name == process.name)
}

/// A shell on a terminal that was given no code to run.
fn is_interactive(process: &Process) -> bool {
    let is_option = |word: &String| word.starts_with("--") || (word.starts_with('-') && !word.contains('c'));
    let takes_file =
        |words: &[String]| words.iter().any(|word| strings::is_among("--rcfile --init-file", word));
    let words = || process.words().split_off(1);
    process.has_terminal
        && strings::is_among(SHELLS, &process.name)
        && (words().iter().all(is_option) || takes_file(&words()))
}
