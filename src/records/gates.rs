//! The gate's directories of links, and the sessions that run behind one.
//!
//! `gate/CONFIGURATION/` belongs to one binary with one list of `--policy` files. Below it is a directory of
//! links for each set of programs that has been found on some `PATH`, so that machines which share a home
//! never see a scheduler that they lack. Nothing in one is ever changed once it is there.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::host::clock::DAY;
use crate::host::disk;
use crate::model::{digest, json, limits};

pub const DIRECTORY: &str = "gate";
const SESSIONS: &str = "gate/sessions";
const SETTINGS: &str = "gate.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Configuration {
    version: u32,
    pub program: String,
    /// Empty if the policy is discovered.
    pub policies: Vec<String>,
}

impl Configuration {
    pub fn new(program: String, policies: Vec<String>) -> Self {
        Self { version: VERSION, program, policies }
    }

    /// The one that a directory of links belongs to. Nothing if it has been removed.
    pub fn of(links: &Path) -> Result<Option<Self>> {
        let file = links.with_file_name(SETTINGS);
        let read = || -> Result<_> {
            let configuration: Self = match disk::read_bytes(&file, limits::SCRIPT) {
                Err(error) if disk::is_absent(&error) && !disk::is_there(links) => return Ok(None),
                bytes => serde_json::from_slice(&bytes?)?,
            };
            ensure!(configuration.version == VERSION, "it is from a later version of Stanchion");
            Ok(Some(configuration))
        };
        read().with_context(|| format!("cannot read {}, which the next session writes anew", file.display()))
    }

    pub fn directory(&self) -> io::Result<PathBuf> {
        Ok(super::state(DIRECTORY)?.join(digest::short(&json::line(self)?)))
    }

    /// Makes sure that the file `name` in its directory holds `text`.
    pub fn keep(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let file = self.directory()?.join(name);
        if fs::read(&file).ok().as_deref() != Some(text.as_bytes()) {
            disk::replace(&file, text, false)?;
        }
        Ok(file)
    }

    pub fn latest_links(&self) -> Option<PathBuf> {
        let all = fs::read_dir(self.directory().ok()?).ok()?.flatten().map(|entry| entry.path());
        all.filter(|path| path.is_dir())
            .max_by_key(|links| links.metadata().and_then(|found| found.modified()).ok())
    }

    /// The directory that has a link for each of `names`.
    pub fn links(&self, names: &[&str]) -> io::Result<PathBuf> {
        let links = self.keep(SETTINGS, &json::line(self)?)?.with_file_name(digest::short(&names.join("/")));
        super::make_private(&links)?;
        for name in names {
            match symlink(&self.program, links.join(name)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => made?,
            }
        }
        Ok(links)
    }
}

/// Whether `path` lies directly in a configuration's directory, whoever's it is.
pub fn is_ours(path: &Path) -> bool {
    path.ancestors().nth(2).is_some_and(|above| above.ends_with(Path::new("stanchion").join(DIRECTORY)))
}

/// The directories of links on this process's `PATH`.
pub fn on_path() -> Vec<PathBuf> {
    disk::search_path().into_iter().filter(|directory| is_ours(directory)).collect()
}

pub fn note_session(session: &str) -> io::Result<()> {
    let directory = super::state(SESSIONS)?;
    super::make_private(&directory)?;
    super::expire(&directory, Duration::from_millis(90 * DAY));
    fs::write(directory.join(digest::short(session)), format!("{VERSION}\n"))
}

pub fn has_session(session: &str) -> bool {
    super::state(SESSIONS).is_ok_and(|directory| directory.join(digest::short(session)).exists())
}

pub fn remove_all() -> io::Result<()> {
    match super::state(DIRECTORY).map(fs::remove_dir_all) {
        Ok(Err(error)) if !disk::is_absent(&error) => Err(error),
        _ => Ok(()),
    }
}
