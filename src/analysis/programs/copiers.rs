//! Programs that copy, move and link.

use super::remote::{self, at_location, split_location};
use super::{Invocation, Output, parallelism, rsync};
use crate::analysis::engine::{Analysis, Process, Scoped};
use crate::host::machine::Entry;
use crate::model::effect::{Change, Filter, Kind, Removing, Walk};
use crate::model::path;
use crate::model::program::{Role, Trait};
use crate::model::selection::Selection;
use crate::model::text::{self, Mark, PartlyKnown};

/// `cp`, `mv`, `rsync` and their kin, which differ in the traits of their rows.
pub(super) fn transfer(call: &mut Invocation<'_, '_>) -> Output {
    let (row, options) = (call.row, call.options());
    let [moves, is_remote, by_slash, onto] =
        [Trait::Moves, Trait::Remote, Trait::BySlash, Trait::Onto].map(|own| row.is(own));
    let least = if options.has(Role::Target) { usize::MAX } else { 2 };
    let options = options.fitted(least..=if onto { 2 } else { usize::MAX });
    let (destination, sources) = match (options.value(Role::Target), &options.operands[..]) {
        (Some(target), sources) => (Some(target), sources),
        (None, [sources @ .., last]) if !sources.is_empty() => (Some(*last), sources),
        (None, sources) => (None, sources),
    };
    call.option_files(&options);
    if let Some(width) = options.value(Role::Width).and_then(parallelism)
        && !options.has(Role::Hosts)
    {
        call.analysis.emit(Kind::Parallel(width));
    }
    let split = |word| if is_remote { split_location(word) } else { (None, word) };
    let requests = remote::requests(call, &options, options.operands.iter().filter_map(|word| split(word).0));
    // rsync has a shell on the other host start its counterpart.
    if let Some((code, request)) = options.value(Role::Code).zip(requests.values().next()) {
        call.over_ssh(request, |call, login| call.shell(code, &login));
    }
    let locate = |word| (split(word).0.and_then(|host| requests.get(host)), split(word).1);
    let last_word = options.given.iter().rfind(|given| given.is((Role::Recursive, Role::Flat)));
    let is_asked = last_word.is_some_and(|given| given.is(Role::Recursive));
    let recursive = (row.is(Trait::Recursive) || is_asked) && !options.has(Role::Listed);
    let rules = rsync::rules(&options);
    let walk = Walk {
        one_file_system: options.has(Role::OneFileSystem),
        follows_links: options.has(Role::Follows),
        pruned: rules.excluded.clone(),
        reads: Some(Filter { exclude: rules.excluded.clone(), ..Filter::default() }),
        depth: if recursive { rules.depth } else { Some(1) },
    };
    let destination = if options.has(Role::Rehearses) { None } else { destination.map(locate) };
    for source in sources.iter().map(|source| locate(source)) {
        let names_contents = source.1.ends_with('.') || (by_slash && source.1.ends_with('/'));
        let enters = recursive || (options.has("--dirs") && names_contents && !options.has(Role::Listed));
        let (mut origin, mut single) = (None, None);
        let content = at_location(call, source, |analysis, process, path| {
            if !requests.is_empty() && (enters || path.has_wildcard()) {
                origin = Some(analysis.origin(process, path, &rules.excluded));
            }
            let is_file = !path.ends_with('/')
                && (analysis.entry_at(process, path) == Some(Entry::File) || path::looks_like_file(path));
            let content = (is_file || !(enters || moves)).then(|| analysis.output_of(process, path));
            if !requests.is_empty() && content.is_some() && !path.has_wildcard() {
                single = Some(analysis.origin(process, path, &[]).as_entry());
            }
            match enters {
                true => analysis.walk(process, path, &walk, is_remote || options.has((Role::Follows, "-H"))),
                false if moves => {}
                false => analysis.read(process, path),
            }
            if destination.is_some()
                && (enters || moves || path.ends_with_bare(Mark::Star))
                && !options.has(Role::Include)
            {
                analysis.note_copy(process, path);
            }
            if destination.is_some() && (moves || options.has(Role::Moves)) {
                analysis.delete(process, path, Removing::Move);
            }
            content
        });
        let Some(destination) = destination else { continue };
        at_location(call, destination, |analysis, process, path| {
            let merges = options.has(Role::Exact) || onto || names_contents;
            let is_directory = sources.len() > 1
                || options.has(Role::Target)
                || path.ends_with(['/', '.'])
                || (by_slash && content.is_none())
                || analysis.entry_at(process, path) == Some(Entry::Directory);
            let copy = if options.has("--relative --parents") {
                path::inside(path, &text::narrowed(rsync::relative_name(source.1)))
            } else if is_directory && !merges {
                path::inside(path, &text::narrowed(path::base_name(source.1)))
            } else {
                path.to_owned()
            };
            if options.has(Role::Mirror) && content.is_none() && options.value("--max-delete") != Some("0") {
                remove_surplus(analysis, process, &copy, &rules);
            }
            // On another host, a name such as `proj` may well be a directory.
            if let Some(single) = single
                && !is_directory
                && !path::looks_like_file(path)
            {
                analysis.fill_from(process, &path::inside(path, path::base_name(source.1)), single);
            }
            origin.into_iter().for_each(|origin| analysis.fill_from(process, &copy, origin));
            analysis.write(
                process,
                &copy,
                content.map_or(Change::Directory, |content| Change::Content(content.into())),
            );
        });
    }
    None
}

/// Removes from `copy` what its source may lack, which is anything that the rules do not spare.
fn remove_surplus(analysis: &mut Analysis<'_>, process: &Process, copy: &str, rules: &rsync::Rules) {
    let spared = Selection { except: rules.spared.clone(), ..Selection::default() };
    if rules.only_named {
        analysis.delete(process, &path::inside(copy, Mark::Name.as_str()), Removing::Files);
    } else if spared.except.is_empty() {
        analysis.delete(process, copy, Removing::Tree);
    } else {
        analysis.delete(process, &path::inside(copy, &String::from(text::Part::All(spared))), Removing::Tree);
    }
}

pub(super) fn link(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let (place, targets) = match (options.value("-t"), &options.operands[..]) {
        (Some(directory), targets) => (directory, targets),
        (None, targets @ [_]) => (".", targets),
        (None, operands) => operands.split_last().map(|(place, targets)| (*place, targets))?,
    };
    let is_directory = place.ends_with(['/', '.'])
        || options.has("-t")
        || (!options.has(Role::Exact)
            && call.analysis.entry_at(call.process, place) == Some(Entry::Directory));
    for target in targets {
        let link = if is_directory { path::inside(place, path::base_name(target)) } else { place.to_owned() };
        let leads_to = if options.has("-s") && !options.has("-r") {
            (*target).to_owned()
        } else {
            call.process.absolute(target)
        };
        call.analysis.link(call.process, &link, &leads_to);
    }
    None
}

pub(super) fn dd(call: &mut Invocation<'_, '_>) -> Output {
    let operand = |key| call.arguments.iter().rev().find_map(|word| word.strip_prefix(key));
    let (source, destination) = (operand("if="), operand("of="));
    let content = call.input(&Vec::from_iter(source));
    let whole = operand("count=").or(operand("skip=")).or(operand("seek=")).is_none();
    call.write(destination?, if whole { Change::Content(content.into()) } else { Change::unknown() });
    None
}
