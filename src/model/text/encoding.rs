//! The kinds of unknown part, and how they are spelt.
//!
//! A mark is one of the Unicode noncharacters that are reserved for a program's internal use. What more is
//! known of the part follows as a *label* in tag characters, which no separator or ASCII pattern matches.

use std::borrow::Cow;
use std::fmt;

use percent_encoding::{AsciiSet, percent_decode_str, utf8_percent_encode};

use crate::model::selection::Selection;

/// A kind of unknown part. As a string, it is such a part of which no more is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// One non-empty name or path.
    Unknown,
    /// A variable that is set nowhere: unknown or empty.
    Unset,
    /// Job ids from a queue listing.
    Queued,
    /// Text fetched from the network.
    Download,
    /// An unknown name with no slash, such as a number or some of a directory's entries.
    Name,
    /// A run of numbers too long to spell out.
    Many,
    /// An active `*`.
    Star,
    /// An active `?`.
    Any,
    /// An active `[`.
    Class,
    /// Everything below a directory, at any depth.
    All,
    /// The filtered results of a walk, at any depth.
    Found,
    /// A name that `mktemp` has just made, or a job's own id.
    Fresh,
    /// The name of a home directory that no policy spells out.
    Home,
    /// The text of a file on disk that nothing has needed yet.
    File,
}

/// A known stretch of a text, or a [`Mark`] with what is known of it.
///
/// A name is that of a variable, or empty. A number is `None` once a program has cut the part up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part<'t> {
    Known(&'t str),
    Unknown(Cow<'t, str>),
    Unset(Cow<'t, str>),
    Queued,
    Download,
    Name,
    /// How many numbers there are.
    Many(Option<u64>),
    Star(Selection),
    Any,
    Class,
    All(Selection),
    Found(Selection),
    Fresh(Cow<'t, str>),
    Home,
    /// The file's index among those that the analysis has put off reading.
    File(Option<usize>),
}

/// In the order of their characters.
const MARKS: [(Mark, &str); 14] = [
    (Mark::Unknown, "\u{FDD0}"),
    (Mark::Unset, "\u{FDD1}"),
    (Mark::Queued, "\u{FDD2}"),
    (Mark::Download, "\u{FDD3}"),
    (Mark::Name, "\u{FDD4}"),
    (Mark::Many, "\u{FDD5}"),
    (Mark::Star, "\u{FDD6}"),
    (Mark::Any, "\u{FDD7}"),
    (Mark::Class, "\u{FDD8}"),
    (Mark::All, "\u{FDD9}"),
    (Mark::Found, "\u{FDDA}"),
    (Mark::Fresh, "\u{FDDB}"),
    (Mark::Home, "\u{FDDC}"),
    (Mark::File, "\u{FDDD}"),
];
const FIRST_MARK: u32 = 0xFDD0;
const FIRST_RESERVED: u32 = 0xFDE0;
const LAST_RESERVED: u32 = 0xFDEF;
const FIRST_TAG: u32 = 0xE0000;

/// The label of a selection lists its terms. No name holds a slash, so none is mistaken for another term.
const SEPARATOR: &str = "\0";
const ONLY_FILES: &str = "/files";
const EXCEPT: &str = "/except/";
const NOT_NAMED: &str = "/not/";

impl Mark {
    pub const fn as_str(self) -> &'static str {
        MARKS[self as usize].1
    }

    /// Whether it could be any text at all, an absolute path included.
    #[inline]
    pub fn is_opaque(self) -> bool {
        matches!(self, Self::Unknown | Self::Unset | Self::Queued | Self::Download)
    }

    #[inline]
    pub fn is_wildcard(self) -> bool {
        matches!(self, Self::Star | Self::Any | Self::Class | Self::All | Self::Found)
    }

    #[inline]
    pub(super) const fn char(self) -> char {
        char::from_u32(FIRST_MARK + self as u32).expect("a noncharacter is a `char`")
    }

    #[inline]
    pub(super) fn of(c: char) -> Option<Self> {
        MARKS.get(u32::from(c).wrapping_sub(FIRST_MARK) as usize).map(|(mark, _)| *mark)
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl From<Mark> for String {
    fn from(mark: Mark) -> Self {
        mark.as_str().to_owned()
    }
}

impl From<Part<'_>> for String {
    fn from(part: Part<'_>) -> Self {
        match part {
            Part::Known(known) => known.to_owned(),
            Part::Unknown(name) => labelled(Mark::Unknown, &name),
            Part::Unset(name) => labelled(Mark::Unset, &name),
            Part::Queued => Mark::Queued.into(),
            Part::Download => Mark::Download.into(),
            Part::Name => Mark::Name.into(),
            Part::Many(count) => labelled(Mark::Many, &count.map(|n| n.to_string()).unwrap_or_default()),
            Part::Star(selection) => labelled(Mark::Star, &label_of(selection)),
            Part::Any => Mark::Any.into(),
            Part::Class => Mark::Class.into(),
            Part::All(selection) => labelled(Mark::All, &label_of(selection)),
            Part::Found(selection) => labelled(Mark::Found, &label_of(selection)),
            Part::Fresh(name) => labelled(Mark::Fresh, &name),
            Part::Home => Mark::Home.into(),
            Part::File(index) => labelled(Mark::File, &index.map(|n| n.to_string()).unwrap_or_default()),
        }
    }
}

/// The parts of `text`, from left to right.
pub fn parts(mut text: &str) -> impl Iterator<Item = Part<'_>> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let Some(mark) = Mark::of(first) else {
            let known;
            (known, text) = text.split_at(text.find(|c| Mark::of(c).is_some()).unwrap_or(text.len()));
            return Some(Part::Known(known));
        };
        let label;
        (label, text) = split_label(&text[first.len_utf8()..]);
        Some(match mark {
            Mark::Unknown => Part::Unknown(label.into()),
            Mark::Unset => Part::Unset(label.into()),
            Mark::Queued => Part::Queued,
            Mark::Download => Part::Download,
            Mark::Name => Part::Name,
            Mark::Many => Part::Many(label.parse().ok()),
            Mark::Star => Part::Star(selection_in(&label)),
            Mark::Any => Part::Any,
            Mark::Class => Part::Class,
            Mark::All => Part::All(selection_in(&label)),
            Mark::Found => Part::Found(selection_in(&label)),
            Mark::Fresh => Part::Fresh(label.into()),
            Mark::Home => Part::Home,
            Mark::File => Part::File(label.parse().ok()),
        })
    })
}

