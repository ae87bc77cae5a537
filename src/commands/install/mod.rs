//! Registering the hook with a client, and taking it out again.

mod change;
mod command;
pub mod entry;
mod json;
mod requirements;
mod shell_variables;
pub mod toml_file;
pub mod trust;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use change::Change;

pub use command::{Install, Uninstall};

use crate::clients::Client;
pub use crate::clients::registration::{Invocation, Scope};
use crate::clients::settings::Settings;
use crate::host::machine::ThisMachine;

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
        let name = layout.user_files[0];
        Ok(match self.scope {
            Scope::User => Path::new(&self.client.home(&ThisMachine).context("HOME is not set")?).join(name),
            Scope::Project => Path::new(&self.project).join(layout.directory).join(name),
            Scope::Managed => {
                self.root.join(layout.managed_directory.trim_start_matches('/')).join(layout.managed_hooks)
            }
        })
    }

    /// The change that leaves exactly this invocation registered, or with `None` none at all.
    pub fn register(&self, invocation: Option<&Invocation>) -> Result<Change> {
        let hooks = invocation.map(|invocation| invocation.hooks(self.client, self.scope));
        let is_shared = self.scope != Scope::User;
        let mut change = Change::open(&self.file()?, is_shared)?;
        if change.path.extension().is_some_and(|extension| extension == "toml") {
            change.edit(|text| requirements::set_hooks(text, hooks.as_ref()))?;
        } else {
            change.edit(|text| json::edit(text, |settings| entry::set_hooks(settings, hooks.as_ref())))?;
        }
        let is_our_own_file =
            change.path.file_name().is_some_and(|name| name.to_string_lossy().contains("stanchion"));
        if is_our_own_file && change.text().trim() == "{}" {
            change.remove();
        }
        Ok(change)
    }

    /// The settings as they are now.
    pub fn settings(&self) -> Result<Settings> {
        Settings::read(&self.file()?)
    }
}
