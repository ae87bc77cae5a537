//! Skills, subagents and commands that are not in the repository, and committed instructions that have been edited.

use std::collections::BTreeSet;
use std::path::Path;

use super::instructions::{imports, markdown};
use super::note::{Kind, Note};
use crate::clients::Client;
use crate::clients::folder::{Folder, text_of};
use crate::clients::settings::BOM;
use crate::host::disk;
use crate::host::machine::{ThisMachine, real_path};
use crate::model::{digest, limits, path, strings};

const OWN: Kind = Kind(
    "extensions.local",
    "The agent has this skill, subagent or command on this machine alone.",
    "Commit it to the project, or remove it.",
);
const EDITED: Kind = Kind(
    "instructions.edited",
    "The agent is told other things here than in other clones.",
    "Commit the change, or restore the file.",
);

/// Where each client looks for them, below the directory of its settings.
const PLACES: [(Client, &str); 2] =
    [(Client::Claude, "skills agents commands"), (Client::Codex, "skills prompts")];
/// Where several clients look for skills, below a home or a project.
const COMMON_PLACE: &str = ".agents/skills";
const INSTRUCTION_FILES: &str = "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md";
const STEERING_DIRECTORIES: &str = ".claude .codex .agents";

pub fn drift(folder: &Folder) -> Vec<Note> {
    let listed = folder.git(&["ls-tree", "-r", "-z", "--name-only", "HEAD"]).unwrap_or_default();
    let committed: BTreeSet<_> =
        listed.split_terminator('\0').map(|name| path::inside(&folder.root, name)).collect();
    let mut directories = Vec::from_iter(folder.home.iter().map(|home| path::inside(home, COMMON_PLACE)));
    // Outside git there is no telling whose a project's files are.
    let in_project =
        Vec::from_iter(folder.within_repository().take(if committed.is_empty() { 0 } else { usize::MAX }));
    directories.extend(in_project.iter().map(|directory| path::inside(directory, COMMON_PLACE)));
    for (client, places) in PLACES {
        let of_project =
            in_project.iter().map(|directory| path::inside(directory, client.layout().project_directory));
        for settings in client.home(&ThisMachine).into_iter().chain(of_project) {
            directories.extend(places.split(' ').map(|place| path::inside(&settings, place)));
        }
    }
    let is_committed =
        |file: &String| committed.contains(file) || committed.contains(&real_path(&ThisMachine, file));
    let own =
        directories.iter().flat_map(|directory| definitions(directory)).filter(|file| !is_committed(file));
    let own = own.filter_map(|file| {
        Some(OWN.about(&folder.portable(&file), Some(&file)).with_digest(digest::of_text(&text_of(&file)?)))
    });
    own.chain(steering(folder, &committed).iter().filter_map(|file| edited(folder, file))).collect()
}

/// The file that defines each skill, subagent or command in `directory`. Hidden ones are the client's own.
fn definitions(directory: &str) -> impl Iterator<Item = String> {
    let is_one = move |file: &String| {
        !file.get(directory.len()..).unwrap_or_default().contains("/.")
            && (!directory.ends_with("/skills") || path::base_name(file) == "SKILL.md")
    };
    markdown(directory).filter(is_one)
}

/// The committed files that instruct an agent, with those that they import or link to. Settings are compared apart.
fn steering(folder: &Folder, committed: &BTreeSet<String>) -> BTreeSet<String> {
    let steers = |file: &&String| {
        let name = path::base_name(file);
        let is_settings = strings::is_among("settings.json settings.local.json config.toml hooks.json", name);
        let mut above = path::components(&file[folder.root.len()..]);
        strings::is_among(INSTRUCTION_FILES, name)
            || (!is_settings && above.any(|name| strings::is_among(STEERING_DIRECTORIES, name)))
    };
    let (mut waiting, mut found) =
        (Vec::from_iter(committed.iter().filter(steers).cloned()), BTreeSet::new());
    while let Some(file) = waiting.pop() {
        if committed.contains(&file) && found.insert(file.clone()) && file.ends_with(".md") {
            let text = text_of(&file).unwrap_or_default();
            waiting.extend(
                imports(&text).map(|import| path::normalize(&path::join(path::parent(&file), import))),
            );
            waiting.push(real_path(&ThisMachine, &file));
        }
    }
    found
}

/// Git's own comparison is not used, since it would start the filters that a repository configures.
fn edited(folder: &Folder, file: &str) -> Option<Note> {
    let now = match std::fs::read_link(file) {
        Ok(target) => target.to_string_lossy().into_owned(),
        Err(_) if !disk::is_there(Path::new(file)) => String::new(),
        Err(_) => disk::read_exact_text(Path::new(file), limits::POLICY).ok()?,
    };
    let (now, committed) = (digest::of_text(&now), folder.committed(file)?);
    let differs = now != digest::of_text(committed.trim_start_matches(BOM));
    differs.then(|| EDITED.about(&folder.portable(file), Some(file)).with_digest(now))
}
