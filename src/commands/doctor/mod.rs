//! Proof that the hook is live, and what else on this machine steers an agent.

pub mod baseline;
mod command;
mod denials;
mod drift;
mod elsewhere;
mod extensions;
mod gate;
mod hooks;
mod instructions;
pub mod launch;
mod neighbours;
mod note;
mod probe;
pub mod repository;
mod requirements;
mod shared_settings;
pub mod text;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

pub use crate::clients::folder::Folder;
pub use note::Note;
pub use probe::SESSION as PROBE_SESSION;

pub use command::Doctor;

use crate::clients::layers::{LayerSummary, Layers, Origin};
use crate::clients::settings::{CLAUDE_MANAGED, Settings};
use crate::clients::{Client, folder};
use crate::host::disk;
use crate::host::machine::ThisMachine;
use crate::model::{digest, path};
use crate::policy::{self, Policy};
use baseline::Baseline;
use hooks::Hook;

const UNGUARDED: note::Kind = note::Kind(
    "client.unguarded",
    "This client is on this machine without the hook, so nothing that it does is checked.",
    "Run `stanchion install --all`.",
);

#[derive(Serialize)]
pub struct Report {
    version: &'static str,
    /// Whether each client that was examined runs a hook that blocks.
    pub live: bool,
    /// Equal on machines that steer an agent alike.
    fingerprint: String,
    hooks: Vec<Hook>,
    gate: gate::Gate,
    clusters: Vec<elsewhere::Cluster>,
    /// Why a client has no live hook.
    problems: Vec<Note>,
    /// Ways in which the hook could be off, and other advice. They fail nothing.
    risks: Vec<Note>,
    /// Highest precedence first.
    layers: Vec<LayerSummary>,
    policies: Vec<String>,
    /// What each pack that needs no naming still covers.
    built_in: Vec<String>,
    permission_mode: String,
    sandbox: bool,
    tools: BTreeMap<String, Option<String>>,
    pub drift: Vec<Note>,
}

/// Examines `client`, or else each client that has the hook. Claude Code is examined without one too, if it is
/// installed or no other client has one.
pub fn examine(folder: &Folder, client: Option<Client>, baseline: &Baseline, given: &[PathBuf]) -> Report {
    let all = Client::INSTALLABLE.map(|client| client.layers(folder));
    let [claude, codex, ..] = &all;
    let needs_default =
        !all.iter().any(Layers::has_guard) || disk::which(Client::default().layout().name).is_some();
    let is_examined = |layers: &&Layers| match client {
        Some(chosen) => chosen == layers.client,
        None => layers.has_guard() || (layers.client == Client::default() && needs_default),
    };
    let (examined, others): (Vec<_>, Vec<_>) = all.iter().partition(is_examined);
    let mut report = report(folder, &examined, [claude, codex], baseline, given);
    let unguarded = others.iter().filter(|layers| !layers.has_guard() && layers.client.layout().is_present());
    report.risks.extend(unguarded.map(|layers| UNGUARDED.about(layers.client.title(), None)));
    report
}

