//! Which parameter each argument goes to.

use super::List;
use super::operators::{TRUE, truth};
use super::syntax::Form;
use crate::analysis::engine::{self, MOST_VALUES};

/// An argument with its value.
#[derive(Clone)]
pub struct Given {
    pub form: Form,
    pub value: List,
}

pub struct Declared<'d> {
    /// Its name and its aliases, with `|` between them.
    pub names: &'d str,
    pub takes_value: bool,
}

#[derive(Default)]
pub struct Bound<'d> {
    values: Vec<(&'d str, List)>,
    /// What no parameter has taken.
    pub rest: List,
    /// Whether some `-Name` is no parameter's.
    pub has_stranger: bool,
}

impl Given {
    pub fn of(value: List) -> Self {
        Self { form: Form::Other, value }
    }
}

impl<'d> Declared<'d> {
    /// From the catalogue's notation, such as `Path|PSPath=`.
    pub fn of(entry: &'d str) -> Self {
        Self { names: entry.trim_end_matches('='), takes_value: entry.ends_with('=') }
    }
}

impl<'d> Bound<'d> {
    /// A name may be cut short. If it then fits several parameters, PowerShell refuses the call, and any will do.
    pub fn of(declared: &[Declared<'d>], positional: &[&'d str], arguments: &[Given]) -> Self {
        let (mut bound, mut operands, mut arguments) = (Self::default(), Vec::new(), arguments.iter());
        while let Some(given) = arguments.next() {
            let Form::Parameter { name, has_value } = &given.form else {
                operands.push(&given.value);
                continue;
            };
            let fitting =
                |fits: &dyn Fn(&str) -> bool| declared.iter().find(|own| own.names.split('|').any(fits));
            let starts_so =
                |own: &str| own.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
            let Some(own) = fitting(&|own| own.eq_ignore_ascii_case(name)).or_else(|| fitting(&starts_so))
            else {
                bound.has_stranger = true;
                bound.rest.push(format!("-{name}"));
                continue;
            };
            let value = match own.takes_value {
                _ if *has_value => given.value.clone(),
                true => arguments.next().map(|next| next.words().collect()).unwrap_or_default(),
                false => vec![TRUE.to_owned()],
            };
            bound.values.push((own.names.split('|').next().unwrap_or_default(), value));
        }
        let mut free = Vec::from_iter(positional.iter().filter(|name| bound.get(name).is_none())).into_iter();
        for value in operands {
            match free.next() {
                Some(name) => bound.values.push((name, value.clone())),
                None => bound.rest.extend(value.iter().cloned()),
            }
        }
        bound
    }

    pub fn get(&self, name: &str) -> Option<&List> {
        self.values.iter().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    pub fn items(&self, name: &str) -> &[String] {
        self.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether it is given, and not as `-Name:$false`.
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| truth(value) != Some(false))
    }

    pub fn set(&mut self, name: &'d str, value: List) {
        self.values.retain(|(own, _)| *own != name);
        self.values.push((name, value));
    }

    pub fn all_items(&self) -> List {
        self.values.iter().flat_map(|(_, value)| value).chain(&self.rest).cloned().collect()
    }
}

impl Given {
    /// As a program gets it, before wildcards are expanded.
    pub fn words(&self) -> impl Iterator<Item = String> + use<> {
        match &self.form {
            Form::Parameter { name, has_value: false } => vec![format!("-{name}")],
            Form::Parameter { name, .. } => vec![format!("-{name}:{}", self.value.join(","))],
            _ => self.value.clone(),
        }
        .into_iter()
    }
}

/// The ways to choose one alternative for each argument.
pub fn combinations(arguments: &[Vec<Vec<Given>>]) -> Vec<Vec<Given>> {
    let chosen =
        |choice: Vec<usize>| arguments.iter().zip(choice).flat_map(|(own, at)| own[at].clone()).collect();
    engine::combinations(arguments.iter().map(Vec::len), MOST_VALUES).into_iter().map(chosen).collect()
}
