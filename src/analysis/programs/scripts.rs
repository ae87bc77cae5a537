//! Shells, and files that are run as programs.

use super::{Invocation, Options, Output};
use crate::analysis::engine::Scoped;
use crate::analysis::engine::{Analysis, Process, Script, Variables};
use crate::analysis::programs::interpreters;
use crate::analysis::shell::{self, Dialect, Startup};
use crate::host::machine::Entry;
use crate::model::{path, strings, text};

pub(super) fn shell(call: &mut Invocation<'_, '_>) -> Output {
    let mut options = Options::leading(call.row, call.arguments);
    while let Some(first) = options.rest.first().filter(|first| first.starts_with('+') || *first == "-") {
        options.rest = &options.rest[usize::from(first.ends_with(['o', 'O']) && options.rest.len() > 1)..];
        options.take_operand(call.row);
    }
    if options.has("-n") {
        return None;
    }
    let on = |flag, name| options.has(flag) || options.values("-o").any(|value| value == name);
    let dialect = Dialect::of_program(call.name);
    let startup = Startup { dialect, errexit: on("-e", "errexit"), nounset: on("-u", "nounset") };
    let (script, arguments, process) = match options.rest {
        [code, arguments @ ..] if options.has("-c") => {
            // Only the Bourne shells take the first word after the code for `$0`.
            let name = matches!(dialect, Dialect::Csh | Dialect::Fish).then(|| call.name.to_owned());
            (
                Script::given(code),
                name.into_iter().chain(arguments.iter().cloned()).collect(),
                call.process.clone(),
            )
        }
        [file, ..] if !options.has("-s") => {
            call.read(file);
            (call.analysis.script(call.process, file), options.rest.to_vec(), call.process.clone())
        }
        _ if call.process.stdin.is_none() => {
            super::panes::attach(call);
            return None;
        }
        arguments => {
            let script = call.analysis.contents(call.process.stdin.as_deref()?);
            (script, [&[call.name.to_owned()], arguments].concat(), call.process.with_stdin(None))
        }
    };
    call.analysis.in_script(&script, |analysis| {
        Some(shell::run_as(analysis, startup, &script.text, &process, &arguments))
    })
}

/// Runs `program` if it is a script in sight. The system's own scripts are left unread.
pub(super) fn execute(call: &mut Invocation<'_, '_>, program: &str) -> Option<Output> {
    if ["/usr/", "/bin/", "/sbin/"].iter().any(|system| program.starts_with(system)) {
        return None;
    }
    let file = match program.contains('/') {
        true => program.to_owned(),
        false => find(call, program)?,
    };
    call.analysis.entry_at(call.process, &file).filter(|entry| *entry == Entry::File)?;
    let script = call.analysis.script(call.process, &file);
    if *script.text == text::unknown() {
        return call.analysis.in_script(&script, |_| None);
    }
    Some(run_text(call.analysis, &script, call.process, &[&[file], call.arguments].concat()))
}

/// The script called `name`. One whose name does not say that it is a script is looked for only among the user's own.
fn find(call: &mut Invocation<'_, '_>, name: &str) -> Option<String> {
    if name.ends_with(".sh") || name.ends_with(".py") {
        return call.analysis.on_path(call.process, name);
    }
    let at_start = |name| call.analysis.scalar(&Variables::default(), name).unwrap_or_default();
    let [home, user, searched] = ["HOME", "USER", "PATH"].map(at_start);
    let is_installed = |directory: &str| {
        let is_managers = |name: &str| {
            (name.starts_with('.') && !strings::is_among(".local .bin ..", name))
                || ["conda", "mamba", "miniforge", "env", "node_modules", "spack"]
                    .iter()
                    .any(|part| name.contains(part))
        };
        path::components(directory.strip_prefix(&home).unwrap_or(directory)).rev().take(4).any(is_managers)
    };
    let is_own = |directory: &str| {
        let is_added = !searched.split(':').any(|known| known == directory)
            && !["/usr", "/bin", "/sbin", "/opt"].iter().any(|system| path::is_within(directory, system));
        is_added || path::is_within(directory, &home) || path::components(directory).any(|name| name == user)
    };
    call.analysis.search_path(call.process, name, |directory| is_own(directory) && !is_installed(directory))
}

/// Runs a script with the interpreter that its first line or its name asks for. `argv` starts with that name.
pub fn run_text(analysis: &mut Analysis<'_>, script: &Script, process: &Process, argv: &[String]) -> Output {
    let first_line = script.text.lines().next().and_then(|line| line.strip_prefix("#!"));
    let mut words = first_line.unwrap_or_default().split_whitespace();
    let named = words.by_ref().map(path::base_name).find(|word| *word != "env" && !word.starts_with('-'));
    let interpreter = match named {
        Some("uv") => "python",
        Some(named) => named,
        None if argv.first().is_some_and(|name| name.ends_with(".py")) => "python",
        None => queued_shell(&script.text).unwrap_or("sh"),
    };
    let flags = words.next().filter(|flags| flags.starts_with('-') && !flags.starts_with("--"));
    let has = |flag| flags.is_some_and(|flags| flags.contains(flag));
    let startup = Startup { dialect: Dialect::of_program(interpreter), errexit: has('e'), nounset: has('u') };
    analysis.in_script(script, |analysis| match strings::is_among(Dialect::PROGRAMS, interpreter) {
        true => Some(shell::run_as(analysis, startup, &script.text, process, argv)),
        false => interpreters::run_code(analysis, interpreter, &script.text, process, argv),
    })
}

/// The shell that PBS or Grid Engine is told to run a job script with.
fn queued_shell(script: &str) -> Option<&str> {
    let header = script.lines().take_while(|line| line.starts_with('#') || line.trim().is_empty());
    let mut named = header
        .filter_map(|line| line.strip_prefix("#PBS").or(line.strip_prefix("#$"))?.trim().strip_prefix("-S"));
    named.next()?.split_whitespace().next().map(path::base_name)
}
