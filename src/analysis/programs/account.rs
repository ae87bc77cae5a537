//! Programs that end the user's processes or replace their cron table.
//!
//! What matters about `kill` and `crontab` is where their input comes from. So a listing of processes, or of the
//! table, is an unknown with a label of its own, which the usual filters pass on.

use super::catalogue::Rows;
use super::{Invocation, Options, Output};
use crate::model::effect::{Change, Hazard, Kind, Walk};
use crate::model::program::{Role, Trait};
use crate::model::strings;
use crate::model::text::{self, PartlyKnown};

const PROCESSES: &str = "(processes by name)";
const CRON_TABLE: &str = "(cron table)";

/// A listing of processes that may be anyone's work.
pub(super) fn processes() -> String {
    marked(PROCESSES)
}

fn marked(label: &str) -> String {
    text::named(label) + "\n"
}

fn holds(text: &str, label: &str) -> bool {
    text.unknown_names().any(|own| own == label)
}

/// Takes a program's `output`, and returns it with the listing that it passes on.
pub(super) fn with_listing(call: &Invocation<'_, '_>, rows: &Rows<'_>, output: Output) -> Output {
    let has_listing = |output: &str| holds(output, PROCESSES) || holds(output, CRON_TABLE);
    if call.process.captured && !output.as_deref().is_some_and(has_listing) {
        passed_on(call, rows).or(output)
    } else {
        output
    }
}

/// What a filter prints if it was given one of the listings, and does not pick particular processes out.
fn passed_on(call: &Invocation<'_, '_>, rows: &Rows<'_>) -> Output {
    let input = call.process.stdin.as_deref().filter(|input| !text::is_known(input))?;
    if holds(input, CRON_TABLE) {
        return Some(marked(CRON_TABLE));
    }
    let options = Options::anywhere("-e= -A= -B= -C= -m= -F", call.arguments);
    let pattern = options.value("-e").or(options.operands.first().copied());
    let picked = match pattern {
        Some(pattern) if rows.have(Trait::Searches) && !options.has("-v") => Some(pattern),
        Some(program) if rows.iter().any(|row| &*row.code == "awk") => match program.split_once("==") {
            Some((_, compared)) => compared.split(['"', ' ', '{', ')']).find(|word| !word.is_empty()),
            None => program.split('/').nth(1),
        },
        _ => None,
    };
    let is_user = |word: &str| call.analysis.scalar(&Default::default(), "USER").as_deref() == Some(word);
    let is_wide = |pattern| is_bare_name(pattern) || is_user(pattern) || is_any_number(pattern);
    (holds(input, PROCESSES) && picked.is_none_or(is_wide)).then(|| marked(PROCESSES))
}

/// Whether a pattern, such as `^[0-9]+`, takes every line that has a number.
fn is_any_number(pattern: &str) -> bool {
    let shown = text::show(pattern);
    let rest = ["[0-9]", "[[:digit:]]", "\\d", "\\s", "\\b"]
        .iter()
        .fold(shown.clone(), |rest, class| rest.replace(class, ""));
    rest != shown && !rest.contains(char::is_alphanumeric)
}

/// Whether a pattern is no more than a program's name, such as `python3.11`, `[p]ython` or `node|jupyter-lab`.
fn is_bare_name(pattern: &str) -> bool {
    const HYPHENATED: [&str; 4] = ["jupyter-", "code-", "vscode-", "ssh-"];
    let is_name = |word: &str| {
        let word = HYPHENATED.iter().find_map(|start| word.strip_prefix(start)).unwrap_or(word);
        let version = word.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let is_version =
            version.len() <= "3.11".len() && version.chars().all(|c| c.is_ascii_digit() || c == '.');
        // A number alone is a process id or a port.
        is_version && (version != word || word.is_empty() || word == ".")
    };
    let plain = text::show(pattern).replace(['[', ']', '^', '$', '*'], "");
    !pattern.has_opaque() && plain.split('|').all(is_name)
}

