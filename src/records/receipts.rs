//! What `install` changed in a client's files, so that `uninstall` can put back every byte.
//!
//! A file cannot tell whether it, or an empty `hooks` in it, was there before. A receipt can. It is no copy, because
//! settings hold secrets: it has only the text that `install` took out, and counts while the file is as `install` left it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use crate::host::{disk, names};
use crate::model::{digest, limits};

pub const DIRECTORY: &str = "receipts";

/// The changes for one registration. Paths have no links in them.
#[derive(Default, Deserialize, Serialize)]
pub struct Receipt {
    #[serde(skip)]
    name: String,
    files: BTreeMap<String, WayBack>,
    made_directories: BTreeSet<String>,
}

#[derive(Deserialize, Serialize)]
struct WayBack {
    /// The digest of the text that `install` left.
    installed: String,
    /// Nothing if there was no file.
    original: Option<Vec<Piece>>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Piece {
    /// These characters of the installed text.
    Kept(Range<usize>),
    Removed(String),
}

impl Receipt {
    /// The receipt for the hook in `hook_file`, which is empty if there is none.
    pub fn of(hook_file: &str) -> Self {
        let name = format!("{DIRECTORY}/{}.v1.json", digest::short(hook_file));
        let text = own_file(&name).and_then(|file| disk::read_text(&file, limits::PAYLOAD));
        Self { name, ..serde_json::from_str(&text.unwrap_or_default()).unwrap_or_default() }
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// Whether `text` is what `install` left in `file`.
    pub fn covers(&self, file: &str, text: &str) -> bool {
        self.files.get(file).is_some_and(|way| way.installed == digest::of_json(text.into()))
    }

    /// What a file that this [covers](Self::covers) held at first, if it was there.
    pub fn original(&self, file: &str, text: &str) -> Option<String> {
        let installed = Vec::from_iter(text.chars());
        let text_of = |piece: &Piece| match piece {
            Piece::Kept(range) => String::from_iter(installed.get(range.clone()).unwrap_or_default()),
            Piece::Removed(text) => text.clone(),
        };
        Some(self.files.get(file)?.original.as_ref()?.iter().map(text_of).collect())
    }

    /// Notes a change that is about to be made. A further change to the same file leads back to the same original.
    pub fn note(&mut self, file: &str, before: Option<&str>, after: &str) {
        let original = match before {
            Some(text) if self.covers(file, text) => self.original(file, text),
            _ => before.map(str::to_owned),
        };
        let original = original.map(|original| pieces(&original, after));
        self.files.insert(file.to_owned(), WayBack { installed: digest::of_json(after.into()), original });
        let above = Path::new(file).ancestors().skip(1).filter_map(Path::to_str);
        let missing = above.take_while(|directory| !disk::is_there(&names::native(directory)));
        self.made_directories.extend(missing.map(str::to_owned));
    }

    pub fn store(&self) -> io::Result<()> {
        disk::replace(&own_file(&self.name)?, &serde_json::to_string(self)?, false)
    }

    /// Removes the receipt, and those directories that `install` made and that are empty again.
    pub fn discard(self) {
        for directory in self.made_directories.iter().rev() {
            let _ = fs::remove_dir(names::native(directory));
        }
        let _ = own_file(&self.name).and_then(fs::remove_file);
    }
}

/// Under `sudo`, HOME may be a user's. Root neither writes there, nor lets that user's file decide managed settings.
fn own_file(name: &str) -> io::Result<std::path::PathBuf> {
    let file = super::state(name)?;
    let nearest = file.ancestors().find(|above| disk::is_there(above));
    if nearest.is_some_and(|nearest| disk::is_own(&disk::absolute(nearest))) {
        Ok(file)
    } else {
        Err(io::Error::other("the state directory is another user's"))
    }
}

fn pieces(original: &str, installed: &str) -> Vec<Piece> {
    let [original, installed] = [original, installed].map(|text| Vec::from_iter(text.chars()));
    let steps = similar::capture_diff_slices(Algorithm::Myers, &installed, &original);
    let piece = |step: &similar::DiffOp| match step.as_tag_tuple() {
        (DiffTag::Equal, kept, _) => Some(Piece::Kept(kept)),
        (DiffTag::Delete, ..) => None,
        (.., removed) => Some(Piece::Removed(String::from_iter(&original[removed]))),
    };
    steps.iter().filter_map(piece).collect()
}
