//! Qwen Code, a fork of Gemini CLI that sends Claude Code's event. Its payloads are measured against 0.24.4.

use anyhow::Result;
use serde_json::Value;

use super::folder::Folder;
use super::layers::Layers;
use super::payload::{Fit, Payload};
use super::settings::{DISABLE_ALL_HOOKS, Settings, items};
use super::tools::{DIRECTORY, Tool, tool};
use super::transcript::{Record, Step};
use super::{Adapter, Client, Layout};
use crate::model::strings;

const TOOLS: &[Tool] = &[
    tool("run_shell_command monitor", "Bash", &[("dir_path", DIRECTORY), ("directory", DIRECTORY)]),
    tool("read_file", "Read", &[("absolute_path", "file_path")]),
    tool("read_many_files", "ReadMany", &[]),
    tool("write_file", "Write", &[]),
    tool("edit replace", "Edit", &[]),
    tool("notebook_edit", "NotebookEdit", &[]),
    tool("grep_search search_file_content", "Grep", &[]),
    tool("glob", "Glob", &[]),
    tool("list_directory", "List", &[]),
];
/// The names that no other client sends under this event.
const OWN_TOOLS: &str = "run_shell_command read_many_files write_file edit replace glob list_directory";

pub struct Qwen;

impl Adapter for Qwen {
    fn layout(&self) -> &'static Layout {
        &Layout {
            name: "qwen",
            title: "Qwen Code",
            programs: "qwen qwen-code",
            shell_variables: "QWEN_CODE",
            directory: ".qwen",
            editor_directories: "",
            moved_by: None,
            project_directory: ".qwen",
            hook_file: "settings.json",
            user_files: &["settings.json"],
            project_files: &["settings.json"],
            managed_directory: "/etc/qwen-code",
            managed_files: &["settings.json"],
            managed_hooks: "settings.json",
            switch_files: &[],
            commented_files: "settings.json",
            allows_trailing_commas: false,
            events: ["PreToolUse", "SessionStart"],
            is_flat: false,
            timeout: ("timeout", 1),
            transcripts: Some("projects"),
        }
    }

    fn fit(&self, payload: &Payload<'_>) -> Fit {
        // VS Code has two tools of the same names, with other fields.
        let is_own_tool = |name: &str| match name {
            "read_file" => payload.input_has("file_path"),
            "grep_search" => payload.input_has("pattern"),
            _ => strings::is_among(OWN_TOOLS, name),
        };
        let has_marks =
            payload.has("tool_call_id") && payload.has("permission_mode") && payload.has("timestamp");
        let is_bare = !payload.has("timestamp") || payload.has("transcript_path");
        Fit::certain_if(has_marks || (is_bare && payload.is("tool_name", is_own_tool)))
    }

    fn tools(&self) -> &'static [Tool] {
        TOOLS
    }

    fn switch_off(&self, settings: &Settings, _is_of_project: bool) -> Option<String> {
        (settings.value[DISABLE_ALL_HOOKS] == true).then(|| DISABLE_ALL_HOOKS.to_owned())
    }

    fn option_skips_hooks(&self, option: &str, _value: &str, _read: &dyn Fn(&str) -> Option<String>) -> bool {
        matches!(option, "--bare" | "--safe-mode")
    }

    fn layers(&self, folder: &Folder) -> Layers {
        Layers::of_layout(Client::Qwen, &[&folder.cwd])
    }

    fn transcript_steps(&self, record: &Record<'_>) -> Option<Result<Vec<Step>>> {
        let message = record.message.filter(|message| message.contains("\"parts\""))?;
        let message: Value = serde_json::from_str(message).ok()?;
        let step = |part: &Value| match (part.get("functionCall"), part.get("functionResponse")) {
            (Some(call), _) => Some(Step::call(Client::Qwen, &call["id"], &call["name"], &call["args"])),
            (_, Some(result)) => Some(Step::result(&result["id"], !result["response"]["error"].is_null())),
            _ => None,
        };
        let directory = record.cwd.map(|cwd| Step::Directory(cwd.to_owned()));
        Some(Ok(directory.into_iter().chain(items(message.get("parts")?).iter().filter_map(step)).collect()))
    }
}
