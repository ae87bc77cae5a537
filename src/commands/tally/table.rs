//! A table, for a terminal or for a page.

use std::io::{self, Write};

use html_escape::encode_quoted_attribute as escaped;

use super::Counts;
use crate::model::strings;

/// Rows that a page shows until the reader asks for more.
const FIRST_ROWS: usize = 10;
/// Rows that a page holds of one table. The JSON has them all.
const MOST_ROWS: usize = 200;
const BAR: f64 = 200.0;

pub struct Table {
    pub title: String,
    pub columns: &'static [&'static str],
    pub rows: Vec<Row>,
}

pub struct Row {
    /// They are printable.
    pub cells: Vec<String>,
    /// What a page draws as a bar.
    pub counts: Option<Counts>,
}

impl From<Vec<String>> for Row {
    fn from(cells: Vec<String>) -> Self {
        Self { cells, counts: None }
    }
}

impl Table {
    fn holds_numbers(&self, column: usize) -> bool {
        strings::is_among("Deny Ask Warn Stops Days Uses Users Calls Sessions", self.columns[column])
    }

    pub fn write(&self, most_rows: usize, out: &mut dyn Write) -> io::Result<()> {
        let head: Vec<_> = self.columns.iter().map(|column| (*column).to_owned()).collect();
        let rows: Vec<_> =
            std::iter::once(&head).chain(self.rows.iter().take(most_rows).map(|row| &row.cells)).collect();
        let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..head.len()).map(widest).collect();
        writeln!(out, "\n{}", self.title)?;
        for row in &rows {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                if self.holds_numbers(column) {
                    format!("  {cell:>width$}")
                } else {
                    format!("  {cell:<width$}")
                }
            });
            writeln!(out, "{}", cells.collect::<String>().trim_end())?;
        }
        if self.rows.len() > most_rows {
            writeln!(out, "  and {} more; --limit shows them", self.rows.len() - most_rows)?;
        }
        Ok(())
    }

    /// A section that shows the first rows, and the others on a click.
    pub fn section(&self) -> String {
        let (first, rest) = self.rows.split_at(self.rows.len().min(FIRST_ROWS));
        let more =
            if rest.is_empty() { String::new() } else { self.folded(&format!("{} more", rest.len()), rest) };
        format!("<h2>{}</h2>\n{}{more}", self.title, self.html(first))
    }

    /// A line that shows the whole table on a click.
    pub fn closed(&self) -> String {
        self.folded(&format!("{} ({})", self.title, self.rows.len()), &self.rows)
    }

    fn folded(&self, label: &str, rows: &[Row]) -> String {
        let left_out = match rows.len().saturating_sub(MOST_ROWS) {
            0 => String::new(),
            more => format!("<p class=\"note\">And {more} more, which the JSON has.</p>\n"),
        };
        let table = self.html(&rows[..rows.len().min(MOST_ROWS)]);
        format!("<details><summary>{label}</summary>\n{table}{left_out}</details>\n")
    }

    fn html(&self, rows: &[Row]) -> String {
        let cell = |tag: &str, column: usize, text: &str| {
            let class = if self.holds_numbers(column) { " class=\"number\"" } else { "" };
            format!("<{tag}{class}>{}", escaped(text))
        };
        let longest = self.rows.iter().filter_map(|row| Some(row.counts?.total())).max().unwrap_or(0);
        let head: String =
            self.columns.iter().enumerate().map(|(column, name)| cell("th", column, name)).collect();
        let rows = rows.iter().map(|Row { cells, counts }| {
            let cells: String =
                cells.iter().enumerate().map(|(column, text)| cell("td", column, text)).collect();
            format!("<tr>{cells}{}\n", counts.map(|counts| bar(counts, longest)).unwrap_or_default())
        });
        format!("<table>\n<thead><tr>{head}</thead>\n{}</table>\n", rows.collect::<String>())
    }
}

fn bar(counts: Counts, longest: u64) -> String {
    let mut end = 0.0;
    let parts = counts.each().map(|(verdict, count)| {
        let (start, width) = (end, BAR * count as f64 / longest.max(1) as f64);
        end += width;
        format!(r#"<rect class="{verdict}" x="{start:.1}" width="{width:.1}" height="12"/>"#)
    });
    format!(r#"<td><svg class="bar" viewBox="0 0 {BAR} 12" aria-hidden="true">{}</svg>"#, parts.concat())
}
