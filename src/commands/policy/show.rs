//! Everything that is in force, for a person to read.

use super::brief::{left_to_hpc, sentences};
use crate::host::machine::Machine;
use crate::model::effect::Place;
use crate::model::strings;
use crate::policy::schema::Pack;
use crate::policy::values::Action;
use crate::policy::{CHECKS, File, Layer, Policy};

pub fn show(policy: &Policy, machine: &dyn Machine) -> String {
    let mut lines: Vec<_> = policy.files.iter().flat_map(|file| about_file(policy, file, machine)).collect();
    lines.extend(policy.tickets.iter().map(|except| format!("Exception by the site: {}", except.summary())));
    lines.extend(policy.skipped.iter().map(|problem| format!("Skipped: {problem}")));
    lines.extend(policy.flaws.iter().map(|flaw| format!("Warning: {flaw}")));
    lines.push("Checks, with their actions in the base:".to_owned());
    lines.extend(CHECKS.iter().map(|check| {
        let action = policy.base().document.actions.get(check.id).unwrap_or(check.default);
        format!("  {:<18} {action:<5} {}", check.id, check.fires_on)
    }));
    lines.push(format!("\n{}", policy.audit().description()));
    lines.iter().flat_map(|line| line.split('\n')).map(|line| strings::printable(line) + "\n").collect()
}

/// What the packs that need no naming cover on this machine, in a line for each.
pub fn built_in(policy: &Policy, machine: &dyn Machine) -> Vec<String> {
    let base = policy.base();
    if !policy.enforces(base) {
        return vec![format!(
            "none is enforced, because {} has mode = \"observe\"",
            strings::printable(&base.path)
        )];
    }
    let is_on = |id: &&str| base.document.actions.get(id) != Some(Action::Off);
    let rules = |pack: Pack| Vec::from_iter(pack.document().rule.iter().map(|rule| &*rule.id).filter(is_on));
    let (keys, mounts) = left_to_hpc(policy, base, machine);
    let (jobs, login) = (keys.jobs.unwrap_or_default(), keys.login.unwrap_or_default());
    let held = [
        ("max_submissions_per_call", jobs.max_submissions_per_call.is_some()),
        ("min_poll_interval", jobs.min_poll_interval.is_some()),
        ("forbid", login.forbid.is_some()),
        ("max_parallel", login.max_parallel.is_some()),
    ];
    let mounts = mounts.unwrap_or_default();
    let hpc = mounts.iter().map(String::as_str).chain(["jobs.cancel"].into_iter().filter(is_on));
    let hpc = hpc.chain(held.into_iter().filter(|(_, holds)| *holds).map(|(key, _)| key)).collect();
    let line = |(name, covered): (&str, Vec<&str>)| {
        strings::printable(&format!(
            "{name}: {}",
            if covered.is_empty() { "nothing".into() } else { covered.join(", ") }
        ))
    };
    [("core", rules(Pack::Core)), ("hpc", hpc), ("host", rules(Pack::Host))].map(line).into()
}

fn about_file(policy: &Policy, file: &File, machine: &dyn Machine) -> Vec<String> {
    let document = &file.document;
    let name = if file.layer == Layer::Default { "Built in" } else { &file.path };
    let base = if policy.is_base(file) { ", the base" } else { "" };
    let mut lines = vec![format!(
        "{name} {}",
        format!("({:?} layer{base}, mode {:?})", file.layer, document.mode).to_lowercase()
    )];
    let mut note =
        |label: &str, text: String| lines.extend((!text.is_empty()).then(|| format!("  {label}: {text}")));
    note("name", document.name.clone().unwrap_or_default());
    for (label, globs) in [
        ("cluster", &document.hosts.cluster),
        ("login", &document.hosts.login),
        ("compute", &document.hosts.compute),
    ] {
        let here = if Place::default().is_on(globs, machine) { " (matches this machine)" } else { "" };
        note(&format!("{label} hosts"), globs.join(", ") + here);
    }
    document
        .variables
        .iter()
        .for_each(|(name, value)| note("variable", crate::model::secrets::mask(&format!("{name}={value}"))));
    document
        .storage
        .iter()
        .filter(|storage| !storage.aliases.is_empty())
        .for_each(|storage| note("alias", format!("{} = {}", storage.root, storage.aliases.join(", "))));
    document.tool.iter().for_each(|tool| note("tool", tool.name.clone()));
    document.program.iter().for_each(|row| note("program", row.names.to_string()));
    document.wrapper.iter().for_each(|wrapper| note("wrapper", wrapper.name.clone()));
    document.python.iter().for_each(|row| note("python", row.names.to_string()));
    document.actions.0.iter().for_each(|(id, action)| note("action", format!("{id} = {action}")));
    document.except.iter().for_each(|except| note("except", except.summary()));
    lines.extend(sentences(file, document, &|_| true).iter().map(|sentence| format!("  - {sentence}")));
    for pack in policy.packs_of(file) {
        lines.push(format!("  pack {}", pack.name()));
        let mut said = Vec::new();
        if pack == Pack::Hpc {
            let (keys, mounts) = left_to_hpc(policy, file, machine);
            let mounts = mounts.map_or_else(|error| format!("unknown ({error})"), |all| all.join(", "));
            let mounts = if mounts.is_empty() { "none" } else { &mounts };
            said.push(format!("Network mounts that no enforced [[storage]] covers: {mounts}."));
            said.extend(sentences(file, &keys, &|_| true));
        } else {
            said.extend(sentences(file, pack.document(), &|_| true));
        }
        if pack == Pack::Host && !file.names(pack) {
            said.push("No file names this pack, so host.kill holds only on login nodes.".to_owned());
        }
        lines.extend(said.iter().map(|sentence| format!("    - {sentence}")));
    }
    lines.push(String::new());
    lines
}
