//! The rules that are built in. A pack is parsed only when a call needs it.

use std::sync::OnceLock;

use super::checks::{behaviours, rules};
use super::schema::{Behaviour, Document, Pack};
use crate::model::effect::{Change, Effect, Kind};
use crate::model::{path, text};

/// A pack's text, and what its rules are about. The build script derives that from the text.
struct Source {
    name: &'static str,
    text: &'static str,
    /// The programs that its patterns name. Here and below, `*` is any.
    programs: &'static [&'static str],
    /// Each key of a rule that lists paths, with the first component of each of those.
    paths: &'static [(&'static str, &'static str)],
    behaviours: &'static [Behaviour],
    /// It has `[jobs]` or `[login]`.
    has_limits: bool,
}

include!(concat!(env!("OUT_DIR"), "/packs.rs"));

const SOURCES: [Source; 6] = [CORE, HPC, GIT, SECRETS, REMOTE_CODE, HOST];

impl Pack {
    pub const ALL: [Self; 6] =
        [Self::Core, Self::Hpc, Self::Git, Self::Secrets, Self::RemoteCode, Self::Host];

    /// Those that join the base without being named.
    pub const UNNAMED: [Self; 3] = [Self::Core, Self::Hpc, Self::Host];

    pub fn name(self) -> &'static str {
        SOURCES[self as usize].name
    }

    pub fn document(self) -> &'static Document {
        static DOCUMENTS: [OnceLock<Document>; 6] = [const { OnceLock::new() }; 6];
        let parse = || toml::from_str(SOURCES[self as usize].text).expect("the built-in packs are tested");
        DOCUMENTS[self as usize].get_or_init(parse)
    }

    /// Whether `effect` could break one of its rules. A quick no spares most calls the parsing.
    pub(super) fn concerns(self, effect: &Effect) -> bool {
        let Source { programs, paths, behaviours, has_limits, .. } = &SOURCES[self as usize];
        let may_reach = |top: &str| match &effect.kind {
            // Other effects may also reach what lies below their path.
            Kind::Write(target, Change::Content(_) | Change::Directory | Change::Times) if top != "*" => {
                target.spellings().any(|path| {
                    path::components(path).next().is_none_or(|first| first == top || !text::is_known(first))
                })
            }
            _ => true,
        };
        match &effect.kind {
            Kind::Run(run) => programs.iter().any(|program| *program == "*" || *program == run.program()),
            kind => {
                (*has_limits && kind.target().is_none())
                    || behaviours.iter().any(|behaviour| behaviours::can_show(*behaviour, kind))
                    || paths.iter().any(|(key, top)| rules::can_fire(key, effect) && may_reach(top))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_pack_is_about_comes_from_its_rules() {
        assert_eq!(GIT.programs, ["git"]);
        assert!(HPC.has_limits && HPC.programs.contains(&"accelerate") && !HPC.programs.contains(&"*"));
        assert!(CORE.paths.contains(&("write", "dev")) && CORE.paths.contains(&("delete", "*")));
        assert!(!CORE.paths.contains(&("write", "*")) && CORE.programs.is_empty());
        assert!(REMOTE_CODE.behaviours == [Behaviour::RunDownload] && REMOTE_CODE.paths.is_empty());
    }

    #[test]
    fn every_pack_is_a_valid_policy() {
        for Source { name, text, .. } in SOURCES {
            super::super::parse::parse(name, text, false).unwrap();
        }
    }
}
