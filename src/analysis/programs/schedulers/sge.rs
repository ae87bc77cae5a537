//! `qsub`, `qrsh`, `qsh` and `qlogin` as Grid Engine reads them.

use std::rc::Rc;

use super::directives::{self, Line, Style};
use super::draft::{Draft, name};
use super::unlisted;
use super::{Body, Exports, job_id, job_process, run_commands, submit, write_logs};
use crate::analysis::programs::catalogue::options_of;
use crate::analysis::programs::spec::Spec;
use crate::analysis::programs::{Given, Invocation, Options, Output};
use crate::host::machine::Entry;
use crate::model::job::values;
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings};

/// A request as one source of options after another adds to it.
#[derive(Default)]
struct Request {
    draft: Draft,
    /// The queues that the source in hand has named. They add up, and replace an earlier source's.
    queues: Vec<String>,
    /// Option files that have been read, which may name one another.
    files: usize,
}

pub(super) fn spec() -> Spec<'static> {
    options_of("qrsh")
}

pub fn qsub(call: &mut Invocation<'_, '_>) -> Output {
    let words = without_binding_instance(call.arguments);
    let (options, other_commands) = unlisted::leading(call, spec(), &words);
    let binary = !call.is("qsub") || options.value("-b").is_some_and(|answer| answer.starts_with(['y', 'Y']));
    let body = match options.rest.split_first() {
        _ if options.has("-help") => return None,
        _ if binary => Body::Shell(options.rest.join(" ")),
        Some((file, arguments)) => Body::script(call, Some(file), arguments),
        None => Body::script(call, None, &[]),
    };
    let prefixes =
        Vec::from_iter(Some(options.value("-C").unwrap_or("#$")).filter(|prefix| !prefix.is_empty()));
    let found = directives::scan(&body, &Style { prefixes: &prefixes, commands: usize::MAX, is_pbs: false });

    let mut request = Request::default();
    for file in default_files(call) {
        request.queues.clear();
        request.read_file(call, &file);
    }
    request.queues.clear();
    request.read_lines(call, &found.lines);
    request.queues.clear();
    request.take_all(call, &options, &Rc::from("the command line"));
    let mut draft = request.finish();
    draft.unread = draft.unread.or(found.unread);
    draft.fault = draft.fault.or(found.fault);
    if draft.get("-verify").is_some() || matches!(draft.value("-w"), Some("v" | "p")) {
        return None;
    }
    if draft.get("-tc").is_some() && draft.get("--array").is_none() {
        draft.fault = Some("`-tc` needs `-t`".to_owned());
    }
    // `qrsh -inherit` starts a task in a job that is already running.
    if options.has("-inherit") {
        call.analysis.start_steps(1);
    } else {
        submit(call, std::slice::from_ref(&draft), found.ignored, false);
    }
    let home = call.analysis.home(&call.process.variables);
    let directory = draft.value("--chdir").unwrap_or(&home);
    let process = job_process(call, directory, "SGE_O_WORKDIR", &Exports::of_qsub(&draft));
    write_logs(call, &draft, &process);
    if !call.is("qsub qsh") && options.rest.is_empty() && call.process.stdin.is_none() {
        crate::analysis::programs::panes::prompt_in_job(call);
    }
    body.run(call, &process);
    run_commands(call, &other_commands, &process);
    job_id()
}

pub(super) fn qalter(call: &mut Invocation<'_, '_>) -> Output {
    let (mut request, words) = (Request::default(), without_binding_instance(call.arguments));
    request.take_all(call, &Options::anywhere(spec(), &words), &Rc::from("the command line"));
    let draft = request.finish();
    if draft.get("-verify").is_none() && draft.get("-help").is_none() {
        submit(call, &[draft], Vec::new(), true);
    }
    None
}

/// `-binding` has an optional first value, which no table can express.
fn without_binding_instance(words: &[String]) -> Vec<String> {
    let is_instance =
        |at: usize| at > 0 && words[at - 1] == "-binding" && strings::is_among("env pe set", &words[at]);
    (0..words.len()).filter(|&at| !is_instance(at)).map(|at| words[at].clone()).collect()
}

/// The files of default options that exist, weakest first.
fn default_files(call: &mut Invocation<'_, '_>) -> Vec<String> {
    let cell = call.analysis.exported(call.process, "SGE_CELL").unwrap_or_else(|| "default".to_owned());
    let root = call.analysis.exported(call.process, "SGE_ROOT");
    let own = [call.analysis.home(&call.process.variables), ".".to_owned()];
    let files = root.map(|root| format!("{root}/{cell}/common/sge_request")).into_iter();
    let files = files.chain(own.map(|directory| path::inside(&directory, ".sge_request")));
    files.filter(|file| call.analysis.entry_at(call.process, file) == Some(Entry::File)).collect()
}

