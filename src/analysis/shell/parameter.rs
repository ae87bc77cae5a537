//! Parameter expansion: `$x`, `${x:-y}`, `${x%/*}`, `${a[@]}` and the rest.

use super::execute::matches_any;
use super::expand::{BREAK, Mode, VANISH, kept, separated};
use super::state::State;
use super::syntax::{Parameter, Part};
use super::{Dialect, Shell, brace};
use crate::analysis::engine::{OneOf, Scoped, Values, cost};
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings, wildcard};

/// Variables that the shell itself sets to some number or name.
const DYNAMIC: &str =
    "? $ ! - _ RANDOM SRANDOM SECONDS EPOCHSECONDS LINENO PPID BASHPID UID EUID HOSTNAME OSTYPE";
/// Matching a pattern at every position of a longer value is not worth its cost.
const LONGEST_MATCHED: usize = 512;

impl Parameter {
    /// Whether it is `$@` or `${a[@]}`, which yield one field for each element even when quoted.
    pub(super) fn is_list(&self) -> bool {
        self.prefix != Some(b'#')
            && ((self.name == "@" && self.index.is_none())
                || self.subscript() == Some("@")
                || self.has_flag('@'))
    }

    pub(super) fn has_flag(&self, flag: char) -> bool {
        self.flags.iter().any(|(own, _)| *own == flag)
    }

    fn subscript(&self) -> Option<&str> {
        super::syntax::bare(self.index.as_ref()?)
    }

    fn is_whole_array(&self) -> bool {
        matches!(self.subscript(), Some("@" | "*"))
            || (self.index.is_none() && matches!(&*self.name, "@" | "*"))
    }
}

impl Shell<'_, '_> {
    pub(super) fn parameter(&mut self, parameter: &Parameter, mode: Mode, state: &mut State) -> Values {
        let mut values = Vec::new();
        let operator = parameter.operator.trim_start_matches(':');
        let (mut operand, mut used_default) = (None, false);
        for elements in self.elements(parameter, state) {
            if parameter.prefix == Some(b'?') {
                let is_unsure = matches!(&elements[..], [only] if !text::is_known(only));
                values.push(if is_unsure {
                    Mark::Name.into()
                } else {
                    u8::from(!elements.is_empty()).to_string()
                });
                continue;
            }
            if parameter.prefix == Some(b'#') {
                // To a test, the length of a variable that may be empty says what the variable does.
                let itself = elements.first().filter(|only| self.inspecting && text::is_unset(only));
                let is_array = parameter.index.is_none() && self.kind_of(&parameter.name, state).is_some();
                let of_array = parameter.is_whole_array() || elements.len() > 1 || is_array;
                values.push(itself.cloned().unwrap_or_else(|| length(&elements, of_array)));
                continue;
            }
            if !matches!(operator, "-" | "=" | "+" | "?") {
                let elements = self.transform(parameter, elements, state);
                let elements = self.modified(parameter, elements, state);
                values.push(self.joined(elements, parameter, mode, state));
                continue;
            }
            let nowhere = matches!(&elements[..], [only] if text::is_unset(only));
            let null = parameter.operator.starts_with(':') && elements.iter().all(String::is_empty);
            let missing = elements.is_empty() || null || nowhere;
            let unsure = matches!(&elements[..], [only] if only.begins_opaque());
            let mut operand = |shell: &mut Self, state: &mut State| {
                let word = parameter.operands.first().map_or(&[][..], Vec::as_slice);
                let inner = if operator == "=" { Mode::Text } else { mode };
                operand.get_or_insert_with(|| shell.operand(word, inner, state)).clone()
            };
            match (operator, missing) {
                ("?", true) if nowhere => {
                    state.assume_set(&elements[0]);
                    values.push(elements[0].recast(Mark::Unset, Mark::Unknown));
                }
                // The shell stops here, so nothing is done with the value.
                ("?", true) => values.push(format!("/{}", Mark::Fresh)),
                // A default is the likeliest value, but a branch that needs another one could still run.
                ("-", true) if nowhere && self.inspecting && !self.analysis.frame.on_disk => {
                    let may_be_empty = operand(self, state).iter().all(String::is_empty);
                    values.push(if may_be_empty { elements[0].clone() } else { text::unknown() });
                }
                ("-" | "=", true) => {
                    values.extend(operand(self, state));
                    used_default = true;
                }
                ("+", _) => {
                    values.extend((missing || unsure).then(String::new));
                    if nowhere {
                        let mut set = state.clone();
                        set.assume_set(&elements[0]);
                        values.extend(operand(self, &mut set));
                    } else if !missing {
                        values.extend(operand(self, state));
                    }
                }
                _ => values.push(self.joined(elements, parameter, mode, state)),
            }
        }
        let values = self.analysis.one_of(values);
        if operator == "=" && used_default {
            self.bind(&parameter.name, values.clone().map(|value| value.replace(BREAK, " ")), state);
        }
        values
    }

