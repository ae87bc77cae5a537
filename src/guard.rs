//! The one path from a call to its findings. The hook, `explain`, `replay` and `[[test]]`s all take it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;

use crate::analysis::{Report, Setting, analyse};
use crate::host::machine::Machine;
use crate::model::call::ToolCall;
use crate::model::effect::{Effect, Kind};
use crate::model::limits::Exceeded;
use crate::model::secrets::Secrets;
use crate::model::site::Site;
use crate::model::strings;
use crate::model::verdict::Finding;
use crate::policy::values::Action;
use crate::policy::{Clients, Evaluation, Outcome, Policy, Session};

const SMALLER_STEPS: &str = "split it into smaller, simpler calls.";

/// A policy, and the circumstances in which it judges.
pub struct Guard<'a> {
    pub policy: &'a Policy,
    pub machine: &'a dyn Machine,
    pub clients: &'a dyn Clients,
    pub session: &'a dyn Session,
    /// See [`Setting::haste`].
    pub haste: u64,
}

#[derive(Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// What else follows from the call, for whoever keeps the session.
    pub outcome: Outcome,
    /// What the call would do, as the base policy sees it.
    pub effects: Vec<Effect>,
    /// Whether the call leaves work running on this machine.
    pub leaves_work: bool,
    /// What later calls need to know if this one runs, by its subject.
    pub notes: BTreeMap<String, String>,
    /// The values that the call gives to a secret's name.
    named_secrets: Secrets,
    all_secrets: OnceCell<Secrets>,
    /// The text of all the code that was followed.
    pub code: Vec<Rc<str>>,
}

impl<'a> Guard<'a> {
    /// For the questions to a policy that are about no call.
    pub fn evaluation(&self) -> Evaluation<'a> {
        Evaluation::new(self.policy, self.machine, self.clients, self.session, "")
    }

    /// Judges a call, or refuses one that could not be read.
    pub fn judge(&self, call: Result<ToolCall>) -> Judgement {
        let judged = call.and_then(|call| Ok(self.judge_call(&*self.policy.with_commands(&call)?)));
        judged.unwrap_or_else(|error| self.refuse(&error).into())
    }

    fn judge_call(&self, call: &ToolCall) -> Judgement {
        let evaluation = Evaluation::new(self.policy, self.machine, self.clients, self.session, &call.tool);
        let guarded_names = &|| evaluation.guarded_names();
        let cores = &|| if self.session.has_gate("rm") { evaluation.cores() } else { None };
        // Files that describe their cluster alike share one analysis.
        let mut reports: Vec<(&Site, Report)> = Vec::new();
        for view in self.policy.views() {
            let site = view.site;
            let index = reports.iter().position(|(analysed, _)| *analysed == site).unwrap_or_else(|| {
                reports.push((
                    site,
                    analyse(
                        call,
                        Setting { site, machine: self.machine, guarded_names, cores, haste: self.haste },
                    ),
                ));
                reports.len() - 1
            });
            let report = &reports[index].1;
            tracing::debug!(policy = view.file.path, effects = report.effects.len(), "judging");
            evaluation.evaluate(view, &report.effects);
            if let Some(limit) = report.exceeded {
                evaluation.fail("guard.limit", &limit.to_string(), SMALLER_STEPS, Action::Deny);
            }
        }
        evaluation.warn_of_flaws();
        let main = reports.iter().position(|(site, _)| *site == self.policy.main_site());
        let Report { effects, secrets, code, notes, leaves_work, .. } =
            reports.swap_remove(main.unwrap_or(0)).1;
        let mut outcome = evaluation.finish();
        let mut judgement = Judgement {
            findings: std::mem::take(&mut outcome.findings),
            outcome,
            effects,
            notes,
            leaves_work,
            named_secrets: secrets,
            all_secrets: OnceCell::new(),
            code,
        };
        reports.iter().for_each(|(_, other)| judgement.named_secrets.extend(&other.secrets));
        if !(judgement.findings.is_empty()
            && judgement.outcome.lifted.is_empty()
            && judgement.outcome.excepted.is_empty())
        {
            let secrets = judgement.secrets();
            judgement
                .findings
                .iter_mut()
                .chain(&mut judgement.outcome.lifted)
                .chain(&mut judgement.outcome.excepted)
                .for_each(|finding| finding.mask(&secrets));
        }
        judgement
    }

    fn refuse(&self, error: &anyhow::Error) -> Vec<Finding> {
        let evaluation = self.evaluation();
        match error.downcast_ref::<Exceeded>() {
            Some(limit) => evaluation.fail("guard.limit", &limit.to_string(), SMALLER_STEPS, Action::Deny),
            None => {
                let fact = format!("the hook's input cannot be read: {error:#}");
                let instead = "try the call again. If this repeats, ask the user to run `stanchion doctor`.";
                evaluation.fail("guard.error", &fact, instead, Action::Deny);
            }
        }
        evaluation.finish().findings
    }
}

impl Judgement {
    /// Every credential that the call is seen to hold. It is worked out on demand, since most calls show nothing.
    pub fn secrets(&self) -> Secrets {
        self.all_secrets.get_or_init(|| self.find_secrets()).clone()
    }

    fn find_secrets(&self) -> Secrets {
        let mut secrets = self.named_secrets.clone();
        secrets.extend(crate::host::secrets::of_environment());
        self.code.iter().for_each(|code| secrets.learn(code));
        for effect in &self.effects {
            if let Kind::Run(run) = &effect.kind {
                secrets
                    .learn(&run.argv.iter().map(|word| strings::quote(word)).collect::<Vec<_>>().join(" "));
            } else if let Some(target) = effect.kind.target() {
                secrets.learn_path(&target.path);
            }
        }
        secrets
    }
}

impl From<Vec<Finding>> for Judgement {
    fn from(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }
}
