//! Languages of which only calls with literal arguments are recognised.

use std::collections::BTreeMap;

use crate::analysis::{Analysis, Process, substitute};
use crate::effect::{Change, Removing, Step, Walk};
use crate::{programs, shell, text};

#[derive(Clone, Copy, PartialEq)]
enum Does {
    Shell,
    /// Runs its arguments as a program's words.
    Program,
    Read,
    Write,
    /// Reads or writes, as its mode says.
    Open,
    /// Removes a file, or a tree if it is told to recurse.
    Remove,
    RemoveTree,
    Move,
    /// Lists a directory, and walks it if it is told to recurse.
    List,
    Walk,
    Glob,
}

use Does::{Glob, List, Move, Open, Program, Read, Remove, RemoveTree, Shell, Write};

pub struct Language {
    comment: &'static str,
    /// Whether backquotes hold a command, and not text.
    backquotes_run: bool,
    calls: &'static [(&'static str, Does)],
}

pub const JAVASCRIPT: Language = Language {
    comment: "//",
    backquotes_run: false,
    calls: &[
        ("exec execSync", Shell),
        ("spawn spawnSync execFile execFileSync", Program),
        ("readFile readFileSync createReadStream", Read),
        ("writeFile writeFileSync appendFile appendFileSync createWriteStream", Write),
        ("rm rmSync rmdir rmdirSync unlink unlinkSync", Remove),
        ("rimraf rimrafSync removeSync emptyDirSync", RemoveTree),
        ("rename renameSync", Move),
        ("readdir readdirSync", List),
        ("glob globSync", Glob),
    ],
};
pub const PERL: Language = Language {
    comment: "#",
    backquotes_run: true,
    calls: &[
        ("system exec", Shell),
        ("open", Open),
        ("unlink", Remove),
        ("rmtree remove_tree", RemoveTree),
        ("rename move", Move),
        ("find finddepth", Does::Walk),
        ("glob", Glob),
    ],
};
pub const RUBY: Language = Language {
    comment: "#",
    backquotes_run: true,
    calls: &[
        ("system exec spawn popen", Shell),
        ("File.read File.readlines IO.read", Read),
        ("File.write IO.write", Write),
        ("open", Open),
        ("rm rm_f unlink File.delete", Remove),
        ("rm_rf rm_r rmtree remove_dir remove_entry remove_entry_secure", RemoveTree),
        ("mv File.rename", Move),
        ("Find.find", Does::Walk),
        ("glob Dir", Glob),
    ],
};
pub const R: Language = Language {
    comment: "#",
    backquotes_run: false,
    calls: &[
        ("system", Shell),
        ("system2", Program),
        ("readLines readRDS read.csv read.table readRenviron", Read),
        ("file.create", Write),
        ("unlink file.remove", Remove),
        ("dir_delete", RemoveTree),
        ("file.rename", Move),
        ("list.files dir dir_ls", List),
        ("list.dirs", Does::Walk),
        ("Sys.glob", Glob),
    ],
};
pub const JULIA: Language = Language {
    comment: "#",
    backquotes_run: true,
    calls: &[
        ("read readlines", Read),
        ("write", Write),
        ("open", Open),
        ("rm", Remove),
        ("mv", Move),
        ("walkdir", Does::Walk),
    ],
};
pub const AWK: Language = Language { comment: "#", backquotes_run: false, calls: &[("system", Shell)] };

#[derive(PartialEq)]
enum Token<'c> {
    Name(&'c str),
    Text(String),
    Command(String),
    Symbol(char),
}

