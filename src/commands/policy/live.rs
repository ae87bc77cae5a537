//! The limits on one job, resolved as Slurm resolves them from partitions, QOS and associations.
//!
//! A partition's own limits hold unless the job's QOS has a flag that lifts them. Of each accounting limit, only the
//! first that is set counts: the partition's QOS, then the job's QOS, then the association. `OverPartQOS` swaps the
//! first two.

use std::collections::BTreeSet;

use super::facts::Facts;
use super::scheduler::{self, Fields};
use crate::model::job::{Amount, show_megabytes, show_minutes, values};
use crate::policy::bounds::Bound;

/// A partition's field, the policy's key for it, and the flag of a QOS that lifts it.
const OF_PARTITION: [(&str, &str, &str); 4] = [
    ("MaxTime", "max_time", "PartitionTimeLimit"),
    ("MaxNodes", "max_nodes", "PartitionMaxNodes"),
    ("MinNodes", "min_nodes", "PartitionMinNodes"),
    ("MaxMemPerNode", "max_mem_per_node", ""),
];
const TOTALS: &[(&str, &str)] =
    &[("cpu", "max_cpus"), ("node", "max_nodes"), ("gres/gpu", "max_gpus"), ("mem", "max_mem")];
const TASKS: &[(&str, &str)] = &[("", "max_array_tasks")];
/// A field of a QOS or an association, and the policy's key for each resource in it. What all of a user's jobs may
/// have together, one of them cannot exceed either.
const OF_ACCOUNTING: [(&str, &[(&str, &str)]); 10] = [
    ("MaxWall", &[("", "max_time")]),
    ("MaxTRES", TOTALS),
    ("MaxTRESPerUser", TOTALS),
    ("MaxTRESPerAccount", TOTALS),
    ("GrpTRES", TOTALS),
    ("MaxTRESPerNode", &[("mem", "max_mem_per_node")]),
    ("MinTRES", &[("cpu", "min_cpus"), ("node", "min_nodes"), ("gres/gpu", "min_gpus")]),
    ("MaxSubmitJobs", TASKS),
    ("MaxSubmitJobsPerAccount", TASKS),
    ("GrpSubmit", TASKS),
];

/// What the scheduler has said.
pub struct Live {
    pub settings: Fields,
    pub partitions: Vec<Fields>,
    pub qos: Vec<Fields>,
    /// One user's, or else none.
    associations: Vec<Fields>,
    pub default_account: Option<String>,
    /// The QOS of a job that names none, if that is the same for all whom this is about.
    pub default_qos: Option<String>,
}

/// Where a job is sent. A name is empty if the job gives none, or if it makes no difference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Destination<'l> {
    pub partition: &'l str,
    pub qos: &'l str,
    pub account: &'l str,
}

/// What sets a limit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source<'l> {
    Cluster,
    Partition(&'l str),
    Qos(&'l str),
    Account(&'l str),
}

impl std::fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Cluster => write!(f, "the cluster"),
            Self::Partition(name) => write!(f, "the partition {name}"),
            Self::Qos(name) => write!(f, "the QOS {name}"),
            Self::Account(name) => write!(f, "the account {name}"),
        }
    }
}

impl Live {
    /// With `is_personal`, the asking user's accounts and their limits count too.
    pub fn ask(facts: &dyn Facts, is_personal: bool) -> Self {
        let (settings, partitions) = (scheduler::settings(facts), scheduler::partitions(facts));
        let (qos, associations, default_account, default_qos) = Default::default();
        let mut live = Self { settings, partitions, qos, associations, default_account, default_qos };
        let has_none =
            live.settings.get("AccountingStorageType").is_some_and(|kind| !kind.contains("slurmdbd"));
        if live.partitions.is_empty() || has_none {
            return live;
        }
        let cluster = live.settings.get("ClusterName").map(String::as_str);
        let user = if is_personal { scheduler::user(facts) } else { None };
        live.qos = scheduler::qos(facts);
        let associations = scheduler::associations(facts, cluster, user.as_deref());
        let defaults = BTreeSet::from_iter(associations.iter().map(default_qos_of));
        if defaults.len() == 1 {
            live.default_qos = defaults.first().map(|name| (*name).to_owned());
        }
        if let Some(user) = user
            && live.enforces("associations")
        {
            live.default_account = scheduler::default_account(facts, cluster, &user);
            live.associations = associations;
        }
        live
    }

    fn enforces(&self, what: &str) -> bool {
        self.settings
            .get("AccountingStorageEnforce")
            .is_none_or(|list| list.split(',').any(|item| item == what))
    }

    pub fn partition_names(&self) -> Vec<&str> {
        self.partitions.iter().map(|partition| field(partition, "PartitionName")).collect()
    }

    pub fn default_partition(&self) -> Option<&str> {
        let default = self.partitions.iter().find(|partition| field(partition, "Default") == "YES")?;
        Some(field(default, "PartitionName"))
    }

    pub fn qos_names(&self) -> Vec<&str> {
        self.qos.iter().map(|qos| field(qos, "Name")).collect()
    }

    pub fn accounts(&self) -> Vec<&str> {
        BTreeSet::from_iter(self.associations.iter().map(|own| field(own, "Account"))).into_iter().collect()
    }

    /// The partitions, the QOS and the accounts that a job can name.
    pub fn choices(&self) -> [Vec<&str>; 3] {
        let (mut qos, mut accounts) = (self.qos_names(), self.accounts());
        if self.default_qos.is_none() {
            qos.push("");
        }
        if accounts.is_empty() {
            accounts.push("");
        }
        [self.partition_names(), qos, accounts]
    }

