//! What one call of the hook costs.

use crate::common::{PROGRAM, SITE, Sandbox, payload};
use crate::measure::{self, CWD, percentile};

const RUNS: usize = 4000;

/// Each command goes to every contestant in a shuffled order, so that all meet the same load.
/// `STANCHION_RIVALS` adds other guards, as command lines that are separated by `;`.
pub fn beside_an_empty_program() {
    let (sandbox, commands) = (Sandbox::new(), measure::commands());
    let empty = empty_program(&sandbox);
    let rivals = std::env::var("STANCHION_RIVALS").unwrap_or_default();
    let mut contestants = vec![
        ("empty static program", vec![empty.as_str()]),
        ("stanchion, no policy file", vec![PROGRAM, "hook"]),
        ("stanchion, site.toml", vec![PROGRAM, "hook", "--policy", SITE]),
    ];
    let rivals = rivals.split_terminator(';');
    contestants
        .extend(rivals.map(|line| (line.rsplit('/').next().unwrap(), line.split_whitespace().collect())));
    let runs = if contestants.len() > 3 { RUNS / 8 } else { RUNS };
    let mut samples = vec![Vec::new(); contestants.len()];
    let (mut rng, mut order) = (fastrand::Rng::with_seed(1), Vec::from_iter(0..contestants.len()));
    for _ in 0..runs {
        let (command, cwd) = rng.choice(&commands).unwrap();
        let input = sandbox.write("payload", payload(command, cwd));
        rng.shuffle(&mut order);
        for &at in &order {
            let argv = &contestants[at].1;
            samples[at].push(measure::seconds(sandbox.program(argv[0]).args(&argv[1..]), &input));
        }
    }
    println!("{runs} runs each, drawn from {} commands.\n", commands.len());
    println!("| Program | Median, ms | Ratio | 99th percentile, ms | Ratio |\n|---|---|---|---|---|");
    let figures: Vec<_> =
        samples.iter_mut().map(|own| [50, 99].map(|rank| percentile(own, rank) * 1e3)).collect();
    for ((name, _), [median, tail]) in contestants.iter().zip(&figures) {
        println!(
            "| {name} | {median:.2} | {:.2} | {tail:.2} | {:.2} |",
            median / figures[0][0],
            tail / figures[0][1]
        );
    }
}

/// Linked as Stanchion is.
fn empty_program(sandbox: &Sandbox) -> String {
    let (source, program) = (sandbox.write("empty.rs", "fn main() {}"), sandbox.path("empty"));
    let flags =
        ["-O", "-Clto", "-Cstrip=symbols", "-Ctarget-feature=+crt-static", "-Crelocation-model=static"];
    assert!(
        std::process::Command::new("rustc")
            .args(flags)
            .args([&source, "-o", &program])
            .status()
            .unwrap()
            .success()
    );
    program
}

/// For `git status`. Needs strace.
pub fn footprint() {
    let sandbox = Sandbox::new();
    let input = sandbox.write("payload", payload("git status", CWD));
    println!("| Policy | Resident, MB | File-system calls | Processes started |\n|---|---|---|---|");
    for (name, arguments) in [("none", &["hook"][..]), ("site.toml", &["hook", "--policy", SITE])] {
        let traced = |calls: &str| {
            measure::seconds(
                sandbox.program("strace").args(["-fqqo", "trace", "-e", calls, PROGRAM]).args(arguments),
                &input,
            );
            sandbox.read("work/trace")
        };
        let is_counted = |line: &&str| {
            !line.contains(PROGRAM) && !line.contains("CLONE_THREAD") && !line.contains("resumed")
        };
        let [files, processes] = ["%file,%fstat,getdents64", "fork,vfork,clone,clone3,execve"]
            .map(|calls| traced(calls).lines().filter(is_counted).count());
        println!(
            "| {name} | {:.1} | {files} | {processes} |",
            measure::megabytes(&sandbox, arguments, &input)
        );
    }
}
