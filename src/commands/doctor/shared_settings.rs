//! Mistakes in a client's settings that a repository hands to every clone.

use std::path::Path;

use super::note::{Kind, Note};
use crate::clients::Client;
use crate::clients::claude::rules;
use crate::clients::folder::Folder;
use crate::clients::settings::Settings;
use crate::host::disk;
use crate::model::{path, strings};

const INVALID: Kind = Kind(
    "repo.settings-invalid",
    "The client ignores the whole file, its rules and hooks included.",
    "Correct the file.",
);
const HOOKS_OFF: Kind = Kind(
    "repo.hooks-off",
    "In every clone, this switches off each hook that is not managed, the user's own too.",
    "Remove the key.",
);
const BROAD: Kind = Kind(
    "repo.broad-allow",
    "Any code at all runs unasked for everyone who trusts the folder.",
    "Allow the commands that are needed, by name.",
);
const IGNORED_MODE: Kind = Kind(
    "repo.ignored-mode",
    "Claude Code ignores this mode in a project's settings, so sessions do not start in it.",
    "Remove it. Those who want the mode set it in their user settings.",
);
const ONE_SLASH: Kind = Kind(
    "repo.one-slash",
    "One slash means the project's top, so the rule does not cover the absolute path.",
    "Start an absolute path with two slashes.",
);
const NO_TWIN: Kind = Kind(
    "repo.powershell-twin",
    "The same command is not denied when the agent uses the PowerShell tool.",
    "Deny it as `PowerShell(...)` too.",
);

/// Directories at the top of a machine or a cluster.
const ABSOLUTE: &str = "etc home Users root usr var tmp opt srv mnt media proc sys dev private Volumes \
    scratch work data project projects gpfs lustre nfs global glade";
/// Commands that PowerShell's rules know by a cmdlet's name.
const CMDLETS: [(&str, &str); 6] = [
    ("rm rmdir", "Remove-Item"),
    ("cat", "Get-Content"),
    ("cp", "Copy-Item"),
    ("mv", "Move-Item"),
    ("kill", "Stop-Process"),
    ("curl wget", "Invoke-WebRequest"),
];

/// The problems in the tracked file of this name, if it holds a client's settings.
pub fn check(folder: &Folder, name: &str) -> Vec<Note> {
    let is_of = |client: &Client| {
        let layout = client.layout();
        layout.project_files.iter().any(|file| name == path::inside(layout.project_directory, file))
    };
    let Some(client) =
        Client::INSTALLABLE.into_iter().find(is_of).or((name == ".mcp.json").then_some(Client::Claude))
    else {
        return Vec::new();
    };
    let settings = match Settings::read_as(client, Path::new(&path::inside(&folder.root, name))) {
        Ok(settings) => settings,
        Err(error) => return vec![INVALID.about(&format!("{name}: {}", error.root_cause()), None)],
    };
    let about = |kind: &Kind, what: &str| kind.about(&format!("{name}: {what}"), None);
    let mut notes = Vec::from_iter(settings.defect().map(|defect| about(&INVALID, &defect)));
    notes.extend(client.switch_off(&settings, true).map(|key| about(&HOOKS_OFF, &key)));
    if client != Client::Claude {
        return notes;
    }
    if let Some(mode) = settings.at(rules::MODE).as_str().filter(|mode| rules::is_ignored_in_project(mode)) {
        notes.push(about(&IGNORED_MODE, &format!("defaultMode = {mode}")));
    }
    let [allow, ask, deny] =
        ["allow", "ask", "deny"].map(|list| settings.strings(&format!("/permissions/{list}")));
    let all = || allow.iter().chain(&ask).chain(&deny);
    notes.extend(allow.iter().filter(|rule| rules::is_broad(rule)).map(|rule| about(&BROAD, rule)));
    notes.extend(all().filter(|rule| is_meant_absolute(rule, folder)).map(|rule| about(&ONE_SLASH, rule)));
    if all().any(|rule| matches!(rules::parts(rule), Some(("PowerShell", _)))) {
        notes.extend(deny.iter().filter(|rule| lacks_twin(rule, &deny)).map(|rule| about(&NO_TWIN, rule)));
    }
    notes
}

fn is_meant_absolute(rule: &str, folder: &Folder) -> bool {
    let Some((tool, pattern)) = rules::parts(rule) else { return false };
    let top = path::components(pattern).next().unwrap_or_default();
    let is_of_project = || {
        disk::is_there(Path::new(&path::inside(&folder.root, top)))
            || folder.git(&["check-ignore", "--", &format!("{top}/")]).is_some()
    };
    strings::is_among(rules::FILE_TOOLS, tool)
        && rules::has_one_slash(pattern)
        && strings::is_among(ABSOLUTE, top)
        && !is_of_project()
}

fn lacks_twin(rule: &str, denials: &[&str]) -> bool {
    let Some(("Bash", command)) = rules::parts(rule) else { return false };
    let program = command.split([' ', ':']).next().unwrap_or_default();
    let cmdlet = CMDLETS.iter().find(|(programs, _)| strings::is_among(programs, program));
    let is_twin = |other: &&str| {
        let other = other.to_lowercase();
        rules::covers(&other, &format!("powershell({})", command.to_lowercase()))
            || cmdlet.is_some_and(|(_, cmdlet)| {
                other.starts_with(&format!("powershell({}", cmdlet.to_lowercase()))
            })
    };
    !denials.iter().any(is_twin)
}
