//! Jupyter notebooks that a call executes. Their cells are read as one script, with IPython's escapes spelt out.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Invocation, interpreters};
use crate::analysis::engine::{Scoped, cost};
use crate::analysis::shell;
use crate::model::effect::{Kind, Unknown};
use crate::model::program::Trait;
use crate::model::{path, strings};

/// The magics that are the command of the same name.
const COMMANDS: &str = "rm rmdir mv cp mkdir ls cat pip conda mamba uv";

/// Of the notebooks that a wildcard takes, so many are read.
const MOST_FILES: usize = 256;

type Names<'n> = BTreeSet<&'n str>;

pub(super) fn execute(call: &mut Invocation<'_, '_>, file: &str) {
    if !file.ends_with(".ipynb") {
        return;
    }
    if let Some(files) = call.analysis.listed_matches(file) {
        if files.len() > MOST_FILES {
            let shortfall = format!("only the first {MOST_FILES} of {} notebooks were checked", files.len());
            call.analysis.emit(Kind::Unknown(Unknown::Remainder(shortfall)));
        }
        return files.iter().take(MOST_FILES).for_each(|file| execute(call, file));
    }
    call.read(file);
    let script = call.analysis.script(call.process, file);
    call.analysis.spend(cost::of_text(script.text.len()));
    let notebook: Value = serde_json::from_str(&script.text).unwrap_or_default();
    let cells = notebook["cells"].as_array().into_iter().flatten().filter(|cell| cell["cell_type"] == "code");
    let is_tagged = |cell: &Value| {
        cell["metadata"]["tags"].as_array().is_some_and(|tags| tags.contains(&"parameters".into()))
    };
    let after_defaults = cells.clone().position(is_tagged).map_or(0, |at| at + 1);
    let mut cells = Vec::from_iter(cells.map(|cell| match &cell["source"] {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        source => source.as_str().unwrap_or_default().to_owned(),
    }));
    let is_beside = call.row.is(Trait::Beside) && file.contains('/');
    let process =
        call.process.in_directory(if is_beside { path::parent(file) } else { "." }).with_stdin(None);
    let (argv, parameters) = ([file.to_owned()], parameters(call.arguments));
    call.analysis.in_script(&script, |analysis| {
        match notebook["metadata"]["kernelspec"]["language"].as_str() {
            Some("bash") => Some(shell::run(analysis, &cells.join("\n"), &process, &[])),
            None | Some("python") => {
                cells.insert(after_defaults, parameters);
                let names = assigned_in(&cells);
                let code = cells
                    .iter()
                    .fold("import os as _os\n".to_owned(), |code, cell| code + &in_python(cell, &names));
                interpreters::run_code(analysis, "python", &code, &process, &argv)
            }
            Some(language) => interpreters::run_code(analysis, language, &cells.join("\n"), &process, &argv),
        }
    });
}

/// The cell in which papermill assigns what each `-p NAME VALUE` gives.
fn parameters(arguments: &[String]) -> String {
    let assignment = |words: &[String]| {
        let is_given = strings::is_among("-p --parameters -r --parameters_raw", &words[0])
            && strings::is_name(&words[1]);
        let value = words[2].parse::<i64>().map_or_else(|_| Value::from(&*words[2]), Value::from);
        is_given.then(|| format!("{} = {value}\n", words[1]))
    };
    arguments.windows(3).filter_map(assignment).collect()
}

/// The names that start an assignment or a `for`.
fn assigned_in(cells: &[String]) -> Names<'_> {
    let lines = cells.iter().flat_map(|cell| cell.lines()).map(str::trim_start);
    let targets = lines.filter_map(|line| match line.strip_prefix("for ") {
        Some(rest) => rest.split_once(" in "),
        None => line.split_once('='),
    });
    targets.map(|(name, _)| name.trim()).filter(|name| strings::is_name(name)).collect()
}

fn in_python(cell: &str, names: &Names<'_>) -> String {
    let Some(magic) = cell.trim_start().strip_prefix("%%") else {
        return cell.lines().map(|line| statement(line, names) + "\n").collect();
    };
    let (header, body) = magic.split_once('\n').unwrap_or((magic, ""));
    match Vec::from_iter(header.split_whitespace())[..] {
        ["bash" | "sh" | "sx" | "system" | "!", ..] | ["script", "bash" | "sh", ..] => {
            format!("_os.system({})\n", Value::from(body))
        }
        ["writefile" | "file", .., file] => {
            format!("open({}, 'w').write({})\n", literal(file, names), Value::from(body))
        }
        ["time" | "timeit" | "capture" | "prun" | "python" | "python3", ..] => {
            body.lines().map(|line| statement(line, names) + "\n").collect()
        }
        _ => String::new(),
    }
}

/// A line of a cell as plain Python.
fn statement(line: &str, names: &Names<'_>) -> String {
    let start = match line.split_once('=') {
        Some((name, value)) if strings::is_name(name.trim()) => line.len() - value.trim_start().len(),
        _ => line.len() - line.trim_start().len(),
    };
    let (before, escape) = line.split_at(start);
    let system = |command: &str| format!("{before}_os.system({})", literal(command, names));
    if let Some(command) = escape.strip_prefix('!').filter(|command| !command.starts_with('=')) {
        return system(command.trim_start_matches('!'));
    }
    let Some(magic) = escape.strip_prefix('%').filter(|magic| magic.starts_with(char::is_alphabetic)) else {
        return line.to_owned();
    };
    match magic.split_once(' ').unwrap_or((magic, "")) {
        ("sx" | "system", command) => system(command),
        ("run", script) => system(&format!("ipython {script}")),
        ("cd", directory) => {
            format!("{before}_os.chdir({})", literal(directory.trim_matches([' ', '"', '\'']), names))
        }
        ("time", code) => format!("{before}{code}"),
        (name, _) if strings::is_among(COMMANDS, name) => system(magic),
        _ => format!("{before}None"),
    }
}

/// `words` as a Python string, in which `{name}` is the value of a variable, as it is to IPython. So is `$name`, if
/// the notebook has one of these `names`. On a line that has the shell's `${...}`, IPython fills nothing in.
fn literal(words: &str, names: &Names<'_>) -> String {
    if words.contains("${") {
        return Value::from(words).to_string();
    }
    let mut pieces = words.split('$');
    let start = pieces.next().unwrap_or_default().to_owned();
    let words = &*pieces.fold(start, |words, piece| {
        let (name, rest) =
            piece.split_at(piece.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(piece.len()));
        words + &if names.contains(name) { format!("{{{name}}}{rest}") } else { format!("${piece}") }
    });
    let is_field = |rest: &str| rest.split_once('}').is_some_and(|(name, _)| strings::is_name(name));
    let has_fields = words.contains('{') && !words.contains("${") && words.split('{').skip(1).all(is_field);
    format!("{}{}", if has_fields { "f" } else { "" }, Value::from(words))
}
