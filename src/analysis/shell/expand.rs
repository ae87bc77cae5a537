//! Word expansion, for every value that a word's parts may have.

use super::state::State;
use super::syntax::{Command, List, Part, Source, Word};
use super::{Shell, Values, brace};
use crate::analysis::engine::{MOST_VALUES, union};
use crate::model::text;

/// Ends a field.
pub(super) const BREAK: char = text::PRIVATE;
/// Keeps a field that would otherwise be empty, as `""` does.
pub(super) const KEEP: char = '\u{FDE1}';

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

/// Index pairs over two sets of alternatives: all of them if few, else enough to use each once.
pub(super) fn pairs(left: usize, right: usize) -> impl Iterator<Item = (usize, usize)> {
    let all = left * right <= MOST_VALUES * 2;
    let count = if all { left * right } else { left.max(right) };
    (0..count)
        .map(move |index| if all { (index / right, index % right) } else { (index % left, index % right) })
}

pub(super) fn bounded(mut values: Values) -> Values {
    if values.len() > MOST_VALUES * 2 {
        values.sort_by_key(String::len);
        values.truncate(MOST_VALUES * 2 - 1);
        values.push(text::unknown());
    }
    values
}

impl Shell<'_, '_> {
    /// Each argument list that `words` may expand to.
    pub(super) fn fields(&mut self, words: &[Word], state: &mut State) -> Vec<Vec<String>> {
        let mut lists = vec![Vec::with_capacity(words.len())];
        for word in words {
            if let ([list], Some(literal)) = (&mut lists[..], literal(word)) {
                list.extend(
                    (self.analysis.afford(literal.len()) && self.analysis.spend(8))
                        .then(|| literal.to_owned()),
                );
                continue;
            }
            let outer = std::mem::replace(&mut self.globbed, false);
            let values = self.parts(word, Mode::Fields, state);
            let globbed = std::mem::replace(&mut self.globbed, outer);
            let mut choices: Vec<_> = values.into_iter().map(|value| self.split(value)).collect();
            for pattern in
                choices.iter().flatten().filter(|field| globbed && field.contains(text::is_wildcard))
            {
                self.nested(|shell| {
                    shell.step(&format!("glob {pattern}"));
                    shell.analysis.glob(&state.process, pattern);
                });
            }
            if let ([list], [only]) = (&mut lists[..], &mut choices[..]) {
                list.append(only);
            } else {
                let size = |lists: &[Vec<String>]| {
                    lists.iter().flatten().map(|field| 8 + field.len() / 8).sum::<usize>()
                };
                if !self.analysis.spend(size(&lists) * choices.len() + size(&choices) * lists.len()) {
                    return vec![Vec::new()];
                }
                let pairs = pairs(lists.len(), choices.len());
                lists = pairs.map(|(list, choice)| [&lists[list][..], &choices[choice]].concat()).collect();
            }
        }
        lists
    }

    /// Each text that a word may be where nothing is split. There is always at least one.
    pub(super) fn text(&mut self, word: &[Part], state: &mut State) -> Values {
        self.parts(word, Mode::Text, state)
    }

    pub(super) fn pattern(&mut self, word: &[Part], state: &mut State) -> Values {
        self.parts(word, Mode::Pattern, state)
    }

    fn split(&mut self, value: String) -> Vec<String> {
        if value.is_ascii() {
            self.analysis.spend(8);
            return if value.is_empty() { Vec::new() } else { vec![value] };
        }
        let words = brace::expand(self.analysis, &value);
        let affordable = self.analysis.spend(words.iter().map(|word| word.split(BREAK).count() * 8).sum());
        words.iter().filter(|_| affordable).flat_map(|word| fields_of(word)).collect()
    }

