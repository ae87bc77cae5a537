//! `stanchion install` and `stanchion uninstall`, as edits to someone else's files.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};

use crate::common::{Outcome, PROGRAM, PROJECT, SITE, Sandbox, feed, payload};

const USER: &str = "home/.claude/settings.json";
const DROP_IN: &str = "image/etc/claude-code/managed-settings.d/50-stanchion.json";
const REQUIREMENTS: &str = "image/etc/codex/requirements.toml";
const OWNERS: &str = r#"{
  "zebra": 1.50,
  "permissions": { "allow": ["Bash(make *)", "Read(caf\u00e9)"] },
  "hooks": {
    "Stop": [{ "hooks": [{ "type": "command", "command": "say done" }] }],
    "PreToolUse": [
      { "matcher": "Bash", "hooks": [{ "type": "command", "command": "lint" }] }
    ]
  },
  "apiKeyHelper": "vault read hunter2"
}
"#;

#[track_caller]
fn succeed(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let outcome = sandbox.run(arguments);
    assert_eq!(outcome.code, 0, "{outcome:?}");
    outcome.stdout
}

fn settings(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(sandbox.read(name).trim_start_matches('\u{FEFF}')).unwrap()
}

fn commands(sandbox: &Sandbox, name: &str) -> Vec<String> {
    let groups = settings(sandbox, name)["hooks"]["PreToolUse"].as_array().unwrap().clone();
    let handlers = groups.iter().flat_map(|group| group["hooks"].as_array().unwrap());
    handlers.map(|handler| handler["command"].as_str().unwrap().to_owned()).collect()
}

fn mode(sandbox: &Sandbox, name: &str) -> u32 {
    fs::metadata(sandbox.path(name)).unwrap().permissions().mode() & 0o777
}

/// Shows a call to the user's hook, as a client would.
fn call_registered(sandbox: &Sandbox, command: &str) -> Outcome {
    let line = commands(sandbox, USER).pop().unwrap();
    feed(sandbox.program("sh").args(["-c", &line]), payload(command, &sandbox.path("work")))
}

#[test]
fn the_owners_keys_and_hooks_stay_in_order() {
    let sandbox = Sandbox::new();
    sandbox.write(USER, OWNERS);
    succeed(&sandbox, &["install"]);
    let now = settings(&sandbox, USER);
    assert!(now.as_object().unwrap().keys().eq(["zebra", "permissions", "hooks", "apiKeyHelper"]));
    assert!(now["hooks"].as_object().unwrap().keys().eq(["Stop", "PreToolUse", "SessionStart"]));
    assert_eq!(commands(&sandbox, USER)[0], "lint");
    assert_eq!(call_registered(&sandbox, "rm -rf ~").verdict(), "deny");
    assert_eq!(call_registered(&sandbox, "ls").verdict(), "pass");
}

#[test]
fn the_owners_style_stays_and_uninstall_restores_every_byte() {
    let styles = [
        (OWNERS.to_owned(), "\n    \"SessionStart\": [\n      {\n"),
        (OWNERS.replace("  ", "    "), "\n        \"SessionStart\": [\n            {\n"),
        (OWNERS.replace("  ", "\t"), "\n\t\t\"SessionStart\": [\n\t\t\t{\n"),
        (OWNERS.replace('\n', "\r\n"), "\r\n    \"SessionStart\": [\r\n"),
        (format!("\u{FEFF}{OWNERS}"), "\u{FEFF}{\n  \"zebra\": 1.50,"),
        ("{\n  \"model\": \"opus\"\n}".to_owned(), "\"opus\",\n  \"hooks\""),
    ];
    for (original, expected) in styles {
        let sandbox = Sandbox::new();
        sandbox.write(USER, &original);
        succeed(&sandbox, &["install"]);
        assert!(sandbox.read(USER).contains(expected), "{expected:?} in {:?}", sandbox.read(USER));
        succeed(&sandbox, &["uninstall"]);
        assert_eq!(sandbox.read(USER), original);
    }
}

