//! Python: an interpreter that follows paths and commands, and runs nothing.
//!
//! [`demand`] tells which statements can reach an effect. Only those are parsed, and tree-sitter's tree is lowered to
//! [`syntax`]. Branches and loops are the engine's. What a library does to files and processes is in the
//! [`catalogue`], whose rows [`library`] carries out.

mod alternatives;
mod argparse;
mod calls;
mod catalogue;
mod command_line;
mod commands;
mod conditions;
mod connections;
mod demand;
mod entry_points;
mod expression;
mod files;
mod functions;
mod imports;
mod library;
mod loops;
mod memory;
mod methods;
mod operators;
mod processes;
mod scopes;
mod statement;
mod syntax;
mod unwinding;
mod value;

use std::collections::VecDeque;
use std::rc::Rc;

use crate::analysis::engine::{
    self, Analysis, Flow, Frame, Interpreter, Jump, Names, Process, Scoped, Submission, cost,
};
use crate::model::effect::Directory;
use crate::model::path;
use crate::model::text::Mark;
pub use demand::Sources;
use demand::{Program, Whereabouts};
pub use imports::search_path;
use scopes::{Scope, ScopeId};
use value::{Arguments, Closure, Value};

/// How often a program is started again because a module that it has found by itself needs more of it.
const MOST_STARTS: usize = 4;
/// How often one function is put off, which a long cycle of calls would otherwise be without end.
const MOST_PUT_OFF: usize = 16;

type Outcome = engine::Outcome<State>;

struct Python<'p, 'a> {
    analysis: &'p mut Analysis<'a>,
    state: State,
    /// Whether any path leads to the code in hand. If none does, `state` means nothing.
    is_reached: bool,
    jumps: Vec<(Jump, State)>,
    argv: &'p [String],
    /// Whether what it prints reaches the conversation.
    is_shown: bool,
    /// Every module, call, class and object so far. Their names are in the state.
    scopes: Vec<Scope>,
    scope: ScopeId,
    calls: Vec<calls::Call>,
    memory: memory::Memory,
    program: &'p mut Program,
    /// What lay too deep in calls and imports to be followed there, with its circumstances.
    put_off: Vec<(Task, Frame, State)>,
    /// Where the latest context manager puts the body of its `with`. For a generator, that is where it yields.
    entered: Option<Rc<[Directory]>>,
    /// How many levels of the walk in hand are ever asked for.
    walk_levels: Option<u32>,
    /// How often a name that stands for a directory's entries has been looked up.
    listings_seen: u64,
    /// The arguments of each `add_argument` so far.
    declared: Vec<Arguments>,
    /// The functions that a command line can choose, each with its name. A group's own has none.
    commands: Vec<(String, Value)>,
    /// The arguments of the latest `typer.Option`.
    typer_option: Arguments,
    /// The programs that have been started, and wait for their input.
    waiting: Vec<processes::Waiting>,
    buffers: Vec<files::Buffer>,
    /// Lists and dictionaries that were empty, each with what it has become. Other names may still hold the first.
    filled: VecDeque<(Value, Value)>,
    summaries: VecDeque<alternatives::Summary>,
}

/// What differs between the paths that reach one point.
#[derive(Clone)]
struct State {
    names: Names<Value>,
    process: Process,
    submitted: Submission,
}

#[derive(Clone)]
enum Task {
    Call(Closure, Arguments),
    /// A module's scope and file.
    Import(ScopeId, String),
}

/// Records what `code` does. `argv` starts with the script's name.
pub fn run(analysis: &mut Analysis<'_>, code: &str, process: Process, argv: &[String], is_shown: bool) {
    let (code, file) =
        (Rc::from(syntax::with_plain_line_ends(code)), argv.first().map_or("", String::as_str));
    // A script searches its own directory, and from a project's top, often the working one too.
    let directories = [path::parent(file).to_owned()].into_iter().chain(search_path(analysis, &process));
    let searched = engine::union(Vec::new(), directories.map(|directory| process.absolute(&directory)));
    let mut program =
        Program::new(analysis, &code, Whereabouts { process: &process, searched: &searched, file });
    if program.is_idle() {
        return;
    }
    for starts in 1.. {
        let start = analysis.snapshot();
        let mut python = Python::new(analysis, &mut program, process.clone(), argv, is_shown);
        python.run_main(&code, file, &searched);
        python.catch_up();
        python.finish_waiting(None);
        if starts == MOST_STARTS || !program.has_missed_some(analysis) {
            break;
        }
        analysis.restore(start);
    }
}

