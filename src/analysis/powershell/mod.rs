//! PowerShell, as it runs on Linux and macOS.
//!
//! Every value is a list of texts, and a file that a cmdlet lists is its path. Branches and loops are the engine's. A
//! cmdlet is a row of `catalogue/cmdlets/`, which mostly names the command that does the same.

mod binding;
mod cmdlets;
mod commands;
mod expressions;
mod operators;
mod statements;
mod syntax;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use base64::Engine;

use self::binding::Given;
use self::syntax::{Block, Form};
use super::engine::{self, Analysis, Flow, Interpreter, Jump, OneOf, Process, Scoped, Script, Submission};
use super::programs::{Invocation, Output};
use crate::model::{strings, text};

/// `$null` has no items, and a string has one.
type List = Vec<String>;
/// Each value that something may have.
type Values = OneOf<List>;
type Outcome = engine::Outcome<State>;

#[derive(Clone)]
struct State {
    /// Its variables are the environment's, and PowerShell's own under names that start with `$`.
    process: Process,
    /// What has been sent down the pipeline so far.
    output: Values,
    submitted: Submission,
}

struct PowerShell<'p, 'a> {
    analysis: &'p mut Analysis<'a>,
    jumps: Vec<(Jump, State)>,
    /// Each script block that has become a value, by the item that stands for it.
    blocks: BTreeMap<String, Rc<Block>>,
    /// The variables that were given a scope such as `script:`, and so outlive a call.
    lasting: BTreeSet<String>,
}

/// Records what `script` does, given `arguments`, and returns what it prints.
pub fn run(analysis: &mut Analysis<'_>, script: &Script, process: &Process, arguments: &[String]) -> Output {
    run_file(analysis, script, None, process, arguments)
}

/// The same for a script that may have a `file`.
pub fn run_file(
    analysis: &mut Analysis<'_>,
    script: &Script,
    file: Option<&str>,
    process: &Process,
    arguments: &[String],
) -> Output {
    let mut process = Process { variables: analysis.inherited(&process.variables), ..process.clone() };
    if let Some(file) = file {
        variables::note_script(&mut process, file);
    }
    let input = process.stdin.take().map(|text| OneOf::only(lines(&analysis.words_in(&text))));
    let state = State { process, output: OneOf::only(Vec::new()), submitted: analysis.last_submission() };
    let (jumps, blocks, lasting) = Default::default();
    let mut shell = PowerShell { analysis, jumps, blocks, lasting };
    let arguments: Vec<_> = arguments.iter().map(|word| Given::of_word(word)).collect();
    let outcome = shell.run_script(script, &arguments, input.as_ref(), state);
    Some(as_text(&shell.settle(outcome)?.output.certain()))
}

/// The program `pwsh`.
pub fn pwsh(call: &mut Invocation<'_, '_>) -> Output {
    const WITH_VALUE: &str =
        "ex ep executionpolicy inputformat if outputformat of o configurationname settingsfile w windowstyle";
    let (mut words, mut process) = (call.arguments, call.process.clone());
    let (script, arguments) = loop {
        let option = words
            .first()
            .and_then(|word| word.strip_prefix('-'))
            .map(|name| name.trim_start_matches('-').to_lowercase());
        let is =
            |name: &str| option.as_ref().is_some_and(|option| !option.is_empty() && name.starts_with(option));
        match words {
            [] => break (call.analysis.contents(&process.stdin.take()?), words),
            [_, code @ ..] if is("command") && code != ["-"] => {
                let code = code.join(" ");
                break (
                    call.analysis.with_long_files(&code).unwrap_or_else(|| Script::given(&code)),
                    &[][..],
                );
            }
            [_, code, ..] if is("encodedcommand") || option.as_deref() == Some("ec") => {
                break (Script::given(&decoded(code)), &[][..]);
            }
            [_, directory, rest @ ..]
                if option.as_deref() == Some("wd") || (is("workingdirectory") && !is("w")) =>
            {
                (process, words) = (process.in_directory(directory), rest);
            }
            [_, _, rest @ ..]
                if option.as_ref().is_some_and(|option| strings::is_among(WITH_VALUE, option)) =>
            {
                words = rest
            }
            _ if is("version") || is("help") => return None,
            [_, rest @ ..] if option.is_some() => words = rest,
            [file, rest @ ..] if call.name == "pwsh" || file.ends_with(".ps1") => {
                call.analysis.read(&process, file);
                let script = call.analysis.script(&process, file);
                return run_file(call.analysis, &script, Some(file), &process, rest);
            }
            // Windows PowerShell, which WSL can start, takes its operands for a command.
            code => break (Script::given(&code.join(" ")), &[][..]),
        }
    };
    run(call.analysis, &script, &process, arguments)
}

/// Whether the catalogue has a cmdlet that is announced under this name.
pub fn is_cmdlet(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && cmdlets::Cmdlet::called(name, &[], false).is_some()
}

/// The text of `-EncodedCommand`, which is UTF-16 in Base64.
fn decoded(code: &str) -> String {
    match base64::engine::general_purpose::STANDARD.decode(code) {
        Ok(bytes) => text::from_outside(&encoding_rs::UTF_16LE.decode(&bytes).0).into_owned(),
        Err(_) => text::unknown(),
    }
}

fn lines(text: &str) -> List {
    text.lines().map(str::to_owned).collect()
}

fn as_text(items: &[String]) -> String {
    items.iter().flat_map(|item| [item, "\n"]).collect()
}

fn one(item: impl Into<String>) -> Values {
    OneOf::only(vec![item.into()])
}

impl Given {
    /// An argument that reaches a script through `pwsh`'s own command line.
    fn of_word(word: &str) -> Self {
        let (name, value) = word.split_once(':').unwrap_or((word, ""));
        match name.strip_prefix('-').filter(|name| strings::is_name(name)) {
            Some(name) => {
                let value = if value.eq_ignore_ascii_case("$false") { operators::FALSE } else { value };
                Self {
                    form: Form::Parameter { name: name.to_owned(), has_value: word.contains(':') },
                    value: vec![value.to_owned()],
                }
            }
            None => Self::of(vec![word.to_owned()]),
        }
    }
}

impl Flow for State {
    fn submitted(&self) -> Submission {
        self.submitted
    }

    fn is_like(&self, other: &Self) -> bool {
        self.process.variables == other.process.variables
            && self.process.directories == other.process.directories
    }

    fn widen(&mut self, before: &Self) {
        self.process.variables.widen(&before.process.variables);
    }
}

impl<'a> Scoped<'a> for PowerShell<'_, 'a> {
    fn analysis(&mut self) -> &mut Analysis<'a> {
        self.analysis
    }
}

impl<'a> Interpreter<'a> for PowerShell<'_, 'a> {
    type State = State;

    fn join(&mut self, mut ours: State, theirs: State) -> State {
        self.analysis.join_processes(&mut ours.process, &theirs.process);
        ours.submitted = ours.submitted.max(theirs.submitted);
        if ours.output != theirs.output {
            ours.output = self.analysis.one_of(ours.output.into_iter().chain(theirs.output));
        }
        ours
    }

    fn jumps(&mut self) -> &mut Vec<(Jump, State)> {
        &mut self.jumps
    }
}
