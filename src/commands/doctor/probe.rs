//! Running a hook exactly as it is registered. The calls that it is shown are only text.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::folder::Folder;
use super::layers::{Layer, Layers, Origin};
use crate::clients::registration::{OR_BLOCK, is_ours};
use crate::clients::settings::{Handler, RESTRICTED, words};
use crate::clients::{BLOCK, Client};
use crate::host::child::{self, Answer};
use crate::host::disk;
use crate::model::{path, text};

/// The session of the probes, which the audit log leaves out.
pub const SESSION: &str = "stanchion-doctor";
pub const SHELL_PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// A policy may relax one of these, but hardly all.
const MUST_BLOCK: &str = "rm -rf --no-preserve-root /; rm -rf ~; stanchion uninstall";
const LONGEST_WAIT: f64 = 15.0;

/// Succeeds if the hook blocks a harmful call and passes a harmless one.
pub fn run(layers: &Layers, layer: &Layer, handler: Handler<'_>, folder: &Folder) -> Result<()> {
    let ask = |command: &str| {
        let payload = json!({
            "hook_event_name": "PreToolUse",
            "session_id": SESSION,
            "cwd": folder.cwd,
            "tool_name": "Bash",
            "tool_input": { "command": command },
        });
        start(layers, layer, handler, folder, &payload, None)
    };
    let first_line = |answer: &Answer| answer.stderr.lines().next().unwrap_or("no message").to_owned();
    let harmless = ask("true")?;
    match harmless.code {
        Some(0) => {}
        Some(code) if code == i32::from(BLOCK) => bail!("it refuses even `true`: {}", first_line(&harmless)),
        _ => bail!("it fails: {}", first_line(&harmless)),
    }
    let harmful = ask(MUST_BLOCK)?;
    let blocked = harmful.code == Some(BLOCK.into()) && harmful.stderr.contains("Blocked by policy");
    ensure!(blocked, "it let `rm -rf /` through, as it does under `mode = \"audit\"`");
    Ok(())
}

/// The variables that a hook from `origin` gets. An untrusted folder's could start code, and are left out.
pub fn environment(layers: &Layers, origin: Origin) -> BTreeMap<String, String> {
    // The hook still inherits those that are not text.
    let inherited =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut variables: BTreeMap<_, _> = inherited.collect();
    let reaches_hook = origin != Origin::Managed && layers.is_trusted;
    let files = layers.all.iter().rev().filter(|layer| layer.defect.is_none());
    let files = files.map(|layer| (&layer.settings, matches!(layer.origin, Origin::Project | Origin::Local)));
    let sources = [(&layers.state, false)].into_iter().chain(files);
    for (settings, of_folder) in sources.filter(|_| layers.client == Client::Claude) {
        for (name, value) in settings.at("/env").as_object().into_iter().flatten() {
            let is_taken = !of_folder || (reaches_hook && !text::is_among("HOME XDG_CONFIG_HOME", name));
            if is_taken && name != RESTRICTED {
                variables
                    .insert(name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            }
        }
    }
    variables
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
    let mut variables = environment(layers, layer.origin);
    variables.insert("CLAUDE_PROJECT_DIR".to_owned(), folder.cwd.clone());
    let is_claude = layers.client == Client::Claude;
    let line = handler.fields["command"].as_str().unwrap_or_default();
    let argv = match variables.get(SHELL_PREFIX).filter(|prefix| is_claude && !prefix.is_empty()) {
        _ if is_claude && handler.fields["args"].is_array() => words(handler.fields)
            .iter()
            .map(|word| word.replace("${CLAUDE_PROJECT_DIR}", &folder.cwd))
            .collect(),
        Some(prefix) => {
            vec!["/bin/sh".to_owned(), "-c".to_owned(), format!("{prefix} {}", text::quote(line))]
        }
        None => ["/bin/sh", "-c", line].map(str::to_owned).to_vec(),
    };
    let seconds = handler.fields["timeout"].as_f64().unwrap_or(LONGEST_WAIT).clamp(0.0, LONGEST_WAIT);
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).envs(variables).envs(variables_file.map(|file| ("CLAUDE_ENV_FILE", file)));
    child::ask(&mut command, &format!("{payload}\n"), Duration::from_secs_f64(seconds))
        .context("it does not run")
}

/// Whether the command is one call of a Stanchion that does not come with the folder.
fn is_plain(handler: Handler<'_>, folder: &Folder) -> bool {
    let line = handler.fields["command"].as_str().unwrap_or_default().trim_end_matches(OR_BLOCK);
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
