//! Programs that walk trees.
//!
//! Roles: `@recursive` and `@flat` switch the walk on and off, `@depth` bounds it, `@xdev` keeps it on
//! one file system, `@prune` names directories to skip, and `@include`, `@exclude` and `@hidden`
//! choose the files that are read. `@first` gives what the first operand otherwise would.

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

use crate::model::selection::Selection;
use Does::{Find, List, Measure, ReadAll, Search, SearchVisible, SetPermissions};
use Walks::{Always, OnRequest};

const DU: &str = "~ -x|--one-file-system|@xdev --exclude|@prune= -d|--max-depth= -B|--block-size= -t|--threshold= \
    -X|--exclude-from= --time-style= -o= -n=";
const LS: &str =
    "-R|--recursive|@recursive -d|--directory|@flat -I|--ignore= -w|--width= -T|--tabsize= --hide= --sort=";
const GREP: &str = "-r|-R|--recursive|--dereference-recursive|@recursive -e|--regexp|@first= -f|--file|@first|@read= \
    --include|@include= --exclude|@exclude= --exclude-dir|@prune= --exclude-from= -d|--directories= -D|--devices= \
    -m|--max-count= -A|--after-context= -B|--before-context= -C|--context= --label= --binary-files= --depth|@depth=";
const RG: &str = "-e|--regexp|@first= -f|--file|@first|@read= --files|@first|@names -g|--glob|--iglob|@include= \
    -t|--type|@type= -T|--type-not= --type-add= -d|--max-depth|--maxdepth|--depth|@depth= -.|--hidden|@hidden \
    --one-file-system|@xdev -m|--max-count= -A|--after-context= -B|--before-context= -C|--context= -j|--threads= \
    -M|--max-columns= -r|--replace= -E|--encoding= --color= --colors= --sort= --sortr= --max-filesize= --pre= \
    --ignore-file= --engine= --ignore|--ignore-dir|@prune= -G= --type-list|-V|-h|@dry";
const FD: &str = "-d|--max-depth|--maxdepth|--exact-depth|@depth= --min-depth= -e|--extension|@filter= -t|--type= \
    -E|--exclude|@prune= -S|--size|@filter= --changed-within|--changed-before|--newer|--older|@filter= -o|--owner= \
    -j|--threads= -c|--color= --max-results= --search-path|--base-directory|@start= --one-file-system|--xdev|--mount|@xdev";
/// The options with which a search prints the names of files.
const NAMES_ONLY: &str = "-l -L --files-with-matches --files-without-match @names";
const CHMOD: &str = "~ -R|--recursive|@recursive --reference|@first= --from= -w|-x|-r|@first";

const TABLE: &[(&str, Does, Walks, &str)] = &[
    ("du gdu ncdu dust dua diskus duc dwalk pdu", Measure, Always, DU),
    (
        "tree",
        Measure,
        Always,
        "-L|@depth= -x|@xdev -I|@prune= -P= -o|@write= -H= --filelimit= --charset= --sort=",
    ),
    ("ls gls dir vdir", List, OnRequest, LS),
    (
        "eza exa lsd",
        List,
        OnRequest,
        "-R|--recurse|--recursive|-T|--tree|@recursive -L|--level|--depth|@depth= -I= -s=",
    ),
    ("getfacl lsattr getfattr", Measure, OnRequest, "-R|--recursive|@recursive -n= -m="),
    ("fd fdfind", Find, Always, FD),
    ("grep egrep fgrep zgrep ggrep ugrep", Search, OnRequest, GREP),
    ("rgrep ack ug", Search, Always, GREP),
    ("rg ag", SearchVisible, Always, RG),
    (
        "diff",
        ReadAll,
        OnRequest,
        "-r|--recursive|@recursive -x|--exclude|@exclude|@prune= -X= -I= -U= -C= -W= -L|--label=",
    ),
    (
        "fdupes jdupes md5deep sha256deep hashdeep clamscan ctags",
        ReadAll,
        OnRequest,
        "-r|-R|--recurse|--recursive|@recursive",
    ),
    ("updatedb", Measure, OnRequest, "-U|--database-root|@start|@recursive= -o|--output|@write= -l="),
    (
        "inotifywait inotifywatch",
        Measure,
        OnRequest,
        "-r|--recursive|@recursive -e|--event= -t|--timeout= --format=",
    ),
    ("cloc tokei scc rdfind compileall", Measure, Always, "--exclude-dir|--exclude|@prune="),
    ("chmod chown chgrp chattr", SetPermissions, OnRequest, CHMOD),
    (
        "setfacl nfs4_setfacl",
        SetPermissions,
        OnRequest,
        "-R|--recursive|@recursive -m|-x|-M|-X|-a|--modify|--set|@first= -b|-k|@first",
    ),
];

