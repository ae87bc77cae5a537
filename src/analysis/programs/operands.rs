//! Programs whose row says what they do with each operand: they read, write, walk, copy out or remove it.

use super::walkers::{is_recursive, walk_of};
use super::{Invocation, Options, find, notebooks};
use crate::model::effect::{Change, Permissions, Removing, Walk};
use crate::model::program::{Role, Row, Trait, Use};
use crate::model::selection::Selection;
use crate::model::{strings, text};

/// `options` are those up to the subcommand.
pub(super) fn run<'i>(call: &mut Invocation<'i, '_>, options: Options<'i>) {
    let row = call.row;
    let options = options.and_the_rest(row);
    let options = match row.operands.iter().position(|how| *how == Use::More) {
        Some(at) if at + 1 == row.operands.len() => options,
        Some(_) => options.fitted(row.operands.len() - 1..=usize::MAX),
        None => options.fitted(row.operands.len()..=row.operands.len()),
    };
    let walks = row.operands.iter().any(|how| matches!(how, Use::Walk | Use::Scan));
    if options.has(Role::Dry) || (walks && options.has("--help --version")) {
        return;
    }
    let moved = options.value(Role::Directory).map(|base| call.process.in_directory(base));
    let call =
        &mut Invocation { analysis: call.analysis, process: moved.as_ref().unwrap_or(call.process), ..*call };
    call.option_files(&options);
    let is_local = |path: &str| path.split('/').next().is_some_and(|start| !start.contains(':'));
    let mut paths = paths(row, &options);
    paths.retain(|(path, _)| is_local(path) || !row.is(Trait::Stores));
    paths.iter().for_each(|&(path, how)| look(call, &options, path, how));
    if !options.has(Role::Rehearses) {
        paths.iter().for_each(|&(path, how)| change(call, &options, path, how));
    }
}

/// Each path that the operands, the options or the row's default give, and what is done with it.
fn paths<'a>(row: &'a Row, options: &Options<'a>) -> Vec<(&'a str, Use)> {
    let declared = &row.operands[usize::from(options.has(Role::FirstOperand)).min(row.operands.len() - 1)..];
    let mut parts = declared.splitn(2, |how| *how == Use::More);
    let (first, last) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let repeated = first.iter().chain(first.last().into_iter().cycle());
    let uses = repeated.take(options.operands.len().saturating_sub(last.len())).chain(last);
    let mut paths = Vec::from_iter(options.operands.iter().copied().zip(uses.copied()));

    let on_trees = declared.iter().copied().find(|how| matches!(how, Use::Walk | Use::Scan | Use::Pack));
    let named = [
        (Role::Start, on_trees.unwrap_or(Use::Walk)),
        (Role::Wipes, Use::RemoveTree),
        (Role::Fills, Use::Fill),
    ];
    for (role, how) in named {
        paths.extend(options.values(role).map(|path| (path, how)));
    }
    let by_default = on_trees.unwrap_or(if row.roles.has(Role::Start) { Use::Walk } else { Use::Fill });
    if !row.default.is_empty() && paths.iter().all(|(_, how)| *how != by_default) {
        paths.push((&row.default, by_default));
    }
    paths
}

/// Records what is read or walked, which a rehearsal does too.
fn look(call: &mut Invocation<'_, '_>, options: &Options<'_>, path: &str, how: Use) {
    let walks = match how {
        Use::Read => return call.read(path),
        _ if options.has(Role::Listed) => return,
        Use::Convert => options.has(Role::Recursive),
        Use::Walk | Use::Scan | Use::Pack | Use::Move => is_recursive(call.row, options),
        Use::Remove | Use::RemoveTree if options.has((Role::Rehearses, Role::Matches)) => true,
        _ => return,
    };
    if walks {
        let walk = walk_of(call, options, !matches!(how, Use::Walk | Use::Remove | Use::RemoveTree));
        call.walk(path, &walk);
        if matches!(how, Use::Pack | Use::Move) && !options.has((Role::Include, Role::Filter)) {
            call.analysis.note_copy(call.process, path);
        }
    } else if how != Use::Walk {
        call.read(path);
    }
}

fn change(call: &mut Invocation<'_, '_>, options: &Options<'_>, path: &str, how: Use) {
    let mirrors = options.has(Role::Mirror) && options.value(Role::Mirror) != Some("false");
    if how == Use::Mirror || (mirrors && matches!(how, Use::Write | Use::Fill)) {
        remove_tree(call, options, path, Removing::Tree);
    }
    match how {
        Use::Read if options.has(Role::InPlace) => call.write(path, Change::unknown()),
        Use::Convert if !options.has((Role::Keep, Role::Recursive)) => call.write(path, Change::unknown()),
        Use::Write if options.has(Role::Removes) => call.delete(path, Removing::Files),
        Use::Write if options.value(Role::Size) == Some("0") => call.write(path, Change::Content("".into())),
        Use::Write => call.write(path, Change::unknown()),
        Use::Touch => call.write(path, Change::Times),
        Use::Fill | Use::Mirror => fill(call, options, path),
        Use::Pack if options.has(Role::Moves) => call.delete(path, Removing::Move),
        Use::Move => remove_tree(call, options, path, Removing::Move),
        Use::Remove if !options.has(Role::Recursive) => call.delete(path, Removing::Files),
        Use::Remove | Use::RemoveTree => remove_tree(call, options, path, Removing::Tree),
        Use::RemoveEmpty => call.delete(&text::narrowed(path), Removing::Files),
        Use::Notebook => notebooks::execute(call, path),
        Use::Text | Use::More | Use::Read | Use::Convert | Use::Walk | Use::Scan | Use::Pack => {}
    }
}

fn fill(call: &mut Invocation<'_, '_>, options: &Options<'_>, directory: &str) {
    let is_on = |value: String| strings::is_among("1 true yes on", &value);
    if options.has(Role::Removes) || call.variable(Role::Removes).is_some_and(is_on) {
        call.delete(directory, Removing::Tree);
    }
    call.write(directory, Change::Directory);
    if let Some(mode) = options.value(Role::Mode) {
        call.write(directory, Change::Permissions(Permissions::of_mode(mode)));
    }
}

/// Removes `tree`, or the files in it that the options pick out.
fn remove_tree(call: &mut Invocation<'_, '_>, options: &Options<'_>, tree: &str, how: Removing) {
    let selection = match options.value(Role::Matches) {
        Some(expression) if !matches!(expression, "" | "." | ".*") => {
            Selection { names: vec![ending_of(expression)], ..Selection::default() }
        }
        _ if options.has((Role::Listed, (Role::Include, Role::Filter))) && !options.has(Role::MirrorAll) => {
            let names = options.values(Role::Include).map(text::show).collect();
            Selection { names, only_files: true, ..Selection::default() }
        }
        _ => return call.delete(tree, how),
    };
    let Walk { depth, .. } = walk_of(call, options, false);
    let depth = if options.has(Role::Listed) { Some(1) } else { depth };
    call.delete(&find::results(tree, depth, true, &selection), Removing::Files);
}

/// A glob on the names that a regular expression such as `.*\.core$` selects. Any other may select any name.
fn ending_of(expression: &str) -> String {
    let ending = expression.strip_suffix('$').map(|rest| rest.trim_start_matches(".*").replace("\\.", "."));
    let is_plain = |ending: &String| {
        !ending.is_empty() && ending.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
    };
    ending.filter(is_plain).map_or_else(|| "?*".to_owned(), |ending| format!("*{ending}"))
}
