//! Editing a JSON file in its owner's style.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// Keeps the order of keys, the indentation, and the very text of each value that `change` leaves alone.
pub fn edit(text: &str, change: impl FnOnce(&mut Map<String, Value>) -> Result<()>) -> Result<String> {
    let source = if text.trim().is_empty() { "{}\n" } else { text };
    let before: Value = serde_json::from_str(source).context("it is not valid JSON")?;
    let mut after = before.clone();
    change(after.as_object_mut().context("it is not a JSON object")?)?;
    if after == before {
        return Ok(text.to_owned());
    }
    let first_key = text.lines().find(|line| line.trim_start().starts_with('"'));
    let indent = first_key.map_or("  ", |line| &line[..line.len() - line.trim_start().len()]);
    Ok(render(&after, source.trim(), indent, 0) + &source[source.trim_end().len()..])
}

/// The object under `key`, made if it is absent.
pub fn object<'v>(parent: &'v mut Map<String, Value>, key: &str) -> Result<&'v mut Map<String, Value>> {
    let value = parent.entry(key).or_insert_with(|| Map::new().into());
    value.as_object_mut().with_context(|| format!("`{key}` is not an object"))
}

/// `value`, in the words of `old` wherever they still hold.
fn render(value: &Value, old: &str, indent: &str, depth: usize) -> String {
    let says = |text: &str, value: &Value| serde_json::from_str::<Value>(text).is_ok_and(|was| was == *value);
    let inner = |value: &Value, old: Option<&&RawValue>| {
        render(value, old.map_or("", |old| old.get()), indent, depth + 1)
    };
    let (open, members, close): (_, Vec<_>, _) = match value {
        _ if says(old, value) => return old.to_owned(),
        Value::Object(all) if !all.is_empty() => {
            let old: HashMap<String, &RawValue> = serde_json::from_str(old).unwrap_or_default();
            let member = |(key, value): (&String, _)| {
                format!("{}: {}", Value::from(&**key), inner(value, old.get(key)))
            };
            ('{', all.iter().map(member).collect(), '}')
        }
        Value::Array(all) if !all.is_empty() => {
            let old: Vec<&RawValue> = serde_json::from_str(old).unwrap_or_default();
            let item = |value| inner(value, old.iter().find(|old| says(old.get(), value)));
            ('[', all.iter().map(item).collect(), ']')
        }
        _ => return value.to_string(),
    };
    let margin = format!("\n{}", indent.repeat(depth));
    format!("{open}{margin}{indent}{}{margin}{close}", members.join(&format!(",{margin}{indent}")))
}
