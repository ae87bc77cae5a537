//! Programs that run a command many times.

use super::rounds::{batched, in_slots};
use super::{Invocation, Options, Output, parallelism};
use crate::analysis::engine::Scoped;
use crate::analysis::engine::{Items, Process};
use crate::model::effect::{Kind, Times};
use crate::model::program::Role;
use crate::model::text;

pub(super) fn xargs(call: &mut Invocation<'_, '_>) -> Output {
    let readings = Options::leading(call.row, call.arguments).commands(call.row, 0);
    readings.iter().fold(None, |_, options| run_on_input(call, options))
}

fn run_on_input(call: &mut Invocation<'_, '_>, options: &Options<'_>) -> Output {
    let input = call.input(&Vec::from_iter(options.value("-a")));
    let input = call.analysis.words_in(&input);
    let delimiter =
        options.value("-d").and_then(|delimiter| crate::analysis::shell::unescape(delimiter).chars().next());
    let items: Vec<String> = match delimiter {
        _ if options.has(("-0", (Role::Placeholder, Role::Lines))) => lines(&input),
        Some(delimiter) => {
            input.split([delimiter, '\n']).filter(|item| !item.is_empty()).map(str::to_owned).collect()
        }
        None => words(&input),
    };
    if items.is_empty() && options.has("-r") {
        return Some(String::new());
    }
    let slots = options.value("-P").and_then(parallelism);
    slots.into_iter().for_each(|slots| call.analysis.emit(Kind::Parallel(slots)));
    let command = if options.rest.is_empty() { &["echo".to_owned()] } else { options.rest };
    let placeholder =
        options.has(Role::Placeholder).then(|| options.value(Role::Placeholder).unwrap_or("{}"));
    let size = options.value(("-n", Role::Lines)).map(|size| size.parse().unwrap_or(1));
    let size = size.or(options.has((Role::Placeholder, Role::Lines)).then_some(1)).filter(|&size| size > 0);
    let process = call.process.with_stdin(None);
    let Some(size) = size else { return call.run(&[command, &items].concat(), &process) };
    let batches = batched(
        call.analysis,
        &Vec::from_iter(text::unrolled(&items).into_iter().map(|item| vec![item])),
        size,
    );
    in_slots(call, slots, &batches, |call, batch| match placeholder {
        Some(placeholder) => {
            let argv = substituted(call, command, placeholder, &batch.join(" "));
            call.run(&argv, &process)
        }
        None if options.has(Role::Lines) && !options.has("-0") => {
            call.run(&[command, &words(&batch.join("\n"))].concat(), &process)
        }
        None => call.run(&[command, batch].concat(), &process),
    })
}

pub(super) fn watch(call: &mut Invocation<'_, '_>) -> Output {
    let readings = Options::leading(call.row, call.arguments).commands(call.row, 0);
    readings.iter().fold(None, |_, options| run_at_intervals(call, options))
}

fn run_at_intervals(call: &mut Invocation<'_, '_>, options: &Options<'_>) -> Output {
    let interval = options.value("-n").map_or(Some(2.0), |seconds| seconds.parse().ok());
    // Three rounds give the pace of a query.
    for _ in 0..3 {
        call.in_round(
            if options.has("-g -q") { Times::Unknown } else { Times::Endless },
            Items::Same,
            |call| match options.has("-x") {
                true => call.run(options.rest, call.process),
                false => call.shell(&options.rest.join(" "), call.process),
            },
        );
        call.analysis.sleep(interval);
    }
    None
}

pub(super) fn hyperfine(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    for code in options.values(Role::Code).chain(options.operands.iter().copied()) {
        call.shell(code, call.process);
    }
    None
}

/// Each entry of a new table runs in the home directory. How often is not followed.
pub(super) fn crontab(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let table = if options.has(Role::Dry) { String::new() } else { call.input(&options.operands) };
    let home = Process::starting_in(&call.analysis.home(&call.process.variables));
    for command in call.analysis.words_in(&table).lines().filter_map(cron_command) {
        call.shell(command, &home);
    }
    super::account::cron(call)
}

/// What follows the times in a line of a cron table.
pub(super) fn cron_command(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || !text::is_literal(c));
    let fields = match line.chars().next()? {
        '@' => 1,
        '*' | '0'..='9' => 5,
        _ => return None,
    };
    (0..fields).try_fold(line, |rest, _| Some(rest.trim_start().split_once([' ', '\t'])?.1))
}

/// `words` with `item` in place of each `placeholder`.
pub(super) fn substituted(
    call: &mut Invocation<'_, '_>,
    words: &[String],
    placeholder: &str,
    item: &str,
) -> Vec<String> {
    let replaced = words.iter().map_while(|word| {
        let fits = call.analysis.afford(word.matches(placeholder).count() * item.len());
        fits.then(|| word.replace(placeholder, item))
    });
    replaced.collect()
}

pub(super) fn lines_of(call: &mut Invocation<'_, '_>, file: Option<&str>) -> Vec<String> {
    let input = call.input(&Vec::from_iter(file));
    lines(&call.analysis.words_in(&input))
}

fn words(input: &str) -> Vec<String> {
    shlex::split(&input.replace('#', "\\#").replace('\0', "\n")).unwrap_or_else(|| lines(input))
}

fn lines(input: &str) -> Vec<String> {
    input.split(['\n', '\0']).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}
