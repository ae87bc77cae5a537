//! The effects of each operation that a client's tools offer.

use super::engine::{Analysis, Process};
use crate::analysis::engine::Scoped;
use crate::analysis::shell;
use crate::host::machine::Entry;
use crate::host::project::way_to_top;
use crate::model::call::{Operation, edited};
use crate::model::effect::{Change, Filter, Removing, Step, Walk};
use crate::model::{path, text};

impl Analysis<'_> {
    fn start(&mut self, tool: &str, operation: &Operation, process: &Process) {
        match operation {
            Operation::Shell { command } => {
                self.report.code.push(command.as_str().into());
                let dialect = shell::Dialect::of_client(self);
                shell::run_as(self, dialect, &text::from_outside(command), process, &[]);
            }
            Operation::PowerShell { command } => {
                super::powershell::run(
                    self,
                    &super::engine::Script::given(&text::from_outside(command)),
                    process,
                    &[],
                );
            }
            Operation::Program { argv, input, variables } => {
                let input = input.as_ref().map(|file| self.output_of(process, file));
                let mut process = process.with_stdin(input.as_deref());
                variables
                    .iter()
                    .for_each(|(name, value)| process.variables.export(name, &text::from_outside(value)));
                super::programs::run(self, argv, &process);
            }
            Operation::Other { arguments } => self.upload(tool, arguments, process),
            _ => {}
        }
    }

    /// The one tracked file whose path has this ending, if no file has just that path. Otherwise the path itself.
    fn files_ending_in(&mut self, process: &Process, ending: &str) -> Vec<String> {
        if !ending.starts_with('/') && self.entry_at(process, ending).is_none() {
            let (machine, here) = (self.setting.machine, process.absolute("."));
            let top = way_to_top(&here, machine).pop().unwrap_or(&here);
            let mut files = Vec::from_iter(machine.tracked(top).iter().map(|name| path::inside(top, name)));
            files.retain(|file| path::is_within(file, &here) && file.ends_with(ending));
            if files.len() == 1 {
                return files;
            }
        }
        vec![ending.to_owned()]
    }

    pub(super) fn operate(&mut self, tool: &str, operation: &Operation, process: &Process) {
        let Some(written) = operation.path() else {
            return self.start(tool, operation, process);
        };
        let path = &self.expand_tilde(&process.variables, &text::from_outside(written));
        let content = |content: Option<&str>| {
            Change::Content(
                content.map_or_else(|| text::unknown().into(), |known| text::from_outside(known).into()),
            )
        };
        self.via(Step::Named(format!("{tool} tool")), |analysis| match operation {
            Operation::Shell { .. }
            | Operation::PowerShell { .. }
            | Operation::Program { .. }
            | Operation::Other { .. } => {}
            Operation::Read { .. } => analysis.read(process, path),
            Operation::Write { content: given, .. } => {
                analysis.write(process, path, content(given.as_deref()))
            }
            Operation::Edit { replacements, .. } => {
                let before = analysis.script(process, path).text;
                let after = if text::is_known(&before) { edited(&before, replacements) } else { None };
                let created =
                    replacements.first().filter(|first| first.old.is_empty()).map(|first| &*first.new);
                // Clients match more loosely than we do, so an edit that does not fit may still add its text.
                let added = replacements.iter().map(|one| text::from_outside(&one.new));
                let unplaced = || Change::Content(added.fold(text::unknown(), |all, new| all + &new).into());
                let change = created.or(after.as_deref()).map_or_else(unplaced, |known| content(Some(known)));
                analysis.amend(process, path, change);
            }
            Operation::EditByEnding { replacements, .. } => {
                for path in analysis.files_ending_in(process, path) {
                    analysis.operate(
                        tool,
                        &Operation::Edit { path, replacements: replacements.clone() },
                        process,
                    );
                }
            }
            // Some clients' tool removes a directory as readily as a file.
            Operation::Remove { .. } => {
                let is_file = analysis.entry_at(process, path) == Some(Entry::File);
                analysis.delete(process, path, if is_file { Removing::Files } else { Removing::Tree });
            }
            Operation::Glob { pattern, .. } => {
                for pattern in shell::alternatives(analysis, &text::from_outside(pattern)) {
                    let pattern = analysis.expand_tilde(&process.variables, &pattern);
                    analysis.walk(process, &glob_start(path, &pattern), &Walk::default(), true);
                }
            }
            Operation::Search { include, .. } => {
                let globs =
                    include.iter().flat_map(|glob| shell::alternatives(analysis, &text::from_outside(glob)));
                let filter = Filter::from_globs(globs, false);
                analysis.walk(process, path, &Walk { reads: Some(filter), ..Walk::default() }, true);
            }
        });
    }
}

/// Where the Glob tool starts to walk. It matches its pattern against everything below, whatever the pattern,
/// and takes only the directory of an absolute one as the start.
fn glob_start(path: &str, pattern: &str) -> String {
    if !pattern.starts_with('/') {
        return path.to_owned();
    }
    let fixed = &pattern[..pattern.find(['*', '?', '[']).unwrap_or(pattern.len())];
    fixed[..=fixed.rfind('/').unwrap_or(0)].to_owned()
}
