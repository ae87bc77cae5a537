//! `bsub` and `bmod`.

use std::rc::Rc;

use super::directives::{self, Style};
use super::draft::{Draft, name};
use super::unlisted;
use super::{Body, Exports, job_id, job_process, run_commands, submit, write_logs};
use crate::analysis::engine::cost;
use crate::analysis::programs::catalogue::options_of;
use crate::analysis::programs::spec::Spec;
use crate::analysis::programs::{Given, Invocation, Options, Output, rounds};
use crate::host::machine::Entry;
use crate::model::job::values;
use crate::model::program::Role;
use crate::model::text::{self, Mark, PartlyKnown};

const STYLE: Style<'_> = Style { prefixes: &["#BSUB"], commands: usize::MAX, is_pbs: false };

/// Variables that stand for an option that the request leaves out.
const DEFAULTS: [(&str, &str); 3] =
    [("LSB_DEFAULTQUEUE", "-q"), ("LSB_DEFAULTPROJECT", "-P"), ("LSB_JOB_CWD", "-cwd")];

pub(super) fn spec() -> Spec<'static> {
    options_of("bsub")
}

pub fn bsub(call: &mut Invocation<'_, '_>) -> Output {
    // With this variable, bsub only checks the syntax of the request.
    if call.analysis.exported(call.process, "BSUB_CHK_RESREQ").is_some() {
        return None;
    }
    match Options::leading(spec(), call.arguments).value("-pack") {
        Some(file) => pack(call, file),
        None => request(call, call.arguments, "the command line".into()),
    }
}

/// Each line of a pack is a request of its own.
fn pack(call: &mut Invocation<'_, '_>, file: &str) -> Output {
    call.read(file);
    let script = call.analysis.script(call.process, file);
    let lines = directives::every_line(file, &script.text).into_iter();
    let lines: Vec<_> = lines.map(|(words, origin)| [vec![origin.to_string()], words].concat()).collect();
    rounds::in_rounds(call, lines.iter().map(Vec::as_slice), |call, line| {
        let (origin, words) = line.split_first()?;
        call.analysis.spend(cost::PROGRAM * words.len());
        if words.first()?.begins_unknown() {
            submit(call, &[Draft::unread(format!("the pack {}", text::show(file)))], Vec::new(), false);
            return None;
        }
        request(call, words, text::show(origin).into())
    });
    job_id()
}

fn request(call: &mut Invocation<'_, '_>, words: &[String], origin: Rc<str>) -> Output {
    let (options, other_commands) = unlisted::leading(call, spec(), words);
    let parses = call
        .analysis
        .exported(call.process, "LSB_BSUB_PARSE_SCRIPT")
        .is_some_and(|on| on.eq_ignore_ascii_case("y"));
    let body = match options.rest.split_first() {
        _ if options.has(Role::Dry) => return None,
        None if options.has(Role::Reads) => Body::Command(&[]),
        None => Body::script(call, None, &[]),
        Some((file, arguments))
            if parses && call.analysis.entry_at(call.process, file) == Some(Entry::File) =>
        {
            Body::script(call, Some(file), arguments)
        }
        Some((code, [])) => Body::Shell(code.clone()),
        Some(_) => Body::Command(options.rest),
    };
    let mut found = directives::scan(&body, &STYLE);
    if body.text().is_none() {
        found.ignored.extend(options.rest.first().and_then(|program| unread_directives(call, program)));
    }

    let mut draft = defaults(call);
    draft.override_with(&found.draft(spec(), &translate));
    options.given.iter().for_each(|given| translate(&mut draft, given, &origin));
    submit(call, std::slice::from_ref(&draft), found.ignored, false);
    let process = job_process(
        call,
        draft.value("--chdir").unwrap_or("."),
        "LS_SUBCWD",
        &Exports::all_unless_listed(draft.value("-env")),
    );
    write_logs(call, &draft, &process);
    for code in draft.values("-E") {
        Body::Shell(code).run(call, &process);
    }
    body.run(call, &process);
    run_commands(call, &other_commands, &process);
    job_id()
}

fn defaults(call: &Invocation<'_, '_>) -> Draft {
    let mut draft = Draft::default();
    for (variable, option) in DEFAULTS {
        // In a job, every `LSB_` variable has some unknown value.
        let is_real = |value: &String| text::is_known(value) || !call.analysis.frame.place.job;
        if let Some(value) = call.analysis.exported(call.process, variable).filter(is_real) {
            let (words, origin) = ([option.to_owned(), value], Rc::from(format!("${variable}")));
            Options::leading(spec(), &words)
                .given
                .iter()
                .for_each(|given| translate(&mut draft, given, &origin));
        }
    }
    draft
}

