//! A tool call as a client sent it, under Claude Code's names for its fields. The audit log stores this.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::secrets::Secrets;
use super::{path, text};

/// Bytes of a written file's text that a record keeps. Only scripts and settings need theirs.
const LONGEST_CONTENT: usize = 256 << 10;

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
    pub replace_all: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_in_background: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edits: Option<Vec<Self>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glob: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub file_type: Option<String>,
    /// Where a search starts, if it has several starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<Vec<String>>,
    /// The tool of Claude Code's that this one works like, if that has another name.
    #[serde(rename = "works_like", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The fields of a tool that is not known, as text.
    #[serde(rename = "other_fields", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub arguments: BTreeMap<String, String>,
}

impl Request {
    pub fn shell(command: String) -> Self {
        Self { tool: "Bash".to_owned(), input: Input { command: Some(command), ..Input::default() } }
    }

    /// Claude Code's name for the tool.
    pub fn kind(&self) -> &str {
        self.input.kind.as_deref().unwrap_or(&self.tool)
    }

    /// The call as one line that is safe to show.
    pub fn summary(&self, secrets: &Secrets) -> String {
        let Input { command, file_path, pattern, path, paths, .. } = &self.input;
        let parts = [command, file_path, pattern, path].into_iter().flatten().chain(paths.iter().flatten());
        let name = (self.kind() != "Bash").then_some(&self.tool);
        let words: Vec<_> = name.into_iter().chain(parts).map(String::as_str).collect();
        secrets.shown(&text::from_outside(&words.join(" ")), 200)
    }
}

impl Input {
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
        let texts = texts.into_iter().flatten().chain(self.arguments.values());
        texts.map(String::len).chain(self.edits.iter().flatten().map(Self::size)).sum()
    }

    /// The same without any credential. A hidden file such as `.env` may be secret throughout, so none of
    /// its text is kept.
    pub fn masked(mut self, secrets: &Secrets) -> Self {
        let is_hidden = self.file_path.as_deref().is_some_and(|file| path::base_name(file).starts_with('.'));
        self.drop_content(if is_hidden { 0 } else { LONGEST_CONTENT });
        let mut secrets = secrets.clone();
        let texts = self.texts();
        texts.iter().for_each(|text| secrets.learn(text));
        texts.into_iter().for_each(|text| *text = secrets.mask(text));
        self
    }

    /// Leaves out each text for a file that is longer than `longest`.
    pub fn drop_content(&mut self, longest: usize) {
        for text in [&mut self.content, &mut self.old_string, &mut self.new_string] {
            text.take_if(|text| text.len() > longest);
        }
        self.edits.iter_mut().flatten().for_each(|edit| edit.drop_content(longest));
    }

    fn texts(&mut self) -> Vec<&mut String> {
        // With every field named, a new one cannot be forgotten.
        let Self {
            command,
            file_path,
            content,
            old_string,
            new_string,
            replace_all: _,
            edits,
            path,
            pattern,
            glob,
            file_type,
            paths,
            kind: _,
            arguments,
            run_in_background: _,
        } = self;
        let own = [command, file_path, content, old_string, new_string, path, pattern, glob, file_type];
        let own = own.into_iter().flatten().chain(paths.iter_mut().flatten()).chain(arguments.values_mut());
        own.chain(edits.iter_mut().flatten().flat_map(Self::texts)).collect()
    }
}
