//! Instructions that reach an agent on this machine, and are not in the repository.

use walkdir::WalkDir;

use super::note::{Kind, Note};
use crate::clients::Client;
use crate::clients::folder::{Folder, ancestors, text_of};
use crate::clients::layers::{Layers, Origin};
use crate::clients::settings::is_on;
use crate::host::disk;
use crate::host::machine::{ThisMachine, real_path};
use crate::model::{digest, path};

const MOVE_OR_REMOVE: &str = "Move what matters into the project's AGENTS.md, and remove the file.";
const PARENT: Kind = Kind(
    "instructions.parent",
    "Claude Code reads it. After a CLAUDE.md it skips the project's AGENTS.md, unless one imports that.",
    MOVE_OR_REMOVE,
);
const USER: Kind =
    Kind("instructions.user", "The agent reads it as well as the project's instructions.", MOVE_OR_REMOVE);
const LOCAL: Kind = Kind(
    "instructions.local",
    "The agent reads it on this machine alone. After a CLAUDE.local.md, Claude Code skips AGENTS.md.",
    MOVE_OR_REMOVE,
);
const OVERRIDE: Kind = Kind("instructions.override", "Codex reads it instead of AGENTS.md.", MOVE_OR_REMOVE);
const MEMORY: Kind = Kind(
    "memory.auto",
    "Claude Code starts with notes from its earlier sessions on this machine.",
    "Set `autoMemoryEnabled` to false in the project's settings, or remove the notes.",
);

/// What Claude Code reads in the directory that it starts in, and in each one above, besides `.claude/rules`.
const CLAUDE_READS: [&str; 5] =
    ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/AGENTS.md"];
const CODEX_OVERRIDE: &str = "AGENTS.override.md";

pub fn drift(claude: &Layers, folder: &Folder) -> Vec<Note> {
    let [claude_home, codex_home] =
        [Client::Claude, Client::Codex].map(|client| client.home(&ThisMachine).unwrap_or_default());
    let users = [(&claude_home, "CLAUDE.md"), (&codex_home, "AGENTS.md"), (&codex_home, CODEX_OVERRIDE)];
    let users = users.iter().map(|(home, name)| path::inside(home, name));
    let users: Vec<_> = users.chain(markdown(&path::inside(&claude_home, "rules"))).collect();
    let mut notes: Vec<_> =
        users.iter().filter_map(|file| note(&USER, &folder.portable(file), file)).collect();
    let users: Vec<_> = users.iter().map(|file| real_path(&ThisMachine, file)).collect();
    let read_in = |directory: &str| {
        let files = CLAUDE_READS.map(|name| path::inside(directory, name)).into_iter();
        let files = files.chain(markdown(&path::inside(directory, ".claude/rules")));
        files.filter(|file| !users.contains(&real_path(&ThisMachine, file)))
    };
    for (height, directory) in ancestors(&folder.root).enumerate().skip(1) {
        let name = |file: &str| "../".repeat(height) + file[directory.len()..].trim_start_matches('/');
        notes.extend(read_in(directory).filter_map(|file| note(&PARENT, &name(&file), &file)));
    }
    for directory in folder.within_repository() {
        let files = read_in(directory).map(|file| (&LOCAL, file));
        for (kind, file) in files.chain([(&OVERRIDE, path::inside(directory, CODEX_OVERRIDE))]) {
            let is_personal = file.ends_with(".local.md") || file.ends_with(CODEX_OVERRIDE);
            // Outside git there is no telling whose any other file is.
            let is_shared = || folder.committed(&file).is_some() || !(is_personal || folder.has_commits());
            if let Some(note) = note(kind, &folder.portable(&file), &file)
                && !is_shared()
            {
                notes.push(note);
            }
        }
    }
    notes.extend(memory(claude, &claude_home, folder));
    notes
}

fn memory(claude: &Layers, claude_home: &str, folder: &Folder) -> Option<Note> {
    let variables = claude.environment(Origin::User);
    let is_switched_off = variables.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY").is_some_and(|value| is_on(value));
    if is_switched_off || claude.value("/autoMemoryEnabled") == false {
        return None;
    }
    let slug = folder.main.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let directory = match claude.value("/autoMemoryDirectory").as_str() {
        Some(chosen) => chosen
            .strip_prefix("~/")
            .map_or(chosen.to_owned(), |name| path::inside(folder.home.as_deref().unwrap_or_default(), name)),
        None => format!("{claude_home}/projects/{slug}/memory"),
    };
    let memories: Vec<_> = markdown(&directory).filter_map(|file| text_of(&file)).collect();
    let remembered = MEMORY.about("this project's auto memory", Some(&directory));
    (!memories.is_empty()).then(|| remembered.with_digest(digest::of_text(&memories.concat())))
}

/// The Markdown files in and below `directory`. The limits keep a stray link from starting a long walk.
pub fn markdown(directory: &str) -> impl Iterator<Item = String> + use<> {
    let entries = WalkDir::new(directory).follow_links(true).max_depth(4).sort_by_file_name().into_iter();
    entries
        .take(2000)
        .flatten()
        .map(|entry| disk::absolute(entry.path()))
        .filter(|file| file.ends_with(".md"))
}

/// An `@path` in a code span or block imports nothing.
pub fn imports(markdown: &str) -> impl Iterator<Item = &str> {
    let prose = markdown.split("```").step_by(2).flat_map(|outside| outside.split('`').step_by(2));
    prose.flat_map(str::split_whitespace).filter_map(|word| word.strip_prefix('@'))
}

fn note(kind: &Kind, subject: &str, file: &str) -> Option<Note> {
    Some(kind.about(subject, Some(file)).with_digest(digest::of_text(&text_of(file)?)))
}
