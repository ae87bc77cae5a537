//! Statements, and what they bind.

use std::rc::Rc;

use super::Python;
use super::scopes::{Kind, Scope};
use super::syntax::{Argument, Block, Case, Expression, Function, Link, Name, Spread, Statement};
use super::value::{Arguments, Closure, Value};
use crate::analysis::engine::{Interpreter, Item, Jump, Scoped, cost, union};

impl Python<'_, '_> {
    pub(super) fn block(&mut self, block: &[Statement]) {
        self.nested(|python| {
            for statement in block {
                if !python.is_reached || !python.analysis.spend(cost::STATEMENT) {
                    return;
                }
                python.execute(statement);
            }
        });
    }

    fn execute(&mut self, statement: &Statement) {
        match statement {
            Statement::Expression(expression) => {
                let copies = self.analysis.copies_so_far();
                self.evaluate(expression);
                if drops_status(expression) {
                    self.analysis.settle_copies(copies, &mut self.state.process, true);
                }
            }
            Statement::Assign { targets, value } => {
                let value = self.evaluate(value);
                targets.iter().for_each(|target| self.assign(target, value.clone()));
            }
            Statement::Update { target, operator, value } => {
                let (before, operand) = (self.evaluate(target), self.evaluate(value));
                let after = self.operate(&before, *operator, &operand);
                self.replace(target, after);
            }
            Statement::Delete(targets) => {
                for target in targets {
                    if let Expression::Chain(first, links) = target {
                        self.replace_chain(first, &links[..links.len().saturating_sub(1)], Value::Unknown);
                    }
                }
            }
            Statement::Assert(condition) => {
                // What is asserted may rest on things that we have not followed.
                let tested = self.condition(condition, self.state.clone());
                self.resume(tested.ok.or(tested.fail));
            }
            Statement::If { arms, otherwise } => {
                let outcome = self.branch(
                    arms,
                    self.state.clone(),
                    |python, (condition, _), state| python.condition(condition, state),
                    |python, arm, state| {
                        python
                            .starting_from(state, |python| python.block(arm.map_or(otherwise, |arm| &arm.1)))
                    },
                );
                self.resume(outcome.ok);
            }
            Statement::Match { subject, cases } => self.choose(subject, cases),
            Statement::For { target, source, body, otherwise } => {
                self.for_loop(target, source, body, otherwise)
            }
            Statement::While { condition, body, otherwise } => self.while_loop(condition, body, otherwise),
            Statement::Try { body, handlers, otherwise, cleanup } => {
                self.attempt(body, handlers, otherwise, cleanup)
            }
            Statement::With { items, body } => self.within(items, body),
            Statement::Function { definition, decorators } => self.define(definition, decorators),
            Statement::Class { name, bases, fields, body } => self.class(name, bases, fields, body),
            Statement::Import { module, alias } => self.import(module, alias.as_ref()),
            Statement::ImportFrom { module, names } => self.import_from(module, names),
            Statement::Outer { names, is_global } => self.move_names(names, *is_global),
            Statement::Return(value) => {
                let value = self.evaluate(value);
                self.give_back(value);
            }
            Statement::Raise(parts) => {
                parts.iter().for_each(|part| drop(self.evaluate(part)));
                self.jump(Jump::Raise);
            }
            Statement::Break => self.jump(Jump::Break(1)),
            Statement::Continue => self.jump(Jump::Continue(1)),
        }
    }

    fn choose(&mut self, subject: &Expression, cases: &[Case]) {
        let subject = self.evaluate(subject);
        let test = |python: &mut Self, case: &Case, state| {
            let literals = if subject.known_text().is_some() { case.literals.as_ref() } else { None };
            let matches =
                literals.map(|literals| literals.iter().any(|literal| python.evaluate(literal) == subject));
            let mut tested = super::Outcome::of(state, matches);
            if let Some((guard, state)) =
                case.guard.as_ref().and_then(|guard| Some((guard, tested.ok.take()?)))
            {
                let guarded = python.condition(guard, state);
                tested = python.combine(tested, guarded);
            }
            tested
        };
        let outcome = self.branch(cases, self.state.clone(), test, |python, case, state| {
            python.starting_from(state, |python| python.block(case.map_or(&[], |case| &case.body)))
        });
        self.resume(outcome.ok);
    }

    pub(super) fn closure(&mut self, definition: &Rc<Function>) -> Value {
        self.memory.spoil();
        for scope in Vec::from_iter(self.visible_scopes()) {
            self.scope_at(scope).is_captured = true;
        }
        Value::Function(Closure {
            definition: Rc::clone(definition),
            scope: self.scope,
            on_disk: self.analysis.frame.on_disk,
        })
    }

    /// The code's own decorators are taken to leave a function as it is.
    fn define(&mut self, definition: &Rc<Function>, decorators: &[Expression]) {
        let mut function = self.closure(definition);
        for decorator in decorators.iter().rev() {
            let decorator = self.evaluate(decorator);
            if matches!(decorator, Value::Library(_) | Value::Bound(_))
                && let decorated @ (Value::Function(_) | Value::Bound(_)) =
                    self.call_value(&decorator, &Arguments::of([function.clone()]))
            {
                function = decorated;
            }
        }
        self.bind(&definition.name, function);
    }

