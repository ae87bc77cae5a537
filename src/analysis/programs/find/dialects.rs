//! The searches of Lustre and mpiFileUtils, put into the words of `find`.

use super::find;
use crate::analysis::programs::{Invocation, Output};
use crate::model::strings;

/// The letters of `lfs find`, as the words of `find` that select alike.
const FIND_LETTERS: &[(&str, &str)] = &[
    ("D", "-maxdepth"),
    ("d", "-mindepth"),
    ("n", "-name"),
    ("t", "-type"),
    ("u U", "-user"),
    ("A B C M", "-mtime"),
    ("b c E g G H i k L m N O s S T z", "-size"),
];

pub fn lfs_find(call: &mut Invocation<'_, '_>) -> Output {
    let arguments: Vec<_> = call.arguments.iter().flat_map(|word| in_words_of_find(word)).collect();
    find(&mut Invocation { arguments: &arguments, analysis: call.analysis, ..*call })
}

/// A letter and the value attached to it, as in `-D1` or `-tf`, spelt out. `-type` is a long option.
fn in_words_of_find(word: &str) -> Vec<String> {
    let spelt_out = || {
        let (letter, value) = word.strip_prefix('-')?.split_at_checked(1)?;
        let is_long = value.len() > 1 && value.starts_with(|c: char| c.is_ascii_lowercase());
        let (_, long) = FIND_LETTERS.iter().find(|row| strings::is_among(row.0, letter) && !is_long)?;
        Some([*long, value].into_iter().filter(|word| !word.is_empty()).map(str::to_owned).collect())
    };
    spelt_out().unwrap_or_else(|| vec![word.to_owned()])
}

/// `find`, but that `-i` takes the list of an earlier walk in place of a walk, and `-o` names a file.
pub fn dfind(call: &mut Invocation<'_, '_>) -> Output {
    let end = call.arguments.iter().position(|word| word == "--exec").unwrap_or(call.arguments.len());
    let (own, command) = call.arguments.split_at(end);
    if own.iter().any(|word| word == "-i" || word.starts_with("--input")) {
        return None;
    }
    let renamed =
        |word: &String| if word == "-o" || word == "--output" { "-fprint".to_owned() } else { word.clone() };
    let arguments: Vec<_> = own.iter().map(renamed).chain(command.iter().cloned()).collect();
    find(&mut Invocation { arguments: &arguments, analysis: call.analysis, ..*call })
}
