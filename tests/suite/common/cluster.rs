//! A sandbox with a user's policy and a scheduler of stubs, which only write down how they were started.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::{Outcome, PROGRAM, Sandbox, feed, write_program};

const SBATCH: &str = r#"case "$*" in *refuse*) echo 'sbatch: error: refused' >&2; exit 7 ;; esac
echo "sbatch $*" >> "$HOME/started"
echo "Submitted batch job $(grep -c sbatch "$HOME/started")""#;

pub struct Cluster(Sandbox);

impl std::ops::Deref for Cluster {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Cluster {
    /// `{root}` in `policy` stands for the sandbox.
    pub fn new(policy: &str) -> Self {
        let cluster = Self(Sandbox::new());
        let policy = format!("version = 1\n{policy}").replace("{root}", &cluster.path(""));
        cluster.write("home/.config/stanchion/policy.toml", policy);
        cluster.stub("bin/sbatch", SBATCH);
        for name in ["squeue", "scancel", "sacct", "srun", "rm"] {
            cluster.stub(&format!("bin/{name}"), &format!("echo \"{name} $*\" >> \"$HOME/started\""));
        }
        std::os::unix::fs::symlink(PROGRAM, cluster.path("bin/stanchion")).unwrap();
        cluster
    }

    pub fn stub(&self, name: &str, code: &str) {
        write_program(&self.root.join(name), &format!("#!/bin/sh\n{code}\n"));
    }

    pub fn stanchion(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin")));
        command
    }

    /// Runs shell code behind the gate.
    pub fn gated(&self, code: &str) -> Outcome {
        feed(&mut self.stanchion(&["gate", "--", "bash", "-c", code]), "")
    }

    /// Shows the hook a call of `session`.
    pub fn call(&self, session: &str, command: &str) -> Outcome {
        feed(&mut self.stanchion(&["hook"]), self.payload(session, command))
    }

    pub fn payload(&self, session: &str, command: &str) -> String {
        let input = json!({ "command": command });
        json!({ "session_id": session, "cwd": self.path("work"), "tool_name": "Bash", "tool_input": input })
            .to_string()
    }

    /// Starts `session` as Claude Code does.
    pub fn start(&self, session: &str) {
        let mut handler = self.stanchion(&["gate", "--session-start"]);
        let started = feed(
            handler.env("CLAUDE_ENV_FILE", self.path(session)),
            json!({ "session_id": session }).to_string(),
        );
        assert_eq!((started.code, &*started.stdout), (0, ""));
    }

    /// Runs shell code as Claude Code does in `session`.
    pub fn in_session(&self, session: &str, code: &str) -> Outcome {
        let mut shell = self.program("bash");
        shell.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin")));
        feed(shell.args(["-c", &format!(". {}; {code}", self.path(session))]), "")
    }

    /// The stubs that have been started.
    pub fn started(&self) -> Vec<String> {
        fs::read_to_string(self.path("home/started")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// What is used of the first bound.
    pub fn used(&self) -> f64 {
        self.run(&["usage", "--json"]).json()["budgets"][0]["used"].as_f64().unwrap()
    }
}

#[track_caller]
pub fn assert_refused(outcome: &Outcome, words: &[&str]) {
    let says = words.iter().all(|word| outcome.stderr.contains(word));
    assert!(outcome.code == 1 && outcome.stdout.is_empty() && says, "{words:?}: {outcome:?}");
}

#[track_caller]
pub fn assert_runs(outcome: &Outcome) {
    assert!(outcome.code == 0 && outcome.stderr.is_empty(), "{outcome:?}");
}
