//! The removal of a few files, which builds do thousands of times.
//!
//! Loading the policy would cost more than the removal. So the start of a call leaves a sieve beside the links: pieces
//! of text, of which every removal of files that the policy could object to holds one. Those that hold none go ahead.

use std::fs;
use std::io;
use std::path::Path;

use super::operands;
use crate::clients;
use crate::host::machine::ThisMachine;
use crate::host::{disk, names};
use crate::model::{digest, path};
use crate::policy::{Evaluation, Policy};
use crate::records::gates::{self, Links};

/// A removal in which no operand is a directory.
pub struct OfFiles<'w> {
    words: &'w [String],
    /// Each with whether it exists.
    operands: Vec<(&'w str, bool)>,
}

/// Writes the sieve for a session in `project`. That of a broken policy holds everything back.
pub fn prepare(links: &Links, policy: Option<&Policy>, project: &str) -> io::Result<()> {
    let pieces = policy.map(|policy| {
        let policy = policy.in_project(project);
        let guard = clients::guard(&policy, &ThisMachine);
        Evaluation::new(&policy, guard.machine, guard.clients, guard.session, "Bash").sieve_for_removals()
    });
    gates::keep(&sieve(links, project), &Vec::from_iter(pieces.unwrap_or_default()).join("\n"))
}

fn sieve(links: &Links, project: &str) -> std::path::PathBuf {
    links.0.with_file_name(format!("sieve-{}", digest::short(project)))
}

impl<'w> OfFiles<'w> {
    pub fn of(words: &'w [String]) -> Option<Self> {
        let ("rm", arguments) = (words[0].as_str(), &words[1..]) else { return None };
        let end = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
        let named = arguments.iter().enumerate().filter(|(at, word)| *at > end || !word.starts_with('-'));
        let mut operands = Vec::new();
        for (_, operand) in named {
            match fs::symlink_metadata(names::native(operand)) {
                Ok(found) if found.is_dir() => return None,
                found => operands.push((operand.as_str(), found.is_ok())),
            }
        }
        Some(Self { words, operands })
    }

    /// Whether it is plain that none of the `gates` objects.
    pub fn passes(&self, gates: &[Links], project: &str) -> bool {
        let (cwd, mut seen) = (disk::absolute("."), self.words.join(" "));
        for &(operand, exists) in &self.operands {
            seen += &format!("\n{}", path::normalize(&path::join(&cwd, operand)));
            if operand.contains('/') {
                // A path elsewhere is judged as written, even if it is not there.
                let file = names::native(operand);
                let real = file.parent().map(Path::canonicalize);
                let (true, Some(Ok(real))) = (exists, real) else { return false };
                seen += &format!("\n{}", path::inside(&names::to_text(real), path::base_name(operand)));
            }
        }
        let lets_through = |links: &Links| {
            let pieces = fs::read_to_string(sieve(links, project));
            pieces.is_ok_and(|pieces| !pieces.split('\n').any(|piece| seen.contains(piece)))
        };
        let is_few = || self.operands.iter().filter(|(_, exists)| *exists).count() < 2;
        gates.iter().all(lets_through)
            && (is_few() || operands::with_patterns(self.words.to_vec()) == self.words)
    }
}
