//! Telling that operands came from `DIR/*`, now that the shell has expanded it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::host::names;
use crate::model::path;
use crate::model::text::Mark;

/// So many operands of one directory are judged by their pattern alone.
const MOST_KEPT: usize = 64;

/// `argv`, with a pattern before the operands that name all the visible entries of a directory.
/// One name is only itself, even where its directory holds nothing else.
pub fn with_patterns(argv: Vec<String>) -> Vec<String> {
    let mut by_directory: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (directory, name) in argv[1..].iter().map(|word| split(word)) {
        by_directory.entry(directory).or_default().insert(name);
    }
    // `DIR/*/` takes only the directories, and gives each a slash.
    let only_directories = argv[1..].iter().all(|word| word.ends_with('/') || word.starts_with('-'));
    by_directory
        .retain(|directory, names| names.len() > 1 && are_all_entries(directory, names, only_directories));
    let (mut words, mut swept) = (vec![argv[0].clone()], BTreeSet::new());
    for word in &argv[1..] {
        let (directory, _) = split(word);
        let names = if word.starts_with('-') { None } else { by_directory.get(directory) };
        if names.is_some() && swept.insert(directory) {
            words.push(format!("{directory}{}", Mark::Star));
        }
        if names.is_none_or(|names| names.len() <= MOST_KEPT) {
            words.push(word.clone());
        }
    }
    words
}

/// The directory keeps its last slash, and is empty for the working directory.
fn split(word: &str) -> (&str, &str) {
    let word = word.trim_end_matches('/');
    word.split_at(word.len() - path::base_name(word).len().min(word.len()))
}

/// The listing ends at the first entry that is not named, so it is never longer than the command line.
fn are_all_entries(directory: &str, named: &BTreeSet<&str>, only_directories: bool) -> bool {
    let Ok(entries) = fs::read_dir(names::native(&format!("{directory}."))) else { return false };
    let visible = entries
        .flatten()
        .filter(|entry| !only_directories || entry.path().is_dir())
        .map(|entry| names::to_text(entry.file_name()))
        .filter(|name| !name.starts_with('.'));
    visible
        .map(|name| named.contains(name.as_str()))
        .try_fold(0, |count, is_named| is_named.then_some(count + 1))
        .is_some_and(|count| count > 1)
}
