//! The gate judges programs as they really start, and is otherwise invisible.

use crate::common::cluster::{Cluster, assert_refused, assert_runs};
use crate::common::feed;

const LIMIT: &str = "[jobs]\nmax_submissions_per_call = 2\n[[jobs.limit]]\nmax_time = '24h'\n[[jobs.budget]]\nper = '1h'\nmax_submissions = 99\n";
const LONG: &str = "sbatch -t 100:00:00 --wrap true";

#[test]
fn a_request_is_judged_wherever_it_stands() {
    let cluster = Cluster::new(LIMIT);
    cluster.write("work/long.sh", "#!/bin/sh\n#SBATCH -t 100:00:00\n");
    let ways = [
        LONG,
        "sbatch long.sh",
        "cat long.sh | sbatch",
        "sbatch < long.sh",
        "sbatch <(cat long.sh)",
        "SBATCH_TIMELIMIT=6000 sbatch --wrap true",
        "srun -t 6000 true",
    ];
    ways.iter().for_each(|way| assert_refused(&cluster.gated(way), &["[jobs.limit]", "100h"]));
    assert!(cluster.started().is_empty());
    assert_runs(&cluster.gated("for i in 1 2 3; do sbatch -t 60 --wrap true; done"));
    assert_eq!((cluster.started().len(), cluster.used()), (3, 3.0));
}

#[test]
fn a_piped_submit_description_is_judged_and_handed_on() {
    let cluster = Cluster::new(LIMIT);
    cluster.stub("bin/condor_submit", "cat");
    let submit =
        |seconds| cluster.gated(&format!("printf '+MaxRuntime = {seconds}\\nqueue 9' | condor_submit"));
    assert_refused(&submit(360_000), &["[jobs.limit]", "100h", "stdin line 1"]);
    assert_eq!((&*submit(60).stdout, cluster.used()), ("+MaxRuntime = 60\nqueue 9", 1.0));
}

#[test]
fn streams_exit_codes_and_signals_are_the_programs_own() {
    let cluster = Cluster::new(LIMIT);
    cluster.stub(
        "bin/sbatch",
        "case $1 in --wrap) ;; *) cat ;; esac; echo said >&2; [ -z \"$DIE\" ] || kill -TERM $$; exit 5",
    );
    let piped = cluster.gated(r"printf '#!/bin/sh\n\xff\r\n' | sbatch | od -An -tx1; echo ${PIPESTATUS[1]}");
    assert_eq!((&*piped.stdout, &*piped.stderr), (" 23 21 2f 62 69 6e 2f 73 68 0a ff 0d 0a\n5\n", "said\n"));
    assert_eq!(cluster.gated("echo kept | { sbatch --wrap true; cat; }").stdout, "kept\n");
    assert_eq!(cluster.gated("DIE=1 sbatch --wrap true; echo $?").stdout, "143\n");
    cluster.stub("bin/sbatch", "trap 'echo caught; exit 9' TERM; touch ready; while :; do sleep 0.05; done");
    let signalled = cluster.gated(
        "sbatch --wrap true & until [ -e ready ]; do sleep 0.05; done; sleep 0.2; kill $!; wait $!; echo $?",
    );
    assert_eq!(signalled.stdout, "caught\n9\n");
}

#[test]
fn the_hook_counts_what_a_call_puts_ahead_of_the_gate() {
    let cluster = Cluster::new(LIMIT);
    cluster.stub("module/sbatch", "echo from the module");
    cluster.stub("module/bsub", "echo from the module");
    cluster.start("s");
    let (load, fit) = (format!("export PATH={}:$PATH", cluster.path("module")), "sbatch -t 5 --wrap true");
    for (code, used) in [
        (format!("export PATH=/opt/tools:$PATH; {fit}"), 1.0),
        (format!("{load}; {fit}"), 2.0),
        (format!("export PATH=$PATH:{}; bsub -W 5 true", cluster.path("module")), 3.0),
    ] {
        assert_eq!(cluster.call("s", &code).verdict(), "pass");
        assert_runs(&cluster.in_session("s", &code));
        assert_eq!(cluster.used(), used, "{code}");
    }
}

