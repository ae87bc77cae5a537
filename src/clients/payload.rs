//! What the hook is sent: telling whose payload it is, and finding the call in it.
//!
//! Clients load one another's hook files, so `--client` says only who was meant to send it.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use serde_json::value::RawValue;

use super::Client;
use crate::model::json;
use crate::model::limits::{self, Exceeded};
use crate::model::request::Request;
use crate::model::strings;

/// Events that name a tool, and at which no call is waiting for us. So do those that start with `post` or `after`.
const IDLE_EVENTS: &str = "PermissionRequest PermissionDenied BeforeToolSelection subagentStart subagentStop";

/// Where one client or another puts a tool's input.
const INPUT_FIELDS: &str = "tool_input toolInput toolArgs tool_args input args arguments params parameters";

/// A JSON object, of which only the fields that are asked for are read.
pub struct Payload<'p> {
    pub(super) json: &'p str,
    fields: BTreeMap<String, &'p RawValue>,
}

/// How well a payload fits a client.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    No,
    /// It has only what several clients send.
    Possible,
    Certain,
}

/// A call in the client's own terms.
pub struct Envelope<'p> {
    pub tool: String,
    /// JSON.
    pub input: Option<&'p str>,
    pub session: Option<String>,
    /// The session's directory, and its project's if that is given apart.
    pub cwd: Option<String>,
    pub project: Option<String>,
}

/// A call in Claude Code's terms.
pub struct Received {
    pub request: Request,
    pub session: Option<String>,
    /// Where the tool works. It is relative to the hook's own directory if the payload names none.
    pub cwd: String,
    /// Where the session is, whichever directory the tool has been given.
    pub project: String,
}

/// Reads all of a payload's text.
pub fn read(input: impl Read) -> Result<String> {
    let mut bytes = Vec::with_capacity(8 << 10);
    input.take(limits::PAYLOAD as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limits::PAYLOAD, Exceeded::Payload);
    let text = String::from_utf8(bytes).context("it is not UTF-8 text")?;
    Ok(json::without_lone_surrogates(&text).into_owned())
}

impl Fit {
    pub(super) fn certain_if(holds: bool) -> Self {
        if holds { Self::Certain } else { Self::No }
    }

    /// For a client that sends Claude Code's fields, and can be told by a mark of its own.
    pub(super) fn marked_by(has_mark: bool) -> Self {
        if has_mark { Self::Certain } else { Self::Possible }
    }
}

impl<'p> Payload<'p> {
    pub fn parse(json: &'p str) -> Result<Self> {
        let json = json.trim_start_matches('\u{FEFF}').trim();
        ensure!(!json.is_empty(), "it is empty");
        ensure!(json.starts_with('{'), "it is not a JSON object");
        Ok(Self { json, fields: serde_json::from_str(json)? })
    }

    /// The client that has sent it. `expected` decides only where the shape does not.
    pub fn sender(&self, expected: Client) -> Client {
        let certain = Client::ALL.into_iter().find(|client| client.fit(self) == Fit::Certain);
        let is_usual = self.has("tool_name") && self.is_event("PreToolUse");
        certain.unwrap_or(if is_usual && expected.fit(self) == Fit::No { Client::Claude } else { expected })
    }

    /// The call that `sender` is about to make, unless this is some other event.
    pub fn receive(&self, sender: Client) -> Result<Option<Received>> {
        let Some(Envelope { tool, input, session, cwd, project }) = sender.envelope(self)? else {
            return Ok(None);
        };
        ensure!(
            input.is_some() || !self.has_any(INPUT_FIELDS),
            "its tool's input is in a field that no known client uses with the others"
        );
        let (request, directory) = Request::translate(sender, &tool, input)?;
        let cwd = cwd.filter(|cwd| !cwd.is_empty()).or(project.clone()).unwrap_or_default();
        let project = project.unwrap_or_else(|| cwd.clone());
        let cwd = match directory {
            Some(own) if own.starts_with('/') || cwd.is_empty() => own,
            Some(own) => format!("{cwd}/{own}"),
            None => cwd,
        };
        Ok(Some(Received { request, session, cwd, project }))
    }

    /// A field's JSON, unless it is absent or null.
    pub(super) fn raw(&self, key: &str) -> Option<&'p str> {
        self.fields.get(key).map(|value| value.get()).filter(|json| *json != "null")
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.raw(key).is_some()
    }

    /// Whether it has one of these fields, separated by blanks.
    pub(super) fn has_any(&self, keys: &str) -> bool {
        keys.split(' ').any(|key| self.has(key))
    }

    /// Whether `tool_input` has this field.
    pub(super) fn input_has(&self, key: &str) -> bool {
        self.raw("tool_input").is_some_and(|input| Payload::parse(input).is_ok_and(|input| input.has(key)))
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        self.raw(key).map(serde_json::from_str).transpose().with_context(|| format!("bad `{key}`"))
    }

    pub(super) fn required(&self, key: &str) -> Result<String> {
        self.text(key)?.with_context(|| format!("`{key}` is missing, so it has the shape of no known client"))
    }

    /// Whether a field is text, and passes `test`.
    pub(super) fn is(&self, key: &str, test: impl FnOnce(&str) -> bool) -> bool {
        self.text(key).is_ok_and(|text| text.is_some_and(|text| test(&text)))
    }

    /// Whether it is one of these events. A payload that names none is taken for a call.
    pub(super) fn is_event(&self, events: &str) -> bool {
        !self.has("hook_event_name") || self.is("hook_event_name", |event| strings::is_among(events, event))
    }

    /// The call, if it stands in Claude Code's fields under `event`.
    pub(super) fn usual_envelope(&self, event: &str) -> Result<Option<Envelope<'p>>> {
        if !self.is_event(event) {
            return self.check_idle().map(|()| None);
        }
        Ok(Some(Envelope {
            tool: self.required("tool_name")?,
            input: self.raw("tool_input"),
            session: self.text("session_id")?,
            cwd: self.text("cwd")?,
            project: None,
        }))
    }

    /// Fails if an event that we do not know may be a call, because passing it would look like a verdict.
    fn check_idle(&self) -> Result<()> {
        let event = self.required("hook_event_name")?;
        let lower = event.to_lowercase();
        let is_idle =
            lower.starts_with("post") || lower.starts_with("after") || strings::is_among(IDLE_EVENTS, &event);
        let names_tool = |name: &str| name.to_lowercase().contains("tool");
        let has_call = names_tool(&event)
            || self.fields.keys().any(|key| names_tool(key))
            || self.has_any("command args arguments input");
        if has_call && !is_idle {
            bail!(
                "it is a tool call under the event `{}`, which no known client sends",
                strings::excerpt(&event, 60)
            );
        }
        Ok(())
    }
}
