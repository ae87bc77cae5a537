//! `stanchion report` on logs as they are really written.

use std::io::Write;

use serde_json::{Value, json};

use crate::common::Sandbox;

fn record(second: u32, user: &str, findings: &[(&str, &str, bool)]) -> String {
    let finding = |(rule, verdict, enforced): &(&str, &str, bool)| json!({ "rule": rule, "verdict": verdict, "enforced": enforced, "fact": "it would" });
    let findings: Vec<_> = findings.iter().map(finding).collect();
    let time = format!("2026-11-{:02}T10:00:{second:02}.000Z", 1 + second / 30);
    json!({ "version": 1, "time": time, "host": "login1", "user": user, "input": { "command": "x" }, "verdict": "pass", "findings": findings })
        .to_string()
}

fn denial(second: u32) -> String {
    record(second, "alice", &[("storage.scan", "deny", true)])
}

fn report(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let outcome = sandbox.run(&[&["report", "--format", "json"], arguments].concat());
    assert_eq!(outcome.code, 0, "{outcome:?}");
    serde_json::from_str(&outcome.stdout).unwrap()
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn every_form_of_syslog_and_journal_text_is_read_among_other_lines() {
    let sandbox = Sandbox::new();
    let ours = [
        format!("Nov  1 10:00:01 login1 stanchion[7]: {}", denial(1)),
        format!("2026-11-01T10:00:02.1+01:00 login1 stanchion[7]: {}", denial(2)),
        format!("<13>1 2026-11-01T10:00:03Z login1 stanchion 7 - [meta x=\"1\"] {}", denial(3)),
        format!("<13>stanchion[7]: {}", denial(4)),
        format!("Nov  1 10:00:05 login1 stanchion: message repeated 2 times: [ {}]", denial(5)),
        json!({ "SYSLOG_IDENTIFIER": "stanchion", "MESSAGE": denial(6) }).to_string(),
        format!("    MESSAGE={}", denial(7)),
        denial(8),
    ];
    let others = [
        "Nov  1 10:00:09 login1 sshd[1]: Accepted publickey for stanchion".to_owned(),
        format!("Nov  1 10:00:09 login1 sudo: bob : COMMAND=echo stanchion[7]: {}", denial(9)),
        json!({ "SYSLOG_IDENTIFIER": "cron", "MESSAGE": denial(10) }).to_string(),
        "{\"level\":\"info\"}".to_owned(),
    ];
    let cut_off = &ours[0][..90];
    let log = sandbox
        .write("syslog", format!("\u{FEFF}{}\r\n\r\n{}\n{cut_off}", ours.join("\r\n"), others.join("\n")));
    let found = report(&sandbox, &[&log]);
    assert_eq!(["records", "other_lines", "damaged"].map(|count| &found[count]), [8, 4, 1]);
}

#[test]
fn rotated_copies_count_once_and_what_cannot_be_read_is_named() {
    let sandbox = Sandbox::new();
    let tagged = |second| format!("Nov  1 10:00:00 login1 stanchion[7]: {}\n", denial(second));
    sandbox.write("logs/audit-login1-2026-11-01.jsonl", format!("{}\n{}\nrubbish\n", denial(1), denial(2)));
    sandbox.write("logs/syslog.1", tagged(2) + &tagged(3));
    sandbox.write("logs/syslog.2.gz", gzipped(&(tagged(3) + &tagged(4))));
    let packed = gzipped(&tagged(5));
    sandbox.write("logs/syslog.3.gz", &packed[..packed.len() / 2]);
    let binary = sandbox.write("logs/system.journal", [1u8, 2, 0, 200].repeat(99));
    let found = report(&sandbox, &[&sandbox.path("logs")]);
    assert_eq!(["records", "duplicates", "damaged"].map(|count| &found[count]), [4, 2, 2]);
    assert!(found["unread"][0].as_str().unwrap().contains("system.journal"));
    for named in [binary, sandbox.path("absent")] {
        assert_eq!(sandbox.run(&["report", &named]).code, 2);
    }
}

#[test]
fn a_call_counts_once_as_what_it_would_have_been() {
    let sandbox = Sandbox::new();
    let trial = [("jobs.limit", "deny", false), ("jobs.limit", "ask", false), ("unknown.job", "warn", true)];
    let lines = [denial(1), denial(2), denial(31), record(32, "bob", &trial), record(33, "bob", &[])];
    let log = sandbox.write("audit.jsonl", lines.join("\n"));
    let (found, counts) =
        (report(&sandbox, &[&log]), |deny, warn| json!({ "deny": deny, "ask": 0, "warn": warn }));
    assert_eq!((&found["records"], &found["would_stop"]), (&json!(5), &json!(1)));
    assert_eq!(found["by_user"], json!({ "alice": counts(3, 0), "bob": counts(1, 0) }));
    assert_eq!(
        found["by_rule"],
        json!({ "storage.scan": counts(3, 0), "jobs.limit": counts(1, 0), "unknown.job": counts(0, 1) })
    );
    assert_eq!(found["by_day"], json!({ "2026-11-01": counts(2, 0), "2026-11-02": counts(2, 0) }));
    assert_eq!(
        (&found["by_host"], &found["audit_only"]),
        (&json!({ "login1": counts(4, 0) }), &json!({ "jobs.limit": counts(1, 0) }))
    );
    assert_eq!((&found["repeated"][0]["stops"], &found["repeated"][1]), (&json!(3), &Value::Null));
    let selected = [["--since", "2026-11-02"], ["--user", "bob"], ["--rule", "jobs"]];
    assert_eq!(
        selected.map(|option| report(&sandbox, &[option[0], option[1], &log])["records"].clone()),
        [3, 2, 1]
    );
    insta::assert_snapshot!(sandbox.run(&["report", &log]).stdout);
}

#[test]
fn it_opens_with_whom_each_limit_stops_out_of_how_many() {
    let sandbox = Sandbox::new();
    let line = |number: u32, day: u32, user: &str, more: Value| {
        let time = format!("2026-11-{day:02}T10:00:00.000Z");
        let mut line = json!({ "version": 1, "id": number.to_string(), "time": time, "host": "login1", "user": user, "client": "codex", "findings": [] });
        line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        format!("{line}\n")
    };
    let breaks = |limits: &[&str]| {
        let finding =
            |limit| json!({ "rule": "jobs.limit", "limit": limit, "verdict": "deny", "enforced": false });
        json!({ "findings": Vec::from_iter(limits.iter().map(finding)) })
    };
    let sessions =
        (0..40).map(|n| line(n, 1 + n % 5, &format!("u{}", n % 20), json!({ "event": "session" })));
    let late = (40..52).map(|n| line(n, 5, "u1", breaks(&["gpu"])));
    let others = [line(52, 1, "u2", breaks(&["gpu", "long"])), line(53, 3, "u3", breaks(&["gpu"]))];
    let log = sandbox.write("audit.jsonl", sessions.chain(late).chain(others).collect::<String>());
    let found = report(&sandbox, &[&log]);
    assert_eq!(["records", "sessions", "users"].map(|count| &found[count]), [14, 40, 20]);
    assert_eq!([&found["by_rule"]["jobs.limit"]["deny"], &found["by_limit"]["long"]["deny"]], [14, 1]);
    assert_eq!(found["clients"], json!({ "codex": { "sessions": 40, "users": 20 } }));
    let gpu = json!({ "rule": "jobs.limit", "limit": "gpu", "users": 3, "calls": 14, "audit_only": 14, "trend": [1, 12] });
    assert_eq!((&found["decisions"][0], &found["repeated"][0]["days"]), (&gpu, &json!(["2026-11-05"])));
    let text = sandbox.run(&["report", &log]).stdout;
    assert!(text.contains("35.0 stops in 100 sessions") && text.contains("1 then 12, rising"), "{text}");
}

#[test]
#[ignore = "needs xz"]
fn a_log_that_was_rotated_with_xz_is_read() {
    let sandbox = Sandbox::new();
    let log = sandbox.write("messages", format!("{}\n{}\n", denial(1), denial(2)));
    assert!(sandbox.program("xz").arg(&log).status().unwrap().success());
    assert_eq!(report(&sandbox, &[&format!("{log}.xz")])["records"], 2);
}

#[test]
fn users_text_stays_text_and_labels_are_bounded() {
    let sandbox = Sandbox::new();
    let hostile = "<b>\"\\\n\u{1b}[2J";
    let lines = (0..200).map(|number| record(1, hostile, &[(&format!("{hostile}{number}"), "deny", true)]));
    let log = sandbox.write("audit.jsonl", lines.collect::<Vec<_>>().join("\n"));
    let [text, html, metrics] = ["text", "html", "prometheus"]
        .map(|format| sandbox.run(&["report", "--format", format, &log]).stdout);
    assert!(text.contains("<b>") && !html.contains("<b>") && html.contains("&lt;b&gt;"));
    assert!([&text, &html, &metrics].iter().all(|output| !output.contains('\u{1b}')));
    let denials: Vec<_> = metrics
        .lines()
        .filter(|line| line.starts_with("stanchion_findings") && line.contains("deny"))
        .collect();
    assert_eq!(denials.len(), 51);
    assert!(denials.contains(&"stanchion_findings{rule=\"other\",verdict=\"deny\"} 150"));
}
