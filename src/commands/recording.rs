//! Writing a judged call into the audit log, so that each call and each session counts once.

use std::path::PathBuf;

use crate::guard::Judgement;
use crate::model::effect::{Change, Kind};
use crate::model::path;
use crate::model::request::Request;
use crate::model::secrets::{self, Secrets};
use crate::model::verdict::{Finding, Verdict};
use crate::policy::{Outcome, Policy};
use crate::records::audit::{Event, Record, Recording, Syslog};
use crate::records::grants::{self, Subject};

/// Files of one call whose text is looked for in its command.
const MOST_FILES: usize = 32;
/// What the gate's records have in place of a client's name.
pub const GATE: &str = "gate";

/// A call, and where it comes from.
#[derive(Default)]
pub struct Arrival {
    pub request: Request,
    pub cwd: String,
    pub session: Option<String>,
}

impl Arrival {
    pub fn is_probe(&self) -> bool {
        self.session.as_deref() == Some(super::doctor::PROBE_SESSION)
    }

    /// Records a call that has reached the hook, and the start of its session if it is the first.
    pub fn record_at_hook(self, client: &str, policy: &Policy, judgement: &Judgement) {
        let settings = policy.audit();
        if self.is_probe() || (settings.record == Recording::Off && policy.site_fault.is_none()) {
            return;
        }
        // Only a site has use for the count, and everyone else is spared the look-up.
        let is_counted = settings.syslog != Syslog::Off || policy.site_files().next().is_some();
        if is_counted && self.session.as_deref().is_some_and(|id| Subject::Counted(id).mark()) {
            let blank = Record::new(Request::default(), Vec::new(), &Secrets::default());
            Record { event: Some(Event::Session), client: client.to_owned(), ..blank }.store(&settings);
        }
        if self.request.input.command.is_some() {
            let Outcome { lifted, excepted, .. } = &judgement.outcome;
            let all = [&judgement.findings[..], lifted, excepted].concat();
            let latest = Subject::Recorded(self.session.as_deref().unwrap_or_default());
            let may_reach_gate = !all.is_empty() && Verdict::of(&judgement.findings) != Verdict::Deny;
            let _ = if may_reach_gate { latest.store(all, None).map(drop) } else { latest.remove() };
        }
        self.record(client, policy, judgement);
    }

    /// Records the call, if the policy wants it recorded.
    pub fn record(self, client: &str, policy: &Policy, judgement: &Judgement) {
        let (settings, Outcome { lifted, excepted, .. }) = (policy.audit(), &judgement.outcome);
        let is_wanted =
            [&judgement.findings, lifted, excepted].iter().any(|findings| settings.takes(findings));
        if !(is_wanted || policy.site_fault.is_some()) || self.is_probe() {
            return;
        }
        let mut lists = [&judgement.findings, lifted, excepted].map(Vec::clone);
        if client == GATE && lists.iter().any(|list| !list.is_empty()) {
            let recorded = grants::recorded_by_hook(self.session.as_deref());
            // The two word a finding differently. A refusal at the gate is news, whatever the hook has let go ahead.
            let is_news = |found: &Finding| {
                let key =
                    |one: &Finding| (one.rule.clone(), one.limit.clone(), one.policy.clone(), one.verdict);
                !recorded.iter().any(|earlier| key(earlier) == key(found))
            };
            let kept = usize::from(Verdict::of(&judgement.findings).stops());
            lists[kept..].iter_mut().for_each(|list| list.retain(is_news));
            if lists.iter().all(Vec::is_empty) {
                return;
            }
        }
        let (Self { mut request, cwd, session }, [findings, lifted, excepted]) = (self, lists);
        // What else an unknown tool is given is none of the log's business.
        request.input.arguments.retain(|field, _| policy.reads_field(&request.tool, field));
        if settings.record != Recording::All && !needs_written_text(judgement) {
            request.input.drop_content(0);
            request.input.command =
                request.input.command.map(|command| without_idle_texts(command, judgement));
        }
        let secrets = judgement.secrets();
        let record = Record::new(request, findings, &secrets);
        let [cwd, project] = [&cwd, &policy.project].map(|path| secrets.mask_known(path));
        let (client, site_fault) = (client.to_owned(), policy.site_fault.clone());
        Record { client, session, project, cwd, lifted, excepted, site_fault, ..record }.store(&settings);
    }

    /// Records that the call has met a policy which does not load. If the fault is the site's, syslog hears of it.
    pub fn record_outage(self, client: &str, given: &[PathBuf], finding: Finding) {
        let mut policy = Policy::new(Vec::new());
        policy.site_fault = Policy::fault_of_site(given);
        self.record(client, &policy, &vec![finding].into());
    }
}

/// Of all findings, only those about the guard's own settings rest on what is written into a file.
fn needs_written_text(judgement: &Judgement) -> bool {
    let Outcome { lifted, excepted, .. } = &judgement.outcome;
    judgement.findings.iter().chain(lifted).chain(excepted).any(|finding| finding.rule.starts_with("guard."))
}

/// `command` without the here-documents that it only saves to a file.
fn without_idle_texts(mut command: String, judgement: &Judgement) -> String {
    let followed: Vec<_> = judgement.code.iter().filter(|code| ***code != *command).collect();
    let written = judgement.effects.iter().filter_map(|effect| match &effect.kind {
        Kind::Write(target, Change::Content(text)) if text.ends_with('\n') => Some((&target.path, text)),
        _ => None,
    });
    for (file, text) in written.take(MOST_FILES) {
        let shorter = command.replacen(&format!("\n{text}"), &format!("\n{}\n", secrets::MASK), 1);
        let stem = path::base_name(file).split('.').find(|part| !part.is_empty()).unwrap_or_default();
        let is_named_again = shorter.matches(stem).nth(1).is_some();
        // A program may also find the file by itself, as `make` does.
        let is_followed = followed.iter().any(|code| text.contains(code.trim()));
        if !is_named_again && !is_followed {
            command = shorter;
        }
    }
    command
}
