//! The record that a user trusts a folder or a hook. Only `--trust` ever writes one.

use std::path::Path;

use anyhow::{Context, Result};

use super::toml_file::{self, table};
use super::{Change, Scope, Target, json};
use crate::clients::Client;
use crate::clients::settings::{Settings, claude_state_file};
use crate::clients::trust::{self, CLAUDE_TRUSTED};
use crate::host::machine::ThisMachine;
use crate::model::path;

/// The change that makes the client act on `registered`. Claude Code needs one only for a project.
pub fn grant(target: &Target, registered: &Change) -> Result<Option<Change>> {
    match (target.client, target.scope) {
        (_, Scope::Managed) | (Client::Claude, Scope::User) => Ok(None),
        (Client::Claude, Scope::Project) => trust_folder(&trust::claude_project(&target.project)).map(Some),
        (Client::Codex, _) => trust_hooks(target, registered).map(Some),
    }
}

fn trust_folder(project: &str) -> Result<Change> {
    let file = claude_state_file(&ThisMachine).context("HOME is not set")?;
    let mut change = Change::open(Path::new(&file), false)?;
    change.edit(|text| {
        json::edit(text, |state| {
            json::object(json::object(state, "projects")?, project)?
                .insert(CLAUDE_TRUSTED.into(), true.into());
            Ok(())
        })
    })?;
    Ok(change)
}

fn trust_hooks(target: &Target, registered: &Change) -> Result<Change> {
    let home = crate::clients::codex::trust::codex_home().context("HOME is not set")?;
    let project = trust::in_main_checkout(&target.project);
    let hooks_file = match target.scope {
        Scope::Project => path::inside(&project, ".codex/hooks.json"),
        _ => path::inside(&home, "hooks.json"),
    };
    let settings = Settings::parse(&hooks_file, registered.text())?;
    let mut change = Change::open(&Path::new(&home).join("config.toml"), false)?;
    change.edit(|text| {
        let mut config = toml_file::parse(text)?;
        let mut set = |tables: &[&str], key: &str, value: &str| -> Result<()> {
            let root: &mut dyn toml_edit::TableLike = config.as_table_mut();
            let inner = tables.iter().try_fold(root, |parent, name| table(parent, name))?;
            if inner.get(key).and_then(toml_edit::Item::as_str) != Some(value) {
                inner.insert(key, toml_edit::value(value));
            }
            Ok(())
        };
        for handler in settings.our_handlers() {
            let (key, hash) = crate::clients::codex::trust::codex_identity(&hooks_file, handler);
            set(&["hooks", "state", &key], "trusted_hash", &hash)?;
        }
        if target.scope == Scope::Project {
            set(&["projects", &project], "trust_level", "trusted")?;
        }
        Ok(config.to_string())
    })?;
    Ok(change)
}
