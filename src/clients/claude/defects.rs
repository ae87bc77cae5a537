//! What makes Claude Code throw a whole settings file away, the hook included.
//!
//! The tables are measured against Claude Code 2.1.358. They hold the documented keys; `claude doctor`
//! knows every key of its own release.

use serde_json::Value;

use crate::clients::settings::{Settings, items};
use crate::clients::shape::{Shape, invalid_entry, is_one_of, is_positive, is_strings, misfit};
use crate::model::strings::is_among;

const KEYS: &Shape = &[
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
const HANDLER: &Shape = &[
    (|kind| is_one_of("command prompt agent http mcp_tool", kind), "type"),
    (Value::is_string, "if statusMessage"),
    (Value::is_boolean, "async asyncRewake once"),
    (is_positive, "timeout"),
    (is_strings, "args"),
    (|action| is_one_of("block continue", action), "onFailure"),
    (|shell| is_one_of(SHELLS, shell), "shell"),
];
const PERMISSION_MODES: &str = "default manual acceptEdits plan dontAsk auto bypassPermissions";
const SHELLS: &str = "bash powershell";
/// Claude Code skips an invalid entry for any other event, and keeps the file.
const GUARDING_EVENTS: &str = "PreToolUse PermissionRequest";

/// A fault outside `hooks`.
pub fn bad_key(settings: &Settings) -> Option<String> {
    let key = misfit(KEYS, &settings.value)?;
    Some(format!("`{}` has a wrong type or value", key.replace('/', ".")))
}

pub fn bad_handler(settings: &Settings) -> Option<String> {
    let is_handler = |handler: &Value| {
        let asks_model = matches!(handler["type"].as_str(), Some("prompt" | "agent"));
        (!asks_model || handler["prompt"].is_string()) && misfit(HANDLER, handler).is_none()
    };
    let misplaced = GUARDING_EVENTS.split(' ').find(|event| !items(&settings.value[event]).is_empty());
    invalid_entry(settings, |event| is_among(GUARDING_EVENTS, event), Value::is_string, is_handler)
        .or(misplaced.map(|event| format!("`{event}` lies outside `hooks`")))
}
