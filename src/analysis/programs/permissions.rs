//! Programs that change who may use a file.

use super::walkers::{first_and_paths, is_recursive, walk_of};
use super::{Invocation, Options, Output};
use crate::model::effect::{Change, Permissions};
use crate::model::program::Role;
use crate::model::{strings, text};

pub(super) fn chmod(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let (mode, paths) = first_and_paths(&options);
    // A mode such as `-x` looks like an option.
    let is_mode = |word: &&str| word.strip_prefix('-').is_some_and(|rest| rest.starts_with(['r', 'w', 'x']));
    let mode = mode.or(call.arguments.iter().map(String::as_str).find(is_mode));
    let unknown = Permissions { is_unknown: true, ..Permissions::default() };
    set(call, &options, &paths, mode.map_or(unknown, Permissions::of_mode))
}

pub(super) fn chown(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let (owner, paths) = first_and_paths(&options);
    let name = owner.and_then(|owner| owner.split([':', '.']).next()).unwrap_or_default();
    let user = call.analysis.scalar(&Default::default(), "USER");
    // A number may be the user's own, unless it is root's.
    let is_named = name == "0" || (text::is_known(name) && name.contains(char::is_alphabetic));
    let gives_away = is_named && user.as_deref() != Some(name);
    set(
        call,
        &options,
        &paths,
        Permissions { changes_owner: !name.is_empty(), gives_away, ..Permissions::default() },
    )
}

/// `chgrp` and `chattr`, which leave the owner and the mode alone.
pub(super) fn chgrp(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    set(call, &options, &first_and_paths(&options).1, Permissions::default())
}

pub(super) fn setfacl(call: &mut Invocation<'_, '_>) -> Output {
    // An entry like `o::rwx` or `d:other:rw`.
    let lets_all_write = |entry: &str| {
        let (whom, rights) = entry.trim_start_matches("d:").split_once(':').unwrap_or_default();
        strings::is_among("o other", whom) && rights.contains('w')
    };
    let change = match call.arguments.iter().flat_map(|word| word.split(',')).any(lets_all_write) {
        true => Permissions { added: Permissions::ALL_WRITE, ..Permissions::default() },
        false => Permissions { is_unknown: true, ..Permissions::default() },
    };
    let options = call.options();
    set(call, &options, &first_and_paths(&options).1, change)
}

/// mpiFileUtils takes the mode and the owner as options.
pub(super) fn dchmod(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let mode = options.value(Role::Mode).map(Permissions::of_mode).unwrap_or_default();
    call.option_files(&options);
    set(call, &options, &options.operands, Permissions { changes_owner: options.has("--owner"), ..mode })
}

fn set(call: &mut Invocation<'_, '_>, options: &Options<'_>, paths: &[&str], change: Permissions) -> Output {
    if options.has("--help --version") {
        return None;
    }
    let (recursive, walk) = (is_recursive(call.row, options), walk_of(call, options, false));
    for path in paths {
        if recursive {
            call.walk(path, &walk);
        }
        call.write(path, Change::Permissions(Permissions { recursive, ..change }));
    }
    None
}
