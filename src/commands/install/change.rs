//! A planned change to one file: shown by a dry run, or made in one step.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::clients::settings::BOM;
use crate::host::disk;
use crate::host::machine::{ThisMachine, real_path};
use crate::host::names::native;
use crate::model::{limits, secrets, text};

pub struct Change {
    pub path: PathBuf,
    /// Whether other users must be able to read a new file.
    is_shared: bool,
    before: Option<String>,
    after: Option<String>,
}

impl Change {
    pub fn open(path: &Path, is_shared: bool) -> Result<Self> {
        let bytes = match disk::read_bytes(path, limits::PAYLOAD) {
            Err(error) if disk::is_absent(&error) => None,
            read => Some(read.with_context(|| format!("cannot read {}", path.display()))?),
        };
        let before = bytes.map(String::from_utf8).transpose();
        let before = before.with_context(|| format!("{} is not UTF-8 text", path.display()))?;
        Ok(Self { path: path.to_owned(), is_shared, after: before.clone(), before })
    }

    /// The text as it will be.
    pub fn text(&self) -> &str {
        self.after.as_deref().unwrap_or_default()
    }

    /// `edit` sees plain lines. A byte order mark and CRLF endings are put back afterwards.
    pub fn edit(&mut self, edit: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        let saved = self.text();
        let plain = saved.trim_start_matches(BOM).replace("\r\n", "\n");
        let edited = edit(&plain).with_context(|| format!("{} is left as it is", self.path.display()))?;
        if edited != plain {
            let mark = if saved.starts_with(BOM) { BOM } else { "" };
            let ending = if saved.contains("\r\n") { "\r\n" } else { "\n" };
            self.after = Some(mark.to_owned() + &edited.replace('\n', ending));
        }
        Ok(())
    }

    pub fn remove(&mut self) {
        self.after = None;
    }

    pub fn is_needed(&self) -> bool {
        self.before != self.after
    }

    /// A unified diff that is safe to show. It has no context lines, which are the owner's and may be secret.
    pub fn diff(&self) -> String {
        let name = self.path.to_string_lossy();
        let [before, after] = [self.before.as_deref().unwrap_or_default(), self.text()].map(comparable);
        let lines = similar::TextDiff::from_lines(&before, &after);
        let diff = lines.unified_diff().context_radius(0).header(&name, &name).to_string();
        secrets::mask(&diff).lines().map(|line| text::printable(&line.replace('\t', "  ")) + "\n").collect()
    }

    /// A symbolic link stays one: the file behind it is replaced.
    pub fn apply(&self) -> Result<()> {
        let behind_links = real_path(&ThisMachine, &disk::absolute(&self.path));
        let done = match &self.after {
            _ if !self.is_needed() => Ok(()),
            Some(text) => disk::replace(Path::new(&behind_links), text, self.is_shared),
            None => fs::remove_file(native(&self.path)),
        };
        done.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// JSON with one value on a line and no commas, so that a change never takes in the value next to it.
fn comparable(text: &str) -> String {
    match serde_json::from_str::<serde_json::Value>(text.trim_start_matches(BOM)) {
        Ok(value) => format!("{value:#}\n").replace(",\n", "\n"),
        Err(_) => text.lines().flat_map(|line| [line, "\n"]).collect(),
    }
}
