//! The audit log: JSON Lines, one file per host and day, because appends from several NFS clients are not atomic.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::host::machine::{Machine, ThisMachine};
use crate::host::{clock, disk, names};
use crate::model::json;
use crate::model::request::{Input, Request};
use crate::model::secrets::Secrets;
use crate::model::verdict::{Finding, Verdict};

pub const VERSION: u32 = 1;
const LOCK_TRIES: u32 = 250;
const KEEP_DAYS: u32 = 90;
/// Bytes that syslog daemons take in one message by default.
const LONGEST_SYSLOG: usize = 8000;
const SYSLOG: &str = if cfg!(target_os = "macos") { "/var/run/syslog" } else { "/dev/log" };

/// The audit log. Where files disagree, the one that records the most wins.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    pub record: Recording,
    /// Days after which a log file is removed. Default: 90.
    pub keep_days: Option<u32>,
    /// Also sends each record to syslog.
    pub syslog: bool,
}

/// Which calls are recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Recording {
    Off,
    #[default]
    Findings,
    All,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    /// RFC 3339, in UTC.
    pub time: String,
    pub host: String,
    pub user: Option<String>,
    pub home: Option<String>,
    pub client: String,
    pub session: Option<String>,
    pub project: String,
    pub cwd: String,
    /// Empty if the payload could not be read.
    pub tool: String,
    pub input: Input,
    /// What the client was told.
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// The findings that a grant has lifted, or that this command has granted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lifted: Vec<Finding>,
}

pub fn directory() -> Option<PathBuf> {
    super::state_directory(&ThisMachine).map(|path| names::native(&path).into_owned())
}

/// The log's files with the day of each, oldest first.
pub fn files(directory: &Path) -> anyhow::Result<Vec<(String, PathBuf)>> {
    let dated = |file: PathBuf| {
        let stem = file.file_stem()?.to_str()?.strip_prefix("audit-")?;
        let day = stem.get(stem.len().checked_sub(10)?..)?.to_owned();
        humantime::parse_rfc3339(&format!("{day}T00:00:00Z")).is_ok().then_some((day, file))
    };
    let mut files: Vec<_> = disk::drop_ins(directory, "jsonl")?.into_iter().filter_map(dated).collect();
    files.sort();
    Ok(files)
}

impl Audit {
    pub fn takes(&self, findings: &[Finding]) -> bool {
        self.record == Recording::All || (self.record == Recording::Findings && !findings.is_empty())
    }
}

impl Record {
    /// A record of this moment on this machine, with the secrets in `request` masked.
    pub fn new(request: Request, findings: Vec<Finding>, secrets: &Secrets) -> Self {
        Self {
            version: VERSION,
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            host: ThisMachine.host_name(),
            user: ThisMachine.variable("USER"),
            home: ThisMachine.variable("HOME"),
            tool: request.tool,
            input: request.input.masked(secrets),
            verdict: Verdict::of(&findings),
            findings,
            ..Self::default()
        }
    }

    /// A failure is only traced: the log must never change a verdict.
    pub fn store(mut self, settings: &Audit) {
        let to_file = directory().map_or(Ok(()), |directory| self.append(&directory, settings));
        let to_syslog = if settings.syslog { self.send() } else { Ok(()) };
        if let Err(error) = to_file.and(to_syslog) {
            tracing::warn!(%error, "an audit record was lost");
        }
    }

    fn append(&self, directory: &Path, settings: &Audit) -> io::Result<()> {
        super::make_private(directory)?;
        let path =
            directory.join(format!("audit-{}-{}.jsonl", self.host.replace('/', "_"), &self.time[..10]));
        let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .custom_flags(flags)
            .open(path)?;
        // The lock may be missing or stuck. One write in append mode is still whole on one host.
        for _ in 0..LOCK_TRIES {
            let Err(TryLockError::WouldBlock) = file.try_lock() else { break };
            std::thread::sleep(Duration::from_millis(2));
        }
        let (length, mut last) = (file.metadata()?.len(), [b'\n']);
        file.read_at(&mut last, length.saturating_sub(1))?;
        // A line that a full disk cut off must not swallow this one.
        let start = if last == [b'\n'] { "" } else { "\n" };
        file.write_all(format!("{start}{}\n", json::line(self)?).as_bytes())?;
        drop(file);
        if length == 0 {
            expire(directory, settings.keep_days.unwrap_or(KEEP_DAYS));
        }
        Ok(())
    }

    fn send(&mut self) -> io::Result<()> {
        const USER_NOTICE: u8 = 13;
        let mut json = json::line(self)?;
        if json.len() > LONGEST_SYSLOG {
            self.input = Input::default();
            self.findings.truncate(2);
            json = json::line(self)?;
        }
        let socket = UnixDatagram::unbound()?;
        socket.set_write_timeout(Some(Duration::from_millis(100)))?;
        socket
            .send_to(format!("<{USER_NOTICE}>stanchion[{}]: {json}", std::process::id()).as_bytes(), SYSLOG)
            .map(drop)
    }
}

fn expire(directory: &Path, keep_days: u32) {
    let age = Duration::from_secs(u64::from(keep_days) * 24 * 60 * 60);
    let oldest = SystemTime::now()
        .checked_sub(age)
        .filter(|time| *time > SystemTime::UNIX_EPOCH)
        .map(|time| clock::day(clock::of(time)));
    let files = files(directory).unwrap_or_default();
    for (_, file) in files.iter().filter(|(day, _)| oldest.as_ref().is_some_and(|oldest| day < oldest)) {
        let _ = fs::remove_file(file);
    }
}
