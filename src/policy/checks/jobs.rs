//! `jobs.*`: what a request must state, and how the scheduler is treated.

use super::limits;
use crate::effect::{Effect, Kind, Times};
use crate::job::{Extent, JobRequest, Resources};
use crate::policy::scene::{Scene, Violation};
use crate::policy::schema::{Field, Jobs};
use crate::{text, wildcard};

pub fn check(scene: &Scene<'_>) {
    let Some(jobs) = &scene.document.jobs else { return };
    let report = |rule, effect: &Effect, fact: String, instead: &str| {
        let (instead, advice) = (instead.to_owned(), jobs.message.as_deref());
        scene.report(Violation { rule, fact, instead, advice, effect: Some(effect), ..Violation::default() });
    };
    if let Some((effect, fact)) = flood(scene.effects, jobs) {
        report(
            "jobs.flood",
            effect,
            fact,
            "submit one job array (`sbatch --array=1-N`, `qsub -J 1-N`), or bundle the tasks in one job.",
        );
    }
    for &effect in scene.effects {
        match &effect.kind {
            Kind::Submit { job, .. } => {
                for (fact, instead) in missing(job, jobs).into_iter().chain(unlisted(job, jobs)) {
                    report("jobs.required", effect, fact, &instead);
                }
                limits::check(scene, jobs, job, effect);
                for ignored in &job.ignored {
                    report(
                        "jobs.ignored",
                        effect,
                        ignored.clone(),
                        "put it among the script's first comments, or on the command line.",
                    );
                }
            }
            Kind::Query { command, every: Some(every) } => {
                if let Some(least) =
                    jobs.min_poll_interval.as_ref().filter(|least| *every < least.seconds as f64)
                {
                    let pace =
                        if *every > 0.0 { format!("every {every} s") } else { "with no pause".to_owned() };
                    let fact = format!(
                        "this would run `{}` {pace}, and the least interval is {}",
                        text::excerpt(command, 80),
                        least.written
                    );
                    let instead = format!(
                        "sleep at least {} s between queries, or use `sbatch --wait` or `--dependency`.",
                        least.seconds
                    );
                    report("jobs.poll", effect, fact, &instead);
                }
            }
            Kind::Cancel { filter: Some(why) } => {
                let fact = format!("this may cancel jobs that other work depends on: {why}");
                report(
                    "jobs.cancel",
                    effect,
                    fact,
                    "list the jobs first, then cancel the ones you mean by id.",
                );
            }
            _ => {}
        }
    }
}

fn flood<'e>(effects: &[&'e Effect], jobs: &Jobs) -> Option<(&'e Effect, String)> {
    let submissions = effects.iter().filter_map(|&effect| match &effect.kind {
        Kind::Submit { job, so_far } if job.extent != Extent::Update => Some((effect, *so_far)),
        _ => None,
    });
    let (effect, count) =
        submissions.max_by_key(|(effect, count)| (effect.times == Times::Endless, *count))?;
    if effect.times == Times::Endless {
        return Some((effect, "this loop would submit jobs without end".to_owned()));
    }
    let most = jobs.max_submissions_per_call.filter(|&most| count > most)?;
    Some((effect, format!("this would submit {count} jobs, and the limit for one call is {most}")))
}

fn missing(job: &JobRequest, jobs: &Jobs) -> Option<(String, String)> {
    let total = Resources::total(&job.parts);
    let lacking = jobs.require.iter().filter_map(|field| {
        let (stated, name, options) = match field {
            Field::Time => (total.minutes.is_some(), "time limit", ["--time", "-l walltime=", "-W"]),
            Field::Account => (total.account.is_some(), "account", ["--account", "-A", "-P"]),
            Field::Partition => (
                total.partition.is_some() || jobs.default_partition.is_some(),
                "partition",
                ["--partition", "-q", "-q"],
            ),
            Field::Qos => {
                (total.qos.is_some() || jobs.default_qos.is_some(), "QOS", ["--qos", "-l qos=", "-sla"])
            }
            Field::Nodes => (total.nodes.is_some(), "node count", ["--nodes", "-l select=", "-nnodes"]),
            Field::Cpus => (total.cpus.is_some(), "CPU count", ["--ntasks", "-l ncpus=", "-n"]),
            Field::Gpus => (total.gpus.is_some(), "GPU count", ["--gpus", "-l ngpus=", "-gpu"]),
            Field::Mem => (total.megabytes_per_node.is_some(), "memory size", ["--mem", "-l mem=", "-M"]),
        };
        let dialect =
            ["s", "q", "b"].iter().position(|initial| job.program.starts_with(initial)).unwrap_or(0);
        let choices = if *field == Field::Account && !jobs.accounts.is_empty() {
            format!(" (one of {})", jobs.accounts.join(", "))
        } else {
            String::new()
        };
        (!stated).then(|| (name, format!("`{}`{choices}", options[dialect])))
    });
    let (names, options): (Vec<_>, Vec<_>) = lacking.unzip();
    let ignored = job.ignored.first().map(|ignored| format!(" ({ignored})")).unwrap_or_default();
    (job.extent == Extent::Whole && !names.is_empty()).then(|| {
        (
            format!("this job states no {}{ignored}", names.join(" and no ")),
            format!("add {}.", options.join(" and ")),
        )
    })
}

fn unlisted(job: &JobRequest, jobs: &Jobs) -> Vec<(String, String)> {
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
            for name in given.value.split(',').filter(|name| !wildcard::matches_any(listed, name)) {
                let fact = format!("the {kind} \"{name}\" ({}) is not one of this cluster's", given.origin);
                found.push((fact, format!("use one of {}.", listed.join(", "))));
            }
        }
    }
    found
}
