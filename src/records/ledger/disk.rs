//! The ledger's files, which need no lock.
//!
//! Each host appends to a file of its own for each day, because only appends from one host are atomic on NFS.
//! The order in that file settles a race: a process appends its entries, and if anyone else has written since
//! it read, it judges again by what stands before them and takes them back if there was no room.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::entry::{self, Entry, Event};
use super::{Charge, DIRECTORY, Ledger};
use crate::host::clock::{self, DAY, Moment, day};
use crate::host::disk::{close_stored, is_absent};
use crate::host::machine::{Machine, ThisMachine};
use crate::records;

/// Files are kept for this long beyond the longest window.
const KEPT: Duration = Duration::from_millis(35 * DAY);
/// The clocks of two login nodes may differ by this much. A query from later than that was entered before a jump.
const SKEW: u64 = 10 * clock::SECOND;
const BLOCK: usize = 64 << 10;
const FLAGS: i32 = libc::O_NONBLOCK | libc::O_NOFOLLOW;
const WAY_BACK: &str = "the user can remove that file from their own terminal";

/// One process's view of the ledger. Nothing is opened until it is needed.
#[derive(Default)]
pub struct OnDisk {
    /// Stands for the tool call in hand, which a second registration of the hook may see too.
    call: Option<u64>,
    /// How long each file was when it was first read.
    seen: RefCell<BTreeMap<PathBuf, u64>>,
    /// Where this process's own entries start. Reading stops there.
    own: RefCell<BTreeMap<PathBuf, u64>>,
}

impl OnDisk {
    pub fn for_call(call: Option<u64>) -> Self {
        Self { call, ..Self::default() }
    }

    /// Appends `charges`, and says whether another process has got in since this one read.
    pub fn append(&self, charges: &[Charge], longest_window: Duration) -> io::Result<bool> {
        self.append_as(self.call, charges, longest_window)
    }

    fn append_as(&self, call: Option<u64>, charges: &[Charge], longest_window: Duration) -> io::Result<bool> {
        let mut by_cluster: BTreeMap<_, Vec<&Entry>> = BTreeMap::new();
        charges.iter().for_each(|charge| by_cluster.entry(&charge.cluster).or_default().push(&charge.entry));
        let mut is_overtaken = false;
        for (cluster, entries) in by_cluster {
            let (mut bytes, count, time) = (Vec::new(), entries.len() as i32, clock::now());
            let head = call.map(|key| Entry { event: Event::Call, key, count, time, ..Entry::default() });
            head.iter().chain(entries.iter().copied()).for_each(|entry| entry.encode(&mut bytes));
            let is_submission = entries.iter().any(|entry| entry.event == Event::Submission);
            let directory = directory(cluster)?;
            let host = ThisMachine.host_name().replace('/', "_");
            let path = directory.join(format!("{}-{host}.v{}", day(clock::now()), entry::VERSION));
            let start = append(&path, &bytes, is_submission).map_err(|error| about(&path, &error))?;
            if start == 0 {
                records::expire(&directory, KEPT.saturating_add(longest_window));
            }
            is_overtaken |= self.seen.borrow().get(&path).copied().unwrap_or(0) != start;
            self.own.borrow_mut().entry(path).or_insert(start);
        }
        Ok(is_overtaken)
    }

    pub fn take_back(&self, charges: &[Charge], longest_window: Duration) {
        let negative = |charge: &Charge| Charge { entry: charge.entry.negative(), ..charge.clone() };
        let charged = charges.iter().filter(|charge| charge.entry.event != Event::Accepted);
        // If this fails the entries still count, which errs on the cluster's side.
        let _ = self.append_as(
            self.call.map(|call| !call),
            &Vec::from_iter(charged.map(negative)),
            longest_window,
        );
    }

    fn read_file(&self, path: &Path, visit: &mut dyn FnMut(&Entry)) -> io::Result<usize> {
        let file = File::options().read(true).custom_flags(FLAGS).open(path)?;
        let found = file.metadata()?;
        self.seen.borrow_mut().entry(path.to_owned()).or_insert(found.len());
        let length = self.own.borrow().get(path).copied().unwrap_or(found.len());
        let (mut calls, mut repeated) =
            (BTreeSet::from_iter(self.call.into_iter().flat_map(|own| [own, !own])), 0);
        scan(file.take(length), clock::of(found.modified()?), &mut |entry| match entry.event {
            Event::Call => repeated = if calls.insert(entry.key) { 0 } else { entry.count },
            _ if repeated > 0 => repeated -= 1,
            _ => visit(entry),
        })
    }
}

