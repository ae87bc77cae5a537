//! The analysis's only door to the world: environment, files, mounts and host name.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;

use super::disk::{self, FileText};
use super::mounts;
use super::names::{native, to_text};
use super::people::Person;
use crate::model::{limits, path};

/// What a path is, without following a link in its last component.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File,
    Directory,
    Link(String),
}

pub trait Machine {
    fn variable(&self, name: &str) -> Option<String>;
    fn host_name(&self) -> String;
    fn entry(&self, path: &str) -> Option<Entry>;
    /// The text of a regular file, up to [`limits::SCRIPT`] bytes. Nothing if it is binary, or if a
    /// command of this user's could not read it either.
    fn read(&self, path: &str) -> io::Result<Option<FileText>>;
    /// Where network file systems are mounted.
    fn network_mounts(&self) -> io::Result<Vec<String>>;

    /// The first [`limits::LISTED`] entries of a directory. A link's target is not looked up, and is empty.
    fn list(&self, directory: &str) -> Vec<(String, Entry)> {
        let listed = fs::read_dir(native(directory)).into_iter().flatten().flatten().take(limits::LISTED);
        let described = |entry: fs::DirEntry| {
            let kind = entry.file_type().ok()?;
            let plain = if kind.is_dir() { Entry::Directory } else { Entry::File };
            Some((
                to_text(entry.file_name()),
                if kind.is_symlink() { Entry::Link(String::new()) } else { plain },
            ))
        };
        listed.filter_map(described).collect()
    }

    /// The files that git tracks in the working tree at `top`, relative to it.
    fn tracked(&self, top: &str) -> Vec<String> {
        super::tracked::files(top).unwrap_or_default()
    }

    /// A number that tells the mount which `path` lies on from its neighbours.
    fn device(&self, path: &str) -> Option<u64> {
        native(path).metadata().ok().map(|found| found.dev())
    }

    /// Who is asking. It comes from the kernel, so that no variable can change it.
    fn person(&self) -> Person {
        Person::running()
    }

    /// The names of the variables in the environment, where they can be listed.
    fn variable_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether `path` is seen to be a directory of another user.
    fn is_anothers(&self, _path: &str) -> bool {
        false
    }

    /// The text of a file, if all of it can be read.
    fn read_whole(&self, path: &str) -> Option<String> {
        let file = self.read(path).ok()??;
        file.is_whole.then_some(file.text)
    }

    /// The file that the guard was started from.
    fn own_program(&self) -> Option<String> {
        std::env::current_exe().ok().map(to_text)
    }
}

/// The machine that this process runs on.
pub struct ThisMachine;

/// Variables by their names, each with its value if it has one.
pub type Pinned = BTreeMap<String, Option<String>>;

static PINNED: OnceLock<Pinned> = OnceLock::new();

/// From now on these variables have these values, whatever the environment says. Only the first call counts.
pub fn pin(variables: Pinned) {
    let _ = PINNED.set(variables);
}

pub fn pinned() -> Pinned {
    PINNED.get().cloned().unwrap_or_default()
}

/// What the environment says of the variables that are pinned.
pub fn unpinned() -> Vec<(String, String)> {
    let own = |name: &String| Some((name.clone(), to_text(std::env::var_os(name)?)));
    PINNED.get().into_iter().flat_map(Pinned::keys).filter_map(own).collect()
}

impl Machine for ThisMachine {
    fn variable(&self, name: &str) -> Option<String> {
        if let Some(value) = PINNED.get().and_then(|pinned| pinned.get(name)) {
            return value.clone();
        }
        // The account's own home still holds the user's policy when a client is started without HOME.
        let home = || (name == "HOME").then(std::env::home_dir)?.map(Into::into);
        std::env::var_os(name).filter(|value| name != "HOME" || !value.is_empty()).or_else(home).map(to_text)
    }

    fn variable_names(&self) -> Vec<String> {
        std::env::vars_os().map(|(name, _)| to_text(name)).collect()
    }

    fn is_anothers(&self, path: &str) -> bool {
        self.entry(path) == Some(Entry::Directory) && !disk::is_own(path)
    }

    fn host_name(&self) -> String {
        rustix::system::uname().nodename().to_string_lossy().into_owned()
    }

    fn entry(&self, path: &str) -> Option<Entry> {
        // What cannot be looked up is still judged as it is written.
        let path = native(path);
        let kind = fs::symlink_metadata(&path).ok()?.file_type();
        Some(if kind.is_symlink() {
            Entry::Link(to_text(fs::read_link(&path).ok()?))
        } else if kind.is_dir() {
            Entry::Directory
        } else {
            Entry::File
        })
    }

    fn read(&self, path: &str) -> io::Result<Option<FileText>> {
        use io::ErrorKind::{InvalidFilename, InvalidInput, PermissionDenied};
        match disk::read_start(path, limits::SCRIPT) {
            Err(error) if disk::is_absent(&error) || error.raw_os_error() == Some(libc::ELOOP) => Ok(None),
            Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | InvalidFilename) => {
                Ok(None)
            }
            read => read,
        }
    }

    fn network_mounts(&self) -> io::Result<Vec<String>> {
        mounts::network_mounts()
    }
}

