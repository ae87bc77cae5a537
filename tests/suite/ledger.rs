//! Budgets, polling across calls and grants.

use std::fs;

use serde_json::json;

use crate::common::cluster::{Cluster, assert_refused, assert_runs};
use crate::common::{Outcome, feed};

const SUBMIT: &str = "sbatch -t 60 --wrap true";
const ASKS: &str = "[[jobs.limit]]\nmax_time = '24h'\naction = 'ask'\n";
const LONG: &str = "sbatch -t 100:00:00 --wrap true";

fn with_budget(bounds: &str) -> Cluster {
    Cluster::new(&format!("[[jobs.budget]]\nper = '1h'\n{bounds}\n"))
}

fn ledger_file(cluster: &Cluster) -> std::path::PathBuf {
    glob::glob(&cluster.path("home/.local/state/stanchion/ledger/*/*")).unwrap().next().unwrap().unwrap()
}

fn offered_id(refusal: &Outcome) -> String {
    refusal.stderr.split("stanchion allow ").nth(1).unwrap_or_else(|| panic!("{refusal:?}"))[..12].to_owned()
}

#[test]
fn thirty_two_at_once_under_a_budget_of_ten_give_ten() {
    for _ in 0..3 {
        let cluster = with_budget("max_submissions = 10");
        cluster.gated(&format!("for i in {{1..32}}; do {SUBMIT} & done; wait"));
        assert_eq!((cluster.started().len(), cluster.used()), (10, 10.0));
    }
}

#[test]
fn each_submission_counts_once_over_sessions_and_ssh() {
    let cluster = with_budget("max_submissions = 4");
    cluster.start("gated");
    assert_eq!(cluster.call("gated", SUBMIT).verdict(), "pass");
    assert_runs(&cluster.in_session("gated", SUBMIT));
    assert_eq!(cluster.in_session("gated", "sbatch --wrap refuse").code, 7);
    cluster.run(&["explain", SUBMIT]);
    assert_eq!(cluster.used(), 1.0);
    assert_eq!(cluster.call("gated", &format!("ssh login1 {SUBMIT}")).verdict(), "pass");
    assert_eq!(
        cluster.call("plain", &format!("if [ -f a ]; then {SUBMIT}; else {SUBMIT}; fi")).verdict(),
        "pass"
    );
    cluster.call("plain", &format!("{SUBMIT}; {SUBMIT}")).assert_denied(&[
        "[jobs.budget]",
        "2 submissions",
        "3 submissions used",
        "room in",
    ]);
    assert_runs(&cluster.in_session("gated", SUBMIT));
    assert_refused(&cluster.in_session("gated", SUBMIT), &["[jobs.budget]"]);
    assert!(cluster.run(&["policy", "brief"]).stdout.contains("0 left of 4 submissions per 1h"));
}

#[test]
fn a_budget_counts_only_what_it_selects() {
    let cluster = with_budget("partition = 'gpu*'\nmax_submissions = 1");
    assert_runs(&cluster.gated("sbatch -p cpu --wrap true; sbatch -p gpu1 --wrap true; sbatch --wrap true"));
    assert_refused(&cluster.gated("sbatch -p cpu,gpu2 --wrap true"), &["in partition gpu*"]);
}

#[test]
fn ended_jobs_give_back_the_hours_that_they_did_not_use() {
    let cluster = with_budget("max_gpu_hours = 100");
    let job = "sbatch -t 10:00:00 --gpus 4 --array 1-2 --wrap true";
    assert_eq!(cluster.gated(job).stdout, "Submitted batch job 1\n");
    cluster.stub("bin/sacct", "echo '1_1|COMPLETED|3600'; echo '1_2|RUNNING|5'");
    assert_refused(&cluster.gated(job), &["80 GPU hours used"]);
    cluster.stub("bin/sacct", "echo '1_1|COMPLETED|3600'; echo '1_2|FAILED|1800'");
    assert_runs(&cluster.gated(job));
    assert_eq!(cluster.used(), 86.0);
    assert_refused(&cluster.gated("sbatch -t 0 --gpus 1 --wrap true"), &["never fit"]);
}

