//! What a Python expression may be.

use std::rc::Rc;

use super::scopes::ScopeId;
use super::syntax::{Function, Name};
use crate::analysis::engine::{self, Item, union};
use crate::model::strings;
use crate::model::text::{self, Mark, PartlyKnown};

/// Lists that hold more than this in all, or lie deeper, are forgotten, so that none can explode.
const HEAVIEST: usize = 8192;
const DEEPEST: usize = 16;

#[derive(Clone, Debug, Default)]
pub(super) enum Value {
    #[default]
    Unknown,
    None,
    Bool(bool),
    Number(f64),
    Test(Test),
    /// A string, which may hold marks. A number that is not known is a [`Mark::Name`].
    Text(Rc<str>),
    Path(Rc<str>),
    /// A file that is open, and whether for writing.
    File(Rc<str>, bool),
    /// An item may stand for several, as the marks in it say.
    List(Rc<[Value]>),
    /// Each key followed by its value. A result with known attributes is the same.
    Dict(Rc<[Value]>),
    /// An installed module, or something in one, by its dotted name.
    Library(Rc<str>),
    Function(Closure),
    /// Something to call, with the arguments that it has already: a bound method, or a `partial`.
    Bound(Rc<(Value, Arguments)>),
    /// A module, a class or an instance of the code's own.
    Object(ScopeId),
    Either(Rc<[Value]>),
}

/// Values are mostly compared with copies of themselves, which need not be looked into.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, Self::Unknown) | (Self::None, Self::None) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Test(a), Self::Test(b)) => a == b,
            (Self::Text(a), Self::Text(b))
            | (Self::Path(a), Self::Path(b))
            | (Self::Library(a), Self::Library(b)) => Rc::ptr_eq(a, b) || a == b,
            (Self::File(a, a_writes), Self::File(b, b_writes)) => a == b && a_writes == b_writes,
            (Self::List(a), Self::List(b))
            | (Self::Dict(a), Self::Dict(b))
            | (Self::Either(a), Self::Either(b)) => Rc::ptr_eq(a, b) || a == b,
            (Self::Function(a), Self::Function(b)) => a == b,
            (Self::Bound(a), Self::Bound(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => a == b,
            _ => false,
        }
    }
}

/// A truth that is not known, and what it would show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Test {
    /// It is true exactly when the latest command has succeeded, or exactly when it has not.
    Succeeded(bool),
    /// It picks a few of a directory's entries by name when it has this truth, and leaves the rest otherwise.
    Picks(bool),
    /// It tells files from directories, and all the entries of one kind are as good as all.
    Kind,
}

/// A function of the code's own, and the scope in which it was defined.
#[derive(Clone, Debug)]
pub(super) struct Closure {
    pub definition: Rc<Function>,
    pub scope: ScopeId,
    pub on_disk: bool,
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.definition, &other.definition) && self.scope == other.scope
    }
}

