//! The values that one thing may have, and what is kept of them when there are too many.
//!
//! Too many values are summed up by what they share: `runs/a1` and `runs/b2` become `runs/<name>`. Only values
//! of the same shape are joined, and a name that the policy singles out is part of the shape. So the summary
//! is guarded exactly where one of the values was.

use std::collections::{BTreeMap, BTreeSet};

use super::{Analysis, cost};
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::wildcard;

/// How many values one thing may have before they are summed up.
pub const MOST_VALUES: usize = 32;
/// How many shapes are kept. The shortest are the likeliest to name a guarded directory.
const MOST_SHAPES: usize = 64;
/// Stands between the elements of a list while it is summed up as one text.
pub const ELEMENT_END: char = '\u{1F}';

/// Something of which several can be summed up.
pub trait Value: Clone + PartialEq {
    fn unknown() -> Self;
    /// Its text, if it is text.
    fn to_text(&self) -> Option<String>;
    /// A value of the same kind with other text.
    fn with_text(&self, text: &str) -> Self;
}

/// The distinct values that something may have. There is always at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OneOf<T>(Vec<T>);

/// Each value that a piece of text may have.
pub type Values = OneOf<String>;

impl<T> OneOf<T> {
    pub fn only(value: T) -> Self {
        Self(vec![value])
    }

    pub fn first(&self) -> &T {
        &self.0[0]
    }

    pub fn as_only_mut(&mut self) -> Option<&mut T> {
        if let [only] = &mut self.0[..] { Some(only) } else { None }
    }

    pub fn map<U: PartialEq>(self, change: impl FnMut(T) -> U) -> OneOf<U> {
        OneOf(union(Vec::with_capacity(self.len()), self.0.into_iter().map(change)))
    }
}

impl<T: Value> OneOf<T> {
    /// The value if there is only one, and otherwise an unknown.
    pub fn certain(mut self) -> T {
        if self.len() == 1 { self.0.remove(0) } else { T::unknown() }
    }
}

impl<T: Value> Default for OneOf<T> {
    fn default() -> Self {
        Self::only(T::unknown())
    }
}

/// Of no values at all, nothing is known.
impl<T: Value> FromIterator<T> for OneOf<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = union(Vec::new(), values);
        if values.is_empty() { Self::default() } else { Self(values) }
    }
}

impl<T> IntoIterator for OneOf<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<T> std::ops::Deref for OneOf<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

