//! What git does to files outside its own directory. Its history is the `git` pack's business.

use super::{Invocation, Options, Output};
use crate::host::machine::Entry;
use crate::model::effect::{Change, Hazard, Kind, Removing, Walk};
use crate::model::path;
use crate::model::program::Role;
use crate::model::text::{Mark, PartlyKnown};

pub(super) fn git(call: &mut Invocation<'_, '_>) -> Output {
    let global = super::subcommands::global_options(call.analysis.setting.site, "git", call.arguments);
    let (verb, arguments) = global.rest.split_first()?;
    let process = global.values("-C").fold(call.process.clone(), |process, to| process.in_directory(to));
    let named = global.value("--work-tree").map(str::to_owned);
    let work_tree = named.or_else(|| call.analysis.exported(&process, "GIT_WORK_TREE"));
    // From outside its work tree, git acts on the whole of it.
    let outside =
        work_tree.as_deref().filter(|tree| !path::is_within(&process.absolute("."), &process.absolute(tree)));
    let process = outside.map_or_else(|| process.clone(), |tree| process.in_directory(tree));
    let call = &mut Invocation { analysis: call.analysis, process: &process, ..*call };
    let options = Options::anywhere(call.row, arguments);
    let some_names = || Some(format!("{}\n", Mark::Name));
    match (verb.as_str(), &options.operands[..]) {
        ("rm" | "mv" | "clean", _) if options.has(Role::Dry) => {}
        // A home directory may be a repository of dot files, in which all else is untracked.
        ("clean", [] | ["."])
            if options.has("-d")
                && (work_tree.is_some() || call.analysis.entry_at(&process, ".git").is_some()) =>
        {
            call.delete(&process.absolute(Mark::Found.as_str()), Removing::Files);
        }
        ("add", []) if options.has("-A --all") => call.walk(".", &Walk::default()),
        ("add", paths) if !options.has("-u --update -p --patch") => {
            let trees = paths.iter().filter(|path| path.starts_with('/') || path.ends_with(['/', '.']));
            trees.for_each(|path| call.walk(path, &Walk::default()));
        }
        ("rm", paths) => paths.iter().for_each(|path| call.delete(path, Removing::Files)),
        ("mv", [sources @ .., _]) => sources.iter().for_each(|path| call.delete(path, Removing::Move)),
        ("clone", [url]) => call.write(path::base_name(url).trim_end_matches(".git"), Change::Directory),
        ("clone", [_, directory]) | ("init", [directory]) => call.write(directory, Change::Directory),
        ("init" | "pull" | "merge" | "switch" | "clean", _) => call.write(".", Change::Directory),
        ("checkout", operands)
            if !options.has("-b -B -t -p --orphan --detach --track --patch --ours --theirs") =>
        {
            if let Some(path) = checked_out_path(call, operands) {
                call.analysis
                    .emit(Kind::Hazard(Hazard::DiscardChanges, format!("discard the changes in {path}")));
            }
        }
        ("apply" | "am", _) => {
            return super::diffs::apply(&mut Invocation { arguments, analysis: call.analysis, ..*call });
        }
        ("show", [object]) if object.contains(':') => call.read(object.split_once(':')?.1),
        ("grep", [_, paths @ ..]) if options.has("--no-index") => {
            (if paths.is_empty() { &["."] } else { paths })
                .iter()
                .for_each(|path| call.walk(path, &Walk::reading()));
        }
        ("diff", paths) if options.has("--no-index") => {
            paths.iter().for_each(|path| call.walk(path, &Walk::reading()))
        }
        ("rebase", _) => {
            return call.shell(Options::anywhere("-x|--exec=", arguments).value("-x")?, &process);
        }
        ("bisect", ["run", ..]) => return call.run(&arguments[1..], &process),
        ("submodule", ["foreach", ..]) => {
            let code = Options::leading("", arguments.split(|word| word == "foreach").nth(1)?).rest;
            return call.shell(&code.join(" "), &process.in_directory(Mark::Name.as_str()));
        }
        ("ls-files" | "branch", _) => return some_names(),
        ("rev-parse" | "describe", ["HEAD"] | [])
            if !arguments.iter().any(|word| word.contains("-show") || word.contains("-git")) =>
        {
            return some_names();
        }
        _ if options.has("--name-only") => return some_names(),
        _ => {}
    }
    None
}

/// The path among the operands of `git checkout`. A lone name that is both a branch and a path is the branch.
fn checked_out_path<'o>(call: &mut Invocation<'_, '_>, operands: &[&'o str]) -> Option<&'o str> {
    let last = *operands.last()?;
    if operands.len() > 1 || last.ends_with('/') || last.starts_with("./") || last.has_wildcard() {
        return Some(last);
    }
    call.analysis.entry_at(call.process, last)?;
    let packed = call.analysis.script(call.process, ".git/packed-refs").text;
    let is_branch = ["refs/heads", "refs/remotes/origin", "refs/tags"].into_iter().any(|kind| {
        let name = format!("{kind}/{last}");
        packed.lines().any(|line| line.ends_with(&name))
            || call.analysis.entry_at(call.process, &format!(".git/{name}")) == Some(Entry::File)
    });
    (!is_branch).then_some(last)
}
