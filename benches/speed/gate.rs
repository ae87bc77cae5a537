//! What the gate adds to a program's start.

use std::fs;

use crate::common::{PROGRAM, SITE, Sandbox};
use crate::measure::{self, percentile};
use crate::startup::{empty_program, install};

const PROJECT: &str = "STANCHION_PROJECT";
const RUNS: usize = 1000;
const BUILDS: usize = 7;
const HEADERS: &str =
    "stdlib.h string.h unistd.h fcntl.h limits.h locale.h signal.h sys/time.h wchar.h absent.h";
const FUNCTIONS: &str = "strdup strndup memset mkdir realpath select setenv strtol getcwd absent";
const RECORDS: usize = 100_000;
const BUDGET: &str = "\n[[jobs.budget]]\nper = '1d'\nmax_submissions = 1000000\nmax_gpu_hours = 1e9\n";
const REQUEST: [&str; 7] = ["-A", "proj123", "-t", "10", "--gpus=1", "--wrap=true", "-pgpu"];

/// The scheduler's programs are empty ones, so all beyond a ratio of 1 is the gate's.
pub fn before_an_empty_scheduler() {
    let sandbox = Sandbox::new();
    let (empty, stanchion) = (empty_program(&sandbox), install(&sandbox, PROGRAM, "stanchion"));
    fs::create_dir(sandbox.path("bin")).unwrap();
    let [sbatch, ..] = ["bin/sbatch", "bin/squeue", "bin/rm"].map(|name| install(&sandbox, &empty, name));
    let site = fs::read_to_string(SITE).unwrap();
    let gate = |state: &str, policy: &str| {
        let mut command = sandbox.program(&stanchion);
        command.args(["gate", "--print-path", "--policy", &sandbox.write(&format!("{state}.toml"), policy)]);
        command
            .env(PROJECT, sandbox.path("work"))
            .env("PATH", sandbox.path("bin"))
            .env("XDG_STATE_HOME", sandbox.path(state));
        (String::from_utf8(command.output().unwrap().stdout).unwrap(), sandbox.path(state))
    };
    let (plain, full) = (gate("plain", &site), gate("full", &(site.clone() + BUDGET)));
    let start = |(path, state): &(String, String), name: &str| {
        let mut command = sandbox.anywhere(&format!("{}/{name}", path.split(':').next().unwrap()));
        command.env(PROJECT, sandbox.path("work")).env("PATH", path).env("XDG_STATE_HOME", state);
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
        "`rm -f` of three files, site.toml",
        "`rm -rf` of a directory, site.toml",
    ];
    let files =
        ["a.o", "b.o", "c.o", "kept", "build/a"].map(|name| sandbox.write(&format!("work/{name}"), ""));
    let mut samples = vec![Vec::new(); names.len()];
    for run in 0..RUNS {
        samples[0].push(measure::seconds(&mut sandbox.anywhere(&sbatch), "/dev/null"));
        samples[1].push(measure::seconds(start(&plain, "sbatch").args(REQUEST), "/dev/null"));
        samples[2].push(measure::seconds(start(&plain, "squeue").arg(format!("-j{run}")), "/dev/null"));
        samples[3].push(measure::seconds(start(&full, "sbatch").args(REQUEST), "/dev/null"));
        let removal = |words: &[&str]| {
            measure::seconds(start(&plain, "rm").current_dir(sandbox.path("work")).args(words), "/dev/null")
        };
        samples[4].push(removal(&["-f", "a.o", "b.o", &files[2]]));
        samples[5].push(removal(&["-rf", "build"]));
    }
    let medians: Vec<_> = samples.iter_mut().map(|own| percentile(own, 50) * 1e3).collect();
    println!("| Start | Median, ms | Added, in empty programs |\n|---|---|---|");
    for (name, median) in names.iter().zip(&medians) {
        println!("| {name} | {median:.2} | {:.1} |", median / medians[0] - 1.0);
    }
}

/// A real `configure`, and a `make` of 20 files that removes each target before it builds it.
pub fn around_a_build() {
    let sandbox = Sandbox::new();
    let checks = format!("AC_CHECK_HEADERS([{HEADERS}])\nAC_CHECK_FUNCS([{FUNCTIONS}])");
    sandbox.write(
        "work/configure.ac",
        format!("AC_INIT([a], [1])\nAC_PROG_CC\n{checks}\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"),
    );
    let objects: String = (0..20).map(|part| format!(" {part}.o")).collect();
    sandbox.write(
        "work/Makefile.in",
        format!("all:{objects}\n%.o: a.c\n\trm -f $@\n\t@CC@ @CFLAGS@ -c -o $@ a.c\n"),
    );
    sandbox.write("work/a.c", "#include <stdio.h>\nint a(int n) { return printf(\"%d\", n); }\n");
    assert!(sandbox.program("autoconf").status().expect("this needs autoconf").success());
    let build = ["sh", "-c", "./configure -q && make -s -B"];
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..BUILDS {
        samples[0].push(measure::seconds(sandbox.program(build[0]).args(&build[1..]), "/dev/null"));
        samples[1].push(measure::seconds(
            sandbox.command(&["gate", "--policy", SITE, "--"]).args(build),
            "/dev/null",
        ));
    }
    let [plain, gated] = samples.map(|mut own| percentile(&mut own, 50));
    println!("Without the gate it takes {plain:.2} s. The gate adds {:.1}%.", (gated / plain - 1.0) * 100.0);
}
