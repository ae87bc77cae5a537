//! What the jobs of one submission ask for, and what they run.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::expression;
use super::macros::Macros;
use crate::analysis::engine::{Process, Scoped};
use crate::analysis::programs::schedulers::draft::Draft;
use crate::analysis::programs::schedulers::submit;
use crate::analysis::programs::{Invocation, Output, rounds};
use crate::model::effect::{Change, Walk};
use crate::model::job::{Amount, Set, values};
use crate::model::text::{self, Mark};
use crate::model::{path, strings};

/// Each of Slurm's options, with the commands and job attributes that stand for it, strongest first.
/// `MaxRuntime` and `RequestRuntime` are no part of HTCondor, but large pools define them.
const AMOUNTS: [(&str, &str); 5] = [
    ("--cpus-per-task", "my.requestcpus request_cpus requestcpus"),
    ("--gpus-per-node", "my.requestgpus request_gpus requestgpus"),
    ("--mem", "my.requestmemory request_memory requestmemory"),
    ("--nodes", "machine_count node_count"),
    (
        "--time",
        "my.allowedjobduration allowed_job_duration my.allowedexecuteduration allowed_execute_duration \
        my.maxruntime my.requestruntime",
    ),
];
/// Files of later jobs are not followed. They differ from the first ones only in a number.
const MOST_FILES: usize = 128;
const ACCOUNT: &str = "my.acctgroup accounting_group my.accountinggroup my.projectname";

#[derive(Default)]
pub(super) struct Jobs {
    pub draft: Draft,
    total: Option<Set<Amount>>,
    accounts: BTreeSet<String>,
    /// The most that a job is known to ask for, for each row of [`AMOUNTS`].
    largest: [Option<u64>; AMOUNTS.len()],
    /// Each is its universe, directory, `getenv`, environment and input, and then its words.
    commands: Vec<Vec<String>>,
    /// What is copied to the jobs, and where their output and their events go.
    transferred: BTreeSet<String>,
    logs: BTreeSet<String>,
}

impl Jobs {
    pub fn count(&mut self, jobs: Option<u64>, origin: &Rc<str>) {
        let more = jobs.map_or(Amount::Unknown, Amount::Exactly);
        let value = self.total.as_ref().map_or(more, |total| total.value.combine(more, u64::saturating_add));
        self.total = Some(Set { value, origin: Rc::clone(origin) });
    }

    /// Takes in what one job asks for.
    pub fn measure(&mut self, call: &mut Invocation<'_, '_>, macros: &Macros) {
        let is_parallel = macros.value(call, "universe").eq_ignore_ascii_case("parallel");
        for ((option, names), largest) in AMOUNTS.into_iter().zip(&mut self.largest) {
            let written = macros.first(call, names);
            if option == "--nodes" && !is_parallel {
                continue;
            }
            let Some(Set { value, origin }) =
                written.filter(|set| !set.value.eq_ignore_ascii_case("undefined"))
            else {
                continue;
            };
            let size = if option == "--mem" { values::fractional_megabytes(&value) } else { None };
            match size.or_else(|| Some(expression::evaluate(&value)?.ceil() as u64)) {
                Some(amount) if amount > largest.unwrap_or(0) => {
                    *largest = Some(amount);
                    let spelt = if option == "--time" { format!("0:{amount}") } else { amount.to_string() };
                    self.draft.replace(option, &spelt, &origin);
                }
                Some(_) => {}
                None if text::is_known(&value) && expression::is_malformed(&value) => {
                    self.draft.fault = Some(format!("`{value}` ({origin}) is not a valid amount"));
                }
                // An amount that is known must still meet the limits, so an unknown one never displaces it.
                None if largest.is_none() => self.draft.replace(option, &text::unknown(), &origin),
                None => {}
            }
        }
        if let Some(Set { value, origin }) = macros.first(call, ACCOUNT) {
            let name = value.trim_matches('"');
            // `AccountingGroup` has the user's name after the group's.
            let has_user = !macros.is_defined("my.acctgroup")
                && !macros.is_defined("accounting_group")
                && macros.is_defined("my.accountinggroup");
            let group = if has_user { name.rsplit_once('.').map_or(name, |(group, _)| group) } else { name };
            if self.accounts.len() < 64 && self.accounts.insert(group.to_owned()) {
                self.draft.replace("--account", &Vec::from_iter(self.accounts.clone()).join(","), &origin);
            }
        }
        if let Some(Set { value, origin }) = macros.first(call, "max_materialize") {
            self.draft.replace("max_materialize", &value, &origin);
        }
    }

