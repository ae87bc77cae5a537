//! How Codex records that a user trusts a hook.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::clients::registration::Scope;
use crate::clients::settings::{Handler, Settings};
use crate::clients::{Client, trust};
use crate::host::disk;
use crate::host::machine::{Machine, ThisMachine, real_path};
use crate::model::{digest, path};

/// The name under which Codex knows the user's directory. It resolves links in CODEX_HOME, and not in HOME.
pub fn codex_home() -> Option<String> {
    let home = disk::absolute(Client::Codex.home(&ThisMachine)?);
    let is_moved = ThisMachine.variable(super::HOME_VARIABLE).is_some_and(|set| !set.is_empty());
    Some(if is_moved { real_path(&ThisMachine, &home) } else { home })
}

/// The name of `hooks.json` in the keys of its hooks.
pub fn hooks_file(scope: Scope, project: &str) -> Option<String> {
    Some(match scope {
        Scope::Project => path::inside(&trust::in_main_checkout(project), ".codex/hooks.json"),
        _ => path::inside(&codex_home()?, "hooks.json"),
    })
}

/// The user's `config.toml`, and what it must say for Codex to run the hooks in `registered`.
pub fn record(scope: Scope, project: &str, registered: &Settings) -> Result<(String, Value)> {
    let (home, hooks_file) = codex_home().zip(hooks_file(scope, project)).context("HOME is not set")?;
    let mut config = json!({});
    for handler in registered.our_handlers() {
        let (key, hash) = codex_identity(&hooks_file, handler);
        config["hooks"]["state"][key]["trusted_hash"] = hash.into();
    }
    if scope == Scope::Project {
        config["projects"][trust::in_main_checkout(project)]["trust_level"] = "trusted".into();
    }
    Ok((path::inside(&home, "config.toml"), config))
}

/// Codex's key for a handler in `file`, and the hash that it wants to find there before it runs it.
pub fn codex_identity(file: &str, handler: Handler<'_>) -> (String, String) {
    let event = if handler.event == "PreToolUse" { "pre_tool_use" } else { "session_start" };
    let mut fields = json!({ "async": false, "timeout": 600 });
    for key in ["type", "command", "async", "timeout", "onFailure", "statusMessage"] {
        if let Some(value) = handler.fields.get(key) {
            fields[key] = value.clone();
        }
    }
    let mut identity = json!({ "event_name": event, "hooks": [fields] });
    if let Some(matcher) = handler.matcher {
        identity["matcher"] = matcher.into();
    }
    let (group, index) = handler.position;
    (format!("{file}:{event}:{group}:{index}"), format!("sha256:{}", digest::of_json(identity)))
}

/// Whether Codex, with this `config.toml`, runs a handler of the user's or a project's.
pub fn codex_runs(config: &Settings, file: &str, handler: Handler<'_>) -> bool {
    let (key, hash) = codex_identity(file, handler);
    let state = &config.at("/hooks/state")[key];
    state["trusted_hash"] == hash && state["enabled"] != false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_that_codex_reports() {
        let hooks = r#"{"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "timeout": 10,
            "command": "/x/stanchion hook --client codex || exit 2", "onFailure": "block"}]}]}}"#;
        let settings = Settings::parse("hooks.json", hooks).unwrap();
        let (key, hash) = codex_identity("/h/hooks.json", settings.guards().next().unwrap());
        assert_eq!(key, "/h/hooks.json:pre_tool_use:0:0");
        assert_eq!(hash, "sha256:15fa8c9155a45b2d2d247c80d89bd24a0e5a1d1682520dd0d3ee12b9570c6aff");
    }
}
