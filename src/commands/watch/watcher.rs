//! The watcher itself: it measures what agents have started, and acts on the policy's verdict.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::Signal;

use super::census::{Census, Count};
use crate::commands::recording::Arrival;
use crate::commands::session::{self, Live};
use crate::host::machine::ThisMachine;
use crate::host::processes::{Identity, Process};
use crate::model::effect::{Effect, Kind, Load, Step};
use crate::model::request::Request;
use crate::model::secrets::Secrets;
use crate::model::strings;
use crate::model::verdict::{Finding, Verdict};
use crate::policy::Policy;
use crate::records;
use crate::records::gates::{Configuration, Links};
use crate::records::watch::{News, Node};

const PERIOD: Duration = Duration::from_secs(3);
/// How long a process has to save its work between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(20);
/// A process that has wanted less than this share of one core over its whole life only idles, however long it has.
const IDLING: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
struct Ruling {
    verdict: Verdict,
    is_enforced: bool,
}

#[derive(Default)]
struct Watcher {
    census: Census,
    /// The processes that are past a bound.
    reported: BTreeMap<Identity, Ruling>,
    ending: BTreeMap<Identity, Instant>,
}

/// Runs until no agent has anything left on this node.
pub fn run() -> Result<()> {
    let (node, own) = (Node::here()?, Process::of(std::process::id()).context("there is no /proc")?.identity);
    {
        let _alone = records::lock();
        if node.watcher().is_some_and(Identity::is_alive) {
            return Ok(());
        }
        node.set_watcher(Some(own))?;
    }
    let mut watcher = Watcher::default();
    loop {
        std::thread::sleep(PERIOD);
        if node.watcher() != Some(own) {
            return Ok(());
        }
        let shells = node.shells();
        let count = watcher.census.take(&shells);
        let over = shells
            .iter()
            .filter(|shell| !shell.identity.is_alive() && !count.groups.contains(&shell.identity.pid));
        over.for_each(|shell| node.remove(shell));
        watcher.judge(&count);
        // A call puts its shell on file before it looks for the watcher, so none can slip between these steps.
        if count.measured.is_empty() && !count.has_client && shells.is_empty() {
            let _alone = records::lock();
            if node.shells().is_empty() {
                return Ok(node.set_watcher(None)?);
            }
        }
    }
}

impl Watcher {
    fn judge(&mut self, Count { measured, .. }: &Count) {
        self.ending.retain(|process, _| process.is_alive());
        self.ending
            .iter()
            .filter(|(_, since)| since.elapsed() > GRACE)
            .for_each(|(process, _)| process.signal(Signal::KILL));
        let mut policies = BTreeMap::new();
        measured.iter().for_each(|(_, gate)| _ = policies.entry(gate).or_insert_with(|| policy_behind(gate)));
        // Counting memory exactly takes a walk through each process's pages, so it waits until it could matter.
        let resident: u64 = measured.iter().map(|(process, _)| process.resident >> 20).sum();
        let is_tight =
            policies.values().any(|policy| policy.least_memory().is_some_and(|most| resident > most));
        let staying = Vec::from_iter(
            measured.iter().filter(|(process, _)| !self.ending.contains_key(&process.identity)),
        );
        let sizes = Vec::from_iter(
            staying.iter().map(|(process, _)| if is_tight { process.own_memory() } else { 0 }),
        );
        let largest = if is_tight { (0..staying.len()).max_by_key(|at| sizes[*at]) } else { None };
        let mut still = BTreeMap::new();
        for (at, (process, gate)) in staying.into_iter().enumerate() {
            let policy = &policies[gate];
            let is_long = policy.least_cpu_time().is_some_and(|most| process.cpu_seconds > most as f64);
            if !is_long && largest != Some(at) {
                continue;
            }
            let share = (process.cpu_seconds + process.seconds_held_up()) / process.identity.age().max(1.0);
            let load = Load {
                command: Vec::from_iter(process.words().iter().map(|word| strings::quote(word))).join(" "),
                pid: process.identity.pid,
                cpu_seconds: if share > IDLING { process.cpu_seconds.ceil() as u64 } else { 0 },
                cores: (share.round() as u64).max(1),
                megabytes: process.own_memory() >> 20,
                all_megabytes: if largest == Some(at) { sizes.iter().sum::<u64>() >> 20 } else { 0 },
            };
            still.extend(self.act(policy, process, load).map(|verdict| (process.identity, verdict)));
        }
        if self.reported.keys().any(|process| !still.contains_key(process)) {
            let has_gone =
                |news: &&mut News| news.ongoing.is_some_and(|process| !still.contains_key(&process));
            let _ = News::change(|all| all.iter_mut().filter(has_gone).for_each(|news| news.ongoing = None));
        }
        self.reported = still;
    }

    /// Records, tells and ends as the policy says, once. Returns the verdict, if the process is past a bound.
    fn act(&mut self, policy: &Policy, process: &Process, load: Load) -> Option<Ruling> {
        let (command, live) = (load.command.clone(), Live::default());
        let mut effect = Effect::here(Kind::Load(load));
        effect.route = effect.route.then(Step::Command(process.words().into(), 1));
        let mut findings = live.guard(policy, &ThisMachine).evaluation().judge_alone(effect);
        let verdict = findings
            .first()
            .map(|strictest| Ruling { verdict: strictest.verdict, is_enforced: strictest.enforced })?;
        if self.reported.get(&process.identity) == Some(&verdict) {
            return Some(verdict);
        }
        let variables = process.variables();
        let mut secrets = Secrets::default();
        variables.iter().chain([&command]).for_each(|text| secrets.learn(text));
        findings.iter_mut().for_each(|finding| finding.mask(&secrets));
        if verdict == (Ruling { verdict: Verdict::Deny, is_enforced: true }) {
            process.identity.signal(Signal::TERM);
            self.ending.insert(process.identity, Instant::now());
            findings[0].fact += ", so it was ended";
        }
        if findings[0].enforced {
            session::offer(&findings);
            let finding = Finding { route: Vec::new(), ..findings[0].clone() };
            let _ = News::change(|all| all.push(News::of(finding, Some(process.identity))));
        }
        let session = variables.iter().find_map(|one| one.strip_prefix(session::VARIABLE)?.strip_prefix('='));
        let arrival = Arrival {
            request: Request::shell(command),
            cwd: String::new(),
            session: session.map(str::to_owned),
        };
        arrival.record("watcher", policy, &findings.into());
        Some(verdict)
    }
}

/// A policy that is broken sets no bound, so the built-in one stands in, which only warns.
fn policy_behind(gate: &str) -> Policy {
    let files = Configuration::of(&Links(gate.into())).ok().flatten().map(|gate| gate.policies);
    let loaded = files.and_then(|files| Policy::load(&Vec::from_iter(files.iter().map(PathBuf::from))).ok());
    loaded.unwrap_or_else(|| Policy::new(Vec::new()))
}
