//! Programs that walk trees.

use super::repeaters::substituted;
use super::rounds::in_rounds;
use super::{Invocation, Options, Output, filters, find};
use crate::analysis::shell;
use crate::host::machine::Entry;
use crate::model::effect::{Change, Filter, Permissions, Walk};
use crate::model::table::rows;
use crate::model::{path, text};

#[derive(Clone, Copy, PartialEq)]
enum Does {
    Measure,
    List,
    /// Prints the paths that match a pattern.
    Find,
    Search,
    /// Searches, but not in hidden files unless asked to.
    SearchVisible,
    ReadAll,
    SetPermissions,
}

/// Whether it walks without being asked to.
#[derive(Clone, Copy, PartialEq)]
enum Walks {
    Always,
    OnRequest,
}

use super::spec::{Role, Spec, spec};
use crate::model::selection::Selection;
use Does::{Find, List, Measure, ReadAll, Search, SearchVisible, SetPermissions};
use Walks::{Always, OnRequest};

const DU: Spec = spec(
    &[
        (Role::OneFileSystem, "-x|--one-file-system"),
        (Role::Prune, "--exclude="),
        (Role::Follows, "-L|--dereference"),
    ],
    "~ -d|--max-depth= -B|--block-size= -t|--threshold= -X|--exclude-from= --time-style= --time? \
    --files0-from=",
);
const NCDU: Spec = spec(
    &[
        (Role::OneFileSystem, "-x|--one-file-system"),
        (Role::Prune, "--exclude="),
        (Role::Writes, "-o|-O="),
        (Role::Follows, "-L|--follow-symlinks"),
        (Role::Dry, "-f= -h|-v|-V"),
    ],
    "-X|--exclude-from= -t|--threads= --color=",
);
const GDU: Spec = spec(
    &[
        (Role::OneFileSystem, "-x|--no-cross"),
        (Role::Prune, "-i|--ignore-dirs="),
        (Role::Writes, "-o|--output-file= -l|--log-file="),
        (Role::Dry, "-f|--input-file= -d|--show-disks -v"),
    ],
    "-I|--ignore-dirs-pattern= -X|--ignore-from= -m|--max-cores= -t|--top= --config-file=",
);
const DUST: Spec = spec(
    &[
        (Role::OneFileSystem, "-x|--limit-filesystem"),
        (Role::Prune, "-X|--ignore-directory="),
        (Role::Dry, "-h|-V"),
    ],
    "-d|--depth= -n|--number-of-lines= -o|--output-format= -z|--min-size= -e|--filter= -v|--invert-filter= \
    -w|--terminal-width= -T|--threads=",
);
const DUC: Spec = spec(
    &[(Role::OneFileSystem, "-x|--one-file-system"), (Role::Prune, "-e|--exclude="), (Role::Dry, "-h")],
    "-d|--database= -m|--max-depth= --fs-exclude= --fs-include=",
);
const TREE: Spec = spec(
    &[
        (Role::Depth, "-L="),
        (Role::Follows, "-l"),
        (Role::OneFileSystem, "-x"),
        (Role::Prune, "-I="),
        (Role::Writes, "-o="),
        (Role::Dry, "--fromfile|--fromtabfile"),
    ],
    "-P= -H= -T= --filelimit= --charset= --sort= --timefmt= --gitfile= --infofile= --hintro= --houtro=",
);
const LS: Spec = spec(
    &[
        (Role::Recursive, "-R|--recursive"),
        (Role::Flat, "-d|--directory"),
        (Role::Follows, "-L|--dereference"),
    ],
    "-I|--ignore= -w|--width= -T|--tabsize= --hide= --sort= --block-size= --format= --indicator-style= \
    --quoting-style= --time= --time-style=",
);
const GREP: Spec = spec(
    &[
        (Role::Recursive, "-r|--recursive -R|--dereference-recursive"),
        (Role::Follows, "-R|--dereference-recursive"),
        (Role::FirstOperand, "-e|--regexp= -f|--file="),
        (Role::Reads, "-f|--file="),
        (Role::Include, "--include="),
        (Role::Exclude, "--exclude="),
        (Role::Prune, "--exclude-dir="),
        (Role::Depth, "--depth="),
    ],
    "--exclude-from= -d|--directories= -D|--devices= -m|--max-count= -A|--after-context= \
    -B|--before-context= -C|--context= --label= --binary-files= --group-separator=",
);
const RG: Spec = spec(
    &[
        (Role::FirstOperand, "-e|--regexp= -f|--file= --files"),
        (Role::Reads, "-f|--file="),
        (Role::NamesOnly, "--files"),
        (Role::Include, "-g|--glob|--iglob="),
        (Role::FileType, "-t|--type="),
        (Role::Depth, "-d|--max-depth|--maxdepth|--depth="),
        (Role::Hidden, "-.|--hidden"),
        (Role::Follows, "-L|--follow"),
        (Role::OneFileSystem, "--one-file-system"),
        (Role::Dry, "--type-list|-V|-h|--pcre2-version --generate="),
    ],
    "-T|--type-not= --type-add= --type-clear= -m|--max-count= -A|--after-context= -B|--before-context= \
    -C|--context= -j|--threads= -M|--max-columns= -r|--replace= -E|--encoding= --color= --colors= --sort= \
    --sortr= --max-filesize= --pre= --pre-glob= --ignore-file= --engine= --dfa-size-limit= \
    --regex-size-limit= --context-separator= --field-context-separator= --field-match-separator= \
    --path-separator= --hostname-bin= --hyperlink-format=",
);
const AG: Spec = spec(
    &[
        (Role::FirstOperand, "-g|--filename-pattern="),
        (Role::NamesOnly, "-g|--filename-pattern="),
        (Role::Filter, "-g|--filename-pattern="),
        (Role::Flat, "-n|--norecurse"),
        (Role::Depth, "--depth="),
        (Role::Hidden, "--hidden -u|--unrestricted"),
        (Role::OneFileSystem, "--one-device"),
        (Role::Follows, "-f|--follow"),
        (Role::Prune, "--ignore|--ignore-dir="),
        (Role::Dry, "--list-file-types|-V|-h"),
    ],
    "-A= -B= -C= -G|--file-search-regex= -m|--max-count= -p|--path-to-ignore= -W|--width= --workers= --pager= \
    --color-line-number= --color-match= --color-path=",
);
const ACK: Spec = spec(
    &[
        (Role::FirstOperand, "-f --match="),
        (Role::NamesOnly, "-f -g"),
        (Role::Follows, "--follow"),
        (Role::Filter, "-g -t|--type="),
        (Role::Flat, "-n|--no-recurse -x --files-from="),
        (Role::Prune, "--ignore-dir|--ignore-directory="),
        (Role::Dry, "--help-types|--man|--dump|--create-ackrc"),
    ],
    "-A|--after-context= -B|--before-context= -C= -T= -m|--max-count= --output= --pager= --ignore-file= \
    --range-start= --range-end= --type-set= --type-add= --type-del= --ackrc= --color-filename= \
    --color-match= --color-colno= --color-lineno=",
);
const FD: Spec = spec(
    &[
        (Role::Depth, "-d|--max-depth|--maxdepth|--exact-depth="),
        (
            Role::Filter,
            "-e|--extension= -S|--size= --changed-within|--changed-before|--newer|--older= --and=",
        ),
        (Role::Prune, "-E|--exclude="),
        (Role::Start, "--search-path="),
        (Role::Follows, "-L|--follow"),
        (Role::Directory, "-C|--base-directory="),
        (Role::OneFileSystem, "--one-file-system|--xdev|--mount"),
        (Role::Dry, "-V|-h"),
    ],
    "--min-depth= -t|--type= -o|--owner= -j|--threads= -c|--color= --max-results= --format= --batch-size= \
    --ignore-file= --ignore-contain= --path-separator=",
);
/// The options with which a search prints the names of files.
const NAMES_ONLY: (&str, Role) = ("-l -L --files-with-matches --files-without-match", Role::NamesOnly);
const CHMOD: Spec = spec(
    &[
        (Role::Recursive, "-R|--recursive"),
        (Role::FirstOperand, "--reference= -w|-x|-r"),
        (Role::Follows, "-L"),
    ],
    "~ --from=",
);

