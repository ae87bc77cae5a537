//! What a centre's administrator uses: exceptions by person and date, the warnings of `policy check`, and `policy export`.

use serde_json::{Value, json};

use crate::common::{PROJECT, SITE, Sandbox};

const SCRATCH: &str = "version = 1\n[[storage]]\nroot = '/scratch'\nguard_scan = ['*']\n";

fn own_uid() -> u32 {
    use std::os::unix::fs::MetadataExt;
    tempfile::tempfile().unwrap().metadata().unwrap().uid()
}

fn with_exception(sandbox: &Sandbox, keys: &str) -> String {
    sandbox
        .write("policy.toml", format!("{SCRATCH}[[except]]\nrule = 'storage.scan'\nreason = 'T-1'\n{keys}\n"))
}

#[test]
fn the_hook_goes_by_the_kernel_and_the_calendar() {
    let (sandbox, uid) = (Sandbox::new(), own_uid());
    let verdicts = [
        (format!("users = [{uid}]"), 0),
        (format!("users = [{uid}]\nuntil = 9999-01-01"), 0),
        (format!("users = [{uid}]\nuntil = 2020-01-01"), 2),
        (format!("users = [{}]", uid + 1), 2),
        // The sandbox sets USER to this name.
        ("users = ['alice']".to_owned(), 2),
        ("groups = ['!no-such-group']".to_owned(), 2),
    ];
    for (keys, code) in verdicts {
        let policy = with_exception(&sandbox, &keys);
        assert_eq!(sandbox.hook(&["--policy", &policy], "du /scratch/alice").code, code, "{keys}");
    }
    let report: Value = serde_json::from_str(&sandbox.run(&["report", "--format", "json"]).stdout).unwrap();
    assert_eq!(
        (&report["exceptions"][0]["uses"], &report["exceptions"][0]["reason"]),
        (&json!(2), &json!("T-1"))
    );
    assert_eq!(report["by_rule"], json!({ "storage.scan": { "deny": 4, "ask": 0, "warn": 0 } }));
}

#[test]
fn explain_says_which_exception_applied_or_has_expired() {
    let sandbox = Sandbox::new();
    let policy = with_exception(&sandbox, "users = [54321]\nuntil = 2026-03-31");
    let explain = |user, date| {
        sandbox.run(&["explain", "--policy", &policy, "--user", user, "--date", date, "du /scratch/x"])
    };
    let (within, after, other) =
        (explain("54321", "2026-03-31"), explain("54321", "2026-04-01"), explain("54322", "2026-03-31"));
    assert!(within.code == 0 && within.stdout.contains(", until 2026-03-31. T-1"), "{within:?}");
    assert!(after.code == 1 && after.stdout.contains("expired on 2026-03-31"), "{after:?}");
    assert!(other.code == 1 && !other.stdout.contains("exception"), "{other:?}");
    assert_eq!(explain("no-such-user", "2026-03-31").code, 2);
}

#[test]
fn replay_judges_a_record_as_its_user_on_its_day() {
    let sandbox = Sandbox::new();
    let log = format!("{}/tests/fixtures/audit-login1-2026-11-30.jsonl", PROJECT);
    let denials = |keys: &str| {
        let policy = with_exception(&sandbox, &format!("{keys}\n[variables]\nSCRATCH = '/scratch/$USER'"));
        let replayed = sandbox.run(&["replay", "--policy", &policy, "--format", "json", &log]);
        assert!(replayed.stderr.contains("`stanchion report`"), "{replayed:?}");
        serde_json::from_str::<Value>(&replayed.stdout).unwrap()["verdicts"]["deny"].clone()
    };
    let tried =
        ["users = 'alice'\nuntil = 2026-11-30", "users = 'alice'\nuntil = 2026-11-29", "users = 'bob'"];
    assert_eq!(tried.map(denials), [0, 1, 1]);
}

