//! Proof that the gate is live: its handler is run as registered, and a shell must then meet it.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::hooks::Hook;
use super::note::{Kind, Note};
use super::probe;
use crate::clients::GateStart;
use crate::clients::folder::Folder;
use crate::clients::layers::Layers;
use crate::host::{child, disk};
use crate::model::{secrets, strings};
use crate::records::gates::Links;

const OFF: Kind = Kind(
    "gate.off",
    "Jobs that make, Snakemake and other tools submit are neither checked nor counted.",
    "Run `stanchion install` again with the same --client, and for Codex or Gemini CLI in the user's scope. Where the client cannot switch it on, start the client with `stanchion gate --`.",
);
const PATIENCE: Duration = Duration::from_secs(15);
/// Prints what stands first on `PATH`.
const SCRIPT: &str = r#". "$1"; printf '%s\n' "${PATH%%:*}""#;

#[derive(Default, Serialize)]
pub struct Gate {
    pub live: bool,
    /// The programs of this machine that it stands in for.
    pub programs: Vec<String>,
    /// Why it is not live.
    pub off: Option<String>,
}

/// The gate, which is live if it is so for any client, and a risk for each client that goes without it.
pub fn examine(examined: &[&Layers], hooks: &[Hook], folder: &Folder) -> (Gate, Vec<Note>) {
    let gates = Vec::from_iter(examined.iter().map(|layers| of_client(layers, hooks, folder)));
    let risk = |(layers, gate): (&&Layers, &Gate)| {
        let whose = if examined.len() > 1 { format!("{}: ", layers.client.title()) } else { String::new() };
        Some(OFF.about(&(whose + gate.off.as_ref()?), None))
    };
    let risks = examined.iter().zip(&gates).filter_map(risk).collect();
    (gates.into_iter().min_by_key(|gate| !gate.live).unwrap_or_default(), risks)
}

fn of_client(layers: &Layers, hooks: &[Hook], folder: &Folder) -> Gate {
    let mut off = "no settings file with a live hook switches it on".to_owned();
    let script = layers.client.gate_script_in(folder);
    match script.map(|script| met_after(Path::new(&script?))) {
        Some(Ok(programs)) => return Gate { live: true, programs, off: None },
        Some(Err(error)) => off = secrets::shown(&format!("{error:#}"), 400),
        None => {}
    }
    // A hook that only records is run by the client all the same, and so is the gate beside it.
    let is_run = |hook: &Hook| hook.off.as_deref().is_none_or(|reason| reason == probe::LETS_THROUGH);
    let has_live_hook =
        |file: &str| hooks.iter().any(|hook| is_run(hook) && hook.file == strings::printable(file));
    for layer in layers.all.iter().filter(|layer| has_live_hook(&layer.file)) {
        for handler in layer.settings.gates() {
            let start = |file: &Path| {
                let payload = json!({ "hook_event_name": "SessionStart", "session_id": probe::SESSION, "cwd": folder.cwd });
                probe::start(layers, layer, handler, folder, &payload, Some(file))
            };
            match programs(layers.client.gate_start(), start) {
                Ok(programs) => return Gate { live: true, programs, off: None },
                Err(error) => off = secrets::shown(&format!("{error:#}"), 400),
            }
        }
    }
    Gate { live: false, programs: Vec::new(), off: Some(off) }
}

fn programs(
    how: Option<GateStart>,
    start: impl FnOnce(&Path) -> Result<child::Answer>,
) -> Result<Vec<String>> {
    let file = tempfile::NamedTempFile::new()?;
    let started = start(file.path()).context("its handler")?;
    if how == Some(GateStart::Variables)
        && let Ok(printed) = serde_json::from_str::<serde_json::Value>(&started.stdout)
    {
        return met_after(Path::new(printed["variables"]["BASH_ENV"].as_str().unwrap_or_default()));
    }
    ensure!(
        started.code == Some(0) && started.stdout.is_empty(),
        "its handler fails: {}{}",
        started.stdout,
        started.stderr
    );
    met_after(file.path())
}

/// The programs that the gate stands in for in a shell that has read `file`.
fn met_after(file: &Path) -> Result<Vec<String>> {
    let mut bash = Command::new("/bin/bash");
    bash.args(["-c", SCRIPT, "bash"]).arg(file).env(crate::commands::session::VARIABLE, probe::SESSION);
    let shell = child::ask(&mut bash, "", PATIENCE)?;
    let links =
        Links::at(Path::new(shell.stdout.trim_end())).context("a shell does not find it first on PATH")?;
    let mut programs = Vec::new();
    for (name, link) in links.all() {
        ensure!(disk::is_program(&link), "{} leads nowhere", link.display());
        programs.push(strings::printable(&name));
    }
    programs.sort();
    Ok(programs)
}
