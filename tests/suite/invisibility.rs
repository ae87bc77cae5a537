//! Honest programs do the same with and without the gate: the same output, files and exit code.

use std::collections::BTreeMap;
use std::fs;

use crate::common::cluster::Cluster;
use crate::common::feed;
use crate::common::generator::{Generator, Grammar};

/// Each of these notices a trap, a shell option, a function, or a `PATH` that is changed behind its back.
const PROBES: [&str; 9] = [
    "set -e; trap 'rm -f tmp; exit' EXIT; false",
    "log() { :; }; build() { mkdir w; trap 'rm -rf w' RETURN; log; echo x > w/a && echo built; }; build",
    "false | true; echo ${PIPESTATUS[*]} ${pipestatus[*]}",
    "readonly PATH; echo still here",
    "trap; set +o; typeset -f; alias; echo \"${BASH_ENV-none}\"; bash -xv -c : 2>&1",
    "PATH=/usr/bin:/bin; echo $PATH; PATH=/bin:$PATH bash -c 'echo $PATH'",
    "touch a b; mkdir -p d/e; rm a absent; echo $?; rm d; echo $?; rm -r d; rm --nonsense; ls",
    "trap '' PIPE CHLD; sbatch --wrap true; echo $?; grep SigIgn /proc/self/status; squeue",
    "touch a b; echo n | rm -i a; echo y | rm -i b; (exec -a other rm a); ls",
];
const CONFIGURE: &str = "AC_INIT([hello], [1])\nAC_PROG_CC\nAC_CHECK_HEADERS([stdlib.h absent.h])
AC_CHECK_FUNCS([strdup absent])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
const MAKEFILE: &str =
    "hello: hello.c\n\t@CC@ @DEFS@ -c hello.c\n\t@CC@ -o hello hello.o\n\trm -f hello.o\n\t./hello\n";

fn cluster() -> Cluster {
    let cluster =
        Cluster::new("[[storage]]\nroot = '/scratch'\n[[jobs.budget]]\nper = '1h'\nmax_submissions = 99\n");
    fs::remove_file(cluster.path("bin/rm")).unwrap();
    cluster.stub("bin/rec", "echo rec \"$@\" >> \"$HOME/started\"");
    cluster.stub("bin/flip", "[ \"$1\" = a ]");
    cluster.stub("bin/pick", "echo picked");
    cluster.stub("bin/sbatch", "echo Submitted batch job 1; grep -s SigIgn /proc/self/status; true");
    cluster.start("s");
    cluster
}

/// All that can be seen of `code`, run in a fresh directory after the `start` of a call.
fn observed(
    cluster: &Cluster,
    shell: &str,
    start: &str,
    code: &str,
) -> impl PartialEq + std::fmt::Debug + use<> {
    fs::remove_dir_all(cluster.path("work")).unwrap();
    cluster.write("home/started", "");
    ["sub/a.txt", "sub/b.txt", "sub/deep/c", "other dir/d"]
        .iter()
        .for_each(|file| drop(cluster.write(&format!("work/{file}"), "")));
    let mut command = cluster.program(shell);
    command.env("PATH", format!("{}:/usr/bin:/bin", cluster.path("bin"))).env("ROOT", cluster.path("work"));
    let outcome = feed(command.args(["-c", &format!("{start}\n{code}")]), "");
    let files = walkdir::WalkDir::new(cluster.path("work")).into_iter().flatten();
    // A log names the directories on PATH.
    let kept = files.filter(|file| file.file_name() != "config.log");
    let files = BTreeMap::from_iter(kept.map(|file| (file.path().to_owned(), fs::read(file.path()).ok())));
    // The stages of a pipeline run at once.
    let sorted = |text: &str| std::collections::BTreeSet::from_iter(text.lines().map(str::to_owned));
    (outcome.code, outcome.stdout, sorted(&outcome.stderr), sorted(&cluster.read("home/started")), files)
}

fn compare(cluster: &Cluster, shell: &str, code: &str) {
    let [plain, gated] = [":".to_owned(), format!(". {}", cluster.path("s"))]
        .map(|start| observed(cluster, shell, &start, code));
    assert!(plain == gated, "{code}\n{plain:?}\n{gated:?}");
}

fn compare_programs(shell: &str) {
    let (cluster, grammar) = (cluster(), Grammar::new(&[include_str!("../data/bash.grammar")]));
    PROBES.iter().for_each(|probe| compare(&cluster, shell, probe));
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        compare(
            &cluster,
            shell,
            &(Generator::new(&grammar, &mut |count| random.usize(..count)).choose("program") + "\nwait"),
        );
    }
}

#[test]
fn in_bash() {
    compare_programs("bash");
}

#[test]
#[ignore = "needs zsh"]
fn in_zsh() {
    compare_programs("zsh");
}

#[test]
#[ignore = "needs autoconf, make and zsh"]
fn in_configure_and_make() {
    let cluster = cluster();
    cluster.write("source/configure.ac", CONFIGURE);
    cluster.write("source/Makefile.in", MAKEFILE);
    cluster.write("source/hello.c", "#include <stdio.h>\nint main(void) { puts(\"hello\"); return 0; }\n");
    let build = "cp ../source/* . && ./configure && make";
    assert_eq!(
        cluster
            .in_session("s", &format!("(cd ../source && autoconf && rm -r autom4te.cache) && {build}"))
            .code,
        0
    );
    ["bash", "zsh"].iter().for_each(|shell| compare(&cluster, shell, build));
}
