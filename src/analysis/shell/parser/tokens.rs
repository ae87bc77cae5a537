//! tree-sitter-bash's tree, laid out as a row of words, operators and the starts of compound commands.
//!
//! The grammar misreads some valid Bash and reports no error. Its leaves and its compound commands are sound, but
//! not the way in which it groups the rest. So lists, pipelines, simple commands and redirections are taken apart
//! here, and [`lowering`](super::lowering) groups them again by their operators and line ends.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::redirect::descriptor_length;
use crate::analysis::engine::cost;
use crate::analysis::grammar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind<'t> {
    /// A word, an assignment, or a redirection with its target.
    Word,
    /// A redirection whose target is still to come.
    Redirection,
    /// An operator or a reserved word.
    Fixed(&'t str),
    /// A whole node of this kind. The tokens of its parts follow.
    Node(&'t str),
}

#[derive(Debug)]
pub struct Token<'t> {
    pub kind: Kind<'t>,
    pub range: Range<usize>,
}

/// Reserved words that start a compound command.
pub const OPENERS: [&str; 9] = ["{", "[[", "if", "for", "while", "until", "case", "select", "function"];

/// The text that tree-sitter is shown. Every byte keeps its place, and words are later read from the source, so
/// this only has to keep the grammar from its known mistakes.
pub fn shown(source: &str) -> Vec<u8> {
    // Bash takes all of these for letters. The grammar takes some for blanks, and its C code indexes tables with others.
    let is_plain = |byte: u8| byte.is_ascii_graphic() || matches!(byte, b' ' | b'\t' | b'\n');
    let mut text: Vec<u8> = source.bytes().map(|byte| if is_plain(byte) { byte } else { b'x' }).collect();
    let mut at = 0;
    while at < text.len() {
        let starts_word = at == 0 || b" \t\n;&|(".contains(&text[at - 1]);
        let replacement: &[u8] = match &text[at..] {
            [b'\\', b'\\', ..] => b"xx",
            // An escaped blank is lost, and a line that starts with an escape is merged with the one before.
            [b'\\', b' ' | b'\t', ..] => b"xx",
            [b'\\', next, ..] if at > 0 && text[at - 1] == b'\n' && next.is_ascii_alphanumeric() => b"xx",
            _ if !starts_word => b"",
            // `[` is a program like any other, and after the argument `==` comes no pattern.
            [b'[', b' ' | b'$' | b'"', ..] => b"x",
            [b'=', b'=', b' ' | b'\n' | b';', ..] => b"!=",
            // The grammar allows these only before a simple command.
            rest => &b"       "[..prefix_length(rest)],
        };
        text[at..at + replacement.len()].copy_from_slice(replacement);
        at += replacement.len().max(1);
    }
    text
}

/// The tree of `shown`, or nothing if it takes more than the `work` that is left.
pub fn tree(shown: &[u8], work: &mut u64) -> Option<Tree> {
    // After an error, a pipeline takes time and memory by the square of its length, and no progress is reported.
    let pipes = shown.iter().filter(|&&byte| byte == b'|').count() as u64;
    // For each token, the grammar's scanner goes through all the here-documents that it has had open.
    let documents = memchr::memmem::find_iter(shown, b"<<").count() as u64;
    *work = work.checked_sub(cost::PARSER as u64 + pipes * pipes / 2 + documents * documents * 4)?;
    let (tree, used) = grammar::parse_within(tree_sitter_bash::LANGUAGE.into(), shown, *work);
    *work = work.saturating_sub(used);
    tree
}

/// The length of a `time`, `coproc` or `!` that stands before a compound command.
fn prefix_length(text: &[u8]) -> usize {
    let is_opener = |rest: &[u8], opener: &str| {
        rest.strip_prefix(opener.as_bytes()).is_some_and(|after| matches!(after, [b' ' | b'\n', ..]))
    };
    let opens = |rest: &[u8]| rest.starts_with(b"((") || OPENERS.iter().any(|opener| is_opener(rest, opener));
    let mut prefixes = ["time ", "coproc ", "! "].into_iter();
    prefixes.find(|prefix| text.strip_prefix(prefix.as_bytes()).is_some_and(opens)).map_or(0, str::len)
}

#[derive(Default)]
pub struct Row<'t> {
    pub tokens: Vec<Token<'t>>,
    /// Where a line ends that the tree has merged with the next.
    pub merged_lines: Vec<usize>,
    source: &'t str,
    /// The latest simple command.
    command: Range<usize>,
    /// Where the last leaf ended.
    end: usize,
}

