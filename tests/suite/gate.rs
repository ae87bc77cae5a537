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
fn it_stays_first_when_path_changes() {
    let cluster = Cluster::new(LIMIT);
    cluster.stub("module/sbatch", "echo from the module");
    cluster.stub("module/bsub", "echo from the module");
    cluster.start("s");
    let load = format!("export PATH={}:$PATH", cluster.path("module"));
    let reset = format!("bash -euc 'PATH={}; {LONG}'", cluster.path("module"));
    for code in [
        format!("{load}; sh -c '{LONG}'"),
        format!("{load}; bsub -W 100:00 true"),
        format!("{load}; ({LONG})"),
        format!("f() {{ {load}; {LONG}; }}; f"),
        reset,
    ] {
        assert_refused(&cluster.in_session("s", &code), &["[jobs.limit]"]);
    }
    assert_eq!(cluster.in_session("s", &format!("{load}; sbatch --wrap true")).stdout, "from the module\n");
    assert_eq!(cluster.in_session("s", "command -v bsub; false; echo $? a; echo $_").stdout, "1 a\na\n");
}

#[test]
fn the_users_own_bash_env_still_runs_and_reaches_jobs() {
    let cluster = Cluster::new(LIMIT);
    let own = cluster.write("lmod.sh", "module() { echo loaded; }");
    cluster.stub("bin/sbatch", "echo $BASH_ENV");
    let mut gate = cluster.stanchion(&["gate", "--", "bash", "-c", "module; sbatch --wrap true"]);
    assert_eq!(feed(gate.env("BASH_ENV", &own), "").stdout, format!("loaded\n{own}\n"));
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
fn a_job_runs_where_the_gate_is_missing() {
    let cluster = Cluster::new(LIMIT);
    let job = format!("mv ~/.local/state ~/gone; BASH_ENV= bash -c '{LONG}'");
    assert_runs(&cluster.gated(&job));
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
    assert_runs(&cluster.gated("rm -rf ../scratch/alice/a/* ../scratch/alice/[ab]"));
    assert_runs(&cluster.gated("SLURM_JOB_ID=1 rm -rf ../scratch/alice/*"));
    assert_eq!(cluster.started().len(), 2);
}

#[test]
fn a_broken_policy_refuses_submissions_and_no_query() {
    let cluster = Cluster::new(LIMIT);
    cluster.start("s");
    cluster.write("home/.config/stanchion/policy.toml", "nonsense");
    assert_refused(&cluster.in_session("s", "sbatch --wrap true"), &["[guard.error]", "policy.toml"]);
    assert_eq!((cluster.in_session("s", "squeue").code, cluster.started().len()), (0, 1));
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
    assert!(!cluster.root.join("home/.local/state/stanchion/gate").exists());
}

#[test]
fn codex_gets_it_through_bash_env() {
    let cluster = Cluster::new(LIMIT);
    let before = "# Mine.\n[shell_environment_policy.set]\nBASH_ENV = \"/opt/lmod/init/bash\"\n";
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
    let mut shell = cluster.program("bash");
    shell.envs(variables.iter().map(|(name, value)| (name, value.as_str().unwrap())));
    let code = format!("PATH={}; {LONG}", cluster.path("bin"));
    assert_refused(&feed(shell.args(["-c", &code]), ""), &["[jobs.limit]"]);
    assert_eq!(run(&["hook"]).verdict(), "pass");
    run(&["uninstall"]);
    assert_eq!((&*cluster.read("home/.codex/config.toml"), run(&["hook"]).verdict()), (before, "warn"));
}
