//! The syntax tree of a Python program: only the distinctions that bear on what it does to files and processes.

mod expressions;
pub(super) mod lines;
mod outline;
mod statements;
mod tables;
mod tree;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::analysis::engine::{Analysis, cost};
use crate::analysis::grammar;
use crate::model::limits::{self, Exceeded};
use crate::model::text;
use outline::Outline;
use tree::{Node, Tree};

pub type Name = Rc<str>;
pub type Block = Vec<Statement>;

#[derive(Debug)]
pub enum Statement {
    Expression(Expression),
    Assign {
        targets: Vec<Expression>,
        value: Expression,
    },
    Update {
        target: Expression,
        operator: Operator,
        value: Expression,
    },
    Delete(Vec<Expression>),
    Assert(Expression),
    If {
        arms: Vec<(Expression, Block)>,
        otherwise: Block,
    },
    Match {
        subject: Expression,
        cases: Vec<Case>,
    },
    For {
        target: Expression,
        source: Expression,
        body: Block,
        otherwise: Block,
    },
    While {
        condition: Expression,
        body: Block,
        otherwise: Block,
    },
    Try {
        body: Block,
        handlers: Vec<Block>,
        otherwise: Block,
        cleanup: Block,
    },
    /// Each item is a context manager and the target of its `as`.
    With {
        items: Vec<(Expression, Option<Expression>)>,
        body: Block,
    },
    Function {
        definition: Rc<Function>,
        decorators: Vec<Expression>,
    },
    Class {
        name: Name,
        bases: Vec<Expression>,
        /// The names that have a type, which a dataclass takes as arguments.
        fields: Vec<Name>,
        body: Block,
    },
    Import {
        module: Name,
        alias: Option<Name>,
    },
    /// Each name with the name that it is given. None at all is `*`.
    ImportFrom {
        module: Name,
        names: Vec<(Name, Name)>,
    },
    /// `global`, or else `nonlocal`.
    Outer {
        names: Vec<Name>,
        is_global: bool,
    },
    Return(Expression),
    Raise(Vec<Expression>),
    Break,
    Continue,
}

#[derive(Debug)]
pub struct Case {
    /// The literals of which the subject must be one. Absent for any other pattern.
    pub literals: Option<Vec<Expression>>,
    pub guard: Option<Expression>,
    pub body: Block,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    body: OnceCell<Block>,
    /// The text of a body that is parsed at the first call.
    source: String,
}

impl Function {
    pub fn body(&self, analysis: &mut Analysis<'_>) -> &Block {
        // A header makes the indented lines a program.
        self.body.get_or_init(|| {
            let mut block = parse(analysis, &format!("if True:\n{}", self.source));
            match &mut block[..] {
                [Statement::If { arms, .. }] if arms.len() == 1 => arms.remove(0).1,
                _ => block,
            }
        })
    }
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub default: Option<Expression>,
    /// Its type, if that is `Annotated[...]`, in which typer finds an option's spellings.
    pub annotation: Option<Expression>,
    pub spread: Spread,
}

/// How many stars stand before a parameter, an argument or an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    None,
    Items,
    Pairs,
}

#[derive(Debug)]
pub enum Expression {
    /// Anything else, with the expressions in it.
    Other(Vec<Expression>),
    None,
    Bool(bool),
    Number(f64),
    Text(Rc<str>),
    /// An f-string's pieces. A field may have a format.
    Format(Vec<(Expression, Option<Rc<str>>)>),
    Name(Name),
    /// Also a tuple or a set.
    List(Vec<Argument>),
    /// Each key and its value. Without a key, the value is spread.
    Dict(Vec<(Option<Expression>, Expression)>),
    Comprehension {
        element: Box<Expression>,
        value: Option<Box<Expression>>,
        clauses: Vec<Clause>,
    },
    Lambda(Rc<Function>),
    /// `a.b(c)[d] + e`, from the left. Such chains get too long to nest.
    Chain(Box<Expression>, Vec<Link>),
    Not(Box<Expression>),
    Logic {
        is_and: bool,
        terms: Vec<Expression>,
    },
    Compare(Box<Expression>, Comparison, Box<Expression>),
    Conditional {
        condition: Box<Expression>,
        yes: Box<Expression>,
        no: Box<Expression>,
    },
    Named(Name, Box<Expression>),
    Yield(Box<Argument>),
}

#[derive(Debug)]
pub enum Link {
    Attribute(Name),
    Call(Vec<Argument>),
    Index(Expression),
    /// Start, end and step.
    Slice([Expression; 3]),
    Operate(Operator, Expression),
}

#[derive(Debug)]
pub struct Argument {
    pub keyword: Option<Name>,
    pub spread: Spread,
    pub value: Expression,
}

#[derive(Debug)]
pub enum Clause {
    For(Expression, Expression),
    If(Expression),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Union,
    Other,
}

/// `!=`, `not in` and `is not` are a [`Expression::Not`] around their opposites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    In,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// Python takes any of the three line ends, and the grammar only two.
pub fn with_plain_line_ends(source: &str) -> Cow<'_, str> {
    if source.contains('\r') {
        source.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        source.into()
    }
}

/// The statements of `source`. Where it has errors, those that can be made out.
pub fn parse(analysis: &mut Analysis<'_>, source: &str) -> Block {
    let source = &*with_plain_line_ends(source);
    analysis.spend(cost::of_text(source.len()));
    let mut parse = |text: &str| grammar::parse(analysis, tree_sitter_python::LANGUAGE.into(), text);
    let code = outline::without_comments(source);
    let mut outline = outline::outline(&code);
    let mut parsed = parse(&outline.text);
    // Recovery from an error may lose a `def`, and its body must not go with it.
    if outline.text != code && parsed.as_ref().is_some_and(|tree| tree.root_node().has_error()) {
        outline = Outline { text: code, ..Outline::default() };
        parsed = parse(&outline.text);
    }
    let Some(parsed) = parsed else {
        analysis.exceed(Exceeded::Work);
        return Block::new();
    };
    if parsed.root_node().has_error() && text::is_known(source) {
        analysis.unreadable("Python with a syntax error", "");
    }
    let Outline { text, bodies, tables } = outline;
    let mut lowering = Lowering { source: &text, bodies, tables, depth: 0, is_too_deep: false };
    let block = lowering.block(Some(Tree::new(&parsed).root()));
    // In a file on disk, being opaque is no offence, so what lies too deep is only unknown.
    if lowering.is_too_deep && !analysis.frame.on_disk {
        analysis.exceed(Exceeded::Nesting);
    }
    block
}

struct Lowering<'s> {
    source: &'s str,
    bodies: BTreeMap<usize, String>,
    tables: BTreeMap<usize, Expression>,
    depth: usize,
    is_too_deep: bool,
}

impl<'s> Lowering<'s> {
    fn text(&self, node: Node<'_>) -> &'s str {
        self.source.get(node.bytes()).unwrap_or_default()
    }

    fn name(&self, node: Option<Node<'_>>) -> Name {
        node.map_or("", |node| self.text(node)).into()
    }

    fn nested<T: Default>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= limits::NESTING {
            self.is_too_deep = true;
            return T::default();
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }
}

impl Default for Expression {
    fn default() -> Self {
        Self::Other(Vec::new())
    }
}
