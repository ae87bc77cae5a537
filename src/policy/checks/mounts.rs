//! The `hpc` pack's storage: the network mounts of a machine that no policy describes.

use super::{storage, trees};
use crate::effect::{Effect, Kind};
use crate::machine::{Machine, real_path};
use crate::path;
use crate::policy::scene::Scene;
use crate::policy::schema::{Document, Except, SHALLOW_LEVELS, Storage};
use crate::policy::values::List;

/// Variables in which centres name a directory of the user's own.
const OWN: &str = "HOME SCRATCH PSCRATCH CSCRATCH MYSCRATCH RCAC_SCRATCH CLUSTER_SCRATCH SCRATCH_DIR WORK WORKDIR \
    WRKDIR STOCKYARD PROJECT PROJECTS STORE DATA ARCHIVE VSC_DATA VSC_SCRATCH GROUP_HOME GROUP_SCRATCH";

/// The user's own directories, by the variable that names each.
pub fn own_directories(machine: &dyn Machine) -> Vec<(&'static str, String)> {
    let named = OWN.split_ascii_whitespace().filter_map(|name| Some((name, machine.variable(name)?)));
    let named = named
        .filter(|(_, value)| value.starts_with('/'))
        .map(|(name, value)| (name, path::normalize(&value)));
    named.filter(|(_, directory)| directory != "/").collect()
}

pub fn check(scene: &Scene<'_>) {
    let project = &scene.hearing.policy.project;
    let reaches_far = |effect: &&Effect| match &effect.kind {
        Kind::Walk(target, walk) => target.spellings().any(|path| {
            trees::scanned(path, target, walk).is_some()
                && !trees::is_shallow(path, walk, "/", SHALLOW_LEVELS)
        }),
        kind => matches!(kind, Kind::Delete(..)),
    };
    if !scene.is_local() || !scene.effects.iter().any(reaches_far) {
        return;
    }
    let mounts = scene.machine().network_mounts();
    if mounts.is_empty() {
        return;
    }
    let named = own_directories(scene.machine()).into_iter();
    let own: Vec<_> = named.map(|(_, directory)| real_path(scene.machine(), &directory)).collect();
    let holds = |directory: &str, other: &String| directory != other && path::is_within(other, directory);
    // A variable or a project that lies above the user's directories is no directory of the user's.
    let free = own.iter().chain([project]).filter(|directory| {
        !directory.is_empty()
            && *directory != "/"
            && !own.iter().any(|other| holds(directory, other) && !is_home(scene, directory))
    });
    let except =
        Except { rule: "storage.scan".to_owned(), paths: List(free.cloned().collect()), ..Except::default() };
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
    let document = &Document { storage: storage.collect(), except: vec![except], ..Document::default() };
    storage::check(&Scene { document, ..*scene });
}

fn is_home(scene: &Scene<'_>, directory: &str) -> bool {
    scene.globs(&["~"]).iter().any(|home| home.covers(directory))
}
