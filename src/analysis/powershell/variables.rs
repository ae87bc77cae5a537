//! Variables, and the items that stand for script blocks and for the entries of a table.

use std::rc::Rc;

use super::operators::{FALSE, TRUE};
use super::syntax::Block;
use super::{List, PowerShell, State, Values, one};
use crate::analysis::engine::{OneOf, Process};
use crate::model::text::{self, Mark};
use crate::model::{path, strings};

/// An item of a hash table is this, its key, this again, and one item of that key's value.
const ENTRY: char = '\u{1}';
const BLOCK: char = '\u{2}';
/// The variable that `Set-StrictMode` sets.
pub const STRICT: &str = "strict mode";
const SCOPES: &str = "script global local private using";

pub fn entry(key: &str, item: &str) -> String {
    format!("{ENTRY}{key}{ENTRY}{item}")
}

pub fn as_entry(item: &str) -> Option<(&str, &str)> {
    item.strip_prefix(ENTRY)?.split_once(ENTRY)
}

/// Tells a script where its own file is.
pub fn note_script(process: &mut Process, file: &str) {
    let file = process.absolute(file);
    process.variables.set("$psscriptroot", path::parent(&file));
    process.variables.set("$pscommandpath", file);
}

/// The name under which the engine keeps a variable.
fn key(name: &str) -> String {
    match name.split_once(':') {
        Some(("env", name)) => name.to_owned(),
        Some((scope, name)) if strings::is_among(SCOPES, scope) => format!("${name}"),
        _ if name == "psitem" => "$_".to_owned(),
        _ => format!("${name}"),
    }
}

impl PowerShell<'_, '_> {
    pub(super) fn variable(&mut self, name: &str, state: &State) -> Values {
        let (key, process) = (key(name), &state.process);
        match &*key {
            "$null" => OneOf::only(Vec::new()),
            "$true" => one(TRUE),
            "$false" => one(FALSE),
            "$home" => one(self.analysis.home(&Default::default())),
            "$pwd" => {
                process.sure_directories().map(|directory| vec![directory.path.as_str().to_owned()]).collect()
            }
            "$pid" | "$lastexitcode" | "$?" | "$matches" => one(Mark::Name),
            _ => {
                // Strict mode stops at a variable that is not set, but not at one of the environment.
                let is_strict = key.starts_with('$') && process.variables.get(&self::key(STRICT)).is_some();
                let as_shown = if is_strict { text::named } else { text::unset };
                let (unset, shown) = (text::unset(&key), as_shown(key.trim_start_matches('$')));
                let renamed = |item: &String| if *item == unset { shown.clone() } else { item.clone() };
                self.analysis
                    .arrays(&process.variables, &key)
                    .map(|items| items.iter().map(renamed).collect())
            }
        }
    }

    pub(super) fn assign(&mut self, name: &str, values: Values, state: &mut State) {
        let key = key(name);
        if name.starts_with("script:") || name.starts_with("global:") {
            self.lasting.insert(key.clone());
        }
        state.process.variables.set_values(&key, values.map(|items| Some(items.into())));
        if name.starts_with("env:") {
            state.process.variables.set_exported(&key, true);
        }
    }

    /// Ends a call's scope. The environment and the working directory belong to no scope.
    pub(super) fn leave_scope(&mut self, before: &Process, state: &mut State) {
        let variables = &mut state.process.variables;
        let own = variables
            .iter()
            .map(|(name, _)| name)
            .filter(|name| name.starts_with('$') && !self.lasting.contains(*name));
        for name in Vec::from_iter(own.map(str::to_owned)) {
            self.analysis.spend(1);
            variables.restore(&name, before.variables.get(&name).cloned());
        }
    }

    /// Notes that the variable `name` has passed a test. If it stood for all of a directory's entries, it now stands for some.
    pub(super) fn assume_selected(&mut self, name: &str, state: &mut State) {
        let values = self.variable(name, state);
        let narrowed = values.clone().map(|items| items.iter().map(|item| text::narrowed(item)).collect());
        if narrowed != values {
            self.assign(name, narrowed, state);
        }
    }

    /// The item that stands for `block`.
    pub(super) fn item_for(&mut self, block: &Rc<Block>) -> String {
        let known =
            self.blocks.iter().find(|(_, known)| Rc::ptr_eq(known, block)).map(|(item, _)| item.clone());
        self.analysis.spend(self.blocks.len() / 8);
        let item = known.unwrap_or_else(|| format!("-{BLOCK}{}", self.blocks.len()));
        self.blocks.insert(item.clone(), Rc::clone(block));
        item
    }

    pub(super) fn blocks_in(&self, items: &List) -> Vec<Rc<Block>> {
        let values = items.iter().map(|item| as_entry(item).map_or(&**item, |(_, value)| value));
        values.filter_map(|value| self.blocks.get(value)).cloned().collect()
    }
}
