//! `jobs.*`: what a request must state, and how the scheduler is treated.

use std::collections::BTreeMap;

use super::limits;
use crate::model::effect::{Effect, Kind, Times};
use crate::model::job::phrases::Phrases;
use crate::model::job::{Extent, JobRequest, Resources};
use crate::model::{path, strings, text, wildcard};
use crate::policy::context::{Context, Violation};
use crate::policy::schema::{Field, Jobs};

const MAX_STEPS: u64 = 1000;

/// What is wrong, and what to do instead.
type Fault = (String, String);

pub fn check(context: &Context<'_>) {
    let Some(jobs) = &context.document.jobs else { return };
    // A workflow is no tool call, so the gate applies no limit that is meant for one.
    let is_tool_call = !context.evaluation.session.is_at_gate();
    let report = |rule, effect: &Effect, (fact, instead): Fault| {
        let advice = jobs.message.as_deref();
        context.report(Violation {
            rule,
            fact,
            instead,
            advice,
            effect: Some(effect),
            wait: (rule == "jobs.poll").then_some(0),
            ..Violation::default()
        });
    };
    let most = if is_tool_call { jobs.max_submissions_per_call } else { None };
    if let Some((effect, fault)) = flood(context.effects, most, jobs) {
        report("jobs.flood", effect, fault);
    }
    if let Some((effect, fault)) = storm(context.effects, jobs.max_steps.unwrap_or(MAX_STEPS)) {
        report("jobs.flood", effect, fault);
    }
    let mut submitted = BTreeMap::new();
    for &effect in context.effects {
        match &effect.kind {
            Kind::Submit { job, so_far } => {
                for fault in missing(job, jobs).into_iter().chain(unlisted(job, jobs)) {
                    report("jobs.required", effect, fault);
                }
                let alike: &mut u64 = submitted.entry(destination(job)).or_default();
                if let (Times::Exactly(times), false) = (effect.times, job.extent == Extent::Update) {
                    *alike = alike.saturating_add(times);
                }
                // `so_far` knows that only one of two branches runs.
                limits::check(
                    context,
                    jobs,
                    job,
                    if is_tool_call { (*alike).min(*so_far) } else { 0 },
                    effect,
                );
                for ignored in &job.ignored {
                    let instead = "put it where the scheduler reads it, or give it on the command line.";
                    report("jobs.ignored", effect, (ignored.clone(), instead.to_owned()));
                }
            }
            Kind::Query { command, every: Some(every), .. } => {
                poll(command, *every, jobs).into_iter().for_each(|fault| report("jobs.poll", effect, fault));
            }
            Kind::Multiplies => {
                let fact =
                    "this job would submit several copies of itself, and each of them would do the same";
                let instead = "let it submit at most one successor, and in an array only from one task.";
                report("jobs.flood", effect, (fact.to_owned(), instead.to_owned()));
            }
            Kind::Cancel { filter: Some(why) } => {
                let is_hold = effect.route.commands().next().is_some_and(|(argv, _)| {
                    strings::is_among("scontrol qhold qrerun qresub bstop brequeue condor_hold condor_suspend condor_vacate_job", path::base_name(&argv[0]))
                });
                let verb = if is_hold { "hold or restart" } else { "cancel" };
                let fact = format!("this may {verb} jobs that other work depends on: {why}");
                report(
                    "jobs.cancel",
                    effect,
                    (fact, format!("list the jobs first, then {verb} the ones you mean by id.")),
                );
            }
            _ => {}
        }
    }
}

/// The partition and QOS that a request names.
fn destination(job: &JobRequest) -> Option<[Option<&str>; 2]> {
    let part = job.parts.first()?;
    Some([&part.partition, &part.qos].map(|name| name.as_ref().map(|name| name.value.as_str())))
}

fn poll(command: &str, every: f64, jobs: &Jobs) -> Option<Fault> {
    let least = jobs.min_poll_interval.as_ref().filter(|least| every < least.seconds as f64)?;
    let pace = if every > 0.0 { format!("every {every} s") } else { "with no pause".to_owned() };
    let (shown, wait) = (strings::excerpt(command, 80), Phrases::of(command, jobs.qsub).wait);
    Some((
        format!("this would run `{shown}` {pace}, and the least interval is {}", least.written),
        format!("sleep at least {} s between queries, or let `{wait}` do the waiting.", least.seconds),
    ))
}

