//! The plain facts about a client: its names, and where and how it keeps its settings.

use super::Client;
use crate::host::disk;
use crate::host::machine::{Machine, ThisMachine};
use crate::model::{path, strings, wildcard};

pub struct Layout {
    /// The value of `--client`.
    pub name: &'static str,
    pub title: &'static str,
    /// The programs and npm packages that start it. The first is the usual one.
    pub programs: &'static str,
    /// Variables that only its agent's shell commands have.
    pub shell_variables: &'static str,
    /// Where its settings lie in a home.
    pub directory: &'static str,
    /// Directories in a home that show that its editor is used there, separated by blanks.
    pub editor_directories: &'static str,
    /// The variable that moves them elsewhere, and where they then lie below its value.
    pub moved_by: Option<(&'static str, &'static str)>,
    pub project_directory: &'static str,
    /// The file that takes the hook, in the user's directory and in a project's.
    pub hook_file: &'static str,
    /// The settings files in the user's directory, `hook_file` among them. A name may have a `*`.
    pub user_files: &'static [&'static str],
    pub project_files: &'static [&'static str],
    pub managed_directory: &'static str,
    pub managed_files: &'static [&'static str],
    /// The managed file that takes the hook.
    pub managed_hooks: &'static str,
    /// Patterns for files that hold no hook, but can switch hooks off.
    pub switch_files: &'static [&'static str],
    /// The names of the JSON files in which it allows comments.
    pub commented_files: &'static str,
    pub allows_trailing_commas: bool,
    /// The event before a tool call, and the one at the start of a session.
    pub events: [&'static str; 2],
    /// Whether an event lists its handlers directly, and not in groups.
    pub is_flat: bool,
    /// The key of a handler's timeout, and how many of its units make a second.
    pub timeout: (&'static str, u64),
    /// The directory of its session logs, below the user's.
    pub transcripts: Option<&'static str>,
}

impl Layout {
    /// The directory of the user's own settings.
    pub fn home(&self, machine: &dyn Machine) -> Option<String> {
        let set = |name| machine.variable(name).filter(|value| !value.is_empty());
        let moved = self.moved_by.and_then(|(variable, below)| Some(set(variable)? + below));
        moved.or_else(|| Some(path::inside(&set("HOME")?, self.directory)))
    }

    /// Whether this machine has the client's program, or the user has its settings.
    pub fn is_present(&self) -> bool {
        let is_in_home = |name| {
            ThisMachine
                .variable("HOME")
                .is_some_and(|home| disk::is_there(path::inside(&home, name).as_ref()))
        };
        self.programs.split(' ').any(|program| disk::which(program).is_some())
            || self.editor_directories.split_whitespace().any(is_in_home)
            || self.home(&ThisMachine).is_some_and(|home| disk::is_there(home.as_ref()))
    }

    pub fn allows_comments(&self, file: &str) -> bool {
        strings::is_among(self.commented_files, path::base_name(file))
    }

    pub fn is_switch_file(&self, file: &str) -> bool {
        self.switch_files.iter().any(|pattern| ends_like(file, pattern.trim_start_matches(['~', '*'])))
    }

    /// Whether `file` has the path of one of its files, wherever the home, the project or the root may be.
    fn owns(&self, file: &str) -> bool {
        let places = [
            (self.directory, self.user_files),
            (self.project_directory, self.project_files),
            (self.managed_directory, self.managed_files),
        ];
        let is_in = |(directory, names): (&str, &[&str])| {
            names.iter().any(|name| ends_like(file, &path::inside(directory, name)))
        };
        places.into_iter().any(is_in) || self.is_switch_file(file)
    }
}

impl Client {
    /// The client whose settings file this is. In a directory that has been moved, only the last names tell.
    pub fn of_file(file: &str) -> Self {
        let is_named = |client: &Self| client.layout().user_files.iter().any(|name| ends_like(file, name));
        let by_name = || Self::INSTALLABLE.into_iter().find(is_named);
        Self::ALL.into_iter().find(|client| client.layout().owns(file)).or_else(by_name).unwrap_or_default()
    }
}

/// Whether the last components of `file` match those of `pattern`.
fn ends_like(file: &str, pattern: &str) -> bool {
    let mut names = path::components(file).rev();
    path::components(pattern).rev().all(|part| names.next().is_some_and(|name| wildcard::matches(part, name)))
}