    /// In `${x:-a b}` the blank splits fields although it stands in the source.
    fn operand(&mut self, word: &[Part], mode: Mode, state: &mut State) -> Values {
        word.chunks(1).fold(Values::only(String::new()), |before, part| {
            let mut values = self.parts(part, mode, state);
            if let (Mode::Fields, [Part::Bare(_)]) = (mode, part) {
                values = values.map(|value| separated(&value, &self.separators(state)));
            }
            self.concatenate(before, &values)
        })
    }

    fn joined(&mut self, elements: Vec<String>, parameter: &Parameter, mode: Mode, state: &State) -> String {
        let strict = state.nounset;
        let defined =
            |element: String| if strict { element.recast(Mark::Unset, Mark::Unknown) } else { element };
        let splits = state.splits && !parameter.modifiers.iter().any(|modifier| modifier.letter == 'q');
        if mode == Mode::Fields && !splits && !parameter.has_flag('=') {
            return self.unsplit(elements.into_iter().map(defined).collect(), parameter, state);
        }
        // Unquoted, they are joined and split again, so a separator that is no blank keeps the empty ones.
        let first_separator = self.separators(state).chars().next();
        let elements = match first_separator {
            Some(separator) if elements.len() > 1 && mode == Mode::Fields => {
                vec![elements.join(&separator.to_string())]
            }
            _ => elements,
        };
        let apart = mode == Mode::Fields || (mode == Mode::Quoted && parameter.is_list());
        let each = elements.into_iter().map(|element| {
            let element = self.unquoted(defined(element), mode, state);
            if apart && mode == Mode::Quoted { kept(element, mode) } else { element }
        });
        let each: Vec<_> = each.collect();
        let separator: String = match parameter.is_list() {
            _ if apart => BREAK.into(),
            true => " ".to_owned(),
            false => self.separators(state).chars().take(1).collect(),
        };
        each.join(&separator)
    }

    /// An unquoted variable in a shell that takes each of its elements as it is.
    fn unsplit(&mut self, mut elements: Vec<String>, parameter: &Parameter, state: &State) -> String {
        if parameter.has_flag('~') {
            elements = elements.iter().map(|element| self.activated(element, state)).collect();
        }
        // The rest of the word goes with each element, as with braces.
        let distributes = self.dialect == Dialect::Fish || parameter.has_flag('^');
        match &elements[..] {
            [] if distributes => VANISH.into(),
            [_, _, ..] if distributes => brace::list(&elements),
            _ => elements.join(BREAK.encode_utf8(&mut [0; 4])),
        }
    }

    /// The arrays that the parameter is about, before a subscript selects from them.
    fn subject(&mut self, parameter: &Parameter, state: &mut State) -> OneOf<Vec<String>> {
        if let Some(inner) = &parameter.inner {
            // An inner array stays one.
            let keeps_elements = matches!(inner[..], [Part::Parameter(_)]) && !state.splits;
            let mode = if keeps_elements { Mode::Fields } else { Mode::Quoted };
            let values = self.nested(|shell| shell.parts(inner, mode, state));
            return values.map(|value| super::expand::fields_of(&value).collect());
        }
        if parameter.has_flag('k') {
            let entry = |key: String| {
                let value =
                    self.analysis.scalar(&state.process.variables, &format!("{}[{key}]", parameter.name));
                [Some(key), parameter.has_flag('v').then(|| value.unwrap_or_default())]
            };
            let words = Vec::from_iter(keys_of(&parameter.name, state).into_iter().flat_map(entry).flatten());
            return if words.is_empty() { OneOf::default() } else { OneOf::only(words) };
        }
        let arrays = self.named(&parameter.name, state);
        match &arrays[..] {
            _ if !parameter.has_flag('P') => arrays,
            [only] if only.len() == 1 && strings::is_name(&only[0]) => self.named(&only[0], state),
            _ => OneOf::default(),
        }
    }

