//! Running a tree-sitter grammar under the work budget.

use std::ops::ControlFlow;

use tree_sitter::{Language, ParseOptions, Parser, Tree};

use super::engine::{Analysis, cost};
use crate::model::limits;

/// tree-sitter reports progress every hundred operations.
const PER_REPORT: u64 = 400;
/// Recovering from an error costs far more than an ordinary operation.
const PER_REPORT_IN_ERROR: u64 = 60 * PER_REPORT;

/// The tree of `source`, or nothing if parsing it is too much work.
pub fn parse(analysis: &mut Analysis<'_>, language: Language, source: &str) -> Option<Tree> {
    analysis.spend(cost::PARSER).then_some(())?;
    let (tree, work) = parse_within(language, source, limits::WORK / 2);
    analysis.spend(work as usize);
    tree
}

/// The same within `most` units of work, with the work that it took.
pub fn parse_within(language: Language, source: &str, most: u64) -> (Option<Tree>, u64) {
    let mut parser = Parser::new();
    parser.set_language(&language).expect("the grammars are built with this tree-sitter");
    let mut work = 0;
    let mut progress = |state: &tree_sitter::ParseState| {
        work += if state.has_error() { PER_REPORT_IN_ERROR } else { PER_REPORT };
        if work > most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let read = &mut |at, _| source.as_bytes().get(at..).unwrap_or_default();
    (parser.parse_with_options(read, None, Some(options)), work)
}