#[test]
fn a_file_keeps_its_mode_and_a_link_stays_one() {
    let sandbox = Sandbox::new();
    let target = sandbox.write("home/dotfiles/claude.json", OWNERS);
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(sandbox.path("home/.claude")).unwrap();
    symlink("../dotfiles/claude.json", sandbox.path(USER)).unwrap();
    succeed(&sandbox, &["install"]);
    assert!(Path::new(&sandbox.path(USER)).is_symlink());
    assert_eq!(commands(&sandbox, "home/dotfiles/claude.json").len(), 2);
    assert_eq!(mode(&sandbox, USER), 0o640);
    assert_eq!(fs::read_dir(sandbox.path("home/dotfiles")).unwrap().count(), 1);
}

#[test]
fn a_second_install_changes_nothing_and_a_new_path_replaces_the_old() {
    let sandbox = Sandbox::new();
    succeed(&sandbox, &["install"]);
    let first = sandbox.read(USER);
    assert!(succeed(&sandbox, &["install"]).contains("already registered"));
    assert_eq!((sandbox.read(USER), mode(&sandbox, USER)), (first, 0o600));
    succeed(&sandbox, &["install", "--program", "/opt/stanchion"]);
    assert_eq!(commands(&sandbox, USER), ["/opt/stanchion hook || exit 2"]);
}

#[test]
fn a_handler_of_ours_is_taken_out_of_a_shared_group() {
    let sandbox = Sandbox::new();
    let handlers = ["lint", "stanchion hook"].map(|line| json!({ "type": "command", "command": line }));
    sandbox.write(USER, json!({ "hooks": { "PreToolUse": [{ "hooks": handlers }] } }).to_string());
    succeed(&sandbox, &["uninstall"]);
    assert_eq!(commands(&sandbox, USER), ["lint"]);
}

#[test]
fn an_invalid_file_is_refused_untouched() {
    let texts: [&[u8]; 6] = [
        b"{\"a\": 1,}",
        b"// note\n{}",
        b"[]",
        b"{\"hooks\": []}",
        b"{\"hooks\": {\"PreToolUse\": {}}}",
        b"{\"a\": \"\xff\"}",
    ];
    for (text, command) in texts.into_iter().flat_map(|text| [(text, "install"), (text, "uninstall")]) {
        let sandbox = Sandbox::new();
        let file = sandbox.write(USER, text);
        let outcome = sandbox.run(&[command]);
        assert!(outcome.code == 2 && outcome.stderr.contains(&file), "{outcome:?}");
        assert_eq!(fs::read(file).unwrap(), text);
    }
}

