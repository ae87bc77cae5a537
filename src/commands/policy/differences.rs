//! The names and bounds in `[jobs]` that are not those of the live scheduler.

use std::collections::BTreeMap;

use super::facts::Facts;
use super::live::{Destination, Live};
use super::scheduler;
use crate::model::wildcard;
use crate::policy::bounds::{Bounded, Bounds};
use crate::policy::schema::{Jobs, Limit};
use crate::policy::values::Action;

pub fn of(jobs: &Jobs, facts: &dyn Facts) -> Vec<String> {
    let names_any =
        [&jobs.default_partition, &jobs.default_qos, &jobs.default_account].iter().any(|name| name.is_some());
    if !names_any && jobs.partitions.len() + jobs.accounts.len() + jobs.limit.len() + jobs.budget.len() == 0 {
        return Vec::new();
    }
    let live = Live::ask(facts, jobs.default_account.is_some());
    if live.partitions.is_empty() {
        return Vec::new();
    }
    [unknown_names(jobs, &live, facts), defaults(jobs, &live), unlisted(jobs, &live), bounds(jobs, &live)]
        .concat()
}

fn unknown_names(jobs: &Jobs, live: &Live, facts: &dyn Facts) -> Vec<String> {
    let limits = jobs.limit.iter().map(|limit| [&limit.partition, &limit.qos, &limit.accounts]);
    let selectors =
        limits.chain(jobs.budget.iter().map(|budget| [&budget.partition, &budget.qos, &budget.accounts]));
    let mut globs: [Vec<&String>; 3] = [
        jobs.partitions.iter().chain(&jobs.default_partition).collect(),
        jobs.default_qos.iter().collect(),
        jobs.accounts.iter().chain(&jobs.default_account).collect(),
    ];
    for lists in selectors {
        globs.iter_mut().zip(lists).for_each(|(all, list)| all.extend(list.iter()));
    }
    let accounts =
        if globs[2].is_empty() || live.qos.is_empty() { Vec::new() } else { scheduler::accounts(facts) };
    let known = [live.partition_names(), live.qos_names(), accounts.iter().map(String::as_str).collect()];
    let mut warnings = Vec::new();
    for ((kind, globs), names) in ["partition", "QOS", "account"].into_iter().zip(globs).zip(known) {
        for glob in globs.iter().map(|glob| glob.trim_start_matches('!')).filter(|glob| !glob.is_empty()) {
            let folded = if kind == "partition" { glob.to_owned() } else { glob.to_lowercase() };
            if names.is_empty() || names.iter().any(|name| wildcard::matches(&folded, name)) {
                continue;
            }
            let near = names.iter().find(|name| strsim::damerau_levenshtein(name, glob) <= 1);
            let hint = near.map(|name| format!("; did you mean \"{name}\"?")).unwrap_or_default();
            let warning = format!("the scheduler has no {kind} \"{glob}\"{hint}");
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }
    warnings
}

fn defaults(jobs: &Jobs, live: &Live) -> Vec<String> {
    let pairs = [
        ("partition", &jobs.default_partition, live.default_partition()),
        ("qos", &jobs.default_qos, live.default_qos.as_deref()),
        ("account", &jobs.default_account, live.default_account.as_deref()),
    ];
    let differing = pairs.into_iter().filter_map(|(kind, own, live)| {
        let (own, live) = own.as_deref().zip(live).filter(|(own, live)| !own.eq_ignore_ascii_case(live))?;
        Some(format!("`default_{kind}` is \"{own}\", and the scheduler's is \"{live}\""))
    });
    differing.collect()
}

/// What the scheduler offers, and the policy would refuse.
fn unlisted(jobs: &Jobs, live: &Live) -> Vec<String> {
    let mut warnings = Vec::new();
    for (kind, listed, names) in [
        ("partition", &jobs.partitions, live.partition_names()),
        ("account", &jobs.accounts, live.accounts()),
    ] {
        let absent =
            names.into_iter().filter(|name| !listed.is_empty() && !wildcard::matches_any(listed, name));
        warnings.extend(absent.map(|name| {
            format!("the scheduler's {kind} \"{name}\" is not among `{kind}s`, so jobs for it are refused")
        }));
    }
    // A limit that forbids all but some QOS is a list of them.
    let is_list = |limit: &&Limit| {
        limit.forbid && limit.partition.is_empty() && limit.qos.iter().any(|glob| glob == "?*")
    };
    for limit in jobs.limit.iter().filter(is_list) {
        let absent = live.qos_names().into_iter().filter(|name| limit.qos.selects(name));
        warnings.extend(
            absent
                .map(|name| format!("the scheduler's QOS \"{name}\" is not among those that jobs may name")),
        );
    }
    warnings
}

/// A bound that the scheduler does not set is the policy's own business, and so is having no limits at all.
fn bounds(jobs: &Jobs, live: &Live) -> Vec<String> {
    // By what is said, so that one difference is reported once, with the first place where it shows.
    let mut found = BTreeMap::new();
    for to in
        live.destinations().into_iter().filter(|to| !jobs.limit.is_empty() && live.closed_by(*to).is_none())
    {
        let limits: Vec<_> = jobs.limit.iter().filter(|limit| holds_for_all(limit, to)).collect();
        if limits.iter().any(|limit| limit.forbid) {
            continue;
        }
        let mut own = Bounds::default();
        limits.iter().for_each(|limit| own.merge(&limit.numbers(), |own, other| other.is_tighter_than(own)));
        let all = live.bounds(to);
        for (source, bound) in &all {
            let own = own.get(bound.key);
            let is_tightest =
                !all.iter().any(|(_, other)| other.key == bound.key && other.is_tighter_than(bound));
            if is_tightest && own.as_ref().is_none_or(|own| own.amount != bound.amount) {
                let own = own.map_or("not set".to_owned(), |own| own.shown());
                found.entry((*source, bound.key, own, bound.shown())).or_insert(to);
            }
        }
    }
    let said = found.into_iter().map(|((source, key, own, live), to)| {
        let qos = if to.qos.is_empty() { String::new() } else { format!(" under QOS \"{}\"", to.qos) };
        format!(
            "`{key}` is {own} in partition \"{}\"{qos}, and the scheduler has {live}, from {source}",
            to.partition
        )
    });
    said.collect()
}

fn holds_for_all(limit: &Limit, to: Destination<'_>) -> bool {
    limit.partition.selects(to.partition)
        && limit.qos.selects(to.qos)
        && limit.audience().takes_account(Some(to.account).filter(|name| !name.is_empty()))
        && limit.audience().ids().next().is_none()
        && limit.program.is_empty()
        && limit.action.is_none_or(|action| action == Action::Deny)
}
