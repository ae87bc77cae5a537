//! The hours that a change to a queued job adds to those that it was charged.

use std::io;
use std::ops::Range;

use crate::host::clock::Moment;
use crate::model::effect::{Effect, Kind};
use crate::model::job::{Amount, Extent, JobRequest, Resources, Set};
use crate::records::ledger::{Entry, Event, Ledger, Usage};

/// The entries that restate each job which `effect` changes, if it then costs more. The ledger counts within `window`.
pub fn entries(
    effect: &Effect,
    ledger: &dyn Ledger,
    cluster: &str,
    window: Range<Moment>,
) -> io::Result<Vec<Entry>> {
    let (Kind::Submit { job, .. }, Some((argv, _))) = (&effect.kind, effect.route.commands().next()) else {
        return Ok(Vec::new());
    };
    if job.extent != Extent::Update {
        return Ok(Vec::new());
    }
    let ids = argv.iter().rev().find_map(|word| job_ids(word)).unwrap_or(vec![0]);
    let is_increment = argv.iter().any(|word| word.contains("=+") || word.contains("+="));
    let charged = ids.into_iter().map(|id| as_charged(id, ledger, cluster, &window));
    charged
        .map(|before| Ok(restated(before?, job, is_increment)))
        .collect::<io::Result<Vec<_>>>()
        .map(|all| all.concat())
}

/// The job's receipt. One that has none is taken to be the largest that was submitted, or else to be one CPU.
fn as_charged(id: u64, ledger: &dyn Ledger, cluster: &str, window: &Range<Moment>) -> io::Result<Entry> {
    let (mut receipt, mut largest) = (None, None);
    ledger.read(cluster, window.start, &mut |entry| {
        let kept = match entry.event {
            Event::Accepted if entry.key == id => &mut receipt,
            Event::Submission if entry.minutes > 0.0 => &mut largest,
            _ => return,
        };
        if kept.as_ref().is_none_or(|kept| size(entry) > size(kept)) {
            *kept = Some(entry.clone());
        }
    })?;
    Ok(receipt.or(largest).unwrap_or(Entry { time: window.end, cpus: 1.0, nodes: 1.0, ..Entry::default() }))
}

fn restated(before: Entry, job: &JobRequest, is_increment: bool) -> Vec<Entry> {
    let total = Resources::total(&job.parts);
    let grown = |set: &Option<Set<Amount>>, before: f32, scale: f32| match set.as_ref().map(|set| set.value) {
        Some(Amount::Exactly(amount)) => before.max(amount as f32 * scale),
        Some(Amount::Unlimited) => f32::INFINITY,
        Some(Amount::Unknown) | None => before,
    };
    let tasks = before.count.max(1) as f32;
    let after = Entry {
        minutes: match is_increment {
            true => before.minutes + grown(&total.minutes, 0.0, tasks),
            false => grown(&total.minutes, before.minutes, tasks),
        },
        gpus: grown(&total.gpus, before.gpus, 1.0),
        cpus: grown(&total.cpus, before.cpus, 1.0),
        nodes: grown(&total.all_nodes(), before.nodes, 1.0),
        ..before.clone()
    };
    if after == before {
        return Vec::new();
    }
    let hours = |entry: &Entry| Entry { event: Event::Submission, count: 0, key: 0, ..entry.clone() };
    let restated = [hours(&before).negative(), hours(&after)];
    restated.into_iter().chain((after.event == Event::Accepted).then_some(after)).collect()
}

/// Orders jobs by their GPUs, then their CPUs, and then their hours.
fn size(entry: &Entry) -> (f32, f32, [f64; 5]) {
    (entry.gpus, entry.cpus, Usage::of(&Entry { event: Event::Submission, count: 0, ..entry.clone() }).0)
}

/// The numbers in `123`, `123_4`, `123.server` or `JobId=123,124`.
fn job_ids(word: &str) -> Option<Vec<u64>> {
    let value = match word.split_once('=') {
        Some((key, value)) if key.to_ascii_lowercase().starts_with("job") => value,
        _ => word,
    };
    value.split('[').next()?.split(',').map(|id| id.split(['_', '.']).next()?.parse().ok()).collect()
}
