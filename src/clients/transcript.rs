//! One record of a client's session log, as the steps that bear on tool calls.

use anyhow::Result;
use serde_json::Value;

use super::Client;
use crate::model::request::Request;

/// The fields of a record that any client's reader needs. Those from `message` on are JSON.
pub struct Record<'r> {
    /// Its log's name and its line, which stand in for an id.
    pub place: (&'r str, u64),
    /// Empty if it has no `type`.
    pub kind: &'r str,
    pub cwd: Option<&'r str>,
    pub message: Option<&'r str>,
    pub payload: Option<&'r str>,
    pub data: Option<&'r str>,
    pub tool_calls: Option<&'r str>,
    pub item: Option<&'r str>,
}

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

impl Step {
    /// A call from the values that a log has for its id, its tool and its input.
    pub(super) fn call(client: Client, id: &Value, tool: &Value, input: &Value) -> Self {
        let tool = tool.as_str().unwrap_or_default();
        let (request, directory) = match Request::translate(client, tool, Some(&input.to_string())) {
            Ok((request, directory)) => (whole(request), directory),
            Err(error) => (Err(error), None),
        };
        Self::Call { id: text_of(id), request, directory }
    }

    /// The end of a call that has run in the directory that it was given.
    pub(super) fn result(id: &Value, failed: bool) -> Self {
        Self::Result { id: text_of(id), failed, in_session_directory: false }
    }

    pub(super) fn directory(path: &Value) -> Option<Self> {
        path.as_str().map(|path| Self::Directory(path.to_owned()))
    }
}

/// A client never runs a call that lacks a field, so such a call is skipped and not judged.
pub(super) fn whole(request: Request) -> Result<Box<Request>> {
    request.call("/").map(|_| Box::new(request))
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
