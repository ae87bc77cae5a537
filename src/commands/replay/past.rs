//! This machine, corrected by what a log knows about the one on which a call was made.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use crate::host::disk::FileText;
use crate::host::machine::{Entry, Machine, ThisMachine};
use crate::host::people::Person;
use crate::model::effect::{Change, Effect, Kind};
use crate::model::{limits, path, text};

/// Bytes of written files that are remembered for one transcript.
const REMEMBERED: usize = 16 << 20;
const REMEMBERED_ENTRIES: usize = 1024;

/// Who made a call and where, as far as the log says.
#[derive(Default)]
pub struct Identity {
    pub host: Option<String>,
    pub user: Option<String>,
    pub home: Option<String>,
    /// By number if the log has the numbers, and else by name.
    pub person: Option<Person>,
}

/// The files that a transcript has written so far. Text that is not fully known is absent.
#[derive(Clone, Default)]
pub struct Written {
    files: BTreeMap<String, Option<Arc<str>>>,
    bytes: usize,
}

/// What a run of neighbouring calls has found on disk. It spares the file servers most of a replay's look-ups.
#[derive(Default)]
pub struct LookedUp(RefCell<HashMap<String, Option<Entry>>>);

pub struct PastMachine<'p> {
    pub identity: &'p Identity,
    pub host: &'p str,
    pub mounts: &'p [String],
    pub program: &'p Option<String>,
    pub written: &'p Written,
    pub looked_up: &'p LookedUp,
}

impl Written {
    pub fn learn(&mut self, effects: &[Effect]) {
        for effect in effects.iter().filter(|effect| effect.place.host.is_none()) {
            match &effect.kind {
                Kind::Write(target, Change::Content(content)) if text::is_known(&target.path) => {
                    let is_whole = content.len() <= limits::SCRIPT && text::is_known(content);
                    for path in target.spellings() {
                        self.remember(path, is_whole.then(|| Arc::from(&**content)));
                    }
                }
                Kind::Delete(target, removal) if removal.assumption.is_none() => {
                    self.files.remove(target.path.as_str());
                }
                _ => {}
            }
        }
    }

    fn remember(&mut self, path: &str, content: Option<Arc<str>>) {
        let size = |content: &Option<Arc<str>>| 64 + path.len() + content.as_deref().map_or(0, str::len);
        if self.bytes > REMEMBERED {
            *self = Self::default();
        }
        self.bytes += size(&content);
        self.bytes -= self.files.insert(path.to_owned(), content).as_ref().map_or(0, size);
    }

    fn has_below(&self, directory: &str) -> bool {
        let first = self.files.range(path::inside(directory, "")..).next();
        first.is_some_and(|(file, _)| path::is_within(file, directory))
    }
}

impl LookedUp {
    fn entry(&self, path: &str) -> Option<Entry> {
        let mut known = self.0.borrow_mut();
        if known.len() > REMEMBERED_ENTRIES {
            known.clear();
        }
        match known.get(path) {
            Some(entry) => entry.clone(),
            None => known.entry(path.to_owned()).or_insert(ThisMachine.entry(path)).clone(),
        }
    }
}

impl Machine for PastMachine<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        let logged = match name {
            "USER" => &self.identity.user,
            "HOME" => &self.identity.home,
            _ => &None,
        };
        logged.clone().or_else(|| ThisMachine.variable(name))
    }

    fn person(&self) -> Person {
        self.identity.person.clone().unwrap_or_else(Person::running)
    }

    fn host_name(&self) -> String {
        self.identity.host.as_deref().unwrap_or(self.host).to_owned()
    }

    fn entry(&self, path: &str) -> Option<Entry> {
        let implied = || match self.written.files.contains_key(path) {
            true => Some(Entry::File),
            false => self.written.has_below(path).then_some(Entry::Directory),
        };
        self.looked_up.entry(path).or_else(implied)
    }

    fn read(&self, path: &str) -> io::Result<Option<FileText>> {
        match self.written.files.get(path) {
            Some(written) => Ok(written.as_deref().map(FileText::whole)),
            None => ThisMachine.read(path),
        }
    }

    fn network_mounts(&self) -> io::Result<Vec<String>> {
        Ok(self.mounts.to_vec())
    }

    fn own_program(&self) -> Option<String> {
        self.program.clone()
    }
}
