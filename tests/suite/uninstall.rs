//! After `install` and `uninstall`, a client's files are as they were, however odd.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use fastrand::Rng;
use regex::Regex;
use serde_json::{Value, json};

use crate::common::{Sandbox, feed};

const RECEIPTS: &str = "home/.local/state/stanchion/receipts";
const CODEX_HOOKS: &str = "home/.codex/hooks.json";
const CODEX_CONFIG: &str = "home/.codex/config.toml";

#[derive(Clone, Copy)]
enum Format {
    /// JSON with these events under `hooks`.
    Hooks([&'static str; 2], Dialect),
    /// JSON with some of these members.
    Members(&'static str, Dialect),
    /// Some of these parts, in this order. A part is a choice between texts.
    Parts(&'static [&'static [&'static str]]),
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Dialect {
    Strict,
    Comments,
    TrailingCommas,
}

const CLAUDE: Format = Format::Hooks(["PreToolUse", "SessionStart"], Dialect::Strict);
const GEMINI: Format = Format::Hooks(["BeforeTool", "SessionStart"], Dialect::Comments);
const CURSOR: Format = Format::Hooks(["preToolUse", "sessionStart"], Dialect::Comments);
const COPILOT: Format = Format::Members(r#"{"version": 1, "hooks": {}}"#, Dialect::Strict);
const CLAUDE_STATE: Format = Format::Members(r#"{"userID": "a", "projects": {"/p": {}}}"#, Dialect::Strict);
const COPILOT_STATE: Format =
    Format::Members(r#"{"a": 1, "trustedFolders": ["/p"]}"#, Dialect::TrailingCommas);
const GEMINI_STATE: Format = Format::Members(r#"{"/p": "TRUST_FOLDER"}"#, Dialect::Comments);
const OPENCODE: Format = Format::Members(r#"{"theme": "x", "plugin": ["lint"]}"#, Dialect::TrailingCommas);
const ENV: Format = Format::Parts(&[&["# note1\n"], &["export KEY='a b'\n", "KEY=x # note2\n\n"]]);
const CONFIG: Format = Format::Parts(&[
    &["# note1\nmodel   = 'o3'\n", "a.b = 1\nc = '''\n# note2\n'''\na.d = 2\n"],
    &["hooks = { state = {} }\n", "hooks.state.other.enabled = false\n"],
    &[
        "shell_environment_policy = { inherit = 'all' } # note3\n",
        "shell_environment_policy = { set = { SHLVL = '1', BASH_ENV = '/lmod' } }\n",
        "shell_environment_policy.set.SHLVL = \"1\"\n",
        "# note4\n[shell_environment_policy.set] # note5\n",
        "[shell_environment_policy]\nset = {}\n",
        "[shell_environment_policy.set]\n# note6\n  'BASH_ENV'='/lmod' # note7\nSHLVL = \"1\" # note8\n",
        "[shell_environment_policy.set]\nSHLVL = '3'\n",
    ],
    &["\n# note9\n[projects.\"/p\"]\ntrust_level = 'trusted'\n"],
    &["# note10\n"],
]);
const REQUIREMENTS: Format = Format::Parts(&[
    &["# note1\n", "features = { other = true }\n", "features.hooks = false # note2\n"],
    &[
        "hooks = {}\n",
        "[hooks]\nPreToolUse = []\nStop = [{ hooks = [] }] # note3\n",
        "[hooks]\n# note4\nPreToolUse = [{ hooks = [{ type = 'command', command = 'lint' }] }]\n",
        "# note5\n[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ntype = 'command'\ncommand = 'lint'\n",
    ],
    &["# note6\n"],
]);

/// The client, the scope, and the files that `install --trust` changes there.
type Place = (&'static str, &'static str, &'static [(&'static str, Format)]);

const PLACES: [Place; 16] = [
    ("claude", "user", &[("home/.claude/settings.json", CLAUDE)]),
    ("claude", "project", &[("work/.claude/settings.json", CLAUDE), ("home/.claude.json", CLAUDE_STATE)]),
    ("claude", "managed", &[("image/etc/claude-code/managed-settings.d/50-stanchion.json", CLAUDE)]),
    ("codex", "user", &[(CODEX_HOOKS, CLAUDE), (CODEX_CONFIG, CONFIG)]),
    ("codex", "project", &[("work/.codex/hooks.json", CLAUDE), (CODEX_CONFIG, CONFIG)]),
    ("codex", "managed", &[("image/etc/codex/requirements.toml", REQUIREMENTS)]),
    ("gemini", "user", &[("home/.gemini/settings.json", GEMINI), ("home/.gemini/.env", ENV)]),
    (
        "gemini",
        "project",
        &[("work/.gemini/settings.json", GEMINI), ("home/.gemini/trustedFolders.json", GEMINI_STATE)],
    ),
    ("gemini", "managed", &[("image/etc/gemini-cli/settings.json", GEMINI)]),
    ("copilot", "user", &[("home/.copilot/hooks/stanchion.json", COPILOT)]),
    (
        "copilot",
        "project",
        &[("work/.github/hooks/stanchion.json", COPILOT), ("home/.copilot/config.json", COPILOT_STATE)],
    ),
    ("copilot", "managed", &[("image/etc/github-copilot/policy.d/50-stanchion.json", COPILOT)]),
    ("cursor", "user", &[("home/.cursor/hooks.json", CURSOR)]),
    ("cursor", "managed", &[("image/etc/cursor/hooks.json", CURSOR)]),
    ("opencode", "user", &[("home/.config/opencode/plugins/stanchion.js", Format::Parts(&[]))]),
    ("opencode", "managed", &[("image/etc/opencode/opencode.json", OPENCODE)]),
];

/// Makes odd but valid files. Each comment says `note` and a number.
struct Owner(Rng);

impl Owner {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    /// The file may also be absent, or a link into a directory of dotfiles, even one that leads nowhere yet.
    fn write(&mut self, sandbox: &Sandbox, name: &str, format: Format) {
        let mut real = name.to_owned();
        if self.0.u8(..3) == 0 {
            real = format!("dotfiles/{}", name.replace('/', "-"));
            fs::create_dir_all(sandbox.root.join(name).parent().unwrap()).unwrap();
            symlink(sandbox.path(&real), sandbox.path(name)).unwrap();
        }
        if self.0.u8(..8) != 0 {
            let file = sandbox.write(&real, self.text(format));
            fs::set_permissions(file, Permissions::from_mode(self.pick(&[0o600, 0o640, 0o664]))).unwrap();
        }
    }

    fn text(&mut self, format: Format) -> String {
        let mut text = match format {
            Format::Hooks(events, dialect) => {
                let group = json!({ "hooks": [{ "type": "command", "command": "lint café" }] });
                let hooks = json!({ events[0]: [group, group], events[1]: [group], "Stop": [] });
                self.json(&json!({ "description": "x", "hooks": hooks }), dialect, "") + "\n"
            }
            Format::Members(all, dialect) => {
                self.json(&serde_json::from_str(all).unwrap(), dialect, "") + "\n"
            }
            Format::Parts(parts) => {
                parts.iter().map(|part| if self.0.u8(..4) == 0 { "" } else { self.pick(part) }).collect()
            }
        };
        if self.0.bool() {
            text.pop();
        }
        let endings = self.pick(&[["\n", "\n"], ["\n", "\n"], ["\r\n", "\r\n"], ["\n", "\r\n"]]);
        let lines = text.split_inclusive('\n').map(|line| line.replace('\n', self.pick(&endings)));
        let text = String::from_iter(lines);
        self.pick(&["", "", "", "\u{FEFF}"]).to_owned() + &text
    }

    /// Leaves out some members, but none of a hook's own.
    fn json(&mut self, value: &Value, dialect: Dialect, margin: &str) -> String {
        let (open, close, members): (_, _, Vec<_>) = match value {
            Value::Object(all) => {
                ('{', '}', all.iter().map(|(key, one)| (format!("{key:?}: "), one)).collect())
            }
            Value::Array(all) => ('[', ']', all.iter().map(|one| (String::new(), one)).collect()),
            scalar => return scalar.to_string().replace('é', self.pick(&["é", r"\u00e9"])),
        };
        let is_whole = value.get("type").or(value.pointer("/hooks/0")).is_some();
        let kept = Vec::from_iter(members.into_iter().filter(|_| is_whole || self.0.u8(..4) != 0));
        let inner = format!("{margin}{}", self.pick(&["  ", "    ", "\t"]));
        let is_spread = self.0.u8(..3) != 0;
        let mut text = open.to_string();
        for (at, (key, member)) in kept.iter().enumerate() {
            text += &(self.gap(dialect, is_spread, &inner) + key + &self.json(member, dialect, &inner));
            if at + 1 < kept.len() || (dialect == Dialect::TrailingCommas && self.0.bool()) {
                text += self.pick(&[",", ",", " ,"]);
            }
        }
        format!("{text}{}{close}", self.gap(dialect, is_spread, margin))
    }

    fn gap(&mut self, dialect: Dialect, is_spread: bool, margin: &str) -> String {
        let blank = if is_spread { format!("\n{margin}") } else { self.pick(&["", " "]).to_owned() };
        let note = self.0.u32(..);
        match self.0.u8(..8) {
            0 if dialect >= Dialect::Comments => format!(" // note{note}\n{margin}"),
            1 if dialect >= Dialect::Comments => format!("{blank}/* note{note} */{blank}"),
            _ => blank,
        }
    }
}

/// Each entry's mode, and its text or where it leads. Stanchion's own state is left out.
fn tree(sandbox: &Sandbox) -> BTreeMap<PathBuf, (u32, String)> {
    let describe = |entry: walkdir::DirEntry| {
        let content = match fs::read_link(entry.path()) {
            Ok(_) => "a link".to_owned(),
            Err(_) => fs::read_to_string(entry.path()).unwrap_or_default(),
        };
        (entry.path().to_owned(), (entry.metadata().unwrap().permissions().mode(), content))
    };
    let entries = walkdir::WalkDir::new(&sandbox.root).into_iter();
    entries.filter_entry(|entry| entry.file_name() != ".local").map(Result::unwrap).map(describe).collect()
}

/// Runs it for a user whose shell has Lmod's `BASH_ENV`, unless the client is one that then takes no gate.
#[track_caller]
fn run(sandbox: &Sandbox, line: &str) -> String {
    let mut command = sandbox.command(&Vec::from_iter(line.split_whitespace()));
    if !line.contains("gemini") {
        command.env("BASH_ENV", "/opt/lmod/init/bash");
    }
    let outcome = feed(&mut command, "");
    // Some clients drop a file for its byte order mark, which `install` reports.
    let is_fine = outcome.code == 0 || outcome.stdout.contains("byte order mark");
    assert!(is_fine, "{line}: {outcome:?} in {:#?}", tree(sandbox));
    outcome.stdout
}

/// Calls `check` with each seed's files, and the options that name them.
fn for_odd_files(check: impl Fn(u64, &Sandbox, &str)) {
    let seeds = std::env::var("STANCHION_SEEDS").unwrap_or_else(|_| "0..128".to_owned());
    let (first, end) = seeds.split_once("..").expect("STANCHION_SEEDS is FIRST..END");
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let (sandbox, mut owner) = (Sandbox::new(), Owner(Rng::with_seed(seed)));
        let (client, scope, files) = PLACES[seed as usize % PLACES.len()];
        for (name, format) in files {
            owner.write(&sandbox, name, *format);
        }
        let root = if scope == "managed" { "--root ../image" } else { "" };
        check(seed, &sandbox, &format!("--client {client} --scope {scope} {root}"));
    }
}

#[test]
fn every_byte_comes_back() {
    for_odd_files(|seed, sandbox, place| {
        let before = tree(sandbox);
        if seed % 3 == 0 {
            run(sandbox, &format!("install {place} --program /old/stanchion"));
        }
        run(sandbox, &format!("install {place} --trust --program /new/stanchion"));
        let installed = tree(sandbox);
        assert!(installed.values().any(|(_, text)| text.contains("/new/stanchion")), "seed {seed}");
        run(sandbox, &format!("uninstall {place} --dry-run"));
        assert_eq!(tree(sandbox), installed, "seed {seed}");
        run(sandbox, &format!("uninstall {place}"));
        assert_eq!(tree(sandbox), before, "seed {seed}");
        assert_eq!(fs::read_dir(sandbox.path(RECEIPTS)).unwrap().count(), 0);
    });
}

#[test]
fn without_a_receipt_ours_goes_and_the_owners_comments_values_and_links_stay() {
    let owners = Regex::new(r#"note\d+|lint caf(é|\\u00e9)|'/lmod'|SHLVL|a link"#).unwrap();
    let ours = Regex::new("(?i)stanchion|trusted_hash|/opt/lmod").unwrap();
    for_odd_files(|seed, sandbox, place| {
        let traces = || {
            let found = |(_, text): &(u32, String)| {
                Vec::from_iter(owners.find_iter(text).map(|at| at.as_str().to_owned()))
            };
            let mut all = Vec::from_iter(tree(sandbox).values().flat_map(found));
            all.sort();
            all
        };
        let (before, files) = (traces(), tree(sandbox));
        run(sandbox, &format!("install {place} --trust"));
        let installed = tree(sandbox);
        run(sandbox, &format!("install {place} --trust"));
        assert_eq!(tree(sandbox), installed, "seed {seed}");
        fs::remove_dir_all(sandbox.path(RECEIPTS)).unwrap();
        run(sandbox, &format!("uninstall {place}"));
        assert!(run(sandbox, &format!("uninstall {place}")).contains("not registered"), "seed {seed}");
        let left = tree(sandbox);
        assert!(!left.values().any(|(_, text)| ours.is_match(text)), "seed {seed}: {left:#?}");
        assert_eq!(traces(), before, "seed {seed}: {files:#?} {left:#?}");
    });
}

#[test]
fn what_the_owner_has_changed_since_stays_to_the_byte() {
    let files = [
        ("claude", "home/.claude/settings.json", r#"{"model": "old","env":{ }}"#),
        ("claude", "home/.claude/settings.json", "\u{FEFF}{\r\n\t\"env\": {},\n\t\"model\": \"old\"\r\n}"),
        ("gemini", "home/.gemini/settings.json", "{\n  \"theme\": \"old\" // Mine.\n}\n"),
        ("codex", CODEX_CONFIG, "model = 'old'\n[shell_environment_policy.set]\nSHLVL = \"1\" # Mine.\n"),
        (
            "codex",
            CODEX_CONFIG,
            "model = 'old'\r\n[shell_environment_policy.set]\r\n# Mine.\r\nBASH_ENV='/l'\r\n",
        ),
        ("codex", CODEX_CONFIG, "model = 'old'\n\n# Mine.\n"),
    ];
    for (client, file, text) in files {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        run(&sandbox, &format!("install --client {client} --trust"));
        sandbox.write(file, sandbox.read(file).replacen("old", "new", 1));
        run(&sandbox, &format!("uninstall --client {client}"));
        assert_eq!(sandbox.read(file), text.replace("old", "new"));
    }
}

#[test]
fn a_neighbours_trust_follows_it_in_codex() {
    let handler = |line: &str| json!({ "type": "command", "command": line });
    let (ours, first, second) = (handler("stanchion hook"), handler("first"), handler("second"));
    let groups = json!([{ "hooks": [ours] }, { "hooks": [ours, first] }, { "hooks": [second] }]);
    let sandbox = Sandbox::new();
    let file = sandbox.write(CODEX_HOOKS, json!({ "hooks": { "PreToolUse": groups } }).to_string());
    let trust = |[first, second]: [&str; 2]| {
        let entry = |at, hash| {
            format!("# {hash}\n[hooks.state.\"{file}:pre_tool_use:{at}\"]\ntrusted_hash = '{hash}'\n")
        };
        entry(first, "first") + &entry(second, "second")
    };
    sandbox.write(CODEX_CONFIG, trust(["1:1", "2:0"]));
    run(&sandbox, "install --client codex --no-gate");
    assert_eq!(sandbox.read(CODEX_CONFIG), trust(["1:0", "2:0"]));
    run(&sandbox, "install --client codex --trust");
    run(&sandbox, "uninstall --client codex");
    assert_eq!(sandbox.read(CODEX_CONFIG), trust(["0:0", "1:0"]));
}

#[test]
fn the_gate_that_version_0_2_wrote_for_codex_is_removed() {
    let gate = "BASH_ENV = \"/h/.local/state/stanchion/gate/0123456789ab/bash-env\"\n";
    let (level, own) = ("SHLVL = \"1\"\n", "STANCHION_BASH_ENV = \"/lmod\"\n");
    let rows =
        [([level, gate, ""], ""), ([level, own, gate], ""), ([gate, level, own], "BASH_ENV = \"/lmod\"\n")];
    for (written, left) in rows {
        let (sandbox, start) = (Sandbox::new(), "[shell_environment_policy.set]\nA = 'b'\n");
        sandbox.write(CODEX_CONFIG, start.to_owned() + &written.concat());
        run(&sandbox, "uninstall --client codex");
        assert_eq!(sandbox.read(CODEX_CONFIG), start.to_owned() + left);
    }
}

#[test]
fn a_receipt_holds_no_settings_and_install_needs_none() {
    let (sandbox, file) = (Sandbox::new(), "home/.claude/settings.json");
    sandbox.write(file, r#"{"env": {"DATABASE": "hunter2"}}"#);
    run(&sandbox, "install");
    let receipt = fs::read_dir(sandbox.path(RECEIPTS)).unwrap().next().unwrap().unwrap().path();
    assert!(!fs::read_to_string(&receipt).unwrap().contains("hunter2"));
    sandbox.hook(&[], &format!("echo > {}", receipt.display())).assert_denied(&["guard.tamper"]);
    fs::write(&receipt, "damaged").unwrap();
    run(&sandbox, "uninstall");
    fs::remove_dir(sandbox.path(RECEIPTS)).unwrap();
    sandbox.write(RECEIPTS, "no directory");
    run(&sandbox, "install");
    run(&sandbox, "uninstall");
    assert_eq!(sandbox.read(file), r#"{"env": {"DATABASE": "hunter2"}}"#);
}
