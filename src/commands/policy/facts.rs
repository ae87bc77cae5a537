//! What a draft is made from: a cluster's machine, and the answers of its programs.

use crate::host::child;
use crate::host::machine::{Machine, ThisMachine};

/// This machine for `policy init`, and the far end of an ssh connection for `connect`.
pub trait Facts: Machine {
    /// What a program prints there, if it is installed and succeeds.
    fn output(&self, argv: &[&str]) -> Option<String>;
    fn has_program(&self, name: &str) -> bool;
    /// Where the user stands.
    fn directory(&self) -> String;
    /// Whether the draft is for the one user who asks, and not for a whole site.
    fn is_personal(&self) -> bool;
}

impl Facts for ThisMachine {
    fn output(&self, argv: &[&str]) -> Option<String> {
        child::output(argv)
    }

    fn has_program(&self, name: &str) -> bool {
        crate::host::disk::which(name).is_some()
    }

    fn directory(&self) -> String {
        crate::host::disk::absolute(".")
    }

    fn is_personal(&self) -> bool {
        crate::host::people::uid() != 0
    }
}
