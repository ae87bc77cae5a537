//! Claude Code's session logs.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::clients::transcript::{Step, whole};
use crate::model::request::Request;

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
pub fn steps(kind: &str, cwd: Option<String>, message: Option<&str>) -> Result<Vec<Step>> {
    let message = if matches!(kind, "assistant" | "user") { message.unwrap_or("{}") } else { "{}" };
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
