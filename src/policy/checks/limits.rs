//! `jobs.limit`: the size and shape of a request.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use crate::model::effect::Effect;
use crate::model::job::phrases::{self, Phrases};
use crate::model::job::{Amount, Extent, JobRequest, Resources, Set, show_megabytes, show_minutes};
use crate::model::text::{self, Text};
use crate::model::{strings, wildcard};
use crate::policy::context::{Context, Violation};
use crate::policy::exceptions::Changed;
use crate::policy::schema::{Jobs, Limit};
use crate::policy::values::Action;

/// The parts of a job that go to the same partitions.
struct Request<'r> {
    jobs: &'r Jobs,
    /// Those that may be for this user and account.
    limits: &'r [&'r Limit],
    job: &'r JobRequest,
    total: Resources,
    /// The call's submissions to the same partition and QOS, up to and including this one.
    alike: u64,
}

struct Breach<'r> {
    limit: &'r Limit,
    fact: String,
    instead: String,
}

pub fn check<'a>(context: &Context<'a>, jobs: &'a Jobs, job: &JobRequest, alike: u64, effect: &Effect) {
    let account = LazyCell::new(|| context.account_of(Some(effect)));
    let applies = |limit: &&Limit| {
        context.may_concern(limit.audience())
            && (limit.accounts.is_empty() || limit.audience().takes_account(account.as_deref()))
    };
    let written: Vec<_> = jobs.limit.iter().filter(applies).collect();
    let changed: Vec<_> = written.iter().map(|limit| context.changed(*limit, effect)).collect();
    let limits: &Vec<_> = &changed.iter().map(|changed| &*changed.table).collect();
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    job.parts.iter().for_each(|part| {
        groups.entry(part.partition.as_ref().map(|set| &*set.value)).or_default().push(part)
    });
    for parts in groups.into_values() {
        let request = Request { jobs, limits, job, total: Resources::total(parts), alike };
        let breaches = request.breaches();
        let fitting = jobs
            .partitions
            .iter()
            .filter(|name| !name.contains(['*', '?', '[']))
            .filter(|name| !breaches.is_empty() && request.breaches_in(Some(name)).is_empty());
        let fitting: Vec<_> = fitting.map(String::as_str).collect();
        let elsewhere = if fitting.is_empty() || Phrases::of(&job.program, jobs.qsub).partition.is_empty() {
            ".".to_owned()
        } else {
            format!(", or use a partition that fits: {}.", fitting.join(", "))
        };
        let report = |Breach { limit, fact, instead }, raised_by| {
            context.report(Violation {
                rule: "jobs.limit",
                fact,
                instead: instead + &elsewhere,
                advice: limit.message.as_deref().or(jobs.message.as_deref()),
                effect: Some(effect),
                chosen: limit.action,
                audience: Some(limit.audience()),
                limit: limit.id.as_deref(),
                raised_by,
                ..Violation::default()
            });
        };
        for (&limit, Changed { by, .. }) in written.iter().zip(&changed) {
            if by.is_some() && breaches.iter().all(|breach| breach.limit.id != limit.id) {
                let alone = [limit];
                let as_written = Request { limits: &alone, total: request.total.clone(), ..request };
                for Breach { fact, instead, .. } in as_written.breaches() {
                    report(Breach { limit, fact, instead }, *by);
                }
            }
        }
        breaches.into_iter().for_each(|breach| report(breach, None));
    }
}

impl<'r> Request<'r> {
    fn is_whole(&self) -> bool {
        self.job.extent == Extent::Whole
    }

    /// The name that the request gives or is given, if that can be told.
    fn name<'n>(&self, given: &'n Option<Set<Text>>, default: &'n Option<String>) -> Option<&'n str> {
        match given {
            Some(set) => set.value.known(),
            None if self.is_whole() => default.as_deref().filter(|name| text::is_known(name)),
            None => None,
        }
    }

