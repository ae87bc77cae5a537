//! Writing a judged call into the audit log.

use crate::guard::Judgement;
use crate::model::effect::{Change, Kind};
use crate::model::request::Request;
use crate::model::{path, secrets};
use crate::policy::{Outcome, Policy};
use crate::records::audit::{Record, Recording};

/// Files of one call whose text is looked for in its command.
const MOST_FILES: usize = 32;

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

    /// Records the call, if the policy wants it recorded.
    pub fn record(self, client: &str, policy: &Policy, judgement: &Judgement) {
        let (settings, Outcome { lifted, excepted, .. }) = (policy.audit(), &judgement.outcome);
        if [&judgement.findings, lifted, excepted].iter().any(|findings| settings.takes(findings))
            && !self.is_probe()
        {
            let Self { mut request, cwd, session } = self;
            // What else an unknown tool is given is none of the log's business.
            request.input.arguments.retain(|field, _| policy.reads_field(&request.tool, field));
            if settings.record != Recording::All && !needs_written_text(judgement) {
                request.input.drop_content(0);
                request.input.command =
                    request.input.command.map(|command| without_idle_texts(command, judgement));
            }
            let secrets = judgement.secrets();
            let record = Record::new(request, judgement.findings.clone(), &secrets);
            let [cwd, project] = [&cwd, &policy.project].map(|path| secrets.mask_known(path));
            let (client, lifted) = (client.to_owned(), lifted.clone());
            Record { client, session, project, cwd, lifted, excepted: excepted.clone(), ..record }
                .store(&settings);
        }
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
