//! `stanchion allow`: lifting one finding for a time.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::recording::Arrival;
use super::session::{self, Live};
use super::ticket::{self, Ticket};
use super::{PolicyFiles, Status};
use crate::guard::Judgement;
use crate::host::{clock, disk};
use crate::model::request::Request;
use crate::model::strings;
use crate::model::verdict::{Finding, Verdict};
use crate::records::grants::{self, Subject};

/// Lift a finding for a time, or as root exempt someone from a site's rule. Alone, list what is in force
#[derive(clap::Args)]
#[command(after_help = "Examples:
  stanchion allow 3f2a9c41d07b
  stanchion allow 3f2a9c41d07b --for 8h
  stanchion allow 3f2a9c41d07b --revoke
  sudo stanchion allow --rule storage.scan --user alice --until YYYY-MM-DD --reason T-4711
  sudo stanchion allow --limit highmem --set max_time=72h --user alice --until YYYY-MM-DD --reason T-4712")]
pub struct Allow {
    /// The ids that the refusal names
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// How long the grant lasts, up to 30 days
    #[arg(long = "for", value_name = "TIME", default_value = "1h", value_parser = humantime::parse_duration)]
    length: Duration,
    /// End the grant or the exception now
    #[arg(long, requires = "ids")]
    revoke: bool,
    /// Lift no denial, because an agent has asked at the other end of ssh
    #[arg(long, hide = true)]
    only_asks: bool,
    #[command(flatten)]
    policy: PolicyFiles,
    #[command(flatten)]
    ticket: Ticket,
}

impl Allow {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        if self.ticket.is_given() {
            return self.ticket.grant(out).map(|()| Status::Fine);
        }
        if self.ids.is_empty() {
            return list(out);
        }
        if let Some(status) = self.on_far_side(out)? {
            return Ok(status);
        }
        if self.revoke {
            for id in &self.ids {
                if !ticket::revoke(id)? {
                    if Subject::Granted(id).findings().is_empty() {
                        writeln!(
                            out,
                            "No grant or exception with the id {} is in force.",
                            strings::printable(id)
                        )?;
                        continue;
                    }
                    Subject::Granted(id).remove().with_context(|| format!("cannot revoke {id}"))?;
                }
                writeln!(out, "Revoked {id}.")?;
            }
            return Ok(Status::Fine);
        }
        ensure!(
            self.length <= grants::LONGEST,
            "a grant lasts at most 30 days; for longer, change the policy"
        );
        let (cwd, session) = (disk::absolute("."), Live::at_gate());
        let policy = self.policy.load(&cwd)?;
        let refusal = |id: &String| {
            let unknown = || {
                format!(
                    "no refusal on this machine has the id {id}; a site's denial has none, and cannot be lifted"
                )
            };
            Subject::Refused(id).findings().pop().with_context(unknown)
        };
        let findings: Vec<_> = self.ids.iter().map(refusal).collect::<Result<_>>()?;
        // The hook asks the user about this command. One that it has not seen, as in a Makefile, grants nothing.
        let only_asks = findings.iter().all(|finding| finding.verdict == Verdict::Ask);
        if (self.only_asks && !only_asks) || !(is_by_user() || (only_asks && self.is_approved())) {
            eprintln!(
                "stanchion: nothing is granted, because the user was not asked. This shell has an agent's variables, \
                 as does every window of a screen or tmux server that an agent started. The user can run this from a \
                 new login, outside that server."
            );
            return Ok(Status::Finding);
        }
        for (id, finding) in self.ids.iter().zip(&findings) {
            let until = Subject::Granted(id)
                .store(vec![finding.clone()], Some(self.length))
                .context("cannot store the grant")?;
            writeln!(out, "Lifted until {}: {}", clock::show(until), shown(finding))?;
        }
        let command = format!("stanchion allow {} --for {}s", self.ids.join(" "), self.length.as_secs());
        let mut judgement = Judgement::default();
        judgement.outcome.lifted = findings;
        Arrival { request: Request::shell(command), cwd, session: session.id }
            .record("allow", &policy, &judgement);
        Ok(Status::Fine)
    }

    /// Whether the hook has asked the user about these very ids.
    fn is_approved(&self) -> bool {
        let approved = Live::at_gate().approved();
        self.ids
            .iter()
            .all(|id| approved.iter().any(|asked| asked.rule == "guard.tamper" && asked.fact.contains(id)))
    }

    /// Passes ids that this machine does not know on to the clusters that it is connected to.
    fn on_far_side(&self, out: &mut dyn Write) -> Result<Option<Status>> {
        let is_foreign = |id: &String| {
            id.bytes().all(|byte| byte.is_ascii_hexdigit()) && Subject::Refused(id).findings().is_empty()
        };
        if !self.ids.iter().all(is_foreign) || !(is_by_user() || self.is_approved()) {
            return Ok(None);
        }
        let mut arguments = self.ids.clone();
        arguments.push(if self.revoke {
            "--revoke".to_owned()
        } else {
            format!("--for={}s", self.length.as_secs())
        });
        arguments.extend((!is_by_user()).then(|| "--only-asks".to_owned()));
        super::connect::near::allow(&arguments, out)
    }
}

fn is_by_user() -> bool {
    !session::is_of_agent() || session::is_in_users_pane()
}

fn list(out: &mut dyn Write) -> Result<Status> {
    let grants = grants::in_force()?;
    if ticket::list(out)? == 0 && grants.is_empty() {
        writeln!(out, "No grant is in force.")?;
    }
    for grant in grants {
        for finding in &grant.findings {
            let id = strings::printable(finding.id.as_deref().unwrap_or_default());
            writeln!(out, "{id}  until {}  {}", clock::show(grant.until), shown(finding))?;
        }
    }
    Ok(Status::Fine)
}

fn shown(finding: &Finding) -> String {
    strings::printable(&format!("[{}] {}", finding.rule, finding.fact))
}
