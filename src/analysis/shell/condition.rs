//! `test`, `[` and `[[`: their result where it can be told, and what each result shows.

use super::state::{Outcome, State};
use super::syntax::{Part, Word, bare};
use super::{Shell, execute};
use crate::analysis::engine::{Interpreter, OneOf, Scoped, cost};
use crate::model::strings;
use crate::model::text::{self, Mark, PartlyKnown};

const NUMERIC: &str = "-eq -ne -lt -le -gt -ge";

/// Either of two results that may be unknown.
pub(super) fn or(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

impl Shell<'_, '_> {
    /// Runs a test once for each value of a variable in it, so that each branch keeps only its own.
    pub(super) fn narrowing(
        &mut self,
        words: &[Word],
        state: State,
        test: impl Fn(&mut Self, State) -> Outcome,
    ) -> Outcome {
        let several =
            |name: &str| state.process.variables.get(name).filter(|variable| variable.values.len() > 1);
        let found =
            words.iter().filter_map(|word| sole_variable(word)).find_map(|name| Some((name, several(name)?)));
        let Some((name, values)) = found.map(|(name, variable)| (name, variable.values.clone())) else {
            return test(self, state);
        };
        self.each(values, state, |shell, value, mut state| {
            state.variables().set_values(name, OneOf::only(value));
            test(shell, state)
        })
    }

    /// Expands the operands of a test.
    pub(super) fn inspect<T>(&mut self, expand: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.inspecting, true);
        let expanded = expand(self);
        self.inspecting = outer;
        expanded
    }

    /// Runs `[` or `test`.
    pub(super) fn test_command(&mut self, words: &[Word], state: State) -> Outcome {
        self.narrowing(words, state, |shell, mut state| {
            let mut commands = shell.inspect(|shell| shell.fields(words, &mut state)).to_vec();
            // With `$X` empty, `[ -n $X ]` is `[ -n ]`, which holds.
            if let [_, _, operand, ..] = words
                && matches!(operand[..], [Part::Parameter(_)])
                && let [argv] = &commands[..]
                && argv.len() == 3 + usize::from(argv[0] == "[")
                && text::is_unset(&argv[2])
            {
                commands.push([&argv[..2], &argv[3..]].concat());
            }
            shell.each(commands, state, |shell, argv, state| shell.builtin(&argv, state))
        })
    }

    pub(super) fn extended_test(&mut self, words: &[Word], state: State) -> Outcome {
        self.narrowing(words, state, |shell, mut state| {
            let mut operands = Vec::new();
            for (index, word) in words.iter().enumerate() {
                let operator = index.checked_sub(1).and_then(|before| bare(&words[before]));
                let beside = [operator, words.get(index + 1).and_then(|after| bare(after))];
                let is_number = beside.iter().flatten().any(|word| strings::is_among(NUMERIC, word));
                let values = shell.inspect(|shell| match operator {
                    Some("=" | "==" | "!=") => shell.pattern(word, &mut state),
                    _ if is_number && bare(word).is_some() => shell.calculate(word, &mut state),
                    _ => shell.text(word, &mut state),
                });
                operands.push(values.certain());
            }
            if operands.iter().any(|operand| operand == "=~") {
                state.variables().set("BASH_REMATCH", text::unknown());
            }
            shell.test(&operands, state)
        })
    }

    pub(super) fn test(&mut self, words: &[String], mut state: State) -> Outcome {
        // A test that known values decide, such as one of `$?`, has its own way of telling the paths apart.
        if !words.iter().any(|word| strings::is_among("0 1", word))
            || words.iter().any(|word| !text::is_known(word))
        {
            state.process.assume_checked(words);
        }
        self.analysis.spend(words.len() * cost::STEP);
        self.analysis.settle_submissions();
        if words.len() > 3 {
            for (operators, is_or) in [("|| -o", true), ("&& -a", false)] {
                let terms = split_outside_parentheses(words, operators);
                if terms.len() > 1 {
                    return self.nested(|shell| shell.chain(&terms, is_or, state));
                }
            }
        }
        if let [left, operator, right] = words
            && let Some(compare) = comparison(operator)
        {
            let mut outcome = Outcome::of(state, compare(left, right));
            let (ok, fail) = (outcome.ok.as_mut(), outcome.fail.as_mut());
            let if_zero = if strings::is_among(NUMERIC, operator) { compare("0", right) } else { None };
            let (left, right) =
                if text::is_known(left) && operator != "=~" { (right, left) } else { (left, right) };
            match (operator.as_str(), if_zero) {
                ("=" | "==", _) => learn_from_match(std::slice::from_ref(right), left, ok, fail),
                ("!=", _) => learn_from_match(std::slice::from_ref(right), left, fail, ok),
                (_, Some(holds)) => {
                    let nonzero = if holds { fail } else { ok };
                    nonzero.into_iter().for_each(|state| state.assume_not_empty(left));
                }
                ("=~" | "-nt" | "-ot", _) => {
                    if let Some(state) = ok {
                        state.assume_not_empty(left);
                        state.assume_selected(left);
                    }
                }
                _ => {}
            }
            return outcome;
        }
        match words {
            [not, rest @ ..] if not == "!" && !rest.is_empty() => {
                self.nested(|shell| shell.test(rest, state)).negated(true)
            }
            [open, inside @ .., close] if open == "(" && close == ")" => {
                self.nested(|shell| shell.test(inside, state))
            }
            [] => Outcome::of(state, Some(false)),
            [value] => not_empty(value, state),
            [operator, value] if operator == "-n" || operator == "-z" => {
                not_empty(value, state).negated(operator == "-z")
            }
            [operator, path] => {
                let mut outcome = Outcome::of(state, path.is_empty().then_some(false));
                if let Some(state) = &mut outcome.ok {
                    state.assume_not_empty(path);
                    // Unlike `-d "$entry"`, `-f "$entry/DONE"` picks some entries out.
                    if operator == "-L" || text::is_known(crate::model::path::base_name(path)) {
                        state.assume_selected(path);
                    }
                    if operator == "-f" {
                        state.assume_file(path);
                    }
                    let directory = (operator == "-d").then(|| state.process.absolute(path));
                    state.existing.truncate(8);
                    state.existing.splice(..0, directory);
                }
                outcome
            }
            _ => Outcome::either(state),
        }
    }

    fn chain(&mut self, terms: &[&[String]], is_or: bool, state: State) -> Outcome {
        let all_hold = terms.iter().fold(Outcome::ok(state), |so_far, term| {
            let next = so_far.ok.map(|state| self.test(term, state).negated(is_or)).unwrap_or_default();
            Outcome { ok: next.ok, fail: self.merge(so_far.fail, next.fail) }
        });
        all_hold.negated(is_or)
    }
}

