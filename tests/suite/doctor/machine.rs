//! One user's machine: a HOME with the hook, stub tools, and a trusted clone of the team's repository.

use std::process::Command;

use serde_json::Value;

use crate::common::{Outcome, PROGRAM, Sandbox, feed, write_program};

/// The clone, below the sandbox's root.
pub const CLONE: &str = "home/code/project";
pub const BASELINE: &str = ".stanchion-baseline.toml";
pub const SETTINGS: &str = "{\n  \"permissions\": { \"allow\": [\"Bash(make *)\"] }\n}\n";
pub const AGENTS: &str = "# Rules\n\nRun the tests.\n";
const COMMITTED: [(&str, &str); 6] = [
    ("AGENTS.md", AGENTS),
    ("CLAUDE.md", "@AGENTS.md\n"),
    (".claude/settings.json", SETTINGS),
    (".python-version", "3.12\n"),
    (".gitignore", "*.local.*\nAGENTS.override.md\n"),
    (BASELINE, "version = 1\n\n[tools]\npython = \"3.12\"\n"),
];
const COMMIT: &str = "git add -A && git -c user.name=Test -c user.email=test@example.org commit -qm Change";

pub struct Machine(pub Sandbox);

/// The team's repository, in `work`.
pub fn repository() -> Sandbox {
    let origin = Sandbox::new();
    for (name, text) in COMMITTED {
        origin.write(&format!("work/{name}"), text);
    }
    succeed(program(&origin, "sh").args(["-c", &format!("git init -q && {COMMIT}")]));
    origin
}

impl Machine {
    pub fn new() -> Self {
        Self::around(&repository())
    }

    pub fn around(origin: &Sandbox) -> Self {
        let machine = Self(Sandbox::new());
        let (from, to) = (origin.path("work"), machine.0.path(CLONE));
        succeed(program(&machine.0, "git").args(["clone", "-q", &from, &to]));
        machine.stub("python", "echo Python 3.12.4");
        machine.stub("codex", "echo codex-cli 0.177.3");
        machine.stub("claude", "echo 2.1.358");
        succeed(&mut machine.command(&["install"]));
        machine.set_state(Value::Object(Default::default()));
        machine
    }

    /// Writes this clone's entry in `.claude.json`, which says that it is trusted.
    pub fn set_state(&self, mut entry: Value) {
        entry["hasTrustDialogAccepted"] = true.into();
        let state = serde_json::json!({ "projects": { self.0.path(CLONE): entry } });
        self.0.write("home/.claude.json", state.to_string());
    }

    pub fn stub(&self, name: &str, script: &str) {
        write_program(&self.0.root.join("bin").join(name), &format!("#!/bin/sh\n{script}\n"));
    }

    /// Writes a file, named from the clone.
    pub fn write(&self, name: &str, text: &str) {
        self.0.write(&format!("{CLONE}/{name}"), text);
    }

    pub fn shell(&self, script: &str) {
        succeed(program(&self.0, "sh").current_dir(self.0.path(CLONE)).args(["-c", script]));
    }

    pub fn commit(&self) {
        self.shell(&COMMIT.replace("add -A", "add -Af"));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = program(&self.0, PROGRAM);
        command.current_dir(self.0.path(CLONE)).args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        feed(&mut self.command(arguments), "")
    }

    pub fn report(&self) -> Value {
        self.run(&["doctor", "--json"]).json()
    }

    pub fn check_baseline(&self) -> Outcome {
        self.run(&["doctor", "--baseline", BASELINE])
    }
}

/// Each note as `id: subject`.
pub fn notes(list: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    list.as_array().unwrap().iter().map(|note| text(&note["id"]) + ": " + &text(&note["subject"])).collect()
}

/// With the stubs first on PATH, and git wherever this machine has it.
fn program(sandbox: &Sandbox, name: &str) -> Command {
    let mut command = sandbox.program(name);
    command.env("PATH", format!("{}:/usr/bin:/bin:{}", sandbox.path("bin"), std::env::var("PATH").unwrap()));
    command
}

#[track_caller]
fn succeed(command: &mut Command) {
    let outcome = feed(command, "");
    assert_eq!(outcome.code, 0, "{outcome:?}");
}