const TABLE: &[(&str, Does, Walks, Spec)] = &[
    ("du", Measure, Always, DU),
    ("ncdu", Measure, Always, NCDU),
    ("gdu", Measure, Always, GDU),
    ("dust", Measure, Always, DUST),
    ("duc", Measure, Always, DUC),
    (
        "dua diskus pdu",
        Measure,
        Always,
        spec(&[(Role::Dry, "-h|-V")], "-t|-j|--threads= -f|--format= -d|--max-depth= -i|--ignore-dirs="),
    ),
    (
        "fpart",
        Measure,
        Always,
        spec(&[(Role::Dry, "-i= -h|-V")], "-n= -f= -s= -o= -d= -x= -X= -y= -Y= -w= -W= -p= -q= -r="),
    ),
    ("tree", Measure, Always, TREE),
    ("ls gls dir vdir", List, OnRequest, LS),
    (
        "eza exa lsd",
        List,
        OnRequest,
        spec(
            &[(Role::Recursive, "-R|--recurse|--recursive|-T|--tree"), (Role::Depth, "-L|--level|--depth=")],
            "-I= -s=",
        ),
    ),
    ("getfacl lsattr getfattr", Measure, OnRequest, spec(&[(Role::Recursive, "-R|--recursive")], "-n= -m=")),
    ("fd fdfind", Find, Always, FD),
    ("grep egrep fgrep zgrep ggrep ugrep", Search, OnRequest, GREP),
    ("rgrep ug", Search, Always, GREP),
    ("ack ack-grep", Search, Always, ACK),
    ("rg", SearchVisible, Always, RG),
    ("ag", SearchVisible, Always, AG),
    (
        "diff",
        ReadAll,
        OnRequest,
        spec(
            &[
                (Role::Recursive, "-r|--recursive"),
                (Role::Exclude, "-x|--exclude="),
                (Role::Prune, "-x|--exclude="),
            ],
            "-X|--exclude-from= -I|--ignore-matching-lines= -U= -C= -W|--width= -L|--label=",
        ),
    ),
    (
        "fdupes jdupes md5deep sha256deep hashdeep clamscan ctags",
        ReadAll,
        OnRequest,
        spec(&[(Role::Recursive, "-r|-R|--recurse|--recursive")], ""),
    ),
    (
        "updatedb",
        Measure,
        OnRequest,
        spec(
            &[
                (Role::Start, "-U|--database-root="),
                (Role::Recursive, "-U|--database-root="),
                (Role::Writes, "-o|--output="),
            ],
            "-l=",
        ),
    ),
    (
        "inotifywait inotifywatch",
        Measure,
        OnRequest,
        spec(&[(Role::Recursive, "-r|--recursive")], "-e|--event= -t|--timeout= --format="),
    ),
    (
        "cloc tokei scc rdfind compileall",
        Measure,
        Always,
        spec(&[(Role::Prune, "--exclude-dir|--exclude=")], ""),
    ),
    ("chmod chown chgrp chattr", SetPermissions, OnRequest, CHMOD),
    (
        "setfacl nfs4_setfacl",
        SetPermissions,
        OnRequest,
        spec(
            &[
                (Role::Recursive, "-R|--recursive"),
                (Role::FirstOperand, "-m|-x|-M|-X|-a|--modify|--set= -b|-k"),
            ],
            "",
        ),
    ),
];

