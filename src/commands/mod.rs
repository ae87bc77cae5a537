//! What people and clients run. One definition of each flag yields the help, the man page and the completions.

mod allow;
mod backstop;
mod connect;
mod doctor;
mod explain;
mod form;
mod gate;
mod hook;
mod install;
mod launch;
mod log;
pub mod policy;
mod recording;
mod replay;
mod report;
mod session;
mod style;
mod survey;
mod tally;
mod ticket;
mod usage;
mod watch;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::host::machine::{Machine, ThisMachine};
use crate::model::strings;
use crate::policy::Policy;
use crate::records::audit;

/// Keeps coding agents from harming a shared HPC cluster
#[derive(Parser)]
#[command(name = "stanchion", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str =
    "Exit codes: 0 fine, 1 a finding or a failed check, 2 wrong usage or unreadable input.

Examples:
  stanchion install                       Register the hook for your user
  stanchion explain 'find / -name x'      See what a command would do
  stanchion policy init > policy.toml     Draft a policy for this cluster
  stanchion replay --policy policy.toml   See what it would have stopped
  stanchion doctor                        Prove that the hook is live";

// The help lists them in this order, which is the one in which a newcomer needs them.
#[derive(Subcommand)]
enum Command {
    Install(install::Install),
    Doctor(doctor::Doctor),
    Explain(explain::Explain),
    Connect(connect::Connect),
    Log(log::Log),
    Allow(allow::Allow),
    Usage(usage::Usage),
    Survey(survey::Survey),
    /// Draft, import, check, apply, print and export policies
    #[command(subcommand)]
    Policy(policy::PolicyCommand),
    Replay(replay::Replay),
    Report(report::Report),
    Launch(launch::Launch),
    Gate(gate::Gate),
    Disconnect(connect::Disconnect),
    Uninstall(install::Uninstall),
    Hook(hook::Hook),
    /// Measure what agents have started on this login node, until none of it is left
    #[command(hide = true)]
    Watch,
    #[command(hide = true)]
    Far(connect::far::Far),
    /// Print shell completions
    #[command(
        after_help = "Example:\n  stanchion completions bash > ~/.local/share/bash-completion/completions/stanchion"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = "Example:\n  stanchion man | man -l -")]
    Man,
}

#[derive(clap::Args, Default)]
pub struct PolicyFiles {
    /// Use exactly this policy file, and discover none. Repeatable; the first is the base
    #[arg(long, value_name = "FILE")]
    policy: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum Status {
    Fine = 0,
    Finding = 1,
    Unusable = 2,
    Refused = 3,
    /// As a shell says that there is no such command.
    NotFound = 127,
}

impl Status {
    fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::Fine }
    }
}

impl PolicyFiles {
    /// The policy for a call that starts in `cwd`.
    fn load(&self, cwd: &str) -> Result<Policy> {
        Ok(Policy::load(&self.policy)?.in_project(&project_of(cwd)))
    }
}

fn project_of(cwd: &str) -> String {
    let named = ThisMachine.variable("CLAUDE_PROJECT_DIR").filter(|root| root.starts_with('/'));
    named.map_or_else(|| cwd.to_owned(), |root| crate::model::path::normalize(&root))
}

pub fn main() -> u8 {
    gate::signals::take_over();
    let arguments: Vec<OsString> = std::env::args_os().collect();
    if let Some(stand_in) = gate::StandIn::of(&arguments) {
        stand_in.run()
    } else if arguments.get(1).is_some_and(|command| command == "hook") {
        hook::main(&arguments[1..])
    } else {
        run_command(arguments)
    }
}

/// Out of line, so that the hook does not pay for this function's stack.
#[cold]
fn run_command(arguments: Vec<OsString>) -> u8 {
    // Large enough for any verdict to be reached before a closed pipe is noticed, so that its exit code holds.
    const BUFFER: usize = 1 << 20;
    start_diagnostics(false);
    let command = Cli::parse_from(arguments).command;
    let mut out = io::BufWriter::with_capacity(BUFFER, anstream::stdout());
    let (result, flushed) = (command.run(&mut out), out.flush());
    let is_closed = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    let error = match (result, flushed) {
        (Err(error), _) if error.downcast_ref().is_some_and(is_closed) => return Status::Fine as u8,
        (Err(error), _) => error,
        (_, Err(error)) if !is_closed(&error) => error.into(),
        (Ok(status), _) => return status as u8,
    };
    let _ = writeln!(io::stderr(), "stanchion: {}", strings::printable(&format!("{error:#}")));
    Status::Unusable as u8
}

