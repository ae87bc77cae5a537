//! The syntax tree of a shell program, in any dialect.

use std::cell::OnceCell;
use std::rc::Rc;

pub use crate::model::strings::name_length;

pub type List = Vec<Statement>;

/// Pipelines joined by `&&` and `||`.
#[derive(Debug, PartialEq)]
pub struct Statement {
    pub pipelines: Vec<Pipeline>,
    pub background: bool,
}

#[derive(Debug, PartialEq)]
pub struct Pipeline {
    pub runs: Runs,
    pub negated: bool,
    pub stages: Vec<Stage>,
}

/// When a pipeline runs, given the status before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    Always,
    OnSuccess,
    OnFailure,
}

#[derive(Debug, PartialEq)]
pub struct Stage {
    pub command: Command,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug, PartialEq)]
pub enum Command {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Subshell(List),
    Group(List),
    If {
        arms: Vec<(List, List)>,
        otherwise: List,
    },
    While {
        until: bool,
        condition: List,
        body: List,
    },
    For {
        /// In zsh there may be several, with blanks between them.
        name: String,
        items: Option<Vec<Word>>,
        body: List,
    },
    Counted {
        start: Word,
        condition: Word,
        step: Word,
        body: List,
    },
    Case {
        subject: Word,
        arms: Vec<Arm>,
    },
    Repeat {
        count: Word,
        body: List,
    },
    /// A csh label with the rest of its list, which a `goto` in that rest may lead back to.
    Label {
        name: Rc<str>,
        body: List,
        is_revisited: bool,
    },
    /// zsh's `{ ... } always { ... }`.
    Always {
        body: List,
        finally: List,
    },
    Arithmetic(Word),
    /// The words and operators between `[[` and `]]`.
    Test(Vec<Word>),
    Function {
        name: String,
        body: Rc<Stage>,
        /// The body as it was typed.
        source: Rc<str>,
    },
}

#[derive(Debug, PartialEq)]
pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub then: Then,
}

/// What follows an arm of a `case`: `;;`, `;&` or `;;&`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Then {
    Ends,
    FallsThrough,
    TestsOn,
}

#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub name: String,
    pub index: Option<Word>,
    pub append: bool,
    pub value: Assigned,
}

#[derive(Debug, PartialEq)]
pub enum Assigned {
    Scalar(Word),
    Array(Vec<Word>),
}

#[derive(Debug, PartialEq)]
pub struct Redirect {
    /// 0 or 1 unless the redirect names another.
    pub descriptor: u32,
    pub source: Source,
}

#[derive(Debug, PartialEq)]
pub enum Source {
    Read(Word),
    Write(Word),
    Append(Word),
    Duplicate(Word),
    HereString(Word),
    /// The body follows the end of the line, so it is filled in later.
    HereDocument(Rc<OnceCell<Word>>),
}

pub type Word = Vec<Part>;

#[derive(Debug, PartialEq)]
pub enum Part {
    /// Unquoted text, open to brace, tilde and pathname expansion.
    Bare(String),
    Quoted(String),
    Double(Word),
    Parameter(Box<Parameter>),
    Substitution(List),
    Arithmetic(Word),
    /// `<(...)` or `>(...)`.
    Process(List),
    /// An argument of `export`, `local` and their kin.
    Declaration(Box<Assignment>),
}

#[derive(Debug, Default, PartialEq)]
pub struct Parameter {
    pub name: String,
    /// In zsh, an expansion that stands in place of the name.
    pub inner: Option<Word>,
    pub index: Option<Word>,
    /// `#` for a length, `!` for indirection, `?` for whether it is set.
    pub prefix: Option<u8>,
    /// Such as `:-` or `%%`. Empty with no operands for a plain expansion.
    pub operator: &'static str,
    pub operands: Vec<Word>,
    /// zsh's flags, each with its argument if it has one.
    pub flags: Vec<(char, String)>,
    pub modifiers: Vec<Modifier>,
}

/// `:h` or one of its kin.
#[derive(Debug, Default, PartialEq)]
pub struct Modifier {
    pub letter: char,
    /// Without a `g`, csh changes only a list's first word.
    pub only_first_word: bool,
    /// For `:s/from/to/`.
    pub from: String,
    pub to: String,
    pub replaces_all: bool,
}

impl From<Command> for Stage {
    fn from(command: Command) -> Self {
        Self { command, redirects: Vec::new() }
    }
}

impl<S: Into<Stage>> From<S> for Statement {
    fn from(stage: S) -> Self {
        let pipeline = Pipeline { runs: Runs::Always, negated: false, stages: vec![stage.into()] };
        Self { pipelines: vec![pipeline], background: false }
    }
}

impl Statement {
    pub fn first_stage(&self) -> Option<&Stage> {
        self.pipelines.first()?.stages.first()
    }
}

impl Stage {
    /// The name of a simple command, if it is an unquoted literal.
    pub fn program(&self) -> Option<&str> {
        let Command::Simple { words, .. } = &self.command else { return None };
        bare(words.first()?)
    }
}

/// A word that is one unquoted literal.
pub fn plain(text: &str) -> Word {
    vec![Part::Bare(text.to_owned())]
}

/// The text of a word that is one unquoted literal.
pub fn bare(word: &[Part]) -> Option<&str> {
    match word {
        [Part::Bare(text)] => Some(text),
        _ => None,
    }
}
