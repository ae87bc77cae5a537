//! The shells, and the few ways in which their words expand differently. Their grammars are in `parser`.

use crate::analysis::engine::{Analysis, Variables};
use crate::model::path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Also `sh`, `dash` and `ksh`.
    #[default]
    Bash,
    Zsh,
    /// Also `tcsh`.
    Csh,
    Fish,
}

/// How a shell is started.
#[derive(Clone, Copy, Default)]
pub struct Startup {
    pub dialect: Dialect,
    pub errexit: bool,
    pub nounset: bool,
}

impl From<Dialect> for Startup {
    fn from(dialect: Dialect) -> Self {
        Self { dialect, ..Self::default() }
    }
}

impl Dialect {
    pub const PROGRAMS: &str = "bash sh dash zsh ksh mksh ash rbash csh tcsh fish";

    pub fn of_program(program: &str) -> Self {
        match path::base_name(program) {
            "zsh" => Self::Zsh,
            "csh" | "tcsh" => Self::Csh,
            "fish" => Self::Fish,
            _ => Self::Bash,
        }
    }

    /// The user's own shell in the place in hand.
    pub fn of_login(analysis: &Analysis<'_>) -> Self {
        analysis.scalar(&Variables::default(), "SHELL").map_or(Self::Bash, |shell| Self::of_program(&shell))
    }

    /// The clients use the user's shell only if it is bash or zsh.
    pub fn of_client(analysis: &Analysis<'_>) -> Self {
        if Self::of_login(analysis) == Self::Zsh { Self::Zsh } else { Self::Bash }
    }

    /// Whether `$a` is all of an array and `$a[1]` its first element.
    pub(super) fn has_lists(self) -> bool {
        self != Self::Bash
    }

    /// Whether an unquoted variable is split at blanks and globbed.
    pub(super) fn splits_variables(self) -> bool {
        matches!(self, Self::Bash | Self::Csh)
    }

    /// Whether a variable that is not set never yields empty text: csh stops, and fish drops the word.
    pub(super) fn is_strict(self) -> bool {
        matches!(self, Self::Csh | Self::Fish)
    }

    /// Whether the last command of a pipeline can change the shell's variables.
    pub(super) fn runs_last_stage_itself(self) -> bool {
        matches!(self, Self::Zsh | Self::Fish)
    }
}
