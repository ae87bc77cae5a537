//! Asking another program a question, with a deadline. The hook never does.

use std::io::{Read, Seek, Write};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

pub struct Answer {
    /// Absent if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` on `input`. Its streams are files, which neither fill up nor stay open in a grandchild.
pub fn ask(command: &mut Command, input: &str, patience: Duration) -> Result<Answer> {
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let mut child = command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let started = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if started.elapsed() < patience => std::thread::sleep(Duration::from_millis(2)),
            None => {
                child.kill()?;
                bail!("no answer in {} s", patience.as_secs_f64());
            }
        }
    };
    let text = |mut file: std::fs::File| -> Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.take(crate::model::limits::PAYLOAD as u64).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(Answer { code: status.code(), stdout: text(stdout)?, stderr: text(stderr)? })
}

/// What a program prints, if it is installed and succeeds.
pub fn output(argv: &[&str]) -> Option<String> {
    let answer = ask(Command::new(argv[0]).args(&argv[1..]), "", Duration::from_secs(15)).ok()?;
    (answer.code == Some(0)).then_some(if answer.stdout.is_empty() { answer.stderr } else { answer.stdout })
}
