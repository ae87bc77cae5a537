//! The entries that start Stanchion from a client's settings, and telling them from other people's.

use serde_json::{Map, Value, json};

use super::Client;
use super::settings::words;
use crate::model::{limits, path, text};

/// Seconds. The hook's own deadline comes first, because older clients run the call after a timeout.
const TIMEOUT: u64 = limits::DEADLINE.as_secs() + 2;
/// Clients that know no `onFailure` still block on the shell's exit code.
pub const OR_BLOCK: &str = " || exit 2";
/// The option of `stanchion gate` that switches it on for a session.
const START: &str = "--session-start";
pub const EVENTS: [&str; 2] = ["PreToolUse", "SessionStart"];

/// Whose settings hold the hook.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Scope {
    /// Yours, in every project
    #[default]
    User,
    /// Everyone's who works in this directory, once the file is committed
    Project,
    /// Every user's on this machine, and none can switch it off. Needs root
    Managed,
}

/// How a client is to start Stanchion.
pub struct Invocation {
    pub program: String,
    pub policies: Vec<String>,
    pub with_gate: bool,
}

impl Invocation {
    /// One group for each event.
    pub fn hooks(&self, client: Client, scope: Scope) -> Map<String, Value> {
        let handler = |subcommand: &[&str], on_failure: &str| {
            let mut words = [&[self.program.as_str()], subcommand].concat();
            words.extend(self.policies.iter().flat_map(|file| ["--policy", file]));
            client.handler(scope, &words, on_failure)
        };
        let subcommand = ["hook", "--client", client.layout().name];
        let mut guard =
            handler(if client == Client::default() { &subcommand[..1] } else { &subcommand }, OR_BLOCK);
        guard["onFailure"] = "block".into();
        let mut at_start = vec![handler(&["policy", "brief"], "")];
        if self.with_gate && client.has_environment_file() {
            at_start.push(handler(&["gate", START], ""));
        }
        let groups = [json!({ "matcher": "*", "hooks": [guard] }), json!({ "hooks": at_start })];
        EVENTS.map(str::to_owned).into_iter().zip(groups).collect()
    }
}

/// A handler that the client gives to a shell.
pub fn shell_form(words: &[&str], on_failure: &str) -> Value {
    json!({ "type": "command", "command": quoted(words) + on_failure, "timeout": TIMEOUT })
}

/// A handler that the client starts itself.
pub fn exec_form(words: &[&str]) -> Value {
    json!({ "type": "command", "command": words[0], "args": words[1..], "timeout": TIMEOUT })
}

fn quoted(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| text::quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// Whether a handler is one that `install` writes or has ever written: one call of Stanchion and nothing else.
/// Only such a handler may be replaced, removed or trusted.
pub fn is_ours(handler: &Value) -> bool {
    let line = handler["command"].as_str().unwrap_or_default();
    let call = line.strip_suffix(OR_BLOCK).unwrap_or(line);
    let is_exec_form = handler["args"].is_array();
    let all = if is_exec_form { words(handler) } else { shlex::split(call).unwrap_or_default() };
    let (program, options, is_guard) = match &Vec::from_iter(all.iter().map(String::as_str))[..] {
        [program, "hook", options @ ..] => (path::base_name(program), options.to_vec(), true),
        [program, "policy", "brief", options @ ..] | [program, "gate", START, options @ ..] => {
            (path::base_name(program), options.to_vec(), false)
        }
        _ => return false,
    };
    let has_our_options = options.chunks(2).all(|pair| matches!(pair, ["--client" | "--policy", _]));
    // With `--program` the binary may have a longer name. Then the rest must be exactly as it is written.
    let blocks_on_failure = handler["onFailure"] == "block" && (is_exec_form || call != line);
    let is_as_written = handler["timeout"] == TIMEOUT && (blocks_on_failure || !is_guard);
    let is_our_program = program == "stanchion" || (program.starts_with("stanchion") && is_as_written);
    is_our_program && has_our_options && (is_exec_form || quoted(&all) == call)
}

/// Whether a handler seems to start Stanchion, whoever wrote it.
pub fn mentions_stanchion(handler: &Value) -> bool {
    let is_call = |pair: &[String]| {
        path::base_name(&pair[0]).starts_with("stanchion")
            && text::is_among("hook policy gate", pair[1].trim_end_matches(';'))
    };
    words(handler).windows(2).any(is_call)
}

/// Whether a handler runs Stanchion itself, and not a script that is only named after it.
pub fn runs_stanchion(handler: &Value) -> bool {
    let is_script =
        |word: &String| path::base_name(word).starts_with("stanchion") && path::looks_like_file(word);
    is_ours(handler) || (mentions_stanchion(handler) && !words(handler).first().is_some_and(is_script))
}

pub fn starts_gate(handler: &Value) -> bool {
    runs_stanchion(handler) && words(handler).iter().any(|word| word == START)
}
