//! The walk that a row's options describe, and the walkers whose output later commands depend on.

use super::repeaters::substituted;
use super::rounds::in_rounds;
use super::{Invocation, Options, Output, filters, find};
use crate::analysis::shell;
use crate::host::machine::Entry;
use crate::model::effect::{Filter, Walk};
use crate::model::program::{Role, Row, Trait};
use crate::model::selection::Selection;
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings};

/// The options with which a search prints the names of files.
const NAMES_ONLY: (&str, Role) = ("-l -L --files-with-matches --files-without-match", Role::NamesOnly);
const NO_WALK: (Role, &str) = (Role::Dry, "--help --version");

/// Whether the program enters directories. One that has options for that does so only when it is given one.
pub(super) fn is_recursive(row: &Row, options: &Options<'_>) -> bool {
    let needs_asking = row.roles.has(Role::Recursive) && !row.is(Trait::Recursive);
    (!needs_asking || options.has(Role::Recursive)) && !options.has(Role::Flat)
}

/// The walk that the options ask for, which `reads` the files that it meets or only lists them.
pub(super) fn walk_of(call: &mut Invocation<'_, '_>, options: &Options<'_>, reads: bool) -> Walk {
    let given = options.values(Role::Include).flat_map(|glob| shell::alternatives(call.analysis, glob));
    let typed = options.values(Role::FileType).map(|kind| format!("*.{kind}"));
    let globs = given.map(|glob| text::show(&glob)).chain(typed);
    let shows_hidden =
        options.has(Role::Hidden) || options.given.iter().filter(|given| given.is("-u")).count() > 1;
    let mut filter = Filter::from_globs(globs, call.row.is(Trait::SkipsHidden) && !shows_hidden);
    let pruned = options.values(Role::Prune).map(text::show).chain(filter.exclude.iter().cloned()).collect();
    filter.exclude.extend(options.values(Role::Exclude).map(text::show));
    // An option without a value, such as `-3`, is the number itself.
    let depth = options.given.iter().rfind(|given| given.is(Role::Depth));
    let depth = depth.and_then(|given| given.value.or_else(|| given.spellings().next()?.get(1..)));
    Walk {
        depth: depth.filter(|depth| !depth.starts_with('-')).map(|depth| depth.parse().unwrap_or(1).max(1)),
        one_file_system: options.has(Role::OneFileSystem),
        follows_links: options.has(Role::Follows)
            || (call.row.is(Trait::FollowsLinks) && !options.has(Role::KeepsLinks)),
        pruned,
        reads: (reads && !options.has(Role::NamesOnly)).then_some(filter),
    }
}

/// The operand that comes before the paths, unless an option gives it, and then the paths.
pub(super) fn first_and_paths<'a>(options: &Options<'a>) -> (Option<&'a str>, Vec<&'a str>) {
    let mut operands = options.operands.iter().copied();
    let first = if options.has(Role::FirstOperand) { None } else { operands.next() };
    (first, operands.chain(options.values(Role::Start)).collect())
}

fn or_here(paths: Vec<&str>) -> Vec<&str> {
    if paths.is_empty() { vec!["."] } else { paths }
}

/// `grep` and its kin.
pub(super) fn search(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let (pattern, paths) = first_and_paths(&options);
    call.option_files(&options);
    if options.has(NO_WALK) {
        return None;
    }
    let asked = options.has(Role::Recursive) || options.value("--directories") == Some("recurse");
    let piped = paths.is_empty() && !asked && !options.has(Role::NamesOnly) && call.process.stdin.is_some();
    // To ugrep a depth is reason enough to enter directories. For a file, `-5` gives lines of context.
    let has_depth = options.has(Role::Depth) && !options.has(Role::Flat);
    let recursive = asked
        || is_recursive(call.row, &options)
        || (has_depth && paths.iter().any(|path| may_be_directory(call, path)))
        || (options.value(Role::Depth).is_some() && has_depth && paths.is_empty());
    if piped || !recursive {
        let input = call.input(&paths);
        if options.has("-c") && paths == ["/proc/cpuinfo"] {
            return Some(text::all_cores());
        }
        if options.has(NAMES_ONLY) && !paths.is_empty() {
            let some =
                |path: &&str| if text::is_known(path) { Mark::Name.into() } else { text::narrowed(path) };
            return Some(paths.iter().map(|path| some(path) + "\n").collect());
        }
        return filters::grep(&input, pattern.or(options.value("-e")), &options);
    }
    let (paths, walk) = (or_here(paths), walk_of(call, &options, true));
    paths.iter().for_each(|path| call.walk(path, &walk));
    let filtered =
        !options.has(Role::NamesOnly) || options.has((Role::Include, (Role::FileType, Role::Filter)));
    let results = paths.iter().map(|path| find::results(path, walk.depth, filtered, &Selection::default()));
    options.has(NAMES_ONLY).then(|| results.map(|path| path + "\n").collect())
}

