//! `qsub` as PBS Pro and Torque read it.

use std::rc::Rc;

use super::directives::{self, Style};
use super::draft::Draft;
use super::{Body, job_id, job_process, submit, update};
use crate::analysis::programs::spec::{Role, Spec, spec};
use crate::analysis::programs::{Given, Invocation, Options, Output};
use crate::model::job::values;
use crate::model::site::Qsub;
use crate::model::text;

pub(super) const SPEC: Spec = spec(
    &[(Role::Dry, "--version|--help|--about")],
    "-a= -A= -b= -c= -C= -d= -D= -e= -F= -j= -J= -k= -l= -m= -M= -N= -o= -p= -P= -q= -r= -R= \
    -S= -t= -u= -v= -w= -W=",
);

pub(super) fn qsub(call: &mut Invocation<'_, '_>) -> Output {
    let dialect = call.analysis.setting.site.qsub;
    let (own, command) = call
        .arguments
        .split_at(call.arguments.iter().position(|word| word == "--").unwrap_or(call.arguments.len()));
    let options = Options::anywhere(SPEC, own);
    let body = match command.split_first() {
        _ if options.has(Role::Dry) => return None,
        Some((_, command)) => Body::Command(command),
        None if options.has("-I") => Body::Command(&[]),
        None => Body::script(call, options.operands.first().copied(), &[]),
    };
    let prefix = options
        .value("-C")
        .map(str::to_owned)
        .or_else(|| call.analysis.exported(call.process, "PBS_DPREFIX"));
    let prefix = prefix.filter(|prefix| text::is_known(prefix)).unwrap_or_else(|| "#PBS".to_owned());
    let prefixes = Vec::from_iter(Some(prefix.as_str()).filter(|prefix| !prefix.is_empty()));
    let found = directives::scan(&body, &Style { prefixes: &prefixes, commands: 0, indented: true });
    let translate = |draft: &mut Draft, given: &Given<'_>, origin: &Rc<str>| {
        translate(draft, given, origin, dialect, walltime)
    };
    let draft = found.draft(SPEC, &translate).with_options(&options, &translate);
    submit(call, std::slice::from_ref(&draft), found.ignored, false);
    let home = call.analysis.home(&call.process.variables);
    body.run(
        call,
        &job_process(call, draft.value("--chdir").unwrap_or(&home), "PBS_O_WORKDIR", &options.strings("-v")),
    );
    job_id()
}

/// `qalter`, which takes the options of `qsub`.
pub(super) fn qalter(call: &mut Invocation<'_, '_>) -> Output {
    let dialect = call.analysis.setting.site.qsub;
    update(call, SPEC, &|draft, given, origin| translate(draft, given, origin, dialect, walltime))
}

/// `[[hours:]minutes:]seconds` in Slurm's notation.
pub(super) fn walltime(time: &str) -> String {
    let whole = time.split('.').next().unwrap_or(time);
    let units = [86400, 3600, 60, 1];
    let seconds = values::weighted(whole, &units[3usize.saturating_sub(whole.matches(':').count())..]);
    seconds.map_or_else(|| time.to_owned(), |seconds| format!("0:{seconds}"))
}

pub(super) fn translate(
    draft: &mut Draft,
    given: &Given<'_>,
    origin: &Rc<str>,
    dialect: Qsub,
    time: fn(&str) -> String,
) {
    draft.note(given, origin);
    let Some(value) = given.value else { return };
    match given.spellings().next().unwrap_or_default() {
        "-q" => draft.set("--partition", value.split('@').next().unwrap_or(value), origin),
        "-A" => draft.set("--account", value, origin),
        "-J" if dialect == Qsub::Pbs => draft.set("--array", value, origin),
        "-t" if dialect == Qsub::Torque => draft.set("--array", value, origin),
        "-d" | "-w" if dialect == Qsub::Torque => draft.set("--chdir", value, origin),
        "-l" => {
            for (name, value) in value.split(',').filter_map(|resource| resource.split_once('=')) {
                draft.note_as("-l", &format!("{name}={value}"), origin);
                match name {
                    "walltime" => draft.set("--time", &time(value), origin),
                    "select" | "nodes" => chunks(draft, value, origin),
                    "ncpus" | "procs" => draft.set("--ntasks", value, origin),
                    "ngpus" | "gpus" => draft.set("--gpus", value, origin),
                    "mem" => draft.set("--job-mem", &size(value), origin),
                    "pmem" => draft.set("--mem-per-cpu", &size(value), origin),
                    "qos" => draft.set("--qos", value, origin),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

/// Reads `2:ncpus=8:ngpus=1+1:mem=4gb` or Torque's `2:ppn=8:gpus=1`. A chunk is taken for a node.
fn chunks(draft: &mut Draft, list: &str, origin: &Rc<str>) {
    if draft.get("--nodes").is_some() {
        // A later statement replaces an earlier one whole.
        ["--ntasks", "--gpus", "--mem"].into_iter().for_each(|name| draft.unset(name));
    }
    let each_chunk = |keys: &'static str| {
        list.split('+').map(move |chunk| {
            let first = chunk.split(':').next().unwrap_or_default();
            let count = if text::is_known(first) { values::number(first).or(Some(1)) } else { None };
            let mut pairs = chunk.split(':').filter_map(|pair| pair.split_once('='));
            (count, pairs.find(|(key, _)| text::is_among(keys, key)).map(|(_, value)| value))
        })
    };
    for (option, keys, default) in
        [("--nodes", "", 1), ("--ntasks", "ncpus ppn", 1), ("--gpus", "ngpus gpus", 0)]
    {
        let total = each_chunk(keys).try_fold(0u64, |total, (count, each)| {
            Some(total.saturating_add(count?.saturating_mul(each.map_or(Some(default), values::number)?)))
        });
        if total != Some(0) && (keys.is_empty() || each_chunk(keys).any(|(_, each)| each.is_some())) {
            draft.set(option, &total.map_or_else(text::unknown, |total| total.to_string()), origin);
        }
    }
    let sizes = each_chunk("mem").filter_map(|(_, each)| Some(size(each?)));
    sizes
        .max_by_key(|size| values::megabytes(size))
        .into_iter()
        .for_each(|largest| draft.set("--mem", &largest, origin));
}

/// A size in Slurm's notation. A bare number is bytes.
fn size(size: &str) -> String {
    let bytes = values::number(size.strip_suffix(['b', 'B']).unwrap_or(size));
    bytes.map_or_else(|| size.to_owned(), |bytes| format!("{}k", bytes.div_ceil(1024)))
}
