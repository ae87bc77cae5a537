//! Conditions: their truth where it can be told, and what each answer shows about the values in them.

use super::syntax::{Comparison, Expression};
use super::value::{Test, Value};
use super::{Outcome, Python, State};
use crate::analysis::engine::{Interpreter, Scoped};
use crate::model::text;

impl Python<'_, '_> {
    /// The states in which `condition` holds, and in which it does not.
    pub(super) fn condition(&mut self, condition: &Expression, state: State) -> Outcome {
        match condition {
            Expression::Not(inner) => self.nested(|python| python.condition(inner, state)).negated(true),
            Expression::Logic { is_and, terms } => {
                let mut so_far = Outcome::ok(state);
                for term in terms {
                    let Some(state) = so_far.ok.take() else { break };
                    let next = self.nested(|python| python.condition(term, state)).negated(!is_and);
                    so_far = self.combine(so_far, next);
                }
                so_far.negated(!is_and)
            }
            _ => self.for_each_value(condition, state),
        }
    }

    /// Tests once for each value of the name that is tested, so that each branch keeps only its own.
    fn for_each_value(&mut self, condition: &Expression, state: State) -> Outcome {
        let subject = if let Expression::Compare(left, ..) = condition { left } else { condition };
        self.resume(Some(state.clone()));
        if let Expression::Name(name) = subject
            && let Value::Either(values) = self.look_up(name)
        {
            return self.each(values.iter(), state, |python, value, state| {
                python.resume(Some(state));
                python.rebind(name, value.clone());
                python.test(condition)
            });
        }
        self.test(condition)
    }

    fn test(&mut self, condition: &Expression) -> Outcome {
        let seen = self.listings_seen;
        let value = self.evaluate(condition);
        let Some(state) = self.here() else { return Outcome::default() };
        let mut outcome = Outcome::of(state, value.truth());
        // An age or a size is seldom compared in the same line that takes it from an entry.
        let is_ordering = matches!(condition, Expression::Compare(_, comparison, _) if !matches!(comparison, Comparison::Equal | Comparison::In));
        match value {
            Value::Test(Test::Succeeded(truth)) => *outcome.branch(!truth) = Some(self.after_failure()),
            Value::Test(Test::Picks(truth)) => {
                outcome.branch(truth).iter_mut().for_each(|state| self.narrow(state))
            }
            Value::Test(Test::Kind) => {}
            _ if value.truth().is_none() && (is_ordering || self.listings_seen > seen) => {
                outcome.states().for_each(|state| self.narrow(state));
            }
            _ => {}
        }
        outcome
    }

    /// Makes each name that stands for all of a directory's entries stand for some of them.
    fn narrow(&mut self, state: &mut State) {
        if self.listings_seen == 0 {
            return;
        }
        let names = state.names.clone();
        for (key, value) in names.iter() {
            self.analysis.spend(1);
            if key.0 == self.scope && !matches!(value, Value::List(_)) && value.is_listed() {
                state.names.insert(key, value.rewritten(&text::narrowed));
            }
        }
    }

    pub(super) fn compare(&mut self, left: &Value, comparison: Comparison, right: &Value) -> Value {
        let order = |holds: fn(&f64, &f64) -> bool| match (left, right) {
            (Value::Number(a), Value::Number(b)) => Value::Bool(holds(a, b)),
            _ => Value::Unknown,
        };
        match (left, comparison, right) {
            (
                Value::Test(Test::Succeeded(false)),
                Comparison::Equal | Comparison::Greater,
                Value::Number(0.0),
            ) => Value::Test(Test::Succeeded(comparison == Comparison::Equal)),
            (_, Comparison::In, _) if left.known_text().is_some_and(|word| word.starts_with("Submitted")) => {
                Value::Test(Test::Succeeded(true))
            }
            (_, Comparison::Equal | Comparison::In, _) if is_entry(left) || is_entry(right) => {
                Value::Test(Test::Picks(true))
            }
            (_, Comparison::Equal, _) => are_equal(left, right).map(Value::Bool).unwrap_or_default(),
            (_, Comparison::In, Value::List(items)) => {
                let answers: Vec<_> = items.iter().map(|item| are_equal(left, item)).collect();
                // An empty list has probably been filled where we did not look.
                let is_absent = !answers.is_empty() && answers.iter().all(|answer| *answer == Some(false));
                if answers.contains(&Some(true)) || is_absent {
                    Value::Bool(!is_absent)
                } else {
                    Value::Unknown
                }
            }
            (_, Comparison::In, _) => match left.known_text().zip(right.known_text()) {
                Some((part, whole)) => Value::Bool(whole.contains(part)),
                None => Value::Unknown,
            },
            (_, Comparison::Less, _) => order(f64::lt),
            (_, Comparison::AtMost, _) => order(f64::le),
            (_, Comparison::Greater, _) => order(f64::gt),
            (_, Comparison::AtLeast, _) => order(f64::ge),
        }
    }
}

/// Whether `value` is any one of a directory's entries.
fn is_entry(value: &Value) -> bool {
    !matches!(value, Value::List(_)) && value.is_listed()
}

fn are_equal(left: &Value, right: &Value) -> Option<bool> {
    let is_known =
        |value: &Value| matches!(value, Value::None | Value::Number(_)) || value.known_text().is_some();
    let is_something = |value: &Value| {
        matches!(value, Value::Path(_) | Value::List(_) | Value::Dict(_) | Value::Object(_) | Value::Bool(_))
    };
    match (left, right) {
        (Value::Bool(a), Value::Bool(b)) => Some(a == b),
        (Value::None, other) | (other, Value::None) if is_something(other) => Some(false),
        _ => (is_known(left) && is_known(right)).then(|| left == right),
    }
}

pub(super) fn negated(value: &Value) -> Value {
    match value {
        Value::Test(Test::Succeeded(truth)) => Value::Test(Test::Succeeded(!truth)),
        Value::Test(Test::Picks(truth)) => Value::Test(Test::Picks(!truth)),
        Value::Test(Test::Kind) => value.clone(),
        other => other.truth().map(|truth| Value::Bool(!truth)).unwrap_or_default(),
    }
}
