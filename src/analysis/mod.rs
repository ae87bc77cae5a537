//! From a tool call to its effects. Nothing is ever run.
//!
//! [`engine`] holds what all languages share: values, branches, loops, files and the work budget. Each of
//! the others says only what its own constructs mean, and they call one another as the languages do.

mod engine;
mod grammar;
mod powershell;
mod programs;
mod python;
mod shell;
mod snippets;
mod tools;
mod uploads;

use engine::{Analysis, Process};
pub use engine::{Report, Setting};
pub use programs::{is_catalogued, is_described};
pub use uploads::names_upload;

#[cfg(fuzzing)]
pub use shell::compare_readers;

use crate::model::call::{Operation, ToolCall};
use crate::model::program::Trait;
use crate::model::text;

pub fn analyse(call: &ToolCall, setting: Setting<'_>) -> Report {
    let mut analysis = Analysis::new(setting);
    let process = Process::starting_in(&text::from_outside(&call.cwd));
    for operation in &call.operations {
        analysis.operate(&call.tool, operation, &process);
    }
    // Clients put the gate on the `PATH` of their own shell alone.
    if matches!(call.operations.first(), Some(Operation::PowerShell { .. } | Operation::Other { .. })) {
        analysis.report.effects.iter_mut().for_each(|effect| effect.on_path = false);
    }
    analysis.report
}

/// Every program of a scheduler that has an effect.
pub fn scheduler_programs() -> impl Iterator<Item = &'static str> {
    programs::names_with(Trait::Scheduler)
}

/// Whether one of the program's uses only asks the scheduler something.
pub fn asks_scheduler(program: &str) -> bool {
    programs::has_trait(program, Trait::Query)
}

pub fn starts_job(program: &str) -> bool {
    programs::has_trait(program, Trait::Submits)
}
