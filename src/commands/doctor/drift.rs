//! What this machine's client settings add to the committed ones, or take away.

use serde_json::Value;

use super::note::{Kind, Note};
use crate::clients::Client;
use crate::clients::claude::rules::{covers, is_broad};
use crate::clients::folder::{Folder, ancestors};
use crate::clients::layers::{Defect, IN_SUBDIRECTORY, Layer, Layers, Origin};
use crate::clients::registration::runs_stanchion;
use crate::clients::settings::{Settings, words};
use crate::commands::install::entry::set_hooks;
use crate::model::{digest, path, strings};

const SHARE_OR_REMOVE: &str = "Commit it to the project's settings, or remove it.";
const DROPPED: Kind =
    Kind("settings.dropped", "The client ignores this, its rules and hooks included.", "Correct the file.");
const UNREAD: Kind = Kind(
    "settings.unread",
    "Claude Code reads a project's settings only from the directory that it starts in.",
    "Start it at the top of the repository.",
);
const UNCOMMITTED: Kind =
    Kind("settings.uncommitted", "Other clones have other settings.", "Commit the file, or restore it.");
const LOCAL: Kind = Kind("settings.local", "It steers the agent on this machine alone.", SHARE_OR_REMOVE);
const MODE: Kind =
    Kind("permissions.mode", "The agent asks for approval at other times than elsewhere.", SHARE_OR_REMOVE);
const SANDBOX: Kind =
    Kind("sandbox.changed", "Commands are confined differently than elsewhere.", SHARE_OR_REMOVE);
const LOCAL_ALLOW: Kind = Kind(
    "permissions.local-allow",
    "Unless an ask or deny rule matches too, this runs unasked here, and asks elsewhere.",
    SHARE_OR_REMOVE,
);
const BROAD: Kind = Kind(
    "permissions.broad",
    "Any code at all runs unasked.",
    "Allow the commands that are needed, by name.",
);
const UNTRUSTED: Kind = Kind(
    "permissions.untrusted",
    "The folder is not trusted, so the client drops them, and a headless run is refused.",
    "Read the project's settings, then run `stanchion install --scope project --trust`.",
);
const LOCAL_MCP: Kind = Kind(
    "mcp.local",
    "The agent has tools here that it has nowhere else.",
    "Commit the server, or remove it.",
);
const UNAPPROVED_MCP: Kind = Kind(
    "mcp.unapproved",
    "An interactive session asks before it starts this committed server, but `claude -p` starts it unasked.",
    "Approve it in the client, or list it in `enabledMcpjsonServers`.",
);
const REFUSED_MCP: Kind = Kind(
    UNAPPROVED_MCP.0,
    "The agent lacks this committed server's tools.",
    "Take it out of `disabledMcpjsonServers`.",
);
pub const REFUSED_SERVERS: &str = "disabledMcpjsonServers";
const CODEX_APPROVAL: Kind =
    Kind("codex.approval", "Codex asks for approval at other times than elsewhere.", SHARE_OR_REMOVE);
const CODEX_SANDBOX: Kind =
    Kind("codex.sandbox", "Codex's commands reach further than elsewhere.", SHARE_OR_REMOVE);

