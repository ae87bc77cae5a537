//! A policy's rules as sentences, and the few lines of them that an agent reads at the start of a session.

use crate::host::clock;
use crate::host::machine::Machine;
use crate::model::effect::Place;
use crate::model::job::{show_megabytes, show_minutes};
use crate::model::strings::counted;
use crate::model::{path, strings};
use crate::policy::audience::{Audience, Day, Membership};
use crate::policy::schema::{Document, Except, Jobs, Limit, Mode, Pack, Rule, Storage};
use crate::policy::values::{Action, selection};
use crate::policy::{Evaluation, File, Layer, Policy};

/// Claude Code cuts a longer text down to a preview.
const LONGEST: usize = 8000;

pub fn brief(policy: &Policy, machine: &dyn Machine) -> String {
    let mut lines = Vec::new();
    let is_meant = |audience: Audience<'_>| audience.membership(|| machine.person()) != Membership::Out;
    // A policy under audit stops nothing, and announcing it would change what is being measured.
    for file in policy.files.iter().filter(|file| file.document.mode == Mode::Enforce) {
        let cluster = &file.document.hosts.cluster;
        let away = !cluster.is_empty() && !Place::default().is_on(cluster, machine);
        let reach = if away { format!(", over ssh to {}", cluster.join(", ")) } else { String::new() };
        lines.push(format!("Rules of {}{reach}:", file.owner()));
        // A stranger's repository gets none of its own text into the agent's instructions.
        let own = match file.layer {
            Layer::Project => vec![format!(
                "{}; see `stanchion policy show`.",
                counted(file.document.rule.len() as u64, "rule")
            )],
            _ => sentences(file, &file.document, &is_meant),
        };
        lines.extend(own.iter().map(|sentence| format!("- {sentence}")));
        let tickets =
            if file.layer == Layer::Site && policy.is_base(file) { &policy.tickets[..] } else { &[] };
        let is_own = |except: &&Except| {
            except.audience().ids().next().is_some()
                && except.audience().membership(|| machine.person()) == Membership::In
                && !except.has_expired(Day::of(clock::now()))
        };
        let exceptions = if file.layer == Layer::Project { &[] } else { &file.document.except[..] };
        let exceptions = exceptions.iter().chain(tickets);
        lines.extend(
            exceptions
                .filter(is_own)
                .map(|except| format!("- This user has an exception: {}", except.summary())),
        );
        for pack in policy.packs_of(file) {
            let told = match pack {
                Pack::Core => vec!["Never wipe /, a system directory, a disk or your whole home.".to_owned()],
                Pack::Hpc => {
                    let (keys, mounts) = left_to_hpc(policy, file, machine);
                    let mounts = mounts.into_iter().flatten().take(8).collect::<Vec<_>>().join(", ");
                    let storage = format!(
                        "On shared storage ({mounts}), walk and delete only inside your own directories, or use `stanchion survey DIR`."
                    );
                    (!mounts.is_empty())
                        .then_some(storage)
                        .into_iter()
                        .chain(sentences(file, &keys, &is_meant))
                        .collect()
                }
                Pack::Git => {
                    vec!["In git: no force push, hard reset, clean, or discarding of changes.".to_owned()]
                }
                Pack::Secrets => vec!["Do not read credentials: keys, tokens, `.env` files.".to_owned()],
                Pack::RemoteCode => vec!["Do not run downloaded text; save it and read it first.".to_owned()],
                Pack::Host => vec![
                    "Kill by process id; add to start-up files, ssh keys and the cron table, never replace them; \
                    listen on 127.0.0.1 only; no `chmod 777`."
                        .to_owned(),
                ],
            };
            lines.extend(told.iter().map(|sentence| format!("- {sentence}")));
        }
    }
    if lines.is_empty() {
        return String::new();
    }
    let mut brief =
        "Stanchion checks each tool call by what it would do, through scripts, Python and ssh too.\n"
            .to_owned();
    for (index, line) in lines.iter().map(|line| strings::excerpt(line, 500)).enumerate() {
        if brief.len() + line.len() > LONGEST {
            brief += &format!("{} more lines: `stanchion policy show`.\n", lines.len() - index);
            break;
        }
        brief.extend([&line, "\n"]);
    }
    brief
        + "Test a command with `stanchion explain 'COMMAND'`. If a call is refused, follow the advice; do not try another route.\n"
}

/// The keys and the mounts that no enforced file has taken over from the `hpc` pack on this machine.
pub(super) fn left_to_hpc(
    policy: &Policy,
    file: &File,
    machine: &dyn Machine,
) -> (Document, std::io::Result<Vec<String>>) {
    let guard = crate::clients::guard(policy, machine);
    Evaluation::new(policy, machine, guard.clients, guard.session, "").left_to_hpc(file)
}

