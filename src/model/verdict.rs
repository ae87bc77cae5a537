//! What a policy makes of a call, and the message that tells the agent.

use std::fmt::{self, Write};

use super::secrets::Secrets;
use serde::{Deserialize, Serialize};

/// Ordered from the mildest to the strictest.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Pass,
    Warn,
    Ask,
    Deny,
}

/// One way in which a call breaks one rule. Its text is printable and holds no secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub rule: String,
    /// The id of the limit or budget that is broken, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
    pub verdict: Verdict,
    /// False under `mode = "audit"`, where a finding is only recorded.
    pub enforced: bool,
    pub fact: String,
    pub route: Vec<String>,
    pub instead: String,
    /// Whose rule it is: a policy's name, or its file.
    pub policy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contact: Option<String>,
    /// What `stanchion allow` calls it, if the user may lift it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The exception that covers it, or that would if it had not expired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exception: Option<Exemption>,
    /// For a site's denial, what its administrator needs to know to grant an exception.
    #[serde(skip)]
    pub ticket: Option<String>,
    /// The path that its command acts on. Findings about one command and one path are one mistake.
    #[serde(skip)]
    pub tree: Option<String>,
}

/// Which `[[except]]` bears on a finding.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exemption {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Pass, Self::Warn, Self::Ask, Self::Deny];

    /// The strictest of the findings that are enforced.
    pub fn of(findings: &[Finding]) -> Self {
        let enforced = findings.iter().filter(|finding| finding.enforced);
        enforced.map(|finding| finding.verdict).max().unwrap_or_default()
    }

    /// What the verdict would be if every policy were enforced.
    pub fn if_enforced(findings: &[Finding]) -> Self {
        findings.iter().map(|finding| finding.verdict).max().unwrap_or_default()
    }

    pub fn stops(self) -> bool {
        self >= Self::Ask
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["pass", "warn", "ask", "deny"][*self as usize])
    }
}

impl Finding {
    /// A failure of the guard itself that no policy has a say in.
    pub fn failure(rule: &str, fact: &str, instead: &str) -> Self {
        let (rule, fact, instead) =
            (rule.to_owned(), crate::model::secrets::shown(fact, 1000), instead.to_owned());
        Self { rule, verdict: Verdict::Deny, enforced: true, fact, instead, ..Self::default() }
    }

    /// Masks the credentials that the call's own text has brought into it.
    pub fn mask(&mut self, secrets: &Secrets) {
        for text in self.route.iter_mut().chain([&mut self.fact]) {
            *text = secrets.mask(text);
        }
        self.instead = secrets.mask_known(&self.instead);
    }

    /// Whether it is about the guard itself, and not about what the call would do.
    pub fn is_failure(&self) -> bool {
        matches!(self.rule.as_str(), "guard.error" | "guard.limit")
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lead = match self.verdict {
            _ if !self.enforced => &format!("Audit only, would {}", self.verdict),
            Verdict::Deny => "Blocked by policy",
            Verdict::Ask => "Approval needed by policy",
            Verdict::Warn | Verdict::Pass => "Warning from policy",
        };
        writeln!(f, "{lead} [{}]: {}.", self.rule, self.fact.trim_end_matches('.'))?;
        if let Some(limit) = &self.limit {
            writeln!(f, "  limit: {limit}")?;
        }
        if !self.route.is_empty() {
            writeln!(f, "  via: {}", self.route.join(" > "))?;
        }
        if !self.instead.is_empty() {
            writeln!(f, "  instead: {}", self.instead)?;
        }
        if let Some(Exemption { id, until: Some(until), .. }) = &self.exception {
            writeln!(f, "  note: the exception {id} covered this, and expired on {until}.")?;
        }
        Ok(())
    }
}

/// One refusal for each mistake among `findings`, which names the other rules that it breaks.
pub fn refusals<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> String {
    let is_same = |one: &Finding, other: &Finding| {
        one.tree.is_some()
            && one.verdict >= other.verdict
            && (&one.tree, &one.route, one.enforced) == (&other.tree, &other.route, other.enforced)
    };
    let mut mistakes: Vec<(&Finding, Vec<String>)> = Vec::new();
    for finding in findings {
        let rule = format!("[{}]", finding.rule);
        match mistakes.iter_mut().find(|(first, _)| is_same(first, finding)) {
            Some((first, others)) if first.rule != finding.rule && !others.contains(&rule) => {
                others.push(rule)
            }
            Some(_) => {}
            None => mistakes.push((finding, Vec::new())),
        }
    }
    let said = mistakes.iter().map(|(first, others)| match &others[..] {
        [] => first.to_string(),
        others => format!("{first}  also against: {}\n", others.join(", ")),
    });
    said.collect()
}

/// The text for the agent: the enforced findings that have the strictest verdict.
pub fn message(findings: &[Finding]) -> String {
    let verdict = Verdict::of(findings);
    let shown: Vec<_> = findings.iter().filter(|found| found.enforced && found.verdict == verdict).collect();
    let mut message = refusals(shown.iter().copied());
    let mut owners: Vec<_> =
        shown.iter().filter(|found| !found.is_failure()).map(|found| &*found.policy).collect();
    owners.sort_unstable();
    owners.dedup();
    let _ = match (owners.join(" and ").as_str(), verdict) {
        ("", _) => Ok(()),
        (owners, Verdict::Deny) => writeln!(
            message,
            "This is a rule of {owners}, not a fault; the same action through another tool is blocked too."
        ),
        (owners, Verdict::Ask) => {
            writeln!(message, "This is a rule of {owners}: only the user can approve it.")
        }
        (owners, _) => writeln!(message, "This is advice from {owners}; the call goes ahead."),
    };
    if let Some(contact) = shown.iter().find_map(|found| found.contact.as_ref())
        && verdict.stops()
    {
        let _ = writeln!(message, "Help: {contact}");
    }
    if let Some(ticket) = shown.iter().find_map(|found| found.ticket.as_ref()) {
        let _ = writeln!(message, "To ask for an exception, the user can send this whole message: {ticket}.");
    }
    message
}
