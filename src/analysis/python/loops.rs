//! Loops: their rounds and counts, and how far they let a walk go.

use super::tree::Node;
use super::value::Value;
use super::{Jump, Python};
use crate::analysis::engine::Items;
use crate::model::effect::Times;
use crate::model::text;

impl<'t> Python<'_, '_, 't> {
    pub(super) fn for_loop(&mut self, node: Node<'t>) {
        let Some(body) = node.field("body") else { return };
        let directories = node.field("left").and_then(|target| target.children().get(1).copied());
        let directories = directories.map_or("", |name| self.text(name));
        let statements = body.children();
        // Emptying the list of directories bounds a walk even in a round that is then skipped.
        let surely_run =
            statements.iter().take_while(|statement| !statement.holds("continue_statement")).count() + 1;
        let statements = statements.into_iter().take(surely_run);
        let levels = statements.filter_map(|statement| self.levels_let_through(statement, directories)).min();
        let Some(mut items) = self.iterate(levels, |python| python.part(node, "right")) else { return };
        if self.analysis.spend(body.bytes().len() / 16)
            && self.counter(node).is_some()
            && body.holds("if_statement")
        {
            items = items.unrolled();
        }
        self.over(node, &items, |python| python.loop_body(body));
    }

    /// The variable that counts the rounds of a `for` statement or clause.
    fn counter(&self, header: Node<'t>) -> Option<&'t str> {
        let target = header.field("left")?;
        match self.text(header.field("right")?).split_once('(')?.0 {
            "range" => Some(self.text(target)),
            "enumerate" => Some(self.text(target.first_child()?)),
            _ => None,
        }
    }

    /// Runs a loop's body once, and says whether another round may follow.
    fn loop_body(&mut self, body: Node<'t>) -> bool {
        let since = self.jumps.len();
        let (ended, continued) = (self.block(body).then(|| self.state()), self.land(since, Jump::Continue));
        let onward = self.merge(ended, continued);
        self.resume(onward)
    }

    /// Runs one round that stands for `times` rounds. `body` says whether another may follow.
    fn round(&mut self, times: Times, items: Items, body: impl FnOnce(&mut Self) -> bool) -> bool {
        let (since, start) = (self.jumps.len(), self.analysis.last_submission());
        let goes_on = self.nested(|python| {
            python.analysis.begin_round(times, items);
            body(python)
        });
        let leaving = self.jumps[since..].iter().map(|(_, state)| state.submitted).max();
        self.analysis.end_round(start, goes_on.then_some(self.submitted), leaving);
        goes_on
    }

    /// How many levels `os.walk` lists with `statement` in the loop over it, if that bounds them.
    fn levels_let_through(&mut self, statement: Node<'t>, directories: &str) -> Option<u32> {
        let Some(test) = statement.field("condition").filter(|_| statement.kind() == "if_statement") else {
            let code = self.text(statement);
            return (code == "break" || empties(code, directories)).then_some(1);
        };
        statement
            .field("consequence")?
            .children()
            .iter()
            .find(|inner| empties(self.text(**inner), directories))?;
        // As in `if depth >= 1:`, where the start has depth 0.
        let [_, bound] = test.children()[..] else { return None };
        let is_plain = matches!(bound.kind(), "integer" | "identifier" | "attribute");
        let most: u8 = is_plain.then(|| self.evaluate(bound))?.string().parse().ok()?;
        let code = self.text(test);
        code.contains(['>', '=']).then(|| u32::from(most) + if code.contains('=') { 1 } else { 2 })
    }

    /// Evaluates an iterator. If it is a walk, only `levels` of it are wanted.
    pub(super) fn iterate<T>(&mut self, levels: Option<u32>, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.walk_levels, levels);
        let result = evaluate(self);
        self.walk_levels = outer;
        result
    }

    /// Runs `body` with the target in `header` bound to each item. Costly loops take their remaining items
    /// at once. `body` says whether another round may follow. That is heeded for numbers and counted items.
    pub(super) fn over(
        &mut self,
        header: Node<'t>,
        source: &Value<'t>,
        mut body: impl FnMut(&mut Self) -> bool,
    ) {
        let Some(target) = header.field("left") else { return };
        let (items, counter) = (source.items(), self.counter(header));
        let counts =
            |item: &Value<'t>| matches!(item, Value::Number(_)) || item.string().starts_with(text::MANY);
        let kind = if items.iter().all(counts) { Items::Same } else { Items::Different };
        let is_in_order = kind == Items::Same || counter.is_some();
        let mut round = |python: &mut Self, group: &[Value<'t>], count| {
            python.round(Times::of(count), kind, |python| {
                python.assign(target, Value::either(group.iter().map(|item| item.rewritten(&text::one_of))));
                python.counters.extend(counter);
                let goes_on = body(python);
                python.counters.retain(|name| Some(*name) != counter);
                goes_on
            })
        };
        self.nested(|python| {
            python.analysis.begin_loop();
            // These would run in place of the longest list's, so they add to no count.
            let others = source.other_items();
            if !others.is_empty() {
                round(python, &others, Some(0));
            }
            let mut rest = &items[..];
            while !rest.is_empty() {
                let size = if python.analysis.is_unrolling_costly() { rest.len() } else { 1 };
                let group = rest.split_off(..size).unwrap_or_default();
                if !round(python, group, text::total(group.iter().map(Value::count))) && is_in_order {
                    break;
                }
            }
        });
    }

    /// The body is gone through again only to time its queries, and to see whether it submits again.
    pub(super) fn while_loop(&mut self, node: Node<'t>) {
        let (Some(condition), Some(body)) = (node.field("condition"), node.field("body")) else { return };
        let (start, since, outer) = (self.analysis.bookmark(), self.jumps.len(), self.analysis.frame.clone());
        let (earlier, mut left) = (self.analysis.last_submission(), None);
        for times in [Times::ONCE, Times::Unknown, Times::Unknown] {
            let goes_on = self.round(times, Items::Same, |python| {
                let tested = python.evaluate(condition);
                let [stays, leaves] = [true, false].map(|holds| match tested.means_failure(holds) {
                    true => python.after_failure(),
                    false => python.state(),
                });
                left = python.merge(left.take(), Some(leaves));
                if tested.truth() != Some(true) {
                    python.analysis.frame.times = Times::Unknown.within(python.analysis.frame.times);
                }
                let goes_on = python.resume(Some(stays)) && python.loop_body(body);
                // As in `while pending:`, where listing one directory adds its own.
                if condition.kind() == "identifier" {
                    let (before, mut added) = (tested.items(), python.evaluate(condition).items());
                    added.retain(|item| !before.contains(item));
                    python.descend_into(&added);
                }
                goes_on
            });
            let onward = goes_on.then(|| self.state());
            left = self.merge(left, onward);
            let may_submit_again = times == Times::ONCE && self.submitted > earlier;
            if !(goes_on && (may_submit_again || self.analysis.queried_since(&start))) {
                break;
            }
        }
        self.resume(left);
        self.analysis.frame = outer;
        if matches!(self.text(condition), "True" | "1") && self.jumps.len() == since {
            self.analysis.endless_since(&start);
        }
    }
}

/// Whether the statement `code` empties the list called `name`.
fn empties(code: &str, name: &str) -> bool {
    let code = if code.len() < 200 { code.replace(' ', "") } else { return false };
    matches!(code.strip_prefix(name), Some(".clear()" | "[:]=[]"))
        || code.strip_prefix("del").and_then(|rest| rest.strip_prefix(name)) == Some("[:]")
}