pub(super) fn options_of(name: &str) -> Option<Spec<'static>> {
    rows!(TABLE, name).next().map(|row| row.3)
}

pub(super) fn run(call: &mut Invocation<'_, '_>) -> Option<Output> {
    if call.is("lsof") {
        let directory = call.arguments.iter().skip_while(|word| *word != "+D").nth(1)?;
        call.walk(directory, &Walk::default());
    }
    let &(_, does, walks, spec) = rows!(TABLE, call.name).next()?;
    let is_exec = |word: &String| does == Find && text::is_among("-x --exec -X --exec-batch", word);
    let (own, command) =
        call.arguments.split_at(call.arguments.iter().position(is_exec).unwrap_or(call.arguments.len()));
    let mut options = Options::anywhere(spec, own);
    match (call.name, options.operands.first().copied()) {
        ("duc", Some("index")) | ("dua", Some("i" | "interactive" | "a" | "aggregate")) => {
            _ = options.operands.remove(0)
        }
        // Its other commands read the index.
        ("duc", _) => return Some(None),
        _ => {}
    }
    let moved = options.value(Role::Directory).map(|base| call.process.in_directory(base));
    let call =
        &mut Invocation { analysis: call.analysis, process: moved.as_ref().unwrap_or(call.process), ..*call };
    let has_first =
        matches!(does, Find | Search | SearchVisible | SetPermissions) && !options.has(Role::FirstOperand);
    let (first, paths) = options.operands.split_at(usize::from(has_first).min(options.operands.len()));
    let mut paths: Vec<&str> = paths.iter().copied().chain(options.values(Role::Start)).collect();
    let asked = options.has(Role::Recursive) || options.value("--directories") == Some("recurse");
    let recursive = (walks == Always || asked) && !options.has(Role::Flat);
    let searches = matches!(does, Search | SearchVisible);
    let piped = searches
        && paths.is_empty()
        && !asked
        && !options.has(Role::NamesOnly)
        && call.process.stdin.is_some();
    call.option_files(&options);
    if options.has((Role::Dry, "--help --version")) {
        return Some(None);
    }
    if searches && (piped || !recursive) {
        let input = call.input(&paths);
        if options.has("-c") && paths == ["/proc/cpuinfo"] {
            return Some(Some(text::all_cores()));
        }
        if options.has(NAMES_ONLY) && !paths.is_empty() {
            let some =
                |path: &&str| if text::is_known(path) { text::NAME.into() } else { text::narrowed(path) };
            return Some(Some(paths.iter().map(|path| some(path) + "\n").collect()));
        }
        return Some(filters::grep(&input, first.first().copied().or(options.value("-e")), &options));
    }
    if paths.is_empty() && does != SetPermissions {
        paths.push(".");
    }
    let walk = walk(call, does, &options);
    for path in &paths {
        if recursive {
            // Unlike the rest, `du` does not follow a link that it is given.
            call.analysis.walk(
                call.process,
                path,
                &walk,
                !call.is("du") || options.has((Role::Follows, "-H -D")),
            );
        } else if does == ReadAll {
            call.read(path);
        }
        if does == SetPermissions {
            call.write(path, Change::Permissions(Permissions { recursive, ..permissions(call, first) }));
        }
    }
    let results = |filtered| {
        paths.iter().map(move |path| find::results(path, walk.depth, filtered, &Selection::default()))
    };
    Some(match does {
        List if !recursive && !options.has("-l -s -i -o -g") => {
            Some(list(call, &paths, options.has(Role::Flat)))
        }
        Measure if call.is("du") && options.has("-s --summarize") => {
            Some(paths.iter().map(|path| format!("{}\t{path}\n", text::NAME)).collect())
        }
        List if !recursive && !options.has("-s -i -o -g") => {
            let details = format!("{} ", text::NAME).repeat(8);
            Some(
                list(call, &paths, options.has(Role::Flat))
                    .lines()
                    .flat_map(|name| [&details, name, "\n"])
                    .collect(),
            )
        }
        Find => {
            let filtered =
                first.iter().any(|pattern| !matches!(*pattern, "" | "." | ".*")) || options.has(Role::Filter);
            execute(call, &results(filtered).collect::<Vec<_>>(), command)
        }
        _ if searches && options.has(NAMES_ONLY) => Some(
            results(
                !options.has(Role::NamesOnly) || options.has((Role::Include, (Role::FileType, Role::Filter))),
            )
            .map(|path| path + "\n")
            .collect(),
        ),
        _ => None,
    })
}

