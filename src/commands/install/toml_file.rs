//! Editing a TOML file with its comments intact.

use anyhow::{Context, Result};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use toml_edit::{DocumentMut, Item, Table, TableLike};

pub fn parse(text: &str) -> Result<DocumentMut> {
    // The message alone, because the line that goes with it may hold a secret.
    let invalid = |error: toml_edit::TomlError| anyhow::anyhow!("it is not valid TOML: {}", error.message());
    text.parse().map_err(invalid)
}

/// `text` after `change`, which is `text` itself if it still means the same.
pub fn edit(text: &str, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<String> {
    let mut document = parse(text)?;
    change(&mut document)?;
    let (edited, meaning) = (document.to_string(), |text: &str| toml::from_str::<toml::Table>(text).ok());
    if meaning(&edited) == meaning(text) {
        return Ok(text.to_owned());
    }
    // The library removes the comments above a key or a table along with it.
    let is_lost_comment = |line: &str| line.trim_start().starts_with('#') && !edited.contains(line.trim());
    let commented: String = TextDiff::from_lines(text, &edited)
        .iter_all_changes()
        .filter(|line| line.tag() != ChangeTag::Delete || is_lost_comment(line.value()))
        .map(|line| line.value())
        .collect();
    Ok(if meaning(&commented) == meaning(&edited) { commented } else { edited })
}

/// The table under `key`, made if it is absent. It has no header until it has values.
pub fn table<'t>(parent: &'t mut dyn TableLike, key: &str) -> Result<&'t mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut empty = Table::new();
        empty.set_implicit(true);
        // Unlike `entry`, this makes it an inline table inside another.
        parent.insert(key, Item::Table(empty));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).with_context(|| format!("`{key}` is not a table"))
}

/// Sets `key`, and keeps the comments around it.
pub fn set(table: &mut dyn TableLike, key: &str, value: impl Into<toml_edit::Value>) {
    let mut value = value.into();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => {
            value.decor_mut().clear();
            table.insert(key, value.into());
        }
    }
}

/// Adds `settings`, which are nested tables of strings.
pub fn merge(into: &mut dyn TableLike, settings: &Value) -> Result<()> {
    for (key, value) in settings.as_object().into_iter().flatten() {
        match value.as_str() {
            None => merge(table(into, key)?, value)?,
            Some(text) if into.get(key).and_then(Item::as_str) == Some(text) => {}
            Some(text) => set(into, key, text),
        }
    }
    Ok(())
}