pub fn run(analysis: &mut Analysis<'_>, language: &Language, code: &str, process: &Process) {
    let tokens = tokens(language, code, &|name| analysis.exported(process, name));
    analysis.spend(tokens.len() * 2);
    for (index, token) in tokens.iter().enumerate() {
        let name = match token {
            Token::Command(code) => {
                analysis.nested(|analysis| shell::run(analysis, code, process, &[]));
                continue;
            }
            Token::Name(name) => *name,
            _ => continue,
        };
        let method = name.rsplit(['.', ':']).next().unwrap_or(name);
        let row = language
            .calls
            .iter()
            .find(|(names, _)| text::is_among(names, name) || text::is_among(names, method));
        let Some(&(_, does)) = row else { continue };
        let (texts, recursive) = arguments(&tokens[index + 1..]);
        let Some(first) = texts.first() else { continue };
        analysis.via(Step::Named(format!("{method}({first:?})")), |analysis| {
            act(analysis, process, does, &texts, recursive)
        });
    }
}

fn act(
    analysis: &mut Analysis<'_>,
    process: &Process,
    does: Does,
    texts: &[String],
    recursive: Option<bool>,
) {
    let path = &analysis.expand_tilde(&process.variables, &texts[0]);
    match does {
        Shell if texts.len() == 1 || path.contains(' ') => drop(shell::run(analysis, path, process, &[])),
        Shell | Program => drop(programs::run(analysis, texts, process)),
        Open => {
            let is_mode = |text: &&String| text.len() <= 3 && text.chars().all(|c| "<>rwab+".contains(c));
            let (modes, paths): (Vec<_>, Vec<_>) = texts.iter().partition(is_mode);
            let writes = path.starts_with('>') || modes.iter().any(|mode| mode.contains(['w', 'a']));
            let Some(file) = paths.first().map(|file| file.trim_start_matches(['<', '>', ' ']).to_owned())
            else {
                return;
            };
            act(analysis, process, if writes { Write } else { Read }, &[file], None);
        }
        Read => analysis.read(process, path),
        Write => analysis.write(process, path, Change::unknown()),
        Remove if recursive != Some(true) => analysis.delete(process, path, Removing::Files),
        Remove | RemoveTree => analysis.delete(process, path, Removing::Tree),
        Move => analysis.delete(process, path, Removing::Move),
        List | Does::Walk if recursive.unwrap_or(does != List) => {
            analysis.walk(process, path, &Walk::default(), true)
        }
        List | Does::Walk => {}
        Glob => analysis.glob(process, &text::activate(path)),
    }
}

