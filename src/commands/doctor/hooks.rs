//! Each registration of the hook: whether the client would run it, and what could stop it.

use std::path::PathBuf;

use serde::Serialize;

use super::folder::Folder;
use super::layers::{Defect, Layer, Layers, Origin};
use super::note::{Kind, Note};
use super::probe::{self, SHELL_PREFIX};
use crate::clients::Client;
use crate::clients::codex::trust::codex_runs;
use crate::clients::payload::ANALYSED;
use crate::clients::registration::OR_BLOCK;
use crate::clients::settings::{DISABLE_ALL_HOOKS, Handler, is_safe_mode, words};
use crate::model::{secrets, text};

const PLUGINS_ONLY: &str = "/strictPluginOnlyCustomization";
const MISSING: Kind =
    Kind("hook.missing", "Nothing is blocked.", "Run `stanchion install`, with --client for Codex.");
const OFF: Kind = Kind(
    "hook.off",
    "This registration protects nothing.",
    "Remove the cause; `stanchion install` renews the registration itself.",
);
const NO_START: Kind = Kind("client.refuses", "The client does not start at all.", "Correct the file.");
const UNMANAGED: Kind = Kind(
    "hook.unmanaged",
    "A repository's settings, or a start with --bare or --setting-sources, can switch it off.",
    "Have an administrator run `stanchion install --scope managed`, or start with `stanchion launch`.",
);
const WEAK: Kind = Kind(
    "hook.weak",
    "Some calls can go unchecked.",
    "Run `stanchion install` again, with the same --scope.",
);

#[derive(Serialize)]
pub struct Hook {
    pub client: Client,
    #[serde(rename = "scope")]
    pub origin: Origin,
    pub file: String,
    pub command: String,
    /// Why it blocks nothing. Absent if it is live.
    pub off: Option<String>,
    /// The files that it is given with `--policy`.
    #[serde(skip)]
    pub policies: Vec<PathBuf>,
    #[serde(skip)]
    weaknesses: Vec<String>,
}

pub fn examine(layers: &Layers, folder: &Folder) -> Vec<Hook> {
    let registered =
        layers.all.iter().flat_map(|layer| layer.settings.guards().map(move |handler| (layer, handler)));
    let hook = |(layer, handler): (&Layer, Handler<'_>)| {
        let switched_off = match layers.client {
            Client::Claude => claude_skips(layers, layer),
            Client::Codex => codex_skips(layers, layer, handler),
        };
        let off = (layer
            .defect
            .as_ref()
            .map(|defect| format!("the client ignores its file: {}", defect.reason())))
        .or(switched_off)
        .or_else(|| cannot_block(handler).map(str::to_owned))
        .or_else(|| probe::run(layers, layer, handler, folder).err().map(|error| format!("{error:#}")));
        let words = words(handler.fields);
        Hook {
            client: layers.client,
            origin: layer.origin,
            file: text::printable(&layer.file),
            command: secrets::shown(&words.join(" "), 300),
            policies: words
                .windows(2)
                .filter(|pair| pair[0] == "--policy")
                .map(|pair| (&pair[1]).into())
                .collect(),
            off: off.map(|reason| secrets::shown(&reason, 400)),
            weaknesses: weaknesses(layers, layer, handler),
        }
    };
    registered.map(hook).collect()
}

/// Empty if the client has a live hook.
pub fn problems(layers: &Layers, hooks: &[Hook]) -> Vec<Note> {
    let fatal = layers.all.iter().filter(|layer| matches!(layer.defect, Some(Defect::Fatal(_))));
    let mut problems: Vec<_> =
        fatal.map(|layer| NO_START.about("a settings file is invalid", Some(&layer.file))).collect();
    if hooks.is_empty() {
        problems.push(
            MISSING.about(
                &format!("no settings file that {} can read has the hook", layers.client.title()),
                None,
            ),
        );
    } else if hooks.iter().all(|hook| hook.off.is_some()) {
        problems
            .extend(hooks.iter().filter_map(|hook| Some(OFF.about(hook.off.as_ref()?, Some(&hook.file)))));
    }
    problems
}

pub fn risks(layers: &Layers, hooks: &[Hook]) -> Vec<Note> {
    let live = || hooks.iter().filter(|hook| hook.off.is_none());
    let weak =
        live().flat_map(|hook| hook.weaknesses.iter().map(|weakness| WEAK.about(weakness, Some(&hook.file))));
    let is_unmanaged = live().count() > 0 && live().all(|hook| hook.origin != Origin::Managed);
    let subject = format!("{} has no managed hook", layers.client.title());
    weak.chain(is_unmanaged.then(|| UNMANAGED.about(&subject, None))).collect()
}

