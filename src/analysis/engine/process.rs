//! What a program inherits: variables, a working directory and standard input.

use std::rc::Rc;

use super::copies::Copied;
use super::values::ELEMENT_END;
use super::{Analysis, Names, OneOf, Value, cost, union};
use crate::model::effect::{Assumption, Directory};
use crate::model::text::{self, Mark};
use crate::model::{path, secrets, strings};

/// How many working directories are kept apart.
const MOST_DIRECTORIES: usize = 16;

#[derive(Clone, Default)]
pub struct Process {
    pub variables: Variables,
    pub directories: Rc<[Directory]>,
    /// What is piped or redirected in, if anything is.
    pub stdin: Option<Rc<str>>,
    /// Whether anything reads the output.
    pub captured: bool,
    /// Something that could not be read may have set variables, as `module load` does.
    pub has_unseen_variables: bool,
    /// The trees whose copy may have failed on the way here.
    pub unsaved: Rc<[Copied]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variables(Names<Variable>);

/// A variable's elements: a scalar has one, and an unset variable none. `None` is whatever it was before the call.
pub type Array = Option<Rc<[String]>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub values: OneOf<Array>,
    pub exported: bool,
}

impl Default for Variable {
    fn default() -> Self {
        Self { values: OneOf::only(None), exported: false }
    }
}

impl Value for Array {
    fn unknown() -> Self {
        Some([text::unknown()].into())
    }

    fn to_text(&self) -> Option<String> {
        Some(self.as_ref()?.iter().flat_map(|element| element.chars().chain([ELEMENT_END])).collect())
    }

    fn with_text(&self, text: &str) -> Self {
        Some(text.split_terminator(ELEMENT_END).map(str::to_owned).collect())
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
            path: path::normalize(&path::join(&from.path, target)).into(),
            ..from.clone()
        };
        Self { directories: self.directories.iter().map(moved).collect(), ..self.clone() }
    }

    /// The process after it has failed to enter `target`.
    pub fn stranded(&self, target: &str) -> Self {
        let assumption = Some(Assumption::CdFails(strings::excerpt(&text::show(target), 60).into()));
        let stayed = self.directories.iter().filter(|directory| !directory.drifted);
        let assumed = |at: &Directory| Directory {
            assumption: at.assumption.clone().or(assumption.clone()),
            ..at.clone()
        };
        let directories = directories(stayed.map(assumed));
        if directories.is_empty() { self.clone() } else { Self { directories, ..self.clone() } }
    }

    pub fn with_stdin(&self, stdin: Option<&str>) -> Self {
        Self { stdin: stdin.map(Rc::from), ..self.clone() }
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.0.get((0, name))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Variable)> {
        self.0.iter().map(|((_, name), variable)| (name, variable))
    }

    pub fn set_values(&mut self, name: &str, values: OneOf<Array>) {
        let exported = self.get(name).is_some_and(|variable| variable.exported);
        self.0.insert((0, name), Variable { values, exported });
    }

    pub fn set_array(&mut self, name: &str, elements: Rc<[String]>) {
        self.set_values(name, OneOf::only(Some(elements)));
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.set_array(name, [value.into()].into());
    }

    pub fn set_exported(&mut self, name: &str, exported: bool) {
        self.0.insert((0, name), Variable { exported, ..self.get(name).cloned().unwrap_or_default() });
    }

    pub fn export(&mut self, name: &str, value: &str) {
        self.set(name, value);
        self.set_exported(name, true);
    }

    pub fn unset(&mut self, name: &str) {
        self.set_array(name, Rc::default());
    }

    /// Puts back what [`Self::get`] gave earlier.
    pub fn restore(&mut self, name: &str, earlier: Option<Variable>) {
        match earlier {
            Some(earlier) => self.0.insert((0, name), earlier),
            None => self.0.remove((0, name)),
        }
    }

    /// Makes each number that has changed since `before` stand for any number.
    pub fn widen(&mut self, before: &Self) {
        let is_number =
            |array: &Array| matches!(array.as_deref(), Some([only]) if only.parse::<i64>().is_ok());
        self.0.merge(&before.0, |now, before| {
            let (Variable { values, exported }, _) = now.cloned().zip(before)?;
            let widened = |array| if is_number(&array) { Some([Mark::Name.into()].into()) } else { array };
            Some(Variable { values: values.map(widened), exported })
        });
    }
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
    if distinct.len() > MOST_DIRECTORIES {
        distinct[1..].sort_by_key(|directory| directory.path.len());
        distinct.truncate(MOST_DIRECTORIES);
    }
    distinct.into()
}