impl Ledger for OnDisk {
    fn read(&self, cluster: &str, since: Moment, visit: &mut dyn FnMut(&Entry)) -> io::Result<Vec<String>> {
        let directory = directory(cluster)?;
        let files = match fs::read_dir(&directory) {
            Err(error) if is_absent(&error) => return Ok(Vec::new()),
            listed => listed.map_err(|error| about(&directory, &error))?,
        };
        // An entry is dated when its call will be made, which may be on the day after it was written.
        let (first_day, now) = (day(since.saturating_sub(DAY)), clock::now());
        let mut flaws = Vec::new();
        for file in files {
            let path = file?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if *name < *first_day {
                continue;
            }
            let Some((_, version)) = name.rsplit_once(".v") else { continue };
            let shown = path.display();
            if version.parse() != Ok(entry::VERSION) {
                flaws.push(format!(
                    "{shown} is in a format that this Stanchion cannot read, and is not counted"
                ));
                continue;
            }
            let mut latest = 0;
            let read = self.read_file(&path, &mut |entry| {
                latest = latest.max(entry.entered());
                if entry.time > since && (entry.event != Event::Query || entry.entered() <= now + SKEW) {
                    visit(entry);
                }
            });
            if read.map_err(|error| about(&path, &error))? > 0 {
                flaws.push(format!(
                    "{shown} has damaged records, each of which counts as a submission; {WAY_BACK}"
                ));
            }
            if latest > now + DAY {
                flaws.push(format!(
                    "{shown} has records from the future, so a clock has jumped. Its submissions count; {WAY_BACK}"
                ));
            }
        }
        Ok(flaws)
    }
}

fn directory(cluster: &str) -> io::Result<PathBuf> {
    Ok(records::state(DIRECTORY)?.join(cluster))
}

fn about(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}

/// Returns where `bytes` have come to stand. With `waits`, they are then known to be stored.
fn append(path: &Path, bytes: &[u8], waits: bool) -> io::Result<u64> {
    let open = || File::options().append(true).create(true).mode(0o600).custom_flags(FLAGS).open(path);
    let mut file =
        open().or_else(|_| records::make_private(path.parent().unwrap_or(path)).and_then(|()| open()))?;
    file.write_all(bytes)?;
    let start = file.stream_position()?.saturating_sub(bytes.len() as u64);
    if waits {
        close_stored(file)?;
    }
    Ok(start)
}

/// Visits each record, and returns how many bytes were no record. What those could have held counts as
/// submissions, made at the time of the next sound record or else when the file was `changed`.
fn scan(mut file: impl Read, changed: Moment, visit: &mut dyn FnMut(&Entry)) -> io::Result<usize> {
    let lost = |bytes: usize, time| Entry {
        time,
        count: bytes.div_ceil(entry::SHORTEST) as i32,
        ..Entry::default()
    };
    let (mut buffer, mut entry) = (Vec::with_capacity(BLOCK + entry::LONGEST), Entry::default());
    let (mut damaged, mut stretch) = (0, 0);
    loop {
        let is_last = file.by_ref().take(BLOCK as u64).read_to_end(&mut buffer)? < BLOCK;
        let mut rest = &buffer[..];
        while rest.len() > if is_last { 0 } else { entry::LONGEST } {
            let Some(length) = entry.decode(rest) else {
                (rest, stretch, damaged) = (&rest[1..], stretch + 1, damaged + 1);
                continue;
            };
            if stretch > 0 {
                visit(&lost(std::mem::take(&mut stretch), entry.time));
            }
            visit(&entry);
            rest = &rest[length..];
        }
        if is_last {
            break;
        }
        let done = buffer.len() - rest.len();
        buffer.drain(..done);
    }
    if stretch > 0 {
        visit(&lost(stretch, changed));
    }
    Ok(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_record_counts_once_and_hides_none_after_it() {
        let mut bytes = Vec::new();
        for time in 1..=5000 {
            Entry { time, count: 1, label: b"sbatch".to_vec(), ..Entry::default() }.encode(&mut bytes);
            if time == 1170 {
                bytes.truncate(bytes.len() - 13);
            }
        }
        let mut count = 0;
        assert_eq!(scan(&bytes[..], 0, &mut |entry| count += entry.count).unwrap(), 56 - 13);
        assert_eq!(count, 5000);
    }
}
