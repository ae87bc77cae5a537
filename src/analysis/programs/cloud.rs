//! Programs that copy trees to and from object stores and backups.
//!
//! Only local paths are in sight: what stands before a colon is no host.
//! Roles: `@recursive`, `@depth`, `@mirror` removes what the source lacks, and with `@dry` nothing changes.

use super::{Invocation, Options, Output};
use crate::model::effect::{Change, Removing, Walk};
use crate::model::table::rows;
use crate::model::text;

#[derive(Clone, Copy, PartialEq)]
enum Does {
    /// Walks every path.
    Walk,
    List,
    /// Copies files, or trees if it is told to recurse.
    CopyFiles,
    CopyTree,
    Mirror,
    Move,
    Remove,
}

use super::spec::{Role, Spec, plain, spec};
use Does::{CopyFiles, CopyTree, List, Mirror, Move, Remove};

const RCLONE: Spec = spec(
    &[(Role::Dry, "-n|--dry-run"), (Role::Recursive, "-R|--recursive"), (Role::Depth, "--max-depth=")],
    "--exclude= --include= --filter= --transfers= --checkers= --config=",
);
const AWS: Spec = spec(
    &[(Role::Dry, "--dryrun"), (Role::Recursive, "--recursive"), (Role::Mirror, "--delete")],
    "--exclude= --include= --profile= --region= --endpoint-url= --storage-class= --acl=",
);
const GOOGLE: Spec = spec(
    &[
        (Role::Recursive, "-r|-R|--recursive"),
        (Role::Mirror, "-d|--delete-unmatched-destination-objects"),
        (Role::Dry, "--dry-run"),
    ],
    "-x= -o=",
);
const BACKUP: &str = "-r|--repo= -e|--exclude= --exclude-file= --tag= -p|--password-file= -C|--compression=";

/// Programs, their options, the words before the verb, and what each verb does.
type Row = (&'static str, Spec<'static>, &'static str, &'static [(&'static str, Does)]);

const TABLE: &[Row] = &[
    (
        "rclone",
        RCLONE,
        "",
        &[
            ("check size ls lsl tree ncdu md5sum", Does::Walk),
            ("lsf lsd lsjson", List),
            ("copy copyto", CopyTree),
            ("sync", Mirror),
            ("move moveto", Move),
            ("purge delete", Remove),
        ],
    ),
    ("aws", AWS, "s3", &[("cp", CopyFiles), ("sync", CopyTree), ("mv", Move)]),
    ("gsutil gcloud", GOOGLE, "storage", &[("cp rsync", CopyFiles), ("mv", Move)]),
    ("restic borg", plain(BACKUP), "", &[("backup create", Does::Walk)]),
    ("gio", plain(""), "", &[("trash", Remove)]),
];

pub(super) fn run(call: &mut Invocation<'_, '_>) -> Option<Output> {
    let &(_, spec, group, verbs) = rows!(TABLE, call.name).next()?;
    let options = Options::anywhere(spec, call.arguments);
    let (verb, paths) = options.operands.strip_prefix(&[group]).unwrap_or(&options.operands).split_first()?;
    let &(_, does) = verbs.iter().find(|row| text::is_among(row.0, verb))?;
    let (sources, destination) = match (does, paths) {
        (CopyFiles | CopyTree | Mirror | Move, [sources @ .., last]) => (sources, Some(last)),
        _ => (paths, None),
    };
    let walk =
        Walk { depth: options.value(Role::Depth).and_then(|depth| depth.parse().ok()), ..Walk::reading() };
    let is_local = |path: &&&str| !path.contains(':');
    for source in sources.iter().filter(is_local) {
        match does {
            Remove => {}
            List | CopyFiles if !options.has(Role::Recursive) => call.read(source),
            _ => call.walk(source, &walk),
        }
        if matches!(does, Move | Remove) && !options.has(Role::Dry) {
            call.delete(source, if does == Move { Removing::Move } else { Removing::Tree });
        }
    }
    if let Some(destination) = destination.filter(is_local).filter(|_| !options.has(Role::Dry)) {
        if does == Mirror || options.has(Role::Mirror) {
            call.delete(destination, Removing::Tree);
        }
        call.write(destination, if does == CopyFiles { Change::unknown() } else { Change::Directory });
    }
    Some(None)
}
