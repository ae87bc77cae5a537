//! A job script that arrives on standard input or through `<(...)`.
//!
//! It can be read only once. So when the analysis asks for it, and only then, it is copied to a file that takes
//! the descriptor's place, and the real program reads the very same bytes. Where it can, the file stays in memory,
//! so that a full disk costs no job.
#![allow(unsafe_code, reason = "replacing a file descriptor")]

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};

use super::failsafe;
use crate::host::disk::{self, FileText};
use crate::host::machine::{Entry, Machine, ThisMachine};
use crate::model::limits;

/// What the analysis is told holds standard input.
pub const STDIN: &str = "/dev/fd/stdin";

/// This machine, with the process's descriptors as regular files.
#[derive(Default)]
pub struct WithInput {
    /// Why a script that has been taken from its pipe cannot be handed on.
    pub failure: RefCell<Option<String>>,
}

fn descriptor(path: &str) -> Option<RawFd> {
    let name = path.strip_prefix("/dev/fd/").or(path.strip_prefix("/proc/self/fd/"))?;
    let descriptor = if path == STDIN { 0 } else { name.parse().ok().filter(|number| *number > 2)? };
    // SAFETY: both calls only look at the descriptor, and fail if it is not open.
    let is_readable = unsafe { libc::fcntl(descriptor, libc::F_GETFD) >= 0 && libc::isatty(descriptor) == 0 };
    is_readable.then_some(descriptor)
}

fn capture(descriptor: RawFd) -> io::Result<Option<FileText>> {
    let _not_cut_short = failsafe::hold();
    let mut copy = disk::in_memory()?;
    // SAFETY: the descriptor is open, and is not closed here.
    let source = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
    if io::copy(&mut (&*source).take(limits::PAYLOAD as u64 + 1), &mut copy)? > limits::PAYLOAD as u64 {
        return Err(io::Error::other(limits::Exceeded::Payload));
    }
    copy.rewind()?;
    // SAFETY: both descriptors are open.
    if unsafe { libc::dup2(copy.as_raw_fd(), descriptor) } < 0 {
        return Err(io::Error::last_os_error());
    }
    let length = copy.metadata()?.len() as usize;
    let text = disk::start_of(&copy, length, limits::SCRIPT);
    copy.rewind()?;
    text
}

impl Machine for WithInput {
    fn variable(&self, name: &str) -> Option<String> {
        ThisMachine.variable(name)
    }

    fn variable_names(&self) -> Vec<String> {
        ThisMachine.variable_names()
    }

    fn is_anothers(&self, path: &str) -> bool {
        ThisMachine.is_anothers(path)
    }

    fn host_name(&self) -> String {
        ThisMachine.host_name()
    }

    fn entry(&self, path: &str) -> Option<Entry> {
        match path {
            "/dev/fd" | "/proc/self" => Some(Entry::Directory),
            _ if descriptor(path).is_some() => Some(Entry::File),
            _ => ThisMachine.entry(path),
        }
    }

    fn read(&self, path: &str) -> io::Result<Option<FileText>> {
        let Some(descriptor) = descriptor(path) else { return ThisMachine.read(path) };
        capture(descriptor).inspect_err(|error| *self.failure.borrow_mut() = Some(error.to_string()))
    }

    fn network_mounts(&self) -> io::Result<Vec<String>> {
        ThisMachine.network_mounts()
    }
}