impl Command {
    fn run(self, out: &mut dyn Write) -> Result<Status> {
        let mut generated = Vec::new();
        match self {
            Self::Hook(_) => anyhow::bail!("`hook` must be the first argument"),
            Self::Gate(gate) => return gate.run(out),
            Self::Usage(usage) => return usage.run(out),
            Self::Allow(allow) => return allow.run(out),
            Self::Explain(explain) => return explain.run(out),
            Self::Policy(policy) => return policy.run(out),
            Self::Replay(replay) => return replay.run(out),
            Self::Report(report) => return report.run(out),
            Self::Install(install) => return install.run(out),
            Self::Uninstall(uninstall) => return uninstall.run(out),
            Self::Connect(connect) => return connect.run(out),
            Self::Disconnect(disconnect) => return disconnect.run(out),
            Self::Survey(survey) => return survey.run(out),
            Self::Watch => return watch::run(),
            Self::Far(far) => return far.run(out),
            Self::Log(log) => return log.run(out),
            Self::Doctor(doctor) => return doctor.run(out),
            Self::Launch(launch) => return launch.run(out),
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut Cli::command(), "stanchion", &mut generated)
            }
            Self::Man => write_manual(&mut generated)?,
        }
        out.write_all(&generated)?;
        Ok(Status::Fine)
    }
}

/// One page, with a section for each command.
fn write_manual(page: &mut Vec<u8>) -> io::Result<()> {
    let mut top = Cli::command().disable_help_subcommand(true);
    top.build();
    let manual = clap_mangen::Man::new(top.clone());
    manual.render_title(page)?;
    manual.render_name_section(page)?;
    manual.render_synopsis_section(page)?;
    let shown = top.get_subcommands().filter(|command| !command.is_hide_set());
    let commands = shown.flat_map(|command| std::iter::once(command).chain(command.get_subcommands()));
    for command in std::iter::once(&top).chain(commands) {
        let title = command.get_bin_name().map_or("DESCRIPTION".to_owned(), str::to_uppercase);
        let help = command.clone().term_width(72).render_long_help().to_string().replace('\\', "\\e");
        writeln!(page, ".SH \"{title}\"\n.nf\n\\&{}\n.fi", help.trim_end().replace('\n', "\n\\&"))?;
    }
    Ok(())
}

/// `STANCHION_LOG=debug` switches diagnostics on. The client reads the hook's streams, so the hook's go to a file.
fn start_diagnostics(is_hook: bool) {
    use std::os::unix::fs::OpenOptionsExt;

    let Some(level) =
        ThisMachine.variable("STANCHION_LOG").and_then(|level| level.parse::<tracing::Level>().ok())
    else {
        return;
    };
    let subscriber = tracing_subscriber::fmt().with_max_level(level).log_internal_errors(false);
    if !is_hook {
        return subscriber.with_writer(io::stderr).init();
    }
    let file = audit::directory().and_then(|directory| {
        std::fs::create_dir_all(&directory).ok()?;
        let mut options = std::fs::File::options();
        options
            .append(true)
            .create(true)
            .mode(0o600)
            .custom_flags(libc::O_NONBLOCK)
            .open(directory.join("diagnostics.log"))
            .ok()
    });
    if let Some(file) = file {
        subscriber.with_writer(std::sync::Mutex::new(file)).init();
    }
}

/// `--since`: an age such as `7d`, or a date or time in UTC.
fn parse_since(text: &str) -> Result<std::time::SystemTime, String> {
    let time = if text.len() == 10 { &format!("{text}T00:00:00") } else { text };
    let by_age = || std::time::SystemTime::now().checked_sub(humantime::parse_duration(text).ok()?);
    let since =
        humantime::parse_rfc3339_weak(time).ok().or_else(by_age).map(|time| time.max(std::time::UNIX_EPOCH));
    since.ok_or_else(|| "write an age such as 7d or 12h, or a date such as 2026-11-30".to_owned())
}
