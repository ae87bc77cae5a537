//! What a policy tells the analysis about its cluster.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::program::{ByRole, Prints, Role, Row, Runs, Trait};
use crate::model::strings;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    pub variables: Vec<SiteVariables>,
    /// Its own programs, which come before those of the catalogue.
    pub programs: Vec<Row>,
    pub python: Vec<super::python::Row>,
    pub qsub: Qsub,
}

impl Site {
    /// Adds what `other` knows. Where the two disagree, this one stands.
    pub fn learn_from(&mut self, other: &Self) {
        self.variables.extend_from_slice(&other.variables);
        self.programs.extend_from_slice(&other.programs);
        self.python.extend_from_slice(&other.python);
        if self.qsub == Qsub::default() {
            self.qsub = other.qsub;
        }
    }
}

/// A program of the site's own that is told how many processes or threads to use.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ParallelTool {
    /// The program's base name.
    pub name: String,
    /// The options that give the number, such as `["-t", "--threads"]`.
    #[serde(default)]
    pub options: Vec<String>,
    /// The variables that give it when no option does.
    #[serde(default)]
    pub variables: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SiteVariables {
    /// Globs on the hosts where they hold; empty for everywhere.
    pub hosts: Vec<String>,
    pub values: BTreeMap<String, String>,
    /// Symbolic links on those hosts, and where they lead.
    pub links: BTreeMap<String, String>,
}

/// A program of the site's own that runs the command after it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wrapper {
    /// The program's base name.
    pub name: String,
    /// Its options that take a value, such as `["-p", "--profile"]`.
    #[serde(default)]
    pub value_options: Vec<String>,
    /// How many operands of its own come before the command.
    #[serde(default)]
    pub operands: usize,
    /// It joins the command's words and hands them to a shell.
    #[serde(default)]
    pub shell: bool,
    /// It runs the command in a job, on a compute node.
    #[serde(default)]
    pub job: bool,
    /// It is read as this program instead, such as `qsub` or `ssh login1`.
    pub same_as: Option<String>,
}

impl Wrapper {
    pub fn row(&self) -> Row {
        let names = self.name.clone().into();
        if let Some(command) = &self.same_as {
            return Row { names, same_as: command.clone().into(), ..Row::default() };
        }
        Row {
            names,
            runs: Some(if self.shell { Runs::Line } else { Runs::Command }),
            skips: self.operands,
            options: String::from_iter(self.value_options.iter().map(|option| format!("{option}= "))).into(),
            traits: self.job.then_some(Trait::Job).into_iter().collect(),
            ..Row::default()
        }
    }
}

impl ParallelTool {
    pub fn row(&self) -> Row {
        let width = |words: String| ByRole(vec![(Role::Width, words.into())].into());
        let (roles, variables) = (width(self.options.join("|") + "="), width(self.variables.join(" ")));
        Row { names: self.name.clone().into(), roles, variables, ..Row::default() }
    }
}

/// The row of a site's own program that reads the queue.
pub fn query_row(name: &str) -> Row {
    let traits = vec![Trait::Scheduler, Trait::Query].into();
    Row { names: name.to_owned().into(), prints: Some(Prints::Jobs), traits, ..Row::default() }
}

/// The scheduler behind `qsub`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Qsub {
    #[default]
    Pbs,
    Torque,
    Sge,
}

/// Replaces a leading `~`, `$NAME`, `${NAME}` and `${NAME:0:1}`, the last for initial-letter layouts.
pub fn substitute(template: &str, mut value: impl FnMut(&str) -> String) -> String {
    let (mut expanded, mut rest) = match template.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => (value("HOME"), rest),
        _ => (String::new(), template),
    };
    while let Some((before, after)) = rest.split_once('$') {
        let braced = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        let name;
        (name, rest) = braced.unwrap_or_else(|| after.split_at(strings::name_length(after)));
        expanded += before;
        match name.strip_suffix(":0:1") {
            _ if name.is_empty() || expanded.len() > crate::model::limits::SCRIPT => expanded.push('$'),
            Some(name) => expanded.extend(value(name).chars().take(1)),
            None => expanded += &value(name),
        }
    }
    expanded + rest
}
