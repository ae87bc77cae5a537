//! Terminal multiplexers, which start commands or type them.

use super::{Invocation, Options, Output, panes};
use crate::analysis::engine::{Analysis, Process, Scoped};
use crate::analysis::shell;
use crate::model::program::Role;
use crate::model::{path, strings, text};

/// Ctrl-C and Ctrl-U, which throw away what has been typed on the line.
const ERASERS: [char; 2] = ['\x03', '\x15'];
/// A line that grows past this is forgotten.
const LONGEST_LINE: usize = 4096;
/// Under this name is held the target that tmux has started last, which is the default one.
const LATEST: &str = "latest tmux target";

#[derive(Clone, Copy)]
pub(super) enum Does {
    Start,
    /// Starts a command too, but its directory follows `-d`.
    Popup,
    /// Runs its first operand. The others are tmux commands.
    Test,
    Type,
    SetBuffer,
    LoadBuffer,
    Paste,
}

/// Each command's name, its alias, what it does, and its options.
pub(super) const TMUX_COMMANDS: &[(&str, &str, Does, &str)] = &[
    ("new-session", "new", Does::Start, "-c= -e= -F= -f= -n= -s= -t= -x= -y= -A -d -D -E -P -X"),
    ("new-window", "neww", Does::Start, "-c= -e= -F= -n= -t= -a -b -d -k -P -S"),
    ("split-window", "splitw", Does::Start, "-c= -e= -F= -l= -p= -t= -b -d -f -h -I -P -v -Z"),
    ("respawn-pane", "respawnp", Does::Start, "-c= -e= -t= -k"),
    ("respawn-window", "respawnw", Does::Start, "-c= -e= -t= -k"),
    ("run-shell", "run", Does::Start, "-c= -e= -d= -t= -b -C"),
    ("pipe-pane", "pipep", Does::Start, "-t= -I -O -o"),
    ("display-popup", "popup", Does::Popup, "-d= -e= -b= -c= -h= -s= -S= -t= -T= -w= -x= -y= -B -C -E"),
    ("if-shell", "if", Does::Test, "-t= -b -F"),
    ("send-keys", "send", Does::Type, "-c= -N= -t= -l -X -H"),
    ("set-buffer", "setb", Does::SetBuffer, "-b= -n= -t="),
    ("load-buffer", "loadb", Does::LoadBuffer, "-b= -t="),
    ("paste-buffer", "pasteb", Does::Paste, "-b= -s= -t="),
];

pub(super) fn tmux(call: &mut Invocation<'_, '_>) -> Output {
    let mut global = Options::leading(call.row, call.arguments);
    global.go_to_verb(call.row.into(), |verb| tmux_row(verb).is_some());
    if let Some(code) = global.value("-c") {
        return call.shell(code, call.process);
    }
    for command in global.rest.split(|word| word == ";") {
        tmux_command(call, command);
    }
    None
}

/// tmux takes a command's alias, or any start of its name that no other name shares.
fn tmux_row(verb: &str) -> Option<(Does, &'static str)> {
    let is_meant = |name: &str, alias: &str| verb == alias || (verb.len() >= 3 && name.starts_with(verb));
    TMUX_COMMANDS.iter().find(|row| is_meant(row.0, row.1)).map(|row| (row.2, row.3))
}

