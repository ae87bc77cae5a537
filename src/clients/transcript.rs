//! One record of a client's session log, as the steps that bear on tool calls.

use anyhow::Result;

use crate::model::request::Request;

/// The fields of a record that any client's reader needs. `message` and `payload` are JSON.
pub struct Record<'r> {
    pub kind: &'r str,
    pub cwd: Option<&'r str>,
    pub message: Option<&'r str>,
    pub payload: Option<&'r str>,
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
