//! Running a tree-sitter grammar under a bound on counted work.

use std::ops::ControlFlow;

use tree_sitter::{Language, ParseOptions, Parser, Tree};

/// tree-sitter reports progress every hundred operations. A megabyte of ordinary code takes a third of this.
const MOST_REPORTS: u32 = 30_000;
/// Recovering from an error costs far more than an ordinary operation.
const COST_IN_ERROR: u32 = 60;

/// The tree of `source`, or nothing if parsing it is too much work.
pub fn parse(language: Language, source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language).ok()?;
    let mut reports = 0;
    let mut progress = |state: &tree_sitter::ParseState| {
        reports += if state.has_error() { COST_IN_ERROR } else { 1 };
        if reports > MOST_REPORTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(
        &mut |at, _| source.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}
