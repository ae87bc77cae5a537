//! The syntax tree of a Python program: only the distinctions that bear on what it does to files and processes.

mod expressions;
mod statements;
mod tree;

use std::rc::Rc;

use crate::analysis::engine::Analysis;
use crate::analysis::grammar;
use crate::model::limits::{self, Exceeded};
use crate::model::text;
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
    pub body: Block,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub default: Option<Expression>,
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

/// The statements of `source`. Where it has errors, those that can be made out.
pub fn parse(analysis: &mut Analysis<'_>, source: &str) -> Block {
    let Some(parsed) = grammar::parse(analysis, tree_sitter_python::LANGUAGE.into(), source) else {
        analysis.exceed(Exceeded::Work);
        return Block::new();
    };
    if parsed.root_node().has_error() && text::is_known(source) {
        analysis.unreadable("Python with a syntax error", "");
    }
    let mut lowering = Lowering { source, depth: 0, is_too_deep: false };
    let block = lowering.block(Some(Tree::new(&parsed).root()));
    if lowering.is_too_deep {
        analysis.exceed(Exceeded::Nesting);
    }
    block
}

struct Lowering<'s> {
    source: &'s str,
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
        self.is_too_deep |= self.depth >= limits::NESTING;
        if self.is_too_deep {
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