    pub(super) fn parts(&mut self, word: &[Part], mode: Mode, state: &mut State) -> Values {
        let mut values = vec![String::new()];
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
                    vec![home + &self.bare(below, mode, state)]
                }
                // Bash also expands the tilde in an argument that looks like an assignment.
                Part::Bare(bare)
                    if index == 0
                        && let Some((name, path)) = bare.split_once("=~/")
                        && text::is_name(name) =>
                {
                    vec![format!(
                        "{name}={}/{}",
                        self.analysis.home(&state.process.variables),
                        self.bare(path, mode, state)
                    )]
                }
                Part::Bare(bare) => vec![self.bare(bare, mode, state)],
                Part::Quoted(quoted) => vec![kept(quoted.clone(), mode)],
                Part::Double(inside) => self.double_quoted(inside, mode, state),
                Part::Parameter(parameter) => self.nested(|shell| shell.parameter(parameter, mode, state)),
                Part::Substitution(list) => {
                    let printed = self.substitution(list, state);
                    printed.into_iter().map(|printed| self.unquoted(printed, mode, state)).collect()
                }
                Part::Arithmetic(expression) => self.nested(|shell| shell.calculate(expression, state)),
                Part::Process(list) => {
                    let printed = self.capture(state, |shell, state| shell.list(list, state));
                    vec![self.analysis.pipe_holding(&printed.concat())]
                }
                Part::Declaration(assignment) => vec![format!("{}={}", assignment.name, text::UNKNOWN)],
            };
            values = self.concatenate(values, &next);
        }
        values
    }

    fn bare(&mut self, bare: &str, mode: Mode, state: &State) -> String {
        match mode {
            Mode::Fields => self.activated(&brace::activate(bare), state),
            Mode::Assigned if bare.contains(":~/") => {
                bare.replace(":~/", &format!(":{}/", self.analysis.home(&state.process.variables)))
            }
            Mode::Pattern => text::activate(bare).into_owned(),
            Mode::Quoted | Mode::Text | Mode::Assigned => bare.to_owned(),
        }
    }

    fn activated(&mut self, unquoted: &str, state: &State) -> String {
        let active = if state.noglob { unquoted.into() } else { text::activate(unquoted) };
        self.globbed |= active != unquoted;
        active.into_owned()
    }

    fn double_quoted(&mut self, inside: &[Part], mode: Mode, state: &mut State) -> Values {
        let splits = matches!(mode, Mode::Fields | Mode::Quoted);
        let values = self.parts(inside, if splits { Mode::Quoted } else { Mode::Text }, state);
        match inside {
            [Part::Parameter(parameter)] if parameter.is_list() => values,
            _ => values.into_iter().map(|value| kept(value, mode)).collect(),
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
        let trimmed =
            printed.iter().map(|text| self.analysis.words_in(text).trim_end_matches('\n').to_owned());
        union(Vec::new(), trimmed)
    }

    /// Each of `heads` followed by each of `tails`. There is always at least one result.
    pub(super) fn concatenate(&mut self, mut heads: Values, tails: &[String]) -> Values {
        if let ([head], [tail]) = (&mut heads[..], tails) {
            if head.len() + tail.len() > crate::model::limits::COMMAND {
                self.analysis.exceed(crate::model::limits::Exceeded::Size);
            }
            if self.analysis.afford(tail.len()) {
                *head += tail;
            }
            return heads;
        }
        let joined = pairs(heads.len(), tails.len()).map_while(|(head, tail)| {
            let (head, tail) = (&heads[head], &tails[tail]);
            self.analysis.afford(64 + head.len() + tail.len()).then(|| format!("{head}{tail}"))
        });
        let joined = union(Vec::new(), joined);
        if joined.is_empty() { vec![String::new()] } else { joined }
    }
}

/// The text of a word that expands to itself, as most do.
fn literal(word: &[Part]) -> Option<&str> {
    let text = match word {
        [Part::Bare(bare)] if !bare.contains(['~', '{', '*', '?', '[']) => bare,
        [Part::Quoted(quoted)] => quoted,
        [Part::Double(inside)] if let [Part::Quoted(quoted)] = &inside[..] => quoted,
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
    marked.split(BREAK).filter(|field| !field.is_empty()).map(|field| field.replace(KEEP, ""))
}

pub(super) fn kept(value: String, mode: Mode) -> String {
    if value.is_empty() && matches!(mode, Mode::Fields | Mode::Quoted) { KEEP.into() } else { value }
}

/// The file in `$(< file)`.
fn read_only_redirect(list: &List) -> Option<&Word> {
    let [statement] = &list[..] else { return None };
    let [stage] = &statement.pipelines[0].stages[..] else { return None };
    match (&stage.command, &stage.redirects[..]) {
        (Command::Simple { words, .. }, [redirect])
            if words.is_empty()
                && let Source::Read(path) = &redirect.source =>
        {
            Some(path)
        }
        _ => None,
    }
}
