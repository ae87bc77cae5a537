//! Keeping apart the values that an expression may have, and summing them up when they are too many.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Python;
use super::value::Value;
use crate::analysis::engine::{MOST_VALUES, union};
use crate::model::text;

/// How many of the latest summaries are remembered. The rounds of a loop ask for the same ones again and again.
const REMEMBERED: usize = 256;

/// Too many values, and what was kept of them.
pub(super) struct Summary {
    values: Vec<Value>,
    kept: Vec<Value>,
}

impl Python<'_, '_> {
    /// One of `values`, summed up if they are too many.
    pub(super) fn either(&mut self, values: Vec<Value>) -> Value {
        let widest = values.iter().map(|value| value.alternatives().len()).max();
        self.either_within(values, widest.unwrap_or(0))
    }

    /// The same where `allowed` values have been kept apart already, so that summing them up again gains nothing.
    fn either_within(&mut self, mut values: Vec<Value>, allowed: usize) -> Value {
        if values.len() == 1 {
            return values.remove(0);
        }
        let mut values: Vec<_> = values.iter().flat_map(Value::alternatives).cloned().collect();
        self.analysis.spend(values.iter().map(|value| 1 + value.size() / 8).sum());
        if values.len() <= 4 * MOST_VALUES {
            self.analysis.spend(values.len().pow(2) / 8);
            values = union(Vec::new(), values);
        }
        match values.len() {
            0 | 1 => values.pop().unwrap_or_default(),
            count if count <= allowed.max(self.analysis.most_values()) => Value::Either(values.into()),
            _ => self.summed_up(values, false),
        }
    }

    /// Whether so much work has been done that only a few values are kept apart.
    pub(super) fn is_saving_work(&self) -> bool {
        self.analysis.most_values() < MOST_VALUES
    }

    /// What `values` share. Tuples and dictionaries of one size are summed up place by place.
    pub(super) fn summed_up(&mut self, values: Vec<Value>, however_few: bool) -> Value {
        let (mut rows, mut plain) = (Vec::<Vec<Value>>::new(), Vec::new());
        for value in values {
            let is_alike = |row: &&mut Vec<Value>| match (&row[0], &value) {
                (Value::List(a), Value::List(b)) | (Value::Dict(a), Value::Dict(b)) => a.len() == b.len(),
                _ => false,
            };
            match rows.iter_mut().take(MOST_VALUES).find(is_alike) {
                Some(row) => row.push(value),
                None if matches!(value, Value::List(_) | Value::Dict(_)) => rows.push(vec![value]),
                None => plain.push(value),
            }
        }
        rows.sort_by_key(|row| std::cmp::Reverse(row[0].size()));
        if rows.len() > self.analysis.most_values() {
            self.drop_covered(&mut rows);
        }
        rows.truncate(MOST_VALUES);
        if self.analysis.frame.on_disk && self.is_saving_work() {
            // No path below an unknown directory is a certain violation, so one stands for them all.
            let mut is_first = true;
            plain.retain(|value| !value.has_unknown_root() || std::mem::take(&mut is_first));
        }
        let mut kept: Vec<_> = rows.iter().map(|row| self.place_by_place(row, however_few)).collect();
        match (plain.is_empty(), however_few) {
            (true, _) => {}
            (false, true) => kept.extend(self.analysis.summed_up(plain)),
            (false, false) => kept.extend(self.few_of(plain)),
        }
        Value::any(kept)
    }

    /// Drops each row whose known texts are all in earlier ones. Lists of many lengths mostly come from a loop
    /// that appends, where the longest holds what the others do, but they may also be different commands.
    fn drop_covered(&mut self, rows: &mut Vec<Vec<Value>>) {
        let (mut seen, mut is_first) = (BTreeSet::new(), true);
        rows.retain(|row| {
            let (before, mut pending) = (seen.len(), Vec::from_iter(row));
            while let Some(value) = pending.pop() {
                self.analysis.spend(1);
                match value {
                    Value::List(items) | Value::Dict(items) | Value::Either(items) => {
                        pending.extend(&items[..])
                    }
                    Value::Text(own) | Value::Path(own) if text::is_known(own) => {
                        seen.insert(Rc::clone(own));
                    }
                    _ => {}
                }
            }
            std::mem::take(&mut is_first) || seen.len() > before
        });
    }

    fn few_of(&mut self, values: Vec<Value>) -> Vec<Value> {
        if values.len() <= self.analysis.most_values() {
            return values;
        }
        if let Some(summary) = self.summaries.iter().rfind(|summary| summary.values == values) {
            return summary.kept.clone();
        }
        let kept = self.analysis.one_of(values.clone()).to_vec();
        if self.summaries.len() >= REMEMBERED {
            self.summaries.pop_front();
        }
        self.summaries.push_back(Summary { values, kept: kept.clone() });
        kept
    }

    fn place_by_place(&mut self, alike: &[Value], however_few: bool) -> Value {
        let places = |value: &Value| match value {
            Value::List(items) | Value::Dict(items) => Rc::clone(items),
            _ => Rc::default(),
        };
        let all: Vec<_> = alike.iter().map(places).collect();
        if all.len() == 1 || !self.analysis.spend(all.len() * all[0].len()) {
            return alike[0].clone();
        }
        let column = |at: usize| {
            let column = Vec::from_iter(all.iter().map(|items| items[at].clone()));
            if column.iter().all(|value| *value == column[0]) {
                column[0].clone()
            } else if however_few {
                self.summed_up(column.iter().flat_map(Value::alternatives).cloned().collect(), true)
            } else {
                self.either(column)
            }
        };
        let items = (0..all[0].len()).map(column).collect();
        if matches!(alike[0], Value::Dict(_)) { Value::Dict(items) } else { Value::List(items) }.bounded()
    }

    /// Applies `operation`, which has no effects, to each value that `value` may be.
    pub(super) fn map(
        &mut self,
        value: &Value,
        mut operation: impl FnMut(&mut Self, &Value) -> Value,
    ) -> Value {
        let Value::Either(values) = value else { return operation(self, value) };
        let results = values.iter().map(|value| operation(self, value)).collect();
        self.either_within(results, values.len())
    }
}
