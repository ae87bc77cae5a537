//! Assignments, and the builtins that declare or read variables.

use super::state::{Functions, Outcome, State};
use super::syntax::{Assigned, Assignment, Part, Word};
use super::{Dialect, Shell, expand};
use crate::analysis::engine::{Interpreter, OneOf, Values, Variable, cost};
use crate::analysis::programs::Options;
use crate::model::text::{self, Mark};
use crate::model::{secrets, strings};

/// An index past this is taken as a key, so that no assignment can ask for a huge array.
const LAST_INDEX: usize = 4096;

/// What a zsh variable is, if it is no scalar. Its elements do not tell, when it has only one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Array,
    Table,
}

/// The variable that holds another one's [`Kind`].
fn kind_holder(name: &str) -> String {
    format!("{name}()")
}

impl Shell<'_, '_> {
    pub(super) fn kind_of(&self, name: &str, state: &State) -> Option<Kind> {
        if self.dialect != Dialect::Zsh {
            return None;
        }
        let held = state.process.variables.get(&kind_holder(name))?;
        let is_table = held.values.iter().flatten().any(|letter| **letter == ["A"]);
        Some(if is_table { Kind::Table } else { Kind::Array })
    }

    fn note_kind(&self, name: &str, kind: Kind, state: &mut State) {
        if self.dialect == Dialect::Zsh && self.kind_of(name, state) != Some(Kind::Table) {
            state.variables().set(&kind_holder(name), if kind == Kind::Table { "A" } else { "a" });
        }
    }

    pub(super) fn assign(&mut self, assignment: &Assignment, state: &mut State) {
        let name = &assignment.name;
        match (&assignment.value, &assignment.index) {
            (Assigned::Array(words), _) => {
                let mut arrays = self.array(name, words, state);
                if assignment.append {
                    let earlier = self.own_arrays(name, state);
                    arrays = self.pairs(earlier, arrays, |_, old, new| [&old[..], new].concat());
                }
                self.store(name, arrays, state);
                self.note_kind(name, Kind::Array, state);
            }
            (Assigned::Scalar(word), None) if assignment.append && self.kind_of(name, state).is_some() => {
                let (earlier, values) = (self.own_arrays(name, state), self.text(word, state));
                let arrays =
                    self.pairs(earlier, values, |_, old, new| [&old[..], std::slice::from_ref(new)].concat());
                self.store(name, arrays, state);
            }
            (Assigned::Scalar(word), None) => {
                let mut values = self.parts(word, expand::Mode::Assigned, state);
                if assignment.append {
                    values = self.appended(name, 0, &values, state);
                }
                let is_array =
                    |variable: &Variable| variable.values.iter().flatten().any(|array| array.len() > 1);
                match state.process.variables.get(name).is_some_and(is_array) && !self.dialect.has_lists() {
                    true => self.assign_element(name, "0", values, state),
                    false => self.bind(name, values, state),
                }
            }
            (Assigned::Scalar(word), Some(index)) => {
                let mut values = self.text(word, state);
                let key = self.text(index, state).first().clone();
                let key = key.parse().map_or(key, |position| self.counted_from_zero(position).to_string());
                if let Ok(position) = key.parse::<usize>()
                    && assignment.append
                {
                    values = self.appended(name, position, &values, state);
                }
                self.assign_element(name, &key, values, state);
            }
        }
    }

    /// What `+=` makes of the element at `position`.
    fn appended(&mut self, name: &str, position: usize, values: &Values, state: &State) -> Values {
        let arrays = self.own_arrays(name, state);
        let earlier = arrays.iter().map(|array| array.get(position).cloned().unwrap_or_default());
        self.concatenate(earlier.collect(), values)
    }

