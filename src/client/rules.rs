//! Claude Code's own permission rules, such as `Bash(git push *)`.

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

/// Whether the client loads the rule. It passes over any other in silence.
pub fn is_well_formed(rule: &str) -> bool {
    let Some((tool, content)) = parts(rule) else { return false };
    match (tool.starts_with("mcp__"), rule.contains('(')) {
        (true, has_parentheses) => !has_parentheses,
        (false, true) if content.is_empty() => false,
        (false, _) => !tool.starts_with(|c: char| c.is_ascii_lowercase()),
    }
}

/// Whether an allow rule lets any code at all run unasked.
pub fn is_broad(rule: &str) -> bool {
    const RUN_ANYTHING: &str = "bash sh zsh python python3 node perl ruby npx env eval xargs sudo ssh srun";
    let Some(("Bash", command)) = parts(rule) else { return false };
    let prefix =
        command.strip_suffix('*').map(|prefix| prefix.trim_end_matches([' ', ':']).trim_end_matches(" -c"));
    command.is_empty()
        || prefix.is_some_and(|program| program.is_empty() || crate::text::is_among(RUN_ANYTHING, program))
}
