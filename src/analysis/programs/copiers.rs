//! Programs that copy, move and link.

use super::remote::{at_location, split_location};
use super::spec::{Role, Spec, spec};
use super::{Handler, Invocation, Options, Output};
use crate::host::machine::Entry;
use crate::model::effect::{Change, Filter, Removing, Walk};
use crate::model::selection::Selection;
use crate::model::{path, text};

pub(super) const PROGRAMS: &[(&str, Handler)] = &[
    ("cp gcp dcp", |call| transfer(call, CP)),
    ("mv gmv", |call| transfer(call, CP)),
    ("install", install),
    ("scp", |call| transfer(call, spec(&[(Role::Recursive, "-r")], "-P= -i= -o= -F= -J= -l= -c= -S="))),
    ("rsync dsync", |call| transfer(call, RSYNC)),
    ("ln", link),
    ("dd", dd),
];

const CP: Spec = spec(
    &[
        (Role::Recursive, "-r|-R|--recursive|-a|--archive"),
        (Role::Target, "-t|--target-directory="),
        (Role::Exact, "-T|--no-target-directory"),
        (Role::OneFileSystem, "-x|--one-file-system"),
    ],
    "~ -S|--suffix= -m|--mode= -o|--owner= -g|--group=",
);
const RSYNC: Spec = spec(
    &[
        (Role::Recursive, "-r|--recursive|-a|--archive"),
        (Role::Dry, "-n|--dry-run|--list-only"),
        (Role::OneFileSystem, "-x|--one-file-system"),
        (
            Role::Mirror,
            "--delete|--del|--delete-before|--delete-during|--delete-after|--delete-delay|--delete-excluded",
        ),
        (Role::Moves, "--remove-source-files"),
        (Role::Exclude, "--exclude="),
        (Role::Listed, "--files-from="),
    ],
    "--include= --exclude-from= --include-from= -f|--filter= -e|--rsh= --rsync-path= --chmod= \
    --chown= --bwlimit= --timeout= --port= --max-size= --min-size= --link-dest= \
    --compare-dest= --backup-dir= --suffix= --partial-dir= -T|--temp-dir= --log-file= \
    --info= --out-format= --password-file= -B|--block-size= -M=",
);

fn transfer(call: &mut Invocation<'_, '_>, spec: Spec<'_>) -> Output {
    let options = Options::anywhere(spec, call.arguments);
    let (destination, sources) = match (options.value(Role::Target), &options.operands[..]) {
        (Some(target), sources) => (Some(target), sources),
        (None, [sources @ .., last]) if !sources.is_empty() => (Some(*last), sources),
        (None, sources) => (None, sources),
    };
    let (moves, synchronises, remote) = (call.is("mv gmv"), call.is("rsync dsync"), call.is("scp rsync"));
    let locate = |word| if remote { split_location(word) } else { (None, word) };
    let recursive = options.has(Role::Recursive) && !options.has(Role::Listed);
    let excluded: Vec<_> = options.values(Role::Exclude).map(text::show).collect();
    let reads = Filter { exclude: excluded.clone(), ..Filter::default() };
    // With `--exclude '*'`, only the directories that are included by name are entered.
    let stays_on_top = excluded.iter().any(|glob| glob == "*" || glob == "*/")
        && !options.has("--include-from -f")
        && !options.values("--include").any(|glob| text::show(glob).starts_with('*') && glob.contains('/'));
    let depth = stays_on_top.then_some(1);
    let walk = Walk {
        one_file_system: options.has(Role::OneFileSystem),
        pruned: excluded,
        reads: Some(reads),
        depth,
    };
    let deletes_excluded = call.arguments.iter().any(|word| word == "--delete-excluded");
    let destination = destination.filter(|_| !options.has(Role::Dry)).map(locate);
    for source in sources.iter().map(|source| locate(source)) {
        let content = at_location(call, source, |analysis, process, path| {
            let is_file = !path.ends_with('/')
                && (analysis.entry_at(process, path) == Some(Entry::File) || path::looks_like_file(path));
            let content = (is_file || !(recursive || moves)).then(|| analysis.output_of(process, path));
            match recursive {
                true => analysis.walk(process, path, &walk, remote),
                false if moves => {}
                false => analysis.read(process, path),
            }
            if destination.is_some() && (moves || options.has(Role::Moves)) {
                analysis.delete(process, path, Removing::Move);
            }
            content
        });
        let Some(destination) = destination else { continue };
        at_location(call, destination, |analysis, process, path| {
            let merges = options.has(Role::Exact)
                || source.1.ends_with('.')
                || (synchronises && source.1.ends_with('/'));
            let is_directory = sources.len() > 1
                || options.has(Role::Target)
                || path.ends_with(['/', '.'])
                || (synchronises && content.is_none())
                || analysis.entry_at(process, path) == Some(Entry::Directory);
            let name = text::narrowed(path::base_name(source.1));
            let copy = if is_directory && !merges { path::inside(path, &name) } else { path.to_owned() };
            if options.has(Role::Mirror) && content.is_none() {
                // What is excluded from the copy is also spared at the destination.
                let spared = Selection { except: walk.pruned.clone(), ..Selection::default() };
                match spared.except.is_empty() || deletes_excluded {
                    true => analysis.delete(process, &copy, Removing::Tree),
                    false => {
                        analysis.delete(process, &path::inside(&copy, &spared.on(text::ALL)), Removing::Tree)
                    }
                }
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

fn install(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere(CP, call.arguments);
    if !options.has("-d --directory") {
        return transfer(call, CP);
    }
    options.operands.iter().for_each(|directory| call.write(directory, Change::Directory));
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
