//! Compares the rows with what the real programs say about their own options.
//!
//! A listed option must take as many values as the program says. Where a table is meant to be whole, it must
//! also list every option that takes a value. Each program is only asked for its help, in a network namespace
//! and a home of its own.

use std::process::{Command, Stdio};
use std::sync::LazyLock;

use regex::Regex;

use super::catalogue::{Rows, options_of};
use super::spec::{Spec, VALUE_MARKS};
use super::terminals;
use crate::model::site::Site;
use Lists::{Every, Part};

/// Which of the options that take a value a table lists.
#[derive(Clone, Copy, PartialEq)]
enum Lists {
    Every,
    /// The program has too many, or shares its row.
    Part,
}

/// A spelling, and whether the next word is its value. `None` is a value that may be left out.
type Described = (String, Option<bool>);

/// The command that prints the help, how much its table lists, and the options on which the help is no guide.
const TABLE_ROWS: &[(&str, Lists, &str)] = &[
    ("uv run --help", Every, ""),
    ("uv tool run --help", Every, ""),
    ("pixi run --help", Every, ""),
    ("pixi exec --help", Every, ""),
    ("micromamba run --help", Every, ""),
    ("apptainer exec --help", Every, ""),
    ("ch-run --help", Every, ""),
    ("bwrap --help", Part, ""),
    ("proot --help", Every, ""),
    ("env --help", Every, ""),
    ("nice --help", Every, ""),
    ("ionice --help", Every, ""),
    ("stdbuf --help", Every, ""),
    ("timeout --help", Every, ""),
    ("flock --help", Every, ""),
    ("setsid --help", Every, ""),
    ("taskset --help", Every, ""),
    ("chrt --help", Every, ""),
    ("prlimit --help", Every, ""),
    ("unshare --help", Every, ""),
    ("script --help", Every, ""),
    ("strace --help", Part, ""),
    // `-v` counts, and `-x` and `-X` start a command, which is split off first.
    ("rclone help flags", Part, "-v --verbose"),
    ("fd -h", Every, "-x --exec -X --exec-batch"),
    ("rg -h", Every, ""),
    // Its help leaves these values out, or sets them apart like a description.
    ("ag --help", Every, "-G --file-search-regex --color-line-number --color-match --color-path"),
    // The values of `-p` and `-P` can only be attached.
    ("ack --help", Every, "-p -P --proximate"),
    ("grep --help", Every, ""),
    // `--time` has a line with a value and a line without, and `-p` stands for an option with its value.
    ("du --help", Every, "--time"),
    ("ls --help", Every, "-p"),
    ("ncdu --help", Every, ""),
    ("gdu --help", Every, ""),
    ("duc index --help", Every, ""),
    ("tree --help", Every, "--ignore-case"),
    ("split --help", Every, ""),
    ("truncate --help", Every, ""),
    ("touch --help", Every, ""),
    ("shred --help", Every, ""),
    ("xxd -h", Every, "-r -s"),
    ("gzip --help", Every, "--synchronous"),
    ("pigz --help", Every, "-0 -9 -11"),
    ("xz --long-help", Part, ""),
    ("rsync --help", Every, ""),
    ("cp --help", Every, ""),
    ("mv --help", Every, ""),
    ("install --help", Every, ""),
    ("fpsync -h", Every, ""),
    ("tar --help", Part, ""),
    // Its help says that the long option's value is required, but it can only be attached.
    ("xargs --help", Every, "--max-lines"),
    ("watch --help", Every, ""),
    // It shares its row with pssh, whose `-h` names a file.
    ("clush --help", Every, "-h"),
    // These lines show combinations of options.
    ("screen --help", Every, "-dmS -A -d -D"),
    ("uv venv --help", Every, ""),
    ("virtualenv --help", Every, ""),
    ("python3 -m venv --help", Every, ""),
];

#[test]
#[ignore = "needs the programs, which .ci/run installs"]
fn tables_agree_with_help() {
    let mut faults = Vec::new();
    for &(command, lists, unclear) in TABLE_ROWS {
        let mut described = in_option_list(&printed_by(command));
        described.retain(|(name, _)| !unclear.split(' ').any(|other| other == name));
        faults.extend(differences(command, row_of(command), lists, &described));
    }
    for command in ["aws s3 cp help", "aws s3 sync help", "aws s3 mv help"] {
        faults.extend(differences(command, row_of(command), Part, &in_synopsis(&printed_by(command))));
    }
    let usages = printed_by("tmux -f /dev/null list-commands");
    for &(name, _, _, spec) in terminals::TMUX_COMMANDS {
        let usage = usages.lines().find(|line| line.split(' ').next() == Some(name)).unwrap_or_default();
        // This usage has `e` among its flags by mistake, and again with its value.
        let usage = usage.replace("[-bdefhIPvZ]", "[-bdfhIPvZ]");
        faults.extend(differences(name, spec.into(), Every, &in_synopsis(&usage)));
    }
    let source = std::fs::read_to_string(printed_by("which parallel").trim()).unwrap();
    faults.extend(differences("parallel", options_of("parallel"), Part, &in_getopt_table(&source)));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_wrong_row_and_a_missing_one_are_found() {
    let help =
        "  -n, --name=NAME  a name\n  -q, --quiet  no output\n      --color[=WHEN]\n  -o FILE  the output\n";
    let faults = differences("x", "-n|--name -q|--quiet= --color".into(), Every, &in_option_list(help));
    let named: Vec<_> = faults.iter().filter_map(|fault| fault.split(' ').nth(1)).collect();
    assert_eq!(named, ["-n", "--name", "-q", "--quiet", "-o"]);
}

fn row_of(command: &str) -> Spec<'static> {
    static NO_SITE: LazyLock<Site> = LazyLock::new(Site::default);
    let words = Vec::from_iter(command.trim_start_matches("python3 -m ").split(' ').map(str::to_owned));
    let row = Rows::fitting(&NO_SITE, &words[0], &words[1..]).action();
    row.map_or_else(|| options_of(&words[0]), |(row, _)| row.into())
}

