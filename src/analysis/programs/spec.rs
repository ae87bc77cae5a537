//! Looking an option up in a list of options, whose notation `docs/catalogue.md` explains.
//!
//! An option that is not listed is parsed as a flag, and `readings.rs` then weighs whether the next word is its
//! value. Listing a flag settles that.

use crate::model::program::{Role, Row, Words};
use crate::model::strings;

/// What may follow an option's spellings, and says which values it takes.
pub(super) const VALUE_MARKS: [char; 3] = ['=', '?', '+'];

/// A program's options: those of a row, or a list in which none has a role.
#[derive(Clone, Copy, Debug)]
pub struct Spec<'a> {
    roles: &'a [(Role, Words)],
    others: &'a str,
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Spec<'a> {
    fn from(options: &'a T) -> Self {
        Self { roles: &[], others: options.as_ref() }
    }
}

impl<'a> From<&'a Row> for Spec<'a> {
    fn from(row: &'a Row) -> Self {
        Self { roles: &row.roles.0, others: &row.options }
    }
}

impl<'a> Spec<'a> {
    /// The entry that has the spelling `name`, or the one that `name` abbreviates.
    pub(super) fn find(self, name: &str) -> Option<&'a str> {
        let lists = || self.roles.iter().map(|(_, list)| &**list).chain([self.others]);
        if let Some(entry) = lists().find_map(|list| entry(list, name)) {
            return Some(entry);
        }
        if !(self.others.starts_with('~') && name.starts_with("--")) {
            return None;
        }
        let is_longer = |entry: &&str| entry.split('|').any(|long| long.starts_with(name));
        let mut longer = lists().flat_map(str::split_ascii_whitespace).filter(is_longer);
        longer.next().filter(|first| self.others.starts_with("~~") || longer.all(|other| other == *first))
    }

    /// Whether `word` is one option, and no cluster of letters.
    pub(super) fn is_long(self, word: &str) -> bool {
        let attaching = self.others.strip_prefix('^').and_then(|list| list.split(' ').next());
        match (attaching, word.as_bytes()) {
            (_, [b'-', b'-', ..]) => true,
            (Some(attaching), [_, first, second, ..]) => {
                second.is_ascii_alphabetic() && !attaching.as_bytes().contains(first)
            }
            _ => false,
        }
    }

    /// Whether a long option that is not listed is known to take the word after it.
    pub(super) fn has_open_options(self) -> bool {
        strings::is_among(self.others, "--*=")
    }

    pub(super) fn gives_role(self, name: &str, role: Role) -> bool {
        self.roles.iter().any(|(own, list)| *own == role && entry(list, name).is_some())
    }
}

fn entry<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    let at = strings::find_word(list, name, |byte| matches!(byte, b' ' | b'|' | b'=' | b'?' | b'+'))?;
    let start = list[..at].rfind([' ']).map_or(0, |blank| blank + 1);
    list[start..].split_ascii_whitespace().next()
}
