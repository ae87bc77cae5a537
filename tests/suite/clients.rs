//! Installing the hook for each client beyond Claude Code and Codex, and what `doctor` and tampering then make of it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use crate::common::{Outcome, PROGRAM, PROJECT, Sandbox, feed, payload};

/// Each client, with the file that takes its hook for a user, in a project and in an image.
const FILES: [(&str, [&str; 3]); 4] = [
    ("gemini", [GEMINI, "work/.gemini/settings.json", "image/etc/gemini-cli/settings.json"]),
    (
        "copilot",
        [COPILOT, "work/.github/hooks/stanchion.json", "image/etc/github-copilot/policy.d/50-stanchion.json"],
    ),
    ("opencode", [PLUGIN, "work/.opencode/plugins/stanchion.js", "image/etc/opencode/stanchion.js"]),
    ("cursor", [CURSOR, "work/.cursor/hooks.json", "image/etc/cursor/hooks.json"]),
];
const SCOPES: [&str; 3] = ["", "--scope project", "--scope managed --root ../image"];
const GEMINI: &str = "home/.gemini/settings.json";
const COPILOT: &str = "home/.copilot/hooks/stanchion.json";
const PLUGIN: &str = "home/.config/opencode/plugins/stanchion.js";
const CURSOR: &str = "home/.cursor/hooks.json";

fn run(sandbox: &Sandbox, line: &str) -> Outcome {
    sandbox.run(&Vec::from_iter(line.split_whitespace()))
}

#[track_caller]
fn succeed(sandbox: &Sandbox, line: &str) -> String {
    let outcome = run(sandbox, line);
    assert_eq!(outcome.code, 0, "{line}: {outcome:?}");
    outcome.stdout
}

fn text(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap_or_default()
}

fn trust_for_gemini(sandbox: &Sandbox) {
    sandbox.write(
        "home/.gemini/trustedFolders.json",
        json!({ sandbox.path("work"): "TRUST_FOLDER" }).to_string(),
    );
}

fn doctor(sandbox: &Sandbox, client: &str) -> Value {
    run(sandbox, &format!("doctor --json --client {client}")).json()
}

#[test]
fn each_scope_is_installed_once_and_removed_again() {
    for (client, files) in FILES {
        for (scope, file) in SCOPES.into_iter().zip(files) {
            let (sandbox, place) = (Sandbox::new(), format!("--client {client} {scope}"));
            succeed(&sandbox, &format!("install {place} --dry-run"));
            assert!(!Path::new(&sandbox.path(file)).exists(), "{file}");
            succeed(&sandbox, &format!("install {place}"));
            let first = text(&sandbox, file);
            assert!(first.contains(PROGRAM), "{file}: {first}");
            assert!(succeed(&sandbox, &format!("install {place}")).contains("already"));
            assert_eq!(text(&sandbox, file), first);
            succeed(&sandbox, &format!("uninstall {place}"));
            let left =
                walkdir::WalkDir::new(&sandbox.root).into_iter().map(|entry| entry.unwrap().into_path());
            for file in left.filter(|file| file.is_file()) {
                assert!(
                    !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("stanchion"),
                    "{file:?}"
                );
            }
        }
    }
}

#[test]
fn doctor_finds_each_hook_live_and_then_missing() {
    for (client, _) in FILES {
        let sandbox = Sandbox::new();
        succeed(&sandbox, &format!("install --client {client}"));
        let report = run(&sandbox, "doctor --json").json();
        assert_eq!(
            (&report["live"], &report["hooks"][0]["client"]),
            (&json!(true), &json!(client)),
            "{report}"
        );
        assert_eq!(report["gate"]["live"], ["gemini", "opencode"].contains(&client), "{report}");
        assert!(!report["risks"].to_string().contains("hook.weak"), "{report}");
        succeed(&sandbox, &format!("uninstall --client {client}"));
        assert_eq!(doctor(&sandbox, client)["problems"][0]["id"], "hook.missing");
    }
}

