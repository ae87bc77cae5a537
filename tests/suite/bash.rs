//! Generated programs run in real bash, and every call that they make must have been predicted.
//!
//! `PATH` holds only stubs, which record their words and directory. `STANCHION_SEEDS=FIRST..END`
//! chooses the programs, and `tests/data/bash.grammar` says what they are made of.

use crate::common::generator::{Generator, Grammar};
use crate::common::stubs::{Stage, difference, missed};

/// The nest of loops in seed 408 uses up its share of work in its last round.
const USUAL_SEEDS: &str = "400..500";

#[test]
fn every_call_that_bash_makes_is_predicted() {
    let seeds = std::env::var("STANCHION_SEEDS").unwrap_or_else(|_| USUAL_SEEDS.to_owned());
    let (first, end) = seeds.split_once("..").expect("STANCHION_SEEDS is FIRST..END");
    let (grammar, stage) = (Grammar::new(&[include_str!("../data/bash.grammar")]), Stage::new());
    let (mut calls, mut exact, mut failures) = (0, 0, Vec::new());
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut pick = |count| random.usize(..count);
        let mut generator = Generator::new(&grammar, &mut pick);
        let program = generator.choose("program");
        stage.reset();
        let (predicted, made) = (stage.predict(&program), stage.run("bash", &["--norc", "-c", &program]));
        (calls, exact) = (calls + made.len(), exact + usize::from(generator.known));
        let fault = if generator.known { difference(&made, &predicted) } else { missed(&made, &predicted) };
        failures.extend(fault.map(|fault| format!("seed {seed}: {fault}\n{program}\n")));
    }
    println!("seeds {seeds}: {calls} calls recorded, {exact} programs fully known");
    assert!(calls > 0, "no stub ran");
    failures.sort_by_key(String::len);
    assert!(failures.is_empty(), "{} programs differ:\n\n{}", failures.len(), failures.join("\n"));
}
