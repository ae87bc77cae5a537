//! Calls: finding what is meant, and following the code's own functions and classes.

use std::rc::Rc;

use super::scopes::{Kind, Scope, ScopeId};
use super::syntax::{Argument, Spread};
use super::value::{Arguments, Closure, Value};
use super::{Python, State, Task};
use crate::analysis::engine::{Interpreter, Jump, Scoped, cost};
use crate::model::effect::{Step, Walk};
use crate::model::text::{self, Mark, PartlyKnown};

/// A function that is running, with what it has given back so far.
pub(super) struct Call {
    pub function: Closure,
    /// Its first argument, which for a method is the object.
    pub receiver: Option<Value>,
    returned: Vec<Value>,
    pub yielded: Vec<Value>,
}

impl Python<'_, '_> {
    pub(super) fn arguments(&mut self, list: &[Argument]) -> Arguments {
        let mut arguments = Arguments::default();
        for Argument { keyword, spread, value } in list {
            match (self.evaluate(value), keyword, spread) {
                (value, Some(keyword), _) => arguments.named.push((keyword.clone(), value)),
                (value, _, Spread::None) => arguments.positional.push(value),
                (value, _, Spread::Items) => arguments.positional.extend(self.items_of(&value)),
                (Value::Dict(pairs), _, Spread::Pairs) => {
                    self.analysis.spend(pairs.len());
                    arguments
                        .named
                        .extend(pairs.chunks_exact(2).map(|pair| (pair[0].string().into(), pair[1].clone())));
                }
                _ => {}
            }
        }
        arguments
    }

    pub(super) fn call_value(&mut self, callee: &Value, arguments: &Arguments) -> Value {
        self.nested(|python| match callee {
            Value::Either(callees) => {
                python.one_of(callees.iter().collect(), |python, callee| python.call_value(callee, arguments))
            }
            Value::Function(function) => {
                python.remembering(function, arguments, |python| python.call_function(function, arguments))
            }
            Value::Bound(bound) => python.call_value(&bound.0, &bound.1.and(arguments)),
            Value::Object(class) if python.scope_at(*class).kind == Kind::Class => {
                python.instantiate(*class, arguments)
            }
            Value::Object(_) => python.method(callee, "__call__", arguments),
            Value::Library(name) => python.call_library(name, arguments),
            _ => python.call_unknown(arguments),
        })
    }

    /// Code that cannot be followed may write anything to a file that it is handed.
    pub(super) fn call_unknown(&mut self, arguments: &Arguments) -> Value {
        for value in arguments.values() {
            if let Value::File(path, true) = value {
                self.write_to(path, &text::unknown());
            }
        }
        Value::Unknown
    }

    /// Runs `body` for each set of values that the arguments may have, of which one really happens.
    pub(super) fn for_each_argument(
        &mut self,
        arguments: &Arguments,
        body: impl Fn(&mut Self, &Arguments) -> Option<Value>,
    ) -> Value {
        let earlier = self.analysis.last_submission();
        let result = self.one_of(arguments.alternatives(self.analysis.most_values()), |python, arguments| {
            python.analysis.spend(
                cost::STATEMENT + arguments.values().map(|value| cost::of_text(value.size())).sum::<usize>(),
            );
            python.nested(|python| body(python, &arguments)).unwrap_or_default()
        });
        if self.analysis.last_submission() > earlier {
            self.state.submitted = self.analysis.last_submission();
        }
        result
    }

    fn instantiate(&mut self, class: ScopeId, arguments: &Arguments) -> Value {
        let instance = self.new_instance(vec![class]);
        match self.attribute_of(instance, "__init__") {
            Some(constructor) => drop(self.call_value(&constructor, arguments)),
            None => {
                let fields = self.scope_at(class).fields.clone();
                let by_place = fields.into_iter().zip(arguments.positional.iter().cloned());
                for (name, value) in by_place.chain(arguments.named.iter().cloned()) {
                    self.bind_in(instance, &name, value);
                }
                if let Some(finish) = self.attribute_of(instance, "__post_init__") {
                    self.call_value(&finish, &Arguments::default());
                }
            }
        }
        Value::Object(instance)
    }

    /// What `super()` gives in the method in hand.
    pub(super) fn superclass(&mut self) -> Option<Value> {
        let call = self.calls.last()?;
        let Some(Value::Object(receiver)) = call.receiver else { return None };
        let bases = self.scopes[call.function.scope as usize].bases.clone();
        Some(Value::Object(self.new_scope(Scope {
            kind: Kind::Instance(receiver),
            bases,
            ..Scope::default()
        })))
    }

