//! The one option parser that every program shares.

use std::borrow::Cow;

use super::spec::{Spec, VALUE_MARKS};
use crate::model::program::Role;
use crate::model::strings;

#[derive(Debug, Default)]
pub struct Options<'a> {
    pub given: Vec<Given<'a>>,
    pub operands: Vec<&'a str>,
    /// The words from the first operand on, where options end there.
    pub rest: &'a [String],
}

#[derive(Clone, Debug)]
pub struct Given<'a> {
    /// The spellings in the spec, or the option as typed.
    spellings: Cow<'a, str>,
    pub listed: bool,
    /// It is not listed, and the operand after it could be its value. `readings.rs` decides.
    pub(super) may_take_next: bool,
    spec: Spec<'a>,
    /// The last of its values.
    pub value: Option<&'a str>,
    /// How many operands came before it.
    pub position: usize,
    /// How many words follow it and its values.
    pub words_after: usize,
}

impl Given<'_> {
    pub fn spellings(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.spellings.split(['|'])
    }

    pub fn is(&self, wanted: impl Wanted) -> bool {
        wanted.fits(self)
    }
}

/// A way to pick options out: a role, blank-separated spellings, or either of a pair.
pub trait Wanted: Copy {
    fn fits(self, given: &Given<'_>) -> bool;
}

impl Wanted for &str {
    fn fits(self, given: &Given<'_>) -> bool {
        given.spellings().any(|spelling| strings::is_among(self, spelling))
    }
}

impl Wanted for Role {
    fn fits(self, given: &Given<'_>) -> bool {
        given.listed && given.spellings().next().is_some_and(|name| given.spec.gives_role(name, self))
    }
}

impl<A: Wanted, B: Wanted> Wanted for (A, B) {
    fn fits(self, given: &Given<'_>) -> bool {
        self.0.fits(given) || self.1.fits(given)
    }
}

impl<'a> Options<'a> {
    /// Options and operands in any order, as GNU programs take them.
    pub fn anywhere(spec: impl Into<Spec<'a>>, arguments: &'a [String]) -> Self {
        Self { rest: arguments, ..Self::default() }.and_the_rest(spec)
    }

    /// Takes all of [`Self::rest`] as options and operands in any order.
    pub fn and_the_rest(mut self, spec: impl Into<Spec<'a>>) -> Self {
        let spec = spec.into();
        while self.take_leading(spec)
            && let Some(operand) = self.rest.split_off_first()
        {
            self.operands.push(operand);
        }
        self.operands.extend(std::mem::take(&mut self.rest).iter().map(String::as_str));
        self
    }

    /// Options up to the first operand.
    pub fn leading(spec: impl Into<Spec<'a>>, arguments: &'a [String]) -> Self {
        let spec = spec.into();
        let mut options = Self { rest: arguments, ..Self::default() };
        options.take_leading(spec);
        options
    }

    /// Takes the first word of [`Self::rest`] as an operand, and the options after it.
    pub fn take_operand(&mut self, spec: impl Into<Spec<'a>>) -> Option<&'a str> {
        let operand = self.rest.split_off_first()?;
        self.operands.push(operand);
        self.take_leading(spec.into());
        Some(operand)
    }

    pub fn has(&self, wanted: impl Wanted) -> bool {
        self.given.iter().any(|given| given.is(wanted))
    }

    pub fn values(&self, wanted: impl Wanted) -> impl DoubleEndedIterator<Item = &'a str> {
        self.given.iter().filter(move |given| given.is(wanted)).filter_map(|given| given.value)
    }

    pub fn value(&self, wanted: impl Wanted) -> Option<&'a str> {
        self.values(wanted).next_back()
    }

    pub fn strings(&self, wanted: impl Wanted) -> Vec<String> {
        self.values(wanted).map(str::to_owned).collect()
    }

