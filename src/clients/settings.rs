//! The clients' settings files: where they are, and what in them bears on the guard.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Client;
use super::registration::{is_ours, runs_stanchion};
use crate::host::disk;
use crate::host::machine::Machine;
use crate::model::{json, limits, path, text};

pub const CLAUDE_MANAGED: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };
pub const CODEX_MANAGED: &str = "/etc/codex/requirements.toml";
pub const DISABLE_ALL_HOOKS: &str = "disableAllHooks";
pub const BOM: &str = "\u{FEFF}";
pub const PLUGIN: &str = "stanchion";
const SAFE_MODES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];
/// Unlike the other ways into a safe mode, it has no effect in a settings file.
pub const RESTRICTED: &str = "CLAUDE_CODE_RESTRICTED";

/// Where Claude Code keeps folder trust and local MCP servers.
pub fn claude_state_file(machine: &dyn Machine) -> Option<String> {
    let mut directories = ["CLAUDE_CONFIG_DIR", "HOME"].into_iter().filter_map(|name| machine.variable(name));
    Some(path::inside(&directories.find(|directory| !directory.is_empty())?, ".claude.json"))
}

/// Whether this variable starts Claude Code without user and project hooks.
pub fn is_safe_mode(name: &str, value: &str) -> bool {
    (name == RESTRICTED || SAFE_MODES.contains(&name)) && is_on(value)
}

/// Whether `text` names a setting that could switch hooks off.
pub fn mentions_switch(text: &str) -> bool {
    SAFE_MODES.iter().chain([&DISABLE_ALL_HOOKS]).any(|switch| text.contains(switch))
}

/// Whether Claude Code takes this value of a variable for yes.
pub fn is_on(value: &str) -> bool {
    text::is_among("1 true yes on", &value.trim().to_lowercase())
}

/// One settings file, JSON or TOML.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub value: Value,
    pub(super) client: Client,
    pub(super) is_toml: bool,
    pub(super) has_bom: bool,
}

/// One command that a client runs on an event.
#[derive(Clone, Copy)]
pub struct Handler<'s> {
    pub event: &'s str,
    pub matcher: Option<&'s str>,
    pub fields: &'s Value,
    /// Its group's index and its own.
    pub position: (usize, usize),
}

impl Settings {
    pub fn read(file: &Path) -> Result<Self> {
        let source = disk::read_exact_text(file, limits::PAYLOAD)?;
        let has_bom = disk::read_bytes(file, limits::PAYLOAD)?.starts_with(BOM.as_bytes());
        Ok(Self { has_bom, ..Self::parse(&file.to_string_lossy(), &source)? })
    }

    pub fn parse(file: &str, source: &str) -> Result<Self> {
        let (has_bom, source) = (source.starts_with(BOM), source.trim_start_matches(BOM));
        let is_toml = file.ends_with(".toml");
        let value: Value = match source.trim() {
            "" => json!({}),
            // The message alone, because the line that goes with it may hold a secret.
            _ if is_toml => {
                toml::from_str(source).map_err(|error| anyhow::anyhow!("{}", error.message().trim()))?
            }
            _ => serde_json::from_str(&json::without_lone_surrogates(source))?,
        };
        ensure!(value.is_object(), "it is not a JSON object");
        let client = if is_toml || file.ends_with("hooks.json") { Client::Codex } else { Client::Claude };
        Ok(Self { value, client, is_toml, has_bom })
    }

    /// Why the client drops these settings, if they are a user's or a project's.
    pub fn defect(&self) -> Option<String> {
        self.client.bad_key(self).or_else(|| self.bad_handler())
    }

    /// Why the client drops them even if they are managed.
    pub fn bad_handler(&self) -> Option<String> {
        self.client.bad_handler(self)
    }

    /// The value at a JSON pointer, or null.
    pub fn at(&self, pointer: &str) -> &Value {
        self.value.pointer(pointer).unwrap_or(&Value::Null)
    }

    pub fn strings(&self, pointer: &str) -> Vec<&str> {
        items(self.at(pointer)).iter().filter_map(Value::as_str).collect()
    }

