//! The report as sentences and tables, with what must be decided first.

use std::io::{self, Write};

use super::decisions::{Decision, REPEATED};
use super::summary::{Summary, Uses};
use crate::commands::tally::{Counts, Row, Table, page, period, ranked};
use crate::model::strings;
use crate::model::strings::counted;

/// Characters of a name, beyond which it is cut.
const WIDEST: usize = 64;

pub fn write(summary: &Summary, most_rows: usize, out: &mut dyn Write) -> io::Result<()> {
    sentences(summary).iter().try_for_each(|sentence| writeln!(out, "{sentence}"))?;
    let tables = leading(summary).into_iter().chain(further(summary));
    tables.filter(has_rows).try_for_each(|table| table.write(most_rows, out))
}

/// One page that needs no other file, and has no script.
pub fn html(summary: &Summary) -> String {
    let leading: String =
        leading(summary).into_iter().filter(has_rows).map(|table| table.section()).collect();
    let further: String = further(summary).into_iter().filter(has_rows).map(|table| table.closed()).collect();
    let chart = page::chart(summary.by_day.iter().map(|(day, counts)| (day.as_str(), *counts)).collect());
    page::whole("What Stanchion recorded", &sentences(summary), &format!("{leading}{chart}{further}"), None)
}

fn has_rows(table: &Table) -> bool {
    !table.rows.is_empty()
}

fn sentences(summary: &Summary) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(fault) = &summary.site_fault {
        let (calls, last, cause) = (counted(fault.calls, "call"), &fault.last, &fault.cause);
        sentences.push(format!("The site's policy was at fault in {calls}, last at {last}: {cause}"));
    }
    let Counts { deny, ask, warn } = summary.verdicts;
    let span = period(&summary.by_day).map(|period| format!(" {period}")).unwrap_or_default();
    let (records, stopped) = (counted(summary.records, "record"), counted(summary.users_stopped(), "user"));
    sentences
        .push(format!("{records}{span}: {deny} deny, {ask} ask, {warn} warn. The stops concern {stopped}."));
    if summary.sessions > 0 {
        let (sessions, users) = (counted(summary.sessions, "session"), counted(summary.users, "user"));
        let rate = 100.0 * summary.verdicts.stops() as f64 / summary.sessions as f64;
        sentences.push(format!("There were {sessions} of {users}, so {rate:.1} stops in 100 sessions."));
    }
    if summary.would_stop > 0 {
        let calls = counted(summary.would_stop, "call");
        sentences.push(format!("Audit mode let {calls} go ahead that enforcement would stop."));
    }
    let left_out = [
        (summary.damaged, "damaged line"),
        (summary.duplicates, "duplicate"),
        (summary.other_lines, "other line"),
    ];
    let left_out: Vec<_> =
        left_out.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)).collect();
    if !left_out.is_empty() {
        sentences.push(format!("Left out: {}.", left_out.join(", ")));
    }
    if let Some(first) = summary.unread.first() {
        sentences.push(format!(
            "Could not read {}, such as {first}.",
            counted(summary.unread.len() as u64, "file")
        ));
    }
    sentences
}

fn name(name: &str) -> String {
    strings::excerpt(name, WIDEST)
}

fn rule_name(rule: &str, limit: Option<&String>) -> String {
    limit.map_or_else(|| name(rule), |limit| format!("{} {}", name(rule), name(limit)))
}

fn leading(summary: &Summary) -> [Table; 3] {
    let repeated = summary.repeated.iter().map(|stops| {
        let (rule, example) = (rule_name(&stops.rule, stops.limit.as_ref()), stops.example.clone());
        vec![
            name(&stops.user),
            rule,
            stops.stops.to_string(),
            stops.days.len().to_string(),
            example.unwrap_or_default(),
        ]
    });
    let clients = summary.clients.iter();
    let clients =
        clients.map(|(client, used)| vec![name(client), used.users.to_string(), used.sessions.to_string()]);
    [
        Table {
            title: "What each rule and limit stops, or would stop".to_owned(),
            columns: &["Rule", "Mode", "Users", "Calls", "Trend"],
            rows: summary.decisions.iter().map(decision).collect(),
        },
        Table {
            title: format!("Stopped {REPEATED} times or more by one rule, which may be wrong"),
            columns: &["User", "Rule", "Stops", "Days", "Example"],
            rows: repeated.map(Row::from).collect(),
        },
        Table {
            title: "Clients in use".to_owned(),
            columns: &["Client", "Users", "Sessions"],
            rows: clients.map(Row::from).collect(),
        },
    ]
}

fn decision(decision: &Decision) -> Row {
    let mode = match decision.audit_only {
        0 => "enforced",
        all if all == decision.calls => "audit",
        _ => "both",
    };
    let trend = decision.trend.map_or("-".to_owned(), |[before, after]| {
        // Counts that arise by chance differ by up to twice the root of their sum.
        let is_chance = before.abs_diff(after) as f64 <= 2.0 * ((before + after) as f64).sqrt();
        let way = match after > before {
            _ if is_chance => "",
            true => ", rising",
            false => ", falling",
        };
        format!("{before} then {after}{way}")
    });
    let rule = rule_name(&decision.rule, decision.limit.as_ref());
    let cells = vec![rule, mode.to_owned(), decision.users.to_string(), decision.calls.to_string(), trend];
    Row { cells, counts: Some(decision.counts) }
}

fn further(summary: &Summary) -> [Table; 6] {
    let of_counts = |title: &str, columns, rows: Vec<(&str, Counts)>| {
        let row = |(key, counts): (&str, Counts)| Row {
            cells: std::iter::once(name(key))
                .chain(counts.each().map(|(_, count)| count.to_string()))
                .collect(),
            counts: Some(counts),
        };
        Table { title: title.to_owned(), columns, rows: rows.into_iter().map(row).collect() }
    };
    let used =
        |uses: &Uses| vec![name(&uses.user), name(&uses.rule), uses.uses.to_string(), uses.last_day.clone()];
    let exceptions = summary.exceptions.iter().map(|uses| {
        let more =
            [name(&uses.id), name(uses.until.as_deref().unwrap_or("-")), strings::excerpt(&uses.reason, 200)];
        [used(uses), more.to_vec()].concat().into()
    });
    let latest_first = summary.by_day.iter().rev().map(|(day, counts)| (day.as_str(), *counts));
    [
        Table {
            title: "Exceptions used".to_owned(),
            columns: &["User", "Rule", "Uses", "Last", "Exception", "Until", "Reason"],
            rows: exceptions.collect(),
        },
        Table {
            title: "Grants used".to_owned(),
            columns: &["User", "Rule", "Uses", "Last"],
            rows: summary.grants.iter().map(|uses| used(uses).into()).collect(),
        },
        of_counts("By rule", &["Rule", "Deny", "Ask", "Warn"], ranked(&summary.by_rule)),
        of_counts("By user", &["User", "Deny", "Ask", "Warn"], ranked(&summary.by_user)),
        of_counts("By host", &["Host", "Deny", "Ask", "Warn"], ranked(&summary.by_host)),
        of_counts("By day", &["Day", "Deny", "Ask", "Warn"], latest_first.collect()),
    ]
}
