//! Load on a login node. No list of names tells what is heavy, so agents' commands are confined and then observed.
//!
//! This is the side that calls and sessions see. [`watcher`] is the process that measures, one for each user and node.
#![allow(unsafe_code, reason = "detaching a process")]

mod census;
mod watcher;

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::Result;
use serde::Serialize;

pub use census::{MARK, starts_client};

use super::Status;
use super::session::Live;
use crate::guard::Judgement;
use crate::host::machine::{Machine, ThisMachine};
use crate::host::names;
use crate::host::processes::{self, Identity, Process};
use crate::model::verdict::{Finding, Verdict};
use crate::model::{secrets, strings};
use crate::policy::{Policy, Session};
use crate::records::gates::Links;
use crate::records::watch::{News, Node, Shell};

pub const DIED: &str = "the watcher of this login node had died, so load went unwatched for a time";
/// The descriptors that a client may have left open.
const DESCRIPTORS: std::ops::Range<i32> = 3..1024;

/// A process that an agent has left running.
#[derive(Serialize)]
pub struct Running {
    pub pid: u32,
    pub command: String,
    pub cpu_seconds: u64,
    pub megabytes: u64,
}

/// `stanchion watch`.
pub fn run() -> Result<Status> {
    // SAFETY: nothing in this process has opened a file yet.
    DESCRIPTORS.for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    watcher::run().map(|()| Status::Fine)
}

/// The value of [`MARK`] for what starts behind `links`.
pub fn mark(links: &Links) -> String {
    let pane: String = census::PANE.iter().filter_map(|name| ThisMachine.variable(name)).collect();
    format!("{}|{pane}", names::to_text(&links.0))
}

/// The gate of the call or session that this process belongs to, by its mark.
pub fn marked_gate() -> Option<Links> {
    Links::at(ThisMachine.variable(MARK)?.split('|').next()?.as_ref())
}

/// On a login node, sees to it that the watcher runs, and confines the `shell` that is about to run an agent's command.
pub fn begin(policy: &Policy, links: &Links, shell: Option<u32>) {
    let live = Live::default();
    let evaluation = live.guard(policy, &ThisMachine).evaluation();
    let (true, Ok(node)) = (evaluation.is_on_login_node(), Node::here()) else { return };
    if let Some(shell) = shell.and_then(Process::of) {
        // Where nothing can be written, the mark alone tells the watcher of it.
        let _ = node.add(&Shell { identity: shell.identity, gate: names::to_text(&links.0) });
    }
    let watcher = {
        let _not_signing_off = crate::records::lock();
        node.watcher()
    };
    if !watcher.is_some_and(Identity::is_alive) {
        if watcher.is_some() && node.set_watcher(None).is_ok() {
            let finding = Finding {
                verdict: Verdict::Warn,
                ..Finding::failure("guard.error", DIED, "go on; it has been started again.")
            };
            let _ = News::change(|all| all.push(News::of(finding, None)));
        }
        let _ = start();
    }
    shell.into_iter().for_each(|pid| processes::confine(pid, evaluation.cores()));
}

/// Starts the watcher as nobody's child, with no terminal, directory or stream of ours.
fn start() -> std::io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg("watch")
        .env_remove(MARK)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    for (name, value) in crate::host::machine::pinned() {
        match value {
            Some(value) => command.env(name, names::native(&value).as_os_str()),
            None => command.env_remove(name),
        };
    }
    // SAFETY: the three calls are async-signal-safe, and the process between does nothing else.
    let detach = || unsafe {
        libc::setsid();
        if libc::fork() != 0 {
            libc::_exit(0);
        }
        Ok(())
    };
    // SAFETY: as above.
    unsafe { command.pre_exec(detach) }.status().map(drop)
}

pub fn has_died() -> bool {
    Node::here().ok().and_then(|node| node.watcher()).is_some_and(|watcher| !watcher.is_alive())
}

/// Makes a call that leaves work running ask, while load that the policy asks about goes on.
pub fn hold_back(news: &[News], live: &Live, judgement: &mut Judgement) {
    let asks = |news: &&News| {
        news.finding.verdict == Verdict::Ask && news.is_ongoing() && !live.is_lifted(&news.finding)
    };
    if let Some(News { finding, .. }) = news.iter().find(asks)
        && judgement.leaves_work
    {
        let fact = format!("this would start more background work, and {}", finding.fact);
        judgement.findings.insert(0, Finding { fact, ..finding.clone() });
    }
}

/// What `session` has not heard yet, as warnings. From now on it has heard them.
pub fn tell(news: &[News], session: Option<&str>) -> Vec<Finding> {
    let session = session.unwrap_or_default().to_owned();
    let is_new = |news: &News| !news.told.contains(&session) && !news.is_stale();
    let mut untold = Vec::new();
    if news.iter().any(|news| is_new(news) || news.is_stale()) {
        let _ = News::change(|all| {
            for news in all.iter_mut().filter(|news| is_new(news)) {
                news.told.push(session.clone());
                untold.push(Finding { verdict: Verdict::Warn, ..news.finding.clone() });
            }
        });
    }
    untold
}

/// What agents have left running on this node, the busiest first. The call that asks is left out.
pub fn running() -> Vec<Running> {
    let shells = Node::here().map(|node| node.shells()).unwrap_or_default();

    let measured = census::Census::default().take(&shells).measured.into_iter().map(|(process, _)| process);
    let describe = |process: Process| Running {
        pid: process.identity.pid,
        command: secrets::shown(
            &Vec::from_iter(process.words().iter().map(|word| strings::quote(word))).join(" "),
            200,
        ),
        cpu_seconds: process.cpu_seconds as u64,
        megabytes: process.own_memory() >> 20,
    };
    let mut all = Vec::from_iter(
        measured.filter(|process| !processes::is_self_or_above(process.identity.pid)).map(describe),
    );
    all.sort_by_key(|running| std::cmp::Reverse(running.cpu_seconds));
    all
}
