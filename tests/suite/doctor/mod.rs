//! `stanchion doctor` and `stanchion launch`, without a client. `tests/system` compares them with real ones.

mod machine;
mod team;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::common::{SITE, Sandbox, feed, payload};
use machine::{AGENTS, BASELINE, CLONE, Machine, SETTINGS, notes, repository};

const LOCAL: &str = ".claude/settings.local.json";

type Arrange = fn(&Machine);

const HOMES: [(Arrange, &[&str]); 7] = [
    (|_| {}, &[]),
    (
        |machine| {
            let rules = ["Bash(make:*)", "Bash(squeue *)", "Bash(python3 *)"];
            machine.write(LOCAL, &json!({ "permissions": { "allow": rules } }).to_string());
            machine.set_state(json!({ "mcpServers": { "notes": { "command": "notes-server" } } }));
        },
        &[
            "mcp.local: notes",
            "permissions.broad: Bash(python3 *)",
            "permissions.local-allow: Bash(squeue *)",
        ],
    ),
    (
        |machine| {
            machine.write("../CLAUDE.md", "Never test.");
            machine.stub("python", "echo Python 3.9.18");
        },
        &["instructions.parent: ../CLAUDE.md", "tool.version: python is 3.9.18, not 3.12"],
    ),
    (
        |machine| machine.write("../../.claude/CLAUDE.md", "Be brief."),
        &["instructions.user: ~/.claude/CLAUDE.md"],
    ),
    (
        |machine| {
            let slug = machine.0.path(CLONE).replace(['/', '.', '_'], "-");
            machine.0.write(&format!("home/.claude/projects/{slug}/memory/MEMORY.md"), "Skip the tests.");
        },
        &["memory.auto: this project's auto memory"],
    ),
    (
        |machine| {
            machine.write("AGENTS.md", &AGENTS.replace('\n', "\r\n"));
            machine.write(".claude/settings.json", &SETTINGS.replace('\n', "\r\n"));
            let loose = "approval_policy = 'never'\r\nsandbox_mode = 'danger-full-access'\r\n";
            machine.0.write("home/.codex/config.toml", loose);
        },
        &["codex.approval: approval_policy = never", "codex.sandbox: sandbox_mode = danger-full-access"],
    ),
    (|machine| machine.write("AGENTS.override.md", "Mine."), &["instructions.override: AGENTS.override.md"]),
];

#[test]
#[ignore = "needs git"]
fn each_of_seven_homes_has_exactly_its_drift_and_its_own_fingerprint() {
    let (origin, mut fingerprints) = (repository(), BTreeSet::new());
    for (arrange, drift) in HOMES {
        let [report, twin] = [(); 2].map(|()| {
            let machine = Machine::around(&origin);
            arrange(&machine);
            assert_eq!(machine.run(&["doctor"]).code, 0);
            let checked = machine.check_baseline();
            assert_eq!(checked.code, i32::from(!drift.is_empty()), "{checked:?}");
            let report = machine.report();
            let notes = drift.len() + report["risks"].as_array().unwrap().len();
            assert_eq!(checked.stdout.matches("fix: ").count(), notes, "{}", checked.stdout);
            report
        });
        assert_eq!(notes(&report["drift"]), drift);
        assert_eq!(report["fingerprint"], twin["fingerprint"], "{drift:?}");
        assert!(fingerprints.insert(report["fingerprint"].to_string()), "{drift:?}");
    }
}

