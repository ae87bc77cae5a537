//! Mods: plugins whose JavaScript runs inside Claude Code, where it can approve a call that a hook has refused.
//!
//! As measured in 2.1.358, a managed hook always holds. Any other holds only where the client loads its own guard
//! against mods, which it does on a machine that has managed settings.

use walkdir::WalkDir;

use super::plugin::{self, Plugin};
use crate::clients::Client;
use crate::clients::layers::{Layers, Origin};
use crate::clients::settings::Settings;
use crate::host::disk;
use crate::host::machine::{Machine, ThisMachine};
use crate::model::{path, strings};

const ONLY_MANAGED: &str = "/pluginConfigs/cc-plugin-sec-default@builtin/options/allowManagedModsOnly";
const MAY_OVERRIDE: &str =
    "/pluginConfigs/cc-plugin-sec-default@builtin/options/allowModsToOverrideDenyRules";
/// How code names the events that decide about a call, alone or by a pattern.
const DECIDING: &str = "tool.check classic.PreToolUse classic.* tool.* \"*\" '*' `*` (\"! ('!";
const CODE_ENDINGS: &str = "js mjs cjs jsx ts mts cts tsx";
/// The directories, among a user's or a project's settings, from which plugins load.
const PLACES: [&str; 3] = ["skills", "plugins", "dev-mods"];
const MOST_FILES: usize = 2000;

/// The mods that would load.
pub fn loaded(layers: &Layers) -> impl Iterator<Item = &Plugin> {
    let is_admitted = |plugin: &&Plugin| plugin.is_required || !layers.is_restricted(ONLY_MANAGED);
    layers.plugins.iter().filter(is_admitted).filter(|plugin| plugin.hooks().iter().any(has_modules))
}

/// A mod that has the last word over every hook that is not managed.
pub fn overruling(layers: &Layers) -> Option<&Plugin> {
    let is_guarded = layers.from(Origin::Managed).any(|layer| layer.is_in_force());
    if is_guarded && layers.managed(MAY_OVERRIDE) != true {
        return None;
    }
    loaded(layers).find(|plugin| may_decide(&plugin.directory))
}

/// Whether `directory` holds a mod.
pub fn is_mod(directory: &str, read: &dyn Fn(&str) -> Option<String>) -> bool {
    plugin::hooks_of(directory, read).iter().any(has_modules)
}

/// Whether the client would load a plugin that has `file` in it.
pub fn is_in_place(machine: &dyn Machine, file: &str) -> bool {
    PLACES.iter().any(|place| {
        file.match_indices(place).any(|(at, _)| {
            let (above, below) = (file[..at].trim_end_matches('/'), &file[at + place.len()..]);
            (below.is_empty() || below.starts_with('/'))
                && (path::base_name(above) == ".claude"
                    || Client::Claude.home(machine).as_deref() == Some(above))
        })
    })
}

/// Whether a file with this name and text makes a plugin a mod, or lets a mod decide about calls.
pub fn is_part(file: &str, content: &str) -> bool {
    if is_code(file) {
        return ["tool.check", "classic.PreToolUse"].iter().any(|event| content.contains(event));
    }
    file.ends_with(".json")
        && Settings::parse_as(Client::Claude, plugin::HOOKS, content).is_ok_and(|hooks| {
            let is_script = |module: &&str| is_code(module);
            ["/modules", "/hooks/modules"].iter().any(|key| hooks.strings(key).iter().any(is_script))
        })
}

fn has_modules(hooks: &Settings) -> bool {
    !hooks.strings("/modules").is_empty()
}

fn is_code(file: &str) -> bool {
    file.rsplit_once('.').is_some_and(|(_, ending)| strings::is_among(CODE_ENDINGS, ending))
}

/// False only if all of the mod's code can be read, and none of it names a deciding event.
fn may_decide(directory: &str) -> bool {
    let is_own = |entry: &walkdir::DirEntry| entry.file_name() != ".git";
    let entries = WalkDir::new(directory).follow_links(true).into_iter().filter_entry(is_own);
    let files: Vec<_> =
        entries.take(MOST_FILES).flatten().map(|entry| disk::absolute(entry.path())).collect();
    // The type declarations that the client writes beside a mod name every event.
    let code: Vec<_> = files.iter().filter(|file| is_code(file) && !file.ends_with(".d.ts")).collect();
    let decides = |code: String| DECIDING.split(' ').any(|event| code.contains(event));
    files.len() == MOST_FILES
        || code.is_empty()
        || code.iter().any(|file| ThisMachine.read_whole(file).is_none_or(decides))
}
