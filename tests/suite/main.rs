//! The tests of the built command. They are one program, because linking one for each file would take most of the time.
//!
//! A test may count on bash, coreutils, sed, awk, grep and find. One that needs another program says so with
//! `#[ignore = "needs NAME"]`, and `.ci/run` runs it. No test writes outside its own temporary directory.

mod audit;
mod bash;
mod cases;
mod catalogue;
mod centre;
mod clients;
mod common;
mod connect;
mod cpython;
mod docs;
mod doctor;
mod gate;
mod hook;
mod install;
mod invisibility;
mod ledger;
mod limits;
mod parity;
mod payloads;
mod policy;
mod powershell;
mod properties;
mod python;
mod replay;
mod report;
mod rooms;
mod secrets;
mod shells;
mod survey;
mod uninstall;
mod watch;
