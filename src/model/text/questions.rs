//! What can be asked of partly known text.

use super::encoding::{
    Mark, is_literal, is_mark, is_opaque, is_tag, is_wildcard, labels, selection_in, split_label,
};
use crate::model::selection::Selection;

impl PartlyKnown for str {}

pub trait PartlyKnown: AsRef<str> {
    fn holds(&self, mark: Mark) -> bool {
        self.as_ref().contains(mark.char())
    }

    fn holds_any<const N: usize>(&self, marks: [Mark; N]) -> bool {
        self.as_ref().contains(marks.map(Mark::char))
    }

    fn has_wildcard(&self) -> bool {
        self.as_ref().contains(is_wildcard)
    }

    /// Whether some part could be any text at all.
    fn has_opaque(&self) -> bool {
        self.as_ref().contains(is_opaque)
    }

    /// Whether some part is known.
    fn has_literal(&self) -> bool {
        self.as_ref().contains(is_literal)
    }

    /// Whether every unknown part is of a kind that is `allowed`.
    fn is_known_but_for(&self, allowed: impl Fn(Mark) -> bool) -> bool {
        !self.as_ref().contains(|c| is_mark(c) && !Mark::of(c).is_some_and(&allowed))
    }

    /// Whether it is one `mark`, of which no more is known.
    fn is_bare(&self, mark: Mark) -> bool {
        self.as_ref() == mark.as_str()
    }

    /// Whether it is one `mark`, whatever is known of that.
    fn is_lone(&self, mark: Mark) -> bool {
        self.as_ref().strip_prefix(mark.char()).is_some_and(|label| label.chars().all(is_tag))
    }

    fn begins_with(&self, mark: Mark) -> bool {
        self.as_ref().starts_with(mark.char())
    }

    fn begins_unknown(&self) -> bool {
        self.as_ref().starts_with(is_mark)
    }

    fn begins_opaque(&self) -> bool {
        self.as_ref().starts_with(is_opaque)
    }

    /// Whether it ends with a `mark` of which no more is known.
    fn ends_with_bare(&self, mark: Mark) -> bool {
        self.as_ref().ends_with(mark.char())
    }

    /// The kind of its last part, if that is unknown.
    fn final_mark(&self) -> Option<Mark> {
        Mark::of(self.as_ref().chars().rfind(|&c| !is_tag(c))?)
    }

    /// Where its first unknown part starts.
    fn first_unknown(&self) -> Option<usize> {
        self.as_ref().find(is_mark)
    }

    fn first_wildcard(&self) -> Option<usize> {
        self.as_ref().find(is_wildcard)
    }

    /// The kinds of its unknown parts, from left to right.
    fn marks(&self) -> impl Iterator<Item = Mark> {
        self.as_ref().chars().filter_map(Mark::of)
    }

    /// The names of its variables that are set nowhere.
    fn unset_names(&self) -> impl Iterator<Item = String> {
        labels(self.as_ref(), Mark::Unset)
    }

    /// The names of its unknown values.
    fn unknown_names(&self) -> impl Iterator<Item = String> {
        labels(self.as_ref(), Mark::Unknown)
    }

    /// Which results are meant by the last part that stands for those of a walk.
    fn selection(&self) -> Selection {
        let last = self.as_ref().rsplit_once([Mark::Star, Mark::All, Mark::Found].map(Mark::char));
        last.map(|(_, rest)| selection_in(&split_label(rest).0)).unwrap_or_default()
    }

    /// Whether it holds the results of a walk that are picked out by name.
    fn is_picked_by_name(&self) -> bool {
        labels(self.as_ref(), Mark::Found).any(|label| !selection_in(&label).names.is_empty())
    }

    /// The text before its first unread file, and the index of each with the text after it.
    fn split_at_files(&self) -> (&str, impl Iterator<Item = (Option<usize>, &str)>) {
        let mut pieces = self.as_ref().split(Mark::File.char());
        let first = pieces.next().unwrap_or_default();
        (first, pieces.map(split_label).map(|(label, after)| (label.parse().ok(), after)))
    }

    /// Splits at `typed`, and at the wildcard that it may have become.
    fn split_at_either(&self, typed: char, active: Mark) -> impl Iterator<Item = &str> {
        self.as_ref().split([typed, active.char()])
    }

    /// The places where it can be cut without damage to an unknown part, its ends included.
    fn cuts(&self) -> impl Iterator<Item = usize> {
        let text = self.as_ref();
        text.char_indices().filter(|(_, c)| !is_tag(*c)).map(|(at, _)| at).chain([text.len()])
    }

    /// With `value` in place of each `mark` and of what is known of it.
    fn fill(&self, mark: Mark, value: &str) -> String {
        let mut pieces = self.as_ref().split(mark.char());
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |joined, piece| joined + value + piece.trim_start_matches(is_tag))
    }

    /// With each part of the kind `from` turned into a `to`, of which the same is known.
    fn recast(&self, from: Mark, to: Mark) -> String {
        self.as_ref().replace(from.char(), to.as_str())
    }
}
