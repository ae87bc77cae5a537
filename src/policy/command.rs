//! Patterns on resolved commands.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{path, text};

/// Stands for a space inside a word, so that a quoted message never passes for options.
const INNER_SPACE: &str = "\u{A0}";

/// A command by its program's base name: as written, and past the program's global options.
/// Most commands are ruled out by their program, so the lines are put together only on demand.
pub struct CommandLine<'c> {
    program: Cow<'c, str>,
    argv: &'c [String],
    subcommand: usize,
    words: OnceCell<Vec<String>>,
    plain: OnceCell<Vec<String>>,
    locate: Option<Locate<'c>>,
}

/// Turns a program and a pattern for its path into the full forms of both.
type Locate<'c> = Box<dyn Fn(&str, &str) -> (String, String) + 'c>;

impl<'c> CommandLine<'c> {
    pub fn new(argv: &'c [String], subcommand: usize) -> Self {
        let program = as_one_word(argv.first().map_or("", |program| path::base_name(program)));
        Self { program, argv, subcommand, words: OnceCell::new(), plain: OnceCell::new(), locate: None }
    }

    pub fn located(self, locate: impl Fn(&str, &str) -> (String, String) + 'c) -> Self {
        Self { locate: Some(Box::new(locate)), ..self }
    }

    /// Each line with `program` in place of the base name.
    fn starting_with(&self, program: &str) -> Vec<String> {
        self.words()
            .iter()
            .map(|line| as_one_word(program).into_owned() + &line[self.program.len()..])
            .collect()
    }

    fn words(&self) -> &[String] {
        let starts = if self.subcommand > 1 { &[1, self.subcommand][..] } else { &[1] };
        let line = |&start: &usize| {
            let rest = self.argv.iter().skip(start);
            rest.fold(self.program.to_string(), |line, word| line + " " + &as_one_word(word))
        };
        self.words.get_or_init(|| starts.iter().map(line).collect())
    }

    /// The same with ordinary spaces inside words.
    fn plain(&self) -> &[String] {
        self.plain.get_or_init(|| self.words().iter().map(|line| line.replace(INNER_SPACE, " ")).collect())
    }

    pub fn shown(&self) -> String {
        crate::model::secrets::shown(&self.plain()[0], 100)
    }
}

fn as_one_word(word: &str) -> Cow<'_, str> {
    let is_plain = word.is_ascii() && !word.contains(' ');
    if is_plain { word.into() } else { text::show(word).replace(' ', INNER_SPACE).into() }
}

/// Words in which `*` matches any text. A final ` *` also matches nothing. The first word is a program's base name,
/// or its full path if it ends in `/*`. A pattern that starts with `*` is tried on the whole command.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct CommandPattern {
    pub words: String,
}

impl TryFrom<String> for CommandPattern {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let plain = || written.split_whitespace().map(str::to_owned).collect();
        let quoted = written.contains(['"', '\'']).then(|| shlex::split(&written)).flatten();
        let mut words: Vec<String> = quoted.unwrap_or_else(plain);
        let program = words.first_mut().ok_or("a command pattern cannot be empty")?;
        if !program.starts_with('*') && !is_directory_of_programs(program) {
            *program = path::base_name(program).to_owned();
        }
        words
            .iter_mut()
            .filter(|word| word.contains(' '))
            .for_each(|word| *word = word.replace(' ', INNER_SPACE));
        Ok(Self { words: words.join(" ") })
    }
}

impl CommandPattern {
    pub fn matches(&self, command: &CommandLine<'_>) -> bool {
        let (first, typed) = (self.words.split(' ').next().unwrap_or_default(), &command.argv[0]);
        if first.starts_with('*') {
            fits(&self.words, command.words()) || fits(&self.words, &command.starting_with(typed))
        } else if is_directory_of_programs(first) {
            let located = command.locate.as_ref().map(|locate| locate(typed, first));
            let (program, pattern) = located.unwrap_or_else(|| (typed.clone(), first.to_owned()));
            fits(&(pattern + &self.words[first.len()..]), &command.starting_with(&program))
        } else {
            command.program.starts_with(first.split('*').next().unwrap_or_default())
                && fits(&self.words, command.words())
        }
    }

    /// Whether it could match some command that starts with the bare name `program`.
    pub fn may_name(&self, program: &str) -> bool {
        let first = self.words.split(' ').next().unwrap_or_default();
        first.starts_with('*') || is_directory_of_programs(first) || self.names(program)
    }

