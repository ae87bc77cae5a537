//! Small things that one call leaves for a later one. Losing one does no harm.

use std::fs;
use std::io;
use std::time::Duration;

use crate::host::clock::DAY;
use crate::host::machine::Machine;
use crate::model::{digest, path};

pub const DIRECTORY: &str = "notes";
/// The format's version starts each file's name.
const VERSION: u32 = 1;
const KEPT: Duration = Duration::from_millis(90 * DAY);

fn name(subject: &str) -> String {
    format!("v{VERSION}-{}", digest::short(subject))
}

pub fn read(subject: &str, machine: &dyn Machine) -> Option<String> {
    machine.read_whole(&path::inside(
        &super::state_directory(machine)?,
        &format!("{DIRECTORY}/{}", name(subject)),
    ))
}

pub fn write(subject: &str, text: &str) -> io::Result<()> {
    let directory = super::state(DIRECTORY)?;
    super::make_private(&directory)?;
    super::expire(&directory, KEPT);
    fs::write(directory.join(name(subject)), text)
}
