//! What a repository must hold for every clone to steer an agent alike.

use anyhow::{Context, Result};

use super::baseline::Baseline;
use super::instructions::imports;
use super::note::{Kind, Note};
use super::{requirements, shared_settings, tools};
use crate::clients::folder::{Folder, text_of};
use crate::host::machine::{ThisMachine, real_path};
use crate::model::path;

/// Bytes of instructions that Codex reads.
const MOST_INSTRUCTIONS: u64 = 32 << 10;
const MACHINE_LOCAL: &str = ".claude/settings.local.json CLAUDE.local.md AGENTS.override.md .claude.json \
    .claude/.credentials.json .codex/auth.json";

const LOCAL_FILE: Kind = Kind(
    "repo.local-file",
    "One machine's choices reach every clone.",
    "Run `git rm --cached` on it, and ignore it.",
);
const UNLINKED: Kind = Kind(
    "repo.claude-md",
    "Claude Code and Codex can be given different instructions.",
    "Make CLAUDE.md a link to AGENTS.md, or give it the line `@AGENTS.md`.",
);
const TOO_LONG: Kind =
    Kind("repo.agents-size", "Codex reads only the first 32 KiB.", "Shorten it, and link to the details.");
const NO_EFFECT: Kind = Kind(
    "repo.claudeignore",
    "Claude Code does not read this file, so it hides nothing from the agent.",
    "Deny those paths with `Read(...)` rules, or with a `read` rule in .stanchion.toml.",
);
const PINS: Kind = Kind("repo.pin", "No machine can satisfy both.", "Change one of the two.");

pub fn check(folder: &Folder, baseline: &Baseline) -> Result<Vec<Note>> {
    let listed =
        folder.git(&["ls-files", "-z"]).context("--repo needs git, and a repository that git will read")?;
    let mut notes = Vec::new();
    for name in listed.split('\0') {
        let file = path::inside(&folder.root, name);
        let is_local =
            MACHINE_LOCAL.split_whitespace().any(|local| std::path::Path::new(name).ends_with(local));
        let size = || std::fs::metadata(&file).map_or(0, |metadata| metadata.len());
        match path::base_name(name) {
            _ if is_local => notes.push(LOCAL_FILE.about(name, None)),
            "AGENTS.md" if size() > MOST_INSTRUCTIONS => {
                notes.push(TOO_LONG.about(&format!("{name} has {} bytes", size()), None))
            }
            ".claudeignore" => notes.push(NO_EFFECT.about(name, None)),
            _ => notes.extend(shared_settings::check(folder, name)),
        }
    }
    notes.extend(unlinked(&folder.root).map(|subject| UNLINKED.about(subject, None)));
    let pins = tools::project_pins(&folder.root).into_iter().filter(|pin| pin.file != requirements::FILE);
    let required = requirements::of_project(&folder.root).into_iter();
    let required = required.map(|(tool, version)| tools::Pin { tool, version, file: requirements::FILE });
    for pin in pins.chain(required) {
        let differing = baseline.tools.iter().filter(|(tool, version)| {
            tools::family(tool) == pin.tool && !requirements::admits(&pin.version, version)
        });
        notes.extend(differing.map(|(tool, version)| {
            PINS.about(
                &format!("the baseline pins {tool} {version}, and {} pins {}", pin.file, pin.version),
                None,
            )
        }));
    }
    notes.iter_mut().for_each(|note| note.allowed = baseline.allows(note));
    Ok(notes)
}

fn unlinked(root: &str) -> Option<&'static str> {
    let real = |file: &str| real_path(&ThisMachine, file);
    let agents = real(&path::inside(root, "AGENTS.md"));
    let claude_files = ["CLAUDE.md", ".claude/CLAUDE.md"].map(|name| path::inside(root, name));
    let claude_files: Vec<_> = claude_files.iter().filter_map(|file| Some((file, text_of(file)?))).collect();
    let leads_there = |(file, text): &(&String, String)| {
        real(file) == agents
            || imports(text).any(|import| real(&path::join(path::parent(file), import)) == agents)
    };
    match (text_of(&agents).is_some(), claude_files.is_empty()) {
        (false, _) => None,
        (true, true) => {
            Some("there is an AGENTS.md and no CLAUDE.md, so a CLAUDE.md above a clone would hide it")
        }
        (true, false) => (!claude_files.iter().any(leads_there))
            .then_some("CLAUDE.md neither links to nor imports AGENTS.md"),
    }
}
