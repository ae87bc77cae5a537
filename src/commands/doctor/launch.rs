//! Starting Claude Code from committed settings alone, with the hook still on.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::baseline::Baseline;
use super::{Report, denials, drift, hooks, report};
use crate::clients::Client;
use crate::clients::claude::plugin;
use crate::clients::folder::Folder;
use crate::clients::layers::{Layer, Layers, Origin};
use crate::clients::registration::runs_stanchion;
use crate::clients::settings::{DISABLE_ALL_HOOKS, Settings};
use crate::commands::install::{Invocation, Scope};
use crate::host::disk;
use crate::model::path;

pub struct Launch {
    /// The drift on this machine, and the hooks as they would be in the new session.
    pub report: Report,
    pub arguments: Vec<String>,
}

pub fn prepare(folder: &Folder, baseline: &Baseline, policies: &[PathBuf]) -> Result<Launch> {
    let [usual, codex] = [Client::Claude, Client::Codex].map(|client| client.layers(folder));
    let mut flag = json!({ DISABLE_ALL_HOOKS: false, "autoMemoryEnabled": false });
    let is_guarded = || hooks::examine(&session(folder, &flag), folder).iter().any(|hook| hook.off.is_none());
    // Leaving out the user's settings would leave out the user's hook too.
    if let Some(user) = usual.from(Origin::User).find(|user| user.settings.has_guard() && policies.is_empty())
    {
        for handler in user.settings.handlers().filter(|handler| runs_stanchion(handler.fields)) {
            flag["hooks"][handler.event] = json!([{ "matcher": "*", "hooks": [handler.fields] }]);
        }
    } else if !policies.is_empty() || !is_guarded() {
        let invocation = Invocation {
            with_gate: true,
            program: Invocation::own_program()?,
            policies: policies.iter().map(disk::absolute).collect(),
        };
        for (event, groups) in invocation.hooks(Client::Claude, Scope::User) {
            flag["hooks"][event] = groups;
        }
    }
    denials::keep(&usual, folder, &mut flag);
    let servers = path::inside(&folder.root, ".mcp.json");
    let mut arguments = Vec::new();
    // Naming the file approves its servers, which only the user's trust may do.
    if usual.is_trusted && Path::new(&servers).is_file() {
        arguments.extend(["--mcp-config".to_owned(), without_refused(servers, &usual, folder)]);
    }
    arguments.extend(
        ["--strict-mcp-config", "--setting-sources", "project", "--settings", &flag.to_string()]
            .map(str::to_owned),
    );
    Ok(Launch {
        report: report(folder, &[&session(folder, &flag)], [&usual, &codex], baseline, policies),
        arguments,
    })
}

/// The name of the `file` of MCP servers, or if the user has refused some of them, the rest as JSON.
fn without_refused(file: String, layers: &Layers, folder: &Folder) -> String {
    let mut servers = Settings::read_or_empty(Client::Claude, &file).value;
    let Some(all) = servers.get_mut("mcpServers").and_then(Value::as_object_mut) else { return file };
    let count = all.len();
    all.retain(|name, _| !drift::is_listed(layers, folder, drift::REFUSED_SERVERS, name));
    if all.len() == count { file } else { servers.to_string() }
}

/// The layers that the new session would load.
fn session(folder: &Folder, flag: &Value) -> Layers {
    let mut layers = Client::Claude.layers(folder);
    layers.all.retain(|layer| matches!(layer.origin, Origin::Managed | Origin::Project));
    let mut settings = Settings::default();
    settings.value = flag.clone();
    let file = "--settings".to_owned();
    layers.all.push(Layer { origin: Origin::Flag, file, settings, defect: None, is_shared: false });
    layers.all.sort_by_key(|layer| layer.origin);
    layers.plugins = plugin::others(&layers, folder, false);
    layers
}
