//! Stanchion is a PreToolUse hook that keeps coding agents from harming a shared HPC cluster.
//!
//! Its interface is the `stanchion` command. Inside, data flows one way:
//!
//! ```text
//! payload -> client -> ToolCall -> analysis -> [Effect] -> policy -> Verdict -> reply
//! ```
//!
//! The modules are declared in that order of dependence: each uses only those above it.

mod model;

mod host;

mod records;

mod analysis;

mod policy;

mod guard;

mod clients;

mod commands;

#[cfg(fuzzing)]
pub mod fuzz;

/// Runs the `stanchion` command on this process's arguments and streams, and returns its exit code.
pub fn run() -> u8 {
    commands::main()
}
