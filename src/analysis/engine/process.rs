//! What a program inherits: variables, a working directory and standard input.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Analysis;
use crate::analysis::shell::Functions;
use crate::model::effect::Directory;
use crate::model::{path, secrets, text};

/// How many values one thing may be known to have before the rest become one unknown.
pub const MOST_VALUES: usize = 32;

#[derive(Clone, Default)]
pub struct Process {
    pub variables: Variables,
    /// Shell functions, which reach a child shell once exported.
    pub functions: Functions,
    pub directories: Rc<[Directory]>,
    /// What is piped or redirected in, if anything is.
    pub stdin: Option<Rc<str>>,
    /// Whether anything reads the output.
    pub captured: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables(Rc<BTreeMap<String, Variable>>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Each value it may have, as an array: a scalar has one element and an unset variable none.
    /// `None` is whatever it was before the call.
    pub values: Vec<Option<Rc<[String]>>>,
    pub exported: bool,
}

impl Default for Variable {
    fn default() -> Self {
        Self { values: vec![None], exported: false }
    }
}

impl Process {
    pub fn starting_in(directory: &str) -> Self {
        Self { directories: Rc::new([Directory::at(directory)]), ..Self::default() }
    }

    /// The directories that the process is in if nothing has gone wrong.
    pub fn sure_directories(&self) -> impl Iterator<Item = &Directory> {
        let all_assumed = self.directories.iter().all(|directory| directory.assumption.is_some());
        self.directories.iter().filter(move |directory| all_assumed || directory.assumption.is_none())
    }

    /// `path` as seen from the likeliest working directory.
    pub fn absolute(&self, path: &str) -> String {
        let directory = self.sure_directories().next().map_or("/", |directory| &directory.path);
        path::normalize(&path::join(directory, path))
    }

    pub fn in_directory(&self, target: &str) -> Self {
        let moved = |from: &Directory| Directory {
            path: path::normalize(&path::join(&from.path, target)),
            ..from.clone()
        };
        Self { directories: self.directories.iter().map(moved).collect(), ..self.clone() }
    }

    pub fn with_stdin(&self, stdin: Option<&str>) -> Self {
        Self { stdin: stdin.map(Rc::from), ..self.clone() }
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.0.get(name)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Variable)> {
        self.0.iter()
    }

    pub fn entry(&mut self, name: &str) -> &mut Variable {
        Rc::make_mut(&mut self.0).entry(name.to_owned()).or_default()
    }

    pub fn set_arrays(&mut self, name: &str, values: impl IntoIterator<Item = Rc<[String]>>) {
        self.entry(name).values = bounded(union(Vec::new(), values.into_iter().map(Some)));
    }

    pub fn set(&mut self, name: &str, values: impl IntoIterator<Item = String>) {
        self.set_arrays(name, values.into_iter().map(|value| Rc::from([value])));
    }

    pub fn export(&mut self, name: &str, value: &str) {
        self.set(name, [value.to_owned()]);
        self.entry(name).exported = true;
    }

    pub fn unset(&mut self, name: &str) {
        self.set_arrays(name, [Rc::default()]);
    }

    /// Puts back what [`Self::get`] gave earlier.
    pub fn restore(&mut self, name: &str, earlier: Option<Variable>) {
        *self.entry(name) = earlier.unwrap_or_default();
    }

    pub fn merge(&mut self, other: &Self) {
        merge_maps(&mut self.0, &other.0, |ours, theirs| {
            ours.values = bounded(union(std::mem::take(&mut ours.values), theirs.values.iter().cloned()));
            ours.exported |= theirs.exported;
        });
    }