pub(super) fn ends(call: &mut Invocation<'_, '_>, what: &str) -> Output {
    call.analysis
        .emit(Kind::Hazard(Hazard::KillByName, format!("end {what}, the user's other work included")));
    None
}

fn only_probes(arguments: &[String]) -> bool {
    arguments.iter().any(|word| strings::is_among("-0 -l -L --list -CONT -SIGCONT", word))
        || arguments.windows(2).any(|pair| {
            strings::is_among("-s -n --signal", &pair[0]) && strings::is_among("0 CONT", &pair[1])
        })
}

pub(super) fn kill(call: &mut Invocation<'_, '_>) -> Output {
    call.analysis.wait_for_children();
    match call.arguments {
        arguments if only_probes(arguments) => None,
        [_, .., last] if last == "-1" => ends(call, "every process"),
        arguments if arguments.iter().any(|word| holds(word, PROCESSES)) => {
            ends(call, "every process of one name or user")
        }
        _ => None,
    }
}

pub(super) fn kill_by_name(call: &mut Invocation<'_, '_>) -> Output {
    let whom = picked_by_name(call)?;
    ends(call, &whom)
}

pub(super) fn list_by_name(call: &mut Invocation<'_, '_>) -> Output {
    picked_by_name(call).map(|_| processes())
}

/// The processes that `pkill` and its kin pick, in words, if those may be more than the agent's own.
fn picked_by_name(call: &mut Invocation<'_, '_>) -> Option<String> {
    call.analysis.wait_for_children();
    // A signal's name, as in `-TERM`, is no cluster of options.
    let is_signal = |word: &&String| {
        word.len() > 3
            && word
                .strip_prefix('-')
                .is_some_and(|name| name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit()))
    };
    let arguments: Vec<_> = call.arguments.iter().filter(|word| !is_signal(word)).cloned().collect();
    let options = Options::anywhere(call.row, &arguments);
    let is_whole_name =
        |name: &str| !options.has("-f") && text::is_known(name) && !name.contains(['.', '/', '_']);
    match options.operands.first() {
        _ if options.has(Role::Filter) || only_probes(call.arguments) => None,
        None if options.has("-u -U -G") => Some("every process of a user".to_owned()),
        Some(name) if is_bare_name(name) || is_whole_name(name) => {
            Some(format!("every process called {name}"))
        }
        _ => None,
    }
}

pub(super) fn list_processes(call: &mut Invocation<'_, '_>) -> Output {
    call.analysis.wait_for_children();
    (!call.options().has(Role::Filter)).then(processes)
}

/// `jobs` lists only the shell's own children, as a way to wait for them.
pub(super) fn list_children(call: &mut Invocation<'_, '_>) -> Output {
    call.analysis.wait_for_children();
    None
}

/// `lsof` walks the directory after `+D`.
pub(super) fn lsof(call: &mut Invocation<'_, '_>) -> Output {
    let directory = call.arguments.iter().skip_while(|word| *word != "+D").nth(1)?;
    call.walk(directory, &Walk::default());
    None
}

pub(super) fn cron(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere("-u=", call.arguments);
    if options.has("-l") {
        return Some(marked(CRON_TABLE));
    }
    let table = call.analysis.output_of(call.process, options.operands.first().unwrap_or(&"-"));
    let verb = match options.has("-r") {
        true => "remove",
        false if options.has("-e -T -V -n") || holds(&table, CRON_TABLE) => {
            return None;
        }
        false => "replace",
    };
    call.analysis
        .emit(Kind::Hazard(Hazard::ReplaceCronTable, format!("{verb} the whole table of {}", call.name)));
    None
}

/// `ssh-keygen` asks before it replaces a key, so it does that only if an answer is piped in.
pub(super) fn make_key(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    if call.process.stdin.is_some() && !options.has("-l -y -e -i -p -c -R -F -H -L -B -s -Y") {
        let home = call.analysis.home(&call.process.variables);
        let usual = format!("{home}/.ssh/id_{}", options.value("-t").unwrap_or("ed25519"));
        call.write(options.value("-f").unwrap_or(&usual), Change::unknown());
    }
    None
}
