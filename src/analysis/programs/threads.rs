//! How many processes or threads a program is told to use.

use super::catalogue::Rows;
use super::{Invocation, Options, Output};
use crate::analysis::engine::{Analysis, Bookmark, Process};
use crate::model::effect::{Kind, Step, Width};
use crate::model::program::{Role, Row, Trait};
use crate::model::{strings, text};

/// Records how wide the program that began at `start` runs. One that has code of its own does that itself.
pub(super) fn record(call: &mut Invocation<'_, '_>, rows: &Rows<'_>, start: &Bookmark) {
    let is_wrapper = rows.action().is_some_and(|(row, _)| row.runs.is_some());
    let rows = || rows.iter().filter(|row| row.code.is_empty());
    let mut given = rows().find_map(|row| by_option(&Invocation { analysis: call.analysis, row, ..*call }));
    // Each copy of a wrapper's command has the threads that it asks for, or else those of a variable.
    if let Some(copies) = given
        && is_wrapper
        && !call.analysis.multiply_widths(start, copies)
        && let Some(threads) = rows().find_map(|row| by_variable(call, row))
    {
        given = Some(threads.times(copies.count().unwrap_or(1)).max(copies));
    }
    // A script that submits jobs has been given the number for them.
    if let Some(width) = given.or_else(|| rows().find_map(|row| by_variable(call, row)))
        && !call.analysis.has_handed_off(start)
    {
        call.analysis.emit(Kind::Parallel(width));
    }
}

fn by_option(call: &Invocation<'_, '_>) -> Option<Width> {
    let row = call.row;
    if !row.roles.has(Role::Width) {
        return None;
    }
    let inherited = call.variable(Role::Options).unwrap_or_default();
    let own = call.arguments.iter().filter(|word| *word != "--" || !row.is(Trait::PassesOn));
    let arguments = Vec::from_iter(inherited.split_whitespace().map(str::to_owned).chain(own.cloned()));
    let options = match row.is(Trait::OptionsFirst) {
        true => Options::leading(row, &arguments),
        false => Options::anywhere(row, &arguments),
    };
    if options.has(Role::Dry) {
        return None;
    }
    match [Role::Width, Role::Threads].map(|role| stated(call, &options, role)) {
        [Some(processes), Some(Width::Exactly(threads))] => Some(processes.times(threads)),
        [Some(processes), None] => Some(processes.times(threads_in(call.analysis, call.process, row))),
        [processes, threads] => processes.max(threads),
    }
}

/// The threads that each of the processes of `program` has, by its variables.
pub fn threads_of_each(analysis: &Analysis<'_>, process: &Process, program: &str) -> u64 {
    super::catalogue::rows(program).map(|row| threads_in(analysis, process, row)).fold(1, u64::max)
}

fn threads_in(analysis: &Analysis<'_>, process: &Process, row: &Row) -> u64 {
    let widths = widths_in(analysis, process, row, Role::Threads);
    widths.filter_map(|(width, _)| width.count()).fold(1, u64::max)
}

/// Only what the call itself sets counts: the agent did not choose what its environment says.
fn widths_in<'r>(
    analysis: &Analysis<'_>,
    process: &Process,
    row: &'r Row,
    role: Role,
) -> impl Iterator<Item = (Width, &'r str)> {
    let set = row.variables.of(role).filter(|name| process.variables.get(name).is_some());
    set.filter_map(|name| Some((width_in(&analysis.exported(process, name)?)?, name)))
}

/// The number that the last option with `role` gives.
fn stated(call: &Invocation<'_, '_>, options: &Options<'_>, role: Role) -> Option<Width> {
    let given = options.given.iter().rfind(|given| given.is(role))?;
    let next = options.operands.get(given.position).copied();
    let width = match given.value.or(next.filter(|next| parallelism(next).is_some() || !text::is_known(next)))
    {
        Some("0") if !call.row.is(Trait::ZeroIsAll) => Width::Exactly(1),
        Some(value) => parallelism(value)?,
        None => Width::Unbounded,
    };
    let cores = if width == Width::Unbounded { call.variable(Role::MostWidth) } else { None };
    let limits = options.value(Role::MostWidth).into_iter().chain(cores.as_deref());
    Some(limits.fold(width, |width, most| width.at_most(most.parse().ok())))
}

fn by_variable(call: &mut Invocation<'_, '_>, row: &Row) -> Option<Width> {
    let (width, name) = widths_in(call.analysis, call.process, row, Role::Width).max()?;
    call.analysis.frame.route = call.analysis.frame.route.then(Step::Named(format!("${name}")));
    Some(width)
}

/// A variable holds a number, or options as in `MAKEFLAGS=-j64` and `XZ_OPT="-9 -T0"`.
fn width_in(value: &str) -> Option<Width> {
    if !value.starts_with('-') {
        return parallelism(value);
    }
    let words: Vec<_> = value.split_whitespace().map(str::to_owned).collect();
    parallelism(Options::anywhere("-j|--jobs|-T|--threads=", &words).value("-j")?)
}

/// Snakemake's cores count only if it runs its jobs here.
pub(super) fn snakemake(call: &mut Invocation<'_, '_>) -> Output {
    let (width, options) = (by_option(call)?, call.options());
    if !has_executor(call, &options) {
        call.analysis.emit(Kind::Parallel(width));
    }
    None
}

/// Whether Snakemake sends its jobs elsewhere. A profile that cannot be read is taken to say so, as most do.
fn has_executor(call: &mut Invocation<'_, '_>, options: &Options<'_>) -> bool {
    let is_remote =
        |executor: &str| !strings::is_among("local dryrun touch", executor.trim_matches([' ', '"', '\'']));
    if let Some(executor) = options.value("--executor") {
        return is_remote(executor);
    }
    let mut named = options.strings("--profile --workflow-profile");
    named.extend(call.analysis.exported(call.process, "SNAKEMAKE_PROFILE"));
    let mut says_so = |profile: &str| {
        let settings = call.analysis.script(call.process, &format!("{profile}/config.yaml")).text;
        let mut pairs = settings.lines().filter_map(|line| line.split_once(':'));
        text::is_known(&settings).then(|| {
            pairs.any(|(key, value)| {
                strings::is_among("executor cluster cluster-sync drmaa slurm", key) && is_remote(value)
            })
        })
    };
    named.iter().any(|profile| profile != "none" && says_so(profile) != Some(false))
        || ["profiles/default", "workflow/profiles/default"]
            .into_iter()
            .any(|profile| says_so(profile) == Some(true))
}

/// The number of processes that an option's value asks for, if that can be told.
pub fn parallelism(value: &str) -> Option<Width> {
    if value.contains(&text::all_cores())
        || strings::is_among("0 -1 auto AUTO all logical", value)
        || value.starts_with('+')
        || value.ends_with("00%")
    {
        return Some(Width::Unbounded);
    }
    value.parse().ok().map(Width::Exactly)
}
