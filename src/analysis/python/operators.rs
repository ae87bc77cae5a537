//! Operators, subscripts and formats on values.

use super::Python;
use super::methods::joined;
use super::syntax::Operator;
use super::value::{Arguments, Value};
use crate::analysis::engine::Item;
use crate::analysis::programs;
use crate::model::effect::Times;
use crate::model::text::{self, Mark, PartlyKnown};

/// A list that is repeated more often than this is not spelt out.
const MOST_REPEATS: i64 = 1024;

impl Python<'_, '_> {
    pub(super) fn operate(&mut self, left: &Value, operator: Operator, right: &Value) -> Value {
        self.map(left, |python, left| {
            python.map(right, |python, right| python.operate_on(left, operator, right).unwrap_or_default())
        })
    }

    fn operate_on(&mut self, left: &Value, operator: Operator, right: &Value) -> Option<Value> {
        if !self.analysis.afford(left.size() + right.size()) {
            return None;
        }
        let is_some_number = |value: &Value| matches!(value, Value::Text(text) if text.is_bare(Mark::Name));
        Some(match (left, operator, right) {
            (Value::Number(a), _, Value::Number(b)) => Value::Number(calculate(*a, operator, *b)?),
            // Half of the cores, or all but a few, are still far too many.
            (cores, _, Value::Number(number)) if cores.is_all_cores() => {
                let is_share = matches!(operator, Operator::Divide | Operator::FloorDivide);
                (!is_share || *number <= 2.0).then(|| cores.clone())?
            }
            (Value::Number(_), _, other) | (other, _, Value::Number(_)) if is_some_number(other) => {
                other.clone()
            }
            (Value::List(_), Operator::Add, _) | (_, Operator::Add, Value::List(_)) => {
                Value::list([left.items(), right.items()].concat())
            }
            (Value::List(items), Operator::Multiply, count) => {
                let count = usize::try_from(count.integer()?.min(MOST_REPEATS)).ok()?;
                self.analysis
                    .spend(items.len() * count)
                    .then(|| Value::list(items.iter().cycle().take(items.len() * count).cloned()))?
            }
            (Value::List(items), Operator::Subtract, _) => {
                let dropped = right.items();
                let stays = |item: &&Value| item.is_listed() || !dropped.contains(item);
                self.analysis
                    .spend(items.len() * dropped.len())
                    .then(|| Value::list(items.iter().filter(stays).cloned()))?
            }
            (Value::Text(_), Operator::Add, _) | (_, Operator::Add, Value::Text(_)) => {
                Value::text(left.string() + &right.string())
            }
            (Value::Path(_), Operator::Divide, _)
            | (_, Operator::Divide, Value::Path(_) | Value::Text(_)) => {
                Value::path(&joined(&left.string(), &right.string()))
            }
            (Value::Dict(_), Operator::Union, Value::Dict(_)) => {
                self.changed(left, "update", &Arguments::of([right.clone()]))
            }
            (Value::Text(format), Operator::Remainder, Value::Dict(_)) => {
                let mut pieces = format.split("%(");
                let (mut plain, mut values) = (pieces.next()?.to_owned(), Vec::new());
                for piece in pieces {
                    let (key, after) = piece.split_once(')')?;
                    plain.extend(["%", after]);
                    values.push(right.entry(&Value::text(key)).unwrap_or_default());
                }
                self.operate_on(&Value::text(plain), operator, &Value::list(values))?
            }
            (Value::Text(format), Operator::Remainder, _) => {
                let values = if let Value::List(items) = right { items } else { std::slice::from_ref(right) };
                let words: Vec<_> = std::iter::once(format.replace('\\', "\\\\"))
                    .chain(values.iter().map(Value::string))
                    .collect();
                Value::text(programs::printf(self.analysis, &words))
            }
            _ => return None,
        })
    }

