//! Word expansion, for every value that a word's parts may have.

use super::state::State;
use super::syntax::{Command, List, Part, Source, Word};
use super::{Dialect, Shell, brace};
use crate::analysis::engine::{OneOf, Scoped, Value, Values, cost};
use crate::model::effect::Step;
use crate::model::strings;
use crate::model::text::{self, Mark, PartlyKnown};

/// Ends a field.
pub(super) const BREAK: char = text::reserved(0);
/// Keeps a field that would otherwise be empty, as `""` does.
pub(super) const KEEP: char = text::reserved(1);

/// Drops the field that it stands in, as an empty list does in fish.
pub(super) const VANISH: char = text::reserved(5);

/// How many pairs of values are made, however much work has been done.
const MOST_PAIRS: usize = 16;

/// What becomes of the unquoted parts of a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Split and globbed, as a command's words are.
    Fields,
    /// Inside double quotes in such a word: only `"$@"` splits.
    Quoted,
    /// Left alone.
    Text,
    /// The same, except that a tilde may follow each colon.
    Assigned,
    /// Wildcards are active, but nothing is split or listed.
    Pattern,
}

impl Shell<'_, '_> {
    /// What `combine` makes of each pair of a left and a right value. Where those would be too many, each side
    /// is summed up first. If they are still too many, each value is in some pair but no longer in all.
    pub(super) fn pairs<L: Value, R: Value, T: Value>(
        &mut self,
        mut left: OneOf<L>,
        mut right: OneOf<R>,
        mut combine: impl FnMut(&mut Self, &L, &R) -> T,
    ) -> OneOf<T> {
        if left.len().min(right.len()) > 1 && left.len() * right.len() > 2 * self.analysis.most_values() {
            left = self.analysis.summed_up(left.into_iter().collect());
            right = self.analysis.summed_up(right.into_iter().collect());
        }
        if left.len() * right.len() > MOST_PAIRS.max(2 * self.analysis.most_values()) {
            let pairs = left.iter().cycle().zip(right.iter().cycle()).take(left.len().max(right.len()));
            return pairs.map(|(one, other)| combine(self, one, other)).collect();
        }
        let mut all = Vec::with_capacity(left.len() * right.len());
        for one in left.iter() {
            all.extend(right.iter().map(|other| combine(self, one, other)));
        }
        // A single value on one side adds nothing that could be summed up.
        if left.len().min(right.len()) == 1 { all.into_iter().collect() } else { self.analysis.one_of(all) }
    }

    /// Each argument list that `words` may expand to.
    pub(super) fn fields(&mut self, words: &[Word], state: &mut State) -> OneOf<Vec<String>> {
        let mut lists = OneOf::only(Vec::with_capacity(words.len()));
        for word in words {
            if let (Some(list), Some(literal)) = (lists.as_only_mut(), literal(word)) {
                if self.analysis.afford(literal.len()) && self.analysis.spend(cost::WORD) {
                    list.push(literal.to_owned());
                }
                continue;
            }
            let mut choices = self.word_fields(word, state);
            if let (Some(list), Some(only)) = (lists.as_only_mut(), choices.as_only_mut()) {
                list.append(only);
                continue;
            }
            lists = self.pairs(lists, choices, |shell, list, choice| {
                let size = list.iter().chain(choice).map(|field| cost::of_text(field.len())).sum();
                if shell.analysis.spend(size) { [&list[..], choice].concat() } else { Vec::new() }
            });
        }
        lists
    }

    fn word_fields(&mut self, word: &Word, state: &mut State) -> OneOf<Vec<String>> {
        let outer = std::mem::replace(&mut self.globbed, false);
        let values = self.parts(word, Mode::Fields, state);
        let globbed = std::mem::replace(&mut self.globbed, outer);
        let choices = values.map(|value| self.split(value));
        for pattern in choices.iter().flatten().filter(|field| globbed && field.has_wildcard()) {
            self.via(Step::Named(format!("glob {pattern}")), |shell| {
                shell.analysis.glob(&state.process, pattern)
            });
        }
        choices
    }

    /// Each text that a word may be where nothing is split.
    pub(super) fn text(&mut self, word: &[Part], state: &mut State) -> Values {
        self.parts(word, Mode::Text, state)
    }

    pub(super) fn pattern(&mut self, word: &[Part], state: &mut State) -> Values {
        let patterns = self.parts(word, Mode::Pattern, state);
        if self.dialect != Dialect::Zsh {
            return patterns;
        }
        // The parser has written `(a|b)` with braces.
        let all =
            Vec::from_iter(patterns.iter().flat_map(|pattern| brace::alternatives(self.analysis, pattern)));
        self.analysis.one_of(all)
    }

