//! From a command's words to its effects, one family of programs to a file.

mod account;
mod archives;
mod catalogue;
mod cloud;
mod containers;
mod copiers;
mod credentials;
mod diffs;
mod environments;
mod files;
mod filters;
mod find;
mod git;
#[cfg(test)]
mod help;
mod interpreters;
mod lustre;
mod mpifileutils;
mod network;
mod options;
mod parallel;
mod printers;
mod readings;
mod remote;
mod repeaters;
mod rounds;
mod rsync;
mod schedulers;
mod scripts;
mod sed;
mod services;
pub mod spec;
mod subcommands;
mod terminals;
mod threads;
mod walkers;
mod wrappers;

use std::rc::Rc;

pub use options::{Given, Options};
pub use printers::{directory_of, name_of, printf, seconds};
pub use schedulers::{names as scheduler_programs, starts_job};
pub use scripts::run_text;
use spec::Role;
pub use threads::parallelism;

use crate::analysis::engine::{Analysis, Process, Scoped, cost};
use crate::analysis::shell;
use crate::model::effect::{Change, Kind, Removing, Run, Step, Walk};
use crate::model::table::rows;
use crate::model::{path, text};

/// What a program prints, where that can be told.
pub type Output = Option<String>;
pub type Handler = fn(&mut Invocation<'_, '_>) -> Output;

/// The programs that need code of their own. The rest are rows in their family's table.
const HANDLERS: &[(&str, Handler)] = constcat::concat_slices!([(&str, Handler)]:
    account::PROGRAMS,
    printers::PROGRAMS,
    filters::PROGRAMS,
    copiers::PROGRAMS,
    archives::PROGRAMS,
    lustre::PROGRAMS,
    mpifileutils::PROGRAMS,
    network::PROGRAMS,
    remote::PROGRAMS,
    repeaters::PROGRAMS,
    terminals::PROGRAMS,
    schedulers::PROGRAMS,
    LONE_PROGRAMS,
);
const LONE_PROGRAMS: &[(&str, Handler)] = &[
    ("find gfind bfs", find::find),
    ("git", git::git),
    ("patch", diffs::apply),
    ("awk gawk mawk nawk", super::snippets::awk),
    (shell::Dialect::PROGRAMS, scripts::shell),
];
/// Each family runs the program if it has a row for it.
const FAMILIES: &[fn(&mut Invocation<'_, '_>) -> Option<Output>] = &[
    wrappers::run,
    walkers::run,
    files::run,
    environments::run,
    cloud::run,
    interpreters::run,
    schedulers::query,
];

/// One program being started.
pub struct Invocation<'i, 'a> {
    pub analysis: &'i mut Analysis<'a>,
    pub process: &'i Process,
    /// The program's base name.
    pub name: &'i str,
    pub arguments: &'i [String],
}

/// Records a command and all that it does, and returns what it prints.
pub fn run(analysis: &mut Analysis<'_>, argv: &[String], process: &Process) -> String {
    let Some((program, arguments)) = argv.split_first() else { return String::new() };
    let output = analysis.nested(|analysis| {
        schedulers::enter_allocation(analysis, program);
        announce(analysis, argv, process);
        Invocation { analysis, process, name: path::base_name(program), arguments }.start(program)
    });
    output.unwrap_or_else(|| process.stdin.as_deref().and_then(text::origin).unwrap_or(text::UNKNOWN).into())
}

/// Records what `command` would do to `paths`, for a library function that does the same. No program runs.
pub fn act_like(analysis: &mut Analysis<'_>, command: &str, paths: &[String], process: &Process) {
    let (name, options) = command.split_once(' ').unwrap_or((command, ""));
    let options = options.split_whitespace().chain(["--"]).map(str::to_owned);
    let arguments: Vec<_> = options.chain(paths.iter().cloned()).collect();
    Invocation { analysis, process, name, arguments: &arguments }.look_up();
}

/// The options of a program that is a row in some family's table.
fn options_of(name: &str) -> Option<spec::Spec<'static>> {
    let tables = [
        wrappers::options_of,
        walkers::options_of,
        files::options_of,
        cloud::options_of,
        interpreters::options_of,
    ];
    tables.iter().find_map(|table| table(name))
}

/// Whether the first of `words` is far likelier to be a command than the value of an option.
fn is_program(words: &[String]) -> bool {
    const WITHOUT_A_ROW: &str = "man whatis whereis type pgrep pkill file stat wc make pytest ruff black flake8 \
        mypy pylint shellcheck sacct squeue sinfo";
    const ALSO_VALUES: &str = "true false yes dir tree install copy gzip bzip2 xz zstd zip tar host id time";
    let Some((word, arguments)) = words.split_first() else { return false };
    let name = path::base_name(word.split(' ').next().unwrap_or(word));
    let is_script = name.ends_with(".py") || name.ends_with(".sh");
    if is_script || interpreters::options_of(name).is_some() || text::is_among(shell::Dialect::PROGRAMS, name)
    {
        // In `--shell bash solve`, what follows is more like a program than a script or an option.
        return arguments
            .first()
            .is_none_or(|next| next.starts_with('-') || next.contains(['.', '/']) || !text::is_known(next));
    }
    let has_row = options_of(name).is_some() || rows!(HANDLERS, name).next().is_some();
    (has_row && !text::is_among(ALSO_VALUES, word)) || text::is_among(WITHOUT_A_ROW, name)
}