#[test]
fn hours_are_counted_however_a_job_comes_by_them() {
    let cluster = with_budget("max_gpu_hours = 100");
    cluster.stub("bin/scontrol", "");
    assert_refused(&cluster.gated("sbatch --gpus 1 --wrap true"), &["states no time limit"]);
    assert_runs(&cluster.gated("sbatch --wrap true; sbatch -t 60 --gpus 4 --array 1-2 --wrap true"));
    assert_runs(&cluster.gated("for t in 2:00:00 +60 10; do scontrol update jobid=2 TimeLimit=$t; done"));
    assert_eq!(cluster.used(), 24.0);
    assert_refused(&cluster.gated("scontrol update jobid=2 TimeLimit=20:00:00"), &["[jobs.budget]"]);
    // The job that fails is no refused one, and job 3 of another cluster is not this one's.
    assert_eq!(cluster.gated("SBATCH_WAIT=1 sbatch -t 60 --gpus 6 --wrap refuse").code, 7);
    cluster.stub("bin/sbatch", "echo Submitted batch job 3 on cluster other");
    cluster.stub("bin/sacct", "echo '3|COMPLETED|1'");
    assert_runs(&cluster.gated("sbatch -M other -t 60:00:00 --gpus 1 --wrap true"));
    assert_refused(&cluster.gated("sbatch -t 60:00:00 --gpus 1 --wrap true"), &["90 GPU hours used"]);
}

#[test]
fn the_hook_charges_a_call_once_and_none_that_it_asks_about() {
    let cluster = Cluster::new(&format!("{ASKS}[[jobs.budget]]\nper = '1h'\nmax_submissions = 1\n"));
    assert_eq!((cluster.call("s", LONG).verdict(), cluster.used()), ("ask", 0.0));
    let send = |id: &str| {
        let payload = cluster.payload("s", SUBMIT).replacen('{', &format!("{{\"tool_use_id\":\"{id}\","), 1);
        feed(&mut cluster.stanchion(&["hook"]), payload).verdict()
    };
    assert_eq!((["first", "first", "second"].map(send), cluster.used()), (["pass", "pass", "deny"], 1.0));
}

#[test]
fn queries_that_wait_each_get_a_turn_of_their_own() {
    let cluster = with_budget("max_queries = 2");
    let waits = cluster.gated(
        "for i in {1..8}; do squeue -j $i 2> said$i & done
         until [ $(cat said* ~/started | wc -l) = 8 ]; do sleep 0.1; done 2> /dev/null
         stanchion usage; kill $(jobs -p) 2> /dev/null; wait",
    );
    assert!(waits.stdout.contains("(8 used)"), "{waits:?}");
    let said: String = (1..=8).map(|query| cluster.read(&format!("work/said{query}"))).collect();
    for ahead in 2..8 {
        assert_eq!(said.matches(&format!("with {ahead} queries used")).count(), 1, "{said}");
    }
    assert_eq!((cluster.started().len(), cluster.used()), (2, 2.0));
}

#[test]
fn polling_across_calls_is_refused_by_the_hook_and_slowed_by_the_gate() {
    let cluster = Cluster::new("[jobs]\nmin_poll_interval = '1h'\n");
    (0..5).for_each(|_| assert_eq!(cluster.call("s", "squeue --me").verdict(), "pass"));
    cluster.call("other", "squeue --me").assert_denied(&["[jobs.poll]"]);
    assert_eq!(cluster.call("s", "squeue -j 7").verdict(), "pass");
    assert_eq!(cluster.call("s", "sleep 3601; squeue --me").verdict(), "pass");
    // Snakemake's bursts.
    cluster.stub("bin/scontrol", "");
    assert_runs(
        &cluster
            .gated("for i in 1 2 3; do scontrol show config; done; for i in {0..9}; do sacct -j 1.$i; done"),
    );
    let held = cluster.gated("timeout 2 squeue --me");
    assert!(
        held.code == 124 && held.stderr.starts_with("Waiting") && held.stderr.lines().count() == 1,
        "{held:?}"
    );
}

#[test]
fn cancelling_counts_with_queries_and_the_gate_goes_on() {
    let cluster = Cluster::new("[[jobs.budget]]\nper = '1s'\nmax_queries = 1\n");
    assert_eq!((cluster.gated("scancel 1; scancel 2").code, cluster.started().len()), (0, 2));
    let cluster = with_budget("max_queries = 3");
    assert_runs(&cluster.gated("scancel 1; scancel 2; squeue"));
    cluster.call("s", "scancel 3").assert_denied(&["[jobs.budget]", "3 queries"]);
}

#[test]
fn a_ledger_that_fails_is_never_silent() {
    let cluster = with_budget("max_submissions = 3");
    assert_runs(&cluster.gated(&format!("{SUBMIT} --comment hunter2; {SUBMIT}")));
    let (file, mut bytes) = (ledger_file(&cluster), fs::read(ledger_file(&cluster)).unwrap());
    assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"));
    bytes.truncate(bytes.len() - 20);
    fs::write(&file, bytes).unwrap();
    let warned = cluster.gated(SUBMIT);
    assert!(
        warned.code == 0 && warned.stderr.contains("damaged") && warned.stderr.contains("can remove"),
        "{warned:?}"
    );
    assert_refused(&cluster.gated(SUBMIT), &["[jobs.budget]", "damaged"]);
    cluster.call("s", &format!("rm {}", file.display())).assert_denied(&["[guard.tamper]"]);
    cluster.call("s", "rm -rf ~/.local/state/stanchion").assert_denied(&["[guard.tamper]"]);
    fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink("/dev/full", &file).unwrap();
    assert_refused(&cluster.gated(SUBMIT), &["[guard.error]", "XDG_STATE_HOME"]);
    assert_eq!((cluster.gated("squeue").code, cluster.call("s", "ls").verdict()), (0, "pass"));
}

