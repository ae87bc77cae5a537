//! Remembering the calls that only compute, so that each is followed once for what it depends on.
//!
//! Such a call has no effect and changes nothing outside itself. It depends on its arguments, on the process, and on
//! the outer names that it has looked up.

use std::collections::VecDeque;

use super::Python;
use super::scopes::ScopeId;
use super::syntax::Name;
use super::value::{Arguments, Closure, Value};
use crate::analysis::engine::{Process, cost};
use crate::model::effect::Times;

const MOST_CALLS: usize = 128;
/// A call that looks up more outer names is not remembered.
const MOST_READINGS: usize = 256;

/// A name that was looked up, and what it held.
type Reading = (ScopeId, Name, Option<Value>);

#[derive(Default)]
pub(super) struct Memory {
    calls: VecDeque<Remembered>,
    /// For each call in hand, what it has read, unless it has done more than compute.
    running: Vec<(ScopeId, Option<Vec<Reading>>)>,
}

struct Remembered {
    function: Closure,
    arguments: Arguments,
    process: Process,
    times: Times,
    readings: Vec<Reading>,
    result: Value,
    listings_seen: u64,
    has_ruled_out: bool,
}

impl Memory {
    pub fn note_reading(&mut self, scope: ScopeId, name: &str, value: Option<&Value>) {
        for (_, noted) in self.running.iter_mut().rev().take_while(|(own, _)| scope < *own) {
            noted.take_if(|readings| readings.len() >= MOST_READINGS);
            if let Some(readings) = noted
                && !readings.iter().any(|(own, own_name, _)| *own == scope && **own_name == *name)
            {
                readings.push((scope, name.into(), value.cloned()));
            }
        }
    }

    /// Notes that the calls that are younger than `scope` have changed it.
    pub fn note_writing(&mut self, scope: ScopeId) {
        self.running
            .iter_mut()
            .rev()
            .take_while(|(own, _)| scope < *own)
            .for_each(|(_, noted)| *noted = None);
    }

    /// Notes that the calls in hand do more than compute, or depend on more than is remembered.
    pub fn spoil(&mut self) {
        self.note_writing(0);
    }
}

impl Python<'_, '_> {
    /// The result of a call, which is `follow`ed unless it is remembered.
    pub(super) fn remembering(
        &mut self,
        function: &Closure,
        arguments: &Arguments,
        follow: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (process, times) = (self.state.process.clone(), self.analysis.frame.times);
        let is_same = |call: &&Remembered| {
            (&call.function, call.times, &call.arguments) == (function, times, arguments)
                && (&call.process.variables, &call.process.directories)
                    == (&process.variables, &process.directories)
                && call
                    .readings
                    .iter()
                    .all(|(scope, name, value)| self.state.names.get((*scope, name)) == value.as_ref())
        };
        self.analysis.spend(cost::STEP);
        if let Some(call) = self.memory.calls.iter().find(is_same) {
            let (result, readings) = (call.result.clone(), call.readings.clone());
            self.listings_seen += call.listings_seen;
            if call.has_ruled_out {
                self.analysis.rule_out();
            }
            readings
                .iter()
                .for_each(|(scope, name, value)| self.memory.note_reading(*scope, name, value.as_ref()));
            return result;
        }
        let (start, seen) = (self.analysis.bookmark(), self.listings_seen);
        self.memory.running.push((self.scopes.len() as ScopeId, Some(Vec::new())));
        let result = follow(self);
        // A list is known by its identity, so two calls must not share one.
        let is_plain = |value: &Value| !matches!(value, Value::List(_) | Value::Dict(_) | Value::Bound(_));
        if let Some((_, Some(readings))) = self.memory.running.pop()
            && result.alternatives().iter().all(is_plain)
            && !self.analysis.emitted_since(&start)
        {
            let (function, arguments, result) = (function.clone(), arguments.clone(), result.clone());
            let (listings_seen, has_ruled_out) =
                (self.listings_seen - seen, self.analysis.ruled_out_since(&start));
            let call = Remembered {
                function,
                arguments,
                process,
                times,
                readings,
                result,
                listings_seen,
                has_ruled_out,
            };
            self.memory.calls.truncate(MOST_CALLS);
            self.memory.calls.push_front(call);
        }
        result
    }
}
