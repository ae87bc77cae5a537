//! The analysis's only door to the world: environment, files, mounts and host name.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use crate::{disk, limits, path};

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
    /// The text of a regular file of at most [`limits::SCRIPT`] bytes.
    fn read(&self, path: &str) -> Option<String>;
    /// Where network file systems are mounted.
    fn network_mounts(&self) -> Vec<String>;

    /// The file that the guard was started from.
    fn own_program(&self) -> Option<String> {
        Some(std::env::current_exe().ok()?.to_string_lossy().into_owned())
    }
}

/// The machine that this process runs on.
pub struct ThisMachine;

impl Machine for ThisMachine {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }

    fn host_name(&self) -> String {
        rustix::system::uname().nodename().to_string_lossy().into_owned()
    }

    fn entry(&self, path: &str) -> Option<Entry> {
        let kind = fs::symlink_metadata(path).ok()?.file_type();
        Some(if kind.is_symlink() {
            Entry::Link(fs::read_link(path).ok()?.to_string_lossy().into_owned())
        } else if kind.is_dir() {
            Entry::Directory
        } else {
            Entry::File
        })
    }

    fn read(&self, path: &str) -> Option<String> {
        disk::read_text(Path::new(path), limits::SCRIPT).ok()
    }

    fn network_mounts(&self) -> Vec<String> {
        let mut table = String::with_capacity(16 << 10);
        let _ = File::open("/proc/self/mounts").and_then(|mut file| file.read_to_string(&mut table));
        network_mounts(&table)
    }
}

/// Stanchion's directory under an XDG base directory, which is `fallback` in the home by default.
pub fn user_directory(machine: &dyn Machine, variable: &str, fallback: &str) -> Option<String> {
    let absolute = |name| machine.variable(name).filter(|value| value.starts_with('/'));
    let base = absolute(variable).or_else(|| Some(path::inside(&absolute("HOME")?, fallback)))?;
    Some(path::inside(&base, "stanchion"))
}

pub fn is_network_type(file_system: &str) -> bool {
    const SHARED: &str = "nfs nfs4 lustre gpfs beegfs ceph panfs wekafs glusterfs cifs smb3 afs dvs pvfs2 \
        fuse.glusterfs fuse.ceph fuse.ceph-fuse fuse.daos fuse.juicefs fuse.quobyte fuse.sshfs";
    crate::text::is_among(SHARED, file_system)
}

fn network_mounts(table: &str) -> Vec<String> {
    let shared = table.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (point, kind) = (fields.next()?, fields.next()?);
        is_network_type(kind).then(|| point.replace("\\040", " "))
    });
    // A diskless node mounts `/` over the network; that does not make every path shared storage.
    shared.filter(|point| point != "/").collect()
}

/// A machine that exists only in memory, for `[[test]]`s.
#[derive(Default)]
pub struct ImaginedMachine {
    pub host: String,
    pub variables: BTreeMap<String, String>,
    pub files: BTreeMap<String, String>,
    pub links: BTreeMap<String, String>,
    pub mounts: Vec<String>,
}

impl Machine for ImaginedMachine {
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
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

    fn read(&self, path: &str) -> Option<String> {
        self.files.get(path).cloned()
    }

    fn network_mounts(&self) -> Vec<String> {
        self.mounts.clone()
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
        match crate::text::is_known(&name).then(|| entry(&resolved)).flatten() {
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
    fn only_network_file_systems_are_shared() {
        let table =
            "/dev/sda1 / ext4 rw 0 0\nmds:/fs /my\\040scratch lustre rw 0 0\nfiler:/h /home nfs4 rw 0 0\n";
        assert_eq!(network_mounts(table), ["/my scratch", "/home"]);
    }

    #[test]
    fn links_are_followed_before_dot_dot_and_loops_end() {
        let links = [("/p/s", "/scratch/alice"), ("/p/loop", "loop")];
        let links = links.map(|(link, target)| (link.to_owned(), target.to_owned())).into();
        let machine = ImaginedMachine { links, ..ImaginedMachine::default() };
        assert_eq!(real_path(&machine, "/p/s/../bob"), "/scratch/bob");
        assert_eq!(real_path(&machine, "/p/loop/x"), "/p/loop/x");
    }
}
