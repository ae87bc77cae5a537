//! Who is asking.
//!
//! The hook is static and starts no process, so it knows the kernel's numbers and the names in `/etc/passwd` and
//! `/etc/group`. The commands that people run can also ask `getent`, which knows LDAP and SSSD.

use std::path::Path;
use std::sync::OnceLock;

use super::{child, disk};

const LONGEST_TABLE: usize = 64 << 20;

/// One of the two tables of names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Users,
    Groups,
}

/// A user with their groups. Each is a number, or a name where a test or an old log gives nothing better.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Person {
    pub user: String,
    pub groups: Vec<String>,
}

impl Table {
    pub fn database(self) -> &'static str {
        ["passwd", "group"][self as usize]
    }

    pub fn noun(self) -> &'static str {
        ["user", "group"][self as usize]
    }

    /// The names and numbers in this machine's own file.
    fn entries(self) -> impl Iterator<Item = (&'static str, u32)> {
        static TEXTS: [OnceLock<String>; 2] = [const { OnceLock::new() }; 2];
        let read =
            || disk::read_text(&Path::new("/etc").join(self.database()), LONGEST_TABLE).unwrap_or_default();
        TEXTS[self as usize].get_or_init(read).lines().filter_map(name_and_number)
    }

    /// The number that `id` is or names, as far as the hook can tell.
    pub fn number(self, id: &str) -> Option<u32> {
        id.parse().ok().or_else(|| Some(self.entries().find(|(name, _)| *name == id)?.1))
    }

    pub fn name(self, number: u32) -> Option<&'static str> {
        Some(self.entries().find(|(_, own)| *own == number)?.0)
    }

    /// The name and number that the system's own look-up gives for `id`. It starts a process.
    pub fn ask(self, id: &str) -> Option<(String, u32)> {
        let entry = self.entry(id)?;
        name_and_number(&entry).map(|(name, number)| (name.to_owned(), number))
    }

    fn entry(self, id: &str) -> Option<String> {
        child::output(&["getent", "--", self.database(), id])
    }
}

fn name_and_number(entry: &str) -> Option<(&str, u32)> {
    let mut fields = entry.split(':');
    Some((fields.next()?, fields.nth(1)?.parse().ok()?))
}

/// The user that the kernel runs this process as.
pub fn uid() -> u32 {
    rustix::process::getuid().as_raw()
}

pub fn gids() -> Vec<u32> {
    let others = rustix::process::getgroups().unwrap_or_default();
    let mut gids: Vec<_> =
        others.into_iter().chain([rustix::process::getgid()]).map(|gid| gid.as_raw()).collect();
    gids.sort_unstable();
    gids.dedup();
    gids
}

impl Person {
    pub fn numbered(uid: u32, gids: &[u32]) -> Self {
        Self { user: uid.to_string(), groups: gids.iter().map(u32::to_string).collect() }
    }

    pub fn running() -> Self {
        Self::numbered(uid(), &gids())
    }

    /// The user's name, if it can be told without a directory service.
    pub fn name(&self) -> Option<String> {
        match self.user.parse() {
            Ok(uid) => Table::Users.name(uid).map(str::to_owned),
            Err(_) => Some(self.user.clone()),
        }
    }

    /// The user `id` as the system knows them, with their name and home. It starts processes.
    pub fn ask(id: &str) -> Option<(Self, String, String)> {
        let entry = Table::Users.entry(id)?;
        let (name, uid) = name_and_number(&entry)?;
        let groups = child::output(&["id", "-G", "--", name])?;
        let person =
            Self { user: uid.to_string(), groups: groups.split_whitespace().map(str::to_owned).collect() };
        Some((person, name.to_owned(), entry.split(':').nth(5)?.to_owned()))
    }

    /// Whether this is the user, or is in the group, that `id` names. `None` if the name cannot be resolved.
    pub fn is(&self, table: Table, id: &str) -> Option<bool> {
        let own = if table == Table::Users { std::slice::from_ref(&self.user) } else { &self.groups };
        if own.iter().any(|own| own == id) {
            return Some(true);
        }
        let is_known_by_name = self.user.parse::<u32>().is_err();
        match table.number(id) {
            Some(number) => Some(own.iter().any(|own| table.number(own) == Some(number))),
            None => is_known_by_name.then_some(false),
        }
    }
}
