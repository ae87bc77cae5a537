//! The names that a submit description sets, and the `$(name)` references to them.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::expression;
use crate::analysis::programs::Invocation;
use crate::model::job::Set;
use crate::model::strings;
use crate::model::text::{self, Mark};

/// What HTCondor itself defines, with values that cannot be known beforehand.
const PREDEFINED: &str = "cluster clusterid jobid node submit_time submit_file year month day hostname \
    full_hostname opsys arch username dagmanjobid";
/// References that are followed for one value. Macros may refer to one another without end.
const MOST_REFERENCES: usize = 200;
const LONGEST_VALUE: usize = 64 << 10;

/// Values are kept as written, since a reference means what its name holds when a job is queued.
#[derive(Clone, Default)]
pub(super) struct Macros(BTreeMap<String, Set<String>>);

/// Names have no case, and `+Name` is `MY.Name`.
fn key(name: &str) -> String {
    let name = name.trim().to_ascii_lowercase();
    name.strip_prefix('+').map_or(name.clone(), |attribute| format!("my.{attribute}"))
}

impl Macros {
    /// Only a reference to the name itself is replaced at once.
    pub fn assign(&mut self, name: &str, value: &str, origin: &Rc<str>) {
        let (name, value) = (key(name), value.trim());
        let (reference, earlier) = (format!("$({name})"), self.0.get(&name).map_or("", |set| &set.value));
        let (mut whole, mut done) = (String::new(), 0);
        for (at, _) in value.to_ascii_lowercase().match_indices(&reference) {
            whole += &value[done..at];
            whole +=
                if whole.len() + earlier.len() <= LONGEST_VALUE { earlier } else { Mark::Unknown.as_str() };
            done = at + reference.len();
        }
        self.0.insert(name, Set { value: whole + &value[done..], origin: Rc::clone(origin) });
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.0.get(&key(name)).is_some_and(|set| !set.value.is_empty())
    }

    /// The first of the blank-separated `names` that has a value.
    pub fn first(&self, call: &mut Invocation<'_, '_>, names: &str) -> Option<Set<String>> {
        names.split(' ').find_map(|name| {
            let set = self.0.get(name)?;
            let value = self.expand(call, &set.value).trim().to_owned();
            (!value.is_empty()).then(|| Set { value, origin: Rc::clone(&set.origin) })
        })
    }

    pub fn value(&self, call: &mut Invocation<'_, '_>, names: &str) -> String {
        self.first(call, names).map(|set| set.value).unwrap_or_default()
    }

    pub fn expand(&self, call: &mut Invocation<'_, '_>, written: &str) -> String {
        let mut expansion = Expansion { macros: self, call, references: 0 };
        let expanded = expansion.text(written);
        let cost = expansion.references + expanded.len() / 64;
        call.analysis.spend(cost);
        expanded
    }
}

struct Expansion<'e, 'i, 'a> {
    macros: &'e Macros,
    call: &'e Invocation<'i, 'a>,
    references: usize,
}

impl Expansion<'_, '_, '_> {
    fn text(&mut self, written: &str) -> String {
        let (mut expanded, mut rest) = (String::new(), written);
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            let length =
                after.bytes().take(16).take_while(|b| b.is_ascii_alphabetic() || b"_$".contains(b)).count();
            let (function, tail) = after.split_at(length);
            let Some((inside, later)) = parenthesised(tail) else {
                expanded.push('$');
                rest = after;
                continue;
            };
            self.references += 1;
            if self.references > MOST_REFERENCES || expanded.len() > LONGEST_VALUE {
                return expanded + &text::unknown();
            }
            let inside = self.text(inside);
            expanded += &self.reference(function, &inside).unwrap_or_else(text::unknown);
            rest = later;
        }
        expanded + rest
    }

    /// What `$FUNCTION(inside)` stands for.
    fn reference(&mut self, function: &str, inside: &str) -> Option<String> {
        let (name, default) = inside.split_once(':').unwrap_or((inside, ""));
        match function {
            "" if name.eq_ignore_ascii_case("dollar") => Some("$".to_owned()),
            "" => Some(self.named(name)?.unwrap_or_else(|| default.to_owned())),
            "ENV" => match self.call.analysis.exported(self.call.process, name) {
                None if default.is_empty() => Some(text::unset(name)),
                value => value.or(Some(default.to_owned())),
            },
            "INT" => {
                let (name, format) = inside.split_once(',').unwrap_or((inside, "%d"));
                let number = expression::evaluate(&self.named(name)?.unwrap_or_else(|| name.to_owned()))?;
                let width = format.trim().strip_prefix('%')?.strip_suffix('d')?.parse::<u8>().unwrap_or(0);
                Some(format!("{:01$}", number as i64, usize::from(width)))
            }
            _ => {
                file_parts(function.strip_prefix('F')?, &self.named(name)?.unwrap_or_else(|| name.to_owned()))
            }
        }
    }

    /// The inner `None` is a name that has no value.
    fn named(&mut self, name: &str) -> Option<Option<String>> {
        let name = key(name);
        match self.macros.0.get(&name) {
            Some(set) => Some(Some(self.text(&set.value)).filter(|value| !value.is_empty())),
            None if strings::is_among(PREDEFINED, &name) => Some(Some(Mark::Fresh.into())),
            None => text::is_known(&name).then_some(None),
        }
    }
}

/// What stands in the parentheses that `written` starts with, and what follows them.
fn parenthesised(written: &str) -> Option<(&str, &str)> {
    const LONGEST_REFERENCE: usize = 512;
    let (inside, mut depth) = (written.strip_prefix('(')?, 1);
    let end = inside.bytes().take(LONGEST_REFERENCE).position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    })?;
    Some((&inside[..end], &inside[end + 1..]))
}

/// `$Fpnx(name)`: the directory, the stem and the extension of a path, as the letters ask.
fn file_parts(letters: &str, file: &str) -> Option<String> {
    let (directory, base) = file.split_at(file.rfind('/').map_or(0, |slash| slash + 1));
    let (stem, extension) = base.split_at(base.rfind('.').unwrap_or(base.len()));
    let parts = [('p', directory), ('n', stem), ('x', extension)];
    let is_understood = !letters.is_empty() && letters.chars().all(|letter| "pnx".contains(letter));
    is_understood.then(|| {
        parts.iter().filter(|(letter, _)| letters.contains(*letter)).map(|(_, part)| *part).collect()
    })
}
