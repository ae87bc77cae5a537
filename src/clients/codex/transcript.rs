//! Codex's session logs.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::clients::settings::items;
use crate::clients::transcript::{Record, Step};
use crate::model::request::Request;
use crate::model::strings;

/// A record of Codex's. A direct call and its completed item share an id; a call from JavaScript has only the item.
pub fn steps(kind: &str, payload: &str) -> Result<Vec<Step>> {
    let payload: Value = serde_json::from_str(payload)?;
    let string = |value: &Value| value.as_str().map(str::to_owned);
    let item = &payload["item"];
    let (id, request, directory) = match (kind, payload["type"].as_str(), payload["name"].as_str()) {
        ("session_meta" | "turn_context", ..) => {
            return Ok(Vec::from_iter(string(&payload["cwd"]).map(Step::Directory)));
        }
        (_, Some("function_call"), Some("exec_command" | "shell" | "shell_command")) => {
            let arguments: Value = serde_json::from_str(payload["arguments"].as_str().unwrap_or_default())?;
            let command = arguments.get("cmd").unwrap_or(&arguments["command"]);
            (&payload["call_id"], shell(command)?, string(&arguments["workdir"]))
        }
        (_, Some("custom_tool_call"), Some("apply_patch")) => {
            let patch = Request::shell(string(&payload["input"]).context("a patch without text")?);
            (&payload["call_id"], Request { tool: "apply_patch".to_owned(), ..patch }, None)
        }
        (_, Some("item_completed"), _) if item["type"] == "CommandExecution" => {
            let url = item["cwd"].as_str().map(|url| url.trim_start_matches("file://"));
            let directory =
                url.map(|url| percent_encoding::percent_decode_str(url).decode_utf8_lossy().into_owned());
            (&item["id"], shell(&item["command"])?, directory)
        }
        _ => return Ok(Vec::new()),
    };
    let id = string(id).unwrap_or_default();
    let call = Step::Call { id: id.clone(), request: Ok(Box::new(request)), directory };
    Ok(vec![call, Step::Result { id, failed: false, in_session_directory: false }])
}

/// A line of `codex exec --json`. It names no directory, and its ids start afresh in each log.
pub fn headless_steps(record: &Record<'_>, item: &str) -> Result<Vec<Step>> {
    let item: Value = serde_json::from_str(item)?;
    let request = match (record.kind, item["type"].as_str()) {
        ("item.completed", Some("command_execution")) => {
            let words = item["command"].as_str().and_then(shlex::split);
            let starts_shell = matches!(words.as_deref(), Some([shell, _, _]) if shell.ends_with("sh"));
            shell(&if starts_shell { words.into() } else { item["command"].clone() })?
        }
        ("item.completed", Some("file_change")) => {
            let header = |change: &Value| {
                let verb = if change["kind"] == "delete" { "Delete" } else { "Update" };
                format!("*** {verb} File: {}\n", change["path"].as_str().unwrap_or_default())
            };
            let patch = Request::shell(items(&item["changes"]).iter().map(header).collect());
            Request { tool: "apply_patch".to_owned(), ..patch }
        }
        _ => return Ok(Vec::new()),
    };
    let id = format!("{}:{}", record.place.0, record.place.1);
    let call = Step::Call { id: id.clone(), request: Ok(Box::new(request)), directory: None };
    Ok(vec![call, Step::Result { id, failed: item["status"] == "failed", in_session_directory: false }])
}

/// From a command line, or from the words that start a shell on one.
fn shell(command: &Value) -> Result<Request> {
    let words: Option<Vec<_>> =
        command.as_array().and_then(|words| words.iter().map(Value::as_str).collect());
    Ok(Request::shell(match words.as_deref() {
        Some([shell, "-c" | "-lc", line]) if shell.ends_with("sh") => (*line).to_owned(),
        Some(words) => words.iter().map(|word| strings::quote(word)).collect::<Vec<_>>().join(" "),
        None => command.as_str().context("a call without a command")?.to_owned(),
    }))
}
