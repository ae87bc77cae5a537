//! A test that compares our commands and words with those that `shfmt --to-json` finds.
//!
//! `STANCHION_COMMANDS` names a JSON Lines file of `{"command": ...}`. Nothing in it is run.
//! Both trees become the same outline: quotes are removed, and each expansion is a placeholder.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command as Process, Output, Stdio};

use serde_json::Value;

use super::{lowering, unescape};
use crate::analysis::shell::syntax::{Assigned, Assignment, Command, List, Part, Source, Stage};
use crate::model::text::Mark;

const OWN_COMMANDS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/syntax.jsonl");

pub fn commands() -> Vec<String> {
    let file = std::env::var("STANCHION_COMMANDS").unwrap_or_else(|_| OWN_COMMANDS.to_owned());
    let command = |line| serde_json::from_str::<Value>(line).unwrap()["command"].as_str().unwrap().to_owned();
    let text = std::fs::read_to_string(&file).unwrap();
    assert!(!text.is_empty(), "{file} holds no commands");
    text.lines().map(command).collect()
}

#[test]
#[ignore = "needs shfmt"]
fn commands_and_words_agree_with_shfmt() {
    let (mut tally, mut unexplained) = (BTreeMap::<&str, usize>::new(), Vec::new());
    for (command, number) in commands().iter().zip(1..) {
        match compare(command) {
            Ok(result) => *tally.entry(result).or_default() += 1,
            Err(difference) => unexplained.push(format!("line {number}: {difference}")),
        }
    }
    tally.iter().for_each(|(result, count)| println!("{count:>7} {result}"));
    assert!(unexplained.is_empty(), "{} unexplained:\n{}", unexplained.len(), unexplained.join("\n"));
}

/// How the parsers agree or why they may differ, or else the difference.
fn compare(source: &str) -> Result<&'static str, String> {
    let (parsed, _) = lowering::read(source, &mut { crate::model::limits::BASH_GRAMMAR_WORK });
    let output = feed("shfmt", &["-ln", "bash", "--to-json"], source);
    let valid = || feed("bash", &["--norc", "-n", "-O", "extglob"], source).status.success();
    match (parsed.error, output.status.success()) {
        (Some(_), false) if !valid() => return Ok("rejected by both, and by bash"),
        (Some(_), true) if !valid() => return Ok("accepted by shfmt alone"),
        (Some(super::Failure { error, .. }), _) => {
            return Err(format!("bash accepts it, but we have {error:?}"));
        }
        (None, false) if valid() => return Ok("rejected by shfmt alone"),
        (None, false) => return Ok("accepted by us alone, so judged although bash would refuse it"),
        (None, true) => {}
    }
    let (mut ours, mut theirs) = (Outline::default(), Outline::default());
    ours.list(&parsed.list);
    theirs.node(&serde_json::from_slice(&output.stdout).map_err(|error| error.to_string())?);
    ours.0.retain(|entry| {
        theirs.0.iter().position(|other| other == entry).map(|at| theirs.0.remove(at)).is_none()
    });
    match ours.0.is_empty() && theirs.0.is_empty() {
        true => Ok("the same"),
        false if source.contains("\r\n") => Ok("shfmt drops a carriage return that bash keeps"),
        false => Err(format!("only ours {:?}\n    only shfmt's {:?}", ours.0, theirs.0)),
    }
}

fn feed(program: &str, arguments: &[&str], input: &str) -> Output {
    let mut process = Process::new(program);
    process.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = process.spawn().unwrap_or_else(|error| panic!("this test needs {program}: {error}"));
    // A parser may stop reading at an error.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap()
}

/// For each command at any depth: its assignments and words, then the words of its redirections.
#[derive(Default)]
struct Outline(Vec<Vec<String>>);

impl Outline {
    fn add(&mut self, entry: Vec<String>) {
        self.0.extend(Some(entry).filter(|entry| !entry.is_empty()));
    }

    fn list(&mut self, list: &List) {
        let pipelines = list.iter().flat_map(|statement| &statement.pipelines);
        pipelines.flat_map(|pipeline| &pipeline.stages).for_each(|stage| self.stage(stage));
    }

    fn stage(&mut self, stage: &Stage) {
        let mut entry = Vec::new();
        let (mut lists, mut other_words) = (Vec::new(), Vec::new());
        match &stage.command {
            Command::Simple { assignments, words } => {
                entry.extend(assignments.iter().map(|assignment| self.assignment(assignment)));
                entry.extend(words.iter().map(|word| self.word(word)));
            }
            Command::Subshell(list) | Command::Group(list) => lists.push(list),
            Command::If { arms, otherwise } => {
                lists.extend(arms.iter().flat_map(|arm| [&arm.0, &arm.1]).chain([otherwise]))
            }
            Command::While { condition, body, .. } => lists.extend([condition, body]),
            Command::For { items, body, .. } => {
                (lists, other_words) = (vec![body], items.iter().flatten().collect())
            }
            Command::Counted { start, condition, step, body } => {
                (lists, other_words) = (vec![body], vec![start, condition, step])
            }
            Command::Case { subject, arms } => {
                lists.extend(arms.iter().map(|arm| &arm.body));
                other_words.extend(arms.iter().flat_map(|arm| &arm.patterns).chain([subject]));
            }
            Command::Arithmetic(word) => other_words.push(word),
            Command::Test(words) => other_words.extend(words),
            Command::Function { body, .. } => self.stage(body),
            Command::Repeat { .. } | Command::Label { .. } | Command::Always { .. } => {
                unreachable!("Bash has none of these")
            }
        }
        lists.into_iter().for_each(|list| self.list(list));
        other_words.into_iter().for_each(|word| drop(self.word(word)));
        for redirect in &stage.redirects {
            let word = match &redirect.source {
                Source::HereDocument(body) => body.get().map_or(&[][..], Vec::as_slice),
                Source::Read(word)
                | Source::Write(word)
                | Source::Append(word)
                | Source::Duplicate(word)
                | Source::HereString(word) => word,
            };
            entry.push(redirected(&self.word(word)));
        }
        self.add(entry);
    }