impl Analysis<'_> {
    /// Makes `ours` stand for both processes.
    pub fn join_processes(&mut self, ours: &mut Process, theirs: &Process) {
        ours.variables.0.merge(&theirs.variables.0, |ours, theirs| {
            let [ours, theirs] = [ours, theirs].map(|variable| variable.cloned().unwrap_or_default());
            self.spend(cost::WORD);
            let values = self.one_of(ours.values.into_iter().chain(theirs.values));
            Some(Variable { values, exported: ours.exported || theirs.exported })
        });
        ours.has_unseen_variables |= theirs.has_unseen_variables;
        if ours.unsaved != theirs.unsaved {
            ours.unsaved = union(ours.unsaved.to_vec(), theirs.unsaved.iter().cloned()).into();
        }
        if ours.directories != theirs.directories {
            ours.directories = directories(ours.directories.iter().chain(&*theirs.directories).cloned());
        }
    }

    /// The value of a variable that the call itself has not set.
    fn ambient(&self, name: &str) -> Option<String> {
        const JOB_PREFIXES: [&str; 8] =
            ["SLURM_", "PBS_", "LSB_", "SGE_", "_CONDOR_", "JOB_ID", "JOB_NAME", "NSLOTS"];
        /// What centres call the space on a node that a job has to itself.
        const JOB_SPACES: &str = "LOCAL_SCRATCH LOCALSCRATCH LSCRATCH L_SCRATCH_JOB SCRATCH_LOCAL SCRATCHDIR JOB_SCRATCH \
            JOBSCRATCH SNIC_TMP PFSDIR VSC_SCRATCH_NODE TMP TEMP";
        const JOB_IDS: &str = "SLURM_JOB_ID SLURM_JOBID SLURM_ARRAY_JOB_ID PBS_JOBID LSB_JOBID JOB_ID";
        let place = &self.frame.place;
        let hidden = || text::named(name);
        if place.job && matches!(name, "TMPDIR" | "SLURM_TMPDIR") {
            return Some(format!("/tmp/{}", Mark::Fresh));
        }
        if place.job && strings::is_among(JOB_IDS, name) {
            return Some(text::Part::Fresh(name.into()).into());
        }
        if place.job && JOB_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            return Some(hidden());
        }
        let Some(value) = self.setting.site.variable(name, place, self.setting.machine) else {
            return (place.job && strings::is_among(JOB_SPACES, name))
                .then(|| format!("/tmp/{}", Mark::Fresh));
        };
        Some(if secrets::is_secret(name, &value) { hidden() } else { value })
    }

    /// Every value that a variable may have. One that is set nowhere is [`Mark::Unset`].
    pub fn arrays(&self, variables: &Variables, name: &str) -> OneOf<Rc<[String]>> {
        let ambient = || Rc::from([self.ambient(name).unwrap_or_else(|| text::unset(name))]);
        match variables.get(name) {
            Some(variable) => variable.values.clone().map(|value| value.unwrap_or_else(ambient)),
            None => OneOf::only(ambient()),
        }
    }

    /// The value of a variable that is set, or an unknown if it may have several.
    pub fn scalar(&self, variables: &Variables, name: &str) -> Option<String> {
        match &*self.arrays(variables, name) {
            [only] => only.first().filter(|value| **value != text::unset(name)).cloned(),
            _ => Some(text::named(name)),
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
        let mut passed = variables.clone();
        for (name, variable) in variables.iter() {
            self.spend(1);
            if !variable.exported && self.ambient(name).is_none() {
                passed.restore(name, None);
            }
        }
        passed
    }

    /// A variable's value as a program started by `process` would find it.
    pub fn exported(&self, process: &Process, name: &str) -> Option<String> {
        let private = process.variables.get(name).is_some_and(|variable| !variable.exported);
        if private && self.ambient(name).is_none() { None } else { self.scalar(&process.variables, name) }
    }

    /// Whether `program` is still looked up on the `PATH` that the call started with, whose first directory may be the gate.
    pub fn is_found_as_at_start(&mut self, process: &Process, program: &str) -> bool {
        // What `which` has printed is what the name alone would start.
        let name = crate::model::path::base_name(program);
        let program = if program == crate::model::path::somewhere_on_path(name) { name } else { program };
        if program.contains('/') || self.login_has_reset_path() {
            return false;
        }
        if process.variables.get("PATH").is_none() {
            return true;
        }
        let path = self.scalar(&process.variables, "PATH").unwrap_or_default();
        let start = self.ambient("PATH").unwrap_or_else(|| Mark::Unset.to_string());
        let Some((ahead, _)) = path.split_once(&start) else { return false };
        let is_ahead =
            |directory: &str| text::is_known(directory) && ahead.split(':').any(|one| one == directory);
        self.search_path(process, program, is_ahead).is_none()
    }

    /// Whether the frame is in a login shell whose profile sets `PATH` afresh, as Debian's does.
    fn login_has_reset_path(&self) -> bool {
        let logs_in = |(argv, _): (&[String], usize)| crate::model::effect::is_login_shell(argv);
        let resets = |line: &str| line.trim_start().starts_with("PATH=") && !line.contains('$');
        self.frame.route.commands().any(logs_in)
            && self
                .setting
                .machine
                .read_whole("/etc/profile")
                .is_some_and(|profile| profile.lines().any(resets))
    }
}
