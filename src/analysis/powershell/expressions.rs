//! The values of expressions, and what a condition rules out.

use super::binding::Given;
use super::cmdlets::Cmdlet;
use super::operators::{self, boolean, truth};
use super::syntax::{Command, Expression, Statement};
use super::variables::{as_entry, entry};
use super::{List, Outcome, PowerShell, State, Values, one};
use crate::analysis::engine::{Interpreter, OneOf, Scoped, cost};
use crate::model::text;

/// Past this many items, a list that keeps growing ends in an unknown.
const LONGEST_LIST: usize = 1024;

impl PowerShell<'_, '_> {
    pub(super) fn evaluate(&mut self, expression: &Expression, state: &mut State) -> Values {
        self.nested(|shell| shell.value_of(expression, state))
    }

    fn value_of(&mut self, expression: &Expression, state: &mut State) -> Values {
        match expression {
            Expression::Unknown => Values::default(),
            Expression::Text(text) => one(text),
            Expression::Variable(name) => self.variable(name, state),
            Expression::Joined(parts) => {
                self.fold(parts, state, |all, next| vec![all.concat() + &next.join(" ")])
            }
            Expression::List(items) => self.fold(items, state, |all, next| [&all[..], next].concat()),
            Expression::Table(entries) => {
                entries.iter().fold(OneOf::only(Vec::new()), |table, (key, value)| {
                    let values = self.evaluate(value, state);
                    self.pairs(&table, &values, |table, items| with_entry(table, key, items))
                })
            }
            Expression::Output(statements) => {
                self.printed_by(state, |shell, state| shell.statements(statements, state))
            }
            Expression::Block(block) => one(self.item_for(block)),
            Expression::Not(value) => {
                self.evaluate(value, state).map(|items| boolean(truth(&items).map(|truth| !truth)))
            }
            Expression::Binary(left, operator, right) => {
                let [left, right] = [left, right].map(|side| self.evaluate(side, state));
                let values =
                    self.pairs(&left, &right, |left, right| operators::binary(left, operator, right));
                // What is unknown may be `$null`.
                let may_be_null =
                    operator == "??" && left.iter().any(|items| !text::is_known(&items.concat()));
                if may_be_null {
                    self.analysis.one_of(values.map(set).into_iter().chain(right))
                } else {
                    values
                }
            }
            Expression::Member(owner, name) => {
                self.evaluate(owner, state).map(|items| operators::member(&items, name))
            }
            Expression::Method(owner, name, arguments) => {
                let owner = self.evaluate(owner, state);
                let arguments = self.fold(arguments, state, |all, next| [&all[..], next].concat());
                self.method(&owner, name, &arguments, state)
            }
            Expression::Static(name, arguments) => {
                let given = |values: Values| values.into_iter().map(|items| vec![Given::of(items)]).collect();
                let arguments =
                    Vec::from_iter(arguments.iter().map(|argument| given(self.evaluate(argument, state))));
                self.printed_by(state, |shell, state| {
                    shell.each(super::binding::combinations(&arguments), state, |shell, given, state| {
                        shell.call_static(name, &given, state)
                    })
                })
            }
            Expression::Opaque(parts) => {
                let values = self.fold(parts, state, |all, next| [&all[..], next].concat());
                self.printed_by(state, |shell, state| shell.run_somehow(values.first(), state));
                Values::default()
            }
        }
    }

    fn method(&mut self, owner: &Values, name: &str, arguments: &Values, state: &mut State) -> Values {
        if let Some(method) = Cmdlet::called(&format!("*::{name}"), &[], false) {
            let given = Vec::from_iter(arguments.first().iter().map(|item| Given::of(vec![item.clone()])));
            return self.printed_by(state, |shell, state| shell.cmdlet(method, &given, Some(owner), state));
        }
        let items = [&owner.first()[..], arguments.first()].concat();
        if !self.blocks_in(&items).is_empty() {
            return self.printed_by(state, |shell, state| shell.run_somehow(&items, state));
        }
        let apply = |items: &List, arguments: &List| {
            items.iter().flat_map(|item| operators::method(item, name, arguments)).collect()
        };
        self.pairs(owner, arguments, apply)
    }

    fn fold(
        &mut self,
        parts: &[Expression],
        state: &mut State,
        add: impl Fn(&List, &List) -> List,
    ) -> Values {
        parts.iter().fold(OneOf::only(Vec::new()), |all, part| {
            let next = self.evaluate(part, state);
            self.pairs(&all, &next, &add)
        })
    }

    /// What `combine` makes of each value of `left` with each of `right`.
    pub(super) fn pairs(
        &mut self,
        left: &Values,
        right: &Values,
        combine: impl Fn(&List, &List) -> List,
    ) -> Values {
        let mut values = Vec::new();
        for (left, right) in left.iter().flat_map(|left| right.iter().map(move |right| (left, right))) {
            let mut items = combine(left, right);
            if items.len() > LONGEST_LIST {
                items.splice(LONGEST_LIST / 2..items.len() - LONGEST_LIST / 4, operators::unknown());
            }
            if !self.analysis.spend(cost::WORD + items.len())
                || !self.analysis.afford(items.iter().map(String::len).sum())
            {
                return Values::default();
            }
            values.push(items);
        }
        self.analysis.one_of(values)
    }

