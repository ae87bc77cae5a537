//! Putting the gate first on `PATH`.
//!
//! That happens once, at the start of a command or of a client's call. Nothing is done to keep it there, because
//! whatever could do that would also change how honest programs behave. Lmod keeps it first by a priority of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{job, plain, real};
use crate::analysis::scheduler_programs;
use crate::commands::{project_of, session, watch};
use crate::host::machine::{Machine, ThisMachine};
use crate::host::{disk, names};
use crate::model::strings::quote;
use crate::policy::Policy;
use crate::records::connections::Connection;
use crate::records::gates::{self, Configuration, Links};

/// The directory that the session started in. Its project's policy holds at the gate too.
pub const PROJECT: &str = "STANCHION_PROJECT";
/// What `BASH_ENV` was without the gate. Lmod depends on it.
pub const OWN_BASH_ENV: &str = "STANCHION_BASH_ENV";
pub const LMOD_PRIORITY: &str = "__LMOD_Priority_PATH";
const NAME: &str = "start.sh";
const SCRIPT: &str = include_str!("start.sh");
/// They are behind the gate wherever there is shared storage.
const WALKERS: [&str; 3] = ["du", "find", "rsync"];
/// How long the directories on `PATH` have to say which programs they hold.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn project() -> String {
    ThisMachine.variable(PROJECT).unwrap_or_else(|| project_of(&disk::absolute(".")))
}

/// What is about to start behind the gate.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// Nothing yet: the gate is only being registered or tried.
    Preparation,
    /// A client, whose calls will each start the gate anew.
    Session,
    /// An agent's command, in the process with this id.
    Call(u32),
}

/// The files of all the `gates`, the outermost first, so that an inner one cannot loosen an outer one. With no gate,
/// they are discovered. From here on, the variables of the outermost's session hold.
pub fn policy_behind(gates: &[Links]) -> Result<Policy> {
    let mut lists: Vec<Vec<PathBuf>> = Vec::new();
    for links in gates {
        let Some(gate) = Configuration::of(links)? else { continue };
        let files = gate.policies.iter().map(PathBuf::from).collect();
        if !lists.contains(&files) {
            lists.push(files);
        }
        crate::host::machine::pin(gate.variables);
    }
    let mut policy = Policy::load(lists.first().map_or(&[], Vec::as_slice))?.in_project(&project());
    for files in lists.iter().skip(1) {
        policy.join(Policy::load(files)?.in_project(&project()));
    }
    Ok(policy)
}

/// Makes the links for the programs that are on this process's `PATH`.
fn links(gate: &Configuration, occasion: Occasion) -> Result<Links> {
    // A broken policy is reported by each program that meets the gate, so the links must still be made.
    let policy = Policy::load(&Vec::from_iter(gate.policies.iter().map(PathBuf::from))).ok();
    let mut names: BTreeSet<&str> = policy.iter().flat_map(Policy::gated_programs).collect();
    for name in scheduler_programs().chain(["rm"]) {
        names.insert(name);
    }
    let has_storage = policy.iter().flat_map(|all| &all.files).any(|file| !file.document.storage.is_empty());
    if has_storage || !ThisMachine.network_mounts().is_ok_and(|mounts| mounts.is_empty()) {
        names.extend(WALKERS);
    }
    names.extend(Connection::with_far_side().next().map(|_| "ssh"));
    let found = installed(names.into_iter().map(str::to_owned).collect());
    let built_in = Policy::new(Vec::new());
    let gate = gate.with_variables(policy.as_ref().unwrap_or(&built_in).variables());
    let make = || -> std::io::Result<Links> {
        let links = gate.links(&found)?;
        job::write_scripts(&links, &gate.program, found.keys().map(String::as_str))?;
        plain::prepare(&links, policy.as_ref(), &project())?;
        Ok(links)
    };
    // In a sandbox nothing can be written, and the links that were made before are better than none.
    let links = make().or_else(|error| gate.latest_links().ok_or(error))?;
    if occasion != Occasion::Preparation {
        let shell = if let Occasion::Call(pid) = occasion { Some(pid) } else { None };
        watch::begin(policy.as_ref().unwrap_or(&built_in), &links, shell);
    }
    Ok(links)
}