    fn split(&mut self, value: String) -> Vec<String> {
        if value.is_ascii() {
            self.analysis.spend(cost::WORD);
            return if value.is_empty() { Vec::new() } else { vec![value] };
        }
        let value = if self.dialect == Dialect::Zsh { brace::with_late_sequences(&value) } else { value };
        let words = brace::expand(self.analysis, &value);
        let affordable =
            self.analysis.spend(words.iter().map(|word| word.split(BREAK).count() * cost::WORD).sum());
        if affordable { words.iter().flat_map(|word| fields_of(word)).collect() } else { Vec::new() }
    }

    pub(super) fn parts(&mut self, word: &[Part], mode: Mode, state: &mut State) -> Values {
        let mut values = Values::only(String::new());
        for (index, part) in word.iter().enumerate() {
            let next = match part {
                Part::Bare(bare)
                    if index == 0 && bare.starts_with('~') && (word.len() == 1 || bare.contains('/')) =>
                {
                    let (user, below) = bare.split_at(bare.find('/').unwrap_or(bare.len()));
                    let home = match user {
                        "~+" => state.process.absolute("."),
                        "~-" => self
                            .analysis
                            .scalar(&state.process.variables, "OLDPWD")
                            .unwrap_or_else(text::unknown),
                        _ => self.analysis.expand_tilde(&state.process.variables, user),
                    };
                    Values::only(home + &self.bare(below, mode, state))
                }
                Part::Bare(bare) if index == 0 => Values::only(match bare.split_once("=~/") {
                    // Bash also expands the tilde in an argument that looks like an assignment.
                    Some((name, path)) if strings::is_name(name) => {
                        let home = self.analysis.home(&state.process.variables);
                        format!("{name}={home}/{}", self.bare(path, mode, state))
                    }
                    _ => self.bare(bare, mode, state),
                }),
                Part::Bare(bare) => Values::only(self.bare(bare, mode, state)),
                Part::Quoted(quoted) => Values::only(kept(quoted.clone(), mode)),
                Part::Double(inside) => self.double_quoted(inside, mode, state),
                Part::Parameter(parameter) => self.nested(|shell| shell.parameter(parameter, mode, state)),
                Part::Substitution(list) => {
                    let printed = self.substitution(list, state);
                    printed.map(|printed| match (self.dialect, mode) {
                        (Dialect::Zsh, Mode::Fields) => separated(&printed, &self.separators(state)),
                        (Dialect::Fish, Mode::Fields) => separated(&printed, "\n"),
                        _ => self.unquoted(printed, mode, state),
                    })
                }
                Part::Arithmetic(expression) => self.nested(|shell| shell.calculate(expression, state)),
                Part::Process(list) => {
                    let printed = self.capture(state, |shell, state| shell.list(list, state));
                    Values::only(self.analysis.pipe_holding(&printed.concat()))
                }
                Part::Declaration(assignment) => {
                    Values::only(format!("{}={}", assignment.name, Mark::Unknown))
                }
            };
            values = if index == 0 { next } else { self.concatenate(values, &next) };
        }
        values
    }

    fn bare(&mut self, bare: &str, mode: Mode, state: &State) -> String {
        match mode {
            Mode::Fields if state.extended_glob && bare.contains(['^', '~']) => {
                self.activated(&brace::activate(&without_exclusions(bare)), state)
            }
            Mode::Fields => self.activated(&brace::activate(bare), state),
            Mode::Assigned if bare.contains(":~/") => {
                bare.replace(":~/", &format!(":{}/", self.analysis.home(&state.process.variables)))
            }
            Mode::Pattern => text::activate(bare).into_owned(),
            Mode::Quoted | Mode::Text | Mode::Assigned => bare.to_owned(),
        }
    }

    pub(super) fn activated(&mut self, unquoted: &str, state: &State) -> String {
        let active = if state.noglob { unquoted.into() } else { text::activate(unquoted) };
        self.globbed |= active != unquoted;
        active.into_owned()
    }

    fn double_quoted(&mut self, inside: &[Part], mode: Mode, state: &mut State) -> Values {
        let splits = matches!(mode, Mode::Fields | Mode::Quoted);
        let values = self.parts(inside, if splits { Mode::Quoted } else { Mode::Text }, state);
        match inside {
            [Part::Parameter(parameter)] if parameter.is_list() => values,
            _ => values.map(|value| kept(value, mode)),
        }
    }

