//! Calls of the code's own functions, lambdas and classes.

use std::rc::Rc;

use super::tree::Node;
use super::value::{Arguments, Value};
use super::{Call, Jump, Python};
use crate::model::effect::{Step, Walk};
use crate::model::text;

impl<'t> Python<'_, '_, 't> {
    /// Calls a function or lambda, or makes an instance of a class.
    pub(super) fn call_definition(&mut self, definition: Node<'t>, arguments: &Arguments<'t>) -> Value<'t> {
        if definition.kind() == "class_definition" {
            // A dataclass takes its attributes by name.
            arguments.named.iter().for_each(|(name, value)| self.set_attribute(name, value.clone()));
            self.call_method(definition, "__init__", arguments);
            return Value::Instance(definition);
        }
        if self.calls.iter().any(|call| call.definition == definition) {
            // One that also counts may stop at any depth.
            if !arguments
                .positional
                .iter()
                .chain(arguments.named.iter().map(|named| &named.1))
                .any(|value| matches!(value, Value::Number(_)))
            {
                self.descend_into(&arguments.positional);
            }
            return Value::Unknown;
        }
        let Some(body) = definition.field("body") else { return Value::Unknown };
        // A nested function sees the names of the one around it.
        let encloses = |outer: &Call<'t>| outer.definition.bytes().contains(&definition.bytes().start);
        let mut scope = self
            .scopes
            .last()
            .filter(|_| self.calls.last().is_some_and(encloses))
            .cloned()
            .unwrap_or_default();
        for (index, parameter) in
            definition.field("parameters").map(Node::children).unwrap_or_default().into_iter().enumerate()
        {
            let name =
                self.text(parameter.field("name").or_else(|| parameter.first_child()).unwrap_or(parameter));
            let value = match arguments.get(index, name) {
                _ if parameter.kind() == "list_splat_pattern" => {
                    Value::list(arguments.positional.iter().skip(index).cloned())
                }
                Some(given) => given.clone(),
                None => self.part(parameter, "value").unwrap_or_default(),
            };
            Rc::make_mut(&mut scope).insert(name.into(), value);
        }
        let name = definition.field("name").map_or("lambda", |name| self.text(name));
        self.scopes.push(scope);
        let (returned, yielded, globals) = Default::default();
        self.calls.push(Call { definition, returned, yielded, globals });
        let (jumps, counters) = (self.jumps.len(), std::mem::take(&mut self.counters));
        let result = self.nested(|python| {
            python.analysis.frame.route = python.analysis.frame.route.then(Step::Named(format!("{name}()")));
            if body.kind() == "block" {
                python.block(body).then_some(Value::None)
            } else {
                Some(python.evaluate(body))
            }
        });
        self.counters = counters;
        // The call's own names end with it, on every path.
        self.scopes.pop();
        let scope = self.scope();
        self.jumps[jumps..].iter_mut().for_each(|(_, state)| state.scope = Rc::clone(&scope));
        let (ended, returned) = (result.is_some().then(|| self.state()), self.land(jumps, Jump::Return));
        let after = self.merge(ended, returned);
        self.resume(after);
        self.jumps.extract_if(jumps.., |(jump, _)| *jump != Jump::Exit).for_each(drop);
        match self.calls.pop() {
            Some(call) if call.yielded.is_empty() => Value::either(call.returned.into_iter().chain(result)),
            call => Value::list(call.into_iter().flat_map(|call| call.yielded)),
        }
    }

    /// Records a walk of the code's own making: it lists again whatever a listing has yielded.
    pub(super) fn descend_into(&mut self, values: &[Value<'t>]) {
        for path in
            values.iter().map(Value::string).filter(|path| path.ends_with(text::STAR) && path.contains('/'))
        {
            self.analysis.walk(&self.process, &path, &Walk::default(), true);
        }
    }

    pub(super) fn call_method(
        &mut self,
        class: Node<'t>,
        name: &str,
        arguments: &Arguments<'t>,
    ) -> Value<'t> {
        let members = class.field("body").map(Node::children).unwrap_or_default();
        self.analysis.spend(members.len() * 2);
        let mut definitions = members.into_iter().map(|member| member.field("definition").unwrap_or(member));
        let Some(method) =
            definitions.find(|member| member.field("name").is_some_and(|own| self.text(own) == name))
        else {
            return Value::Unknown;
        };
        let mut arguments = arguments.clone();
        let first = method.field("parameters").and_then(|parameters| parameters.first_child());
        if first.is_some_and(|first| matches!(self.text(first), "self" | "cls")) {
            arguments.positional.insert(0, Value::Instance(class));
        }
        self.nested(|python| python.call_definition(method, &arguments))
    }
}
