//! The directory in which a client would start, and the repository around it.

use std::path::Path;

use crate::clients::trust;
use crate::host::machine::{Machine, ThisMachine, real_path};
use crate::host::{child, disk};
use crate::model::{limits, path};

pub struct Folder {
    pub cwd: String,
    /// The repository's top, or `cwd` outside one.
    pub root: String,
    /// The same, except in a linked worktree, where it is the top of the main checkout.
    pub main: String,
    pub home: Option<String>,
}

impl Folder {
    pub fn here() -> Self {
        let cwd = disk::absolute(".");
        let home = ThisMachine.variable("HOME").filter(|home| home.starts_with('/'));
        Self {
            root: trust::working_tree(&cwd).to_owned(),
            main: trust::claude_project(&cwd),
            home: home.map(|home| real_path(&ThisMachine, &home)),
            cwd,
        }
    }

    /// From `cwd` up to the repository's top.
    pub fn within_repository(&self) -> impl Iterator<Item = &str> {
        ancestors(&self.cwd).take_while(|directory| path::is_within(directory, &self.root))
    }

    /// What git prints here. A repository's own configuration gets to start no program.
    pub fn git(&self, arguments: &[&str]) -> Option<String> {
        child::output(&[&["git", "-c", "core.fsmonitor=false", "-C", &self.root], arguments].concat())
    }

    pub fn has_commits(&self) -> bool {
        self.git(&["rev-parse", "--verify", "--quiet", "HEAD"]).is_some()
    }

    pub fn tracks(&self, file: &str) -> bool {
        self.git(&["ls-files", "--error-unmatch", "--", file]).is_some()
    }

    /// The text of a file in the repository, as the last commit has it.
    pub fn committed(&self, file: &str) -> Option<String> {
        let name = file.strip_prefix(&self.root)?.trim_start_matches('/');
        self.git(&["cat-file", "blob", &format!("HEAD:{name}")])
    }

    /// A name for `file` that is the same in every user's clone.
    pub fn portable(&self, file: &str) -> String {
        let below = |directory: &str| Path::new(file).strip_prefix(directory).ok().map(Path::to_string_lossy);
        let in_project = if self.home.as_ref() == Some(&self.root) { None } else { below(&self.root) };
        let homes = self.home.clone().into_iter().chain(ThisMachine.variable("HOME"));
        let in_home = || homes.into_iter().find_map(|home| below(&home)).map(|name| format!("~/{name}"));
        in_project.map(String::from).or_else(in_home).unwrap_or_else(|| file.to_owned())
    }
}

/// `directory` and each one above it.
pub fn ancestors(directory: &str) -> impl Iterator<Item = &str> {
    Path::new(directory).ancestors().filter_map(Path::to_str)
}

/// The text of a file that exists and is not blank.
pub fn text_of(file: &str) -> Option<String> {
    disk::read_text(Path::new(file), limits::POLICY).ok().filter(|text| !text.trim().is_empty())
}
