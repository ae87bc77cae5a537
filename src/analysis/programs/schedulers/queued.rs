//! Starting a queued job again, and moving it to another queue.

use std::rc::Rc;

use super::draft::Draft;
use super::{cancel, submit};
use crate::analysis::engine::{Items, Scoped};
use crate::analysis::programs::{Invocation, Output};
use crate::model::effect::Times;
use crate::model::job::{Extent, JobRequest};
use crate::model::program::Role;
use crate::model::text::{self, Mark, PartlyKnown};

/// `qresub`, `qrerun` and `brequeue`. For LSF, the id `0` stands for every job that matches.
pub fn again(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    match options.operands.contains(&"0") {
        _ if options.has(Role::Dry) => {}
        true => cancel::record(call, &[], true),
        false => requeue(call, &options.operands),
    }
    None
}

/// Each job in `lists` of ids is a submission. A job that requeues itself ends by it, and so adds none.
pub(super) fn requeue(call: &mut Invocation<'_, '_>, lists: &[&str]) {
    if lists.iter().any(|list| list.holds(Mark::Queued)) {
        return cancel::record(call, lists, false);
    }
    let is_own = |id: &&str| call.analysis.frame.place.job && !text::is_known(id) && !id.holds(Mark::Many);
    let ids = lists.iter().flat_map(|list| list.split(',')).filter(|id| !is_own(id));
    let count = ids.map(|id| text::count(id).unwrap_or(1)).fold(0, u64::saturating_add);
    let job = JobRequest { program: call.name.to_owned(), extent: Extent::Again, ..JobRequest::default() };
    match count {
        0 => {}
        1 => call.analysis.submit(job),
        _ => call.in_round(Times::Exactly(count), Items::Different, |call| call.analysis.submit(job)),
    }
}

/// `qmove` and `bswitch` name the new queue first.
pub fn switch(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    if !options.has(Role::Dry) {
        let (mut draft, queue) = (Draft::default(), options.operands.first()?.split('@').next()?);
        draft.set("--partition", queue, &Rc::from("the command line"));
        submit(call, &[draft], Vec::new(), true);
    }
    None
}
