//! The clients' settings files: where they are, and what in them bears on the guard.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::opencode::plugin;
use super::registration::{is_ours, runs_stanchion};
use super::{Client, Layout};
use crate::host::disk;
use crate::host::machine::Machine;
use crate::model::{json, limits, path, strings};

pub const CLAUDE_MANAGED: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };
pub const DISABLE_ALL_HOOKS: &str = "disableAllHooks";
pub const BOM: &str = "\u{FEFF}";
pub const PLUGIN: &str = "stanchion";
pub(super) const SAFE_MODES: &str = "CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE";
/// Unlike the other ways into a safe mode, it has no effect in a settings file.
pub const RESTRICTED: &str = "CLAUDE_CODE_RESTRICTED";

/// Where Claude Code keeps folder trust and local MCP servers.
pub fn claude_state_file(machine: &dyn Machine) -> Option<String> {
    let mut directories = ["CLAUDE_CONFIG_DIR", "HOME"].into_iter().filter_map(|name| machine.variable(name));
    Some(path::inside(&directories.find(|directory| !directory.is_empty())?, ".claude.json"))
}

/// Whether this variable starts Claude Code without user and project hooks.
pub fn is_safe_mode(name: &str, value: &str) -> bool {
    (name == RESTRICTED || strings::is_among(SAFE_MODES, name)) && is_on(value)
}

/// Whether a line of a `.env` or a TOML file sets `BASH_ENV` to the gate's script.
pub fn starts_gate_in_bash(line: &str) -> bool {
    let setting = line.split_once('=').filter(|(name, _)| name.trim() == "BASH_ENV");
    setting.is_some_and(|(_, file)| {
        crate::records::gates::is_ours(Path::new(file.trim().trim_matches(['"', '\''])))
    })
}

/// Whether a client takes this value of a variable for yes.
pub fn is_on(value: &str) -> bool {
    strings::is_among("1 true yes on", &value.trim().to_lowercase())
}

/// One settings file: JSON, TOML, or our plugin for OpenCode.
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
    pub client: Client,
}

impl Settings {
    pub fn read(file: &Path) -> Result<Self> {
        Self::read_as(Client::of_file(&file.to_string_lossy()), file)
    }

    pub fn read_as(client: Client, file: &Path) -> Result<Self> {
        let source = disk::read_exact_text(file, limits::PAYLOAD)?;
        let has_bom = disk::read_bytes(file, limits::PAYLOAD)?.starts_with(BOM.as_bytes());
        Ok(Self { has_bom, ..Self::parse_as(client, &file.to_string_lossy(), &source)? })
    }

    pub fn read_or_empty(client: Client, file: &str) -> Self {
        Self::read_as(client, Path::new(file)).unwrap_or_default()
    }

    pub fn parse(file: &str, source: &str) -> Result<Self> {
        Self::parse_as(Client::of_file(file), file, source)
    }