    fn class(&mut self, name: &Name, bases: &[Expression], fields: &[Name], body: &Block) {
        self.memory.spoil();
        let own = |base| if let Value::Object(class) = self.evaluate(base) { Some(class) } else { None };
        let bases: Vec<_> = bases.iter().filter_map(own).collect();
        let inherited = bases.iter().flat_map(|&base| self.scopes[base as usize].fields.clone());
        let fields = union(Vec::new(), inherited.chain(fields.iter().cloned()));
        self.analysis.spend(fields.len().pow(2) / 8);
        let class = self.new_scope(Scope {
            kind: Kind::Class,
            parent: Some(self.scope),
            bases,
            fields,
            ..Scope::default()
        });
        self.in_scope(class, |python| python.block(body));
        self.bind(name, Value::Object(class));
    }

    pub(super) fn assign(&mut self, target: &Expression, value: Value) {
        match target {
            Expression::Name(name) => self.bind(name, value),
            Expression::List(targets) => self.unpack(targets, &value),
            Expression::Chain(first, links) => self.assign_chain(first, links, value),
            _ => {}
        }
    }

    /// Changes what `target` holds, without evaluating any call in it again.
    fn replace(&mut self, target: &Expression, value: Value) {
        match target {
            Expression::Chain(first, links) => self.replace_chain(first, links, value),
            _ => self.assign(target, value),
        }
    }

    pub(super) fn replace_chain(&mut self, first: &Expression, links: &[Link], value: Value) {
        let is_plain = |link: &Link| {
            matches!(
                link,
                Link::Attribute(_)
                    | Link::Index(Expression::Name(_) | Expression::Text(_) | Expression::Number(_))
            )
        };
        match first {
            Expression::Name(name) if links.is_empty() => self.rebind(name, value),
            Expression::Name(_) if links.iter().all(is_plain) => {
                self.nested(|python| python.assign_chain(first, links, value))
            }
            _ => {}
        }
    }

    fn assign_chain(&mut self, first: &Expression, links: &[Link], value: Value) {
        let Some((last, earlier)) = links.split_last() else { return };
        let container = self.chain(first, earlier);
        match last {
            Link::Attribute(name) => {
                for object in container.alternatives() {
                    if let Value::Object(scope) = object {
                        self.bind_in(*scope, name, value.clone());
                    }
                }
            }
            Link::Index(key) => {
                let key = self.evaluate(key);
                let changed =
                    self.map(&container, |python, container| python.with_entry(container, &key, &value));
                if changed != container {
                    self.replace_chain(first, earlier, changed);
                }
            }
            Link::Slice([Expression::None, Expression::None, Expression::None]) => {
                self.replace_chain(first, earlier, value)
            }
            _ => {}
        }
    }

    /// `container` after `container[key] = value`.
    pub(super) fn with_entry(&mut self, container: &Value, key: &Value, value: &Value) -> Value {
        self.analysis.spend(cost::of_text(container.size()));
        match container {
            Value::Library(name) if &**name == "os.environ" => {
                self.memory.spoil();
                let values = value.alternatives().iter().map(|value| Some([value.string()].into()));
                self.state.process.variables.set_values(&key.string(), values.collect());
                self.state.process.variables.set_exported(&key.string(), true);
                container.clone()
            }
            Value::Dict(pairs) => {
                let others = pairs
                    .chunks_exact(2)
                    .filter(|pair| pair[0] != *key)
                    .map(|pair| (pair[0].clone(), pair[1].clone()));
                Value::dict(others.chain([(key.clone(), value.clone())]))
            }
            Value::List(items) => {
                let mut items = items.to_vec();
                match key.integer().and_then(|index| items.get_mut(usize::try_from(index).ok()?)) {
                    Some(item) => *item = value.clone(),
                    None => items.push(value.clone()),
                }
                Value::list(items)
            }
            other => other.clone(),
        }
    }

    fn unpack(&mut self, targets: &[Argument], value: &Value) {
        let starred = targets.iter().position(|target| target.spread == Spread::Items);
        for (index, target) in targets.iter().enumerate() {
            let item = self.map(value, |_, value| {
                let (items, after) = (value.items(), targets.len() - index - 1);
                let item = match starred {
                    None if items.len() == targets.len() => items.get(index).cloned(),
                    // One item that stands for many tuples, as from `itertools.product`.
                    None => value.is_number().then(|| value.clone()),
                    Some(star) if index < star => items.get(index).cloned(),
                    Some(star) if index == star => items
                        .get(star..items.len().saturating_sub(after))
                        .map(|rest| Value::list(rest.to_vec())),
                    Some(_) => items.iter().rev().nth(after).cloned(),
                };
                item.unwrap_or_default()
            });
            self.nested(|python| python.assign(&target.value, item));
        }
    }
}

/// Whether a statement starts a program in a way that goes on whether or not it fails, as `os.system(...)` does.
fn drops_status(expression: &Expression) -> bool {
    let Expression::Chain(_, links) = expression else { return false };
    let [Link::Attribute(function), Link::Call(arguments)] = &links[..] else { return false };
    matches!(&**function, "system" | "call" | "run")
        && arguments.iter().all(|argument| argument.keyword.as_deref() != Some("check"))
}
