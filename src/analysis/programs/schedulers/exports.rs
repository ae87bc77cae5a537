//! Which of the submitter's variables a job gets. Those of a login it has in any case.

use super::draft::Draft;
use crate::analysis::engine::{Process, Variables};
use crate::model::text::{self, PartlyKnown};
use crate::model::{strings, wildcard};

#[derive(Default)]
pub(super) struct Exports {
    passes_all: bool,
    /// Each is a glob on names, `NAME=value`, or a name that `~` or `!` leaves out.
    items: Vec<String>,
}

impl Exports {
    /// As Slurm's `--export` and LSF's `-env` have it.
    pub fn all_unless_listed(list: Option<&str>) -> Self {
        let items: Vec<_> = list.unwrap_or("all").split(',').map(|item| item.trim().to_owned()).collect();
        Self { passes_all: items.iter().any(|item| item.eq_ignore_ascii_case("all")), items }
    }

    /// PBS, Torque and Grid Engine pass nothing on without `-V` or `-v`.
    pub fn of_qsub(draft: &Draft) -> Self {
        let items = draft
            .values("-v")
            .iter()
            .flat_map(|list| list.split(','))
            .map(|item| item.trim().to_owned())
            .collect();
        Self { passes_all: draft.has_typed("-V") || draft.unread.is_some(), items }
    }

    /// HTCondor's `getenv` is a truth value or a list.
    pub fn of_getenv(value: &str) -> Self {
        let items: Vec<_> =
            value.split([',', ';', ' ']).filter(|item| !item.is_empty()).map(str::to_owned).collect();
        let only_excludes = !items.is_empty() && items.iter().all(|item| item.starts_with('!'));
        Self {
            passes_all: only_excludes || strings::is_among("true yes t 1", &value.to_ascii_lowercase()),
            items,
        }
    }

    /// `submitter` with only the variables that are passed on.
    pub fn applied(&self, submitter: &Process) -> Process {
        // An item that cannot be worked out may name anything.
        let is_open = |item: &String| item.split('=').next().is_some_and(|name| name.has_opaque());
        let passes_all = self.passes_all || self.items.iter().any(is_open);
        let is_listed = |name: &str| self.items.iter().any(|item| wildcard::matches(&text::show(item), name));
        let is_left_out = |name: &str| {
            self.items
                .iter()
                .filter_map(|item| item.strip_prefix(['~', '!']))
                .any(|glob| wildcard::matches(glob, name))
        };
        let mut process = Process { variables: Variables::default(), ..submitter.clone() };
        for (name, variable) in submitter.variables.iter() {
            if (passes_all || is_listed(name) || name.starts_with("SLURM_")) && !is_left_out(name) {
                process.variables.restore(name, Some(variable.clone()));
            }
        }
        process.has_unseen_variables = self.items.iter().any(is_open)
            || (submitter.has_unseen_variables
                && (passes_all || self.items.iter().any(|item| !item.contains('='))));
        for (name, value) in self.items.iter().filter_map(|item| item.split_once('=')) {
            process.variables.export(name, value);
        }
        process
    }
}
