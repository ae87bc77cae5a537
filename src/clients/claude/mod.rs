//! Claude Code.

mod defects;
pub mod rules;
mod transcript;

use anyhow::Result;
use serde_json::{Value, json};

use super::registration::{self, Scope};
use super::settings::{self, CLAUDE_MANAGED, Settings};
use super::transcript::{Record, Step};
use super::{Adapter, Layout, Reply};
use crate::host::machine::Machine;

pub struct Claude;

impl Adapter for Claude {
    fn layout(&self) -> &'static Layout {
        &Layout {
            name: "claude",
            title: "Claude Code",
            programs: "claude claude-code",
            directory: ".claude",
            home_variable: "CLAUDE_CONFIG_DIR",
            user_files: &["settings.json"],
            project_files: &["settings.json", "settings.local.json"],
            managed_directory: CLAUDE_MANAGED,
            managed_files: &["managed-settings.json", "managed-settings.d/*.json"],
            managed_hooks: "managed-settings.d/50-stanchion.json",
        }
    }

    fn ask(&self, message: &str) -> Option<Reply> {
        Some(Reply::output(json!({
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask",
            "permissionDecisionReason": message,
        })))
    }

    fn can_ask(&self, machine: &dyn Machine) -> bool {
        machine.variable("CLAUDE_CODE_SESSION_ATTENDED").as_deref() != Some("0")
    }

    fn has_environment_file(&self) -> bool {
        true
    }

    fn handler(&self, scope: Scope, words: &[&str], on_failure: &str) -> Value {
        match scope {
            // A user can wrap the shell form of any hook in a program of their own, even a managed one.
            Scope::Managed => registration::exec_form(words),
            Scope::User | Scope::Project => registration::shell_form(words, on_failure),
        }
    }

    fn bad_key(&self, settings: &Settings) -> Option<String> {
        defects::bad_key(settings)
    }

    fn bad_handler(&self, settings: &Settings) -> Option<String> {
        defects::bad_handler(settings)
    }

    fn option_skips_hooks(&self, option: &str, value: &str, read: &dyn Fn(&str) -> Option<String>) -> bool {
        match option {
            "--bare" | "--safe-mode" | "--restricted" => true,
            "--setting-sources" => !value.split(',').any(|source| source.trim() == "user"),
            "--settings" => {
                let given =
                    if value.trim_start().starts_with('{') { Some(value.to_owned()) } else { read(value) };
                let given = given.and_then(|given| Settings::parse("settings.json", &given).ok());
                given.is_some_and(|given| given.switch_off(true).is_some())
            }
            _ => false,
        }
    }

    fn variable_skips_hooks(&self, name: &str, value: &str) -> bool {
        settings::is_safe_mode(name, value)
    }

    fn transcript_steps(&self, record: &Record<'_>) -> Option<Result<Vec<Step>>> {
        let steps = || transcript::steps(record.kind, record.cwd.map(str::to_owned), record.message);
        record.payload.is_none().then(steps)
    }
}
