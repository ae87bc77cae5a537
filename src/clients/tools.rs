//! From any client's tool and its input to a [`ToolCall`].
//!
//! Each client has a table that says which of Claude Code's tools each of its own works like, and what the fields are
//! called. After that, one function turns a request into operations.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Client;
use crate::model::call::{Operation, Replacement, ToolCall};
use crate::model::request::{Input, Request};
use crate::model::{patch, strings};

/// The tools of Claude Code and Codex that run a command or touch files.
pub const ANALYSED: &str =
    "Bash Monitor PowerShell Read Write Edit MultiEdit NotebookEdit Glob Grep apply_patch";
/// The kinds of tool that only a client's table can name.
const OTHER_KINDS: &str = "Delete EditByEnding List MakeDirectory ReadMany";
/// The field into which a table puts a tool's own working directory.
pub(super) const DIRECTORY: &str = "directory";

/// Pairs of a client's name for a field and ours.
type Fields = &'static [(&'static str, &'static str)];

pub struct Tool {
    /// The client's names for it, separated by blanks.
    pub names: &'static str,
    /// The tool that it works like.
    pub kind: &'static str,
    fields: Fields,
    /// Does what renaming cannot, before it. It may name another kind.
    adjust: fn(&mut Value) -> Option<&'static str>,
}

pub(super) const fn tool(names: &'static str, kind: &'static str, fields: Fields) -> Tool {
    Tool { names, kind, fields, adjust: |_| None }
}

impl Tool {
    pub(super) const fn adjusted(self, adjust: fn(&mut Value) -> Option<&'static str>) -> Self {
        Self { adjust, ..self }
    }

    pub(super) fn find(table: &'static [Self], name: &str) -> Option<&'static Self> {
        table.iter().find(|tool| strings::is_among(tool.names, name))
    }

    pub fn is_analysed(&self) -> bool {
        is_analysed(self.kind)
    }

    fn rename(&self, input: &mut Value) {
        let Some(fields) = input.as_object_mut() else { return };
        for (theirs, ours) in self.fields {
            if let Some(value) = fields.remove(*theirs).filter(|value| !value.is_null()) {
                fields.insert((*ours).to_owned(), value);
            }
        }
        if let Some(Value::String(file)) = fields.get_mut("file_path")
            && let Some(encoded) = file.strip_prefix("file://")
        {
            *file = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy().into_owned();
        }
        let edits = fields.get_mut("edits").and_then(Value::as_array_mut);
        edits.into_iter().flatten().for_each(|edit| self.rename(edit));
    }
}

fn is_analysed(kind: &str) -> bool {
    strings::is_among(ANALYSED, kind) || strings::is_among(OTHER_KINDS, kind)
}

/// The tool of Claude Code's that another client's tool works like.
pub(super) fn kind_of(name: &str) -> Option<&'static str> {
    Client::ALL.iter().find_map(|client| Tool::find(client.tools(), name)).map(|tool| tool.kind)
}

/// Some clients send a tool's input as JSON inside a string.
fn unwrapped(input: Value) -> Value {
    let inner = input.as_str().and_then(|text| serde_json::from_str(text).ok());
    inner.filter(Value::is_object).unwrap_or(input)
}

/// Each field as text. A field within another has both names, joined by a dot. A list of words is quoted, and
/// a list of whole commands becomes lines.
fn flatten(name: &str, value: &Value, fields: &mut BTreeMap<String, String>) {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let text = match value {
        Value::Null => return,
        Value::Object(all) => {
            let dot = if name.is_empty() { "" } else { "." };
            return all.iter().for_each(|(key, value)| flatten(&format!("{name}{dot}{key}"), value, fields));
        }
        Value::Array(all)
            if name == "commands" || all.first().is_some_and(|first| word(first).contains(' ')) =>
        {
            Vec::from_iter(all.iter().map(word)).join("\n")
        }
        Value::Array(all) => Vec::from_iter(all.iter().map(|value| strings::quote(&word(value)))).join(" "),
        other => word(other),
    };
    fields.insert(name.to_owned(), text);
}

