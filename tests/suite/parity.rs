//! One program in shell and in Python has the same effects and the same verdict.
//!
//! The table is `tests/data/parity.toml`. Its programs are only text, and are never run.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::common::{SITE, Sandbox};

const IMPORTS: &str = "import glob, itertools, os, shutil, subprocess, time\nfrom pathlib import Path\n";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pair {
    shell: String,
    python: String,
    /// The rules that both must break.
    #[serde(default)]
    rules: BTreeSet<String>,
    /// The languages differ in cost, so they sum a heavy loop up at different rounds. Only its totals must agree.
    #[serde(default)]
    heavy: bool,
}

#[test]
fn both_languages_mean_the_same() {
    let table: BTreeMap<String, Pair> = toml::from_str(include_str!("../data/parity.toml")).unwrap();
    let mut faults = Vec::new();
    for (name, pair) in table {
        let python = format!("python3 - <<'END'\n{IMPORTS}{}\nEND", pair.python);
        let explained = [explain(&pair.shell), explain(&python)];
        let [in_shell, in_python] = explained.each_ref().map(|one| effects(one, pair.heavy));
        if in_shell != in_python || in_shell.is_empty() {
            faults.push(format!("{name}:\n  shell  {in_shell:?}\n  python {in_python:?}"));
        }
        let broken = explained.each_ref().map(rules);
        if broken.iter().any(|rules| *rules != pair.rules) {
            faults.push(format!("{name}: shell and Python break {broken:?}, not {:?}", pair.rules));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn explain(command: &str) -> Value {
    Sandbox::new()
        .run(&["explain", "--json", "--policy", SITE, "--cwd", "/scratch/alice/proj", command])
        .json()
}

fn rules(explanation: &Value) -> BTreeSet<String> {
    let findings = explanation["findings"].as_array().unwrap();
    findings.iter().map(|finding| finding["rule"].as_str().unwrap().to_owned()).collect()
}

/// Each distinct effect, with how often it happens if that is known. Python calls a function where the shell
/// runs a program, so runs and routes are left out, and so is the number of steps in which a file is written.
fn effects(explanation: &Value, is_heavy: bool) -> BTreeMap<String, Option<u64>> {
    let mut counts = BTreeMap::new();
    for effect in explanation["effects"].as_array().unwrap().iter().filter(|effect| effect["kind"] != "run") {
        let mut fields = effect.as_object().unwrap().clone();
        fields.retain(|key, _| !(key == "route" || key == "times" || (is_heavy && key == "path")));
        let count = counts.entry(Value::from(fields).to_string()).or_insert(Some(0));
        if effect["kind"] != "write" {
            *count = count.zip(effect["times"].as_u64()).map(|(so_far, more)| so_far + more);
        }
    }
    counts
}
