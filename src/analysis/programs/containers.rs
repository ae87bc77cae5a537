//! The directories and variables that container runners pass in.

use super::{Invocation, Options};
use crate::analysis::engine::Process;
use crate::model::program::Role;

/// Makes each directory that is bound known by its name inside the container.
pub(super) fn bind(call: &mut Invocation<'_, '_>, options: &Options<'_>) {
    let names = call.row.variables.of(Role::Bind);
    let mut lists = Vec::from_iter(names.filter_map(|name| call.analysis.exported(call.process, name)));
    lists.extend(options.strings(Role::Bind));
    let mut binds: Vec<_> = lists.iter().flat_map(|list| list.lines()).flat_map(binds_in).collect();
    for given in options.given.iter().filter(|given| given.is(Role::BindPair)) {
        if let [.., outside, inside] = &call.arguments[..call.arguments.len() - given.words_after] {
            binds.push((outside, inside));
        }
    }
    for (outside, inside) in binds {
        call.analysis.bind_mount(call.process, outside, inside);
    }
}

/// The directories outside and inside, from `a:b,c:d:ro` or from `type=bind,source=a,target=b`.
pub(super) fn binds_in(list: &str) -> Vec<(&str, &str)> {
    let fields = || list.split([',', ';']).map(|field| field.trim().trim_matches('"'));
    let field = |keys: &[&str]| {
        fields()
            .filter_map(|field| field.split_once('='))
            .find_map(|(key, to)| keys.contains(&key).then_some(to))
    };
    if let Some(inside) = field(&["destination", "dest", "dst", "target"]) {
        return Vec::from_iter(field(&["source", "src"]).map(|outside| (outside, inside)));
    }
    let pairs = fields().map(|bind| bind.split(':')).filter_map(|mut parts| parts.next().zip(parts.next()));
    pairs.filter(|(outside, inside)| !outside.is_empty() && !inside.is_empty()).collect()
}

/// Gives the command `X` for each variable such as `APPTAINERENV_X`.
pub(super) fn pass_variables(call: &Invocation<'_, '_>, process: &mut Process) {
    for prefix in call.row.variables.of(Role::Set) {
        for (name, _) in call.process.variables.iter() {
            if let Some(inner) = name.strip_prefix(prefix)
                && let Some(value) = call.analysis.exported(call.process, name)
            {
                process.variables.export(inner, &value);
            }
        }
    }
}
