//! What the gate adds to a program's start.

use std::fs;

use crate::common::{PROGRAM, SITE, Sandbox};
use crate::measure::{self, percentile};
use crate::startup::{empty_program, install};

const RUNS: usize = 1000;
const RECORDS: usize = 100_000;
const BUDGET: &str = "\n[[jobs.budget]]\nper = '1d'\nmax_submissions = 1000000\nmax_gpu_hours = 1e9\n";
const REQUEST: [&str; 7] = ["-A", "proj123", "-t", "10", "--gpus=1", "--wrap=true", "-pgpu"];

/// The scheduler's programs are empty ones, so all beyond a ratio of 1 is the gate's.
pub fn before_an_empty_scheduler() {
    let sandbox = Sandbox::new();
    let (empty, stanchion) = (empty_program(&sandbox), install(&sandbox, PROGRAM, "stanchion"));
    fs::create_dir(sandbox.path("bin")).unwrap();
    let [sbatch, _] = ["bin/sbatch", "bin/squeue"].map(|name| install(&sandbox, &empty, name));
    let site = fs::read_to_string(SITE).unwrap();
    let gate = |state: &str, policy: &str| {
        let mut command = sandbox.program(&stanchion);
        command.args(["gate", "--print-path", "--policy", &sandbox.write(&format!("{state}.toml"), policy)]);
        command.env("PATH", sandbox.path("bin")).env("XDG_STATE_HOME", sandbox.path(state));
        (String::from_utf8(command.output().unwrap().stdout).unwrap(), sandbox.path(state))
    };
    let (plain, full) = (gate("plain", &site), gate("full", &(site.clone() + BUDGET)));
    let start = |(path, state): &(String, String), name: &str| {
        let mut command = sandbox.anywhere(&format!("{}/{name}", path.split(':').next().unwrap()));
        command.env("PATH", path).env("XDG_STATE_HOME", state);
        command
    };
    assert!(start(&full, "sbatch").args(REQUEST).status().unwrap().success());
    let ledger = glob::glob(&sandbox.path("full/stanchion/ledger/*/*")).unwrap().next().unwrap().unwrap();
    fs::write(&ledger, fs::read(&ledger).unwrap().repeat(RECORDS)).unwrap();

    let names = [
        "empty static program",
        "`sbatch`, site.toml",
        "`squeue`, site.toml",
        "`sbatch`, a budget over 100,000 records",
    ];
    let mut samples = vec![Vec::new(); names.len()];
    for run in 0..RUNS {
        samples[0].push(measure::seconds(&mut sandbox.anywhere(&sbatch), "/dev/null"));
        samples[1].push(measure::seconds(start(&plain, "sbatch").args(REQUEST), "/dev/null"));
        samples[2].push(measure::seconds(start(&plain, "squeue").arg(format!("-j{run}")), "/dev/null"));
        samples[3].push(measure::seconds(start(&full, "sbatch").args(REQUEST), "/dev/null"));
    }
    let medians: Vec<_> = samples.iter_mut().map(|own| percentile(own, 50) * 1e3).collect();
    println!("| Start | Median, ms | Added, in empty programs |\n|---|---|---|");
    for (name, median) in names.iter().zip(&medians) {
        println!("| {name} | {median:.2} | {:.1} |", median / medians[0] - 1.0);
    }
}