/// A script that is named, and not fed on standard input, is only a command to bsub.
fn unread_directives(call: &mut Invocation<'_, '_>, file: &str) -> Option<String> {
    if call.analysis.entry_at(call.process, file) != Some(Entry::File) {
        return None;
    }
    let script =
        Body::Script { script: call.analysis.script(call.process, file), argv: vec![file.to_owned()] };
    let (_, origin) = directives::scan(&script, &STYLE).lines.into_iter().next()?;
    Some(format!("`#BSUB` ({origin}) is read only with `bsub < {}`", text::show(file)))
}

/// `bmod` takes the options of `bsub`. With an `n` after it, an option goes back to its default.
pub fn bmod(call: &mut Invocation<'_, '_>) -> Output {
    let resets = |word: &String| word.strip_suffix('n').is_some_and(|option| spec().find(option).is_some());
    let words = Vec::from_iter(call.arguments.iter().filter(|word| !resets(word)).cloned());
    let options = unlisted::leading(call, spec(), &words).0.and_the_rest(spec());
    if !options.has(Role::Dry) {
        submit(call, &[Draft::default().with_options(&options, &translate)], Vec::new(), true);
    }
    None
}

pub(super) fn translate(draft: &mut Draft, given: &Given<'_>, origin: &Rc<str>) {
    draft.note(given, origin);
    let Some(value) = given.value.map(|value| value.fill(Mark::Class, "[")) else { return };
    if given.is(Role::Reads) {
        draft.unread = Some(format!("the job file {}", text::show(&value)));
    }
    let field = |key: &str| {
        value
            .split_once(key)
            .and_then(|(_, rest)| rest.split([':', ',', ']', '/', ')']).next())
            .map(str::trim)
    };
    let count = |key| field(key).filter(|count| values::number(count).is_some());
    let mut set =
        |option, value: Option<&str>| value.into_iter().for_each(|value| draft.set(option, value, origin));
    match name(given) {
        "-q" => set("--partition", Some(&value.split_whitespace().collect::<Vec<_>>().join(","))),
        "-P" => set("--account", Some(&value)),
        "-o" | "-oo" => set("--output", Some(&value)),
        "-e" | "-eo" => set("--error", Some(&value)),
        "-cwd" => set("--chdir", Some(&value)),
        "-env" => set("-env", Some(&value.replace(", ", ","))),
        "-E" | "-Ep" => set("-E", Some(&value)),
        "-nnodes" => set("--nodes", Some(&value)),
        "-n" => set("--ntasks", value.rsplit(',').next()),
        "-W" => {
            let time = value.split('/').next().unwrap_or_default();
            set("--time", Some(&if time.contains(':') { format!("{time}:0") } else { time.to_owned() }));
        }
        "-M" => set("--mem", size(value.trim_end_matches('!')).as_deref()),
        "-gpu" => {
            // A later statement replaces an earlier one, whatever it counted by.
            let (count, per_task) = (field("num=").unwrap_or("1"), value.contains("/task"));
            set("--gpus-per-task", Some(if per_task { count } else { "0" }));
            set("--gpus-per-node", Some(if per_task { "0" } else { count }));
        }
        "-J" => set("--array", value.split_once('[').map(|(_, list)| list.replace(']', "")).as_deref()),
        "-R" => {
            set("--ntasks-per-node", count("ptile="));
            set("--nodes", field("span[hosts=").filter(|count| *count == "1"));
            set("--cpus-per-task", count("affinity[core("));
            let usage = value.split_once("rusage[").and_then(|(_, usage)| usage.split(']').next());
            let reserved = |key| {
                usage?.split([':', ',', '/']).find_map(|pair| pair.trim().strip_prefix(key)).map(str::trim)
            };
            set("--mem", reserved("mem=").and_then(size).as_deref());
            set(
                "--gpus-per-node",
                ["ngpus_physical=", "ngpus_excl_p=", "ngpus_excl_t="].into_iter().find_map(reserved),
            );
        }
        _ => {}
    }
}

/// A size in Slurm's notation. A bare number is in a unit that each site sets, so it gives none.
fn size(size: &str) -> Option<String> {
    if values::decimal(size).is_some() {
        return None;
    }
    Some(values::fractional_megabytes(size)?.to_string())
}
