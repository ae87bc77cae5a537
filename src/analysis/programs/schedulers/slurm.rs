//! `sbatch`, `srun`, `salloc`, `scrontab` and `scontrol`.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::directives::{self, Directives, Line, Style};
use super::draft::{Draft, MEMORY_FORMS};
use super::unlisted;
use super::{Body, Exports, job_id, job_process, lsf, pbs, run_commands, submit, write_logs};
use super::{cancel, queued};
use crate::analysis::engine::{Analysis, Process};
use crate::analysis::programs::account;
use crate::analysis::programs::catalogue::options_of;
use crate::analysis::programs::containers::binds_in;
use crate::analysis::programs::has_trait;
use crate::analysis::programs::repeaters::cron_command;
use crate::analysis::programs::spec::Spec;
use crate::analysis::programs::{Given, Invocation, Options, Output, panes};
use crate::host::machine::Entry;
use crate::model::program::{Role, Trait};
use crate::model::site::Qsub;
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings};

/// Variables, after their prefix, and the options that they stand for.
const VARIABLES: &[(&str, &str)] = &[
    ("TIMELIMIT", "-t --time"),
    ("PARTITION", "-p --partition"),
    ("ACCOUNT", "-A --account"),
    ("QOS", "-q --qos"),
    ("GRES", "--gres"),
    ("GPUS", "-G --gpus"),
    ("GPUS_PER_NODE", "--gpus-per-node"),
    ("GPUS_PER_TASK", "--gpus-per-task"),
    ("MEM_PER_NODE", "--mem"),
    ("MEM_PER_CPU", "--mem-per-cpu"),
    ("MEM_PER_GPU", "--mem-per-gpu"),
    ("CPUS_PER_GPU", "--cpus-per-gpu"),
    ("GPUS_PER_SOCKET", "--gpus-per-socket"),
    ("TRES_PER_TASK", "--tres-per-task"),
    ("CONSTRAINT", "-C --constraint"),
    ("RESERVATION", "--reservation"),
    ("EXCLUSIVE", "--exclusive"),
];
const SBATCH_VARIABLES: &[(&str, &str)] = &[
    ("ARRAY_INX", "-a --array"),
    ("IGNORE_PBS", "--ignore-pbs"),
    ("EXPORT", "--export"),
    ("OUTPUT", "-o --output"),
    ("ERROR", "-e --error"),
    ("WAIT", "-W --wait"),
];
const SRUN_VARIABLES: &[(&str, &str)] = &[
    ("CPUS_PER_TASK", "-c --cpus-per-task"),
    ("EXPORT_ENV", "--export"),
    ("NTASKS_PER_GPU", "--ntasks-per-gpu"),
    ("NPROCS", "-n --ntasks"),
    ("NTASKS", "-n --ntasks"),
    ("NTASKS_PER_NODE", "--ntasks-per-node"),
    ("NNODES", "-N --nodes"),
    ("JOB_NUM_NODES", "-N --nodes"),
];

/// The variables, after their prefix, that `salloc` gives its command, and what each holds.
const ALLOCATION_VARIABLES: [(&str, Mark); 3] = [
    ("JOB_ID JOBID", Mark::Fresh),
    ("NODELIST JOB_NODELIST", Mark::Queued),
    ("JOB_NAME JOB_ACCOUNT JOB_PARTITION JOB_NUM_NODES NNODES", Mark::Name),
];

/// The options that carry over from one part of a heterogeneous job into the next.
const CARRIED: &[&str] = &["--time", "--account", "--qos", "--mem"];

/// The keys of `scontrol update`, with the shortest abbreviation of each.
const UPDATES: &[(&str, usize, &str)] = &[
    ("timelimit", 5, "--time"),
    ("numnodes", 4, "--nodes"),
    ("numcpus", 4, "--ntasks"),
    ("numtasks", 4, "--ntasks"),
    ("reqnodes", 8, "--nodes"),
    ("reqprocs", 8, "--ntasks"),
    ("nodelist", 8, "--nodelist"),
    ("reqnodelist", 8, "--nodelist"),
    ("cpuspertask", 9, "--cpus-per-task"),
    ("taskspernode", 2, "--ntasks-per-node"),
    ("mincpusnode", 4, "--mincpus"),
    ("minmemorycpu", 10, "--mem-per-cpu"),
    ("trespernode", 8, "--gres"),
    ("tresperjob", 8, "--gres"),
    ("trespertask", 8, "--tres-per-task"),
    ("partition", 2, "--partition"),
    ("account", 1, "--account"),
    ("qos", 2, "--qos"),
    ("minmemorynode", 10, "--mem"),
    ("gres", 2, "--gres"),
    ("reservationname", 3, "--reservation"),
];

