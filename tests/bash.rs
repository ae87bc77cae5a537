//! Generated programs run in real bash, and every call that they make must have been predicted.
//!
//! `PATH` holds only stubs, which record their words and directory. `STANCHION_SEEDS=FIRST..END`
//! chooses the programs, and `tests/data/bash.grammar` says what they are made of.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regex::Regex;
use serde::Deserialize;

const USUAL_SEEDS: &str = "0..100";
/// Choices in one program, after which each rule takes its first.
const LARGE_ENOUGH: usize = 60;
/// Each stub, and what it does after recording.
const STUBS: [(&str, &str); 3] = [("rec", ""), ("flip", r#"[ "$1" = a ]"#), ("pick", "echo picked")];
/// Stubs that go on to the real program, which only prints or starts another stub.
const PASSED_ON: &str =
    "base64 basename bash cat cut dirname env head nice nohup sed seq sort tail timeout tr xargs";

#[test]
fn every_call_that_bash_makes_is_predicted() {
    let seeds = std::env::var("STANCHION_SEEDS").unwrap_or_else(|_| USUAL_SEEDS.to_owned());
    let (first, end) = seeds.split_once("..").expect("STANCHION_SEEDS is FIRST..END");
    let (grammar, stage) = (grammar(), Stage::new());
    let (mut calls, mut exact, mut failures) = (0, 0, Vec::new());
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut generator =
            Generator { grammar: &grammar, random: fastrand::Rng::with_seed(seed), choices: 0, known: true };
        let program = generator.choose("program");
        stage.reset();
        let (predicted, made) = (stage.predict(&program), stage.run(&program));
        (calls, exact) = (calls + made.len(), exact + usize::from(generator.known));
        let fault = if generator.known { difference(&made, &predicted) } else { missed(&made, &predicted) };
        failures.extend(fault.map(|fault| format!("seed {seed}: {fault}\n{program}\n")));
    }
    println!("seeds {seeds}: {calls} calls recorded, {exact} programs fully known");
    assert!(calls > 0, "no stub ran");
    failures.sort_by_key(String::len);
    assert!(failures.is_empty(), "{} programs differ:\n\n{}", failures.len(), failures.join("\n"));
}

fn grammar() -> BTreeMap<&'static str, Vec<&'static str>> {
    let rules = include_str!("data/bash.grammar").split("\n\n").filter(|rule| !rule.starts_with('#'));
    let lines = rules.map(|rule| rule.lines().map(str::trim_start));
    lines.map(|mut lines| (lines.next().unwrap(), lines.collect())).collect()
}

struct Generator<'g> {
    grammar: &'g BTreeMap<&'static str, Vec<&'static str>>,
    random: fastrand::Rng,
    choices: usize,
    /// Whether everything that the program does follows from its text.
    known: bool,
}

impl Generator<'_> {
    fn choose(&mut self, rule: &str) -> String {
        if let Some(rule) = rule.strip_prefix('\'') {
            return format!("'{}'", self.choose(rule).replace('\'', r"'\''"));
        }
        self.choices += 1;
        let choices = &self.grammar[rule];
        let choice =
            choices[if self.choices > LARGE_ENOUGH { 0 } else { self.random.usize(..choices.len()) }];
        self.known &= !choice.starts_with("? ");
        let choice =
            choice.trim_start_matches("? ").replace('§', &self.choices.to_string()).replace('⏎', "\n");
        let pieces = choice.split(['«', '»']).enumerate();
        pieces
            .map(|(index, piece)| if index % 2 == 0 { piece.to_owned() } else { self.choose(piece) })
            .collect()
    }
}

/// A call that a stub recorded.
#[derive(Clone, Debug, PartialEq)]
struct Call {
    argv: Vec<String>,
    directory: String,
}

/// An effect in `explain --json`. Only those of kind `run` have words.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Prediction {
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

fn missed(made: &[Call], predicted: &[Prediction]) -> Option<String> {
    let call = made.iter().find(|call| !predicted.iter().any(|prediction| prediction.covers(call)))?;
    let words: Vec<_> = predicted.iter().map(|prediction| &prediction.argv).collect();
    Some(format!("{call:?} is not among {words:?}"))
}

/// Compares the calls one for one. Their order is left out, as a pipeline's stages run at once.
fn difference(made: &[Call], predicted: &[Prediction]) -> Option<String> {
    let (mut unpredicted, mut unmade) = (made.to_vec(), Vec::new());
    for prediction in predicted {
        let exact = prediction.known && prediction.directories.len() == 1 && prediction.times == 1;
        match unpredicted.iter().position(|call| exact && prediction.covers(call)) {
            Some(index) => drop(unpredicted.remove(index)),
            None => unmade.push(prediction),
        }
    }
    (!unpredicted.is_empty() || !unmade.is_empty())
        .then(|| format!("only bash: {:?}\nonly predicted: {:?}", unpredicted.first(), unmade.first()))
}

/// A throwaway directory that holds the stubs, their records, and the programs' own files.
struct Stage {
    base: PathBuf,
    _removed_on_drop: tempfile::TempDir,
}

impl Stage {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let base = directory.path().canonicalize().unwrap();
        fs::create_dir(base.join("stubs")).unwrap();
        fs::write(base.join("policy.toml"), "version = 1\n").unwrap();
        let passed_on =
            PASSED_ON.split(' ').map(|name| (name, format!(r#"exec '{}' "$@""#, installed(name).display())));
        for (name, then) in passed_on.chain(STUBS.map(|(name, then)| (name, then.to_owned()))) {
            let record = format!(r#"printf '%s\0' "$PWD" $# {name} "$@" >> "$RECORDS/$$""#);
            let stub = base.join("stubs").join(name);
            fs::write(&stub, format!("#!{}\n{record}\n{then}\n", installed("bash").display())).unwrap();
            fs::set_permissions(&stub, fs::Permissions::from_mode(0o755)).unwrap();
        }
        Self { base, _removed_on_drop: directory }
    }

    fn reset(&self) {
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
            .env("LC_ALL", "C.UTF-8");
        command.current_dir(self.base.join("root")).stdin(Stdio::null());
        command
    }

    fn predict(&self, program: &str) -> Vec<Prediction> {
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

    fn run(&self, program: &str) -> Vec<Call> {
        self.command(&installed("bash")).args(["--norc", "-c", program]).output().unwrap();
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
