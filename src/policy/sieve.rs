//! What the gate needs to know of a policy without loading it.

use std::collections::BTreeSet;
use std::path::Path;

use super::checks::{self, OWN_VARIABLES};
use super::context::{Context, Evaluation};
use super::schema::{Document, Rule};
use super::views::Scope;
use super::{Layer, Policy};
use crate::host::disk;
use crate::host::machine::{Machine, Pinned, ThisMachine};
use crate::model::effect::Place;
use crate::model::site::substitute;
use crate::model::{limits, path, text, wildcard};

impl Policy {
    /// The variables that decide where the policy and the records are, and what its paths mean.
    pub fn variables(&self) -> Pinned {
        let mut names =
            BTreeSet::from(["XDG_CONFIG_HOME", "XDG_STATE_HOME", super::FAR_POLICY].map(str::to_owned));
        names.extend(OWN_VARIABLES.split_whitespace().map(str::to_owned));
        for file in self.files.iter().filter(|file| file.layer != Layer::Default) {
            substitute(&disk::read_text(Path::new(&file.path), limits::POLICY).unwrap_or_default(), |name| {
                names.insert(name.to_owned());
                String::new()
            });
        }
        // A message may name any variable, and one that holds no path could hold a secret.
        let pinned = |name: String| match ThisMachine.variable(&name) {
            Some(value) if !value.starts_with('/') => None,
            value => Some((name, value)),
        };
        let user = ("USER".to_owned(), ThisMachine.variable("USER"));
        names.into_iter().filter_map(pinned).chain([user]).collect()
    }
}

impl Evaluation<'_> {
    /// Pieces of text. If an `rm` of files, and of no directory, breaks a rule, then one of them is in its command
    /// line or in the full path of one of the files.
    pub fn sieve_for_removals(&self) -> BTreeSet<String> {
        let (mut pieces, here) = (BTreeSet::new(), Place::default());
        for file in &self.policy.files {
            let context = self.context(self.policy.view(file, Scope::Own), &here);
            let mut paths = checks::protected_paths(&context);
            let packs = self.policy.packs_of(file).into_iter().map(|pack| -> &Document { pack.document() });
            for document in std::iter::once(&file.document).chain(packs) {
                let read_only = document.storage.iter().filter(|storage| storage.read_only);
                paths.extend(read_only.flat_map(|storage| storage.roots().cloned()));
                for rule in &document.rule {
                    paths.extend(
                        [&rule.write, &rule.modify, &rule.replace].into_iter().flat_map(|list| list.to_vec()),
                    );
                    pieces.extend(of_commands(rule));
                }
                let forbidden = document.forbidden().filter(|pattern| pattern.may_name("rm"));
                pieces.extend(forbidden.map(|pattern| longest_literal(&pattern.words, &['*', ' '])));
            }
            pieces.extend(of_paths(&context, &paths));
        }
        pieces
    }
}

fn of_commands(rule: &Rule) -> Vec<String> {
    let patterns = rule.run.iter().filter(|pattern| pattern.may_name("rm"));
    let mut pieces = Vec::from_iter(patterns.map(|pattern| longest_literal(&pattern.words, &['*', ' '])));
    pieces.extend(rule.regex.iter().map(|expression| expression.longest_needle().to_owned()));
    if !rule.does.is_empty() {
        pieces.push("/.git".to_owned());
    }
    if wildcard::matches_any(&rule.tool, "Bash") {
        pieces.push(String::new());
    }
    pieces
}

fn of_paths(context: &Context<'_>, patterns: &[String]) -> Vec<String> {
    let written: Vec<_> = context.globs(patterns).iter().map(|glob| glob.written()).collect();
    let aliases = written.iter().flat_map(|pattern| context.aliases_of(pattern));
    let piece = |pattern: String| {
        let before_sets = path::normalize(pattern.split('[').next().unwrap_or_default());
        longest_literal(&before_sets, &['*', '?']).trim_end_matches('/').to_owned()
    };
    written.iter().cloned().chain(aliases).map(piece).collect()
}

/// The longest stretch of `pattern` that is known, and holds none of the `breaks`.
fn longest_literal(pattern: &str, breaks: &[char]) -> String {
    let plain = text::without_labels(pattern);
    let stretches =
        plain.split(|c: char| !text::is_literal(c) || c.is_control() || c == '\u{A0}' || breaks.contains(&c));
    stretches.max_by_key(|stretch| stretch.len()).unwrap_or_default().to_owned()
}
