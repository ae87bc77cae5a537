//! Other code that the client runs around a call, and that can undo the hook's verdict.

use std::path::Path;

use super::note::{Kind, Note};
use crate::clients::claude::mods;
use crate::clients::folder::Folder;
use crate::clients::layers::Layers;
use crate::clients::registration::runs_stanchion;
use crate::clients::settings::{Handler, Settings, words};
use crate::host::disk;
use crate::model::{limits, path};

pub const MOD: Kind = Kind(
    "mod.loaded",
    "Its code runs inside the client, where it can change calls and start programs that no hook sees.",
    "Read it, or remove it. A site keeps users' mods out with the managed option `allowManagedModsOnly`.",
);
const REWRITES: Kind = Kind(
    "hook.rewrites",
    "Stanchion judges the call as the agent wrote it, and what this hook makes of it runs unjudged.",
    "Remove that hook, or make sure that its changes are harmless.",
);
/// The keys under which one client or another takes a changed call from a hook.
const REWRITING_KEYS: [&str; 3] = ["updatedInput", "updated_input", "modifiedArgs"];

pub fn risks(layers: &Layers, folder: &Folder) -> Vec<Note> {
    let mut notes: Vec<_> =
        mods::loaded(layers).map(|plugin| MOD.about(&plugin.name, Some(&plugin.directory))).collect();
    for layer in layers.loaded() {
        notes.extend(rewriting(&layer.settings, &layer.file, folder));
    }
    for plugin in &layers.plugins {
        notes.extend(plugin.hooks().iter().flat_map(|hooks| rewriting(hooks, &plugin.directory, folder)));
    }
    notes
}

/// `source` is the file that holds the settings, or their plugin's directory.
fn rewriting(settings: &Settings, source: &str, folder: &Folder) -> Vec<Note> {
    let is_before_call = |handler: &Handler<'_>| {
        [handler.client.layout().events[0], "PermissionRequest"]
            .iter()
            .any(|event| event.eq_ignore_ascii_case(handler.event))
    };
    let others =
        settings.handlers().filter(|handler| is_before_call(handler) && !runs_stanchion(handler.fields));
    let note = |handler: Handler<'_>| {
        let words = words(handler.fields);
        let files = words.iter().map(|word| file_named(word, source, folder));
        let mut code = files.filter_map(|file| disk::read_bytes(Path::new(&file), limits::PAYLOAD).ok());
        let rewrites = |code: &[u8]| {
            let code = String::from_utf8_lossy(code);
            REWRITING_KEYS.iter().any(|key| code.contains(key))
        };
        if !rewrites(handler.fields.to_string().as_bytes()) && !code.any(|code| rewrites(&code)) {
            return None;
        }
        // Its other words may hold a secret.
        let program = words.iter().find(|word| !word.contains('=')).map_or("", |word| path::base_name(word));
        Some(REWRITES.about(&format!("{} hook {program}", handler.event), Some(source)))
    };
    others.filter_map(note).collect()
}

/// The program or script that a word of a hook's command may name.
fn file_named(word: &str, plugin: &str, folder: &Folder) -> String {
    let home = folder.home.as_deref().unwrap_or_default();
    let starts =
        [("~", home), ("$HOME", home), ("$CLAUDE_PROJECT_DIR", &folder.cwd), ("$CLAUDE_PLUGIN_ROOT", plugin)];
    let word = word.replace(['{', '}'], "");
    let expanded =
        starts.iter().find_map(|(start, value)| Some(format!("{value}{}", word.strip_prefix(start)?)));
    expanded
        .or_else(|| disk::which(&word).map(disk::absolute))
        .unwrap_or_else(|| path::join(&folder.cwd, &word))
}
