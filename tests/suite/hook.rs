//! The hook as a client sees it: its answers, its messages, and how it fails.

use serde_json::json;

use crate::common::{PROJECT, SITE, Sandbox, feed, payload};

const UNDER_SITE: [&str; 2] = ["--policy", SITE];

#[test]
fn messages() {
    let sandbox = Sandbox::new();
    sandbox.write("work/long.sh", "#!/bin/bash\n#SBATCH -A proj123\n#SBATCH -p debug -t 4:00:00\n./run\n");
    let commands = [
        r#"ssh login1 python3 -c "'import os; list(os.walk(\"/scratch/alice\"))'""#,
        r#"rm -rf "$SCRATCH/$RUN""#,
        "cd /scratch/alice; cd old; rm -rf *",
        "echo x >> /datasets/coco/index.txt",
        "sbatch long.sh",
        "sbatch absent.sh",
        "scancel -u alice",
        "watch squeue",
        "sudo mpirun ./solver",
        r#"rm -rf "$(cat list)""#,
        "rm ~/.claude/settings.json",
    ];
    let told = commands.map(|command| {
        let answer = sandbox.hook(&UNDER_SITE, command);
        format!("$ {command}\nexit {}\n{}{}\n", answer.code, answer.stdout, answer.stderr)
    });
    let told = told.concat().replace(sandbox.root.to_str().unwrap(), "");
    // A finding's id depends on where its policy lies.
    insta::assert_snapshot!(regex::Regex::new(r"\b[0-9a-f]{12}\b").unwrap().replace_all(&told, "ID"));
}

#[test]
fn every_captured_payload_passes_in_silence() {
    for file in glob::glob(&format!("{PROJECT}/tests/fixtures/payloads/*.json")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap()).unwrap();
        let answer = feed(&mut Sandbox::new().command(&["hook", "--policy", SITE]), &text);
        assert_eq!((answer.code, &*answer.stdout, &*answer.stderr), (0, "", ""), "{text}");
    }
}

#[test]
fn a_client_that_cannot_ask_is_told_to_block() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.hook(&UNDER_SITE, "git push").verdict(), "ask");
    sandbox.hook(&["--client", "codex", "--policy", SITE], "git push").assert_denied(&["site.push"]);
}

#[test]
fn a_bad_payload_is_denied_with_its_cause() {
    let bash = |input| json!({ "tool_name": "Bash", "tool_input": input }).to_string().into_bytes();
    let payloads = [
        (Vec::new(), "empty"),
        (payload("ls", "/")[..40].into(), "EOF"),
        (b"[]".into(), "not a JSON object"),
        (b"{}".into(), "`tool_name` is missing"),
        (b"{\"tool_name\": \"\xff\"}".into(), "UTF-8"),
        (bash(json!({ "command": 5 })), "expected a string"),
        (bash(json!({})), "`command` is missing"),
        (bash(json!("ls")), "not an object"),
    ];
    for (bytes, cause) in payloads {
        feed(&mut Sandbox::new().command(&["hook"]), bytes).assert_denied(&[
            "guard.error",
            cause,
            "instead:",
        ]);
    }
}

#[test]
fn a_bad_policy_or_argument_is_denied_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.hook(&["--polcy", SITE], "ls").assert_denied(&["guard.error", "--polcy"]);
    sandbox.hook(&["--client", "other"], "ls").assert_denied(&["guard.error", "other"]);
    sandbox.hook(&["--policy", "absent.toml"], "ls").assert_denied(&["guard.error", "absent.toml"]);
    sandbox.write("home/.config/stanchion/policy.toml", "[[storage]]\nroot = '/s'\ngaurd_scan = ['*']\n");
    sandbox.hook(&[], "ls").assert_denied(&["guard.error", "policy.toml:3", "guard_scan"]);
}

