//! Editing a JSON file in its owner's style.

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Map, Value};

/// Keeps the order of keys and the indentation. If `change` changes nothing, neither does this.
pub fn edit(text: &str, change: impl FnOnce(&mut Map<String, Value>) -> Result<()>) -> Result<String> {
    let before: Map<String, Value> = match text.trim() {
        "" => Map::new(),
        _ => serde_json::from_str(text).context("it is not a valid JSON object")?,
    };
    let mut after = before.clone();
    change(&mut after)?;
    if after == before {
        return Ok(text.to_owned());
    }
    let first_key = text.lines().find(|line| line.trim_start().starts_with('"'));
    let indent = first_key.map_or("  ", |line| &line[..line.len() - line.trim_start().len()]);
    let mut bytes = Vec::new();
    after.serialize(&mut Serializer::with_formatter(
        &mut bytes,
        PrettyFormatter::with_indent(indent.as_bytes()),
    ))?;
    Ok(String::from_utf8(bytes)? + "\n")
}

/// The object under `key`, made if it is absent.
pub fn object<'v>(parent: &'v mut Map<String, Value>, key: &str) -> Result<&'v mut Map<String, Value>> {
    let value = parent.entry(key).or_insert_with(|| Map::new().into());
    value.as_object_mut().with_context(|| format!("`{key}` is not an object"))
}
