//! How the clients record that a user trusts a folder or a hook.

use std::path::Path;

use serde_json::json;

use super::Client;
use super::settings::{Handler, Settings};
use crate::machine::{Machine, ThisMachine, real_path};
use crate::{digest, disk, limits, path};

/// The key in a project's entry of `.claude.json`.
pub const CLAUDE_TRUSTED: &str = "hasTrustDialogAccepted";

/// The top of the working tree around `directory`, or outside git `directory` itself.
pub fn working_tree(directory: &str) -> &str {
    let top = Path::new(directory).ancestors().find(|above| disk::is_there(&above.join(".git")));
    top.and_then(Path::to_str).unwrap_or(directory)
}

/// Where `directory` lies in its repository's main checkout, which stands for all linked worktrees.
pub fn in_main_checkout(directory: &str) -> String {
    let tree = working_tree(directory);
    let follow = |from: &str, name: &str| {
        let text = disk::read_text(&Path::new(from).join(name), limits::POLICY).ok()?;
        Some(real_path(&ThisMachine, &path::join(from, text.trim().trim_start_matches("gitdir: "))))
    };
    let shared = follow(tree, ".git").and_then(|own| follow(&own, "commondir"));
    let main = shared.as_deref().and_then(|shared| shared.strip_suffix("/.git"));
    main.map_or_else(|| directory.to_owned(), |main| format!("{main}{}", &directory[tree.len()..]))
}

/// The one entry of `.claude.json` that counts in `directory`. Trust in a directory above it does not.
pub fn claude_project(directory: &str) -> String {
    in_main_checkout(working_tree(directory))
}

/// The name under which Codex knows the user's directory. It resolves links in CODEX_HOME, and not in HOME.
pub fn codex_home() -> Option<String> {
    let home = disk::absolute(Client::Codex.home(&ThisMachine)?);
    let is_moved = ThisMachine.variable(Client::Codex.home_variable()).is_some_and(|set| !set.is_empty());
    Some(if is_moved { real_path(&ThisMachine, &home) } else { home })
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
