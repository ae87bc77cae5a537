//! The `hpc` pack's storage: the network mounts that no enforced file describes.

use std::collections::BTreeSet;

use super::{storage, trees};
use crate::host::machine::{Entry, Machine, real_path};
use crate::host::mounts;
use crate::model::effect::{Change, Effect, Kind, Presence, Removing};
use crate::model::path;
use crate::model::text::{self, Mark, PartlyKnown};
use crate::policy::context::{Context, Violation};
use crate::policy::glob::PathGlob;
use crate::policy::schema::{Document, Except, SHALLOW_LEVELS, Storage};
use crate::policy::values::{Action, List};

/// Variables in which centres name a directory of the user's own.
pub const OWN_VARIABLES: &str = "HOME SCRATCH PSCRATCH CSCRATCH MYSCRATCH RCAC_SCRATCH CLUSTER_SCRATCH SCRATCH_DIR WORK WORKDIR \
    WRKDIR STOCKYARD PROJECT PROJECTS STORE DATA ARCHIVE VSC_DATA VSC_SCRATCH GROUP_HOME GROUP_SCRATCH";

/// The user's own directories, by the variable that names each.
pub fn own_directories(machine: &dyn Machine) -> Vec<(&'static str, String)> {
    let named =
        OWN_VARIABLES.split_ascii_whitespace().filter_map(|name| Some((name, machine.variable(name)?)));
    let named = named
        .filter(|(_, value)| value.starts_with('/'))
        .map(|(name, value)| (name, path::normalize(&value)));
    named.filter(|(_, directory)| directory != "/").collect()
}

/// The directory named after `user` that `directory` lies in or holds, as far as two look-ups tell.
pub fn named_after(user: &str, directory: &str, machine: &dyn Machine) -> Option<String> {
    let ends = directory.match_indices('/').map(|(end, _)| end).chain([directory.len()]);
    if let Some(own) = ends.map(|end| &directory[..end]).find(|above| path::base_name(above) == user) {
        return Some(own.to_owned());
    }
    let by_initial = format!("{}/{user}", user.chars().next()?);
    let mut below = [user, &by_initial].into_iter().map(|name| path::inside(directory, name));
    below.find(|own| text::is_known(own) && machine.entry(own) == Some(Entry::Directory))
}

/// The network mounts that are left to the pack. Other nodes that ssh reaches from here share them.
pub fn uncovered(context: &Context<'_>) -> std::io::Result<Vec<String>> {
    let mut mounts = context.machine().network_mounts()?;
    for other in context.overriding() {
        for root in other.document.storage.iter().flat_map(Storage::roots) {
            let root = PathGlob::new(&other.expand(root));
            mounts.retain(|mount| !root.covers(mount));
        }
    }
    Ok(mounts)
}

pub fn check(context: &Context<'_>) {
    let far_reaching: Vec<_> = context.effects.iter().copied().filter(|effect| reaches_far(effect)).collect();
    if far_reaching.is_empty() {
        return;
    }
    let mounts = match uncovered(context) {
        Ok(mounts) if mounts.is_empty() => return,
        Ok(mounts) => mounts,
        Err(error) => {
            let fact = format!("{} cannot be read ({error}), so no shared storage is guarded", mounts::TABLE);
            let instead = "tell the user, who can describe the storage in a policy.";
            return context.evaluation.fail("guard.error", &fact, instead, Action::Warn);
        }
    };
    let machine = context.machine();
    let project = real_path(machine, &context.evaluation.policy.project);
    let is_repository = machine.entry(&path::inside(&project, ".git")).is_some();
    let own = owned(context, &far_reaching, &mounts, is_repository.then_some(&project));
    // A variable or a project that lies above the user's directories is no directory of the user's.
    let is_shared = |directory: &String| {
        directory == "/"
            || (own.iter().any(|other| holds(directory, other)) && !is_in_home(context, directory))
    };
    // A container's or a virtual machine's project is a mount of its own. So is the top of a shared file system.
    let is_mount = mounts.contains(&project);
    let is_free = !is_shared(&project) && (is_repository || !is_mount);
    let scannable = own.iter().filter(|directory| !is_shared(directory)).chain(is_free.then_some(&project));
    let exempt =
        |rule: &str, paths| Except { rule: rule.to_owned(), paths: List(paths), ..Except::default() };
    let mut except = vec![exempt("storage.scan", scannable.cloned().collect())];
    if is_free && is_mount && !own.contains(&project) {
        except.push(exempt("storage.delete", vec![project]));
    }
    except.retain(|except| !except.paths.is_empty());
    let storage = mounts.iter().map(|mount| {
        let on_it = own.iter().filter(|directory| holds(mount, directory));
        let guarded = List(on_it.map(|directory| directory[mount.len() + 1..].to_owned()).collect());
        Storage {
            root: mount.clone(),
            guard_scan: guarded.clone(),
            guard_delete: guarded,
            ..Storage::default()
        }
    });
    let document = &Document { storage: storage.collect(), except, ..Document::default() };
    let context = &Context { document, ..*context };
    storage::check(context);
    for mount in mounts.iter().filter(|mount| !own.contains(*mount)) {
        far_reaching.iter().for_each(|effect| check_top_level(context, effect, mount));
    }
}

