//! Running the built command in a throwaway home. Commands under test are only ever text for it.

pub mod cluster;
pub mod extremes;
pub mod generator;
pub mod stubs;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_stanchion");
pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
/// The example cluster's policy.
pub const SITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/site.toml");

/// A temporary directory that holds `home`, which is HOME, and `work`, in which commands start.
pub struct Sandbox {
    pub root: PathBuf,
    _removed_on_drop: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        for name in ["home", "work", "no-slurm"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        // `policy check` asks the scheduler, and no test may reach one that this machine happens to have.
        for name in ["sacctmgr", "scontrol", "sinfo"] {
            std::os::unix::fs::symlink("/usr/bin/false", root.join("no-slurm").join(name)).unwrap();
        }
        Self { root, _removed_on_drop: directory }
    }

    pub fn path(&self, name: &str) -> String {
        self.root.join(name).to_str().unwrap().to_owned()
    }

    /// Writes a file below the root, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Any program, as the user `alice`, with nothing of the real environment.
    pub fn program(&self, program: &str) -> Command {
        let mut command = self.anywhere(program);
        command.current_dir(self.path("work"));
        command
    }

    /// The same in the directory of the test itself.
    pub fn anywhere(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.path("home"))
            .env("USER", "alice")
            .env("PATH", self.path("no-slurm") + ":/usr/bin:/bin");
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        feed(&mut self.command(arguments), "")
    }

    /// Shows the hook a Bash call.
    pub fn hook(&self, arguments: &[&str], command: &str) -> Outcome {
        feed(&mut self.command(&[&["hook"], arguments].concat()), payload(command, &self.path("work")))
    }
}

impl Outcome {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// What a client makes of the hook's answer.
    pub fn verdict(&self) -> &'static str {
        match self.code {
            2 => "deny",
            0 if self.stdout.is_empty() => "pass",
            0 if self.json()["hookSpecificOutput"]["permissionDecision"] == "ask" => "ask",
            0 if self.json()["hookSpecificOutput"]["additionalContext"].is_string() => "warn",
            _ => panic!("not an answer: {self:?}"),
        }
    }

    #[track_caller]
    pub fn assert_denied(&self, words: &[&str]) {
        assert!(self.code == 2 && words.iter().all(|word| self.stderr.contains(word)), "{words:?}: {self:?}");
    }
}

pub fn payload(command: &str, cwd: &str) -> String {
    json!({ "hook_event_name": "PreToolUse", "cwd": cwd, "tool_name": "Bash", "tool_input": { "command": command } })
        .to_string()
}

/// Runs `command` on `input`, which it need not read.
pub fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Outcome {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Outcome {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

/// Another process writes it: a file that this one holds open while another test forks cannot be run.
pub fn write_program(file: &Path, script: &str) {
    let write = r#"mkdir -p "${0%/*}" && cat > "$0" && chmod 755 "$0""#;
    let written = feed(Command::new("sh").args(["-c", write]).arg(file), script);
    assert_eq!(written.code, 0, "{written:?}");
}

/// The commands in a table of cases that need no files or variables, each with its expected verdict.
pub fn cases(table: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(format!("{PROJECT}/tests/cases/{table}.toml")).unwrap();
    let table: Value = toml::from_str(&text).unwrap();
    let is_plain =
        |test: &&Value| ["files", "links", "env", "cwd", "host"].iter().all(|key| test[key].is_null());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let tests = table["test"].as_array().unwrap().iter().filter(is_plain);
    let commands = |test: &Value| test["commands"].as_array().cloned().unwrap_or_default();
    tests
        .flat_map(|test| {
            commands(test).into_iter().map(move |command| (text(&command), text(&test["expect"])))
        })
        .collect()
}
