//! The only door to the world: the environment, files, mounts and child processes.
//!
//! The analysis and the policy see a machine through the [`machine::Machine`] trait, so that `replay` and
//! `[[test]]`s can give them another one.

pub mod child;
pub mod clock;
pub mod disk;
pub mod logs;
pub mod machine;
pub mod mounts;
pub mod names;
pub mod other_user;
pub mod people;
pub mod processes;
pub mod project;
pub mod secrets;
pub mod ssh;
mod tracked;
mod variables;
