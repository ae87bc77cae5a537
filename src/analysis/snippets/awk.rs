//! awk, whose literals include the fields of the lines that it is given.

use super::languages::AWK;
use super::tokens::{Token, tokens, until};
use super::{Reader, is_literal};
use crate::analysis::engine::Scoped;
use crate::analysis::engine::{Items, MOST_VALUES};
use crate::analysis::programs::{self, Invocation, Options, Output};
use crate::model::effect::{Change, Times};
use crate::model::program::Role;
use crate::model::text::{self, Mark, PartlyKnown};

/// How many fields have a name of their own.
const MOST_FIELDS: usize = 9;

pub fn awk(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::leading(call.row, call.arguments);
    let mut operands = options.rest;
    let code = match options.value("-f") {
        Some(file) => (call.read(file), call.analysis.script(call.process, file).text).1,
        None => options.value("-e").or_else(|| operands.split_off_first().map(String::as_str))?.into(),
    };
    let files: Vec<_> = operands.iter().map(String::as_str).filter(|word| !word.contains('=')).collect();
    let input = call.input(&files);
    if options.has(Role::InPlace) {
        files.iter().for_each(|file| call.write(file, Change::unknown()));
    }
    let tokens = tokens(&AWK, &code);
    let (condition, action) = until(&tokens, "{");
    let lines = match condition {
        [Token::Name("BEGIN")] if !code.contains('$') => vec![String::new()],
        _ => lines(&input, !condition.is_empty()),
    };
    let mut reader = Reader {
        counts: Default::default(),
        analysis: call.analysis,
        process: call.process.with_stdin(None),
        constants: Default::default(),
    };
    for (name, value) in options.values("-v").filter_map(|given| given.split_once('=')) {
        reader.constants.insert(name.to_owned().into(), vec![value.to_owned()]);
    }
    let mut printed = String::new();
    for line in &lines {
        reader.in_round(Times::of(text::count(line)), Items::Different, |reader| {
            reader.set_fields(&text::one_of(line), options.value("-F"));
            for at in 0..tokens.len() {
                reader.read(&AWK, &tokens[at..], true);
                printed.extend(reader.transfer(&tokens[at..]));
            }
        });
    }
    if action.is_empty() {
        return (!input.holds(Mark::Queued)).then(|| lines.iter().flat_map(|line| [line, "\n"]).collect());
    }
    let only_prints =
        matches!(action, [_, Token::Name("print" | "printf"), rest @ ..] if until(rest, ";\n").1.len() <= 2);
    Some(printed).filter(|printed| only_prints && !code.contains("END") && printed.lines().all(is_literal))
}

/// The lines that the action runs on. A condition leaves some of a listing, and unknown lines of other text.
fn lines(input: &str, conditional: bool) -> Vec<String> {
    let input = input.fill(Mark::File, &text::unknown());
    let line = |line: &str| match conditional {
        true if text::is_known(line) => text::unknown(),
        true => text::sifted(line),
        false => line.to_owned(),
    };
    match input.lines().nth(MOST_VALUES) {
        Some(_) => vec![text::unknown()],
        None => input.lines().map(line).collect(),
    }
}

impl<'c> Reader<'_, '_, 'c> {
    fn set_fields(&mut self, line: &str, separator: Option<&str>) {
        let fields: Vec<_> =
            separator.map_or_else(|| line.split_whitespace().collect(), |at| line.split(at).collect());
        let unsure = line.marks().find(|mark| mark.is_opaque()).or_else(|| {
            let splits_name = separator.is_some_and(|at| at.len() != 1 || !text::is_known(line));
            splits_name.then_some(Mark::Name)
        });
        let field = |field: Option<&&str>| {
            vec![unsure.map_or_else(|| field.copied().unwrap_or_default().to_owned(), String::from)]
        };
        for number in 1..=MOST_FIELDS {
            self.constants.insert(format!("${number}").into(), field(fields.get(number - 1)));
        }
        self.constants.extend([("$NF".into(), field(fields.last())), ("$0".into(), vec![line.to_owned()])]);
    }

    /// Takes a `print` or a `"command" | getline`, and returns what goes to standard output.
    fn transfer(&mut self, tokens: &[Token<'c>]) -> Output {
        let (verb, rest) = match tokens {
            [Token::Name(verb @ ("print" | "printf")), rest @ ..] => (*verb, rest),
            [command, Token::Symbol('|'), Token::Name("getline"), ..] => {
                let code = self.values(std::slice::from_ref(command)).concat();
                self.shell(&code, None);
                return None;
            }
            _ => return None,
        };
        let (printed, destination) = until(until(rest, ";\n").0, ">|");
        let items = match printed {
            [] => self.constants.get("$0")?.clone(),
            _ => self.arguments(printed).0.positional,
        };
        let printed =
            if verb == "print" { items.join(" ") + "\n" } else { programs::printf(self.analysis, &items) };
        match destination {
            [Token::Symbol('|'), command @ ..] => {
                let code = self.values(command).concat();
                self.shell(&code, Some(&printed));
            }
            [_, Token::Symbol('>'), file @ ..] | [_, file @ ..] => {
                let path = self.values(file).concat();
                self.analysis.write(&self.process, &path, Change::unknown());
            }
            [] => return self.analysis.afford(printed.len() * MOST_VALUES).then_some(printed),
        }
        None
    }
}
