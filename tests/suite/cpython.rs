//! Generated programs run in real CPython, and every call that they make must have been predicted.
//!
//! `tests/data/stubs.py` replaces `os`, `shutil` and `subprocess` with modules that only print their calls.
//! `STANCHION_SEEDS=FIRST..END` chooses the programs, and `tests/data/python.grammar` says what they are made of.

use regex::Regex;
use serde_json::Value;

use crate::common::generator::{Generator, Grammar};
use crate::common::{PROJECT, Sandbox, feed};

const USUAL_SEEDS: &str = "0..100";
/// A program that makes more calls may have its loops summed up.
const MOST_EXACT_CALLS: usize = 12;

/// `run`, a directory and the words; or how a path is deleted, and the path.
type Call = Vec<String>;

#[test]
#[ignore = "needs Python 3.10 or later"]
fn every_call_that_cpython_makes_is_predicted() {
    let seeds = std::env::var("STANCHION_SEEDS").unwrap_or_else(|_| USUAL_SEEDS.to_owned());
    let (first, end) = seeds.split_once("..").expect("STANCHION_SEEDS is FIRST..END");
    let (grammar, sandbox) = (Grammar::new(&[include_str!("../data/python.grammar")]), Sandbox::new());
    let (mut calls, mut exact, mut failures) = (0, 0, Vec::new());
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut random = fastrand::Rng::with_seed(seed);
        let pick = &mut |choices| random.usize(..choices);
        let mut generator = Generator::new(&grammar, pick);
        // Of a long program, only the statements that can reach an effect are followed.
        let program =
            generator.choose("program") + &"\nunused = 'a long program'".repeat(seed as usize % 2 * 400);
        let (mut predicted, mut made) = (predict(&sandbox, &program), run(&sandbox, &program));
        let is_exact = generator.known && made.len() <= MOST_EXACT_CALLS;
        (calls, exact) = (calls + made.len(), exact + usize::from(is_exact));
        if is_exact {
            predicted.sort();
            made.sort();
        } else {
            made.retain(|call| !predicted.iter().any(|prediction| covers(prediction, call)));
            predicted.clear();
        }
        if made != predicted {
            failures.push(format!("seed {seed}:\n{program}\nmade      {made:?}\npredicted {predicted:?}\n"));
        }
    }
    println!("seeds {seeds}: {calls} calls recorded, {exact} programs fully known");
    assert!(calls > 0, "no stub ran");
    failures.sort_by_key(String::len);
    assert!(failures.is_empty(), "{} programs differ:\n\n{}", failures.len(), failures.join("\n"));
}

fn run(sandbox: &Sandbox, program: &str) -> Vec<Call> {
    let stubs = format!("{PROJECT}/tests/data/stubs.py");
    let ran = feed(sandbox.program("python3").args(["-I", "-S", &stubs, program]), "");
    assert_eq!(ran.code, 0, "{}\n{program}", ran.stderr);
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn predict(sandbox: &Sandbox, program: &str) -> Vec<Call> {
    let explained = sandbox.run(&["explain", "--json", &format!("python3 - <<'END'\n{program}\nEND")]).json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut calls = Vec::new();
    for effect in explained["effects"].as_array().unwrap() {
        if effect["kind"] == "delete" {
            calls.push(vec![text(&effect["how"]), text(&effect["path"])]);
        } else if effect["argv"][0] == "rec" {
            for directory in effect["directories"].as_array().unwrap() {
                let words = effect["argv"].as_array().unwrap().iter().map(text);
                calls.push(["run".to_owned(), text(directory)].into_iter().chain(words).collect());
            }
        }
    }
    calls
}

/// The known text must be there, in order. An unknown may be any text.
fn covers(prediction: &Call, call: &Call) -> bool {
    let pattern = || {
        let unknown = Regex::new("<[^>]*>").unwrap();
        let known: Vec<_> = unknown.split(&prediction.join("\0")).map(regex::escape).collect();
        Regex::new(&format!("^{}$", known.join(".*"))).unwrap()
    };
    prediction == call || (prediction.concat().contains('<') && pattern().is_match(&call.join("\0")))
}
