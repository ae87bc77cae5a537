//! Audit mode, the audit log and `stanchion log`.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::Value;

use crate::common::{PROGRAM, PROJECT, SITE, Sandbox, feed, payload};

const POLICY: &str = "home/.config/stanchion/policy.toml";
const STATE: &str = "home/.local/state/stanchion";

fn files(sandbox: &Sandbox) -> Vec<PathBuf> {
    glob::glob(&sandbox.path(&format!("{STATE}/*.*"))).unwrap().map(Result::unwrap).collect()
}

fn records(sandbox: &Sandbox) -> Vec<Value> {
    let text: String = files(sandbox).iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn audit_mode_records_and_stops_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(POLICY, "mode = 'audit'\n[[rule]]\nid = 'trial.curl'\nrun = ['curl *']");
    assert_eq!(sandbox.hook(&[], "ls").verdict(), "pass");
    assert!(files(&sandbox).is_empty());
    assert_eq!(sandbox.hook(&[], "HF_TOKEN=hunter2 curl x").verdict(), "pass");
    assert_eq!(records(&sandbox)[0]["input"]["command"], "HF_TOKEN=*** curl x");
    assert_eq!(files(&sandbox)[0].metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let log = sandbox.run(&["log"]).stdout;
    assert!(log.contains("deny (audit only)") && log.contains("[trial.curl]"), "{log}");
    assert_eq!(
        sandbox.run(&["replay", "--format", "json", &sandbox.path(STATE)]).json()["verdicts"]["deny"],
        1
    );
}

#[test]
fn a_policy_can_ask_for_every_call_and_old_files_expire() {
    let sandbox = Sandbox::new();
    sandbox.write(POLICY, "[audit]\nrecord = 'all'\nkeep_days = 7");
    let old = sandbox.write(&format!("{STATE}/audit-other-2020-01-01.jsonl"), "");
    let foreign = sandbox.write(&format!("{STATE}/notes-2020-01-01.jsonl"), "");
    sandbox.hook(&[], "ls");
    assert_eq!(records(&sandbox)[0]["verdict"], "pass");
    assert!(!PathBuf::from(old).exists() && PathBuf::from(foreign).exists());
}

#[test]
fn sixty_four_hooks_at_once_lose_and_interleave_nothing() {
    let sandbox = &Sandbox::new();
    let commands: BTreeSet<_> =
        (0..64).map(|number| format!("rm -rf ~ # {}", format!("{number} ").repeat(10_000))).collect();
    std::thread::scope(|scope| {
        for command in &commands {
            scope.spawn(move || sandbox.hook(&[], command).assert_denied(&[]));
        }
    });
    let records = records(sandbox);
    assert_eq!(records.len(), 64);
    assert!(
        records
            .iter()
            .map(|record| record["input"]["command"].as_str().unwrap().to_owned())
            .collect::<BTreeSet<_>>()
            == commands
    );
}

#[test]
fn a_log_that_cannot_be_written_changes_no_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write(POLICY, "[audit]\nrecord = 'all'");
    let with_full_disk = |command| {
        let mut shell = sandbox.program("sh");
        shell.args(["-c", "ulimit -f 0; exec \"$0\" hook", PROGRAM]);
        feed(&mut shell, payload(command, "/")).verdict()
    };
    assert_eq!((with_full_disk("ls"), with_full_disk("rm -rf ~")), ("pass", "deny"));
    assert!(records(&sandbox).is_empty());
    std::fs::remove_dir_all(sandbox.path(STATE)).unwrap();
    sandbox.write(STATE, "a file where the directory should be");
    assert_eq!(
        (sandbox.hook(&[], "ls").verdict(), sandbox.hook(&[], "rm -rf ~").verdict()),
        ("pass", "deny")
    );
}

#[test]
fn a_stored_log_of_version_1_opens_whole() {
    let (sandbox, stored) =
        (Sandbox::new(), format!("{PROJECT}/tests/fixtures/audit-login1-2026-11-30.jsonl"));
    let text = std::fs::read_to_string(&stored).unwrap();
    sandbox.write(&format!("{STATE}/audit-login1-2026-11-30.jsonl"), &text);
    assert_eq!(sandbox.run(&["log", "--json"]).stdout, text);
    let report = sandbox.run(&["replay", "--format", "json", "--policy", SITE, &stored]).json();
    assert_eq!((&report["skipped"], &report["verdicts"]["deny"]), (&0.into(), &2.into()));
}

#[test]
fn the_file_that_records_the_most_wins() {
    let sandbox = Sandbox::new();
    sandbox.write(POLICY, "[audit]\nrecord = 'off'\nkeep_days = 1");
    sandbox.hook(&[], "rm -rf ~");
    assert!(files(&sandbox).is_empty());
    sandbox.write("home/.config/stanchion/policy.d/trial.toml", "mode = 'audit'");
    sandbox.write("home/.config/stanchion/policy.d/keep.toml", "[audit]\nrecord = 'off'\nkeep_days = 100000");
    let old = sandbox.write(&format!("{STATE}/audit-other-2020-01-01.jsonl"), "");
    sandbox.hook(&[], "rm -rf ~");
    assert_eq!(records(&sandbox).len(), 1);
    assert!(PathBuf::from(old).exists());
}
