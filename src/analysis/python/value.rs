//! What a Python expression may be.

use std::borrow::Cow;
use std::rc::Rc;

use super::tree::Node;
use crate::analysis::engine::{MOST_VALUES, union};
use crate::model::text;

/// Lists and alternatives that hold more than this in all are forgotten, so that none can explode.
const HEAVIEST: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Value<'t> {
    #[default]
    Unknown,
    None,
    Bool(bool),
    Number(f64),
    /// Something that is true exactly when the latest command has succeeded, or exactly when it has not.
    Succeeded(bool),
    /// A string, which may hold marks.
    Text(Rc<str>),
    Path(Rc<str>),
    /// A file that is open, or the text that has been read from it.
    File(Rc<str>),
    /// An item may stand for several, as the marks in it say.
    List(Rc<[Value<'t>]>),
    /// Each key followed by its value. Objects with known attributes are the same.
    Dict(Rc<[Value<'t>]>),
    /// A module, or something in one, by its dotted name.
    Library(Rc<str>),
    /// A function, lambda or class of the code's own.
    Definition(Node<'t>),
    Instance(Node<'t>),
    Either(Rc<[Value<'t>]>),
}

impl<'t> Value<'t> {
    pub const EXIT_STATUS: Self = Self::Succeeded(false);

    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect()).bounded()
    }

    /// The list for a [`text::sequence`].
    pub fn numbers(sequence: &[String]) -> Self {
        Self::list(sequence.iter().map(|item| item.parse().map_or_else(|_| Self::text(item), Self::Number)))
    }

    /// A long range with its first numbers spelt out. Anything else stays as it is.
    pub fn unrolled(self) -> Self {
        match &self.items()[..] {
            items @ [Self::Number(_), Self::Text(run), Self::Number(_)] if run.starts_with(text::MANY) => {
                Self::numbers(&text::unrolled(&Vec::from_iter(items.iter().map(Self::string))))
            }
            _ => self,
        }
    }

    pub fn either(values: impl IntoIterator<Item = Self>) -> Self {
        let mut values = values.into_iter();
        let first = values.next().unwrap_or_default();
        let Some(second) = values.next() else { return first };
        let mut distinct = Vec::new();
        for value in [first, second].into_iter().chain(values) {
            distinct = union(distinct, value.alternatives().iter().cloned());
            distinct.truncate(MOST_VALUES / 2);
        }
        if distinct.len() > 1 {
            Self::Either(distinct.into()).bounded()
        } else {
            distinct.pop().unwrap_or_default()
        }
    }

    pub fn bounded(self) -> Self {
        let mut allowance = HEAVIEST;
        if self.fits(&mut allowance, 16) { self } else { Self::Unknown }
    }

    fn fits(&self, allowance: &mut usize, depth: usize) -> bool {
        let (Self::List(items) | Self::Dict(items) | Self::Either(items)) = self else { return true };
        let Some(left) = allowance.checked_sub(items.len()).filter(|_| depth > 0) else { return false };
        *allowance = left;
        items.iter().all(|item| item.fits(allowance, depth - 1))
    }

    pub fn alternatives(&self) -> &[Self] {
        if let Self::Either(values) = self { values } else { std::slice::from_ref(self) }
    }

    /// Applies `operation` to each value that this may be.
    pub fn map(&self, mut operation: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Either(values) => Self::either(values.iter().map(operation)),
            only => operation(only),
        }
    }

    /// What `str` would give.
    pub fn string(&self) -> String {
        match self {
            Self::Text(text) | Self::Path(text) => text.to_string(),
            Self::Number(number) if *number == f64::from(*number as i32) => (*number as i32).to_string(),
            Self::Number(number) => number.to_string(),
            Self::Bool(_) | Self::None => text::NAME.into(),
            _ => text::unknown(),
        }
    }

    /// About the length of [`Self::string`].
    pub fn size(&self) -> usize {
        if let Self::Text(text) | Self::Path(text) = self { text.len() } else { 3 }
    }

    pub fn known_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { text::is_known(text).then_some(text) } else { None }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Bool(truth) => Some(*truth),
            Self::Number(number) => Some(*number != 0.0),
            Self::Text(text) if text::is_known(text) => Some(!text.is_empty()),
            Self::Path(_) => Some(true),
            _ => None,
        }
    }

    /// Whether the latest command has failed, given whether this `holds` as a condition.
    pub fn means_failure(&self, holds: bool) -> bool {
        *self == Self::Succeeded(!holds)
    }

    /// What a loop over this would go through.
    pub fn items(&self) -> Vec<Self> {
        let of_one = |value: &Self| match value {
            Self::List(items) => items.to_vec(),
            Self::Dict(pairs) => pairs.iter().step_by(2).cloned().collect(),
            _ => vec![Self::Unknown],
        };
        self.alternatives().iter().map(of_one).max_by_key(Vec::len).unwrap_or_default()
    }

    /// The items of its other lists, where it may be one of several.
    pub fn other_items(&self) -> Vec<Self> {
        let Self::Either(values) = self else { return Vec::new() };
        let (longest, lists) = (self.items(), values.iter().filter(|value| matches!(value, Self::List(_))));
        let all = lists.flat_map(|list| list.items().into_iter().take(MOST_VALUES));
        all.filter(|item| !longest.iter().take(MOST_VALUES).any(|own| own == item)).collect()
    }

    /// How many items this one stands for, if that is known.
    pub fn count(&self) -> Option<u64> {
        match self {
            Self::Unknown => None,
            Self::Text(text) | Self::Path(text) => text::count(text),
            Self::List(items) => items.last().map_or(Some(1), Self::count),
            _ => Some(1),
        }
    }

    /// Whether it stands for the entries of a listing, or is a tuple that holds them.
    pub fn is_listed(&self) -> bool {
        match self {
            Self::Text(text) | Self::Path(text) => text.contains(text::is_wildcard),
            Self::List(items) => items.iter().any(Self::is_listed),
            _ => false,
        }
    }

    /// The same with `change` made to all the text in it.
    pub fn rewritten(&self, change: &impl Fn(&str) -> String) -> Self {
        match self {
            Self::Text(text) if !text::is_known(text) => Self::Text(change(text).into()),
            Self::Path(text) if !text::is_known(text) => Self::Path(change(text).into()),
            Self::List(items) => Self::List(items.iter().map(|item| item.rewritten(change)).collect()),
            other => other.clone(),
        }
    }

    pub fn entry(&self, key: &Self) -> Option<Self> {
        let Self::Dict(pairs) = self else { return None };
        pairs.chunks(2).rfind(|pair| pair[0] == *key).and_then(|pair| pair.get(1).cloned())
    }
}

/// The arguments of one call.
#[derive(Clone, Default)]
pub(super) struct Arguments<'t> {
    pub positional: Vec<Value<'t>>,
    pub named: Vec<(&'t str, Value<'t>)>,
}

impl<'t> Arguments<'t> {
    pub fn of(positional: impl IntoIterator<Item = Value<'t>>) -> Self {
        Self { positional: positional.into_iter().collect(), named: Vec::new() }
    }

    /// The argument at `index`, or under one of the blank-separated `names`.
    pub fn get(&self, index: usize, names: &str) -> Option<&Value<'t>> {
        self.positional.get(index).or_else(|| self.keyword(names))
    }

    pub fn keyword(&self, names: &str) -> Option<&Value<'t>> {
        self.named.iter().find(|(name, _)| text::is_among(names, name)).map(|(_, value)| value)
    }

    pub fn string(&self, index: usize, names: &str) -> Option<String> {
        self.get(index, names).filter(|value| **value != Value::None).map(Value::string)
    }

    pub fn is_set(&self, names: &str) -> bool {
        self.keyword(names).is_some_and(|value| value.truth() != Some(false))
    }

    /// One set of arguments for each value that the first few may have.
    pub fn alternatives(&self) -> Vec<Cow<'_, Self>> {
        let mut all = vec![Cow::Borrowed(self)];
        for (index, value) in
            self.positional.iter().enumerate().filter(|(_, value)| value.alternatives().len() > 1).take(3)
        {
            let with = |(arguments, value): (&Cow<'_, Self>, &Value<'t>)| {
                let mut arguments = Self::clone(arguments);
                arguments.positional[index] = value.clone();
                Cow::Owned(arguments)
            };
            let pairs = all
                .iter()
                .flat_map(|arguments| value.alternatives().iter().map(move |value| (arguments, value)));
            all = pairs.take(MOST_VALUES).map(with).collect();
        }
        all
    }
}
