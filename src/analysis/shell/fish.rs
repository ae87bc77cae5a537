//! The builtins with which fish does what other shells do in their syntax: `set`, `count`, `string` and the rest.

use super::Shell;
use super::parameter::length;
use super::state::{Outcome, State};
use super::syntax::Part;
use crate::analysis::engine::Values;
use crate::analysis::programs::{Options, directory_of};
use crate::model::text::{self, Mark, PartlyKnown};

pub(super) const BUILTINS: &str = "set math count contains string status";

impl Shell<'_, '_> {
    pub(super) fn fish_builtin(&mut self, name: &str, arguments: &[String], mut state: State) -> Outcome {
        let lines = match name {
            "set" => return self.set_list(arguments, state),
            "contains" => return Outcome::of(state, contains(arguments)),
            "math" => self.calculate(&[Part::Quoted(arguments.join(" "))], &mut state),
            "count" if self.stdin.is_none() => Values::only(length(arguments, true)),
            "status" => Values::only(self.status(arguments, &state).unwrap_or_else(text::unknown)),
            "string" => Values::only(self.string(arguments).unwrap_or_else(text::unknown)),
            _ => Values::default(),
        };
        self.print(&mut state, &lines.map(|lines| lines + "\n"));
        Outcome::of(state, (name == "math").then_some(true))
    }

    fn status(&self, arguments: &[String], state: &State) -> Option<String> {
        let script = self.analysis.scalar(&state.process.variables, "BASH_SOURCE")?;
        match arguments.first()?.trim_start_matches('-').trim_start_matches("current-") {
            "f" | "filename" => Some(script),
            "dirname" => Some(directory_of(&script)),
            _ => None,
        }
    }

    /// The lines that `string` prints, where it is given known text and no options.
    fn string(&mut self, arguments: &[String]) -> Option<String> {
        let (action, words) = arguments.split_first()?;
        if words.iter().any(|word| !text::is_known(word) || (word.starts_with('-') && word.len() > 1)) {
            return None;
        }
        let longest = words.iter().map(String::len).max()?;
        if !self.analysis.afford((longest + 1).saturating_mul(words.len())) {
            return None;
        }
        let each = |texts: &[String], change: &dyn Fn(&str) -> String| {
            (!texts.is_empty()).then(|| Vec::from_iter(texts.iter().map(|text| change(text))).join("\n"))
        };
        match (action.as_str(), words) {
            ("replace", [from, to, texts @ ..]) => each(texts, &|text| text.replacen(from, to, 1)),
            ("split", [at, texts @ ..]) if !at.is_empty() => each(texts, &|text| text.replace(at, "\n")),
            ("join", [with, texts @ ..]) if !texts.is_empty() => Some(texts.join(with)),
            ("upper", texts) => each(texts, &str::to_uppercase),
            ("lower", texts) => each(texts, &str::to_lowercase),
            ("trim", texts) => each(texts, &|text| text.trim().to_owned()),
            _ => None,
        }
    }

    fn set_list(&mut self, arguments: &[String], mut state: State) -> Outcome {
        const SPEC: &str = "-a|--append -p|--prepend -e|--erase -q|--query -x|--export -l|--local \
                            -g|--global -U|--universal";
        let options = Options::leading(SPEC, arguments);
        let Some((target, given)) = options.rest.split_first() else { return Outcome::ok(state) };
        let name = target.split_at_either('[', Mark::Class).next().unwrap_or_default();
        let mut after = target[name.len()..].chars();
        let index = after.next().map(|_| self.evaluate(after.as_str().trim_end_matches(']'), &mut state));
        let name = if name == "argv" { "@" } else { name };
        if options.has("-q") {
            let is_set = self.is_set(name, index.unwrap_or(Some(1)), &state);
            return Outcome::of(state, is_set);
        }
        let is_new = state.process.variables.get(name).is_none() && !options.has("-g -U -x");
        if options.has("-l") || is_new {
            self.make_local("local", "", name, &state);
        }
        let arrays = self.own_arrays(name, &state).map(|earlier| match index {
            Some(index) => replaced(earlier, index, given),
            None if options.has("-a") => [&earlier, given].concat(),
            None if options.has("-p") => [given, &earlier].concat(),
            None => given.to_vec(),
        });
        self.store(name, arrays, &mut state);
        if options.has("-x") {
            state.variables().set_exported(name, true);
        }
        Outcome::ok(state)
    }

    /// An erased variable looks like an empty list, so only one with elements is sure to be set.
    fn is_set(&mut self, name: &str, index: Option<i64>, state: &State) -> Option<bool> {
        let [only] = &self.named(name, state)[..] else { return None };
        let count = text::total(only.iter().map(|item| text::count(item)))?;
        let is_there = index?.unsigned_abs() <= count;
        (is_there || count > 0).then_some(is_there)
    }
}

/// `list` with `given` in place of the element at `index`, which is counted from one.
fn replaced(mut list: Vec<String>, index: Option<i64>, given: &[String]) -> Vec<String> {
    let position = index.map(|index| if index < 0 { index + list.len() as i64 } else { index - 1 });
    match position.and_then(|position| usize::try_from(position).ok()).filter(|at| *at < list.len()) {
        Some(at) => drop(list.splice(at..=at, given.iter().cloned())),
        None => list.extend_from_slice(given),
    }
    list
}

fn contains(arguments: &[String]) -> Option<bool> {
    let (wanted, list) = Options::leading("", arguments).rest.split_first()?;
    arguments.iter().all(|word| text::is_known(word)).then(|| list.contains(wanted))
}