    /// `value` in a field of an f-string or of `format`.
    pub(super) fn formatted(&mut self, value: &Value, format: Option<&str>) -> String {
        match format {
            None | Some("" | "s") => value.string(),
            Some(format) if value.integer().is_some() && format.starts_with('0') => programs::printf(
                self.analysis,
                &[format!("%{}d", format.trim_end_matches('d')), value.string()],
            ),
            Some(_) => Mark::Name.into(),
        }
    }

    /// What a round adds to a list when it adds `item`. A round that stands for many adds as many.
    pub(super) fn repeated(&mut self, item: Value, outside: Times) -> Vec<Value> {
        let count = match (self.analysis.frame.times, outside) {
            (Times::Exactly(all), Times::Exactly(outside @ 1..)) => (all / outside).min(MOST_REPEATS as u64),
            _ => 1,
        };
        let counted = |text: &str| text::counted_as(text, count);
        match count {
            0 => Vec::new(),
            1 => vec![item],
            _ if matches!(item, Value::Text(_)) && item.count().is_none() => vec![item.rewritten(&counted)],
            _ => vec![item; count as usize],
        }
    }

    pub(super) fn index(&mut self, container: &Value, key: &Value) -> Option<Value> {
        self.analysis.spend(container.size() / 32);
        match (container, key.integer()) {
            (Value::Library(name), _) if &**name == "os.environ" => self.environment(&key.string()),
            (Value::Dict(pairs), _) if key.count() != Some(1) => {
                Some(self.either(pairs.iter().skip(1).step_by(2).cloned().collect()))
            }
            (Value::Dict(_), _) => container.entry(key),
            (Value::Object(_) | Value::Bound(_), _) => self.remote_command(container, key),
            (Value::List(items), Some(index))
                if items.iter().all(|item| {
                    item.count() == Some(1)
                        || matches!(item, Value::List(_))
                        || !item.is_listed() && !item.is_number()
                }) =>
            {
                let index = if index < 0 { index + items.len() as i64 } else { index };
                items.get(usize::try_from(index).ok()?).cloned()
            }
            (Value::List(items), _) => {
                let one = |item: &Value| item.rewritten(&|text| text::narrowed(&text::one_of(text)));
                Some(self.either(items.iter().map(one).collect()))
            }
            _ => None,
        }
    }

    pub(super) fn slice(&mut self, container: &Value, [start, end, step]: &[Value; 3]) -> Option<Value> {
        self.analysis.afford(container.size());
        let range = |length: usize| {
            let place = |bound: &Value, absent| match bound {
                Value::None => Some(absent),
                _ => bound.integer().map(|at| {
                    if at < 0 { at.saturating_add(length as i64) } else { at }.clamp(0, length as i64)
                        as usize
                }),
            };
            let (start, end) = (place(start, 0)?, place(end, length)?);
            (*step == Value::None).then_some(start.min(end)..end)
        };
        let is_whole =
            *start == Value::None && *end == Value::None && step.integer().is_none_or(|step| step.abs() == 1);
        match container {
            Value::List(items) if is_whole && step.integer() == Some(-1) => {
                Some(Value::list(items.iter().rev().cloned()))
            }
            Value::List(_) if is_whole => Some(container.clone()),
            Value::List(items) => match range(items.len()) {
                Some(range) if items.iter().all(|item| !item.is_listed() && item.count() <= Some(1)) => {
                    Some(Value::list(items[range].to_vec()))
                }
                // Some of the items, and how many is not known.
                _ => Some(Value::list(self.index(container, &Value::Unknown))),
            },
            Value::Text(own) if own.is_ascii() => Some(Value::text(&own[range(own.len())?])),
            _ => None,
        }
    }

    pub(super) fn environment(&self, name: &str) -> Option<Value> {
        self.analysis.exported(&self.state.process, name).map(Value::text)
    }
}

fn calculate(a: f64, operator: Operator, b: f64) -> Option<f64> {
    let result = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        Operator::FloorDivide => (a / b).floor(),
        Operator::Remainder => a - b * (a / b).floor(),
        Operator::Power => a.powf(b),
        Operator::Union | Operator::Other => return None,
    };
    result.is_finite().then_some(result)
}