impl<'t> Row<'t> {
    pub fn new(tree: &'t Tree, source: &'t str) -> Self {
        let (mut row, mut cursor) = (Self { source, ..Self::default() }, tree.walk());
        loop {
            if row.visit(cursor.node()) && cursor.goto_first_child() {
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return row;
                }
            }
        }
    }

    /// Adds what `node` itself stands for, and says whether its children should be visited.
    fn visit(&mut self, node: Node<'t>) -> bool {
        let (name, range) = (node.kind(), node.byte_range());
        match name {
            // Something that the grammar found missing.
            _ if range.is_empty() => {}
            "command" => {
                self.command = range;
                return true;
            }
            "program"
            | "list"
            | "pipeline"
            | "negated_command"
            | "redirected_statement"
            | "declaration_command"
            | "unset_command"
            | "variable_assignments"
            | "file_redirect"
            | "heredoc_redirect"
            | "herestring_redirect"
            | "do_group"
            | "elif_clause"
            | "else_clause"
            | "case_item" => return true,
            "subshell"
            | "compound_statement"
            | "if_statement"
            | "while_statement"
            | "for_statement"
            | "c_style_for_statement"
            | "case_statement"
            | "function_definition"
            | "test_command"
            | "ERROR" => {
                self.tokens.push(Token { kind: Kind::Node(name), range });
                return true;
            }
            // The scanner finds the end of these by itself.
            "comment" | "heredoc_body" | "heredoc_end" => self.end = range.end,
            "<" | ">" | ">>" | ">|" | "&>" | "&>>" | "<&" | ">&" | "<<" | "<<-" | "<<<" => {
                self.leaf(Kind::Redirection, range);
            }
            "<&-" | ">&-" => {
                self.leaf(Kind::Redirection, range.start..range.end - 1);
                self.leaf(Kind::Word, range.end - 1..range.end);
            }
            "export" | "declare" | "typeset" | "local" | "readonly" | "unset" | "unsetenv" | "$" | "=="
            | "=~" => {
                self.leaf(Kind::Word, range);
            }
            _ if node.is_named() => self.leaf(Kind::Word, range),
            _ => self.leaf(Kind::Fixed(name), range),
        }
        false
    }

    fn leaf(&mut self, kind: Kind<'t>, Range { mut start, mut end }: Range<usize>) {
        let bytes = self.source.as_bytes();
        let after_blanks =
            |at: usize| at + bytes[at..end].iter().take_while(|byte| b" \t\n".contains(byte)).count();
        // A lone `-` before a redirection is in no leaf, or at the start of the redirection's own.
        let dash = after_blanks(self.end.min(start));
        if let [b'-', b' ' | b'\t', ..] = bytes[dash..end] {
            self.leaf(Kind::Word, dash..dash + 1);
            start = start.max(dash + 1);
        }
        start = after_blanks(start);
        while kind == Kind::Word && bytes[end..].starts_with(b"\\\n") {
            end += 2;
        }
        self.end = end;
        match self.tokens.last_mut() {
            _ if start == end => {}
            Some(last) if continues(last, kind, start, self.source) => {
                (last.kind, last.range.end) = (kind, end)
            }
            Some(last) => {
                let gap = bytes.get(last.range.end..start).unwrap_or_default();
                let ends_line =
                    gap.starts_with(b"\n") || gap.windows(2).any(|pair| pair[0] != b'\\' && pair[1] == b'\n');
                if ends_line && self.command.contains(&last.range.start) && self.command.contains(&start) {
                    self.merged_lines.push(last.range.end);
                }
                self.tokens.push(Token { kind, range: start..end });
            }
            None => self.tokens.push(Token { kind, range: start..end }),
        }
    }
}

/// Whether a leaf belongs to the token before it. The grammar splits `$A/$B/c` in two, and `0<f` after the `0`.
fn continues(last: &Token<'_>, kind: Kind<'_>, start: usize, source: &str) -> bool {
    let touches = start <= last.range.end;
    match (last.kind, kind) {
        (Kind::Redirection, Kind::Word) => true,
        (Kind::Word, Kind::Word) => touches,
        (Kind::Word, Kind::Redirection) => {
            let is_descriptor = |word: &str| descriptor_length(word) == word.len();
            touches && source.get(last.range.clone()).is_some_and(is_descriptor)
        }
        _ => false,
    }
}
