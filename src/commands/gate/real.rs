//! Finding the real program, and running it as if the gate were not there.
#![allow(unsafe_code, reason = "passing signals on to a child")]

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicI32, Ordering};

use libc::c_int;

use crate::host::machine::{Machine, ThisMachine};
use crate::host::{disk, names};
use crate::records::gates;

/// The wrappers that one request has been through: the job's id and the program's name, then their paths.
const THROUGH: &str = "STANCHION_THROUGH";
/// A wrapper that keeps coming back to the gate finds no real program either.
const MOST_PASSES: usize = 32;
const PASSED_ON: [c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

static CHILD: AtomicI32 = AtomicI32::new(0);

pub struct Real {
    pub path: PathBuf,
    /// A site's wrapper has come back to the gate with a request that is counted already.
    pub is_second_pass: bool,
    trail: String,
}

/// The id of the job that this process runs in.
pub fn job_id() -> Option<String> {
    let set = |name| ThisMachine.variable(name).filter(|id| !id.is_empty());
    ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"]
        .into_iter()
        .find_map(set)
        .or_else(|| set("SGE_TASK_ID").and(set("JOB_ID")))
}

/// The programs called `name` on `PATH` that are no gate, of this Stanchion or of another.
pub fn candidates(name: &str) -> impl Iterator<Item = PathBuf> {
    let is_gate = |path: &Path| {
        let is_link_to_one = || {
            fs::canonicalize(path).is_ok_and(|file| {
                file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"stanchion"))
            })
        };
        disk::is_this_program(path) || (path.is_symlink() && is_link_to_one())
    };
    let directories = disk::search_path().into_iter().filter(|directory| !gates::is_ours(directory));
    directories
        .map(move |directory| directory.join(name))
        .filter(move |path| disk::is_program(path) && !is_gate(path))
}

impl Real {
    pub fn find(name: &str) -> Option<Self> {
        let head = format!("{} {name}", job_id().unwrap_or_default());
        let trail = ThisMachine
            .variable(THROUGH)
            .filter(|trail| trail.split(':').next() == Some(&head))
            .unwrap_or(head);
        let tried: Vec<_> = trail.split(':').skip(1).collect();
        let is_untried = |path: &PathBuf| !tried.contains(&names::to_text(path).as_str());
        // With no other program left, this is a new request from something that the first one started.
        let (path, is_second_pass) = match candidates(name).find(is_untried) {
            Some(path) => (path, !tried.is_empty()),
            None => (candidates(name).next().filter(|_| tried.len() < MOST_PASSES)?, false),
        };
        Some(Self { trail: format!("{trail}:{}", names::to_text(&path)), path, is_second_pass })
    }

    pub fn command(&self, name: &str, arguments: &[OsString]) -> Command {
        let mut command = Command::new(&self.path);
        command.arg0(name).args(arguments);
        let mut start = [0; 2];
        if File::open(&self.path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
        {
            command.env(THROUGH, names::native(&self.trail).as_os_str());
        }
        command
    }
}

/// Runs `command` to its end and passes signals on to it. With `listens`, also returns the start of its output.
pub fn supervise(command: &mut Command, listens: bool) -> io::Result<(ExitStatus, String)> {
    const KEPT: usize = 4096;
    if listens {
        command.stdout(Stdio::piped());
    }
    let mut child = command.spawn()?;
    CHILD.store(child.id() as i32, Ordering::SeqCst);
    for signal in PASSED_ON {
        // SAFETY: the handler only reads an atomic and calls `kill`.
        unsafe { libc::signal(signal, pass_on as *const () as usize) };
    }
    let (mut heard, mut block) = (Vec::new(), [0; KEPT]);
    if let Some(mut output) = child.stdout.take() {
        while let Ok(length @ 1..) = output.read(&mut block) {
            heard.extend(block[..length].iter().take(KEPT - heard.len()));
            if io::stdout().write_all(&block[..length]).and_then(|()| io::stdout().flush()).is_err() {
                break;
            }
        }
    }
    let status = child.wait();
    CHILD.store(0, Ordering::SeqCst);
    Ok((status?, String::from_utf8_lossy(&heard).into_owned()))
}

extern "C" fn pass_on(signal: c_int) {
    if let child @ 1.. = CHILD.load(Ordering::SeqCst) {
        // SAFETY: `kill` is async-signal-safe, and the id is that of our own child.
        unsafe { libc::kill(child, signal) };
    }
}

/// Ends this process as the child has ended, by the same signal if it was one.
pub fn end_like(status: ExitStatus) -> u8 {
    if let Some(signal) = status.signal() {
        // SAFETY: neither call touches memory.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    status.code().unwrap_or(1) as u8
}
