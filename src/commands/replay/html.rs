//! The report as one page that needs no other file.

use html_escape::encode_quoted_attribute as escaped;

use super::tally::{Counts, Report};
use super::text::summary;
use crate::model::verdict::Verdict;

const CHART: (f64, f64) = (900.0, 160.0);

pub fn page(report: &Report) -> String {
    let summary: String =
        summary(report).iter().map(|sentence| format!("<p>{}</p>", escaped(sentence))).collect();
    let mut rules: Vec<_> = report.rules.iter().map(|group| escaped(&group.heading.rule)).collect();
    rules.sort();
    rules.dedup();
    let rules: String = rules.iter().map(|rule| format!("<option>{rule}</option>")).collect();
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        summary = summary,
        chart = chart(report),
        totals = totals(report),
        rules = rules,
        examples = examples(report),
    )
}

/// Calls with findings by day. Passes would dwarf them, and are in each bar's tooltip.
fn chart(report: &Report) -> String {
    let (Some(first), Some(last)) = (report.days.keys().next(), report.days.keys().next_back()) else {
        return "<p>These logs have no times.</p>".to_owned();
    };
    let number = |day: &str| {
        let midnight = humantime::parse_rfc3339(&format!("{day}T00:00:00Z")).unwrap_or(std::time::UNIX_EPOCH);
        midnight.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_secs_f64() / 86_400.0
    };
    let ((width, height), start) = (CHART, number(first));
    let step = width / (number(last) - start + 1.0);
    let highest = report.days.values().map(|day| day.warn + day.ask + day.deny).max().unwrap_or(0).max(1);
    let bars = report.days.iter().map(|(day, counts)| {
        let (bar, mut top) = ((step * 0.8).clamp(1.0, 48.0), height);
        let x = (number(day) - start + 0.5) * step - bar / 2.0;
        let parts = [Verdict::Deny, Verdict::Ask, Verdict::Warn].map(|verdict| {
            let part = height * counts.of(verdict) as f64 / highest as f64;
            top -= part;
            format!(
                r#"<rect class="{verdict}" x="{x:.1}" y="{top:.1}" width="{bar:.1}" height="{part:.1}"/>"#
            )
        });
        let Counts { pass, warn, ask, deny } = counts;
        format!(
            "<g><title>{day}: {deny} deny, {ask} ask, {warn} warn, {pass} pass</title>{}</g>",
            parts.concat()
        )
    });
    format!(
        r#"<p class="note">The highest bar is {highest}.</p>
<svg viewBox="0 0 {width} {height}" role="img" aria-label="Findings by day">{}</svg>
<p class="axis"><span>{first}</span><span>{last}</span></p>"#,
        bars.collect::<String>()
    )
}

fn totals(report: &Report) -> String {
    let rows = report.rules.iter().map(|group| {
        let (verdict, outcome, rule) =
            (group.heading.verdict, group.heading.outcome(), escaped(&group.heading.rule));
        format!("<tr><td class=\"{verdict}\">{}<td>{rule}<td>{}\n", escaped(&outcome), group.calls)
    });
    rows.collect()
}

fn examples(report: &Report) -> String {
    let rows = report.rules.iter().flat_map(|group| {
        let (verdict, outcome, rule) = (group.heading.verdict, group.heading.outcome(), escaped(&group.heading.rule));
        group.examples.iter().map(move |example| {
            let [outcome, fact, call, file, cwd] =
                [&outcome, &example.fact, &example.call, &example.file, &example.cwd].map(escaped);
            format!(
                "<tr data-verdict=\"{verdict}\" data-rule=\"{rule}\"><td class=\"{verdict}\">{outcome}<td>{rule}\
                 <td>{}<td>{fact}<code>{call}</code><span class=\"note\">{file}:{}, in {cwd}</span>\n",
                example.calls, example.line
            )
        })
    });
    rows.collect()
}
