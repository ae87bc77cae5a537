//! Applying a patch changes the files that it names.

use super::{Invocation, Options, Output};
use crate::model::effect::Change;
use crate::model::program::Role;
use crate::model::{patch, path};

/// `patch`, and `git apply` with the words after its verb.
pub(super) fn apply(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere(super::catalogue::options_of("patch"), call.arguments);
    let is_patch = call.is("patch");
    let (named, diffs) = options.operands.split_at(usize::from(is_patch).min(options.operands.len()));
    let diff = call.input(&diffs.iter().copied().chain(options.values("-i")).collect::<Vec<_>>());
    let diff = (!options.has(Role::Dry)).then(|| call.analysis.contents(&diff).text)?;
    let strip = options.value("-p").and_then(|count| count.parse().ok()).or((!is_patch).then_some(1));
    let headers = diff.lines().zip(diff.lines().skip(1)).filter_map(|(old, new)| {
        let [old, new] = [old.strip_prefix("--- ")?, new.strip_prefix("+++ ")?];
        let file = if new.starts_with("/dev/null") { old } else { new }.split('\t').next()?;
        strip.map_or(Some(path::base_name(file)), |count: usize| {
            file.splitn(count.saturating_add(1), '/').last()
        })
    });
    let named = options.value("-o").or(named.first().copied());
    for file in named.map_or_else(|| headers.collect(), |file| vec![file]) {
        call.write(&path::join(options.value("-d").unwrap_or("."), file), Change::unknown());
    }
    None
}

/// `apply_patch`, which takes a patch in the format of the tool of that name.
pub(super) fn apply_patch(call: &mut Invocation<'_, '_>) -> Output {
    let given = call.arguments.first().cloned().unwrap_or_else(|| call.input(&[]));
    let patch = call.analysis.contents(&given).text;
    for operation in patch::operations(&patch) {
        call.analysis.operate("apply_patch", &operation, call.process);
    }
    None
}
