//! Gemini CLI, as measured in 0.72.0.
//!
//! It ignores Claude Code's JSON, hangs on an `ask` when nobody is there, and runs no hook at all in a folder that
//! the user has declined to trust.

mod gate;
mod transcript;
mod trust;

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::folder::Folder;
use super::layers::{Layer, Layers, Origin};
use super::payload::{Fit, Payload};
use super::registration::{self, Scope};
use super::settings::{Handler, Settings};
use super::tools::{DIRECTORY, Tool, tool};
use super::transcript::{Record, Step};
use super::{Adapter, Client, Layout, Reply, reply};
use crate::host::machine::{Machine, ThisMachine};

const TOOLS: &[Tool] = &[
    tool("run_shell_command", "Bash", &[("dir_path", DIRECTORY)]),
    tool("read_file", "Read", &[("absolute_path", "file_path")]).adjusted(without_at_signs),
    tool("read_many_files", "ReadMany", &[("include", "paths")]).adjusted(without_at_signs),
    tool("write_file", "Write", &[]).adjusted(without_at_signs),
    tool("replace", "Edit", &[("allow_multiple", "replace_all")]).adjusted(replace),
    tool(
        "grep_search search_file_content",
        "Grep",
        &[("dir_path", "path"), ("include", "glob"), ("include_pattern", "glob")],
    )
    .adjusted(without_at_signs),
    tool("glob", "Glob", &[("dir_path", "path")]).adjusted(without_at_signs),
    tool("list_directory", "List", &[("dir_path", "path")]).adjusted(without_at_signs),
    tool("web_fetch", "WebFetch", &[]),
    tool("google_web_search", "WebSearch", &[]),
];
const ENABLED: &str = "/hooksConfig/enabled";
const DISABLED: &str = "/hooksConfig/disabled";
const SYSTEM_PATH: &str = "GEMINI_CLI_SYSTEM_SETTINGS_PATH";
const MANAGED: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/GeminiCli" } else { "/etc/gemini-cli" };

pub struct Gemini;

