//! What a policy tells the analysis about its cluster, and the variables that follow from it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::effect::Place;
use crate::machine::Machine;
use crate::{text, wildcard};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    pub variables: Vec<SiteVariables>,
    pub wrappers: Vec<Wrapper>,
    pub qsub: Qsub,
    /// Programs that read the queue, beyond the schedulers' own.
    pub queries: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SiteVariables {
    /// Globs on the hosts where they hold; empty for everywhere.
    pub hosts: Vec<String>,
    pub values: BTreeMap<String, String>,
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

/// The scheduler behind `qsub`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Qsub {
    #[default]
    Pbs,
    Torque,
    Sge,
}

impl Place {
    /// Whether one of `globs` matches the host as typed, or this machine's short or full name.
    pub fn is_on(&self, globs: &[String], machine: &dyn Machine) -> bool {
        if globs.is_empty() || globs.iter().any(|glob| glob == "*") {
            return !globs.is_empty();
        }
        let full = self.host.clone().unwrap_or_else(|| machine.host_name());
        let short = full.split('.').next().unwrap_or_default();
        globs.iter().any(|glob| {
            let glob = glob.to_ascii_lowercase();
            [&full, short].iter().any(|name| wildcard::matches(&glob, &name.to_ascii_lowercase()))
        })
    }
}

impl Site {
    /// The value that `name` has at `place` before the call sets anything.
    pub fn variable(&self, name: &str, place: &Place, machine: &dyn Machine) -> Option<String> {
        self.look_up(name, place, machine, &[])
    }

    /// Expands `~` and variables in a policy's text. No command has a say in the result.
    pub fn expand(&self, template: &str, place: &Place, machine: &dyn Machine) -> String {
        self.expand_within(template, place, machine, &[])
    }

    /// `open` holds the variables being expanded, so that a circular definition ends.
    fn look_up(&self, name: &str, place: &Place, machine: &dyn Machine, open: &[&str]) -> Option<String> {
        let local = |name| machine.variable(name).map(|value| text::from_outside(&value).into_owned());
        let is_user = matches!(name, "USER" | "LOGNAME");
        let given = place.user.clone().filter(|_| is_user);
        let defined = || {
            let applies = |set: &&SiteVariables| set.hosts.is_empty() || place.is_on(&set.hosts, machine);
            let mut sets = self.variables.iter().filter(|set| set.values.contains_key(name)).filter(applies);
            let template = &sets.next().filter(|_| !open.contains(&name) && open.len() < 8)?.values[name];
            Some(self.expand_within(template, place, machine, &[open, &[name]].concat()))
        };
        let value = given.or_else(|| place.host.is_none().then(|| local(name)).flatten()).or_else(defined);
        value.or_else(|| match name {
            "HOME" => Some(format!("/{}", text::HOME)),
            _ if is_user => local("USER").or_else(|| local("LOGNAME")).or_else(|| Some(text::NAME.into())),
            _ => None,
        })
    }

    fn expand_within(&self, template: &str, place: &Place, machine: &dyn Machine, open: &[&str]) -> String {
        substitute(template, |name| {
            self.look_up(name, place, machine, open).unwrap_or_else(|| text::labelled(text::UNKNOWN, name))
        })
    }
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
        (name, rest) = braced.unwrap_or_else(|| after.split_at(crate::shell::name_length(after)));
        expanded += before;
        match name.strip_suffix(":0:1") {
            _ if name.is_empty() || expanded.len() > crate::limits::SCRIPT => expanded.push('$'),
            Some(name) => expanded.extend(value(name).chars().take(1)),
            None => expanded += &value(name),
        }
    }
    expanded + rest
}
