//! Flux's `submit`, `run`, `bulksubmit`, `batch` and `alloc`, as its manual describes them.
//!
//! Copies that `--cc` or a list of inputs makes count as the tasks of an array.

use std::rc::Rc;

use super::directives::{self, Style};
use super::draft::Draft;
use super::{Body, Exports, job_id, run_commands, submit, unlisted, write_logs};
use crate::analysis::engine::Process;
use crate::analysis::programs::repeaters::{lines_of, substituted};
use crate::analysis::programs::spec::Spec;
use crate::analysis::programs::{Given, Invocation, Output, rounds};
use crate::model::job::{Amount, values};
use crate::model::program::Role;
use crate::model::{strings, text};

/// Flux's options, by their last spelling, and Slurm's for the same.
const SAME: [(&str, &str); 14] = [
    ("--nodes", "--nodes"),
    ("--ntasks", "--ntasks"),
    ("--cores", "--ntasks"),
    ("--cores-per-task", "--cpus-per-task"),
    ("--gpus-per-task", "--gpus-per-task"),
    ("--tasks-per-node", "--ntasks-per-node"),
    ("--gpus-per-node", "--gpus-per-node"),
    ("--queue", "--partition"),
    ("--bank", "--account"),
    ("--cc", "--array"),
    ("--bcc", "--array"),
    ("--cwd", "--chdir"),
    ("--output", "--output"),
    ("--error", "--error"),
];

pub fn request(call: &mut Invocation<'_, '_>) -> Output {
    let whole = super::typed_words(call);
    let own = &whole[..whole.len().saturating_sub(call.arguments.len())];
    let (verb, spec) = (own.last().map_or("", String::as_str), Spec::from(call.row));
    let (options, other_commands) = unlisted::leading(call, spec, call.arguments);
    let (command, lists) = options.rest.split_at(match verb {
        "bulksubmit" => {
            options.rest.iter().position(|word| word.starts_with(":::")).unwrap_or(options.rest.len())
        }
        _ => options.rest.len(),
    });
    let body = match (verb, command.split_first()) {
        _ if options.has(Role::Dry) => return None,
        ("batch", None) => Body::script(call, None, &[]),
        ("batch", Some(_)) if options.has("--wrap") => Body::Shell(command.join(" ")),
        ("batch", Some((file, arguments))) => Body::script(call, Some(file), arguments),
        _ => Body::Command(command),
    };
    let prefixes = Vec::from_iter(body.text().and_then(|(_, script)| sentinel(script)));
    let found = directives::scan(&body, &Style { prefixes: &prefixes, commands: usize::MAX, is_pbs: true });
    let mut draft = found.draft(spec, &translate).with_options(&options, &translate);
    let (inputs, origin) =
        (if verb == "bulksubmit" { inputs(call, lists) } else { Vec::new() }, Rc::from("the command line"));
    if !inputs.is_empty() {
        let mut sizes = inputs.iter().map(|list| text::total(list.iter().map(|item| text::count(item))));
        let count = sizes.try_fold(1u64, |count, size| Some(count.saturating_mul(size?)));
        draft.set(
            "--array",
            &count.map_or_else(text::unknown, |count| format!("1-{}", count.max(1))),
            &origin,
        );
    }
    if strings::is_among("run alloc", verb) {
        // Both end with their job, as `submit --wait` does.
        draft.note_as("--wait", "", &origin);
    }
    // Inside a batch job, these commands speak to that job's own instance of Flux.
    let is_inside = call.analysis.frame.place.job || call.variable(Role::Inside).is_some();
    if is_inside && !own.iter().any(|word| strings::is_among("-p --parent -r --root", word)) {
        let copies = draft.amount("--array").map(|copies| copies.value);
        call.analysis.start_steps(if let Some(Amount::Exactly(copies)) = copies { copies } else { 1 });
    } else {
        submit(call, std::slice::from_ref(&draft), found.ignored, false);
    }
    let process = Exports::all_unless_listed(None).applied(call.process);
    let process = Process { captured: false, ..process.in_directory(draft.value("--chdir").unwrap_or(".")) };
    write_logs(call, &draft, &process);
    run_commands(call, &other_commands, &process);
    match inputs.first() {
        None => drop(body.run(call, &process)),
        Some(first) => drop(rounds::in_rounds(call, first.chunks(1), |call, item| {
            let words = substituted(call, command, "{}", &item[0]);
            let words = substituted(call, &words, "{0}", &item[0]);
            Body::Command(&words).run(call, &process)
        })),
    }
    job_id()
}

/// What the directives start with: anything but letters and digits, and then the tag.
fn sentinel(script: &str) -> Option<&str> {
    script.lines().map(str::trim_start).find_map(|line| {
        let tagged = line.trim_start_matches(|c: char| !c.is_alphanumeric());
        let rest = tagged.strip_prefix("flux:").or_else(|| tagged.strip_prefix("FLUX:"))?;
        Some(&line[..line.len() - rest.len()])
    })
}

/// The lists whose combinations are submitted. One after `:::+` goes along with an earlier one, and adds none.
fn inputs(call: &mut Invocation<'_, '_>, words: &[String]) -> Vec<Vec<String>> {
    if words.is_empty() {
        return vec![lines_of(call, None)];
    }
    let lists = words.chunk_by(|_, next| !next.starts_with(":::")).filter(|list| !list[0].ends_with('+'));
    let items = |list: &[String]| match list[0].as_str() {
        "::::" => lines_of(call, list.get(1).map(String::as_str)),
        _ => list[1..].to_vec(),
    };
    lists.map(items).collect()
}

fn translate(draft: &mut Draft, given: &Given<'_>, origin: &Rc<str>) {
    draft.note(given, origin);
    let (name, Some(value)) = (given.spellings().next_back().unwrap_or_default(), given.value) else {
        return;
    };
    match (name, value.split_once('=')) {
        // `bulksubmit` fills these in for each job.
        _ if value.contains('{') && !strings::is_among("--output --error --cwd", name) => {
            SAME.iter()
                .filter(|(own, _)| *own == name)
                .for_each(|(_, same)| draft.set(same, &text::unknown(), origin));
        }
        ("--time-limit", _) => draft.set("--time", &time(value), origin),
        ("--setattr", Some(("bank" | "system.bank", bank))) => draft.set("--account", bank, origin),
        ("--setattr", Some(("queue" | "system.queue", queue))) => draft.set("--partition", queue, origin),
        _ => SAME.iter().filter(|(own, _)| *own == name).for_each(|(_, same)| draft.set(same, value, origin)),
    }
}

/// Minutes, or a number with a unit, in Slurm's notation.
fn time(limit: &str) -> String {
    let (digits, unit) = limit.split_at(limit.find(char::is_alphabetic).unwrap_or(limit.len()));
    let seconds = match unit {
        "s" => 1.0,
        "m" | "" => 60.0,
        "h" => 3600.0,
        "d" => 86400.0,
        "inf" | "infinity" => return "unlimited".to_owned(),
        _ => return limit.to_owned(),
    };
    values::decimal(digits)
        .map_or_else(|| limit.to_owned(), |count| format!("0:{}", (count * seconds).ceil() as u64))
}