    pub fn names(&self, program: &str) -> bool {
        self.words.split(' ').next().is_some_and(|first| star_matches(first, program))
    }
}

fn is_directory_of_programs(word: &str) -> bool {
    word.ends_with('*') && word.trim_end_matches('*').ends_with('/')
}

fn fits(pattern: &str, lines: &[String]) -> bool {
    let forms = [Some(pattern), pattern.strip_suffix(" *")];
    lines.iter().any(|line| forms.iter().flatten().any(|pattern| star_matches(pattern, line)))
}

fn star_matches(pattern: &str, line: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|first| line.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces
        .try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
        .is_some_and(|rest| rest.ends_with(last))
}

/// A regular expression that is searched for in one resolved command.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Expression {
    pub source: String,
    /// Text that every match holds. Compiling costs more than the rest of a call, so it waits for these.
    #[schemars(skip)]
    needles: Vec<String>,
    #[schemars(skip)]
    compiled: OnceLock<Result<Regex, String>>,
}

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let tree = ast::parse::Parser::new().parse(&source);
        let tree =
            tree.map_err(|error| format!("`{source}` is not a regular expression: {}", error.kind()))?;
        let mut needles = vec![String::new()];
        collect_needles(&tree, &mut needles);
        needles.retain(|needle| !needle.is_empty());
        Ok(Self { source, needles, compiled: OnceLock::new() })
    }
}

/// Adds the runs of literals that `tree` requires. Returns false once a flag may change their meaning.
fn collect_needles(tree: &Ast, needles: &mut Vec<String>) -> bool {
    match tree {
        Ast::Literal(literal) => needles.last_mut().into_iter().for_each(|needle| needle.push(literal.c)),
        Ast::Concat(concat) => return concat.asts.iter().all(|part| collect_needles(part, needles)),
        Ast::Flags(_) => return false,
        _ => needles.push(String::new()),
    }
    true
}

impl Expression {
    /// Text that every match holds. It may be empty.
    pub fn longest_needle(&self) -> &str {
        self.needles.iter().max_by_key(|needle| needle.len()).map_or("", String::as_str)
    }

    pub fn compiled(&self) -> Result<&Regex, &str> {
        let build = || RegexBuilder::new(&self.source).build();
        let problem = |error: regex::Error| {
            let text = error.to_string();
            format!(
                "`{}` is not a regular expression: {}",
                self.source,
                text.lines().last().unwrap_or_default()
            )
        };
        self.compiled.get_or_init(|| build().map_err(problem)).as_ref().map_err(String::as_str)
    }

    pub fn matches(&self, command: &CommandLine<'_>) -> Result<bool, &str> {
        for line in command.plain() {
            if self.needles.iter().all(|needle| line.contains(needle)) && self.compiled()?.is_match(line) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(words: &[&str], subcommand: usize) -> CommandLine<'static> {
        CommandLine::new(Vec::from_iter(words.iter().map(|&word| word.to_owned())).leak(), subcommand)
    }

    #[test]
    fn a_pattern_matches_words_and_not_the_inside_of_one() {
        let matches =
            |pattern: &str, line| CommandPattern::try_from(pattern.to_owned()).unwrap().matches(&line);
        assert!(matches("git push *", line(&["/usr/bin/git", "-C", ".", "push"], 3)));
        assert!(matches("git * --force *", line(&["git", "push", "--force"], 1)));
        assert!(!matches("git * --force *", line(&["git", "commit", "-m", "no --force here"], 1)));
        assert!(!matches("git push *", line(&["git", "pushy"], 1)));
    }

    #[test]
    fn an_expression_is_compiled_only_for_a_command_that_could_match() {
        let expression = Expression::try_from(r"^git reset\b.*--hard".to_owned()).unwrap();
        assert_eq!(expression.matches(&line(&["git", "status"], 1)), Ok(false));
        assert!(expression.compiled.get().is_none());
        assert_eq!(expression.matches(&line(&["git", "reset", "--hard"], 1)), Ok(true));
    }

    #[test]
    fn needles_never_hide_a_match() {
        for source in ["(?i)GIT", "hg|git", "gix?t", "(?x) g i t"] {
            let expression = Expression::try_from(source.to_owned()).unwrap();
            assert_eq!(expression.matches(&line(&["git"], 1)), Ok(true), "{source}");
        }
    }
}
