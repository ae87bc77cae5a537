//! Reading a folder of TOML files, and writing the Rust that is made of them.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::{Table, Value};

/// A failure is a message for whoever has edited the files.
pub type Outcome<T> = Result<T, String>;

/// The path and the content of each TOML file directly in `folder`, in the order of their names.
pub fn read<T: DeserializeOwned>(folder: &str) -> Outcome<Vec<(String, T)>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| format!("{folder}: {error}"))? {
        let name = entry.map_err(|error| format!("{folder}: {error}"))?.file_name().display().to_string();
        if name.ends_with(".toml") && !name.starts_with('.') {
            paths.push(format!("{folder}/{name}"));
        }
    }
    paths.sort();
    let parse = |path: String| {
        let source = fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
        let content = toml::from_str(&source).map_err(|error| format!("{path}: {error}"))?;
        Ok((path, content))
    };
    paths.into_iter().map(parse).collect()
}

/// The same for a folder of the catalogue, whose files hold rows of one `kind`. Each must have examples, which only
/// the tests read.
pub fn rows<T: DeserializeOwned>(folder: &str, kind: &str) -> Outcome<Vec<(String, Vec<T>)>> {
    let row = |path: &str, mut row: Table| {
        let names = row.get("names").or(row.get("tools")).and_then(Value::as_str).unwrap_or_default();
        let place = format!("{path}: the row of {names:?}");
        let is_proved =
            ["yes", "no"].map(|key| row.remove(key).is_some_and(|list| list != Value::Array(Vec::new())));
        if is_proved != [true; 2] || row.remove("effect").is_none() {
            return Err(format!("{place} needs an `effect`, with examples under both `yes` and `no`"));
        }
        row.try_into().map_err(|error| format!("{place}: {error}"))
    };
    let family = |(path, mut tables): (String, std::collections::BTreeMap<String, Vec<Table>>)| {
        let (Some(rows), true) = (tables.remove(kind), tables.is_empty()) else {
            return Err(format!("{path}: it must hold [[{kind}]] tables, and no others"));
        };
        let rows = rows.into_iter().map(|table| row(&path, table)).collect::<Outcome<_>>()?;
        Ok((path, rows))
    };
    read(&format!("catalogue/{folder}"))?.into_iter().map(family).collect()
}

/// `RemoveTree` for `remove-tree`. The compiler refuses one that the enum lacks, and names those that it has.
pub fn variant(word: &str) -> String {
    word.split('-')
        .flat_map(|part| part.split_at_checked(1))
        .map(|(first, rest)| first.to_uppercase() + rest)
        .collect()
}

pub fn write(name: &str, code: &str) -> Outcome<()> {
    let folder = std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?;
    fs::write(Path::new(&folder).join(name), code).map_err(|error| format!("{name}: {error}"))
}
