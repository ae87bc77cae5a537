//! `try` and `with`: what runs when an exception is raised, and on every way out of a block.

use std::rc::Rc;

use super::Python;
use super::syntax::{Block, Expression, Statement};
use super::value::{Arguments, Value};
use crate::analysis::engine::{Interpreter, Jump, Scoped};

/// The context manager that swallows exceptions. Calling it gives a value of the same name.
pub(super) const SUPPRESS: &str = "contextlib.suppress";

impl Python<'_, '_> {
    /// Either the body and its `else` run to their end, or one of the handlers does. A handler finds all that
    /// the body has bound.
    pub(super) fn attempt(
        &mut self,
        body: &[Statement],
        handlers: &[Block],
        otherwise: &[Statement],
        cleanup: &[Statement],
    ) {
        let (since, mut raised) = (self.jumps.len(), None);
        let outcome =
            self.any_of(std::iter::once(None).chain(handlers.iter().map(Some)), |python, handler| {
                if let Some((handler, state)) = handler.zip(raised.clone()) {
                    return python.starting_from(state, |python| python.block(handler));
                }
                python.block(body);
                let failed = Some(python.after_failure());
                let thrown = python.jumps[since..]
                    .iter()
                    .rfind(|(jump, _)| *jump == Jump::Raise)
                    .map(|(_, state)| state.clone());
                raised = python.merge(failed, thrown);
                python.block(otherwise);
                python.here().into()
            });
        self.resume(outcome.ok);
        if !cleanup.is_empty() {
            self.leave(since, |python| python.block(cleanup));
        }
    }

    /// Enters each of a `with`'s items in turn, runs its body, and leaves them in reverse.
    pub(super) fn within(&mut self, items: &[(Expression, Option<Expression>)], body: &[Statement]) {
        let Some(((item, alias), rest)) = items.split_first() else { return self.block(body) };
        self.memory.spoil();
        self.entered = None;
        let manager = self.evaluate(item);
        let inside = self.entered.take().filter(|inside| *inside != self.state.process.directories);
        let bound = match &manager {
            Value::Object(_) => self.method(&manager, "__enter__", &Arguments::default()),
            Value::List(yielded) => self.either(yielded.to_vec()),
            other => other.clone(),
        };
        alias.iter().for_each(|alias| self.assign(alias, bound.clone()));
        let outside = inside.map(|inside| std::mem::replace(&mut self.state.process.directories, inside));
        let since = self.jumps.len();
        self.nested(|python| python.within(rest, body));
        // Leaving `with Popen(...)` waits for the program.
        if matches!(manager, Value::Dict(_)) {
            self.analysis.wait_for_children();
        }
        match &manager {
            Value::Object(_) => {
                self.leave(since, |python| drop(python.method(&manager, "__exit__", &Arguments::default())))
            }
            Value::Library(name) if &**name == SUPPRESS && !self.is_reached => {
                self.resume(Some(self.after_failure()))
            }
            _ => {
                if let Some(outside) = outside {
                    self.leave(since, |python| python.state.process.directories = Rc::clone(&outside))
                }
            }
        }
    }

    /// Runs `cleanup` for the jumps that were made since there were `since`, and for the end of the block.
    fn leave(&mut self, since: usize, cleanup: impl Fn(&mut Self)) {
        let (ended, jumps) = (self.here(), since..self.jumps.len());
        let jumped = jumps.clone().fold(None, |all, at| self.merge(all, Some(self.jumps[at].1.clone())));
        let ways = [jumped.map(|state| (state, true)), ended.map(|state| (state, false))];
        let outcome = self.any_of(ways.into_iter().flatten(), |python, (state, is_jump)| {
            let before = Rc::clone(&state.process.directories);
            let outcome = python.starting_from(state, &cleanup);
            if !is_jump {
                return outcome;
            }
            let after = &python.state.process.directories;
            if *after != before {
                for (_, state) in &mut python.jumps[jumps.clone()] {
                    state.process.directories = Rc::clone(after);
                }
            }
            None.into()
        });
        self.resume(outcome.ok);
    }
}