impl Request {
    /// A call under Claude Code's names.
    pub fn parse(tool: &str, input: Option<&str>) -> Result<Self> {
        let mut read = Input::default();
        if strings::is_among(ANALYSED, tool) {
            let object = input.filter(|json| json.starts_with('{')).context("it is not an object");
            let fields = object.and_then(|object| Ok(serde_json::from_str(object)?));
            // The last three are ours to set, whatever else the model has put into its call.
            read = Input {
                kind: None,
                paths: None,
                arguments: read.arguments,
                ..fields.context("bad `tool_input`")?
            };
        } else if let Some(Ok(value)) = input.map(serde_json::from_str) {
            flatten("", &unwrapped(value), &mut read.arguments);
        }
        Ok(Self { tool: tool.to_owned(), input: read })
    }

    /// A call under the names of `client`, with the working directory that it gives the tool.
    pub fn translate(client: Client, name: &str, input: Option<&str>) -> Result<(Self, Option<String>)> {
        let Some(tool) = Tool::find(client.tools(), name).filter(|tool| tool.is_analysed()) else {
            return Ok((Self::parse(name, input)?, None));
        };
        let read = || -> Result<_> {
            let mut fields = unwrapped(serde_json::from_str(input.unwrap_or("null"))?);
            let kind = (tool.adjust)(&mut fields).unwrap_or(tool.kind);
            ensure!(fields.is_object(), "it is not an object");
            tool.rename(&mut fields);
            if fields["paths"].is_string() {
                fields["paths"] = vec![fields["paths"].take()].into();
            }
            let has_directory = tool.fields.iter().any(|(_, ours)| *ours == DIRECTORY);
            let directory: Option<String> =
                if has_directory { serde_json::from_value(fields[DIRECTORY].take())? } else { None };
            let kind = (kind != name).then(|| kind.to_owned());
            let input = Input { kind, arguments: BTreeMap::new(), ..serde_json::from_value(fields)? };
            Ok((Self { tool: name.to_owned(), input }, directory.filter(|directory| !directory.is_empty())))
        };
        read().with_context(|| format!("bad input for the {name} tool"))
    }

    pub fn call(&self, cwd: &str) -> Result<ToolCall> {
        let input = &self.input;
        let missing = |name: &str| format!("the {} tool's `{name}` is missing", self.tool);
        let required = |name: &str, value: &Option<String>| value.clone().with_context(|| missing(name));
        let command = || required("command", &input.command);
        let file = || required("file_path", &input.file_path);
        let other = |name: &str| input.arguments.get(name).map_or("", String::as_str);
        let operations = match self.kind() {
            "Monitor" if input.command.is_none() => Vec::new(),
            "Bash" | "Monitor" => vec![Operation::Shell { command: command()? }],
            "PowerShell" => vec![Operation::PowerShell { command: command()? }],
            "apply_patch" => patch::operations(&command()?),
            "Read" => vec![Operation::Read { path: file()? }],
            "Write" | "NotebookEdit" => {
                vec![Operation::Write { path: file()?, content: input.content.clone() }]
            }
            "Edit" | "MultiEdit" => input.edits_by_file().with_context(|| missing("file_path"))?,
            "EditByEnding" => {
                let loosened = |edit| match edit {
                    Operation::Edit { path, replacements } => Operation::EditByEnding { path, replacements },
                    other => other,
                };
                input
                    .edits_by_file()
                    .with_context(|| missing("file_path"))?
                    .into_iter()
                    .map(loosened)
                    .collect()
            }
            "Artifact" if other("action") == "read_asset" && !other("out_dir").is_empty() => {
                vec![Operation::Write {
                    path: format!("{}/{}", other("out_dir"), other("asset_id")),
                    content: None,
                }]
            }
            // Without this field, the tool itself refuses to lose any work.
            "ExitWorktree" if other("action") == "remove" && other("discard_changes") == "true" => {
                vec![Operation::Shell { command: "git worktree remove --force .".to_owned() }]
            }
            "Delete" => vec![Operation::Remove { path: file()? }],
            "Glob" => {
                let pattern = required("pattern", &input.pattern)?;
                input.starts().map(|path| Operation::Glob { path, pattern: pattern.clone() }).collect()
            }
            "Grep" => {
                let globs = input.glob.iter().flat_map(|globs| split_globs(globs)).map(str::to_owned);
                let include =
                    Vec::from_iter(globs.chain(input.file_type.iter().map(|kind| format!("*.{kind}"))));
                input.starts().map(|path| Operation::Search { path, include: include.clone() }).collect()
            }
            "ReadMany" => input.starts().map(|glob| search_for(&glob)).collect(),
            // One level is no walk. It is a read, as in the clients whose Read tool also lists directories.
            "List" => input.starts().map(|path| Operation::Read { path }).collect(),
            "MakeDirectory" => vec![Operation::Program {
                variables: Vec::new(),
                argv: vec!["mkdir".to_owned(), "--".to_owned(), file()?],
                input: None,
            }],
            _ => vec![Operation::Other { arguments: input.arguments.clone() }],
        };
        Ok(ToolCall { tool: self.tool.clone(), cwd: cwd.to_owned(), operations })
    }
}

