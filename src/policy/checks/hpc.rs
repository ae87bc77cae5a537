//! The `hpc` pack, which yields piece by piece to the files that say better.

use super::{budgets, jobs, login, mounts, remote};
use crate::policy::context::Context;
use crate::policy::schema::{Document, Jobs, Login, Pack, Where};

pub fn check(context: &Context<'_>) {
    if context.effects.iter().any(|effect| Pack::Hpc.concerns(effect)) {
        check_remainder(context);
    }
    mounts::check(context);
    remote::undescribed(context);
}

fn check_remainder(context: &Context<'_>) {
    let document = &remainder(context);
    let context = &Context { document, ..*context };
    jobs::check(context);
    login::check(context);
    // The file that has taken the interval over keeps the ledger.
    if document.jobs.as_ref().is_some_and(|jobs| jobs.min_poll_interval.is_some()) {
        budgets::check(context);
    }
}

/// The pack without the keys that an enforced file sets for this place.
pub fn remainder(context: &Context<'_>) -> Document {
    let pack = Pack::Hpc.document();
    let (Some(jobs), Some(login)) = (&pack.jobs, &pack.login) else { return Document::default() };
    let mut jobs = Jobs {
        max_submissions_per_call: jobs.max_submissions_per_call,
        max_steps: jobs.max_steps,
        min_poll_interval: jobs.min_poll_interval.clone(),
        ..Jobs::default()
    };
    let mut login = Login {
        forbid: login.forbid.clone(),
        max_parallel: login.max_parallel,
        max_cpu_time: login.max_cpu_time.clone(),
        max_memory: login.max_memory,
        ..Login::default()
    };
    for other in context.overriding() {
        if let Some(own) = &other.document.jobs {
            jobs.max_submissions_per_call.take_if(|_| own.max_submissions_per_call.is_some());
            if own.max_steps.is_some() {
                jobs.max_steps = Some(u64::MAX);
            }
            jobs.min_poll_interval.take_if(|_| own.min_poll_interval.is_some());
        }
        if let Some(own) = &other.document.login
            && other.is_in(Where::Login)
        {
            login.max_parallel.take_if(|_| own.max_parallel.is_some());
            login.max_cpu_time.take_if(|_| own.max_cpu_time.is_some());
            login.max_memory.take_if(|_| own.max_memory.is_some());
            login.forbid.take_if(|_| own.forbid.is_some());
        }
    }
    Document { jobs: Some(jobs), login: Some(login), actions: pack.actions.clone(), ..Document::default() }
}