    /// Sets a variable to one out of `values`. A secret from a file is never held.
    pub(super) fn bind(&mut self, name: &str, values: Values, state: &mut State) {
        let held = values.map(|mut value| {
            if secrets::is_secret(name, &value) {
                self.analysis.report.secrets.note(name, &value);
                if self.analysis.frame.on_disk {
                    value = text::named(name);
                }
            }
            Some([value].into())
        });
        state.variables().set_values(name, held);
        if self.kind_of(name, state).is_some() {
            state.variables().restore(&kind_holder(name), None);
        }
        if state.allexport {
            state.variables().set_exported(name, true);
        }
    }

    pub(super) fn store(&mut self, name: &str, arrays: OneOf<Vec<String>>, state: &mut State) {
        if secrets::is_secret_name(name) {
            arrays.iter().flatten().for_each(|item| self.analysis.report.secrets.note(name, item));
        }
        if self.analysis.spend(arrays.iter().flatten().map(|item| cost::of_text(item.len())).sum()) {
            state.variables().set_values(name, arrays.map(|array| Some(array.into())));
        }
    }

    /// A variable's values, to add to: one that is set nowhere starts empty.
    pub(super) fn own_arrays(&self, name: &str, state: &State) -> OneOf<Vec<String>> {
        let unset = [text::unset(name)];
        let arrays = self.analysis.arrays(&state.process.variables, name);
        arrays.map(|array| if *array == unset { Vec::new() } else { array.to_vec() })
    }

