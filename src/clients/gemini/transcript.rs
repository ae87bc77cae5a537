//! Gemini CLI's session logs. A message is written again each time one of its calls moves on.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::clients::Client;
use crate::clients::transcript::Step;
use crate::host::disk;
use crate::model::{limits, strings};

pub fn steps(tool_calls: &str) -> Result<Vec<Step>> {
    let calls: Vec<Value> = serde_json::from_str(tool_calls).ok().context("`toolCalls` is damaged")?;
    let mut steps = Vec::new();
    for call in &calls {
        steps.push(Step::call(Client::Gemini, &call["id"], &call["name"], &call["args"]));
        let status = call["status"].as_str().unwrap_or_default();
        if strings::is_among("success error cancelled", status) {
            steps.push(Step::result(&call["id"], status != "success"));
        }
    }
    Ok(steps)
}

/// The project is named in a file beside the directory `chats`.
pub fn directory(log: &Path) -> Option<String> {
    let log = disk::absolute(log);
    let chats = Path::new(&log).ancestors().take(3).find(|above| above.ends_with("chats"))?;
    let named = disk::read_text(&chats.with_file_name(".project_root"), limits::POLICY).ok()?;
    Some(named.trim().to_owned()).filter(|root| root.starts_with('/'))
}
