//! Programs that copy, move and link.

use super::remote::{at_location, split_location};
use super::spec::{Role, Spec, spec};
use super::{Handler, Invocation, Options, Output, parallelism, rsync};
use crate::analysis::engine::{Analysis, Process};
use crate::host::machine::Entry;
use crate::model::effect::{Change, Filter, Kind, Removing, Walk};
use crate::model::selection::Selection;
use crate::model::{path, text};

pub(super) const PROGRAMS: &[(&str, Handler)] = &[
    ("cp gcp", |call| transfer(call, copier(CP))),
    ("mv gmv", |call| transfer(call, Copier { moves: true, ..copier(CP) })),
    ("install", install),
    ("scp", |call| transfer(call, Copier { is_remote: true, ..copier(SCP) })),
    ("rsync", |call| {
        transfer(call, Copier { is_remote: true, lands: Lands::BySlash, ..copier(rsync::OPTIONS) })
    }),
    ("dcp", |call| transfer(call, Copier { recurses: true, ..copier(DCP) })),
    ("dsync", |call| transfer(call, Copier { recurses: true, lands: Lands::Onto, ..copier(DCP) })),
    ("fpsync", |call| {
        transfer(call, Copier { recurses: true, is_remote: true, lands: Lands::Onto, ..copier(FPSYNC) })
    }),
    ("msrsync msrsync3", |call| {
        transfer(call, Copier { recurses: true, lands: Lands::BySlash, ..copier(MSRSYNC) })
    }),
    ("ln", link),
    ("dd", dd),
];

pub(super) const CP: Spec = spec(
    &[
        (Role::Recursive, "-r|-R|--recursive|-a|--archive"),
        (Role::Target, "-t|--target-directory="),
        (Role::Exact, "-T|--no-target-directory"),
        (Role::OneFileSystem, "-x|--one-file-system"),
        (Role::Follows, "-L|--dereference"),
    ],
    "~ -S|--suffix= -m|--mode= -o|--owner= -g|--group= --no-preserve= --sparse= --strip-program= --backup? \
    --preserve? --reflink? --update? --force --interactive --link --parents --strip --verbose",
);
const SCP: Spec =
    spec(&[(Role::Recursive, "-r"), (Role::Follows, "-r")], "-P= -i= -o= -F= -J= -l= -c= -S= -D= -X=");
/// `dcp` and `dsync`, of mpiFileUtils.
const DCP: Spec = spec(
    &[(Role::Dry, "--dryrun"), (Role::Mirror, "-D|--delete"), (Role::Listed, "-i|--input=")],
    "-b|--batch-files= --bufsize= --chunksize= --xattrs= --daos-api= --daos-preserve= --link-dest= \
    --progress= -G|--gid= -U|--uid=",
);
pub(super) const FPSYNC: Spec = spec(
    &[(Role::Width, "-n="), (Role::Hosts, "-w="), (Role::Mirror, "-E"), (Role::Dry, "-p")],
    "-t= -d= -M= -m= -T= -f= -s= -o= -O= -r= -a= -D=",
);
const MSRSYNC: Spec = spec(
    &[(Role::Width, "-p|--processes="), (Role::Dry, "-d|--dry-run")],
    "-f|--files= -s|--size= -b|--buckets= -r|--rsync=",
);

#[derive(Clone, Copy)]
struct Copier {
    options: Spec<'static>,
    /// It enters directories without being asked to.
    recurses: bool,
    moves: bool,
    /// It takes `host:path`.
    is_remote: bool,
    lands: Lands,
}

/// Where the copy of a directory lands.
#[derive(Clone, Copy, PartialEq)]
enum Lands {
    /// Inside the destination if that is a directory, and otherwise under its name.
    AsWithCp,
    /// Inside the destination, or onto it if the source ends in a slash.
    BySlash,
    /// Onto the destination. There is only one source.
    Onto,
}

const fn copier(options: Spec<'static>) -> Copier {
    Copier { options, recurses: false, moves: false, is_remote: false, lands: Lands::AsWithCp }
}