impl Input {
    /// The paths at which a search starts.
    fn starts(&self) -> impl Iterator<Item = String> {
        let mut given = Vec::from_iter(self.paths.iter().flatten().chain(&self.path).map(String::as_str));
        if given.is_empty() {
            given.push("");
        }
        given.into_iter().map(|path| if path.is_empty() { "." } else { path }.to_owned())
    }

    /// One operation for each file that is edited. Nothing if some edit has no file.
    fn edits_by_file(&self) -> Option<Vec<Operation>> {
        let mut files: Vec<(&String, Vec<Replacement>)> =
            self.file_path.iter().map(|file| (file, Vec::new())).collect();
        for edit in self.edits.as_deref().unwrap_or(std::slice::from_ref(self)) {
            let file = self.file_path.as_ref().or(edit.file_path.as_ref())?;
            let replacement = Replacement {
                old: edit.old_string.clone().unwrap_or_default(),
                new: edit.new_string.clone().unwrap_or_default(),
                all: edit.replace_all == Some(true),
            };
            match files.iter_mut().find(|(known, _)| *known == file) {
                Some((_, replacements)) => replacements.push(replacement),
                None => files.push((file, vec![replacement])),
            }
        }
        let edit = |(path, replacements): (&String, _)| Operation::Edit { path: path.clone(), replacements };
        (!files.is_empty()).then(|| files.into_iter().map(edit).collect())
    }
}

/// The directory in which a glob's first wildcard stands, and the rest of it. Nothing if it has none.
pub(super) fn split_at_wildcard(glob: &str) -> Option<(&str, &str)> {
    let fixed = &glob[..glob.find(['*', '?', '[', '{'])?];
    Some(fixed.rfind('/').map_or((".", glob), |slash| glob.split_at(slash + 1)))
}

/// The reading of a file, of a whole directory, or of the files that a glob finds.
fn search_for(glob: &str) -> Operation {
    let is_plain = glob.chars().all(|c| c.is_alphanumeric() || "/._-*?".contains(c));
    if is_plain && glob.contains(['*', '?']) && !glob.contains("**") {
        // It lists only as many levels as the shell would.
        return Operation::Shell { command: format!("cat -- {glob}") };
    }
    let (path, include) = split_at_wildcard(glob).map_or((glob, None), |(path, rest)| (path, Some(rest)));
    Operation::Search { path: path.to_owned(), include: include.into_iter().map(str::to_owned).collect() }
}

/// Grep splits its `glob` at blanks, and at commas unless they stand in braces.
fn split_globs(globs: &str) -> impl Iterator<Item = &str> {
    let pieces =
        globs.split_whitespace().flat_map(|word| word.split(move |c| c == ',' && !word.contains('{')));
    pieces.filter(|glob| !glob.is_empty())
}
