//! What one call of the hook costs.

use std::process::Command;

use crate::common::{PROGRAM, SITE, Sandbox, payload};
use crate::measure::{self, CWD, percentile};

const RUNS: usize = 4000;

/// Each command goes to every contestant in a shuffled order, so that all meet the same load.
/// `STANCHION_RIVALS` adds other guards, as command lines that are separated by `;`.
pub fn beside_an_empty_program() {
    let (sandbox, commands) = (Sandbox::new(), measure::commands());
    let empty = install(&sandbox, &empty_program(&sandbox), "installed-empty");
    let [fresh, reread] = ["fresh", "reread"].map(|name| install(&sandbox, PROGRAM, name));
    // A file that is read back from disk lies in smaller pieces of memory, which cost more to map.
    let evict =
        [&format!("of={reread}"), "oflag=nocache", "conv=notrunc,fdatasync", "count=0", "status=none"];
    assert!(Command::new("dd").args(evict).status().unwrap().success());
    let rivals = std::env::var("STANCHION_RIVALS").unwrap_or_default();
    let mut contestants = vec![
        ("empty static program", vec![empty.as_str()]),
        ("stanchion, no policy file", vec![&fresh, "hook"]),
        ("stanchion, site.toml", vec![&fresh, "hook", "--policy", SITE]),
        ("the same read from disk, no policy file", vec![&reread, "hook"]),
        ("the same read from disk, site.toml", vec![&reread, "hook", "--policy", SITE]),
    ];
    let runs = if rivals.is_empty() { RUNS } else { RUNS / 8 };
    let rivals = rivals.split_terminator(';');
    contestants
        .extend(rivals.map(|line| (line.rsplit('/').next().unwrap(), line.split_whitespace().collect())));
    // Given a directory of its own, a child would be forked, and copying this process would be timed with it.
    std::env::set_current_dir(sandbox.path("work")).unwrap();
    let mut samples = vec![Vec::new(); contestants.len()];
    let (mut rng, mut order) = (fastrand::Rng::with_seed(1), Vec::from_iter(0..contestants.len()));
    for _ in 0..runs {
        let (command, cwd) = rng.choice(&commands).unwrap();
        let input = sandbox.write("payload", payload(command, cwd));
        rng.shuffle(&mut order);
        for &at in &order {
            let argv = &contestants[at].1;
            samples[at].push(measure::seconds(sandbox.anywhere(argv[0]).args(&argv[1..]), &input));
        }
    }
    std::env::set_current_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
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

/// Copies a program as `install.sh` does.
pub fn install(sandbox: &Sandbox, program: &str, name: &str) -> String {
    let copy = sandbox.path(name);
    assert!(Command::new("install").args([program, &copy]).status().unwrap().success());
    copy
}

/// Linked as Stanchion is.
pub fn empty_program(sandbox: &Sandbox) -> String {
    let (source, program) = (sandbox.write("empty.rs", "fn main() {}"), sandbox.path("empty"));
    let flags =
        ["-O", "-Clto", "-Cstrip=symbols", "-Ctarget-feature=+crt-static", "-Crelocation-model=static"];
    assert!(Command::new("rustc").args(flags).args([&source, "-o", &program]).status().unwrap().success());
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
