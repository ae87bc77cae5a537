//! Finding the real program, and running it as if the gate were not there.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use super::signals;
use crate::host::machine::{Machine, ThisMachine};
use crate::host::{disk, names, processes};
use crate::records::gates::{self, Links};

/// The wrappers that one request has been through, joined by colons: the program's name, the id of the process that
/// first got the request, and then the wrappers' paths.
const THROUGH: &str = "STANCHION_THROUGH";
/// A wrapper that keeps coming back to the gate finds no real program either.
const MOST_PASSES: usize = 32;

pub struct Real {
    pub path: PathBuf,
    /// A site's wrapper has come back to the gate with a request that is counted already.
    pub is_second_pass: bool,
    trail: String,
}

/// The directories on `PATH` that are no gate's.
pub fn directories() -> Vec<PathBuf> {
    disk::search_path().into_iter().filter(|directory| !gates::is_ours(directory)).collect()
}

/// The program called `name` in `directory`, unless that is a link to some Stanchion.
pub fn program_in(directory: &Path, name: &str) -> Option<PathBuf> {
    let path = directory.join(name);
    let is_stanchion = || {
        let named = |file: PathBuf| names::to_text(file.file_name().unwrap_or_default());
        path.is_symlink() && fs::canonicalize(&path).is_ok_and(|file| named(file).starts_with("stanchion"))
    };
    (disk::is_program(&path) && !is_stanchion() && !disk::is_this_program(&path)).then_some(path)
}

/// The program that `name` would start without the gate.
pub fn real_program(name: &str) -> Option<PathBuf> {
    directories().iter().find_map(|directory| program_in(directory, name))
}

impl Real {
    /// The next program of that name on `PATH`. Where no gate is on `PATH`, `links` were reached by a recorded path,
    /// which stands for the program that they were made for.
    pub fn find(name: &str, links: Option<&Links>) -> Option<Self> {
        // A job inherits the variable too, but is no descendant of that process.
        let is_this_request = |trail: &String| match trail.split(':').collect::<Vec<_>>()[..] {
            [program, pid, ..] => program == name && pid.parse().is_ok_and(processes::is_self_or_above),
            _ => false,
        };
        let trail = ThisMachine.variable(THROUGH).filter(is_this_request);
        let trail = trail.unwrap_or_else(|| format!("{name}:{}", std::process::id()));
        let tried: Vec<_> = trail.split(':').skip(2).collect();
        let recorded =
            if gates::on_path().is_empty() { links.and_then(|links| links.original(name)) } else { None };
        let candidates = || {
            let on_path = directories().into_iter().filter_map(|directory| program_in(&directory, name));
            recorded.clone().filter(|path| disk::is_program(path)).into_iter().chain(on_path)
        };
        let (path, is_second_pass) =
            match candidates().find(|path| !tried.contains(&names::to_text(path).as_str())) {
                Some(path) => (path, !tried.is_empty()),
                None if tried.len() >= MOST_PASSES => return None,
                // With no other program left, this is a new request from something that the first one started.
                None => (candidates().next().or_else(|| links?.original(name))?, false),
            };
        Some(Self { trail: format!("{trail}:{}", names::to_text(&path)), path, is_second_pass })
    }

    pub fn command(&self, name: &str, arguments: &[OsString]) -> Command {
        let mut command = Command::new(&self.path);
        command.arg0(name).args(arguments);
        signals::hand_back(&mut command);
        let mut start = [0; 2];
        if File::open(&self.path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
        {
            command.env(THROUGH, names::native(&self.trail).as_os_str());
        }
        command
    }
}

/// Runs `command` to its end and passes signals on to it. With `listens`, also returns the start of its output.
pub fn supervise(command: &mut Command, listens: bool) -> io::Result<(ExitStatus, String)> {
    const KEPT: usize = 4096;
    if listens {
        command.stdout(Stdio::piped());
    }
    signals::end_with_us(command);
    let mut child = command.spawn()?;
    signals::divert(child.id());
    let (mut heard, mut block) = (Vec::new(), [0; KEPT]);
    if let Some(mut output) = child.stdout.take() {
        while let Ok(length @ 1..) = output.read(&mut block) {
            heard.extend(block[..length].iter().take(KEPT - heard.len()));
            if io::stdout().write_all(&block[..length]).and_then(|()| io::stdout().flush()).is_err() {
                break;
            }
        }
    }
    let status = child.wait();
    signals::divert(0);
    Ok((status?, String::from_utf8_lossy(&heard).into_owned()))
}
