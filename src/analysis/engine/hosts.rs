//! Other hosts: where a destination leads, and what the call has copied there.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Analysis, Process, cost};
use crate::host::ssh::{Destination, Request};
use crate::model::effect::Place;
use crate::model::text::{self, PartlyKnown};
use crate::model::{path, wildcard};

/// Copies of directories that are followed.
const MOST_COPIES: usize = 16;

#[derive(Default)]
pub(super) struct Hosts {
    resolved: BTreeMap<Request, Destination>,
    copies: Vec<Copy>,
    /// The members of the archives that the call has packed, each after its archive's stand-in and its name.
    members: Vec<(String, String, Origin)>,
}

/// Where the entries of a directory come from.
#[derive(Clone)]
pub struct Origin {
    place: Rc<Place>,
    directory: String,
    /// A wildcard on the entries that are copied, if not all are.
    only: Option<String>,
    /// Globs on the names that are left out.
    excluded: Vec<String>,
}

struct Copy {
    host: Option<String>,
    directory: String,
    origin: Origin,
}

impl Origin {
    /// Taken as one entry of its directory, it can be a file as well as a tree.
    pub fn as_entry(&self) -> Self {
        let only = Some(path::base_name(&self.directory).to_owned());
        Self { only, directory: path::parent(&self.directory).to_owned(), ..self.clone() }
    }
}

impl Analysis<'_> {
    /// Only this machine's ssh configuration can be read.
    pub fn resolve(&mut self, request: &Request) -> Destination {
        if self.frame.place.host.is_some() {
            return request.resolve(None);
        }
        if !self.hosts.resolved.contains_key(request) {
            let machine = self.spend(cost::HOST).then_some(self.setting.machine);
            self.hosts.resolved.insert(request.clone(), request.resolve(machine));
        }
        self.hosts.resolved[request].clone()
    }

    /// What copying `source` takes: a directory's entries, or those that a wildcard in its last name matches.
    pub fn origin(&mut self, process: &Process, source: &str, excluded: &[String]) -> Origin {
        let name = path::base_name(source);
        let only = name.has_wildcard().then(|| name.to_owned());
        let source = process.absolute(source);
        let directory = self.real_path(process, if only.is_some() { path::parent(&source) } else { &source });
        Origin { place: Rc::clone(&self.frame.place), directory, only, excluded: excluded.to_vec() }
    }

    /// Notes that `copy` now holds what `origin` does. If that is some entries, they lie beside `copy`.
    pub fn fill_from(&mut self, process: &Process, copy: &str, origin: Origin) {
        let copy = process.absolute(copy);
        let directory =
            self.real_path(process, if origin.only.is_some() { path::parent(&copy) } else { &copy });
        if self.hosts.copies.len() < MOST_COPIES && origin.place.machine() != self.frame.place.machine() {
            self.hosts.copies.push(Copy { host: self.frame.place.machine(), directory, origin });
        }
    }

    /// Notes what an archive is made of, and gives the text that stands for it.
    pub fn pack(&mut self, members: &[(Process, &str)], excluded: &[String]) -> String {
        let archive = text::named(&format!("(archive {})", self.hosts.members.len()));
        for (process, name) in members.iter().take(MOST_COPIES - self.hosts.members.len()) {
            let mut origin = self.origin(process, name, excluded);
            if origin.only.is_none() && !name.trim_end_matches('/').ends_with('.') {
                origin = origin.as_entry();
            }
            self.hosts.members.push((archive.clone(), name.trim_start_matches('/').to_owned(), origin));
        }
        archive
    }

    /// Notes that the working directory of `into` gets the members of `file`, if the call has packed it.
    pub fn unpack(&mut self, process: &Process, file: &str, into: &Process) {
        if self.hosts.members.is_empty() {
            return;
        }
        let content = self.output_of(process, file);
        for (archive, name, origin) in self.hosts.members.clone() {
            if content.contains(&archive) {
                self.fill_from(into, &name, origin);
            }
        }
    }

    /// Looks at the original of `file`, if that lies in a directory which the call has copied to this host.
    pub(super) fn at_original<T>(
        &mut self,
        file: &str,
        look: impl Fn(&mut Self, &str) -> Option<T>,
    ) -> Option<T> {
        for index in (0..self.hosts.copies.len()).rev() {
            let Copy { host, directory, origin } = &self.hosts.copies[index];
            let below = file.strip_prefix(directory.as_str()).and_then(|rest| rest.strip_prefix('/'));
            let (Some(below), true) = (below, *host == self.frame.place.machine()) else { continue };
            let first = below.split('/').next().unwrap_or_default();
            let is_excluded =
                |name| origin.excluded.iter().any(|glob| wildcard::matches(glob.trim_matches('/'), name));
            if origin.only.as_ref().is_some_and(|only| !wildcard::expands_to(only, first))
                || below.split('/').any(is_excluded)
            {
                continue;
            }
            let (original, place) = (path::inside(&origin.directory, below), Rc::clone(&origin.place));
            // Only earlier copies can have filled the original, which also ends a copy there and back.
            let (later, here) =
                (self.hosts.copies.split_off(index), std::mem::replace(&mut self.frame.place, place));
            let found = look(self, &original);
            self.hosts.copies.extend(later);
            self.frame.place = here;
            if found.is_some() {
                return found;
            }
        }
        None
    }
}