/// One of sixteen characters that no outside text holds, for use while a word is being expanded.
pub const fn reserved(index: u32) -> char {
    assert!(FIRST_RESERVED + index <= LAST_RESERVED);
    char::from_u32(FIRST_RESERVED + index).expect("a noncharacter is a `char`")
}

/// Whether `c` is a mark or is [`reserved`].
pub(super) fn is_mark(c: char) -> bool {
    (FIRST_MARK..=LAST_RESERVED).contains(&u32::from(c))
}

pub(super) fn is_opaque(c: char) -> bool {
    (Mark::Unknown.char()..=Mark::Download.char()).contains(&c)
}

pub(super) fn is_wildcard(c: char) -> bool {
    (Mark::Star.char()..=Mark::Found.char()).contains(&c)
}

pub(super) fn is_tag(c: char) -> bool {
    (FIRST_TAG..FIRST_TAG + 0x80).contains(&u32::from(c))
}

/// Whether `c` stands for itself, and is no piece of an unknown part.
pub fn is_literal(c: char) -> bool {
    !is_mark(c) && !is_tag(c)
}

pub fn is_known(text: &str) -> bool {
    text.is_ascii() || !text.contains(is_mark)
}

/// Text from outside, with anything that would pass for a mark replaced.
pub fn from_outside(text: &str) -> Cow<'_, str> {
    if is_known(text) { text.into() } else { text.replace(is_mark, "\u{FFFD}").into() }
}

/// `text` with nothing known of its unknown parts but their kinds, so that each is one character.
pub fn without_labels(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.replace(is_tag, "").into() }
}

/// Tags spell only ASCII, so a label is percent-encoded. It cannot hold marks of its own.
fn labelled(mark: Mark, label: &str) -> String {
    const ESCAPED: &AsciiSet = &AsciiSet::EMPTY.add(b'%');
    let plain =
        if label.is_ascii() { label.into() } else { Cow::from(label.replace(|c| !is_literal(c), "")) };
    let bytes = utf8_percent_encode(&plain, ESCAPED).flat_map(str::bytes);
    let tags = bytes.filter_map(|byte| char::from_u32(FIRST_TAG + u32::from(byte)));
    std::iter::once(mark.char()).chain(tags).collect()
}

/// The labels of every `mark` in `text`.
pub(super) fn labels(text: &str, mark: Mark) -> impl Iterator<Item = String> {
    text.split(mark.char()).skip(1).map(|rest| split_label(rest).0)
}

/// The label that `text` starts with, and what follows it.
pub(super) fn split_label(text: &str) -> (String, &str) {
    let tags = text.chars().take_while(|&c| is_tag(c));
    let encoded: String = tags.map(|tag| char::from((u32::from(tag) - FIRST_TAG) as u8)).collect();
    let rest = &text[encoded.len() * char::MAX.len_utf8()..];
    if encoded.contains('%') {
        (percent_decode_str(&encoded).decode_utf8_lossy().into_owned(), rest)
    } else {
        (encoded, rest)
    }
}

fn label_of(selection: Selection) -> String {
    let mut terms = selection.names;
    terms.extend(selection.except.iter().map(|glob| format!("{EXCEPT}{glob}")));
    terms.extend(selection.not_named.iter().map(|glob| format!("{NOT_NAMED}{glob}")));
    terms.extend(selection.only_files.then(|| ONLY_FILES.to_owned()));
    terms.join(SEPARATOR)
}

pub(super) fn selection_in(label: &str) -> Selection {
    let mut selection = Selection::default();
    for term in label.split(SEPARATOR).filter(|term| !term.is_empty()) {
        match (term.strip_prefix(EXCEPT), term.strip_prefix(NOT_NAMED)) {
            (Some(glob), _) => selection.except.push(glob.to_owned()),
            _ if term == ONLY_FILES => selection.only_files = true,
            (_, Some(glob)) => selection.not_named.push(glob.to_owned()),
            _ => selection.names.push(term.to_owned()),
        }
    }
    selection
}
