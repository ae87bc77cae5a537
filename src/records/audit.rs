//! The audit log: JSON Lines, one file per host and day, because appends from several NFS clients are not atomic.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::host::machine::{Machine, ThisMachine};
use crate::host::{clock, disk, names, people};
use crate::model::request::{Input, Request};
use crate::model::secrets::Secrets;
use crate::model::verdict::{Finding, Verdict};
use crate::model::{json, strings};

pub const VERSION: u32 = 1;
const LOCK_TRIES: u32 = 250;
const KEEP_DAYS: u32 = 90;
/// Bytes that syslog daemons take in one message by default.
pub const LONGEST_SYSLOG: usize = 8000;
const SYSLOG: &str = if cfg!(target_os = "macos") { "/var/run/syslog" } else { "/dev/log" };

/// The audit log. Where files disagree, the one that records the most wins.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    pub record: Recording,
    /// Days after which a log file is removed. Default: 90.
    pub keep_days: u32,
    /// Also sends each record to syslog: `true` sends all of it, and `"brief"` only who, where, rule and verdict.
    pub syslog: Syslog,
}

impl Default for Audit {
    fn default() -> Self {
        Self { record: Recording::default(), keep_days: KEEP_DAYS, syslog: Syslog::default() }
    }
}

/// How much of a record goes to syslog, which more people read than a home directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Syslog {
    #[default]
    Off,
    Brief,
    Whole,
}

impl TryFrom<toml::Value> for Syslog {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match (value.as_bool(), value.as_str()) {
            (Some(is_on), _) => Ok(if is_on { Self::Whole } else { Self::Off }),
            (_, Some("brief")) => Ok(Self::Brief),
            _ => Err("`syslog` is true, false or \"brief\""),
        }
    }
}

impl JsonSchema for Syslog {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Syslog".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "enum": [false, "brief", true] })
    }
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

/// What a record is about, if not a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    /// A session has made its first call, of which the record says nothing.
    Session,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<Event>,
    /// With the time and the host, it tells the copies of one record from other records.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// RFC 3339, in UTC.
    pub time: String,
    pub host: String,
    /// What `$USER` said.
    pub user: Option<String>,
    /// What the kernel said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gids: Vec<u32>,
    /// The name of `uid`, if `/etc/passwd` has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login: Option<String>,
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
    /// The findings that an exception has covered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excepted: Vec<Finding>,
    /// What is wrong with the site's own files. Such a record goes to syslog whatever they say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site_fault: Option<String>,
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

    /// What is recorded about the user, and where it goes.
    pub fn description(&self) -> String {
        let calls = match self.record {
            Recording::Off => return "Nothing is recorded.".to_owned(),
            Recording::Findings => "Each call with a finding",
            Recording::All => "Every call",
        };
        let syslog = match self.syslog {
            Syslog::Off => "Nothing goes to syslog.",
            Syslog::Brief => {
                "Syslog gets the time, user, host, client, rule and verdict, and no command or path."
            }
            Syslog::Whole => "Syslog gets the whole record, with the command and its paths.",
        };
        let (directory, days) =
            (directory().unwrap_or_default(), crate::model::strings::counted(self.keep_days.into(), "day"));
        format!("{calls} is recorded in {}, for {days}. {syslog}", directory.display())
    }
}

impl Record {
    /// A record of this moment on this machine, with the secrets in `request` masked.
    pub fn new(request: Request, findings: Vec<Finding>, secrets: &Secrets) -> Self {
        Self {
            version: VERSION,
            id: Some(std::process::id().to_string()),
            uid: Some(people::uid()),
            gids: people::gids(),
            login: people::Table::Users.name(people::uid()).map(str::to_owned),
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
        let to_syslog = match settings.syslog {
            Syslog::Off if self.site_fault.is_none() => Ok(()),
            Syslog::Off | Syslog::Brief => send(&self.brief()),
            Syslog::Whole => self.shortened().and_then(|json| send(&json)),
        };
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
            expire(directory, settings.keep_days);
        }
        Ok(())
    }

    /// The record, with less in it if syslog would cut it off.
    fn shortened(&mut self) -> io::Result<String> {
        let mut json = json::line(self)?;
        if json.len() > LONGEST_SYSLOG {
            (self.input, self.gids) = Default::default();
            self.findings.truncate(2);
            json = json::line(self)?;
        }
        Ok(if json.len() > LONGEST_SYSLOG { self.brief() } else { json })
    }

    /// Only fields that are listed here can reach syslog under `"brief"`.
    fn brief(&self) -> String {
        const MOST_FINDINGS: usize = 16;
        let each = |findings: &[Finding]| -> Vec<_> {
            let brief = |Finding { rule, limit, verdict, enforced, exception, .. }: &Finding| {
                let mut brief =
                    json!({ "rule": strings::excerpt(rule, 64), "verdict": verdict, "enforced": enforced });
                if let Some(limit) = limit {
                    brief["limit"] = json!(strings::excerpt(limit, 64));
                }
                if let Some(exception) = exception {
                    brief["exception"] = json!({ "id": exception.id, "until": exception.until });
                }
                brief
            };
            findings.iter().take(MOST_FINDINGS).map(brief).collect()
        };
        let Self { version, id, time, host, user, uid, login, client, verdict, .. } = self;
        let mut record = json!({
            "version": version, "id": id, "time": time, "host": host, "user": user.as_deref().map(|user| strings::excerpt(user, 64)),
            "uid": uid, "login": login, "client": client, "verdict": verdict,
            "findings": each(&self.findings), "lifted": each(&self.lifted), "excepted": each(&self.excepted),
        });
        if let Some(event) = self.event {
            record["event"] = json!(event);
        }
        if let Some(fault) = &self.site_fault {
            record["site_fault"] = json!(strings::excerpt(fault, 400));
        }
        record.to_string()
    }
}

fn send(json: &str) -> io::Result<()> {
    const USER_NOTICE: u8 = 13;
    let socket = UnixDatagram::unbound()?;
    socket.set_write_timeout(Some(Duration::from_millis(100)))?;
    let message = format!("<{USER_NOTICE}>stanchion[{}]: {json}", std::process::id());
    socket.send_to(message.as_bytes(), SYSLOG).map(drop)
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
