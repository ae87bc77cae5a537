//! What the live Slurm controller and its accounting database say. Each answer is empty if there is none.

use std::collections::BTreeMap;

use super::facts::Facts;

/// The limits that both a QOS and an association have. For a QOS, `MaxSubmitJobs` is the one for each user.
const SHARED_LIMITS: &str = "MaxWall,MaxTRES,MaxTRESPerNode,GrpTRES,MaxSubmitJobs,GrpSubmit";

/// One `Key=Value` record of `scontrol --oneliner`, or one row of `sacctmgr`.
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

/// The name of the user who asks.
pub fn user(facts: &dyn Facts) -> Option<String> {
    facts.variable("USER").or_else(|| Some(facts.output(&["id", "-un"])?.trim().to_owned()))
}

pub fn qos(facts: &dyn Facts) -> Vec<Fields> {
    let own = "Name,Flags,MinTRES,MaxTRESPerUser,MaxTRESPerAccount,MaxSubmitJobsPerAccount";
    accounting(facts, "qos", &[], &format!("{own},{SHARED_LIMITS}"))
}

/// Those of `user` with their limits, which include what they inherit. Without one, only the QOS of everyone's.
pub fn associations(facts: &dyn Facts, cluster: Option<&str>, user: Option<&str>) -> Vec<Fields> {
    let limits = user.map(|_| format!(",Account,Partition,{SHARED_LIMITS}")).unwrap_or_default();
    let mut all = accounting(
        facts,
        "assoc",
        &[("cluster", cluster), ("user", user)],
        &format!("User,QOS,DefaultQOS{limits}"),
    );
    all.retain(|association| !association["User"].is_empty());
    // Root has an association in every database, and the site's choices need not cover it.
    if all.iter().any(|association| association["User"] != "root") {
        all.retain(|association| association["User"] != "root");
    }
    all
}

pub fn default_account(facts: &dyn Facts, cluster: Option<&str>, user: &str) -> Option<String> {
    let mut found =
        accounting(facts, "user", &[("cluster", cluster), ("name", Some(user))], "DefaultAccount");
    found.pop()?.remove("DefaultAccount").filter(|name| !name.is_empty())
}

pub fn accounts(facts: &dyn Facts) -> Vec<String> {
    accounting(facts, "account", &[], "Account").into_iter().flat_map(Fields::into_values).collect()
}

/// The rows of one of the database's tables that meet those `conditions` which have a value.
fn accounting(
    facts: &dyn Facts,
    table: &str,
    conditions: &[(&str, Option<&str>)],
    columns: &str,
) -> Vec<Fields> {
    let conditions = conditions.iter().filter_map(|(key, value)| Some(format!("{key}={}", (*value)?)));
    let words: Vec<_> = conditions.chain([format!("format={columns}")]).collect();
    let mut argv = vec!["sacctmgr", "--noheader", "--parsable2", "show", table];
    argv.extend(words.iter().map(String::as_str));
    let listing = facts.output(&argv).unwrap_or_default();
    let rows = listing.lines().filter(|line| line.split('|').count() == columns.split(',').count());
    rows.map(|line| columns.split(',').map(str::to_owned).zip(line.split('|').map(str::to_owned)).collect())
        .collect()
}