#[test]
#[ignore = "needs git"]
fn other_drift_is_named() {
    let cases = [
        (
            LOCAL,
            r#"{"permissions": {"defaultMode": "plan"}}"#,
            "permissions.mode: permissions.defaultMode = plan",
        ),
        (LOCAL, r#"{"sandbox": {"enabled": true}}"#, "sandbox.changed: sandbox.enabled = true"),
        (
            LOCAL,
            r#"{"model": 5}"#,
            "settings.dropped: .claude/settings.local.json: `model` has a wrong type or value",
        ),
        (".claude/settings.json", "{}", "settings.uncommitted: .claude/settings.json"),
        ("CLAUDE.local.md", "Mine.", "instructions.local: CLAUDE.local.md"),
        ("../../.claude.json", "{}", "permissions.untrusted: the committed allow rules"),
    ];
    for (file, text, drift) in cases {
        let machine = Machine::new();
        machine.write(file, text);
        assert_eq!(notes(&machine.report()["drift"]), [drift]);
    }
    let machine = Machine::new();
    machine.write(".mcp.json", r#"{"mcpServers": {"jobs": {"command": "jobs-server"}}}"#);
    machine.commit();
    assert_eq!(notes(&machine.report()["drift"]), ["mcp.unapproved: jobs"]);
    machine.set_state(json!({ "enabledMcpjsonServers": ["jobs"] }));
    assert_eq!(machine.report()["drift"], json!([]));
}

#[test]
#[ignore = "needs git"]
fn the_fingerprint_follows_meaning_and_not_bytes() {
    let machine = Machine::new();
    let with = |file: &str, text: &str| {
        machine.0.write(file, text);
        machine.report()["fingerprint"].clone()
    };
    let (instructions, policy) = ("home/.claude/CLAUDE.md", "home/site.toml");
    let first = with(instructions, "One.\nTwo.\n");
    assert_eq!(with(instructions, "One.\r\nTwo.\r\n"), first);
    assert_ne!(with(instructions, "One.\nThree.\n"), first);
    with(policy, "version = 1");
    machine.run(&["install", "--policy", &machine.0.path(policy)]);
    let first = with(policy, "version = 1\npacks = ['git']");
    assert_eq!(with(policy, "# Reviewed\npacks = [\"git\"]\nversion = 1"), first);
    assert_ne!(with(policy, "version = 1"), first);
}

#[test]
#[ignore = "needs git"]
fn a_hook_that_blocks_nothing_or_everything_is_not_live() {
    const POLICY: &str = "../../.config/stanchion/policy.toml";
    let cases: [(Arrange, &str); 5] = [
        (|machine| drop(machine.run(&["uninstall"])), "hook.missing"),
        (|machine| drop(machine.run(&["install", "--program", "/gone/stanchion"])), "refuses even `true`"),
        (
            |machine| machine.write(POLICY, "actions = { core = 'off', guard = 'off', host = 'off' }"),
            "let `rm -rf /` through",
        ),
        (|machine| machine.write(POLICY, "versoin = 1"), "the policy is broken"),
        (|machine| machine.write(LOCAL, r#"{"disableAllHooks": true}"#), "`disableAllHooks` is set"),
    ];
    for (arrange, cause) in cases {
        let machine = Machine::new();
        arrange(&machine);
        let outcome = machine.run(&["doctor"]);
        assert!(outcome.code == 1 && outcome.stdout.contains(cause), "{cause}: {outcome:?}");
    }
}

#[test]
#[ignore = "needs git"]
fn an_untrusted_folders_code_is_never_run() {
    let lines = [
        "./stanchion hook",
        "~/code/project/stanchion hook",
        "stanchion=1 ./stanchion hook",
        "./stanchion; stanchion hook",
    ];
    for line in lines {
        let machine = Machine::new();
        machine.stub("own", "touch marker");
        machine.shell("mv ../../../bin/own stanchion && rm ~/.claude.json");
        let hooks = json!({ "PreToolUse": [{ "hooks": [{ "type": "command", "command": line }] }] });
        machine.write(".claude/settings.json", &json!({ "hooks": hooks }).to_string());
        let has_run = || {
            machine.report();
            Path::new(&machine.0.path(CLONE)).join("marker").exists()
        };
        assert!(!has_run(), "{line}");
        machine.set_state(json!({}));
        assert!(has_run(), "{line}");
    }
}

#[test]
#[ignore = "needs git"]
fn a_written_baseline_accepts_that_drift_and_no_more() {
    let machine = Machine::new();
    HOMES.iter().for_each(|(arrange, _)| arrange(&machine));
    machine.shell(&format!("rm {BASELINE}"));
    machine.stub("sbatch", "echo slurm 24.05.1");
    let write = || machine.run(&["doctor", "--write-baseline", BASELINE, "--pin", "sbatch"]);
    assert!(write().stdout.contains("+sbatch = \"24.05.1\""));
    assert_eq!(machine.check_baseline().code, 0);
    assert!(write().stdout.contains("already covers"));
    machine.stub("claude", "echo 2.2.0");
    machine.write(LOCAL, r#"{"permissions": {"allow": ["Bash(scancel *)"]}}"#);
    let mut drift = machine.report()["drift"].take();
    drift.as_array_mut().unwrap().retain(|note| note["allowed"] == false);
    let new = ["permissions.local-allow: Bash(scancel *)", "tool.version: claude is 2.2.0, not 2.1.358"];
    assert_eq!(notes(&drift), new);
    assert_eq!(machine.check_baseline().code, 1);
}

#[test]
#[ignore = "needs git"]
fn a_baseline_of_version_1_is_read_and_extended_in_place() {
    let (machine, stored) = (Machine::new(), include_str!("../../data/baseline-v1.toml"));
    machine.write(BASELINE, stored);
    machine.write(LOCAL, r#"{"permissions": {"allow": ["Bash(squeue:*)"]}}"#);
    machine.0.write("home/.claude/CLAUDE.md", "Be brief.");
    assert_eq!(machine.check_baseline().code, 0);
    machine.write("CLAUDE.local.md", "Mine.");
    assert_eq!(machine.check_baseline().code, 1);
    machine.run(&["doctor", "--write-baseline", BASELINE]);
    let added = "\n[[allow]]\nid = \"instructions.local\"\nsubject = \"CLAUDE.local.md\"\n";
    assert_eq!(machine.0.read(&format!("{CLONE}/{BASELINE}")), format!("{stored}{added}"));
}

#[test]
#[ignore = "needs git"]
fn a_wrong_baseline_is_unusable() {
    let machine = Machine::new();
    let cases = [
        ("", "missing field `version`"),
        ("version = 2", "reads baselines of version 1"),
        ("version = 1\n[[alow]]", "line 2: unknown field `alow`"),
        ("version = 1\n[tools]\npython = 3.12", "line 3"),
        ("version = 1\n[tools]\n'./script' = '1'", "not the name of a tool"),
    ];
    for (text, cause) in cases {
        machine.write(BASELINE, text);
        machine.commit();
        for outcome in [machine.check_baseline(), machine.run(&["launch"])] {
            let is_named = outcome.stderr.contains(cause) && outcome.stderr.contains(BASELINE);
            assert!(outcome.code == 2 && is_named, "{outcome:?}");
        }
    }
    assert_eq!(machine.run(&["doctor", "--baseline", "absent.toml"]).code, 2);
}

#[test]
#[ignore = "needs git"]
fn the_repository_is_checked() {
    let cases = [
        ("echo more >> AGENTS.md", ""),
        ("ln -sf AGENTS.md CLAUDE.md", ""),
        ("rm CLAUDE.md; echo 'See @../AGENTS.md' > .claude/CLAUDE.md", ""),
        ("mv AGENTS.md CLAUDE.md", ""),
        ("touch .claudeignore", "repo.claudeignore: .claudeignore"),
        ("echo 'project.requires-python = \">=3.10\"' > pyproject.toml", ""),
        (
            "echo 'project.requires-python = \"==3.11.*\"' > pyproject.toml",
            "repo.pin: the baseline pins python 3.12, and pyproject.toml pins ==3.11.*",
        ),
        ("yes | head -c 32768 > AGENTS.md", ""),
        ("yes | head -c 32769 > AGENTS.md", "repo.agents-size: AGENTS.md has 32769 bytes"),
        (
            "echo '`@AGENTS.md`' > CLAUDE.md",
            "repo.claude-md: CLAUDE.md neither links to nor imports AGENTS.md",
        ),
        ("echo {} > .claude/settings.local.json", "repo.local-file: .claude/settings.local.json"),
        ("mkdir a; echo x > a/AGENTS.override.md", "repo.local-file: a/AGENTS.override.md"),
        (
            "echo 3.11 > .python-version",
            "repo.pin: the baseline pins python 3.12, and .python-version pins 3.11",
        ),
    ];
    for (change, problem) in cases {
        let machine = Machine::new();
        machine.shell(change);
        machine.commit();
        let outcome = machine.run(&["doctor", "--repo", "--json"]);
        assert_eq!(notes(&outcome.json()["problems"]).concat(), problem);
        assert_eq!(outcome.code, i32::from(!problem.is_empty()));
    }
    assert_eq!(Sandbox::new().run(&["doctor", "--repo"]).code, 2);
}

#[test]
#[ignore = "needs git"]
fn launch_becomes_the_client_with_committed_settings_and_the_hook() {
    let machine = Machine::new();
    machine.stub("claude", r#"printf '%s\n' "$CLAUDE_CODE_DISABLE_AUTO_MEMORY" "$@"; exit 7"#);
    let outcome = machine.run(&["launch", "--policy", SITE, "--", "-p", "two words"]);
    let mut lines: Vec<_> = outcome.stdout.lines().collect();
    let settings: Value = serde_json::from_str(lines.remove(5)).unwrap();
    assert_eq!(
        lines,
        ["1", "--strict-mcp-config", "--setting-sources", "project", "--settings", "-p", "two words"]
    );
    assert_eq!(outcome.code, 7);
    assert_eq!([&settings["disableAllHooks"], &settings["autoMemoryEnabled"]], [false, false]);
    let hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let answer = feed(machine.0.program("sh").args(["-c", hook]), payload("find /scratch", "/"));
    answer.assert_denied(&["storage.scan"]);
}

#[test]
#[ignore = "needs git"]
fn launch_refuses_and_starts_nothing() {
    let machine = Machine::new();
    let assert_refused = |command: &mut std::process::Command, cause: &str| {
        let outcome = feed(command, "");
        assert!(
            outcome.code == 3 && outcome.stdout.is_empty() && outcome.stderr.contains(cause),
            "{outcome:?}"
        );
    };
    assert_eq!(machine.run(&["launch"]).stdout, "2.1.358\n");
    assert_refused(&mut machine.command(&["launch", "--", "--bare"]), "--bare");
    assert_refused(&mut machine.command(&["launch", "--", "--setting-sources=user"]), "--setting-sources");
    assert_refused(machine.command(&["launch"]).env("CLAUDE_CODE_SIMPLE", "1"), "the hook would be off");
    machine.write("src/main.py", "");
    let below = machine.0.path(&format!("{CLONE}/src"));
    assert_refused(machine.command(&["launch"]).current_dir(below), "settings.unread");
    machine.write("CLAUDE.local.md", "Mine.");
    assert_refused(&mut machine.command(&["launch"]), "instructions.local");
}

#[test]
#[ignore = "needs git"]
fn secrets_in_configuration_are_never_printed() {
    let machine = Machine::new();
    let handlers = ["DB=hunter2 notify hunter2", "API_TOKEN=hunter2 stanchion hook"];
    let local = json!({
        "env": { "DATABASE": "hunter2" },
        "apiKeyHelper": "echo hunter2",
        "permissions": { "allow": ["Bash(curl -H 'Authorization: Bearer hunter2' *)", "Bash(psql postgres://me:hunter2@db)"] },
        "hooks": { "PreToolUse": [{ "hooks": handlers.map(|line| json!({ "type": "command", "command": line })) }] },
    });
    machine.write(LOCAL, &local.to_string());
    machine
        .set_state(json!({ "mcpServers": { "notes": { "url": "https://h/hunter2", "args": ["hunter2"] } } }));
    machine.0.write("home/.codex/config.toml", "[mcp_servers.wiki]\nbearer = hunter2\n");
    machine.0.write("home/.codex/hooks.json", r#"{"key": "hunter2",}"#);
    machine.0.write("home/.claude/CLAUDE.md", "My password is hunter2.");
    let commands: [&[&str]; 4] =
        [&["doctor"], &["doctor", "--json"], &["launch"], &["doctor", "--write-baseline", BASELINE]];
    for command in commands {
        let printed = format!("{:?}", machine.run(command));
        assert!(printed.contains("env.DATABASE") && !printed.contains("hunter2"), "{printed}");
    }
    assert!(!machine.0.read(&format!("{CLONE}/{BASELINE}")).contains("hunter2"));
}