impl Adapter for Gemini {
    fn layout(&self) -> &'static Layout {
        &Layout {
            name: "gemini",
            title: "Gemini CLI",
            programs: "gemini gemini-cli",
            shell_variables: "GEMINI_CLI",
            directory: ".gemini",
            editor_directories: "",
            moved_by: Some(("GEMINI_CLI_HOME", "/.gemini")),
            project_directory: ".gemini",
            hook_file: "settings.json",
            user_files: &["settings.json"],
            project_files: &["settings.json"],
            managed_directory: MANAGED,
            managed_files: &["settings.json"],
            managed_hooks: "settings.json",
            switch_files: &["**/.gemini/trustedFolders.json", "~/.gemini/.env"],
            commented_files: "settings.json trustedFolders.json",
            allows_trailing_commas: false,
            events: ["BeforeTool", "SessionStart"],
            is_flat: false,
            timeout: ("timeout", 1000),
            transcripts: Some("tmp"),
        }
    }

    fn fit(&self, payload: &Payload<'_>) -> Fit {
        Fit::certain_if(payload.is("hook_event_name", |event| event == "BeforeTool"))
    }

    fn tools(&self) -> &'static [Tool] {
        TOOLS
    }

    fn shell_tool(&self) -> &'static str {
        "run_shell_command"
    }

    /// Before a call, it takes no text for the agent. The user sees this.
    fn warn(&self, message: &str) -> Reply {
        let mut output = reply::context("BeforeTool", message);
        output["systemMessage"] = message.into();
        Reply::json(&output)
    }

    fn briefing(&self, text: String) -> String {
        format!("{}\n", reply::context("SessionStart", &text))
    }

    fn guard_handler(&self, _scope: Scope, words: &[&str]) -> Value {
        registration::shell_form(self.layout(), words, registration::OR_BLOCK_ALOUD)
    }

    /// Without this, a user or a project can switch the system's hooks off too.
    fn managed_extra(&self) -> Option<(&'static str, Value)> {
        Some(("settings.json", json!({ "hooksConfig": { "enabled": true } })))
    }

    fn trust(&self, scope: Scope, project: &str, _registered: &Settings) -> Result<Option<(String, Value)>> {
        let file = trust::file().context("HOME is not set")?;
        Ok((scope == Scope::Project).then(|| (file, json!({ project: "TRUST_FOLDER" }))))
    }

    fn trust_advice(&self, scope: Scope) -> Option<&'static str> {
        Some(match scope {
            Scope::Project => "Gemini CLI skips a project's hook until you trust the folder: add --trust.",
            Scope::User | Scope::Managed => "Gemini CLI runs no hook in a folder that you decline to trust.",
        })
    }

    fn shell_settings(&self, machine: &dyn Machine) -> Option<String> {
        gate::file(machine)
    }

    fn gate_obstacle(&self) -> Option<&'static str> {
        gate::obstacle()
    }

    fn gate_script(&self, machine: &dyn Machine) -> Option<String> {
        gate::inherited(machine)
    }

    fn gate_script_in(&self, folder: &Folder) -> Option<Result<String>> {
        Some(gate::script_in(folder))
    }

    fn bad_key(&self, settings: &Settings) -> Option<String> {
        settings.has_bom.then(|| "it starts with a byte order mark".to_owned())
    }

    fn switch_off(&self, settings: &Settings, _is_of_project: bool) -> Option<String> {
        let names_us =
            |name: &&str| name.contains("stanchion") || settings.guards().any(|ours| name_of(ours) == *name);
        if settings.at(ENABLED) == false {
            Some("hooksConfig.enabled".to_owned())
        } else if settings.strings(DISABLED).iter().any(names_us) {
            Some("hooksConfig.disabled".to_owned())
        } else {
            trust::distrusted(settings)
        }
    }

    fn switch_words(&self) -> &'static str {
        "hooksConfig DO_NOT_TRUST"
    }

    fn variable_skips_hooks(&self, name: &str, value: &str) -> bool {
        name == SYSTEM_PATH || name == trust::FILE_VARIABLE || trust::by_variable(name, value) == Some(false)
    }

    fn layers(&self, folder: &Folder) -> Layers {
        let mut layers = Layers::of_layout(Client::Gemini, &[&folder.cwd]);
        if let Some(file) = ThisMachine.variable(SYSTEM_PATH).filter(|file| !file.is_empty()) {
            layers.ignore(Origin::Managed, "GEMINI_CLI_SYSTEM_SETTINGS_PATH names another file");
            layers.all.splice(..0, Layer::read(Client::Gemini, Origin::Managed, file));
        }
        layers.require_root_for_managed();
        let is_trusted = trust::is_trusted(&layers, &folder.cwd);
        if is_trusted == Some(false) {
            for origin in [Origin::Managed, Origin::User] {
                layers.ignore(origin, "no hook runs in a folder that you have declined to trust");
            }
        }
        layers.trusted_if(is_trusted == Some(true))
    }

    fn skips(&self, layers: &Layers, _layer: &Layer, handler: Handler<'_>) -> Option<String> {
        if let Some(setter) = layers.setter(ENABLED).filter(|setter| setter.settings.at(ENABLED) == false) {
            return Some(format!("`hooksConfig.enabled` is false in {}", setter.file));
        }
        let lister =
            layers.loaded().find(|layer| layer.settings.strings(DISABLED).contains(&name_of(handler)));
        lister.map(|layer| format!("`hooksConfig.disabled` lists it in {}", layer.file))
    }

    fn weaknesses(&self, layers: &Layers, layer: &Layer, handler: Handler<'_>) -> Vec<String> {
        let is_unpinned = layer.origin == Origin::Managed && layers.managed(ENABLED) != true;
        let faults = [
            (is_unpinned, "a user's `hooksConfig.enabled` switches it off"),
            (handler.line().ends_with(registration::OR_BLOCK), "the call runs if the hook fails in silence"),
        ];
        registration::holding(faults)
    }

    fn transcript_steps(&self, record: &Record<'_>) -> Option<Result<Vec<Step>>> {
        record.tool_calls.map(transcript::steps)
    }

    fn transcript_directory(&self, log: &Path) -> Option<String> {
        transcript::directory(log)
    }
}

/// Gemini CLI drops the `@` with which people mention a file.
fn without_at_signs(input: &mut Value) -> Option<&'static str> {
    for field in ["file_path", "absolute_path", "dir_path"] {
        if let Some(Value::String(path)) = input.get_mut(field)
            && let Some(bare) = path.strip_prefix('@')
        {
            *path = bare.trim_start_matches('/').to_owned();
        }
    }
    None
}

/// Unless it creates the file, `replace` looks all over the workspace for a relative path that it does not find.
fn replace(input: &mut Value) -> Option<&'static str> {
    without_at_signs(input);
    let is_relative = input["file_path"].as_str().is_some_and(|path| !path.starts_with('/'));
    (is_relative && input["old_string"] != "").then_some("EditByEnding")
}

/// The name by which `hooksConfig.disabled` knows a handler.
fn name_of(handler: Handler<'_>) -> &str {
    handler.fields["name"].as_str().unwrap_or(handler.line())
}
