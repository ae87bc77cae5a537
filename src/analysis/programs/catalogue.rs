//! Finding the rows that fit a command. The build script has compiled the built-in ones from `catalogue/programs/`.

use std::borrow::Cow;

use super::spec::Spec;
use super::{Handler, Options};
use crate::model::program::{ByRole, Language, Opens, Prints, Role, Row, Runs, Trait, Use, Words};
use crate::model::site::Site;
use crate::model::{path, strings};

include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// A row, and the function that its `code` names.
pub(super) type Entry<'r> = (&'r Row, Option<Handler>);

/// The rows that fit one command, the policy's first.
pub(super) struct Rows<'r>(Vec<Entry<'r>>);

impl<'r> Rows<'r> {
    pub fn fitting(site: &'r Site, program: &str, arguments: &[String]) -> Self {
        let name = path::base_name(program);
        let families = families(name);
        let is_listed = |listed: &str| listed == name || families.iter().any(|family| family == listed);
        let declared = site.programs.iter().filter(|row| row.spellings().any(is_listed));
        let mut entries = Vec::from_iter(declared.map(|row| (row, None)));
        entries.extend(built_in(name).map(|(row, code)| (row, *code)));
        if program.starts_with("./") && !program.ends_with(".sh") {
            entries.extend(listing("./*").map(|(row, code)| (row, *code)));
        }
        entries.extend(listing("*").map(|(row, code)| (row, *code)));
        entries.retain(|(row, _)| fits(row, arguments));
        Self(entries)
    }

    pub fn iter(&self) -> impl Iterator<Item = &'r Row> {
        self.0.iter().map(|(row, _)| *row)
    }

    /// The one that says what the program does with its words.
    pub fn action(&self) -> Option<Entry<'r>> {
        self.0.iter().copied().find(|(row, _)| row.acts())
    }

    pub fn have(&self, wanted: Trait) -> bool {
        self.iter().any(|row| row.is(wanted))
    }
}

/// The built-in rows of a program, whatever its arguments are.
pub(super) fn rows(name: &str) -> impl Iterator<Item = &'static Row> {
    built_in(name).map(|(row, _)| row)
}

/// The options of a program that has code of its own, for other code that reads the same options.
pub(super) fn options_of(name: &str) -> Spec<'static> {
    rows(name).find(|row| row.acts()).map_or(Spec::from(""), Spec::from)
}

/// Every built-in program that has a trait.
pub fn names_with(wanted: Trait) -> impl Iterator<Item = &'static str> {
    ROWS.iter().filter(move |(row, _)| row.is(wanted)).flat_map(|(row, _)| row.names.each())
}

pub fn has_trait(name: &str, wanted: Trait) -> bool {
    rows(name).any(|row| row.is(wanted))
}

fn built_in(name: &str) -> impl Iterator<Item = &'static (Row, Option<Handler>)> + use<> {
    let mut found = numbers(name);
    if found.is_empty() {
        found =
            families(name).iter().map(|family| numbers(family)).find(|all| !all.is_empty()).unwrap_or(&[]);
    }
    found.iter().map(|&number| &ROWS[usize::from(number)])
}

fn listing(name: &str) -> impl Iterator<Item = &'static (Row, Option<Handler>)> {
    numbers(name).iter().map(|&number| &ROWS[usize::from(number)])
}

fn numbers(name: &str) -> &'static [u16] {
    INDEX.binary_search_by_key(&name, |(name, _)| name).map_or(&[], |at| INDEX[at].1)
}

/// The names with a `*` that `name` fits: `python*` for `python3.11`, and `mkfs.*` for `mkfs.ext4`.
fn families(name: &str) -> Vec<String> {
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let mut families = Vec::new();
    if !unversioned.is_empty() && unversioned != name {
        families.push(format!("{unversioned}*"));
    }
    families.extend(name.split_once('.').map(|(stem, _)| format!("{stem}.*")));
    families
}

fn fits(row: &Row, arguments: &[String]) -> bool {
    let is_given = |pattern: &str| arguments.iter().any(|word| matches(pattern, word));
    let holds = |term: &str| match term.strip_prefix('!') {
        Some(absent) => !absent.split('|').any(is_given),
        None => term.split('|').any(is_given),
    };
    row.when.each().all(holds)
        && (row.after.is_empty() || arguments.iter().any(|word| strings::is_among(&row.after, word)))
        && Options::past_verbs(row, arguments)
            .is_some_and(|options| !row.roles.has(Role::Needs) || options.and_the_rest(row).has(Role::Needs))
}

fn matches(pattern: &str, word: &str) -> bool {
    let middle = pattern.trim_matches('*');
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => word.contains(middle),
        (true, false) => word.ends_with(middle),
        (false, true) => word.starts_with(middle),
        (false, false) => word == middle,
    }
}
