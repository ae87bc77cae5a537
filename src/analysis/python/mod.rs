//! Python: an abstract interpreter over tree-sitter-python's tree, for paths and commands.

mod argparse;
mod branches;
mod definitions;
mod expression;
mod functions;
mod library;
mod loops;
mod methods;
mod statement;
mod tree;
mod unwinding;
mod value;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::analysis::engine::{Analysis, Process, Submission};
use crate::analysis::grammar;
use crate::model::effect::Directory;
use crate::model::text;
use tree::{Node, Tree};
use value::{Arguments, Value};

type Scope<'t> = Rc<BTreeMap<Cow<'t, str>, Value<'t>>>;

struct Python<'p, 'a, 't> {
    analysis: &'p mut Analysis<'a>,
    source: &'t str,
    process: Process,
    submitted: Submission,
    /// Where the latest context manager puts the body of its `with`. For a generator, that is where it yields.
    entered: Option<Rc<[Directory]>>,
    argv: &'p [String],
    /// The module's names, then those of each call in progress.
    scopes: Vec<Scope<'t>>,
    calls: Vec<Call<'t>>,
    /// The arguments of each `add_argument` so far.
    declared: Vec<Arguments<'t>>,
    /// How many levels of the walk in hand are ever asked for.
    walk_levels: Option<u32>,
    /// The jumps that have been passed, until their loop or call takes them.
    jumps: Vec<(Jump, State<'t>)>,
    /// The variables of the loops in hand that count their rounds, unless something else has bound them.
    counters: Vec<&'t str>,
}

/// What differs between the paths that reach one point.
#[derive(Clone)]
struct State<'t> {
    scope: Scope<'t>,
    directories: Rc<[Directory]>,
    submitted: Submission,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Continue,
    Break,
    Return,
    Raise,
    Exit,
}

/// A function that is running, with what it has given back so far.
struct Call<'t> {
    definition: Node<'t>,
    returned: Vec<Value<'t>>,
    yielded: Vec<Value<'t>>,
    globals: Vec<&'t str>,
}

pub fn run(analysis: &mut Analysis<'_>, code: &str, process: Process, argv: &[String]) {
    if !library::may_be_used_in(code) {
        return;
    }
    let tree = analysis
        .spend(2000 + code.len())
        .then(|| grammar::parse(tree_sitter_python::LANGUAGE.into(), code))
        .flatten();
    let Some(tree) = tree else {
        return analysis.exceed(crate::model::limits::Exceeded::Work);
    };
    if tree.root_node().has_error() && text::is_known(code) {
        analysis.unreadable("Python with a syntax error", "");
    }
    let scopes = vec![Scope::default()];
    let (submitted, entered, calls, declared, walk_levels, jumps, counters) = Default::default();
    Python {
        analysis,
        source: code,
        process,
        submitted,
        entered,
        argv,
        scopes,
        calls,
        declared,
        walk_levels,
        jumps,
        counters,
    }
    .block(Tree::new(&tree).root());
}

impl<'t> Python<'_, '_, 't> {
    fn text(&self, node: Node<'t>) -> &'t str {
        self.source.get(node.bytes()).unwrap_or_default()
    }

    /// Runs `body` one level deeper. Its changes to the analysis's frame end with it.
    fn nested<T: Default>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let Some(outer) = self.analysis.descend() else { return T::default() };
        let result = body(self);
        self.analysis.frame = outer;
        result
    }

    fn scope(&self) -> Scope<'t> {
        self.scopes.last().cloned().unwrap_or_default()
    }

    fn state(&self) -> State<'t> {
        State {
            scope: self.scope(),
            directories: Rc::clone(&self.process.directories),
            submitted: self.submitted,
        }
    }

    /// The state if the latest command has failed: a submission that was refused is none.
    fn after_failure(&self) -> State<'t> {
        State { submitted: self.submitted.min(self.analysis.last_despite_failure()), ..self.state() }
    }

    fn jump(&mut self, jump: Jump) {
        self.jumps.push((jump, self.state()));
    }

    fn look_up(&self, name: &str) -> Value<'t> {
        let bound =
            [self.scopes.last(), self.scopes.first()].into_iter().flatten().find_map(|scope| scope.get(name));
        bound.cloned().unwrap_or_else(|| match name {
            "__name__" => Value::text("__main__"),
            "__file__" => Value::text(self.argv.first().map_or("", String::as_str)),
            _ => library::resolve(name),
        })
    }

    fn bind(&mut self, name: impl Into<Cow<'t, str>>, value: Value<'t>) {
        let name = name.into();
        if let Value::Text(text) = &value {
            self.analysis.secrets.note(&name, text);
        }
        self.counters.retain(|counter| *counter != name);
        let is_global = self.calls.last().is_some_and(|call| call.globals.contains(&&*name));
        if let Some(scope) = if is_global { self.scopes.first_mut() } else { self.scopes.last_mut() } {
            self.analysis.spend(if Rc::strong_count(scope) > 1 { scope.len() * 2 } else { 2 });
            Rc::make_mut(scope).insert(name, value);
        }
    }
}
