//! A first policy for the cluster that this machine belongs to.

use std::collections::BTreeSet;

use super::facts::Facts;
use super::jobs;
use super::live::Live;
use super::quoting::{listed, quoted};
use super::scheduler::Fields;
use crate::host::machine::real_path;
use crate::model::job::values;
use crate::model::{path, strings};
use crate::policy::{named_after, own_directories};

/// A section of the draft, and a command that it must stop.
#[derive(Default)]
struct Part {
    text: String,
    stops: Vec<(&'static str, String)>,
}

pub fn draft(machine: &dyn Facts) -> String {
    let trial = "# mode = \"audit\"  # Only record this file's findings, for the first week.\n";
    drafted(machine, machine.is_personal(), "apply", trial)
}

/// It starts on trial, and holds nothing of the user who asks.
pub fn draft_for_site(machine: &dyn Facts) -> String {
    let trial = "mode = \"audit\"  # This file's findings are only recorded. To enforce it, remove this line.\n\
        \n[audit]\nsyslog = \"brief\"  # Who met which rule, and no command or path.\n";
    drafted(machine, false, "apply --site", trial)
}

fn drafted(machine: &dyn Facts, is_personal: bool, apply: &str, trial: &str) -> String {
    let (host, live) = (machine.host_name(), &Live::ask(machine, is_personal));
    let name = live.settings.get("ClusterName").map_or(host.as_str(), String::as_str);
    let mut draft = format!(
        "# A draft from `stanchion policy init`. Read it through, then run `stanchion policy {apply}` on it.\n\
         version = 1\nname = {}\n# contact = \"https://example.org/help\"\n\
         # packs = [\"git\", \"secrets\", \"remote-code\"]\n{trial}",
        quoted(name)
    );
    let (text, too_long) = jobs::draft(live, machine.has_program("qconf"));
    let jobs = Part { text, stops: Vec::from_iter(too_long.map(|command| ("jobs.limit", command))) };
    let parts = [
        hosts(&host, &live.partitions),
        variables(machine, is_personal),
        storage(machine),
        jobs,
        login(machine),
    ];
    draft.extend(parts.iter().filter(|part| !part.text.is_empty()).map(|part| format!("\n{}", part.text)));
    for (rule, command) in
        parts.iter().flat_map(|part| &part.stops).chain([&("core.home", "rm -rf ~".to_owned())])
    {
        draft +=
            &format!("\n[[test]]\nexpect = \"deny\"\nrule = \"{rule}\"\ncommands = {}\n", listed([command]));
    }
    draft
        + "\n# Add what your users do every day, so that a later change cannot block it.\n\
           [[test]]\nexpect = \"pass\"\ncommands = [\"make -j 4\", \"squeue --me\", \"scancel 123\"]\n"
}

fn hosts(host: &str, partitions: &[Fields]) -> Part {
    let family = |name: &str| match name.split_once(|c: char| c.is_ascii_digit() || c == '[') {
        Some((stem, _)) if !stem.is_empty() => format!("{stem}[0-9]*"),
        _ => name.to_owned(),
    };
    let lists = partitions.iter().filter_map(|partition| partition.get("Nodes"));
    let names = lists
        .flat_map(|list| list.split(','))
        .filter(|name| name.starts_with(char::is_alphabetic) && *name != "ALL");
    let compute: BTreeSet<_> = names.map(family).collect();
    let own = family(host.split('.').next().unwrap_or(host));
    let login = if compute.contains(&own) { "login*".to_owned() } else { own };
    let text = format!(
        "# Globs on host names. Check that `login` takes in every login node.\n[hosts]\nlogin = {}\ncompute = {}\n",
        listed([login]),
        listed(compute)
    );
    Part { text, ..Part::default() }
}

/// `directory` with the user's name, and an initial-letter level before it, made general.
fn for_any_user(directory: &str, user: &str) -> Option<String> {
    let initial = user.get(..1)?;
    let directory = format!("{directory}/");
    let general = directory
        .replace(&format!("/{initial}/{user}/"), "/${USER:0:1}/$USER/")
        .replace(&format!("/{user}/"), "/$USER/");
    // A numbered level, as in /work/01234/alice, cannot be derived from the name.
    let is_general = general != directory && !path::components(&general).any(is_numbered);
    is_general.then(|| general.trim_end_matches('/').to_owned())
}

fn is_numbered(level: &str) -> bool {
    values::number(level).is_some()
}

/// The tree that holds every user's counterpart of `directory`, for when no mount tells.
fn shared_tree(directory: &str, user: &str) -> String {
    let is_personal = |level: &str| level == user || Some(level) == user.get(..1) || is_numbered(level);
    let shared = path::components(path::parent(directory)).take_while(|level| !is_personal(level));
    format!("/{}", shared.collect::<Vec<_>>().join("/"))
}

fn variables(machine: &dyn Facts, is_personal: bool) -> Part {
    let user = machine.variable("USER").unwrap_or_default();
    let own = own_directories(machine).into_iter().filter(|(_, directory)| directory != "/root");
    let lines: String = own
        .map(|(name, directory)| match for_any_user(&directory, &user) {
            Some(general) => format!("{name} = {}\n", quoted(&general)),
            None if is_personal => format!("{name} = {}\n", quoted(&directory)),
            None => format!("# {name} = {}  # It may differ between users.\n", quoted(&directory)),
        })
        .collect();
    let head = "# What login scripts set. The hook sees neither their exports nor a remote environment.\n[variables]\n";
    Part { text: if lines.is_empty() { lines } else { format!("{head}{lines}") }, ..Part::default() }
}

fn storage(machine: &dyn Facts) -> Part {
    let own = own_directories(machine);
    let real: Vec<_> = own.iter().map(|(_, directory)| real_path(machine, directory)).collect();
    // An automounter mounts each user's directory by itself; the shared tree is the one above.
    let tree_of = |mount: String| if real.contains(&mount) { path::parent(&mount).to_owned() } else { mount };
    let mounts = machine.network_mounts();
    let mut roots: BTreeSet<_> = mounts.iter().flatten().cloned().map(tree_of).collect();
    for ((name, _), directory) in own.iter().zip(&real) {
        if *name != "HOME" && !roots.iter().any(|root| path::is_within(directory, root)) {
            roots.insert(shared_tree(directory, &machine.variable("USER").unwrap_or_default()));
        }
    }
    roots.remove("/");
    let mut part = Part::default();
    for root in &roots {
        let on_it: Vec<_> =
            own.iter().zip(&real).filter(|(_, directory)| path::is_within(directory, root)).collect();
        let depth = |directory: &str| path::components(&directory[root.len()..]).count();
        let named = directory_by_name(root, machine).map(|directory| depth(&directory));
        let deepest =
            on_it.iter().map(|(_, directory)| depth(directory)).min().max(named).unwrap_or(1).max(1);
        let levels = |count: usize| listed((count > 0).then(|| vec!["*"; count].join("/")));
        let is_home = on_it.iter().any(|((name, _), _)| *name == "HOME");
        let aliases: BTreeSet<_> = on_it
            .iter()
            .filter_map(|((_, written), real)| written.strip_suffix(&real[root.len()..]))
            .collect();
        let aliases: Vec<_> =
            aliases.into_iter().filter(|alias| alias != root && !alias.is_empty()).collect();
        let name = on_it.first().map_or(path::base_name(root), |((variable, _), _)| variable).to_lowercase();
        part.text += &format!(
            "[[storage]]\nname = {}\nroot = {}\naliases = {}\n\
             guard_scan = {}  # No recursive walk starts at these directories, or above them.\n\
             guard_delete = {}  # None of these is removed, moved or emptied.\n\
             # purged = true\n# read_only = true\n# scan_message = \"For usage, run the site's quota command.\"\n\n",
            quoted(&name),
            quoted(root),
            listed(aliases),
            levels(deepest - usize::from(is_home)),
            levels(deepest),
        );
        part.stops.push(("storage.scan", format!("du -sh {}", strings::quote(root))));
    }
    part.text.pop();
    if roots.is_empty() {
        part.text = "# No network mount was found. Describe each shared tree like this:\n\
            # [[storage]]\n# root = \"/scratch\"\n# guard_scan = [\"*\"]\n# guard_delete = [\"*\"]\n"
            .to_owned();
    }
    if let Err(error) = mounts {
        part.text.insert_str(
            0,
            &format!("# The mount table cannot be read ({error}), so storage may be missing here.\n"),
        );
    }
    part
}

/// The directory under `root` that is named after the user, as in `/scratch/users/alice`.
fn directory_by_name(root: &str, machine: &dyn Facts) -> Option<String> {
    const MOST_TRIED: usize = 64;
    let (user, here) = (machine.variable("USER")?, real_path(machine, &machine.directory()));
    let below = machine.list(root).into_iter().take(MOST_TRIED).map(|(name, _)| path::inside(root, &name));
    let tried = [root.to_owned(), here].into_iter().chain(below);
    tried
        .filter_map(|directory| named_after(&user, &directory, machine))
        .find(|own| path::is_within(own, root))
}

fn login(machine: &dyn Facts) -> Part {
    let hpc = crate::policy::schema::Pack::Hpc.document().forbidden();
    let text = format!("[login]\nforbid = {}\n", listed(hpc.map(|pattern| &pattern.words)))
        + &super::node::bounds(machine);
    Part { text, ..Part::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_personal_is_drafted_for_everyone() {
        let directories = ["/scratch/alice", "/pscratch/sd/a/alice", "/work/01234/alice/stampede3"];
        assert_eq!(directories.map(|own| shared_tree(own, "alice")), ["/scratch", "/pscratch/sd", "/work"]);
        let general = directories.map(|own| for_any_user(own, "alice").unwrap_or_default());
        assert_eq!(general, ["/scratch/$USER", "/pscratch/sd/${USER:0:1}/$USER", ""]);
    }
}