/// The literal arguments of the call that `tokens` follow, and whether it is told to recurse.
fn arguments(tokens: &[Token<'_>]) -> (Vec<String>, Option<bool>) {
    let (mut texts, mut recursive, mut depth) = (Vec::new(), None, 0);
    if !matches!(tokens.first(), Some(Token::Symbol('(' | '[') | Token::Text(_))) {
        return (texts, recursive);
    }
    let joins = |token: Option<&Token<'_>>| matches!(token, Some(Token::Symbol('+' | '.' | '*')));
    let mut inner_call = None;
    for (index, token) in tokens.iter().enumerate().take(200) {
        let before = index.checked_sub(1).map(|before| &tokens[before]);
        match token {
            Token::Symbol('(' | '[' | '{') => {
                depth += 1;
                inner_call = inner_call.or(matches!(before, Some(Token::Name(_))).then_some(depth));
            }
            Token::Symbol(')' | ']' | '}') if depth <= 1 => break,
            Token::Symbol(')' | ']' | '}') => {
                (inner_call, depth) = (inner_call.filter(|&at| at != depth), depth - 1)
            }
            Token::Symbol(';' | '\n') if depth == 0 => break,
            Token::Name("recursive" | "recurse") => {
                recursive =
                    Some(!matches!(tokens.get(index + 2), Some(Token::Name("false" | "FALSE" | "F"))));
            }
            Token::Text(literal) if inner_call.is_none() && !joins(before) => {
                let continues =
                    joins(tokens.get(index + 1)) || matches!(tokens.get(index + 1), Some(Token::Name(_)));
                texts.push(if continues && depth > 0 {
                    format!("{literal}{}", text::NAME)
                } else {
                    literal.clone()
                });
            }
            _ => {}
        }
    }
    (texts, recursive)
}

/// Splits code into tokens. Variables that hold a literal, the environment and sums of literals become text.
fn tokens<'c>(
    language: &Language,
    code: &'c str,
    environment: &dyn Fn(&str) -> Option<String>,
) -> Vec<Token<'c>> {
    const LONGEST_LITERAL: usize = 4096;
    let (mut tokens, mut rest) = (Vec::new(), code);
    let mut constants = BTreeMap::<&str, String>::new();
    let variable = |name: &str| Token::Text(environment(name).unwrap_or_else(text::unknown));
    while let Some(c) = rest.chars().next() {
        let name_length =
            rest.find(|c: char| !c.is_alphanumeric() && !"_$.".contains(c)).unwrap_or(rest.len());
        let (token, length) = match c {
            _ if rest.starts_with(language.comment) => (None, rest.find('\n').unwrap_or(rest.len())),
            '"' | '\'' | '`' => {
                let (literal, length) = quoted(rest, c);
                let known =
                    |name: &str| constants.get(name).or_else(|| constants.get(&*format!("${name}"))).cloned();
                let interpolates = c == '`' || (c == '"' && language.backquotes_run);
                let literal = match interpolates && literal.len() < LONGEST_LITERAL {
                    true => substitute(&literal.replace("#{", "${").replace("$ENV{", "${ENV."), |name| {
                        let exported = name.rsplit_once('.').and_then(|(_, name)| environment(name));
                        known(name).or(exported).unwrap_or_else(|| text::NAME.into())
                    }),
                    false => literal,
                };
                (
                    Some(if c == '`' && language.backquotes_run {
                        Token::Command(literal)
                    } else {
                        Token::Text(literal)
                    }),
                    length,
                )
            }
            _ if name_length > 0 && c != '.' => {
                let (name, after) = rest.split_at(name_length);
                let assigned = after.trim_start().starts_with('=');
                let token = match (name.strip_prefix("process.env."), constants.get(name)) {
                    (Some(name), _) => variable(name),
                    (_, Some(value)) if !assigned => Token::Text(value.clone()),
                    _ => Token::Name(name),
                };
                (Some(token), name_length)
            }
            ' ' | '\t' | '\r' => (None, 1),
            _ => (Some(Token::Symbol(c)), c.len_utf8()),
        };
        rest = &rest[length..];
        tokens.extend(token);
        let (replaced, with) = match &tokens[..] {
            [
                ..,
                Token::Name("ENV" | "$ENV" | "Sys.getenv" | "process.env"),
                _,
                key,
                Token::Symbol(')' | ']' | '}'),
            ] => match key {
                Token::Text(name) => (4, variable(name)),
                Token::Name(name) => (4, variable(name)),
                _ => continue,
            },
            [.., Token::Text(left), Token::Symbol('+' | '.' | '*'), Token::Text(right)]
                if left.len() + right.len() < LONGEST_LITERAL =>
            {
                (3, Token::Text(format!("{left}{right}")))
            }
            [.., Token::Name(name), Token::Symbol('='), Token::Text(value), Token::Symbol(';' | '\n')]
            | [
                ..,
                Token::Name(name),
                Token::Symbol('<'),
                Token::Symbol('-'),
                Token::Text(value),
                Token::Symbol(';' | '\n'),
            ] if value.len() < LONGEST_LITERAL => {
                constants.insert(name, value.clone());
                continue;
            }
            [.., Token::Name(name), Token::Symbol('=')] => {
                constants.remove(name);
                continue;
            }
            _ => continue,
        };
        tokens.truncate(tokens.len() - replaced);
        tokens.push(with);
    }
    tokens
}

/// The text of the literal that `code` starts with, and its length with the quotes.
fn quoted(code: &str, quote: char) -> (String, usize) {
    let (mut literal, mut chars) = (String::new(), code.char_indices().skip(1));
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => {
                literal.extend(chars.next().map(|(_, escaped)| if escaped == 'n' { '\n' } else { escaped }))
            }
            _ if c == quote => return (literal, at + 1),
            _ => literal.push(c),
        }
    }
    (literal, code.len())
}
