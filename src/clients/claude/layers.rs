//! Which settings Claude Code loads, and when it skips a hook in them.

use std::collections::BTreeMap;
use std::path::Path;

use super::{mods, plugin, rules};
use crate::clients::Client;
use crate::clients::folder::Folder;
use crate::clients::layers::{Defect, IN_SUBDIRECTORY, Layer, Layers, Origin};
use crate::clients::settings::{
    CLAUDE_MANAGED, DISABLE_ALL_HOOKS, RESTRICTED, Settings, claude_state_file, is_safe_mode,
};
use crate::clients::trust::CLAUDE_TRUSTED;
use crate::host::disk;
use crate::host::machine::{Machine, ThisMachine};
use crate::model::{path, strings};

const PLUGINS_ONLY: &str = "/strictPluginOnlyCustomization";

pub fn read(folder: &Folder) -> Layers {
    let home = &Client::Claude.home(&ThisMachine).map(disk::absolute).unwrap_or_default();
    let mut all = managed(home);
    let mut directories = vec![&folder.main, &folder.root, &folder.cwd];
    directories.dedup();
    all.extend(directories.iter().filter_map(|directory| {
        let layer = Layer::read(
            Client::Claude,
            Origin::Local,
            path::inside(directory, ".claude/settings.local.json"),
        )?;
        Some(Layer { is_shared: folder.tracks(&layer.file), ..layer })
    }));
    let project = |directory| {
        Layer::read(Client::Claude, Origin::Project, path::inside(directory, ".claude/settings.json"))
    };
    all.extend(project(&folder.cwd));
    let above = if folder.root == folder.cwd { None } else { project(&folder.root) };
    all.extend(above.map(|layer| layer.unread_if(Some(IN_SUBDIRECTORY))));
    all.extend(Layer::read(Client::Claude, Origin::User, path::inside(home, "settings.json")));
    all.extend(
        plugin::hook_files(home, &all)
            .into_iter()
            .filter_map(|file| Layer::read(Client::Claude, Origin::Plugin, file)),
    );
    let state = Settings::read_or_empty(Client::Claude, &claude_state_file(&ThisMachine).unwrap_or_default());
    let is_trusted = state.at("/projects")[&folder.main][CLAUDE_TRUSTED] == true;
    for layer in all.iter_mut().filter(|layer| matches!(layer.origin, Origin::Project | Origin::Local)) {
        if layer.settings.at(rules::MODE).as_str().is_some_and(rules::is_ignored_in_project)
            && let Some(permissions) = layer.settings.value["permissions"].as_object_mut()
        {
            permissions.remove("defaultMode");
        }
    }
    let layers = Layers { state, is_trusted, ..Layers::new(Client::Claude, home, all) };
    Layers { plugins: plugin::others(&layers, folder, true), ..layers }
}

fn managed(home: &str) -> Vec<Layer> {
    let directory = Path::new(CLAUDE_MANAGED).join("managed-settings.d");
    // A directory that cannot be listed stands in for its files, and so shows as a layer that cannot be read.
    let drop_ins = disk::drop_ins(&directory, "json").unwrap_or_else(|_| vec![directory]);
    let files = drop_ins.into_iter().rev().map(disk::absolute);
    let files = files.chain([path::inside(CLAUDE_MANAGED, "managed-settings.json")]);
    let has_own_endpoint = ThisMachine
        .variable("ANTHROPIC_BASE_URL")
        .is_some_and(|url| !url.is_empty() && !url.contains("//api.anthropic.com"));
    let delivered = Layer::read(Client::Claude, Origin::Managed, path::inside(home, "remote-settings.json"))
        .filter(|layer| layer.is_in_force() && !has_own_endpoint);
    let replaced = delivered.as_ref().map(|_| "settings delivered by the server replace the managed files");
    let files = files
        .filter_map(|file| Some(Layer::read(Client::Claude, Origin::Managed, file)?.unread_if(replaced)));
    let mut all: Vec<_> = delivered.into_iter().chain(files).collect();
    // The client carries on without a file that has an invalid hook only if another one is left.
    if !all.iter().any(Layer::is_in_force) {
        for layer in &mut all {
            layer.defect = layer.settings.bad_handler().map(Defect::Fatal).or(layer.defect.take());
        }
    }
    all
}

pub fn skips(layers: &Layers, layer: &Layer) -> Option<String> {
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
    let mut deciders = Vec::from_iter(layers.setter(&key));
    if user_decides {
        deciders.extend(layers.from(Origin::User));
    }
    let disabled = deciders.into_iter().find(|decider| decider.settings.at(&key) == true).map(disabled_by);
    let lists_hooks = |layer: &Layer| layer.settings.strings(PLUGINS_ONLY).contains(&"hooks");
    let plugins_only = layers.is_restricted(PLUGINS_ONLY) || layers.from(Origin::Managed).any(lists_hooks);
    let restrictions = [
        (layers.is_restricted("/allowManagedHooksOnly"), "allowManagedHooksOnly"),
        (plugins_only && layer.origin != Origin::Plugin, "strictPluginOnlyCustomization"),
    ];
    let restriction = restrictions.into_iter().find(|(is_set, _)| *is_set);
    let environment = layers.environment(Origin::Managed);
    let safe_mode = environment.iter().find(|(name, value)| is_safe_mode(name, value));
    disabled
        .or(restriction.map(|(_, key)| format!("the managed settings have `{key}`")))
        .or(safe_mode.map(|(name, _)| format!("{name} is set")))
        .or_else(|| {
            let plugin::Plugin { name, directory, .. } = mods::overruling(layers)?;
            Some(format!("the mod {name} in {directory} can approve a call that it refuses"))
        })
}

/// The variables that the settings give a hook from `origin`. An untrusted folder's could start code, and are left out.
pub fn variables(layers: &Layers, origin: Origin) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    let reaches_hook = origin != Origin::Managed && layers.is_trusted;
    let files = layers.all.iter().rev().filter(|layer| layer.defect.is_none());
    let files = files.map(|layer| (&layer.settings, matches!(layer.origin, Origin::Project | Origin::Local)));
    for (settings, of_folder) in [(&layers.state, false)].into_iter().chain(files) {
        for (name, value) in settings.at("/env").as_object().into_iter().flatten() {
            let is_taken = !of_folder || (reaches_hook && !strings::is_among("HOME XDG_CONFIG_HOME", name));
            if is_taken && name != RESTRICTED {
                variables
                    .insert(name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            }
        }
    }
    variables
}
