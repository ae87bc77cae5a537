//! What the watcher shares with the rest: which process it is, which shells agents have started, and its news.
//!
//! Process numbers mean something only on one node, so each node has a directory of its own.

use std::fs;
use std::io;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::host::clock::{self, Moment, SECOND};
use crate::host::disk;
use crate::host::machine::{Machine, ThisMachine};
use crate::host::processes::{self, Identity};
use crate::model::verdict::Finding;
use crate::model::{digest, json, limits};

pub const DIRECTORY: &str = "watch";
const VERSION: u32 = 1;
/// How long news waits for a session to hear it, once the load has gone.
const FRESH: u64 = 3600 * SECOND;

/// The shell of one call, or the command of `stanchion gate`.
#[derive(Serialize, Deserialize)]
pub struct Shell {
    pub identity: Identity,
    /// The directory of links that it runs behind.
    pub gate: String,
}

#[derive(Serialize, Deserialize)]
pub struct News {
    pub finding: Finding,
    pub time: Moment,
    /// The process that is still past a bound.
    pub ongoing: Option<Identity>,
    /// The sessions that have heard it.
    pub told: Vec<String>,
}

/// This node's files.
pub struct Node {
    directory: PathBuf,
    /// Starts the names of the files that hold process numbers.
    numbering: String,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    content: T,
}

fn directory() -> io::Result<PathBuf> {
    Ok(super::state(DIRECTORY)?.join(ThisMachine.host_name().replace('/', "_")))
}

fn read<T: DeserializeOwned>(file: &std::path::Path) -> Option<T> {
    let stored: Stored<T> = serde_json::from_slice(&disk::read_bytes(file, limits::SCRIPT).ok()?).ok()?;
    (stored.version == VERSION).then_some(stored.content)
}

fn write(file: &std::path::Path, content: impl Serialize) -> io::Result<()> {
    disk::replace_quickly(file, &json::line(&Stored { version: VERSION, content })?)
}

impl Node {
    pub fn here() -> io::Result<Self> {
        Ok(Self { directory: directory()?, numbering: digest::short(&processes::numbering()) })
    }

    /// The watcher that has started and not signed off. It may have died.
    pub fn watcher(&self) -> Option<Identity> {
        read(&self.file("watcher"))
    }

    pub fn set_watcher(&self, watcher: Option<Identity>) -> io::Result<()> {
        super::expire(&self.directory, std::time::Duration::from_millis(400 * clock::DAY));
        match watcher {
            Some(watcher) => write(&self.file("watcher"), watcher),
            None => fs::remove_file(self.file("watcher")),
        }
    }

    pub fn shells(&self) -> Vec<Shell> {
        let start = format!("{}-shell-", self.numbering);
        let files = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let own = files.filter(|file| file.file_name().as_encoded_bytes().starts_with(start.as_bytes()));
        own.filter_map(|file| read(&file.path())).collect()
    }

    pub fn add(&self, shell: &Shell) -> io::Result<()> {
        write(&self.file(&format!("shell-{}", shell.identity.pid)), shell)
    }

    pub fn remove(&self, shell: &Shell) {
        let _ = fs::remove_file(self.file(&format!("shell-{}", shell.identity.pid)));
    }

    fn file(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{}-{name}.json", self.numbering))
    }
}

impl News {
    pub fn of(finding: Finding, ongoing: Option<Identity>) -> Self {
        Self { finding, time: clock::now(), ongoing, told: Vec::new() }
    }

    /// Where there is none, this is one look-up.
    pub fn all() -> Vec<Self> {
        directory().ok().and_then(|directory| read(&directory.join("news.json"))).unwrap_or_default()
    }

    /// Stores what `change` makes of the news, but for what has gone stale.
    pub fn change(change: impl FnOnce(&mut Vec<Self>)) -> io::Result<()> {
        const MOST: usize = 20;
        let (_alone, file, mut all) = (super::lock(), directory()?.join("news.json"), Self::all());
        change(&mut all);
        all.retain(|news| !news.is_stale());
        all.drain(..all.len().saturating_sub(MOST));
        if all.is_empty() { fs::remove_file(file) } else { write(&file, all) }
    }

    pub fn is_ongoing(&self) -> bool {
        self.ongoing.is_some_and(Identity::is_alive)
    }

    pub fn is_stale(&self) -> bool {
        let patience = if self.told.is_empty() { 24 * FRESH } else { FRESH };
        self.time + patience < clock::now() && !self.is_ongoing()
    }
}
