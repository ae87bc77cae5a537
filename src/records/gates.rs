//! The gate's directories of links, and the sessions that run behind one.
//!
//! `gate/CONFIGURATION/` belongs to one binary, with one list of `--policy` files and one home. Below it is a directory
//! of links for each set of programs that has been found on some `PATH`, so that machines which share a home never see
//! a scheduler that they lack. A build may have recorded the path of a link, so none is ever removed: when its
//! Stanchion goes, it is turned to the real program.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::host::clock::DAY;
use crate::host::machine::Pinned;
use crate::host::{disk, names};
use crate::model::{digest, json, limits};

pub const DIRECTORY: &str = "gate";
const SESSIONS: &str = "gate/sessions";
const SETTINGS: &str = "gate.json";
/// In a directory of links, where each real program was when they were made.
const ORIGINALS: &str = ".originals.json";
const FOR_JOBS: &str = "jobs";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Configuration {
    version: u32,
    pub program: String,
    /// Empty if the policy is discovered.
    pub policies: Vec<String>,
    /// Those that decide what the policy is and means, as they were when the session started.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: Pinned,
}

/// A directory of stand-ins.
#[derive(Clone, PartialEq)]
pub struct Links(pub PathBuf);

impl Configuration {
    pub fn new(program: String, policies: Vec<String>) -> Self {
        Self { version: VERSION, program, policies, variables: Pinned::new() }
    }

    pub fn with_variables(&self, variables: Pinned) -> Self {
        Self { variables, ..Self::new(self.program.clone(), self.policies.clone()) }
    }

    /// The one that `links` belong to. Nothing if they have been removed or retired.
    pub fn of(links: &Links) -> Result<Option<Self>> {
        let file = links.0.with_file_name(SETTINGS);
        let read = || -> Result<_> {
            let configuration: Self = match disk::read_bytes(&file, limits::SCRIPT) {
                Err(error) if disk::is_absent(&error) && !links.lead_to_stanchion() => return Ok(None),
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

    pub fn latest_links(&self) -> Option<Links> {
        let changed = |links: &Links| links.0.metadata().and_then(|found| found.modified()).ok();
        let all = links_in(&self.directory().ok()?).filter(|links| !links.is_for_jobs());
        all.max_by_key(changed)
    }

    /// The directory that has a link for each of the `originals`, which are paths by their names.
    pub fn links(&self, originals: &BTreeMap<String, String>) -> io::Result<Links> {
        let (directory, listed) = (self.directory()?, json::line(originals)?);
        if !disk::is_there(&directory) {
            retire(|gate| gate.is_some_and(|gate| gate.is_superseded_by(self)))?;
        }
        keep(&directory.join(SETTINGS), &json::line(self)?)?;
        let links = directory.join(digest::short(&listed));
        keep(&links.join(ORIGINALS), &listed)?;
        originals.keys().try_for_each(|name| point(&links.join(name), &names::native(&self.program)))?;
        Ok(Links(links))
    }

    fn is_superseded_by(&self, other: &Self) -> bool {
        self.program != other.program && !disk::is_there(&names::native(&self.program))
    }
}

impl Links {
    pub fn at(directory: &Path) -> Option<Self> {
        is_ours(directory).then(|| Self(directory.to_owned()))
    }

    /// The directory that takes their place on a job's `PATH`.
    pub fn for_jobs(&self) -> PathBuf {
        self.0.with_extension(FOR_JOBS)
    }

    pub fn is_for_jobs(&self) -> bool {
        self.0.extension().is_some_and(|extension| extension == FOR_JOBS)
    }

    pub fn keep_for_jobs(&self, name: &str, script: &str) -> io::Result<()> {
        let file = self.for_jobs().join(name);
        keep(&file, script)?;
        if disk::is_program(&file) {
            Ok(())
        } else {
            fs::set_permissions(file, Permissions::from_mode(0o700))
        }
    }

    /// The real program that the link called `name` was made for.
    pub fn original(&self, name: &str) -> Option<PathBuf> {
        let listed = disk::read_bytes(&self.0.join(ORIGINALS), limits::SCRIPT).ok()?;
        let path = serde_json::from_slice::<BTreeMap<String, String>>(&listed).ok()?.remove(name)?;
        Some(names::native(&path).into_owned())
    }

    /// Each link, with its name.
    pub fn all(&self) -> impl Iterator<Item = (String, PathBuf)> + use<> {
        let links = entries(&self.0).filter(|link| link.is_symlink());
        links.map(|link| (names::to_text(link.file_name().unwrap_or_default()), link))
    }

    pub fn lead_to_stanchion(&self) -> bool {
        self.all().any(|(_, link)| disk::is_this_program(&link))
    }

    fn retire(&self) -> io::Result<()> {
        if self.is_for_jobs() {
            return fs::remove_dir_all(&self.0);
        }
        for (name, link) in self.all() {
            let on_path = || {
                let directories = disk::search_path().into_iter().filter(|directory| !is_ours(directory));
                directories.map(|directory| directory.join(&name)).find(|path| disk::is_program(path))
            };
            match self.original(&name).or_else(on_path) {
                Some(real) => point(&link, &real)?,
                None => fs::remove_file(link)?,
            }
        }
        Ok(())
    }
}

/// Makes sure that `file` holds `text`.
pub fn keep(file: &Path, text: &str) -> io::Result<()> {
    if fs::read(file).is_ok_and(|held| held == text.as_bytes()) {
        Ok(())
    } else {
        disk::replace(file, text, false)
    }
}

/// Makes sure that `link` leads to `target`, with no moment in which it is missing.
fn point(link: &Path, target: &Path) -> io::Result<()> {
    if fs::read_link(link).is_ok_and(|held| held == target) {
        return Ok(());
    }
    let beside =
        tempfile::Builder::new().make_in(link.parent().unwrap_or(link), |path| symlink(target, path))?;
    Ok(beside.persist(link)?)
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn links_in(configuration: &Path) -> impl Iterator<Item = Links> + use<> {
    entries(configuration).filter(|path| path.is_dir()).map(Links)
}

/// Turns the links of each configuration that `is_over` to the real programs, and removes all else of it.
fn retire(is_over: impl Fn(Option<Configuration>) -> bool) -> io::Result<()> {
    for directory in entries(&super::state(DIRECTORY)?) {
        if is_over(Configuration::of(&Links(directory.join(SETTINGS))).ok().flatten()) {
            links_in(&directory).try_for_each(|links| links.retire())?;
            entries(&directory).filter(|file| !file.is_dir()).try_for_each(fs::remove_file)?;
        }
    }
    Ok(())
}

pub fn retire_of(program: &str) -> io::Result<()> {
    retire(|gate| gate.is_some_and(|gate| gate.program == program))
}

pub fn retire_all() -> io::Result<()> {
    retire(|_| true)
}

/// Whether `path` lies directly in a configuration's directory, whoever's it is.
pub fn is_ours(path: &Path) -> bool {
    path.ancestors().nth(2).is_some_and(|above| above.ends_with(Path::new("stanchion").join(DIRECTORY)))
}

/// Whether `path` lies among the gates of this state directory.
pub fn is_kept_here(path: &str) -> bool {
    super::state(DIRECTORY).is_ok_and(|gates| Path::new(path).starts_with(gates))
}

/// The directories of stand-ins on this process's `PATH`.
pub fn on_path() -> Vec<Links> {
    disk::search_path().iter().filter_map(|directory| Links::at(directory)).collect()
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
