//! Cursor. It needs an account, so all of this follows its documentation and its users' reports.
//!
//! It does not enforce an `ask`, and takes an empty reply for a failure.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::folder::Folder;
use super::layers::Layers;
use super::payload::{Envelope, Fit, Payload};
use super::registration::{self, Scope};
use super::settings::items;
use super::tools::{DIRECTORY, Tool, tool};
use super::transcript::{Record, Step};
use super::{Adapter, Client, Layout, Reply};
use crate::model::path;

const FILE: &[(&str, &str)] = &[
    ("path", "file_path"),
    ("target_file", "file_path"),
    ("target_notebook", "file_path"),
    ("contents", "content"),
];
const SEARCH: &[(&str, &str)] =
    &[("file_path", "path"), ("target_directory", "path"), ("glob_pattern", "pattern")];
const TOOLS: &[Tool] = &[
    tool("Shell", "Bash", &[("cwd", DIRECTORY), ("working_directory", DIRECTORY)]).adjusted(without_blanks),
    tool("Read ReadFile", "Read", FILE),
    tool("Write EditNotebook", "Write", FILE),
    tool("Edit StrReplace", "Edit", FILE),
    tool("Delete", "Delete", FILE),
    tool("ApplyPatch", "apply_patch", &[("patch", "command"), ("input", "command")]).adjusted(bare_patch),
    tool("Grep rg", "Grep", SEARCH),
    tool("Glob", "Glob", SEARCH),
    tool("LS List", "List", SEARCH),
];
const CALL_EVENTS: &str = "preToolUse beforeMCPExecution beforeShellExecution beforeReadFile";
const MANAGED: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/Cursor" } else { "/etc/cursor" };

pub struct Cursor;

impl Adapter for Cursor {
    fn layout(&self) -> &'static Layout {
        &Layout {
            name: "cursor",
            title: "Cursor",
            programs: "cursor-agent cursor",
            shell_variables: "CURSOR_AGENT",
            directory: ".cursor",
            editor_directories: ".cursor-server",
            moved_by: None,
            project_directory: ".cursor",
            hook_file: "hooks.json",
            user_files: &["hooks.json"],
            project_files: &["hooks.json"],
            managed_directory: MANAGED,
            managed_files: &["hooks.json"],
            managed_hooks: "hooks.json",
            switch_files: &[],
            commented_files: "hooks.json",
            allows_trailing_commas: false,
            events: ["preToolUse", "sessionStart"],
            is_flat: true,
            timeout: ("timeout", 1),
            transcripts: Some("projects"),
        }
    }

    fn fit(&self, payload: &Payload<'_>) -> Fit {
        let has_own_event = payload.has("hook_event_name") && payload.is_event(CALL_EVENTS);
        // Other agents send `preToolUse` too, with tools of their own.
        let has_own_tool = payload.is("tool_name", |name| Tool::find(TOOLS, name).is_some());
        let is_own_call = has_own_event && (has_own_tool || !payload.is_event("preToolUse"));
        Fit::certain_if(payload.has_any("cursor_version workspace_roots") || is_own_call)
    }

    fn envelope<'p>(&self, payload: &Payload<'p>) -> Result<Option<Envelope<'p>>> {
        // These two events have no tool, and their fields stand at the top.
        let at_top = |tool: &str| -> Result<_> {
            let cwd = payload.text("cwd")?;
            Ok(Some(Envelope {
                tool: tool.to_owned(),
                input: Some(payload.json),
                session: None,
                cwd,
                project: None,
            }))
        };
        let call = match payload.text("hook_event_name")?.as_deref() {
            Some("beforeShellExecution") => at_top("Shell")?,
            Some("beforeReadFile") => at_top("Read")?,
            _ => payload.usual_envelope("preToolUse PreToolUse beforeMCPExecution")?,
        };
        let Some(call) = call else { return Ok(None) };
        let roots: Vec<String> = serde_json::from_str(payload.raw("workspace_roots").unwrap_or("[]"))
            .context("bad `workspace_roots`")?;
        let around =
            roots.iter().find(|root| call.cwd.as_ref().is_some_and(|cwd| path::is_within(cwd, root)));
        let session = payload.text("conversation_id")?.or(call.session.clone());
        Ok(Some(Envelope { session, project: around.or(roots.first()).cloned(), ..call }))
    }

    fn tools(&self) -> &'static [Tool] {
        TOOLS
    }

    fn shell_tool(&self) -> &'static str {
        "Shell"
    }

    fn pass(&self) -> Reply {
        Reply::json(&json!({}))
    }

    fn warn(&self, message: &str) -> Reply {
        Reply::json(&json!({ "additional_context": message }))
    }

    fn refuse(&self, message: String) -> Reply {
        let output = json!({ "permission": "deny", "agent_message": message, "user_message": message });
        Reply::block(message).with_json(&output)
    }

    fn briefing(&self, text: String) -> String {
        self.warn(&text).stdout
    }

    fn guard_handler(&self, _scope: Scope, words: &[&str]) -> Value {
        let mut handler = registration::shell_form(self.layout(), words, registration::OR_BLOCK);
        handler["failClosed"] = true.into();
        handler
    }

    fn trust_advice(&self, scope: Scope) -> Option<&'static str> {
        (scope == Scope::Project)
            .then_some("Cursor skips a project's hook until you trust the workspace in Cursor.")
    }

    fn layers(&self, folder: &Folder) -> Layers {
        // Nothing on disk says which workspaces it trusts, so a project's own code is never tried.
        Layers::of_layout(Client::Cursor, &[&folder.cwd])
    }

    /// Its logs have neither ids nor results.
    fn transcript_steps(&self, record: &Record<'_>) -> Option<Result<Vec<Step>>> {
        if !record.kind.is_empty() {
            return None;
        }
        let message = record.message?;
        let steps = |message: Value| {
            let calls = items(&message["content"]).iter().filter(|block| block["type"] == "tool_use");
            let both = |(index, block): (usize, &Value)| {
                let id = format!("{:?} {index}", record.place).into();
                [Step::call(Client::Cursor, &id, &block["name"], &block["input"]), Step::result(&id, false)]
            };
            calls.enumerate().flat_map(both).collect()
        };
        Some(serde_json::from_str(message).map(steps).context("`message` is damaged"))
    }
}

/// Of its two names for the directory, it may send one empty.
fn without_blanks(input: &mut Value) -> Option<&'static str> {
    input.as_object_mut()?.retain(|key, value| key == "command" || value != "");
    None
}

fn bare_patch(input: &mut Value) -> Option<&'static str> {
    if input.is_string() {
        *input = json!({ "command": input.take() });
    }
    None
}