    /// The elements that the parameter selects, for each value that its variable may have.
    fn elements(&mut self, parameter: &Parameter, state: &mut State) -> OneOf<Vec<String>> {
        let arrays = self.subject(parameter, state).map(|array| self.split_by_flags(parameter, array));
        if parameter.prefix == Some(b'!') {
            let indices = |array: &Vec<String>| match array.iter().all(|item| text::count(item) == Some(1)) {
                true => (0..array.len()).map(|index| index.to_string()).collect(),
                false => vec![Mark::Name.into()],
            };
            let keys = keys_of(&parameter.name, state);
            return match (parameter.is_whole_array(), &arrays[..]) {
                (true, _) if !keys.is_empty() => OneOf::only(keys),
                (true, _) => arrays.iter().map(indices).collect(),
                (false, [only]) if only.len() == 1 && text::is_known(&only[0]) => self.named(&only[0], state),
                _ => OneOf::default(),
            };
        }
        let at = |position| Vec::from_iter(arrays.iter().flat_map(|array| element(array, position)));
        let keys = match &parameter.index {
            _ if parameter.is_whole_array() => return arrays,
            None if self.dialect.has_lists() => return arrays,
            None if arrays.iter().all(|array| array.len() == 1 && text::is_known(&array[0])) => {
                return arrays;
            }
            None => return self.analysis.one_of(at(Some(0))),
            Some(index) => self.text(index, state),
        };
        let mut selected = Vec::new();
        for key in keys {
            let keyed = format!("{}[{key}]", parameter.name);
            if state.process.variables.get(&keyed).is_some() {
                selected.extend(self.named(&keyed, state));
            } else if let [only] = &arrays[..]
                && self.is_scalar(parameter, only, state)
            {
                selected.push(vec![self.characters(&only[0], &key, state)]);
            } else if let Some(range) = self.range(&key, state) {
                selected.extend(arrays.iter().map(|array| range(array)));
            } else {
                let position = self.evaluate(&key, state);
                selected.extend(at(position.map(|position| self.counted_from_zero(position))));
            }
        }
        self.analysis.one_of(selected)
    }

    /// Each array that a name may stand for, special parameters included.
    pub(super) fn named(&mut self, name: &str, state: &State) -> OneOf<Vec<String>> {
        let variables = &state.process.variables;
        let mut arrays = |name| {
            let arrays = self.analysis.arrays(variables, name);
            let size = arrays.iter().flat_map(|array| array.iter()).map(|item| 2 + item.len() / 16).sum();
            if self.analysis.spend(size) { arrays.map(|array| array.to_vec()) } else { OneOf::default() }
        };
        let position = name.parse::<i64>().unwrap_or(0);
        match name {
            "*" => arrays("@"),
            "#" => arrays("@").iter().map(|array| vec![length(array, true)]).collect(),
            "PWD" => state
                .process
                .sure_directories()
                .map(|directory| vec![directory.path.as_str().to_owned()])
                .collect(),
            _ if position >= 1 => {
                let given = arrays("@").into_iter().flat_map(|array| element(&array, Some(position - 1)));
                // A missing argument is like a variable that nothing sets, except that a test can tell.
                let missing = Vec::from_iter((!self.inspecting).then(|| text::unset(name)));
                given.map(|one| if one.is_empty() { missing.clone() } else { one }).collect()
            }
            _ if variables.get(name).is_none() && strings::is_among(DYNAMIC, name) => {
                OneOf::only(vec![Mark::Name.into()])
            }
            _ => arrays(name),
        }
    }

    fn transform(&mut self, parameter: &Parameter, elements: Vec<String>, state: &mut State) -> Vec<String> {
        let operator = parameter.operator;
        if operator.is_empty() {
            return elements;
        }
        let mut operands = parameter.operands.iter().enumerate().map(|(index, word)| {
            let mode = if index == 0 && operator != ":" { Mode::Pattern } else { Mode::Text };
            self.parts(word, mode, state).certain()
        });
        let (first, second) = (operands.next().unwrap_or_default(), operands.next());
        if operator == ":#" {
            self.analysis.spend(elements.len() * cost::PATH);
            let dropped = Some(!parameter.has_flag('M'));
            let kept = elements
                .iter()
                .filter(|element| matches_any(std::slice::from_ref(&first), element) != dropped);
            return kept.map(|element| text::narrowed(element)).collect();
        }
        if operator == ":" {
            let offset = self
                .evaluate(&first, state)
                .map(|offset| offset - i64::from(matches!(&*parameter.name, "@" | "*") && offset > 0));
            let count = second.map_or(Some(i64::MAX), |count| self.evaluate(&count, state));
            return match (offset.zip(count), &elements[..]) {
                (Some((offset, count)), _) if parameter.is_whole_array() => {
                    let taken = slice(&elements, offset, count).iter();
                    // A part of a wildcard's matches is no longer all of them.
                    taken
                        .map(|item| if count < i64::MAX { text::sifted(item) } else { item.clone() })
                        .collect()
                }
                (_, [only]) if text::is_unset(only) => elements,
                (Some((offset, count)), [only]) if text::is_known(only) => {
                    vec![slice(&only.chars().collect::<Vec<_>>(), offset, count).iter().collect()]
                }
                _ => vec![text::unknown()],
            };
        }
        let edit = |value: &String| {
            let cost = value.len().min(LONGEST_MATCHED).pow(2) / 16
                + value.len() * second.as_ref().map_or(0, String::len) / 8;
            let edited = self
                .analysis
                .spend(cost)
                .then(|| edit(operator, value, &first, second.as_deref().unwrap_or_default()));
            let edited = edited.flatten().unwrap_or_else(text::unknown);
            // `${f%.txt}` of `*.txt` is some names, not every name.
            if path::components(value).any(text::is_sweep) { edited } else { text::narrowed(&edited) }
        };
        elements.iter().map(edit).collect()
    }
}