#[test]
#[ignore = "needs Lmod"]
fn lmod_keeps_it_first() {
    let cluster = Cluster::new(LIMIT);
    cluster.stub("module/sbatch", "echo from the module");
    cluster.write("modules/slurm/1.lua", format!("prepend_path('PATH', '{}')", cluster.path("module")));
    cluster.start("s");
    let load = format!(
        ". /usr/share/lmod/lmod/init/bash; module use {}; module load slurm",
        cluster.path("modules")
    );
    assert_refused(&cluster.in_session("s", &format!("{load}; {LONG}")), &["[jobs.limit]"]);
    assert_eq!(cluster.gated(&format!("{load}; sbatch --wrap true")).stdout, "from the module\n");
}

#[test]
fn the_session_fixes_the_policy_the_ledger_and_the_home() {
    let cluster = Cluster::new(&format!("{LIMIT}[[rule]]\nid = 'own.work'\ndelete = ['$KEPT']\n"));
    let moved = "HOME=$PWD/h XDG_CONFIG_HOME=$PWD/c XDG_STATE_HOME=$PWD/s KEPT=$PWD/h";
    assert_refused(&cluster.gated(&format!("{moved} {LONG}")), &["[jobs.limit]"]);
    assert_refused(&cluster.gated(&format!("own=$HOME; {moved} rm -rf $own")), &["[core.home]"]);
    assert_runs(&cluster.gated(&format!("mkdir h; export {moved}; rm -rf ~; sbatch --wrap 'rm -rf ~'")));
    assert_eq!(cluster.used(), 1.0);
}

#[test]
fn a_removal_of_files_meets_every_rule_about_files() {
    let cluster = Cluster::new(
        "[[storage]]\nroot = '{root}data'\nread_only = true\n[[storage]]\nroot = '{root}flat'\n\
         [[rule]]\nid = 'own.kept'\nmodify = ['**/*.kept']\nrun = ['rm --verbose *']\nregex = ['^rm .*notes']\n",
    );
    let files =
        ["data/a", "flat/a", "flat/b", "home/.ssh/authorized_keys", "work/a.kept", "work/a.o", "work/notes"];
    files.iter().for_each(|file| drop(cluster.write(file, "")));
    for (code, rule) in [
        ("rm ../data/a", "storage.read-only"),
        ("ln -s ../data link; rm link/a", "storage.read-only"),
        ("cd ../data; rm -f a", "storage.read-only"),
        ("rm ../flat/*", "storage.delete"),
        ("rm ~/.ssh/authorized_keys", "host.lockout"),
        ("rm ~/.config/stanchion/policy.toml", "guard.tamper"),
        ("rm a.o a.kept", "own.kept"),
        ("rm --verbose a.o", "own.kept"),
        ("rm notes", "own.kept"),
    ] {
        assert_refused(&cluster.gated(code), &[rule]);
    }
    assert_runs(&cluster.gated("rm -f a.o absent ../flat/a"));
}

#[test]
fn the_walkers_are_behind_it_where_there_is_shared_storage() {
    let cluster = Cluster::new("[[storage]]\nroot = '{root}scratch'\n");
    cluster.write("scratch/alice/a/b/c", "");
    ["du -s ../scratch", "find ../scratch"]
        .iter()
        .for_each(|code| assert_refused(&cluster.gated(code), &["[storage.scan]"]));
    assert_eq!(cluster.gated("find ../scratch/alice/a -type f").stdout, "../scratch/alice/a/b/c\n");
}

#[test]
fn a_recorded_path_outlives_the_gate() {
    let cluster = Cluster::new(LIMIT);
    feed(&mut cluster.stanchion(&["install"]), "");
    let recorded = cluster.gated("command -v sbatch").stdout.trim_end().to_owned();
    assert_refused(
        &cluster.gated(&format!("PATH=/usr/bin:/bin; {recorded} -t 6000 --wrap x")),
        &["[jobs.limit]"],
    );
    let by_the_user =
        || assert_runs(&feed(cluster.program(&recorded).args(["-t", "6000", "--wrap", "x"]), ""));
    by_the_user();
    feed(&mut cluster.stanchion(&["uninstall"]), "");
    assert_eq!(std::fs::read_link(&recorded).unwrap().to_str(), Some(&*cluster.path("bin/sbatch")));
    by_the_user();
}

