//! A client's settings files, as the client would load them in one folder.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::Client;
use super::claude::plugin::Plugin;
use super::claude::rules::is_well_formed;
use super::settings::Settings;
use crate::host::disk;
use crate::host::machine::{ThisMachine, real_path};
use crate::host::names::native;
use crate::model::{path, secrets, strings};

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
    /// The file in which the client notes what the user trusts.
    pub state: Settings,
    pub is_trusted: bool,
    /// Those that it would load, other than Stanchion's.
    pub plugins: Vec<Plugin>,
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
    pub(super) fn read(client: Client, origin: Origin, file: String) -> Option<Self> {
        let read = (!std::fs::metadata(native(&file)).is_err_and(|error| disk::is_absent(&error)))
            .then(|| Settings::read_as(client, Path::new(&file)))?;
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

    pub(super) fn is_in_force(&self) -> bool {
        self.defect.is_none() && self.settings.value.as_object().is_some_and(|keys| !keys.is_empty())
    }

    pub(super) fn unread_if(mut self, reason: Option<&'static str>) -> Self {
        self.defect = reason.map(Defect::Unread).or(self.defect);
        self
    }
}

impl Layers {
    /// The files that the client's layout names, with a project's in each of `directories`.
    pub(super) fn of_layout(client: Client, directories: &[&str]) -> Self {
        let (layout, home) =
            (client.layout(), client.home(&ThisMachine).map(disk::absolute).unwrap_or_default());
        let mut places = vec![(Origin::Managed, layout.managed_directory.to_owned(), layout.managed_files)];
        let of_project =
            |own: &&str| (Origin::Project, path::inside(own, layout.project_directory), layout.project_files);
        places.extend(directories.iter().map(of_project));
        places.push((Origin::User, home.clone(), layout.user_files));
        let mut all: Vec<Layer> = Vec::new();
        for (origin, directory, names) in places {
            for file in names.iter().flat_map(|name| matching(path::inside(&directory, name))) {
                if !all.iter().any(|layer| layer.file == file && layer.origin == origin) {
                    all.extend(Layer::read(client, origin, file));
                }
            }
        }
        Self::new(client, &home, all)
    }

    /// Started in the home directory, a client finds the user's files a second time. They count once.
    pub(super) fn new(client: Client, home: &str, mut all: Vec<Layer>) -> Self {
        let real = |file: &str| real_path(&ThisMachine, file);
        let is_users = |file: &str| real(path::parent(file)) == real(home);
        all.retain(|layer| layer.origin != Origin::Project || !is_users(&layer.file));
        Self { client, all, state: Settings::default(), is_trusted: false, plugins: Vec::new() }
    }

    /// For a client that reads a project's files only in a folder that the user trusts.
    pub(super) fn trusted_if(mut self, is_trusted: bool) -> Self {
        if !is_trusted {
            self.ignore(Origin::Project, "the folder is not trusted");
        }
        Self { is_trusted, ..self }
    }

    pub(super) fn ignore(&mut self, origin: Origin, reason: &'static str) {
        for layer in self.all.iter_mut().filter(|layer| layer.origin == origin) {
            layer.defect = Some(Defect::Unread(reason));
        }
    }

    /// For a client that skips a managed file which anyone but root could change.
    pub(super) fn require_root_for_managed(&mut self) {
        let is_roots = |path: &str| {
            native(path).metadata().is_ok_and(|found| found.uid() == 0 && found.mode() & 0o022 == 0)
        };
        for layer in self.all.iter_mut().filter(|layer| layer.origin == Origin::Managed) {
            if !is_roots(&layer.file) || !is_roots(path::parent(&layer.file)) {
                layer.defect = Some(Defect::Unread("someone other than root can change it"));
            }
        }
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

    /// The variables that a handler from `origin` gets. It also inherits those that are not text.
    pub fn environment(&self, origin: Origin) -> BTreeMap<String, String> {
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        inherited.chain(self.client.handler_variables(self, origin)).collect()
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
                file: strings::printable(&layer.file),
                ignored,
                allow,
                deny,
                ask,
            }
        })
    }
}

/// The files that a name stands for, which may be `*` with an extension.
fn matching(pattern: String) -> Vec<String> {
    match path::base_name(&pattern).strip_prefix("*.") {
        Some(extension) => {
            let files = disk::drop_ins(Path::new(path::parent(&pattern)), extension).unwrap_or_default();
            files.into_iter().map(disk::absolute).collect()
        }
        None => vec![pattern],
    }
}
