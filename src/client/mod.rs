//! The agent clients: their payloads, replies, settings files and transcripts.

mod defects;
mod patch;
pub mod payload;
pub mod rules;
pub mod settings;
pub mod transcript;
pub mod trust;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::effect::Run;
use crate::text;
use crate::verdict::{self, Finding, Verdict};
use settings::Settings;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Client {
    /// Claude Code
    #[default]
    Claude,
    /// Codex CLI
    Codex,
}

/// The exit code that makes a client refuse the call.
pub const BLOCK: u8 = 2;

#[derive(Debug, Default)]
pub struct Reply {
    pub code: u8,
    pub stdout: String,
    pub stderr: String,
}

impl Client {
    pub fn title(self) -> &'static str {
        ["Claude Code", "Codex"][self as usize]
    }

    /// A pass is silence. Answering `allow` would skip the user's own permission prompt.
    pub fn reply(self, findings: &[Finding]) -> Reply {
        let (verdict, message) = (Verdict::of(findings), verdict::message(findings));
        let output = match verdict {
            Verdict::Pass => return Reply::default(),
            Verdict::Warn => json!({ "hookEventName": "PreToolUse", "additionalContext": message }),
            Verdict::Ask if self == Self::Claude => {
                json!({ "hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": message })
            }
            Verdict::Ask => {
                let stderr = message
                    + "This client cannot ask, so the call is blocked. The user can run it by hand.\n";
                return Reply { code: BLOCK, stderr, ..Reply::default() };
            }
            Verdict::Deny => return Reply { code: BLOCK, stderr: message, ..Reply::default() },
        };
        Reply { stdout: format!("{}\n", json!({ "hookSpecificOutput": output })), ..Reply::default() }
    }
}

/// The option or variable that makes a client start without its hooks, if it has one.
pub fn skips_hooks(
    program: &str,
    arguments: &[String],
    environment: &[(String, String)],
    read: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    Run::is_agent(program).then_some(())?;
    let client = if program.starts_with("codex") { Client::Codex } else { Client::Claude };
    if arguments.first().is_some_and(|first| text::is_among("--version -v -V doctor plugin mcp login", first))
    {
        return None;
    }
    let switched = |(name, value): &&(String, String)| {
        name == client.home_variable()
            || text::is_among("HOME XDG_CONFIG_HOME", name)
            || (client == Client::Claude && settings::is_safe_mode(name, value))
    };
    let by_option = arguments.iter().take_while(|word| *word != "--").enumerate().find_map(|(at, word)| {
        let next = arguments.get(at + 1).map_or("", String::as_str);
        let (option, value) = word.split_once('=').unwrap_or((word, next));
        let skips = match (client, option) {
            (Client::Claude, "--bare" | "--safe-mode" | "--restricted") => true,
            (Client::Claude, "--setting-sources") => !value.split(',').any(|source| source.trim() == "user"),
            (Client::Claude, "--settings") => {
                let given = if value.trim_start().starts_with('{') { value.to_owned() } else { read(value)? };
                Settings::parse("settings.json", &given).is_ok_and(|given| given.switch_off(true).is_some())
            }
            (Client::Codex, "--disable") => value.ends_with("hooks"),
            (Client::Codex, "-c" | "--config") => value.replace(' ', "").ends_with("hooks=false"),
            (Client::Codex, "--ignore-user-config") => true,
            _ => false,
        };
        skips.then(|| option.to_owned())
    });
    by_option.or_else(|| environment.iter().find(switched).map(|(name, _)| name.clone()))
}
