//! The command that a call to some other tool runs, as a `[[tool]]` says or as is plain from the call.
//!
//! Knowing more about a call can loosen nothing, so every file's `[[tool]]`s count for all files.

mod plain;

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::Policy;
use super::schema::Tool;
use crate::model::call::{Operation, ToolCall};
use crate::model::{strings, wildcard};

/// The fields in which such tools take the directory to work in.
const DIRECTORY_FIELDS: &str = "cwd workdir directory working_directory workingDirectory";

type Arguments = BTreeMap<String, String>;

impl Policy {
    /// `call`, with the commands that it runs.
    pub fn with_commands<'c>(&self, call: &'c ToolCall) -> Result<Cow<'c, ToolCall>> {
        let [Operation::Other { arguments }] = &call.operations[..] else { return Ok(Cow::Borrowed(call)) };
        let mut operations = call.operations.clone();
        let mut absent = None;
        for tool in self.tools_called(&call.tool) {
            let Some(command) = arguments.get(&tool.command) else {
                // A glob may take in a server's other tools, which run nothing.
                absent = absent.or((tool.name == call.tool).then_some(&tool.command));
                continue;
            };
            let host = tool.host.as_ref().map(|host| arguments.get(host).unwrap_or(host).as_str());
            let operation = running(command, host, arguments);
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
        if operations.len() == 1 {
            operations.extend(plain::operation(&call.tool, arguments));
        }
        Ok(Cow::Owned(ToolCall { tool: call.tool.clone(), cwd: call.cwd.clone(), operations }))
    }

    /// Whether this field of a tool's input bears on the verdict.
    pub fn reads_field(&self, tool: &str, field: &str) -> bool {
        let is_read = |tool: &Tool| {
            tool.command == field
                || tool.host.as_deref() == Some(field)
                || strings::is_among(DIRECTORY_FIELDS, field)
        };
        self.tools_called(tool).any(is_read)
            || crate::analysis::names_upload(tool, field)
            || plain::reads_field(tool, field)
    }

    fn tools_called(&self, name: &str) -> impl Iterator<Item = &Tool> {
        let all = self.files.iter().flat_map(|file| &file.document.tool);
        all.filter(move |tool| wildcard::matches(&tool.name, name))
    }
}

/// `command` on `host` or on this machine, in the directory that the call gives.
fn running(command: &str, host: Option<&str>, arguments: &Arguments) -> Operation {
    let command = match first_of(DIRECTORY_FIELDS, arguments) {
        Some(directory) => format!("cd -- {} || exit\n{command}", as_word(directory)),
        None => command.to_owned(),
    };
    match host {
        None => Operation::Shell { command },
        Some(host) => Operation::Program {
            variables: Vec::new(),
            argv: vec!["ssh".to_owned(), "--".to_owned(), host.to_owned(), command],
            input: None,
        },
    }
}

/// The value of the first of these blank-separated fields that the call has.
fn first_of<'a>(fields: &str, arguments: &'a Arguments) -> Option<&'a str> {
    fields.split_whitespace().find_map(|field| arguments.get(field)).map(String::as_str)
}

/// A directory as a word of the shell, in which a leading `~` still means the home.
fn as_word(directory: &str) -> String {
    match directory.strip_prefix('~') {
        Some(below) if below.is_empty() || below.starts_with('/') => format!("~/{}", strings::quote(below)),
        _ => strings::quote(directory),
    }
}