/// The keys that an associative array is known to have.
fn keys_of(array: &str, state: &State) -> Vec<String> {
    let keyed = state.process.variables.iter().filter_map(|(name, _)| {
        Some(name.strip_prefix(array)?.strip_prefix('[')?.strip_suffix(']')?.to_owned())
    });
    let mut keys: Vec<_> = keyed.collect();
    keys.sort();
    keys
}

/// Each element that may be at `position`; a missing one is an empty array.
pub(super) fn element(array: &[String], position: Option<i64>) -> Vec<Vec<String>> {
    let one = |item: &String| vec![crate::model::text::one_of(item)];
    let index = position.map(|position| if position < 0 { position + array.len() as i64 } else { position });
    let counted = |end: usize| array.iter().take(end).all(|item| text::count(item) == Some(1));
    match index.map(usize::try_from) {
        Some(Ok(index)) if index < array.len() || counted(index) => {
            vec![array.get(index).map(one).unwrap_or_default()]
        }
        _ if array.is_empty() => vec![Vec::new()],
        _ => array.iter().map(one).collect(),
    }
}

pub(super) fn length(elements: &[String], of_array: bool) -> String {
    let length = match elements {
        _ if of_array => text::total(elements.iter().map(|item| text::count(item))),
        [only] => text::is_known(only).then(|| only.chars().count() as u64),
        _ => Some(0),
    };
    length.map_or_else(|| Mark::Name.into(), |length| length.to_string())
}

pub(super) fn slice<T>(items: &[T], offset: i64, count: i64) -> &[T] {
    let length = items.len() as i64;
    let start = if offset < 0 { length + offset } else { offset };
    let end = if count < 0 { length + count } else { start.saturating_add(count).min(length) };
    let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    range.and_then(|(start, end)| items.get(start..end)).unwrap_or_default()
}

fn edit(operator: &str, value: &str, pattern: &str, replacement: &str) -> Option<String> {
    let first_mapped = |map: fn(&str) -> String| {
        let (first, rest) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
        map(first) + rest
    };
    match operator {
        "^^" => return Some(value.to_uppercase()),
        ",," => return Some(value.to_lowercase()),
        "^" => return Some(first_mapped(str::to_uppercase)),
        "," => return Some(first_mapped(str::to_lowercase)),
        "@" => return (pattern == "Q").then(|| strings::quote(value)),
        "/" | "//" if pattern.is_empty() => return Some(value.to_owned()),
        "/" if text::is_known(pattern) => return Some(value.replacen(pattern, replacement, 1)),
        "//" if text::is_known(pattern) => return Some(value.replace(pattern, replacement)),
        _ if value.len() > LONGEST_MATCHED || pattern.has_opaque() => return None,
        _ => {}
    }
    let pattern = wildcard::compile(pattern)?;
    let cuts: Vec<usize> = value.cuts().collect();
    let mut heads = cuts.iter().filter(|&&cut| pattern.matches(&value[..cut]));
    let mut tails = cuts.iter().filter(|&&cut| pattern.matches(&value[cut..]));
    let edited = match operator {
        "#" => heads.next().map(|&cut| value[cut..].to_owned()),
        "##" | "/#" => heads.next_back().map(|&cut| format!("{replacement}{}", &value[cut..])),
        "%" => tails.next_back().map(|&cut| value[..cut].to_owned()),
        "%%" | "/%" => tails.next().map(|&cut| format!("{}{replacement}", &value[..cut])),
        _ if value.len() > LONGEST_MATCHED / 4 => return None,
        _ => Some(replace(value, &cuts, &pattern, replacement, operator == "//")),
    };
    Some(edited.unwrap_or_else(|| value.to_owned()))
}

fn replace(value: &str, cuts: &[usize], pattern: &glob::Pattern, replacement: &str, all: bool) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for &start in cuts {
        let mut ends = cuts.iter().rev().take_while(|&&end| end > start && start >= copied);
        if let Some(&end) = ends.find(|&&end| pattern.matches(&value[start..end])) {
            result.extend([&value[copied..start], replacement]);
            copied = end;
            if !all {
                break;
            }
        }
    }
    result + &value[copied..]
}
