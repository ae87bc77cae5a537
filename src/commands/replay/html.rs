//! The report as one page that needs no other file.

use html_escape::encode_quoted_attribute as escaped;

use super::tally::Report;
use super::text::summary;
use crate::commands::tally::{Table, page};

pub fn page(report: &Report) -> String {
    let mut rules: Vec<_> = report.rules.iter().map(|group| escaped(&group.heading.rule)).collect();
    rules.sort();
    rules.dedup();
    let rules: String = rules.iter().map(|rule| format!("<option>{rule}</option>")).collect();
    let chart = page::chart(report.days.iter().map(|(day, all)| (day.as_str(), all.findings)).collect());
    let examples = format!(include_str!("examples.html"), rules = rules, examples = examples(report));
    let body = format!("{chart}{}{examples}", totals(report).section());
    page::whole("What this policy would have done", &summary(report), &body, Some(include_str!("page.js")))
}

fn totals(report: &Report) -> Table {
    let rows = report.rules.iter();
    let rows = rows.map(|group| {
        vec![group.heading.outcome(), group.heading.rule.clone(), group.calls.to_string()].into()
    });
    Table { title: "By rule".to_owned(), columns: &["Verdict", "Rule", "Calls"], rows: rows.collect() }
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