/// A key, what a value of the machine's own is called, and the values that change nothing.
type Watched = (&'static str, &'static Kind, &'static str);
const CLAUDE_KEYS: [Watched; 6] = [
    ("/permissions/defaultMode", &MODE, "default manual"),
    ("/sandbox/enabled", &SANDBOX, "false"),
    ("/sandbox/allowUnsandboxedCommands", &SANDBOX, "true"),
    ("/sandbox/excludedCommands", &SANDBOX, "[]"),
    ("/permissions/additionalDirectories", &LOCAL, "[]"),
    ("/outputStyle", &LOCAL, "default"),
];
const CODEX_KEYS: [Watched; 5] = [
    ("/approval_policy", &CODEX_APPROVAL, "on-request"),
    ("/sandbox_mode", &CODEX_SANDBOX, "read-only workspace-write"),
    ("/sandbox_workspace_write/network_access", &CODEX_SANDBOX, "false"),
    ("/sandbox_workspace_write/writable_roots", &CODEX_SANDBOX, "[]"),
    ("/profile", &LOCAL, ""),
];

pub fn of_claude(layers: &Layers, folder: &Folder) -> Vec<Note> {
    let mut notes = of_any_client(layers, &CLAUDE_KEYS, folder);
    let committed: Vec<_> =
        layers.from(Origin::Project).flat_map(|layer| layer.settings.strings("/permissions/allow")).collect();
    let normal = |rule: &str| rule.replace(":*)", " *)");
    // A rule that asks or denies beats one that allows, whichever file holds it.
    let shared = layers.loaded().filter(|layer| !is_own(layer));
    let stricter: Vec<_> =
        shared.flat_map(|layer| [layers.rules(layer, "ask"), layers.rules(layer, "deny")].concat()).collect();
    for layer in own(layers) {
        let mut added = layers.rules(layer, "allow");
        added.retain(|rule| {
            !committed.iter().any(|known| normal(known) == normal(rule))
                && !stricter.iter().any(|known| covers(known, rule))
        });
        let added = added.into_iter();
        notes.extend(other_sandbox_keys(layers, layer, "/sandbox"));
        notes.extend(added.map(|rule| {
            (if is_broad(rule) { BROAD } else { LOCAL_ALLOW }).about(&normal(rule), Some(&layer.file))
        }));
        // Names alone, because a value may be a secret.
        let variables = names(layer.settings.at("/env")).map(|name| format!("env.{name}"));
        let plugins =
            names(layer.settings.at("/enabledPlugins")).filter(|name| !name.starts_with("stanchion@"));
        let plugins = plugins
            .filter(|name| layer.settings.at("/enabledPlugins")[name] != false)
            .map(|name| format!("plugin {name}"));
        notes.extend(variables.chain(plugins).map(|subject| LOCAL.about(&subject, Some(&layer.file))));
    }
    if !layers.is_trusted && !committed.is_empty() {
        notes.push(UNTRUSTED.about("the committed allow rules", None));
    }
    notes.extend(mcp_servers(layers, folder));
    notes.extend(
        uncommitted(folder, ".claude/settings.json").into_iter().chain(uncommitted(folder, ".mcp.json")),
    );
    notes
}

/// What `layer` sets at or below `key` differently from the project, beyond the keys that are watched by name.
fn other_sandbox_keys(layers: &Layers, layer: &Layer, key: &str) -> Vec<Note> {
    let value = layer.settings.at(key);
    if value.is_object() {
        return names(value)
            .flat_map(|name| other_sandbox_keys(layers, layer, &format!("{key}/{name}")))
            .collect();
    }
    let is_empty = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    let is_committed = layers.from(Origin::Project).any(|project| project.settings.at(key) == value);
    if is_empty || is_committed || CLAUDE_KEYS.iter().any(|(watched, ..)| *watched == key) {
        return Vec::new();
    }
    vec![SANDBOX.about(&format!("{} = {value}", key[1..].replace('/', ".")), Some(&layer.file))]
}

pub fn of_codex(layers: &Layers, folder: &Folder) -> Vec<Note> {
    let servers = own(layers).flat_map(|layer| {
        names(layer.settings.at("/mcp_servers")).map(|name| LOCAL_MCP.about(name, Some(&layer.file)))
    });
    let mut notes = of_any_client(layers, &CODEX_KEYS, folder);
    notes.extend(servers.chain(uncommitted(folder, ".codex/config.toml")));
    notes
}

/// Broad rules that are the same everywhere: worth a word, but no drift.
pub fn advice(layers: &Layers) -> Vec<Note> {
    let shared = layers.from(Origin::Managed).chain(layers.from(Origin::Project));
    let broad = shared.flat_map(|layer| {
        layers
            .rules(layer, "allow")
            .into_iter()
            .filter(|rule| is_broad(rule))
            .map(|rule| BROAD.about(rule, Some(&layer.file)))
    });
    broad.collect()
}

fn of_any_client(layers: &Layers, keys: &[Watched], folder: &Folder) -> Vec<Note> {
    let defects = layers.all.iter().filter_map(|layer| {
        let reason = match &layer.defect {
            Some(Defect::Unread(IN_SUBDIRECTORY)) => {
                return Some(UNREAD.about(&folder.portable(&layer.file), Some(&layer.file)));
            }
            Some(Defect::Unread(_)) => return None,
            Some(defect) => defect.reason().to_owned(),
            None => layers.client.bad_key(&layer.settings)?,
        };
        Some(DROPPED.about(&format!("{}: {reason}", folder.portable(&layer.file)), Some(&layer.file)))
    });
    let values = keys.iter().filter_map(|&(key, kind, neutral)| {
        let setter = layers.setter(key).filter(|layer| is_own(layer))?;
        let (value, committed) = (
            setter.settings.at(key),
            layers.from(Origin::Project).find_map(|layer| layer.settings.value.pointer(key)),
        );
        let shown = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let differs = committed.map_or(!strings::is_among(neutral, &shown), |committed| committed != value);
        differs.then(|| kind.about(&format!("{} = {shown}", key[1..].replace('/', ".")), Some(&setter.file)))
    });
    let hooks = own(layers).flat_map(|layer| {
        layer.settings.handlers().filter(|handler| !runs_stanchion(handler.fields)).map(|handler| {
            let program =
                words(handler.fields).into_iter().find(|word| !word.contains('=')).unwrap_or_default();
            let subject = format!("{} hook {}", handler.event, path::base_name(&program));
            LOCAL
                .about(subject.trim_end(), Some(&layer.file))
                .with_digest(digest::of_json(handler.fields.clone()))
        })
    });
    defects.chain(values).chain(hooks).collect()
}

fn mcp_servers(layers: &Layers, folder: &Folder) -> Vec<Note> {
    let entries = [&layers.state.at("/projects")[&folder.main]];
    let local =
        entries.iter().copied().chain([&layers.state.value]).flat_map(|entry| names(&entry["mcpServers"]));
    let all_approved = choices(layers, folder).any(|choice| choice["enableAllProjectMcpServers"] == true);
    let file = path::inside(&folder.root, ".mcp.json");
    let committed = Settings::read_or_empty(Client::Claude, &file);
    let unapproved = names(committed.at("/mcpServers")).filter_map(|name| {
        if is_listed(layers, folder, REFUSED_SERVERS, name) {
            return Some(REFUSED_MCP.about(name, Some(&file)));
        }
        let is_approved = all_approved || is_listed(layers, folder, "enabledMcpjsonServers", name);
        (!is_approved).then(|| UNAPPROVED_MCP.about(name, Some(&file)))
    });
    local
        .map(|name| LOCAL_MCP.about(name, None))
        .chain(ancestors(&folder.root).skip(1).flat_map(servers_in))
        .chain(unapproved)
        .collect()
}

/// The tables in which the client keeps the user's choices about a project's servers.
fn choices<'l>(layers: &'l Layers, folder: &Folder) -> impl Iterator<Item = &'l Value> {
    layers.loaded().map(|layer| &layer.settings.value).chain([&layers.state.at("/projects")[&folder.main]])
}