impl Value {
    pub const EXIT_STATUS: Self = Self::Test(Test::Succeeded(false));

    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into().into())
    }

    /// `pathlib` drops a leading `./`.
    pub fn path(path: &str) -> Self {
        Self::Path(
            path.strip_prefix("./")
                .filter(|rest| !rest.is_empty() && !rest.starts_with('/'))
                .unwrap_or(path)
                .into(),
        )
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect()).bounded()
    }

    pub fn dict(pairs: impl IntoIterator<Item = (Self, Self)>) -> Self {
        Self::Dict(pairs.into_iter().flat_map(<[Self; 2]>::from).collect()).bounded()
    }

    pub fn bound(callee: Self, arguments: Arguments) -> Self {
        Self::Bound(Rc::new((callee, arguments))).bounded()
    }

    /// The items of a [`text::sequence`].
    pub fn numbers(sequence: &[String]) -> Vec<Self> {
        sequence.iter().map(|item| item.parse().map_or_else(|_| Self::text(item), Self::Number)).collect()
    }

    /// One of a few `values`. [`super::Python::either`] is for when they may be many.
    pub fn any(values: impl IntoIterator<Item = Self>) -> Self {
        let mut distinct = Vec::new();
        for value in values {
            distinct = union(distinct, value.alternatives().iter().cloned());
        }
        if distinct.len() > 1 { Self::Either(distinct.into()) } else { distinct.pop().unwrap_or_default() }
    }

    pub fn bounded(self) -> Self {
        if self.fits(&mut { HEAVIEST }, DEEPEST) { self } else { Self::Unknown }
    }

    fn fits(&self, allowance: &mut usize, depth: usize) -> bool {
        let mut all_fit = |items: &mut dyn Iterator<Item = &Self>| {
            depth > 0
                && items.fold(true, |fits, item| {
                    *allowance = allowance.saturating_sub(1);
                    fits && *allowance > 0 && item.fits(allowance, depth - 1)
                })
        };
        match self {
            Self::List(items) | Self::Dict(items) | Self::Either(items) => all_fit(&mut items.iter()),
            Self::Bound(bound) => all_fit(&mut bound.1.values().chain([&bound.0])),
            _ => true,
        }
    }

    pub fn alternatives(&self) -> &[Self] {
        if let Self::Either(values) = self { values } else { std::slice::from_ref(self) }
    }

    /// The values directly inside it, if it holds any.
    pub fn items_or_itself(&self) -> &[Self] {
        if let Self::List(items) | Self::Dict(items) = self { items } else { self.alternatives() }
    }

    /// What `str` would give.
    pub fn string(&self) -> String {
        match self {
            Self::Text(text) | Self::Path(text) | Self::File(text, _) => text.to_string(),
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                (*number as i64).to_string()
            }
            Self::Number(number) => number.to_string(),
            Self::Bool(_) | Self::None | Self::Test(_) => Mark::Name.into(),
            _ => text::unknown(),
        }
    }

    /// About the work of copying it.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Path(text) => text.len(),
            Self::List(items) | Self::Dict(items) => items.len() * 8,
            _ => 3,
        }
    }

    pub fn known_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { text::is_known(text).then_some(text) } else { None }
    }

    pub fn is_all_cores(&self) -> bool {
        matches!(self, Self::Text(text) if text::is_all_cores(text))
    }

    pub fn integer(&self) -> Option<i64> {
        if let Self::Number(number) = self { (number.fract() == 0.0).then_some(*number as i64) } else { None }
    }

    /// A list may have been changed where we did not look, so its truth is never known.
    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Bool(truth) => Some(*truth),
            Self::Number(number) => Some(*number != 0.0),
            Self::Text(text) if text::is_known(text) => Some(!text.is_empty()),
            Self::Path(_) | Self::Function(_) => Some(true),
            Self::Either(values) => {
                values[0].truth().filter(|&first| values.iter().all(|value| value.truth() == Some(first)))
            }
            _ => None,
        }
    }

    /// What a loop over this would go through. Of several lists, the longest.
    pub fn items(&self) -> Vec<Self> {
        match self {
            Self::List(items) => items.to_vec(),
            Self::Dict(pairs) => pairs.iter().step_by(2).cloned().collect(),
            Self::Either(values) => values.iter().map(Self::items).max_by_key(Vec::len).unwrap_or_default(),
            _ => vec![Self::Unknown],
        }
    }

    /// Whether it stands for the entries of a listing, or is a tuple that holds them.
    pub fn is_listed(&self) -> bool {
        match self {
            Self::Text(text) | Self::Path(text) => !text.is_ascii() && text.has_wildcard(),
            Self::List(items) | Self::Either(items) => items.iter().take(8).any(Self::is_listed),
            _ => false,
        }
    }

    pub fn has_unknown_root(&self) -> bool {
        let (Self::Text(path) | Self::Path(path) | Self::File(path, _)) = self else { return false };
        path.begins_with(Mark::Unknown) && !path.contains([' ', '\n', ';'])
    }

    /// The same with `change` made to all the text in it that is not fully known.
    pub fn rewritten(&self, change: &impl Fn(&str) -> String) -> Self {
        match self {
            Self::Text(text) if !text::is_known(text) => Self::Text(change(text).into()),
            Self::Path(text) if !text::is_known(text) => Self::Path(change(text).into()),
            // An empty list stays the same list, since it may have been filled under another name.
            Self::List(items) if !items.is_empty() => {
                Self::List(items.iter().map(|item| item.rewritten(change)).collect())
            }
            Self::Either(values) => Self::any(values.iter().map(|value| value.rewritten(change))),
            other => other.clone(),
        }
    }

    /// The keys and values of a dictionary, or of a list of pairs.
    pub fn pairs(&self) -> Vec<(Self, Self)> {
        let pair =
            |items: &[Self]| if let [key, value] = items { Some((key.clone(), value.clone())) } else { None };
        match self {
            Self::Dict(items) => items.chunks(2).filter_map(pair).collect(),
            Self::List(rows) => rows.iter().filter_map(|row| pair(&row.items())).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether both are one list or dictionary, and not merely equal.
    pub fn is_same_container(&self, other: &Self) -> bool {
        matches!((self, other), (Self::List(a), Self::List(b)) | (Self::Dict(a), Self::Dict(b)) if Rc::ptr_eq(a, b))
    }

    pub fn entry(&self, key: &Self) -> Option<Self> {
        let Self::Dict(pairs) = self else { return None };
        pairs.chunks(2).rfind(|pair| pair[0] == *key).and_then(|pair| pair.get(1).cloned())
    }
}

impl engine::Value for Value {
    fn unknown() -> Self {
        Self::Unknown
    }

    fn to_text(&self) -> Option<String> {
        matches!(self, Self::Text(_) | Self::Path(_) | Self::Number(_)).then(|| self.string())
    }

    fn with_text(&self, text: &str) -> Self {
        match self {
            Self::Path(_) => Self::Path(text.into()),
            Self::Number(_) => text.parse().map_or_else(|_| Self::text(text), Self::Number),
            _ => Self::text(text),
        }
    }
}

impl Item for Value {
    fn count(&self) -> Option<u64> {
        match self {
            Self::Unknown => None,
            Self::Text(text) | Self::Path(text) => text::count(text),
            // A tuple from `enumerate` or `zip` stands for as many as its last item does.
            Self::List(items) => {
                items.last().filter(|last| **last != Self::Unknown).map_or(Some(1), Item::count)
            }
            Self::Either(values) => values.iter().all(|value| value.count() == Some(1)).then_some(1),
            _ => Some(1),
        }
    }

    fn is_number(&self) -> bool {
        matches!(self, Self::Number(_)) || matches!(self, Self::Text(text) if text.begins_with(Mark::Many))
    }

    fn word(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Path(text) => Some(text),
            Self::List(items) => items.last()?.word(),
            _ => None,
        }
    }

    fn as_match(&self, place: usize, word: String) -> Self {
        match self {
            Self::Path(_) => Self::Path(word.into()),
            Self::List(items) => Self::list(items.iter().enumerate().map(|(at, item)| match item {
                _ if at + 1 == items.len() => item.as_match(place, word.clone()),
                // What `enumerate` could not count.
                Self::Text(index) if index.is_bare(Mark::Name) => Self::Number(place as f64),
                other => other.clone(),
            })),
            _ => Self::text(word),
        }
    }

    fn is_each_core(&self) -> bool {
        self.is_all_cores()
    }

    fn unrolled(items: &[Self]) -> Option<Vec<Self>> {
        let is_run =
            matches!(items, [Self::Number(_), Self::Text(_), Self::Number(_)]) && items[1].is_number();
        is_run.then(|| Self::numbers(&text::unrolled(&Vec::from_iter(items.iter().map(Self::string)))))
    }
}