    /// The result of an expansion, as it stands in a word of the given mode.
    pub(super) fn unquoted(&mut self, value: String, mode: Mode, state: &State) -> String {
        match mode {
            Mode::Fields => separated(&self.activated(&value, state), &self.separators(state)),
            Mode::Pattern => text::activate(&value).into_owned(),
            Mode::Quoted | Mode::Text | Mode::Assigned => value,
        }
    }

    pub(super) fn separators(&self, state: &State) -> String {
        let set = state
            .process
            .variables
            .get("IFS")
            .and_then(|_| self.analysis.scalar(&state.process.variables, "IFS"));
        set.filter(|set| text::is_known(set) && set.len() < 64).unwrap_or_else(|| " \t\n".to_owned())
    }

    fn substitution(&mut self, list: &List, state: &mut State) -> Values {
        let printed = match read_only_redirect(list) {
            Some(path) => self.nested(|shell| shell.read_files(path, state)),
            None => self.capture(state, |shell, state| shell.list(list, State { errexit: false, ..state })),
        };
        printed.map(|text| self.analysis.words_in(&text).trim_end_matches('\n').to_owned())
    }

    /// Each of `heads` followed by each of `tails`.
    pub(super) fn concatenate(&mut self, mut heads: Values, tails: &Values) -> Values {
        if let (Some(head), [tail]) = (heads.as_only_mut(), &tails[..])
            && head.len() + tail.len() <= crate::model::limits::COMMAND
        {
            if self.analysis.afford(tail.len()) {
                *head += tail;
            }
            return heads;
        }
        self.pairs(heads, tails.clone(), |shell, head, tail| {
            let is_affordable =
                shell.analysis.spend(cost::WORD) && shell.analysis.afford(head.len() + tail.len());
            if is_affordable { [head.as_str(), tail].concat() } else { text::unknown() }
        })
    }
}

/// A zsh glob that leaves some names out, as the glob for them all. Bash's `!(name)` is read likewise.
fn without_exclusions(glob: &str) -> String {
    let glob = glob.split_once('~').map(|(all, _)| all).filter(|all| all.contains('*')).unwrap_or(glob);
    Vec::from_iter(glob.split('/').map(|name| if name.starts_with('^') { "*" } else { name })).join("/")
}

/// The text of a word that expands to itself, as most do.
fn literal(word: &[Part]) -> Option<&str> {
    let text = match word {
        [Part::Bare(bare)] if !bare.contains(['~', '^', '{', '*', '?', '[']) => bare,
        [Part::Quoted(quoted)] => quoted,
        [Part::Double(inside)] => match &inside[..] {
            [Part::Quoted(quoted)] => quoted,
            _ => return None,
        },
        _ => return None,
    };
    text::is_known(text).then_some(text)
}

/// `value` with its fields marked. Blanks run together, but every other separator ends a field of its own.
pub(super) fn separated(value: &str, separators: &str) -> String {
    let (mut marked, mut after_blank) = (String::with_capacity(value.len()), false);
    for c in value.chars() {
        match (separators.contains(c), c.is_whitespace()) {
            (true, true) => after_blank = true,
            (true, false) => {
                after_blank = false;
                marked.extend([KEEP, BREAK]);
            }
            (false, _) => {
                marked.extend(std::mem::take(&mut after_blank).then_some(BREAK).into_iter().chain([c]))
            }
        }
    }
    marked.extend(after_blank.then_some(BREAK));
    marked
}

pub(super) fn fields_of(marked: &str) -> impl Iterator<Item = String> {
    marked
        .split(BREAK)
        .filter(|field| !field.is_empty() && !field.contains(VANISH))
        .map(|field| field.replace(KEEP, ""))
}

pub(super) fn kept(value: String, mode: Mode) -> String {
    if value.is_empty() && matches!(mode, Mode::Fields | Mode::Quoted) { KEEP.into() } else { value }
}

/// The file in `$(< file)`.
fn read_only_redirect(list: &List) -> Option<&Word> {
    let [statement] = &list[..] else { return None };
    let [stage] = &statement.pipelines[0].stages[..] else { return None };
    match (&stage.command, &stage.redirects[..]) {
        (Command::Simple { words, .. }, [redirect]) if words.is_empty() => match &redirect.source {
            Source::Read(path) => Some(path),
            _ => None,
        },
        _ => None,
    }
}
