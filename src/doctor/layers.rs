//! A client's settings files, as the client would load them in one folder.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::folder::{Folder, ancestors};
use crate::client::Client;
use crate::client::rules::is_well_formed;
use crate::client::settings::{CLAUDE_MANAGED, CODEX_MANAGED, Settings, claude_state_file};
use crate::client::trust::CLAUDE_TRUSTED;
use crate::machine::{ThisMachine, real_path};
use crate::{disk, path, secrets, text};

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Managed,
    /// Given on the client's command line.
    Flag,
    Local,
    Project,
    User,
    Plugin,
}

pub struct Layer {
    pub origin: Origin,
    pub file: String,
    /// Empty if the file cannot be parsed.
    pub settings: Settings,
    pub defect: Option<Defect>,
}

pub enum Defect {
    /// The client ignores the whole file.
    Dropped(String),
    /// The client refuses to start.
    Fatal(String),
    /// The file is sound, but the client does not look at it.
    Unread(&'static str),
}

pub struct Layers {
    pub client: Client,
    /// Highest precedence first.
    pub all: Vec<Layer>,
    /// Claude Code's `.claude.json`, or Codex's `config.toml`.
    pub state: Settings,
    pub is_trusted: bool,
}

#[derive(Serialize)]
pub struct LayerSummary {
    pub client: Client,
    pub scope: Origin,
    pub file: String,
    /// Why the client does not load it.
    pub ignored: Option<String>,
    /// The permission rules that the client takes from it.
    pub allow: usize,
    pub deny: usize,
    pub ask: usize,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Defect {
    pub fn reason(&self) -> &str {
        match self {
            Self::Dropped(reason) | Self::Fatal(reason) => reason,
            Self::Unread(reason) => reason,
        }
    }
}

impl Layer {
    fn read(origin: Origin, file: String) -> Option<Self> {
        let read = Path::new(&file).exists().then(|| Settings::read(Path::new(&file)))?;
        let defect = match &read {
            Err(error) if origin == Origin::Managed => Some(Defect::Fatal(format!("{error:#}"))),
            Err(error) => Some(Defect::Dropped(format!("{error:#}"))),
            // A managed file loses only the key that is wrong.
            Ok(settings) => settings
                .bad_key()
                .filter(|_| origin != Origin::Managed)
                .or(settings.bad_handler())
                .map(Defect::Dropped),
        };
        Some(Self { origin, file, settings: read.unwrap_or_default(), defect })
    }

    fn unread_if(mut self, reason: Option<&'static str>) -> Self {
        self.defect = reason.map(Defect::Unread).or(self.defect);
        self
    }
}

impl Layers {
    pub fn read(client: Client, folder: &Folder) -> Self {
        let home = client.home(&ThisMachine).unwrap_or_default();
        let mut layers = match client {
            Client::Claude => Self::of_claude(&home, folder),
            Client::Codex => Self::of_codex(&home, folder),
        };
        // Started in the home directory, the client finds the user's file a second time.
        let real = |file: &str| real_path(&ThisMachine, file);
        let is_users = |file: &str| real(path::parent(file)) == real(&home);
        layers.all.retain(|layer| layer.origin != Origin::Project || !is_users(&layer.file));
        layers
    }

    fn of_claude(home: &str, folder: &Folder) -> Self {
        let drop_ins = disk::drop_ins(&Path::new(CLAUDE_MANAGED).join("managed-settings.d"), "json");
        let managed = drop_ins.unwrap_or_default().into_iter().rev().map(disk::absolute);
        let managed = managed.chain([path::inside(CLAUDE_MANAGED, "managed-settings.json")]);
        let delivered = Layer::read(Origin::Managed, path::inside(home, "remote-settings.json"));
        let delivered =
            delivered.filter(|layer| layer.settings.value.as_object().is_some_and(|keys| !keys.is_empty()));
        let replaced =
            delivered.as_ref().map(|_| "settings delivered by the server replace the managed files");
        let mut all = Vec::from_iter(delivered);
        all.extend(managed.filter_map(|file| Some(Layer::read(Origin::Managed, file)?.unread_if(replaced))));
        let mut directories = vec![&folder.cwd, &folder.root];
        directories.dedup();
        for (origin, name) in
            [(Origin::Local, ".claude/settings.local.json"), (Origin::Project, ".claude/settings.json")]
        {
            all.extend(directories.iter().filter_map(|&directory| {
                let is_above = origin == Origin::Project && *directory != folder.cwd;
                let layer = Layer::read(origin, path::inside(directory, name))?;
                Some(
                    layer.unread_if(is_above.then_some("the client starts in a subdirectory of the project")),
                )
            }));
        }
        all.extend(Layer::read(Origin::User, path::inside(home, "settings.json")));
        all.extend(plugins(home));
        let state = read_or_empty(&claude_state_file(&ThisMachine).unwrap_or_default());
        let is_trusted =
            ancestors(&folder.cwd).any(|directory| state.at("/projects")[directory][CLAUDE_TRUSTED] == true);
        Self { client: Client::Claude, all, state, is_trusted }
    }

