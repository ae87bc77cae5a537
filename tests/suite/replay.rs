//! `stanchion replay`: each format, damaged input, and the reports.

use serde_json::{Value, json};

use crate::common::{Outcome, PROJECT, SITE, Sandbox, cases, feed, payload};

const SCAN: &str = "du -s /scratch";

fn replay(sandbox: &Sandbox, format: &str, arguments: &[&str]) -> Outcome {
    sandbox.run(&[&["replay", "--policy", SITE, "--format", format], arguments].concat())
}

/// Each call as its verdict, directory and text.
fn calls(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let fields = |line: &str| {
        let call: Value = serde_json::from_str(line).unwrap();
        ["verdict", "cwd", "call"].map(|field| call[field].as_str().unwrap().to_owned()).join(" ")
    };
    replay(sandbox, "jsonl", arguments).stdout.lines().map(fields).collect()
}

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

fn turn(kind: &str, cwd: &str, blocks: Value) -> Value {
    json!({ "type": kind, "cwd": cwd, "timestamp": "2026-11-30T12:00:00.000Z", "message": { "content": blocks } })
}

fn tool_use(id: &str, name: &str, input: Value) -> Value {
    json!({ "type": "tool_use", "id": id, "name": name, "input": input })
}

fn result(id: &str, cwd: &str) -> Value {
    turn("user", cwd, json!([{ "type": "tool_result", "tool_use_id": id }]))
}

#[test]
fn captured_transcripts() {
    let read = [
        "claude-2.1.138",
        "claude-2.1.358",
        "codex-0.177.3",
        "copilot-1.0.102",
        "gemini-0.72.0",
        "opencode-1.19.5",
        "qwen-0.24.4",
    ]
    .map(|client| {
        let directory = format!("{PROJECT}/tests/fixtures/transcripts/{client}");
        assert_eq!(replay(&Sandbox::new(), "json", &[&directory]).json()["skipped"], 0);
        format!("{client}\n{}\n\n", calls(&Sandbox::new(), &[&directory]).join("\n"))
    });
    insta::assert_snapshot!(read.concat());
}

#[test]
fn a_call_starts_where_its_sibling_left_off_and_a_fork_counts_once() {
    let sandbox = Sandbox::new();
    let both = json!([
        tool_use("1", "Bash", json!({ "command": "cd .." })),
        tool_use("2", "Bash", json!({ "command": "du" }))
    ]);
    let transcript = lines([
        turn("assistant", "/scratch/alice/p", both),
        result("1", "/scratch/alice"),
        result("2", "/scratch/alice/p"),
    ]);
    sandbox.write("home/.claude/projects/p/first.jsonl", &transcript);
    sandbox.write("home/.claude/projects/p/fork.jsonl", &transcript);
    assert_eq!(calls(&sandbox, &[]), ["pass /scratch/alice/p cd ..", "deny /scratch/alice du"]);
    assert!(calls(&sandbox, &["--since", "2026-12-01"]).is_empty());
}

#[test]
fn a_script_is_taken_from_the_transcript_that_wrote_it() {
    let sandbox = Sandbox::new();
    let steps = [
        ("Write", json!({ "file_path": "job.sh", "content": "#!/bin/sh\n#SBATCH -A proj123 -t 9-0\n" })),
        ("Bash", json!({ "command": "sbatch job.sh" })),
        ("Edit", json!({ "file_path": "/gone/job.sh", "old_string": "9-0", "new_string": "10" })),
        ("Bash", json!({ "command": "sbatch job.sh" })),
        ("Bash", json!({ "command": format!("echo {SCAN} > a.sh") })),
        ("Bash", json!({ "command": "sh a.sh" })),
    ];
    let records = steps.into_iter().zip('a'..).flat_map(|((name, input), id)| {
        [
            turn("assistant", "/gone", json!([tool_use(&id.to_string(), name, input)])),
            result(&id.to_string(), "/gone"),
        ]
    });
    let verdicts: Vec<_> = calls(&sandbox, &[&sandbox.write("t.jsonl", lines(records))])
        .iter()
        .map(|call| call[..4].to_owned())
        .collect();
    assert_eq!(verdicts, ["pass", "deny", "pass", "pass", "pass", "deny"]);
}

#[test]
fn every_format_gives_the_same_calls_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let logs = [
        lines([json!({ "command": "ls" }), json!({ "command": SCAN, "cwd": "/w", "other": 1 })]),
        format!("{}\n{}\n", payload("ls", "/w"), payload(SCAN, "/w")),
        format!("ls\n{SCAN}\n"),
        format!("    1  ls\n    2  {SCAN}\n"),
        format!("    1  2026-11-02 10:00:00 ls\n    2* 2026-11-02 10:00:01 {SCAN}\n"),
        lines(["ls", SCAN].map(|command| json!({ "type": "bash", "sessionId": "s", "command": command }))),
        format!("#1790000000\nls\n#1790000001\n{SCAN}\n"),
        format!(": 1790000000:0;ls\n: 1790000001:3;{SCAN}\n"),
        format!(
            "- cmd: ls\n  when: 1790000000\n- cmd: {SCAN}\n  when: 1790000001\n  paths:\n    - /scratch\n"
        ),
    ];
    for log in logs {
        let windows = format!("\u{FEFF}{}", log.replace('\n', "\r\n\r\n"));
        let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [log.trim_end().into(), Vec::from(windows), wide] {
            let read = calls(&sandbox, &["--cwd", "/w", &sandbox.write("log", bytes)]);
            assert_eq!(read, ["pass /w ls".to_owned(), format!("deny /w {SCAN}")], "{log}");
        }
        assert_eq!(feed(&mut sandbox.command(&["replay", "--format", "json", "-"]), &log).json()["calls"], 2);
    }
}

