//! What is stored under the user's state directory: the audit log, the ledger, grants, the gate's links, and the
//! receipts of `install`.

pub mod audit;
pub mod connections;
pub mod gates;
pub mod grants;
pub mod ledger;
pub mod notes;
pub mod receipts;
pub mod surveys;
pub mod watch;

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::host::machine::{Machine, ThisMachine, user_directory};
use crate::host::names;

/// The directories in which no agent may change anything.
pub const GUARDED: [&str; 6] = [
    connections::DIRECTORY,
    watch::DIRECTORY,
    gates::DIRECTORY,
    grants::DIRECTORY,
    ledger::DIRECTORY,
    receipts::DIRECTORY,
];

pub fn state_directory(machine: &dyn Machine) -> Option<String> {
    user_directory(machine, "XDG_STATE_HOME", ".local/state")
}

/// Waits until no other process of the user's on this machine holds the lock, and keeps them out while the result is
/// held. Where the file system has no locks, there is none.
pub fn lock() -> Option<fs::File> {
    let directory = fs::File::open(state("").ok()?).ok()?;
    directory.lock().ok().map(|()| directory)
}

/// The entry `name` of this user's state directory.
fn state(name: &str) -> io::Result<PathBuf> {
    let directory = state_directory(&ThisMachine).ok_or_else(|| io::Error::other("HOME is not set"))?;
    Ok(names::native(&directory).join(name))
}

fn make_private(directory: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)
}

/// Removes the files in `directory` that have not changed for `age`. What cannot be removed does no harm.
fn expire(directory: &Path, age: Duration) {
    for file in fs::read_dir(directory).into_iter().flatten().flatten() {
        let changed = file.metadata().and_then(|found| found.modified());
        if changed.is_ok_and(|changed| changed.elapsed().is_ok_and(|elapsed| elapsed > age)) {
            let _ = fs::remove_file(file.path());
        }
    }
}