pub fn union<T: PartialEq>(mut values: Vec<T>, more: impl IntoIterator<Item = T>) -> Vec<T> {
    for value in more {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

/// The ways to choose one of so many alternatives for each place. Past `most`, each alternative is still chosen once.
pub fn combinations(counts: impl IntoIterator<Item = usize>, most: usize) -> Vec<Vec<usize>> {
    counts.into_iter().fold(vec![Vec::new()], |mut all, count| {
        if all.len() * count <= most && count > 1 {
            all = all.into_iter().flat_map(|earlier| std::iter::repeat_n(earlier, count)).collect();
        } else if all.len() < count {
            all = all.into_iter().cycle().take(count).collect();
        }
        all.iter_mut().enumerate().for_each(|(at, chosen)| chosen.push(at % count));
        all
    })
}

impl Value for String {
    fn unknown() -> Self {
        text::unknown()
    }

    fn to_text(&self) -> Option<String> {
        Some(self.clone())
    }

    fn with_text(&self, text: &str) -> Self {
        text.to_owned()
    }
}

impl Value for Vec<String> {
    fn unknown() -> Self {
        vec![text::unknown()]
    }

    fn to_text(&self) -> Option<String> {
        Some(self.iter().flat_map(|element| element.chars().chain([ELEMENT_END])).collect())
    }

    fn with_text(&self, text: &str) -> Self {
        text.split_terminator(ELEMENT_END).map(str::to_owned).collect()
    }
}

pub(super) struct GuardedNames {
    literal: BTreeSet<String>,
    globs: Vec<Glob>,
}

struct Glob {
    pattern: glob::Pattern,
    /// Text that every match holds, which is far quicker to look for.
    piece: String,
}

/// Values of one shape.
struct Group<T> {
    example: T,
    /// What they share, and the one with the largest number in it. Both are absent for what is not text.
    texts: Option<(String, String)>,
}

impl Analysis<'_> {
    /// `values` as they are if they are few, and otherwise summed up.
    pub fn one_of<T: Value>(&mut self, values: impl IntoIterator<Item = T>) -> OneOf<T> {
        let mut values: Vec<T> = values.into_iter().collect();
        if (2..=4 * MOST_VALUES).contains(&values.len()) {
            self.spend(values.len().pow(2) / 4);
            values = union(Vec::new(), values);
        }
        match values.len() {
            0 => OneOf::default(),
            count if count <= self.most_values() => OneOf(values),
            _ => self.summary(values, true),
        }
    }

    /// One value for each shape among `values`, however few they are.
    pub fn summed_up<T: Value>(&mut self, values: Vec<T>) -> OneOf<T> {
        if values.len() == 1 { OneOf(values) } else { self.summary(values, self.is_counting()) }
    }

    /// With `keeps_largest`, the largest number stays beside its summary, since a limit may be exceeded.
    fn summary<T: Value>(&mut self, values: Vec<T>, keeps_largest: bool) -> OneOf<T> {
        let (mut groups, mut by_shape) = (Vec::<Group<T>>::new(), BTreeMap::new());
        for value in values {
            let Some(text) = value.to_text() else {
                if groups.len() < MOST_SHAPES {
                    groups.push(Group { example: value, texts: None });
                }
                continue;
            };
            if !self.spend(cost::WORD + text.len() / 2) {
                return OneOf::default();
            }
            let at = *by_shape.entry(self.shape(&text)).or_insert(groups.len());
            match groups.get_mut(at).and_then(|group| group.texts.as_mut()) {
                Some((shared, largest)) => {
                    *shared = shared_text(shared, &text);
                    if numbers(&text).gt(numbers(largest)) {
                        *largest = text;
                    }
                }
                None => groups.push(Group { example: value, texts: Some((text.clone(), text)) }),
            }
        }
        let is_cut = groups.len() >= MOST_SHAPES;
        if is_cut {
            groups.sort_by_key(|group| group.texts.as_ref().map_or(0, |(shared, _)| shared.len()));
            groups.truncate(MOST_SHAPES - 1);
        }
        let mut kept = Vec::new();
        for Group { example, texts } in groups {
            let Some((shared, largest)) = texts else {
                kept.push(example);
                continue;
            };
            kept.push(example.with_text(&shared));
            if keeps_largest && is_amount(&largest) {
                kept.push(example.with_text(&largest));
            }
        }
        kept.into_iter().chain(is_cut.then(T::unknown)).collect()
    }

    /// `text` with each name that nothing singles out replaced by the same placeholder.
    fn shape(&self, text: &str) -> String {
        let guarded = self.guarded_names.get_or_init(|| {
            let names = (self.setting.guarded_names)()
                .into_iter()
                .filter(|name| name.contains(char::is_alphanumeric));
            let (globs, literal): (Vec<_>, Vec<_>) = names.partition(|name| name.contains(['*', '?', '[']));
            let globs = globs.iter().filter_map(|glob| Glob::new(glob)).collect();
            GuardedNames { literal: literal.into_iter().collect(), globs }
        });
        let mut shape = String::new();
        for (name, separator) in names(text) {
            let is_plain = name.contains(char::is_alphanumeric) || name.holds_any([Mark::Name, Mark::Many]);
            let is_code = [".sh", ".py"].iter().any(|ending| name.ends_with(ending)) && text::is_known(name);
            if !is_plain
                || is_code
                || name.starts_with('-')
                || text::is_deep(name)
                || guarded.literal.contains(name)
            {
                shape += name;
            } else {
                shape += guarded
                    .globs
                    .iter()
                    .find(|glob| name.contains(&glob.piece) && glob.pattern.matches(name))
                    .map_or("_", |glob| glob.pattern.as_str());
            }
            shape += separator;
        }
        shape
    }
}

impl Glob {
    fn new(glob: &str) -> Option<Self> {
        let before_classes = glob.split('[').next()?;
        let piece = before_classes.split(['*', '?']).max_by_key(|piece| piece.len())?.to_owned();
        Some(Self { pattern: wildcard::compile(&text::activate(glob))?, piece })
    }
}

/// The names in `text`, each with the separator after it.
fn names(text: &str) -> impl Iterator<Item = (&str, &str)> {
    const SEPARATORS: [char; 8] = ['/', ' ', '\t', '\n', ',', '=', ELEMENT_END, text::reserved(0)];
    text.split_inclusive(SEPARATORS)
        .map(|piece| piece.split_at(piece.strip_suffix(SEPARATORS).unwrap_or(piece).len()))
}

/// What two texts of one shape share.
fn shared_text(ours: &str, theirs: &str) -> String {
    let mut shared = String::with_capacity(ours.len());
    for ((our, separator), (their, _)) in names(ours).zip(names(theirs)) {
        if our == their {
            shared += our;
        } else {
            // Digits that happen to agree are no part of a name, and a mark must not lose half of its label.
            let is_loose = |c: char| c.is_ascii_digit() || !text::is_literal(c);
            let length = |same: &mut dyn Iterator<Item = (char, char)>| {
                same.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum::<usize>()
            };
            let start = length(&mut our.chars().zip(their.chars()));
            let end = length(&mut our[start..].chars().rev().zip(their[start..].chars().rev()));
            shared += our[..start].trim_end_matches(is_loose);
            shared += Mark::Name.as_str();
            shared += our[our.len() - end..].trim_start_matches(is_loose);
        }
        shared += separator;
    }
    shared
}

fn numbers(text: &str) -> impl Iterator<Item = u64> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}

/// Whether `text` may be a count, a size or a time.
fn is_amount(text: &str) -> bool {
    let text = text.trim_end_matches(ELEMENT_END);
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || ":-KMGT".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_keep_what_they_share() {
        assert_eq!(text::show(&shared_text("runs/a-1.log x", "runs/b-21.log x")), "runs/<name>.log x");
        assert_eq!(text::show(&shared_text("/tmp/run10", "/tmp/run11")), "/tmp/run<name>");
    }
}
