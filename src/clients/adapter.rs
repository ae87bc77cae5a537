//! The one trait behind which the clients differ.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::Layout;
use super::folder::Folder;
use super::layers::{Layer, Layers, Origin};
use super::payload::{Envelope, Fit, Payload};
use super::registration::{self, Scope};
use super::reply::{self, Reply};
use super::settings::{Handler, Settings};
use super::tools::Tool;
use super::transcript::{Record, Step};
use crate::host::machine::{Machine, ThisMachine};
use crate::model::verdict::{self, Finding, Verdict};

/// How a handler switches the gate on as a session starts.
#[derive(Clone, Copy, PartialEq)]
pub enum GateStart {
    /// It adds lines to a file that the client's shell reads before each command.
    EnvironmentFile,
    /// It prints the variables as JSON, and our plugin gives them to each shell.
    Variables,
}

pub trait Adapter {
    fn layout(&self) -> &'static Layout;

    fn title(&self) -> &'static str {
        self.layout().title
    }

    /// The directory of the user's own settings.
    fn home(&self, machine: &dyn Machine) -> Option<String> {
        self.layout().home(machine)
    }

    // Payloads

    /// Whether the payload has this client's shape.
    fn fit(&self, payload: &Payload<'_>) -> Fit;

    /// The call in a payload of this client's, unless it is some other event.
    fn envelope<'p>(&self, payload: &Payload<'p>) -> Result<Option<Envelope<'p>>> {
        payload.usual_envelope(self.layout().events[0])
    }

    /// The tools whose names or fields differ from Claude Code's.
    fn tools(&self) -> &'static [Tool] {
        &[]
    }

    /// The names of those that run a command or touch files.
    fn analysed_tools(&self) -> Vec<&'static str> {
        self.tools().iter().filter(|tool| tool.is_analysed()).flat_map(|tool| tool.names.split(' ')).collect()
    }

    /// The name under which the hook sees its shell tool.
    fn shell_tool(&self) -> &'static str {
        "Bash"
    }

    /// The payload that it would send for a shell command.
    fn shell_payload(&self, session: &str, cwd: &str, command: &str) -> Value {
        json!({
            "hook_event_name": self.layout().events[0],
            "session_id": session,
            "cwd": cwd,
            "tool_name": self.shell_tool(),
            "tool_input": { "command": command },
        })
    }

    // Replies

    /// It never answers `allow`, which would skip the user's own permission prompt.
    fn pass(&self) -> Reply {
        Reply::default()
    }

    fn warn(&self, message: &str) -> Reply {
        Reply::json(&reply::context("PreToolUse", message))
    }

    /// The reply that has the client ask the user, if it reliably does.
    fn ask(&self, _message: &str) -> Option<Reply> {
        None
    }

    fn refuse(&self, message: String) -> Reply {
        Reply::block(message)
    }

    /// Whether anyone is there to answer a prompt. Nothing if the client does not tell.
    fn is_attended(&self, _machine: &dyn Machine) -> Option<bool> {
        Some(false)
    }

    /// What a handler prints at the start of a session, so that the agent reads `text`.
    fn briefing(&self, text: String) -> String {
        text
    }

    /// `offer` says how the user can lift a refusal.
    fn reply(&self, findings: &[Finding], offer: &str) -> Reply {
        const CANNOT_ASK: &str =
            "This client cannot ask, so the call is blocked. The user can run it by hand.\n";
        let message = verdict::message(findings);
        match Verdict::of(findings) {
            Verdict::Pass => self.pass(),
            Verdict::Warn => self.warn(&message),
            Verdict::Ask => self
                .ask(&format!("{message}{offer}"))
                .unwrap_or_else(|| self.refuse(message + CANNOT_ASK + offer)),
            Verdict::Deny => self.refuse(message + offer),
        }
    }

    // Registration

    /// The settings entry that starts `words`, of which the first is the program.
    fn handler(&self, _scope: Scope, words: &[&str]) -> Value {
        registration::shell_form(self.layout(), words, "")
    }

    /// The same for the hook itself, whose failure must block the call.
    fn guard_handler(&self, _scope: Scope, words: &[&str]) -> Value {
        registration::shell_form(self.layout(), words, registration::OR_BLOCK)
    }

    /// Whether that entry has the client block the call when the hook does not answer in time.
    fn can_block_on_timeout(&self) -> bool {
        let handler = self.guard_handler(Scope::User, &["stanchion"]);
        handler["onFailure"] == "block" || handler["failClosed"] == true
    }

    /// What a managed hook needs besides: a file in the managed directory, and settings that it must have.
    fn managed_extra(&self) -> Option<(&'static str, Value)> {
        None
    }

    /// The file, and the settings in it, that record the user's trust in what `registered` holds.
    fn trust(
        &self,
        _scope: Scope,
        _project: &str,
        _registered: &Settings,
    ) -> Result<Option<(String, Value)>> {
        Ok(None)
    }

    /// For a client that trusts hooks one by one, the key under `hooks.state` in that file.
    fn trust_key(&self, _scope: Scope, _project: &str, _handler: Handler<'_>) -> Option<String> {
        None
    }

    /// What a user who has installed the hook without `--trust` must know.
    fn trust_advice(&self, _scope: Scope) -> Option<&'static str> {
        None
    }

    // The gate

    fn gate_start(&self) -> Option<GateStart> {
        None
    }

    /// For a client whose handlers cannot start the gate, the user's file that gives its shells their variables.
    fn shell_settings(&self, _machine: &dyn Machine) -> Option<String> {
        None
    }

    /// Why the gate cannot be switched on in that file, for this user.
    fn gate_obstacle(&self) -> Option<&'static str> {
        None
    }

    /// The gate's script, if the hook can tell that every Bash of its session reads it.
    fn gate_script(&self, _machine: &dyn Machine) -> Option<String> {
        None
    }

    /// The same for a session that would start in `folder`, or why there is none.
    fn gate_script_in(&self, _folder: &Folder) -> Option<Result<String>> {
        self.gate_script(&ThisMachine).map(Ok)
    }

    // What switches the hook off

    /// A fault outside `hooks` for which the client drops a user's or a project's file.
    fn bad_key(&self, _settings: &Settings) -> Option<String> {
        None
    }

    /// An entry under `hooks`, ours or a neighbour's, for which it drops any file.
    fn bad_handler(&self, _settings: &Settings) -> Option<String> {
        None
    }

    /// The key in these settings that switches the hook off.
    fn switch_off(&self, _settings: &Settings, _is_of_project: bool) -> Option<String> {
        None
    }

    /// Words that such a key has, separated by blanks.
    fn switch_words(&self) -> &'static str {
        ""
    }

    /// Whether this option starts the client without its hooks. `read` gives the text of a file.
    fn option_skips_hooks(
        &self,
        _option: &str,
        _value: &str,
        _read: &dyn Fn(&str) -> Option<String>,
    ) -> bool {
        false
    }

    /// The same for a variable, beyond those that move its settings.
    fn variable_skips_hooks(&self, _name: &str, _value: &str) -> bool {
        false
    }

    // What `doctor` works out

    /// Its settings files, as it would load them in `folder`.
    fn layers(&self, folder: &Folder) -> Layers;

    /// Why it would not run a handler of a file that it loads.
    fn skips(&self, _layers: &Layers, _layer: &Layer, _handler: Handler<'_>) -> Option<String> {
        None
    }

    /// Ways around a live hook that only this client has.
    fn weaknesses(&self, _layers: &Layers, _layer: &Layer, _handler: Handler<'_>) -> Vec<String> {
        Vec::new()
    }

    /// The variables that its settings add for a handler from `origin`.
    fn handler_variables(&self, _layers: &Layers, _origin: Origin) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// The words with which it starts a handler that has these variables.
    fn handler_argv(&self, handler: Handler<'_>, _variables: &BTreeMap<String, String>) -> Vec<String> {
        registration::in_shell(handler.line())
    }

    // Transcripts

    /// The steps in one record of a session log, if the record is this client's.
    fn transcript_steps(&self, _record: &Record<'_>) -> Option<Result<Vec<Step>>> {
        None
    }

    /// The directory of a session whose log does not name it.
    fn transcript_directory(&self, _log: &Path) -> Option<String> {
        None
    }
}
