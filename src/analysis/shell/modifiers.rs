//! What zsh, csh and fish add to a variable: `:h` and its kin, flags such as `(f)`, and ranges counted from one.

use std::collections::BTreeSet;

use super::Shell;
use super::dialect::Dialect;
use super::parameter::slice;
use super::state::State;
use super::syntax::{Modifier, Parameter};
use crate::analysis::programs::{directory_of, name_of};
use crate::model::path;
use crate::model::text::{self, Mark};

impl Shell<'_, '_> {
    /// `elements` after the modifiers and the flags that change or join them.
    pub(super) fn modified(
        &mut self,
        parameter: &Parameter,
        mut elements: Vec<String>,
        state: &State,
    ) -> Vec<String> {
        for modifier in &parameter.modifiers {
            for element in elements.iter_mut().take(if modifier.only_first_word { 1 } else { usize::MAX }) {
                *element = self.modify(modifier, element, state);
            }
        }
        for (flag, argument) in &parameter.flags {
            match flag {
                'j' => elements = vec![elements.join(argument)],
                'F' => elements = vec![elements.join("\n")],
                'U' => elements.iter_mut().for_each(|element| *element = element.to_uppercase()),
                'L' => elements.iter_mut().for_each(|element| *element = element.to_lowercase()),
                'o' => elements.sort(),
                'O' => elements.sort_by(|ours, theirs| theirs.cmp(ours)),
                'u' => {
                    let mut seen = BTreeSet::new();
                    elements.retain(|element| seen.insert(element.clone()));
                }
                'e' => elements = vec![text::unknown()],
                _ => {}
            }
        }
        elements
    }

    fn modify(&mut self, modifier: &Modifier, value: &str, state: &State) -> String {
        let extension = path::base_name(value).rsplit_once('.').map(|(_, extension)| extension);
        let Modifier { letter, from, to, replaces_all, .. } = modifier;
        match letter {
            's' if from.is_empty() || from.contains('$') || to.contains(['$', '&']) => text::unknown(),
            's' if !self.analysis.afford(value.len() + value.matches(from).count() * to.len()) => {
                text::unknown()
            }
            's' => value.replacen(from, to, if *replaces_all { usize::MAX } else { 1 }),
            // Unlike `dirname`, csh leaves a bare name alone.
            'h' if self.dialect == Dialect::Csh && text::is_known(value) => {
                value.rsplit_once('/').map_or(value, |(head, _)| head).to_owned()
            }
            'h' => directory_of(value),
            't' => name_of(value),
            'r' => match extension.and_then(|extension| value.strip_suffix(extension)) {
                Some(stem) => text::narrowed(&stem[..stem.len() - 1]),
                None => value.to_owned(),
            },
            'e' if text::is_known(value) => extension.unwrap_or_default().to_owned(),
            'e' => Mark::Name.into(),
            'a' => state.process.absolute(value),
            'A' | 'P' => self.analysis.real_path(&state.process, value),
            'l' => value.to_lowercase(),
            'u' => value.to_uppercase(),
            _ => value.to_owned(),
        }
    }

    /// `array` after the flags that split text.
    pub(super) fn split_by_flags(&mut self, parameter: &Parameter, mut array: Vec<String>) -> Vec<String> {
        for (flag, argument) in &parameter.flags {
            let separator = match flag {
                'f' => "\n",
                'z' => " ",
                '0' => "\0",
                's' if !argument.is_empty() => argument,
                _ => continue,
            };
            let pieces = array.iter().flat_map(|element| element.split(separator));
            array = pieces.filter(|piece| !piece.is_empty()).map(str::to_owned).collect();
            self.analysis.spend(array.len());
        }
        array
    }

    /// Whether a subscript or `$#` goes by characters, as it does in zsh for what is no array.
    pub(super) fn is_scalar(&self, parameter: &Parameter, elements: &[String], state: &State) -> bool {
        let is_list = matches!(&*parameter.name, "@" | "*") || self.kind_of(&parameter.name, state).is_some();
        let is_split = parameter.inner.is_some() || !parameter.flags.is_empty();
        self.dialect == Dialect::Zsh && elements.len() == 1 && !is_list && !is_split
    }

    /// What a subscript selects of a scalar's characters.
    pub(super) fn characters(&mut self, value: &str, key: &str, state: &mut State) -> String {
        let key = if key.contains(',') { key.to_owned() } else { format!("{key},{key}") };
        let characters = Vec::from_iter(value.chars().map(String::from));
        match self.range(&key, state).map(|range| range(&characters).concat()) {
            // A range that is not known selects every character.
            Some(part) if text::is_known(value) && part != value => part,
            _ => text::unknown(),
        }
    }

    pub(super) fn counted_from_zero(&self, position: i64) -> i64 {
        position - i64::from(self.dialect.has_lists() && position > 0)
    }

    /// What a subscript such as `2,3` selects of an array, if it is a range.
    pub(super) fn range(
        &mut self,
        key: &str,
        state: &mut State,
    ) -> Option<impl Fn(&[String]) -> Vec<String> + use<>> {
        let (first, last) = key.split_once(match self.dialect {
            Dialect::Bash => return None,
            Dialect::Zsh => ",",
            Dialect::Csh => "-",
            Dialect::Fish => "..",
        })?;
        let mut bound =
            |bound: &str, open| if bound.is_empty() { Some(open) } else { self.evaluate(bound, state) };
        let bounds = bound(first, 1).zip(bound(last, -1));
        Some(move |array: &[String]| {
            let place =
                |position: i64| if position < 0 { position + array.len() as i64 } else { position - 1 };
            match bounds {
                Some((first, last)) if array.iter().all(|item| text::count(item) == Some(1)) => {
                    let (first, last) = (place(first).max(0), place(last));
                    slice(array, first, last.saturating_sub(first).saturating_add(1).max(0)).to_vec()
                }
                _ => array.iter().map(|item| text::narrowed(&text::one_of(item))).collect(),
            }
        })
    }
}