pub(super) fn run(call: &mut Invocation<'_, '_>) -> Option<Output> {
    if call.is("lsof") {
        let directory = call.arguments.iter().skip_while(|word| *word != "+D").nth(1)?;
        call.walk(directory, &Walk::default());
    }
    let &(_, does, walks, spec) = rows!(TABLE, call.name).next()?;
    let is_exec = |word: &String| does == Find && text::is_among("-x --exec -X --exec-batch", word);
    let (own, command) =
        call.arguments.split_at(call.arguments.iter().position(is_exec).unwrap_or(call.arguments.len()));
    let options = Options::anywhere(spec, own);
    let has_first = matches!(does, Find | Search | SearchVisible | SetPermissions) && !options.has("@first");
    let (first, paths) = options.operands.split_at(usize::from(has_first).min(options.operands.len()));
    let mut paths: Vec<&str> = paths.iter().copied().chain(options.values("@start")).collect();
    let asked = options.has("@recursive") || options.value("--directories") == Some("recurse");
    let recursive = (walks == Always || asked) && !options.has("@flat");
    let searches = matches!(does, Search | SearchVisible);
    let piped =
        searches && paths.is_empty() && !asked && !options.has("@names") && call.process.stdin.is_some();
    call.option_files(&options);
    if options.has("@dry") {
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
            call.analysis.walk(call.process, path, &walk, !call.is("du") || options.has("-L -H -D"));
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
            Some(list(call, &paths, options.has("@flat")))
        }
        Measure if call.is("du") && options.has("-s --summarize") => {
            Some(paths.iter().map(|path| format!("{}\t{path}\n", text::NAME)).collect())
        }
        List if !recursive && !options.has("-s -i -o -g") => {
            let details = format!("{} ", text::NAME).repeat(8);
            Some(
                list(call, &paths, options.has("@flat"))
                    .lines()
                    .flat_map(|name| [&details, name, "\n"])
                    .collect(),
            )
        }
        Find => {
            let filtered =
                first.iter().any(|pattern| !matches!(*pattern, "" | "." | ".*")) || options.has("@filter");
            execute(call, &results(filtered).collect::<Vec<_>>(), command)
        }
        _ if searches && options.has(NAMES_ONLY) => Some(
            results(!options.has("@names") || options.has("@include @type"))
                .map(|path| path + "\n")
                .collect(),
        ),
        _ => None,
    })
}

fn walk(call: &mut Invocation<'_, '_>, does: Does, options: &Options<'_>) -> Walk {
    let given = options.values("@include").flat_map(|glob| shell::alternatives(call.analysis, glob));
    let typed = options.values("@type").map(|kind| format!("*.{kind}"));
    let globs = given.map(|glob| text::show(&glob)).chain(typed);
    let shows_hidden =
        options.has("@hidden") || options.given.iter().filter(|given| given.is("-u")).count() > 1;
    let mut filter = Filter::from_globs(globs, does == SearchVisible && !shows_hidden);
    let pruned = options.values("@prune").map(text::show).chain(filter.exclude.iter().cloned()).collect();
    filter.exclude.extend(options.values("@exclude").map(text::show));
    let reads = matches!(does, Search | SearchVisible | ReadAll) && !options.has("@names");
    Walk {
        depth: options.value("@depth").map(|depth| depth.parse().unwrap_or(1).max(1)),
        one_file_system: options.has("@xdev"),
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
            Permissions { changes_owner: !owner.starts_with([':', '.']), ..Permissions::default() }
        }
        _ => Permissions::default(),
    }
}

/// What `ls` prints: the names in a directory, or else the operand itself.
fn list(call: &mut Invocation<'_, '_>, paths: &[&str], flat: bool) -> String {
    let mut line = |path: &str| {
        let itself = flat || path.contains(text::is_wildcard) || path::looks_like_file(path);
        let is_file =
            call.process.captured && call.analysis.entry_at(call.process, path) == Some(Entry::File);
        if itself || is_file { format!("{path}\n") } else { format!("{}\n", text::STAR) }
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
