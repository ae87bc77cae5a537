//! Surveys that have not finished, and the turns that a user's surveys take.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::clock::DAY;
use crate::host::disk;
use crate::model::digest;

const DIRECTORY: &str = "surveys";
/// After a longer pause, what has been seen says too little, and a survey starts afresh.
const KEPT: Duration = Duration::from_millis(DAY / 4);

fn file(key: &str) -> io::Result<PathBuf> {
    Ok(super::state(DIRECTORY)?.join(format!("{}.json", digest::short(key))))
}

pub fn read<T: DeserializeOwned>(key: &str) -> Option<T> {
    super::expire(&super::state(DIRECTORY).ok()?, KEPT);
    serde_json::from_reader(BufReader::new(File::open(file(key).ok()?).ok()?)).ok()
}

/// Stores an `unfinished` survey, or forgets one that has finished.
pub fn keep(key: &str, unfinished: Option<impl Serialize>) -> io::Result<()> {
    let (directory, file) = (super::state(DIRECTORY)?, file(key)?);
    let Some(unfinished) = unfinished else {
        return if disk::is_there(&file) { fs::remove_file(file) } else { Ok(()) };
    };
    super::make_private(&directory)?;
    let mut writer = BufWriter::new(tempfile::NamedTempFile::new_in(directory)?);
    serde_json::to_writer(&mut writer, &unfinished)?;
    writer.flush()?;
    writer.into_inner()?.persist(file)?;
    Ok(())
}

/// A lock that one survey holds at a time. Where none can be had, every turn is free.
pub struct Turns(Option<File>);

pub struct Turn<'t>(&'t Turns);

impl Turns {
    pub fn open() -> Self {
        let own = || {
            super::make_private(&super::state("")?)?;
            File::options().append(true).create(true).open(super::state("surveys.lock")?)
        };
        // A user who is over quota can make no file, but can still lock their home.
        Self(own().ok().or_else(|| File::open(std::env::home_dir()?).ok()))
    }

    pub fn take(&self) -> Option<Turn<'_>> {
        match self.0.as_ref().map(File::try_lock) {
            Some(Err(TryLockError::WouldBlock)) => None,
            _ => Some(Turn(self)),
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let _ = self.0.0.as_ref().map(File::unlock);
    }
}
