//! What a wildcard takes, where a verdict depends on it: how many entries, and which of them are links.
//!
//! Only the directory of its first wildcard is ever listed, up to a bound, and only once.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Analysis, Process, cost};
use crate::host::machine::Entry;
use crate::model::text::{self, PartlyKnown};
use crate::model::{path, wildcard};

/// Links of one directory that are followed. Each costs a few look-ups.
const MOST_LINKS: usize = 256;

#[derive(Default)]
pub(super) struct Listings {
    entries: BTreeMap<String, Rc<[(String, Entry)]>>,
    /// The absolute pattern behind each word that stands for matches, such as the `*` that `ls DIR` prints.
    sources: BTreeMap<String, String>,
}

/// An absolute pattern, split around its first component with a wildcard.
struct Pattern<'p> {
    directory: &'p str,
    name: &'p str,
    /// Empty, or else it starts with a slash.
    below: &'p str,
}

impl<'p> Pattern<'p> {
    fn of(pattern: &'p str) -> Option<Self> {
        let start = pattern[..pattern.first_wildcard()?].rfind('/')?;
        let (directory, rest) = (&pattern[..start.max(1)], &pattern[start + 1..]);
        let (name, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let is_listable = text::is_known(directory) && !text::is_deep(name);
        is_listable.then_some(Self { directory, name, below })
    }
}

impl Analysis<'_> {
    /// Notes that `word` stands for all that `pattern` matches.
    pub fn note_matches(&mut self, process: &Process, word: &str, pattern: &str) {
        if self.frame.place.host.is_none() {
            let slash = if pattern.ends_with('/') { "/" } else { "" };
            self.listings.sources.insert(word.to_owned(), process.absolute(pattern) + slash);
        }
    }

    /// Notes that `word` no longer stands for one round for each match.
    pub fn forget_matches(&mut self, word: &str) {
        self.listings.sources.remove(word);
    }

    /// The words that `word` stands for, in order, if it comes from a wildcard that matches something.
    pub fn listed_matches(&mut self, word: &str) -> Option<Vec<String>> {
        let source = self.listings.sources.get(word)?.clone();
        let pattern = Pattern::of(&source).filter(|pattern| text::is_known(pattern.below))?;
        let mut matches = self.matches(&pattern);
        matches.retain(|(_, entry)| pattern.below.is_empty() || *entry != Entry::File);
        matches.sort_by(|(ours, _), (theirs, _)| ours.cmp(theirs));
        // One look-up for each would be thousands, so the first and the last stand for all.
        for (directory, _) in [matches.first()?, matches.last()?] {
            if pattern.below.len() > 1 {
                self.entry_at(&Process::starting_in("/"), &format!("{directory}{}", pattern.below))?;
            }
        }
        let start = word[..word.first_wildcard().unwrap_or(0)].rfind('/').map_or("", |end| &word[..=end]);
        let spelt = |file: &str| [start, &text::from_outside(path::base_name(file)), pattern.below].concat();
        Some(matches.iter().map(|(file, _)| spelt(file)).collect())
    }

    /// The paths that the absolute `pattern` stands for whose wildcard takes a symbolic link.
    pub(super) fn links_taken(&mut self, pattern: &str) -> Vec<String> {
        if self.frame.place.host.is_some() {
            return Vec::new();
        }
        let Some(pattern) = Pattern::of(pattern) else {
            return Vec::new();
        };
        let links = self.matches(&pattern).into_iter().filter(|(_, entry)| matches!(entry, Entry::Link(_)));
        links.take(MOST_LINKS).map(|(link, _)| link + pattern.below).collect()
    }

    fn matches(&mut self, pattern: &Pattern<'_>) -> Vec<(String, Entry)> {
        if !self.listings.entries.contains_key(pattern.directory) && self.spend(cost::FILE) {
            let listed = self.setting.machine.list(pattern.directory);
            self.listings.entries.insert(pattern.directory.to_owned(), listed.into());
        }
        let listed = self.listings.entries.get(pattern.directory).cloned().unwrap_or_default();
        let made = self.links_made_in(pattern.directory);
        self.spend(listed.len());
        let takes = wildcard::expansion_of(pattern.name);
        let taken = listed.iter().chain(&made).filter(|(name, _)| takes(name));
        taken.map(|(name, entry)| (path::inside(pattern.directory, name), entry.clone())).collect()
    }
}
