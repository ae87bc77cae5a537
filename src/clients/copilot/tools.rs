//! The tools of Copilot CLI, under both of its sets of names, and those of VS Code.

use serde_json::{Value, json};

use crate::clients::settings::items;
use crate::clients::tools::{DIRECTORY, Tool, split_at_wildcard, tool};
use crate::model::strings;

const FILE: &[(&str, &str)] = &[
    ("path", "file_path"),
    ("filePath", "file_path"),
    ("file_text", "content"),
    ("old_str", "old_string"),
    ("new_str", "new_string"),
    ("oldString", "old_string"),
    ("newString", "new_string"),
    ("code", "new_string"),
    ("insert_text", "new_string"),
    ("replacements", "edits"),
];

pub const TOOLS: &[Tool] = &[
    tool("Bash bash run_in_terminal runInTerminal runTerminalCommand send_to_terminal", "Bash", &[]),
    tool("write_bash", "Monitor", &[("input", "command")]).adjusted(keys_as_text),
    tool("create_and_run_task", "Bash", &[("workspaceFolder", DIRECTORY)]).adjusted(task_as_command),
    tool("Read view read_file view_image read_notebook_cell_output", "Read", FILE),
    tool("Write create create_file createFile edit_notebook_file", "Write", FILE),
    tool("insert_edit_into_file", "Edit", FILE).adjusted(insertion),
    tool("Edit edit str_replace_editor replace_string_in_file", "Edit", FILE).adjusted(kind_of_edit),
    tool("multi_replace_string_in_file", "MultiEdit", FILE),
    tool("apply_patch", "apply_patch", &[("input", "command"), ("patch", "command")]).adjusted(kind_of_edit),
    tool("create_directory", "MakeDirectory", &[("dirPath", "file_path")]),
    tool("Grep grep rg", "Grep", &[]),
    tool("grep_search", "Grep", &[("query", "pattern"), ("includePattern", "glob")])
        .adjusted(start_of_search),
    tool("Glob glob", "Glob", &[]),
    tool("file_search", "Glob", &[("query", "pattern")]),
    tool("list_dir", "List", &[]),
    tool("fetch_webpage", "WebFetch", &[]),
    tool("web_search", "WebSearch", &[]),
];

/// An edit may be a bare patch, and the tool of some models says in `command` what it does.
fn kind_of_edit(input: &mut Value) -> Option<&'static str> {
    if input.is_string() {
        *input = json!({ "command": input.take() });
        return Some("apply_patch");
    }
    let kind = match input["command"].as_str()? {
        "view" => "Read",
        "create" => "Write",
        "insert" => insertion(input)?,
        "str_replace" => "Edit",
        _ => return None,
    };
    input["command"].take();
    Some(kind)
}

/// An insertion is an edit whose place is not known, so it replaces something that no text holds.
fn insertion(input: &mut Value) -> Option<&'static str> {
    input.as_object_mut()?.insert("old_string".to_owned(), "\0".into());
    Some("Edit")
}

fn keys_as_text(input: &mut Value) -> Option<&'static str> {
    input["input"] = input["input"].as_str()?.replace("{enter}", "\n").into();
    None
}

/// An absolute `includePattern` says where the search starts.
fn start_of_search(input: &mut Value) -> Option<&'static str> {
    let glob = input["includePattern"].as_str().filter(|glob| glob.starts_with('/'))?.to_owned();
    let (start, rest) = split_at_wildcard(&glob).unzip();
    input["path"] = start.unwrap_or(&glob).into();
    input["includePattern"] = rest.into();
    None
}

fn task_as_command(input: &mut Value) -> Option<&'static str> {
    // For a shell, VS Code quotes only the arguments that hold a blank.
    let is_literal = |word: &str| input["task"]["type"] == "process" || word.contains(' ');
    let spelt = |word: &str| if is_literal(word) { strings::quote(word) } else { word.to_owned() };
    let arguments = items(&input["task"]["args"]).iter().filter_map(Value::as_str).map(spelt);
    let words = Vec::from_iter([input["task"]["command"].as_str()?.to_owned()].into_iter().chain(arguments));
    input["command"] = words.join(" ").into();
    None
}
