//! Giving back the hours that ended jobs asked for and did not use. Only Slurm is asked.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::real::Real;
use crate::host::{child, clock};
use crate::model::job::{Amount, JobRequest, Resources};
use crate::model::strings;
use crate::policy::Policy;
use crate::records::ledger::{Charge, Entry, Event, Ledger, OnDisk};

const PATIENCE: Duration = Duration::from_secs(20);
/// Jobs in one question, oldest first.
const MOST_JOBS: usize = 5000;
/// The states of a run after which the job goes on.
const REPEATED: &str = "REQUEUED RESIZING";
const ENDED: &str = "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT";

/// The entries that tie `charges` to the job whose id sbatch has printed, in either of its forms.
///
/// A job on another cluster is printed with that one's name, and gets none: its number means another job here.
pub fn receipts(charges: &[Charge], job: &JobRequest, output: &str) -> Vec<Charge> {
    let id = |line: &str| line.trim_start_matches("Submitted batch job ").trim_end().parse().ok();
    let Some(key) = output.lines().rev().find_map(id) else { return Vec::new() };
    let count = match Resources::total(&job.parts).array_tasks.map(|tasks| tasks.value) {
        Some(Amount::Exactly(tasks)) => tasks as i32,
        _ => 1,
    };
    let receipt = |charge: &Charge| Charge {
        entry: Entry { event: Event::Accepted, count, key, ..charge.entry.clone() },
        ..charge.clone()
    };
    charges.iter().map(receipt).collect()
}

/// Asks the scheduler once about the jobs in the ledgers of `charges`. Without an answer, requests stand.
pub fn settle(policy: &Policy, charges: &[Charge]) -> Option<()> {
    let (ledger, window) = (OnDisk::default(), policy.longest_window());
    let (mut open, mut settled) = (Vec::new(), BTreeSet::new());
    for cluster in BTreeSet::from_iter(charges.iter().map(|charge| &charge.cluster)) {
        let since = clock::now().saturating_sub(window.as_millis().try_into().unwrap_or(u64::MAX));
        let read = ledger.read(cluster, since, &mut |entry| match entry.event {
            Event::Accepted => open.push(Charge { cluster: cluster.clone(), entry: entry.clone() }),
            Event::Settled => drop(settled.insert((cluster.clone(), entry.time, entry.key))),
            Event::Submission | Event::Query | Event::Call => {}
        });
        read.ok()?;
    }
    // A job that was extended has a receipt for each size, and the largest stands.
    open.sort_by(|a, b| (b.entry.minutes * b.entry.cpus).total_cmp(&(a.entry.minutes * a.entry.cpus)));
    open.retain(|Charge { cluster, entry }| settled.insert((cluster.clone(), entry.time, entry.key)));
    let ids = BTreeSet::from_iter(open.iter().map(|charge| charge.entry.key));
    let ids: Vec<_> = ids.iter().take(MOST_JOBS).map(u64::to_string).collect();
    if ids.is_empty() {
        return None;
    }
    // Without -D, the earlier runs of a requeued job would be left out.
    let arguments = ["-X", "-D", "-n", "-P", "-j", &ids.join(","), "--format=JobID,State,ElapsedRaw"];
    let mut sacct = Real::find("sacct", None)?.command("sacct", &arguments.map(Into::into));
    let used = minutes_used(&child::ask(sacct.env_remove("SLURM_CLUSTERS"), "", PATIENCE).ok()?.stdout);
    let correction = |Charge { cluster, entry }| {
        let Entry { key, minutes, .. } = entry;
        let minutes = (*used.get(&key)?)? - minutes;
        Some(Charge { cluster, entry: Entry { event: Event::Settled, count: 0, minutes, ..entry } })
    };
    ledger.append(&open.into_iter().filter_map(correction).collect::<Vec<_>>(), window).ok().map(drop)
}

/// For each job, the minutes over all its array tasks, or `None` while any of them has not ended.
fn minutes_used(listing: &str) -> BTreeMap<u64, Option<f32>> {
    let (mut used, mut last_states) = (BTreeMap::new(), BTreeMap::new());
    for line in listing.lines() {
        let [name, state, seconds, ..] = line.split('|').collect::<Vec<_>>()[..] else { continue };
        // A step is `12.0`, and a part of a heterogeneous job `12+1`. Both run within the first line's time.
        let id = name.trim_end_matches("+0").split('_').next().and_then(|id| id.parse().ok());
        if name.contains('.') {
            continue;
        }
        let Some(id) = id else { continue };
        let state = state.split([' ', '+']).next().unwrap_or_default();
        last_states.insert((id, name), state);
        let has_ended = strings::is_among(ENDED, state) || strings::is_among(REPEATED, state);
        let minutes =
            if has_ended { seconds.trim().parse::<f32>().ok().map(|seconds| seconds / 60.0) } else { None };
        let total = used.entry(id).or_insert(Some(0.0));
        *total = total.zip(minutes).map(|(total, minutes)| total + minutes);
    }
    let going_on = last_states.into_iter().filter(|(_, state)| strings::is_among(REPEATED, state));
    used.extend(going_on.map(|((id, _), _)| (id, None)));
    used
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_has_ended_when_all_its_tasks_have() {
        let listing = "7_1|COMPLETED|60\n7_2|CANCELLED by 5|120\n8_1|FAILED|60\n8_[2-9]|PENDING|0\n9+0|TIMEOUT|60\n9+1|TIMEOUT|60\n";
        assert_eq!(minutes_used(listing), [(7, Some(3.0)), (8, None), (9, Some(1.0))].into());
    }

    #[test]
    fn every_run_of_a_requeued_job_counts() {
        let listing = "7|REQUEUED|120\n7|COMPLETED|60\n8|REQUEUED|60\n";
        assert_eq!(minutes_used(listing), [(7, Some(3.0)), (8, None)].into());
    }
}
