//! The programs and paths that text names although it is not valid shell, for `unknown.syntax`.
//!
//! tree-sitter's tree keeps the words of a message apart from the programs around it.

use tree_sitter::Node;

use super::parser;
use crate::analysis::engine::Analysis;

/// Its time and memory grow faster than its input on some broken text.
const LONGEST: usize = 4096;

#[derive(Debug, Default)]
pub struct Salvage {
    pub programs: Vec<String>,
    pub words: Vec<String>,
}

pub fn salvage(analysis: &mut Analysis<'_>, source: &str) -> Salvage {
    let mut found = Salvage::default();
    let tree = if source.len() <= LONGEST { parser::bash_tree(analysis, source) } else { None };
    let Some(tree) = tree else {
        found.take_loose(source);
        return found;
    };
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let text = source.get(node.byte_range()).unwrap_or_default();
        match node.kind() {
            "comment" | "heredoc_body" | "string_content" | "raw_string" if !holds_code(node) => {}
            // With its closing quote missing, where the string was meant to end is anyone's guess.
            "string" if node.has_error() => found.words.extend(text.split_whitespace().map(unquoted)),
            "command_name" => found.programs.push(unquoted(text)),
            "word" | "concatenation" | "simple_expansion" => found.words.push(unquoted(text)),
            "ERROR" => found.take_loose(text),
            _ => pending.extend(node.children(&mut node.walk())),
        }
    }
    found
}

fn holds_code(node: Node<'_>) -> bool {
    node.named_child_count() > 0
}

impl Salvage {
    /// Takes text with no structure left: a program is the first word after an operator or keyword.
    fn take_loose(&mut self, text: &str) {
        const KEYWORDS: [&str; 10] = ["if", "then", "elif", "else", "while", "until", "do", "time", "{", "!"];
        for command in text.split(['\n', ';', '&', '|', '(', ')', '`']) {
            let mut words = command.split_whitespace().map(unquoted);
            self.programs
                .extend(words.find(|word| !KEYWORDS.contains(&word.as_str()) && !word.contains('=')));
            self.words.extend(words);
        }
    }
}

fn unquoted(word: &str) -> String {
    word.replace(['"', '\'', '\\'], "")
}