fn may_be_directory(call: &mut Invocation<'_, '_>, path: &str) -> bool {
    path != "-"
        && !path.has_opaque()
        && !path::looks_like_file(path)
        && call.analysis.entry_at(call.process, path) != Some(Entry::File)
}

/// Unlike the other walkers, `du` does not follow a link that it is given.
pub(super) fn du(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    call.option_files(&options);
    if options.has((NO_WALK, Role::Listed)) {
        return None;
    }
    let (paths, walk) = (or_here(options.operands.clone()), walk_of(call, &options, false));
    for path in &paths {
        call.analysis.walk(call.process, path, &walk, options.has((Role::Follows, "-H -D")));
    }
    options
        .has("-s --summarize")
        .then(|| paths.iter().map(|path| format!("{}\t{path}\n", Mark::Name)).collect())
}

pub(super) fn ls(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let paths = or_here(options.operands.clone());
    if options.has(NO_WALK) {
        return None;
    }
    if is_recursive(call.row, &options) {
        let walk = walk_of(call, &options, false);
        paths.iter().for_each(|path| call.walk(path, &walk));
        return None;
    }
    if options.has("-s -i -o -g") {
        return None;
    }
    let details = format!("{} ", Mark::Name).repeat(if options.has("-l") { 8 } else { 0 });
    Some(
        paths
            .iter()
            .map(|path| format!("{details}{}\n", listed(call, path, options.has(Role::Flat))))
            .collect(),
    )
}

/// What `ls` prints for an operand: the names in a directory, or else the operand itself.
fn listed(call: &mut Invocation<'_, '_>, path: &str, flat: bool) -> String {
    let itself = flat || path.has_wildcard() || path::looks_like_file(path);
    if itself || (call.process.captured && call.analysis.entry_at(call.process, path) == Some(Entry::File)) {
        return path.to_owned();
    }
    let all = String::from(Mark::Star);
    call.analysis.note_matches(call.process, &all, &path::inside(path, &all));
    all
}

/// `fd` prints the paths that match a pattern, or runs the command after `-x` on them.
pub(super) fn fd(call: &mut Invocation<'_, '_>) -> Output {
    let mut parts = call.arguments.splitn(2, |word| strings::is_among("-x --exec -X --exec-batch", word));
    let options = Options::anywhere(call.row, parts.next()?);
    if options.has(NO_WALK) {
        return None;
    }
    let process = call.process.in_directory(options.value(Role::Directory).unwrap_or("."));
    let call = &mut Invocation { analysis: call.analysis, process: &process, ..*call };
    let (pattern, paths) = first_and_paths(&options);
    let filtered =
        pattern.is_some_and(|pattern| !matches!(pattern, "" | "." | ".*")) || options.has(Role::Filter);
    let (walk, mut results) = (walk_of(call, &options, false), Vec::new());
    for path in or_here(paths) {
        call.walk(path, &walk);
        results.push(find::results(path, walk.depth, filtered, &Selection::default()));
    }
    let Some(command) = parts.next() else { return Some(results.join("\n") + "\n") };
    let mut command = command.split(|word| word == ";").next()?.to_vec();
    if !command.iter().any(|word| word.contains('{')) {
        command.push("{}".to_owned());
    }
    in_rounds(call, results.chunks(1), |call, result| {
        let argv = substituted(call, &command, "{}", &result[0]);
        call.run(&argv, call.process)
    })
}