fn flood<'e>(effects: &[&'e Effect], most: Option<u64>, jobs: &Jobs) -> Option<(&'e Effect, Fault)> {
    let submissions = effects.iter().filter_map(|&effect| match &effect.kind {
        Kind::Submit { job, so_far } if job.extent != Extent::Update => Some((effect, job, *so_far)),
        _ => None,
    });
    let at_least =
        if submissions.clone().any(|(effect, ..)| effect.times == Times::Unknown) { "at least " } else { "" };
    let is_chain = submissions.clone().any(|(_, job, _)| job.depends());
    let (effect, job, count) =
        submissions.max_by_key(|(effect, _, count)| (effect.times == Times::Endless, *count))?;
    let fact = if effect.times == Times::Endless {
        "this loop would submit jobs without end".to_owned()
    } else {
        let most = most.filter(|&most| count > most)?;
        format!("this would submit {at_least}{count} jobs, and the limit for one call is {most}")
    };
    let array = Phrases::of(&job.program, jobs.qsub).array;
    let instead = match job.extent {
        Extent::Again => "start only the few that must run again, or submit their work as one job array.".to_owned(),
        // A plain array would run the links of a chain all at once.
        _ if is_chain => "keep their order with fewer jobs: run several stages in one job, or let each job submit the next as it ends.".to_owned(),
        _ => format!("submit one job array (`{array}`), or bundle the tasks in one job."),
    };
    Some((effect, (fact, instead)))
}

fn storm<'e>(effects: &[&'e Effect], most: u64) -> Option<(&'e Effect, Fault)> {
    let steps = effects.iter().filter_map(|&effect| match effect.kind {
        Kind::JobStep { so_far } if so_far > most => Some((effect, so_far)),
        _ => None,
    });
    let (effect, count) = steps.max_by_key(|(_, count)| *count)?;
    let fact = format!("this would start {count} steps in one job, and the limit is {most}");
    Some((
        effect,
        (
            fact,
            "start a few steps that each work through many tasks, or run the tasks without a launcher."
                .to_owned(),
        ),
    ))
}

fn missing(job: &JobRequest, jobs: &Jobs) -> Option<Fault> {
    let (total, say) = (Resources::total(&job.parts), Phrases::of_job(job, jobs.qsub));
    let lacking = jobs.require.iter().filter_map(|field| {
        let (stated, name, option) = match field {
            Field::Time => (total.minutes.is_some(), "time limit", say.time),
            Field::Account => (total.account.is_some(), "account", say.account),
            Field::Partition => {
                (total.partition.is_some() || jobs.default_partition.is_some(), "partition", say.partition)
            }
            Field::Qos => (total.qos.is_some() || jobs.default_qos.is_some(), "QOS", say.qos),
            Field::Nodes => (total.nodes.is_some(), "node count", say.nodes),
            Field::Cpus => (total.cpus.is_some(), "CPU count", say.cpus),
            Field::Gpus => (total.gpus.is_some(), "GPU count", say.gpus),
            Field::Mem => (total.megabytes_per_node.is_some(), "memory size", say.memory),
        };
        let listed: &[String] = match field {
            Field::Account => &jobs.accounts,
            Field::Partition => &jobs.partitions,
            _ => &[],
        };
        let choices =
            if listed.is_empty() { String::new() } else { format!(" (one of {})", listed.join(", ")) };
        // A scheduler that has no way to state it is not asked to.
        (!stated && !option.is_empty()).then(|| (name, format!("`{option}`{choices}")))
    });
    let (names, options): (Vec<_>, Vec<_>) = lacking.unzip();
    let ignored = job.ignored.first().map(|ignored| format!("; {ignored}")).unwrap_or_default();
    (job.extent == Extent::Whole && !names.is_empty()).then(|| {
        (
            format!("this job states no {}{ignored}", names.join(" and no ")),
            format!("add {}.", options.join(" and ")),
        )
    })
}

fn unlisted(job: &JobRequest, jobs: &Jobs) -> Vec<Fault> {
    let mut found = Vec::new();
    for part in &job.parts {
        for (kind, given, listed) in
            [("account", &part.account, &jobs.accounts), ("partition", &part.partition, &jobs.partitions)]
        {
            let Some(given) =
                given.as_ref().filter(|given| !listed.is_empty() && text::is_known(&given.value))
            else {
                continue;
            };
            // Slurm folds the case of an account, but not of a partition.
            let fold =
                |name: &str| if kind == "account" { name.to_ascii_lowercase() } else { name.to_owned() };
            let is_listed =
                |name: &str| listed.iter().any(|glob| wildcard::matches(&fold(glob), &fold(name)));
            for name in given.value.split(',').filter(|name| !is_listed(name)) {
                let fact = format!("the {kind} \"{name}\" ({}) is not one of this cluster's", given.origin);
                found.push((fact, format!("use one of {}.", listed.join(", "))));
            }
        }
    }
    found
}
