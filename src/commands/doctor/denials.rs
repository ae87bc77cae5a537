//! What the user's own settings forbid. `launch` leaves those settings out, and must take no protection away.

use serde_json::{Value, json};

use crate::clients::claude::rules;
use crate::clients::folder::Folder;
use crate::clients::layers::{Layer, Layers, Origin};
use crate::model::{path, strings};

const PATH_LISTS: [&str; 2] = ["/sandbox/filesystem/denyRead", "/sandbox/filesystem/denyWrite"];
const OTHER_LISTS: [&str; 2] = ["/sandbox/network/deniedDomains", "/deniedMcpServers"];
/// Keys, each with the value that forbids something.
const SWITCHES: [(&str, &str); 5] = [
    ("/permissions/disableBypassPermissionsMode", "\"disable\""),
    ("/permissions/disableAutoMode", "\"disable\""),
    ("/sandbox/enabled", "true"),
    ("/sandbox/failIfUnavailable", "true"),
    ("/sandbox/allowUnsandboxedCommands", "false"),
];

/// Adds the denials of the user's and the local settings to `flag`, which the client takes with `--settings`.
pub fn keep(layers: &Layers, folder: &Folder, flag: &mut Value) {
    for layer in layers.from(Origin::User).chain(layers.from(Origin::Local)) {
        let base = base_of(layer, folder);
        for list in ["deny", "ask"] {
            let anchored = layers.rules(layer, list).into_iter().map(|rule| json!(anchored(rule, base)));
            extend(flag, &format!("/permissions/{list}"), anchored);
        }
        for key in PATH_LISTS {
            let absolute = |given: &str| {
                if given.starts_with('~') { json!(given) } else { json!(path::join(base, given)) }
            };
            extend(flag, key, layer.settings.strings(key).into_iter().map(absolute));
        }
        for key in OTHER_LISTS {
            extend(flag, key, crate::clients::settings::items(layer.settings.at(key)).iter().cloned());
        }
    }
    for (key, forbidding) in SWITCHES {
        if forbidding.parse::<Value>().is_ok_and(|forbidding| *layers.value(key) == forbidding) {
            *slot(flag, key) = layers.value(key).clone();
        }
    }
}

/// The directory that the paths in a settings file start from.
fn base_of<'l>(layer: &'l Layer, folder: &'l Folder) -> &'l str {
    if layer.origin == Origin::User { path::parent(&layer.file) } else { &folder.cwd }
}

/// In a rule, one leading slash means the directory of the rule's own file, which the rule is about to leave.
fn anchored(rule: &str, base: &str) -> String {
    match rules::parts(rule) {
        Some((tool, path)) if strings::is_among(rules::FILE_TOOLS, tool) && rules::has_one_slash(path) => {
            format!("{tool}(/{base}{path})")
        }
        _ => rule.to_owned(),
    }
}

fn extend(settings: &mut Value, key: &str, values: impl Iterator<Item = Value>) {
    for value in values {
        match slot(settings, key) {
            Value::Array(list) => list.push(value),
            empty => *empty = json!([value]),
        }
    }
}

fn slot<'s>(settings: &'s mut Value, key: &str) -> &'s mut Value {
    path::components(key).fold(settings, |table, name| &mut table[name])
}
