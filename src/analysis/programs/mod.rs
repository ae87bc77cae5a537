//! From a command's words to its effects.
//!
//! What each program does is a row in `catalogue/programs/`. The modules here carry out what rows say, and hold the
//! code that rows name for programs which are languages themselves, or whose output matters.

mod account;
mod ansible;
mod archives;
mod catalogue;
mod containers;
mod copiers;
mod credentials;
mod diffs;
mod filters;
mod find;
mod git;
#[cfg(test)]
mod help;
mod interpreters;
mod network;
mod notebooks;
mod operands;
mod options;
mod panes;
mod parallel;
mod permissions;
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
mod sftp;
mod spec;
mod subcommands;
mod terminals;
mod threads;
mod walkers;
mod wrappers;

use std::rc::Rc;

use catalogue::{Entry, Rows};
pub use catalogue::{has_trait, names_with};
pub use options::{Given, Options};
pub use printers::{directory_of, name_of, printf, seconds};
pub use remote::{SHARED_CONNECTION, connect_to};
pub use scripts::run_text;
pub use services::{listen_on, open_tunnel};
pub use terminals::run_typed;
pub use threads::{parallelism, threads_of_each};

use crate::analysis::engine::{Analysis, Process, Scoped, cost};
use crate::analysis::powershell::pwsh;
use crate::analysis::shell;
use crate::analysis::snippets::awk;
use crate::model::effect::{Change, Kind, Place, Removing, Run, Step, Walk};
use crate::model::program::{Prints, Role, Row, Trait};
use crate::model::text::{self, Mark};
use crate::model::{path, strings};

/// What a program prints, where that can be told.
pub type Output = Option<String>;
pub type Handler = fn(&mut Invocation<'_, '_>) -> Output;

/// One program being started.
pub struct Invocation<'i, 'a> {
    pub analysis: &'i mut Analysis<'a>,
    pub process: &'i Process,
    /// The program's base name.
    pub name: &'i str,
    pub arguments: &'i [String],
    /// The row that is being carried out.
    pub row: &'i Row,
}

/// Records a command and all that it does, and returns what it prints.
pub fn run(analysis: &mut Analysis<'_>, argv: &[String], process: &Process) -> String {
    let Some((program, arguments)) = argv.split_first() else { return String::new() };
    let output = analysis.nested(|analysis| {
        schedulers::enter_allocation(analysis, program);
        announce(analysis, argv, process);
        let row = &Row::default();
        Invocation { analysis, process, name: path::base_name(program), arguments, row }.start(program)
    });
    output.unwrap_or_else(|| process.stdin.as_deref().and_then(text::origin).unwrap_or(Mark::Unknown).into())
}

/// Records what `command` would do to `paths`, for a library function that does the same. No program runs.
pub fn act_like(analysis: &mut Analysis<'_>, command: &str, paths: &[String], process: &Process) {
    let (name, options) = command.split_once(' ').unwrap_or((command, ""));
    let options = options.split_whitespace().chain(["--"]).map(str::to_owned);
    act_as(analysis, name, &Vec::from_iter(options.chain(paths.iter().cloned())), process);
}

/// The same for the program `name` with any arguments.
fn act_as(analysis: &mut Analysis<'_>, name: &str, arguments: &[String], process: &Process) {
    if let Some(entry @ (row, _)) = Rows::fitting(&Default::default(), name, arguments).action() {
        Invocation { analysis, process, name, arguments, row }.act(entry);
    }
}

pub fn is_catalogued(name: &str) -> bool {
    catalogue::rows(name).next().is_some()
}

/// Records all that a command would do, for a cmdlet that does the same, and returns what it would print.
pub fn imitate(analysis: &mut Analysis<'_>, argv: &[String], process: &Process) -> String {
    let Some((name, arguments)) = argv.split_first() else { return String::new() };
    let output = Invocation { analysis, process, name, arguments, row: &Row::default() }.start(name);
    output.unwrap_or_else(text::unknown)
}

/// Whether anything is known about what a command does with its words.
pub fn is_described(site: &crate::model::site::Site, argv: &[String]) -> bool {
    /// The shell's own commands, and programs that only report.
    const PLAIN: &str = ". : [ [[ alias break builtin cd command continue declare df echo eval exec exit export false \
        free getopts let local mapfile popd printf ps pushd pwd read readarray readonly return set shift shopt source \
        stat test trap true type typeset ulimit umask uname unset wait wc which";
    let Some((program, arguments)) = argv.split_first() else { return true };
    let describes = |row: &Row| row.acts() || row.prints.is_some() || !row.ends.is_empty();
    strings::is_among(PLAIN, program)
        || crate::analysis::powershell::is_cmdlet(program)
        || Rows::fitting(site, program, arguments).iter().any(describes)
}