fn transfer(call: &mut Invocation<'_, '_>, copier: Copier) -> Output {
    let options = Options::anywhere(copier.options, call.arguments);
    let least = if options.has(Role::Target) { usize::MAX } else { 2 };
    let options = options.fitted(least..=if copier.lands == Lands::Onto { 2 } else { usize::MAX });
    let (destination, sources) = match (options.value(Role::Target), &options.operands[..]) {
        (Some(target), sources) => (Some(target), sources),
        (None, [sources @ .., last]) if !sources.is_empty() => (Some(*last), sources),
        (None, sources) => (None, sources),
    };
    call.option_files(&options);
    if let Some(width) =
        options.value(Role::Width).and_then(parallelism).filter(|_| !options.has(Role::Hosts))
    {
        call.analysis.emit(Kind::Parallel(width));
    }
    let locate = |word| if copier.is_remote { split_location(word) } else { (None, word) };
    let last_word = options.given.iter().rfind(|given| given.is((Role::Recursive, Role::Flat)));
    let is_asked = last_word.is_some_and(|given| given.is(Role::Recursive));
    let recursive = (copier.recurses || is_asked) && !options.has(Role::Listed);
    let rules = rsync::rules(&options);
    let walk = Walk {
        one_file_system: options.has(Role::OneFileSystem),
        follows_links: options.has(Role::Follows),
        pruned: rules.excluded.clone(),
        reads: Some(Filter { exclude: rules.excluded.clone(), ..Filter::default() }),
        depth: if recursive { rules.depth } else { Some(1) },
    };
    let destination = destination.filter(|_| !options.has(Role::Dry)).map(locate);
    for source in sources.iter().map(|source| locate(source)) {
        let names_contents =
            source.1.ends_with('.') || (copier.lands == Lands::BySlash && source.1.ends_with('/'));
        let enters = recursive || (options.has("--dirs") && names_contents && !options.has(Role::Listed));
        let content = at_location(call, source, |analysis, process, path| {
            let is_file = !path.ends_with('/')
                && (analysis.entry_at(process, path) == Some(Entry::File) || path::looks_like_file(path));
            let content = (is_file || !(enters || copier.moves)).then(|| analysis.output_of(process, path));
            match enters {
                true => analysis.walk(process, path, &walk, copier.is_remote),
                false if copier.moves => {}
                false => analysis.read(process, path),
            }
            if destination.is_some()
                && (enters || copier.moves || path.ends_with(text::STAR))
                && !options.has(Role::Include)
            {
                analysis.note_copy(process, path);
            }
            if destination.is_some() && (copier.moves || options.has(Role::Moves)) {
                analysis.delete(process, path, Removing::Move);
            }
            content
        });
        let Some(destination) = destination else { continue };
        at_location(call, destination, |analysis, process, path| {
            let merges = options.has(Role::Exact) || copier.lands == Lands::Onto || names_contents;
            let is_directory = sources.len() > 1
                || options.has(Role::Target)
                || path.ends_with(['/', '.'])
                || (copier.lands == Lands::BySlash && content.is_none())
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
        analysis.delete(process, &path::inside(copy, &String::from(text::NAME)), Removing::Files);
    } else if spared.except.is_empty() {
        analysis.delete(process, copy, Removing::Tree);
    } else {
        analysis.delete(process, &path::inside(copy, &spared.on(text::ALL)), Removing::Tree);
    }
}

fn install(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere(CP, call.arguments);
    if !options.has("-d --directory") {
        return transfer(call, copier(CP));
    }
    options.operands.iter().for_each(|directory| super::files::make_directory(call, directory, &options));
    None
}

fn link(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere(
        spec(&[(Role::Exact, "-T|-n|--no-dereference")], "-t|--target-directory= -S= -s|--symbolic"),
        call.arguments,
    );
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

fn dd(call: &mut Invocation<'_, '_>) -> Output {
    let operand = |key| call.arguments.iter().rev().find_map(|word| word.strip_prefix(key));
    let (source, destination) = (operand("if="), operand("of="));
    let content = call.input(&Vec::from_iter(source));
    let whole = operand("count=").or(operand("skip=")).or(operand("seek=")).is_none();
    call.write(destination?, if whole { Change::Content(content.into()) } else { Change::unknown() });
    None
}
