//! `stanchion replay`.

use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::clients::Client;
use crate::commands::replay::source::{self, Source};
use crate::commands::replay::tally::{Selection, Tally};
use crate::commands::replay::{Listener, Logged, Options, Outcome, Replayer, html, text};
use crate::commands::style::progress;
use crate::commands::{PolicyFiles, Status, parse_since};
use crate::host::disk;
use crate::host::machine::{Machine, ThisMachine};
use crate::model::json;
use crate::model::strings::counted;
use crate::model::verdict::Verdict;
use crate::policy::Policy;

/// Dry-run a policy over logged commands. Runs nothing, and exits 0 whatever it would block
#[derive(clap::Args)]
#[command(
    after_help = "Reads the clients' transcripts, what `opencode export` prints, the audit log, hook payloads,
JSON Lines of {\"command\", \"cwd\"} and shell history. Policies in audit mode count as enforced.

Examples:
  stanchion replay --policy policy.toml --since 30d
  stanchion replay --policy new.toml --against old.toml ~/.bash_history
  stanchion replay --format html ~/.local/state/stanchion > report.html"
)]
pub struct Replay {
    /// Files, directories, or - for stdin. Default: your clients' transcripts
    paths: Vec<PathBuf>,
    #[command(flatten)]
    policy: PolicyFiles,
    /// List only the calls whose verdict differs under this older policy. Repeatable
    #[arg(long, value_name = "FILE")]
    against: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Only calls since an age (7d) or a date (2026-11-30), and those that have no time
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<SystemTime>,
    /// List only this rule or family. Repeatable
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    rule: Vec<String>,
    /// List only this verdict. Repeatable
    #[arg(long, value_enum, value_delimiter = ',')]
    verdict: Vec<Verdict>,
    /// Show at most this many examples of each rule in the text report
    #[arg(short = 'n', long, alias = "examples", value_name = "COUNT", default_value_t = 3)]
    limit: usize,
    /// List the skipped lines, with file and reason
    #[arg(long)]
    skipped: bool,
    /// The directory of calls whose log names none
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// The host of calls whose log names none. Default: this one
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    /// One object
    Json,
    /// One self-contained page
    Html,
    /// One object for each call, in order
    Jsonl,
}

impl Replay {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let mut replayer = Replayer::new(Options {
            policy: Policy::load(&self.policy.policy)?,
            against: (!self.against.is_empty()).then(|| Policy::load(&self.against)).transpose()?,
            since: self.since,
            shows_passes: self.format == Format::Jsonl,
            cwd: disk::absolute(&self.cwd),
            host: self.host.clone().unwrap_or_else(|| ThisMachine.host_name()),
        })?;
        let (format, groups) = (if self.json { Format::Json } else { self.format }, self.sources()?);
        let sources = || groups.iter().flat_map(|group| &group.sources);
        let mut replay = |listener: &mut dyn Listener| {
            let progress = progress(sources().map(|source| source.bytes).sum());
            for Group { directory, sources } in &groups {
                let before = replayer.calls_read;
                sources.iter().try_for_each(|source| replayer.replay(source, &progress, listener))?;
                if let Some(directory) = directory {
                    ensure!(
                        replayer.calls_read > before,
                        "no tool call was understood in {directory}, which has {}. Replay reads {}",
                        counted(sources.len() as u64, "log"),
                        source::KNOWN
                    );
                }
            }
            if replayer.has_met_audit_log {
                eprintln!(
                    "stanchion: replay judges an audit log anew, on this machine. For what was recorded, use `stanchion report`."
                );
            }
            replayer.finish(listener)
        };
        let selection = Selection {
            rules: self.rule.clone(),
            verdicts: self.verdict.clone(),
            skipped_lines: self.skipped,
        };
        if self.format == Format::Jsonl {
            return replay(&mut EachCall { selection, out }).map(|()| Status::Fine);
        }
        let mut tally = Tally::new(selection, sources().count(), !self.against.is_empty());
        replay(&mut tally)?;
        let report = tally.into_report();
        match format {
            Format::Html => out.write_all(html::page(&report).as_bytes())?,
            Format::Json => writeln!(out, "{}", json::pretty(&report)?)?,
            _ => text::write(&report, self.limit, out)?,
        }
        Ok(Status::Fine)
    }

    fn sources(&self) -> Result<Vec<Group>> {
        if self.paths.is_empty() {
            let of_client = |client: &Client| {
                Some(
                    crate::host::names::native(&client.home(&ThisMachine)?)
                        .join(client.layout().transcripts?),
                )
            };
            let usual = of_client(&Client::default()).context("HOME is not set; name a log")?;
            let directories =
                Vec::from_iter(Client::ALL.iter().filter_map(of_client).filter(|logs| logs.is_dir()));
            ensure!(
                !directories.is_empty(),
                "no transcripts in {} or of another client; name a log",
                usual.display()
            );
            let found: Result<Vec<_>> = directories.iter().map(|logs| source::find(logs)).collect();
            let sources = found?.into_iter().flatten().collect();
            return Ok(vec![Group { directory: Some("your clients' transcripts".to_owned()), sources }]);
        }
        let group = |path: &PathBuf| {
            let sources = source::find(path)?;
            ensure!(
                !sources.is_empty(),
                "no *.jsonl or *sh_history files in {}; name each log",
                path.display()
            );
            Ok(Group { directory: path.is_dir().then(|| path.display().to_string()), sources })
        };
        self.paths.iter().map(group).collect()
    }
}

/// The logs behind one path. A directory must yield a call, or "would stop 0" would say nothing about the policy.
struct Group {
    directory: Option<String>,
    sources: Vec<Source>,
}

struct EachCall<'o> {
    selection: Selection,
    out: &'o mut dyn Write,
}

impl Listener for EachCall<'_> {
    fn call(&mut self, source: &Source, call: &Logged, outcome: &Outcome) -> Result<()> {
        let Selection { rules, verdicts, .. } = &self.selection;
        let wants_passes = rules.is_empty() && (verdicts.is_empty() || verdicts.contains(&Verdict::Pass));
        let is_wanted_pass = wants_passes && outcome.before.is_none() && outcome.findings.is_empty();
        if is_wanted_pass || !self.selection.listed(outcome).is_empty() {
            let line = json!({
                "file": source.name,
                "line": call.line,
                "call": call.request.summary(&outcome.secrets),
                "cwd": outcome.secrets.mask_known(&call.cwd),
                "verdict": outcome.verdict(),
                "before": outcome.before.as_deref().map(Verdict::if_enforced),
                "findings": outcome.findings,
            });
            writeln!(self.out, "{}", json::line(&line)?)?;
        }
        Ok(())
    }

    fn skipped(&mut self, source: &Source, line: u64, reason: &str) {
        eprintln!(
            "stanchion: {}:{line}: skipped: {}",
            source.name,
            crate::model::secrets::shown(reason, 200)
        );
    }
}
