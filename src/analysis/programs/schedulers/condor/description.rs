//! Reading a submit description from top to bottom, as `condor_submit` does.

use std::rc::Rc;

use super::expression;
use super::jobs::Jobs;
use super::macros::Macros;
use super::queue::{self, Queue};
use crate::analysis::engine::{Process, cost};
use crate::analysis::programs::Invocation;
use crate::analysis::programs::schedulers::directives::continued;
use crate::model::text::{self, PartlyKnown};
use crate::model::{path, strings};

/// Files that one description may include, since they may include one another.
const MOST_FILES: usize = 16;
/// Rows of one statement that are looked at one by one. One row of unknown values stands for the rest.
const MOST_ROWS: usize = 5000;

pub(super) struct Description<'j> {
    pub jobs: &'j mut Jobs,
    /// Assignments that are made again before each queue statement, so that they beat the file's.
    pub appended: Vec<(String, Rc<str>)>,
    process: Process,
    macros: Macros,
    /// The `if` statements that are open.
    branches: Vec<Branch>,
    files: usize,
    /// The number of the next job, once there has been a queue statement.
    queued: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    Awaited,
    Over,
}

impl<'j> Description<'j> {
    pub fn new(jobs: &'j mut Jobs, process: Process) -> Self {
        let (appended, macros, branches) = Default::default();
        Self { jobs, appended, process, macros, branches, files: 0, queued: None }
    }

