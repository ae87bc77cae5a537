//! The path by which a registration names this program. It must still be there after an upgrade.
//!
//! pipx and `uv tool` keep a link in `~/.local/bin`, and replace what lies behind it. A module has a directory for each
//! version, and may have a link such as `current` beside them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Invocation, Scope};
use crate::clients::registration::MOVING_LINKS;
use crate::host::disk;
use crate::host::machine::{Machine, ThisMachine};

/// Directories whose contents a tool replaces or clears as it likes.
const TOOL_DIRECTORIES: [&str; 4] = ["/pipx/", "/uv/tools/", "/.cache/", "/Cellar/"];

/// This program by a path that stays, if it has one, and otherwise as it was started.
pub fn lasting(scope: Scope) -> Result<String> {
    let own = Invocation::own_program()?;
    if !may_vanish(&own) {
        return Ok(own);
    }
    let home = if scope == Scope::Managed { None } else { ThisMachine.variable("HOME") };
    let mut directories = Vec::from_iter(home.map(|home| Path::new(&home).join(".local/bin")));
    directories.extend(["/usr/local/bin", "/usr/bin"].map(PathBuf::from));
    let in_directories = directories.into_iter().map(|directory| directory.join("stanchion"));
    let beside_version = version_directory(&own).into_iter().flat_map(|version| {
        let below = Path::new(&own).strip_prefix(version).unwrap_or(version);
        MOVING_LINKS.map(|link| version.with_file_name(link).join(below))
    });
    let lasting = beside_version.chain(in_directories).find(|path| disk::is_this_program(path));
    Ok(lasting.map_or_else(|| own.clone(), disk::absolute))
}

/// Whether an upgrade is likely to leave this path behind.
pub fn may_vanish(program: &str) -> bool {
    version_directory(program).is_some()
        || TOOL_DIRECTORIES.iter().any(|directory| program.contains(directory))
}

/// The directory above `program` that is named after this version.
fn version_directory(program: &str) -> Option<&Path> {
    let is_versioned = |name: &std::ffi::OsStr| name.to_string_lossy().contains(env!("CARGO_PKG_VERSION"));
    Path::new(program).ancestors().skip(1).find(|above| above.file_name().is_some_and(is_versioned))
}
