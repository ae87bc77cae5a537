//! Registering the hook with a client, and taking it out again.

mod change;
pub mod entry;
mod json;
mod requirements;
pub mod toml_file;
pub mod trust;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use change::Change;
pub use entry::Invocation;

use crate::client::Client;
use crate::client::settings::{CLAUDE_MANAGED, CODEX_MANAGED, Settings};
use crate::machine::ThisMachine;

/// Whose settings hold the hook.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Scope {
    /// Yours, in every project
    #[default]
    User,
    /// Everyone's who works in this directory, once the file is committed
    Project,
    /// Every user's on this machine, and none can switch it off. Needs root
    Managed,
}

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
        let in_root = |path: &str| self.root.join(path.trim_start_matches('/'));
        let name = ["settings.json", "hooks.json"][self.client as usize];
        Ok(match (self.scope, self.client) {
            (Scope::User, client) => {
                Path::new(&client.home(&ThisMachine).context("HOME is not set")?).join(name)
            }
            (Scope::Project, client) => Path::new(&self.project).join(client.directory_name()).join(name),
            (Scope::Managed, Client::Claude) => {
                in_root(CLAUDE_MANAGED).join("managed-settings.d/50-stanchion.json")
            }
            (Scope::Managed, Client::Codex) => in_root(CODEX_MANAGED),
        })
    }

    /// The change that leaves exactly this invocation registered, or with `None` none at all.
    pub fn register(&self, invocation: Option<&Invocation>) -> Result<Change> {
        let hooks = invocation.map(|invocation| invocation.hooks(self.client, self.scope));
        let is_shared = self.scope != Scope::User;
        let mut change = Change::open(&self.file()?, is_shared)?;
        if (self.scope, self.client) == (Scope::Managed, Client::Codex) {
            change.edit(|text| requirements::set_hooks(text, hooks.as_ref()))?;
        } else {
            change.edit(|text| json::edit(text, |settings| entry::set_hooks(settings, hooks.as_ref())))?;
        }
        let is_our_own_file = (self.scope, self.client) == (Scope::Managed, Client::Claude);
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
