//! One ssh connection to a cluster, with an `sh` at its far end that answers questions.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::commands::policy::facts::Facts;
use crate::host::disk::FileText;
use crate::host::machine::{Entry, Machine};
use crate::host::mounts;
use crate::model::strings;
use crate::model::strings::quote;
use crate::model::{digest, limits};

/// How long an answer may take. The first has no limit, since the user may be typing a second factor.
const PATIENCE: Duration = Duration::from_secs(120);
/// So that the ssh configuration adds no command, terminal or forward of its own.
const PLAIN: [&str; 5] = ["-T", "-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes"];

pub struct Shell {
    ssh: RefCell<Child>,
    lines: Receiver<Vec<u8>>,
    /// Ends each answer. Nothing that a banner or a start-up file prints can be taken for it.
    mark: String,
    /// Those of a login, which a plain `ssh HOST COMMAND` lacks.
    variables: BTreeMap<String, String>,
    /// The first failure behind an answer that could only be "none".
    failure: RefCell<Option<anyhow::Error>>,
}

impl Shell {
    pub fn open(destination: &str) -> Result<Self> {
        let mut command = super::real_ssh()?;
        command.args(PLAIN).args(["--", destination, "sh"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut ssh = command.spawn().context("cannot start ssh")?;
        let mut output = BufReader::new(ssh.stdout.take().context("ssh has no output")?);
        let (sender, lines) = mpsc::sync_channel(64);
        std::thread::spawn(move || {
            let mut line = Vec::new();
            while output
                .by_ref()
                .take(limits::SCRIPT as u64)
                .read_until(b'\n', &mut line)
                .is_ok_and(|length| length > 0)
                && sender.send(std::mem::take(&mut line)).is_ok()
            {}
        });
        let mark = digest::short(&format!("{:?} {}", std::time::SystemTime::now(), std::process::id()));
        let mut shell = Self {
            ssh: RefCell::new(ssh),
            lines,
            mark,
            variables: BTreeMap::new(),
            failure: RefCell::default(),
        };
        shell.send(format!("cd; {}\n", shell.ending()).as_bytes())?;
        shell.answer(Duration::MAX).with_context(|| format!("ssh did not reach a shell on {destination}"))?;
        let listed = shell.must(r#"env; echo env | "${SHELL:-sh}" -l; true"#)?;
        let named =
            listed.lines().filter_map(|line| line.split_once('=')).filter(|(name, _)| strings::is_name(name));
        shell.variables = named.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(shell)
    }

    /// What `script` prints, and whether it succeeds.
    pub fn run(&self, script: &str) -> Result<(String, bool)> {
        self.send(format!("{{ {script}\n}} </dev/null 2>&1; {}\n", self.ending()).as_bytes())?;
        self.answer(PATIENCE)
    }

    /// What `script` prints. If it fails, that is the error.
    pub fn must(&self, script: &str) -> Result<String> {
        let (said, has_succeeded) = self.run(script)?;
        ensure!(has_succeeded, "on the cluster: {}", strings::excerpt(said.trim(), 400));
        Ok(said)
    }

    /// Writes `content` to the file that the shell word `file` names.
    pub fn upload(&self, content: &[u8], file: &str) -> Result<()> {
        // The content is sent once the shell has read its line, and is read to its end even if it cannot be stored.
        let (ending, length) = (self.ending(), content.len());
        let store = format!("head -c {length} | {{ cat 2>&1 >{file} || {{ cat >/dev/null; false; }}; }}");
        self.send(format!("{ending}; {store}; {ending}\n").as_bytes())?;
        self.answer(PATIENCE)?;
        self.send(content)?;
        let (said, is_stored) = self.answer(PATIENCE)?;
        ensure!(is_stored, "the cluster could not store a file: {}", strings::excerpt(said.trim(), 400));
        Ok(())
    }

    /// Fails if any of the facts that were asked for could not be had.
    pub fn check(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn ask(&self, script: &str) -> Option<String> {
        if self.failure.borrow().is_some() {
            return None;
        }
        let path =
            self.variables.get("PATH").map(|path| format!("PATH={}; ", quote(path))).unwrap_or_default();
        let answer = self.run(&format!("({path}{script}) 2>/dev/null"));
        let (said, has_succeeded) = answer.map_err(|error| self.failure.replace(Some(error))).ok()?;
        has_succeeded.then_some(said)
    }

    fn ending(&self) -> String {
        format!(r"printf '\n%s %s\n' {} $?", self.mark)
    }

    fn send(&self, bytes: &[u8]) -> Result<()> {
        let mut ssh = self.ssh.borrow_mut();
        ssh.stdin
            .as_mut()
            .context("ssh has no input")?
            .write_all(bytes)
            .map_err(|_| anyhow!("the connection has ended"))
    }

    fn answer(&self, patience: Duration) -> Result<(String, bool)> {
        let mut said = String::new();
        loop {
            let line = self.lines.recv_timeout(patience).map_err(|error| match error {
                RecvTimeoutError::Timeout => {
                    anyhow!("the cluster has not answered for {} s", patience.as_secs())
                }
                RecvTimeoutError::Disconnected => anyhow!("the connection has ended"),
            })?;
            let line = String::from_utf8_lossy(&line);
            if let Some(status) = line.strip_prefix(&self.mark) {
                said.pop();
                return Ok((said, status.trim() == "0"));
            }
            said += &line;
            if said.len() > 4 * limits::SCRIPT {
                bail!("the cluster's answer is too long");
            }
        }
    }
}

/// Closing its input ends the far shell, which then clears away whatever is half done.
impl Drop for Shell {
    fn drop(&mut self) {
        drop(self.ssh.get_mut().stdin.take());
        while self.lines.recv_timeout(Duration::from_secs(5)).is_ok() {}
        let _ = self.ssh.get_mut().kill();
        let _ = self.ssh.get_mut().wait();
    }
}

impl Machine for Shell {
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
    }

    fn host_name(&self) -> String {
        self.ask("uname -n").unwrap_or_default().trim().to_owned()
    }

    fn entry(&self, path: &str) -> Option<Entry> {
        let path = quote(path);
        let test = format!(
            "if [ -h {path} ]; then readlink {path}; elif [ -d {path} ]; then echo; else [ -e {path} ]; fi"
        );
        Some(match self.ask(&test)?.strip_suffix('\n') {
            None => Entry::File,
            Some("") => Entry::Directory,
            Some(target) => Entry::Link(target.to_owned()),
        })
    }

    fn read(&self, path: &str) -> io::Result<Option<FileText>> {
        Ok(self.output(&["cat", path]).map(|text| FileText::whole(&text)))
    }

    fn network_mounts(&self) -> io::Result<Vec<String>> {
        let table = self.read_whole(mounts::TABLE).ok_or_else(|| io::Error::other("there is none"))?;
        Ok(mounts::network_mounts_in(&table))
    }

    /// Anything that is no link is given as a directory, since telling more would take a look-up for each.
    fn list(&self, directory: &str) -> Vec<(String, Entry)> {
        let listed =
            self.ask(&format!("ls -f {} | head -n {}", quote(directory), limits::LISTED)).unwrap_or_default();
        let names = listed.lines().filter(|name| !matches!(*name, "." | ".."));
        names.map(|name| (name.to_owned(), Entry::Directory)).collect()
    }
}

impl Facts for Shell {
    fn output(&self, argv: &[&str]) -> Option<String> {
        // A scheduler's programs may need a login's variables to find their configuration.
        let needed = self
            .variables
            .iter()
            .filter(|(name, _)| name.starts_with("SLURM_") || *name == "LD_LIBRARY_PATH");
        let settings = needed.map(|(name, value)| format!("{name}={}", quote(value)));
        self.ask(&Vec::from_iter(settings.chain(argv.iter().map(|word| quote(word)))).join(" "))
    }

    fn has_program(&self, name: &str) -> bool {
        self.output(&["command", "-v", name]).is_some()
    }

    fn directory(&self) -> String {
        self.variable("HOME").unwrap_or_default()
    }

    fn is_personal(&self) -> bool {
        true
    }
}
