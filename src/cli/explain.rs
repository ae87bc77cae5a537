//! `stanchion explain`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::{PolicyFiles, Status};
use crate::call::ToolCall;
use crate::effect::{Effect, Kind, Removing, Times, Unknown, command_line};
use crate::machine::ThisMachine;
use crate::style::{DIM, of};
use crate::verdict::Verdict;
use crate::{disk, guard, secrets, text};

/// Show a command's effects, the route to each, and the verdict. Runs nothing
#[derive(clap::Args)]
#[command(after_help = "Exits 1 if there is a finding.

Examples:
  stanchion explain 'cd $SCRATCH && du -sh .'
  stanchion explain --cwd /scratch/alice --json 'sbatch job.sh'")]
pub struct Explain {
    /// The directory in which the command would start
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyFiles,
    /// The shell command, quoted as one argument
    command: String,
}

impl Explain {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let cwd = disk::absolute(&self.cwd);
        let policy = self.policy.load(&cwd)?;
        let guard::Judgement { findings, effects } =
            guard::judge(&policy, &ToolCall::shell(&self.command, &cwd), &ThisMachine);
        let verdict = Verdict::of(&findings);
        if self.json {
            let effects: Vec<_> = effects.iter().map(to_json).collect();
            writeln!(out, "{:#}", json!({ "verdict": verdict, "findings": findings, "effects": effects }))?;
        } else {
            effects.iter().try_for_each(|effect| write_effect(out, effect))?;
            writeln!(out, "\nVerdict: {style}{verdict}{style:#}", style = of(verdict))?;
            findings.iter().try_for_each(|finding| write!(out, "{finding}"))?;
        }
        Ok(Status::finding_if(!findings.is_empty()))
    }
}

fn write_effect(out: &mut dyn Write, effect: &Effect) -> std::io::Result<()> {
    let (kind, summary, _) = describe(&effect.kind);
    let place = effect.place.host.as_ref().map(|host| format!("on {host}"));
    let times = match effect.times {
        Times::ONCE => None,
        Times::Exactly(count) => Some(format!("{count} times")),
        Times::Unknown => Some("repeatedly".to_owned()),
        Times::Endless => Some("without end".to_owned()),
    };
    let notes: Vec<_> =
        [place, effect.place.job.then(|| "in a job".to_owned()), times].into_iter().flatten().collect();
    let notes = if notes.is_empty() { String::new() } else { format!("  ({})", notes.join(", ")) };
    writeln!(out, "{kind:<8} {}{DIM}{}{DIM:#}", secrets::shown(&summary, 120), secrets::shown(&notes, 80))?;
    let steps = effect.route.steps();
    if !matches!(effect.kind, Kind::Run(_)) && !steps.is_empty() {
        writeln!(out, "{DIM}         via {}{DIM:#}", steps.join(" > "))?;
    }
    Ok(())
}

fn to_json(effect: &Effect) -> Value {
    let (kind, _, details) = describe(&effect.kind);
    let mut object = serde_json::Map::from_iter([("kind".to_owned(), json!(kind))]);
    if let Some(target) = effect.kind.target() {
        object.insert("path".to_owned(), json!(text::show(&target.path)));
        object.extend(target.resolved.as_ref().map(|path| ("resolved".to_owned(), json!(text::show(path)))));
    }
    let times = match effect.times {
        Times::Exactly(count) => json!(count),
        Times::Unknown => json!("unknown"),
        Times::Endless => json!("endless"),
    };
    let host = effect.place.host.as_deref().map(text::show);
    let common =
        json!({ "host": host, "in_job": effect.place.job, "times": times, "route": effect.route.steps() });
    object.extend(
        [details, common]
            .iter()
            .filter_map(Value::as_object)
            .flatten()
            .map(|(key, value)| (key.clone(), value.clone())),
    );
    object.into()
}

/// An effect's name, a line for people, and its own JSON fields.
fn describe(kind: &Kind) -> (&'static str, String, Value) {
    match kind {
        Kind::Run(run) => {
            let argv: Vec<_> = run.argv.iter().map(|word| text::show(word)).collect();
            let directories: Vec<_> =
                run.directories.iter().map(|directory| text::show(&directory.path)).collect();
            let known = run.argv.iter().all(|word| text::is_known(word));
            ("run", command_line(&argv), json!({ "argv": argv, "known": known, "directories": directories }))
        }
        Kind::Read(target) => ("read", target.path.clone(), json!({})),
        Kind::Write(target, _) => ("write", target.path.clone(), json!({})),
        Kind::Walk(target, walk) => {
            let depth = walk.depth.filter(|&depth| depth > 0).map(|depth| format!(", to depth {depth}"));
            ("walk", target.path.clone() + &depth.unwrap_or_default(), json!({ "depth": walk.depth }))
        }
        Kind::Delete(target, removal) => {
            let (how, note) = match removal.how {
                Removing::Files => ("files", ""),
                Removing::Tree => ("tree", ", recursively"),
                Removing::Move => ("move", ", by moving it"),
            };
            let mishap = removal.mishap.as_deref().map(text::show);
            let condition = mishap.as_ref().map(|mishap| format!(", if {mishap}")).unwrap_or_default();
            ("delete", format!("{}{note}{condition}", target.path), json!({ "how": how, "if": mishap }))
        }
        Kind::Submit { job, .. } => {
            let fields = job.to_json();
            let summary: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
            (
                "submit",
                format!("{} {}", job.program, summary.join(" ").replace('"', "")),
                json!({ "job": fields }),
            )
        }
        Kind::Cancel { filter } => {
            ("cancel", filter.unwrap_or("by job id").to_owned(), json!({ "by_filter": filter.is_some() }))
        }
        Kind::Query { command, every } => {
            let pace = every.map(|seconds| format!(", every {seconds} s")).unwrap_or_default();
            ("query", format!("{command}{pace}"), json!({ "every_seconds": every }))
        }
        Kind::Parallel(width) => {
            let summary =
                width.map_or("as many processes as it can".to_owned(), |width| format!("{width} processes"));
            ("parallel", summary, json!({ "processes": width }))
        }
        Kind::ForkBomb => ("fork-bomb", "processes without end".to_owned(), json!({})),
        Kind::Unknown(unknown) => {
            let what = match unknown {
                Unknown::Code(what) => text::show(what),
                Unknown::Download => "downloaded code".to_owned(),
                Unknown::Syntax { problem, .. } => format!("invalid shell: {}", text::show(problem)),
            };
            ("unknown", what.clone(), json!({ "what": what }))
        }
    }
}
