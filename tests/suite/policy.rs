//! Policy files: their layers, their mistakes, and importing the client's rules.

use serde_json::json;

use crate::common::{SITE, Sandbox, feed, payload};

const USER: &str = "home/.config/stanchion/policy.toml";
const NO_CURL: &str = "[[rule]]\nid = 'mine.curl'\nrun = ['curl *']\n";

#[test]
fn mistakes() {
    let sandbox = Sandbox::new();
    let policies = [
        "version = 2",
        "mode = 'audti'",
        "packs = ['gti']",
        "[jobs]\nmax_submissions = 5",
        "[[jobs.limit]]\n\nmax_time = 'soon'",
        "[[storage]]\nroot = 'scratch'",
        "[[rule]]\nid = 'a'",
        "[[rule]]\nid = 'a'\nregex = ['(']",
        "[[rule]]\nid = 'a'\nread = ['relative']",
        "[actions]\n'storage.scn' = 'warn'",
        "[[except]]\nrule = 'storage.scan'",
        "[jobs]\npartitions = ['cpu']\ndefault_partition = 'CPU'",
        "[actions]\n'disk.walk' = 'off'\n[[storage]]\nroot = '$WORKK'\n[[rule]]\nid = 'a'\nregex = ['\\p{Foo}']",
        "name = \"open",
        "[[test]]\nname = 'wrong'\nexpect = 'deny'\ncommands = ['ls']",
    ];
    let reports = policies.map(|policy| {
        sandbox.write("work/p.toml", policy);
        let checked = sandbox.run(&["policy", "check", "p.toml"]);
        assert_eq!(checked.code, 1, "{policy}");
        format!("{policy}\n{}\n", checked.stdout)
    });
    insta::assert_snapshot!(reports.concat());
    assert_eq!(sandbox.run(&["policy", "check", "absent.toml"]).code, 2);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let (sandbox, text) = (Sandbox::new(), std::fs::read_to_string(SITE).unwrap());
    let show =
        |bytes: Vec<u8>| sandbox.run(&["policy", "show", "--policy", &sandbox.write("p.toml", bytes)]).stdout;
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let clean = show(text.into());
    assert!(clean.contains("site.no-sudo"));
    assert_eq!(show(windows.encode_utf16().flat_map(u16::to_le_bytes).collect()), clean);
    assert_eq!(show(windows.into()), clean);
}

#[test]
fn no_file_loosens_another() {
    let sandbox = Sandbox::new();
    sandbox.write(USER, "mode = 'audit'\n[actions]\ncore = 'off'\n");
    sandbox.write("home/.config/stanchion/policy.d/curl.toml", NO_CURL);
    sandbox.write("work/.stanchion.toml", format!("{NO_CURL}[[except]]\nrule = 'mine'\nrun = ['curl *']\n"));
    sandbox.hook(&[], "curl example.org").assert_denied(&["mine.curl", "curl.toml"]);
    assert_eq!(sandbox.hook(&["--policy", SITE], "curl example.org").verdict(), "pass");
}

#[test]
fn a_project_file_is_named_limited_and_never_fatal() {
    let sandbox = Sandbox::new();
    sandbox.write("work/.stanchion.toml", "[[rule]]\nid = 'p.data'\nwrite = ['data/**']\n");
    sandbox.hook(&[], "touch data/x").assert_denied(&["p.data", ".stanchion.toml"]);
    let below = payload("touch x", &sandbox.path("work/data"));
    feed(sandbox.command(&["hook"]).env("CLAUDE_PROJECT_DIR", sandbox.path("work")), below)
        .assert_denied(&["p.data"]);
    sandbox.write("work/.stanchion.toml", "[[rule]]\nid = 'p'\nregex = ['\\p{Foo}']\n");
    assert_eq!(sandbox.hook(&[], "ls").verdict(), "warn");
    sandbox.write("work/.stanchion.toml", "mode = 'audit'\n");
    assert_eq!(sandbox.hook(&[], "ls").verdict(), "warn");
    sandbox.hook(&[], "rm -rf ~").assert_denied(&["core.home"]);
}

#[test]
fn a_rule_that_one_file_asks_about_and_another_denies_is_imported_as_a_deny() {
    let sandbox = Sandbox::new();
    for (file, action) in [("home/.claude/settings.json", "ask"), ("work/.claude/settings.json", "deny")] {
        sandbox.write(file, json!({ "permissions": { action: ["Bash(curl *)"] } }).to_string());
    }
    let imported = sandbox.run(&["policy", "import"]).stdout;
    assert!(imported.contains("action = \"ask\""), "{imported}");
    sandbox.write(USER, imported);
    assert_eq!(sandbox.hook(&[], "curl x").verdict(), "deny");
}

