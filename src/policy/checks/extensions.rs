//! The hours that a change to a queued job adds to those that it was charged.

use std::io;

use crate::host::clock::Moment;
use crate::model::effect::{Effect, Kind};
use crate::model::job::{Amount, Extent, Resources, Set};
use crate::records::ledger::{Entry, Event, Ledger, Usage};

/// The entries that restate the job which `effect` changes, if it then costs more.
///
/// A job that the ledger has no receipt for is taken to be the largest that was submitted `since`.
pub fn entries(effect: &Effect, ledger: &dyn Ledger, cluster: &str, since: Moment) -> io::Result<Vec<Entry>> {
    let Kind::Submit { job, .. } = &effect.kind else { return Ok(Vec::new()) };
    let Some((argv, _)) = effect.route.commands().next().filter(|_| job.extent == Extent::Update) else {
        return Ok(Vec::new());
    };
    let id = argv.iter().rev().find_map(|word| job_id(word));
    let (mut receipt, mut largest) = (None, None);
    ledger.read(cluster, since, &mut |entry| {
        let kept = match entry.event {
            Event::Accepted if Some(entry.key) == id => &mut receipt,
            Event::Submission if entry.minutes > 0.0 => &mut largest,
            _ => return,
        };
        if kept.as_ref().is_none_or(|kept| size(entry) > size(kept)) {
            *kept = Some(entry.clone());
        }
    })?;
    let has_receipt = receipt.is_some();
    let Some(before) = receipt.or(largest) else { return Ok(Vec::new()) };
    let total = Resources::total(&job.parts);
    let grown = |set: &Option<Set<Amount>>, before: f32, scale: f32| match set.as_ref().map(|set| set.value) {
        Some(Amount::Exactly(amount)) => before.max(amount as f32 * scale),
        Some(Amount::Unlimited) => f32::INFINITY,
        Some(Amount::Unknown) | None => before,
    };
    let tasks = before.count.max(1) as f32;
    let is_increment = argv.iter().any(|word| word.contains("=+") || word.contains("+="));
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
        return Ok(Vec::new());
    }
    let hours = |entry: &Entry| Entry { event: Event::Submission, count: 0, key: 0, ..entry.clone() };
    let restated = [hours(&before).negative(), hours(&after)];
    Ok(restated.into_iter().chain(has_receipt.then_some(after)).collect())
}

/// Orders jobs by their GPUs, then their CPUs, and then their hours.
fn size(entry: &Entry) -> (f32, f32, [f64; 5]) {
    (entry.gpus, entry.cpus, Usage::of(&Entry { event: Event::Submission, count: 0, ..entry.clone() }).0)
}

/// The number in `123`, `123_4`, `123.server` or `JobId=123`.
fn job_id(word: &str) -> Option<u64> {
    let value = match word.split_once('=') {
        Some((key, value)) if key.to_ascii_lowercase().starts_with("job") => value,
        _ => word,
    };
    value.split(['_', '.', '[', ',']).next()?.parse().ok()
}