/// Whether the first of `words` is far likelier to be a command than the value of an option.
fn is_program(words: &[String]) -> bool {
    let Some((word, arguments)) = words.split_first() else { return false };
    let name = path::base_name(word.split(' ').next().unwrap_or(word));
    let is_script = name.ends_with(".py") || name.ends_with(".sh");
    let interprets = catalogue::rows(name).any(|row| row.language.is_some());
    if is_script || interprets || strings::is_among(shell::Dialect::PROGRAMS, name) {
        // In `--shell bash solve`, what follows is more like a program than a script or an option.
        return arguments
            .first()
            .is_none_or(|next| next.starts_with('-') || next.contains(['.', '/']) || !text::is_known(next));
    }
    // A subcommand stands near the start, and so many words in doubt still take one pass.
    let start = &arguments[..arguments.len().min(16)];
    let acts = |row: &Row| row.acts() && Options::past_verbs(row, start).is_some();
    catalogue::rows(name).any(|row| acts(row) || row.is(Trait::Command)) && !has_trait(word, Trait::Word)
}

/// Puts a command on the route and records that it runs.
pub fn announce(analysis: &mut Analysis<'_>, argv: &[String], process: &Process) {
    analysis.spend(cost::PROGRAM + argv.iter().map(|word| cost::of_text(word.len())).sum::<usize>());
    let name = path::base_name(&argv[0]);
    let subcommand =
        argv.len() - subcommands::global_options(analysis.setting.site, name, &argv[1..]).rest.len();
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

impl<'i> Invocation<'i, '_> {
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
        let rows = Rows::fitting(self.analysis.setting.site, program, self.arguments);
        let (start, prints) = (self.analysis.bookmark(), rows.iter().find_map(|row| row.prints));
        let mut output = match rows.action() {
            Some(entry) => self.act(entry),
            None if prints.is_some() => None,
            None => scripts::execute(self, program).flatten(),
        };
        // These go by what the program has turned out to do, so they come after it.
        if !self.arguments.iter().any(|word| word.starts_with("--help")) {
            threads::record(self, &rows, &start);
            services::record(self, &rows, &start);
            if let Some(row) = rows.iter().find(|row| !row.ends.is_empty()) {
                account::ends(self, &row.ends);
            }
            output = prints.and_then(|prints| self.printed(prints)).or(output);
        }
        let output = account::with_listing(self, &rows, output);
        credentials::with_credentials(self, &rows, &start, output)
    }

    /// Does what a row says that the program does with its words.
    fn act(&mut self, (row, code): Entry<'_>) -> Output {
        let options = Options::past_verbs(row, self.arguments)?;
        let call = &mut Invocation { analysis: self.analysis, row, ..*self };
        if row.runs.is_some() {
            return wrappers::run(call);
        }
        if !row.operands.is_empty() {
            operands::run(call, options);
            return None;
        }
        call.arguments = options.rest;
        match code {
            Some(code) => code(call),
            None if row.language.is_some() => interpreters::run(call),
            None if row.is(Trait::Query) => schedulers::query(call),
            None => {
                let command = row.same_as.each().map(str::to_owned);
                call.run(&Vec::from_iter(command.chain(call.arguments.iter().cloned())), call.process)
            }
        }
    }

    fn printed(&self, prints: Prints) -> Output {
        match prints {
            Prints::Nothing => Some(String::new()),
            Prints::Name => Some(format!("{}\n", Mark::Name)),
            Prints::User => Some(self.analysis.scalar(&Default::default(), "USER")? + "\n"),
            // Of all the ways to count cores, this one goes by those that the process may use.
            Prints::Cores
                if self.is("nproc")
                    && self.arguments.is_empty()
                    && *self.analysis.frame.place == Place::default() =>
            {
                Some(
                    (self.analysis.setting.cores)()
                        .map_or_else(text::all_cores, |cores| format!("{cores}\n")),
                )
            }
            Prints::Cores => Some(text::all_cores()),
            Prints::Jobs => Some(format!("{}\n", Mark::Queued)),
            Prints::Processes => Some(account::processes()),
            Prints::Credential => Some(super::engine::credentials::token()),
            Prints::Variables => credentials::environment(self),
        }
    }

    /// The arguments as the row's options and operands, in any order.
    pub fn options(&self) -> Options<'i> {
        Options::anywhere(self.row, self.arguments)
    }

    /// The value of the first variable that the row lists under `role` and that the program is given.
    pub fn variable(&self, role: Role) -> Option<String> {
        self.row.variables.of(role).find_map(|name| self.analysis.exported(self.process, name))
    }

    /// Whether the program is one of the blank-separated `names`.
    pub fn is(&self, names: &str) -> bool {
        strings::is_among(names, self.name)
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
