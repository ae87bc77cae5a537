//! Confinement and the watcher. The processes are the tests' own, and each ends by itself within two minutes.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::common::cluster::Cluster;
use crate::common::feed;

/// Notes its process id in the file named first, and keeps a core busy for as long as that file is there.
const BUSY: &str = r#"echo $$ > $1; trap 'echo saved > $1; exit' TERM
while [ -e $1 ] && [ $SECONDS -lt 120 ]; do :; done"#;

fn login_node(more: &str) -> Cluster {
    let cluster = Cluster::new(&format!(
        "{more}\nhosts.login = ['*']\n[login]\nmax_parallel = 1\nmax_cpu_time = '1s'\n"
    ));
    cluster.write("work/busy", BUSY);
    cluster.start("s");
    cluster
}

fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(100), "it never happened");
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn watcher(cluster: &Cluster) -> Option<u64> {
    let file = glob::glob(&cluster.path("home/.local/state/stanchion/watch/*/*-watcher.json"))
        .unwrap()
        .next()?
        .ok()?;
    serde_json::from_slice::<serde_json::Value>(&std::fs::read(file).ok()?).ok()?["content"]["pid"].as_u64()
}

#[test]
fn commands_are_confined_on_a_login_node_and_nowhere_else() {
    let cluster = login_node("");
    let confined = cluster.in_session("s", "nproc; [ $(nice) -ge 10 ] && echo low").stdout;
    assert_eq!((&*confined, &*cluster.gated("nproc").stdout), ("1\nlow\n", "1\n"));
    let verdicts = [("s", "make -j$(nproc)"), ("s", "make -j"), ("ungated", "make -j$(nproc)")];
    assert_eq!(
        verdicts.map(|(session, command)| cluster.call(session, command).verdict()),
        ["pass", "deny", "deny"]
    );
    let elsewhere = Cluster::new("hosts.compute = ['*']\nlogin.max_parallel = 1");
    let plain = feed(elsewhere.program("sh").args(["-c", "nproc; nice"]), "").stdout;
    assert_eq!((elsewhere.gated("nproc; nice").stdout, watcher(&elsewhere)), (plain, None));
}

#[test]
fn a_detached_process_is_ended_at_its_bound_and_the_agent_is_told() {
    let cluster = login_node("");
    let mut own = cluster.program("bash").args(["busy", "users"]).stdout(Stdio::null()).spawn().unwrap();
    cluster.in_session(
        "s",
        "setsid sleep 100 > /dev/null 2>&1 & echo $! > idle; (setsid bash busy agents > /dev/null 2>&1 &)",
    );
    let running = eventually(|| {
        Some(cluster.run(&["usage"]).stdout).filter(|listed| listed.contains("bash busy agents"))
    });
    assert!(running.contains("sleep 100") && !running.contains("users"), "{running}");
    let told = eventually(|| Some(cluster.call("s", "ls").stdout).filter(|told| !told.is_empty()));
    assert!(
        ["[login.load]", "bash busy agents", "was ended", "sbatch --time="]
            .iter()
            .all(|part| told.contains(part)),
        "{told}"
    );
    eventually(|| (cluster.read("work/agents") == "saved\n").then_some(()));
    assert_eq!((cluster.call("s", "ls").verdict(), own.try_wait().unwrap()), ("pass", None));
    assert_eq!(feed(cluster.program("sh").args(["-c", "kill $(cat idle) && rm users"]), "").code, 0);
    own.wait().unwrap();
}

#[test]
fn under_ask_more_background_work_asks_and_a_trial_only_records() {
    let (asking, trial) = (login_node("actions.'login.load' = 'ask'"), login_node("mode = 'audit'"));
    for cluster in [&asking, &trial] {
        cluster.in_session("s", "bash busy agents > /dev/null 2>&1 &");
    }
    eventually(|| trial.run(&["log"]).stdout.contains("[login.load]").then_some(()));
    assert_eq!(trial.call("s", "nohup ./next &").verdict(), "pass");
    eventually(|| (asking.call("s", "ls").verdict() == "warn").then_some(()));
    assert_eq!(
        ["nohup ./next &", "./next"].map(|command| asking.call("s", command).verdict()),
        ["ask", "pass"]
    );
    assert!([&asking, &trial].iter().all(|cluster| cluster.read("work/agents") != "saved\n"));
    std::fs::remove_file(asking.path("work/agents")).unwrap();
    eventually(|| (asking.call("s", "nohup ./next &").verdict() == "pass").then_some(()));
}

#[test]
fn a_watcher_that_has_died_is_named_and_started_again() {
    let cluster = login_node("");
    cluster.in_session("s", "sleep 100 > /dev/null 2>&1 & echo $! > idle");
    let first = eventually(|| watcher(&cluster));
    feed(cluster.program("sh").args(["-c", &format!("kill -KILL {first}")]), "");
    eventually(|| cluster.run(&["doctor"]).stdout.contains("watcher.died").then_some(()));
    let mut session = cluster.stanchion(&["gate", "--session-start"]);
    assert!(feed(session.env("CLAUDE_ENV_FILE", cluster.path("t")), "{}").stdout.contains("had died"));
    eventually(|| watcher(&cluster).filter(|second| *second != first));
    feed(cluster.program("sh").args(["-c", "kill $(cat idle)"]), "");
}
