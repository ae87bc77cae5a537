//! `stanchion explain`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::form::Form;
use super::session::Live;
use super::{PolicyFiles, Status};
use crate::analysis;
use crate::clients;
use crate::commands::style::{DIM, of};
use crate::guard::Guard;
use crate::host::disk;
use crate::host::machine::{Machine, ThisMachine};
use crate::host::other_user::OtherUser;
use crate::model::call::ToolCall;
use crate::model::effect::{Effect, Kind, Removing, Times, Unknown, command_line};
use crate::model::secrets::Secrets;
use crate::model::verdict::{Exemption, Finding, Verdict};
use crate::model::{json, text};
use crate::policy::audience::Day;
use crate::policy::{Policy, Recalled, Session};

/// Show a command's effects, the route to each, and the verdict. Runs nothing
#[derive(clap::Args)]
#[command(after_help = "Exits 1 if there is a finding.

Examples:
  stanchion explain 'cd $SCRATCH && du -sh .'
  stanchion explain --cwd /scratch/alice --json 'sbatch job.sh'
  stanchion explain --user alice --date YYYY-MM-DD 'du -sh /scratch/alice'")]
pub struct Explain {
    /// The directory in which the command would start
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// Judge as this user, by name or number, and without your own or their own policy
    #[arg(long, value_name = "USER")]
    user: Option<String>,
    /// Judge as on this day
    #[arg(long, value_name = "DATE")]
    date: Option<Day>,
    #[command(flatten)]
    form: Form,
    #[command(flatten)]
    policy: PolicyFiles,
    /// The shell command, quoted as one argument
    command: String,
}

impl Explain {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let cwd = disk::absolute(&self.cwd);
        let other = self.user.as_deref().map(OtherUser::named).transpose()?;
        let policy = match (&other, self.policy.policy.is_empty()) {
            (Some(_), true) => Policy::of_site()?.in_project(&super::project_of(&cwd)),
            _ => self.policy.load(&cwd)?,
        };
        let machine = other.as_ref().map_or(&ThisMachine as &dyn Machine, |other| other);
        // The ledger and the grants are those of whoever runs this, and of today.
        let (live, blank) =
            (Live::default(), Recalled { now: self.date.map_or(0, Day::start), ..*Recalled::BLANK });
        let session: &dyn Session = if other.is_some() || self.date.is_some() { &blank } else { &live };
        let judgement = Guard { session, ..clients::guard(&policy, machine) }
            .judge(Ok(ToolCall::shell(&self.command, &cwd)));
        let excepted = &judgement.outcome.excepted;
        let (findings, effects, secrets) = (&judgement.findings, &judgement.effects, judgement.secrets());
        let verdict = Verdict::of(findings);
        let unseen = Vec::from_iter(unseen(effects, &policy).iter().map(|what| secrets.shown(what, 80)));
        if self.form.is_json() {
            let effects: Vec<_> = effects.iter().map(|effect| masked(to_json(effect), &secrets)).collect();
            let report = json!({ "verdict": verdict, "findings": findings, "excepted": excepted, "effects": effects, "unseen": unseen });
            writeln!(out, "{}", json::pretty(&report)?)?;
        } else {
            effects.iter().try_for_each(|effect| write_effect(out, effect, &secrets))?;
            if !unseen.is_empty() {
                writeln!(out, "\nCould not see inside: {}.", unseen.join("; "))?;
            }
            writeln!(out, "\nVerdict: {style}{verdict}{style:#}", style = of(verdict))?;
            write!(out, "{}", crate::model::verdict::refusals(findings))?;
            excepted.iter().try_for_each(|finding| write_excepted(out, finding))?;
        }
        Ok(Status::finding_if(!findings.is_empty()))
    }
}

/// The code that could not be read, and the programs of which nothing is known but their words.
fn unseen(effects: &[Effect], policy: &Policy) -> Vec<String> {
    let mut unseen = Vec::new();
    for (at, effect) in effects.iter().enumerate() {
        // Whatever a script does comes right after the command that starts it.
        let was_read = || {
            let mut within = effects[at + 1..].iter().take_while(|next| next.route.is_within(&effect.route));
            within.any(|next| !matches!(next.kind, Kind::Parallel(_) | Kind::Hazard(..)))
        };
        let is_unseen = match &effect.kind {
            Kind::Run(run) => !analysis::is_described(policy.main_site(), &run.argv) && !was_read(),
            kind => matches!(kind, Kind::Unknown(_)),
        };
        if is_unseen
            && let (_, what, _) = describe(&effect.kind)
            && !unseen.contains(&what)
        {
            unseen.push(what);
        }
    }
    unseen
}

fn write_excepted(out: &mut dyn Write, finding: &Finding) -> std::io::Result<()> {
    let Exemption { id, until, reason } = finding.exception.clone().unwrap_or_default();
    let until = until.map(|day| format!(", until {day}")).unwrap_or_default();
    writeln!(out, "Excepted [{}]: {}.", finding.rule, finding.fact)?;
    writeln!(out, "{}", format!("  by: the exception {id}{until}. {reason}").trim_end())
}