fn walk(call: &mut Invocation<'_, '_>, does: Does, options: &Options<'_>) -> Walk {
    let given = options.values(Role::Include).flat_map(|glob| shell::alternatives(call.analysis, glob));
    let typed = options.values(Role::FileType).map(|kind| format!("*.{kind}"));
    let globs = given.map(|glob| text::show(&glob)).chain(typed);
    let shows_hidden =
        options.has(Role::Hidden) || options.given.iter().filter(|given| given.is("-u")).count() > 1;
    let mut filter = Filter::from_globs(globs, does == SearchVisible && !shows_hidden);
    let pruned = options.values(Role::Prune).map(text::show).chain(filter.exclude.iter().cloned()).collect();
    filter.exclude.extend(options.values(Role::Exclude).map(text::show));
    let reads = matches!(does, Search | SearchVisible | ReadAll) && !options.has(Role::NamesOnly);
    Walk {
        depth: options.value(Role::Depth).map(|depth| depth.parse().unwrap_or(1).max(1)),
        one_file_system: options.has(Role::OneFileSystem),
        follows_links: options.has(Role::Follows),
        pruned,
        reads: reads.then_some(filter),
    }
}

/// What `chmod` or `chown` changes. A mode such as `-x` looks like an option.
fn permissions(call: &Invocation<'_, '_>, first: &[&str]) -> Permissions {
    let is_mode = |word: &&str| word.strip_prefix('-').is_some_and(|rest| rest.starts_with(['r', 'w', 'x']));
    let given = first.iter().copied().chain(call.arguments.iter().map(String::as_str).filter(is_mode)).next();
    match (call.name, given) {
        ("chmod", Some(mode)) => Permissions::of_mode(mode),
        ("chown", Some(owner)) => {
            let name = owner.split([':', '.']).next().unwrap_or_default();
            let user = call.analysis.scalar(&Default::default(), "USER");
            // A number may be the user's own, unless it is root's.
            let is_named = name == "0" || (text::is_known(name) && name.contains(char::is_alphabetic));
            let gives_away = is_named && user.as_deref() != Some(name);
            Permissions { changes_owner: !name.is_empty(), gives_away, ..Permissions::default() }
        }
        ("setfacl", _) if call.arguments.iter().flat_map(|word| word.split(',')).any(lets_all_write) => {
            Permissions { added: Permissions::ALL_WRITE, ..Permissions::default() }
        }
        _ => Permissions { is_unknown: call.is("chmod setfacl"), ..Permissions::default() },
    }
}