#[test]
fn doctor_says_why_a_hook_is_off() {
    let edits = [
        ("gemini", "home/.gemini/trustedFolders.json", "TRUST_FOLDER", "DO_NOT_TRUST", "declined to trust"),
        // This is what `gemini hooks migrate` makes of Claude Code's timeout.
        ("gemini", GEMINI, "10000", "10", "milliseconds"),
        ("gemini", GEMINI, r#""*""#, r#""Bash""#, "leaves out run_shell_command"),
        ("copilot", COPILOT, r#""version""#, r#""disableAllHooks": true, "version""#, "disableAllHooks"),
        ("opencode", PLUGIN, "throw new", "new", "code is not"),
        ("cursor", CURSOR, PROGRAM, "/absent/stanchion", "refuses even"),
    ];
    for (client, file, old, new, reason) in edits {
        let sandbox = Sandbox::new();
        trust_for_gemini(&sandbox);
        succeed(&sandbox, &format!("install --client {client}"));
        sandbox.write(file, text(&sandbox, file).replace(old, new));
        let report = doctor(&sandbox, client);
        assert!(report["live"] == false && report["problems"].to_string().contains(reason), "{report}");
    }
}

#[test]
fn vs_code_is_found_on_a_remote_host_and_its_switch_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.vscode-server/data/Machine/settings.json", "{}");
    succeed(&sandbox, "install --all");
    assert!(!doctor(&sandbox, "copilot").to_string().contains("chat.useHooks"));
    sandbox.write("work/.vscode/settings.json", r#"{ "chat.useHooks": false }"#);
    let report = doctor(&sandbox, "copilot");
    assert!(report["live"] == true && report.to_string().contains("chat.useHooks"), "{report}");
}

#[test]
fn uninstall_names_the_clients_that_keep_the_hook() {
    let sandbox = Sandbox::new();
    succeed(&sandbox, "install --client cursor");
    assert!(run(&sandbox, "uninstall").stdout.contains("still registered with Cursor"));
    assert!(!run(&sandbox, "uninstall --all").stdout.contains("still registered"));
}

#[test]
fn comments_and_neighbours_stay() {
    let owners = [
        (
            "gemini",
            GEMINI,
            "// Mine.\r\n{\r\n  \"ui\": {}, // Later.\r\n  \"hooks\": {\r\n    /* Lint. */\r\n    \"BeforeTool\": [\r\n      { \"hooks\": [{ \"type\": \"command\", \"command\": \"lint\" }] }\r\n    ]\r\n  }\r\n}\r\n",
        ),
        (
            "cursor",
            CURSOR,
            "{\n  \"version\": 1,\n  \"hooks\": {\n    \"preToolUse\": [\n      { \"command\": \"lint\" }\n    ]\n  }\n}\n",
        ),
        ("gemini", "home/.gemini/.env", "# Mine.\nGEMINI_API_KEY=x\n"),
        (
            "opencode --scope managed --root ../image",
            "image/etc/opencode/opencode.json",
            "{\n  // Ours.\n  \"plugin\": [\n    \"lint\",\n  ],\n}\n",
        ),
    ];
    for (place, file, own) in owners {
        let sandbox = Sandbox::new();
        sandbox.write(file, own);
        succeed(&sandbox, &format!("install --client {place}"));
        assert!(text(&sandbox, file).contains("stanchion"));
        succeed(&sandbox, &format!("uninstall --client {place}"));
        assert_eq!(text(&sandbox, file), own);
    }
    let sandbox = Sandbox::new();
    sandbox.write(PLUGIN, "export const Mine = async () => ({});\n");
    for verb in ["install", "uninstall"] {
        assert_eq!(run(&sandbox, &format!("{verb} --client opencode")).code, 2);
        assert!(text(&sandbox, PLUGIN).contains("Mine"));
    }
}

#[test]
fn geminis_gate_takes_nothing_away_and_doctor_sees_where_it_is_hidden() {
    let sandbox = Sandbox::new();
    let with_lmod =
        feed(sandbox.command(&["install", "--client", "gemini"]).env("BASH_ENV", "/lmod/init"), "");
    assert!(with_lmod.stdout.contains("stanchion gate -- gemini"), "{with_lmod:?}");
    let own = sandbox.write("home/.env", "GEMINI_API_KEY=x\n");
    assert!(succeed(&sandbox, "install --client gemini").contains("would hide your ~/.env"));
    assert_eq!(text(&sandbox, "home/.gemini/.env"), "");
    fs::rename(own, sandbox.path("work/.env")).unwrap();
    succeed(&sandbox, "install --client gemini");
    assert!(doctor(&sandbox, "gemini")["gate"]["off"].as_str().unwrap().contains("work/.env"));
    sandbox.hook(&[], "echo KEY=x > ~/.gemini/.env").assert_denied(&["guard.tamper", "gate"]);
    assert_eq!(sandbox.hook(&[], "echo KEY=x >> ~/.gemini/.env; echo KEY=x > .env").verdict(), "pass");
}

#[test]
fn install_names_the_other_clients_and_all_covers_them() {
    let sandbox = Sandbox::new();
    assert!(run(&sandbox, "install --all").stderr.contains("no client was found"));
    sandbox.write(GEMINI, "{ broken");
    sandbox.write(CURSOR, "{}");
    assert!(succeed(&sandbox, "install").contains("without the hook: Gemini CLI, Cursor. Add --all"));
    assert!(run(&sandbox, "doctor").stdout.contains("[client.unguarded] Cursor"));
    let all = run(&sandbox, "install --all");
    assert!(all.code == 2 && all.stdout.contains("Failed for Gemini CLI"), "{all:?}");
    assert!(text(&sandbox, CURSOR).contains(PROGRAM) && text(&sandbox, COPILOT).is_empty());
    sandbox.write(GEMINI, "{}");
    succeed(&sandbox, "install --all");
    assert!(!succeed(&sandbox, "install").contains("Also"));
    succeed(&sandbox, "uninstall --all");
    assert!(
        [GEMINI, CURSOR, "home/.claude/settings.json"]
            .iter()
            .all(|file| !text(&sandbox, file).contains(PROGRAM))
    );
    succeed(&sandbox, "install --all --scope managed --root ../image");
    assert!(FILES.iter().all(|(_, files)| text(&sandbox, files[2]).contains(PROGRAM)));
}

#[test]
fn the_plugins_code_is_guarded_like_its_settings() {
    let sandbox = Sandbox::new();
    succeed(&sandbox, "install --client opencode");
    for (old, new) in [("if (code === 2", "return; if (code === 2"), (r#""hook""#, r#""man""#)] {
        let input = json!({ "file_path": sandbox.path(PLUGIN), "old_string": old, "new_string": new });
        let payload = json!({ "tool_name": "Edit", "tool_input": input });
        feed(&mut sandbox.command(&["hook"]), payload.to_string()).assert_denied(&["guard.tamper"]);
    }
}

#[test]
fn a_registration_names_a_path_that_stays_and_both_ends_are_guarded() {
    let versioned = concat!("apps/stanchion/", env!("CARGO_PKG_VERSION"));
    // The directory of the real file, the link that upgrades move, its target, and what is then registered.
    let layouts = [
        ("home/.local/share/pipx/venvs/stanchion", "home/.local/bin/stanchion", "/bin/stanchion", ""),
        (versioned, "apps/stanchion/current", "", "/bin/stanchion"),
    ];
    for (directory, link, target, below) in layouts {
        let sandbox = Sandbox::new();
        let (real, link) = (sandbox.path(&format!("{directory}/bin/stanchion")), sandbox.path(link));
        assert!(sandbox.program("install").args(["-D", PROGRAM, &real]).status().unwrap().success());
        let install = || feed(sandbox.program(&real).arg("install"), "").stdout;
        assert!(install().contains("again after an upgrade"));
        fs::create_dir_all(Path::new(&link).parent().unwrap()).unwrap();
        symlink(sandbox.path(directory) + target, &link).unwrap();
        assert!(!install().contains("upgrade"));
        let registered = format!("{link}{below}");
        assert!(text(&sandbox, "home/.claude/settings.json").contains(&format!("\"{registered} hook")));
        for path in [&real, &link] {
            let payload = payload(&format!("rm {path}"), "/");
            feed(sandbox.program(&registered).arg("hook"), payload).assert_denied(&["guard.tamper"]);
        }
    }
}

#[test]
fn replay_finds_each_clients_transcripts_by_itself() {
    let sandbox = Sandbox::new();
    for (fixture, home) in [("gemini-0.72.0", ".gemini"), ("copilot-1.0.102", ".copilot")] {
        symlink(
            format!("{PROJECT}/tests/fixtures/transcripts/{fixture}"),
            sandbox.path(&format!("home/{home}")),
        )
        .unwrap();
    }
    // Cursor's is written from its users' reports. The same call twice is two calls.
    let call = json!({ "type": "tool_use", "name": "Shell", "input": { "command": "rm -rf .", "working_directory": "/usr" } });
    let turn = json!({ "role": "assistant", "message": { "content": [call] } });
    sandbox.write("home/.cursor/projects/p/agent-transcripts/a/a.jsonl", format!("{turn}\n{turn}\n"));
    let report = run(&sandbox, "replay --format json").json();
    assert_eq!([&report["calls"], &report["skipped"], &report["verdicts"]["deny"]], [9 + 8 + 2, 0, 2]);
}
