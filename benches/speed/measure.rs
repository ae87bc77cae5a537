//! Running one process on one input, and what that cost.

use std::fs::File;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;

use crate::common::{self, PROGRAM, Sandbox};

pub const CWD: &str = "/scratch/alice/proj";

/// Commands with their directories: the JSON Lines file that `STANCHION_COMMANDS` names, or the case tables.
pub fn commands() -> Vec<(String, String)> {
    let Ok(file) = std::env::var("STANCHION_COMMANDS") else {
        let cases = ["basics", "rules", "jobs"].into_iter().flat_map(common::cases);
        return cases
            .filter(|(_, verdict)| verdict == "pass")
            .map(|(command, _)| (command, CWD.to_owned()))
            .collect();
    };
    let call = |line: &str| {
        let call: Value = serde_json::from_str(line).unwrap();
        (call["command"].as_str().unwrap().to_owned(), call["cwd"].as_str().unwrap_or(CWD).to_owned())
    };
    std::fs::read_to_string(file).unwrap().lines().map(call).collect()
}

/// From starting the process to its end, with the file `input` on stdin.
pub fn seconds(command: &mut Command, input: &str) -> f64 {
    command.stdin(File::open(input).unwrap()).stdout(Stdio::null()).stderr(Stdio::null());
    let started = Instant::now();
    let status = command.status().unwrap();
    let elapsed = started.elapsed().as_secs_f64();
    assert!(matches!(status.code(), Some(0 | 2)), "{command:?}: {status}");
    elapsed
}

/// Stanchion's peak resident memory, as GNU time reports it.
pub fn megabytes(sandbox: &Sandbox, arguments: &[&str], input: &str) -> f64 {
    let mut timed = sandbox.program("/usr/bin/time");
    seconds(timed.args(["-q", "-f", "%M", "-o", "peak", PROGRAM]).args(arguments), input);
    sandbox.read("work/peak").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

pub fn percentile(samples: &mut [f64], rank: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() - 1) * rank / 100]
}
