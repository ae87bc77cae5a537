//! How a table describes a program's options.
//!
//! A list of options is separated by blanks. Each is its spellings joined by `|`, then `=` if it takes a
//! value, `==` for two, or `?` for a value that can only be attached. `~` at the start of the list without a
//! role allows abbreviated long options, and `^` there says that long options may have a single dash.
//!
//! An option that is not listed is parsed as a flag, and `readings.rs` then weighs whether the next word is its
//! value. Listing a flag settles that.

use crate::model::text;

/// What an option means to the code that a family of programs shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Nothing is done, or not here.
    Dry,
    /// Directories are entered.
    Recursive,
    /// Directories are not entered.
    Flat,
    /// How many levels a walk lists.
    Depth,
    /// A walk stays on the file system where it starts.
    OneFileSystem,
    /// A walk follows the symbolic links that it meets.
    Follows,
    /// A place where a walk starts.
    Start,
    /// Directories that a walk skips.
    Prune,
    /// The files that are taken.
    Include,
    /// The files that are left out.
    Exclude,
    /// The files that are taken, by their suffix.
    FileType,
    /// Hidden files are taken too.
    Hidden,
    /// Files are listed and not read.
    NamesOnly,
    /// It picks some results or jobs out, or passes files through a program.
    Filter,
    /// It gives what the first operand otherwise would.
    FirstOperand,
    /// A file that is read.
    Reads,
    /// A file that is written.
    Writes,
    /// A directory that is written in.
    Fills,
    /// The files that are read are rewritten.
    InPlace,
    /// The files that are read are left alone.
    Keep,
    /// The files that are written are then removed.
    Removes,
    /// The length that a file is given.
    Size,
    /// The directory that everything is copied into.
    Target,
    /// The destination is the new name, even if it is a directory.
    Exact,
    /// What the source lacks is removed from the destination.
    Mirror,
    /// The sources are removed.
    Moves,
    /// Only the files in a list are copied.
    Listed,
    /// An archive is written.
    Pack,
    /// An archive is extracted.
    Unpack,
    /// Data that is sent, which may name a file.
    Sends,
    /// The hosts on which the command runs.
    Hosts,
    /// The directory in which a temporary file is made.
    Inside,
    /// Text that is run as a program.
    Code,
    /// A file that is run as a program.
    Script,
    /// A Python module that is run.
    Module,
    /// Where the command starts.
    Directory,
    /// A variable that the command is given.
    Set,
    /// A variable that the command does not get.
    Unset,
    /// The command gets no variables.
    Clear,
    /// A directory that the command sees under another name.
    Bind,
    /// The same in two words: the directory, then its other name.
    BindPair,
    /// The program that the words after the options are given to.
    Program,
    /// How many processes or threads run at once.
    Width,
    /// The word that each input replaces.
    Placeholder,
    /// How many lines of input each command gets.
    Lines,
}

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
