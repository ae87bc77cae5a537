//! Expressions: literals, chains of attributes and calls, and comprehensions.

use super::scopes::{Kind, Scope};
use super::syntax::{Clause, Expression, Link, Operator, Spread};
use super::value::{Arguments, Value};
use super::{Python, conditions, library, methods};
use crate::analysis::engine::{Interpreter, Scoped, cost};
use crate::analysis::programs::{directory_of, name_of};
use crate::model::path;
use crate::model::text::{self, Mark, PartlyKnown};

impl Python<'_, '_> {
    pub(super) fn evaluate(&mut self, expression: &Expression) -> Value {
        self.analysis.spend(cost::STEP);
        match expression {
            Expression::None => Value::None,
            Expression::Bool(truth) => Value::Bool(*truth),
            Expression::Number(number) => Value::Number(*number),
            Expression::Text(text) => Value::Text(text.clone()),
            Expression::Name(name) => self.look_up(name),
            _ => self.nested(|python| python.compound(expression)),
        }
    }

    fn compound(&mut self, expression: &Expression) -> Value {
        match expression {
            Expression::Format(pieces) => pieces.iter().fold(Value::text(""), |whole, (piece, format)| {
                let value = self.evaluate(piece);
                let text =
                    self.map(&value, |python, value| Value::text(python.formatted(value, format.as_deref())));
                self.operate(&whole, Operator::Add, &text)
            }),
            Expression::List(items) => Value::list(self.arguments(items).positional),
            Expression::Dict(entries) => self.dictionary(entries),
            Expression::Comprehension { element, value, clauses } => {
                self.comprehension(element, value.as_deref(), clauses)
            }
            Expression::Lambda(definition) => self.closure(definition),
            Expression::Chain(first, links) => self.chain(first, links),
            Expression::Not(inner) => {
                let value = self.evaluate(inner);
                self.map(&value, |_, value| conditions::negated(value))
            }
            Expression::Logic { is_and, terms } => self.logic(*is_and, terms),
            Expression::Compare(left, comparison, right) => {
                let (left, right) = (self.evaluate(left), self.evaluate(right));
                self.map(&left, |python, left| {
                    python.map(&right, |python, right| python.compare(left, *comparison, right))
                })
            }
            Expression::Conditional { condition, yes, no } => {
                let mut values = Vec::new();
                let outcome = self.branch(
                    std::slice::from_ref(yes),
                    self.state.clone(),
                    |python, _, state| python.condition(condition, state),
                    |python, arm, state| {
                        python.starting_from(state, |python| values.push(python.evaluate(arm.unwrap_or(no))))
                    },
                );
                self.resume(outcome.ok);
                self.either(values)
            }
            Expression::Named(name, value) => {
                let value = self.evaluate(value);
                self.bind(name, value.clone());
                value
            }
            Expression::Yield(yielded) => {
                self.entered = Some(self.state.process.directories.clone());
                let value = self.evaluate(&yielded.value);
                let items = if yielded.spread == Spread::Items { self.items_of(&value) } else { vec![value] };
                self.calls.last_mut().into_iter().for_each(|call| call.yielded.extend_from_slice(&items));
                Value::Unknown
            }
            Expression::Other(parts) => {
                parts.iter().for_each(|part| drop(self.evaluate(part)));
                Value::Unknown
            }
            _ => self.evaluate(expression),
        }
    }

