//! `[[tool]]`: the command that a call to some other tool runs.
//!
//! Knowing more about a call can loosen nothing, so every file's `[[tool]]`s count for all files.

use std::borrow::Cow;

use anyhow::{Result, ensure};

use super::Policy;
use super::schema::Tool;
use crate::model::call::{Operation, ToolCall};
use crate::model::{text, wildcard};

/// The fields in which such tools take the directory to work in.
const DIRECTORY_FIELDS: [&str; 4] = ["cwd", "workdir", "directory", "working_directory"];

impl Policy {
    /// `call`, with the commands that it runs according to the `[[tool]]`s.
    pub fn with_commands<'c>(&self, call: &'c ToolCall) -> Result<Cow<'c, ToolCall>> {
        let [Operation::Other { arguments }] = &call.operations[..] else { return Ok(Cow::Borrowed(call)) };
        let mut operations = call.operations.clone();
        let mut absent = None;
        for tool in self.tools_called(&call.tool) {
            let Some(command) = arguments.get(&tool.command).cloned() else {
                // A glob may take in a server's other tools, which run nothing.
                absent = absent.or((tool.name == call.tool).then_some(&tool.command));
                continue;
            };
            let command = match DIRECTORY_FIELDS.iter().find_map(|field| arguments.get(*field)) {
                Some(directory) => format!("cd -- {} || exit\n{command}", as_word(directory)),
                None => command,
            };
            let operation = match &tool.host {
                None => Operation::Shell { command },
                Some(host) => {
                    let host = arguments.get(host).unwrap_or(host).clone();
                    Operation::Program {
                        variables: Vec::new(),
                        argv: vec!["ssh".to_owned(), "--".to_owned(), host, command],
                        input: None,
                    }
                }
            };
            if !operations.contains(&operation) {
                operations.push(operation);
            }
        }
        if let Some(field) = absent {
            ensure!(
                operations.len() > 1,
                "the {} tool has no field `{field}`, which the policy's [[tool]] names",
                call.tool
            );
        }
        Ok(Cow::Owned(ToolCall { tool: call.tool.clone(), cwd: call.cwd.clone(), operations }))
    }

    /// Whether a `[[tool]]` or the catalogue looks at this field of a tool's input.
    pub fn reads_field(&self, tool: &str, field: &str) -> bool {
        crate::analysis::names_upload(tool, field)
            || self.tools_called(tool).any(|tool| {
                tool.command == field
                    || tool.host.as_deref() == Some(field)
                    || DIRECTORY_FIELDS.contains(&field)
            })
    }

    fn tools_called(&self, name: &str) -> impl Iterator<Item = &Tool> {
        let all = self.files.iter().flat_map(|file| &file.document.tool);
        all.filter(move |tool| wildcard::matches(&tool.name, name))
    }
}

/// A directory as a word of the shell, in which a leading `~` still means the home.
fn as_word(directory: &str) -> String {
    match directory.strip_prefix('~') {
        Some(below) if below.is_empty() || below.starts_with('/') => format!("~/{}", text::quote(below)),
        _ => text::quote(directory),
    }
}