fn write_effect(out: &mut dyn Write, effect: &Effect, secrets: &Secrets) -> std::io::Result<()> {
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
    writeln!(out, "{kind:<8} {}{DIM}{}{DIM:#}", secrets.shown(&summary, 120), secrets.shown(&notes, 80))?;
    let steps = effect.route.steps();
    if !matches!(effect.kind, Kind::Run(_)) && !steps.is_empty() {
        writeln!(out, "{DIM}         via {}{DIM:#}", secrets.mask(&steps.join(" > ")))?;
    }
    Ok(())
}

/// `value` with the credentials in its strings masked. Its `kind` and `how` are our own words.
fn masked(value: Value, secrets: &Secrets) -> Value {
    match value {
        Value::String(text) => secrets.mask(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| masked(item, secrets)).collect(),
        Value::Object(fields) => {
            let field = |(key, value): (String, Value)| match key.as_str() {
                "kind" | "how" => (key, value),
                _ => (key, masked(value, secrets)),
            };
            fields.into_iter().map(field).collect()
        }
        other => other,
    }
}

fn to_json(effect: &Effect) -> Value {
    let (kind, _, details) = describe(&effect.kind);
    let mut object = serde_json::Map::from_iter([("kind".to_owned(), json!(kind))]);
    if let Some(target) = effect.kind.target() {
        object.insert("path".to_owned(), json!(target.path.to_string()));
        object.extend(target.resolved.as_ref().map(|path| ("resolved".to_owned(), json!(path.to_string()))));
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
pub(super) fn describe(kind: &Kind) -> (&'static str, String, Value) {
    match kind {
        Kind::Run(run) => {
            let argv: Vec<_> = run.argv.iter().map(|word| text::show(word)).collect();
            let directories: Vec<_> =
                run.directories.iter().map(|directory| directory.path.to_string()).collect();
            let known = run.argv.iter().all(|word| text::is_known(word));
            ("run", command_line(&argv), json!({ "argv": argv, "known": known, "directories": directories }))
        }
        Kind::Read(target) => ("read", target.path.as_str().to_owned(), json!({})),
        Kind::Write(target, _) => ("write", target.path.as_str().to_owned(), json!({})),
        Kind::Walk(target, walk) => {
            let depth = walk.depth.filter(|&depth| depth > 0).map(|depth| format!(", to depth {depth}"));
            (
                "walk",
                target.path.as_str().to_owned() + &depth.unwrap_or_default(),
                json!({ "depth": walk.depth }),
            )
        }
        Kind::Delete(target, removal) => {
            let (how, note) = match removal.how {
                Removing::Files => ("files", ""),
                Removing::Tree => ("tree", ", recursively"),
                Removing::Move => ("move", ", by moving it"),
            };
            let assumption = removal.assumption.as_ref().map(ToString::to_string);
            let condition =
                assumption.as_ref().map(|assumption| format!(", if {assumption}")).unwrap_or_default();
            (
                "delete",
                format!("{}{note}{condition}", target.path.as_str()),
                json!({ "how": how, "if": assumption }),
            )
        }
        Kind::Submit { job, .. } => {
            let fields = job.to_json();
            let summary: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
            (
                "submit",
                format!("{} {}", job.program, summary.join(" ").replace('"', "")),
                json!({ "job": fields, "fault": job.fault.as_deref().map(text::show) }),
            )
        }
        Kind::JobStep { so_far } => {
            ("step", format!("number {so_far} of its job"), json!({ "so_far": so_far }))
        }
        Kind::Multiplies => ("multiply", "a job that submits several copies of itself".to_owned(), json!({})),
        Kind::Cancel { filter } => {
            ("cancel", filter.unwrap_or("by job id").to_owned(), json!({ "by_filter": filter.is_some() }))
        }
        Kind::Query { command, every, .. } => {
            let pace = every.map(|seconds| format!(", every {seconds} s")).unwrap_or_default();
            ("query", format!("{command}{pace}"), json!({ "every_seconds": every }))
        }
        Kind::Connect { every, .. } => ("connect", "with ssh".to_owned(), json!({ "every_seconds": every })),
        Kind::Parallel(width) => ("parallel", width.in_words(), json!({ "processes": width.count() })),
        Kind::Load(load) => ("load", load.command.clone(), json!({})),
        Kind::ForkBomb => ("fork-bomb", "processes without end".to_owned(), json!({})),
        Kind::JobScript(script) => ("job-script", script.clone(), json!({ "script": text::show(script) })),
        Kind::Hazard(_, what) => ("hazard", what.clone(), json!({ "what": text::show(what) })),
        Kind::Unknown(unknown) => {
            let what = match unknown {
                Unknown::Code(what) | Unknown::Remainder(what) => text::show(what),
                Unknown::Download => "downloaded code".to_owned(),
                Unknown::Syntax { problem, .. } => format!("invalid shell: {}", text::show(problem)),
            };
            ("unknown", what.clone(), json!({ "what": what }))
        }
    }
}