fn tmux_command(call: &mut Invocation<'_, '_>, command: &[String]) -> Output {
    let (verb, arguments) = command.split_first()?;
    let Some((does, spec)) = tmux_row(verb) else {
        if "attach-session".starts_with(verb) {
            panes::attach(call);
        }
        // It may be looking for sessions, or ending them.
        call.analysis.wait_for_children();
        return None;
    };
    let options = Options::leading(spec, arguments);
    let target = options.value("-t").map_or_else(|| held(call, LATEST.to_owned()).clone(), str::to_owned);
    let pane = format!("tmux pane {}", target.trim_start_matches(':'));
    let buffer = format!("tmux buffer {}", options.value("-b").unwrap_or_default());
    match does {
        Does::Test if options.has("-F") => {}
        Does::Type if options.has("-X -H") => {}
        Does::Popup => options.commands(spec, 0).iter().for_each(|reading| start(call, reading, "-d")),
        Does::Start => options.commands(spec, 0).iter().for_each(|reading| start(call, reading, "-c")),
        Does::Test => return call.shell(options.rest.first()?, &call.process.with_stdin(None)),
        Does::Type if options.has("-l") => type_in(call, pane, &options.rest.concat()),
        Does::Type => type_in(call, pane, &options.rest.iter().map(|key| typed_by(key)).collect::<String>()),
        Does::SetBuffer => *held(call, buffer) = options.rest.concat(),
        Does::LoadBuffer => {
            let content = call.input(&[options.rest.first()?]);
            *held(call, buffer) = call.analysis.words_in(&content);
        }
        Does::Paste => {
            let content = held(call, buffer).clone();
            type_in(call, pane, &content);
        }
    }
    None
}

fn start(call: &mut Invocation<'_, '_>, options: &Options<'_>, directory_option: &str) {
    // A format such as `#{pane_current_path}` is taken for the working directory.
    let directory = options.value(directory_option).filter(|directory| !directory.starts_with('#'));
    let mut process = call.process.in_directory(directory.unwrap_or(".")).with_stdin(None);
    for (name, value) in options.values("-e").filter_map(|setting| setting.split_once('=')) {
        process.variables.export(name, value);
    }
    if let Some(session) = options.value("-s")
        && directory.is_some()
    {
        *held(call, format!("directory of tmux pane {session}")) = process.absolute(".");
    }
    let start = call.analysis.bookmark();
    let run = |call: &mut Invocation<'_, '_>| match options.rest {
        [code] => call.shell(code, &process),
        argv => call.run(argv, &process),
    };
    let session = options.value("-s").or(options.value("-t")).unwrap_or_default().trim_end_matches(':');
    let window = if options.has("-s") { None } else { options.value("-n") };
    let target = window.map_or(session.to_owned(), |window| format!("{session}:{window}"));
    // The session may be there already, and a new window in the background leaves it as it is.
    if window.is_none() && (options.has("-A") || (options.has("-d") && options.has("-t"))) {
        run(call);
    } else {
        panes::open(call, &format!("tmux pane {}", target.trim_start_matches(':')), run);
    }
    *held(call, LATEST.to_owned()) = target;
    if !options.has("-d") {
        panes::attach(call);
    }
    call.analysis.leave_in_terminal(&start);
}

/// What one of tmux's keys types. After a key that edits or interrupts, the line starts afresh.
fn typed_by(key: &str) -> &str {
    const ENTER: &str = "enter kpenter c-m c-j ^m ^j";
    const EDITS: &str = "Escape Up Down Left Right Home End BSpace Tab";
    match key {
        _ if strings::is_among(ENTER, &key.to_ascii_lowercase()) => "\n",
        "Space" => " ",
        _ if strings::is_among(EDITS, key)
            || matches!(key.as_bytes(), [b'C' | b'M', b'-', _] | [b'^', _]) =>
        {
            "\x03"
        }
        typed => typed,
    }
}

pub(super) fn screen(call: &mut Invocation<'_, '_>) -> Output {
    // In `-Sdm name`, the name is still the next word.
    let in_order = |word: &String| match word.strip_prefix("-S") {
        Some(flags) if flags.chars().all(|flag| "dDmLX".contains(flag)) => format!("-{flags}S"),
        _ => word.clone(),
    };
    let arguments: Vec<_> = call.arguments.iter().map(in_order).collect();
    let mut options = Options::leading(call.row, &arguments);
    let attaches = options.has("-r") || (options.has("-R -d -D") && !options.has("-m -S"));
    let session = if attaches && !options.has("-X") { options.take_operand(call.row) } else { None };
    if options.has("-X") {
        let session = options.value("-S").or(session).unwrap_or_default();
        let pane = format!("screen {session} {}", options.value("-p").unwrap_or("0"));
        return screen_command(call, &pane, options.rest);
    }
    if options.has(("-r", Role::Dry)) {
        if attaches {
            panes::attach(call);
        }
        return None;
    }
    let (process, start) = (call.process.with_stdin(None), call.analysis.bookmark());
    let is_detached = options.has("-d");
    let (pane, readings) =
        (format!("screen {} 0", options.value("-S").unwrap_or_default()), options.commands(call.row, 0));
    let output = panes::open(call, &pane, |call| {
        readings.iter().fold(None, |_, reading| call.run(reading.rest, &process))
    });
    if is_detached {
        call.analysis.leave_in_terminal(&start);
    } else {
        panes::attach(call);
    }
    output
}

