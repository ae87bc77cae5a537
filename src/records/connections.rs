//! The clusters that `stanchion connect` has described: one JSON file for each, beside its policy in `policy.d`.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::host::disk;
use crate::model::{json, limits};

pub const DIRECTORY: &str = "connections";
pub const VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Connection {
    pub version: u32,
    /// The destination as the user typed it.
    pub destination: String,
    /// The same as a file's name. The directory on the cluster is called so too.
    pub name: String,
    /// Globs on the cluster's hosts.
    pub hosts: Vec<String>,
    pub policy_file: String,
    /// The policy as it came from the cluster, before the user's edits.
    pub policy_as_fetched: String,
    /// The release that is on the cluster, if there is a far side.
    pub far_side: Option<String>,
    pub login_shell: String,
}

impl Connection {
    pub fn all() -> Result<Vec<Self>> {
        let read = |file: &PathBuf| -> Result<Self> {
            let connection: Self = serde_json::from_slice(&disk::read_bytes(file, 2 * limits::POLICY)?)?;
            ensure!(connection.version == VERSION, "it is from a later version of Stanchion");
            Ok(connection)
        };
        let files = disk::drop_ins(&super::state(DIRECTORY)?, "json")?;
        files
            .iter()
            .map(|file| read(file).with_context(|| format!("cannot read {}", file.display())))
            .collect()
    }

    pub fn with_far_side() -> impl Iterator<Item = Self> {
        Self::all().unwrap_or_default().into_iter().filter(|connection| connection.far_side.is_some())
    }

    /// Where its far side lies, below the home on the cluster.
    pub fn far_directory(&self) -> String {
        format!(".local/share/stanchion/far/{}", self.name)
    }

    pub fn file(&self) -> io::Result<PathBuf> {
        Ok(super::state(DIRECTORY)?.join(format!("{}.json", self.name)))
    }

    pub fn store(&self) -> io::Result<()> {
        disk::replace(&self.file()?, &json::line(self)?, false)
    }
}
