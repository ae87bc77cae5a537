//! How a table describes a program's options.
//!
//! A list of options is separated by blanks. Each is its spellings joined by `|`, then `=` if it takes a
//! value, `==` for two, or `?` for a value that can only be attached. `~` at the start of the list without a
//! role allows abbreviated long options, and `^` there says that long options may have a single dash.
//!
//! An option that is not listed is parsed as a flag, and `readings.rs` then weighs whether the next word is its
//! value. Listing a flag settles that.

pub use crate::model::program::Role;
use crate::model::text;

#[derive(Clone, Copy, Debug)]
pub struct Spec<'a> {
    /// An option with two roles is listed under both.
    roles: &'a [(Role, &'a str)],
    others: &'a str,
}

pub const fn spec<'a>(roles: &'a [(Role, &'a str)], others: &'a str) -> Spec<'a> {
    Spec { roles, others }
}

/// A spec in which no option has a role.
pub const fn plain(options: &str) -> Spec<'_> {
    spec(&[], options)
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Spec<'a> {
    fn from(options: &'a T) -> Self {
        plain(options.as_ref())
    }
}

impl<'a> Spec<'a> {
    /// The entry that has the spelling `name`, or the only one that `name` abbreviates.
    pub(super) fn find(self, name: &str) -> Option<&'a str> {
        let lists = || self.roles.iter().map(|(_, list)| *list).chain([self.others]);
        if let Some(entry) = lists().find_map(|list| entry(list, name)) {
            return Some(entry);
        }
        if !(self.others.starts_with('~') && name.starts_with("--")) {
            return None;
        }
        let is_longer = |entry: &&str| entry.split('|').any(|long| long.starts_with(name));
        let mut longer = lists().flat_map(str::split_ascii_whitespace).filter(is_longer);
        longer.next().filter(|first| longer.all(|other| other == *first))
    }

    /// Whether `word` is one option, and no cluster of letters.
    pub(super) fn is_long(self, word: &str) -> bool {
        word.starts_with("--")
            || (self.others.starts_with('^') && word.as_bytes().get(2).is_some_and(u8::is_ascii_alphabetic))
    }

    pub(super) fn gives_role(self, name: &str, role: Role) -> bool {
        self.roles.iter().any(|(own, list)| *own == role && entry(list, name).is_some())
    }
}

fn entry<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    let at = text::find_word(list, name, |byte| matches!(byte, b' ' | b'|' | b'=' | b'?'))?;
    let start = list[..at].rfind([' ']).map_or(0, |blank| blank + 1);
    list[start..].split_ascii_whitespace().next()
}
