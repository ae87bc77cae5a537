//! Codex CLI. Its settings tables are measured against 0.177.3.

pub mod patch;
mod transcript;
pub mod trust;

use anyhow::Result;
use serde_json::Value;

use super::registration::{self, Scope};
use super::settings::Settings;
use super::shape::{Shape, invalid_entry, is_one_of, misfit};
use super::transcript::{Record, Step};
use super::{Adapter, Layout, Reply};
use crate::host::machine::Machine;
use crate::model::text::is_among;

const HANDLER: &Shape = &[
    (|kind| is_one_of("command prompt agent mcp_tool", kind), "type"),
    (Value::is_u64, "timeout"),
    (Value::is_boolean, "async"),
];

pub struct Codex;

impl Adapter for Codex {
    fn layout(&self) -> &'static Layout {
        &Layout {
            name: "codex",
            title: "Codex",
            programs: "codex",
            directory: ".codex",
            home_variable: "CODEX_HOME",
            user_files: &["hooks.json", "config.toml"],
            project_files: &["hooks.json", "config.toml"],
            managed_directory: "/etc/codex",
            managed_files: &["*.toml"],
            managed_hooks: "requirements.toml",
        }
    }

    /// Codex runs the call after an `ask`.
    fn ask(&self, _message: &str) -> Option<Reply> {
        None
    }

    fn shell_settings(&self, machine: &dyn Machine) -> Option<String> {
        Some(format!("{}/config.toml", self.home(machine)?))
    }

    fn handler(&self, _scope: Scope, words: &[&str], on_failure: &str) -> Value {
        registration::shell_form(words, on_failure)
    }

    fn bad_key(&self, settings: &Settings) -> Option<String> {
        if settings.is_toml {
            return None;
        }
        if settings.has_bom {
            return Some("it starts with a byte order mark".to_owned());
        }
        let key = settings.value.as_object()?.keys().find(|key| !is_among("hooks description", key))?;
        Some(format!("`{key}` is not a key of hooks.json"))
    }

    fn bad_handler(&self, settings: &Settings) -> Option<String> {
        invalid_entry(
            settings,
            |event| event.starts_with(char::is_uppercase),
            |matcher| matcher.is_string() || matcher.is_null(),
            |handler| misfit(HANDLER, handler).is_none(),
        )
    }

    fn option_skips_hooks(&self, option: &str, value: &str, _read: &dyn Fn(&str) -> Option<String>) -> bool {
        match option {
            "--disable" => value.ends_with("hooks"),
            "-c" | "--config" => value.replace(' ', "").ends_with("hooks=false"),
            "--ignore-user-config" => true,
            _ => false,
        }
    }

    fn transcript_steps(&self, record: &Record<'_>) -> Option<Result<Vec<Step>>> {
        Some(transcript::steps(record.kind, record.payload?))
    }
}
