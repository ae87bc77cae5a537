//! A list of path patterns that is expanded only for an effect that could meet one.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::context::Context;
use super::glob::{PathGlob, is_literal};
use crate::model::effect::{Change, Kind, Removal, Removing};
use crate::model::path;
use crate::model::text::{self, PartlyKnown};

pub(super) struct Patterns<'p> {
    context: &'p Context<'p>,
    written: &'p [String],
    /// Names of which every match has one, unless some pattern has no such name.
    sure_names: OnceCell<Option<BTreeSet<&'p str>>>,
    globs: OnceCell<Vec<PathGlob>>,
}

impl<'p> Patterns<'p> {
    pub fn new(context: &'p Context<'p>, written: &'p [String]) -> Self {
        Self { context, written, sure_names: OnceCell::new(), globs: OnceCell::new() }
    }

    /// The globs to try on an effect of this `kind` at `path`: none, if it is plain that none matches.
    pub fn against(&self, kind: &Kind, path: &str) -> &[PathGlob] {
        let takes_one_file = matches!(
            kind,
            Kind::Read(_)
                | Kind::Write(_, Change::Content(_) | Change::Directory | Change::Times)
                | Kind::Delete(_, Removal { how: Removing::Files, .. })
        ) && (text::is_known(path) || !path.has_wildcard());
        let sure_names =
            || self.sure_names.get_or_init(|| self.written.iter().map(|one| sure_name(one)).collect());
        let has_none = |names: &BTreeSet<&str>| !path::components(path).any(|name| names.contains(name));
        if takes_one_file && sure_names().as_ref().is_some_and(has_none) {
            return &[];
        }
        self.globs.get_or_init(|| self.context.globs(self.written))
    }
}

/// A component that every match of `pattern` has, whatever its variables stand for.
fn sure_name(pattern: &str) -> Option<&str> {
    let is_settled = |name: &&str| *name != ".." && !name.contains(['$', '~']);
    path::components(pattern).rev().take_while(is_settled).find(|name| is_literal(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_sure_unless_what_follows_could_undo_it() {
        let patterns = ["~/.ssh/id_*", "**/migrations/**", "$A/b", "/a/$B/*", "/a/b/../*", "~/*"];
        assert_eq!(patterns.map(sure_name), [Some(".ssh"), Some("migrations"), Some("b"), None, None, None]);
    }
}