    fn assignment(&mut self, assignment: &Assignment) -> String {
        assignment.index.iter().for_each(|index| drop(self.word(index)));
        let words = match &assignment.value {
            Assigned::Scalar(word) => std::slice::from_ref(word),
            Assigned::Array(words) => words,
        };
        let values: Vec<_> = words.iter().map(|word| self.word(word)).collect();
        format!("{}={}", assignment.name, values.join(" "))
    }

    fn word(&mut self, word: &[Part]) -> String {
        let part = |part: &Part| match part {
            // We read an extended glob as `*` or as some name.
            Part::Bare(text) | Part::Quoted(text) => text.replace(Mark::Name.as_str(), "*"),
            Part::Double(inside) => self.word(inside),
            Part::Declaration(assignment) => self.assignment(assignment),
            Part::Parameter(parameter) => {
                parameter.index.iter().chain(&parameter.operands).for_each(|word| drop(self.word(word)));
                format!("«{}»", parameter.name)
            }
            Part::Substitution(list) | Part::Process(list) => (self.list(list), "«commands»".to_owned()).1,
            Part::Arithmetic(word) => (self.word(word), "«arithmetic»".to_owned()).1,
        };
        word.iter().map(part).collect()
    }

    /// Adds the commands at and below any node of shfmt's tree.
    fn node(&mut self, node: &Value) {
        let command = &node["Cmd"];
        let simple = matches!(command["Type"].as_str(), Some("CallExpr" | "DeclClause"));
        let mut entry = Vec::from_iter(command["Variant"]["Value"].as_str().map(str::to_owned));
        if simple {
            for word in items(&command["Assigns"]).chain(items(&command["Args"])) {
                entry.push(if word["Parts"].is_array() { spelt(word, None) } else { spelt_assignment(word) });
            }
        }
        entry.extend(items(&node["Redirs"]).map(|redirect| redirected(&spelt_redirect(redirect))));
        self.add(entry);
        items(node)
            .chain(node.as_object().into_iter().flat_map(|fields| fields.values()))
            .for_each(|inner| self.node(inner));
    }
}

/// shfmt leaves the tabs of `<<-` in place, so they are left out of both.
fn redirected(text: &str) -> String {
    format!("<>{}", text.replace('\t', ""))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn spelt_assignment(node: &Value) -> String {
    let name = node["Name"]["Value"].as_str().unwrap_or_default();
    let values = items(&node["Array"]["Elems"]).map(|element| match spelt(&element["Index"], None) {
        key if key.is_empty() => spelt(&element["Value"], None),
        key => format!("[{key}]={}", spelt(&element["Value"], None)),
    });
    let value = values.collect::<Vec<_>>().join(" ") + &spelt(&node["Value"], None);
    format!("{name}{}{value}", if node["Naked"] == true { "" } else { "=" })
}

fn spelt_redirect(node: &Value) -> String {
    let is_plain = |part: &Value| part["Type"] == "Lit" && !part["Value"].to_string().contains('\\');
    match &node["Hdoc"] {
        Value::Null => spelt(&node["Word"], None),
        body => spelt(body, Some(if items(&node["Word"]["Parts"]).all(is_plain) { "$`\\\n" } else { "" })),
    }
}

/// A word of shfmt's. Inside quotes, a backslash acts only on the `escapable` characters.
fn spelt(word: &Value, escapable: Option<&str>) -> String {
    let part = |part: &Value| {
        let text = part["Value"].as_str().unwrap_or_default();
        match part["Type"].as_str().unwrap_or_default() {
            "Lit" => without_escapes(text, escapable),
            "SglQuoted" if part["Dollar"] == true => unescape(text),
            "SglQuoted" => text.to_owned(),
            "DblQuoted" => spelt(part, Some("$`\\\"\n")),
            "ParamExp" => format!("«{}»", part["Param"]["Value"].as_str().unwrap_or_default()),
            "CmdSubst" | "ProcSubst" => "«commands»".to_owned(),
            "ArithmExp" => "«arithmetic»".to_owned(),
            "ExtGlob" => "*".to_owned(),
            other => format!("«{other}»"),
        }
    };
    items(&word["Parts"]).map(part).collect()
}

fn without_escapes(text: &str, escapable: Option<&str>) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && escapable.is_none_or(|set| set.contains(next))) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}
