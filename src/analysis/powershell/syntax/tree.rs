//! PowerShell as a typed tree. The names of variables and members are in small letters.

use std::rc::Rc;

use crate::analysis::engine::Jump;

/// A file, a function's body or a script block.
#[derive(Default)]
pub struct Block {
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
}

pub struct Parameter {
    pub name: String,
    pub is_switch: bool,
    pub default: Option<Expression>,
}

pub enum Statement {
    Value(Expression),
    Command(Command),
    Pipeline(Vec<Statement>),
    /// A first pipeline, then each that runs after a success (`&&`) or after a failure.
    Chain(Box<Statement>, Vec<(bool, Statement)>),
    Background(Box<Statement>),
    Assign(Expression, Expression),
    If(Vec<(Expression, Vec<Statement>)>, Vec<Statement>),
    ForEach {
        variable: String,
        items: Expression,
        body: Vec<Statement>,
    },
    While {
        first: Vec<Statement>,
        test: Expression,
        body: Vec<Statement>,
        step: Vec<Statement>,
    },
    Try {
        body: Vec<Statement>,
        catches: Vec<Vec<Statement>>,
        finally: Vec<Statement>,
    },
    Jump(Jump, Vec<Statement>),
    /// Text that cannot be parsed.
    Invalid(String),
}

#[derive(Default)]
pub struct Command {
    /// Absent where there are only redirections.
    pub name: Option<Expression>,
    /// It is run with a dot, and so shares the caller's variables.
    pub is_sourced: bool,
    pub arguments: Vec<Argument>,
    /// Each sign, such as `2>>`, and its file.
    pub redirections: Vec<(String, Expression)>,
}

pub struct Argument {
    pub form: Form,
    pub value: Expression,
}

#[derive(Clone, PartialEq)]
pub enum Form {
    /// `-Name`, or with its value attached `-Name:value`.
    Parameter {
        name: String,
        has_value: bool,
    },
    /// A word without quotes, which a program gets with `~` and wildcards expanded.
    Bare,
    /// Values with commas between them.
    List,
    /// `@name`
    Splat,
    Other,
}

pub enum Expression {
    Unknown,
    Text(String),
    Variable(String),
    /// The parts of a string or a word.
    Joined(Vec<Expression>),
    List(Vec<Expression>),
    Table(Vec<(String, Expression)>),
    /// What statements print.
    Output(Vec<Statement>),
    Block(Rc<Block>),
    Not(Box<Expression>),
    Binary(Box<Expression>, String, Box<Expression>),
    Member(Box<Expression>, String),
    Method(Box<Expression>, String, Vec<Expression>),
    /// A method or a property of a type, such as `io.file::delete`.
    Static(String, Vec<Expression>),
    /// Something whose value is unknown, and whose parts are still evaluated.
    Opaque(Vec<Expression>),
}
