//! One record of a client's session log, as the steps that bear on tool calls.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::payload::Request;
use crate::text;

pub enum Step {
    /// The session is now here.
    Directory(String),
    /// `directory` is the call's own, where it names one.
    Call {
        id: String,
        request: Result<Box<Request>>,
        directory: Option<String>,
    },
    Result {
        id: String,
        failed: bool,
        in_session_directory: bool,
    },
}

#[derive(Deserialize)]
struct Message<'m> {
    #[serde(borrow)]
    content: Option<&'m RawValue>,
}

#[derive(Deserialize)]
struct Block<'b> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(alias = "tool_use_id", default)]
    id: String,
    #[serde(default)]
    name: String,
    #[serde(borrow)]
    input: Option<&'b RawValue>,
    is_error: Option<bool>,
}

/// A record of Claude Code's. Its `cwd` holds after its results, and before its calls.
pub fn claude(kind: &str, cwd: Option<String>, message: Option<&str>) -> Result<Vec<Step>> {
    let message = message.filter(|_| matches!(kind, "assistant" | "user")).unwrap_or("{}");
    let content = serde_json::from_str::<Message<'_>>(message).ok().context("`message` is damaged")?.content;
    let blocks = content.map(RawValue::get).filter(|content| content.starts_with('[')).unwrap_or("[]");
    let blocks: Vec<Block<'_>> = serde_json::from_str(blocks).ok().context("`message.content` is damaged")?;
    let of_kind = |kind: &'static str| blocks.iter().filter(move |block| block.kind == kind);
    let results = of_kind("tool_result").map(|block| Step::Result {
        id: block.id.clone(),
        failed: block.is_error == Some(true),
        in_session_directory: true,
    });
    let calls = of_kind("tool_use").map(|block| Step::Call {
        id: block.id.clone(),
        request: Request::parse(&block.name, block.input.map(RawValue::get)).and_then(whole),
        directory: None,
    });
    Ok(results.chain(cwd.map(Step::Directory)).chain(calls).collect())
}

/// The client never shows the hook a call that lacks a field.
fn whole(request: Request) -> Result<Box<Request>> {
    request.call("/").map(|_| Box::new(request))
}

/// A record of Codex's. A direct call and its completed item share an id; a call from JavaScript has only the item.
pub fn codex(kind: &str, payload: &str) -> Result<Vec<Step>> {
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

/// From a command line, or from the words that start a shell on one.
fn shell(command: &Value) -> Result<Request> {
    let words: Option<Vec<_>> =
        command.as_array().and_then(|words| words.iter().map(Value::as_str).collect());
    Ok(Request::shell(match words.as_deref() {
        Some([shell, "-c" | "-lc", line]) if shell.ends_with("sh") => (*line).to_owned(),
        Some(words) => words.iter().map(|word| text::quote(word)).collect::<Vec<_>>().join(" "),
        None => command.as_str().context("a call without a command")?.to_owned(),
    }))
}
