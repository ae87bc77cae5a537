//! `try` and `with`: what runs when an exception is raised, and on every way out of a block.

use std::rc::Rc;

use super::Python;
use super::statement::Continues;
use super::tree::Node;
use super::value::{Arguments, Value};

/// The context manager that swallows exceptions. Calling it gives a value of the same name.
pub(super) const SUPPRESS: &str = "contextlib.suppress";

impl<'t> Python<'_, '_, 't> {
    /// Either the `else` or any one of the handlers may run. A handler finds all that the body has bound.
    pub(super) fn attempt(&mut self, node: Node<'t>) -> Continues {
        let Some(body) = node.field("body") else { return true };
        let clauses = node.children();
        let bodies = |kind: &'static str| {
            let wanted = clauses.iter().filter(move |clause| clause.kind().starts_with(kind));
            wanted.filter_map(|clause| clause.children().pop())
        };
        let (since, mut tallies) = (self.jumps.len(), self.analysis.branches());
        let (ends, raised) = (self.block(body), self.after_failure());
        let mut onward = (ends && bodies("else").all(|body| self.block(body))).then(|| self.state());
        for handler in bodies("except") {
            self.analysis.end_branch(&mut tallies);
            let handled = (self.resume(Some(raised.clone())) && self.block(handler)).then(|| self.state());
            onward = self.merge(onward, handled);
        }
        self.analysis.join_branches(tallies);
        let continues = self.resume(onward);
        match bodies("finally").next() {
            Some(cleanup) => self.leave(since, continues, |python| python.block(cleanup)),
            None => continues,
        }
    }

    /// Enters each of a `with`'s items in turn, runs its body, and leaves them in reverse.
    pub(super) fn within(&mut self, items: &[Node<'t>], body: Node<'t>) -> Continues {
        let Some((item, rest)) = items.split_first() else { return self.block(body) };
        let Some(item) = item.first_child() else { return true };
        let alias = item.field("alias");
        self.entered = None;
        let manager = self.evaluate(alias.and(item.first_child()).unwrap_or(item));
        let inside = self.entered.take().filter(|inside| *inside != self.process.directories);
        let bound = match &manager {
            Value::Instance(class) => self.call_method(*class, "__enter__", &Arguments::default()),
            Value::List(yielded) => Value::either(yielded.iter().cloned()),
            other => other.clone(),
        };
        alias.into_iter().for_each(|alias| self.assign(alias, bound.clone()));
        let outside = inside.map(|inside| std::mem::replace(&mut self.process.directories, inside));
        let since = self.jumps.len();
        let ends = self.nested(|python| python.within(rest, body));
        match manager {
            Value::Instance(class) => self.leave(since, ends, |python| {
                python.call_method(class, "__exit__", &Arguments::default());
                true
            }),
            Value::Library(name) if &*name == SUPPRESS => ends || self.resume(Some(self.after_failure())),
            _ if let Some(outside) = outside => self.leave(since, ends, |python| {
                python.process.directories = Rc::clone(&outside);
                true
            }),
            _ => ends,
        }
    }

    /// Runs `cleanup` for the jumps that were made since there were `since`, and for the block's end if it `ends`.
    fn leave(
        &mut self,
        since: usize,
        ends: Continues,
        cleanup: impl Fn(&mut Self) -> Continues,
    ) -> Continues {
        let (ended, jumps, mut tallies) =
            (ends.then(|| self.state()), since..self.jumps.len(), self.analysis.branches());
        let jumped = jumps.clone().fold(None, |all, at| self.merge(all, Some(self.jumps[at].1.clone())));
        if self.resume(jumped) {
            let before = Rc::clone(&self.process.directories);
            cleanup(self);
            for (_, state) in self.jumps[jumps].iter_mut().filter(|_| self.process.directories != before) {
                state.directories = Rc::clone(&self.process.directories);
            }
            self.analysis.end_branch(&mut tallies);
        }
        let continues = self.resume(ended) && cleanup(self);
        self.analysis.join_branches(tallies);
        continues
    }
}