impl<'p, 'a> Python<'p, 'a> {
    fn new(
        analysis: &'p mut Analysis<'a>,
        program: &'p mut Program,
        process: Process,
        argv: &'p [String],
        is_shown: bool,
    ) -> Self {
        let state = State { names: Names::default(), process, submitted: Submission::default() };
        let (jumps, scopes, scope, calls, put_off, entered, walk_levels, listings_seen) = Default::default();
        let (declared, commands, typer_option, waiting, buffers, filled, summaries) = Default::default();
        Self {
            analysis,
            state,
            is_reached: true,
            jumps,
            argv,
            is_shown,
            scopes,
            scope,
            calls,
            memory: Default::default(),
            program,
            put_off,
            entered,
            walk_levels,
            listings_seen,
            declared,
            commands,
            typer_option,
            waiting,
            buffers,
            filled,
            summaries,
        }
    }

    fn put_off(&mut self, task: Task) {
        self.memory.spoil();
        let is_same = |(earlier, ..): &&(Task, Frame, State)| match (earlier, &task) {
            (Task::Call(earlier, _), Task::Call(own, _)) => Rc::ptr_eq(&earlier.definition, &own.definition),
            _ => false,
        };
        if self.analysis.spend(self.put_off.len())
            && self.put_off.iter().filter(is_same).count() < MOST_PUT_OFF
        {
            self.put_off.push((task, self.analysis.frame.clone(), self.state.clone()));
        }
    }

    /// Follows what has been put off.
    fn catch_up(&mut self) {
        for at in 0.. {
            let Some((task, frame, state)) = self.put_off.get(at).cloned() else { return };
            self.resume(Some(state));
            self.nested(|python| {
                python.analysis.frame.resume(frame);
                match task {
                    Task::Call(function, arguments) => drop(python.call_function(&function, &arguments)),
                    Task::Import(scope, file) => python.run_module(scope, &file),
                }
            });
        }
    }

    /// The state here, if any path leads here.
    fn here(&self) -> Option<State> {
        self.is_reached.then(|| self.state.clone())
    }

    /// Goes on from `state`, if there is one.
    fn resume(&mut self, state: Option<State>) {
        self.is_reached = state.is_some();
        if let Some(state) = state {
            self.state = state;
        }
    }

    /// Runs `body` from `state`, and gives the engine the state after it.
    fn starting_from(&mut self, state: State, body: impl FnOnce(&mut Self)) -> Outcome {
        self.resume(Some(state));
        body(self);
        self.here().into()
    }

    /// Evaluates `body` for each alternative, of which only one really happens.
    fn one_of<T>(&mut self, mut alternatives: Vec<T>, mut body: impl FnMut(&mut Self, T) -> Value) -> Value {
        if alternatives.len() == 1 {
            return body(self, alternatives.remove(0));
        }
        let mut values = Vec::new();
        let outcome = self.each(alternatives, self.state.clone(), |python, alternative, state| {
            python.starting_from(state, |python| values.push(body(python, alternative)))
        });
        self.resume(outcome.ok);
        self.either(values)
    }

    fn jump(&mut self, jump: Jump) {
        if let Some(state) = self.here() {
            self.jumps.push((jump, state));
        }
        self.is_reached = false;
    }

    /// The state if the latest command has failed: a submission that was refused is none.
    fn after_failure(&self) -> State {
        let submitted = self.state.submitted.min(self.analysis.last_despite_failure());
        State { submitted, ..self.state.clone() }
    }
}

impl Flow for State {
    fn submitted(&self) -> Submission {
        self.submitted
    }

    fn is_like(&self, other: &Self) -> bool {
        self.names == other.names && self.process.directories == other.process.directories
    }

    fn widen(&mut self, before: &Self) {
        self.names.merge(&before.names, |now, before| {
            let widened = |value: &Value| match value {
                Value::Number(_) => Value::text(Mark::Name),
                other => other.clone(),
            };
            before.and(now).map(|now| Value::any(now.alternatives().iter().map(widened)))
        });
    }
}

impl<'a> Scoped<'a> for Python<'_, 'a> {
    fn analysis(&mut self) -> &mut Analysis<'a> {
        self.analysis
    }
}

impl<'a> Interpreter<'a> for Python<'_, 'a> {
    type State = State;

    /// Where a name is unbound, using it raises, so only its values elsewhere count.
    fn join(&mut self, mut ours: State, theirs: State) -> State {
        ours.names.merge(&theirs.names, |ours, theirs| {
            self.analysis.spend(cost::WORD);
            Some(self.either(ours.into_iter().chain(theirs).cloned().collect()))
        });
        self.analysis.join_processes(&mut ours.process, &theirs.process);
        ours.submitted = ours.submitted.max(theirs.submitted);
        ours
    }

    fn jumps(&mut self) -> &mut Vec<(Jump, State)> {
        &mut self.jumps
    }
}
