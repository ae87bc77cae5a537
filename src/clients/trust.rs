//! Which folder a client takes a directory to belong to, when it looks up whether the user trusts it.

use std::path::Path;

use crate::host::disk;
use crate::host::machine::{ThisMachine, real_path};
use crate::model::{limits, path};

/// The key in a project's entry of `.claude.json`.
pub const CLAUDE_TRUSTED: &str = "hasTrustDialogAccepted";

/// The top of the working tree around `directory`, or outside git `directory` itself.
pub fn working_tree(directory: &str) -> &str {
    let top = Path::new(directory).ancestors().find(|above| disk::is_there(&above.join(".git")));
    top.and_then(Path::to_str).unwrap_or(directory)
}

/// Where `directory` lies in its repository's main checkout, which stands for all linked worktrees.
pub fn in_main_checkout(directory: &str) -> String {
    let tree = working_tree(directory);
    let follow = |from: &str, name: &str| {
        let text = disk::read_text(&Path::new(from).join(name), limits::POLICY).ok()?;
        Some(real_path(&ThisMachine, &path::join(from, text.trim().trim_start_matches("gitdir: "))))
    };
    let shared = follow(tree, ".git").and_then(|own| follow(&own, "commondir"));
    let main = shared.as_deref().and_then(|shared| shared.strip_suffix("/.git"));
    main.map_or_else(|| directory.to_owned(), |main| format!("{main}{}", &directory[tree.len()..]))
}

/// The one entry of `.claude.json` that counts in `directory`. Trust in a directory above it does not.
pub fn claude_project(directory: &str) -> String {
    in_main_checkout(working_tree(directory))
}
