//! A tool call, in terms that belong to no one client.

use std::collections::BTreeMap;

/// One call that an agent wants to make.
#[derive(Clone, Debug)]
pub struct ToolCall {
    /// The client's name for the tool.
    pub tool: String,
    /// The directory in which the call starts.
    pub cwd: String,
    pub operations: Vec<Operation>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Shell {
        command: String,
    },
    PowerShell {
        command: String,
    },
    /// A program that is being started. `input` names the file that holds its standard input, if that matters.
    Program {
        argv: Vec<String>,
        input: Option<String>,
        /// Those that it has in place of the session's.
        variables: Vec<(String, String)>,
    },
    Read {
        path: String,
    },
    /// `content` is the file's whole new text, where the tool gives it.
    Write {
        path: String,
        content: Option<String>,
    },
    Edit {
        path: String,
        replacements: Vec<Replacement>,
    },
    /// An edit of the file at `path` or, if there is none, of one in the project whose path ends that way.
    EditByEnding {
        path: String,
        replacements: Vec<Replacement>,
    },
    Remove {
        path: String,
    },
    Glob {
        path: String,
        pattern: String,
    },
    Search {
        path: String,
        include: Vec<String>,
    },
    /// A tool that does nothing we know of, unless it turns out to run a command.
    Other {
        arguments: BTreeMap<String, String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub all: bool,
}

impl Operation {
    /// The path that a file tool acts on.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Shell { .. } | Self::PowerShell { .. } | Self::Program { .. } | Self::Other { .. } => None,
            Self::Read { path }
            | Self::Write { path, .. }
            | Self::Edit { path, .. }
            | Self::EditByEnding { path, .. }
            | Self::Remove { path }
            | Self::Glob { path, .. }
            | Self::Search { path, .. } => Some(path),
        }
    }
}

impl ToolCall {
    pub fn shell(command: &str, cwd: &str) -> Self {
        let operations = vec![Operation::Shell { command: command.to_owned() }];
        Self { tool: "Bash".to_owned(), cwd: cwd.to_owned(), operations }
    }
}

/// `text` after an edit, or nothing if some replacement does not apply or the result is too large.
pub fn edited(text: &str, replacements: &[Replacement]) -> Option<String> {
    replacements.iter().try_fold(text.to_owned(), |text, Replacement { old, new, all }| {
        let times = text.matches(old.as_str()).take(if *all { usize::MAX } else { 1 }).count();
        let fits = times.saturating_mul(new.len()) <= crate::model::limits::COMMAND;
        (times > 0 && fits).then(|| text.replacen(old.as_str(), new, times))
    })
}
