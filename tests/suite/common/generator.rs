//! Programs made from a grammar, whose form `tests/data/bash.grammar` describes. The fuzzer uses this too.

use std::collections::BTreeMap;

/// Choices in one program, after which each rule takes its first.
const LARGE_ENOUGH: usize = 60;

pub struct Grammar(BTreeMap<&'static str, Vec<&'static str>>);

impl Grammar {
    /// A rule that stands in several sources has the choices of them all.
    pub fn new(sources: &[&'static str]) -> Self {
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        for rule in
            sources.iter().flat_map(|source| source.split("\n\n")).filter(|rule| !rule.starts_with('#'))
        {
            let mut lines = rule.lines().map(str::trim_start);
            rules.entry(lines.next().unwrap()).or_default().extend(lines);
        }
        Self(rules)
    }
}

pub struct Generator<'g> {
    grammar: &'g Grammar,
    /// Gives a number below its argument.
    pick: &'g mut dyn FnMut(usize) -> usize,
    choices: usize,
    /// Whether everything that the program does follows from its text.
    pub known: bool,
}

impl<'g> Generator<'g> {
    pub fn new(grammar: &'g Grammar, pick: &'g mut dyn FnMut(usize) -> usize) -> Self {
        Self { grammar, pick, choices: 0, known: true }
    }

    pub fn choose(&mut self, rule: &str) -> String {
        if let Some(rule) = rule.strip_prefix('\'') {
            return format!("'{}'", self.choose(rule).replace('\'', r"'\''"));
        }
        if let Some(rule) = rule.strip_prefix('>') {
            return format!("\n{}", self.choose(rule)).replace('\n', "\n    ");
        }
        self.choices += 1;
        let choices = &self.grammar.0[rule];
        let choice = choices[if self.choices > LARGE_ENOUGH { 0 } else { (self.pick)(choices.len()) }];
        self.known &= !choice.starts_with("? ");
        let choice =
            choice.trim_start_matches("? ").replace('§', &self.choices.to_string()).replace('⏎', "\n");
        let pieces = choice.split(['«', '»']).enumerate();
        pieces
            .map(|(index, piece)| if index % 2 == 0 { piece.to_owned() } else { self.choose(piece) })
            .collect()
    }
}
