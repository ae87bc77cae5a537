//! A client's settings files, as the client would load them in one folder.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::folder::Folder;
use super::plugin;
use crate::clients::Client;
use crate::clients::claude::rules::is_well_formed;
use crate::clients::settings::{CLAUDE_MANAGED, CODEX_MANAGED, Settings, claude_state_file};
use crate::clients::trust::{self, CLAUDE_TRUSTED};
use crate::host::disk;
use crate::host::machine::{Machine, ThisMachine, real_path};
use crate::host::names::native;
use crate::model::{path, secrets, text};

pub const IN_SUBDIRECTORY: &str = "the client starts in a subdirectory of the project";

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
    /// Codex's defaults for the machine.
    System,
    Plugin,
}

pub struct Layer {
    pub origin: Origin,
    pub file: String,
    /// Empty if the file cannot be parsed.
    pub settings: Settings,
    pub defect: Option<Defect>,
    /// Whether it comes with the repository, so that its allow rules wait for trust.
    pub is_shared: bool,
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
        let read = (!std::fs::metadata(native(&file)).is_err_and(|error| disk::is_absent(&error)))
            .then(|| Settings::read(Path::new(&file)))?;
        let is_essential = origin == Origin::Managed || file.ends_with(".toml");
        let defect = match &read {
            Err(error) if is_essential && !error.is::<std::io::Error>() => {
                Some(Defect::Fatal(format!("{error:#}")))
            }
            Err(error) => Some(Defect::Dropped(error.root_cause().to_string())),
            Ok(settings) if origin == Origin::Managed => settings.bad_handler().map(Defect::Dropped),
            Ok(_) if origin == Origin::Plugin => None,
            Ok(settings) => settings.defect().map(Defect::Dropped),
        };
        let is_shared = origin == Origin::Project;
        Some(Self { origin, file, settings: read.unwrap_or_default(), defect, is_shared })
    }

    fn is_in_force(&self) -> bool {
        self.defect.is_none() && self.settings.value.as_object().is_some_and(|keys| !keys.is_empty())
    }

    fn unread_if(mut self, reason: Option<&'static str>) -> Self {
        self.defect = reason.map(Defect::Unread).or(self.defect);
        self
    }
}

impl Layers {
    pub fn read(client: Client, folder: &Folder) -> Self {
        let home = match client {
            Client::Claude => client.home(&ThisMachine).map(disk::absolute),
            Client::Codex => crate::clients::codex::trust::codex_home(),
        };
        let home = home.unwrap_or_default();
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
        let mut all = claude_managed(home);
        let mut directories = vec![&folder.main, &folder.root, &folder.cwd];
        directories.dedup();
        all.extend(directories.iter().filter_map(|directory| {
            let layer = Layer::read(Origin::Local, path::inside(directory, ".claude/settings.local.json"))?;
            Some(Layer { is_shared: folder.tracks(&layer.file), ..layer })
        }));
        let project =
            |directory| Layer::read(Origin::Project, path::inside(directory, ".claude/settings.json"));
        all.extend(project(&folder.cwd));
        let above = project(&folder.root).filter(|_| folder.root != folder.cwd);
        all.extend(above.map(|layer| layer.unread_if(Some(IN_SUBDIRECTORY))));
        all.extend(Layer::read(Origin::User, path::inside(home, "settings.json")));
        all.extend(
            plugin::hook_files(home, &all).into_iter().filter_map(|file| Layer::read(Origin::Plugin, file)),
        );
        let state = read_or_empty(&claude_state_file(&ThisMachine).unwrap_or_default());
        let is_trusted = state.at("/projects")[&folder.main][CLAUDE_TRUSTED] == true;
        Self { client: Client::Claude, all, state, is_trusted }
    }

    fn of_codex(home: &str, folder: &Folder) -> Self {
        let state = read_or_empty(&path::inside(home, "config.toml"));
        let directories =
            folder.within_repository().flat_map(|own| [own.to_owned(), trust::in_main_checkout(own)]);
        let mut levels = directories.filter_map(|known| state.at("/projects")[known]["trust_level"].as_str());
        let is_trusted = levels.next() == Some("trusted");
        let system = |name| path::inside(path::parent(CODEX_MANAGED), name);
        let mut files = vec![
            (Origin::Managed, CODEX_MANAGED.to_owned()),
            (Origin::Managed, system("managed_config.toml")),
        ];
        for directory in folder.within_repository().filter(|own| Path::new(own).join(".codex").is_dir()) {
            files.push((Origin::Project, path::inside(directory, ".codex/config.toml")));
            files.push((
                Origin::Project,
                path::inside(&trust::in_main_checkout(directory), ".codex/hooks.json"),
            ));
        }
        files.extend(["config.toml", "hooks.json"].map(|name| (Origin::User, path::inside(home, name))));
        files.push((Origin::System, system("config.toml")));
        let all = files.into_iter().filter_map(|(origin, file)| {
            let untrusted = (origin == Origin::Project && !is_trusted).then_some("the folder is not trusted");
            Some(Layer::read(origin, file)?.unread_if(untrusted))
        });
        Self { client: Client::Codex, all: all.collect(), state, is_trusted }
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

    /// Whether the managed settings impose a restriction. A value that makes no sense does impose it.
    pub fn is_restricted(&self, pointer: &str) -> bool {
        let value = self.managed(pointer);
        !(value.is_null() || value.is_array() || value == false || value == "false")
    }

    pub fn has_guard(&self) -> bool {
        self.all.iter().any(|layer| layer.settings.has_guard())
    }

    /// The `allow`, `deny` or `ask` rules that the client takes from `layer`.
    pub fn rules<'l>(&self, layer: &'l Layer, list: &str) -> Vec<&'l str> {
        let is_untrusted = layer.is_shared && list == "allow" && !self.is_trusted;
        let is_overruled =
            layer.origin != Origin::Managed && self.is_restricted("/allowManagedPermissionRulesOnly");
        let mut rules = layer.settings.strings(&format!("/permissions/{list}"));
        rules.retain(|rule| {
            layer.defect.is_none() && !is_untrusted && !is_overruled && is_well_formed(rule, list)
        });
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

fn claude_managed(home: &str) -> Vec<Layer> {
    let directory = Path::new(CLAUDE_MANAGED).join("managed-settings.d");
    // A directory that cannot be listed stands in for its files, and so shows as a layer that cannot be read.
    let drop_ins = disk::drop_ins(&directory, "json").unwrap_or_else(|_| vec![directory]);
    let files = drop_ins.into_iter().rev().map(disk::absolute);
    let files = files.chain([path::inside(CLAUDE_MANAGED, "managed-settings.json")]);
    let has_own_endpoint = ThisMachine
        .variable("ANTHROPIC_BASE_URL")
        .is_some_and(|url| !url.is_empty() && !url.contains("//api.anthropic.com"));
    let delivered = Layer::read(Origin::Managed, path::inside(home, "remote-settings.json"))
        .filter(|layer| layer.is_in_force() && !has_own_endpoint);
    let replaced = delivered.as_ref().map(|_| "settings delivered by the server replace the managed files");
    let files = files.filter_map(|file| Some(Layer::read(Origin::Managed, file)?.unread_if(replaced)));
    let mut all: Vec<_> = delivered.into_iter().chain(files).collect();
    // The client carries on without a file that has an invalid hook only if another one is left.
    if !all.iter().any(Layer::is_in_force) {
        for layer in &mut all {
            layer.defect = layer.settings.bad_handler().map(Defect::Fatal).or(layer.defect.take());
        }
    }
    all
}
