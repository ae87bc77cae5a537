//! Registering the hook with a client, and taking it out again.

mod change;
mod command;
pub mod entry;
mod json;
mod program;
mod requirements;
mod shell_variables;
mod splice;
pub mod toml_file;
mod trust;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use change::Change;

pub use command::{Install, Uninstall};

use crate::clients::Client;
use crate::clients::opencode::plugin;
pub use crate::clients::registration::{Invocation, Scope};
use crate::clients::settings::Settings;
use crate::host::disk;
use crate::host::machine::{ThisMachine, real_path};
use crate::model::path;
use crate::records::receipts::Receipt;

/// One client's settings at one scope.
pub struct Target {
    pub client: Client,
    pub scope: Scope,
    pub project: String,
    /// The node image that holds the managed settings.
    pub root: PathBuf,
}

impl Target {
    pub fn file(&self) -> Result<PathBuf> {
        let layout = self.client.layout();
        let name = layout.hook_file;
        Ok(match self.scope {
            Scope::User => Path::new(&self.client.home(&ThisMachine).context("HOME is not set")?).join(name),
            Scope::Project => Path::new(&self.project).join(layout.project_directory).join(name),
            Scope::Managed => self.managed(layout.managed_hooks),
        })
    }

    fn managed(&self, name: &str) -> PathBuf {
        self.root.join(self.client.layout().managed_directory.trim_start_matches('/')).join(name)
    }

    /// The changes that leave exactly this invocation registered, or with `None` none at all. The first is to the
    /// file that holds the hook.
    pub fn register(&self, invocation: Option<&Invocation>) -> Result<Vec<Change>> {
        let (layout, hooks) =
            (self.client.layout(), invocation.map(|invocation| invocation.hooks(self.client, self.scope)));
        let mut change = Change::open(&self.file()?, self.scope != Scope::User)?;
        let file = change.path.to_string_lossy().into_owned();
        if plugin::is_plugin(&file) {
            change.edit(|text| {
                // Whoever else's file has this name, it is not ours to replace.
                Settings::parse_as(self.client, &file, text)?;
                Ok(hooks.as_ref().map(plugin::text).unwrap_or_default())
            })?;
        } else if file.ends_with(".toml") {
            change.edit(|text| requirements::set_hooks(text, hooks.as_ref()))?;
        } else {
            change.edit(|text| {
                json::edit(layout, &file, text, |settings| entry::set_hooks(layout, settings, hooks.as_ref()))
            })?;
        }
        let is_blank =
            |left: Settings| left.value.as_object().into_iter().flatten().all(|(key, _)| key == "version");
        if path::base_name(&file).contains("stanchion") && self.settings_after(&change).is_ok_and(is_blank) {
            change.remove_emptied();
        }
        let mut changes = vec![change];
        if self.scope == Scope::Managed
            && let Some((name, extra)) = self.client.managed_extra()
        {
            if name != layout.managed_hooks {
                changes.push(Change::open(&self.managed(name), true)?);
            }
            let edit = |settings: &mut _| match invocation {
                Some(_) => json::merge(settings, &extra),
                None => {
                    json::unlist(settings, &extra);
                    Ok(())
                }
            };
            changes
                .last_mut()
                .into_iter()
                .try_for_each(|change| change.edit(|text| json::edit(layout, name, text, edit)))?;
        }
        Ok(changes)
    }

    pub fn receipt(&self) -> Result<Receipt> {
        Ok(Receipt::of(&real_path(&ThisMachine, &disk::absolute(self.file()?))))
    }

    /// The settings as they are now.
    pub fn settings(&self) -> Result<Settings> {
        Settings::read_as(self.client, &self.file()?)
    }

    fn settings_after(&self, change: &Change) -> Result<Settings> {
        Settings::parse_as(self.client, &change.path.to_string_lossy(), change.text())
    }
}
