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

pub use engine::{Report, analyse};
