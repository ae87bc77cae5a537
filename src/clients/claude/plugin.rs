//! Where Claude Code finds plugins: Stanchion's own, and the others that a session would load.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::clients::Client;
use crate::clients::folder::Folder;
use crate::clients::layers::{Layer, Layers, Origin};
use crate::clients::settings::{PLUGIN, Settings, items};
use crate::host::machine::{Machine, ThisMachine};
use crate::model::path;

/// Directories of plugins that load as they are, like those that `--plugin-dir` names.
pub const DIRECTORIES: &str = "CLAUDE_CODE_PLUGIN_DIRS";
pub const HOOKS: &str = "hooks/hooks.json";
const MANIFEST: &str = ".claude-plugin/plugin.json";

pub struct Plugin {
    pub name: String,
    pub directory: String,
    /// Whether the managed settings switch it on.
    pub is_required: bool,
}

/// The hook files of Stanchion's plugin: one for each marketplace that it comes from.
pub fn hook_files(home: &str, layers: &[Layer]) -> Vec<String> {
    let ours = from_marketplaces(home, layers).into_iter().filter(|plugin| plugin.is_ours());
    ours.map(|plugin| path::inside(&plugin.directory, HOOKS)).collect()
}

/// The other plugins that would load. Without `with_user`, those in the user's own skills are left out.
pub fn others(layers: &Layers, folder: &Folder, with_user: bool) -> Vec<Plugin> {
    let home = Client::Claude.home(&ThisMachine).unwrap_or_default();
    let choice = |plugin: &Plugin| layers.value(&format!("/enabledPlugins/{}", plugin.name));
    let mut plugins = from_marketplaces(&home, &layers.all);
    plugins.retain(|plugin| !plugin.is_ours() && !choice(plugin).is_null());
    let of_project = path::inside(&folder.cwd, ".claude");
    for (settings, is_read) in [(home, with_user), (of_project, layers.is_trusted)] {
        let skills = path::inside(&settings, "skills");
        let names = if is_read { ThisMachine.list(&skills) } else { Vec::new() };
        plugins.extend(
            names.iter().filter_map(|(name, _)| Plugin::at(path::inside(&skills, name), "skills-dir")),
        );
    }
    let variables = layers.environment(Origin::Managed);
    let named = variables.get(DIRECTORIES).into_iter().flat_map(|list| list.split(':'));
    plugins.extend(named.filter_map(|directory| Plugin::at(path::join(&folder.cwd, directory), "inline")));
    plugins.retain(|plugin| choice(plugin) != false);
    plugins.sort_by(|a, b| a.directory.cmp(&b.directory));
    plugins.dedup_by(|a, b| a.directory == b.directory);
    plugins
}

/// What the plugin in `directory` says about its hooks: the usual file, and what its manifest holds or names.
pub fn hooks_of(directory: &str, read: &dyn Fn(&str) -> Option<String>) -> Vec<Settings> {
    let parse = |text: &str| Settings::parse_as(Client::Claude, HOOKS, text).ok();
    let file = |name: &str| parse(&read(&path::normalize(&path::join(directory, name)))?);
    let declared = file(MANIFEST).unwrap_or_default().at("/hooks").clone();
    let declared = if declared.is_array() { items(&declared) } else { std::slice::from_ref(&declared) };
    let given = declared.iter().filter_map(|hooks| match hooks {
        Value::String(name) => file(name),
        inline => parse(&inline.to_string()),
    });
    given.chain(file(HOOKS)).collect()
}

impl Plugin {
    fn at(directory: String, source: &str) -> Option<Self> {
        let manifest = Settings::read_or_empty(Client::Claude, &path::inside(&directory, MANIFEST));
        let name = match manifest.at("/name").as_str() {
            Some(name) => name,
            // A skill is a plugin only by its manifest.
            None if source == "inline" => path::base_name(&directory),
            None => return None,
        };
        Some(Self { name: format!("{name}@{source}"), is_required: false, directory })
    }

    fn is_ours(&self) -> bool {
        self.name.split('@').next() == Some(PLUGIN)
    }

    pub fn hooks(&self) -> Vec<Settings> {
        hooks_of(&self.directory, &|file| ThisMachine.read_whole(file))
    }
}

/// The plugins that are installed, and those that the administrator has chosen, which need no installing.
fn from_marketplaces(home: &str, layers: &[Layer]) -> Vec<Plugin> {
    let record = |name| Settings::read_or_empty(Client::Claude, &path::inside(home, name));
    let (installed, known) =
        (record("plugins/installed_plugins.json"), record("plugins/known_marketplaces.json"));
    let managed = || layers.iter().filter(|layer| layer.origin == Origin::Managed && layer.defect.is_none());
    let required: BTreeSet<_> = managed()
        .flat_map(|layer| layer.settings.at("/enabledPlugins").as_object().into_iter().flatten())
        .map(|(name, _)| name.as_str())
        .collect();
    let copies = installed.at("/plugins").as_object().into_iter().flatten();
    let copies = copies.map(|(name, copies)| (name.as_str(), copies[0]["installPath"].as_str()));
    let plugin = |(name, copy): (&str, Option<&str>)| {
        let (plugin, marketplace) = name.split_once('@')?;
        let lists = managed().map(|layer| layer.settings.at("/extraKnownMarketplaces")).chain([&known.value]);
        let source = lists.map(|list| &list[marketplace]["source"]).find(|source| source.is_object())?;
        // A marketplace that is a directory is read in place, and the installed copy is not.
        let directory = match source["path"].as_str() {
            Some(directory) if source["source"] == "directory" => in_marketplace(directory, plugin)?,
            _ => copy?.to_owned(),
        };
        Some(Plugin { name: name.to_owned(), directory, is_required: required.contains(name) })
    };
    let all: BTreeMap<_, _> = required.iter().map(|name| (*name, None)).chain(copies).collect();
    all.into_iter().filter_map(plugin).collect()
}

fn in_marketplace(directory: &str, plugin: &str) -> Option<String> {
    let catalogue =
        Settings::read_or_empty(Client::Claude, &path::inside(directory, ".claude-plugin/marketplace.json"));
    let entry = items(catalogue.at("/plugins")).iter().find(|entry| entry["name"] == plugin)?;
    Some(path::join(directory, entry["source"].as_str()?))
}
