//! The checks, one family to a file, and which of them each policy file gets.

pub(super) mod behaviours;
mod budgets;
mod charges;
mod extensions;
mod hpc;
mod jobs;
mod limits;
mod load;
mod login;
mod mods;
mod mounts;
mod remote;
pub(super) mod rules;
mod searches;
mod storage;
mod tamper;
mod trees;
mod unknown;

pub use mounts::{OWN_VARIABLES, named_after, own_directories};
pub(super) use tamper::protected_paths;
pub use tamper::{ClientFiles, Clients};

use super::context::Context;
use super::schema::{Document, Pack, Where};
use super::values::Action::{self, Ask, Deny, Off, Warn};
use super::views::Scope;
use super::{Evaluation, Policy};
use crate::model::effect::{Hazard, Kind, Place};

pub struct Check {
    pub id: &'static str,
    pub default: Action,
    pub fires_on: &'static str,
}

const fn check(id: &'static str, default: Action, fires_on: &'static str) -> Check {
    Check { id, default, fires_on }
}

pub const CHECKS: &[Check] = &[
    check("storage.scan", Deny, "A recursive walk that starts at a guarded directory"),
    check("storage.delete", Deny, "Removing, moving or emptying a guarded directory"),
    check("storage.read-only", Deny, "Writing, moving or removing anything in a read-only tree"),
    check("storage.purge", Deny, "Refreshing the times of a walk's results on purged storage"),
    check("storage.others", Ask, "Removing, moving or changing the mode of another user's directory"),
    check("jobs.required", Deny, "A required field is missing, or an account or partition is not listed"),
    check("jobs.limit", Deny, "A request breaks a `[[jobs.limit]]`"),
    check(
        "jobs.flood",
        Deny,
        "Too many submissions in one call or steps in one job, or submitting without end",
    ),
    check("jobs.poll", Deny, "The same scheduler query, repeated too fast"),
    check("jobs.budget", Deny, "A `[[jobs.budget]]` has no room left"),
    check("jobs.cancel", Ask, "Cancelling or holding by filter and not by job id"),
    check("jobs.ignored", Warn, "A directive that the scheduler would pass over in silence"),
    check("login.compute", Deny, "A forbidden program, or too many processes, on a login node"),
    check("login.load", Deny, "An agent's process has been seen past `max_cpu_time` or `max_memory`"),
    check("login.connect", Ask, "More than 20 new ssh connections to a login node, faster than one in 10 s"),
    check("login.job-script", Warn, "A file with scheduler directives, run directly on a login node"),
    check("unknown.delete", Ask, "A recursive delete whose target cannot be worked out"),
    check("unknown.job", Warn, "A submission whose script, values or count cannot be read"),
    check("unknown.host", Warn, "The first use of a scheduler on a host that no file describes"),
    check("unknown.code", Off, "Code that cannot be read before it runs"),
    check(
        "unknown.syntax",
        Deny,
        "Text that cannot be parsed and names a program or path that a rule covers",
    ),
    check("guard.tamper", Deny, "Switching the guard off, or changing its policy"),
    check("guard.error", Deny, "A failure of the guard itself"),
    check("guard.limit", Deny, "Input past a stated limit"),
];

/// What a file or a pack can describe.
const DESCRIBED: [fn(&Context<'_>); 5] =
    [rules::check, storage::check, jobs::check, budgets::check, login::check];

pub(super) fn run(context: Context<'_>) {
    let file = context.file;
    if context.scope == Scope::Own {
        if context.applies() {
            DESCRIBED.iter().for_each(|check| check(&context));
        }
        Pack::ALL.into_iter().filter(|pack| file.names(*pack)).for_each(|pack| run_pack(&context, pack));
    } else if context.scope == Scope::BuiltIn || file.can_be_base() || context.applies() {
        Pack::UNNAMED.into_iter().for_each(|pack| run_pack(&context, pack));
        unknown::check(&context);
        tamper::check(&context);
    }
}

fn run_pack(context: &Context<'_>, pack: Pack) {
    if pack == Pack::Hpc {
        return hpc::check(context);
    }
    if !context.effects.iter().any(|effect| pack.concerns(effect)) {
        return;
    }
    let context = Context { document: pack.document(), ..*context };
    // On a laptop or in a container, every process is the user's own affair.
    let is_spared = |kind: &Kind| {
        matches!(kind, Kind::Hazard(Hazard::KillByName, _))
            && context.scope != Scope::Own
            && !context.is_in(Where::Login)
    };
    let effects: Vec<_> = context.effects.iter().copied().filter(|effect| !is_spared(&effect.kind)).collect();
    DESCRIBED.iter().for_each(|check| check(&Context { effects: &effects, ..context }));
}

impl Evaluation<'_> {
    /// What the `hpc` pack still holds on this machine: its keys, and the mounts that it guards.
    pub fn left_to_hpc(&self, file: &super::File) -> (Document, std::io::Result<Vec<String>>) {
        let policy: &Policy = self.policy;
        let scope = if file.names(Pack::Hpc) { Scope::Own } else { Scope::BuiltIn };
        let here = Place::default();
        let context = self.context(policy.view(file, scope), &here);
        (hpc::remainder(&context), mounts::uncovered(&context))
    }
}