#[test]
fn a_file_that_the_client_would_drop_is_a_finding() {
    let cases = [
        ("claude", USER, r#"{"model": 5}"#, "`model`"),
        ("codex", "home/.codex/hooks.json", "\u{FEFF}{}", "byte order mark"),
    ];
    for (client, file, text, cause) in cases {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        let outcome = sandbox.run(&["install", "--client", client]);
        assert!(outcome.code == 1 && outcome.stdout.contains(cause), "{outcome:?}");
    }
}

#[test]
fn a_dry_run_shows_only_our_lines_and_writes_nothing() {
    let one_line = r#"{"env": {"DATABASE": "hunter2"}, "apiKeyHelper": "vault read hunter2"}"#;
    for original in [OWNERS, one_line] {
        let sandbox = Sandbox::new();
        sandbox.write(USER, original);
        let shown = succeed(&sandbox, &["install", "--dry-run"]);
        assert!(
            shown.lines().any(|line| line.starts_with('+') && line.contains("hook || exit 2")),
            "{shown}"
        );
        assert!(!shown.contains("hunter2"), "{shown}");
        assert_eq!(sandbox.read(USER), original);
    }
}

#[test]
fn neither_a_dry_run_nor_a_needless_uninstall_makes_a_file() {
    let sandbox = Sandbox::new();
    succeed(&sandbox, &["install", "--client", "codex", "--scope", "project", "--trust", "--dry-run"]);
    assert!(succeed(&sandbox, &["uninstall"]).contains("not registered"));
    assert_eq!(["home", "work"].map(|name| fs::read_dir(sandbox.path(name)).unwrap().count()), [0, 0]);
}

#[test]
fn an_image_gets_a_drop_in_that_all_can_read_with_its_own_paths() {
    let sandbox = Sandbox::new();
    let image = sandbox.path("image");
    let (program, policy) = (format!("{image}/usr/bin/stanchion"), format!("{image}/etc/site.toml"));
    let place = ["--scope", "managed", "--root", &image];
    let mut strict = sandbox.program("sh");
    strict.args(["-c", r#"umask 077; exec "$@""#, "sh", PROGRAM, "install"]).args(place);
    assert_eq!(feed(strict.args(["--program", &program, "--policy", &policy]), "").code, 0);
    let handler = &settings(&sandbox, DROP_IN)["hooks"]["PreToolUse"][0]["hooks"][0];
    assert_eq!(handler["command"], "/usr/bin/stanchion");
    assert_eq!(handler["args"], json!(["hook", "--policy", "/etc/site.toml"]));
    assert_eq!([DROP_IN, "image/etc/claude-code"].map(|name| mode(&sandbox, name)), [0o644, 0o755]);
    succeed(&sandbox, &[&["uninstall"], &place[..]].concat());
    assert!(!Path::new(&sandbox.path(DROP_IN)).exists());
}

#[test]
fn codex_requirements_keep_their_comments_and_hooks() {
    let sandbox = Sandbox::new();
    let original = "# Site rules\n[features]\nhooks = true # always\n\n[[hooks.PreToolUse]]\n\
        [[hooks.PreToolUse.hooks]]\ntype = \"command\"\ncommand = \"lint\"\n";
    sandbox.write(REQUIREMENTS, original);
    let place = ["--client", "codex", "--scope", "managed", "--root", "../image"];
    succeed(&sandbox, &[&["install"], &place[..]].concat());
    let installed = sandbox.read(REQUIREMENTS);
    assert!(installed.starts_with(original) && installed.contains("hook --client codex"), "{installed}");
    assert!(succeed(&sandbox, &[&["install"], &place[..]].concat()).contains("already registered"));
    succeed(&sandbox, &[&["uninstall"], &place[..]].concat());
    assert_eq!(sandbox.read(REQUIREMENTS), original);
}

#[test]
fn paths_with_spaces_and_quotes_survive_the_shell() {
    let sandbox = Sandbox::new();
    let directory = r#"Alice's "odd" $tools"#;
    let policy = sandbox.write(&format!("{directory}/site policy.toml"), fs::read(SITE).unwrap());
    let program = sandbox.path(&format!("{directory}/stanchion"));
    symlink(PROGRAM, &program).unwrap();
    for _ in 0..2 {
        assert_eq!(feed(sandbox.program(&program).args(["install", "--policy", &policy]), "").code, 0);
    }
    assert!(matches!(&commands(&sandbox, USER)[..], [only] if only.contains("$tools")));
    call_registered(&sandbox, "find /scratch").assert_denied(&["storage.scan"]);
    fs::remove_file(program).unwrap();
    assert_eq!(call_registered(&sandbox, "ls").code, 2);
}

#[test]
fn trust_is_never_implicit_and_a_projects_hook_stays() {
    let sandbox = Sandbox::new();
    let state = r#"{"userID": "abc"}"#;
    sandbox.write("home/.claude.json", state);
    succeed(&sandbox, &["install", "--scope", "project", "--program", "stanchion"]);
    assert_eq!(sandbox.read("home/.claude.json"), state);
    succeed(&sandbox, &["install", "--scope", "project", "--trust"]);
    assert_eq!(commands(&sandbox, "work/.claude/settings.json"), ["stanchion hook || exit 2"]);
    let projects = json!({ sandbox.path("work"): { "hasTrustDialogAccepted": true } });
    assert_eq!(settings(&sandbox, "home/.claude.json"), json!({ "userID": "abc", "projects": projects }));
}

#[test]
fn a_registration_that_could_not_work_is_refused() {
    let sandbox = Sandbox::new();
    let broken = sandbox.write("broken.toml", "versoin = 1");
    let private = sandbox.path("home/stanchion");
    symlink(PROGRAM, &private).unwrap();
    fs::set_permissions(sandbox.path("home"), Permissions::from_mode(0o700)).unwrap();
    let cases = [
        (["--policy", &broken], "versoin"),
        (["--root", "../image"], "--scope managed"),
        (["--program", "/opt/guard"], "must start with `stanchion`"),
        (["--scope=managed", "--dry-run"], "other users cannot run"),
    ];
    for (options, cause) in cases {
        let outcome = feed(sandbox.program(&private).arg("install").args(options), "");
        assert!(outcome.code == 2 && outcome.stderr.contains(cause), "{outcome:?}");
    }
    assert!(!Path::new(&sandbox.path(USER)).exists());
}

#[test]
fn the_examples_and_the_plugin_are_what_install_writes() {
    let cases = [
        ("examples/claude-settings.json", USER, ""),
        ("examples/codex-hooks.json", "home/.codex/hooks.json", "--client codex"),
        ("examples/claude-managed.json", DROP_IN, "--scope managed --root ../image"),
        ("examples/codex-requirements.toml", REQUIREMENTS, "--client codex --scope managed --root ../image"),
        ("plugin/hooks/hooks.json", USER, ""),
    ];
    let shipped = |name| fs::read_to_string(format!("{PROJECT}/hooks/{name}")).unwrap();
    for (example, file, options) in cases {
        let sandbox = Sandbox::new();
        let program = if example.starts_with("plugin") { "stanchion" } else { "/usr/local/bin/stanchion" };
        let arguments = ["install", "--program", program].into_iter().chain(options.split_whitespace());
        succeed(&sandbox, &arguments.collect::<Vec<_>>());
        assert_eq!(sandbox.read(file), shipped(example), "{example}");
    }
    let manifest: Value = serde_json::from_str(&shipped("plugin/.claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_hook_that_only_looks_like_ours_stays_and_is_reported() {
    let lines = [
        "~/bin/stanchion-notify.sh hook",
        "/opt/stanchion-notify.sh hook",
        "logger call; stanchion hook && ~/bin/after.sh",
        "stanchion hook | tee -a calls.log",
        "stanchion hook --policy $TEAM_POLICY",
        "STANCHION_LOG=debug stanchion hook",
    ];
    for line in lines {
        let sandbox = Sandbox::new();
        let group = json!({ "hooks": [{ "type": "command", "command": line }] });
        let original = format!("{:#}\n", json!({ "hooks": { "PreToolUse": [group] } }));
        sandbox.write(USER, &original);
        for command in ["install", "uninstall"] {
            let said = succeed(&sandbox, &[command]);
            assert!(said.contains("Left as it is") && said.contains(line), "{said}");
            assert_eq!(commands(&sandbox, USER)[0], line);
        }
        assert_eq!(sandbox.read(USER), original);
    }
}

#[test]
fn a_program_with_a_longer_name_is_ours_where_install_wrote_it() {
    let sandbox = Sandbox::new();
    succeed(&sandbox, &["install", "--program", "/opt/stanchion-0.1.0", "--policy", SITE]);
    assert!(succeed(&sandbox, &["uninstall", "--dry-run"]).contains("stanchion-0.1.0 hook"));
    assert!(!succeed(&sandbox, &["uninstall"]).contains("Left as it is"));
    assert!(!Path::new(&sandbox.path(USER)).exists());
}

#[test]
fn the_owners_empty_list_of_hooks_stays() {
    let (sandbox, original) = (Sandbox::new(), r#"{"hooks": {"PreToolUse": []}}"#);
    sandbox.write(USER, original);
    assert!(succeed(&sandbox, &["uninstall"]).contains("not registered"));
    assert_eq!(sandbox.read(USER), original);
}

#[test]
fn a_projects_hook_is_replaced_when_a_program_is_named() {
    let sandbox = Sandbox::new();
    for program in ["stanchion", "/opt/stanchion"] {
        succeed(&sandbox, &["install", "--scope", "project", "--program", program]);
    }
    assert_eq!(commands(&sandbox, "work/.claude/settings.json"), ["/opt/stanchion hook || exit 2"]);
}