    /// Whether the two are the same without comparing any value.
    pub fn shares_with(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// Merges two maps entry by entry. A missing entry counts as the default.
pub fn merge_maps<V: Clone + Default + PartialEq>(
    ours: &mut Rc<BTreeMap<String, V>>,
    theirs: &Rc<BTreeMap<String, V>>,
    merge: impl Fn(&mut V, &V),
) {
    if Rc::ptr_eq(ours, theirs) {
        return;
    }
    let ours = Rc::make_mut(ours);
    for (name, value) in ours.iter_mut() {
        match theirs.get(name) {
            Some(other) if other == value => {}
            other => merge(value, other.unwrap_or(&V::default())),
        }
    }
    for (name, value) in theirs.iter() {
        if !ours.contains_key(name) {
            merge(ours.entry(name.clone()).or_default(), value);
        }
    }
}

pub fn union<T: PartialEq>(mut values: Vec<T>, more: impl IntoIterator<Item = T>) -> Vec<T> {
    for value in more {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

/// The distinct directories, sure ones first, with the deepest dropped if there are too many.
pub fn directories(all: impl IntoIterator<Item = Directory>) -> Rc<[Directory]> {
    let mut all: Vec<Directory> = all.into_iter().collect();
    all.sort_by_key(|directory| (directory.assumption.is_some(), directory.drifted));
    let mut distinct: Vec<Directory> = Vec::new();
    for directory in all {
        if !distinct.iter().any(|kept| kept.path == directory.path) {
            distinct.push(directory);
        }
    }
    if distinct.len() > MOST_VALUES / 2 {
        distinct[1..].sort_by_key(|directory| directory.path.len());
        distinct.truncate(MOST_VALUES / 2);
    }
    distinct.into()
}

/// Keeps the shortest values, which are the likeliest to name a guarded directory.
fn bounded(mut values: Vec<Option<Rc<[String]>>>) -> Vec<Option<Rc<[String]>>> {
    if values.len() > MOST_VALUES {
        values
            .sort_by_key(|value| value.iter().flat_map(|array| array.iter()).map(String::len).sum::<usize>());
        values.truncate(MOST_VALUES - 1);
        values = union(values, [Some(Rc::from([text::unknown()]))]);
    }
    values
}

impl Analysis<'_> {
    /// The value of a variable that the call itself has not set.
    fn ambient(&self, name: &str) -> Option<String> {
        const JOB_PREFIXES: [&str; 6] = ["SLURM_", "PBS_", "LSB_", "SGE_", "JOB_ID", "JOB_NAME"];
        let place = &self.frame.place;
        let hidden = || text::labelled(text::UNKNOWN, name);
        if place.job && matches!(name, "TMPDIR" | "SLURM_TMPDIR") {
            return Some(format!("/tmp/{}", text::FRESH));
        }
        if place.job && JOB_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            return Some(hidden());
        }
        let value = self.site.variable(name, place, self.machine)?;
        Some(if secrets::is_secret(name, &value) { hidden() } else { value })
    }

    /// Every value that a variable may have. One that is set nowhere is [`text::UNSET`].
    pub fn arrays(&self, variables: &Variables, name: &str) -> Vec<Rc<[String]>> {
        let ambient = || Rc::from([self.ambient(name).unwrap_or_else(|| text::labelled(text::UNSET, name))]);
        match variables.get(name) {
            Some(variable) => {
                variable.values.iter().map(|value| value.clone().unwrap_or_else(ambient)).collect()
            }
            None => vec![ambient()],
        }
    }

    /// The value of a variable that is set, or an unknown if it may have several.
    pub fn scalar(&self, variables: &Variables, name: &str) -> Option<String> {
        match self.arrays(variables, name).as_slice() {
            [only] => only.first().filter(|value| **value != text::labelled(text::UNSET, name)).cloned(),
            _ => Some(text::labelled(text::UNKNOWN, name)),
        }
    }

    pub fn home(&self, variables: &Variables) -> String {
        self.scalar(variables, "HOME").unwrap_or_else(text::unknown)
    }

    /// Expands a leading `~` or `~user`. Another user's home is taken to lie beside ours.
    pub fn expand_tilde(&self, variables: &Variables, word: &str) -> String {
        let Some(rest) = word.strip_prefix('~') else { return word.to_owned() };
        let (user, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let login_home = || self.home(&Variables::default());
        match user {
            "" => self.home(variables) + below,
            _ if !user.starts_with(|c: char| c.is_ascii_alphabetic()) => word.to_owned(),
            _ if self.ambient("USER").as_deref() == Some(user) => login_home() + below,
            _ => path::inside(path::parent(&login_home()), user) + below,
        }
    }

    /// The variables that a child of a process with `variables` sees.
    pub fn inherited(&mut self, variables: &Variables) -> Variables {
        self.spend(variables.len() * 2);
        let passed =
            variables.iter().filter(|(name, variable)| variable.exported || self.ambient(name).is_some());
        Variables(Rc::new(passed.map(|(name, variable)| (name.clone(), variable.clone())).collect()))
    }

    /// A variable's value as a program started by `process` would find it.
    pub fn exported(&self, process: &Process, name: &str) -> Option<String> {
        let private = process.variables.get(name).is_some_and(|variable| !variable.exported);
        self.scalar(&process.variables, name).filter(|_| !private || self.ambient(name).is_some())
    }
}
