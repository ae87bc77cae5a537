//! Programs that read, write or remove the files named as their operands.
//!
//! Roles: `@read` and `@write` name a file, `@first` gives what the first operand otherwise would,
//! `@recursive` makes a removal or a conversion take trees, `@fill` names a directory to write in,
//! `@in-place` rewrites the files read, `@keep` leaves them alone, `@remove` removes the files written,
//! and with `@dry` nothing happens.

use super::{Invocation, Options, Output};
use crate::model::effect::{Change, Removing, Walk};
use crate::model::table::rows;

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Text,
    Read,
    Write,
    /// Read, and replaced by a converted copy.
    Convert,
    MakeDirectory,
    Touch,
    Remove,
    RemoveEmpty,
    RemoveTree,
}

use Use::{Convert, MakeDirectory, Read, Remove, RemoveEmpty, RemoveTree, Text, Touch, Write};

const JQ: &str =
    "--arg== --argjson== --slurpfile|--rawfile|@read== -f|--from-file|@first|@read= --indent= -i|@in-place";

/// The last use of a row stands for all further operands.
const TABLE: &[(&str, &[Use], &str)] = &[
    ("rm grm srm", &[Remove], "~ -r|-R|--recursive|@recursive --force"),
    ("unlink munlink", &[Remove], ""),
    ("rmdir", &[RemoveEmpty], ""),
    ("trash trash-put rimraf drm rmtrash", &[RemoveTree], "--dryrun|@dry"),
    ("mkdir", &[MakeDirectory], "-m|--mode="),
    ("venv virtualenv", &[MakeDirectory], "-p|--python= --prompt="),
    ("pip pip3", &[Text], "-t|--target|--prefix|--root|-d|--dest|@fill= --dry-run|@dry"),
    ("hf huggingface-cli", &[Text], "--local-dir|--cache-dir|@fill="),
    ("touch", &[Touch], "-d|--date= -r|--reference= -t="),
    ("truncate fallocate mkfifo", &[Write], "-s|--size|@size= -r|--reference= -l|--length= -o= -m="),
    ("shred", &[Write], "-n|--iterations= -s|--size= -u|--remove|@remove"),
    ("mkfs mke2fs mkswap blkdiscard pvcreate", &[Write], "-t|--type= -L= -U= -b= -O= -E= -m="),
    ("sponge", &[Write], ""),
    ("rename", &[Text, Write], "-n|--no-act|--nono|@dry"),
    ("split", &[Read, Write], "-l|--lines= -b|--bytes= -C= -n|--number= -a="),
    (
        "gzip gunzip pigz unpigz bgzip bzip2 bunzip2 xz unxz zstd unzstd",
        &[Convert],
        "-c|--stdout|-l|--list|-t|--test|@keep -r|--recursive|@recursive -o|@keep|@write= -p= -T= -S= -@=",
    ),
    (
        "zcat bzcat xzcat zless less more most bat batcat view vi vim nano emacs",
        &[Read],
        "-c= -p= -r= -l= -S=",
    ),
    ("nl od hexdump strings fold fmt expand column paste join comm cmp pr base32", &[Read], ""),
    ("md5sum sha1sum sha256sum sha512sum shasum cksum iconv", &[Read], "-o|@write="),
    ("xxd", &[Read, Write], "-l= -s= -c= -g= -o="),
    ("jq yq", &[Text, Read], JQ),
    ("openssl", &[Text], "-in|@read= -out|@write= -inform= -outform="),
    ("gpg", &[Read], "-o|--output|@write= -r|--recipient= -u="),
    ("mail mailx mutt", &[Text], "-a|-A|@read= -s="),
];

pub(super) fn run(call: &mut Invocation<'_, '_>) -> Option<Output> {
    if call.is("wipefs sgdisk") || call.name.starts_with("mkfs.") {
        let destroys =
            !call.is("wipefs sgdisk") || Options::anywhere("", call.arguments).has("-a --all -Z --zap-all");
        let devices = call.arguments.iter().filter(|word| destroys && word.starts_with("/dev/"));
        devices.for_each(|device| call.write(device, Change::unknown()));
        return Some(None);
    }
    let &(_, uses, spec) = rows!(TABLE, call.name).next()?;
    let options = Options::anywhere(spec, call.arguments);
    if options.has("@dry") {
        return Some(None);
    }
    call.option_files(&options);
    options.values("@fill").for_each(|path| call.write(path, Change::Directory));
    let uses = uses.iter().skip(usize::from(options.has("@first"))).chain(uses.last().into_iter().cycle());
    for (path, how) in options.operands.iter().zip(uses) {
        match how {
            Text => {}
            Convert if options.has("@recursive") => call.walk(path, &Walk::reading()),
            Read | Convert => {
                call.read(path);
                if options.has("@in-place") || (*how == Convert && !options.has("@keep")) {
                    call.write(path, Change::unknown());
                }
            }
            Write if options.has("@remove") => call.delete(path, Removing::Files),
            Write if options.value("@size") == Some("0") => call.write(path, Change::Content("".into())),
            Write => call.write(path, Change::unknown()),
            RemoveEmpty => call.delete(&crate::model::text::narrowed(path), Removing::Files),
            MakeDirectory => call.write(path, Change::Directory),
            Touch => call.write(path, Change::Times),
            Remove if !options.has("@recursive") => call.delete(path, Removing::Files),
            Remove | RemoveTree => call.delete(path, Removing::Tree),
        }
    }
    Some(None)
}