    /// Returns whether more options may follow, which they may not after `--`.
    pub(super) fn take_leading(&mut self, spec: Spec<'a>) -> bool {
        while let [word, after @ ..] = self.rest
            && is_option(word)
        {
            self.rest = after;
            let (name, attached) =
                word.split_once('=').map_or((&**word, None), |(name, value)| (name, Some(value)));
            match (name.len() > 2).then(|| spec.find(name)).flatten() {
                _ if word == "--" => return false,
                Some(entry) => self.push(spec, entry, attached),
                None if spec.is_long(word) => {
                    let is_open = attached.is_none() && spec.has_open_options();
                    let value = if is_open { self.take_value() } else { attached };
                    self.push_unlisted(spec, name.into(), value, value.is_none());
                }
                None => self.take_cluster(spec, word),
            }
        }
        true
    }

    fn take_cluster(&mut self, spec: Spec<'a>, word: &'a str) {
        for (at, letter) in word.char_indices().skip(1).take(32) {
            let name: Cow<'a, str> = match at {
                1 => word[..at + letter.len_utf8()].into(),
                _ => String::from_iter(['-', letter]).into(),
            };
            let attached = Some(&word[at + letter.len_utf8()..]).filter(|value| !value.is_empty());
            match spec.find(&name) {
                Some(entry) if entry.ends_with(VALUE_MARKS) => return self.push(spec, entry, attached),
                Some(entry) => self.push(spec, entry, None),
                None => self.push_unlisted(spec, name, None, attached.is_none() && !letter.is_ascii_digit()),
            }
        }
    }

    fn push(&mut self, spec: Spec<'a>, entry: &'a str, attached: Option<&'a str>) {
        let spellings = entry.trim_end_matches(VALUE_MARKS);
        let wanted =
            entry[spellings.len()..].matches('=').count().saturating_sub(usize::from(attached.is_some()));
        let mut value = (0..wanted).fold(attached, |_, _| self.rest.split_off_first().map(String::as_str));
        let takes_many = entry.ends_with('+');
        if takes_many && value.is_none() {
            value = self.take_value();
        }
        // An option that takes many values counts as given once for each.
        loop {
            self.given.push(Given {
                spellings: spellings.into(),
                listed: true,
                may_take_next: false,
                spec,
                value,
                position: self.operands.len(),
                words_after: self.rest.len(),
            });
            value = if takes_many { self.take_value() } else { None };
            if value.is_none() {
                break;
            }
        }
    }

    /// Takes the next word, unless it is an option.
    fn take_value(&mut self) -> Option<&'a str> {
        if is_option(self.rest.first()?) { None } else { self.rest.split_off_first().map(String::as_str) }
    }

    fn push_unlisted(
        &mut self,
        spec: Spec<'a>,
        spellings: Cow<'a, str>,
        value: Option<&'a str>,
        ends_word: bool,
    ) {
        self.given.push(Given {
            spellings,
            listed: false,
            may_take_next: ends_word && self.rest.first().is_some_and(|next| !is_option(next)),
            spec,
            value,
            position: self.operands.len(),
            words_after: self.rest.len(),
        });
    }
}

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn clusters_abbreviations_and_operands() {
        let arguments = words("-vN4 a --part=x --tim 5 -- -b");
        let options = Options::anywhere("~ -N|--nodes= --partition= --time= --time-min=", &arguments);
        assert_eq!((options.value("--nodes"), options.value("--partition")), (Some("4"), Some("x")));
        assert!(options.has("-v") && !options.has("--time --time-min"));
        assert_eq!(options.operands, ["a", "5", "-b"]);
    }

    #[test]
    fn leading_options_end_at_the_first_operand() {
        let arguments = words("-np 4 -j solver -x");
        let options = Options::leading("-np= -j?", &arguments);
        assert_eq!((options.value("-np"), options.value("-j")), (Some("4"), None));
        assert_eq!(options.rest, ["solver", "-x"]);
    }
}
