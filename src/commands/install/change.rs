//! A planned change to one file: shown by a dry run, or made in one step.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use similar::{ChangeTag, TextDiff};

use crate::clients::settings::BOM;
use crate::host::disk;
use crate::host::machine::{ThisMachine, real_path};
use crate::host::names::native;
use crate::model::{limits, secrets, strings};
use crate::records::receipts::Receipt;

pub struct Change {
    pub path: PathBuf,
    /// The file that is really changed, so that a symbolic link stays one.
    pub behind_links: String,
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
        let behind_links = real_path(&ThisMachine, &disk::absolute(path));
        Ok(Self { path: path.to_owned(), behind_links, is_shared, after: before.clone(), before })
    }

    /// The changes that put back each file that is still as `install` left it.
    pub fn undoing(receipt: &Receipt) -> Vec<Self> {
        let opened = receipt.files().filter_map(|file| Self::open(Path::new(file), false).ok());
        let undo =
            |change: Self| Self { after: receipt.original(&change.behind_links, change.text()), ..change };
        opened.filter(|change| change.is_covered_by(receipt)).map(undo).collect()
    }

    pub fn is_covered_by(&self, receipt: &Receipt) -> bool {
        self.before.as_ref().is_some_and(|text| receipt.covers(&self.behind_links, text))
    }

    /// Without its receipt the hook can still be removed, so a home that cannot be written stops nothing.
    pub fn note_in(&self, receipt: &mut Receipt) {
        if let Some(after) = &self.after
            && self.is_needed()
        {
            receipt.note(&self.behind_links, self.before.as_deref(), after);
            if let Err(error) = receipt.store() {
                tracing::debug!("no receipt is kept: {error}");
            }
        }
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
            self.after = Some(mark.to_owned() + &with_endings_of(saved.trim_start_matches(BOM), &edited));
        }
        Ok(())
    }

    /// For a file that says nothing any more. It stays if it said nothing before, or is a link that its owner made.
    pub fn remove_emptied(&mut self) {
        if self.is_needed() && !native(&self.path).is_symlink() {
            self.after = None;
        }
    }

    pub fn is_needed(&self) -> bool {
        self.before != self.after
    }

    /// A unified diff that is safe to show. It has no context lines, which are the owner's and may be secret.
    pub fn diff(&self) -> String {
        let name = self.path.to_string_lossy();
        let [before, after] = [self.before.as_deref().unwrap_or_default(), self.text()].map(comparable);
        let lines = TextDiff::from_lines(&before, &after);
        let diff = lines.unified_diff().context_radius(0).header(&name, &name).to_string();
        secrets::mask(&diff)
            .lines()
            .map(|line| strings::printable(&line.replace('\t', "  ")) + "\n")
            .collect()
    }

    pub fn apply(&self) -> Result<()> {
        let done = match &self.after {
            _ if !self.is_needed() => Ok(()),
            Some(text) => disk::replace(Path::new(&self.behind_links), text, self.is_shared),
            None => fs::remove_file(native(&self.behind_links)),
        };
        done.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// `edited`, in which each line of `saved` ends as it did there, and a new line as the one before it.
fn with_endings_of(saved: &str, edited: &str) -> String {
    let (lines, plain) = (Vec::from_iter(saved.split_inclusive('\n')), saved.replace("\r\n", "\n"));
    let [old, new] = [&*plain, edited].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut is_crlf = lines.first().is_some_and(|line| line.ends_with("\r\n"));
    let mut text = String::new();
    for line in TextDiff::from_slices(&old, &new).iter_all_changes() {
        if let Some(at) = line.old_index()
            && lines[at].ends_with('\n')
        {
            is_crlf = lines[at].ends_with("\r\n");
        }
        if line.tag() != ChangeTag::Delete {
            text += &line.value().replace('\n', if is_crlf { "\r\n" } else { "\n" });
        }
    }
    text
}

/// JSON with one value on a line and no commas, so that a change never takes in the value next to it.
fn comparable(text: &str) -> String {
    match serde_json::from_str::<serde_json::Value>(text.trim_start_matches(BOM)) {
        Ok(value) => format!("{value:#}\n").replace(",\n", "\n"),
        Err(_) => text.lines().flat_map(|line| [line, "\n"]).collect(),
    }
}