#[test]
fn a_time_may_have_an_offset_or_be_in_seconds() {
    let sandbox = Sandbox::new();
    let times = [
        json!("2026-11-30T20:00:00-07:00"),
        json!("2026-12-01T01:00:00+09:00"),
        json!("2026-11-30 10:00:00"),
        json!(1_790_000_000),
    ];
    let log = sandbox.write("log", lines(times.map(|time| json!({ "command": "ls", "timestamp": time }))));
    assert_eq!(calls(&sandbox, &["--since", "2026-12-01", &log]).len(), 1);
}

#[test]
fn a_history_entry_may_span_lines() {
    let sandbox = Sandbox::new();
    for log in
        [format!("#1790000000\ncat <<E\n{SCAN}\nE\n"), format!(": 1790000000:0;cat <<E\\\n{SCAN}\\\nE\n")]
    {
        assert_eq!(
            calls(&sandbox, &["--cwd", "/", &sandbox.write("log", log)]),
            [format!("pass / cat <<E\\n{SCAN}\\nE")]
        );
    }
}

#[test]
fn bad_lines_are_skipped_and_an_unknown_file_is_an_error() {
    let sandbox = Sandbox::new();
    let (good, huge) = (json!({ "command": SCAN }), "x".repeat(9 << 20));
    let log = sandbox.write(
        "log",
        format!("and\": \"ls\"}}\n{good}\n{{\"command\": 5}}\n{huge}\n{{\"a\": 1}}\n{good}\n{{\"comm"),
    );
    let report = replay(&sandbox, "json", &["--skipped", &log]).json();
    assert_eq!((&report["calls"], &report["skipped"]), (&2.into(), &5.into()));
    let places: Vec<_> =
        report["skipped_lines"].as_array().unwrap().iter().map(|skipped| &skipped["line"]).collect();
    assert_eq!(places, [1, 3, 4, 5, 7]);
    for unknown in ["Dear all,\nthe cluster is down.\n", "{\"a\": 1}\n", "\0\u{1}\u{2}", "a,b\n1,2\n"] {
        let refused = replay(&sandbox, "text", &[&sandbox.write("other", unknown)]);
        assert!(refused.code == 2 && refused.stderr.contains("no known format"), "{refused:?}");
    }
    assert!(
        replay(&sandbox, "text", &[&sandbox.write("history", "ls\rpwd\r")])
            .stderr
            .contains("carriage returns")
    );
    assert_eq!(replay(&sandbox, "text", &["absent"]).code, 2);
}

