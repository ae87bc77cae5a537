//! The vocabulary that every other part shares: calls, effects, jobs, verdicts, and partly known text.
//!
//! Everything here is plain data and pure functions. Nothing reads a file, a variable or the clock.

pub mod call;
pub mod digest;
pub mod effect;
pub mod job;
pub mod json;
pub mod limits;
pub mod patch;
pub mod path;
pub mod program;
pub mod python;
pub mod request;
pub mod secrets;
pub mod selection;
pub mod site;
pub mod strings;
pub mod table;
pub mod text;
pub mod verdict;
pub mod wildcard;
