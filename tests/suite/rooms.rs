//! Each room of `src/` uses only those above it, so that data flows one way.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

const ROOMS: [&str; 8] = ["model", "host", "records", "analysis", "policy", "guard", "clients", "commands"];
/// These stand outside the rooms, and may use them all.
const ENTRANCES: [&str; 3] = ["lib", "main", "fuzz"];

#[test]
fn a_room_uses_only_those_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for file in WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path()) {
        if file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let name = file.strip_prefix(&source).unwrap().with_extension("");
        let module: Vec<_> = name.to_str().unwrap().split('/').filter(|part| *part != "mod").collect();
        if ENTRANCES.contains(&module[0]) {
            continue;
        }
        let own = ROOMS.iter().position(|room| *room == module[0]);
        let own = own.unwrap_or_else(|| panic!("{} is in no room", file.display()));
        for used in rooms_named(&fs::read_to_string(&file).unwrap(), module.len()) {
            if !ROOMS[..=own].contains(&used.as_str()) {
                faults.push(format!("{} uses `{used}`", file.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_way_to_the_top_is_seen() {
    let code =
        "use crate::policy::A;\nuse crate::{a, b};\n// crate::host\nsuper::super::guard::f(super::clients);";
    assert_eq!(rooms_named(code, 2), ["policy", "{", "guard"]);
}

/// What the code of a module `depth` levels down takes from the top of the crate. A group is reported as `{`,
/// since it could hide any room.
fn rooms_named(code: &str, depth: usize) -> Vec<String> {
    let from_top = Regex::new(&format!(r"\b(?:crate::|(?:super::){{{depth},}})(\w+|\{{)")).unwrap();
    let mut named = Vec::new();
    for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
        for found in from_top.captures_iter(line) {
            // In a module of tests, `super` is one level further down than its file.
            if found[0].starts_with("crate") || ROOMS.contains(&&found[1]) {
                named.push(found[1].to_owned());
            }
        }
    }
    named
}
