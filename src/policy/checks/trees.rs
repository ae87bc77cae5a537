//! How far a walk or a delete reaches, for the checks that guard directories.

use crate::host::machine::Machine;
use crate::host::mounts;
use crate::model::effect::{Assumption, Removal, Removing, Target, Walk};
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, wildcard};

/// `path` up to and including its first component with a wildcard.
pub fn first_range(path: &str) -> Option<&str> {
    let wildcard = path.first_wildcard()?;
    Some(&path[..path[wildcard..].find('/').map_or(path.len(), |length| wildcard + length)])
}

/// The directory whose whole tree a walk of `path` lists, if it has one.
pub fn scanned<'p>(path: &'p str, target: &Target, walk: &Walk) -> Option<&'p str> {
    let is_glob = walk.depth == Some(0);
    let only_files = matches!(path.final_mark(), Some(Mark::Star | Mark::All)) && path.selection().only_files;
    if ((target.is_file() || only_files) && !is_glob) || path.holds_any([Mark::Fresh, Mark::Found]) {
        return None;
    }
    Some(path::swept_directory(if is_glob { first_range(path)? } else { path }))
}

/// Whether a walk lists at most `most` levels of the tree at `root`.
pub fn is_shallow(path: &str, walk: &Walk, root: &str, most: u32) -> bool {
    if path.holds(Mark::All) {
        return false;
    }
    let Some(depth) = walk.depth else { return false };
    let root_depth = path::components(root).count();
    let wildcards = path::components(path).skip(root_depth).filter(|name| name.has_wildcard());
    let to_root = root_depth.saturating_sub(path::components(path).count());
    (wildcards.count() + depth as usize).saturating_sub(to_root) <= most as usize
}

/// Whether a walk that starts above `root` stays out of it.
pub fn avoids(start: &str, walk: &Walk, root: &str, machine: &dyn Machine) -> bool {
    if start == root || !path::is_within(root, start) {
        return false;
    }
    let on_the_way = |directory: &str| path::is_within(root, directory) && !path::is_within(start, directory);
    let crosses_mount =
        || start == "/" || machine.network_mounts().iter().flatten().any(|mount| on_the_way(mount));
    let ancestors = std::iter::successors(Some(root), |directory| Some(path::parent(directory)));
    let is_pruned = |directory: &str| {
        let relative = directory[start.len()..].trim_start_matches('/');
        walk.pruned.iter().any(|glob| {
            let glob = glob.trim_start_matches("./").trim_end_matches("/*").trim_end_matches('/');
            let names = [directory, relative, path::base_name(directory)];
            mounts::is_network_type(glob) || names.iter().any(|name| wildcard::matches(glob, name))
        })
    };
    (walk.one_file_system && crosses_mount())
        || ancestors.take_while(|above| on_the_way(above)).any(is_pruned)
}

/// The directory that a delete of `path` removes or empties, if it takes one.
pub fn removed<'p>(path: &'p str, target: &Target, removal: &Removal) -> Option<&'p str> {
    let directory = path::swept_directory(path);
    let takes_directory = directory != path || (removal.how != Removing::Files && !target.is_file());
    (takes_directory && !path.holds(Mark::Fresh)).then_some(directory)
}

/// "this would delete X", with the assumption that would make it so.
pub fn removal_fact(path: &str, removal: &Removal) -> String {
    let directory = path::swept_directory(path);
    let what = match path {
        _ if directory == path => path.to_owned(),
        _ if path.holds(Mark::Found) => format!("files from all over {directory}"),
        _ => format!("everything in {directory}"),
    };
    removal_of(&what, removal)
}

pub fn removal_of(what: &str, removal: &Removal) -> String {
    let verb = if removal.how == Removing::Move { "move" } else { "delete" };
    match &removal.assumption {
        Some(assumption) => format!("if {assumption}, this would {verb} {what}"),
        None => format!("this would {verb} {what}"),
    }
}

/// How to rule out the assumption, if the delete depends on one.
pub fn assumption_fix(removal: &Removal) -> Option<String> {
    removal.assumption.as_ref().map(|assumption| match assumption {
        Assumption::Missing(position) => {
            format!("give the argument, or write it as \"${{{position}:?}}\" so that a missing one stops.")
        }
        Assumption::Empty(name) => {
            format!("set the variable in this same command, or stop if it is empty, as \"${{{name}:?}}\" does in Bash.")
        }
        Assumption::CdFails(_) => "join the `cd` to the delete with `&&`, or give the delete its full path.".to_owned(),
    })
}

/// What to do instead of a removal from shared storage.
pub fn removal_advice(removal: &Removal) -> String {
    let usual = match removal.how {
        Removing::Move => "move only the entries that you mean, by name, or leave this to the user.",
        _ => "remove only the subdirectories that you mean, by name, or leave this to the user.",
    };
    assumption_fix(removal).unwrap_or_else(|| usual.to_owned())
}

/// The directory of which `path` takes all the hidden entries, as `.*`, `.??*` and `.[a-z]*` do.
pub fn emptied_of_hidden(path: &str) -> Option<&str> {
    const TYPICAL: [&str; 4] = [".ssh", ".bashrc", ".config", ".profile"];
    let (name, selection) = (path::base_name(path), path.selection());
    let takes = |hidden: &&str| match name.holds(Mark::Found) {
        true => !selection.names.is_empty() && selection.admits_name(hidden),
        false => name.starts_with('.') && wildcard::expands_to(name, hidden),
    };
    (!text::is_known(name) && TYPICAL.iter().all(takes)).then(|| path::parent(path))
}