fn printed_by(command: &str) -> String {
    let home = tempfile::tempdir().unwrap();
    let output = Command::new("unshare")
        .args(["--map-root-user", "--net"])
        .args(command.split(' '))
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .envs(["HOME", "TMUX_TMPDIR"].map(|name| (name, home.path())))
        .envs([("USER", "alice"), ("COLUMNS", "200"), ("PAGER", "cat")])
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    // Manual pages are printed with overstrikes or colours.
    Regex::new(r".\x08|\x1b\[[0-9;]*m").unwrap().replace_all(&printed, "").into_owned()
}

fn differences(command: &str, spec: Spec<'_>, lists: Lists, described: &[Described]) -> Vec<String> {
    if described.is_empty() {
        return vec![format!("{command}: no options were found. Is the program installed?")];
    }
    let difference = |(name, takes_value): &Described| {
        let is_exact = |entry: &&str| entry.trim_end_matches(VALUE_MARKS).split('|').any(|own| own == name);
        match (spec.find(name).filter(is_exact).map(|entry| entry.ends_with('=')), (*takes_value)?) {
            (Some(false), true) => Some(format!("{command}: {name} takes a value, but is listed as a flag")),
            (Some(true), false) => Some(format!("{command}: {name} is a flag, but is listed with a value")),
            (None, true) if lists == Every => {
                Some(format!("{command}: {name} takes a value, and is not listed"))
            }
            _ => None,
        }
    };
    described.iter().filter_map(difference).collect()
}

/// From lines such as `-n, --name=NAME  what it does`.
fn in_option_list(help: &str) -> Vec<Described> {
    let start = Regex::new(r"(?m)^(?: {0,10}|\t)(--?[\w@.](?:, +|[^\s]| [^\s])*)").unwrap();
    let spelling = Regex::new(r"(?:^|[ ,])(--?[\w@.][\w-]*)").unwrap();
    let (help, mut described) = (help.replace("--[no]", "--"), Vec::new());
    for line in start.captures_iter(&help) {
        let others = spelling.replace_all(&line[1], "");
        let value = others.trim_matches([',', ' ', '.']);
        // A description that follows after one blank, or a line of prose, tells nothing.
        let takes_value = match value.split([',', ' ']).filter(|word| !word.is_empty()).count() {
            0 => Some(false),
            1..=2 if !value.starts_with(['[', '(']) => Some(true),
            _ => None,
        };
        described.extend(spelling.captures_iter(&line[1]).map(|name| (name[1].to_owned(), takes_value)));
    }
    described
}

/// From `[-ab] [-c value] [--long <value>]`.
fn in_synopsis(usage: &str) -> Vec<Described> {
    let mut described = Vec::new();
    for found in Regex::new(r"\[(--?\w[\w-]*)( [\w<])?").unwrap().captures_iter(usage) {
        let takes_value = Some(found.get(2).is_some());
        match found[1].starts_with("--") {
            true => described.push((found[1].to_owned(), takes_value)),
            false => {
                described.extend(found[1][1..].chars().map(|letter| (format!("-{letter}"), takes_value)))
            }
        }
    }
    described
}

/// From the table with which GNU parallel parses and completes its options, as in `"jobs|j=s[...]"`.
fn in_getopt_table(source: &str) -> Vec<Described> {
    let table = source.split("sub options_completion_hash").nth(1).and_then(|rest| rest.split("\n}").next());
    let entry = Regex::new(r#"(?m)^\s*\(?"([\w|-]+)([=:][sif])?(?:\[|"\s*=>)"#).unwrap();
    let mut described = Vec::new();
    for found in entry.captures_iter(table.unwrap_or_default()) {
        let takes_value =
            found.get(2).map_or(Some(false), |kind| kind.as_str().starts_with('=').then_some(true));
        let dashed = |name: &str| format!("{}{name}", if name.len() == 1 { "-" } else { "--" });
        described.extend(found[1].split('|').map(|name| (dashed(name), takes_value)));
    }
    described
}
