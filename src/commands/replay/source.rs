//! Finding logs, telling their format, and reading them in bounded memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;

use super::Logged;
use super::history::{self, History};
use super::records::{self, Export, Records};
use crate::clients::Client;
use crate::clients::opencode::export;
use crate::host::logs::{self, Line, is_binary};
use crate::model::{limits, strings};

/// Lines, and bytes of them, from which the format is told.
const SAMPLE: (usize, usize) = (1000, 1 << 20);
pub const KNOWN: &str = "the clients' transcripts, what `opencode export` prints, the audit log, hook payloads, \
    JSON Lines of {\"command\", \"cwd\"} and shell history";

#[derive(Clone)]
pub struct Source {
    /// Safe to show.
    pub name: String,
    pub bytes: u64,
    /// Absent for standard input.
    path: Option<PathBuf>,
    /// Named by the user, and not merely found in a directory.
    is_named: bool,
}

pub enum Item {
    Call(Box<Logged>),
    Skipped { line: u64, reason: String },
}

/// A reader of one format. It may hold a call back until a later line completes it.
pub trait Format {
    fn take(&mut self, number: u64, line: &[u8], items: &mut Vec<Item>);
    fn finish(&mut self, items: &mut Vec<Item>);
}

/// The log at `path`, standard input for `-`, or the logs below a directory.
pub fn find(path: &Path) -> Result<Vec<Source>> {
    if path == Path::new("-") {
        return Ok(vec![Source { name: "stdin".to_owned(), bytes: 0, path: None, is_named: true }]);
    }
    let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    let source = |path: &Path, is_named| Source {
        name: strings::printable(&path.to_string_lossy()),
        bytes: path.metadata().map_or(0, |metadata| metadata.len()),
        path: Some(path.to_owned()),
        is_named,
    };
    if !metadata.is_dir() {
        return Ok(vec![source(path, true)]);
    }
    let is_log = |path: &Path| {
        let name = path.to_string_lossy();
        [".jsonl", "sh_history"].iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
            || (name.ends_with(".json") && path.is_file() && is_export(path))
    };
    let found = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_map(|entry| match entry {
        Ok(entry) => (is_log(entry.path()) && entry.path().is_file()).then(|| source(entry.path(), false)),
        // Opening it will fail too, and count it as skipped.
        Err(error) => error.path().map(|path| source(path, false)),
    });
    Ok(found.collect())
}

fn is_export(file: &Path) -> bool {
    let mut start = Vec::new();
    File::open(file).and_then(|file| file.take(256).read_to_end(&mut start)).is_ok()
        && export::starts_like_one(&start)
}

impl Source {
    pub fn read(&self, progress: &ProgressBar, each: &mut dyn FnMut(Item) -> Result<()>) -> Result<()> {
        let unreadable = || format!("cannot read {}", self.name);
        let input: Box<dyn Read> = match &self.path {
            Some(path) => match File::open(path) {
                Err(error) if !self.is_named => {
                    return each(Item::Skipped { line: 0, reason: error.to_string() });
                }
                opened => Box::new(opened.with_context(unreadable)?),
            },
            None => Box::new(io::stdin()),
        };
        let mut lines = logs::lines(logs::opened(progress.wrap_read(input)).with_context(unreadable)?);
        let (mut sample, mut bytes, mut fault) = (Vec::new(), 0, None);
        while sample.len() < SAMPLE.0
            && bytes < SAMPLE.1
            && fault.is_none()
            && let Some(line) = lines.next()
        {
            match line {
                Ok(line) => {
                    bytes += line.1.as_ref().map_or(0, Vec::len);
                    sample.push(line);
                }
                Err(error) => fault = Some(error),
            }
        }
        if let Some(error) = fault.take_if(|_| self.is_named) {
            return Err(error).with_context(unreadable);
        }
        if is_binary(&sample) {
            ensure!(
                !self.is_named || !self.name.ends_with("opencode.db"),
                "{} is a database, which is not read. Replay what `opencode export SESSION` prints",
                self.name
            );
            ensure!(
                !self.is_named,
                "{} is in no known format: it is binary data, and only gzip is unpacked",
                self.name
            );
            return each(Item::Skipped { line: 0, reason: "binary data".to_owned() });
        }
        let (mut format, mut items) = (self.format(&sample)?, Vec::new());
        for line in sample.into_iter().map(Ok).chain(fault.map(Err)).chain(lines) {
            let line = match line {
                // One damaged file does not end the replay of a whole directory.
                Err(error) if !self.is_named => {
                    items
                        .push(Item::Skipped { line: 0, reason: format!("the rest cannot be read: {error}") });
                    break;
                }
                line => line.with_context(unreadable)?,
            };
            match line {
                (line, Some(text)) if text.contains(&0) => {
                    items.push(Item::Skipped { line, reason: "binary data".to_owned() });
                }
                (number, Some(text)) => format.take(number, &text, &mut items),
                (line, None) => {
                    items.push(Item::Skipped {
                        line,
                        reason: format!("longer than {} MiB", limits::LOG_LINE >> 20),
                    });
                }
            }
            items.drain(..).try_for_each(&mut *each)?;
        }
        format.finish(&mut items);
        items.into_iter().try_for_each(each)
    }

    fn format(&self, sample: &[Line]) -> Result<Box<dyn Format>> {
        let lines: Vec<_> = sample.iter().filter_map(|(_, text)| text.as_deref()).collect();
        let name = self.path.as_deref().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        if self.is_named && matches!(lines[..], [only] if only.contains(&b'\r')) {
            bail!("{} has bare carriage returns for line endings; save it with LF or CRLF", self.name)
        } else if export::starts_like_one(
            &lines.iter().take(3).flat_map(|line| line.iter().take(256).copied()).collect::<Vec<_>>(),
        ) {
            Ok(Box::new(Export::default()))
        } else if history::is_history(&name, &lines) {
            Ok(Box::new(History::default()))
        } else if !self.is_named || sample.is_empty() || lines.iter().any(|line| records::is_record(line)) {
            let directory = |log| Client::ALL.iter().find_map(|client| client.transcript_directory(log));
            Ok(Box::new(Records::new(&self.name, self.path.as_deref().and_then(directory))))
        } else {
            bail!("{} is in no known format. Replay reads {KNOWN}", self.name)
        }
    }
}
