//! The entries that go under `hooks` in a client's settings.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::Scope;
use crate::client::Client;
use crate::client::settings::is_ours;
use crate::{disk, limits, text};

/// Seconds. The hook's own deadline comes first, because older clients run the call after a timeout.
const TIMEOUT: u64 = limits::DEADLINE.as_secs() + 2;
pub const OR_BLOCK: &str = " || exit 2";
const EVENTS: [&str; 2] = ["PreToolUse", "SessionStart"];

/// How a client is to start Stanchion.
pub struct Invocation {
    pub program: String,
    pub policies: Vec<String>,
}

impl Invocation {
    /// This program as it was started. A link is kept, because upgrades move it and not its target.
    pub fn own_program() -> Result<String> {
        let started_as = std::env::args().next().and_then(|name| disk::which(&name));
        let program = started_as.filter(|path| disk::is_this_program(path)).map(Ok);
        let program: PathBuf = program.unwrap_or_else(std::env::current_exe).context("cannot find myself")?;
        Ok(disk::absolute(program))
    }

    /// One group for each event.
    pub fn hooks(&self, client: Client, scope: Scope) -> Map<String, Value> {
        let handler = |subcommand: &[&str], on_failure: &str| {
            let policies = self.policies.iter().flat_map(|file| ["--policy", file]);
            let arguments: Vec<_> = subcommand.iter().copied().chain(policies).collect();
            let line = std::iter::once(self.program.as_str()).chain(arguments.iter().copied());
            let line = line.map(text::quote).collect::<Vec<_>>().join(" ") + on_failure;
            match (client, scope) {
                // A user can wrap the shell form of any hook in a program of their own, even a managed one.
                (Client::Claude, Scope::Managed) => {
                    json!({ "type": "command", "command": self.program, "args": arguments, "timeout": TIMEOUT })
                }
                _ => json!({ "type": "command", "command": line, "timeout": TIMEOUT }),
            }
        };
        let subcommand: &[&str] =
            if client == Client::Codex { &["hook", "--client", "codex"] } else { &["hook"] };
        // Clients that know no `onFailure` still block on the shell's exit code.
        let mut guard = handler(subcommand, OR_BLOCK);
        guard["onFailure"] = "block".into();
        let groups = [
            json!({ "matcher": "*", "hooks": [guard] }),
            json!({ "hooks": [handler(&["policy", "brief"], "")] }),
        ];
        EVENTS.map(str::to_owned).into_iter().zip(groups).collect()
    }
}

/// Replaces Stanchion's handlers with `groups`, in the same position. Everything else stays.
pub fn set_hooks(settings: &mut Map<String, Value>, groups: Option<&Map<String, Value>>) -> Result<()> {
    let before = settings.get("hooks").cloned();

    let hooks = super::json::object(settings, "hooks")?;
    for event in EVENTS {
        let was_empty = hooks.get(event).is_some_and(|list| *list == json!([]));
        let list = hooks.entry(event).or_insert_with(|| json!([]));
        let list = list.as_array_mut().with_context(|| format!("`hooks.{event}` is not a list"))?;
        let position = list.iter().position(|group| is_all_ours(&group["hooks"]));
        list.retain(|group| !is_all_ours(&group["hooks"]));
        for handlers in list.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()) {
            handlers.retain(|handler| !is_ours(handler));
        }
        if let Some(group) = groups.and_then(|groups| groups.get(event)) {
            list.insert(position.unwrap_or(list.len()), group.clone());
        }
        if list.is_empty() && !was_empty {
            hooks.shift_remove(event);
        }
    }
    if hooks.is_empty() && before != Some(json!({})) {
        settings.shift_remove("hooks");
    }
    Ok(())
}

pub fn is_all_ours(handlers: &Value) -> bool {
    handlers.as_array().is_some_and(|handlers| !handlers.is_empty() && handlers.iter().all(is_ours))
}