    fn dictionary(&mut self, entries: &[(Option<Expression>, Expression)]) -> Value {
        let mut pairs = Vec::new();
        for (key, value) in entries {
            match (key.as_ref().map(|key| self.evaluate(key)), self.evaluate(value)) {
                (Some(key), value) => pairs.push((key, value)),
                (None, Value::Dict(more)) => {
                    pairs.extend(more.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())))
                }
                (None, _) => pairs.push((Value::Unknown, Value::Unknown)),
            }
        }
        Value::dict(pairs)
    }

    fn comprehension(
        &mut self,
        element: &Expression,
        value: Option<&Expression>,
        clauses: &[Clause],
    ) -> Value {
        let scope = self.new_scope(Scope { kind: Kind::Call, parent: Some(self.scope), ..Scope::default() });
        let (mut pairs, outer) = (Vec::new(), self.analysis.frame.times);
        self.in_scope(scope, |python| {
            python.comprehend(clauses, &mut |python| {
                let (item, value) = (python.evaluate(element), value.map(|value| python.evaluate(value)));
                pairs.extend(
                    python
                        .repeated(item, outer)
                        .into_iter()
                        .map(|item| (item, value.clone().unwrap_or_default())),
                );
            });
        });
        std::mem::take(&mut self.scope_at(scope).locals)
            .iter()
            .for_each(|name| self.state.names.remove((scope, name)));
        if value.is_some() {
            Value::dict(pairs)
        } else {
            Value::list(pairs.into_iter().map(|(item, _)| item))
        }
    }

    /// `a and b`, or `a or b`, as a value.
    fn logic(&mut self, is_and: bool, terms: &[Expression]) -> Value {
        let mut results = Vec::new();
        for (index, term) in terms.iter().enumerate() {
            let (value, is_last) = (self.evaluate(term), index + 1 == terms.len());
            let ends_here = |value: &&Value| is_last || value.truth() != Some(is_and);
            results.extend(value.alternatives().iter().filter(ends_here).cloned());
            if value.truth() == Some(!is_and) {
                break;
            }
        }
        self.either(results)
    }

    pub(super) fn chain(&mut self, first: &Expression, links: &[Link]) -> Value {
        let (mut value, mut at) = (self.evaluate(first), 0);
        while at < links.len() && self.analysis.spend(cost::WORD) {
            value = match &links[at..] {
                [Link::Attribute(name), Link::Call(list), ..] => {
                    let arguments = self.arguments(list);
                    let result = self.one_of(value.alternatives().iter().collect(), |python, object| {
                        python.method(object, name, &arguments)
                    });
                    if methods::changes_object(name) {
                        let changed = self.map(&value, |python, object| {
                            let changed = python.changed(object, name, &arguments);
                            python.note_filling(object, &changed);
                            changed
                        });
                        self.replace_chain(first, &links[..at], changed);
                    }
                    at += 1;
                    result
                }
                [Link::Attribute(name), ..] => {
                    self.map(&value, |python, object| python.attribute(object, name))
                }
                [Link::Call(list), ..] => {
                    let takes_first = value == library::resolve("next");
                    let arguments = self.iterate(takes_first.then_some(1), |python| python.arguments(list));
                    self.call_value(&value, &arguments)
                }
                [Link::Index(key), ..] => {
                    let key = self.evaluate(key);
                    self.map(&value, |python, container| {
                        python.map(&key, |python, key| python.index(container, key).unwrap_or_default())
                    })
                }
                [Link::Slice(bounds), ..] => {
                    let bounds = bounds.each_ref().map(|bound| self.evaluate(bound));
                    self.map(&value, |python, container| python.slice(container, &bounds).unwrap_or_default())
                }
                [Link::Operate(operator, right), ..] => {
                    let right = self.evaluate(right);
                    self.operate(&value, *operator, &right)
                }
                [] => break,
            };
            at += 1;
        }
        value
    }

    pub(super) fn attribute(&mut self, object: &Value, name: &str) -> Value {
        match (object, name) {
            (Value::Library(module), "argv") if &**module == "sys" => {
                Value::list(self.argv.iter().map(Value::text))
            }
            (Value::Library(module), _) if &**module == "absl.flags.FLAGS" => self.flag(name),
            // Going through a child's output ends with the child.
            (Value::Dict(_), "stdout") => {
                self.memory.spoil();
                self.analysis.wait_for_children();
                object.entry(&Value::text(name)).unwrap_or_default()
            }
            (Value::Library(module), _) => library::member(module, name),
            (Value::Object(scope), _) => self.attribute_of(*scope, name).unwrap_or_default(),
            (Value::Path(own), "parent") => Value::Path(directory_of(own).into()),
            (Value::Path(own), "parents") => {
                let parents = std::iter::successors(Some(directory_of(own)), |own| Some(directory_of(own)));
                Value::list(parents.take(8).map(|parent| Value::Path(parent.into())))
            }
            // A temporary directory's `name` is its whole path.
            (Value::Path(own), "name") if own.ends_with_bare(Mark::Fresh) => Value::Text(own.clone()),
            (Value::Path(own), "name") => Value::text(name_of(own)),
            (Value::Path(own), "stem" | "suffix") if text::is_known(own) => {
                let (stem, suffix) = methods::split_suffix(path::base_name(own));
                Value::text(if name == "stem" { stem } else { suffix })
            }
            (Value::Path(own), "parts") if text::is_known(own) => {
                let names = own.split('/').filter(|name| !matches!(*name, "" | "."));
                Value::list(own.starts_with('/').then_some("/").into_iter().chain(names).map(Value::text))
            }
            (Value::Path(_), "stem" | "suffix") => Value::text(Mark::Name),
            (Value::Path(own), "path")
            | (Value::File(own, _), "name")
            | (Value::Text(own), "text" | "content") => Value::Text(own.clone()),
            (Value::Unknown, "returncode") => Value::EXIT_STATUS,
            (Value::Path(own), _) => {
                Value::bound(library::member(library::PATH, name), Arguments::of([Value::Text(own.clone())]))
            }
            _ => object.entry(&Value::text(name)).unwrap_or_default(),
        }
    }
}
