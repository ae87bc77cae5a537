//! The tracked files that a recursive search reads, however deep they lie.

use std::rc::Rc;

use crate::host::project::way_to_top;
use crate::model::text::PartlyKnown;
use crate::model::{path, wildcard};
use crate::policy::context::Context;
use crate::policy::glob::PathGlob;

/// Enough that exceptions for some of them do not hide the rest.
const MOST_FILES: usize = 200;

/// The tracked files below `start` that match `glob`. `is_searched` is given the part of a path below `start`.
pub fn tracked_matches(
    context: &Context<'_>,
    glob: &PathGlob,
    start: &str,
    is_searched: impl Fn(&str) -> bool,
) -> Vec<String> {
    if !context.is_local() || !glob.is_at_or_below(start) {
        return Vec::new();
    }
    // In `grep -r x src/*`, the search starts at whatever the wildcard takes.
    let known = start.first_unknown().map_or(start, |at| &start[..start[..at].rfind('/').unwrap_or(0)]);
    let wildcards: Vec<_> = path::components(&start[known.len()..]).map(wildcard::expansion_of).collect();
    let top = way_to_top(known, context.machine()).pop().unwrap_or(known);
    let mut indexes = context.evaluation.tracked.borrow_mut();
    let names =
        Rc::clone(indexes.entry(top.to_owned()).or_insert_with(|| context.machine().tracked(top).into()));
    let is_read = |file: &String| {
        let mut below = path::components(file).skip(path::components(known).count());
        let is_taken = path::is_within(file, known)
            && glob.matches(file)
            && wildcards.iter().all(|takes| below.next().is_some_and(takes));
        let below = Vec::from_iter(below).join("/");
        is_taken && is_searched(if below.is_empty() { path::base_name(file) } else { &below })
    };
    let piece = glob.sure_text();
    let likely = names.iter().filter(|name| name.contains(piece) || top.contains(piece));
    let files = likely.map(|name| path::inside(top, name)).filter(is_read).take(MOST_FILES);
    files.filter(|file| context.machine().entry(file).is_some()).collect()
}
