//! Cancelling jobs, by id or by filter.

use crate::analysis::programs::spec::{Role, Spec, spec};
use crate::analysis::programs::{Invocation, Options, Output};
use crate::model::effect::Kind;
use crate::model::text;

const EVERY_MATCH: &str = "no job id is given, so it takes every job that matches";

pub(super) fn scancel(call: &mut Invocation<'_, '_>) -> Output {
    const SPEC: Spec = spec(
        &[
            (
                Role::Filter,
                "-A|--account= -n|--name|--jobname= -p|--partition= -q|--qos= -R|--reservation= \
    -t|--state= -u|--user= -w|--nodelist= --wckey= --me",
            ),
            (Role::Dry, "--help|--usage|-V|--version"),
        ],
        "~ -M|--clusters= -s|--signal= --sibling=",
    );
    let options = Options::anywhere(SPEC, call.arguments);
    let variables = ["USER", "ACCOUNT", "NAME", "PARTITION", "QOS", "STATE", "WCKEY"];
    let from_environment = |name| call.analysis.exported(call.process, &format!("SCANCEL_{name}")).is_some();
    let filtered = options.has(Role::Filter) || variables.into_iter().any(from_environment);
    if !options.has(Role::Dry) {
        cancel(call, &options.operands, filtered);
    }
    None
}

/// `qdel`, `bkill` and `condor_rm`, where a special operand means every job.
pub(super) fn by_operands(call: &mut Invocation<'_, '_>) -> Output {
    let options =
        Options::anywhere("-u= -q= -J= -m= -g= -s= -t= -W= -app= -constraint= -all|-a", call.arguments);
    let is_everything = |id: &&str| match call.name {
        "bkill" => *id == "0",
        "condor_rm" => id.starts_with(char::is_alphabetic),
        _ => id.eq_ignore_ascii_case("all") || id.contains(['*', text::STAR]),
    };
    match options.operands.iter().any(is_everything) {
        true => cancel(call, &[], true),
        // Without `0`, a filter makes bkill take the newest job alone.
        false => cancel(call, &options.operands, options.has("-u -all -constraint") && !call.is("bkill")),
    }
    None
}

fn cancel(call: &mut Invocation<'_, '_>, ids: &[&str], filtered: bool) {
    let may_vanish = |id: &&str| text::replace_mark(id, text::UNSET, "").is_empty();
    let filter = match ids {
        _ if ids.iter().any(|id| id.contains(text::QUEUED)) => Some("the ids come from a queue listing"),
        [] if filtered => Some(EVERY_MATCH),
        _ if filtered && ids.iter().all(may_vanish) => {
            Some("the id may be empty, and then it takes every job that matches")
        }
        _ => None,
    };
    call.analysis.emit(Kind::Cancel { filter });
}
