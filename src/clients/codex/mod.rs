//! Codex CLI. Its settings tables are measured against 0.177.3. It runs the call after an `ask`.

mod layers;
mod transcript;
mod trust;

use anyhow::Result;
use serde_json::Value;

use super::folder::Folder;
use super::layers::{Layer, Layers, Origin};
use super::payload::{Fit, Payload};
use super::registration::{self, Scope};
use super::settings::{Handler, Settings};
use super::shape::{Shape, invalid_entry, is_one_of, misfit};
use super::transcript::{Record, Step};
use super::{Adapter, Layout};
use crate::host::child;
use crate::host::machine::Machine;
use crate::model::path;
use crate::model::strings::is_among;

const HOME_VARIABLE: &str = "CODEX_HOME";
/// The oldest release that is known to give the hook a call's `workdir`. Up to 0.153, none did.
const OLDEST_MINOR: u32 = 177;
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
            shell_variables: "CODEX_THREAD_ID",
            directory: ".codex",
            editor_directories: "",
            moved_by: Some((HOME_VARIABLE, "")),
            project_directory: ".codex",
            hook_file: "hooks.json",
            user_files: &["hooks.json", "config.toml"],
            project_files: &["hooks.json", "config.toml"],
            managed_directory: "/etc/codex",
            managed_files: &["*.toml"],
            managed_hooks: "requirements.toml",
            switch_files: &[],
            commented_files: "",
            allows_trailing_commas: false,
            events: ["PreToolUse", "SessionStart"],
            is_flat: false,
            timeout: ("timeout", 1),
            transcripts: Some("sessions"),
        }
    }

    fn fit(&self, payload: &Payload<'_>) -> Fit {
        let is_own_patch =
            payload.is("tool_name", |tool| tool == "apply_patch") && payload.input_has("command");
        Fit::marked_by(payload.has("turn_id") || is_own_patch)
    }

    fn analysed_tools(&self) -> Vec<&'static str> {
        vec!["apply_patch"]
    }

    fn guard_handler(&self, _scope: Scope, words: &[&str]) -> Value {
        registration::blocking_on_failure(registration::shell_form(
            self.layout(),
            words,
            registration::OR_BLOCK,
        ))
    }

    fn trust(&self, scope: Scope, project: &str, registered: &Settings) -> Result<Option<(String, Value)>> {
        trust::record(scope, project, registered).map(Some)
    }

    fn trust_key(&self, scope: Scope, project: &str, handler: Handler<'_>) -> Option<String> {
        if !self.layout().events.contains(&handler.event) {
            return None;
        }
        Some(trust::codex_identity(&trust::hooks_file(scope, project)?, handler).0)
    }

    fn trust_advice(&self, scope: Scope) -> Option<&'static str> {
        (scope != Scope::Managed)
            .then_some("Codex skips a hook until you trust it: add --trust, or use /hooks in Codex.")
    }

    fn shell_settings(&self, machine: &dyn Machine) -> Option<String> {
        Some(format!("{}/config.toml", self.home(machine)?))
    }

    fn gate_script(&self, machine: &dyn Machine) -> Option<String> {
        let file = self.shell_settings(machine)?;
        let script = Settings::parse(&file, &machine.read_whole(&file)?).ok()?.gate_script()?.to_owned();
        let uses_bash = machine.variable("SHELL").is_none_or(|shell| path::base_name(&shell) == "bash");
        (uses_bash && machine.entry(&script).is_some()).then_some(script)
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

    fn switch_off(&self, settings: &Settings, _is_of_project: bool) -> Option<String> {
        let switch =
            ["hooks", "codex_hooks"].into_iter().find(|key| settings.value["features"][key] == false);
        switch.map(|key| format!("features.{key}"))
    }

    fn option_skips_hooks(&self, option: &str, value: &str, _read: &dyn Fn(&str) -> Option<String>) -> bool {
        match option {
            "--disable" => value.ends_with("hooks"),
            "-c" | "--config" => value.replace(' ', "").ends_with("hooks=false"),
            "--ignore-user-config" => true,
            _ => false,
        }
    }

    fn layers(&self, folder: &Folder) -> Layers {
        layers::read(folder)
    }

    fn skips(&self, layers: &Layers, layer: &Layer, handler: Handler<'_>) -> Option<String> {
        layers::skips(layers, layer, handler)
    }

    fn weaknesses(&self, layers: &Layers, layer: &Layer, _handler: Handler<'_>) -> Vec<String> {
        let is_unpinned = layer.origin == Origin::Managed && layers.managed("/features/hooks") != true;
        let printed = child::output(&["codex", "--version"]).unwrap_or_default();
        let minor =
            printed.split_once(" 0.").and_then(|(_, rest)| rest.split('.').next()?.parse::<u32>().ok());
        registration::holding([
            (is_unpinned, "`codex --disable hooks` switches it off"),
            (
                minor.is_some_and(|minor| minor < OLDEST_MINOR),
                "a Codex older than 0.177 may not say in which directory a command runs, so upgrade it",
            ),
        ])
    }

    fn transcript_steps(&self, record: &Record<'_>) -> Option<Result<Vec<Step>>> {
        match record.item {
            Some(item) => Some(transcript::headless_steps(record, item)),
            None => Some(transcript::steps(record.kind, record.payload?)),
        }
    }
}
