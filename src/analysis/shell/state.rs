//! What the shell may hold at one point of a program, over all the paths that reach it.

use std::rc::Rc;

use super::syntax::Stage;
use super::{Shell, Startup, parser};
use crate::analysis::engine::{
    self, Analysis, Flow, Interpreter, Jump, Names, Process, Scoped, Submission, Values, Variables, cost,
    union,
};
use crate::model::selection::Selection;
use crate::model::text::{self, Mark, PartlyKnown};

#[derive(Clone)]
pub(super) struct State {
    pub process: Process,
    pub functions: Functions,
    pub errexit: bool,
    pub pipefail: bool,
    pub nounset: bool,
    pub allexport: bool,
    pub noglob: bool,
    /// An unquoted variable is split at blanks. In zsh that is an option.
    pub splits: bool,
    /// zsh's `^name` and `glob~name` leave names out.
    pub extended_glob: bool,
    pub traps: Vec<Trap>,
    /// Directories that a test has shown to exist.
    pub existing: Vec<String>,
    /// What has been printed, if anything reads it.
    pub output: Values,
    pub submitted: Submission,
}

#[derive(Clone, PartialEq)]
pub(super) struct Trap {
    pub code: String,
    /// It runs only when the shell exits, so a later `trap` can take it back before it ever has.
    pub only_on_exit: bool,
}

pub(super) type Outcome = engine::Outcome<State>;

#[derive(Clone, Default)]
pub(super) struct Functions(Names<Definitions>);

/// Each definition that a name may have; `None` is none at all.
#[derive(Clone, PartialEq)]
pub(super) struct Definitions(pub Vec<Option<Function>>);

#[derive(Clone)]
pub(super) struct Function {
    pub body: Rc<Stage>,
    /// The body as it was typed.
    pub source: Rc<str>,
    pub on_disk: bool,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.body, &other.body)
    }
}

impl Default for Definitions {
    fn default() -> Self {
        Self(vec![None])
    }
}

impl Functions {
    pub fn find(&self, name: &str) -> Option<Definitions> {
        self.0.get((0, name)).cloned()
    }

    pub fn define(&mut self, name: &str, function: Option<Function>) {
        self.0.insert((0, name), Definitions(vec![function]));
    }

    /// The variable through which bash exports a function.
    pub fn carrier(name: &str) -> String {
        format!("BASH_FUNC_{name}%%")
    }

    /// The functions that a new shell finds in its environment.
    pub fn imported(analysis: &mut Analysis<'_>, variables: &Variables) -> Self {
        let mut functions = Self::default();
        for (carrier, variable) in variables.iter() {
            let Some(name) = carrier.strip_prefix("BASH_FUNC_").and_then(|rest| rest.strip_suffix("%%"))
            else {
                continue;
            };
            let sources = variable.values.iter().map(|value| value.as_deref()?.first());
            let parsed = sources.map(|source| Function::parse(analysis, source?, super::Dialect::Bash));
            functions.0.insert((0, name), Definitions(parsed.collect()));
        }
        functions
    }
}

impl Function {
    pub fn parse(analysis: &mut Analysis<'_>, source: &str, dialect: super::Dialect) -> Option<Self> {
        analysis.spend(source.len());
        let body = parser::function(analysis, source, dialect)?;
        Some(Self { body, source: source.into(), on_disk: analysis.frame.on_disk })
    }
}

impl State {
    pub fn new(
        process: Process,
        functions: Functions,
        Startup { dialect, errexit, nounset }: Startup,
    ) -> Self {
        let (nounset, splits) = (nounset || dialect.is_strict(), dialect.splits_variables());
        let (allexport, noglob, extended_glob, traps, existing, output, submitted) = Default::default();
        Self {
            process,
            functions,
            errexit,
            pipefail: false,
            nounset,
            allexport,
            noglob,
            splits,
            extended_glob,
            traps,
            existing,
            output,
            submitted,
        }
    }

    pub fn variables(&mut self) -> &mut Variables {
        &mut self.process.variables
    }

