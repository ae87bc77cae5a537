//! Reading a folder of TOML files, and writing the Rust that is made of them.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;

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

pub fn write(name: &str, code: &str) -> Outcome<()> {
    let folder = std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?;
    fs::write(Path::new(&folder).join(name), code).map_err(|error| format!("{name}: {error}"))
}