/// Where `PATH` leads for each of `names` that it has. A directory that hangs is passed over.
fn installed(names: Vec<String>) -> BTreeMap<String, String> {
    let ask = |directory: PathBuf| {
        let (names, (sender, answer)) = (names.clone(), mpsc::channel());
        let search = move || {
            let found =
                |name: &String| Some((name.clone(), names::to_text(real::program_in(&directory, name)?)));
            let _ = sender.send(Vec::from_iter(names.iter().filter_map(found)));
        };
        if std::thread::Builder::new().spawn(search.clone()).is_err() {
            search();
        }
        answer
    };
    let answers: Vec<_> = real::directories().into_iter().map(ask).collect();
    let end = std::time::Instant::now() + PATIENCE;
    let in_time = |answer: &mpsc::Receiver<_>| answer.recv_timeout(end - std::time::Instant::now()).ok();
    // Of two programs with one name, the first on `PATH` is entered last, and stays.
    answers.iter().rev().filter_map(in_time).flatten().collect()
}

fn path_with(links: &Links) -> Result<OsString> {
    let others = disk::search_path().into_iter().filter(|directory| directory.parent() != links.0.parent());
    Ok(std::env::join_paths(std::iter::once(links.0.clone()).chain(others))?)
}

/// This process's `PATH` with `gate` first.
pub fn path(gate: &Configuration, occasion: Occasion) -> Result<OsString> {
    // A client's settings name the script that an earlier release wrote, and so that one is brought up to date.
    if let Some(earlier) = std::env::var_os("BASH_ENV").filter(|file| gates::is_ours(Path::new(file))) {
        let _ = gates::keep(Path::new(&earlier), &script_text(gate));
    }
    path_with(&links(gate, occasion)?)
}

/// What puts a command behind `gate`. If it `starts_calls`, each `bash -c` that it starts takes the lead anew.
pub fn variables(
    gate: &Configuration,
    occasion: Occasion,
    starts_calls: bool,
) -> Result<Vec<(&'static str, OsString)>> {
    let links = links(gate, occasion)?;
    let priorities =
        [Some(format!("{}:-1000", names::to_text(&links.0))), ThisMachine.variable(LMOD_PRIORITY)];
    let priorities = Vec::from_iter(priorities.into_iter().flatten()).join(";");
    let native = |text: &str| names::native(text).as_os_str().to_owned();
    let mut variables = vec![
        ("PATH", path_with(&links)?),
        (PROJECT, native(&project())),
        (LMOD_PRIORITY, native(&priorities)),
    ];
    if let Occasion::Call(_) = occasion {
        variables.push((watch::MARK, native(&watch::mark(&links))));
    }
    if starts_calls {
        variables.push(("BASH_ENV", script(gate)?.into()));
        let own = std::env::var_os("BASH_ENV").filter(|file| !gates::is_ours(Path::new(file)));
        variables.extend(own.map(|file| (OWN_BASH_ENV, file)));
    }
    Ok(variables)
}

/// The same for a plugin, which gives them to each shell of the session `id`. It starts us in the project.
pub fn as_json(gate: &Configuration, id: Option<&str>, occasion: Occasion) -> Result<Value> {
    let mut all = json!({ session::VARIABLE: id.unwrap_or_default() });
    for (name, value) in variables(gate, occasion, true)? {
        all[name] = value.to_str().with_context(|| format!("{name} is not UTF-8 text"))?.into();
    }
    Ok(json!({ "variables": all }))
}

/// The lines for the file that a client's shell reads before each call of the session `id`.
pub fn session_lines(gate: &Configuration, id: Option<&str>, occasion: Occasion) -> Result<OsString> {
    let links = links(gate, occasion)?;
    let script = quote(&names::to_text(script(gate)?));
    let export = |name: &str, value: &str| format!("export {name}={}\n", quote(value));
    let exports = export(PROJECT, &project())
        + &export(watch::MARK, &watch::mark(&links))
        + &id.map(|id| export(session::VARIABLE, id)).unwrap_or_default();
    let lines = format!(
        "\n{exports}if [ -r {script} ]; then . {script}; else echo \"Stanchion's gate has been removed.\" >&2; fi\n"
    );
    Ok(names::native(&lines).as_os_str().to_owned())
}

/// Makes the gate's links and the script that a shell is to read, and says where that is.
pub fn prepare(gate: &Configuration) -> Result<PathBuf> {
    links(gate, Occasion::Preparation)?;
    script(gate)
}

pub fn script_path(gate: &Configuration) -> Result<PathBuf> {
    Ok(gate.directory()?.join(NAME))
}

fn script(gate: &Configuration) -> Result<PathBuf> {
    let file = script_path(gate)?;
    gates::keep(&file, &script_text(gate))?;
    Ok(file)
}

fn script_text(gate: &Configuration) -> String {
    let policies: String = gate.policies.iter().map(|file| format!(" --policy {}", quote(file))).collect();
    SCRIPT.replace("%GATE%", &format!("{} gate{policies}", quote(&gate.program)))
}
