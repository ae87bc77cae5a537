//! Claude Code's own permission rules, such as `Bash(git push *)`.

use crate::model::{strings, wildcard};

pub const MODE: &str = "/permissions/defaultMode";
/// The tools whose rules hold a path.
pub const FILE_TOOLS: &str = "Read Edit Write MultiEdit NotebookEdit Glob Grep";

/// Whether only the user, or an administrator, can choose this permission mode.
pub fn is_ignored_in_project(mode: &str) -> bool {
    strings::is_among("bypassPermissions auto", mode)
}

/// Whether a rule's path starts at the directory of its settings.
pub fn has_one_slash(path: &str) -> bool {
    path.starts_with('/') && !path.starts_with("//")
}

/// Whether `wide` matches every call that `narrow` does.
pub fn covers(wide: &str, narrow: &str) -> bool {
    let [wide, narrow] = [wide, narrow].map(|rule| rule.replace(":*)", " *)"));
    let (Some((tool, pattern)), Some((other_tool, other))) = (parts(&wide), parts(&narrow)) else {
        return false;
    };
    tool == other_tool
        && (pattern.is_empty()
            || wildcard::matches(pattern, other)
            || pattern.strip_suffix(" *") == Some(other))
}

/// A rule's tool, and what stands in its parentheses.
pub fn parts(rule: &str) -> Option<(&str, &str)> {
    let rule = rule.trim();
    let (tool, content) = match rule.split_once('(') {
        Some((tool, rest)) => (tool, rest.strip_suffix(')')?.trim()),
        None => (rule, ""),
    };
    let is_name = !tool.is_empty() && tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-*.".contains(c));
    is_name.then_some((tool, content))
}

/// Whether the client loads the rule into `list`: `allow`, `deny` or `ask`. It skips any other.
pub fn is_well_formed(rule: &str, list: &str) -> bool {
    let (tool, content) = match rule.split_once('(') {
        None => (rule, None),
        Some((tool, rest)) => match rest.strip_suffix(')') {
            Some(content) if !content.is_empty() && !is_escaping(content) => (tool, Some(content)),
            _ => return false,
        },
    };
    let of_server = tool.strip_prefix("mcp__").map(|rest| rest.split_once("__").unwrap_or((rest, "")));
    let names_its_scope = !tool.contains('*') || of_server.is_some_and(|(server, _)| !server.contains('*'));
    let is_name = !tool.trim().is_empty()
        && !tool.contains(')')
        && (tool.contains('_') || !tool.starts_with(char::is_lowercase));
    let names_a_tool = of_server.is_some_and(|(_, name)| !name.is_empty());
    let fits = |content: &str| match tool {
        _ if of_server.is_some() => list != "allow" && names_a_tool && content.contains(':'),
        "Bash" => content != ":*",
        "Read" | "Edit" | "Write" | "Glob" | "NotebookEdit" => !content.contains(":*"),
        "WebFetch" => content == "*" || content.starts_with("domain:"),
        "WebSearch" => !content.contains(['*', '?']),
        _ => true,
    };
    is_name && (list != "allow" || names_its_scope) && content.is_none_or(fits)
}

/// Whether `text` ends in a backslash that would escape what follows.
fn is_escaping(text: &str) -> bool {
    (text.len() - text.trim_end_matches('\\').len()) % 2 == 1
}

/// Whether an allow rule lets any code at all run unasked.
pub fn is_broad(rule: &str) -> bool {
    const RUN_ANYTHING: &str = "bash sh zsh python python3 node perl ruby npx env eval xargs sudo ssh srun";
    let Some(("Bash" | "PowerShell", command)) = parts(rule) else { return false };
    let prefix =
        command.strip_suffix('*').map(|prefix| prefix.trim_end_matches([' ', ':']).trim_end_matches(" -c"));
    command.is_empty()
        || prefix.is_some_and(|program| program.is_empty() || strings::is_among(RUN_ANYTHING, program))
}