    /// `name = value`.
    pub fn assign(&mut self, line: &str, origin: &Rc<str>) {
        let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
        match line.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
            Some((name, value)) if is_name(name) && text::is_known(name) => {
                self.jobs.draft.note_as(&name.to_ascii_lowercase(), value, origin);
                self.macros.assign(name, value, origin);
            }
            _ if !text::is_known(line) => self.jobs.draft.unread = Some(origin.to_string()),
            _ => self.jobs.draft.fault = Some(format!("{origin} is no command of a submit description")),
        }
    }

    pub fn read_file(&mut self, call: &mut Invocation<'_, '_>, file: &str) {
        let name = if file == "-" { "stdin".to_owned() } else { text::show(path::base_name(file)) };
        self.files += 1;
        let content =
            if self.files > MOST_FILES { text::unknown() } else { queue::source(call, &self.process, file) };
        if !content.trim().has_literal() && !content.trim().is_empty() {
            self.jobs.draft.unread = Some(format!("the submit description {name}"));
        } else {
            self.read(call, &content, Some(&name));
        }
    }

    /// Reads the text of `file`, or text from the command line.
    pub fn read(&mut self, call: &mut Invocation<'_, '_>, content: &str, file: Option<&str>) {
        let mut lines = content.lines().map(str::trim).zip(1..);
        while let Some((first, number)) = lines.next() {
            if first.is_empty() || first.starts_with('#') || !call.analysis.spend(cost::of_text(first.len()))
            {
                continue;
            }
            let line = continued(first, &mut lines);
            let origin: Rc<str> =
                file.map_or("the command line".into(), |file| format!("{file} line {number}").into());
            let (word, rest) = line.split_at(line.find([' ', '\t', ':', '=']).unwrap_or(line.len()));
            let keyword =
                if rest.trim_start().starts_with('=') { String::new() } else { word.to_ascii_lowercase() };
            let mut until = |end: &str| {
                let block = lines.by_ref().map(|(line, _)| line).take_while(|line| !line.starts_with(end));
                block.filter(|line| !line.starts_with('#')).map(str::to_owned).collect::<Vec<_>>()
            };
            match keyword.as_str() {
                "if" | "elif" | "else" | "endif" => self.branch(call, &keyword, rest.trim(), &origin),
                _ if self.branches.iter().any(|branch| *branch != Branch::Taken) => {}
                "queue" | "iterate" => {
                    let arguments = self.macros.expand(call, rest.trim());
                    let queue = queue::parse(call, &self.process, &arguments, || until(")"));
                    self.queue(call, &queue, &origin);
                }
                "include" => self.include(call, rest),
                "use" => self.jobs.draft.unread = Some(format!("the template in {origin}")),
                "error" | "warning" => {}
                _ => match line.split_once("@=").filter(|(name, _)| !name.contains('=')) {
                    Some((name, end)) => {
                        let value = until(&format!("@{}", end.trim())).join("\n");
                        self.assign(&format!("{name}={value}"), &origin);
                    }
                    None => self.assign(&line, &origin),
                },
            }
        }
    }

    /// A description without a queue statement makes one job.
    pub fn finish(mut self, call: &mut Invocation<'_, '_>) {
        if self.queued.is_none() {
            let once = queue::parse(call, &self.process, "", Vec::new);
            self.queue(call, &once, &Rc::from("the submit description"));
        }
    }

    /// `include [ifexist] [command] : SOURCE`.
    fn include(&mut self, call: &mut Invocation<'_, '_>, rest: &str) {
        let (manner, source) = rest.split_once(':').unwrap_or(("", rest));
        let source = self.macros.expand(call, source.trim());
        if manner.contains("command") {
            self.read_file(call, &format!("{source}|"));
        } else if !manner.contains("ifexist") || call.analysis.entry_at(&self.process, &source).is_some() {
            self.read_file(call, &source);
        }
    }

    fn branch(&mut self, call: &mut Invocation<'_, '_>, keyword: &str, condition: &str, origin: &Rc<str>) {
        let earlier = if keyword == "if" { Some(Branch::Awaited) } else { self.branches.pop() };
        let branch = match (keyword, earlier) {
            ("endif", _) | (_, None) => return,
            (_, Some(Branch::Taken | Branch::Over)) => Branch::Over,
            ("else", _) => Branch::Taken,
            _ => match self.holds(call, condition) {
                Some(true) => Branch::Taken,
                Some(false) => Branch::Awaited,
                None => {
                    self.jobs.draft.unread = Some(format!("the condition in {origin}"));
                    Branch::Taken
                }
            },
        };
        self.branches.push(branch);
    }

    fn holds(&self, call: &mut Invocation<'_, '_>, condition: &str) -> Option<bool> {
        let expanded = self.macros.expand(call, condition).to_ascii_lowercase();
        let plain = expanded.trim_start_matches(['!', ' ']).trim();
        let holds = match plain.strip_prefix("defined") {
            Some(name) if condition.contains('$') => !name.trim().is_empty(),
            Some(name) => self.macros.is_defined(name),
            None if strings::is_among("true yes", plain) => true,
            None if strings::is_among("false no", plain) || plain.is_empty() => false,
            None => expression::evaluate(plain)? != 0.0,
        };
        Some(holds != expanded.starts_with('!'))
    }

    fn queue(&mut self, call: &mut Invocation<'_, '_>, queue: &Queue, origin: &Rc<str>) {
        for (line, origin) in self.appended.clone() {
            self.assign(&line, &origin);
        }
        self.jobs.draft.fault = self.jobs.draft.fault.take().or(queue.fault.clone());
        // Of a list that is too long to be read to its end, the part that was read counts.
        let read = (queue.rows.len() > MOST_ROWS).then_some(queue.rows.len() as u64);
        let rows = text::total(queue.rows.iter().map(|(_, row)| text::count(row))).or(read);
        self.jobs.count(rows.zip(queue.count).map(|(rows, count)| rows.saturating_mul(count)), origin);

        let (count, mut next) = (queue.count.unwrap_or(1), self.queued.unwrap_or(0));
        let others = (queue.rows.len() > MOST_ROWS).then(|| (MOST_ROWS, text::unknown()));
        for (index, row) in queue.rows.iter().take(MOST_ROWS).chain(&others) {
            // A blank row leaves the values of the row before it.
            if !row.is_empty() {
                for (name, field) in queue.fields(&text::one_of(row)) {
                    self.macros.assign(name, field, origin);
                }
            }
            // The jobs of one row differ only in their numbers, so the first and the last stand for all.
            for step in [0, count.saturating_sub(1)].into_iter().take(count.min(2) as usize) {
                let (process, index) = (next.saturating_add(step), *index as u64);
                let numbers = [
                    ("process", process),
                    ("procid", process),
                    ("step", step),
                    ("row", index),
                    ("itemindex", index),
                ];
                numbers
                    .iter()
                    .for_each(|(name, number)| self.macros.assign(name, &number.to_string(), origin));
                self.jobs.measure(call, &self.macros);
                self.jobs.note_command(call, &self.macros, &self.process);
            }
            next = next.saturating_add(count.saturating_mul(text::count(row).unwrap_or(1)));
        }
        self.queued = Some(next);
    }
}
