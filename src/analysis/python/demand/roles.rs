//! What a statement does with each of its words, as far as its tokens tell. In doubt, a word gets the stronger role.

use crate::analysis::python::methods::changes_object;
use crate::analysis::python::syntax::lines::Token::{self, Literal, Sign, Walrus};

#[derive(Clone, Copy)]
pub(super) struct Word<'s> {
    pub word: &'s str,
    pub role: Role,
    pub place: Place,
    /// It is called with more than one argument.
    pub has_several: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Its value is handed on.
    Read,
    /// Only an attribute of it is taken.
    Inspect,
    /// Another name is given the same object, as in `mine = self.paths`.
    Share,
    Call,
    /// A header or an `import` names it, which runs nothing.
    Refer,
    /// Names are imported from it.
    Source,
    /// It is surely a variable of the scope in hand.
    Assign,
    /// It is an attribute that is assigned, or it may be a variable.
    Store,
    /// It is a list or a dictionary, and is changed in place.
    Change,
    /// By `def`, `class` or `import`.
    Define,
    /// By `import ... as`, for the word before it.
    Alias,
    Parameter,
    /// It gets a value that nothing outside the statement sees, as in a comprehension, or it is a keyword.
    Receive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Bare,
    /// After the word before it and a dot.
    Member,
    /// After a bracket and a dot, or as a keyword.
    Loose,
}

pub(super) struct Import {
    pub module: String,
    /// What is taken from it, which may be `*`.
    pub names: Vec<String>,
}

impl Role {
    /// Whether the name's value is made or changed here.
    pub fn writes(self) -> bool {
        matches!(self, Self::Assign | Self::Store | Self::Change | Self::Define | Self::Alias)
    }

    /// Whether a function of this name may be called here.
    pub fn is_use(self) -> bool {
        matches!(self, Self::Read | Self::Inspect | Self::Share | Self::Call | Self::Change)
    }

    /// Whether the name's value may end up under a name that the statement writes.
    pub fn is_kept(self) -> bool {
        matches!(self, Self::Read | Self::Share | Self::Refer)
    }

    /// Whether the name may get any value here, and so any function.
    pub fn receives(self) -> bool {
        matches!(self, Self::Assign | Self::Store | Self::Parameter | Self::Receive)
    }
}

/// The word that a statement starts with.
pub(super) fn keyword<'s>(tokens: &[Token<'s>]) -> &'s str {
    match tokens {
        [Token::Word("async"), Token::Word(word), ..] | [Token::Word(word), ..] => word,
        _ => "",
    }
}

fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "and" | "as" | "assert" | "async" | "await" | "break" | "class" | "continue" | "def" | "del"
    ) || matches!(
        word,
        "elif" | "else" | "except" | "finally" | "for" | "from" | "global" | "if" | "in" | "is"
    ) || matches!(word, "lambda" | "nonlocal" | "not" | "or" | "pass" | "raise" | "return" | "try" | "while")
        || matches!(word, "with" | "yield" | "None" | "True" | "False")
}

/// What an `import` statement takes. Any other statement gives nothing.
pub(super) fn imports<'s>(tokens: &[Token<'s>], words: &mut Vec<Word<'s>>) -> Vec<Import> {
    let dotted = |tokens: &[Token<'s>]| {
        let own = tokens.iter().take_while(|token| **token != Token::Word("as"));
        let spelt = own.map(|token| match token {
            Token::Word(word) => word,
            Sign(b'.') => ".",
            Sign(b'*') => "*",
            _ => "",
        });
        spelt.collect::<String>()
    };
    if !matches!(keyword(tokens), "import" | "from") {
        return Vec::new();
    }
    let start = tokens.iter().position(|token| *token == Token::Word("import")).unwrap_or(tokens.len() - 1);
    for (at, token) in tokens.iter().enumerate().skip(1) {
        let role = match (tokens[at - 1], tokens.get(at + 1)) {
            (Token::Word("as"), _) => Role::Alias,
            (_, Some(Token::Word("as"))) => Role::Refer,
            _ if at < start => Role::Source,
            _ => Role::Define,
        };
        if let Token::Word(word) = *token
            && !matches!(word, "as" | "import")
        {
            words.push(Word { word, role, place: Place::Bare, has_several: false });
        }
    }
    let items =
        tokens[start + 1..].split(|token| *token == Sign(b',')).map(dotted).filter(|item| !item.is_empty());
    match start {
        0 => items.map(|module| Import { module, names: Vec::new() }).collect(),
        _ => vec![Import { module: dotted(&tokens[1..start]), names: items.collect() }],
    }
}