#[test]
fn check_warns_of_what_cannot_be_meant_and_fails_only_if_asked() {
    let sandbox = Sandbox::new();
    let stub = "#!/bin/sh\necho PartitionName=cpu MaxTime=1-00:00:00 MaxNodes=8\necho PartitionName=new MaxTime=UNLIMITED\n";
    for (name, script) in [("scontrol", stub), ("sinfo", "#!/bin/sh\necho cn001\n")] {
        std::fs::remove_file(sandbox.path(&format!("no-slurm/{name}"))).unwrap();
        let path = sandbox.write(&format!("no-slurm/{name}"), script);
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    let policy = sandbox.write(
        "policy.toml",
        "version = 1
        hosts = { login = 'no-such-host*', compute = ['cn0*', 'gpu0*'] }
        storage = [{ root = '/no/such/root' }]
        except = [
          { rule = 'storage.scan', users = 'no-such-user', until = 2020-01-01 },
          { rule = 'jobs.limit', paths = '/no/such/root' },
          { rule = 'git.clean', run = 'git *' },
        ]
        [jobs]
        partitions = ['cpu', 'old']
        limit = [{ partition = 'gpu', max_nodes = 1 }, { partition = 'cpu', max_time = '12h', max_nodes = 8 }]",
    );
    let checked = sandbox.run(&["policy", "check", &policy]);
    let wanted = [
        "`storage.scan` for user no-such-user expired on 2020-01-01",
        "`jobs.limit` is not about paths",
        "has no rule `git.clean`",
        "cannot resolve the user `no-such-user`",
        "the partition \"gpu\", which is not among",
        "/no/such/root does not exist",
        "(no-such-host*) does not match this machine",
        "\"gpu0*\" in `hosts.compute`",
        "no partition \"old\"",
        "no partition \"gpu\"; did you mean \"cpu\"?",
        "partition \"new\" is not among",
        "`max_time` is 12h in partition \"cpu\", and the scheduler has 24h",
    ];
    let warnings: Vec<_> = checked.stdout.lines().filter(|line| line.starts_with("warn")).collect();
    assert_eq!((checked.code, warnings.len()), (0, wanted.len()), "{}", checked.stdout);
    warnings.iter().zip(wanted).for_each(|(warning, wanted)| assert!(warning.contains(wanted), "{warning}"));
    assert_eq!(sandbox.run(&["policy", "check", "--strict", &policy]).code, 1);
    let sound = sandbox.write("sound.toml", "version = 1\n[[storage]]\nroot = '/usr'\n");
    assert_eq!(sandbox.run(&["policy", "check", "--strict", &sound]).code, 0);
}

#[test]
fn export_leaves_out_the_globs_that_a_client_would_ignore_or_choke_on() {
    let sandbox = Sandbox::new();
    let policy = sandbox.write(
        "policy.toml",
        "version = 1
        variables = { VAULT = '$HOME/vault' }
        storage = [{ root = '/data', aliases = '/lustre/data', read_only = true }]
        rule = [
          { id = 'a', read = ['$VAULT/**', '/data/*/key', '**/.env', '$UNSET/x'], write = ['/p/*/raw/**', '/p/final/**'] },
          { id = 'b', read = '/asks', action = 'ask' },
          { id = 'c', read = '/some', users = 7 },
        ]",
    );
    let export = |client| sandbox.run(&["policy", "export", "--client", client, "--policy", &policy]);
    let (claude, codex) = (export("claude"), export("codex"));
    let settings: Value = serde_json::from_str(&claude.stdout).unwrap();
    let files = json!({ "denyWrite": ["/data", "/lustre/data", "/p/final"], "denyRead": ["/data/*/key", "/lustre/data/*/key", "~/vault"] });
    assert_eq!(settings["sandbox"]["filesystem"], files);
    for rule in ["Edit(//data/**)", "Edit(//p/*/raw/**)", "Read(~/vault/**)", "Read(**/.env)"] {
        assert!(settings["permissions"]["deny"].as_array().unwrap().contains(&json!(rule)), "{rule}");
    }
    let profile: Value = toml::from_str(&codex.stdout).unwrap();
    let files = json!({
        "/data": "read", "/lustre/data": "read", "/p/final": "read", "~/vault": "deny",
    });
    assert_eq!(profile["permissions"]["stanchion"]["filesystem"], files);
    assert!(codex.stderr.contains("reading /data/*/key"));
    for gap in ["$UNSET/x", "/p/*/raw", "**/.env", "the rule b", "the rule c"] {
        assert!(claude.stderr.contains(gap) && codex.stderr.contains(gap), "{gap}: {claude:?} {codex:?}");
    }
    assert!(sandbox.run(&["policy", "export", "--policy", SITE]).stdout.contains("\"sbatch *\""));
}

#[test]
fn a_storage_gives_a_scan_and_a_delete_advice_of_their_own() {
    let sandbox = Sandbox::new();
    let policy =
        sandbox.write("policy.toml", format!("{SCRATCH}guard_delete = '*'\nscan_message = 'See quota.'\n"));
    let said = |command| sandbox.hook(&["--policy", &policy], command).stderr;
    assert!(said("du /scratch/alice").contains("See quota."));
    let delete = said("rm -rf /scratch/alice/$RUN");
    assert!(delete.contains("\"${RUN:?}\"") && !delete.contains("quota"), "{delete}");
}

#[test]
fn a_later_file_has_the_aliases_of_the_base() {
    let sandbox = Sandbox::new();
    let base = sandbox.write("base.toml", "storage = [{ root = '/data/', aliases = '/lustre/data' }]");
    let more = sandbox.write("more.toml", "rule = [{ id = 'closed', read = '/data/closed/**' }]");
    let files = ["--policy", &base, "--policy", &more];
    sandbox.hook(&files, "cat /lustre/data/closed/a").assert_denied(&["closed"]);
    let exported = sandbox.run(&[&["policy", "export", "--client", "codex"], &files[..]].concat()).stdout;
    assert!(exported.contains(r#""/lustre/data/closed" = "deny""#), "{exported}");
}

#[test]
fn a_changed_bound_shows_in_the_refusal_the_usage_and_the_report() {
    let (sandbox, uid) = (Sandbox::new(), own_uid());
    let policy = sandbox.write(
        "policy.toml",
        format!(
            "jobs.limit = [{{ id = 'long', max_time = '24h' }}]
            jobs.budget = [{{ id = 'daily', per = '1d', max_submissions = 1 }}]
            except = [
              {{ limit = 'long', set = {{ max_time = '72h' }}, users = {uid} }},
              {{ limit = 'daily', set = {{ max_submissions = 2 }}, users = {uid} }},
              {{ limit = 'long', set = {{ max_nodes = 2 }}, users = 54321 }},
              {{ limit = 'lnog', users = 54321 }},
            ]"
        ),
    );
    let submit = |hours| sandbox.hook(&["--policy", &policy], &format!("sbatch -t {hours}:00:00 --wrap x"));
    submit(73).assert_denied(&["the limit is 72h", "limit: long"]);
    assert_eq!([submit(72).verdict(), submit(1).verdict()], ["pass"; 2]);
    submit(1).assert_denied(&["the budget is 2 submissions", "limit: daily"]);
    assert_eq!(sandbox.run(&["usage", "--json", "--policy", &policy]).json()["budgets"][0]["limit"], 2.0);
    let report = sandbox.run(&["report", "--format", "json"]).json();
    let uses = report["exceptions"].as_array().unwrap().iter().map(|row| json!([row["rule"], row["uses"]]));
    assert_eq!(Vec::from_iter(uses), [json!(["jobs.budget", 1]), json!(["jobs.limit", 1])]);
    let checked = sandbox.run(&["policy", "check", &policy]).stdout;
    assert!(
        checked.contains("has no `max_nodes`") && checked.contains("`lnog` in `jobs`; it has long, daily"),
        "{checked}"
    );
}

#[test]
fn apply_puts_a_sound_file_in_force_and_no_other() {
    const IN_FORCE: &str = "home/.config/stanchion/policy.toml";
    let sandbox = Sandbox::new();
    let apply = |text: &str, options: &[&str]| {
        sandbox.run(&[&["policy", "apply", &sandbox.write("new.toml", text)], options].concat())
    };
    assert_eq!(apply(SCRATCH, &[]).code, 0);
    let wrong = [
        (format!("version = 1\n{SCRATCH}"), "new.toml:2: duplicate key"),
        (format!("mode = 'audit'\n{SCRATCH}guard_delte = '*'"), "did you mean `guard_delete`"),
        ("# cut off\n".to_owned(), "it is empty"),
        ("test = [{ expect = 'deny', commands = ['ls'] }]".to_owned(), "test 1: ls: expected deny, got pass"),
        ("rule = [{ id = 'all', run = '*' }]".to_owned(), "everyday commands"),
        ("rule = [{ id = 'all', run = '*', groups = 'students' }]".to_owned(), "everyday commands"),
        ("rule = [{ id = 'all', run = '*', users = ['!bob', 4711] }]".to_owned(), "everyday commands"),
        ("storage = [{ root = '/home', read_only = true }]".to_owned(), "everyday commands"),
    ];
    for (text, complaint) in wrong {
        let refused = apply(&text, &[]);
        assert!(refused.code == 1 && refused.stdout.contains(complaint), "{refused:?}");
    }
    let changed = SCRATCH.replace("/scratch", "/no/such/root");
    assert_eq!([apply(&changed, &["--strict"]).code, apply(&changed, &["--dry-run"]).code], [1, 0]);
    assert_eq!([apply(&changed, &["--as", "../x"]).code, apply(&changed, &["--as", "more"]).code], [2, 0]);
    assert_eq!(sandbox.read(IN_FORCE), SCRATCH);
    assert_eq!(sandbox.read("home/.config/stanchion/policy.d/more.toml"), changed);

    // What is broken already can be mended, whichever file it is.
    sandbox.write("home/.config/stanchion/policy.d/more.toml", "[[");
    let applied = apply(&changed, &[]).stdout;
    assert!(
        applied.contains("-root = '/scratch'\n+root = '/no/such/root'") && applied.contains("more.toml:1"),
        "{applied}"
    );
    assert_eq!(
        (sandbox.read(IN_FORCE), sandbox.read(&format!("{IN_FORCE}.previous"))),
        (changed, SCRATCH.to_owned())
    );
    assert_eq!(apply(SCRATCH, &["--as", "more"]).code, 0);
    sandbox.hook(&[], "du /scratch/alice").assert_denied(&["storage.scan"]);
}

#[test]
fn advice_fits_the_way_in_which_the_jobs_are_submitted() {
    let sandbox = Sandbox::new();
    let said = |command: &str| sandbox.hook(&["--policy", SITE], command).stderr;
    let chain =
        said("for i in {1..30}; do j=$(sbatch -A proj123 -t 5 --parsable -d afterok:$j --wrap ./a); done");
    assert!(chain.contains("keep their order") && !chain.contains("--array"), "{chain}");
    let of_rule = said("sbatch -A proj123 --wrap 'python -m snakemake --executor slurm-jobstep'");
    assert!(of_rule.contains("runtime=MINUTES") && !of_rule.contains("--time"), "{of_rule}");
    assert!(said("sbatch -A proj123 --wrap 'snakemake --executor slurm'").contains("--time"));
}

#[test]
fn doctor_sees_the_gate_while_a_policy_is_on_trial() {
    for mode in ["audit", "observe"] {
        let sandbox = Sandbox::new();
        let policy = sandbox.write("policy.toml", format!("mode = '{mode}'\n{SCRATCH}"));
        assert_eq!(sandbox.run(&["install", "--policy", &policy]).code, 0);
        assert_eq!(sandbox.run(&["doctor", "--json"]).json()["gate"]["live"], true, "{mode}");
    }
}