    pub fn destinations(&self) -> Vec<Destination<'_>> {
        let ([partitions, all_qos, accounts], mut all) = (self.choices(), Vec::new());
        for &partition in &partitions {
            for &qos in &all_qos {
                all.extend(accounts.iter().map(|&account| Destination { partition, qos, account }));
            }
        }
        all
    }

    /// The records that bear on a job: its partition, its QOS and its association.
    fn records(&self, to: Destination<'_>) -> [Option<&Fields>; 3] {
        let association = |partition| {
            self.associations
                .iter()
                .find(|own| [field(own, "Account"), field(own, "Partition")] == [to.account, partition])
        };
        let association = association(to.partition).or_else(|| association(""));
        let qos = if to.qos.is_empty() { association.map_or("", default_qos_of) } else { to.qos };
        let partition = self.partitions.iter().find(|own| field(own, "PartitionName") == to.partition);
        [partition, self.qos_named(qos), association]
    }

    fn qos_named(&self, name: &str) -> Option<&Fields> {
        self.qos.iter().find(|qos| field(qos, "Name").eq_ignore_ascii_case(name))
    }

    /// What refuses every job for this destination, if anything does.
    pub fn closed_by<'l>(&'l self, to: Destination<'l>) -> Option<Source<'l>> {
        let [partition, qos, association] = self.records(to);
        let (partition, qos) = (partition?, qos.map_or("", |qos| field(qos, "Name")));
        let is_kept_out = |kind: &str, name: &str| {
            let allowed = field(partition, &format!("Allow{kind}"));
            let is_allowed = ["", "ALL"].contains(&allowed) || lists(allowed, name);
            !name.is_empty() && (!is_allowed || lists(field(partition, &format!("Deny{kind}")), name))
        };
        let lacks_qos = |own: &Fields| self.enforces("qos") && !lists(field(own, "QOS"), qos);
        if !to.account.is_empty() && association.is_none_or(lacks_qos) {
            return Some(Source::Account(to.account));
        }
        (is_kept_out("Qos", qos) || is_kept_out("Accounts", to.account))
            .then_some(Source::Partition(to.partition))
    }

    /// Every bound on a job for this destination. A key may come several times.
    pub fn bounds<'l>(&'l self, to: Destination<'l>) -> Vec<(Source<'l>, Bound)> {
        let [Some(partition), qos, association] = self.records(to) else { return Vec::new() };
        let has_flag = |flag| qos.is_some_and(|qos| lists(field(qos, "Flags"), flag));
        let mut all = Vec::new();
        all.extend(
            bound("max_array_tasks", field(&self.settings, "MaxArraySize"))
                .map(|most| (Source::Cluster, most)),
        );
        for (name, key, _) in OF_PARTITION.into_iter().filter(|(.., flag)| !has_flag(flag)) {
            let own = bound(key, field(partition, name)).map(|own| (Source::Partition(to.partition), own));
            all.extend(own.or_else(|| Some((Source::Cluster, bound(key, field(&self.settings, name))?))));
        }
        if !self.enforces("limits") {
            return all;
        }
        let mut holders = [self.qos_named(field(partition, "QoS")), qos];
        if has_flag("OverPartQOS") {
            holders.reverse();
        }
        let holders = holders.into_iter().flatten().map(|qos| (Source::Qos(field(qos, "Name")), qos));
        let holders: Vec<_> =
            holders.chain(association.map(|own| (Source::Account(to.account), own))).collect();
        for (name, resources) in OF_ACCOUNTING {
            for &(resource, key) in resources {
                let set = |(source, record): &(Source<'l>, &Fields)| {
                    let mut items =
                        field(record, name).split(',').map(|item| item.split_once('=').unwrap_or(("", item)));
                    Some((*source, bound(key, items.find(|(own, _)| *own == resource)?.1)?))
                };
                all.extend(holders.iter().find_map(set));
            }
        }
        all
    }
}

fn field<'f>(record: &'f Fields, name: &str) -> &'f str {
    record.get(name).map_or("", String::as_str)
}

fn lists(list: &str, name: &str) -> bool {
    !name.is_empty() && list.split(',').any(|item| item.eq_ignore_ascii_case(name))
}

fn default_qos_of(association: &Fields) -> &str {
    match (field(association, "DefaultQOS"), field(association, "QOS")) {
        ("", only) if !only.is_empty() && !only.contains(',') => only,
        ("", _) => "normal",
        (named, _) => named,
    }
}

/// Slurm's way of writing the value for `key`, as a bound. It is none if it would let every job through.
fn bound(key: &'static str, written: &str) -> Option<Bound> {
    let exact = |amount| if let Some(Amount::Exactly(amount)) = amount { Some(amount) } else { None };
    let (amount, value) = if key == "max_time" {
        let minutes = exact(values::minutes(written))?;
        (minutes.saturating_mul(60), show_minutes(minutes).into())
    } else if key.starts_with("max_mem") {
        let megabytes = values::fractional_megabytes(written).filter(|size| *size > 0)?;
        (megabytes, show_megabytes(megabytes).into())
    } else {
        let count = exact(values::count(written))?;
        let idle = match key {
            "min_gpus" => count == 0,
            _ => key.starts_with("min_") && count <= 1,
        };
        if idle {
            return None;
        }
        (count, i64::try_from(count).ok()?.into())
    };
    Some(Bound { key, amount: amount as f64, value })
}
