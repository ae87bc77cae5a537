//! From a tool call to its effects. Nothing is ever run.
//!
//! [`engine`] holds what all languages share: values, branches, loops, files and the work budget. Each of
//! the others says only what its own constructs mean, and they call one another as the languages do.

mod engine;
mod grammar;
mod programs;
mod python;
mod shell;
mod snippets;
mod tools;

use engine::{Analysis, Process};
pub use engine::{Report, Setting};
pub use programs::{scheduler_programs, starts_job};

use crate::model::call::ToolCall;
use crate::model::text;

pub fn analyse(call: &ToolCall, setting: Setting<'_>) -> Report {
    let mut analysis = Analysis::new(setting);
    let process = Process::starting_in(&text::from_outside(&call.cwd));
    for operation in &call.operations {
        analysis.operate(&call.tool, operation, &process);
    }
    analysis.report
}
