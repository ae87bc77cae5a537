//! Running a program in a real shell whose `PATH` holds only stubs, and comparing its calls with those predicted.
//!
//! A stub records its words and directory. `rec` does no more, `flip` fails unless its first argument is `a`,
//! and `pick` prints a name.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regex::Regex;
use serde::Deserialize;

use super::write_program;

/// Each stub, and what it does after recording.
const STUBS: [(&str, &str); 3] = [("rec", ""), ("flip", r#"[ "$1" = a ]"#), ("pick", "echo picked")];
/// Stubs that go on to the real program, which only prints or starts another stub.
const PASSED_ON: &str =
    "base64 basename bash cat cut dirname env head nice nohup sed seq sort tail timeout tr xargs";

/// A call that a stub recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    argv: Vec<String>,
    directory: String,
}

/// An effect in `explain --json`. Only those of kind `run` have words.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Prediction {
    argv: Vec<String>,
    known: bool,
    directories: Vec<String>,
    times: serde_json::Value,
}

impl Prediction {
    fn covers(&self, call: &Call) -> bool {
        let words_fit = || {
            if self.known { self.argv == call.argv } else { self.pattern().is_match(&call.argv.join("\0")) }
        };
        self.argv[0] == call.argv[0] && self.directories.contains(&call.directory) && words_fit()
    }

    /// The known text must be there, in order. An unknown may be any text, or no word at all.
    fn pattern(&self) -> Regex {
        let unknown = Regex::new(r"\x00?(<[^>]*>|\$\w+|\*)\x00?").unwrap();
        let known: Vec<_> = unknown.split(&self.argv.join("\0")).map(regex::escape).collect();
        Regex::new(&format!("(?s)^{}$", known.join(".*"))).unwrap()
    }
}

pub fn missed(made: &[Call], predicted: &[Prediction]) -> Option<String> {
    let call = made.iter().find(|call| !predicted.iter().any(|prediction| prediction.covers(call)))?;
    let words: Vec<_> = predicted.iter().map(|prediction| &prediction.argv).collect();
    Some(format!("{call:?} is not among {words:?}"))
}

/// Compares the calls one for one. Their order is left out, as a pipeline's stages run at once.
pub fn difference(made: &[Call], predicted: &[Prediction]) -> Option<String> {
    let (mut unpredicted, mut unmade) = (made.to_vec(), Vec::new());
    for prediction in predicted {
        let exact = prediction.known && prediction.directories.len() == 1 && prediction.times == 1;
        match unpredicted.iter().position(|call| exact && prediction.covers(call)) {
            Some(index) => drop(unpredicted.remove(index)),
            None => unmade.push(prediction),
        }
    }
    (!unpredicted.is_empty() || !unmade.is_empty())
        .then(|| format!("only made: {:?}\nonly predicted: {:?}", unpredicted.first(), unmade.first()))
}

/// A throwaway directory that holds the stubs, their records, and the programs' own files.
pub struct Stage {
    pub base: PathBuf,
    _removed_on_drop: tempfile::TempDir,
}

impl Stage {
    pub fn new() -> Self {
        // The usual name starts with a dot, and files in a hidden directory are never read as words.
        let directory = tempfile::Builder::new().prefix("stage").tempdir().unwrap();
        let base = directory.path().canonicalize().unwrap();
        fs::create_dir(base.join("stubs")).unwrap();
        fs::write(base.join("policy.toml"), "version = 1\n").unwrap();
        let passed_on =
            PASSED_ON.split(' ').map(|name| (name, format!(r#"exec '{}' "$@""#, installed(name).display())));
        for (name, then) in passed_on.chain(STUBS.map(|(name, then)| (name, then.to_owned()))) {
            let record = format!(r#"printf '%s\0' "$PWD" $# {name} "$@" >> "$RECORDS/$$""#);
            let script = format!("#!{}\n{record}\n{then}\n", installed("bash").display());
            write_program(&base.join("stubs").join(name), &script);
        }
        Self { base, _removed_on_drop: directory }
    }

    pub fn reset(&self) {
        for used in ["records", "root"].map(|name| self.base.join(name)).iter().filter(|used| used.exists()) {
            fs::remove_dir_all(used).unwrap();
        }
        for directory in ["records", "root/home", "root/sub/deep", "root/other dir"] {
            fs::create_dir_all(self.base.join(directory)).unwrap();
        }
        for file in ["root/sub/a.txt", "root/sub/b.txt"] {
            fs::write(self.base.join(file), "").unwrap();
        }
    }

    fn command(&self, program: &Path) -> Command {
        let paths = [("PATH", "stubs"), ("RECORDS", "records"), ("ROOT", "root"), ("HOME", "root/home")];
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(paths.map(|(name, path)| (name, self.base.join(path))))
            .env("POWERSHELL_TELEMETRY_OPTOUT", "1")
            .env("LC_ALL", "C.UTF-8");
        command.current_dir(self.base.join("root")).stdin(Stdio::null());
        command
    }

    pub fn predict(&self, program: &str) -> Vec<Prediction> {
        #[derive(Deserialize)]
        struct Explanation {
            effects: Vec<Prediction>,
        }
        let mut explain = self.command(Path::new(env!("CARGO_BIN_EXE_stanchion")));
        let output = explain
            .args(["explain", "--json", "--policy", "../policy.toml", "--", program])
            .output()
            .unwrap();
        let Explanation { mut effects } =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?} for\n{program}"));
        let is_stub =
            |name: &String| PASSED_ON.split(' ').chain(STUBS.map(|stub| stub.0)).any(|stub| stub == name);
        effects.retain(|effect| effect.argv.first().is_some_and(is_stub));
        effects
    }

    pub fn run(&self, shell: &str, arguments: &[&str]) -> Vec<Call> {
        self.command(&installed(shell)).args(arguments).output().unwrap();
        let mut calls = Vec::new();
        for file in fs::read_dir(self.base.join("records")).unwrap() {
            let record = fs::read_to_string(file.unwrap().path()).unwrap();
            let mut fields = record.split_terminator('\0').map(str::to_owned);
            while let Some(directory) = fields.next() {
                let arguments: usize = fields.next().unwrap().parse().unwrap();
                calls.push(Call { argv: fields.by_ref().take(1 + arguments).collect(), directory });
            }
        }
        calls
    }
}

fn installed(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found =
        std::env::split_paths(&path).map(|directory| directory.join(name)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("this test needs `{name}` on PATH"))
}
