//! What the live Slurm controller says of itself. Each answer is empty if there is none.

use std::collections::BTreeMap;

use super::facts::Facts;

/// One `Key=Value` record of `scontrol --oneliner`.
pub type Fields = BTreeMap<String, String>;

pub fn partitions(facts: &dyn Facts) -> Vec<Fields> {
    let listing = facts.output(&["scontrol", "--all", "--oneliner", "show", "partition"]).unwrap_or_default();
    let fields = |line: &str| -> Fields {
        line.split_whitespace()
            .filter_map(|field| field.split_once('='))
            .map(|(key, value)| (key.into(), value.into()))
            .collect()
    };
    // Slurm writes one record to a line, and any other layout with a blank line between records.
    let separator = if listing.trim().contains("\n ") { "\n\n" } else { "\n" };
    listing.split(separator).map(fields).filter(|fields| fields.contains_key("PartitionName")).collect()
}

pub fn settings(facts: &dyn Facts) -> Fields {
    let listing = facts.output(&["scontrol", "show", "config"]).unwrap_or_default();
    listing
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (key.trim().into(), value.trim().into()))
        .collect()
}

pub fn nodes(facts: &dyn Facts) -> Vec<String> {
    let listing =
        facts.output(&["sinfo", "--all", "--noheader", "--Node", "--format=%N"]).unwrap_or_default();
    listing.split_whitespace().map(str::to_owned).collect()
}