pub fn is_listed(layers: &Layers, folder: &Folder, list: &str, server: &str) -> bool {
    choices(layers, folder)
        .any(|choice| choice[list].as_array().is_some_and(|all| all.contains(&server.into())))
}

/// Claude Code takes servers from a `.mcp.json` in any directory above the project too.
fn servers_in(directory: &str) -> Vec<Note> {
    let file = path::inside(directory, ".mcp.json");
    names(Settings::read_or_empty(Client::Claude, &file).at("/mcpServers"))
        .map(|name| LOCAL_MCP.about(name, Some(&file)))
        .collect()
}

/// Compared by meaning, and apart from the hook itself.
fn uncommitted(folder: &Folder, name: &str) -> Option<Note> {
    let file = path::inside(&folder.root, name);
    let meaning = |text: Option<String>| {
        let mut value = Settings::parse(name, &text.unwrap_or_default()).ok()?.value;
        set_hooks(Client::Claude.layout(), value.as_object_mut()?, None).ok()?;
        Some(digest::of_json(value))
    };
    let is_link = std::path::Path::new(&file).is_symlink();
    if is_link || folder.home.as_ref() == Some(&folder.root) {
        return None;
    }
    let now = meaning(super::folder::text_of(&file))?;
    let differs = Some(&now) != meaning(folder.committed(&file)).as_ref() && folder.has_commits();
    differs.then(|| UNCOMMITTED.about(name, Some(&file)).with_digest(now))
}

/// The layers that git cannot see and no administrator wrote.
fn own(layers: &Layers) -> impl Iterator<Item = &Layer> {
    layers.loaded().filter(|layer| is_own(layer))
}

fn is_own(layer: &Layer) -> bool {
    matches!(layer.origin, Origin::User | Origin::Local)
}

fn names(table: &Value) -> impl Iterator<Item = &str> {
    table.as_object().into_iter().flatten().map(|(name, _)| name.as_str())
}