    pub fn handlers(&self) -> impl Iterator<Item = Handler<'_>> {
        let events = self.value["hooks"].as_object().into_iter().flatten();
        let groups =
            events.flat_map(|(event, list)| std::iter::repeat(event).zip(items(list).iter().enumerate()));
        groups.flat_map(|(event, (at, group))| {
            let matcher = group["matcher"].as_str();
            let handlers = items(&group["hooks"]).iter().enumerate();
            handlers.map(move |(index, fields)| Handler { event, matcher, fields, position: (at, index) })
        })
    }

    /// Those that `install` has written.
    pub fn our_handlers(&self) -> impl Iterator<Item = Handler<'_>> {
        self.handlers().filter(|handler| is_ours(handler.fields))
    }

    pub fn guards(&self) -> impl Iterator<Item = Handler<'_>> {
        self.handlers().filter(|handler| handler.event == "PreToolUse" && runs_stanchion(handler.fields))
    }

    pub fn gates(&self) -> impl Iterator<Item = Handler<'_>> {
        self.handlers().filter(|handler| {
            handler.event == "SessionStart" && super::registration::starts_gate(handler.fields)
        })
    }

    pub fn gate_script(&self) -> Option<&str> {
        self.at("/shell_environment_policy/set/BASH_ENV")
            .as_str()
            .filter(|file| crate::records::gates::is_ours(Path::new(file)))
    }

    pub fn has_gate(&self) -> bool {
        self.gates().next().is_some() || self.gate_script().is_some()
    }

    pub fn has_guard(&self) -> bool {
        self.guards().next().is_some()
    }

    /// The key that switches hooks off. A project's `env` has no such power.
    pub fn switch_off(&self, env_counts: bool) -> Option<String> {
        let mut env = self.value["env"].as_object().filter(|_| env_counts).into_iter().flatten();
        let safe_mode = env.find(|(name, value)| is_safe_mode(name, value.to_string().trim_matches('"')));
        let switches =
            [(DISABLE_ALL_HOOKS, true), ("features/hooks", false), ("features/codex_hooks", false)];
        let switch = switches.into_iter().find(|(key, off)| self.at(&format!("/{key}")) == off);
        let plugin = self
            .guard_plugins()
            .find(|(_, enabled)| !enabled)
            .map(|(name, _)| format!("enabledPlugins.{name}"));
        switch
            .map(|(key, _)| key.replace('/', "."))
            .or(safe_mode.map(|(name, _)| format!("env.{name}")))
            .or(plugin)
    }

    /// Each mention of the guard's plugin, and whether it enables it.
    pub fn guard_plugins(&self) -> impl Iterator<Item = (&str, bool)> {
        let plugins = self.value["enabledPlugins"].as_object().into_iter().flatten();
        plugins
            .filter(|(name, _)| name.split('@').next() == Some(PLUGIN))
            .map(|(name, on)| (name.as_str(), on != false))
    }

    /// How these settings leave the guard weaker than `before` did, in words that follow "leave the file".
    pub fn weakening(&self, before: Option<&Self>, env_counts: bool) -> Option<String> {
        if let Some(defect) = self.defect() {
            return Some(format!("invalid ({defect}), so that the client would drop it"));
        }
        if let Some(key) = self.switch_off(env_counts) {
            return Some(format!("with `{key}` set to switch hooks off"));
        }
        let before = before?;
        let kept = |old: Handler<'_>| self.guards().any(|new| new.is_as_strong_as(old));
        let plugin_kept =
            |(name, on): (&str, bool)| !on || self.guard_plugins().any(|now| now == (name, true));
        let mut trust = before.at("/hooks/state").as_object().into_iter().flatten();
        let intact = before.guards().all(kept)
            && before.guard_plugins().all(plugin_kept)
            && trust.all(|(hook, state)| self.at("/hooks/state")[hook] == *state);
        (!intact).then(|| "without the Stanchion hook that it holds".to_owned())
    }
}

impl Handler<'_> {
    /// Whether the client runs it for `tool`.
    pub fn matches(&self, tool: &str) -> bool {
        let matcher = self.matcher.unwrap_or_default();
        let is_list = matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c));
        match matcher {
            "" | "*" => true,
            list if is_list => list.split(['|', ',']).any(|name| name.trim() == tool),
            pattern => regex::Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(tool)),
        }
    }

    fn is_as_strong_as(&self, old: Self) -> bool {
        let timeout = |handler: &Self| handler.fields["timeout"].as_f64().unwrap_or(f64::MAX).min(10.0);
        let same = ["command", "args", "async", "if", "onFailure"]
            .iter()
            .all(|key| self.fields[key] == old.fields[key]);
        same && timeout(self) >= timeout(&old)
            && (self.matcher == old.matcher || matches!(self.matcher, None | Some("" | "*" | ".*")))
    }
}

/// A handler's program and arguments, whichever form it has.
pub fn words(handler: &Value) -> Vec<String> {
    let command = handler["command"].as_str().unwrap_or_default();
    match handler["args"].as_array() {
        Some(args) => {
            std::iter::once(command).chain(args.iter().filter_map(Value::as_str)).map(str::to_owned).collect()
        }
        None => shlex::split(command).unwrap_or_default(),
    }
}

/// Empty unless it is a list.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
