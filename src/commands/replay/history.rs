//! The history files of bash, zsh and fish, and what `history` prints.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use regex::Regex;

use super::Logged;
use super::source::{Format, Item};
use crate::model::request::Request;
use crate::model::{limits, strings};

/// Enough to tell a list of commands from prose.
const COMMON: &str = "cd ls ll pwd cat less head tail echo export source rm mv cp mkdir touch chmod ln find du df \
    grep rg sed awk tar rsync scp ssh curl wget git make cmake cargo npm pip conda uv python python3 bash sh vi \
    vim nano emacs sudo module ml sbatch srun salloc squeue scancel sinfo sacct qsub qstat bsub watch top exit";

#[derive(Default)]
pub struct History {
    /// The latest entry, which later lines may continue or date.
    entry: Option<Logged>,
    state: State,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Between,
    /// After bash's time stamp. Every line up to the next stamp is one entry.
    Stamped,
    /// After a line that ends in a backslash, and whether zsh put it there.
    Continued(bool),
    Fish,
}

pub fn is_history(file_name: &str, sample: &[&[u8]]) -> bool {
    let lines: Vec<_> = sample.iter().map(|line| String::from_utf8_lossy(line)).collect();
    let is_marked =
        |line: &str| bash_time(line).is_some() || zsh_entry(line).is_some() || line.starts_with("- cmd: ");
    let is_command = |line: &str| {
        let program = without_number(line).split_whitespace().next().unwrap_or_default();
        strings::is_among(COMMON, program) || program.starts_with("./")
    };
    let count = |fits: &dyn Fn(&str) -> bool| lines.iter().filter(|line| fits(line)).count();
    let is_text =
        count(&|line| line.contains("\":") && line.ends_with('}') || line.contains('\0')) * 2 < lines.len();
    is_text && (file_name.contains("hist") || count(&is_marked) > 0 || count(&is_command) * 3 >= lines.len())
}

impl Format for History {
    fn take(&mut self, number: u64, line: &[u8], items: &mut Vec<Item>) {
        let line = String::from_utf8_lossy(line);
        let continued =
            |line: &str, by_zsh| if line.ends_with('\\') { State::Continued(by_zsh) } else { State::Between };
        let (command, time, state) = if let State::Continued(by_zsh) = self.state {
            self.state = continued(&line, by_zsh);
            return self.extend(number, &line, by_zsh, items);
        } else if let Some(time) = bash_time(&line) {
            (String::new(), Some(time), State::Stamped)
        } else if let Some((time, command)) = zsh_entry(&line) {
            (command.to_owned(), Some(time), continued(command, true))
        } else if let Some(escaped) = line.strip_prefix("- cmd: ") {
            let pieces: Vec<_> = escaped.split("\\\\").map(|piece| piece.replace("\\n", "\n")).collect();
            (pieces.join("\\"), None, State::Fish)
        } else if self.state == State::Stamped {
            return self.extend(number, &line, false, items);
        } else if let (State::Fish, true, Some(entry)) = (self.state, line.starts_with("  "), &mut self.entry)
        {
            entry.time = line.strip_prefix("  when: ").and_then(epoch_time).or(entry.time);
            return;
        } else {
            (without_number(&line).to_owned(), None, continued(&line, false))
        };
        self.finish(items);
        self.entry =
            Some(Logged { request: Request::shell(command), line: number, time, ..Logged::default() });
        self.state = state;
    }

    fn finish(&mut self, items: &mut Vec<Item>) {
        let entry = self.entry.take().filter(|entry| entry.request.input.size() > 0);
        items.extend(entry.map(|entry| Item::Call(Box::new(entry))));
    }
}

impl History {
    fn extend(&mut self, number: u64, line: &str, drop_backslash: bool, items: &mut Vec<Item>) {
        let Some(Logged { request, line: start, .. }) = &mut self.entry else { return };
        let command = request.input.command.get_or_insert_default();
        if command.len() > limits::LOG_LINE {
            return items.push(Item::Skipped { line: number, reason: "its entry is too long".to_owned() });
        }
        if drop_backslash {
            command.pop();
        }
        if command.is_empty() {
            *start = number;
        } else {
            command.push('\n');
        }
        command.push_str(line);
    }
}

fn epoch_time(seconds: &str) -> Option<SystemTime> {
    let seconds: u32 = seconds.trim().parse().ok()?;
    Some(UNIX_EPOCH + Duration::from_secs(seconds.into()))
}

fn bash_time(line: &str) -> Option<SystemTime> {
    line.strip_prefix('#').filter(|seconds| seconds.len() == 10).and_then(epoch_time)
}

fn zsh_entry(line: &str) -> Option<(SystemTime, &str)> {
    let (start, rest) = line.strip_prefix(": ")?.split_once(':')?;
    Some((epoch_time(start)?, rest.split_once(';')?.1))
}

/// Without the number, and the time if HISTTIMEFORMAT is set, that `history` puts first.
fn without_number(line: &str) -> &str {
    static LISTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^ *[0-9]+[* ] ([0-9]+[-/.:][-/.:T0-9]+ +){0,2}").expect("it is tested")
    });
    &line[LISTED.find(line).map_or(0, |start| start.end())..]
}
