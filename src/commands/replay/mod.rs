//! A dry run of a policy over logged calls, on the hook's own code path.

mod command;
mod history;
pub mod html;
mod past;
mod records;
pub mod source;
pub mod tally;
pub mod text;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use anyhow::{Context, Result};
use rayon::prelude::*;

pub use command::Replay;

use crate::clients;
use crate::guard::Guard;
use crate::guard::Judgement;
use crate::host::clock;
use crate::host::machine::{Machine, ThisMachine};
use crate::model::effect::{Effect, Kind};
use crate::model::request::Request;
use crate::model::secrets::Secrets;
use crate::model::verdict::{Finding, Verdict};
use crate::policy::Policy;
use crate::policy::Recalled;
use crate::records::ledger::InMemory;
use past::{Identity, LookedUp, PastMachine, Written};
use source::{Item, Source};

/// Calls, and bytes of their text, that are held at once.
const BATCH: (usize, usize) = (2048, 4 << 20);
/// Call ids in each of the two generations that are remembered to spot a fork's copies.
const REMEMBERED_IDS: usize = 400_000;
const REMEMBERED_PROJECTS: usize = 4096;

/// One call as a log has it.
#[derive(Default)]
pub struct Logged {
    pub request: Request,
    pub line: u64,
    pub time: Option<SystemTime>,
    /// Empty if the log does not say.
    pub cwd: String,
    project: Option<String>,
    identity: Identity,
    /// Only a transcript's calls have one, and only they see the files that earlier calls wrote.
    id: Option<String>,
    failed: bool,
}

/// What the policies make of one call. They count as enforced, whatever their mode.
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// The findings of the policy that is compared against.
    pub before: Option<Vec<Finding>>,
    /// Whether it runs code, or has targets, that cannot be worked out.
    pub is_opaque: bool,
    /// The credentials in the call, if the report may show it.
    pub secrets: Secrets,
    /// Whether it submits or asks the scheduler anything, so that earlier calls bear on its verdict.
    is_counted: bool,
}

pub trait Listener {
    fn call(&mut self, source: &Source, call: &Logged, outcome: &Outcome) -> Result<()>;
    fn skipped(&mut self, source: &Source, line: u64, reason: &str);
}

pub struct Options {
    pub policy: Policy,
    pub against: Option<Policy>,
    pub since: Option<SystemTime>,
    /// Whether the report shows calls that have no finding.
    pub shows_passes: bool,
    /// Stands in where a log names no directory.
    pub cwd: String,
    /// Stands in where a log names no host.
    pub host: String,
}

pub struct Replayer {
    pub has_met_audit_log: bool,
    /// The calls that have been read so far, those that are too old to be judged included.
    pub calls_read: u64,
    options: Options,
    mounts: Vec<String>,
    program: Option<String>,
    /// Absent where the user may start no more threads.
    threads: Option<rayon::ThreadPool>,
    projects: HashMap<String, (Policy, Option<Policy>)>,
    ids: [HashSet<u64>; 2],
    hasher: RandomState,
    /// The calls that a budget bears on. They wait until those of every log can be put in order of time.
    counted: Vec<(Source, Logged, Written)>,
    /// Each user's ledgers, under the policy and under the one that it is compared against.
    ledgers: HashMap<Option<String>, [InMemory; 2]>,
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        Verdict::if_enforced(&self.findings)
    }
}

impl Replayer {
    pub fn new(options: Options) -> Result<Self> {
        // A login node has a hundred cores, and they are other people's.
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
        let threads = rayon::ThreadPoolBuilder::new().num_threads(cores).stack_size(16 << 20).build().ok();
        let (mounts, program) =
            (ThisMachine.network_mounts().context("cannot read the mount table")?, ThisMachine.own_program());
        let (projects, ids, hasher, counted, ledgers) = Default::default();
        Ok(Self {
            has_met_audit_log: false,
            calls_read: 0,
            options,
            mounts,
            program,
            threads,
            projects,
            ids,
            hasher,
            counted,
            ledgers,
        })
    }

    pub fn replay(
        &mut self,
        source: &Source,
        progress: &indicatif::ProgressBar,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        let (mut batch, mut bytes, mut written) = (Vec::new(), 0, Written::default());
        source.read(progress, &mut |item| {
            match item {
                Item::Skipped { line, reason } => listener.skipped(source, line, &reason),
                Item::Call(mut call) => {
                    call.cwd = crate::model::path::normalize(&crate::model::path::join(
                        &self.options.cwd,
                        &call.cwd,
                    ));
                    self.has_met_audit_log |= call.identity.host.is_some();
                    self.calls_read += 1;
                    bytes += call.request.input.size();
                    if call.id.is_some() || batch.len() >= BATCH.0 || bytes >= BATCH.1 {
                        self.judge_together(std::mem::take(&mut batch), source, listener)?;
                        bytes = 0;
                    }
                    if call.id.is_some() {
                        self.judge_in_turn(*call, &mut written, source, listener)?;
                    } else if self.is_recent(&call) {
                        batch.push(*call);
                    }
                }
            }
            Ok(())
        })?;
        self.judge_together(batch, source, listener)
    }

    /// Judges the calls that have waited, in order of time.
    pub fn finish(&mut self, listener: &mut dyn Listener) -> Result<()> {
        let mut counted = std::mem::take(&mut self.counted);
        counted.sort_by_key(|(_, call, _)| call.time);
        for (source, call, written) in counted {
            self.meet_projects(std::slice::from_ref(&call));
            self.judge_by_ledger(&call, &written, &source, listener)?;
        }
        Ok(())
    }