/// `all` are the clients whose drift is looked for.
fn report(
    folder: &Folder,
    examined: &[&Layers],
    all: [&Layers; 2],
    baseline: &Baseline,
    given: &[PathBuf],
) -> Report {
    let [claude, codex] = all;
    let (mut hooks, mut problems, mut risks) = (Vec::new(), Vec::new(), drift::advice(claude));
    for layers in examined {
        let found = hooks::examine(layers, folder);
        problems.extend(hooks::problems(layers, &found));
        risks.extend(hooks::risks(layers, &found));
        risks.extend(neighbours::risks(layers, folder));
        hooks.extend(found);
    }
    let (gate, ungated) = gate::examine(examined, &hooks, folder);
    if problems.is_empty() {
        risks.extend(ungated);
    }
    let tools = tools::versions(baseline.tools.keys());
    let settings = [drift::of_claude(claude, folder), drift::of_codex(codex, folder)];
    let others = [
        instructions::drift(claude, folder),
        extensions::drift(folder),
        tools::drift(&baseline.tools, &tools),
    ];
    let mut drift: Vec<_> = settings.into_iter().chain(others).flatten().collect();
    drift.sort_by(|a, b| a.key().cmp(&b.key()));
    drift.dedup_by(|a, b| a.key() == b.key());
    drift.iter_mut().for_each(|note| note.allowed = baseline.allows(note));
    let live = hooks.iter().find(|hook| hook.off.is_none()).or(hooks.first());
    let given = if given.is_empty() { live.map_or(given, |hook| &hook.policies) } else { given };
    problems.extend(policy_problems(given));
    let policies = policies(folder, given);
    let further = examined.iter().filter(|layers| all.iter().all(|known| known.client != layers.client));
    let all = Vec::from_iter(all.iter().chain(further));
    let managed =
        all.iter().flat_map(|layers| layers.loaded()).filter(|layer| layer.origin == Origin::Managed);
    let meaning = json!([
        env!("CARGO_PKG_VERSION"),
        hooks.iter().map(|hook| (hook.client, hook.origin, hook.off.is_none())).collect::<Vec<_>>(),
        managed.map(|layer| &layer.settings.value).collect::<Vec<_>>(),
        folder::text_of(&path::inside(CLAUDE_MANAGED, "CLAUDE.md")).as_deref().map(digest::of_text),
        policies.iter().map(|(_, meaning)| meaning).collect::<Vec<_>>(),
        drift.iter().map(|note| (note.key(), &note.digest)).collect::<Vec<_>>(),
        tools,
    ]);
    Report {
        version: env!("CARGO_PKG_VERSION"),
        live: problems.is_empty(),
        fingerprint: digest::of_json(meaning)[..16].to_owned(),
        layers: all.iter().flat_map(|layers| layers.summaries()).collect(),
        policies: policies.into_iter().map(|(name, _)| name).collect(),
        built_in: Policy::load(given)
            .map(|policy| super::policy::show::built_in(&policy, &ThisMachine))
            .unwrap_or_default(),
        permission_mode: claude
            .value("/permissions/defaultMode")
            .as_str()
            .map_or("not set".into(), crate::model::strings::printable),
        sandbox: claude.value("/sandbox/enabled") == true,
        hooks,
        gate,
        clusters: Vec::new(),
        problems,
        risks,
        tools,
        drift,
    }
}

/// What keeps a policy that loads from doing its work. One that does not load fails the hook's probe.
fn policy_problems(given: &[PathBuf]) -> Vec<Note> {
    const FLAWED: note::Kind = note::Kind(
        "policy.flawed",
        "The policy is not in force as it was meant.",
        "Correct or restore the file.",
    );
    let Ok(policy) = Policy::load(given) else { return Vec::new() };
    let mut problems: BTreeSet<_> = policy.flaws.iter().cloned().collect();
    problems.extend(policy.files.iter().flat_map(|file| file.site_problems()));
    problems.iter().map(|problem| FLAWED.about(problem, None)).collect()
}

/// The policy files in force, with what each says. If one is broken, only that is said.
fn policies(folder: &Folder, given: &[PathBuf]) -> Vec<(String, Value)> {
    let files = match Policy::load(given) {
        Ok(policy) => policy.in_project(&folder.cwd).files,
        Err(error) => {
            return vec![(crate::model::secrets::shown(&format!("broken: {error:#}"), 300), Value::Null)];
        }
    };
    let meaning = |path: &str| Settings::read(Path::new(path)).map(|table| table.value).unwrap_or_default();
    let on_disk = files.iter().filter(|file| file.layer != policy::Layer::Default);
    let mut paths: Vec<_> = on_disk.map(|file| file.path.as_str()).collect();
    if files.iter().any(|file| file.layer == policy::Layer::Site) && Path::new(policy::tickets::FILE).exists()
    {
        paths.push(policy::tickets::FILE);
    }
    paths.into_iter().map(|path| (crate::model::strings::printable(path), meaning(path))).collect()
}

impl Report {
    /// Adds what is wrong outside the client.
    fn look_elsewhere(&mut self, may_connect: bool) {
        let (clusters, problems) = elsewhere::clusters(may_connect);
        self.clusters = clusters;
        self.problems.extend(problems);
        self.risks.extend(elsewhere::risks());
        self.live &= self.problems.is_empty();
    }

    /// The mods that would load.
    pub fn mods(&self) -> Vec<Note> {
        self.risks.iter().filter(|risk| risk.id == neighbours::MOD.0).cloned().collect()
    }

    pub fn has_drift(&self) -> bool {
        self.drift.iter().any(|note| !note.allowed)
    }
}
