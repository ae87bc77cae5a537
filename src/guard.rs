//! The whole path from a call to its findings. The hook, `explain`, `replay` and `[[test]]`s all take it.

use crate::analysis::{Report, analyse};
use crate::call::ToolCall;
use crate::client::payload::Request;
use crate::effect::Effect;
use crate::limits::Exceeded;
use crate::machine::Machine;
use crate::policy::values::Action;
use crate::policy::{Hearing, Policy};
use crate::site::Site;
use crate::verdict::Finding;

pub const SMALLER_STEPS: &str = "split it into smaller, simpler calls.";

pub struct Judgement {
    pub findings: Vec<Finding>,
    /// What the call would do, as the base policy sees it.
    pub effects: Vec<Effect>,
}

impl From<Vec<Finding>> for Judgement {
    fn from(findings: Vec<Finding>) -> Self {
        Self { findings, effects: Vec::new() }
    }
}

/// Judges a call in the client's own terms, which may lack a field.
pub fn hear(policy: &Policy, request: &Request, cwd: &str, machine: &dyn Machine) -> Judgement {
    match request.call(cwd) {
        Ok(call) => judge(policy, &call, machine),
        Err(error) => refuse(policy, &error, machine).into(),
    }
}

pub fn judge(policy: &Policy, call: &ToolCall, machine: &dyn Machine) -> Judgement {
    let hearing = Hearing::new(policy, machine, &call.tool);
    // Files that describe their cluster alike share one analysis.
    let mut reports: Vec<(&Site, Report)> = Vec::new();
    for file in &policy.files {
        let site = policy.site_of(file);
        let index = reports.iter().position(|(analysed, _)| *analysed == site).unwrap_or_else(|| {
            reports.push((site, analyse(call, site, machine)));
            reports.len() - 1
        });
        let report = &reports[index].1;
        tracing::debug!(policy = file.path, effects = report.effects.len(), "judging");
        hearing.hear(file, &report.effects);
        if let Some(limit) = report.exceeded {
            hearing.fail("guard.limit", limit.to_string(), SMALLER_STEPS, Action::Deny);
        }
    }
    if let Some(problem) = &policy.skipped {
        let instead = "tell the user; `stanchion policy check` tests the file.";
        hearing.fail(
            "guard.error",
            format!("the project's policy is skipped: {problem}"),
            instead,
            Action::Warn,
        );
    }
    Judgement { findings: hearing.findings(), effects: reports.swap_remove(0).1.effects }
}

/// The findings for a payload that could not be made into a call.
pub fn refuse(policy: &Policy, error: &anyhow::Error, machine: &dyn Machine) -> Vec<Finding> {
    let hearing = Hearing::new(policy, machine, "");
    match error.downcast_ref::<Exceeded>() {
        Some(limit) => hearing.fail("guard.limit", limit.to_string(), SMALLER_STEPS, Action::Deny),
        None => {
            let instead = "try the call again. If this repeats, ask the user to run `stanchion doctor`.";
            hearing.fail(
                "guard.error",
                format!("the hook's input cannot be read: {error:#}"),
                instead,
                Action::Deny,
            );
        }
    }
    hearing.findings()
}
