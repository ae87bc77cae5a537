//! The agent clients: their payloads, replies, settings files and transcripts.
//!
//! What all clients share stands at this level. What differs is behind [`Adapter`], with one folder a client.

pub mod claude;
pub mod codex;
pub mod payload;
pub mod registration;
pub mod settings;
mod shape;
mod tampering;
pub mod transcript;
pub mod trust;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::guard::Guard;
use crate::host::machine::Machine;
use crate::model::path;
use crate::model::verdict::{self, Finding, Verdict};
use crate::policy::{Policy, Recalled};
use registration::Scope;
use settings::Settings;
use transcript::{Record, Step};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Client {
    /// Claude Code
    #[default]
    Claude,
    /// Codex CLI
    Codex,
}

impl Client {
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];
}

impl std::ops::Deref for Client {
    type Target = dyn Adapter;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
        }
    }
}

/// What a client is called, and where it keeps its settings.
pub struct Layout {
    /// The value of `--client`.
    pub name: &'static str,
    pub title: &'static str,
    /// The programs and npm packages that start it.
    pub programs: &'static str,
    /// Where its settings lie in a home or a project.
    pub directory: &'static str,
    /// The variable that moves the user's settings elsewhere.
    pub home_variable: &'static str,
    /// The user's settings files in that directory. The first takes the hook, in a project too.
    pub user_files: &'static [&'static str],
    pub project_files: &'static [&'static str],
    pub managed_directory: &'static str,
    /// Patterns for the managed settings files in that directory.
    pub managed_files: &'static [&'static str],
    /// The one that takes the hook.
    pub managed_hooks: &'static str,
}

/// The exit code that makes a client refuse the call.
pub const BLOCK: u8 = 2;

#[derive(Debug, Default)]
pub struct Reply {
    pub code: u8,
    pub stdout: String,
    pub stderr: String,
}

/// Everything in which one client differs from another.
pub trait Adapter {
    fn layout(&self) -> &'static Layout;

    /// The reply that has the client ask the user, if it can.
    fn ask(&self, message: &str) -> Option<Reply>;

    /// Whether anyone is there to answer a prompt.
    fn can_ask(&self, _machine: &dyn Machine) -> bool {
        false
    }

    /// Whether a handler can change the environment of the session's commands as it starts.
    fn has_environment_file(&self) -> bool {
        false
    }

    /// For a client that has no such file, the user's settings that give its shells their variables.
    fn shell_settings(&self, _machine: &dyn Machine) -> Option<String> {
        None
    }

    /// The gate's script, if those settings have every Bash of the client's read it.
    fn gate_script(&self, machine: &dyn Machine) -> Option<String> {
        let file = self.shell_settings(machine)?;
        let script = Settings::parse(&file, &machine.read_whole(&file)?).ok()?.gate_script()?.to_owned();
        let uses_bash = machine.variable("SHELL").is_none_or(|shell| path::base_name(&shell) == "bash");
        (uses_bash && machine.entry(&script).is_some()).then_some(script)
    }

    /// The settings entry that starts `words`, of which the first is the program.
    fn handler(&self, scope: Scope, words: &[&str], on_failure: &str) -> Value;

    /// A fault outside `hooks` for which the client drops a user's or a project's file.
    fn bad_key(&self, settings: &Settings) -> Option<String>;

    /// An entry under `hooks`, ours or a neighbour's, for which it drops any file.
    fn bad_handler(&self, settings: &Settings) -> Option<String>;

    /// Whether this option starts the client without its hooks. `read` gives the text of a file.
    fn option_skips_hooks(&self, option: &str, value: &str, read: &dyn Fn(&str) -> Option<String>) -> bool;

    /// The same for a variable, beyond those that move its settings.
    fn variable_skips_hooks(&self, _name: &str, _value: &str) -> bool {
        false
    }

    /// The steps in one record of a session log, if the record is this client's.
    fn transcript_steps(&self, record: &Record<'_>) -> Option<Result<Vec<Step>>>;

    /// A pass is silence. Answering `allow` would skip the user's own permission prompt.
    /// `offer` says how the user can lift a refusal.
    fn reply(&self, findings: &[Finding], offer: &str) -> Reply {
        const CANNOT_ASK: &str =
            "This client cannot ask, so the call is blocked. The user can run it by hand.\n";
        let message = verdict::message(findings);
        match Verdict::of(findings) {
            Verdict::Pass => Reply::default(),
            Verdict::Warn => {
                Reply::output(json!({ "hookEventName": "PreToolUse", "additionalContext": message }))
            }
            Verdict::Ask => self
                .ask(&format!("{message}{offer}"))
                .unwrap_or_else(|| Reply::block(message + CANNOT_ASK + offer)),
            Verdict::Deny => Reply::block(message + offer),
        }
    }

    fn title(&self) -> &'static str {
        self.layout().title
    }

    /// The directory of the user's own settings.
    fn home(&self, machine: &dyn Machine) -> Option<String> {
        let Layout { home_variable, directory, .. } = self.layout();
        let set = |name| machine.variable(name).filter(|value| !value.is_empty());
        set(home_variable).or_else(|| Some(path::inside(&set("HOME")?, directory)))
    }
}

impl Reply {
    fn block(reason: String) -> Self {
        Self { code: BLOCK, stderr: reason, ..Self::default() }
    }

    fn output(fields: Value) -> Self {
        Self { stdout: format!("{}\n", json!({ "hookSpecificOutput": fields })), ..Self::default() }
    }
}

/// The guard that knows every client, and judges each call on its own.
pub fn guard<'a>(policy: &'a Policy, machine: &'a dyn Machine) -> Guard<'a> {
    Guard { policy, machine, clients: &tampering::AllClients, session: Recalled::BLANK, haste: 1 }
}