/// Whether an entry of an access list is like `o::rwx` or `d:other:rw`.
fn lets_all_write(entry: &str) -> bool {
    let (whom, rights) = entry.trim_start_matches("d:").split_once(':').unwrap_or_default();
    text::is_among("o other", whom) && rights.contains('w')
}

/// What `ls` prints: the names in a directory, or else the operand itself.
fn list(call: &mut Invocation<'_, '_>, paths: &[&str], flat: bool) -> String {
    let mut line = |path: &str| {
        let itself = flat || path.contains(text::is_wildcard) || path::looks_like_file(path);
        let is_file =
            call.process.captured && call.analysis.entry_at(call.process, path) == Some(Entry::File);
        if itself || is_file {
            return format!("{path}\n");
        }
        let all = String::from(text::STAR);
        call.analysis.note_matches(call.process, &all, &path::inside(path, &all));
        all + "\n"
    };
    paths.iter().map(|path| line(path)).collect()
}

/// Runs fd's `-x` command on its results, or prints them.
fn execute(call: &mut Invocation<'_, '_>, results: &[String], command: &[String]) -> Output {
    let Some((_, command)) = command.split_first() else { return Some(results.join("\n") + "\n") };
    let mut command = command.split(|word| word == ";").next()?.to_vec();
    command.extend((!command.iter().any(|word| word.contains('{'))).then(|| "{}".to_owned()));
    in_rounds(call, results.chunks(1), |call, result| {
        let argv = substituted(call, &command, "{}", &result[0]);
        call.run(&argv, call.process)
    })
}