impl Request {
    fn read_file(&mut self, call: &mut Invocation<'_, '_>, file: &str) {
        const MOST_FILES: usize = 16;
        self.files += 1;
        let script = call.analysis.script(call.process, file);
        if self.files > MOST_FILES || !text::is_known(&script.text) {
            self.draft.unread = Some(format!("the option file {}", text::show(file)));
            return;
        }
        self.read_lines(call, &directives::every_line(file, &script.text));
    }

    fn read_lines(&mut self, call: &mut Invocation<'_, '_>, lines: &[Line]) {
        for (words, origin) in lines {
            let words = without_binding_instance(words);
            let options = unlisted::leading(call, spec(), &words).0.and_the_rest(spec());
            self.take_all(call, &options, origin);
            self.draft.note_strays(&options.operands);
        }
    }

    /// The options of one line. `-soft` makes wishes of the resources and queues after it on that line.
    fn take_all(&mut self, call: &mut Invocation<'_, '_>, options: &Options<'_>, origin: &Rc<str>) {
        let mut is_soft = false;
        for given in &options.given {
            match name(given) {
                "-soft" | "-hard" => is_soft = given.is("-soft"),
                "-clear" => {
                    let fault = self.draft.fault.take();
                    (self.draft, self.queues) = Default::default();
                    self.draft.fault = fault;
                }
                "-@" => self.read_file(call, given.value.unwrap_or_default()),
                "-l" if is_soft => {}
                // Even a wish for a queue takes the place of an earlier source's queues.
                "-q" if is_soft => self.draft.set("--partition", &self.queues.join(","), origin),
                _ => self.take(given, origin),
            }
            self.draft.note(given, origin);
        }
    }

    fn take(&mut self, given: &Given<'_>, origin: &Rc<str>) {
        let (draft, value) = (&mut self.draft, given.value.unwrap_or("."));
        match name(given) {
            "-q" => {
                let queues = value.split(',').filter_map(|instance| instance.split('@').next());
                // `*@host` chooses a host and no queue.
                for queue in queues
                    .filter(|queue| !queue.is_empty() && !queue.contains('*') && !queue.holds(Mark::Star))
                {
                    if !self.queues.iter().any(|named| named == queue) {
                        self.queues.push(queue.to_owned());
                    }
                }
                draft.set("--partition", &self.queues.join(","), origin);
            }
            "-o" => draft.set("--output", value, origin),
            "-e" => draft.set("--error", value, origin),
            "-P" => draft.set("--account", value, origin),
            "-t" => {
                if value.contains('%') || value.split('-').next().and_then(values::number) == Some(0) {
                    draft.fault = Some(format!("`{value}` ({origin}) is no range of tasks"));
                }
                draft.set("--array", &ascending(value), origin);
            }
            "-cwd" | "-wd" => draft.set("--chdir", value, origin),
            "-pe" => draft.set("--slots", value, origin),
            "-adds" | "-mods" | "-jc" => draft.unread = Some(format!("what `{}` sets", name(given))),
            "-l" => {
                for resource in value.split([',', ' ']).filter(|resource| !resource.is_empty()) {
                    draft.note_as("-l", resource, origin);
                    match resource.split_once('=').unwrap_or((resource, "1")) {
                        ("h_rt", time) => draft.replace("--time", &run_time(time), origin),
                        ("s_rt", time) => draft.replace("s_rt", &run_time(time), origin),
                        ("gpu" | "gpus" | "ngpus", "false" | "FALSE") => draft.replace("--gpus", "0", origin),
                        ("gpu" | "gpus" | "ngpus", count) => draft.replace("--gpus", count, origin),
                        _ => {}
                    }
                }
            }
            other => draft.set(other, value, origin),
        }
    }

    fn finish(self) -> Draft {
        let mut draft = self.draft;
        draft.fall_back("--time", "s_rt");
        draft.fall_back("--account", "-A");
        draft.throttle_by("-tc");
        draft
    }
}

/// Grid Engine turns a falling range round.
fn ascending(tasks: &str) -> String {
    let (range, step) = tasks.split_at(tasks.find(':').unwrap_or(tasks.len()));
    match range.split_once('-').and_then(|(first, last)| values::number(first).zip(values::number(last))) {
        Some((first, last)) if first > last => format!("{last}-{first}{step}"),
        _ => tasks.to_owned(),
    }
}

/// `[hours]:[minutes]:[seconds]`, seconds or `INFINITY`, in Slurm's notation.
fn run_time(time: &str) -> String {
    let field = |field: &str| if field.is_empty() { Some(0.0) } else { values::decimal(field) };
    let seconds = match time.split(':').map(field).collect::<Vec<_>>()[..] {
        _ if time.eq_ignore_ascii_case("infinity") => return "unlimited".to_owned(),
        [Some(seconds)] => seconds,
        [Some(hours), Some(minutes), Some(seconds)] => (hours * 60.0 + minutes) * 60.0 + seconds,
        // The word keeps `1:30` from passing for one of Slurm's times.
        _ => return format!("h_rt={time}"),
    };
    format!("0:{}", seconds as u64)
}