/// Adds the words of any other statement to `words`, and says whether it calls what an expression gives.
pub(super) fn read<'s>(tokens: &[Token<'s>], words: &mut Vec<Word<'s>>) -> bool {
    let (keyword, mut calls_result) = (keyword(tokens), false);
    let (targets, variables) = targets(tokens, keyword);
    // For each open bracket, whether it is a call or a subscript; then how many of them are.
    let (mut open, mut applied, mut receivers_until) = (Vec::new(), 0, None);
    let (is_definition, mut has_as) = (matches!(keyword, "def" | "class"), false);
    for (at, &token) in tokens.iter().enumerate() {
        let near = |offset: isize| tokens.get(at.wrapping_add_signed(offset)).copied().unwrap_or(Sign(b';'));
        let (before, after) = (near(-1), near(1));
        if receivers_until == Some(token) {
            receivers_until = None;
        }
        let word = match token {
            Sign(b'(' | b'[' | b'{') => {
                let is_applied = match before {
                    Token::Word(word) => !is_keyword(word),
                    other => matches!(other, Literal | Sign(b')' | b']' | b'}')),
                };
                calls_result |= token == Sign(b'(') && matches!(before, Sign(b')' | b']'));
                applied += usize::from(is_applied);
                open.push(is_applied);
                continue;
            }
            Sign(b')' | b']' | b'}') => {
                applied -= usize::from(open.pop() == Some(true));
                continue;
            }
            Token::Word(word) if is_keyword(word) => {
                match word {
                    "for" if at >= targets => receivers_until = Some(Token::Word("in")),
                    "lambda" => receivers_until = Some(Sign(b':')),
                    "as" => has_as = true,
                    _ => {}
                }
                continue;
            }
            Token::Word(word) => word,
            _ => {
                has_as &= !open.is_empty();
                continue;
            }
        };
        let mut place = match (near(-2), before) {
            (Literal, Sign(b'.')) => continue,
            (Token::Word(_), Sign(b'.')) => Place::Member,
            (_, Sign(b'.')) => Place::Loose,
            _ => Place::Bare,
        };
        let is_target = (at < targets || has_as) && applied == 0;
        let role = match (before, after) {
            (Token::Word("def" | "class"), _) => Role::Define,
            _ if keyword == "def" && open.len() == 1 && starts_item(&tokens[..at]) => Role::Parameter,
            (_, Sign(b'(')) => Role::Call,
            (_, Sign(b'.')) => Role::Inspect,
            _ if at < variables || before == Token::Word("as") && after != Sign(b'[') => Role::Assign,
            (_, Sign(b'[')) if is_target => Role::Change,
            _ if is_target || after == Walrus => Role::Store,
            (Sign(b'(' | b','), Sign(b'=')) if applied > 0 && near(2) != Sign(b')') => {
                place = Place::Loose;
                // Only a name can give an attribute a function. `file` is noted either way.
                match near(2) {
                    Token::Word(value) if !matches!(value, "None" | "True" | "False") => Role::Receive,
                    _ => Role::Refer,
                }
            }
            (Token::Word("for" | "lambda"), _) => Role::Receive,
            _ if receivers_until.is_some() && starts_item(&tokens[..at]) => Role::Receive,
            _ if is_definition => Role::Refer,
            _ if targets == 1 && at + 1 == tokens.len() => Role::Share,
            _ => Role::Read,
        };
        if role == Role::Call && place != Place::Bare && changes_object(word) {
            note_change(words, place);
        }
        words.push(Word {
            word,
            role,
            place,
            has_several: role == Role::Call && has_several(&tokens[at + 2..]),
        });
    }
    calls_result
}

/// Whether `arguments` plainly start with one that is followed by another.
fn has_several(arguments: &[Token<'_>]) -> bool {
    matches!(arguments, [Literal | Token::Word(_), Sign(b','), next, ..] if *next != Sign(b')'))
}

/// Whether what follows `earlier` is the start of an item in a list.
fn starts_item(earlier: &[Token<'_>]) -> bool {
    matches!(earlier.iter().rfind(|token| **token != Sign(b'*')), Some(Sign(b'(' | b',')))
}

/// Notes that a method in `place` changes its object. Behind a bracket, that may be in any of the words so far.
fn note_change(words: &mut [Word<'_>], place: Place) {
    let most = if place == Place::Member { 1 } else { 16 };
    for earlier in words.iter_mut().rev().take(most) {
        if matches!(earlier.role, Role::Read | Role::Inspect) {
            earlier.role = Role::Change;
        }
    }
}

/// Where the targets of a statement end, and where those end that are plain variables.
fn targets(tokens: &[Token<'_>], keyword: &str) -> (usize, usize) {
    let plain = tokens.iter().take_while(|token| match token {
        Token::Word(word) => *word != "in",
        other => matches!(other, Sign(b',' | b'*' | b'+' | b'-' | b'/' | b'|' | b'(' | b')')),
    });
    let (plain, mut depth, mut end) = (plain.count(), 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Sign(b'(' | b'[' | b'{') => depth += 1,
            Sign(b')' | b']' | b'}') => depth -= 1,
            Sign(b'=') if depth == 0 => end = at,
            // A type follows.
            Sign(b':') if depth == 0 && at + 1 < tokens.len() => return (at, usize::from(at == 1)),
            Token::Word("lambda") if depth == 0 => break,
            Token::Word("in") if keyword == "for" => return (at, if plain == at { at } else { 0 }),
            _ => {}
        }
    }
    let has_call = || tokens[..plain].windows(2).any(|pair| matches!(pair, [Token::Word(_), Sign(b'(')]));
    match tokens {
        [Token::Word("del"), ..] => (tokens.len(), 0),
        _ if plain <= end && tokens.get(plain) == Some(&Sign(b'=')) && !has_call() => (end, plain),
        _ => (end, 0),
    }
}