#[test]
fn replay_goes_by_the_times_in_all_logs() {
    let cluster = with_budget("max_submissions = 2");
    for (name, times) in [("a", ["10:00", "10:20", "12:00"]), ("b", ["10:10", "10:30", "12:10"])] {
        let lines = times
            .map(|time| json!({ "command": SUBMIT, "time": format!("2026-01-05T{time}:00Z") }).to_string());
        cluster.write(&format!("work/{name}.jsonl"), lines.join("\n"));
    }
    let verdicts =
        cluster.run(&["replay", "a.jsonl", "b.jsonl", "--format", "json"]).json()["verdicts"].clone();
    assert_eq!((&verdicts["pass"], &verdicts["deny"], cluster.used()), (&json!(4), &json!(2), 0.0));
}

#[test]
fn an_approval_holds_for_its_own_call_alone() {
    let cluster = Cluster::new(ASKS);
    cluster.start("s");
    assert_eq!(cluster.call("s", LONG).verdict(), "ask");
    assert_runs(&cluster.in_session("s", LONG));
    assert_refused(&cluster.gated(LONG), &["stanchion allow"]);
    assert_eq!(cluster.call("s", "make").verdict(), "pass");
    assert_refused(&cluster.in_session("s", LONG), &["Approval needed", "stanchion allow"]);
}

#[test]
fn a_grant_lifts_one_finding_and_an_agent_must_ask_for_it() {
    let cluster = Cluster::new(ASKS);
    cluster.start("s");
    let id =
        offered_id(&feed(&mut cluster.stanchion(&["hook", "--client", "codex"]), cluster.payload("c", LONG)));
    let allow = format!("stanchion allow {id}");
    assert_refused(&cluster.in_session("s", &allow), &["not asked"]);
    let asked = cluster.call("s", &allow);
    assert!(asked.verdict() == "ask" && asked.stdout.contains("100h"), "{asked:?}");
    assert_runs(&cluster.in_session("s", &allow));
    assert_eq!(cluster.call("s", LONG).verdict(), "pass");
    assert_runs(&cluster.gated(LONG));
    assert_refused(&cluster.gated(&LONG.replace("100", "200")), &["[jobs.limit]"]);
    // The grant, and one use of it, which the hook and the gate have both seen.
    assert_eq!(cluster.run(&["log"]).stdout.matches("lifted by the user").count(), 2);
    assert_runs(&cluster.run(&["allow", &id, "--for", "0s"]));
    assert_refused(&cluster.gated(LONG), &["[jobs.limit]"]);
}

#[test]
fn only_the_user_lifts_a_denial_of_their_own() {
    let cluster = Cluster::new("[[jobs.limit]]\nmax_time = '24h'\n");
    let id = offered_id(&cluster.call("s", LONG));
    cluster.call("s", &format!("stanchion allow {id}")).assert_denied(&["[guard.tamper]"]);
    assert_refused(&cluster.gated(&format!("stanchion allow {id}")), &["not asked"]);
    assert_runs(&cluster.run(&["allow", &id]));
    assert_eq!(cluster.call("s", LONG).verdict(), "pass");
    assert_runs(&cluster.run(&["allow", &id, "--revoke"]));
    assert_eq!(cluster.call("s", LONG).verdict(), "deny");
    assert!(!cluster.call("s", "stanchion uninstall").stderr.contains("stanchion allow"));
}

/// The samples are what the first release of each format wrote, and must never be regenerated.
#[test]
fn version_1_of_the_ledger_and_of_grants_opens() {
    let cluster = Cluster::new(&format!("{ASKS}[[jobs.budget]]\nper = '1000y'\nmax_gpu_hours = 100\n"));
    let state = "home/.local/state/stanchion";
    cluster
        .write(&format!("{state}/ledger/default/2026-01-05-login1.v1"), include_bytes!("../data/ledger.v1"));
    assert_eq!(cluster.used(), 8.0);
    cluster
        .write(&format!("{state}/grants/granted-3f2a9c41d07b.json"), include_str!("../data/grant-v1.json"));
    assert!(
        cluster.run(&["allow"]).stdout.contains("3f2a9c41d07b  until 2999-01-01T00:00:00Z  [jobs.limit]")
    );
}