fn reaches_far(effect: &Effect) -> bool {
    match &effect.kind {
        Kind::Walk(target, walk) => target.spellings().any(|path| {
            trees::scanned(path, target, walk).is_some()
                && !trees::is_shallow(path, walk, "/", SHALLOW_LEVELS)
        }),
        kind => matches!(kind, Kind::Delete(..) | Kind::Write(_, Change::Permissions(_))),
    }
}

/// The directories that variables name, and those on a mount that are named after the user. One inside the home or
/// the `repository` only happens to have that name.
fn owned(
    context: &Context<'_>,
    effects: &[&Effect],
    mounts: &[String],
    repository: Option<&String>,
) -> BTreeSet<String> {
    let machine = context.machine();
    let mut own: BTreeSet<_> =
        own_directories(machine).into_iter().map(|(_, directory)| real_path(machine, &directory)).collect();
    let user = context.expand_variables("$USER");
    let targets = effects.iter().filter_map(|effect| effect.kind.target()).filter(|target| !target.is_file());
    let met = targets.flat_map(|target| target.spellings()).map(|path| match trees::first_range(path) {
        Some(range) => path::parent(range),
        None => path,
    });
    for directory in BTreeSet::from_iter(met.chain([context.evaluation.policy.project.as_str()])) {
        let is_own_affair = |path: &String| {
            is_in_home(context, path) || repository.is_some_and(|repository| holds(repository, path))
        };
        if mounts.iter().any(|mount| path::is_within(directory, mount))
            && !is_own_affair(&directory.to_owned())
        {
            own.extend(named_after(&user, directory, machine).filter(|named| !is_own_affair(named)));
        }
    }
    own
}

/// A mount's top-level directory is often a whole group's, and nothing but the policy could say so.
fn check_top_level(context: &Context<'_>, effect: &Effect, mount: &str) {
    let Kind::Delete(target, removal) = &effect.kind else { return };
    let is_absent = target.presence == Presence::Absent && context.machine().entry(mount).is_some();
    for path in target.spellings().filter(|path| !path.holds(Mark::Found) && !is_absent) {
        let Some(taken) = trees::removed(path, target, removal) else { continue };
        let is_top_level = path::parent(taken) == mount && (text::is_known(taken) || !effect.on_disk);
        if is_top_level && removal.how != Removing::Files {
            let fact = trees::removal_fact(path, removal);
            context.report(Violation {
                rule: "storage.delete",
                fact: format!("{fact}, at the top of the shared storage \"{mount}\""),
                instead: trees::removal_advice(removal),
                effect: Some(effect),
                paths: vec![path.to_owned()],
                usual: Some(Action::Ask),
                ..Violation::default()
            });
        }
    }
}

fn holds(directory: &str, other: &str) -> bool {
    directory != other && path::is_within(other, directory)
}

fn is_in_home(context: &Context<'_>, directory: &str) -> bool {
    context.globs(&["~"]).iter().any(|home| home.covers(directory))
}