/// The arguments of one call.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Name, Value)>,
}

impl Arguments {
    pub fn of(positional: impl IntoIterator<Item = Value>) -> Self {
        Self { positional: positional.into_iter().collect(), named: Vec::new() }
    }

    pub fn named(named: Vec<(Name, Value)>) -> Self {
        Self { positional: Vec::new(), named }
    }

    /// All but the first.
    pub fn rest(&self) -> Self {
        Self { positional: self.positional.iter().skip(1).cloned().collect(), named: self.named.clone() }
    }

    /// These, followed by `more`.
    pub fn and(&self, more: &Self) -> Self {
        Self {
            positional: [&self.positional[..], &more.positional].concat(),
            named: [&more.named[..], &self.named].concat(),
        }
    }

    /// These with the entries of each dictionary among them as keywords.
    pub fn with_pairs_named(&self) -> Self {
        let pairs =
            self.positional.iter().flat_map(Value::pairs).map(|(key, value)| (key.string().into(), value));
        Self { positional: Vec::new(), named: self.named.iter().cloned().chain(pairs).collect() }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    /// The argument at `index`, or under one of the `names`, which blanks or bars separate.
    pub fn get(&self, index: usize, names: &str) -> Option<&Value> {
        self.positional.get(index).or_else(|| self.keyword(names))
    }

    pub fn keyword(&self, names: &str) -> Option<&Value> {
        let is_named =
            |name: &str| strings::find_word(names, name, |byte| matches!(byte, b' ' | b'|')).is_some();
        self.named.iter().find(|(name, _)| is_named(name)).map(|(_, value)| value)
    }

    pub fn string(&self, index: usize, names: &str) -> Option<String> {
        self.get(index, names).filter(|value| **value != Value::None).map(Value::string)
    }

    pub fn named_string(&self, names: &str) -> Option<String> {
        self.string(usize::MAX, names)
    }

    pub fn is_set(&self, names: &str) -> bool {
        self.keyword(names).is_some_and(|value| value.truth() != Some(false))
    }

    /// One set of arguments for each combination of the values that they may have.
    pub fn alternatives(&self, most: usize) -> Vec<Self> {
        let chosen = |choice: Vec<usize>| {
            let mut values = self.values().zip(choice).map(|(value, at)| value.alternatives()[at].clone());
            let positional = values.by_ref().take(self.positional.len()).collect();
            Self { positional, named: self.named.iter().map(|(name, _)| name.clone()).zip(values).collect() }
        };
        let counts = self.values().map(|value| value.alternatives().len());
        engine::combinations(counts, most).into_iter().map(chosen).collect()
    }
}
