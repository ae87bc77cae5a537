//! Claude Code.

mod defects;
mod layers;
pub mod mods;
pub mod plugin;
pub mod rules;
mod transcript;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::folder::Folder;
use super::layers::{Layer, Layers, Origin};
use super::payload::{Fit, Payload};
use super::registration::{self, Scope};
use super::settings::{self, CLAUDE_MANAGED, DISABLE_ALL_HOOKS, Handler, SAFE_MODES, Settings};
use super::tools::ANALYSED;
use super::transcript::{Record, Step};
use super::{Adapter, GateStart, Layout, Reply, reply, trust};
use crate::host::machine::{Machine, ThisMachine};
use crate::model::strings;

const SHELL_PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";

pub struct Claude;

impl Adapter for Claude {
    fn layout(&self) -> &'static Layout {
        &Layout {
            name: "claude",
            title: "Claude Code",
            programs: "claude claude-code",
            shell_variables: "CLAUDECODE",
            directory: ".claude",
            editor_directories: "",
            moved_by: Some(("CLAUDE_CONFIG_DIR", "")),
            project_directory: ".claude",
            hook_file: "settings.json",
            user_files: &["settings.json"],
            project_files: &["settings.json", "settings.local.json"],
            managed_directory: CLAUDE_MANAGED,
            managed_files: &["managed-settings.json", "managed-settings.d/*.json"],
            managed_hooks: "managed-settings.d/50-stanchion.json",
            switch_files: &[],
            commented_files: "",
            allows_trailing_commas: false,
            events: ["PreToolUse", "SessionStart"],
            is_flat: false,
            timeout: ("timeout", 1),
            transcripts: Some("projects"),
        }
    }

    fn fit(&self, payload: &Payload<'_>) -> Fit {
        let is_own_log = |log: &str| log.contains("/.claude/");
        Fit::marked_by(
            payload.has_any("prompt_id effort context_window") || payload.is("transcript_path", is_own_log),
        )
    }

    fn analysed_tools(&self) -> Vec<&'static str> {
        ANALYSED.split(' ').filter(|tool| *tool != "apply_patch").collect()
    }

    fn ask(&self, message: &str) -> Option<Reply> {
        Some(Reply::json(&reply::decision("ask", message)))
    }

    fn is_attended(&self, machine: &dyn Machine) -> Option<bool> {
        Some(machine.variable("CLAUDE_CODE_SESSION_ATTENDED").as_deref() != Some("0"))
    }

    fn handler(&self, scope: Scope, words: &[&str]) -> Value {
        self.entry(scope, words, "")
    }

    fn guard_handler(&self, scope: Scope, words: &[&str]) -> Value {
        registration::blocking_on_failure(self.entry(scope, words, registration::OR_BLOCK))
    }

    fn trust(&self, scope: Scope, project: &str, _registered: &Settings) -> Result<Option<(String, Value)>> {
        let file = settings::claude_state_file(&ThisMachine).context("HOME is not set")?;
        let trusted =
            json!({ "projects": { trust::claude_project(project): { trust::CLAUDE_TRUSTED: true } } });
        Ok((scope == Scope::Project).then_some((file, trusted)))
    }

    fn trust_advice(&self, scope: Scope) -> Option<&'static str> {
        (scope == Scope::Project).then_some(
            "An interactive Claude Code runs no hook until you trust the folder: add --trust, or accept its dialog.",
        )
    }

    fn gate_start(&self) -> Option<GateStart> {
        Some(GateStart::EnvironmentFile)
    }

    fn bad_key(&self, settings: &Settings) -> Option<String> {
        defects::bad_key(settings)
    }

    fn bad_handler(&self, settings: &Settings) -> Option<String> {
        defects::bad_handler(settings)
    }

    /// A project's `env` has no such power.
    fn switch_off(&self, settings: &Settings, is_of_project: bool) -> Option<String> {
        let env = if is_of_project { None } else { settings.value["env"].as_object() };
        let mut env = env.into_iter().flatten();
        let safe_mode =
            env.find(|(name, value)| settings::is_safe_mode(name, value.to_string().trim_matches('"')));
        let plugin = settings.guard_plugins().find(|(_, is_enabled)| !is_enabled);
        (settings.value[DISABLE_ALL_HOOKS] == true)
            .then(|| DISABLE_ALL_HOOKS.to_owned())
            .or(safe_mode.map(|(name, _)| format!("env.{name}")))
            .or(plugin.map(|(name, _)| format!("enabledPlugins.{name}")))
    }

    fn switch_words(&self) -> &'static str {
        constcat::concat!(DISABLE_ALL_HOOKS, " ", SAFE_MODES)
    }

    fn option_skips_hooks(&self, option: &str, value: &str, read: &dyn Fn(&str) -> Option<String>) -> bool {
        match option {
            "--bare" | "--safe-mode" | "--restricted" => true,
            "--plugin-dir" => mods::is_mod(value, read),
            "--setting-sources" => !value.split(',').any(|source| source.trim() == "user"),
            "--settings" => {
                let given =
                    if value.trim_start().starts_with('{') { Some(value.to_owned()) } else { read(value) };
                let given = given.and_then(|given| Settings::parse("settings.json", &given).ok());
                given.is_some_and(|given| self.switch_off(&given, false).is_some())
            }
            _ => false,
        }
    }

    fn variable_skips_hooks(&self, name: &str, value: &str) -> bool {
        settings::is_safe_mode(name, value) || (name == plugin::DIRECTORIES && !value.is_empty())
    }

    fn layers(&self, folder: &Folder) -> Layers {
        layers::read(folder)
    }

    fn skips(&self, layers: &Layers, layer: &Layer, _handler: Handler<'_>) -> Option<String> {
        layers::skips(layers, layer)
    }

    fn weaknesses(&self, _layers: &Layers, layer: &Layer, handler: Handler<'_>) -> Vec<String> {
        let can_be_wrapped = layer.origin == Origin::Managed && !handler.fields["args"].is_array();
        registration::holding([(can_be_wrapped, format!("a user's {SHELL_PREFIX} can wrap it"))])
    }

    fn handler_variables(&self, layers: &Layers, origin: Origin) -> BTreeMap<String, String> {
        layers::variables(layers, origin)
    }

    fn handler_argv(&self, handler: Handler<'_>, variables: &BTreeMap<String, String>) -> Vec<String> {
        if handler.fields["args"].is_array() {
            let project = variables.get("CLAUDE_PROJECT_DIR").map_or("", String::as_str);
            let words = settings::words(handler.fields);
            return words.iter().map(|word| word.replace("${CLAUDE_PROJECT_DIR}", project)).collect();
        }
        match variables.get(SHELL_PREFIX).filter(|prefix| !prefix.is_empty()) {
            Some(prefix) => registration::in_shell(&format!("{prefix} {}", strings::quote(handler.line()))),
            None => registration::in_shell(handler.line()),
        }
    }

    fn transcript_steps(&self, record: &Record<'_>) -> Option<Result<Vec<Step>>> {
        let steps = || transcript::steps(record.kind, record.cwd.map(str::to_owned), record.message);
        record.payload.or(record.item).is_none().then(steps)
    }
}

impl Claude {
    fn entry(&self, scope: Scope, words: &[&str], on_failure: &str) -> Value {
        match scope {
            // A user can wrap the shell form of any hook in a program of their own, even a managed one.
            Scope::Managed => registration::exec_form(words),
            Scope::User | Scope::Project => registration::shell_form(self.layout(), words, on_failure),
        }
    }
}