pub fn sbatch(call: &mut Invocation<'_, '_>) -> Output {
    let (typed, rest, _) = typed_parts(call);
    let environment = environment(call, "SBATCH", SBATCH_VARIABLES);
    let body = match (typed.iter().find_map(|draft| draft.value("--wrap")), rest.split_first()) {
        _ if asks_nothing(&typed[0]) => return None,
        (Some(code), _) => Body::Shell(code.to_owned()),
        (None, Some((name, arguments))) => {
            let file = locate(call, name, typed[0].value("--chdir"));
            Body::script(call, Some(&file), arguments)
        }
        (None, None) => Body::script(call, None, &[]),
    };
    let found =
        directives::scan(&body, &Style { prefixes: &["#SBATCH", "#SLURM"], commands: 0, is_pbs: false });
    let mut parts = directive_parts(&found, call.row.into());
    if [&parts[0], &environment, &typed[0]].iter().all(|draft| draft.get("--ignore-pbs").is_none()) {
        parts[0].override_with(&foreign_directives(&body));
    }
    if !call.analysis.spend((parts.len() + typed.len()) * (100 + call.arguments.len() * 20)) {
        return None;
    }
    parts.resize(parts.len().max(typed.len()), Draft::default());
    for (index, part) in parts.iter_mut().enumerate() {
        part.override_with(&environment);
        // The command line's last part also stands for the script's further parts.
        part.override_with(&typed[index.min(typed.len() - 1)]);
    }
    // sbatch goes through the whole command line once beforehand, and these options stay set from that.
    typed.iter().skip(1).rev().for_each(|later| parts[0].inherit(later, CARRIED));
    settle(&mut parts, &environment);
    if asks_nothing(&parts[0]) {
        return None;
    }
    parts[0].fault = parts[0].fault.take().or(refusal(&body, &parts, &rest).map(str::to_owned));
    count_node_file(call, &mut parts);
    submit(call, &parts, found.ignored, false);
    let exports = Exports::all_unless_listed(parts[0].value("--export"));
    let process = job_process(call, parts[0].value("--chdir").unwrap_or("."), "SLURM_SUBMIT_DIR", &exports);
    if parts[0].get("--output").is_none() && parts[0].unread.is_none() {
        parts[0].set("--output", "slurm-%j.out", &Rc::from("the default"));
    }
    write_logs(call, &parts[0], &process);
    body.run(call, &process);
    job_id()
}

/// Each entry of the table is a job, whose options are the `#SCRON` lines since the entry before it.
pub fn scrontab(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let table = if options.has(Role::Dry) { String::new() } else { call.input(&options.operands) };
    let (table, mut found) = (call.analysis.words_in(&table), Directives::default());
    let home = Process::starting_in(&call.analysis.home(&call.process.variables));
    for (line, number) in table.lines().zip(1..) {
        if let Some(rest) = line.strip_prefix("#SCRON") {
            found
                .lines
                .push((directives::words(rest, false).0, format!("line {number} of the table").into()));
        } else if let Some(command) = cron_command(line) {
            let draft = std::mem::take(&mut found).draft(options_of("sbatch"), &take);
            submit(call, std::slice::from_ref(&draft), Vec::new(), false);
            let process = home.in_directory(draft.value("--chdir").unwrap_or("."));
            write_logs(call, &draft, &process);
            Body::Shell(command.to_owned()).run(call, &process);
        }
    }
    account::cron(call)
}

/// `--nodefile` is `--nodelist` with the names in a file.
fn count_node_file(call: &mut Invocation<'_, '_>, parts: &mut [Draft]) {
    for part in parts {
        let Some(file) = part.get("--nodefile").cloned() else { continue };
        let listed = call.input(&[&file.value]);
        let listed = call.analysis.words_in(&listed);
        let names = listed.lines().filter_map(|line| line.split('#').next()).flat_map(str::split_whitespace);
        part.set("--nodelist", &Vec::from_iter(BTreeSet::from_iter(names)).join(","), &file.origin);
    }
}