/// What `document` demands, leaving out what `file` has switched off and what is for an audience that is not meant.
pub(super) fn sentences(
    file: &File,
    document: &Document,
    is_meant: &dyn Fn(Audience<'_>) -> bool,
) -> Vec<String> {
    let on = |id: &str| file.document.actions.get(id) != Some(Action::Off);
    let mut said: Vec<_> = document
        .storage
        .iter()
        .filter(|storage| storage.action != Some(Action::Off))
        .filter_map(|storage| about_storage(storage, &on))
        .collect();
    if let Some(jobs) = &document.jobs {
        said.extend(about_jobs(jobs, &on));
        let limits = jobs.limit.iter().filter(|limit| on("jobs.limit") && limit.action != Some(Action::Off));
        said.extend(limits.filter(|limit| is_meant(limit.audience())).map(about_limit));
        for budget in jobs.budget.iter().filter(|budget| {
            on("jobs.budget") && budget.action != Some(Action::Off) && is_meant(budget.audience())
        }) {
            let bounds: Vec<_> = budget.bounds().map(|(measure, most)| measure.show(most)).collect();
            let (bounds, name) = (bounds.join(", "), named(budget.id.as_deref()));
            said.push(format!("Over all sessions{name}: at most {bounds}{}.", budget.scope()));
        }
    }
    if let Some(login) = document.login.as_ref()
        && on("login.compute")
    {
        let programs =
            document.forbidden().map(|pattern| format!("no `{}`", pattern.words.trim_end_matches(" *")));
        let width = login.max_parallel.map(|most| format!("at most {most} parallel processes"));
        let time = login
            .max_cpu_time
            .as_ref()
            .map(|most| format!("at most {} of CPU time for a process", most.written));
        let memory =
            login.max_memory.map(|most| format!("at most {} of memory", show_megabytes(most.megabytes)));
        let bounds: Vec<_> = programs.chain(width).chain(time).chain(memory).collect();
        if !bounds.is_empty() {
            said.push(format!("On login nodes: {}. Use a job.", bounds.join(", ")));
        }
    }
    let rules = document
        .rule
        .iter()
        .filter(|rule| file.document.actions.get(&rule.id).or(rule.action) != Some(Action::Off));
    said.extend(rules.filter(|rule| is_meant(rule.audience())).map(|rule| about_rule(file, rule)));
    said
}

/// The clauses whose check is on and that have something to say.
fn clauses<const N: usize>(on: &dyn Fn(&str) -> bool, all: [(&str, Option<String>); N]) -> Option<String> {
    let kept: Vec<_> = all.into_iter().filter(|(id, _)| on(id)).filter_map(|(_, clause)| clause).collect();
    (!kept.is_empty()).then(|| kept.join("; "))
}

fn about_storage(storage: &Storage, on: &dyn Fn(&str) -> bool) -> Option<String> {
    let guarded = |patterns: &[String]| match patterns {
        [] => storage.root.clone(),
        _ => {
            patterns.iter().map(|pattern| path::inside(&storage.root, pattern)).collect::<Vec<_>>().join(", ")
        }
    };
    let scan = format!(
        "no walk deeper than {} levels from {} or above{}",
        storage.shallow_levels(),
        guarded(&storage.guard_scan),
        if storage.survey_rate == Some(0) { "" } else { " (use `stanchion survey DIR [--name GLOB]`)" }
    );
    let delete = format!("never remove, move or empty {}", guarded(&storage.guard_delete));
    let said = clauses(
        on,
        [
            ("storage.scan", Some(scan)),
            ("storage.delete", (!storage.read_only).then_some(delete)),
            ("storage.read-only", storage.read_only.then(|| "read-only".to_owned())),
            ("storage.purge", storage.purged.then(|| "no `touch` to dodge the purge".to_owned())),
        ],
    )?;
    let advice = [&storage.message, &storage.scan_message, &storage.delete_message].into_iter().flatten();
    Some(advice.fold(format!("{}: {said}.", storage.root), |text, advice| text + " " + advice))
}

fn about_jobs(jobs: &Jobs, on: &dyn Fn(&str) -> bool) -> Option<String> {
    let list =
        |lead: &str, items: &[String]| (!items.is_empty()).then(|| format!("{lead} {}", items.join(", ")));
    let required: Vec<_> = jobs.require.iter().map(|field| format!("{field:?}").to_lowercase()).collect();
    let said = clauses(
        on,
        [
            ("jobs.required", list("always state", &required)),
            ("jobs.required", list("accounts:", &jobs.accounts)),
            ("jobs.required", list("partitions:", &jobs.partitions)),
            ("jobs.limit", jobs.default_partition.as_ref().map(|name| format!("default partition {name}"))),
            ("jobs.limit", jobs.default_qos.as_ref().map(|name| format!("default QOS {name}"))),
            (
                "jobs.flood",
                jobs.max_submissions_per_call
                    .map(|most| format!("at most {most} submissions per call (use an array)")),
            ),
            (
                "jobs.poll",
                jobs.min_poll_interval
                    .as_ref()
                    .map(|least| format!("at least {} between queue queries", least.written)),
            ),
            ("jobs.cancel", Some("cancel only by job id".to_owned())),
        ],
    )?;
    Some(format!("Jobs: {said}."))
}

fn about_limit(limit: &Limit) -> String {
    let scope = selection(&limit.partition, &limit.qos, &limit.program);
    let most = |amount: Option<String>, unit: &str| amount.map(|amount| format!("at most {amount}{unit}"));
    let count = |count: Option<u64>, noun: &str| match count? {
        0 => Some(format!("no {noun}s")),
        count => most(Some(counted(count, noun)), ""),
    };
    let least = |least: Option<u64>, noun: &str| Some(format!("at least {}", counted(least?, noun)));
    let bounds = [
        limit.forbid.then(|| "not allowed".to_owned()),
        most(limit.max_time.as_ref().map(|time| show_minutes(time.seconds / 60)), ""),
        count(limit.max_nodes, "node"),
        count(limit.max_cpus, "CPU"),
        count(limit.max_gpus, "GPU"),
        least(limit.min_nodes, "node"),
        least(limit.min_cpus, "CPU"),
        least(limit.min_gpus, "GPU"),
        least(limit.min_cpus_per_gpu, "CPU").map(|least| least + " per GPU"),
        count(limit.max_cpus_per_gpu, "CPU").map(|most| most + " per GPU"),
        most(limit.max_mem_per_node.map(|size| show_megabytes(size.megabytes)), " per node"),
        most(limit.max_mem.map(|size| show_megabytes(size.megabytes)), " of memory"),
        count(limit.max_array_tasks, "array task"),
        limit.min_array_task_time.as_ref().map(|time| format!("at least {} per array task", time.written)),
        count(limit.max_submissions, "submission").map(|most| most + " per call"),
    ];
    let options = [("give", &limit.require_options), ("no", &limit.forbid_options)];
    let options = options
        .iter()
        .flat_map(|(lead, options)| options.iter().map(move |option| format!("{lead} `{option}`")));
    let bounds: Vec<_> = bounds.into_iter().flatten().chain(options).collect();
    let lenience = match limit.action {
        Some(Action::Ask) => " without approval",
        Some(Action::Warn) => " (advice)",
        _ => "",
    };
    format!("Jobs{scope}{}{}: {}{lenience}.", limit.audience(), named(limit.id.as_deref()), bounds.join(", "))
}

fn named(id: Option<&str>) -> String {
    id.map(|id| format!(" (limit {id})")).unwrap_or_default()
}

fn about_rule(file: &File, rule: &Rule) -> String {
    let runs: Vec<_> = rule.run.iter().map(|pattern| pattern.words.clone()).collect();
    let expressions: Vec<_> = rule.regex.iter().map(|regex| regex.source.clone()).collect();
    let triggers =
        [("run", &runs[..]), ("match", &expressions), ("use", &rule.tool)].into_iter().chain(rule.paths());
    let triggers = triggers.filter(|(_, patterns)| !patterns.is_empty()).map(|(verb, patterns)| {
        let more =
            if patterns.len() > 4 { format!(" and {} more", patterns.len() - 4) } else { String::new() };
        let verb = if verb == "ruin" { "chmod or chown all of" } else { verb };
        format!(" {verb} `{}`{more}", patterns[..patterns.len().min(4)].join("`, `"))
    });
    let action = file.document.actions.get(&rule.id).or(rule.action).unwrap_or(Action::Deny);
    let places: String =
        rule.places.iter().map(|place| format!(" on {place:?} hosts").to_lowercase()).collect();
    let message = &rule.message;
    format!(
        "[{}] {action}{places}{}:{}. {message}",
        rule.id,
        rule.audience(),
        triggers.collect::<Vec<_>>().join(";")
    )
    .replace(":. ", ": ")
    .trim_end()
    .to_owned()
}
