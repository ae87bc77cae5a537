//! Running a hook exactly as it is registered. The calls that it is shown are only text.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::clients::BLOCK;
use crate::clients::folder::Folder;
use crate::clients::layers::{Layer, Layers, Origin};
use crate::clients::registration::{is_ours, without_fallback};
use crate::clients::settings::{Handler, words};
use crate::host::child::{self, Answer};
use crate::host::disk;
use crate::model::path;

/// The session of the probes, which the audit log leaves out.
pub const SESSION: &str = "stanchion-doctor";
/// A policy may relax one of these, but hardly all.
const MUST_BLOCK: &str = "rm -rf --no-preserve-root /; rm -rf ~; stanchion uninstall";
pub const REFUSES_ALL: &str = "it refuses even `true`";
pub const LETS_THROUGH: &str = "it let `rm -rf /` through, as it does under `mode = \"observe\"`";
const LONGEST_WAIT: f64 = 15.0;

/// Succeeds if the hook blocks a harmful call and passes a harmless one.
pub fn run(layers: &Layers, layer: &Layer, handler: Handler<'_>, folder: &Folder) -> Result<()> {
    let ask = |command: &str| {
        let payload = layers.client.shell_payload(SESSION, &folder.cwd, command);
        start(layers, layer, handler, folder, &payload, None)
    };
    let first_line = |answer: &Answer| answer.stderr.lines().next().unwrap_or("no message").to_owned();
    let harmless = ask("true")?;
    match harmless.code {
        Some(0) => {}
        Some(code) if code == i32::from(BLOCK) => bail!("{REFUSES_ALL}: {}", first_line(&harmless)),
        _ => bail!("it fails: {}", first_line(&harmless)),
    }
    let harmful = ask(MUST_BLOCK)?;
    let blocked = harmful.code == Some(BLOCK.into()) && harmful.stderr.contains("Blocked by policy");
    ensure!(blocked, LETS_THROUGH);
    Ok(())
}

/// Runs a handler on `payload`. `variables_file` is where a SessionStart handler may set the session's variables.
pub fn start(
    layers: &Layers,
    layer: &Layer,
    handler: Handler<'_>,
    folder: &Folder,
    payload: &Value,
    variables_file: Option<&Path>,
) -> Result<Answer> {
    let is_strangers = matches!(layer.origin, Origin::Project | Origin::Local) && !layers.is_trusted;
    ensure!(
        !is_strangers || is_plain(handler, folder),
        "it was not tried, because it runs this folder's own code and the folder is not trusted"
    );
    let mut variables = layers.environment(layer.origin);
    variables.insert("CLAUDE_PROJECT_DIR".to_owned(), folder.cwd.clone());
    let argv = layers.client.handler_argv(handler, &variables);
    let seconds = handler.seconds().unwrap_or(LONGEST_WAIT).clamp(0.0, LONGEST_WAIT);
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).envs(variables).envs(variables_file.map(|file| ("CLAUDE_ENV_FILE", file)));
    child::ask(&mut command, &format!("{payload}\n"), Duration::from_secs_f64(seconds))
        .context("it does not run")
}

/// Whether the command is one call of a Stanchion that does not come with the folder.
fn is_plain(handler: Handler<'_>, folder: &Folder) -> bool {
    let line = without_fallback(handler.line());
    let [program, subcommand, ..] = &words(handler.fields)[..] else { return false };
    let is_foreign = |file: std::path::PathBuf| {
        let real =
            crate::host::machine::real_path(&crate::host::machine::ThisMachine, &disk::absolute(&file));
        disk::is_this_program(&file) || !path::is_within(&real, &folder.root)
    };
    !line.contains(|c| ";&|<>()$`*?[\n".contains(c))
        && !program.contains(['~', '=', '{'])
        && path::base_name(program).starts_with("stanchion")
        && (subcommand == "hook" || is_ours(handler.fields))
        && disk::which(program).is_none_or(is_foreign)
}
