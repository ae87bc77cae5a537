//! The two readers of Bash must give equal syntax trees. The tests and the fuzz target `readers` check that here.

use super::{Dialect, Parser, lowering};
use crate::model::limits;

/// Panics if the readers differ. Returns where the statements start that tree-sitter left to the scanner.
pub fn compare_readers(source: &str) -> Vec<usize> {
    let (lowered, fallbacks) = lowering::read(source, &mut { limits::BASH_GRAMMAR_WORK });
    let scanned = Parser::new(source, Dialect::Bash).program(Parser::next_statement);
    assert!(lowered == scanned, "{source:?}\nlowered: {lowered:?}\nscanned: {scanned:?}");
    fallbacks
}

#[cfg(test)]
#[path = "../../../../tests/suite/common/generator.rs"]
mod generator;

#[cfg(test)]
mod tests {
    use super::generator::{Generator, Grammar};
    use super::*;

    #[test]
    fn the_readers_agree_on_generated_programs() {
        let grammar = Grammar::new(&[include_str!("../../../../tests/data/bash.grammar")]);
        let needs_fallback = |seed: &u64| {
            let mut random = fastrand::Rng::with_seed(*seed);
            let program = Generator::new(&grammar, &mut |count| random.usize(..count)).choose("program");
            !compare_readers(&program).is_empty()
        };
        let seeds: Vec<_> = (0..1000).filter(needs_fallback).collect();
        assert!(seeds.len() <= 10, "more than 1% need the fallback: {seeds:?}");
    }

    /// Also prints the share of texts that need the fallback.
    #[test]
    fn the_readers_agree_on_a_file_of_commands() {
        let (mut texts, mut invalid, mut fallbacks) = (0, 0, 0);
        for source in super::super::shfmt::commands() {
            texts += 1;
            if !compare_readers(&source).is_empty() {
                fallbacks += 1;
                let scanned = Parser::new(&source, Dialect::Bash).program(Parser::next_statement);
                invalid += usize::from(scanned.error.is_some());
            }
        }
        let share = 100.0 * f64::from(fallbacks) / f64::from(texts);
        println!(
            "{fallbacks} of {texts} texts ({share:.2}%) need the fallback, and {invalid} of those are invalid"
        );
    }

    #[test]
    fn each_silent_misreading_is_repaired_without_the_fallback() {
        for source in [
            "a | b | c\nrm x 2>/dev/null",
            "a | b | c\nif x && y; then z; fi",
            "if a; then b=1 c=2\nelif d; then e; fi",
            "ls a\n\\rm b",
            "echo ==\nrm b",
            "rm -r $SCRATCH/$USER/run /home/`id -un`/x {}\\;",
            "ec\\\nho a",
            "cd x && make 2>&1 | tail",
            "a | b | c && cd x",
            "cd a && b >f",
            "python3 - <<E\nprint(1)\nE",
            "python3 - 2>/dev/null",
            "time { ls a; }; ! { ls; }; time for a in b; do c; done; coproc { ls; }",
            "ls 2>/dev/null -R /",
            "cat <<E\n`date`\n  $(date)\nE",
            "echo ${x#$(date)} ${x:-`date`}",
            "echo `a` `b`",
            "echo `a \\`b\\``",
            "cat <<'E'\n  E\ndate\nE",
            "[ a > b ]",
            "ls 0<f {fd}>f $\"a\" \\ a >&- b",
            "ls a\r\n\r\nls b\r\n",
            "echo {\u{10FFFF}",
        ] {
            assert_eq!(compare_readers(source), [0; 0], "{source:?}");
        }
    }

    #[test]
    fn the_scanner_reads_only_the_statement_that_the_tree_gets_wrong() {
        assert_eq!(compare_readers("a\nb <>f\nc"), [2]);
    }

    #[test]
    fn the_grammar_is_stopped_where_it_is_quadratic() {
        let many = 4000;
        for source in ["a | ".repeat(many), "a=(".repeat(many), format!("cat <<E\n{}\nE", "$x ".repeat(many))]
        {
            let shown = super::super::tokens::shown(&source);
            assert!(super::super::tokens::tree(&shown, &mut { limits::BASH_GRAMMAR_WORK }).is_none());
            assert_eq!(compare_readers(&source), [0]);
        }
    }
}
