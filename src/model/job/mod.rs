//! A request to a batch scheduler, in terms that belong to no one scheduler.

pub mod phrases;
pub mod values;

use std::rc::Rc;

use serde_json::{Map, Value, json};

use crate::model::strings;
use crate::model::text::Text;

#[derive(Clone, Debug, Default)]
pub struct JobRequest {
    /// The submitting program, such as `sbatch`.
    pub program: String,
    /// One part, or several for a heterogeneous job.
    pub parts: Vec<Resources>,
    pub extent: Extent,
    /// Directives that the scheduler would pass over in silence, each with the reason.
    pub ignored: Vec<String>,
    /// Why the scheduler would refuse it. It is judged all the same, since a site's own may be more lenient.
    pub fault: Option<String>,
}

impl JobRequest {
    /// Whether the command ends with the job, so that its failure may be the job's own.
    pub fn waits(&self) -> bool {
        let is_waiting = |typed: &str| {
            let (option, value) = typed.split_once('=').unwrap_or((typed, ""));
            let value = value.to_ascii_lowercase();
            match option {
                "-sync" => value.starts_with(['y', 'r']),
                "-W" => value
                    .split(',')
                    .any(|item| item.trim().starts_with("block=t") || item.trim() == "block=1"),
                _ => strings::is_among("--wait -K -I -Is -Ip -IS -ISp -ISs -IX -interactive", option),
            }
        };
        let mut options = self.parts.iter().flat_map(|part| &part.options);
        strings::is_among("srun salloc qrsh qsh qlogin", &self.program)
            || options.any(|option| is_waiting(&option.value))
    }
}

/// How much of the request is in sight.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Whole,
    /// Something, which this names, cannot be read and may set more.
    Partial(String),
    /// A change to a job that is already queued.
    Update,
    /// A job that is started again with what it asked for before.
    Again,
}

/// What the request itself sets. Totals are for one job or array task.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub minutes: Option<Set<Amount>>,
    pub nodes: Option<Set<Amount>>,
    /// Nodes that follow from other options when none are asked for by number.
    pub implied_nodes: Option<Set<Amount>>,
    pub cpus: Option<Set<Amount>>,
    pub gpus: Option<Set<Amount>>,
    pub megabytes_per_node: Option<Set<Amount>>,
    /// Whether that memory is a sum, which is shared out if the tasks are spread.
    pub memory_follows_tasks: bool,
    /// How many tasks there are, if the scheduler is free to choose their nodes.
    pub unplaced_tasks: Option<u64>,
    pub array_tasks: Option<Set<Amount>>,
    pub array_throttle: Option<u64>,
    pub partition: Option<Set<Text>>,
    pub account: Option<Set<Text>>,
    pub qos: Option<Set<Text>>,
    /// Every option given, as `name=value`, once under each of its spellings.
    pub options: Vec<Set<String>>,
}

/// A value and where it came from, such as `job.sh line 3`.
#[derive(Clone, Debug)]
pub struct Set<T> {
    pub value: T,
    pub origin: Rc<str>,
}

/// Ordered so that the larger of two amounts is what a sum must assume.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Amount {
    Exactly(u64),
    Unknown,
    /// No time limit, or all of a node's memory.
    Unlimited,
}

impl Amount {
    pub fn combine(self, other: Self, exact: impl FnOnce(u64, u64) -> u64) -> Self {
        match (self, other) {
            (Self::Exactly(a), Self::Exactly(b)) => Self::Exactly(exact(a, b)),
            _ => self.max(other),
        }
    }

    pub fn exceeds(self, limit: u64) -> bool {
        self != Self::Unknown && self > Self::Exactly(limit)
    }
}

impl Set<Amount> {
    pub fn times(self, factor: Amount) -> Self {
        Self { value: self.value.combine(factor, u64::saturating_mul), ..self }
    }
}

impl Resources {
    /// The sum of a job's parts. Time and memory per node are the largest; names are the first part's.
    pub fn total<'r>(parts: impl IntoIterator<Item = &'r Self>) -> Self {
        let add = |total: &mut Option<Set<Amount>>,
                   part: &Option<Set<Amount>>,
                   exact: fn(u64, u64) -> u64| {
            match (total.as_mut(), part) {
                (Some(total), Some(part)) => total.value = total.value.combine(part.value, exact),
                (None, _) => total.clone_from(part),
                (Some(_), None) => {}
            }
        };
        let mut parts = parts.into_iter();
        let first = parts.next().cloned().unwrap_or_default();
        parts.fold(first, |mut total, part| {
            add(&mut total.minutes, &part.minutes, u64::max);
            add(&mut total.megabytes_per_node, &part.megabytes_per_node, u64::max);
            add(&mut total.nodes, &part.nodes, u64::saturating_add);
            add(&mut total.implied_nodes, &part.implied_nodes, u64::saturating_add);
            add(&mut total.cpus, &part.cpus, u64::saturating_add);
            add(&mut total.gpus, &part.gpus, u64::saturating_add);
            total.options.extend_from_slice(&part.options);
            total
        })
    }

    /// The nodes asked for or implied, over all parts.
    pub fn all_nodes(&self) -> Option<Set<Amount>> {
        let each = [&self.nodes, &self.implied_nodes].into_iter().flatten().cloned();
        each.reduce(|a, b| Set { value: a.value.combine(b.value, u64::saturating_add), ..a })
    }

    /// The amounts, under their JSON names.
    pub fn amounts(&self) -> [(&'static str, &Option<Set<Amount>>); 6] {
        [
            ("time_minutes", &self.minutes),
            ("nodes", &self.nodes),
            ("cpus", &self.cpus),
            ("gpus", &self.gpus),
            ("mem_mb_per_node", &self.megabytes_per_node),
            ("array_tasks", &self.array_tasks),
        ]
    }

    pub fn names(&self) -> [(&'static str, &Option<Set<Text>>); 3] {
        [("partition", &self.partition), ("account", &self.account), ("qos", &self.qos)]
    }
}

impl JobRequest {
    pub fn to_json(&self) -> Map<String, Value> {
        let total = Resources::total(&self.parts);
        let amounts = total.amounts().into_iter().filter_map(|(field, amount)| {
            let value = match amount.as_ref()?.value {
                Amount::Exactly(number) => json!(number),
                Amount::Unlimited if field == "mem_mb_per_node" => json!(0),
                Amount::Unlimited => json!("unlimited"),
                Amount::Unknown => json!("unknown"),
            };
            Some((field, value))
        });
        let throttle = total.array_throttle.map(|most| ("array_throttle", json!(most)));
        let names = total.names().into_iter();
        let names = names.filter_map(|(field, name)| Some((field, json!(name.as_ref()?.value.to_string()))));
        amounts.chain(throttle).chain(names).map(|(field, value)| (field.to_owned(), value)).collect()
    }
}

pub fn show_minutes(minutes: u64) -> String {
    match (minutes / 60, minutes % 60) {
        (0, minutes) => format!("{minutes}m"),
        (hours, 0) => format!("{hours}h"),
        (hours, minutes) => format!("{hours}h {minutes}m"),
    }
}

pub fn show_megabytes(megabytes: u64) -> String {
    if megabytes.is_multiple_of(1024) { format!("{}G", megabytes / 1024) } else { format!("{megabytes}M") }
}
