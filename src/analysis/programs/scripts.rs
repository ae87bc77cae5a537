//! Shells, and files that are run as programs.

use super::{Invocation, Options, Output};
use crate::analysis::engine::{Analysis, Process, Script};
use crate::analysis::programs::interpreters;
use crate::analysis::shell;
use crate::host::machine::Entry;
use crate::model::{path, text};

pub(super) const SHELLS: &str = "bash sh dash zsh ksh mksh ash rbash csh tcsh fish";

pub(super) fn shell(call: &mut Invocation<'_, '_>) -> Output {
    const SPEC: &str = "-o= -O= --rcfile|--init-file=";
    let mut options = Options::leading(SPEC, call.arguments);
    while let Some(first) = options.rest.first().filter(|first| first.starts_with('+') || *first == "-") {
        options.rest = &options.rest[usize::from(first.ends_with(['o', 'O']) && options.rest.len() > 1)..];
        options.take_operand(SPEC);
    }
    if options.has("-n") {
        return None;
    }
    let on = |flag, name| options.has(flag) || options.values("-o").any(|value| value == name);
    let settings = [(on("-e", "errexit"), "set -e;"), (on("-u", "nounset"), "set -u;")];
    let prelude: String = settings.iter().filter(|(on, _)| *on).map(|(_, setting)| *setting).collect();
    let (script, arguments, process) = match options.rest {
        [code, arguments @ ..] if options.has("-c") => {
            (Script::given(&code), arguments.to_vec(), call.process.clone())
        }
        [file, ..] if !options.has("-s") => {
            call.read(file);
            (call.analysis.script(call.process, file), options.rest.to_vec(), call.process.clone())
        }
        arguments => {
            let script = call.analysis.contents(call.process.stdin.as_deref()?);
            (script, [&[call.name.to_owned()], arguments].concat(), call.process.with_stdin(None))
        }
    };
    call.analysis.in_script(&script, |analysis| {
        Some(shell::run(analysis, &(prelude + &script.text), &process, &arguments))
    })
}

/// Runs `program` if it is a script in sight. The system's own scripts are left unread.
pub(super) fn execute(call: &mut Invocation<'_, '_>, program: &str) -> Option<Output> {
    if ["/usr/", "/bin/", "/sbin/"].iter().any(|system| program.starts_with(system)) {
        return None;
    }
    let file = match program.contains('/') {
        true => program.to_owned(),
        false if program.ends_with(".sh") || program.ends_with(".py") => {
            call.analysis.on_path(call.process, program)?
        }
        false => return None,
    };
    call.analysis.entry_at(call.process, &file).filter(|entry| *entry == Entry::File)?;
    let script = call.analysis.script(call.process, &file);
    if *script.text == text::unknown() {
        return call.analysis.in_script(&script, |_| None);
    }
    Some(run_text(call.analysis, &script, call.process, &[&[file], call.arguments].concat()))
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
        None => "sh",
    };
    let flags = words.next().filter(|flags| flags.starts_with('-') && !flags.starts_with("--"));
    let prelude =
        flags.map(|flags| format!("set {}\n", flags.replace(|c| !"-eu".contains(c), ""))).unwrap_or_default();
    analysis.in_script(script, |analysis| match text::is_among(SHELLS, interpreter) {
        true => Some(shell::run(analysis, &(prelude + &script.text), process, argv)),
        false => interpreters::run_code(analysis, interpreter, &script.text, process, argv),
    })
}