/// The parts that a lone `:` separates on the command line, the words after the last, and other readings of those.
fn typed_parts(call: &mut Invocation<'_, '_>) -> (Vec<Draft>, Vec<String>, Vec<Vec<String>>) {
    const MOST_PARTS: usize = 128;
    let (mut parts, mut rest) = (Vec::new(), call.arguments.to_vec());
    loop {
        let (options, other_commands) = unlisted::leading(call, call.row.into(), &rest);
        parts.push(command_line(&options));
        match options.rest.split_first() {
            Some((first, later)) if first == ":" && parts.len() < MOST_PARTS => rest = later.to_vec(),
            _ => return (parts, options.rest.to_vec(), other_commands),
        }
    }
}

/// Why sbatch would refuse a request whose options are all well formed.
fn refusal(body: &Body<'_>, parts: &[Draft], operands: &[String]) -> Option<&'static str> {
    let script = body.text().map(|(_, script)| script).filter(|script| !script.begins_unknown());
    let has_dos_lines = matches!(body, Body::Script { script, .. } if script.has_dos_lines);
    match script {
        Some(script) if !script.starts_with("#!") => Some("its script does not start with `#!`"),
        Some(script) if script.contains("\r\n") || has_dos_lines => Some("its script has DOS line ends"),
        _ if matches!(body, Body::Shell(_)) && !operands.is_empty() => {
            Some("it has both a script and `--wrap`")
        }
        _ if parts.len() > 1 && parts.iter().any(|part| part.get("--array").is_some()) => {
            Some("a heterogeneous job cannot be an array")
        }
        _ => None,
    }
}

pub fn srun(call: &mut Invocation<'_, '_>) -> Output {
    let (mut typed, mut commands, mut other_commands) = (Vec::new(), Vec::new(), Vec::new());
    for words in call.arguments.split(|word| word == ":").take(128) {
        let (options, others) = unlisted::leading(call, call.row.into(), words);
        typed.push(command_line(&options));
        commands.push(options.rest.to_vec());
        other_commands.extend(others);
    }
    let mut parts = over_environment(&typed, &environment(call, "SLURM", SRUN_VARIABLES));
    let allocated = ["SLURM_JOB_ID", "SLURM_JOBID"]
        .iter()
        .any(|name| call.analysis.exported(call.process, name).is_some());
    if asks_nothing(&parts[0]) || commands.iter().chain(&other_commands).all(Vec::is_empty) {
        return None;
    }
    if allocated || parts[0].get("--jobid").is_some() {
        call.analysis.start_steps(1);
    } else {
        count_node_file(call, &mut parts);
        submit(call, &parts, Vec::new(), false);
    }
    let process = Exports::all_unless_listed(parts[0].value("--export")).applied(call.process);
    let process = process.in_directory(parts[0].value("--chdir").unwrap_or("."));
    for (outside, inside) in binds_in(parts[0].value("--container-mounts").unwrap_or_default()) {
        call.analysis.bind_mount(call.process, outside, inside);
    }
    write_logs(call, &parts[0], &process);
    let programs = |options: [&str; 2]| {
        let named = options.into_iter().filter_map(|option| parts[0].value(option));
        Vec::from_iter(named.filter(|program| *program != "none").map(|program| vec![program.to_owned()]))
    };
    // These two run beside srun itself, and those of the tasks on the nodes.
    for program in programs(["--prolog", "--epilog"]) {
        call.run(&program, call.process);
    }
    run_commands(call, &programs(["--task-prolog", "--task-epilog"]), &process);
    // As in `srun --pty $SHELL`.
    if parts[0].get("--pty").is_some() && matches!(&commands[0][..], [only] if !text::is_known(only)) {
        panes::prompt_in_job(call);
    }
    run_commands(call, &other_commands, &process);
    run_commands(call, &commands, &process)
}

/// Its command runs where it was typed, and reaches the nodes only through `srun` or another launcher.
pub fn salloc(call: &mut Invocation<'_, '_>) -> Output {
    let (typed, command, other_commands) = typed_parts(call);
    let mut parts = over_environment(&typed, &environment(call, "SALLOC", &[]));
    if asks_nothing(&parts[0]) {
        return None;
    }
    count_node_file(call, &mut parts);
    submit(call, &parts, Vec::new(), false);
    let mut process = call.process.in_directory(parts[0].value("--chdir").unwrap_or("."));
    for (names, mark) in ALLOCATION_VARIABLES {
        names.split(' ').for_each(|name| process.variables.export(&format!("SLURM_{name}"), mark.as_str()));
    }
    process.variables.export("SLURM_SUBMIT_DIR", &call.process.absolute("."));
    run_commands(call, &other_commands, &process);
    // Many sites have salloc open its shell on the first node.
    if command.is_empty() && parts[0].get("--no-shell").is_none() {
        if process.stdin.is_some() {
            return Body::Command(&["sh".to_owned()]).run(call, &process);
        }
        panes::prompt_in_job(call);
    }
    call.run(&command, &process)
}

/// Moves the frame in hand to the nodes of an enclosing `salloc`, if `program` is a launcher.
pub fn enter_allocation(analysis: &mut Analysis<'_>, program: &str) {
    let is_salloc = |(argv, _): (&[String], usize)| path::base_name(&argv[0]) == "salloc";
    if analysis.frame.route.commands().any(is_salloc) && has_trait(path::base_name(program), Trait::Launcher)
    {
        Rc::make_mut(&mut analysis.frame.place).job = true;
    }
}

fn over_environment(typed: &[Draft], environment: &Draft) -> Vec<Draft> {
    let mut parts = vec![environment.clone(); typed.len()];
    parts.iter_mut().zip(typed).for_each(|(part, typed)| part.override_with(typed));
    settle(&mut parts, environment);
    parts
}

pub fn scontrol(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let (verb, words) = options.operands.split_first()?;
    let verb = verb.to_ascii_lowercase();
    match words {
        _ if strings::is_among("help version", &verb) => return None,
        _ if verb.len() < 2 || !"show".starts_with(&verb) => {}
        [what, ..] if what.starts_with("hostl") => return None,
        // This only spells out a list of nodes, and does not ask the controller.
        [what, list @ ..] if what.starts_with("hostn") => {
            let list = list
                .first()
                .map(|list| (*list).to_owned())
                .or_else(|| call.analysis.exported(call.process, "SLURM_JOB_NODELIST"));
            return text::origin(&list?).map(|mark| format!("{mark}\n"));
        }
        _ => {
            super::record_query(call, None);
            return words.first()?.starts_with("job").then(|| format!("{}\n", Mark::Queued));
        }
    }
    let names_job = words.iter().any(|word| word.to_ascii_lowercase().starts_with("job"));
    if verb.is_empty() || !"update".starts_with(&verb) || !names_job {
        // Only the job's ids have no `=`, or one after `job`.
        let is_id = |word: &&str| !word.contains('=') || word.to_ascii_lowercase().starts_with("job");
        let ids = Vec::from_iter(
            words.iter().copied().filter(is_id).filter(|word| !word.eq_ignore_ascii_case("incomplete")),
        );
        match verb.as_str() {
            "requeue" | "requeuehold" => queued::requeue(call, &ids),
            "hold" | "uhold" | "suspend" => cancel::record(call, &ids, false),
            _ => super::record_query(call, None),
        }
        return None;
    }
    let (mut draft, origin) = (Draft::default(), Rc::from("the command line"));
    for (key, value) in words.iter().filter_map(|word| word.split_once('=')) {
        let key = key.to_ascii_lowercase();
        let known = UPDATES.iter().find(|(name, shortest, _)| {
            key.len() >= *shortest && name.starts_with(key.trim_end_matches('+'))
        });
        // An increment is at least its own size.
        if let Some((_, _, option)) = known
            && (value.starts_with(|c| c != '-') || value == "-1")
        {
            set(&mut draft, option, value.trim_start_matches('+'), &origin);
            draft.note_as(option, value, &origin);
        }
    }
    submit(call, &[draft], Vec::new(), true);
    None
}

fn asks_nothing(draft: &Draft) -> bool {
    ["--help", "--usage", "--version", "--test-only"].iter().any(|name| draft.get(name).is_some())
}

fn take(draft: &mut Draft, given: &Given<'_>, origin: &Rc<str>) {
    let name = given.spellings().next_back().unwrap_or_default();
    set(draft, name, given.value.unwrap_or_default(), origin);
    draft.note(given, origin);
}

fn set(draft: &mut Draft, name: &str, value: &str, origin: &Rc<str>) {
    draft.set(name, value, origin);
    let cpus = value.split(',').find_map(|item| item.strip_prefix("cpu")?.strip_prefix(['=', ':']));
    if let ("--tres-per-task", Some(cpus)) = (name, cpus) {
        draft.set("--cpus-per-task", cpus, origin);
    }
}

fn command_line(options: &Options<'_>) -> Draft {
    let mut draft = Draft::default().with_options(options, &take);
    if let Some(first) =
        options.rest.first().filter(|first| !first.has_literal() && first.is_known_but_for(Mark::is_opaque))
    {
        draft.unread = Some(format!("the argument {}", text::show(first)));
    }
    draft
}

fn environment(call: &Invocation<'_, '_>, prefix: &str, own: &[(&str, &str)]) -> Draft {
    let mut draft = Draft::default();
    for (suffix, spellings) in VARIABLES.iter().chain(own) {
        let name = format!("{prefix}_{suffix}");
        // In a job, every `SLURM_` variable has some unknown value.
        let value = call.analysis.exported(call.process, &name).filter(|value| !value.is_empty());
        let Some(value) = value else { continue };
        if prefix == "SLURM" && call.analysis.frame.place.job {
            continue;
        }
        let origin = Rc::from(format!("${name}"));
        spellings.split(' ').for_each(|spelling| draft.note_as(spelling, &value, &origin));
        set(&mut draft, spellings.rsplit(' ').next().unwrap_or_default(), &value, &origin);
    }
    draft
}

/// One draft for each part of the job.
fn directive_parts(found: &Directives, spec: Spec<'_>) -> Vec<Draft> {
    let separates = |(words, _): &(Vec<String>, _)| matches!(&words[..], [word] if strings::is_among("hetjob packjob", &word.to_ascii_lowercase()));
    let part = |lines: &[Line]| {
        // All the words form one list, so a value may stand on the line after its option.
        let (words, origins): (Vec<_>, Vec<_>) = lines
            .iter()
            .flat_map(|(words, origin)| words.iter().map(move |word| (word.clone(), origin)))
            .unzip();
        let options = Options::anywhere(spec, &words);
        let mut draft = Draft::default();
        draft.unread.clone_from(&found.unread);
        draft.fault.clone_from(&found.fault);
        options
            .given
            .iter()
            .for_each(|given| take(&mut draft, given, origins[words.len() - 1 - given.words_after]));
        draft.note_strays(&options.operands);
        draft
    };
    found.lines.split(separates).map(part).collect()
}

/// The `#PBS` and `#BSUB` lines that sbatch obeys too. It gives their times its own meaning.
fn foreign_directives(body: &Body<'_>) -> Draft {
    let scan =
        |prefix, commands| directives::scan(body, &Style { prefixes: &[prefix], commands, is_pbs: false });
    let mut draft = scan("#BSUB", 100).draft(lsf::spec(), &|draft, given, origin| match given.value {
        Some(time) if given.is("-W") => draft.set("--time", time, origin),
        Some(size) if given.is("-M") => draft.set("--mem-per-cpu", size, origin),
        _ => lsf::translate(draft, given, origin),
    });
    draft.override_with(&scan("#PBS", 100).draft(pbs::spec(), &|draft, given, origin| {
        let dialect = if given.is("-t") { Qsub::Torque } else { Qsub::Pbs };
        pbs::Reader::new(dialect, str::to_owned).translate(draft, given, origin);
    }));
    // sbatch passes over what it does not understand in them.
    draft.fault = None;
    draft
}

/// Carries some options into later parts. An option for memory displaces a variable for another form of it.
fn settle(parts: &mut [Draft], environment: &Draft) {
    let mut earlier = &Draft::default();
    for part in parts {
        part.inherit(earlier, CARRIED);
        let given = MEMORY_FORMS.into_iter().filter_map(|name| Some((name, &part.get(name)?.origin)));
        let (variables, options): (Vec<_>, Vec<_>) = given
            .map(|(name, origin)| (name, environment.get(name).is_some_and(|set| set.origin == *origin)))
            .partition(|(_, is_variable)| *is_variable);
        if !options.is_empty() {
            variables.iter().for_each(|(name, _)| part.unset(name));
        }
        earlier = part;
    }
}

/// A bare name is sought in `--chdir`, then in the working directory, then on `PATH`.
fn locate(call: &mut Invocation<'_, '_>, name: &str, directory: Option<&str>) -> String {
    if name.starts_with(['/', '.']) {
        return name.to_owned();
    }
    let moved = directory.map(|directory| path::inside(directory, name));
    let moved = moved.filter(|file| call.analysis.entry_at(call.process, file) == Some(Entry::File));
    moved.or_else(|| call.analysis.on_path(call.process, name)).unwrap_or_else(|| name.to_owned())
}
