//! From a client's JSON to a [`ToolCall`].

use std::io::Read;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::patch;
use crate::call::{Operation, Replacement, ToolCall};
use crate::limits::{self, Exceeded};
use crate::text;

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

/// A call in the client's own terms.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub tool: String,
    pub input: Input,
}

/// The fields of `tool_input` that say what a call does.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Input {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(alias = "notebook_path", skip_serializing_if = "Option::is_none")]
    pub file_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_string: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_string: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replace_all: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edits: Option<Vec<Self>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    glob: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    file_type: Option<String>,
}

/// Reads all of a payload's text.
pub fn read(input: impl Read) -> Result<String> {
    let mut bytes = Vec::with_capacity(8 << 10);
    input.take(limits::PAYLOAD as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limits::PAYLOAD, Exceeded::Payload);
    String::from_utf8(bytes).context("it is not UTF-8 text")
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

    pub fn shell(command: String) -> Self {
        Self { tool: "Bash".to_owned(), input: Input { command: Some(command), ..Input::default() } }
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
                let globs = input.glob.iter().flat_map(|globs| globs.split_whitespace()).map(str::to_owned);
                let include = globs.chain(input.file_type.iter().map(|kind| format!("*.{kind}"))).collect();
                vec![Operation::Search { path, include }]
            }
            _ => Vec::new(),
        };
        Ok(ToolCall { tool: self.tool.clone(), cwd: cwd.to_owned(), operations })
    }
}

impl Input {
    /// The call as one line that is safe to show.
    pub fn summary(&self, tool: &str) -> String {
        let parts = [&self.command, &self.file_path, &self.pattern, &self.path].into_iter().flatten();
        let name = (tool != "Bash").then_some(tool);
        let words: Vec<_> = name.into_iter().chain(parts.map(String::as_str)).collect();
        crate::secrets::shown(&text::from_outside(&words.join(" ")), 200)
    }

    /// Bytes of command and file text.
    pub fn size(&self) -> usize {
        let texts = [
            &self.command,
            &self.content,
            &self.old_string,
            &self.new_string,
            &self.file_path,
            &self.pattern,
        ];
        texts.into_iter().flatten().map(String::len).chain(self.edits.iter().flatten().map(Self::size)).sum()
    }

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
