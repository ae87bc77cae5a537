//! What a job gets of the gate: stand-ins for the programs that submit, and nothing else.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use super::environment::LMOD_PRIORITY;
use crate::analysis::starts_job;
use crate::host::machine::{Machine, ThisMachine};
use crate::host::{disk, names};
use crate::model::strings::quote;
use crate::records::gates::{self, Links};

const SCRIPT: &str = include_str!("job.sh");

/// Whether this process runs in a job. One that has cleared the scheduler's variables still has its `PATH`.
pub fn is_in_one() -> bool {
    const IDS: [&str; 7] = [
        "SLURM_JOB_ID",
        "PBS_JOBID",
        "LSB_JOBID",
        "SGE_TASK_ID",
        "_CONDOR_JOB_AD",
        "FLUX_JOB_ID",
        "FLUX_ENCLOSING_ID",
    ];
    IDS.iter().any(|name| ThisMachine.variable(name).is_some_and(|id| !id.is_empty()))
        || gates::on_path().first().is_some_and(Links::is_for_jobs)
}

/// Whether `program` makes a new submission when a job starts it. There, `srun` and `flux` start steps.
pub fn submits(program: &str) -> bool {
    starts_job(program) && !["srun", "flux"].contains(&program)
}

/// Writes the scripts that jobs get in place of `links`.
pub fn write_scripts<'n>(links: &Links, program: &str, all: impl Iterator<Item = &'n str>) -> io::Result<()> {
    // dash would drop the exported functions, such as `module`, that the next job is to inherit.
    let shell = if disk::is_program(Path::new("/bin/bash")) { "/bin/bash -p" } else { "/bin/sh" };
    for name in all.filter(|name| submits(name)) {
        let link = quote(&names::to_text(links.0.join(name)));
        let body = SCRIPT.replace("%NAME%", name).replace("%PROGRAM%", &quote(program));
        links.keep_for_jobs(name, &format!("#!{shell}\n{}", body.replace("%LINK%", &link)))?;
    }
    Ok(())
}

/// Gives the job that `command` starts the scripts in place of the links.
pub fn hand_over(command: &mut Command) {
    command.env_remove(crate::commands::watch::MARK);
    for variable in ["PATH", LMOD_PRIORITY] {
        let Some(mut value) = std::env::var_os(variable).map(names::to_text) else { continue };
        for links in gates::on_path().into_iter().filter(|links| !links.is_for_jobs()) {
            let (before, after) = (names::to_text(&links.0), names::to_text(links.for_jobs()));
            value = (value + ":").replace(&format!("{before}:"), &format!("{after}:"));
            value.pop();
        }
        command.env(variable, OsString::from(names::native(&value).as_os_str()));
    }
}
