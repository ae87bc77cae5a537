//! What is valid in a policy, and yet may not be what its author meant.

use super::{differences, scheduler};
use crate::host::clock;
use crate::host::machine::{Machine, ThisMachine};
use crate::host::people::Table;
use crate::model::effect::Place;
use crate::model::site::substitute;
use crate::model::{strings, wildcard};
use crate::policy::audience::{Audience, Day};
use crate::policy::schema::{Document, Except, Jobs, Mode, Storage};
use crate::policy::values::names_rule;
use crate::policy::{File, Policy};

pub fn of_file(policy: &Policy, file: &File, machine: &dyn Machine) -> Vec<String> {
    let document = &file.document;
    let void = document.actions.0.keys().filter(|name| !document.rule_ids().any(|id| names_rule(name, id)));
    let mut warnings: Vec<_> =
        void.map(|name| format!("this file has no rule `{name}`, and no say over another file's")).collect();
    if document.mode == Mode::Observe && !file.observes() {
        warnings
            .push("`mode = \"observe\"` is for a site's policy.toml, and here means \"audit\"".to_owned());
    }
    warnings.extend(unset_variables(document));
    let mut taken = std::collections::BTreeSet::new();
    let repeated = document.limits().filter_map(|(_, id, _)| id).filter(|id| !taken.insert(*id));
    warnings.extend(
        repeated
            .map(|id| format!("several limits have the id `{id}`, so an exception for it changes them all")),
    );
    for except in &document.except {
        warnings.extend(of_exception(except, policy.why_void(file, except)));
    }
    warnings.extend(unresolved_names(document.audiences()));
    warnings.extend(document.jobs.iter().flat_map(unlisted_partitions));
    let cluster = &document.hosts.cluster;
    if cluster.is_empty() || Place::default().is_on(cluster, machine) {
        warnings.extend(missing_roots(document, machine));
        warnings.extend(idle_host_patterns(document, machine));
        warnings.extend(document.jobs.iter().flat_map(|jobs| differences::of(jobs, &ThisMachine)));
    } else {
        let host = machine.host_name();
        warnings.push(format!(
            "`hosts.cluster` does not match this machine ({host}), so here the file applies only behind ssh"
        ));
    }
    warnings
}

pub fn of_tickets(policy: &Policy, tickets: &[Except]) -> Vec<String> {
    let each = tickets.iter().flat_map(|except| of_exception(except, policy.why_ticket_is_void(except)));
    each.chain(unresolved_names(tickets.iter().map(Except::audience))).collect()
}

fn of_exception(except: &Except, why_void: Option<String>) -> impl Iterator<Item = String> {
    let void = why_void.map(|why| format!("the exception for `{}` can never apply: {why}", except.family()));
    void.into_iter().chain(expired(except))
}

fn expired(except: &Except) -> Option<String> {
    let until = except.until.filter(|until| *until < Day::of(clock::now()))?;
    Some(format!("the exception for `{}`{} expired on {until}", except.family(), except.audience()))
}

fn unset_variables(document: &Document) -> Vec<String> {
    let mut warnings = Vec::new();
    for root in document.storage.iter().flat_map(Storage::roots) {
        substitute(root, |name| {
            if !strings::is_among("USER HOME", name) && !document.variables.contains_key(name) {
                warnings.push(format!(
                    "`{root}` is guarded only where the hook inherits ${name}; set it under [variables]"
                ));
            }
            String::new()
        });
    }
    warnings
}

fn unresolved_names<'a>(audiences: impl Iterator<Item = Audience<'a>>) -> Vec<String> {
    let ids = audiences.flat_map(Audience::ids);
    let mut unresolved: Vec<_> =
        ids.filter(|(table, id, _)| table.number(id).is_none()).map(|(table, id, _)| (table, id)).collect();
    unresolved.sort_by_key(|(table, id)| (table.noun(), *id));
    unresolved.dedup();
    let warning = |(table, id): (Table, &str)| {
        let advice = match table.ask(id) {
            Some((_, number)) => format!("write its number, {number}"),
            None => "`getent` does not know it either".to_owned(),
        };
        format!(
            "the hook cannot resolve the {} `{id}`, which is not in /etc/{}; {advice}",
            table.noun(),
            table.database()
        )
    };
    unresolved.into_iter().map(warning).collect()
}

fn unlisted_partitions(jobs: &Jobs) -> Vec<String> {
    let limits = jobs.limit.iter().map(|limit| ("limit", &limit.partition));
    let selectors = limits.chain(jobs.budget.iter().map(|budget| ("budget", &budget.partition)));
    let globs = selectors
        .flat_map(|(kind, globs)| globs.iter().map(move |glob| (kind, glob.trim_start_matches('!'))));
    let is_listed = |glob: &str| {
        jobs.partitions.is_empty()
            || jobs
                .partitions
                .iter()
                .any(|listed| wildcard::matches(listed, glob) || wildcard::matches(glob, listed))
    };
    let unlisted = globs.filter(|(_, glob)| !is_listed(glob));
    unlisted
        .map(|(kind, glob)| {
            format!("a {kind} names the partition \"{glob}\", which is not among `partitions`")
        })
        .collect()
}

/// A root with a variable may exist for other users, and one with a wildcard is no single place.
fn missing_roots(document: &Document, machine: &dyn Machine) -> Vec<String> {
    let roots = document.storage.iter().flat_map(Storage::roots);
    let is_missing =
        |root: &&String| !root.contains(['$', '~', '*', '?', '[']) && machine.entry(root).is_none();
    roots
        .filter(is_missing)
        .map(|root| format!("the storage {root} does not exist on this machine"))
        .collect()
}

fn idle_host_patterns(document: &Document, machine: &dyn Machine) -> Vec<String> {
    let (hosts, here, host) = (&document.hosts, Place::default(), machine.host_name());
    let mut warnings = Vec::new();
    if document.login.is_some() && hosts.login.is_empty() {
        warnings.push("[login] applies nowhere, because `hosts.login` is not set".to_owned());
    }
    if !hosts.login.is_empty() && !here.is_on(&hosts.login, machine) && !here.is_on(&hosts.compute, machine) {
        let globs = hosts.login.join(", ");
        warnings.push(format!(
            "`hosts.login` ({globs}) does not match this machine ({host}), so it is no login node"
        ));
    }
    let nodes = if hosts.compute.is_empty() { Vec::new() } else { scheduler::nodes(&ThisMachine) };
    if !nodes.is_empty() {
        for glob in hosts.compute.iter() {
            let is_node = |node: &String| {
                Place { host: Some(node.clone()), ..Place::default() }
                    .is_on(std::slice::from_ref(glob), machine)
            };
            if !nodes.iter().any(is_node) {
                warnings.push(format!("\"{glob}\" in `hosts.compute` matches none of the scheduler's nodes"));
            }
        }
    }
    warnings
}