    pub fn parse_as(client: Client, file: &str, source: &str) -> Result<Self> {
        let (has_bom, source) = (source.starts_with(BOM), source.trim_start_matches(BOM));
        let is_toml = file.ends_with(".toml");
        let value: Value = match source.trim() {
            "" => json!({}),
            // The message alone, because the line that goes with it may hold a secret.
            _ if is_toml => {
                toml::from_str(source).map_err(|error| anyhow::anyhow!("{}", error.message().trim()))?
            }
            _ if plugin::is_plugin(file) => plugin::settings(source)?,
            _ => parse_json(client.layout(), file, source)?,
        };
        ensure!(value.is_object(), "it is not a JSON object");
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
            let (matcher, client) = (group["matcher"].as_str(), self.client);
            let is_handler = client.layout().is_flat && group["hooks"].is_null();
            let handlers = if is_handler { std::slice::from_ref(group) } else { items(&group["hooks"]) };
            let handler =
                move |(index, fields)| Handler { event, matcher, fields, position: (at, index), client };
            handlers.iter().enumerate().map(handler)
        })
    }

    /// Those that `install` has written.
    pub fn our_handlers(&self) -> impl Iterator<Item = Handler<'_>> {
        self.handlers().filter(|handler| is_ours(handler.fields))
    }

    pub fn guards(&self) -> impl Iterator<Item = Handler<'_>> {
        let event = self.client.layout().events[0];
        // A client that lists its handlers directly also takes the event with a small first letter.
        let is_before_call =
            move |name: &str| name == event || (self.client.layout().is_flat && name == "preToolUse");
        self.handlers().filter(move |handler| is_before_call(handler.event) && runs_stanchion(handler.fields))
    }

    pub fn gates(&self) -> impl Iterator<Item = Handler<'_>> {
        self.handlers().filter(|handler| {
            handler.event == self.client.layout().events[1]
                && super::registration::starts_gate(handler.fields)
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

    /// Each mention of the guard's plugin, and whether it enables it.
    pub fn guard_plugins(&self) -> impl Iterator<Item = (&str, bool)> {
        let plugins = self.value["enabledPlugins"].as_object().into_iter().flatten();
        plugins
            .filter(|(name, _)| name.split('@').next() == Some(PLUGIN))
            .map(|(name, on)| (name.as_str(), on != false))
    }

    /// How these settings leave the guard weaker than `before` did, in words that follow "leave the file".
    pub fn weakening(&self, before: Option<&Self>, is_of_project: bool) -> Option<String> {
        if let Some(defect) = self.defect() {
            return Some(format!("invalid ({defect}), so that the client would drop it"));
        }
        if let Some(key) = self.client.switch_off(self, is_of_project) {
            return Some(format!("with `{key}` set to switch hooks off"));
        }
        let plugins = |settings: &Self| settings.value["env"][super::claude::plugin::DIRECTORIES].clone();
        if !plugins(self).is_null() && before.map(plugins) != Some(plugins(self)) {
            return Some("with a new directory of plugins, whose mods can overrule the guard".to_owned());
        }
        let before = before?;
        let kept = |old: Handler<'_>| self.guards().any(|new| new.is_as_strong_as(old));
        let plugin_kept =
            |(name, on): (&str, bool)| !on || self.guard_plugins().any(|now| now == (name, true));
        let mut trust = before.at("/hooks/state").as_object().into_iter().flatten();
        let listed = self.strings("/plugin");
        let is_still_listed = |plugin: &&str| !plugin.contains(PLUGIN) || listed.contains(plugin);
        let intact = before.guards().all(kept)
            && before.guard_plugins().all(plugin_kept)
            && before.strings("/plugin").iter().all(is_still_listed)
            && before.value[plugin::OTHER_CODE] == self.value[plugin::OTHER_CODE]
            && trust.all(|(hook, state)| self.at("/hooks/state")[hook] == *state);
        (!intact).then(|| "without the Stanchion hook that it holds".to_owned())
    }
}

impl<'s> Handler<'s> {
    /// The line that it gives to a shell, or its program.
    pub fn line(&self) -> &'s str {
        line(self.fields)
    }

    /// How long the client waits for it, if it says.
    pub fn seconds(&self) -> Option<f64> {
        let (key, per_second) = self.client.layout().timeout;
        self.fields[key].as_f64().or(self.fields["timeout"].as_f64()).map(|units| units / per_second as f64)
    }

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
        let timeout = |handler: &Self| handler.seconds().unwrap_or(f64::MAX).min(10.0);
        let same = [
            "type",
            "name",
            "command",
            "bash",
            "exec",
            "linux",
            "osx",
            "env",
            "args",
            "async",
            "if",
            "onFailure",
            "failClosed",
        ]
        .iter()
        .all(|key| self.fields[key] == old.fields[key]);
        same && timeout(self) >= timeout(&old)
            && (self.matcher == old.matcher || matches!(self.matcher, None | Some("" | "*" | ".*")))
    }
}

/// Copilot has two more keys for it.
pub(super) fn line(handler: &Value) -> &str {
    ["exec", "bash", "command"].iter().find_map(|key| handler[key].as_str()).unwrap_or_default()
}

/// Reads JSON as the client reads `file`: perhaps with comments and trailing commas, but with no other liberty.
pub fn parse_json(layout: &Layout, file: &str, text: &str) -> serde_json::Result<Value> {
    let text = json::without_lone_surrogates(text);
    match serde_json::from_str(&text) {
        Err(error) if layout.allows_comments(file) => {
            commented(&text, layout.allows_trailing_commas).ok_or(error)
        }
        plain => plain,
    }
}

fn commented(text: &str, allow_trailing_commas: bool) -> Option<Value> {
    let options = jsonc_parser::ParseOptions {
        allow_comments: true,
        allow_trailing_commas,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    jsonc_parser::parse_to_ast(text, &Default::default(), &options).ok()?.value.map(Value::from)
}

/// A handler's program and arguments, whichever form it has.
pub fn words(handler: &Value) -> Vec<String> {
    let command = line(handler);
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
