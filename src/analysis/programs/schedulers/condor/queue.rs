//! The `queue` statement: `queue [COUNT] [NAMES in|from|matching [SLICE] ITEMS]`.

use super::expression;
use crate::analysis::engine::Process;
use crate::analysis::programs::Invocation;
use crate::model::strings;
use crate::model::text::{self, PartlyKnown};

pub(super) struct Queue {
    /// Jobs for each row, if that is known.
    pub count: Option<u64>,
    pub names: Vec<String>,
    /// Each has its index from before any slice was taken. A row with a mark may stand for many.
    pub rows: Vec<(usize, String)>,
    pub fault: Option<String>,
}

/// What follows the keyword, if `line` is a queue statement.
pub(super) fn arguments(line: &str) -> Option<&str> {
    let (keyword, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    let is_keyword = strings::is_among("queue iterate", &keyword.to_ascii_lowercase());
    (is_keyword && !rest.trim_start().starts_with('=')).then(|| rest.trim())
}

/// `block` gives the lines up to the closing parenthesis, for a list that the statement leaves open.
pub(super) fn parse(
    call: &mut Invocation<'_, '_>,
    process: &Process,
    arguments: &str,
    block: impl FnOnce() -> Vec<String>,
) -> Queue {
    let lower = arguments.to_ascii_lowercase();
    let found = ["in", "from", "matching"].into_iter().filter_map(|keyword| {
        Some((strings::find_word(&lower, keyword, |byte| b" \t([".contains(&byte))?, keyword))
    });
    let Some((at, keyword)) = found.min() else {
        return Queue { rows: vec![(0, String::new())], ..counted(arguments) };
    };
    let head = &arguments[..at];
    let (count, names) =
        head.split_at(head.find(|c: char| c.is_ascii_alphabetic() || c == '_').unwrap_or(at));
    let mut items = arguments[at + keyword.len()..].trim();
    if let ("matching", Some(("files" | "dirs" | "any", rest))) = (keyword, items.split_once(' ')) {
        items = rest.trim();
    }
    let slice = items.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let slice = slice.filter(|(slice, _)| slice.chars().all(|c| c.is_ascii_digit() || "-: ".contains(c)));
    let items = slice.map_or(items, |(_, rest)| rest.trim());
    let lines = match items.strip_prefix('(') {
        Some(inside) => match inside.strip_suffix(')') {
            Some(inside) => vec![inside.to_owned()],
            None => {
                (!inside.trim().is_empty()).then(|| inside.to_owned()).into_iter().chain(block()).collect()
            }
        },
        None if keyword == "from" => source(call, process, items).lines().map(str::to_owned).collect(),
        None => vec![items.to_owned()],
    };
    let lines = lines.iter().map(|line| line.trim());
    let rows: Vec<String> = match keyword {
        // A blank line is a row too.
        "from" => lines.map(str::to_owned).collect(),
        "in" => lines.flat_map(words).map(str::to_owned).collect(),
        _ => lines.flat_map(words).filter_map(|pattern| matching(call, process, pattern)).collect(),
    };
    let mut names: Vec<_> = words(names).map(str::to_owned).collect();
    names.extend(names.is_empty().then(|| "item".to_owned()));
    Queue { names, rows: sliced(rows, slice.map_or("", |(slice, _)| slice)), ..counted(count) }
}

/// The text of a file, or what `COMMAND |` prints.
pub(super) fn source(call: &mut Invocation<'_, '_>, process: &Process, name: &str) -> String {
    let output = match name.strip_suffix('|') {
        Some(code) => {
            call.shell(code, &Process { captured: true, ..process.clone() }).unwrap_or_else(text::unknown)
        }
        None => {
            if name != "-" {
                call.analysis.read(process, name);
            }
            call.analysis.output_of(process, name)
        }
    };
    call.analysis.contents(&output).text.trim_start_matches('\u{FEFF}').to_owned()
}

impl Queue {
    /// Each name with its field of `row`. The last name takes all that is left.
    pub fn fields<'q>(&'q self, mut row: &'q str) -> impl Iterator<Item = (&'q str, &'q str)> {
        self.names.iter().enumerate().map(move |(index, name)| {
            let is_open = index + 1 == self.names.len() || row.begins_opaque();
            let (field, rest) =
                if is_open { (row, "") } else { row.split_once(is_separator).unwrap_or((row, "")) };
            // An unknown row gives each name an unknown value.
            row = if is_open { row } else { rest.trim_start() };
            (name.as_str(), field)
        })
    }
}

fn is_separator(c: char) -> bool {
    c == ',' || c.is_whitespace()
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split(is_separator).filter(|word| !word.is_empty())
}

fn counted(written: &str) -> Queue {
    let written = written.trim();
    let count = if written.is_empty() { Some(1.0) } else { expression::evaluate(written) };
    let is_malformed = count.is_none() && text::is_known(written) && !written.contains('(');
    let fault = is_malformed.then(|| format!("`{written}` is no number of jobs to queue"));
    Queue { count: count.map(|count| count as u64), names: Vec::new(), rows: Vec::new(), fault }
}

/// The hook lists no directory, so a pattern stays one row that stands for all its matches.
fn matching(call: &mut Invocation<'_, '_>, process: &Process, pattern: &str) -> Option<String> {
    let active = text::activate(pattern).into_owned();
    call.analysis.glob(process, &active);
    (!text::is_known(&active) || call.analysis.entry_at(process, &active).is_some()).then_some(active)
}

/// `[START:END:STEP]`, as in Python.
fn sliced(rows: Vec<String>, slice: &str) -> Vec<(usize, String)> {
    if !slice.is_empty() && rows.iter().any(|row| text::count(row) != Some(1)) {
        return vec![(0, text::unknown())];
    }
    let (length, mut bounds) = (rows.len(), slice.split(':').map(|bound| bound.trim().parse::<isize>().ok()));
    let mut next = |usual: usize| match bounds.next().flatten() {
        Some(bound) if bound < 0 => length.saturating_add_signed(bound),
        Some(bound) => bound.unsigned_abs(),
        None => usual,
    };
    let (start, end, step) = (next(0), next(length), next(1));
    rows.into_iter().enumerate().take(end).skip(start).step_by(step.max(1)).collect()
}
