//! `qsub` as PBS Pro and Torque read it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::directives::{self, Style};
use super::draft::{Draft, name};
use super::unlisted;
use super::{Body, Exports, job_id, job_process, submit, write_logs};
use crate::analysis::programs::catalogue::options_of;
use crate::analysis::programs::spec::Spec;
use crate::analysis::programs::{Given, Invocation, Options, Output};
use crate::model::job::{Amount, values};
use crate::model::program::Role;
use crate::model::site::Qsub;
use crate::model::{strings, text};

const ALL_CHUNKS_MEMORY: &str = "memory of all chunks";

pub(super) fn spec() -> Spec<'static> {
    options_of("qsub")
}

pub(super) fn qsub(call: &mut Invocation<'_, '_>) -> Output {
    let dialect = call.analysis.setting.site.qsub;
    let words = call.arguments;
    let (own, command) = words.split_at(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    let options = unlisted::leading(call, spec(), own).0.and_the_rest(spec());
    let body = match command.split_first() {
        _ if options.has(Role::Dry) => return None,
        Some((_, command)) => Body::Command(command),
        None if options.has("-I") && options.operands.is_empty() => Body::Command(&[]),
        None => {
            let arguments = options.value("-F").unwrap_or_default().split_whitespace().map(str::to_owned);
            Body::script(call, options.operands.first().copied(), &Vec::from_iter(arguments))
        }
    };
    let prefix = options
        .value("-C")
        .map(str::to_owned)
        .or_else(|| call.analysis.exported(call.process, "PBS_DPREFIX"));
    let prefix = prefix.filter(|prefix| text::is_known(prefix)).unwrap_or_else(|| "#PBS".to_owned());
    let prefixes = Vec::from_iter(Some(prefix.as_str()).filter(|prefix| !prefix.is_empty()));
    let found = directives::scan(&body, &Style { prefixes: &prefixes, commands: 0, is_pbs: true });
    let typed = Reader::new(dialect, walltime);
    let scripted = Reader { seen: (dialect == Qsub::Pbs).then(RefCell::default), ..typed };
    let mut draft = found
        .draft(spec(), &|draft, given, origin| scripted.translate(draft, given, origin))
        .with_options(&options, &|draft, given, origin| typed.translate(draft, given, origin));
    draft.fall_back("--time", "min_walltime");
    draft.throttle_by("max_run_subjobs");
    pack(&mut draft);
    submit(call, std::slice::from_ref(&draft), found.ignored, false);
    write_logs(call, &draft, call.process);
    // An interactive job takes only the directives from its script, unless Torque is told to run it.
    if !options.has("-I") || options.has("-x") || !command.is_empty() {
        let home = call.analysis.home(&call.process.variables);
        let directory = draft.value("--chdir").unwrap_or(&home);
        body.run(call, &job_process(call, directory, "PBS_O_WORKDIR", &Exports::of_qsub(&draft)));
    } else if call.process.stdin.is_none() {
        crate::analysis::programs::panes::prompt_in_job(call);
    }
    job_id()
}

/// With `place=pack`, all chunks share one node and its memory.
fn pack(draft: &mut Draft) {
    let is_packed = draft.value("place").is_some_and(|place| place.split(':').any(|word| word == "pack"));
    if let (true, Some(chunks)) = (is_packed, draft.get("--nodes").cloned()) {
        // Each chunk has at least one CPU.
        draft.fall_back("--ntasks", "--nodes");
        draft.set("--nodes", "1", &chunks.origin);
        if draft.get("--mem").is_some() {
            draft.unset("--mem");
            draft.fall_back("--mem", ALL_CHUNKS_MEMORY);
        }
    }
}

/// `qalter`, which takes the options of `qsub`.
pub(super) fn qalter(call: &mut Invocation<'_, '_>) -> Output {
    let reader = Reader::new(call.analysis.setting.site.qsub, walltime);
    let options = Options::anywhere(spec(), call.arguments);
    let draft = Draft::default()
        .with_options(&options, &|draft, given, origin| reader.translate(draft, given, origin));
    submit(call, &[draft], Vec::new(), true);
    None
}

/// `[[hours:]minutes:]seconds` in Slurm's notation.
fn walltime(time: &str) -> String {
    let whole = time.split('.').next().unwrap_or(time);
    let units = [86400, 3600, 60, 1];
    let seconds = values::weighted(whole, &units[3usize.saturating_sub(whole.matches(':').count())..]);
    seconds.map_or_else(|| time.to_owned(), |seconds| format!("0:{seconds}"))
}

/// Translates the options of one source.
pub(super) struct Reader {
    dialect: Qsub,
    time: fn(&str) -> String,
    /// The resources so far, where the first mention of each counts. So it is in a script for PBS Pro.
    seen: Option<RefCell<BTreeSet<String>>>,
}

impl Reader {
    pub fn new(dialect: Qsub, time: fn(&str) -> String) -> Self {
        Self { dialect, time, seen: None }
    }

    pub fn translate(&self, draft: &mut Draft, given: &Given<'_>, origin: &Rc<str>) {
        draft.note(given, origin);
        let Some(value) = given.value else { return };
        match (name(given), self.dialect) {
            ("-q", _) => draft.set("--partition", value.split('@').next().unwrap_or(value), origin),
            ("-A", _) => draft.set("--account", value, origin),
            ("-o", _) => draft.set("--output", value, origin),
            ("-e", _) => draft.set("--error", value, origin),
            ("-v", _) => draft.set("-v", value, origin),
            ("-J", Qsub::Pbs) | ("-t", Qsub::Torque) => draft.set("--array", value, origin),
            ("-d" | "-w", Qsub::Torque) => draft.set("--chdir", value, origin),
            ("-L", Qsub::Torque) => {
                for (key, value) in pairs(value, ':') {
                    match key.as_str() {
                        "tasks" => draft.set("--ntasks", value, origin),
                        "lprocs" if value != "all" => draft.set("--cpus-per-task", value, origin),
                        "gpus" => draft.set("--gpus-per-task", value, origin),
                        _ => {}
                    }
                }
            }
            ("-W", _) => {
                let throttles = pairs(value, ',').filter(|(key, _)| key == "max_run_subjobs");
                throttles.for_each(|(key, most)| draft.set(&key, most, origin));
            }
            ("-l", _) => pairs(value, ',').for_each(|(key, value)| self.resource(draft, &key, value, origin)),
            _ => {}
        }
    }

    fn resource(&self, draft: &mut Draft, key: &str, value: &str, origin: &Rc<str>) {
        if self.seen.as_ref().is_some_and(|seen| !seen.borrow_mut().insert(key.to_owned())) {
            return;
        }
        draft.note_as("-l", &format!("{key}={value}"), origin);
        match key {
            "walltime" | "max_walltime" => draft.set("--time", &(self.time)(value), origin),
            "min_walltime" => draft.set(key, &(self.time)(value), origin),
            "select" | "nodes" => chunks(draft, value, origin),
            "ncpus" | "procs" => draft.set("--ntasks", value, origin),
            "ngpus" | "gpus" => draft.set("--gpus", value, origin),
            "mem" => draft.set("--job-mem", &size(value), origin),
            "pmem" => draft.set("--mem-per-cpu", &size(value), origin),
            "place" => draft.set(key, value, origin),
            "qos" => draft.set("--qos", value, origin),
            _ => {}
        }
    }
}

/// The `key=value` items of a list. Keys have no case, and values may have blanks or quotes around them.
fn pairs(list: &str, separator: char) -> impl Iterator<Item = (String, &str)> {
    let items = list.split(separator).filter_map(|item| item.split_once('='));
    items.map(|(key, value)| (key.trim().to_ascii_lowercase(), value.trim().trim_matches(['"', '\''])))
}

/// Reads `2:ncpus=8:ngpus=1+1:mem=4gb` or Torque's `2:ppn=8:gpus=1`. A chunk is taken for a node.
fn chunks(draft: &mut Draft, list: &str, origin: &Rc<str>) {
    if draft.get("--nodes").is_some() {
        // A later statement replaces an earlier one whole.
        ["--ntasks", "--gpus", "--mem"].into_iter().for_each(|name| draft.unset(name));
    }
    let each_chunk = |keys: &'static str| {
        list.split('+').map(move |chunk| {
            let first = chunk.split(':').next().unwrap_or_default().trim();
            let count = if text::is_known(first) { values::number(first).or(Some(1)) } else { None };
            (count, pairs(chunk, ':').find(|(key, _)| strings::is_among(keys, key)).map(|(_, value)| value))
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
    let sum = each_chunk("mem").try_fold(0u64, |sum, (count, each)| {
        match each.map(|each| values::megabytes(&size(each))) {
            Some(Some(Amount::Exactly(each))) => Some(sum.saturating_add(count?.saturating_mul(each))),
            Some(_) => None,
            None => Some(sum),
        }
    });
    draft.set(ALL_CHUNKS_MEMORY, &sum.map_or_else(text::unknown, |sum| sum.to_string()), origin);
    let sizes = each_chunk("mem").filter_map(|(_, each)| Some(size(each?)));
    sizes
        .max_by_key(|size| values::megabytes(size))
        .into_iter()
        .for_each(|largest| draft.set("--mem", &largest, origin));
}

/// A size in Slurm's notation. A bare number is bytes, and a word is eight of them.
fn size(size: &str) -> String {
    let lower = size.to_ascii_lowercase();
    let (digits, unit) = lower.split_at(lower.find(|c: char| !c.is_ascii_digit()).unwrap_or(lower.len()));
    let prefix = unit.strip_suffix(['b', 'w']).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|known| *known == prefix);
    let Some((count, power)) = values::number(digits).zip(power) else { return size.to_owned() };
    let bytes = count.saturating_mul(if unit.ends_with('w') { 8 } else { 1 } << (10 * power));
    format!("{}k", bytes.div_ceil(1024))
}
