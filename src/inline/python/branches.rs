//! `if`, `match` and `try`: following each arm that could run, and merging what they bind.

use std::rc::Rc;

use super::statement::Continues;
use super::tree::Node;
use super::value::Value;
use super::{Python, Scope};
use crate::text;

impl<'t> Python<'_, '_, 't> {
    pub(super) fn conditional(&mut self, node: Node<'t>) -> Continues {
        let alternatives = node.fields("alternative");
        let (mut arms, mut decided) = (Vec::new(), false);
        for clause in std::iter::once(node).chain(alternatives) {
            let condition = clause.field("condition");
            let truth = condition.map_or(Some(true), |condition| self.evaluate(condition).truth());
            let body = clause.field("consequence").or_else(|| clause.field("body"));
            arms.extend(
                body.filter(|_| truth != Some(false))
                    .map(|body| (condition.filter(|_| truth.is_none()), Some(body))),
            );
            decided = truth == Some(true);
            if decided {
                break;
            }
        }
        arms.extend((!decided).then_some((None, None)));
        // `if wanted(name):` and `if unwanted(name): continue` both leave only some of a listing.
        let tested = node.field("condition");
        self.branches(arms, |python, (condition, body)| {
            condition.or(tested).into_iter().for_each(|tested| python.narrow(tested, condition.is_some()));
            body.is_none_or(|body| python.block(body))
        })
    }

    /// Makes each listing that `condition` looks at stand for some of its entries, given whether it
    /// holds. All the directories, or all but a few names, are as good as all.
    pub(super) fn narrow(&mut self, condition: Node<'t>, holds: bool) {
        let listed = |value: &Value<'t>| matches!(value, Value::Text(path) | Value::Path(path) if !path.is_ascii() && path.contains([text::STAR, text::ALL]));
        let scope = self.scope();
        if !self.analysis.spend(scope.len()) || !scope.values().any(listed) {
            return;
        }
        let code: String = self.text(condition).lines().filter_map(|line| line.split(" #").next()).collect();
        self.analysis.spend(condition.bytes().len() / 4);
        let by_kind = ["isdir", "is_dir", "isfile", "is_file", "exists", "islink"]
            .iter()
            .any(|test| code.contains(test) && !code.contains("')") && !code.contains("\")"));
        let has = |signs: &[&str]| signs.iter().any(|sign| code.contains(sign));
        let by_name = has(&["==", "!=", "in ", "swith("]) && !has(&["<", ">"]);
        let excludes = by_name && has(&["!=", "not "]) == holds;
        if (by_kind || excludes) && !has(&[" and ", " or "]) {
            return;
        }
        let names = || code.split(|c: char| !c.is_alphanumeric() && c != '_');
        // An age or a size is seldom compared in the same line that takes it from an entry.
        if has(&["<", ">"]) || names().any(|name| scope.get(name).is_some_and(listed)) {
            scope
                .iter()
                .filter(|(_, value)| listed(value))
                .for_each(|(name, value)| self.bind(name.clone(), value.rewritten(&text::narrowed)));
        }
    }

    pub(super) fn choose(&mut self, node: Node<'t>) -> Continues {
        let subjects = Vec::from_iter(node.fields("subject").map(|subject| self.evaluate(subject)));
        let subject = if let [only] = &subjects[..] { only.known_text() } else { None };
        let mut arms = Vec::new();
        for case in node.field("body").map(Node::children).unwrap_or_default() {
            let literal =
                case.first_child().and_then(Node::first_child).filter(|first| first.kind() == "string");
            if literal
                .zip(subject)
                .is_none_or(|(literal, subject)| self.evaluate(literal).string() == subject)
            {
                self.part(case, "guard");
                arms.push(case.field("consequence"));
            }
        }
        self.branches(arms.into_iter().chain([None]), |python, body| {
            body.is_none_or(|body| python.block(body))
        })
    }

    /// Any of a `try`'s handlers may run.
    pub(super) fn attempt(&mut self, node: Node<'t>) {
        for clause in node.children() {
            let body = if clause.kind() == "block" { Some(clause) } else { clause.children().pop() };
            let certain = matches!(clause.kind(), "block" | "finally_clause");
            let arms = [body].into_iter().chain((!certain).then_some(None));
            self.branches(arms, |python, body| body.is_none_or(|body| python.block(body)) || certain);
        }
    }

    /// Runs each arm from the same state, and merges the states of those that continue.
    pub(super) fn branches<T>(
        &mut self,
        arms: impl IntoIterator<Item = T>,
        mut run: impl FnMut(&mut Self, T) -> Continues,
    ) -> Continues {
        let (before, mut after, mut tallies) = (self.scope(), None, self.analysis.branches());
        for arm in arms {
            if run(self, arm) {
                after = self.merge(after, self.scope());
            }
            self.analysis.end_branch(&mut tallies);
            self.resume(Some(Rc::clone(&before)));
        }
        self.analysis.join_branches(tallies);
        self.resume(after)
    }

    /// Goes on with `scope`, if control has got here at all.
    pub(super) fn resume(&mut self, scope: Option<Scope<'t>>) -> Continues {
        scope.zip(self.scopes.last_mut()).map(|(scope, current)| *current = scope).is_some()
    }

    /// Where a name is unbound, using it raises, so only its values elsewhere count.
    pub(super) fn merge(&mut self, merged: Option<Scope<'t>>, scope: Scope<'t>) -> Option<Scope<'t>> {
        let Some(mut merged) = merged else { return Some(scope) };
        if !Rc::ptr_eq(&merged, &scope) && self.analysis.spend(scope.len() * 4) {
            for (name, theirs) in scope.iter() {
                if merged.get(name) != Some(theirs) {
                    let values = merged.get(name).into_iter().chain([theirs]).cloned();
                    let value = Value::either(values);
                    Rc::make_mut(&mut merged).insert(name.clone(), value);
                }
            }
        }
        Some(merged)
    }

    /// Runs a block that may not run. What it binds is kept even if it ends in a jump.
    pub(super) fn optionally(&mut self, block: Node<'t>) {
        self.branches([Some(block), None], |python, block| {
            block.into_iter().for_each(|block| _ = python.block(block));
            true
        });
    }
}
