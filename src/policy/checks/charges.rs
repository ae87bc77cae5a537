//! The ledger's entries for what a call submits and asks.

use crate::host::clock::SECOND;
use crate::model::effect::{Effect, Kind, Times};
use crate::model::job::{Amount, Extent, JobRequest, Resources, Set};
use crate::model::text::{self, Text};
use crate::model::{digest, path};
use crate::policy::context::Context;
use crate::policy::schema::Jobs;
use crate::records::ledger::{Entry, Event};

/// Seconds. A query that comes later in its call than this is dated as if it came then.
const LONGEST_DELAY: f64 = 3600.0;

/// The effects in this place, less what a job at the gate goes on to do. That meets the gate when it happens.
pub fn happening<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a Effect> {
    let is_at_gate = context.evaluation.session.is_at_gate();
    context.effects.iter().copied().filter(move |effect| !is_at_gate || context.is_at_gate(effect))
}

/// One entry for each effect in this place that loads the scheduler.
pub fn entries<'a>(context: &Context<'a>, jobs: &Jobs) -> Vec<(&'a Effect, Entry)> {
    let (mut entries, mut submitted) = (Vec::new(), 0);
    let session = context.evaluation.session;
    for effect in happening(context) {
        let times = if let Times::Exactly(times) = effect.times { times } else { 1 };
        let program = || effect.route.commands().next().map_or("", |(argv, _)| path::base_name(&argv[0]));
        let query = || Entry {
            event: Event::Query,
            count: count(times),
            label: text::show(program()).into(),
            ..Entry::default()
        };
        let entry = match &effect.kind {
            // A change to a job comes with a query, which is what counts.
            Kind::Submit { job, .. } if job.extent == Extent::Update => continue,
            Kind::Submit { job, so_far } => {
                // `so_far` knows that only one of two branches runs.
                let added = so_far.saturating_sub(submitted);
                submitted = submitted.max(*so_far);
                submission(
                    job,
                    jobs,
                    if effect.times == Times::Exactly(times) { times.min(added) } else { 1 },
                )
            }
            Kind::Query { command, after, .. } => {
                let asked = format!("{} {command}", effect.place.host.as_deref().unwrap_or_default());
                let key = if text::is_known(command) { digest::number(&asked) } else { 0 };
                let mut entry = Entry { key, ..query() };
                entry.postpone((after.min(LONGEST_DELAY) * SECOND as f64) as u64);
                entry
            }
            Kind::Cancel { .. } => query(),
            _ => continue,
        };
        if entry.count > 0 {
            entries.push((effect, Entry { time: session.now() + entry.time, ..entry }));
        }
    }
    entries
}

fn count(times: u64) -> i32 {
    times.try_into().unwrap_or(i32::MAX)
}

fn submission(job: &JobRequest, jobs: &Jobs, times: u64) -> Entry {
    let total = Resources::total(&job.parts);
    let amount = |set: &Option<Set<Amount>>, usual: f32| match set.as_ref().map(|set| set.value) {
        Some(Amount::Exactly(amount)) => amount as f32,
        Some(Amount::Unlimited) => f32::INFINITY,
        Some(Amount::Unknown) | None => usual,
    };
    let name = |given: &Option<Set<Text>>, default: &Option<String>| {
        let name = given.as_ref().map(|set| set.value.as_str()).or(default.as_deref());
        name.filter(|name| text::is_known(name)).map_or(String::new(), |name| name.replace('\t', " "))
    };
    let label = [
        job.program.clone(),
        name(&total.partition, &jobs.default_partition),
        name(&total.qos, &jobs.default_qos),
        name(&total.account, &jobs.default_account),
    ];
    let nodes = amount(&total.all_nodes(), 1.0);
    Entry {
        count: count(times),
        minutes: amount(&total.minutes, 0.0) * amount(&total.array_tasks, 1.0) * times as f32,
        gpus: amount(&total.gpus, 0.0),
        cpus: amount(&total.cpus, nodes),
        nodes,
        label: label.join("\t").into(),
        ..Entry::default()
    }
}