    pub(super) fn test(&mut self, condition: &Expression, mut state: State) -> Outcome {
        if let Some(name) = tested_variable(condition) {
            // A variable may have been removed in a way that is not followed.
            let tested = self.test(&Expression::Variable(name), state.clone());
            return Outcome { fail: tested.fail.or(Some(state)), ..tested };
        }
        match condition {
            Expression::Not(inner) => self.test(inner, state).negated(true),
            Expression::Binary(left, operator, right) if operator == "-and" || operator == "-or" => {
                let mut outcome = self.test(left, state);
                let rest = outcome.branch(operator == "-and").take().map(|state| self.test(right, state));
                self.combine(outcome, rest.unwrap_or_default())
            }
            Expression::Static(name, arguments)
                if name.starts_with("string::isnullor") && arguments.len() == 1 =>
            {
                self.test(&arguments[0], state).negated(true)
            }
            // A variable of the environment equals `$null` when it is empty.
            Expression::Binary(left, operator, right)
                if (operator == "-ne" || operator == "-eq") && compares_with_null(left, right) =>
            {
                self.test(if is_null(left) { right } else { left }, state).negated(operator == "-eq")
            }
            _ => {
                let values = self.evaluate(condition, &mut state);
                let may_be = |wanted: bool| values.iter().any(|items| truth(items) != Some(!wanted));
                let mut outcome =
                    Outcome { ok: may_be(true).then(|| state.clone()), fail: may_be(false).then_some(state) };
                // After `if ($name)`, it is not empty.
                if let (Expression::Variable(name), Some(state)) = (condition, &mut outcome.ok)
                    && name != "true"
                {
                    let possible = values.into_iter().filter(|items| truth(items) != Some(false));
                    self.assign(name, possible.map(set).collect(), state);
                }
                for &answer in selecting_answers(condition) {
                    if let (Some(name), Some(state)) = (subject(condition), outcome.branch(answer)) {
                        self.assume_selected(name, state);
                    }
                }
                outcome
            }
        }
    }
}

/// The answers to `condition` that only some of a directory's entries get.
fn selecting_answers(condition: &Expression) -> &'static [bool] {
    match condition {
        Expression::Binary(_, operator, _) => match &**operator {
            "-eq" | "-like" | "-match" | "-in" => &[true],
            "-ne" | "-notlike" | "-notmatch" | "-notin" => &[false],
            "-lt" | "-le" | "-gt" | "-ge" => &[true, false],
            _ => &[],
        },
        Expression::Method(..) => &[true],
        _ => &[],
    }
}

/// The variable with which an expression such as `$file.Name -like 'a*'` starts.
fn subject(mut expression: &Expression) -> Option<&str> {
    loop {
        match expression {
            Expression::Variable(name) => return Some(name),
            Expression::Binary(first, ..) | Expression::Member(first, _) | Expression::Method(first, ..) => {
                expression = first
            }
            _ => return None,
        }
    }
}

/// The variable in `(Test-Path env:NAME)`, which holds if that is not empty.
fn tested_variable(condition: &Expression) -> Option<String> {
    let Expression::Output(statements) = condition else { return None };
    let [Statement::Command(Command { name: Some(Expression::Text(name)), arguments, .. })] = &statements[..]
    else {
        return None;
    };
    let (drive, variable) = arguments.iter().find_map(|argument| match &argument.value {
        Expression::Text(path) => path.split_once(':'),
        _ => None,
    })?;
    (name.eq_ignore_ascii_case("test-path") && drive.eq_ignore_ascii_case("env"))
        .then(|| format!("env:{}", variable.trim_start_matches(['/', '\\'])))
}

fn is_null(value: &Expression) -> bool {
    matches!(value, Expression::Variable(name) if name == "null")
}

/// Whether one side is `$null`, and the other a variable of the environment.
fn compares_with_null(left: &Expression, right: &Expression) -> bool {
    let is_of_environment =
        |side: &Expression| matches!(side, Expression::Variable(name) if name.starts_with("env:"));
    (is_null(left) && is_of_environment(right)) || (is_of_environment(left) && is_null(right))
}

/// `items`, given that the variables in them are set.
fn set(items: List) -> List {
    items.iter().map(|item| if text::is_unset(item) { text::unknown() } else { item.clone() }).collect()
}

pub(super) fn with_entry(table: &List, key: &str, items: &List) -> List {
    let others = table.iter().filter(|item| as_entry(item).is_some_and(|(other, _)| other != key));
    others.cloned().chain(items.iter().map(|item| entry(key, item))).collect()
}
