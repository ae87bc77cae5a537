//! Programs that are told how many processes or threads to use.

use super::spec::{Role, Spec, spec};
use super::{Invocation, Options};
use crate::model::effect::Kind;
use crate::model::table::rows;
use crate::model::text;

const TABLE: &[(&str, Spec)] = &[
    (
        "make gmake",
        spec(
            &[(Role::Width, "-j|--jobs?"), (Role::Dry, "-n|--dry-run|--just-print|-q|-v|-h")],
            "-C= -f= -I= -o= -W= -l?",
        ),
    ),
    ("cmake ctest", spec(&[(Role::Width, "-j|--parallel?"), (Role::Dry, "-E|-N")], "-D= -G= -S= -B=")),
    (
        "ninja cargo scons meson bazel spack dune",
        spec(&[(Role::Width, "-j|--jobs="), (Role::Dry, "-n|--dry-run")], "-C= -f= -p= -t="),
    ),
    (
        "pytest py.test",
        spec(&[(Role::Width, "-n|--numprocesses="), (Role::Dry, "--collect-only|--co")], "-k= -m= -p="),
    ),
    (
        "snakemake",
        spec(
            &[
                (Role::Width, "-c|--cores|-j|--jobs?"),
                (Role::Dry, "-n|--dry-run|--dryrun|-e|--executor|--profile|--cluster|--slurm"),
            ],
            "-s=",
        ),
    ),
    ("pigz pbzip2", spec(&[(Role::Width, "-p|--processes=")], "")),
    ("xz zstd", spec(&[(Role::Width, "-T|--threads=")], "")),
    ("sort", spec(&[(Role::Width, "--parallel=")], "-k= -t=")),
];

pub(super) fn note_parallelism(call: &mut Invocation<'_, '_>) {
    let Some((_, spec)) = rows!(TABLE, call.name).next() else { return };
    let flags = call.is("make gmake").then(|| call.analysis.exported(call.process, "MAKEFLAGS")).flatten();
    let inherited = flags.iter().flat_map(|flags| flags.split_whitespace()).map(str::to_owned);
    // What follows `--` goes to the build tool underneath, where it means the same.
    let arguments: Vec<_> =
        inherited.chain(call.arguments.iter().filter(|word| *word != "--").cloned()).collect();
    let options = Options::anywhere(*spec, &arguments);
    let Some(given) =
        options.given.iter().rfind(|given| given.is(Role::Width)).filter(|_| !options.has(Role::Dry))
    else {
        return;
    };
    let next = options.operands.get(given.position).copied();
    let value = given.value.or(next.filter(|next| parallelism(next).is_some() || !text::is_known(next)));
    if let Some(width) = value.map_or(Some(None), parallelism) {
        call.analysis.emit(Kind::Parallel(width));
    }
}

/// A number of processes: `Some(None)` is all cores or no limit, and `None` is unknown.
pub fn parallelism(value: &str) -> Option<Option<u64>> {
    if value.contains(&text::all_cores())
        || text::is_among("0 auto all logical", value)
        || value.starts_with('+')
        || value.ends_with("00%")
    {
        return Some(None);
    }
    value.parse().ok().map(Some)
}