fn claude_skips(layers: &Layers, layer: &Layer) -> Option<String> {
    let key = format!("/{DISABLE_ALL_HOOKS}");
    let disabled_by = |layer: &Layer| format!("`{DISABLE_ALL_HOOKS}` is set in {}", layer.file);
    if layers.managed(&key) == true {
        return layers.setter(&key).map(disabled_by);
    }
    if layer.origin == Origin::Plugin {
        match layers.loaded().find_map(|other| Some((other, other.settings.guard_plugins().next()?.1))) {
            None => return Some("the plugin is not enabled".to_owned()),
            Some((other, false)) => return Some(format!("the plugin is disabled in {}", other.file)),
            Some((other, true)) if other.origin == Origin::Managed => return None,
            Some(_) => {}
        }
    }
    if layer.origin == Origin::Managed {
        return None;
    }
    // The project's file cannot switch back on what the user's has switched off. The local one can.
    let user_decides = layers.setter(&key).is_none_or(|setter| setter.origin > Origin::Local);
    let deciders = layers.setter(&key).into_iter().chain(layers.from(Origin::User).filter(|_| user_decides));
    let disabled = deciders.into_iter().find(|decider| decider.settings.at(&key) == true).map(disabled_by);
    let lists_hooks = |layer: &Layer| layer.settings.strings(PLUGINS_ONLY).contains(&"hooks");
    let plugins_only = layers.is_restricted(PLUGINS_ONLY) || layers.from(Origin::Managed).any(lists_hooks);
    let restrictions = [
        (layers.is_restricted("/allowManagedHooksOnly"), "allowManagedHooksOnly"),
        (plugins_only && layer.origin != Origin::Plugin, "strictPluginOnlyCustomization"),
    ];
    let restriction = restrictions.into_iter().find(|(is_set, _)| *is_set);
    let environment = probe::environment(layers, Origin::Managed);
    let safe_mode = environment.iter().find(|(name, value)| is_safe_mode(name, value));
    disabled
        .or(restriction.map(|(_, key)| format!("the managed settings have `{key}`")))
        .or(safe_mode.map(|(name, _)| format!("{name} is set")))
}

fn codex_skips(layers: &Layers, layer: &Layer, handler: Handler<'_>) -> Option<String> {
    let switch = ["/features/hooks", "/features/codex_hooks"]
        .into_iter()
        .find_map(|key| Some((layers.setter(key)?, key)));
    if let Some((setter, _)) = switch.filter(|(setter, key)| setter.settings.at(key) == false) {
        Some(format!("`features.hooks` is false in {}", setter.file))
    } else if layer.origin == Origin::Managed {
        None
    } else if layers.managed("/allow_managed_hooks_only") == true {
        Some("the managed requirements have `allow_managed_hooks_only`".to_owned())
    } else {
        let untrusted = "Codex does not trust this hook as it now stands; `stanchion install --client codex --trust` does that";
        (!codex_runs(&layers.state, &layer.file, handler)).then(|| untrusted.to_owned())
    }
}

fn cannot_block(handler: Handler<'_>) -> Option<&'static str> {
    let faults = [
        (handler.fields["async"] == true, "it is `async`, and the client does not wait for it"),
        (handler.fields["if"].is_string(), "its `if` filter hides most calls from it"),
        (!handler.matches("Bash"), "its matcher leaves out Bash"),
    ];
    faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
}

fn weaknesses(layers: &Layers, layer: &Layer, handler: Handler<'_>) -> Vec<String> {
    let is_claude = layers.client == Client::Claude;
    let is_managed = layer.origin == Origin::Managed;
    let missed: Vec<_> = ANALYSED
        .split(' ')
        .filter(|&tool| (tool != "apply_patch") == is_claude && !handler.matches(tool))
        .collect();
    let (command, is_shell_form) =
        (handler.fields["command"].as_str().unwrap_or_default(), !handler.fields["args"].is_array());
    let is_bare = words(handler.fields).first().is_some_and(|program| !program.contains('/'));
    let fails_open = handler.fields["onFailure"] != "block";
    let faults = [
        (!missed.is_empty(), format!("its matcher leaves out {}", missed.join(", "))),
        (
            fails_open && !command.ends_with(OR_BLOCK),
            "the call runs if the hook crashes or is missing".to_owned(),
        ),
        (fails_open, "the call runs if the hook times out".to_owned()),
        (is_bare, "it is found through PATH, which any settings file can change".to_owned()),
        (is_claude && is_managed && is_shell_form, format!("a user's {SHELL_PREFIX} can wrap it")),
        (
            !is_claude && is_managed && layers.managed("/features/hooks") != true,
            "`codex --disable hooks` switches it off".to_owned(),
        ),
    ];
    faults.into_iter().filter_map(|(holds, fault)| holds.then_some(fault)).collect()
}