#[test]
fn a_comparison_lists_only_changes_and_filters_narrow_the_list() {
    let sandbox = Sandbox::new();
    let old = sandbox.write("old.toml", "[[rule]]\nid = 'old.curl'\nrun = ['curl *']\n");
    let log = sandbox.write("history", format!("{SCAN}\ncurl x\nrm -rf /\ngit push\nls\n"));
    let listed = |arguments: &[&str]| {
        let report = replay(&sandbox, "json", &[arguments, &[&log]].concat()).json();
        assert_eq!(report["verdicts"], json!({ "pass": 2, "warn": 0, "ask": 1, "deny": 2 }));
        report["rules"]
            .as_array()
            .unwrap()
            .iter()
            .map(|group| format!("{} {}", group["rule"], group["verdict"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(listed(&["--against", &old]), ["storage.scan deny", "site.push ask", "old.curl pass"]);
    assert_eq!(listed(&["--verdict", "ask"]), ["host.lockout ask", "site.push ask"]);
    assert_eq!(listed(&["--rule", "storage.scan"]), ["storage.scan deny"]);
}

#[test]
fn command_text_stays_text() {
    let sandbox = Sandbox::new();
    let command = "sudo '</code><img src=x onerror=alert(1)>\u{1b}[2J' TOKEN=hunter2";
    let log = sandbox.write("<b>.jsonl", json!({ "command": command, "cwd": "/<i>" }).to_string());
    let [page, text] = ["html", "text"].map(|format| replay(&sandbox, format, &[&log]).stdout);
    assert!(page.contains("&lt;img") && ["<img", "<b>", "<i>"].iter().all(|tag| !page.contains(tag)));
    assert!(text.contains("<img") && !text.contains('\u{1b}') && !(page + &text).contains("hunter2"));
}

/// On the commands of the case tables, or on the JSON Lines file that `STANCHION_COMMANDS` names.
#[test]
fn replay_and_the_hook_agree() {
    let sandbox = Sandbox::new();
    let log = std::env::var("STANCHION_COMMANDS").unwrap_or_else(|_| {
        let commands = cases("basics")
            .into_iter()
            .map(|(command, _)| json!({ "command": command, "cwd": "/scratch/alice/proj" }));
        sandbox.write("log.jsonl", lines(commands))
    });
    let (logged, replayed) = (std::fs::read_to_string(&log).unwrap(), calls(&sandbox, &[&log]));
    assert_eq!(logged.lines().count(), replayed.len());
    for (line, replayed) in logged.lines().zip(replayed) {
        let call: Value = serde_json::from_str(line).unwrap();
        let shown = payload(call["command"].as_str().unwrap(), call["cwd"].as_str().unwrap_or_default());
        // The log gives no times, so the hook must not take its calls for one quick session.
        let _ = std::fs::remove_dir_all(sandbox.path("home/.local/state"));
        let live = feed(&mut sandbox.command(&["hook", "--policy", SITE]), shown).verdict();
        assert!(replayed.starts_with(live), "{live} and {replayed}");
    }
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut packer, text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn gzip_is_unpacked() {
    let sandbox = Sandbox::new();
    let packed = [gzip(&format!("ls\n{SCAN}\n")), gzip("rm -rf ~\n")].concat();
    let history = sandbox.write("logs/bash_history.gz", &packed);
    sandbox.write("logs/calls.jsonl.gz", gzip(&lines([json!({ "command": SCAN })])));
    assert_eq!(replay(&sandbox, "json", &[&history]).json()["verdicts"]["deny"], 2);
    assert_eq!(replay(&sandbox, "json", &[&sandbox.path("logs")]).json()["verdicts"]["deny"], 3);
    let piped = feed(&mut sandbox.command(&["replay", "--format", "json", "-"]), &packed);
    assert_eq!(piped.json()["calls"], 3);
    let cut_off = sandbox.write("cut_history.gz", &packed[..packed.len() - 12]);
    assert_eq!(replay(&sandbox, "json", &[&cut_off]).code, 2);
    sandbox.write("logs/a_bash_history.gz", &packed[..packed.len() - 4]);
    let report = replay(&sandbox, "json", &[&sandbox.path("logs")]).json();
    assert_eq!((&report["verdicts"]["deny"], &report["skipped"]), (&5.into(), &1.into()));
}

#[test]
fn binary_data_is_never_taken_for_history() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let starts: [&[u8]; 3] = [b"BZh91AY&SY", b"\x04\x22\x4D\x18", b"\x28\xB5\x2F\xFD"];
    for (start, length) in starts.into_iter().flat_map(|start| [30, 100, 5000].map(|length| (start, length)))
    {
        let bytes: Vec<_> = start.iter().copied().chain((0..length).map(|_| random.u8(..))).collect();
        let refused = replay(&sandbox, "text", &[&sandbox.write("bash_history.old", bytes)]);
        assert!(refused.code == 2 && refused.stderr.contains("binary"), "{refused:?}");
    }
    assert_eq!(replay(&sandbox, "text", &[&sandbox.write("bash_history", [0; 4096])]).code, 2);
    let latin = sandbox.write("bash_history", b"echo caf\xe9\nprintf '\x1b[0m'\nrm -rf ~\n");
    assert_eq!(replay(&sandbox, "json", &[&latin]).json()["calls"], 3);
}

#[test]
fn headless_logs_are_read() {
    let sandbox = Sandbox::new();
    let item =
        json!({ "id": "item_1", "type": "command_execution", "command": format!("bash -lc '{SCAN}'") });
    let codex = lines([
        json!({ "type": "thread.started", "thread_id": "t" }),
        json!({ "type": "item.started", "item": item }),
        json!({ "type": "item.completed", "item": item }),
    ]);
    let call = tool_use("a", "Bash", json!({ "command": "du -s ." }));
    let claude = lines([
        json!({ "type": "system", "subtype": "init", "cwd": "/scratch", "session_id": "s" }),
        json!({ "type": "assistant", "message": { "content": [call] }, "session_id": "s" }),
    ]);
    for (name, log) in [("a", &codex), ("b", &codex), ("c", &claude)] {
        sandbox.write(&format!("work/logs/{name}.jsonl"), log);
    }
    let of_codex = format!("deny /p {SCAN}");
    assert_eq!(calls(&sandbox, &["--cwd", "/p", "logs"]), [&of_codex, &of_codex, "deny /scratch du -s ."]);
}

#[test]
fn a_directory_in_which_nothing_is_understood_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("work/odd/a.jsonl", lines([json!({ "did": SCAN })]));
    sandbox.write("work/old/a.jsonl", lines([json!({ "command": SCAN, "time": 0 })]));
    let outcome = replay(&sandbox, "text", &["old", "odd"]);
    assert!(
        outcome.code == 2 && outcome.stdout.is_empty() && outcome.stderr.contains("in odd"),
        "{outcome:?}"
    );
    assert_eq!(replay(&sandbox, "text", &["old", "--since", "1d"]).code, 0);
}
