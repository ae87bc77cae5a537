//! Handling signals so that the real program, and whoever started it, see what they would without the gate.
#![allow(unsafe_code, reason = "signal handlers")]

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use libc::c_int;

const ENDING: [c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];
/// The signals that we treat in our own way, each with our way and the one that the process started with.
/// A closed pipe must be an error that we see, and a child's status is lost while its signal is ignored.
static OWN: [(c_int, usize, AtomicUsize); 3] = [
    (libc::SIGPIPE, libc::SIG_IGN, AtomicUsize::new(0)),
    (libc::SIGXFSZ, libc::SIG_IGN, AtomicUsize::new(0)),
    (libc::SIGCHLD, libc::SIG_DFL, AtomicUsize::new(0)),
];
static CHILD: AtomicI32 = AtomicI32::new(0);
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// To be called first thing, while there is no other thread.
pub fn take_over() {
    for (signal, ours, inherited) in &OWN {
        // SAFETY: no handler is installed.
        inherited.store(unsafe { libc::signal(*signal, *ours) }, SeqCst);
    }
}

/// Has `command` start with the signals as this process got them.
pub fn hand_back(command: &mut Command) {
    let restore = || {
        for (signal, _, inherited) in &OWN {
            // SAFETY: a process starts with no handler, so this installs none.
            unsafe { libc::signal(*signal, inherited.load(SeqCst)) };
        }
        Ok(())
    };
    // SAFETY: it only reads atomics and calls `signal`, which is async-signal-safe.
    unsafe { command.pre_exec(restore) };
}

/// Has `command` killed if this process is, which is the one signal that cannot be passed on.
pub fn end_with_us(command: &mut Command) {
    #[cfg(target_os = "linux")]
    // SAFETY: it makes one system call.
    unsafe {
        command.pre_exec(|| {
            Ok(rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?)
        });
    }
}

/// From now on, the signals that would end this process go to `child`. With 0, they are only noted.
pub fn divert(child: u32) {
    CHILD.store(child as i32, SeqCst);
    for signal in ENDING {
        // SAFETY: the handler only uses atomics and calls `kill`.
        unsafe {
            if libc::signal(signal, pass_on as *const () as usize) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

extern "C" fn pass_on(signal: c_int) {
    CAUGHT.store(signal, SeqCst);
    if let child @ 1.. = CHILD.load(SeqCst) {
        // SAFETY: `kill` is async-signal-safe, and the id is that of our own child.
        unsafe { libc::kill(child, signal) };
    }
}

/// Whether a signal has come that would have ended the process.
pub fn is_interrupted() -> bool {
    CAUGHT.load(SeqCst) != 0
}

/// Sleeps, unless a signal comes that would have ended the process. That is then the error.
pub fn sleep(length: Duration) -> Result<(), ExitStatus> {
    const GLANCE: Duration = Duration::from_millis(50);
    divert(0);
    let start = Instant::now();
    while !is_interrupted() && start.elapsed() < length {
        std::thread::sleep(GLANCE.min(length.saturating_sub(start.elapsed())));
    }
    match CAUGHT.load(SeqCst) {
        0 => Ok(()),
        signal => Err(ExitStatus::from_raw(signal)),
    }
}

/// Ends this process as `status` says, by the same signal if it was one.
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
