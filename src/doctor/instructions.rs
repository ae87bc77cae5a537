//! Instructions that reach an agent on this machine, and are not in the repository.

use std::path::Path;

use super::folder::{Folder, ancestors, text_of};
use super::layers::Layers;
use super::note::{Kind, Note};
use crate::client::Client;
use crate::machine::{Machine, ThisMachine, real_path};
use crate::{digest, disk, path};

const MOVE_OR_REMOVE: &str = "Move what matters into the project's AGENTS.md, and remove the file.";
const PARENT: Kind = Kind(
    "instructions.parent",
    "Claude Code reads it, and then skips the project's AGENTS.md unless a CLAUDE.md imports it.",
    MOVE_OR_REMOVE,
);
const USER: Kind =
    Kind("instructions.user", "The agent reads it as well as the project's instructions.", MOVE_OR_REMOVE);
const LOCAL: Kind = Kind("instructions.local", "Claude Code reads it on this machine alone.", MOVE_OR_REMOVE);
const OVERRIDE: Kind = Kind("instructions.override", "Codex reads it instead of AGENTS.md.", MOVE_OR_REMOVE);
const MEMORY: Kind = Kind(
    "memory.auto",
    "Claude Code starts with notes from its earlier sessions on this machine.",
    "Set `autoMemoryEnabled` to false in the project's settings, or remove the notes.",
);

pub fn drift(claude: &Layers, folder: &Folder) -> Vec<Note> {
    let [claude_home, codex_home] =
        [Client::Claude, Client::Codex].map(|client| client.home(&ThisMachine).unwrap_or_default());
    let markdown = |directory: String| {
        disk::drop_ins(Path::new(&directory), "md").unwrap_or_default().into_iter().map(disk::absolute)
    };
    let users =
        [(&claude_home, "CLAUDE.md"), (&codex_home, "AGENTS.md"), (&codex_home, "AGENTS.override.md")];
    let users: Vec<_> = users
        .iter()
        .map(|(home, name)| path::inside(home, name))
        .chain(markdown(path::inside(&claude_home, "rules")))
        .collect();
    let is_users =
        |file: &str| users.iter().any(|own| real_path(&ThisMachine, own) == real_path(&ThisMachine, file));
    let mut notes: Vec<_> =
        users.iter().filter_map(|file| note(&USER, &folder.portable(file), file)).collect();
    for (height, directory) in ancestors(&folder.root).enumerate().skip(1) {
        for name in ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"] {
            let file = path::inside(directory, name);
            notes.extend(note(&PARENT, &("../".repeat(height) + name), &file).filter(|_| !is_users(&file)));
        }
    }
    for directory in folder.within_repository() {
        for (kind, name) in
            [(&LOCAL, "CLAUDE.local.md"), (&OVERRIDE, "AGENTS.override.md"), (&LOCAL, "CLAUDE.md")]
        {
            let file = path::inside(directory, name);
            // Outside git there is no telling whose a plain CLAUDE.md is.
            let is_shared =
                || folder.committed(&file).is_some() || (name == "CLAUDE.md" && !folder.has_commits());
            notes.extend(note(kind, &folder.portable(&file), &file).filter(|_| !is_shared()));
        }
    }
    let is_switched_off =
        ThisMachine.variable("CLAUDE_CODE_DISABLE_AUTO_MEMORY").is_some_and(|value| value == "1");
    if claude.value("/autoMemoryEnabled") != false && !is_switched_off {
        let slug = folder.root.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let directory = format!("{claude_home}/projects/{slug}/memory");
        let memories: Vec<_> = markdown(directory.clone()).filter_map(|file| text_of(&file)).collect();
        let remembered = MEMORY.about("this project's auto memory", Some(&directory));
        notes.extend(
            (!memories.is_empty()).then(|| remembered.with_digest(digest::of_text(&memories.concat()))),
        );
    }
    notes
}

fn note(kind: &Kind, subject: &str, file: &str) -> Option<Note> {
    Some(kind.about(subject, Some(file)).with_digest(digest::of_text(&text_of(file)?)))
}
