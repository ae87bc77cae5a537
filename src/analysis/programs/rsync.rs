//! What rsync's filter rules leave of a walk and of a mirror's deletes.

use super::{Given, Options};
use crate::model::program::Role;
use crate::model::text;

/// What the rules come to. The first rule that matches a name decides about it.
#[derive(Default)]
pub(super) struct Rules {
    /// Globs on what is not copied.
    pub excluded: Vec<String>,
    /// Globs on what a mirror does not delete.
    pub spared: Vec<String>,
    /// How many levels are listed, if a rule shuts out all the directories of some level.
    pub depth: Option<u32>,
    /// Only the top level is touched, and in it only what is included by name.
    pub only_named: bool,
}

pub(super) fn rules(options: &Options<'_>) -> Rules {
    let mut rules = Rules::default();
    let deletes_excluded = options.has("--delete-excluded");
    let mut lets_directories_in = false;
    for (kind, glob) in options.given.iter().filter_map(rule) {
        let glob = text::show(glob);
        match kind {
            "-" | "exclude" | "H" | "hide" => {
                if !lets_directories_in && rules.depth.is_none() {
                    rules.depth = level_shut_out(&glob);
                    rules.only_named = rules.depth == Some(1) && !glob.ends_with('/') && !deletes_excluded;
                    rules.only_named &= matches!(kind, "-" | "exclude");
                }
                if matches!(kind, "-" | "exclude") && !deletes_excluded {
                    rules.spared.push(glob.clone());
                }
                rules.excluded.push(glob);
            }
            "P" | "protect" => rules.spared.push(glob),
            "+" | "include" | "S" | "show" => {
                lets_directories_in |=
                    level_shut_out(&glob).is_some() || glob.starts_with('*') && glob.contains('/');
            }
            // Rules from a file may include anything.
            _ => lets_directories_in = true,
        }
    }
    rules
}

/// The kind of rule that an option gives, and its pattern.
fn rule<'a>(given: &Given<'a>) -> Option<(&'a str, &'a str)> {
    match given.value? {
        glob if given.is(Role::Exclude) => Some(("-", glob)),
        glob if given.is(Role::Include) => Some(("+", glob)),
        file if given.is("--include-from") => Some(("merge", file)),
        rule if given.is(Role::Filter) => rule.split_once([' ', '_']),
        _ => None,
    }
}

/// The level, counted from 1, of which `glob` matches every directory: 1 for `*/`, and 2 for `/*/*/`.
fn level_shut_out(glob: &str) -> Option<u32> {
    let names: Vec<_> = glob.trim_matches('/').split('/').collect();
    names.iter().all(|name| matches!(*name, "*" | "**" | "***")).then(|| u32::try_from(names.len()).ok())?
}

/// Where below the destination `-R` puts `source`: its whole path, or what follows a `/./` in it.
pub(super) fn relative_name(source: &str) -> &str {
    source.split_once("/./").map_or(source, |(_, kept)| kept).trim_start_matches('/')
}
