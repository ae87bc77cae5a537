//! Interpreters other than the shell: finding their code, and its effects.

use crate::analysis::engine::Scoped;
use crate::analysis::engine::{Analysis, Process, Script};
use crate::analysis::programs::{Invocation, Options, Output};
use crate::analysis::python;
use crate::analysis::snippets;
use crate::host::machine::Entry;
use crate::model::effect::Change;
use crate::model::program::{Language, Role};
use crate::model::text::{self, PartlyKnown};
use crate::model::{path, strings};

pub(super) fn run(call: &mut Invocation<'_, '_>) -> Output {
    let is_python = call.row.language == Some(Language::Python);
    // Python's own options end with its code or module.
    let ends = |word: &String| {
        is_python && !word.starts_with("--") && word.starts_with('-') && word.ends_with(['c', 'm'])
    };
    let end = call.arguments.iter().position(ends).map_or(usize::MAX, |at| at + 2).min(call.arguments.len());
    let options = Options::leading(call.row, &call.arguments[..end]);
    let mut rest = &call.arguments[end - options.rest.len()..];
    if options.has(Role::Dry) {
        return None;
    }
    if let Some(module) = options.value(Role::Module) {
        let command = match file_of_module(call, module) {
            Some(file) => vec![call.name.to_owned(), file],
            None => vec![module.to_owned()],
        };
        return call.run(&[&command, rest].concat(), call.process);
    }
    let given = |code: String| (Script::given(&code), "-c".to_owned());
    let (script, name) = match options.value(Role::Script) {
        _ if options.has(Role::Code) => {
            let code = options.strings(Role::Code).join("\n");
            call.analysis
                .with_long_files(&code)
                .map_or_else(|| given(code), |script| (script, "-c".to_owned()))
        }

        file => {
            let file = file.or_else(|| rest.split_off_first().map(String::as_str)).unwrap_or("-");
            if file == "-" && call.process.stdin.is_none() {
                return None;
            }
            call.read(file);
            (call.analysis.script(call.process, file), file.to_owned())
        }
    };
    for file in rest.iter().filter(|word| options.has(Role::Filter) && !word.starts_with('-')) {
        call.read(file);
        if options.has(Role::InPlace) {
            let before = call.analysis.output_of(call.process, file);
            let after =
                super::sed::substitute(call.analysis, &before, &[script.text.trim_end_matches(';')], true);
            call.write(file, Change::Content(after.unwrap_or_else(text::unknown).into()));
        }
    }
    let (argv, interpreter) = ([&[name], rest].concat(), call.name);
    call.analysis
        .in_script(&script, |analysis| run_code(analysis, interpreter, &script.text, call.process, &argv))
}

/// The file that `python -m` would run, if it is the project's own.
fn file_of_module(call: &mut Invocation<'_, '_>, module: &str) -> Option<String> {
    let stem = module.replace('.', "/");
    let roots = python::search_path(call.analysis, call.process);
    let mut files =
        roots.iter().flat_map(|root| [".py", "/__main__.py"].map(|end| path::inside(root, &stem) + end));
    let file = files.find(|file| call.analysis.entry_at(call.process, file) == Some(Entry::File))?;
    Some(file.strip_prefix("./").unwrap_or(&file).to_owned())
}

/// Records what `code` does under the named interpreter. `argv` starts with the script's name.
pub fn run_code(
    analysis: &mut Analysis<'_>,
    name: &str,
    code: &str,
    process: &Process,
    argv: &[String],
) -> Output {
    if name == "pwsh" {
        let (file, arguments) = argv.split_first()?;
        return crate::analysis::powershell::run_file(
            analysis,
            &Script::given(code),
            Some(file),
            process,
            arguments,
        );
    }
    let is_shown = !process.captured;
    let process = Process {
        variables: analysis.inherited(&process.variables),
        captured: true,
        ..process.with_stdin(None)
    };
    let is_readable = !code.trim_start().begins_opaque() && analysis.spend(code.len() / 4);
    let mut declared =
        analysis.setting.site.programs.iter().filter(|row| strings::is_among(&row.names, name));
    let declared = declared.find_map(|row| row.language);
    match declared.or_else(|| super::catalogue::rows(name).find_map(|row| row.language)) {
        Some(Language::Python) if is_readable => python::run(analysis, code, process, argv, is_shown),
        Some(other) if is_readable => snippets::run(analysis, other, code, process),
        _ => analysis.unreadable(&format!("code for {name}"), code),
    }
    None
}
