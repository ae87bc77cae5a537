//! The hooks in Codex's managed `requirements.toml`.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use toml_edit::{InlineTable, Item, Table, TableLike};

use super::entry::is_all_ours;
use super::toml_file::{self, table};
use crate::clients::settings::items;

/// Replaces Stanchion's groups of hooks with `groups`.
pub fn set_hooks(text: &str, groups: Option<&Map<String, Value>>) -> Result<String> {
    toml_file::edit(text, |document| {
        let hooks = table(document.as_table_mut(), "hooks")?;
        for (_, list) in hooks.iter_mut() {
            if let Some(list) = list.as_array_of_tables_mut() {
                list.retain(|group| !is_our_group(&group.clone().into_inline_table()));
            } else if let Some(list) = list.as_array_mut() {
                list.retain(|group| !group.as_inline_table().is_some_and(is_our_group));
            }
        }
        for (event, groups) in groups.into_iter().flatten() {
            for group in items(groups) {
                push(hooks, event, to_table(group)?)?;
            }
        }
        if groups.is_some() {
            // Without this, `codex --disable hooks` switches a managed hook off too.
            toml_file::set(table(document.as_table_mut(), "features")?, "hooks", true);
        }
        Ok(())
    })
}

/// Adds a group to a list in either of TOML's two forms.
fn push(hooks: &mut dyn TableLike, event: &str, group: Table) -> Result<()> {
    match hooks.get_mut(event) {
        None => drop(hooks.insert(event, Item::ArrayOfTables([group].into_iter().collect()))),
        Some(Item::ArrayOfTables(list)) => list.push(group),
        Some(list) => {
            let list = list.as_array_mut().with_context(|| format!("`hooks.{event}` is not a list"))?;
            list.push(group.into_inline_table());
        }
    }
    Ok(())
}

fn is_our_group(group: &InlineTable) -> bool {
    let inline = format!("group = {group}");
    is_all_ours(&toml::from_str(&inline).unwrap_or(json!({}))["group"]["hooks"])
}

/// A list of objects becomes an array of tables.
fn to_table(object: &Value) -> Result<Table> {
    let item = |value: &Value| -> Result<Item> {
        Ok(match value {
            Value::Array(all) => Item::ArrayOfTables(all.iter().map(to_table).collect::<Result<_>>()?),
            scalar => {
                toml_edit::value(toml::Value::try_from(scalar)?.to_string().parse::<toml_edit::Value>()?)
            }
        })
    };
    object.as_object().into_iter().flatten().map(|(key, value)| Ok((key.as_str(), item(value)?))).collect()
}
