//! The gate in a client where no hook can change `PATH`, but a `config.toml` or a `.env` can give every Bash a `BASH_ENV`.

use std::path::Path;

use anyhow::Result;
use toml_edit::{Item, TableLike};

use super::toml_file::{self, set, table};
use super::{Change, Invocation};
use crate::clients::settings::starts_gate_in_bash;
use crate::commands::gate::{self, OWN_BASH_ENV};
use crate::host::machine::{Machine, ThisMachine};
use crate::host::names;
use crate::records::gates::{self, Configuration};

const POLICY: &str = "shell_environment_policy";
/// Is set where `SHLVL` was the user's before the gate came, and so must outlast it.
const OWN_SHLVL: &str = "STANCHION_KEEP_SHLVL";

/// The change to `file` that starts the gate of `invocation`, or with `None` no gate.
pub fn set_gate(file: &Path, invocation: Option<&Invocation>, is_dry_run: bool) -> Result<Change> {
    let gate = invocation
        .map(|invocation| Configuration::new(invocation.program.clone(), invocation.policies.clone()));
    let script = gate
        .map(|gate| if is_dry_run { gate::script_path(&gate) } else { gate::prepare(&gate) })
        .transpose()?;
    let mut change = Change::open(file, false)?;
    if file.ends_with(".env") {
        change.edit(|text| Ok(with_line(text, script.map(names::to_text))))?;
        // Even an empty one would hide the files that the client looks for after it.
        if change.text().is_empty() {
            change.remove_emptied();
        }
        return Ok(change);
    }
    change.edit(|text| {
        toml_file::edit(text, |config| {
            let policy = table(config.as_table_mut(), POLICY)?;
            let was_empty = policy.get("set").and_then(Item::as_table_like).is_some_and(TableLike::is_empty);
            let variables = table(policy, "set")?;
            let current = variables.get("BASH_ENV").and_then(Item::as_str);
            let has_gate = current.is_some_and(|file| gates::is_ours(Path::new(file)));
            match script.map(names::to_text) {
                Some(script) if has_gate => set(variables, "BASH_ENV", script),
                Some(script) => add_gate(variables, script),
                None if has_gate => remove_gate(variables),
                None => {}
            }
            if variables.is_empty() && !was_empty && !has_comment(policy.get("set")) {
                policy.remove("set");
            }
            Ok(())
        })
    })?;
    Ok(change)
}

/// Whether a comment follows a table's header, which shows that the user wrote it.
fn has_comment(table: Option<&Item>) -> bool {
    let after_header = table.and_then(|table| table.as_table()?.decor().suffix()?.as_str());
    after_header.is_some_and(|text| text.contains('#'))
}

/// Whether `file` names a gate's script.
pub fn names_gate(file: &str) -> bool {
    ThisMachine.read_whole(file).is_some_and(|text| text.lines().any(starts_gate_in_bash))
}

/// A `.env` file's text, with the line for `script` in place of any earlier one.
fn with_line(text: &str, script: Option<String>) -> String {
    let line = script.map(|script| format!("BASH_ENV='{script}'\n")).unwrap_or_default();
    if !line.is_empty() && text.contains(&line) {
        return text.to_owned();
    }
    let others: String = text.split_inclusive('\n').filter(|line| !starts_gate_in_bash(line)).collect();
    let gap = if line.is_empty() || others.is_empty() || others.ends_with('\n') { "" } else { "\n" };
    others + gap + &line
}

/// Keeps the user's own `BASH_ENV`, from this file or else from their environment, for the gate's script to read.
fn add_gate(variables: &mut dyn TableLike, script: String) {
    // A first-level Bash whose input is a socket, as in the sandbox, takes itself for a remote login and skips BASH_ENV.
    let key = if variables.contains_key("SHLVL") { OWN_SHLVL } else { "SHLVL" };
    set(variables, key, "1");
    if let Some(own) = variables.get("BASH_ENV").and_then(Item::as_value).cloned() {
        set(variables, OWN_BASH_ENV, own);
    } else if let Some(inherited) = ThisMachine.variable("BASH_ENV")
        && !gates::is_ours(Path::new(&inherited))
    {
        set(variables, OWN_BASH_ENV, inherited);
    }
    set(variables, "BASH_ENV", script);
}

fn remove_gate(variables: &mut dyn TableLike) {
    if variables.remove(OWN_SHLVL).is_none() && variables.get("SHLVL").and_then(Item::as_str) == Some("1") {
        variables.remove("SHLVL");
    }
    // A key that the user wrote has kept its place, ahead of those that were added.
    let position = |name| variables.iter().position(|(key, _)| key == name);
    let was_in_file = position("BASH_ENV") < position(OWN_BASH_ENV);
    match variables.remove(OWN_BASH_ENV) {
        Some(Item::Value(own)) if was_in_file => set(variables, "BASH_ENV", own),
        _ => drop(variables.remove("BASH_ENV")),
    }
}
