//! Effects on paths, and the files as the call's own writes leave them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Analysis, Process, cost};
use crate::host::machine::{Entry, resolve_links};
use crate::model::effect::{Assumption, Change, Kind, Presence, Removal, Removing, Target, Walk};
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings, wildcard};

/// Longer than any path that a system call accepts.
const LONGEST_PATH: usize = 4096;
/// A walk of no more levels than this does not get far through a link.
const SHALLOW: u32 = 1;
/// Bytes of a growing file that each of its versions is reported with.
const LONGEST_VERSION: usize = 16 << 10;

#[derive(Clone, Default)]
pub(super) struct Files {
    pub changes: u64,
    /// What the call has made, by host and path.
    made: BTreeMap<Option<String>, BTreeMap<String, Made>>,
    pipes: usize,
    /// Copies share it, as the disk is the same for all.
    looked_up: Rc<RefCell<BTreeMap<String, Option<Entry>>>>,
}

impl Files {
    pub fn len(&self) -> usize {
        self.made.values().map(BTreeMap::len).sum()
    }
}

#[derive(Clone)]
enum Made {
    File(Rc<str>),
    Directory,
    Link(String),
    Nothing,
}

impl Analysis<'_> {
    pub fn read(&mut self, process: &Process, path: &str) {
        for target in self.targets(process, path, true) {
            self.emit(Kind::Read(target));
        }
    }

    pub fn walk(&mut self, process: &Process, path: &str, walk: &Walk, follow_link: bool) {
        for target in self.targets(process, path, follow_link) {
            let (start, is_directory) = (real(&target).to_owned(), target.presence == Presence::Directory);
            self.emit(Kind::Walk(target, walk.clone()));
            if walk.depth.is_some_and(|depth| depth <= SHALLOW) {
                continue;
            }
            if follow_link || path.ends_with('/') || !path::base_name(&start).has_wildcard() {
                self.walk_links(process, &start, walk);
            }
            if walk.follows_links && is_directory {
                let below = Walk { depth: walk.depth.map(|depth| depth - 1), ..walk.clone() };
                let skips_hidden = walk.reads.as_ref().is_some_and(|filter| filter.skips_hidden);
                for start_of_name in ["", "."].into_iter().take(if skips_hidden { 1 } else { 2 }) {
                    self.walk_links(
                        process,
                        &path::inside(&start, &format!("{start_of_name}{}", Mark::Star)),
                        &below,
                    );
                }
            }
        }
    }

    /// Starts `walk` wherever the links lead that `pattern` takes.
    fn walk_links(&mut self, process: &Process, pattern: &str, walk: &Walk) {
        for link in self.links_taken(pattern) {
            let is_pruned = |glob: &String| wildcard::matches(path::base_name(glob), path::base_name(&link));
            if !walk.pruned.iter().any(is_pruned) {
                let targets = self.targets(process, &link, true).into_iter();
                targets
                    .filter(|target| !target.is_file())
                    .for_each(|target| self.emit(Kind::Walk(target, walk.clone())));
            }
        }
    }

    /// Records the directory listings that expanding a glob takes.
    pub fn glob(&mut self, process: &Process, pattern: &str) {
        self.glob_by(process, pattern, &Walk::default());
    }

    /// The same where `**` stands for this `walk`.
    pub fn glob_by(&mut self, process: &Process, pattern: &str, walk: &Walk) {
        let names: Vec<&str> = pattern.split('/').collect();
        match names.iter().position(|name| text::is_deep(name)) {
            Some(0) => self.walk(process, ".", walk, true),
            Some(deep) => self.walk(process, &(names[..deep].join("/") + "/"), walk, true),
            None if pattern.has_wildcard() => {
                self.note_matches(process, pattern, pattern);
                self.walk(process, pattern, &Walk::to_depth(Some(0)), true);
            }
            None => {}
        }
    }

    pub fn write(&mut self, process: &Process, path: &str, change: Change) {
        if strings::is_among("/dev/null /dev/stdout /dev/stderr /dev/tty", path) {
            return;
        }
        // What a settings file would hold afterwards is for the policy to see.
        let change = match change {
            Change::Content(content) if path.ends_with(".json") || path.ends_with("config.toml") => {
                Change::Content(self.contents(&content).text)
            }
            other => other,
        };
        for target in self.targets(process, path, true) {
            match &change {
                Change::Content(content) => self.make(real(&target), Made::File(Rc::clone(content))),
                Change::Directory => self.make(real(&target), Made::Directory),
                Change::Times | Change::Permissions(_) => {}
            }
            self.emit(Kind::Write(target, change.clone()));
        }
    }

    pub fn append(&mut self, process: &Process, path: &str, more: &str) {
        let absent = self.entry_at(process, path).is_none() && self.frame.place.host.is_none();
        let before = if absent { String::new() } else { self.output_of(process, path) };
        // Each version of a file is kept, so a log that keeps growing is forgotten but for its latest lines.
        let before = if before.len() > LONGEST_VERSION && !before.starts_with("#!") {
            text::unknown() + "\n"
        } else {
            before
        };
        let after = if self.afford(before.len() + more.len()) { before + more } else { text::unknown() };
        self.amend(process, path, Change::Content(after.into()));
    }

    /// Writes a file in a way that keeps most of what it held.
    pub fn amend(&mut self, process: &Process, path: &str, change: Change) {
        self.frame.amends = true;
        self.write(process, path, change);
        self.frame.amends = false;
    }

    pub fn link(&mut self, process: &Process, path: &str, leads_to: &str) {
        for target in self.targets(process, path, false) {
            self.make(real(&target), Made::Link(leads_to.to_owned()));
            self.emit(Kind::Write(target, Change::unknown()));
        }
    }

    /// `word` as it is if nothing sets its variables, unless it has none or they may well be set.
    pub fn emptied(&self, process: &Process, word: &str) -> Option<(String, Assumption)> {
        let is_argument = |name: &String| name.parse::<u32>().is_ok();
        let mut names: Vec<_> = word.unset_names().collect();
        // A script's author has seen it work, so there whatever could not be read is taken to have set them.
        if self.frame.on_disk && process.has_unseen_variables {
            names.retain(is_argument);
        }
        names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        let emptied = names.iter().fold(word.to_owned(), |word, name| word.replace(&text::unset(name), ""));
        let name = word.unset_names().filter(|name| names.contains(name)).min_by_key(is_argument)?;
        let assumption = if is_argument(&name) { Assumption::Missing } else { Assumption::Empty };
        Some((emptied, assumption(name.into())))
    }

    /// Records a removal, and where it would strike if a variable were empty or a `cd` had failed.
    pub fn delete(&mut self, process: &Process, path: &str, how: Removing) {
        let mut spellings = vec![(path.to_owned(), None)];
        if let Some((emptied, assumption)) = self.emptied(process, path) {
            let name = path.unset_names().next().unwrap_or_default();
            // As in `cd build && t=$(mktemp -d); rm -rf "$t"`: a name that the call sets on some paths is its own.
            if process.variables.get(&name).is_some_and(|variable| variable.values.len() > 1) {
                spellings.clear();
            }
            spellings.push((emptied, Some(assumption)));
        }
        // Behind a slash, a link is the directory that it leads to.
        if how != Removing::Move && path.first_wildcard().is_some_and(|at| path[at..].contains('/')) {
            let slash = if path.ends_with('/') { "/" } else { "" };
            let linked = self.links_taken(&(process.absolute(path) + slash));
            spellings.extend(linked.into_iter().map(|link| (link, None)));
        }
        for (path, assumption) in spellings.iter().filter(|(path, _)| !path.is_empty()) {
            let anchored = path::is_anchored(path);
            for directory in process.directories.iter().take(if anchored { 1 } else { usize::MAX }) {
                let assumption = if anchored || assumption.is_some() {
                    assumption.clone()
                } else {
                    directory.assumption.clone()
                };
                let Some(target) = self.target(&path::join(&directory.path, path), false) else { continue };
                if assumption.is_none()
                    && matches!(self.entry(real(&target)), Some(Entry::Directory | Entry::Link(_)))
                {
                    self.make(real(&target), Made::Nothing);
                }
                let is_unsaved = how == Removing::Tree && assumption.is_none() && !process.unsaved.is_empty();
                let unsaved = is_unsaved.then(|| target.clone());
                self.emit(Kind::Delete(target, Removal { how, assumption }));
                unsaved.into_iter().for_each(|target| self.check_saved(process, &target));
            }
        }
    }

    /// What `cat path` would print. A file on disk is read only once [`Self::contents`] asks.
    pub fn output_of(&mut self, process: &Process, path: &str) -> String {
        if matches!(path, "-" | "/dev/stdin" | "/dev/fd/0") {
            return process.stdin.as_deref().map_or_else(text::unknown, str::to_owned);
        }
        let Some(target) = self.targets(process, path, true).into_iter().next() else {
            return text::unknown();
        };
        if path == "/dev/null" {
            return String::new();
        }
        self.text_at(real(&target)).unwrap_or_else(text::unknown)
    }

    fn text_at(&mut self, file: &str) -> Option<String> {
        match self.made(file) {
            Some(Made::File(content)) => Some(content.to_string()),
            Some(_) => None,
            None if self.frame.place.host.is_some() => self.at_original(file, Self::text_at),
            None => matches!(self.on_disk(file)?, Entry::File | Entry::Link(_)).then(|| self.text_of(file)),
        }
    }

    /// The file called `name` in the working directory or on `PATH`.
    pub fn on_path(&mut self, process: &Process, name: &str) -> Option<String> {
        let is_here = self.entry_at(process, name) == Some(Entry::File);
        if is_here { Some(name.to_owned()) } else { self.search_path(process, name, |_| true) }
    }

    /// The file called `name` in the first directory of `PATH` that has one and is `wanted`.
    pub fn search_path(
        &mut self,
        process: &Process,
        name: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let directories = self.scalar(&process.variables, "PATH").unwrap_or_default();
        let searched =
            directories.split(':').take(32).filter(|directory| !directory.is_empty() && wanted(directory));
        searched
            .map(|directory| path::inside(directory, name))
            .find(|file| self.entry_at(process, file) == Some(Entry::File))
    }

    /// Whether the call has made the directory `tree`, or will have it made.
    pub(super) fn is_new(&mut self, tree: &str) -> bool {
        let is_made = matches!(self.made(tree), Some(Made::Directory));
        tree.holds(Mark::Fresh)
            || (is_made && (self.frame.place.host.is_some() || self.on_disk(tree).is_none()))
    }

    pub(super) fn links_made_in(&self, directory: &str) -> Vec<(String, Entry)> {
        let Some(made) = self.files.made.get(&None) else { return Vec::new() };
        let start = path::inside(directory, "");
        let inside =
            made.range(start.clone()..).map_while(|(path, made)| Some((path.strip_prefix(&start)?, made)));
        let link = |(name, made): (&str, &Made)| match made {
            Made::Link(target) if !name.contains('/') => Some((name.to_owned(), Entry::Link(target.clone()))),
            _ => None,
        };
        inside.filter_map(link).collect()
    }

    /// A path that yields `content`, as `<(...)` makes.
    pub fn pipe_holding(&mut self, content: &str) -> String {
        self.files.pipes += 1;
        let path = format!("/dev/pipe/{}", self.files.pipes);
        self.make("/dev/pipe", Made::Directory);
        self.make(&path, Made::File(content.into()));
        path
    }

    /// Makes `inside` a name for `outside` until the frame is restored.
    pub fn bind_mount(&mut self, process: &Process, outside: &str, inside: &str) {
        let mount = (path::normalize(inside), process.absolute(outside));
        self.frame.mounts = self.frame.mounts.iter().take(32).cloned().chain([mount]).collect();
    }

    /// A number that is different whenever the call has changed a file.
    pub fn changes(&self) -> u64 {
        self.files.changes
    }

    /// What is at `path` now, with links followed.
    pub fn entry_at(&mut self, process: &Process, path: &str) -> Option<Entry> {
        let target = self.targets(process, path, true).into_iter().next()?;
        self.entry(real(&target))
    }

    pub fn real_path(&mut self, process: &Process, path: &str) -> String {
        let target = self.targets(process, path, true).into_iter().next();
        target.map_or_else(text::unknown, |target| real(&target).to_owned())
    }

    fn targets(&mut self, process: &Process, path: &str, follow_last: bool) -> Vec<Target> {
        let most = if path.is_empty() {
            0
        } else if path::is_anchored(path) {
            1
        } else {
            usize::MAX
        };
        let paths = process.sure_directories().take(most).map(|directory| path::join(&directory.path, path));
        paths.filter_map(|path| self.target(&path, follow_last)).collect()
    }

    fn target(&mut self, written: &str, follow_last: bool) -> Option<Target> {
        let seen = std::cell::LazyCell::new(|| path::normalize(written));
        let mut mounts = self.frame.mounts.iter().rev().filter(|(inside, _)| path::is_within(&seen, inside));
        let unmounted =
            mounts.find_map(|(inside, outside)| Some(format!("{outside}/{}", seen.strip_prefix(inside)?)));
        let written = unmounted.as_deref().unwrap_or(written);
        let path =
            (self.spend(cost::PATH) && self.afford(written.len() * 4)).then(|| path::normalize(written))?;
        if !written.starts_with('/') || written.len() > LONGEST_PATH {
            return Some(Target { path: path.into(), resolved: None, presence: Presence::Unseen });
        }
        let follow_last = follow_last || written.ends_with('/') || written.ends_with("/.");
        let resolved = resolve_links(written, follow_last, |path| self.entry(path));
        let presence = match self.frame.place.host.is_none() && text::is_known(&resolved) {
            true => match self.on_disk(&resolved) {
                Some(Entry::Directory) => Presence::Directory,
                Some(Entry::File | Entry::Link(_)) => Presence::File,
                None => Presence::Absent,
            },
            false => Presence::Unseen,
        };
        Some(Target { resolved: (resolved != path).then(|| resolved.into()), path: path.into(), presence })
    }

    fn entry(&mut self, path: &str) -> Option<Entry> {
        match self.made(path) {
            Some(Made::File(_)) => Some(Entry::File),
            Some(Made::Directory) => Some(Entry::Directory),
            Some(Made::Link(target)) => Some(Entry::Link(target)),
            Some(Made::Nothing) => None,
            None if self.frame.place.host.is_none() => self.on_disk(path),
            None => self.setting.site.entry(path, &self.frame.place, self.setting.machine).or_else(|| {
                // A copied link leads to another thing on that host.
                self.at_original(path, Self::entry).filter(|entry| !matches!(entry, Entry::Link(_)))
            }),
        }
    }

    fn on_disk(&mut self, path: &str) -> Option<Entry> {
        if let Some(known) = self.files.looked_up.borrow().get(path) {
            return known.clone();
        }
        let parent_missing = self.files.looked_up.borrow().get(path::parent(path)) == Some(&None);
        let possible = !parent_missing && text::is_known(path) && self.spend(cost::LOOK_UP);
        let entry = possible.then(|| self.setting.machine.entry(path)).flatten();
        self.files.looked_up.borrow_mut().insert(path.to_owned(), entry.clone());
        entry
    }

    fn made(&self, path: &str) -> Option<Made> {
        self.files.made.get(&self.frame.place.machine())?.get(path).cloned()
    }

    /// Making something shows that the directories above it exist.
    fn make(&mut self, path: &str, made: Made) {
        self.files.changes += 1;
        let host = self.frame.place.machine();
        let above = path.match_indices(['/']).map(|(end, _)| &path[..end]);
        let known = self.files.made.entry(host).or_default();
        if !matches!(made, Made::Nothing) && path.len() <= LONGEST_PATH {
            for directory in above.rev() {
                if matches!(known.get(directory), Some(Made::Directory)) {
                    break;
                }
                known.insert(directory.to_owned(), Made::Directory);
            }
        }
        known.insert(path.to_owned(), made);
    }
}

fn real(target: &Target) -> &str {
    target.resolved.as_deref().unwrap_or(&target.path)
}
