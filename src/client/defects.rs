//! What makes a client throw a whole settings file away, the hook included.
//!
//! The tables are measured against Claude Code 2.1.358 and Codex 0.177.3. They hold the documented keys;
//! `claude doctor` knows every key of its own release.

use serde_json::Value;

use super::Client;
use super::settings::{Settings, items};
use crate::text::is_among;

type Fits = fn(&Value) -> bool;
/// A test, and the keys that must pass it where they are present.
type Shape = [(Fits, &'static str)];

const CLAUDE_KEYS: &Shape = &[
    (
        Value::is_string,
        "$schema advisorModel agent apiKeyHelper autoMemoryDirectory awsAuthRefresh awsCredentialExport \
         gcpAuthRefresh language minimumVersion model otelHeadersHelper outputStyle plansDirectory",
    ),
    (
        Value::is_boolean,
        "allowManagedHooksOnly allowManagedMcpServersOnly allowManagedPermissionRulesOnly \
         alwaysThinkingEnabled autoCompactEnabled autoMemoryEnabled disableAllHooks \
         enableAllProjectMcpServers fastMode includeCoAuthoredBy includeGitInstructions prefersReducedMotion \
         promptSuggestionEnabled respectGitignore showThinkingSummaries showTurnDuration \
         skipDangerousModePermissionPrompt skipWebFetchPreflight spinnerTipsEnabled \
         syntaxHighlightingDisabled terminalProgressBarEnabled verbose voiceEnabled sandbox/enabled \
         sandbox/allowUnsandboxedCommands sandbox/autoAllowBashIfSandboxed sandbox/failIfUnavailable",
    ),
    (
        Value::is_object,
        "enabledPlugins env modelOverrides permissions pluginConfigs sandbox sandbox/filesystem \
         sandbox/network spinnerVerbs worktree",
    ),
    (
        is_strings,
        "allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements disabledMcpjsonServers \
         enabledMcpjsonServers httpHookAllowedEnvVars permissions/additionalDirectories \
         sandbox/excludedCommands",
    ),
    (Value::is_array, "permissions/allow permissions/ask permissions/deny"),
    (Value::is_number, "feedbackSurveyRate"),
    (is_positive, "cleanupPeriodDays"),
    (|line| line["type"] == "command" && line["command"].is_string(), "fileSuggestion statusLine"),
    (|value| value.is_object() || value.is_boolean(), "attribution"),
    (|mode| is_one_of(PERMISSION_MODES, mode), "permissions/defaultMode"),
    (|switch| switch == "disable", "permissions/disableBypassPermissionsMode"),
    (|channel| is_one_of("latest stable rc", channel), "autoUpdatesChannel"),
    (|shell| is_one_of(SHELLS, shell), "defaultShell"),
    (|layout| is_one_of("default fullscreen", layout), "tui"),
];
const CLAUDE_HANDLER: &Shape = &[
    (|kind| is_one_of("command prompt agent http mcp_tool", kind), "type"),
    (Value::is_string, "if statusMessage"),
    (Value::is_boolean, "async asyncRewake once"),
    (is_positive, "timeout"),
    (is_strings, "args"),
    (|action| is_one_of("block continue", action), "onFailure"),
    (|shell| is_one_of(SHELLS, shell), "shell"),
];
const CODEX_HANDLER: &Shape = &[
    (|kind| is_one_of("command prompt agent mcp_tool", kind), "type"),
    (Value::is_u64, "timeout"),
    (Value::is_boolean, "async"),
];
const PERMISSION_MODES: &str = "default manual acceptEdits plan dontAsk auto bypassPermissions";
const SHELLS: &str = "bash powershell";
/// Claude Code skips an invalid entry for any other event, and keeps the file.
const GUARDING_EVENTS: &str = "PreToolUse PermissionRequest";

impl Settings {
    /// Why the client drops these settings, if they are a user's or a project's.
    pub fn defect(&self) -> Option<String> {
        self.bad_key().or_else(|| self.bad_handler())
    }

    /// A fault outside `hooks`. In managed settings it costs only that key.
    pub fn bad_key(&self) -> Option<String> {
        match self.client {
            Client::Claude => misfit(CLAUDE_KEYS, &self.value)
                .map(|key| format!("`{}` has a wrong type or value", key.replace('/', "."))),
            Client::Codex if self.is_toml => None,
            Client::Codex if self.has_bom => Some("it starts with a byte order mark".to_owned()),
            Client::Codex => (self.value.as_object()?.keys())
                .find(|key| !is_among("hooks description", key))
                .map(|key| format!("`{key}` is not a key of hooks.json")),
        }
    }

    /// An invalid entry under `hooks`, ours or a neighbour's.
    pub fn bad_handler(&self) -> Option<String> {
        let is_claude = self.client == Client::Claude;
        let is_handler = |handler: &Value| {
            let needs = match handler["type"].as_str() {
                Some("prompt" | "agent") if is_claude => "prompt",
                Some("command") => "command",
                Some("http") => "url",
                Some("mcp_tool") => "tool",
                _ => "type",
            };
            let shape = if is_claude { CLAUDE_HANDLER } else { CODEX_HANDLER };
            handler[needs].is_string() && misfit(shape, handler).is_none()
        };
        let is_group = |group: &Value| {
            group.get("matcher").is_none_or(|matcher| matcher.is_string() || !is_claude && matcher.is_null())
                && group["hooks"].as_array().is_some_and(|all| all.iter().all(is_handler))
        };
        let counts = |event: &str| match self.client {
            Client::Claude => is_among(GUARDING_EVENTS, event),
            Client::Codex => event.starts_with(char::is_uppercase),
        };
        let mut events = self.value["hooks"].as_object().into_iter().flatten();
        let invalid = events.find(|(event, groups)| {
            counts(event)
                && !groups.is_null()
                && !groups.as_array().is_some_and(|all| all.iter().all(is_group))
        });
        let misplaced = GUARDING_EVENTS.split(' ').find(|event| !items(&self.value[event]).is_empty());
        (invalid.map(|(event, _)| format!("a {event} entry is invalid")))
            .or(misplaced.filter(|_| is_claude).map(|event| format!("`{event}` lies outside `hooks`")))
    }
}

fn misfit(shape: &Shape, object: &Value) -> Option<&'static str> {
    shape.iter().find_map(|&(fits, keys)| {
        let value = |key: &str| key.split('/').try_fold(object, |parent, name| parent.get(name));
        keys.split_whitespace().find(|key| value(key).is_some_and(|value| !fits(value)))
    })
}

fn is_strings(list: &Value) -> bool {
    list.as_array().is_some_and(|all| all.iter().all(Value::is_string))
}

fn is_positive(number: &Value) -> bool {
    number.as_f64().is_some_and(|number| number > 0.0)
}

fn is_one_of(words: &str, value: &Value) -> bool {
    value.as_str().is_some_and(|word| is_among(words, word))
}