/// One of the commands that `screen -X` sends to a session.
fn screen_command(call: &mut Invocation<'_, '_>, pane: &str, command: &[String]) -> Output {
    let (verb, arguments) = command.split_first()?;
    let process = call.process.with_stdin(None);
    match verb.as_str() {
        "stuff" => {
            let keys = shell::unescape(arguments.first()?).replace("^M", "\n").replace("^J", "\n");
            type_in(call, pane.to_owned(), &keys.replace("^C", "\x03").replace("^U", "\x15"));
        }
        "screen" | "exec" => {
            // A window's number, or a pattern for the streams, may come before the command.
            let rest = Options::leading("-t= -T= -h=", arguments).rest;
            let is_own = |word: &&String| word.chars().all(|c| c.is_ascii_digit() || ".!:|".contains(c));
            call.run(&rest[rest.iter().take_while(is_own).count()..], &process);
        }
        "at" => return call.nested(|call| screen_command(call, pane, arguments.get(1..)?)),
        "eval" => {
            for words in arguments.iter().filter_map(|command| shlex::split(command)) {
                call.nested(|call| screen_command(call, pane, &words));
            }
        }
        _ => {}
    }
    None
}

/// The text that is kept under `name` on this host: a pane's unfinished line or its directory, or a buffer.
fn held<'c>(call: &'c mut Invocation<'_, '_>, name: String) -> &'c mut String {
    let host = call.analysis.frame.place.host.clone();
    call.analysis.terminals.entry((host, name)).or_default()
}

/// Runs the lines that typing `keys` into a shell would finish, and keeps the rest for later keys. The pane
/// may hold any program, so text that is not shell is no offence.
fn type_in(call: &mut Invocation<'_, '_>, pane: String, keys: &str) {
    if !call.analysis.afford(keys.len()) {
        return;
    }
    let line = held(call, pane.clone());
    let typed = std::mem::take(line) + keys;
    let mut lines: Vec<_> =
        typed.split(['\n', '\r']).filter_map(|line| line.rsplit(ERASERS).next()).collect();
    // A lone key, such as a pager's `q`, is no start of a command.
    line.extend(lines.pop().filter(|rest| (2..=LONGEST_LINE).contains(&rest.len())));
    let entered = lines.join("\n");
    if entered.is_empty() || !shell::is_valid(call.analysis, &entered) {
        return;
    }
    let directory = format!("directory of {pane}");
    panes::enter(call, &pane, &entered, |call, login| {
        let start = path::join(".", held(call, directory.clone()));
        let process = login.as_ref().unwrap_or(call.process).in_directory(&start).with_stdin(None);
        if let Some(entered) = run_typed(call.analysis, &entered, &process) {
            *held(call, directory) = entered;
        }
    });
}

/// Runs lines in a shell that stays open. If they only change the directory, that is given, to hold for later lines.
pub fn run_typed(analysis: &mut Analysis<'_>, lines: &str, process: &Process) -> Option<String> {
    let process = Process { captured: true, ..process.clone() };
    let mut run = |code: &str| analysis.nested(|analysis| shell::run(analysis, code, &process, &[]));
    if !lines.starts_with("cd ") || lines.contains(['\n', ';', '&', '|', '#']) {
        run(lines);
        return None;
    }
    Some(run(&format!("{lines}; pwd")).lines().next().map_or_else(text::unknown, str::to_owned))
}
