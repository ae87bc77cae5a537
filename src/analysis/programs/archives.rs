//! `tar`, whose `-C` holds for the operands after it, and whose options may lack their dashes.

use super::{Invocation, Options, Output};
use crate::model::effect::{Change, Removing};
use crate::model::program::Role;

pub(super) fn tar(call: &mut Invocation<'_, '_>) -> Output {
    let arguments = with_dashes(call.arguments);
    let options = Options::anywhere(call.row, &arguments);
    let directory_at = |position: usize| {
        let changes = options.given.iter().filter(|given| given.is("-C") && given.position <= position);
        changes
            .filter_map(|given| given.value)
            .fold(call.process.clone(), |process, to| process.in_directory(to))
    };
    if !call.analysis.spend(options.given.len() * options.operands.len()) {
        return None;
    }
    call.option_files(&options);
    if let Some(compressor) = options.value("-I") {
        call.shell(compressor, &call.process.with_stdin(None));
    }
    let archive = options.value("-f").unwrap_or("-");
    if !options.has(Role::Pack) {
        call.read(archive);
        if options.has(Role::Unpack) && !options.has("-O") {
            let into = directory_at(usize::MAX);
            call.analysis.write(&into, ".", Change::Directory);
            if !options.has("--strip-components --transform") {
                call.analysis.unpack(call.process, archive, &into);
            }
        }
        return None;
    }
    let walk = super::walkers::walk_of(call, &options, true);
    let members = options.operands.iter().enumerate().map(|(at, member)| (directory_at(at), *member));
    let members = Vec::from_iter(members);
    let content = call.analysis.pack(&members, &options.strings(Role::Exclude));
    for (process, member) in members {
        match options.has("--no-recursion") {
            true => call.analysis.read(&process, member),
            false => {
                call.analysis.walk(&process, member, &walk, walk.follows_links);
                call.analysis.note_copy(&process, member);
            }
        }
        if options.has("--remove-files") {
            call.analysis.delete(&process, member, Removing::Move);
        }
    }
    if archive == "-" {
        return Some(content);
    }
    call.write(archive, Change::Content(content.into()));
    None
}

/// Rewrites the old style, `czf a.tgz`, in which the letters' values follow in order.
fn with_dashes(arguments: &[String]) -> Vec<String> {
    let Some((letters, mut rest)) = arguments.split_first().filter(|(first, _)| !first.starts_with('-'))
    else {
        return arguments.to_vec();
    };
    let mut rewritten = Vec::new();
    for letter in letters.chars().take(32) {
        rewritten.push(format!("-{letter}"));
        rewritten.extend("fCTXIbgHN".contains(letter).then(|| rest.split_off_first().cloned()).flatten());
    }
    [&rewritten, rest].concat()
}
