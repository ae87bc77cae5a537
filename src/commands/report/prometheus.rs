//! The report as Prometheus gauges. They are sums over the logs that were read, so they fall when logs rotate.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::summary::Summary;
use crate::commands::tally::{CountsBy, ranked};
use crate::model::strings;

/// Users choose their rules' ids, and a cluster has thousands of hosts. All but the busiest are summed as `other`,
/// and no label names a user.
const MOST_NAMES: usize = 50;

pub fn write(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let site_faults = summary.site_fault.as_ref().map_or(0, |fault| fault.calls);
    let totals = [
        ("records", "Distinct records that were read.", summary.records),
        ("damaged_lines", "Lines of ours that hold no whole record.", summary.damaged),
        ("unread_files", "Files that could not be read.", summary.unread.len() as u64),
        ("users_stopped", "Users with a denial or a question.", summary.users_stopped()),
        ("sessions", "Sessions that made a call.", summary.sessions),
        ("site_fault_calls", "Calls that met a broken or empty file of the site's.", site_faults),
        ("would_stop_calls", "Calls that went ahead only because of audit mode.", summary.would_stop),
        (
            "repeatedly_stopped",
            "Pairs of a user and a rule with repeated stops.",
            summary.repeated.len() as u64,
        ),
        (
            "exception_uses",
            "Findings that an exception covered.",
            summary.exceptions.iter().map(|all| all.uses).sum(),
        ),
        ("grant_uses", "Findings that a user had lifted.", summary.grants.iter().map(|all| all.uses).sum()),
    ];
    for (name, help, value) in totals {
        gauge(name, help, [(String::new(), value)].into(), out)?;
    }
    gauge("findings", "Calls with a finding of each rule.", labelled("rule", &summary.by_rule), out)?;
    gauge("limit_findings", "Calls that broke each named limit.", labelled("limit", &summary.by_limit), out)?;
    gauge(
        "audit_findings",
        "The findings that were only recorded.",
        labelled("rule", &summary.audit_only),
        out,
    )?;
    gauge("calls", "Calls on each host, by their strictest finding.", labelled("host", &summary.by_host), out)
}

fn labelled(label: &str, counts: &CountsBy) -> BTreeMap<String, u64> {
    let mut samples = BTreeMap::new();
    for (rank, (name, counts)) in ranked(counts).into_iter().enumerate() {
        let name = strings::excerpt(if rank < MOST_NAMES { name } else { "other" }, 64)
            .replace('\\', "\\\\")
            .replace('"', "\\\"");
        for (verdict, count) in counts.each() {
            *samples.entry(format!("{{{label}=\"{name}\",verdict=\"{verdict}\"}}")).or_default() += count;
        }
    }
    samples
}

fn gauge(name: &str, help: &str, samples: BTreeMap<String, u64>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# HELP stanchion_{name} {help}\n# TYPE stanchion_{name} gauge")?;
    samples.iter().try_for_each(|(labels, value)| writeln!(out, "stanchion_{name}{labels} {value}"))
}