    /// Takes in what one job runs.
    pub fn note_command(&mut self, call: &mut Invocation<'_, '_>, macros: &Macros, process: &Process) {
        let mut value = |names| macros.value(call, names);
        let argv = match (value("shell"), value("executable")) {
            (code, _) if !code.is_empty() => vec!["sh".to_owned(), "-c".to_owned(), code],
            (_, program) if program.is_empty() => return,
            (_, program) => [vec![process.absolute(&program)], words(&value("arguments args"), ' ')].concat(),
        };
        if path::base_name(&argv[0]) == "condor_dagman" {
            // `condor_submit_dag` submits this job, which asks for nothing itself.
            self.draft.unread = Some("the workflow that condor_dagman runs".to_owned());
        }
        let (universe, start) = (value("universe").to_ascii_lowercase(), value("initialdir initial_dir iwd"));
        let start = process.absolute(if start.is_empty() { "." } else { &start });
        let input =
            Some(value("input")).filter(|input| !input.is_empty()).map(|input| path::join(&start, &input));
        let files = |list: &str| {
            let names =
                list.split(',').map(str::trim).filter(|name| !name.is_empty() && !name.contains("://"));
            Vec::from_iter(names.map(|name| path::join(&start, name)))
        };
        if self.transferred.len() + self.logs.len() < MOST_FILES {
            self.transferred.extend(files(&value("transfer_input_files")));
            self.logs.extend(["output", "error", "log"].into_iter().flat_map(|name| files(&value(name))));
        }
        // With file transfer, a job works in a directory of its own, which is thrown away afterwards.
        let is_apart = value("should_transfer_files").eq_ignore_ascii_case("yes") && !runs_here(&universe);
        let directory = if is_apart { format!("/tmp/{}", Mark::Fresh) } else { start };
        let command = [
            vec![
                universe,
                directory,
                value("getenv get_env"),
                value("environment env"),
                input.unwrap_or_default(),
            ],
            argv,
        ]
        .concat();
        if self.commands.last() != Some(&command) {
            self.commands.push(command);
        }
    }

    /// Records the request, and judges what the jobs run.
    pub fn submit(mut self, call: &mut Invocation<'_, '_>) {
        match &self.total {
            Some(Set { value: Amount::Exactly(0), .. }) if self.draft.unread.is_none() => return,
            None | Some(Set { value: Amount::Exactly(0 | 1), .. }) => {}
            Some(Set { value: Amount::Exactly(jobs), origin }) => {
                self.draft.set("--array", &format!("1-{jobs}"), origin)
            }
            Some(Set { origin, .. }) => self.draft.set("--array", &text::unknown(), origin),
        }
        self.draft.throttle_by("max_materialize");
        submit(call, &[self.draft], Vec::new(), false);
        self.transferred.iter().for_each(|path| call.walk(path, &Walk::reading()));
        self.logs.iter().for_each(|path| call.write(path, Change::unknown()));
        rounds::in_rounds(call, self.commands.iter().map(Vec::as_slice), run);
    }
}

/// Whether a universe runs its jobs on the machine from which they are submitted.
fn runs_here(universe: &str) -> bool {
    strings::is_among("local scheduler", universe)
}

fn run(call: &mut Invocation<'_, '_>, command: &[String]) -> Output {
    let [universe, directory, getenv, environment, input, argv @ ..] = command else { return None };
    let stdin = (!input.is_empty()).then(|| call.analysis.output_of(call.process, input));
    let process = super::super::Exports::of_getenv(getenv).applied(call.process);
    let mut process =
        Process { captured: false, ..process.in_directory(directory).with_stdin(stdin.as_deref()) };
    process.variables.export("_CONDOR_SCRATCH_DIR", &format!("/tmp/{}", Mark::Fresh));
    for (name, value) in words(environment, ';').iter().filter_map(|pair| pair.split_once('=')) {
        process.variables.export(name.trim(), value);
    }
    if runs_here(universe) { call.run(argv, &process) } else { call.in_job(|call| call.run(argv, &process)) }
}

/// Splits arguments or an environment. In double quotes, blanks separate, single quotes group, and a doubled quote
/// is itself. The older form has no quoting, and is split at `separator`.
fn words(list: &str, separator: char) -> Vec<String> {
    let Some(quoted) = list.strip_prefix('"').and_then(|inside| inside.strip_suffix('"')) else {
        let words = list.split([separator, '\t', '\n']).filter(|word| !word.is_empty());
        return words.map(|word| word.replace("\\\"", "\"")).collect();
    };
    let (mut words, mut word, mut is_grouped) = (Vec::new(), None::<String>, false);
    let quoted = quoted.replace("\"\"", "\"");
    let mut chars = quoted.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\'' if is_grouped && chars.next_if_eq(&'\'').is_some() => word.get_or_insert_default().push(c),
            '\'' => (is_grouped, word) = (!is_grouped, word.or(Some(String::new()))),
            _ if c.is_whitespace() && !is_grouped => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}
