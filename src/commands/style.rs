//! Colours. The output stream drops them when it is no terminal, or `NO_COLOR` is set.

use anstyle::{AnsiColor, Style};

use crate::model::verdict::Verdict;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

pub fn of(verdict: Verdict) -> Style {
    [AnsiColor::Green, AnsiColor::Cyan, AnsiColor::Yellow, AnsiColor::Red][verdict as usize]
        .on_default()
        .bold()
}
