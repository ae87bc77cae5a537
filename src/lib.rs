//! Stanchion is a PreToolUse hook that keeps coding agents from harming a shared HPC cluster.
//!
//! Its interface is the `stanchion` command. Inside, data flows one way:
//!
//! ```text
//! payload -> client -> ToolCall -> analysis -> [Effect] -> policy -> Verdict -> client -> exit code
//! ```

mod analysis;
mod audit;
mod author;
mod call;
mod child;
mod cli;
mod client;
mod digest;
mod disk;
mod doctor;
mod effect;
#[cfg(fuzzing)]
pub mod fuzz;
mod grammar;
mod guard;
mod inline;
mod install;
mod job;
mod limits;
mod machine;
mod path;
mod policy;
mod programs;
mod replay;
mod scheduler;
mod secrets;
mod shell;
mod site;
mod style;
mod table;
mod text;
mod verdict;
mod wildcard;

/// Runs the `stanchion` command on this process's arguments and streams, and returns its exit code.
pub fn run() -> u8 {
    cli::main()
}
