//! tree-sitter's lowered tree against the scanner's, on any text.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| stanchion::fuzz::readers(text));
