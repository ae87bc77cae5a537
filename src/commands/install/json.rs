//! Editing a JSON file in its owner's style.

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::splice;
use crate::clients::Layout;
use crate::clients::settings::parse_json;

/// Keeps the very text of whatever `change` leaves alone, and every comment, where the client allows them in `file`.
pub fn edit(
    layout: &Layout,
    file: &str,
    text: &str,
    change: impl FnOnce(&mut Map<String, Value>) -> Result<()>,
) -> Result<String> {
    let source = if text.trim().is_empty() { "{}\n" } else { text };
    let before = parse_json(layout, file, source).context("it is not valid JSON")?;
    let mut after = before.clone();
    change(after.as_object_mut().context("it is not a JSON object")?)?;
    if after == before {
        return Ok(text.to_owned());
    }
    splice::rewrite(source, &after).context("it is not valid JSON")
}

/// The object under `key`, made if it is absent.
pub fn object<'v>(parent: &'v mut Map<String, Value>, key: &str) -> Result<&'v mut Map<String, Value>> {
    let value = parent.entry(key).or_insert_with(|| Map::new().into());
    value.as_object_mut().with_context(|| format!("`{key}` is not an object"))
}

/// Adds `settings`. Objects are merged, and a list gets the items that it lacks.
pub fn merge(into: &mut Map<String, Value>, settings: &Value) -> Result<()> {
    for (key, value) in settings.as_object().into_iter().flatten() {
        match (value, into.get_mut(key)) {
            (Value::Object(_), _) => merge(object(into, key)?, value)?,
            (Value::Array(new), Some(Value::Array(old))) => {
                let lacking = Vec::from_iter(new.iter().filter(|item| !old.contains(item)).cloned());
                old.extend(lacking);
            }
            _ => drop(into.insert(key.clone(), value.clone())),
        }
    }
    Ok(())
}

/// Takes the items of the lists in `settings` out again. Other values may have been there before, and stay.
pub fn unlist(from: &mut Map<String, Value>, settings: &Value) {
    for (key, value) in settings.as_object().into_iter().flatten() {
        if let (Value::Array(ours), Some(Value::Array(all))) = (value, from.get_mut(key)) {
            let was_listed = all.iter().any(|item| ours.contains(item));
            all.retain(|item| !ours.contains(item));
            if was_listed && all.is_empty() {
                from.shift_remove(key);
            }
        }
    }
}
