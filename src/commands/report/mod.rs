//! `stanchion report`: what was recorded, summed up. Nothing is judged anew.
//!
//! [`line`] finds the record in a line of a log, [`summary`] counts the records, and each form of output is made
//! from those counts.

mod decisions;
mod line;
mod prometheus;
mod summary;
mod tables;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;

use super::style::progress;
use super::{Status, parse_since};
use crate::host::{clock, logs};
use crate::model::{json, strings};
use crate::records::{self, audit};
use summary::{Selection, Summary};

/// Lines from which a file is told to be text.
const SAMPLE: usize = 16;

/// Sum up what was recorded: who was stopped, by which rule, where and when
#[derive(clap::Args)]
#[command(
    after_help = "Reads audit logs, and syslog or journal text, plain or packed with gzip or xz. Findings in audit
mode count as what they would have been.

Examples:
  stanchion report
  stanchion report --since 7d /var/log/stanchion.log*
  journalctl -t stanchion | stanchion report --format html - > report.html"
)]
pub struct Report {
    /// Files, directories, or - for stdin. Default: your own audit log
    paths: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Only records since an age (7d) or a date (2026-11-30)
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<SystemTime>,
    /// Only this user's records, by name or number. Repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    user: Vec<String>,
    /// Only this rule or family. Repeatable
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    rule: Vec<String>,
    /// Show at most this many rows of each table in the text report
    #[arg(short = 'n', long = "limit", alias = "rows", value_name = "COUNT", default_value_t = 10)]
    rows: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    /// One object
    Json,
    /// One self-contained page
    Html,
    /// Gauges for node_exporter's textfile collector
    Prometheus,
}

impl Report {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let since = self.since.map(|since| clock::show(clock::of(since)).trim_end_matches('Z').to_owned());
        let mut summary =
            Summary::new(Selection { since, users: self.user.clone(), rules: self.rule.clone() });
        let files = self.files(&mut summary)?;
        let progress =
            progress(files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum());
        for file in &files {
            let name = strings::printable(&file.to_string_lossy());
            match read(file, &progress, &mut summary) {
                Err(error) if self.paths.contains(file) => {
                    return Err(error.context(format!("cannot read {name}")));
                }
                Err(error) => summary.unread.push(format!("{name}: {error}")),
                Ok(()) => {}
            }
        }
        progress.finish_and_clear();
        summary.finish();
        if summary.records + summary.sessions == 0 && summary.other_lines > 0 {
            eprintln!("No record was found. Of the journal's JSON forms, only `-o json` is read.");
        }
        match if self.json { Format::Json } else { self.format } {
            Format::Text => tables::write(&summary, self.rows, out)?,
            Format::Json => writeln!(out, "{}", json::pretty(&summary)?)?,
            Format::Html => out.write_all(tables::html(&summary).as_bytes())?,
            Format::Prometheus => prometheus::write(&summary, out)?,
        }
        Ok(Status::Fine)
    }

    /// Each file that is named, and every one below a directory that is.
    fn files(&self, summary: &mut Summary) -> Result<Vec<PathBuf>> {
        if self.paths.is_empty() {
            let directory =
                audit::directory().context("neither XDG_STATE_HOME nor HOME is set; name a log")?;
            return Ok(audit::files(&directory)?.into_iter().map(|(_, file)| file).collect());
        }
        let (directories, mut files): (Vec<_>, Vec<_>) =
            self.paths.iter().cloned().partition(|path| path.is_dir());
        let may_hold_logs =
            |entry: &walkdir::DirEntry| !records::GUARDED.iter().any(|name| entry.file_name() == *name);
        for directory in directories {
            for entry in
                walkdir::WalkDir::new(directory).sort_by_file_name().into_iter().filter_entry(may_hold_logs)
            {
                match entry {
                    Ok(entry) if entry.path().is_file() => files.push(entry.into_path()),
                    Ok(_) => {}
                    Err(error) => summary.unread.push(strings::printable(&error.to_string())),
                }
            }
        }
        Ok(files)
    }
}

fn read(file: &Path, progress: &ProgressBar, summary: &mut Summary) -> Result<()> {
    let input: Box<dyn Read> =
        if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut is_cut_off = false;
    let lines = logs::lines(logs::opened(progress.wrap_read(input))?);
    let mut lines = lines.map_while(|line| line.inspect_err(|_| is_cut_off = true).ok());
    let sample: Vec<_> = lines.by_ref().take(SAMPLE).collect();
    let holds_only_records = file.to_string_lossy().contains(".jsonl");
    if !holds_only_records && logs::is_binary(&sample) {
        bail!(
            "it is not text. Only gzip and xz are unpacked; for the journal, pipe in the output of `journalctl`"
        );
    }
    for (_, text) in sample.into_iter().chain(lines) {
        line::read(text.as_deref().unwrap_or_default(), holds_only_records, &mut |line| summary.count(line));
    }
    summary.damaged += u64::from(is_cut_off);
    Ok(())
}
