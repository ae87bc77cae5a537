//! From Claude Code's deny and ask rules, which match text, to rules that match what a call does.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::quoting::{listed, quoted};
use crate::clients::Client;
use crate::clients::claude::rules;
use crate::clients::settings::Settings;
use crate::host::disk;
use crate::host::machine::ThisMachine;
use crate::model::{path, secrets, strings};

/// A trigger's key and its patterns.
type Triggers = Vec<(&'static str, Vec<String>)>;

pub fn import(given: &[PathBuf], project: &str) -> Result<String> {
    let user = Client::Claude.home(&ThisMachine).map(|home| path::inside(&home, "settings.json"));
    let layout = Client::Claude.layout();
    let of_project = layout.project_files.iter().map(|file| format!("{project}/{}/{file}", layout.directory));
    let usual = user.iter().cloned().chain(of_project);
    let usual = usual.map(PathBuf::from).filter(|file| given.is_empty() && disk::is_there(file));
    let mut sources = Vec::new();
    for file in given.iter().cloned().chain(usual) {
        let name = disk::absolute(&file);
        let settings = Settings::read(&file).with_context(|| name.clone())?;
        if ["deny", "ask"]
            .iter()
            .any(|action| !settings.strings(&format!("/permissions/{action}")).is_empty())
        {
            let is_project = path::parent(&name).ends_with("/.claude") && user.as_ref() != Some(&name);
            sources.push((name, settings, is_project));
        }
    }
    // A project's rules alone are written so that they mean the same in every clone.
    let is_portable = sources.iter().all(|(_, _, is_project)| *is_project);
    let mut policy =
        "# Imported from Claude Code's permission rules by `stanchion policy import`.\nversion = 1\n"
            .to_owned();
    let (mut ids, mut seen) = (BTreeSet::new(), BTreeSet::new());
    for (name, settings, is_project) in sources {
        let directory = path::parent(&name);
        let (source, whose, name) = match (is_portable, is_project) {
            (true, _) => (".", "the project's", &name[path::parent(directory).len()..]),
            (_, true) => (path::parent(directory), "the user's own", &*name),
            _ => (directory, "the user's own", &*name),
        };
        let name = if is_portable { name.trim_start_matches('/') } else { name };
        let places = Places { source, project: is_project };
        for action in ["deny", "ask"] {
            for rule in settings.strings(&format!("/permissions/{action}")) {
                let Some(triggers) = places.triggers(rule) else {
                    policy += &format!(
                        "\n# Not imported, and still the client's to enforce: {}\n",
                        secrets::shown(rule, 200)
                    );
                    continue;
                };
                if seen.insert((action, triggers.clone())) {
                    let message = format!("This is {whose} rule {rule}, from {name}.");
                    policy += &format!(
                        "\n[[rule]]\nid = \"{}\"\naction = \"{action}\"\n",
                        fresh_id(rule, &mut ids)
                    );
                    policy.extend(
                        triggers.iter().map(|(key, patterns)| format!("{key} = {}\n", listed(patterns))),
                    );
                    policy += &format!("message = {}\n", quoted(&message));
                }
            }
        }
    }
    Ok(policy)
}

fn fresh_id(rule: &str, taken: &mut BTreeSet<String>) -> String {
    let words = rule.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(4);
    let stem = format!("imported.{}", words.collect::<Vec<_>>().join("-").to_lowercase());
    let mut numbered = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    numbered.find(|id| taken.insert(id.clone())).unwrap_or_default()
}

/// What the paths in one settings file are relative to.
struct Places<'p> {
    /// What a single leading `/` means.
    source: &'p str,
    /// Whether `./` is that same directory. In the user's settings it is any project.
    project: bool,
}

impl Places<'_> {
    fn triggers(&self, rule: &str) -> Option<Triggers> {
        let (tool, content) = rules::parts(rule)?;
        Some(match (tool, content) {
            // A server's name stands for all of its tools.
            (_, "" | "*") if tool.starts_with("mcp__") && tool.matches("__").count() == 1 => {
                vec![("tool", vec![format!("{tool}__*")])]
            }
            (_, "" | "*") => vec![("tool", vec![tool.to_owned()])],
            ("Bash" | "PowerShell", command)
                if !command.contains(['|', ';', '&', '>', '<'])
                    && !command.split(' ').next()?.contains('=') =>
            {
                let pattern =
                    command.strip_suffix(":*").map_or(command.to_owned(), |prefix| format!("{prefix} *"));
                vec![("run", vec![pattern.replace("\\(", "(").replace("\\)", ")")])]
            }
            ("Read", pattern) => vec![("read", self.paths(pattern)), ("write", self.paths(pattern))],
            (_, pattern) if strings::is_among("Glob Grep", tool) => vec![("read", self.paths(pattern))],
            (_, pattern) if strings::is_among("Edit Write MultiEdit NotebookEdit", tool) => {
                vec![("write", self.paths(pattern))]
            }
            _ => return None,
        })
    }

    /// The client's patterns are those of `.gitignore`: a bare name matches at any depth, and a directory takes its contents.
    fn paths(&self, pattern: &str) -> Vec<String> {
        let relative = pattern.trim_start_matches("./");
        let floats = !relative.trim_end_matches('/').contains('/') && relative == pattern;
        let path = match pattern {
            _ if pattern.starts_with("//") => pattern[1..].to_owned(),
            _ if pattern.starts_with('~') || pattern.starts_with("**/") => pattern.to_owned(),
            _ if pattern.starts_with('/') => path::inside(self.source, &pattern[1..]),
            _ if !self.project => format!("**/{relative}"),
            _ if floats => path::inside(self.source, &format!("**/{relative}")),
            _ => path::inside(self.source, relative),
        };
        match path.strip_suffix('/') {
            Some(directory) => vec![format!("{directory}/**")],
            None if path.contains('*') && !path::base_name(&path).contains(['.', '*']) => {
                vec![format!("{path}/**")]
            }
            None => vec![path],
        }
    }
}
