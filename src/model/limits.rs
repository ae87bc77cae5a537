//! Every bound on input and work. Passing one ends in a `guard.limit` deny.

use std::fmt;
use std::time::Duration;

/// Bytes in one hook payload.
pub const PAYLOAD: usize = 32 << 20;
/// Bytes in one command, and in any one value built from it.
pub const COMMAND: usize = 4 << 20;
/// Bytes in a script or settings file that is read from disk. Of a larger one, only this much is judged.
pub const SCRIPT: usize = 1 << 20;
/// Entries that are listed of one directory, to count a wildcard or to find the links that a walk follows.
pub const LISTED: usize = 20_000;
/// Bytes in git's index, which is about 100 for each file. A larger one is not consulted.
pub const GIT_INDEX: usize = 32 << 20;
/// Bytes in one policy file.
pub const POLICY: usize = 4 << 20;
/// Bytes in one line of a log. `replay` skips a longer one.
pub const LOG_LINE: usize = 8 << 20;
/// Commands, words and pieces of words in one shell text. A short command has about ten.
pub const PIECES: usize = 500_000;
/// Constructs inside one another in one text.
pub const NESTING: usize = 100;
/// The same through calls, scripts and wrappers, each of which takes a few steps.
pub const DEPTH: usize = 4 * NESTING;
/// Units of work in one analysis. A command costs about two hundred.
pub const WORK: u64 = 20_000_000;
/// Units of work that tree-sitter may use on all the Bash of one analysis. The scanner then takes over, so this one
/// ends in no deny.
pub const BASH_GRAMMAR_WORK: u64 = WORK / 20;
/// The backstop for a hung mount. It is below the timeout that `install` registers.
pub const DEADLINE: Duration = Duration::from_secs(8);

/// The limit that an input passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exceeded {
    Payload,
    Size,
    Pieces,
    Nesting,
    Work,
    Deadline,
}

impl std::error::Error for Exceeded {}

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Payload => write!(f, "the call is larger than {} MiB", PAYLOAD >> 20),
            Self::Size => write!(f, "the command, or a value in it, is larger than {} MiB", COMMAND >> 20),
            Self::Pieces => write!(f, "the command has more than {PIECES} words and pieces of words"),
            Self::Nesting => write!(f, "the command nests more than {NESTING} levels deep"),
            Self::Work => write!(f, "the command expands to more work than can be checked"),
            Self::Deadline => {
                write!(f, "no verdict after {} s; a file system may be hung", DEADLINE.as_secs())
            }
        }
    }
}
