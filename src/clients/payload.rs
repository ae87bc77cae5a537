//! From a client's JSON to a [`ToolCall`].

use std::io::Read;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::codex::patch;
use crate::model::call::{Operation, Replacement, ToolCall};
use crate::model::json;
use crate::model::limits::{self, Exceeded};
use crate::model::request::{Input, Request};
use crate::model::text;

/// The tools that run a command or touch files. Any other's input is never looked at.
pub const ANALYSED: &str = "Bash Monitor Read Write Edit MultiEdit NotebookEdit Glob Grep apply_patch";

/// What the hook is sent. Unknown fields are ignored.
#[derive(Deserialize)]
pub struct Payload<'p> {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub cwd: Option<String>,
    tool_name: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'p RawValue>,
}

/// Reads all of a payload's text.
pub fn read(input: impl Read) -> Result<String> {
    let mut bytes = Vec::with_capacity(8 << 10);
    input.take(limits::PAYLOAD as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limits::PAYLOAD, Exceeded::Payload);
    let text = String::from_utf8(bytes).context("it is not UTF-8 text")?;
    Ok(json::without_lone_surrogates(&text).into_owned())
}

impl<'p> Payload<'p> {
    pub fn parse(json: &'p str) -> Result<Self> {
        let json = json.trim_start_matches('\u{FEFF}').trim();
        ensure!(!json.is_empty(), "it is empty");
        ensure!(json.starts_with('{'), "it is not a JSON object");
        Ok(serde_json::from_str(json)?)
    }

    /// The call that is about to be made, unless this is some other event.
    pub fn request(&self) -> Result<Option<Request>> {
        if self.hook_event_name.as_ref().is_some_and(|event| event != "PreToolUse") {
            return Ok(None);
        }
        let tool = self.tool_name.as_deref().context("`tool_name` is missing")?;
        Request::parse(tool, self.tool_input.map(RawValue::get)).map(Some)
    }
}

impl Request {
    pub fn parse(tool: &str, input: Option<&str>) -> Result<Self> {
        let read = || -> Result<Input> {
            let object = input.filter(|json| json.starts_with('{')).context("it is not an object")?;
            Ok(serde_json::from_str(object)?)
        };
        let input = if text::is_among(ANALYSED, tool) {
            read().context("bad `tool_input`")?
        } else {
            Input::default()
        };
        Ok(Self { tool: tool.to_owned(), input })
    }

    pub fn call(&self, cwd: &str) -> Result<ToolCall> {
        let input = &self.input;
        let required = |name: &str, value: &Option<String>| {
            value.clone().with_context(|| format!("the {} tool's `{name}` is missing", self.tool))
        };
        let command = || required("command", &input.command);
        let file = || required("file_path", &input.file_path);
        let path = input.path.clone().filter(|path| !path.is_empty()).unwrap_or_else(|| ".".to_owned());
        let operations = match self.tool.as_str() {
            "Monitor" if input.command.is_none() => Vec::new(),
            "Bash" | "Monitor" => vec![Operation::Shell { command: command()? }],
            "apply_patch" => patch::operations(&command()?),
            "Read" => vec![Operation::Read { path: file()? }],
            "Write" | "NotebookEdit" => {
                vec![Operation::Write { path: file()?, content: input.content.clone() }]
            }
            "Edit" | "MultiEdit" => {
                vec![Operation::Edit { path: file()?, replacements: input.replacements() }]
            }
            "Glob" => vec![Operation::Glob { path, pattern: required("pattern", &input.pattern)? }],
            "Grep" => {
                let globs = input.glob.iter().flat_map(|globs| split_globs(globs)).map(str::to_owned);
                let include = globs.chain(input.file_type.iter().map(|kind| format!("*.{kind}"))).collect();
                vec![Operation::Search { path, include }]
            }
            _ => Vec::new(),
        };
        Ok(ToolCall { tool: self.tool.clone(), cwd: cwd.to_owned(), operations })
    }
}

impl Input {
    fn replacements(&self) -> Vec<Replacement> {
        let each = self.edits.as_deref().unwrap_or(std::slice::from_ref(self)).iter();
        let replacement = |edit: &Self| Replacement {
            old: edit.old_string.clone().unwrap_or_default(),
            new: edit.new_string.clone().unwrap_or_default(),
            all: edit.replace_all == Some(true),
        };
        each.map(replacement).collect()
    }
}

/// Grep splits its `glob` at blanks, and at commas unless they stand in braces.
fn split_globs(globs: &str) -> impl Iterator<Item = &str> {
    let pieces =
        globs.split_whitespace().flat_map(|word| word.split(move |c| c == ',' && !word.contains('{')));
    pieces.filter(|glob| !glob.is_empty())
}
