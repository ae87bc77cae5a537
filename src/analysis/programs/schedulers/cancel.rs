//! Cancelling and holding jobs, by id or by filter.

use super::condor;
use crate::analysis::programs::{Invocation, Options, Output};
use crate::model::effect::Kind;
use crate::model::program::Role;
use crate::model::text::{Mark, PartlyKnown};

const EVERY_MATCH: &str = "no job id is given, so it takes every job that matches";

/// For a program whose row says which options are filters.
pub fn by_roles(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let filtered = options.has(Role::Filter) || call.variable(Role::Filter).is_some();
    if !options.has(Role::Dry) {
        record(call, &options.operands, filtered);
    }
    None
}

/// In PBS and Grid Engine, a word or a wildcard can stand for every job.
pub fn qdel(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let is_everything =
        |id: &&str| id.eq_ignore_ascii_case("all") || id.contains('*') || id.holds(Mark::Star);
    match options.operands.iter().any(is_everything) {
        true => record(call, &[], true),
        false => record(call, &options.operands, options.has("-u")),
    }
    None
}

/// The id `0` stands for every job that matches. Without it, most filters take the newest job alone.
pub fn bkill(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    match options.operands.contains(&"0") {
        true => record(call, &[], true),
        false => record(call, &options.operands, options.has("-stat")),
    }
    None
}

/// Each argument adds jobs, so an id beside a user's name or a constraint narrows nothing.
pub fn condor_rm(call: &mut Invocation<'_, '_>) -> Output {
    let words = condor::respelt(call.arguments);
    let options = Options::anywhere(call.row, &words);
    let ids = &options.operands;
    match options.has("--all --constraint") || ids.iter().any(|id| id.starts_with(char::is_alphabetic)) {
        _ if options.has("--help --version") => {}
        true => record(call, &[], true),
        false => record(call, ids, false),
    }
    None
}

pub(super) fn record(call: &mut Invocation<'_, '_>, ids: &[&str], filtered: bool) {
    let may_vanish = |id: &&str| id.fill(Mark::Unset, "").is_empty();
    let filter = match ids {
        _ if ids.iter().any(|id| id.holds(Mark::Queued)) => Some("the ids come from a queue listing"),
        [] if filtered => Some(EVERY_MATCH),
        _ if filtered && ids.iter().all(may_vanish) => {
            Some("the id may be empty, and then it takes every job that matches")
        }
        _ => None,
    };
    call.analysis.emit(Kind::Cancel { filter });
}