    fn of_codex(home: &str, folder: &Folder) -> Self {
        let state = read_or_empty(&path::inside(home, "config.toml"));
        let is_trusted = folder
            .within_repository()
            .any(|directory| state.at("/projects")[directory]["trust_level"] == "trusted");
        let projects =
            folder.within_repository().map(|directory| (Origin::Project, path::inside(directory, ".codex")));
        let files = projects.chain([(Origin::User, home.to_owned())]).flat_map(|(origin, directory)| {
            let untrusted = (origin == Origin::Project && !is_trusted).then_some("the folder is not trusted");
            ["config.toml", "hooks.json"]
                .map(|name| Some(Layer::read(origin, path::inside(&directory, name))?.unread_if(untrusted)))
        });
        let all = Layer::read(Origin::Managed, CODEX_MANAGED.to_owned())
            .into_iter()
            .chain(files.flatten())
            .collect();
        Self { client: Client::Codex, all, state, is_trusted }
    }

    pub fn loaded(&self) -> impl Iterator<Item = &Layer> {
        self.all.iter().filter(|layer| layer.defect.is_none())
    }

    pub fn from(&self, origin: Origin) -> impl Iterator<Item = &Layer> {
        self.loaded().filter(move |layer| layer.origin == origin)
    }

    /// The layer whose value for a key wins.
    pub fn setter(&self, pointer: &str) -> Option<&Layer> {
        self.loaded().find(|layer| !layer.settings.at(pointer).is_null())
    }

    pub fn value(&self, pointer: &str) -> &Value {
        self.setter(pointer).map_or(&Value::Null, |layer| layer.settings.at(pointer))
    }

    /// The value of a key that counts only in managed settings.
    pub fn managed(&self, pointer: &str) -> &Value {
        let setter = self.setter(pointer).filter(|layer| layer.origin == Origin::Managed);
        setter.map_or(&Value::Null, |layer| layer.settings.at(pointer))
    }

    pub fn has_guard(&self) -> bool {
        self.all.iter().any(|layer| layer.settings.has_guard())
    }

    /// The `allow`, `deny` or `ask` rules that the client takes from `layer`.
    pub fn rules<'l>(&self, layer: &'l Layer, list: &str) -> Vec<&'l str> {
        let is_untrusted = layer.origin == Origin::Project && list == "allow" && !self.is_trusted;
        let is_overruled =
            layer.origin != Origin::Managed && self.managed("/allowManagedPermissionRulesOnly") == true;
        let mut rules = layer.settings.strings(&format!("/permissions/{list}"));
        rules.retain(|rule| layer.defect.is_none() && !is_untrusted && !is_overruled && is_well_formed(rule));
        rules
    }

    pub fn summaries(&self) -> impl Iterator<Item = LayerSummary> {
        self.all.iter().map(|layer| {
            let [allow, deny, ask] = ["allow", "deny", "ask"].map(|list| self.rules(layer, list).len());
            let ignored = layer.defect.as_ref().map(|defect| secrets::shown(defect.reason(), 200));
            LayerSummary {
                client: self.client,
                scope: layer.origin,
                file: text::printable(&layer.file),
                ignored,
                allow,
                deny,
                ask,
            }
        })
    }
}

pub fn read_or_empty(file: &str) -> Settings {
    Settings::read(Path::new(file)).unwrap_or_default()
}

/// The hooks of each installed copy of Stanchion's plugin.
fn plugins(home: &str) -> Vec<Layer> {
    let installed = read_or_empty(&path::inside(home, "plugins/installed_plugins.json"));
    let ours = installed
        .at("/plugins")
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| name.starts_with("stanchion@"));
    let directories = ours.filter_map(|(_, copies)| copies[0]["installPath"].as_str());
    directories
        .filter_map(|directory| Layer::read(Origin::Plugin, path::inside(directory, "hooks/hooks.json")))
        .collect()
}