/// Stanchion's directory under an XDG base directory, which is `fallback` in the home by default.
pub fn user_directory(machine: &dyn Machine, variable: &str, fallback: &str) -> Option<String> {
    let absolute = |name| machine.variable(name).filter(|value| value.starts_with('/'));
    let base = absolute(variable).or_else(|| Some(path::inside(&absolute("HOME")?, fallback)))?;
    Some(path::inside(&base, "stanchion"))
}

/// A machine that exists only in memory, for `[[test]]`s.
#[derive(Default)]
pub struct ImaginedMachine {
    pub host: String,
    pub person: Person,
    pub variables: BTreeMap<String, String>,
    pub files: BTreeMap<String, String>,
    pub links: BTreeMap<String, String>,
    pub mounts: Vec<String>,
    /// Directories that belong to another user, with all that is in them.
    pub others: Vec<String>,
}

impl Machine for ImaginedMachine {
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
    }

    fn variable_names(&self) -> Vec<String> {
        self.variables.keys().cloned().collect()
    }

    fn is_anothers(&self, path: &str) -> bool {
        self.others.iter().any(|directory| path::is_within(path, directory)) && !path::looks_like_file(path)
    }

    fn person(&self) -> Person {
        self.person.clone()
    }

    fn host_name(&self) -> String {
        self.host.clone()
    }

    fn entry(&self, path: &str) -> Option<Entry> {
        if let Some(target) = self.links.get(path) {
            return Some(Entry::Link(target.clone()));
        }
        if self.files.contains_key(path) {
            return Some(Entry::File);
        }
        let mut paths = self.files.keys().chain(self.links.keys());
        paths.any(|other| path::is_within(other, path)).then_some(Entry::Directory)
    }

    fn read(&self, path: &str) -> io::Result<Option<FileText>> {
        Ok(self.files.get(path).map(|text| FileText::whole(text)))
    }

    fn list(&self, directory: &str) -> Vec<(String, Entry)> {
        let start = path::inside(directory, "");
        let below = self.files.keys().chain(self.links.keys()).filter_map(|path| path.strip_prefix(&start));
        let names = std::collections::BTreeSet::from_iter(below.filter_map(|below| below.split('/').next()));
        names
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), self.entry(&path::inside(directory, name))?)))
            .collect()
    }

    /// Beside a `.git`, every file counts as tracked.
    fn tracked(&self, top: &str) -> Vec<String> {
        if self.entry(&path::inside(top, ".git")).is_none() {
            return Vec::new();
        }
        let start = path::inside(top, "");
        let names = self.files.keys().filter_map(|file| file.strip_prefix(&start));
        names.filter(|name| !name.starts_with(".git/")).map(str::to_owned).collect()
    }

    fn device(&self, path: &str) -> Option<u64> {
        Some(self.mounts.iter().filter(|mount| path::is_within(path, mount)).count() as u64)
    }

    fn network_mounts(&self) -> io::Result<Vec<String>> {
        Ok(self.mounts.clone())
    }
}

/// Follows the symbolic links in an absolute path, dangling ones too. The path need not exist.
/// `entry` is not asked about anything below a missing or partly unknown component.
pub fn resolve_links(path: &str, follow_last: bool, mut entry: impl FnMut(&str) -> Option<Entry>) -> String {
    const MOST_LINKS: usize = 40;
    let mut pending: Vec<Cow<'_, str>> = path::components(path).rev().map(Cow::from).collect();
    let (mut resolved, mut links) = (String::with_capacity(path.len()), 0);
    let mut missing_from = None;
    while let Some(name) = pending.pop() {
        let parent_length = resolved.len();
        if name == ".." {
            resolved.truncate(resolved.rfind('/').unwrap_or(0));
            missing_from = missing_from.filter(|&length| resolved.len() > length);
            continue;
        }
        resolved.extend(["/", &name]);
        if missing_from.is_some() || (pending.is_empty() && !follow_last) {
            continue;
        }
        match crate::model::text::is_known(&name).then(|| entry(&resolved)).flatten() {
            Some(Entry::Link(target)) if links < MOST_LINKS => {
                links += 1;
                resolved.truncate(if target.starts_with('/') { 0 } else { parent_length });
                pending.extend(path::components(&target).rev().map(|name| name.to_owned().into()));
            }
            Some(Entry::Directory) => {}
            _ => missing_from = Some(parent_length),
        }
    }
    if resolved.is_empty() { "/".to_owned() } else { resolved }
}

/// Where `path` leads on `machine`.
pub fn real_path(machine: &dyn Machine, path: &str) -> String {
    resolve_links(path, true, |path| machine.entry(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_followed_before_dot_dot_and_loops_end() {
        let links = [("/p/s", "/scratch/alice"), ("/p/loop", "loop")];
        let links = links.map(|(link, target)| (link.to_owned(), target.to_owned())).into();
        let machine = ImaginedMachine { links, ..ImaginedMachine::default() };
        assert_eq!(real_path(&machine, "/p/s/../bob"), "/scratch/bob");
        assert_eq!(real_path(&machine, "/p/loop/x"), "/p/loop/x");
    }
}
