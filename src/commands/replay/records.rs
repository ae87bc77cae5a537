//! Logs in JSON Lines. Each line says by its fields which kind of record it is.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Logged;
use super::past::Identity;
use super::source::{Format, Item};
use crate::clients::Client;
use crate::clients::opencode::export;
use crate::clients::payload::Payload;
use crate::clients::transcript::{self, Step};
use crate::host::people::Person;
use crate::model::json;
use crate::model::request::Request;
use crate::records::audit::{self, Record};

/// Calls that wait for their results at once. A message holds a handful.
const MOST_WAITING: usize = 64;
const LARGEST_EXPORT: usize = 256 << 20;

#[derive(Default)]
pub struct Records {
    /// The log's name.
    name: String,
    is_transcript: bool,
    /// The directory in which the session started, and the one that it is in.
    project: Option<String>,
    cwd: String,
    waiting: VecDeque<Logged>,
}

#[derive(Deserialize)]
struct Line<'l> {
    #[serde(rename = "type")]
    kind: Option<String>,
    cwd: Option<String>,
    #[serde(alias = "time")]
    timestamp: Option<Value>,
    #[serde(borrow)]
    command: Option<&'l RawValue>,
    message: Option<&'l RawValue>,
    payload: Option<&'l RawValue>,
    #[serde(rename = "sessionId")]
    session: Option<&'l RawValue>,
    /// What the records of `claude -p` and the first of `codex exec` have instead.
    #[serde(rename = "session_id", alias = "thread_id")]
    headless_session: Option<&'l RawValue>,
    item: Option<&'l RawValue>,
    #[serde(rename = "leafUuid", alias = "snapshot")]
    bookkeeping: Option<&'l RawValue>,
    data: Option<&'l RawValue>,
    #[serde(rename = "toolCalls")]
    tool_calls: Option<&'l RawValue>,
    /// What only Gemini CLI's records without a type have.
    #[serde(rename = "projectHash", alias = "$set", alias = "$rewindTo")]
    of_gemini: Option<&'l RawValue>,
    role: Option<&'l RawValue>,
    input: Option<&'l RawValue>,
    output: Option<&'l RawValue>,
    #[serde(rename = "toolName")]
    camel_tool_name: Option<&'l RawValue>,
    tool_name: Option<&'l RawValue>,
    hook_event_name: Option<&'l RawValue>,
    findings: Option<&'l RawValue>,
    tool: Option<&'l RawValue>,
}

enum Kind<'l> {
    Transcript(&'l str),
    Audit,
    Payload,
    Command(&'l RawValue),
}

pub fn is_record(line: &[u8]) -> bool {
    let is_known =
        |text| Line::parse(&json::without_lone_surrogates(text)).is_ok_and(|line| line.kind(false).is_some());
    as_text(line).is_ok_and(is_known)
}

fn as_text(line: &[u8]) -> Result<&str> {
    Ok(str::from_utf8(line).ok().context("not UTF-8 text")?.trim_start_matches('\u{FEFF}'))
}

impl<'l> Line<'l> {
    fn parse(json: &'l str) -> Result<Self> {
        ensure!(json.trim_start().starts_with('{'), "not a JSON object");
        match serde_json::from_str(json) {
            Ok(line) => Ok(line),
            Err(error) if error.is_eof() => bail!("cut off"),
            Err(error) => bail!("damaged at column {}", error.column()),
        }
    }

    fn kind(&self, in_transcript: bool) -> Option<Kind<'_>> {
        let is_turn = self.message.is_some() && matches!(self.kind.as_deref(), Some("assistant" | "user"));
        let is_event = self.data.is_some() && self.kind.as_deref().is_some_and(|kind| kind.contains('.'));
        let of_session = is_turn
            || is_event
            || self.headless_session.or(self.item).is_some()
            || self.session.or(self.payload).or(self.bookkeeping).or(self.tool_calls).is_some();
        let of_plugin =
            if self.command.is_none() && self.kind.is_none() { self.input.and(self.output) } else { None };
        match (&self.kind, self.command) {
            (Some(kind), _) if in_transcript && self.headless_session.is_some() => {
                Some(Kind::Transcript(kind))
            }
            _ if self.tool_name.or(self.hook_event_name).or(self.camel_tool_name).or(of_plugin).is_some() => {
                Some(Kind::Payload)
            }
            _ if self.findings.and(self.tool).is_some() => Some(Kind::Audit),
            (_, Some(command)) if !in_transcript && !is_turn => Some(Kind::Command(command)),
            (Some(kind), _) if of_session || in_transcript => Some(Kind::Transcript(kind)),
            (None, None) if self.of_gemini.or(self.role.and(self.message)).is_some() => {
                Some(Kind::Transcript(""))
            }
            (_, command) => command.map(Kind::Command),
        }
    }

    fn time(&self) -> Option<SystemTime> {
        let time = match self.timestamp.as_ref()? {
            Value::String(text) => text.parse().or_else(|_| format!("{text}Z").parse()),
            // Copilot counts milliseconds. As seconds, they would lie thousands of years ahead.
            number if number.as_f64()? > 1e11 => jiff::Timestamp::from_millisecond(number.as_f64()? as i64),
            seconds => jiff::Timestamp::from_second(seconds.as_f64()? as i64),
        };
        Some(UNIX_EPOCH + Duration::from_millis(time.ok()?.as_millisecond().try_into().ok()?))
    }
}

impl Format for Records {
    fn take(&mut self, number: u64, line: &[u8], items: &mut Vec<Item>) {
        if let Err(error) = self.read(number, line, items) {
            items.push(Item::Skipped { line: number, reason: format!("{error:#}") });
        }
    }

    fn finish(&mut self, items: &mut Vec<Item>) {
        items.extend(self.waiting.drain(..).map(|call| Item::Call(Box::new(call))));
    }
}