    /// Notes that each variable in `value` that is set nowhere has been shown not to be empty.
    pub fn assume_set(&mut self, value: &str) {
        for name in value.unset_names() {
            let (unset, set) = (text::unset(&name), text::named(&name));
            let rewritten = |array: &[String]| array.iter().map(|item| item.replace(&unset, &set)).collect();
            let before = self.process.variables.clone();
            for (holder, variable) in before.iter() {
                if variable
                    .values
                    .iter()
                    .flatten()
                    .flat_map(|array| array.iter())
                    .any(|item| item.contains(&unset))
                {
                    let values = variable.values.clone().map(|value| value.as_deref().map(rewritten));
                    self.variables().set_values(holder, values);
                }
            }
            let own = self.process.variables.get(&name).cloned().unwrap_or_default().values;
            if own.contains(&None) {
                self.variables()
                    .set_values(&name, own.map(|value| value.or_else(|| Some([set.clone()].into()))));
                self.variables().set_exported(&name, true);
            }
        }
    }

    /// The same for a value that has been shown not to be empty as a whole.
    pub fn assume_not_empty(&mut self, value: &str) {
        if text::is_unset(value) {
            self.assume_set(value);
        }
    }

    /// Notes that `value` has passed a test that only some names do. If it stands for all of a
    /// directory's entries, the variables that do now stand for some of them.
    pub fn assume_selected(&mut self, value: &str) {
        self.restrict_sweeps(value, text::narrowed);
    }

    /// Notes that `value` is a regular file. If it stands for all of a directory's entries, it is now all its files.
    pub fn assume_file(&mut self, value: &str) {
        self.restrict_sweeps(value, |sweep| match sweep.strip_suffix(Mark::Star.as_str()) {
            Some(above) if sweep == value => {
                above.to_owned()
                    + &String::from(text::Part::Star(Selection { only_files: true, ..Selection::default() }))
            }
            _ => sweep.to_owned(),
        });
    }

    fn restrict_sweeps(&mut self, value: &str, restricted: impl Fn(&str) -> String) {
        let sweeps = |text: &str| text.holds_any([Mark::Star, Mark::All]);
        if !sweeps(value) {
            return;
        }
        for (name, variable) in self.process.variables.clone().iter() {
            if let [Some(array)] = &variable.values[..]
                && let [only] = &array[..]
                && sweeps(only)
                && name != "@"
            {
                self.variables().set(name, restricted(only));
            }
        }
    }
}

impl Flow for State {
    fn submitted(&self) -> Submission {
        self.submitted
    }

    fn is_like(&self, other: &Self) -> bool {
        self.process.variables == other.process.variables
            && self.process.directories == other.process.directories
    }

    fn widen(&mut self, before: &Self) {
        self.process.variables.widen(&before.process.variables);
    }
}

impl<'a> Scoped<'a> for Shell<'_, 'a> {
    fn analysis(&mut self) -> &mut Analysis<'a> {
        self.analysis
    }
}

impl<'a> Interpreter<'a> for Shell<'_, 'a> {
    type State = State;

    fn join(&mut self, mut ours: State, theirs: State) -> State {
        self.analysis.join_processes(&mut ours.process, &theirs.process);
        ours.functions.0.merge(&theirs.functions.0, |ours, theirs| {
            let [ours, theirs] = [ours, theirs].map(|definitions| definitions.cloned().unwrap_or_default().0);
            self.analysis.spend(cost::WORD + ours.len() * theirs.len());
            Some(Definitions(union(ours, theirs)))
        });
        let carried = ours.traps.iter().map(|trap| &trap.code).chain(&ours.existing).chain(&*ours.output);
        self.analysis.spend(carried.map(|text| 1 + text.len() / 32).sum::<usize>() + ours.traps.len().pow(2));
        ours.submitted = ours.submitted.max(theirs.submitted);
        ours.errexit &= theirs.errexit;
        ours.nounset &= theirs.nounset;
        ours.noglob &= theirs.noglob;
        ours.splits |= theirs.splits;
        ours.extended_glob |= theirs.extended_glob;
        ours.traps = union(ours.traps, theirs.traps);
        ours.existing.retain(|path| theirs.existing.contains(path));
        if ours.output != theirs.output {
            ours.output = self.analysis.one_of(ours.output.into_iter().chain(theirs.output));
        }
        ours
    }

    fn jumps(&mut self) -> &mut Vec<(Jump, State)> {
        &mut self.jumps
    }
}