    fn breaches(&self) -> Vec<Breach<'r>> {
        if let Some(list) = self.name(&self.total.partition, &self.jobs.default_partition) {
            return list.split(',').flat_map(|partition| self.breaches_in(Some(partition))).collect();
        }
        // It could go to any partition, so it is held only to the one that suits it best.
        let strictness = |breaches: &Vec<Breach<'_>>| {
            breaches.iter().map(|breach| breach.limit.action.unwrap_or(Action::Deny)).max()
        };
        let each = self.jobs.partitions.iter().map(|partition| self.breaches_in(Some(partition)));
        let Some(mut breaches) = each.min_by_key(strictness) else { return self.breaches_in(None) };
        breaches.iter_mut().for_each(|breach| breach.fact += "; no other partition takes it either");
        breaches
    }

    fn breaches_in(&self, partition: Option<&str>) -> Vec<Breach<'r>> {
        let has_none = self.is_whole() && self.total.qos.is_none();
        let qos = self.name(&self.total.qos, &self.jobs.default_qos).or(has_none.then_some(""));
        match qos {
            // The job may run under any QOS of a list.
            Some(list) => list.split(',').flat_map(|qos| self.breaches_under(partition, Some(qos))).collect(),
            None => self.breaches_under(partition, None),
        }
    }

    fn breaches_under(&self, partition: Option<&str>, qos: Option<&str>) -> Vec<Breach<'r>> {
        // Slurm folds the case of a QOS.
        let folded = qos.map(str::to_ascii_lowercase);
        let is_spelled_so =
            |name: &&str| self.jobs.limit.iter().any(|limit| limit.qos.iter().any(|glob| glob == name));
        let qos = qos.filter(is_spelled_so).or(folded.as_deref());
        let mut breaches = Vec::new();
        for &limit in self.limits {
            let selectors = [
                ("in partition", &limit.partition, partition),
                ("under QOS", &limit.qos, qos),
                ("with", &limit.program, Some(&self.job.program)),
            ];
            let used = selectors.iter().filter(|(_, globs, _)| !globs.is_empty());
            let scope = used.map(|(label, globs, name)| {
                let name = name.filter(|name| globs.selects(name))?;
                Some(if name.is_empty() {
                    " with no QOS named".to_owned()
                } else {
                    format!(" {label} \"{name}\"")
                })
            });
            if let Some(scope) = scope.collect::<Option<String>>() {
                let scope = format!("{scope}{}", limit.audience());
                let found = [Self::too_much, Self::too_little, Self::out_of_proportion, Self::ill_formed];
                let found = found.iter().flat_map(|find| find(self, limit, &scope));
                breaches.extend(found.map(|(fact, instead)| Breach { limit, fact, instead }));
            }
        }
        breaches
    }

    fn too_much(&self, limit: &Limit, scope: &str) -> Vec<(String, String)> {
        let total = &self.total;
        let nodes = total.all_nodes();
        let memory = total.megabytes_per_node.clone();
        let sharing = if total.memory_follows_tasks { total.unplaced_tasks } else { None };
        let spread = Amount::Exactly(sharing.unwrap_or(1).max(1));
        let least_per_node =
            memory.clone().map(|set| Set { value: set.value.combine(spread, u64::div_ceil), ..set });
        let all_memory =
            memory.map(|set| set.times(nodes.as_ref().map_or(Amount::Exactly(1), |nodes| nodes.value)));
        let count: fn(u64) -> String = |count| count.to_string();
        let bounds = [
            (
                total.minutes.clone(),
                limit.max_time.as_ref().map(|time| time.seconds / 60),
                show_minutes as fn(u64) -> String,
                "of run time",
            ),
            (nodes, limit.max_nodes, count, "nodes"),
            (total.cpus.clone(), limit.max_cpus, count, "CPUs"),
            (total.gpus.clone(), limit.max_gpus, count, "GPUs"),
            (
                least_per_node,
                limit.max_mem_per_node.map(|size| size.megabytes),
                show_megabytes,
                "of memory per node",
            ),
            (all_memory, limit.max_mem.map(|size| size.megabytes), show_megabytes, "of memory"),
            (total.array_tasks.clone(), limit.max_array_tasks, count, "array tasks"),
        ];
        let exceeded = bounds.into_iter().filter_map(|(asked, most, show, unit)| {
            let (asked, most) = asked.zip(most).filter(|(asked, most)| asked.value.exceeds(*most))?;
            let said = |amount| format!("{} {}", show(amount), phrases::unit(amount, unit));
            let amount = match asked.value {
                Amount::Exactly(amount) => said(amount),
                _ => format!("an unlimited amount of {}", unit.trim_start_matches("of ")),
            };
            let fact = format!(
                "this job asks for {amount} ({}), and the limit{scope} is {}",
                asked.origin,
                show(most)
            );
            Some((
                fact,
                if most == 0 {
                    format!("ask for no {unit}")
                } else {
                    format!("ask for at most {}", said(most))
                },
            ))
        });
        exceeded.collect()
    }

    fn ill_formed(&self, limit: &Limit, scope: &str) -> Vec<(String, String)> {
        let given = |option: &str| {
            let pattern = option.split_whitespace().collect::<Vec<_>>().join("=");
            let with_value = format!("{}=*", pattern.trim_end_matches('='));
            self.total.options.iter().find(|given| {
                [&pattern, &with_value].iter().any(|glob| wildcard::matches(glob, &given.value))
            })
        };
        let mut found = Vec::new();
        if limit.forbid {
            found.push((format!("no job may be submitted{scope}"), "submit it another way".to_owned()));
        }
        if let Some(most) = limit.max_submissions.filter(|&most| self.alike > most) {
            found.push((
                format!("this would submit more jobs{scope} than the limit of {most}"),
                format!("bundle the work into at most {}", strings::counted(most, "job")),
            ));
        }
        for (option, given) in limit.forbid_options.iter().filter_map(|option| Some((option, given(option)?)))
        {
            found.push((
                format!("`{option}` ({}) is not allowed{scope}", given.origin),
                format!("leave `{option}` out"),
            ));
        }
        for option in limit.require_options.iter().filter(|option| self.is_whole() && given(option).is_none())
        {
            found.push((format!("a job{scope} must give `{option}`"), format!("add `{option}`")));
        }
        found
    }

    fn too_little(&self, limit: &Limit, scope: &str) -> Vec<(String, String)> {
        let mut found = Vec::new();
        let is_array = self.total.array_tasks.as_ref().is_some_and(|tasks| tasks.value.exceeds(1));
        let least =
            if is_array { limit.min_array_task_time.as_ref().map(|time| time.seconds / 60) } else { None };
        if let (Some(Set { value: Amount::Exactly(minutes), origin }), Some(least)) =
            (&self.total.minutes, least)
            && *minutes < least
        {
            let (asked, least) = (show_minutes(*minutes), show_minutes(least));
            found.push((
                format!(
                    "each task of this array asks for {asked} ({origin}), and the least{scope} is {least}"
                ),
                format!("give each task at least {least} of work"),
            ));
        }
        let nodes = self.total.all_nodes().map_or(Amount::Exactly(1), |nodes| nodes.value);
        let minimums = [
            (self.gpus(), limit.min_gpus, "GPU"),
            (self.cpus(), limit.min_cpus, "CPU"),
            // Where no nodes are named, the tasks may be spread over enough of them.
            (nodes.max(Amount::Exactly(self.total.unplaced_tasks.unwrap_or(1))), limit.min_nodes, "node"),
        ];
        for (asked, least, noun) in minimums {
            if let Some(least) = least.filter(|&least| self.is_whole() && asked < Amount::Exactly(least)) {
                found.push((
                    format!("this job asks for too few {noun}s, and the least{scope} is {least}"),
                    format!("ask for at least {}", strings::counted(least, noun)),
                ));
            }
        }
        found
    }

    fn gpus(&self) -> Amount {
        self.total.gpus.as_ref().map_or(Amount::Exactly(0), |gpus| gpus.value)
    }

    /// A job that names no CPUs gets one on each node. How many a whole node has is not known.
    fn cpus(&self) -> Amount {
        if self.total.options.iter().any(|option| option.value.trim_end_matches('=') == "--exclusive") {
            return Amount::Unknown;
        }
        self.total.cpus.clone().or_else(|| self.total.all_nodes()).map_or(Amount::Exactly(1), |set| set.value)
    }

    fn out_of_proportion(&self, limit: &Limit, scope: &str) -> Vec<(String, String)> {
        let (Amount::Exactly(cpus), Amount::Exactly(gpus @ 1..), true) =
            (self.cpus(), self.gpus(), self.is_whole())
        else {
            return Vec::new();
        };
        let ratios = [
            ("least", limit.min_cpus_per_gpu.filter(|each| cpus < each.saturating_mul(gpus))),
            ("most", limit.max_cpus_per_gpu.filter(|each| cpus > each.saturating_mul(gpus))),
        ];
        let fault = |(end, each): (&str, Option<u64>)| {
            let (each, asked, all_gpus) =
                (each?, strings::counted(cpus, "CPU"), strings::counted(gpus, "GPU"));
            Some((
                format!(
                    "this job asks for {asked} with {all_gpus}, and the {end}{scope} is {each} for each GPU"
                ),
                format!("ask for at {end} {}", strings::counted(each.saturating_mul(gpus), "CPU")),
            ))
        };
        ratios.into_iter().filter_map(fault).collect()
    }
}
