//! GitHub Copilot CLI, as measured in 1.0.102, and Copilot in VS Code, as documented.
//!
//! Both read the same hook files, so one registration and one reply must suit both. The CLI reads a reply's
//! top-level fields and drops stderr. VS Code reads stderr and `hookSpecificOutput`.

mod tools;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::folder::Folder;
use super::layers::{Layer, Layers, Origin};
use super::payload::{Envelope, Fit, Payload};
use super::registration::{self, Scope};
use super::settings::{DISABLE_ALL_HOOKS, Handler, Settings, words};
use super::tools::{ANALYSED, Tool};
use super::transcript::{Record, Step};
use super::{Adapter, Client, Layout, Reply, reply};
use crate::host::machine::{Machine, ThisMachine, real_path};
use crate::model::{path, strings};

/// The files of a project in which `disableAllHooks` stops the user's hooks too, highest precedence first.
const PROJECT_SWITCHES: [&str; 4] = [
    ".github/copilot/settings.local.json",
    ".github/copilot/settings.json",
    ".claude/settings.local.json",
    ".claude/settings.json",
];

pub struct Copilot;

impl Adapter for Copilot {
    fn layout(&self) -> &'static Layout {
        &Layout {
            name: "copilot",
            title: "Copilot",
            programs: "copilot",
            shell_variables: "COPILOT_AGENT_SESSION_ID",
            directory: ".copilot",
            editor_directories: ".vscode-server .config/Code",
            moved_by: Some(("COPILOT_HOME", "")),
            project_directory: ".github",
            hook_file: "hooks/stanchion.json",
            user_files: &["hooks/stanchion.json", "hooks/*.json", "settings.json"],
            project_files: &["hooks/*.json", "copilot/settings.local.json", "copilot/settings.json"],
            managed_directory: "/etc/github-copilot",
            managed_files: &["policy.d/*.json"],
            managed_hooks: "policy.d/50-stanchion.json",
            switch_files: &[
                "**/.vscode/settings.json",
                "~/.config/Code/User/settings.json",
                "~/.vscode-server/data/Machine/settings.json",
            ],
            commented_files: "settings.json settings.local.json config.json",
            allows_trailing_commas: true,
            events: ["PreToolUse", "SessionStart"],
            is_flat: true,
            timeout: ("timeoutSec", 1),
            transcripts: Some("session-state"),
        }
    }

    /// Of the clients that send Claude Code's event, only these two and Qwen Code give the time.
    fn fit(&self, payload: &Payload<'_>) -> Fit {
        let is_own_tool = |name: &str| match name {
            "Grep" | "Glob" => payload.input_has("paths"),
            _ => !strings::is_among(ANALYSED, name) && Tool::find(tools::TOOLS, name).is_some(),
        };
        Fit::marked_by(
            payload.has("toolName")
                || (payload.has("timestamp") && payload.has("tool_name") && !payload.has("permission_mode"))
                || payload.is("tool_name", is_own_tool),
        )
    }

    fn envelope<'p>(&self, payload: &Payload<'p>) -> Result<Option<Envelope<'p>>> {
        if !payload.has("toolName") {
            return payload.usual_envelope("PreToolUse");
        }
        let call = Envelope {
            tool: payload.required("toolName")?,
            input: payload.raw("toolArgs"),
            session: payload.text("sessionId")?,
            cwd: payload.text("cwd")?,
            project: None,
        };
        Ok((!payload.has_any("toolResult error")).then_some(call))
    }

    fn tools(&self) -> &'static [Tool] {
        tools::TOOLS
    }

    fn warn(&self, message: &str) -> Reply {
        Reply::json(&in_both_places(reply::context("PreToolUse", message)))
    }

    fn ask(&self, message: &str) -> Option<Reply> {
        Some(Reply::json(&in_both_places(reply::decision("ask", message))))
    }

    /// After an exit code of 2, the CLI drops the reason if `hookSpecificOutput` is there too.
    fn refuse(&self, message: String) -> Reply {
        let output = json!({ "permissionDecision": "deny", "permissionDecisionReason": message });
        Reply::block(message).with_json(&output)
    }

    fn is_attended(&self, _machine: &dyn Machine) -> Option<bool> {
        None
    }

    fn briefing(&self, text: String) -> String {
        format!("{}\n", in_both_places(reply::context("SessionStart", &text)))
    }

    fn handler(&self, scope: Scope, words: &[&str]) -> Value {
        for_scope(scope, registration::shell_form(self.layout(), words, ""))
    }

    fn guard_handler(&self, scope: Scope, words: &[&str]) -> Value {
        for_scope(scope, registration::shell_form(self.layout(), words, registration::OR_BLOCK))
    }

    fn trust(&self, scope: Scope, project: &str, _registered: &Settings) -> Result<Option<(String, Value)>> {
        let file = state_file().context("HOME is not set")?;
        Ok((scope == Scope::Project).then(|| (file, json!({ "trustedFolders": [project] }))))
    }

    fn trust_advice(&self, scope: Scope) -> Option<&'static str> {
        (scope == Scope::Project)
            .then_some("Copilot skips a project's hook until you trust the folder: add --trust.")
    }

    fn switch_off(&self, settings: &Settings, _is_of_project: bool) -> Option<String> {
        const LOCATIONS: &str = "chat.hookFilesLocations";
        let is_ours =
            |place: &str| [".copilot/hooks", ".github/hooks"].iter().any(|ours| place.contains(ours));
        let mut places = settings.value[LOCATIONS].as_object().into_iter().flatten();
        let switches = [
            (DISABLE_ALL_HOOKS, settings.value[DISABLE_ALL_HOOKS] == true),
            ("chat.useHooks", settings.value["chat.useHooks"] == false),
            (LOCATIONS, places.any(|(place, is_on)| is_ours(place) && is_on == false)),
        ];
        switches.into_iter().find(|(_, is_off)| *is_off).map(|(key, _)| key.to_owned())
    }

    fn switch_words(&self) -> &'static str {
        "chat.useHooks chat.hookFilesLocations"
    }

    fn option_skips_hooks(&self, option: &str, _value: &str, _read: &dyn Fn(&str) -> Option<String>) -> bool {
        option == "--config-dir"
    }

    fn layers(&self, folder: &Folder) -> Layers {
        let mut layers = Layers::of_layout(Client::Copilot, &[&folder.root]);
        layers.require_root_for_managed();
        layers.state = Settings::read_or_empty(Client::Copilot, &state_file().unwrap_or_default());
        let holds_folder = |top: &&str| path::is_within(&folder.cwd, &real_path(&ThisMachine, top));
        let is_trusted = ThisMachine.variable("COPILOT_ALLOW_ALL").as_deref() == Some("true")
            || layers.state.strings("/trustedFolders").iter().any(holds_folder);
        let of_claude = PROJECT_SWITCHES.iter().filter(|name| name.starts_with(".claude"));
        let of_claude = of_claude.filter_map(|name| {
            Layer::read(Client::Copilot, Origin::Project, path::inside(&folder.root, name))
        });
        for mut layer in of_claude.filter(|layer| !layer.settings.value[DISABLE_ALL_HOOKS].is_null()) {
            // A hook in such a file is Claude Code's, and no sign that Copilot is meant to have one.
            layer.settings.value = json!({ DISABLE_ALL_HOOKS: layer.settings.value[DISABLE_ALL_HOOKS] });
            layers.all.push(layer);
        }
        layers.all.sort_by_key(|layer| layer.origin);
        layers.trusted_if(is_trusted)
    }

    fn skips(&self, layers: &Layers, layer: &Layer, handler: Handler<'_>) -> Option<String> {
        if layer.origin == Origin::Managed
            && handler.fields["bash"].is_null()
            && handler.fields["exec"].is_null()
        {
            return Some(
                "a managed hook needs `bash` or `exec`, and without one every call is refused".to_owned(),
            );
        }
        let sets_switch = |other: &&Layer| {
            other.settings.value[DISABLE_ALL_HOOKS].is_boolean()
                && PROJECT_SWITCHES.iter().any(|name| other.file.ends_with(name))
        };
        let setter = if layer.origin == Origin::Managed {
            None
        } else {
            layers.from(Origin::Project).find(sets_switch)
        };
        let disabler =
            setter.into_iter().chain([layer]).find(|file| file.settings.value[DISABLE_ALL_HOOKS] == true)?;
        Some(format!("`{DISABLE_ALL_HOOKS}` is set in {}", disabler.file))
    }

    fn handler_argv(&self, handler: Handler<'_>, _variables: &BTreeMap<String, String>) -> Vec<String> {
        if handler.fields["exec"].is_string() {
            words(handler.fields)
        } else {
            registration::in_shell(handler.line())
        }
    }

    fn transcript_steps(&self, record: &Record<'_>) -> Option<Result<Vec<Step>>> {
        let step: fn(&Value) -> Option<Step> = match record.kind {
            "session.start" | "session.resume" => |data| Step::directory(&data["context"]["cwd"]),
            "session.context_changed" => |data| Step::directory(&data["cwd"]),
            "tool.execution_start" => |data| {
                Some(Step::call(Client::Copilot, &data["toolCallId"], &data["toolName"], &data["arguments"]))
            },
            "tool.execution_complete" => {
                |data| Some(Step::result(&data["toolCallId"], data["success"] == false))
            }
            _ => return None,
        };
        let data = serde_json::from_str(record.data?).context("`data` is damaged");
        Some(data.map(|data| Vec::from_iter(step(&data))))
    }
}

/// The CLI and VS Code both take `command`, except that the CLI does not in a managed file.
fn for_scope(scope: Scope, mut handler: Value) -> Value {
    if scope == Scope::Managed
        && let Some(line) = handler.as_object_mut().and_then(|fields| fields.shift_remove("command"))
    {
        handler["bash"] = line;
    }
    handler
}

/// Claude Code's form, with its fields repeated at the top.
fn in_both_places(mut output: Value) -> Value {
    let fields = output["hookSpecificOutput"].as_object().cloned().unwrap_or_default();
    for (key, value) in fields.into_iter().filter(|(key, _)| key != "hookEventName") {
        output[key] = value;
    }
    output
}

/// Where the CLI keeps the folders that the user trusts.
fn state_file() -> Option<String> {
    Some(path::inside(&Copilot.home(&ThisMachine)?, "config.json"))
}
