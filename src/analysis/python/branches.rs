//! `if` and `match`: following each arm that could run, and merging what they bind.

use std::rc::Rc;

use super::statement::Continues;
use super::tree::Node;
use super::value::Value;
use super::{Jump, Python, State};
use crate::analysis::engine::directories;
use crate::model::text;

impl<'t> Python<'_, '_, 't> {
    pub(super) fn conditional(&mut self, node: Node<'t>) -> Continues {
        let alternatives = node.fields("alternative");
        let (mut arms, mut decided, mut first) = (Vec::new(), false, None);
        for clause in std::iter::once(node).chain(alternatives) {
            let condition = clause.field("condition");
            let value = condition.map_or(Value::Bool(true), |condition| self.evaluate(condition));
            let truth = value.truth();
            first.get_or_insert(value);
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
        let (tested, first) = (node.field("condition"), first.unwrap_or_default());
        let if_failed = self.analysis.last_despite_failure();
        self.branches(arms, |python, (condition, body)| {
            if first.means_failure(condition == tested) {
                python.submitted = python.submitted.min(if_failed);
            }
            // `if wanted(name):` and `if unwanted(name): continue` both leave only some of a listing.
            condition.or(tested).into_iter().for_each(|tested| python.narrow(tested, condition.is_some()));
            body.is_none_or(|body| python.block(body))
        })
    }

    /// Makes each listing that `condition` looks at stand for some of its entries, given whether it
    /// holds. All the directories, or all but a few names, are as good as all.
    pub(super) fn narrow(&mut self, condition: Node<'t>, holds: bool) {
        let listed = |value: &Value<'t>| matches!(value, Value::Text(path) | Value::Path(path) if !text::is_known(path) && path.contains([text::STAR, text::ALL]));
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

    /// Runs each arm from the same state, and merges the states of those that continue.
    pub(super) fn branches<T>(
        &mut self,
        arms: impl IntoIterator<Item = T>,
        mut run: impl FnMut(&mut Self, T) -> Continues,
    ) -> Continues {
        let (before, mut after, mut tallies) = (self.state(), None, self.analysis.branches());
        for arm in arms {
            let ended = run(self, arm).then(|| self.state());
            after = self.merge(after, ended);
            self.analysis.end_branch(&mut tallies);
            self.resume(Some(before.clone()));
        }
        self.analysis.join_branches(tallies);
        self.resume(after)
    }

    /// Goes on from `state`, if control has got here at all.
    pub(super) fn resume(&mut self, state: Option<State<'t>>) -> Continues {
        let Some((state, scope)) = state.zip(self.scopes.last_mut()) else { return false };
        (*scope, self.process.directories, self.submitted) =
            (state.scope, state.directories, state.submitted);
        true
    }

    /// Takes the jumps of one kind that were made since there were `since`.
    pub(super) fn land(&mut self, since: usize, kind: Jump) -> Option<State<'t>> {
        let landed: Vec<_> = self.jumps.extract_if(since.., |(jump, _)| *jump == kind).collect();
        landed.into_iter().fold(None, |all, (_, state)| self.merge(all, Some(state)))
    }

    /// Where a name is unbound, using it raises, so only its values elsewhere count.
    pub(super) fn merge(&mut self, ours: Option<State<'t>>, theirs: Option<State<'t>>) -> Option<State<'t>> {
        let (mut ours, theirs) = match (ours, theirs) {
            (Some(ours), Some(theirs)) => (ours, theirs),
            (ours, theirs) => return ours.or(theirs),
        };
        if !Rc::ptr_eq(&ours.scope, &theirs.scope) && self.analysis.spend(theirs.scope.len() * 4) {
            for (name, other) in theirs.scope.iter() {
                if ours.scope.get(name) != Some(other) {
                    let value = Value::either(ours.scope.get(name).into_iter().chain([other]).cloned());
                    Rc::make_mut(&mut ours.scope).insert(name.clone(), value);
                }
            }
        }
        if ours.directories != theirs.directories {
            ours.directories = directories(ours.directories.iter().chain(&*theirs.directories).cloned());
        }
        ours.submitted = ours.submitted.max(theirs.submitted);
        Some(ours)
    }
}