    /// Expands `(a b)` or `([key]=a)`. An element with a key is also a variable named `name[key]`.
    fn array(&mut self, name: &str, words: &[Word], state: &mut State) -> OneOf<Vec<String>> {
        let keyed = |word: &Word| {
            let closes = word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains("]=")));
            closes && matches!(word.first(), Some(Part::Bare(text)) if text.starts_with('['))
        };
        if !words.first().is_some_and(keyed) {
            let arrays = self.fields(words, state);
            if self.kind_of(name, state) != Some(Kind::Table) {
                return arrays;
            }
            // zsh also takes keys and values in turn.
            for pair in arrays.first().chunks_exact(2) {
                state.variables().set(&format!("{name}[{}]", pair[0]), pair[1].clone());
            }
            return arrays.map(|array| array.into_iter().skip(1).step_by(2).collect());
        }
        let mut elements = Vec::new();
        for word in words {
            let whole = self.text(word, state).first().clone();
            let (key, value) = whole.split_once("]=").unwrap_or(("", &whole));
            state.variables().set(&format!("{name}{key}]"), value.to_owned());
            elements.push(value.to_owned());
        }
        OneOf::only(elements)
    }

    pub(super) fn assign_element(&mut self, name: &str, key: &str, values: Values, state: &mut State) {
        let position = self.evaluate(key, state).and_then(|index| usize::try_from(index).ok());
        let mut position = position.filter(|&position| position <= LAST_INDEX);
        if position.is_none() {
            let keyed = format!("{name}[{key}]");
            let replaced = state
                .process
                .variables
                .get(&keyed)
                .and_then(|_| self.analysis.scalar(&state.process.variables, &keyed));
            let arrays = self.own_arrays(name, state);
            position = replaced.and_then(|old| arrays.first().iter().position(|item| *item == old));
            state.variables().set_values(&keyed, values.clone().map(|value| Some([value].into())));
        }
        let earlier = self.own_arrays(name, state);
        let arrays = self.pairs(earlier, values, |_, earlier, value| {
            let mut array = earlier.clone();
            match position.and_then(|position| array.get_mut(position)) {
                Some(element) => element.clone_from(value),
                None => array.push(value.clone()),
            }
            array
        });
        self.store(name, arrays, state);
    }

    pub(super) fn declare(&mut self, builtin: &str, words: &[Word], mut state: State) -> Outcome {
        // With no name, it lists the variables.
        if words.iter().all(|word| matches!(super::syntax::bare(word), Some("-p" | "-x"))) {
            return Outcome { fail: None, ..self.program(&[builtin.to_owned()], state) };
        }
        let mut flags = String::new();
        for word in words {
            if let [Part::Declaration(assignment)] = word.as_slice() {
                self.make_local(builtin, &flags, &assignment.name, &state);
                if flags.contains('A') {
                    self.note_kind(&assignment.name, Kind::Table, &mut state);
                }
                self.assign(assignment, &mut state);
                self.apply_flags(builtin, &flags, &assignment.name, &mut state);
                continue;
            }
            for field in self.fields(std::slice::from_ref(word), &mut state).concat() {
                let (name, value) =
                    field.split_once('=').map_or((&*field, None), |(name, value)| (name, Some(value)));
                if let Some(letters) = field.strip_prefix('-') {
                    flags += letters;
                } else if flags == "f" && builtin != "export" {
                    let definitions = state.functions.find(name).unwrap_or_default().0;
                    let printed = definitions
                        .iter()
                        .flatten()
                        .map(|function| format!("{name} () {}\n", function.source));
                    self.print(&mut state, &Values::only(printed.collect()));
                } else if flags.contains('f') {
                    let definitions = state.functions.find(name).unwrap_or_default().0.into_iter();
                    let sources = definitions.map(|function| Some([function?.source.to_string()].into()));
                    state.variables().set_values(&Functions::carrier(name), sources.collect());
                    state.variables().set_exported(&Functions::carrier(name), true);
                } else if strings::is_name(name) {
                    let local = self.make_local(builtin, &flags, name, &state);
                    match value {
                        Some(value) => self.bind(name, Values::only(value.to_owned()), &mut state),
                        None if local || flags.contains(['a', 'A']) => state.variables().unset(name),
                        None => {}
                    }
                    self.apply_flags(builtin, &flags, name, &mut state);
                } else if !text::is_known(name) {
                    state.process.has_unseen_variables = true;
                }
            }
        }
        Outcome::ok(state)
    }

    fn apply_flags(&mut self, builtin: &str, flags: &str, name: &str, state: &mut State) {
        if flags.contains(['a', 'A']) {
            self.note_kind(name, if flags.contains('A') { Kind::Table } else { Kind::Array }, state);
        }
        match (builtin == "export", flags.contains('n')) {
            (true, unexport) => state.variables().set_exported(name, !unexport),
            // A name reference holds what the other variable holds now.
            (false, true) => {
                let other = self
                    .analysis
                    .scalar(&state.process.variables, name)
                    .filter(|other| strings::is_name(other));
                let arrays = other.map(|other| self.named(&other, state)).unwrap_or_default();
                self.store(name, arrays, state);
            }
            (false, false) if flags.contains('x') => state.variables().set_exported(name, true),
            (false, false) => {}
        }
    }

    pub(super) fn make_local(&mut self, builtin: &str, flags: &str, name: &str, state: &State) -> bool {
        let scoped = !matches!(builtin, "export" | "readonly") && !flags.contains(['g', 'p']);
        if !scoped {
            return false;
        }
        let Some(hidden) = self.hidden.last_mut() else { return false };
        if !hidden.iter().any(|(own, _)| own == name) {
            hidden.push((name.to_owned(), state.process.variables.get(name).cloned()));
        }
        self.analysis.spend(hidden.len() / 8);
        true
    }

    /// The lines of standard input, for each text that it may hold.
    pub(super) fn input_lines(&mut self) -> OneOf<Vec<String>> {
        self.stdin.clone().unwrap_or_default().map(|text| {
            let text = self.analysis.words_in(&text);
            let lines: Vec<_> = text.split_terminator(['\n', '\0']).map(str::to_owned).collect();
            self.analysis.spend(lines.len() * cost::STEP);
            lines
        })
    }

    pub(super) fn read(&mut self, arguments: &[String], state: State) -> Outcome {
        let options = Options::leading("-a= -A= -d= -i= -n= -N= -p= -t= -u=", arguments);
        options.values("-t").for_each(|timeout| self.analysis.sleep(timeout.parse().ok()));
        let exact = !options.has("-n -N -u") && options.value("-d").is_none_or(str::is_empty);
        let inputs = if exact { self.input_lines() } else { OneOf::default() };
        if exact && self.stdin.is_some() {
            let rest = |lines: &Vec<String>| match lines.first().and_then(|line| text::count(line)) {
                Some(1) => lines[1..].iter().flat_map(|line| [line, "\n"]).collect(),
                _ => lines.join("\n"),
            };
            self.stdin = Some(inputs.iter().map(rest).collect());
        }
        self.each(inputs, state, |shell, lines, mut state| {
            let line = lines.first().map_or_else(String::new, |line| text::one_of(line));
            let line = if options.has("-r") { line } else { without_backslashes(&line) };
            let separators = shell.separators(&state);
            let is_separator = |c: char| separators.contains(c);
            let mut rest = line.trim_matches(|c: char| is_separator(c) && c.is_whitespace());
            if let Some(name) = options.value("-a -A") {
                let words = expand::fields_of(&expand::separated(rest, &separators)).collect();
                shell.store(name, OneOf::only(words), &mut state);
                shell.note_kind(name, Kind::Array, &mut state);
            } else if options.rest.is_empty() {
                shell.bind("REPLY", Values::only(line.clone()), &mut state);
            }
            for (index, name) in options.rest.iter().enumerate() {
                let unsplit = if text::is_known(rest) { "" } else { Mark::Unknown.as_str() };
                let split = if index + 1 < options.rest.len() { rest.split_once(is_separator) } else { None };
                let (word, after) = split.unwrap_or((rest, unsplit));
                shell.bind(name, Values::only(word.to_owned()), &mut state);
                rest = after.trim_start_matches(|c: char| is_separator(c) && c.is_whitespace());
            }
            Outcome::of(state, lines.is_empty().then_some(false))
        })
    }

    /// Takes the next option. Where the words may be several lists, it may find anything.
    pub(super) fn getopts(&mut self, arguments: &[String], mut state: State) -> Outcome {
        /// How many options have been taken, which `OPTIND` cannot tell inside a cluster.
        const TAKEN: &str = "OPTIND[taken]";
        let [letters, name, given @ ..] = arguments else { return Outcome::either(state) };
        let number =
            |name| self.analysis.scalar(&state.process.variables, name).map(|value| value.parse::<usize>());
        let taken = if matches!(number("OPTIND"), None | Some(Ok(1))) {
            Some(0)
        } else {
            number(TAKEN).and_then(Result::ok)
        };
        let all = if given.is_empty() { self.named("@", &state) } else { OneOf::only(given.to_vec()) };
        let (Some(taken), [words]) = (taken, &all[..]) else {
            [name, "OPTARG", "OPTIND"].iter().for_each(|name| state.variables().set(name, text::unknown()));
            return Outcome::either(state);
        };
        let spec: String =
            letters.chars().map(|c| if c == ':' { "=".to_owned() } else { format!(" -{c}") }).collect();
        let options = Options::leading(&spec, words);
        let next = options.given.get(taken);
        let letter = next.filter(|next| next.listed).and_then(|next| next.spellings().next()?.get(1..));
        let index = words.len() + 1 - next.map_or(options.rest.len(), |next| next.words_after);
        state.variables().set(name, letter.unwrap_or("?").to_owned());
        state.variables().set("OPTARG", next.and_then(|next| next.value).unwrap_or_default().to_owned());
        state.variables().set("OPTIND", index.to_string());
        state.variables().set(TAKEN, (taken + 1).to_string());
        Outcome::of(state, Some(next.is_some()))
    }

    pub(super) fn mapfile(&mut self, arguments: &[String], mut state: State) -> Outcome {
        let options = Options::leading("-d= -n= -O= -s= -u= -C= -c=", arguments);
        let arrays = self.input_lines();
        self.store(options.rest.first().map_or("MAPFILE", String::as_str), arrays, &mut state);
        Outcome::ok(state)
    }
}

fn without_backslashes(line: &str) -> String {
    line.split(r"\\").map(|piece| piece.replace('\\', "")).collect::<Vec<_>>().join(r"\")
}
