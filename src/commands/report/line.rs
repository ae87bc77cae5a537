//! Finding a record in one line of an audit log, of syslog or of the journal.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::verdict::{Exemption, Verdict};
use crate::records::audit;

const TAG: &str = "stanchion";

pub enum Line<'l> {
    Record(&'l Record<'l>),
    Damaged,
    /// Another program has written it.
    Foreign,
}

/// The fields of [`audit::Record`] that a report needs. They borrow from the line, since there may be millions.
#[derive(Deserialize)]
pub struct Record<'l> {
    version: u32,
    pub event: Option<audit::Event>,
    pub site_fault: Option<String>,
    id: Option<&'l str>,
    pub time: &'l str,
    #[serde(borrow)]
    pub host: Cow<'l, str>,
    user: Option<String>,
    login: Option<String>,
    uid: Option<u32>,
    #[serde(default, borrow)]
    pub client: Cow<'l, str>,
    session: Option<&'l RawValue>,
    input: Option<&'l RawValue>,
    #[serde(borrow)]
    pub findings: Vec<Finding<'l>>,
    #[serde(default, borrow)]
    pub lifted: Vec<Finding<'l>>,
    #[serde(default, borrow)]
    pub excepted: Vec<Finding<'l>>,
    #[serde(skip)]
    length: usize,
}

#[derive(Deserialize)]
pub struct Finding<'l> {
    #[serde(borrow)]
    pub rule: Cow<'l, str>,
    pub limit: Option<String>,
    pub verdict: Verdict,
    #[serde(default)]
    pub enforced: bool,
    fact: Option<&'l RawValue>,
    pub exception: Option<Exemption>,
}

/// A line of `journalctl -o json`.
#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
struct JournalEntry {
    syslog_identifier: String,
    message: Option<String>,
}

/// Tells `take` what `text` is. In a file that `holds_only_records`, anything else is damage.
pub fn read(text: &[u8], holds_only_records: bool, take: &mut dyn FnMut(Line<'_>)) {
    let text = std::str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::from);
    let text = text.trim_start();
    let (header, json) = text.split_at(text.find('{').unwrap_or(text.len()));
    // The journal's verbose forms give the message a line of its own.
    let is_bare = header.is_empty() || header == "MESSAGE=";
    let is_ours = !is_bare && has_our_tag(header);
    if let Some(record) = (is_bare || is_ours).then(|| Record::parse(json)).flatten() {
        return take(Line::Record(&record));
    }
    match serde_json::from_str::<JournalEntry>(text) {
        Ok(entry) if entry.syslog_identifier == TAG => {
            read(entry.message.unwrap_or_default().as_bytes(), true, take)
        }
        Ok(_) => take(Line::Foreign),
        Err(_) if holds_only_records || is_ours || (is_bare && json.starts_with("{\"version\":")) => {
            take(Line::Damaged)
        }
        Err(_) => take(Line::Foreign),
    }
}

/// Whether a syslog header names us as the sender. A line of another program that quotes one of ours does not.
fn has_our_tag(header: &str) -> bool {
    let is_tag = |word: &str| word.rsplit('>').next().and_then(|word| word.split('[').next()) == Some(TAG);
    let words: Vec<_> = header.split(' ').take(4).collect();
    match (header.split_once(": "), &words[..]) {
        // RFC 5424 has a priority and version, the time, the host, and then the program.
        (_, [version, _, _, program]) if version.ends_with(">1") => is_tag(program),
        (Some((before, _)), _) => before.rsplit(' ').next().is_some_and(is_tag),
        _ => false,
    }
}

impl<'l> Record<'l> {
    /// Text may follow the record, as in `message repeated 2 times: [ {...}]`.
    fn parse(json: &'l str) -> Option<Self> {
        let record = Self::deserialize(&mut serde_json::Deserializer::from_str(json)).ok()?;
        let is_sound = record.version <= audit::VERSION && humantime::parse_rfc3339(record.time).is_ok();
        is_sound.then_some(Self { length: json.len(), ..record })
    }

    /// The name that the kernel's number had on that host, or else the one that the environment gave.
    pub fn who(&self) -> Cow<'_, str> {
        let name = self.login.as_deref().or(self.user.as_deref()).map(Cow::from);
        name.or(self.uid.map(|uid| uid.to_string().into())).unwrap_or("unknown".into())
    }

    pub fn is_of(&self, user: &str) -> bool {
        self.who() == user || self.uid.is_some_and(|uid| user.parse() == Ok(uid))
    }

    pub fn day(&self) -> &str {
        &self.time[.."2026-01-01".len()]
    }

    /// A number that is the same for the copies of one record. Those of 0.1.0 have no id, and lose their input on
    /// the way to syslog if they are long.
    pub fn identity(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.time, &self.host, self.who(), self.id, self.event.is_some()).hash(&mut hasher);
        if self.id.is_none() {
            let input =
                if self.length <= audit::LONGEST_SYSLOG { self.input.map(RawValue::get) } else { None };
            (self.session.map(RawValue::get), input.unwrap_or("{}")).hash(&mut hasher);
            self.findings
                .iter()
                .take(2)
                .for_each(|finding| (&finding.rule, finding.verdict as u8).hash(&mut hasher));
        }
        hasher.finish()
    }
}

impl Finding<'_> {
    /// What the call would have done. A brief record does not say.
    pub fn fact(&self) -> Option<String> {
        serde_json::from_str(self.fact?.get()).ok()
    }
}
