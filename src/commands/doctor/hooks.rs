//! Each registration of the hook: whether the client would run it, and what could stop it.

use std::path::PathBuf;

use serde::Serialize;

use super::note::{Kind, Note};
use super::probe;
use crate::clients::Client;
use crate::clients::folder::Folder;
use crate::clients::layers::{Defect, Layer, Layers, Origin};
use crate::clients::registration::{holding, without_fallback};
use crate::clients::settings::{Handler, Settings, words};
use crate::host::machine::{Machine, ThisMachine};
use crate::model::{path, secrets, strings};

const MISSING: Kind = Kind(
    "hook.missing",
    "Nothing is blocked.",
    "Run `stanchion install`, with --client for any but Claude Code.",
);
const OFF: Kind = Kind(
    "hook.off",
    "This registration protects nothing.",
    "Remove the cause; `stanchion install` renews the registration itself.",
);
const ONLY_RECORDS: Kind = Kind(
    OFF.0,
    "Calls are not stopped. Under `mode = \"observe\"` that is intended, and they are recorded.",
    "To stop them, take the `mode` line out of the policy, and run `stanchion policy apply` on it.",
);
const BLOCKS_ALL: Kind = Kind(
    OFF.0,
    "Every call is blocked.",
    "Correct what the message names; `stanchion policy check` tests the policy's files.",
);
const NO_START: Kind = Kind("client.refuses", "The client does not start at all.", "Correct the file.");
const UNMANAGED: Kind = Kind(
    "hook.unmanaged",
    "A repository's settings, or an option with which the client is started, can switch it off.",
    "Have an administrator run `stanchion install --scope managed --all`. Claude Code can instead be started with `stanchion launch`.",
);
const WEAK: Kind = Kind(
    "hook.weak",
    "Some calls can go unchecked.",
    "Run `stanchion install` again, with the same --client and --scope.",
);

#[derive(Serialize)]
pub struct Hook {
    pub client: Client,
    #[serde(rename = "scope")]
    pub origin: Origin,
    pub file: String,
    pub command: String,
    /// Why it blocks nothing. Absent if it is live.
    pub off: Option<String>,
    /// The files that it is given with `--policy`.
    #[serde(skip)]
    pub policies: Vec<PathBuf>,
    #[serde(skip)]
    weaknesses: Vec<String>,
}

pub fn examine(layers: &Layers, folder: &Folder) -> Vec<Hook> {
    let registered =
        layers.all.iter().flat_map(|layer| layer.settings.guards().map(move |handler| (layer, handler)));
    let hook = |(layer, handler): (&Layer, Handler<'_>)| {
        let off = (layer
            .defect
            .as_ref()
            .map(|defect| format!("the client ignores its file: {}", defect.reason())))
        .or_else(|| layers.client.skips(layers, layer, handler))
        .or_else(|| cannot_block(handler))
        .or_else(|| probe::run(layers, layer, handler, folder).err().map(|error| format!("{error:#}")));
        let words = words(handler.fields);
        Hook {
            client: layers.client,
            origin: layer.origin,
            file: strings::printable(&layer.file),
            command: secrets::shown(&words.join(" "), 300),
            policies: words
                .windows(2)
                .filter(|pair| pair[0] == "--policy")
                .map(|pair| (&pair[1]).into())
                .collect(),
            off: off.map(|reason| secrets::shown(&reason, 400)),
            weaknesses: [weaknesses(layers, layer, handler), editor_switches(layers.client, folder)].concat(),
        }
    };
    registered.map(hook).collect()
}

/// Empty if the client has a live hook.
pub fn problems(layers: &Layers, hooks: &[Hook]) -> Vec<Note> {
    let fatal = layers.all.iter().filter(|layer| matches!(layer.defect, Some(Defect::Fatal(_))));
    let mut problems: Vec<_> =
        fatal.map(|layer| NO_START.about("a settings file is invalid", Some(&layer.file))).collect();
    if hooks.is_empty() {
        problems.push(
            MISSING.about(
                &format!("no settings file that {} can read has the hook", layers.client.title()),
                None,
            ),
        );
    } else if hooks.iter().all(|hook| hook.off.is_some()) {
        let note = |hook: &Hook| {
            let kind = match hook.off.as_deref()? {
                probe::LETS_THROUGH => ONLY_RECORDS,
                reason if reason.starts_with(probe::REFUSES_ALL) && reason.contains("guard.error") => {
                    BLOCKS_ALL
                }
                _ => OFF,
            };
            Some(kind.about(hook.off.as_ref()?, Some(&hook.file)))
        };
        problems.extend(hooks.iter().filter_map(note));
    }
    problems
}

pub fn risks(layers: &Layers, hooks: &[Hook]) -> Vec<Note> {
    let live = || hooks.iter().filter(|hook| hook.off.is_none());
    let weak =
        live().flat_map(|hook| hook.weaknesses.iter().map(|weakness| WEAK.about(weakness, Some(&hook.file))));
    let is_unmanaged = live().count() > 0 && live().all(|hook| hook.origin != Origin::Managed);
    let subject = format!("{} has no managed hook", layers.client.title());
    weak.chain(is_unmanaged.then(|| UNMANAGED.about(&subject, None))).collect()
}

fn cannot_block(handler: Handler<'_>) -> Option<String> {
    let shell = handler.client.shell_tool();
    let faults = [
        (handler.fields["async"] == true, "it is `async`, and the client does not wait for it"),
        (handler.fields["if"].is_string(), "its `if` filter hides most calls from it"),
        (!handler.matches(shell), &format!("its matcher leaves out {shell}")),
        (
            handler.client.layout().timeout.1 > 1 && handler.seconds().is_some_and(|seconds| seconds < 1.0),
            "its timeout counts as milliseconds here, and the call runs once that has passed",
        ),
    ];
    holding(faults).into_iter().next()
}

fn weaknesses(layers: &Layers, layer: &Layer, handler: Handler<'_>) -> Vec<String> {
    let mut missed = layers.client.analysed_tools();
    missed.retain(|tool| !handler.matches(tool));
    let is_bare = words(handler.fields).first().is_some_and(|program| !program.contains('/'));
    let fails_open = handler.fields["onFailure"] != "block" && handler.fields["failClosed"] != true;
    let faults = [
        (!missed.is_empty(), &*format!("its matcher leaves out {}", missed.join(", "))),
        (
            fails_open && without_fallback(handler.line()) == handler.line(),
            "the call runs if the hook crashes or is missing",
        ),
        (fails_open && layers.client.can_block_on_timeout(), "the call runs if the hook times out"),
        (is_bare, "it is found through PATH, which any settings file can change"),
    ];
    [holding(faults), layers.client.weaknesses(layers, layer, handler)].concat()
}

/// An editor's own settings switch the hook off there, while it stays live in the client's terminal program.
fn editor_switches(client: Client, folder: &Folder) -> Vec<String> {
    let home = ThisMachine.variable("HOME").unwrap_or_default();
    let switch = |pattern: &&str| {
        let file = match pattern.strip_prefix("~/") {
            Some(below) => path::inside(&home, below),
            None => path::inside(&folder.root, pattern.trim_start_matches("**/")),
        };
        let key = client.switch_off(&Settings::read_or_empty(client, &file), false)?;
        Some(format!("the editor does not run it, because of `{key}` in {}", strings::printable(&file)))
    };
    client
        .layout()
        .switch_files
        .iter()
        .filter(|file| file.ends_with("/settings.json"))
        .filter_map(switch)
        .collect()
}