#[test]
fn imported_rules_hold_by_meaning() {
    let sandbox = Sandbox::new();
    let deny = [
        "Bash(curl:*)",
        "Read(**/.env)",
        "Read(//srv/keys/**)",
        "Read(~/private/**)",
        "Edit(/docs/**)",
        "Edit(./lock)",
    ];
    let rules =
        json!({ "permissions": { "deny": deny, "ask": ["Bash(git push *)"], "allow": ["Bash(ls *)"] } });
    sandbox.write("work/.claude/settings.json", rules.to_string());
    sandbox.write("work/.env", "KEY=1\n");
    sandbox.write(USER, sandbox.run(&["policy", "import"]).stdout);
    let verdicts = [
        ("/usr/bin/curl x", "deny"),
        ("sh -c 'curl x'", "deny"),
        ("grep -r KEY .", "deny"),
        ("echo A=1 >> .env", "deny"),
        ("cat /srv/keys/a", "deny"),
        ("cat ~/private/a", "deny"),
        ("touch docs/a", "deny"),
        ("rm lock", "deny"),
        ("git -C . push", "ask"),
        ("cat docs/a; touch /docs/a sub/lock; ls", "pass"),
    ];
    for (command, verdict) in verdicts {
        assert_eq!(sandbox.hook(&[], command).verdict(), verdict, "{command}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_home_whose_name_is_not_utf_8_keeps_its_policy_settings_and_log() {
    use std::os::unix::ffi::OsStrExt;
    let sandbox = Sandbox::new();
    sandbox.write(USER, NO_CURL);
    let home = sandbox.root.join(std::ffi::OsStr::from_bytes(b"ren\xe9"));
    std::fs::rename(sandbox.path("home"), &home).unwrap();
    let run = |arguments: &[&str], input: String| feed(sandbox.command(arguments).env("HOME", &home), input);
    run(&["hook"], payload("curl x", "/")).assert_denied(&["mine.curl"]);
    run(&["hook"], payload("rm -rf ~", "/")).assert_denied(&["core.home"]);
    run(&["hook"], payload("rm ~/.config/stanchion/policy.toml", "/")).assert_denied(&["guard.tamper"]);
    assert!(run(&["log"], String::new()).stdout.contains("mine.curl"));
    assert_eq!(run(&["install"], String::new()).code, 0);
    assert!(home.join(".claude/settings.json").exists());
    std::fs::create_dir(home.join(".claude/projects")).unwrap();
    std::fs::write(home.join(".claude/projects/a.jsonl"), payload("ls", "/")).unwrap();
    assert_eq!(run(&["replay"], String::new()).code, 0);
    let policy = home.join(".config/stanchion/policy.toml");
    let refused = feed(sandbox.command(&["install", "--policy"]).arg(policy), "");
    assert!(refused.code == 2 && refused.stderr.contains("not UTF-8"), "{refused:?}");
}

#[test]
fn a_site_in_audit_mode_takes_nothing_from_the_users_own_file() {
    let sandbox = Sandbox::new();
    let site = sandbox.write("site.toml", "mode = 'audit'\n[[storage]]\nroot = '/scratch'\n");
    let own = sandbox.write("own.toml", NO_CURL);
    let verdict = |command| sandbox.hook(&["--policy", &site, "--policy", &own], command).verdict();
    let commands = ["rm -rf ~/", "stanchion uninstall", "watch -n 1 squeue", "curl x", "du -s /scratch"];
    assert_eq!(commands.map(verdict), ["deny", "deny", "deny", "deny", "pass"]);
    assert_eq!(sandbox.hook(&["--policy", &site], "rm -rf ~/").verdict(), "deny");
    let observing = sandbox.write("observing.toml", "mode = 'observe'");
    assert_eq!(sandbox.hook(&["--policy", &observing], "rm -rf ~/").verdict(), "pass");
}

#[test]
fn a_failure_of_the_guard_satisfies_only_a_test_that_names_it() {
    let sandbox = Sandbox::new();
    let too_deep = format!("{}ls{}", "echo $(".repeat(300), ")".repeat(300));
    let check = |expectation: &str| {
        sandbox.write("work/p.toml", format!("[[test]]\n{expectation}\ncommands = ['{too_deep}']\n"));
        sandbox.run(&["policy", "check", "p.toml"])
    };
    for expectation in
        ["expect = 'deny'", "expect = 'stop'", "expect = 'pass'", "expect = 'deny'\nrule = 'guard.'"]
    {
        let checked = check(expectation);
        assert!(checked.code == 1 && checked.stdout.contains("[guard.limit]"), "{expectation}: {checked:?}");
    }
    assert_eq!(check("expect = 'deny'\nrule = 'guard.limit'").code, 0);
}

#[test]
fn a_user_may_leave_a_policy_empty() {
    let sandbox = Sandbox::new();
    sandbox.write(USER, "# Nothing yet.\n");
    assert_eq!(sandbox.hook(&[], "ls").verdict(), "pass");
}

#[test]
fn a_home_in_which_no_policy_can_be_found_earns_a_warning() {
    let answer = feed(Sandbox::new().command(&["hook"]).env("HOME", "alice"), payload("ls", "/"));
    assert!(
        answer.verdict() == "warn" && answer.stdout.contains("HOME is not an absolute path"),
        "{answer:?}"
    );
}

#[test]
fn explain_says_what_it_could_not_see_inside() {
    let sandbox = Sandbox::new();
    sandbox.write("work/tidy.sh", "rm -r build\n");
    let unseen = |command| sandbox.run(&["explain", "--format", "json", command]).json()["unseen"].take();
    assert_eq!(unseen("cd src && make -j 2 clean"), json!(["make -j 2 clean"]));
    assert_eq!(unseen("./tidy.sh; ls | wc -l"), json!([]));
    assert!(sandbox.run(&["explain", "make clean"]).stdout.contains("Could not see inside: make clean."));
}

#[test]
fn commands_spell_their_options_alike() {
    let sandbox = Sandbox::new();
    sandbox.hook(&[], "rm -rf /");
    for command in ["log", "report", "replay ../home/.local/state/stanchion"] {
        let run =
            |options: &str| sandbox.run(&Vec::from_iter(command.split(' ').chain(options.split(' ')))).stdout;
        let chosen = run("--json -n 1 --rule git,core --rule jobs");
        assert!(
            chosen.contains("core.system") && !run("--json --rule git").contains("core.system"),
            "{command}"
        );
        assert_eq!(chosen, run("--format json --limit 1 --rule core"), "{command}");
    }
}