/// Puts a command on the route and records that it runs.
pub fn announce(analysis: &mut Analysis<'_>, argv: &[String], process: &Process) {
    analysis.spend(cost::PROGRAM + argv.iter().map(|word| cost::of_text(word.len())).sum::<usize>());
    let name = path::base_name(&argv[0]);
    let subcommand = argv.len() - subcommands::global_options(name, &argv[1..]).rest.len();
    let argv: Rc<[String]> = argv.into();
    let exported = |variable: &str| Some((variable.to_owned(), analysis.exported(process, variable)?));
    let own = process.variables.iter().map(|(variable, _)| variable);
    let environment = if Run::is_agent(name) { own.filter_map(exported).collect() } else { Vec::new() };
    analysis.frame.on_path = analysis.is_found_as_at_start(process, &argv[0]);
    analysis.frame.route = analysis.frame.route.then(Step::Command(Rc::clone(&argv), subcommand));
    analysis.emit(Kind::Run(Run {
        argv,
        subcommand,
        directories: Rc::clone(&process.directories),
        environment,
    }));
}

impl<'a> Scoped<'a> for Invocation<'_, 'a> {
    fn analysis(&mut self) -> &mut Analysis<'a> {
        self.analysis
    }
}

impl Invocation<'_, '_> {
    fn start(&mut self, program: &str) -> Output {
        if !text::is_known(self.name) {
            self.analysis.unreadable("a command whose name is unknown", self.name);
            // As in `$SUDO rm ...`: with the variable empty, the next word is the command.
            if text::is_unset(program) {
                self.run(self.arguments, self.process);
            }
            return None;
        }
        let installed = !program.contains('/') || path::parent(program).ends_with("bin");
        if !installed && let Some(output) = scripts::execute(self, program) {
            return output;
        }
        if self.arguments.first().is_some_and(|first| first == "--help" || first == "--version") {
            return None;
        }
        if let Some(output) = wrappers::declared(self) {
            return output;
        }
        let start = self.analysis.bookmark();
        let output = self.look_up().or_else(|| scripts::execute(self, program)).flatten();
        // These go by what the program has turned out to do, so they come after it.
        if !self.arguments.iter().any(|word| word.starts_with("--help")) {
            threads::note(self, program, &start);
            services::note(self, &start);
        }
        let output = account::note(self, output);
        credentials::note(self, &start, output)
    }

    /// Runs the program if some table has it.
    fn look_up(&mut self) -> Option<Output> {
        match rows!(HANDLERS, self.name).next() {
            Some((_, handler)) => Some(handler(self)),
            None => FAMILIES.iter().find_map(|family| family(self)),
        }
    }

    /// Whether the program is one of the blank-separated `names`.
    pub fn is(&self, names: &str) -> bool {
        text::is_among(names, self.name)
    }

    pub fn run(&mut self, argv: &[String], process: &Process) -> Output {
        Some(run(self.analysis, argv, process))
    }

    pub fn shell(&mut self, code: &str, process: &Process) -> Output {
        Some(self.analysis.nested(|analysis| shell::run(analysis, code, process, &[])))
    }

    pub fn read(&mut self, path: &str) {
        if path != "-" {
            self.analysis.read(self.process, path);
        }
    }

    /// Reads `paths`, or standard input if there are none, and returns their text.
    pub fn input(&mut self, paths: &[&str]) -> String {
        let mut whole = String::new();
        for path in if paths.is_empty() { &["-"] } else { paths } {
            self.read(path);
            let more = self.analysis.output_of(self.process, path);
            if self.analysis.afford(whole.len() + more.len()) {
                whole += &more;
            }
        }
        whole
    }

    pub fn write(&mut self, path: &str, change: Change) {
        if path != "-" {
            self.analysis.write(self.process, path, change);
        }
    }

    pub fn walk(&mut self, path: &str, walk: &Walk) {
        self.analysis.walk(self.process, path, walk, true);
    }

    pub fn delete(&mut self, path: &str, how: Removing) {
        self.analysis.delete(self.process, path, how);
    }

    /// Records the files that options with the roles `Reads` and `Writes` name.
    pub fn option_files(&mut self, options: &Options<'_>) {
        options.values(Role::Reads).for_each(|path| self.read(path));
        options.values(Role::Writes).for_each(|path| self.write(path, Change::unknown()));
    }
}