    /// Only a budget is worth upsetting the order of the report for.
    fn count(
        &mut self,
        call: Logged,
        written: &Written,
        source: &Source,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        let Options { policy, against, .. } = &self.options;
        if against.iter().chain([policy]).all(|policy| policy.budgets().next().is_none()) {
            return self.judge_by_ledger(&call, written, source, listener);
        }
        self.counted.push((source.clone(), call, written.clone()));
        Ok(())
    }

    fn judge_by_ledger(
        &mut self,
        call: &Logged,
        written: &Written,
        source: &Source,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        let mut ledgers = self.ledgers.remove(&call.identity.user).unwrap_or_default();
        let (outcome, _) = self.judge(call, written, &LookedUp::default(), &mut ledgers);
        self.ledgers.insert(call.identity.user.clone(), ledgers);
        listener.call(source, call, &outcome)
    }

    fn judge_together(
        &mut self,
        calls: Vec<Logged>,
        source: &Source,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        if calls.is_empty() {
            return Ok(());
        }
        self.meet_projects(&calls);
        let judge = |looked_up: &mut LookedUp, call| {
            self.judge(call, &Written::default(), looked_up, &mut Default::default()).0
        };
        let outcomes: Vec<_> = match &self.threads {
            Some(threads) => {
                threads.install(|| calls.par_iter().map_init(LookedUp::default, judge).collect())
            }
            None => calls.iter().map(|call| judge(&mut LookedUp::default(), call)).collect(),
        };
        for (call, outcome) in calls.into_iter().zip(outcomes) {
            match outcome.is_counted {
                true => self.count(call, &Written::default(), source, listener)?,
                false => listener.call(source, &call, &outcome)?,
            }
        }
        Ok(())
    }

    /// A call that is too old, or a fork's copy, is not counted. What it wrote still matters to later ones.
    fn judge_in_turn(
        &mut self,
        call: Logged,
        written: &mut Written,
        source: &Source,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        self.meet_projects(std::slice::from_ref(&call));
        let (outcome, effects) = self.judge(&call, written, &LookedUp::default(), &mut Default::default());
        let has_written = !call.failed || call.request.input.command.is_some();
        if self.is_recent(&call) && self.is_new(&call) {
            match outcome.is_counted {
                true => self.count(call, written, source, listener)?,
                false => listener.call(source, &call, &outcome)?,
            }
        }
        if has_written {
            written.learn(&effects);
        }
        Ok(())
    }

    fn meet_projects(&mut self, calls: &[Logged]) {
        if self.projects.len() > REMEMBERED_PROJECTS {
            self.projects.clear();
        }
        let Options { policy, against, .. } = &self.options;
        for root in calls.iter().map(Logged::project) {
            if !self.projects.contains_key(root) {
                let enforced = |policy: &Policy| policy.in_project(root).as_if_enforced();
                let policies = (enforced(policy), against.as_ref().map(enforced));
                self.projects.insert(root.to_owned(), policies);
            }
        }
    }

    fn judge(
        &self,
        logged: &Logged,
        written: &Written,
        looked_up: &LookedUp,
        [ledger, old_ledger]: &mut [InMemory; 2],
    ) -> (Outcome, Vec<Effect>) {
        let (mounts, program, host) = (&self.mounts, &self.program, &self.options.host);
        let machine = PastMachine { identity: &logged.identity, host, mounts, program, written, looked_up };
        let now = logged.time.map_or(0, clock::of);
        let mut is_counted = false;
        let mut under = |policy, ledger: &mut InMemory| {
            let guard = Guard { session: &Recalled { ledger, now }, ..clients::guard(policy, &machine) };
            let mut judgement = guard.judge(logged.request.call(&logged.cwd));
            is_counted |= logged.time.is_some() && !judgement.outcome.charges.is_empty();
            if Verdict::if_enforced(&judgement.findings) < Verdict::Deny {
                judgement.outcome.charges.drain(..).for_each(|charge| ledger.add(charge));
            }
            judgement
        };
        let (policy, against) = &self.projects[logged.project()];
        let (judgement, before) =
            (under(policy, ledger), against.as_ref().map(|old| under(old, old_ledger).findings));
        let is_shown =
            self.options.shows_passes || judgement.findings.iter().chain(before.iter().flatten()).count() > 0;
        let secrets = if is_shown { judgement.secrets() } else { Secrets::default() };
        let Judgement { findings, effects, .. } = judgement;
        let is_opaque = effects.iter().any(|effect| matches!(effect.kind, Kind::Unknown(_)))
            || findings.iter().any(|finding| finding.rule.starts_with("unknown."));
        (Outcome { findings, before, is_opaque, secrets, is_counted }, effects)
    }

    /// A call without a time may be recent.
    fn is_recent(&self, call: &Logged) -> bool {
        self.options.since.zip(call.time).is_none_or(|(since, time)| time >= since)
    }

    fn is_new(&mut self, call: &Logged) -> bool {
        let hash =
            self.hasher.hash_one((&call.id, &call.request.input.command, &call.request.input.file_path));
        if self.ids[0].len() >= REMEMBERED_IDS {
            self.ids.swap(0, 1);
            self.ids[0].clear();
        }
        !self.ids[1].contains(&hash) && self.ids[0].insert(hash)
    }
}

impl Logged {
    fn project(&self) -> &str {
        self.project.as_deref().unwrap_or(&self.cwd)
    }
}
