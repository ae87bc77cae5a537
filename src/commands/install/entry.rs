//! The entries that go under `hooks` in a client's settings.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::clients::registration::{EVENTS, Invocation, is_ours};
use crate::host::disk;

impl Invocation {
    /// This program as it was started. A link is kept, because upgrades move it and not its target.
    pub fn own_program() -> Result<String> {
        let started_as = std::env::args_os().next().and_then(|name| disk::which(name.to_str()?));
        let program = started_as.filter(|path| disk::is_this_program(path)).map(Ok);
        let program: PathBuf = program.unwrap_or_else(std::env::current_exe).context("cannot find myself")?;
        Ok(disk::absolute(program))
    }
}

/// Replaces Stanchion's handlers with `groups`, in the same position. Everything else stays.
pub fn set_hooks(settings: &mut Map<String, Value>, groups: Option<&Map<String, Value>>) -> Result<()> {
    let before = settings.get("hooks").cloned();

    let hooks = super::json::object(settings, "hooks")?;
    for event in EVENTS {
        let was_empty = hooks.get(event).is_some_and(|list| *list == json!([]));
        let list = hooks.entry(event).or_insert_with(|| json!([]));
        let list = list.as_array_mut().with_context(|| format!("`hooks.{event}` is not a list"))?;
        let position = list.iter().position(|group| is_all_ours(&group["hooks"]));
        list.retain(|group| !is_all_ours(&group["hooks"]));
        for handlers in list.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()) {
            handlers.retain(|handler| !is_ours(handler));
        }
        if let Some(group) = groups.and_then(|groups| groups.get(event)) {
            list.insert(position.unwrap_or(list.len()), group.clone());
        }
        if list.is_empty() && !was_empty {
            hooks.shift_remove(event);
        }
    }
    if hooks.is_empty() && before != Some(json!({})) {
        settings.shift_remove("hooks");
    }
    Ok(())
}

pub fn is_all_ours(handlers: &Value) -> bool {
    handlers.as_array().is_some_and(|handlers| !handlers.is_empty() && handlers.iter().all(is_ours))
}
