//! Whole valid programs, judged with a small work budget so that short ones reach the coarse paths.
#![no_main]

#[path = "../../tests/suite/common/generator.rs"]
#[allow(dead_code, reason = "only the tests ask whether a program is fully known")]
mod generator;

use std::sync::LazyLock;

use generator::{Generator, Grammar};

static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(&[include_str!("../../tests/data/bash.grammar"), include_str!("../programs.grammar")])
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.iter().map(|byte| usize::from(*byte));
    let mut pick = |count| bytes.next().unwrap_or(0) % count;
    let haste = [10, 100, 1000, 100_000][pick(4)];
    stanchion::fuzz::program(&Generator::new(&GRAMMAR, &mut pick).choose("whole"), haste);
});