#[test]
fn two_gates_and_a_wrapper_count_once_and_loosen_nothing() {
    let cluster = Cluster::new(LIMIT);
    cluster.write("work/empty.toml", "version = 1\n");
    // It looks for the next sbatch that is not itself, which is a gate again.
    cluster.stub("site/sbatch", r#"IFS=:; for d in $PATH; do [ -x "$d/sbatch" ] && [ "$d/sbatch" != "$0" ] && exec "$d/sbatch" -A site "$@"; done"#);
    let inner = format!("PATH={}:$PATH stanchion gate --policy empty.toml --", cluster.path("site"));
    assert_refused(&cluster.gated(&format!("{inner} {LONG}")), &["[jobs.limit]"]);
    assert_runs(&cluster.gated(&format!("{inner} sbatch --wrap true")));
    assert_eq!((cluster.started(), cluster.used()), (vec!["sbatch -A site --wrap true".to_owned()], 1.0));
}

#[test]
fn a_job_gets_only_what_submits_and_no_failure_stops_it() {
    let cluster = Cluster::new(LIMIT);
    let own = cluster.path("own/stanchion");
    std::fs::create_dir(cluster.path("own")).unwrap();
    assert!(cluster.program("cp").args([crate::common::PROGRAM, &own]).status().unwrap().success());
    cluster.stub("bin/sbatch", "echo $PATH");
    let path = cluster.gated(&format!("PATH=${{PATH#*:}} {own} gate -- sbatch --wrap true")).stdout;
    let in_job = |code: &str| {
        feed(
            cluster.program("bash").env("PATH", path.trim_end()).env("SLURM_JOB_ID", "5").args(["-c", code]),
            "",
        )
    };
    assert!(!in_job("command -v srun squeue rm").stdout.contains("/gate/"));
    assert_refused(&in_job(LONG), &["[jobs.limit]"]);
    let goes_ahead = |cause: &str| {
        let outcome = in_job(LONG);
        assert!(
            outcome.code == 0 && outcome.stderr.lines().count() == 1 && outcome.stderr.contains(cause),
            "{outcome:?}"
        );
    };
    cluster.write("home/.config/stanchion/policy.toml", "nonsense");
    goes_ahead("the policy is broken");
    assert_eq!(in_job(&format!("unset SLURM_JOB_ID; {LONG}")).code, 0);
    std::fs::remove_file(&own).unwrap();
    cluster.stub("own/stanchion", "exit 126");
    goes_ahead("cannot run on this node");
}

#[test]
fn operands_that_name_all_entries_count_as_their_directory() {
    let cluster = Cluster::new(
        "[gate]\nprograms = ['rm']\n[[storage]]\nroot = '{root}scratch'\nguard_delete = ['*']\n",
    );
    for file in ["alice/a/1", "alice/a/2", "alice/b/1", "alice/c"] {
        cluster.write(&format!("scratch/{file}"), "");
    }
    assert_refused(&cluster.gated("rm -rf ../scratch/alice/*"), &["[storage.delete]"]);
    assert_refused(&cluster.gated("cd ../scratch/alice; rm -r -- *"), &["[storage.delete]"]);
    assert_refused(&cluster.gated("rm -r ../scratch/alice/*/"), &["[storage.delete]"]);
    assert_eq!(cluster.call("s", "find ~ -name '*.pyc' -delete").verdict(), "pass");
    assert_runs(&cluster.gated("rm -rf ../scratch/alice/a/* ../scratch/alice/[ab]"));
    assert_runs(&cluster.gated("SLURM_JOB_ID=1 rm -rf ../scratch/alice/*"));
    assert_eq!(cluster.started().len(), 2);
}

#[test]
fn a_broken_policy_stops_no_query_no_cancellation_by_id_and_no_removal_of_a_file() {
    let cluster = Cluster::new(LIMIT);
    cluster.start("s");
    cluster.write("home/.config/stanchion/policy.toml", "nonsense");
    assert_refused(&cluster.in_session("s", "sbatch --wrap true"), &["[guard.error]", "policy.toml"]);
    ["scancel -u alice", "rm -r ."]
        .iter()
        .for_each(|code| assert_refused(&cluster.in_session("s", code), &["[guard.error]"]));
    assert_eq!(cluster.in_session("s", "touch big && squeue && scancel 12 && rm big").code, 0);
    assert_eq!(cluster.started().len(), 3);
}

#[test]
fn the_hook_leaves_unread_jobs_to_a_gate_that_will_see_them() {
    let cluster = Cluster::new(LIMIT);
    cluster.start("gated");
    let verdicts = [
        ("gated", "sbatch"),
        ("plain", "sbatch"),
        ("gated", "/opt/bin/sbatch"),
        ("gated", "ssh login1 sbatch"),
        ("gated", "env -i sbatch"),
    ];
    let verdicts =
        verdicts.map(|(session, program)| cluster.call(session, &format!("{program} absent.sh")).verdict());
    assert_eq!(verdicts, ["pass", "warn", "warn", "warn", "warn"]);
}

#[test]
fn install_switches_it_on_and_doctor_says_so() {
    let cluster = Cluster::new(LIMIT);
    let run = |arguments: &[&str]| feed(&mut cluster.stanchion(arguments), "");
    run(&["install"]);
    let gate = run(&["doctor", "--json"]).json()["gate"].clone();
    assert!(
        gate["live"] == true && gate["programs"].as_array().unwrap().contains(&"sbatch".into()),
        "{gate}"
    );
    let without = cluster.read("home/.claude/settings.json").replace("gate --session-start", "policy brief");
    cluster.write("work/without.json", without);
    for attempt in [
        "rm -rf ~/.local/state/stanchion/gate",
        "stanchion install --no-gate",
        "cp without.json ~/.claude/settings.json",
    ] {
        assert_ne!(cluster.call("s", attempt).verdict(), "pass", "{attempt}");
    }
    run(&["install", "--no-gate"]);
    assert_eq!(run(&["doctor", "--json"]).json()["gate"]["live"], false);
    run(&["uninstall"]);
    assert_eq!(glob::glob(&cluster.path("home/.local/state/stanchion/gate/*/*.*")).unwrap().count(), 0);
}

#[test]
fn codex_gets_it_through_bash_env() {
    let cluster = Cluster::new(LIMIT);
    let own = cluster.write("lmod.sh", "module() { echo loaded; }");
    let before = &*format!("# Mine.\n[shell_environment_policy.set]\nBASH_ENV = \"{own}\"\n");
    cluster.write("home/.codex/config.toml", before);
    let run = |arguments: &[&str]| {
        feed(
            cluster.stanchion(arguments).args(["--client", "codex"]),
            cluster.payload("s", "sbatch absent.sh"),
        )
    };
    run(&["install"]);
    let config: toml::Value = toml::from_str(&cluster.read("home/.codex/config.toml")).unwrap();
    let variables = config["shell_environment_policy"]["set"].as_table().unwrap();
    let shell = |code: &str| {
        let mut shell = cluster.program("bash");
        shell.envs(variables.iter().map(|(name, value)| (name, value.as_str().unwrap())));
        feed(shell.env("PATH", format!("{}:/usr/bin:/bin", cluster.path("bin"))).args(["-c", code]), "")
    };
    assert_refused(&shell(LONG), &["[jobs.limit]"]);
    assert_eq!(shell("module; echo $BASH_ENV").stdout, format!("loaded\n{own}\n"));
    assert_eq!(run(&["hook"]).verdict(), "pass");
    run(&["uninstall"]);
    assert_eq!((&*cluster.read("home/.codex/config.toml"), run(&["hook"]).verdict()), (before, "warn"));
}

/// The sample is the script that 0.2.0 wrote, and that its registrations name.
#[test]
fn a_session_that_an_earlier_release_registered_has_the_gate_and_loses_the_trap() {
    let cluster = Cluster::new(LIMIT);
    let old = "home/.local/state/stanchion/gate/0123456789ab/keep-first.sh";
    let text = include_str!("../data/gate-0.2.0.sh").replace("PROGRAM", crate::common::PROGRAM);
    let script = cluster.write(old, text.replace("SCRIPT", &cluster.path(old)));
    cluster.write("s", format!(". {script}\n"));
    assert_refused(&cluster.in_session("s", LONG), &["[jobs.limit]"]);
    assert_refused(&cluster.in_session("s", &format!("trap -p DEBUG; {LONG}")), &["[jobs.limit]"]);
}