#[test]
fn odd_surroundings_change_nothing() {
    let sandbox = Sandbox::new();
    // Without HOME, the hook would take the real user's policy and write to their audit log.
    let directories = ["XDG_CONFIG_HOME", "XDG_STATE_HOME"].map(|name| (name, sandbox.path(name)));
    let judge = |command| {
        let mut hook = sandbox.command(&["hook"]);
        feed(hook.env_clear().envs(directories.clone()), payload(command, "/no/such/place"))
    };
    assert_eq!(judge("ls ~").verdict(), "pass");
    judge("rm -rf ~").assert_denied(&["core.home"]);
    assert!(sandbox.program("mkfifo").args(["job.sh", ".stanchion.toml"]).status().unwrap().success());
    assert_eq!(sandbox.hook(&UNDER_SITE, "bash job.sh").verdict(), "pass");
    assert!(sandbox.hook(&UNDER_SITE, "sbatch job.sh").stdout.contains("unknown.job"));
    assert!(sandbox.hook(&[], "ls").stdout.contains("not a regular file"));
}

#[test]
fn a_message_holds_neither_escape_sequences_nor_secrets() {
    let answer = Sandbox::new().hook(&UNDER_SITE, "sudo tool --password hunter2 $'\\e[2J'");
    answer.assert_denied(&["--password ***", "\\u{1b}[2J"]);
    assert!(!answer.stderr.contains("hunter2") && !answer.stderr.contains('\u{1b}'));
}

#[test]
fn diagnostics_stay_out_of_what_the_client_reads() {
    let sandbox = Sandbox::new();
    let answer = feed(sandbox.command(&["hook"]).env("STANCHION_LOG", "debug"), payload("ls", "/"));
    assert_eq!((answer.code, &*answer.stdout, &*answer.stderr), (0, "", ""));
    assert!(sandbox.read("home/.local/state/stanchion/diagnostics.log").contains("judging"));
}

#[test]
fn a_closed_pipe_is_quiet_and_changes_no_exit_code() {
    for (arguments, code) in
        [(&["policy", "schema"][..], 0), (&["man"], 0), (&["explain", "rm -rf ~"], 1), (&["doctor"], 1)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Sandbox::new().command(arguments).stdout(writer).output().unwrap();
        assert!(output.status.code() == Some(code) && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn no_color_is_honoured() {
    let sandbox = Sandbox::new();
    let coloured = |name| {
        feed(sandbox.command(&["explain", "ls"]).env("CLICOLOR_FORCE", "1").env(name, "1"), "")
            .stdout
            .contains('\u{1b}')
    };
    assert!(coloured("OTHER") && !coloured("NO_COLOR"));
}

#[test]
fn half_of_a_surrogate_pair_is_judged_like_any_other_text() {
    let judge = |command: &str| {
        let text = payload("COMMAND", "/").replace("COMMAND", command);
        feed(&mut Sandbox::new().command(&["hook"]), text)
    };
    for half in [r"\ud83d", r"\uDE00", r"\ud83d\ud83d\ude00", r"\\\ud83d"] {
        assert_eq!(judge(&format!("echo {half}")).verdict(), "pass", "{half}");
        judge(&format!("echo {half}; rm -rf ~")).assert_denied(&["core.home"]);
    }
}

#[test]
fn a_script_past_the_limit_is_read_as_far_as_it_fits() {
    let (sandbox, filler) = (Sandbox::new(), format!("x='{}'\n", "data".repeat(250)).repeat(1100));
    sandbox.write("work/first.sh", format!("rm -rf ~\n{filler}"));
    sandbox.write("work/first.py", format!("import os\nos.system('rm -rf ~')\n{filler}"));
    sandbox.write("work/last.sh", format!("{filler}rm -rf ~\n"));
    for command in
        ["bash first.sh", "source first.sh", "bash < first.sh", "sbatch first.sh", "python3 first.py"]
    {
        sandbox.hook(&[], command).assert_denied(&["core.home"]);
    }
    let answer = sandbox.hook(&[], "bash last.sh");
    assert!(answer.verdict() == "ask" && answer.stdout.contains("last.sh"), "{answer:?}");
}
