//! Slurm, PBS, LSF, Grid Engine, HTCondor and Flux commands, read into one [`JobRequest`].
//!
//! Every dialect translates its options into Slurm's, so sizes are worked out in one place.

pub(super) mod cancel;
pub(super) mod condor;
mod directives;
mod draft;
mod exports;
pub(super) mod flux;
pub(super) mod lsf;
mod pbs;
pub(super) mod queued;
pub(super) mod sge;
pub(super) mod slurm;
mod unlisted;

use std::rc::Rc;

use crate::analysis::engine::Scoped;
use crate::analysis::engine::{Process, Script};
use crate::analysis::programs::{self, Invocation, Output};
use crate::host::machine::Entry;
use crate::model::effect::{Change, Step, command_line};
use crate::model::job::{Extent, JobRequest};
use crate::model::program::Role;
use crate::model::site::Qsub;
use crate::model::text::{self, Mark};
use crate::model::{path, strings};
use draft::Draft;
use exports::Exports;
pub(super) use slurm::enter_allocation;

pub(super) fn qsub(call: &mut Invocation<'_, '_>) -> Output {
    if call.analysis.setting.site.qsub == Qsub::Sge { sge::qsub(call) } else { pbs::qsub(call) }
}

pub(super) fn qalter(call: &mut Invocation<'_, '_>) -> Output {
    if call.analysis.setting.site.qsub == Qsub::Sge { sge::qalter(call) } else { pbs::qalter(call) }
}

pub(super) fn query(call: &mut Invocation<'_, '_>) -> Output {
    let interval = call.options().value(Role::Interval).and_then(programs::seconds);
    record_query(call, interval);
    None
}

fn record_query(call: &mut Invocation<'_, '_>, interval: Option<f64>) {
    let command = command_line(&typed_words(call));
    call.analysis.query(command, interval);
}

/// The program's base name and all its arguments, with any subcommand.
fn typed_words(call: &Invocation<'_, '_>) -> Vec<String> {
    let arguments =
        call.analysis.frame.route.commands().next().map_or(call.arguments, |(argv, _)| &argv[1..]);
    [&[call.name.to_owned()], arguments].concat()
}

/// Records the files that a job's output goes to. A directory gets a file of a new name.
fn write_logs(call: &mut Invocation<'_, '_>, draft: &Draft, process: &Process) {
    for log in ["--output", "--error"].into_iter().filter_map(|name| draft.value(name)) {
        // PBS and Grid Engine take a host before the path.
        let log = log.split_once(':').filter(|(host, _)| !host.contains('/')).map_or(log, |(_, path)| path);
        if log.ends_with('/') || call.analysis.entry_at(process, log) == Some(Entry::Directory) {
            call.analysis.write(process, &path::inside(log, Mark::Fresh.as_str()), Change::unknown());
        } else if !log.is_empty() && !strings::is_among("none kvs all", log) {
            call.analysis.write(process, log, Change::unknown());
        }
    }
}

/// What a job runs.
enum Body<'b> {
    Script { script: Script, argv: Vec<String> },
    Shell(String),
    Command(&'b [String]),
}

impl Body<'_> {
    /// The script at `file`, or on standard input.
    fn script(call: &mut Invocation<'_, '_>, file: Option<&str>, arguments: &[String]) -> Self {
        file.into_iter().for_each(|file| call.read(file));
        let script = call.analysis.script(call.process, file.unwrap_or("-"));
        Self::Script { script, argv: [&[file.unwrap_or("stdin").to_owned()], arguments].concat() }
    }

    /// The script's name for messages, and its text.
    fn text(&self) -> Option<(Rc<str>, &str)> {
        let Self::Script { script, argv } = self else { return None };
        let name = match script.on_disk.as_deref() {
            Some(file) if argv[0] == "stdin" => path::base_name(file),
            _ => &*argv[0],
        };
        Some((text::show(name).into(), &script.text))
    }

    /// Judges the body as code on a compute node.
    fn run(&self, call: &mut Invocation<'_, '_>, process: &Process) -> Output {
        let script = if let Self::Script { script, .. } = self { Some(&script.text) } else { None };
        call.analysis.as_job(script, |analysis| match self {
            Self::Script { script, argv } => analysis.via(Step::Named("the job".to_owned()), |analysis| {
                programs::run_text(analysis, script, process, argv)
            }),
            Self::Shell(code) => Some(crate::analysis::shell::run(analysis, code, process, &[])),
            Self::Command(argv) => Some(programs::run(analysis, argv, process)),
        })
    }
}

/// Records the request.
fn submit(call: &mut Invocation<'_, '_>, drafts: &[Draft], ignored: Vec<String>, update: bool) {
    let parts = drafts.iter().map(Draft::resources).collect();
    let unread = drafts.iter().find_map(|draft| draft.unread.clone());
    let extent = if update { Extent::Update } else { unread.map_or(Extent::Whole, Extent::Partial) };
    let fault = drafts.iter().find_map(Draft::fault);
    call.analysis.submit(JobRequest { program: call.name.to_owned(), parts, extent, ignored, fault });
    if update {
        record_query(call, None);
    }
}

/// Judges commands as code on a compute node, and gives what the last one prints.
fn run_commands(call: &mut Invocation<'_, '_>, commands: &[Vec<String>], process: &Process) -> Output {
    commands.iter().map(|command| Body::Command(command).run(call, process)).last()?
}

/// The process that a batch job starts with. `submit_variable` is told where it was submitted.
fn job_process(
    call: &Invocation<'_, '_>,
    directory: &str,
    submit_variable: &str,
    exports: &Exports,
) -> Process {
    let mut process =
        Process { captured: false, ..exports.applied(call.process).in_directory(directory).with_stdin(None) };
    process.variables.export(submit_variable, &call.process.absolute("."));
    process
}

fn job_id() -> Output {
    Some(format!("{}\n", Mark::Name))
}
