//! Running a tree-sitter grammar under the work budget.

use std::cell::Cell;
use std::ops::ControlFlow;

use tree_sitter::{Language, ParseOptions, Parser, Tree};

use super::engine::{Analysis, cost};
use crate::model::limits;

/// tree-sitter reports progress every hundred operations.
const PER_REPORT: u64 = 400;
/// Recovering from an error costs far more than an ordinary operation.
const PER_REPORT_IN_ERROR: u64 = 60 * PER_REPORT;

/// A lexer may scan far ahead for each token, which no report shows. So it gets its text in counted pieces.
const PIECE: usize = 256;
const PER_PIECE: u64 = 100;

/// The tree of `source`, or nothing if parsing it is too much work.
pub fn parse(analysis: &mut Analysis<'_>, language: Language, source: &str) -> Option<Tree> {
    if !analysis.spend(cost::PARSER) {
        return None;
    }
    let (tree, work) = parse_within(language, source.as_bytes(), limits::WORK / 2);
    analysis.spend(work as usize);
    tree
}

/// The same within `most` units of work, with the work that it took.
pub fn parse_within(language: Language, source: &[u8], most: u64) -> (Option<Tree>, u64) {
    let mut parser = Parser::new();
    parser.set_language(&language).expect("the grammars are built with this tree-sitter");
    let work = Cell::new(0);
    let spend = |units| {
        work.set(work.get() + units);
        work.get() <= most
    };
    let mut progress = |state: &tree_sitter::ParseState| {
        let units = if state.has_error() { PER_REPORT_IN_ERROR } else { PER_REPORT };
        if spend(units) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let read = &mut |at, _| {
        let rest = if spend(PER_PIECE) { source.get(at..).unwrap_or_default() } else { &[] };
        &rest[..rest.len().min(PIECE)]
    };
    let tree = parser.parse_with_options(read, None, Some(options));
    (if work.get() <= most { tree } else { None }, work.get())
}
