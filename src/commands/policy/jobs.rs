//! The `[jobs]` of a draft: a named limit for each partition, QOS and account that sets any.
//!
//! Slurm lets one limit override another, and in a policy all of them hold. So each bound is worked out for every
//! destination, and its selectors then name just the destinations where it is in force.

use std::collections::{BTreeMap, BTreeSet};

use super::live::{Destination, Live, Source};
use super::quoting::{listed, quoted};
use crate::model::strings;
use crate::policy::bounds::Bound;

const HEAD: &str = "[jobs]\nrequire = [\"time\"]  # Add \"account\" if every job must name one.\n\
    max_submissions_per_call = 20\nmin_poll_interval = \"30s\"\n";
const BUDGET: &str = "\n# Only a budget stops a flood that comes through a workflow tool. An array is one submission.\n\
    [[jobs.budget]]\nid = \"submissions-per-hour\"\nper = \"1h\"\nmax_submissions = 200\n";
const FORBID: &str = "forbid = true\n";

type Destinations<'l> = BTreeSet<Destination<'l>>;

/// The text, and a command that its limits must stop.
pub fn draft(live: &Live, has_grid_engine: bool) -> (String, Option<String>) {
    if live.partitions.is_empty() {
        let qsub =
            if has_grid_engine { "qsub = \"sge\"" } else { "# qsub = \"torque\"  # The default is PBS Pro." };
        let text = format!(
            "{HEAD}{qsub}\n# No Slurm controller answered. Add the partitions or queues like this:\n\
            # partitions = [\"cpu\"]\n# default_partition = \"cpu\"\n\
            # [[jobs.limit]]\n# id = \"cpu\"\n# partition = \"cpu\"\n# max_time = \"24h\"\n# max_nodes = 8\n{BUDGET}"
        );
        return (text, None);
    }
    let mut text = format!("{HEAD}partitions = {}\n", listed(live.partition_names()));
    if !live.accounts().is_empty() {
        text += &format!(
            "accounts = {}  # Your own, so this draft is not for a site.\n",
            listed(live.accounts())
        );
    }
    let defaults = [
        ("partition", live.default_partition()),
        ("qos", live.default_qos.as_deref()),
        ("account", live.default_account.as_deref()),
    ];
    text.extend(
        defaults.iter().filter_map(|(kind, name)| Some(format!("default_{kind} = {}\n", quoted((*name)?)))),
    );
    if !live.qos.is_empty() && live.default_qos.is_none() && live.accounts().is_empty() {
        text +=
            "# The default QOS differs between users, so a job that names none meets no limit of its QOS.\n";
    }
    (text + &limits(live) + BUDGET, too_long(live))
}

fn limits(live: &Live) -> String {
    let mut holding: BTreeMap<(Source<'_>, String), Destinations<'_>> = BTreeMap::new();
    for to in live.destinations() {
        let mut bounds = live.bounds(to);
        let all = bounds.clone();
        bounds.retain(|(source, bound)| {
            !all.iter().any(|(other, tighter)| {
                other == source && tighter.key == bound.key && tighter.is_tighter_than(bound)
            })
        });
        let lines = bounds
            .into_iter()
            .map(|(source, Bound { key, value, .. })| (source, format!("{key} = {value}\n")));
        for line in lines.chain(live.closed_by(to).map(|source| (source, FORBID.to_owned()))) {
            holding.entry(line).or_default().insert(to);
        }
    }
    // Bounds that hold in the same places share a table. The widest comes first, and so gets the plain id.
    let mut tables: BTreeMap<_, String> = BTreeMap::new();
    for ((source, line), destinations) in holding {
        let key = (line == FORBID, source, std::cmp::Reverse(destinations.len()), destinations);
        *tables.entry(key).or_default() += &line;
    }
    let (mut text, mut taken, choices) = (String::new(), BTreeSet::new(), live.choices());
    let mut add = |name: String, body: String| {
        let name = name.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "-");
        let mut ids = std::iter::once(name.clone()).chain((2..).map(|count| format!("{name}-{count}")));
        let id = ids.find(|id| taken.insert(id.clone())).unwrap_or_default();
        text += &format!("\n[[jobs.limit]]\nid = {}\n{body}", quoted(&id));
    };
    for ((is_closed, source, _, destinations), lines) in tables {
        let name = match source {
            Source::Cluster => "cluster".to_owned(),
            Source::Partition(name) => name.to_owned(),
            Source::Qos(name) => format!("qos-{name}"),
            Source::Account(name) => format!("account-{name}"),
        };
        let name = if is_closed { name + "-access" } else { name };
        for product in products(&destinations) {
            // A table names what it comes from, so that it does not take in what is added later.
            let is_own = [
                matches!(source, Source::Partition(_)),
                matches!(source, Source::Qos(own) if product[1] == [own]),
                matches!(source, Source::Account(_)),
            ];
            let keys = ["partition", "qos", "accounts"];
            let selectors: String = (0..keys.len())
                .map(|at| selector(keys[at], &product[at], &choices[at], is_own[at]))
                .collect();
            add(name.clone(), selectors + &lines);
        }
    }
    if !live.qos.is_empty() {
        let others = std::iter::once("?*".to_owned())
            .chain(live.qos_names().into_iter().map(|name| format!("!{name}")));
        let advice = quoted(&format!("The QOS are {}.", live.qos_names().join(", ")));
        add("unknown-qos".to_owned(), format!("qos = {}\n{FORBID}message = {advice}\n", listed(others)));
    }
    text
}

/// Lists of partitions, QOS and accounts, whose combinations together are exactly `destinations`.
fn products<'l>(destinations: &Destinations<'l>) -> Vec<[Vec<&'l str>; 3]> {
    let mut accounts_of: BTreeMap<_, Vec<_>> = BTreeMap::new();
    destinations
        .iter()
        .for_each(|to| accounts_of.entry((to.partition, to.qos)).or_default().push(to.account));
    let mut qos_of: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for ((partition, qos), accounts) in accounts_of {
        qos_of.entry((partition, accounts)).or_default().push(qos);
    }
    let mut partitions_of: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for ((partition, accounts), qos) in qos_of {
        partitions_of.entry((qos, accounts)).or_default().push(partition);
    }
    partitions_of.into_iter().map(|((qos, accounts), partitions)| [partitions, qos, accounts]).collect()
}

/// The shortest line that selects `chosen` among `all`, or with `names_them` the one that lists them.
fn selector(key: &str, chosen: &[&str], all: &[&str], names_them: bool) -> String {
    let others: Vec<_> =
        all.iter().filter(|name| !chosen.contains(name)).map(|name| format!("!{name}")).collect();
    let globs = match chosen {
        _ if !names_them && others.is_empty() => return String::new(),
        _ if !names_them && others.len() < chosen.len() => listed(others),
        [one] => quoted(one),
        _ => listed(chosen),
    };
    format!("{key} = {globs}\n")
}

fn too_long(live: &Live) -> Option<String> {
    live.destinations().into_iter().filter(|to| live.closed_by(*to).is_none()).find_map(|to| {
        let (_, most) = live.bounds(to).into_iter().find(|(_, bound)| bound.key == "max_time")?;
        let named = [("-p", to.partition), ("-q", to.qos), ("-A", to.account)]
            .into_iter()
            .filter(|(_, name)| !name.is_empty());
        let options: String =
            named.map(|(option, name)| format!("{option} {} ", strings::quote(name))).collect();
        Some(format!("sbatch {options}-t {} --wrap ./run", most.amount / 60.0 + 1.0))
    })
}
