//! The form of a row about a program, in `catalogue/programs/` and in a policy alike.
//!
//! The build script compiles this module too, so it uses nothing else of ours. The doc comments are the
//! descriptions in the policy's JSON Schema and in the reference.

mod vocabulary;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Deref;

use serde::Deserialize;
pub use vocabulary::{Language, Opens, Prints, Role, Runs, Trait, Use};

/// What a program does. A program may have several rows, and for each thing that rows can say, the first that fits holds.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema), schemars(rename = "Program"))]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    /// The programs' base names. `python*` also fits `python3.11`, and `mkfs.*` fits `mkfs.ext4`.
    pub names: Words,
    /// The row fits only after one of these subcommands. `tool/run` is two words.
    pub verbs: Words,
    /// The row fits only if each of these is among the arguments. `a|b` is either, `*` at an end is any text, and `!a` must be absent.
    pub when: Words,
    /// It is read as this command instead, such as `qsub` or `ssh login1`.
    pub same_as: Words,
    pub runs: Option<Runs>,
    /// How many operands of a wrapper's own come before the command.
    pub skips: usize,
    /// A wrapper's command starts after one of these words.
    pub after: Words,
    /// One entry for each operand in turn.
    pub operands: Cow<'static, [Use]>,
    /// The directory that it walks or writes in if it is given none.
    pub default: Words,
    pub language: Option<Language>,
    /// The function in `src/analysis/programs/` that reads it.
    #[cfg_attr(in_library, schemars(skip))]
    pub code: Words,
    pub prints: Option<Prints>,
    pub opens: Option<Opens>,
    /// The words that come before the address on which it listens.
    pub address: Words,
    /// The processes that it ends, as in "every tmux session".
    pub ends: Words,
    /// Its usual subcommands, so that a pattern such as `git push *` finds them behind its `options`.
    pub subcommands: Words,
    pub traits: Cow<'static, [Trait]>,
    /// Its options that have no role, as in `-p|--priority= -q|--quiet`. `=` marks one that takes a value.
    pub options: Words,
    /// Its options that mean something, under their role, as in `roles.directory = "-C|--chdir="`.
    pub roles: ByRole,
    /// The variables that stand in for an option, under its role.
    pub variables: ByRole,
    /// It also has the options and roles of the first row in this file that lists this name and has some.
    pub like: Words,
    /// The start of a line of `stanchion explain`, such as `walk /data`, which the examples are about.
    pub effect: String,
    /// Commands that have the `effect`.
    pub yes: Vec<String>,
    /// Commands that look alike, and do not have it.
    pub no: Vec<String>,
}

/// Words separated by blanks.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema), schemars(inline))]
#[serde(from = "String")]
pub struct Words(Cow<'static, str>);

/// A list of words for each role. An option with two roles is listed under both.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "BTreeMap<Role, Words>")]
pub struct ByRole(pub Cow<'static, [(Role, Words)]>);

impl Words {
    pub const fn of(words: &'static str) -> Self {
        Self(Cow::Borrowed(words))
    }

    pub fn each(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }
}

impl From<String> for Words {
    fn from(words: String) -> Self {
        Self(Vec::from_iter(words.split_whitespace()).join(" ").into())
    }
}

impl Deref for Words {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<BTreeMap<Role, Words>> for ByRole {
    fn from(lists: BTreeMap<Role, Words>) -> Self {
        Self(lists.into_iter().collect())
    }
}

#[cfg(in_library)]
impl schemars::JsonSchema for ByRole {
    fn schema_name() -> Cow<'static, str> {
        "ByRole".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let roles = generator.subschema_for::<Role>();
        schemars::json_schema!({ "type": "object", "propertyNames": roles, "additionalProperties": { "type": "string" } })
    }
}

impl ByRole {
    /// The words that are listed under `role`.
    pub fn of(&self, role: Role) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(own, _)| *own == role).flat_map(|(_, list)| list.each())
    }

    pub fn has(&self, role: Role) -> bool {
        self.0.iter().any(|(own, _)| *own == role)
    }
}

impl Row {
    pub fn is(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    /// Whether it says what the program does with its words.
    pub fn acts(&self) -> bool {
        self.actions() > 0
    }

    fn actions(&self) -> usize {
        let lists = [&*self.same_as, &self.code].map(|list| !list.is_empty());
        let others =
            [self.runs.is_some(), self.language.is_some(), !self.operands.is_empty(), self.is(Trait::Query)];
        lists.into_iter().chain(others).filter(|&is_set| is_set).count()
    }

    /// The names under which it is looked up. `python*` is also found as `python`.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        let stems = self.names.each().filter_map(|name| name.strip_suffix('*'));
        self.names.each().chain(stems.filter(|stem| stem.ends_with(char::is_alphanumeric)))
    }

    fn problem(&self) -> Option<String> {
        let is_option = |entry: &&str| {
            let is_spelling =
                |word: &str| word.len() > 1 && word.starts_with('-') && !word.contains(['=', '?', ',']);
            entry.trim_end_matches(['=', '?', '+']).split('|').all(is_spelling)
        };
        let unmarked = self.options.each().skip_while(|entry| entry.starts_with(['~', '^']));
        let mut entries = unmarked.chain(self.roles.0.iter().flat_map(|(_, list)| list.each()));
        if let Some(entry) = entries.find(|entry| !is_option(entry)) {
            return Some(format!("`{entry}` is not an option such as `-q`, `-n|--name=` or `--color?`"));
        }
        let repeats = self.operands.iter().filter(|how| **how == Use::More).count();
        let is_for_wrappers = self.skips > 0 || !self.after.is_empty();
        let rules = [
            (self.names.is_empty(), "it needs `names`"),
            (self.names.each().any(|name| name.contains('/') && name != "./*"), "`names` are base names"),
            (self.actions() > 1, "it can have only one of `same_as`, `runs`, `operands` and `language`"),
            (
                repeats > 1 || self.operands.first() == Some(&Use::More),
                "`\"...\"` stands once, after an entry",
            ),
            (is_for_wrappers && self.runs.is_none(), "`skips` and `after` need `runs`"),
            (
                self.effect.is_empty() != (self.yes.is_empty() && self.no.is_empty()),
                "examples and `effect` go together",
            ),
        ];
        rules.into_iter().find(|(is_broken, _)| *is_broken).map(|(_, problem)| problem.to_owned())
    }
}

/// Checks the rows of one file, and gives each what it is `like`. A failure is a row's index and its problem.
pub fn complete(rows: &mut [Row]) -> Result<(), (usize, String)> {
    for index in 0..rows.len() {
        let (earlier, [row, ..]) = rows.split_at_mut(index) else { break };
        if !row.like.is_empty() {
            let mut models =
                earlier.iter().filter(|other| !other.options.is_empty() || !other.roles.0.is_empty());
            let model = models.find(|other| other.names.each().any(|name| name == &*row.like));
            let model = model
                .ok_or_else(|| (index, format!("no earlier row lists `{}` with options", &*row.like)))?;
            row.options = format!("{} {}", &*model.options, &*row.options).into();
            row.roles.0.to_mut().extend_from_slice(&model.roles.0);
        }
        if let Some(problem) = row.problem() {
            return Err((index, problem));
        }
    }
    Ok(())
}
