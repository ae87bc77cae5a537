//! The entries that start Stanchion from a client's settings, and telling them from other people's.

use serde_json::{Map, Value, json};

use super::settings::{line, words};
use super::{Client, GateStart, Layout};
use crate::model::{limits, path, strings};

/// Seconds. The hook's own deadline comes first, because older clients run the call after a timeout.
const TIMEOUT: u64 = limits::DEADLINE.as_secs() + 2;
/// Clients that know no `onFailure` still block on the shell's exit code.
pub const OR_BLOCK: &str = " || exit 2";
/// For a client that runs the call after an exit code of 2 without a reason.
pub const OR_BLOCK_ALOUD: &str = " || { echo 'Stanchion has not let this call pass.' >&2; exit 2; }";
/// The names that a link to a module's newest version usually has.
pub const MOVING_LINKS: [&str; 3] = ["current", "default", "latest"];
/// The option of `stanchion gate` that switches it on for a session.
const START: &str = "--session-start";

/// Whose settings hold the hook.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Scope {
    /// Yours, in every project
    #[default]
    User,
    /// Everyone's who works in this directory, once the file is committed
    Project,
    /// Every user's on this machine. Needs root
    Managed,
}

/// How a client is to start Stanchion.
pub struct Invocation {
    pub program: String,
    pub policies: Vec<String>,
    pub with_gate: bool,
}

impl Invocation {
    /// The entries for each event.
    pub fn hooks(&self, client: Client, scope: Scope) -> Map<String, Value> {
        let layout = client.layout();
        let words = |subcommand: &[&'static str], names_client: bool| {
            let mut words = [&[self.program.as_str()], subcommand].concat();
            if names_client {
                words.extend(["--client", layout.name]);
            }
            words.extend(self.policies.iter().flat_map(|file| ["--policy", file]));
            words
        };
        let guard = client.guard_handler(scope, &words(&["hook"], client != Client::default()));
        let wraps_text = !client.briefing(String::new()).is_empty();
        let mut at_start = vec![client.handler(scope, &words(&["policy", "brief"], wraps_text))];
        if self.with_gate
            && let Some(how) = client.gate_start()
        {
            at_start.push(client.handler(scope, &words(&["gate", START], how != GateStart::EnvironmentFile)));
        }
        let entries = if layout.is_flat {
            [json!([guard]), json!(at_start)]
        } else {
            [json!([{ "matcher": "*", "hooks": [guard] }]), json!([{ "hooks": at_start }])]
        };
        layout.events.map(str::to_owned).into_iter().zip(entries).collect()
    }
}

/// A handler that the client gives to a shell.
pub fn shell_form(layout: &Layout, words: &[&str], on_failure: &str) -> Value {
    let (timeout, per_second) = layout.timeout;
    json!({ "type": "command", "command": quoted(words) + on_failure, timeout: TIMEOUT * per_second })
}

pub fn blocking_on_failure(mut handler: Value) -> Value {
    handler["onFailure"] = "block".into();
    handler
}

/// The words that have a shell run `line`.
pub fn in_shell(line: &str) -> Vec<String> {
    ["/bin/sh", "-c", line].map(str::to_owned).to_vec()
}

/// A handler's line without the part that turns a failure into a block.
pub fn without_fallback(line: &str) -> &str {
    [OR_BLOCK, OR_BLOCK_ALOUD].iter().find_map(|fallback| line.strip_suffix(fallback)).unwrap_or(line)
}

/// Of some faults that a handler may have, those that it has.
pub fn holding<T: Into<String>>(faults: impl IntoIterator<Item = (bool, T)>) -> Vec<String> {
    faults.into_iter().filter(|(holds, _)| *holds).map(|(_, fault)| fault.into()).collect()
}

/// A handler that the client starts itself.
pub fn exec_form(words: &[&str]) -> Value {
    json!({ "type": "command", "command": words[0], "args": words[1..], "timeout": TIMEOUT })
}

fn quoted(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| strings::quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// Whether a handler is one that `install` writes or has ever written: one call of Stanchion and nothing else.
/// Only such a handler may be replaced, removed or trusted.
pub fn is_ours(handler: &Value) -> bool {
    let line = line(handler);
    let call = without_fallback(line);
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
    let blocks_on_failure = if is_exec_form { handler["onFailure"] == "block" } else { call != line };
    let has_our_timeout = Client::ALL.iter().any(|client| {
        let (key, per_second) = client.layout().timeout;
        handler[key] == TIMEOUT * per_second
    });
    let is_as_written = has_our_timeout && (blocks_on_failure || !is_guard);
    let is_our_program = program == "stanchion" || (program.starts_with("stanchion") && is_as_written);
    is_our_program && has_our_options && (is_exec_form || quoted(&all) == call)
}

/// Whether a handler seems to start Stanchion, whoever wrote it.
pub fn mentions_stanchion(handler: &Value) -> bool {
    let is_call = |pair: &[String]| {
        path::base_name(&pair[0]).starts_with("stanchion")
            && strings::is_among("hook policy gate", pair[1].trim_end_matches(';'))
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