    pub(super) fn call_function(&mut self, function: &Closure, arguments: &Arguments) -> Value {
        let Some(before) = self.here() else {
            self.memory.spoil();
            return Value::Unknown;
        };
        // One that also counts may stop at any depth.
        if self.calls.iter().any(|call| call.function == *function) {
            self.memory.spoil();
            if !arguments.values().any(|value| matches!(value, Value::Number(_))) {
                self.descend_into(&arguments.positional);
            }
            if arguments.values().any(Value::is_listed) {
                return Value::Unknown;
            }
        }
        if self.analysis.is_deep() {
            self.put_off(Task::Call(function.clone(), arguments.clone()));
            return Value::Unknown;
        }
        let spelt: Vec<_> = arguments.values().flat_map(Value::items_or_itself).map(Value::string).collect();
        self.analysis
            .spend(cost::PROGRAM + spelt.iter().map(|text| cost::of_text(text.len())).sum::<usize>());
        let step = Step::Named(format!("{}()", function.definition.name));
        let result = self.via(step, |python| {
            python.call(Rc::as_ptr(&function.definition), spelt, |python| python.follow(function, arguments))
        });
        if result.is_none() {
            self.memory.spoil();
        }
        // A function that always raises may be caught, or replaced, where we did not look.
        if !self.is_reached {
            self.resume(Some(before));
        }
        result.unwrap_or_default()
    }

    fn follow(&mut self, function: &Closure, arguments: &Arguments) -> Value {
        let scope =
            self.new_scope(Scope { kind: Kind::Call, parent: Some(function.scope), ..Scope::default() });
        let (since, receiver) = (self.jumps.len(), arguments.positional.first().cloned());
        self.calls.push(Call {
            function: function.clone(),
            receiver,
            returned: Vec::new(),
            yielded: Vec::new(),
        });
        self.in_scope(scope, |python| {
            python.analysis.frame.on_disk = function.on_disk;
            python.bind_parameters(function, arguments);
            let body = function.definition.body(python.analysis);
            python.block(body);
            python.give_back(Value::None);
        });
        let mut after = self.land(since, |jump| matches!(jump, Jump::Return(_)));
        self.jumps.extract_if(since.., |(jump, _)| *jump != Jump::Exit).for_each(drop);
        after.iter_mut().for_each(|after| self.share_changes(scope, after));
        let own = &mut self.scopes[scope as usize];
        if !own.is_captured
            && let Some(after) = &mut after
        {
            std::mem::take(&mut own.locals).iter().for_each(|name| after.names.remove((scope, name)));
        }
        self.resume(after);
        match self.calls.pop() {
            Some(call) if call.yielded.is_empty() => self.either(call.returned),
            call => Value::list(call.into_iter().flat_map(|call| call.yielded)),
        }
    }

    fn bind_parameters(&mut self, function: &Closure, arguments: &Arguments) {
        let (parameters, mut positional) =
            (&function.definition.parameters, arguments.positional.iter().cloned());
        for parameter in parameters {
            let value = match parameter.spread {
                Spread::Items => Value::list(positional.by_ref()),
                Spread::Pairs => {
                    let others = arguments
                        .named
                        .iter()
                        .filter(|(name, _)| parameters.iter().all(|own| own.name != *name));
                    Value::dict(others.map(|(name, value)| (Value::Text(name.clone()), value.clone())))
                }
                Spread::None => match (
                    positional.next().or_else(|| arguments.keyword(&parameter.name).cloned()),
                    &parameter.default,
                ) {
                    (Some(given), _) => given,
                    (None, Some(default)) => self.evaluate(default),
                    (None, None) => Value::Unknown,
                },
            };
            self.bind(&parameter.name, value.clone());
            if matches!(value, Value::List(_) | Value::Dict(_)) {
                self.scope_at(self.scope).shared.push((parameter.name.clone(), value));
            }
        }
    }

    /// Lets the caller see what a call has done to the lists and dictionaries that it was given.
    fn share_changes(&mut self, call: ScopeId, state: &mut State) {
        for (name, given) in std::mem::take(&mut self.scope_at(call).shared) {
            let names = state.names.clone();
            let Some(changed) = names.get((call, &name)).filter(|now| **now != given) else { continue };
            self.memory.spoil();
            for (key, value) in names.iter() {
                self.analysis.spend(1);
                if value.is_same_container(&given) {
                    state.names.insert(key, changed.clone());
                }
            }
        }
    }

    /// Ends the call in hand with `value`.
    pub(super) fn give_back(&mut self, value: Value) {
        if self.is_reached
            && let Some(call) = self.calls.last_mut()
        {
            call.returned.push(value);
        }
        self.jump(Jump::Return(None));
    }

    /// Records a walk of the code's own making: it lists again whatever a listing has yielded.
    pub(super) fn descend_into(&mut self, values: &[Value]) {
        let paths = values.iter().flat_map(Value::alternatives).map(Value::string);
        for path in paths.filter(|path| path.ends_with_bare(Mark::Star) && path.contains('/')) {
            self.analysis.walk(&self.state.process, &path, &Walk::default(), true);
        }
    }
}
