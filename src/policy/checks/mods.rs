//! The part of `guard.tamper` about code that a client loads into itself, where it can overrule the hook.

use crate::model::effect::{Change, Effect, Kind};
use crate::model::{path, strings, text};
use crate::policy::context::Context;
use crate::policy::values::Action;

/// Programs that put what they are given in another place.
const PLACING: &str = "cp mv ln rsync install";

/// What is wrong with `effect`, if it puts a mod where a client loads it.
pub fn harm(context: &Context<'_>, effect: &Effect) -> Option<(String, Action)> {
    let (target, content) = match &effect.kind {
        Kind::Write(target, Change::Content(content)) => (target, &**content),
        Kind::Write(target, Change::Directory) => (target, ""),
        _ => return None,
    };
    let (clients, machine) = (context.evaluation.clients, context.machine());
    let file = target.spellings().find(|file| clients.loads_mods_from(machine, file))?;
    let read = |file: &str| if context.is_local() { machine.read_whole(file) } else { None };
    let is_mod = |source: String| match read(&source) {
        Some(content) => clients.is_part_of_mod(&source, &content) || clients.is_part_of_mod(file, &content),
        None => clients.is_mod(&source, &read),
    };
    if clients.is_part_of_mod(file, content) || sources(context, effect).any(is_mod) {
        return Some((format!("this would write a mod, {file}, which can overrule the guard"), Action::Deny));
    }
    let is_unseen = !text::is_known(content) && path::base_name(file) == "hooks.json";
    is_unseen.then(|| {
        (format!("this would write {file}, and whether that makes a mod cannot be seen"), Action::Ask)
    })
}

/// The paths that the command behind `effect` copies, moves or links.
fn sources<'c>(context: &'c Context<'_>, effect: &'c Effect) -> impl Iterator<Item = String> {
    let runs = context.effects.iter().filter_map(|other| match &other.kind {
        Kind::Run(run)
            if strings::is_among(PLACING, run.program()) && effect.route.is_within(&other.route) =>
        {
            Some(run)
        }
        _ => None,
    });
    runs.flat_map(|run| {
        let operands = run.argv[1..].iter().rev().skip(1).filter(|word| !word.starts_with('-'));
        operands.filter_map(|word| Some(path::normalize(&path::join(&run.directories.first()?.path, word))))
    })
}
