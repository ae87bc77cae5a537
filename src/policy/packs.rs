//! The rules that are built in. A pack is parsed only when a call needs it.

use std::sync::OnceLock;

use super::schema::{Document, Pack};
use crate::model::effect::{Change, Effect, Hazard, Kind};

const SOURCES: [(&str, &str); 6] = [
    ("core", include_str!("../../policies/core.toml")),
    ("hpc", include_str!("../../policies/hpc.toml")),
    ("git", include_str!("../../policies/git.toml")),
    ("secrets", include_str!("../../policies/secrets.toml")),
    ("remote-code", include_str!("../../policies/remote-code.toml")),
    ("host", include_str!("../../policies/host.toml")),
];

impl Pack {
    pub const ALL: [Self; 6] =
        [Self::Core, Self::Hpc, Self::Git, Self::Secrets, Self::RemoteCode, Self::Host];

    /// Those that join the base without being named.
    pub const UNNAMED: [Self; 3] = [Self::Core, Self::Hpc, Self::Host];

    pub fn name(self) -> &'static str {
        SOURCES[self as usize].0
    }

    pub fn document(self) -> &'static Document {
        static DOCUMENTS: [OnceLock<Document>; 6] = [const { OnceLock::new() }; 6];
        let parse = || toml::from_str(SOURCES[self as usize].1).expect("the built-in packs are tested");
        DOCUMENTS[self as usize].get_or_init(parse)
    }

    fn mentions(self, program: &str) -> bool {
        SOURCES[self as usize].1.contains(&format!("\"{program} "))
    }

    /// Whether `effect` could break one of its rules. A quick no spares most calls the parsing.
    pub(super) fn concerns(self, effect: &Effect) -> bool {
        match (self, &effect.kind) {
            (Self::Core, Kind::Write(_, Change::Permissions(_))) => true,
            (Self::Core, Kind::Write(target, _)) => {
                target.spellings().any(|path| path.starts_with("/dev/") || path.starts_with("/proc/"))
            }
            (Self::Core, kind) => {
                matches!(kind, Kind::Delete(..) | Kind::ForkBomb | Kind::Hazard(Hazard::DeleteUnsaved, _))
            }
            (Self::Hpc, Kind::Run(run)) => self.mentions(run.program()),
            (Self::Hpc, kind) => kind.target().is_none(),
            (Self::Git, Kind::Delete(target, _)) => crate::model::text::show(&target.path).contains(".git"),
            (Self::Git, kind) => matches!(kind, Kind::Run(run) if run.program() == "git"),
            (Self::Host, kind) => matches!(kind, Kind::Write(..) | Kind::Delete(..) | Kind::Hazard(..)),
            (Self::Secrets | Self::RemoteCode, _) => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_no_knows_every_program_of_the_hpc_pack() {
        for pattern in Pack::Hpc.document().forbidden() {
            assert!(Pack::Hpc.mentions(pattern.words.split(' ').next().unwrap()), "{}", pattern.words);
        }
    }

    #[test]
    fn every_pack_is_a_valid_policy() {
        for (name, source) in SOURCES {
            super::super::parse::parse(name, source, false).unwrap();
        }
    }
}
