//! Findings that the user has lifted for a time, those that they could lift, and the notes that keep a call or a
//! session from being recorded twice.
//!
//! Each is a small JSON file of its own, so that no lock is needed and a damaged one lifts nothing.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::host::clock::{self, DAY, Moment, SECOND};
use crate::host::disk;
use crate::model::verdict::Finding;
use crate::model::{digest, json, limits};

pub const DIRECTORY: &str = "grants";
const VERSION: u32 = 1;
/// How long `stanchion allow` knows a refusal's id. No grant lasts longer.
pub const LONGEST: Duration = Duration::from_millis(30 * DAY);
/// How long a prompt may wait for its answer, and the approved call may then run.
const APPROVAL: Duration = Duration::from_millis(DAY / 2);
/// How long after the hook has recorded a call its programs are still expected at the gate.
const ARRIVAL: Duration = Duration::from_secs(3600);
/// The clocks of two login nodes may differ by this much.
const SKEW: u64 = 300 * SECOND;

/// What a file is about.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// A finding, by its id, that has stopped a call.
    Refused(&'a str),
    Granted(&'a str),
    /// What the hook has asked the user about in a session's latest call. That call runs only if they agree.
    Asked(&'a str),
    /// What the hook has recorded of a session's latest call.
    Recorded(&'a str),
    /// A session whose start has been recorded.
    Counted(&'a str),
}

#[derive(Serialize, Deserialize)]
pub struct Term {
    version: u32,
    from: Moment,
    pub until: Moment,
    pub findings: Vec<Finding>,
}

impl Subject<'_> {
    fn path(self) -> io::Result<PathBuf> {
        let name = match self {
            Self::Refused(id) | Self::Granted(id) if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                return Err(io::Error::other("not the id of a finding"));
            }
            Self::Refused(id) => format!("refused-{id}.json"),
            Self::Granted(id) => format!("granted-{id}.json"),
            Self::Asked(session) => format!("asked-{}.json", digest::short(session)),
            Self::Recorded(session) => format!("recorded-{}.json", digest::short(session)),
            Self::Counted(session) => format!("counted-{}", digest::short(session)),
        };
        Ok(super::state(DIRECTORY)?.join(name))
    }

    /// The findings that are on file, while their term lasts.
    pub fn findings(self) -> Vec<Finding> {
        self.path().ok().and_then(Term::read).map(|term| term.findings).unwrap_or_default()
    }

    /// Puts `findings` on file, for `length` or else the usual time, and says until when.
    pub fn store(self, findings: Vec<Finding>, length: Option<Duration>) -> io::Result<Moment> {
        let usual = match self {
            Self::Asked(_) => APPROVAL,
            Self::Recorded(_) => ARRIVAL,
            _ => LONGEST,
        };
        let (path, from) = (self.path()?, clock::now());
        let term = Term {
            version: VERSION,
            from,
            until: from + length.unwrap_or(usual).as_millis() as u64,
            findings,
        };
        let directory = super::state(DIRECTORY)?;
        super::make_private(&directory)?;
        if !disk::is_there(&path) {
            super::expire(&directory, LONGEST);
        }
        disk::replace(&path, &json::line(&term)?, false)?;
        Ok(term.until)
    }

    /// Puts an empty file in its place. Of several processes that try, it is true for the one that has done so.
    pub fn mark(self) -> bool {
        let create = |path: PathBuf| {
            let directory = super::state(DIRECTORY)?;
            super::make_private(&directory)?;
            super::expire(&directory, LONGEST);
            fs::File::create_new(path)
        };
        self.path().is_ok_and(|path| !disk::is_there(&path) && create(path).is_ok())
    }

    pub fn remove(self) -> io::Result<()> {
        fs::remove_file(self.path()?)
    }
}

impl Term {
    fn read(path: PathBuf) -> Option<Self> {
        let term: Self = serde_json::from_slice(&disk::read_bytes(&path, limits::SCRIPT).ok()?).ok()?;
        // After the clock has jumped back, a grant is void and not longer.
        let is_current = (term.from.saturating_sub(SKEW)..term.until).contains(&clock::now());
        (term.version == VERSION && is_current).then_some(term)
    }
}

pub fn in_force() -> anyhow::Result<Vec<Term>> {
    current("granted-")
}

/// What the hook has recorded of the latest call of `session` or, where the client does not name it, of any session.
pub fn recorded_by_hook(session: Option<&str>) -> Vec<Finding> {
    match session {
        Some(session) => Subject::Recorded(session).findings(),
        None => current("recorded-").into_iter().flatten().flat_map(|term| term.findings).collect(),
    }
}

fn current(prefix: &str) -> anyhow::Result<Vec<Term>> {
    let files = disk::drop_ins(&super::state(DIRECTORY)?, "json")?;
    let is_meant = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
    };
    Ok(files.into_iter().filter(is_meant).filter_map(Term::read).collect())
}