impl Records {
    /// For the log of this name. `directory` is its session's, where the log itself does not say.
    pub fn new(name: &str, directory: Option<String>) -> Self {
        Self {
            name: name.to_owned(),
            cwd: directory.clone().unwrap_or_default(),
            project: directory,
            ..Self::default()
        }
    }

    fn read(&mut self, number: u64, bytes: &[u8], items: &mut Vec<Item>) -> Result<()> {
        let json = &*json::without_lone_surrogates(as_text(bytes)?);
        let line = Line::parse(json)?;
        let cwd = line.cwd.clone().unwrap_or_default();
        let at = Logged { line: number, time: line.time(), cwd, ..Logged::default() };
        let call = match line.kind(self.is_transcript).context("no known kind of record")? {
            Kind::Transcript(kind) => {
                self.is_transcript = true;
                let [message, payload, data, tool_calls, item] =
                    [line.message, line.payload, line.data, line.tool_calls, line.item]
                        .map(|field| field.map(RawValue::get));
                let (name, cwd) = (self.name.clone(), line.cwd.as_deref());
                let record = transcript::Record {
                    place: (&name, number),
                    kind,
                    cwd,
                    message,
                    payload,
                    data,
                    tool_calls,
                    item,
                };
                let steps = Client::ALL.iter().find_map(|client| client.transcript_steps(&record));
                let steps = steps.context("no known kind of record")??;
                return steps.into_iter().try_for_each(|step| self.follow(step, &at, items));
            }
            Kind::Audit => {
                let record: Record = serde_json::from_str(json).context("not a whole audit record")?;
                if record.event.is_some() {
                    return Ok(());
                }
                from_audit(record, at)?
            }
            Kind::Payload => {
                let payload = Payload::parse(json)?;
                let Some(received) = payload.receive(payload.sender(Client::default()))? else {
                    return Ok(());
                };
                let project = Some(received.project).filter(|project| !project.is_empty());
                Logged { request: received.request, cwd: received.cwd, project, ..at }
            }
            Kind::Command(command) => {
                let command = serde_json::from_str(command.get()).ok().context("`command` is not text")?;
                Logged { request: Request::shell(command), ..at }
            }
        };
        items.push(Item::Call(Box::new(call)));
        Ok(())
    }

    /// A call starts where the session is just before its result, which may be after a sibling's `cd`.
    fn follow(&mut self, step: Step, at: &Logged, items: &mut Vec<Item>) -> Result<()> {
        match step {
            Step::Directory(cwd) => {
                self.project.get_or_insert_with(|| cwd.clone());
                self.cwd = cwd;
            }
            Step::Call { id, request, directory } => {
                let cwd = directory
                    .map_or(self.cwd.clone(), |directory| crate::model::path::join(&self.cwd, &directory));
                let (line, time, project) = (at.line, at.time, self.project.clone());
                let call = Logged {
                    request: *request?,
                    line,
                    time,
                    cwd,
                    project,
                    id: Some(id),
                    ..Logged::default()
                };
                // Some logs repeat a call as it moves on.
                self.waiting.retain(|earlier| earlier.id != call.id || call.id.as_deref() == Some(""));
                self.waiting.push_back(call);
                if self.waiting.len() > MOST_WAITING
                    || self.waiting.iter().map(|call| call.request.input.size()).sum::<usize>()
                        > crate::model::limits::LOG_LINE
                {
                    self.finish(items);
                }
            }
            Step::Result { id, failed, in_session_directory } => {
                let Some(index) = self.waiting.iter().position(|call| call.id.as_ref() == Some(&id)) else {
                    return Ok(());
                };
                if in_session_directory {
                    self.waiting[index].cwd.clone_from(&self.cwd);
                }
                self.waiting[index].failed = failed;
                items.extend(self.waiting.remove(index).map(|call| Item::Call(Box::new(call))));
            }
        }
        Ok(())
    }
}

/// What `opencode export` prints, which is one JSON value over many lines.
#[derive(Default)]
pub struct Export {
    text: Vec<u8>,
}

impl Format for Export {
    fn take(&mut self, _number: u64, line: &[u8], _items: &mut Vec<Item>) {
        if self.text.len() <= LARGEST_EXPORT {
            self.text.extend(line);
        }
    }

    fn finish(&mut self, items: &mut Vec<Item>) {
        let read = || {
            ensure!(self.text.len() <= LARGEST_EXPORT, "an export of more than {} MiB", LARGEST_EXPORT >> 20);
            export::steps(&json::without_lone_surrogates(as_text(&self.text)?))
        };
        let skipped = |error: anyhow::Error| Item::Skipped { line: 1, reason: format!("{error:#}") };
        let steps = match read() {
            Ok(steps) => steps,
            Err(error) => return items.push(skipped(error)),
        };
        let mut records = Records::default();
        for (step, time) in steps {
            if let Err(error) = records.follow(step, &Logged { line: 1, time, ..Logged::default() }, items) {
                items.push(skipped(error));
            }
        }
    }
}

fn from_audit(record: Record, at: Logged) -> Result<Logged> {
    ensure!(record.version <= audit::VERSION, "an audit record of a later release");
    ensure!(!record.tool.is_empty(), "the record of a payload that could not be read");
    let Record { host, user, uid, gids, home, project, tool, input, .. } = record;
    let by_name = || Some(Person { user: user.clone()?, groups: Vec::new() });
    let person = uid.map(|uid| Person::numbered(uid, &gids)).or_else(by_name);
    let identity = Identity { host: Some(host), user, home, person };
    let project = Some(project).filter(|project| !project.is_empty());
    Ok(Logged { request: Request { tool, input }, identity, project, ..at })
}
