//! Programs that run the command after them.

use super::{Invocation, Options, Output, containers, panes, remote};
use crate::analysis::engine::{Process, Scoped};
use crate::model::program::{Role, Runs, Trait};
use crate::model::strings;
use crate::model::text::Mark;

pub(super) fn run(call: &mut Invocation<'_, '_>) -> Output {
    let row = call.row;
    let commands = call.arguments.split(|word| row.is(Trait::Several) && word == ":");
    commands.fold(None, |_, arguments| {
        let call = &mut Invocation { arguments, analysis: call.analysis, ..*call };
        if row.is(Trait::Job) { call.in_job(unwrap) } else { unwrap(call) }
    })
}

fn unwrap(call: &mut Invocation<'_, '_>) -> Output {
    let row = call.row;
    let mut options = Options::past_verbs(row, call.arguments)?;
    options.take_leading(row.into());
    if options.rest.first().is_some_and(|first| first == "-") && row.is(Trait::LoneDash) {
        options.take_operand(row);
    }
    let readings = match call.arguments.iter().position(|word| strings::is_among(&row.after, word)) {
        Some(end) => vec![Options { rest: &call.arguments[end + 1..], ..options }],
        None if row.runs == Some(Runs::Nothing) => vec![options.and_the_rest(row)],
        None => options.commands(row, row.skips),
    };
    match &readings[..] {
        [only] => run_command(call, only),
        // Each reading has binds of its own.
        _ => readings.iter().fold(None, |_, reading| call.nested(|call| run_command(call, reading))),
    }
}

fn run_command(call: &mut Invocation<'_, '_>, options: &Options<'_>) -> Output {
    let row = call.row;
    if options.has(Role::Dry) {
        return None;
    }
    call.option_files(options);
    if row.is(Trait::Remote) {
        return remote::run_on_hosts(call, options);
    }
    if row.is(Trait::Isolated) {
        call.analysis.bind_mount(call.process, &format!("/tmp/{}", Mark::Fresh), "/");
    }
    containers::bind(call, options);
    let outer = if row.is(Trait::Isolated) {
        &Process { stdin: call.process.stdin.clone(), ..Process::starting_in("/") }
    } else {
        call.process
    };
    let (mut process, command) = prepare(outer, options);
    containers::pass_variables(call, &mut process);
    match options.value(Role::Code) {
        Some(code) => call.shell(&format!("{code} {}", command.join(" ")), &process),
        None if options.has(Role::Module) => {
            call.run(&[&["python".into(), "-m".into()], command].concat(), &process)
        }
        None if options.values(Role::Program).any(|program| !program.is_empty()) => {
            call.run(&[&options.strings(Role::Program), command].concat(), &process)
        }
        None if command == ["-"] => call.run(&["python".into()], &process),
        None if command.is_empty() && row.is(Trait::Interactive) && process.stdin.is_some() => {
            call.run(&["sh".into()], &process)
        }
        None if command.is_empty() && row.is(Trait::Job) && row.is(Trait::Interactive) => {
            panes::prompt_in_job(call);
            None
        }
        None if command.is_empty() => None,
        None if row.runs == Some(Runs::Python) && command[0].ends_with(".py") => {
            call.run(&[&["python".into()], command].concat(), &process)
        }
        None if row.runs == Some(Runs::Line)
            || (row.runs == Some(Runs::CommandOrLine) && command.len() == 1) =>
        {
            call.shell(&command.join(" "), &process)
        }
        None => call.run(command, &process),
    }
}

/// The process that the options and any leading `NAME=value` words ask for, and the command after those.
fn prepare<'a>(outer: &Process, options: &Options<'a>) -> (Process, &'a [String]) {
    let mut process =
        options.value(Role::Directory).map_or_else(|| outer.clone(), |path| outer.in_directory(path));
    let assignment = |word: &'a str| word.split_once('=').filter(|(name, _)| strings::is_name(name));
    let assigned: Vec<_> = options.rest.iter().map_while(|word| assignment(word)).collect();
    if options.has(Role::Clear) {
        outer
            .variables
            .iter()
            .map(|(name, _)| name)
            .chain(["PATH"])
            .for_each(|name| process.variables.unset(name));
    }
    options.values(Role::Unset).for_each(|name| process.variables.unset(name));
    for (name, value) in options.values(Role::Set).filter_map(assignment).chain(assigned.iter().copied()) {
        process.variables.export(name, value);
    }
    (process, &options.rest[assigned.len()..])
}
