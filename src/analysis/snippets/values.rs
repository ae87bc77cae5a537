//! The text that an expression stands for. What is not built from literals is one unknown name.

use super::Reader;
use super::tokens::{Token, until};
use crate::analysis::engine::{Scoped, cost};
use crate::model::site::substitute;
use crate::model::text::{self, Mark};
use crate::model::{path, strings};

/// No path or command is longer, and the bound keeps a value from doubling without end.
const LONGEST: usize = 4096;

#[derive(Clone, Copy)]
enum Yields {
    Joined,
    Concatenated,
    Spaced,
    Arguments,
    Matches,
    Variable,
    Home,
    WorkingDirectory,
    Temporary,
}

/// The functions that build text, in any of the languages.
const BUILDERS: &[(&str, Yields)] = &[
    ("join resolve file.path joinpath catfile catdir", Yields::Joined),
    ("paste0 string", Yields::Concatenated),
    ("paste", Yields::Spaced),
    ("c path.expand expand_path expanduser normalizePath abspath", Yields::Arguments),
    ("glob globSync Dir Sys.glob", Yields::Matches),
    ("ENV $ENV ENV.fetch Sys.getenv process.env Deno.env.get", Yields::Variable),
    ("homedir Dir.home", Yields::Home),
    ("cwd pwd getwd getcwd", Yields::WorkingDirectory),
    ("tmpdir tempdir mktempdir mktmpdir mkdtempSync", Yields::Temporary),
];

/// The rows for a function, by its whole name or else by what follows the last dot.
pub(super) fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> impl Iterator<Item = T> {
    let rows = |name| table.iter().filter(move |(names, _)| strings::is_among(names, name)).map(|row| row.1);
    rows(if rows(name).next().is_some() { name } else { name.rsplit('.').next().unwrap_or(name) })
}

#[derive(Default)]
pub(super) struct Arguments<'c> {
    /// With the items of each list among them.
    pub positional: Vec<String>,
    pub named: Vec<(&'c str, Vec<String>)>,
}

impl Arguments<'_> {
    pub fn named(&self, names: &str) -> Option<&String> {
        self.named.iter().find(|(name, _)| strings::is_among(names, name))?.1.first()
    }
}

impl<'c> Reader<'_, '_, 'c> {
    /// The arguments that `tokens` start with, in brackets or not, and the tokens after them.
    pub(super) fn arguments<'t>(&mut self, tokens: &'t [Token<'c>]) -> (Arguments<'c>, &'t [Token<'c>]) {
        let (mut inside, after) = match tokens {
            [Token::Symbol('(' | '[' | '{'), rest @ ..] => {
                let (inside, after) = until(rest, "");
                (inside, after.get(1..).unwrap_or_default())
            }
            [Token::Symbol(_), ..] => (&tokens[..0], tokens),
            _ => until(tokens, ";\n"),
        };
        let mut arguments = Arguments::default();
        while !inside.is_empty() {
            let (argument, rest) = until(inside, ",;");
            match argument {
                [Token::Name(name), Token::Symbol('=' | ':'), value @ ..] => {
                    arguments.named.push((name, self.values(value)))
                }
                [] | [Token::Symbol('{'), ..] => {}
                [Token::Symbol('\n'), ..] => {
                    inside = &inside[1..];
                    continue;
                }
                value => arguments.positional.extend(self.values(value)),
            }
            inside = rest.get(1..).unwrap_or_default();
        }
        (arguments, after)
    }

    /// The items of a list, or else the one text that the terms in `tokens` add up to.
    pub(super) fn values(&mut self, tokens: &[Token<'c>]) -> Vec<String> {
        self.nested(|reader| reader.sum(tokens))
    }

    fn sum(&mut self, mut tokens: &[Token<'c>]) -> Vec<String> {
        let mut terms = Vec::new();
        while let with_token @ [token, rest @ ..] = tokens
            && self.analysis.spend(cost::WORD)
        {
            tokens = rest;
            terms.push(match (token, tokens) {
                (Token::Symbol('+' | '.' | '*' | '\n'), _) => continue,
                (Token::Name("require"), [_, _, _, Token::Symbol('.'), rest @ ..]) => {
                    tokens = rest;
                    continue;
                }
                (Token::Text(literal), _) => vec![literal.clone()],
                (Token::Template(template), _) => vec![self.expanded(template)],
                (Token::Name(name), _) => self.named(name, &mut tokens),
                (Token::Symbol('[' | '('), _) => {
                    let items;
                    (items, tokens) = self.arguments(with_token);
                    items.positional
                }
                _ => {
                    terms = vec![vec![Mark::Name.into()]];
                    break;
                }
            });
        }
        let whole = if terms.len() == 1 { terms.remove(0) } else { vec![terms.concat().concat()] };
        whole.into_iter().map(|value| if value.len() > LONGEST { Mark::Name.into() } else { value }).collect()
    }

    /// The value of a variable, or of a call whose arguments `tokens` start with.
    fn named(&mut self, name: &str, tokens: &mut &[Token<'c>]) -> Vec<String> {
        let yields = if self.constants.contains_key(name) { None } else { look_up(BUILDERS, name).next() };
        if let (Some(Yields::Variable), [Token::Symbol('{'), Token::Name(key), _, rest @ ..]) =
            (yields, *tokens)
        {
            *tokens = rest;
            return vec![self.environment(key)];
        }
        let Some(yields) = yields else {
            if let [Token::Symbol('(' | '['), rest @ ..] = *tokens
                && !self.constants.contains_key(name)
            {
                *tokens = until(rest, "").1.get(1..).unwrap_or_default();
            }
            return self.variable(name);
        };
        let (Arguments { positional: given, .. }, after) = self.arguments(tokens);
        *tokens = after;
        vec![match yields {
            Yields::Joined => {
                given.into_iter().reduce(|above, name| path::inside(&above, &name)).unwrap_or_default()
            }
            Yields::Concatenated => given.concat(),
            Yields::Spaced => given.join(" "),
            Yields::Arguments => return given,
            Yields::Matches => {
                return given.iter().map(|pattern| text::activate(pattern).into_owned()).collect();
            }
            Yields::Variable => self.environment(given.first().map_or("", String::as_str)),
            Yields::Home => self.analysis.home(&self.process.variables),
            Yields::WorkingDirectory => self.process.absolute("."),
            Yields::Temporary => format!("/tmp/{}", Mark::Fresh),
        }]
    }

    fn variable(&self, name: &str) -> Vec<String> {
        match name.strip_prefix("process.env.").or(name.strip_prefix("ENV.")) {
            Some(name) => vec![self.environment(name)],
            None => self.constants.get(name).cloned().unwrap_or_else(|| vec![Mark::Name.into()]),
        }
    }

    fn environment(&self, name: &str) -> String {
        self.analysis.exported(&self.process, name).unwrap_or_else(text::unknown)
    }

    pub(super) fn expanded(&mut self, template: &str) -> String {
        let uniform = template.replace("#{", "${").replace("$ENV{", "${ENV.");
        let expanded = substitute(&uniform, |name| {
            let with_sigil = self.constants.get(&*format!("${name}")).cloned();
            with_sigil.unwrap_or_else(|| self.variable(name)).join(" ")
        });
        if self.analysis.afford(expanded.len()) { expanded } else { String::new() }
    }
}
