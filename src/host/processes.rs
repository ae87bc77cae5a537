//! The processes of this node, as Linux shows them in `/proc`. Elsewhere there seem to be none.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use super::{names, people};

/// One process for good. Its number alone may be used again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    pub pid: u32,
    /// Clock ticks from the machine's start to its own.
    pub start: u64,
}

pub struct Process {
    pub identity: Identity,
    pub name: String,
    pub parent: u32,
    pub group: u32,
    pub has_terminal: bool,
    pub cpu_seconds: f64,
    /// Bytes in memory, shared ones and mapped files included.
    pub resident: u64,
}

pub fn pids() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn is_own(pid: u32) -> bool {
    fs::metadata(format!("/proc/{pid}")).is_ok_and(|found| found.uid() == people::uid())
}

/// Whether `pid` is this process or one that it descends from. Where that cannot be seen, it is taken to be.
pub fn is_self_or_above(pid: u32) -> bool {
    let own = std::process::id();
    Process::of(own).is_none()
        || std::iter::successors(Some(own), |below| Some(Process::of(*below)?.parent))
            .any(|above| above == pid)
}

/// Tells one set of process numbers from another, as a sandbox and each start of the machine have their own.
pub fn numbering() -> String {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    format!("{boot} {:?}", fs::read_link("/proc/self/ns/pid").ok())
}

pub fn seconds(ticks: u64) -> f64 {
    ticks as f64 / rustix::param::clock_ticks_per_second() as f64
}

impl Identity {
    pub fn is_alive(self) -> bool {
        Process::of(self.pid).is_some_and(|process| process.identity == self)
    }

    pub fn signal(self, signal: Signal) {
        if let (Some(pid), true) = (Pid::from_raw(self.pid as i32), self.is_alive()) {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    /// Seconds since it started.
    pub fn age(self) -> f64 {
        let uptime = fs::read_to_string("/proc/uptime").unwrap_or_default();
        uptime.split(' ').next().and_then(|now| now.parse().ok()).unwrap_or(0.0) - seconds(self.start)
    }
}

impl Process {
    /// Nothing for one that has ended, even if nobody has collected it.
    pub fn of(pid: u32) -> Option<Self> {
        let status = String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?).into_owned();
        let (name, rest) = status.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        // The fields are numbered as in proc(5).
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        if matches!(fields[0], "Z" | "X") && field(20)? <= 1 {
            return None;
        }
        Some(Self {
            identity: Identity { pid, start: field(22)? },
            name: name.to_owned(),
            parent: field(4)? as u32,
            group: field(5)? as u32,
            has_terminal: field(7) != Some(0),
            cpu_seconds: seconds(field(14)? + field(15)?),
            resident: field(24)? * rustix::param::page_size() as u64,
        })
    }

    /// Seconds for which it has been ready to run, and has had to wait for a core.
    pub fn seconds_held_up(&self) -> f64 {
        let times = fs::read_to_string(format!("/proc/{}/schedstat", self.identity.pid)).unwrap_or_default();
        times.split(' ').nth(1).and_then(|nanoseconds| nanoseconds.parse().ok()).unwrap_or(0.0) / 1e9
    }

    pub fn words(&self) -> Vec<String> {
        self.list("cmdline")
    }

    /// Each as `NAME=value`, as they were when it started.
    pub fn variables(&self) -> Vec<String> {
        self.list("environ")
    }

    fn list(&self, file: &str) -> Vec<String> {
        let bytes = fs::read(format!("/proc/{}/{file}", self.identity.pid)).unwrap_or_default();
        let items = bytes.strip_suffix(&[0]).unwrap_or(&bytes).split(|byte| *byte == 0);
        items.map(|item| names::to_text(OsStr::from_bytes(item))).collect()
    }

    /// Bytes that are its own: no mapped file, and only its share of the pages that it has in common with others.
    pub fn own_memory(&self) -> u64 {
        let sums =
            fs::read_to_string(format!("/proc/{}/smaps_rollup", self.identity.pid)).unwrap_or_default();
        let kilobytes = |key: &str| {
            sums.lines()
                .find_map(|line| line.strip_prefix(key)?.trim_end_matches("kB").trim().parse::<u64>().ok())
        };
        // Before Linux 5.3, the share of each kind is not told.
        kilobytes("Pss_Anon:").or(kilobytes("Pss:").min(kilobytes("Anonymous:"))).unwrap_or(0) << 10
    }
}

/// Lowers the priority of a process and of what it starts from now on, and keeps them to `cores`, if any are given.
/// Which cores goes by the user's number, so that users do not all share the same ones.
pub fn confine(pid: u32, cores: Option<u64>) {
    const NICENESS: i32 = 10;
    let pid = Pid::from_raw(pid as i32);
    if rustix::process::getpriority_process(pid).is_ok_and(|niceness| niceness < NICENESS) {
        let _ = rustix::process::setpriority_process(pid, NICENESS);
    }
    #[cfg(target_os = "linux")]
    if let (Some(cores), Ok(allowed)) = (cores, rustix::thread::sched_getaffinity(pid)) {
        use rustix::thread::CpuSet;
        let all = Vec::from_iter((0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)));
        let (cores, mut chosen) = (all.len().min(cores.max(1) as usize), CpuSet::new());
        let first = people::uid() as usize * cores % all.len();
        all.iter().cycle().skip(first).take(cores).for_each(|core| chosen.set(*core));
        let _ = rustix::thread::sched_setaffinity(pid, &chosen);
    }
}