/// Notes what it shows that `subject` has matched one of `patterns`, and that it has matched none.
pub(super) fn learn_from_match(
    patterns: &[String],
    subject: &str,
    mut matched: Option<&mut State>,
    unmatched: Option<&mut State>,
) {
    if let Some(state) = matched.as_mut()
        && !patterns.iter().any(|pattern| pattern.is_bare(Mark::Star))
    {
        state.assume_selected(subject);
    }
    if subject.marks().filter(|&mark| mark == Mark::Unset).count() == 1
        && let Some(if_empty) = execute::matches_any(patterns, &subject.fill(Mark::Unset, ""))
        && let Some(state) = if if_empty { unmatched } else { matched }
    {
        state.assume_set(subject);
    }
}

fn sole_variable(word: &[Part]) -> Option<&str> {
    match word {
        [Part::Double(inside)] => sole_variable(inside),
        [Part::Parameter(parameter)]
            if parameter.name.starts_with(|c: char| c.is_ascii_digit() || c == '#') =>
        {
            Some("@")
        }
        [Part::Parameter(parameter)] => Some(&parameter.name),
        _ => None,
    }
}

fn split_outside_parentheses<'w>(words: &'w [String], operators: &str) -> Vec<&'w [String]> {
    let mut depth = 0;
    let separates = |word: &String| {
        depth += i64::from(word == "(") - i64::from(word == ")");
        depth == 0 && strings::is_among(operators, word)
    };
    words.split(separates).collect()
}

fn not_empty(value: &str, state: State) -> Outcome {
    let has_text = value.has_literal();
    let mut outcome = Outcome::of(state, (has_text || value.is_empty()).then_some(has_text));
    outcome.ok.iter_mut().for_each(|state| state.assume_not_empty(value));
    outcome
}

/// Whether a regular expression cannot match empty text.
fn needs_text(expression: &str) -> bool {
    const LONGEST: usize = 256;
    expression.len() <= LONGEST
        && regex_syntax::parse(expression).is_ok_and(|parsed| parsed.properties().minimum_len() > Some(0))
        && text::is_known(expression)
}

type Comparison = Box<dyn Fn(&str, &str) -> Option<bool>>;

fn comparison(operator: &str) -> Option<Comparison> {
    let numeric = |holds: fn(&i64, &i64) -> bool| -> Comparison {
        Box::new(move |left, right| Some(holds(&left.trim().parse().ok()?, &right.trim().parse().ok()?)))
    };
    let equal = |left: &str, right: &str| execute::matches_any(&[right.to_owned()], left);
    Some(match operator {
        "=" | "==" => Box::new(equal),
        "!=" => Box::new(move |left, right| equal(left, right).map(|equal| !equal)),
        "-eq" => numeric(i64::eq),
        "-ne" => numeric(i64::ne),
        "-lt" => numeric(i64::lt),
        "-le" => numeric(i64::le),
        "-gt" => numeric(i64::gt),
        "-ge" => numeric(i64::ge),
        "=~" => Box::new(|left, right| (left.is_empty() && needs_text(right)).then_some(false)),
        "<" | ">" | "-nt" | "-ot" | "-ef" | "-a" | "-o" | "&&" | "||" => Box::new(|_, _| None),
        _ => return None,
    })
}
