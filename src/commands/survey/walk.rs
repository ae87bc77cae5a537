//! A breadth-first walk that can stop after any entry, and carry on in another process.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::host::names;
use crate::model::{path, wildcard};

pub const VERSION: u32 = 1;
/// The unit in which a file's blocks are told.
const BLOCK: u64 = 512;

/// What is asked. The same question carries the same walk on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Question {
    pub directory: String,
    pub name: Option<String>,
    /// Seconds.
    pub older_than: Option<u64>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Size {
    /// As they are allocated, which is what `du` and a quota count. A file with several names counts once.
    pub bytes: u64,
    /// Everything that is no directory.
    pub files: u64,
}

/// What the walk has left out.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Omitted {
    pub unreadable: u64,
    pub other_mounts: u64,
    /// What the policy forbids to read.
    pub withheld: u64,
}

/// A directory or a match. A million paths would not fit in memory as they are written.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Node {
    #[serde(rename = "p")]
    parent: u32,
    #[serde(rename = "n")]
    name_end: u32,
    #[serde(rename = "d")]
    is_directory: bool,
    #[serde(rename = "m")]
    is_match: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Walk {
    pub version: u32,
    pub question: Question,
    /// When it began, in seconds since 1970.
    pub began: u64,
    pub entries: u64,
    pub total: Size,
    pub omitted: Omitted,
    /// In the order in which they were met. The first is the start, and those in it come next.
    nodes: Vec<Node>,
    names: String,
    /// For each of the nodes that lie in the start itself.
    sizes: Vec<Size>,
    /// The node that is being listed.
    listing: usize,
    /// The file system's own word for the place in that listing, which holds when entries come and go.
    offset: i64,
    linked: HashSet<u64>,
    /// That node's listing, its path, and the child of the start that it lies in.
    #[serde(skip)]
    open: Option<(Dir, String, Option<usize>)>,
}

impl Walk {
    pub fn new(question: Question, start: &Metadata, now: u64) -> Self {
        let (entries, omitted, names, sizes, listing, offset, linked, open) = Default::default();
        let (total, nodes) = (
            Size { bytes: start.blocks() * BLOCK, files: 0 },
            vec![Node { parent: 0, name_end: 0, is_directory: true, is_match: false }],
        );
        Self {
            version: VERSION,
            question,
            began: now,
            entries,
            total,
            omitted,
            nodes,
            names,
            sizes,
            listing,
            offset,
            linked,
            open,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.listing >= self.nodes.len()
    }

    /// Makes one request of the file system. `device` is the start's.
    pub fn step(&mut self, device: u64, is_withheld: &dyn Fn(&str) -> bool) {
        let Some((listing, directory, child)) = &mut self.open else { return self.open_next() };
        let Some(entry) = listing.next() else { return self.move_on() };
        let Ok(entry) = entry else {
            self.omitted.unreadable += 1;
            return self.move_on();
        };
        #[cfg(target_os = "linux")]
        let () = self.offset = entry.offset();
        let name = names::to_text(OsStr::from_bytes(entry.file_name().to_bytes()));
        if name == "." || name == ".." {
            return;
        }
        let found = match listing
            .fd()
            .and_then(|at| rustix::fs::statat(at, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW))
        {
            Ok(found) => found,
            Err(error) => return self.omitted.unreadable += u64::from(error != Errno::NOENT),
        };
        self.entries += 1;
        let is_directory = FileType::from_raw_mode(found.st_mode) == FileType::Directory;
        if is_directory && i128::from(found.st_dev) != i128::from(device) {
            return self.omitted.other_mounts += 1;
        }
        let is_hidden = is_withheld(&path::inside(directory, &name));
        self.omitted.withheld += u64::from(is_hidden);
        let is_counted = is_directory || found.st_nlink == 1 || self.linked.insert(found.st_ino);
        let size = Size {
            bytes: if is_counted { found.st_blocks as u64 * BLOCK } else { 0 },
            files: u64::from(!is_directory),
        };
        for sum in child.map(|child| &mut self.sizes[child]).into_iter().chain([&mut self.total]) {
            (sum.bytes, sum.files) = (sum.bytes + size.bytes, sum.files + size.files);
        }
        let is_match = self.is_match(&name, &found);
        if (is_directory || is_match) && !is_hidden {
            self.names += &name;
            self.nodes.push(Node {
                parent: self.listing as u32,
                name_end: self.names.len() as u32,
                is_directory,
                is_match,
            });
            self.sizes.extend((self.listing == 0).then_some(size));
        }
    }

    fn is_match(&self, name: &str, found: &Stat) -> bool {
        let Question { name: glob, older_than, .. } = &self.question;
        (glob.is_some() || older_than.is_some())
            && glob.as_ref().is_none_or(|glob| wildcard::matches(glob, name))
            && older_than.is_none_or(|age| found.st_mtime < self.began.saturating_sub(age) as i64)
    }

    fn open_next(&mut self) {
        let (directory, top) = (self.path(self.listing), self.way_up(self.listing).last());
        // It may have been replaced by a link since it was met.
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let opened = rustix::fs::open(&*names::native(&directory), flags, Mode::empty()).and_then(Dir::new);
        match opened.and_then(|mut listing| listing.seek(self.offset).map(|()| listing)) {
            Ok(listing) => self.open = Some((listing, directory, top.map(|node| node - 1))),
            Err(error) => {
                self.omitted.unreadable += u64::from(error != Errno::NOENT);
                self.move_on();
            }
        }
    }

    fn move_on(&mut self) {
        let next = (self.listing + 1..self.nodes.len()).find(|node| self.nodes[*node].is_directory);
        (self.listing, self.offset, self.open) = (next.unwrap_or(self.nodes.len()), 0, None);
    }

    /// `node` and those above it, without the start.
    fn way_up(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |node| Some(self.nodes[*node].parent as usize))
            .take_while(|node| *node > 0)
    }

    fn name(&self, node: usize) -> &str {
        &self.names[self.nodes[node - 1].name_end as usize..self.nodes[node].name_end as usize]
    }

    fn path(&self, node: usize) -> String {
        let way = Vec::from_iter(self.way_up(node));
        way.iter()
            .rev()
            .fold(self.question.directory.clone(), |above, node| path::inside(&above, self.name(*node)))
    }

    /// The directories in the start, the largest first.
    pub fn children(&self) -> impl Iterator<Item = (&str, Size)> {
        let mut order = Vec::from_iter(
            (1..=self.sizes.len() as u32).filter(|node| self.nodes[*node as usize].is_directory),
        );
        order.sort_unstable_by_key(|node| {
            (std::cmp::Reverse(self.sizes[*node as usize - 1].bytes), self.name(*node as usize))
        });
        order.into_iter().map(|node| (self.name(node as usize), self.sizes[node as usize - 1]))
    }

    /// The files that lie in the start itself.
    pub fn loose(&self) -> Size {
        let less = |all: Size, (_, child): (_, Size)| Size {
            bytes: all.bytes - child.bytes,
            files: all.files - child.files,
        };
        self.children().fold(self.total, less)
    }

    pub fn matches(&self) -> impl Iterator<Item = String> {
        (1..self.nodes.len()).filter(|node| self.nodes[*node].is_match).map(|node| self.path(node))
    }

    /// How many of the directories that have been met are still to be listed.
    pub fn waiting(&self) -> usize {
        self.nodes.iter().skip(self.listing).filter(|node| node.is_directory).count()
    }
}
