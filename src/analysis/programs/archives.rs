//! Programs that pack and unpack archives.

use super::spec::{Role, Spec, spec};
use super::{Handler, Invocation, Options, Output};
use crate::model::effect::{Change, Filter, Removing, Walk};
use crate::model::text;

pub(super) const PROGRAMS: &[(&str, Handler)] = &[
    ("tar gtar bsdtar htar dtar", tar),
    ("zip", zip),
    ("unzip", unzip),
    ("7z 7za 7zz", seven_zip),
    ("mksquashfs", squash),
];

pub(super) const TAR: Spec = spec(
    &[
        (Role::Pack, "-c|--create|-r|--append|-u|--update"),
        (Role::Unpack, "-x|--extract|--get"),
        (Role::Reads, "-T|--files-from="),
    ],
    "-f|--file= -C|--directory|--chdir= -X|--exclude-from= --exclude= -I|--use-compress-program= \
    -b|--blocking-factor= -g|--listed-incremental= -H|--format= -N|--newer|--after-date= --newer-mtime= \
    --transform|--xform= --strip-components= --owner= --group= --mode= --mtime= --sort= --warning= \
    -L|--tape-length= -V|--label= -K|--starting-file= -F|--info-script= -O|--to-stdout",
);

fn tar(call: &mut Invocation<'_, '_>) -> Output {
    let arguments = with_dashes(call.arguments);
    let options = Options::anywhere(TAR, &arguments);
    let directory_at = |position: usize| {
        let changes = options.given.iter().filter(|given| given.is("-C") && given.position <= position);
        changes
            .filter_map(|given| given.value)
            .fold(call.process.clone(), |process, to| process.in_directory(to))
    };
    call.analysis.spend(options.given.len() * options.operands.len()).then_some(())?;
    call.option_files(&options);
    if let Some(compressor) = options.value("-I") {
        call.shell(compressor, &call.process.with_stdin(None));
    }
    let archive = options.value("-f").unwrap_or("-");
    if !options.has(Role::Pack) {
        call.read(archive);
        if options.has(Role::Unpack) && !options.has("-O") {
            call.analysis.write(&directory_at(usize::MAX), ".", Change::Directory);
        }
        return None;
    }
    let (one_file_system, follows_links) =
        (options.has("--one-file-system"), options.has("-h --dereference"));
    let walk = Walk { one_file_system, follows_links, ..packing(options.values("--exclude")) };
    for (position, member) in options.operands.iter().enumerate() {
        let process = directory_at(position);
        match options.has("--no-recursion") {
            true => call.analysis.read(&process, member),
            false => {
                call.analysis.walk(&process, member, &walk, follows_links);
                call.analysis.note_copy(&process, member);
            }
        }
        if options.has("--remove-files") {
            call.analysis.delete(&process, member, Removing::Move);
        }
    }
    call.write(archive, Change::unknown());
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

fn zip(call: &mut Invocation<'_, '_>) -> Output {
    let mut lists = call.arguments.splitn(2, |word| word == "-x" || word == "--exclude");
    let options = Options::anywhere(
        spec(&[(Role::Recursive, "-r|-R|--recurse-paths")], "-m|--move -P= -b= -n= -t= -i="),
        lists.next()?,
    );
    let excluded = lists.next().unwrap_or_default().iter().map(String::as_str);
    let walk = Walk { follows_links: !options.has("-y --symlinks"), ..packing(excluded) };
    let (archive, members) = options.operands.split_first()?;
    for member in members {
        if options.has(Role::Recursive) {
            call.walk(member, &walk);
            call.analysis.note_copy(call.process, member);
        } else {
            call.read(member)
        }
        if options.has("-m") {
            call.delete(member, Removing::Move);
        }
    }
    call.write(archive, Change::unknown());
    None
}

fn unzip(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere(spec(&[(Role::Dry, "-l|-t|-p|-v|-Z|-c")], "-d= -P="), call.arguments);
    call.read(options.operands.first()?);
    if !options.has(Role::Dry) {
        call.write(options.value("-d").unwrap_or("."), Change::Directory);
    }
    None
}

fn seven_zip(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere("-o? -p? -m? -t? -x?", call.arguments);
    match options.operands[..] {
        ["a" | "u", archive, ref members @ ..] => pack(call, members, archive),
        ["x" | "e", ..] => call.write(options.value("-o").unwrap_or("."), Change::Directory),
        _ => {}
    }
    None
}

fn squash(call: &mut Invocation<'_, '_>) -> Output {
    let operands: Vec<_> =
        call.arguments.iter().map(String::as_str).take_while(|word| !word.starts_with('-')).collect();
    let (archive, members) = operands.split_last()?;
    pack(call, members, archive);
    None
}

fn pack(call: &mut Invocation<'_, '_>, members: &[&str], archive: &str) {
    for member in members {
        call.walk(member, &Walk::reading());
        call.analysis.note_copy(call.process, member);
    }
    call.write(archive, Change::unknown());
}

fn packing<'g>(excluded: impl Iterator<Item = &'g str>) -> Walk {
    let pruned: Vec<_> = excluded.map(text::show).collect();
    Walk { reads: Some(Filter { exclude: pruned.clone(), ..Filter::default() }), pruned, ..Walk::default() }
}
