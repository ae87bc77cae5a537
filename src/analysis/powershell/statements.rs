//! Statements, pipelines, and calls of scripts and script blocks.

use std::rc::Rc;

use super::binding::{Bound, Declared, Given};
use super::expressions::with_entry;
use super::operators::FALSE;
use super::syntax::{self, Block, Expression, Statement};
use super::{List, Outcome, PowerShell, State, Values, one};
use crate::analysis::engine::{Interpreter, Jump, Loops, OneOf, Scoped, Script, cost};
use crate::model::effect::{Kind, Unknown};
use crate::model::strings;
use crate::model::text::{self, PartlyKnown};

impl PowerShell<'_, '_> {
    pub(super) fn statements(&mut self, statements: &[Statement], state: State) -> Outcome {
        let mut outcome = Outcome::ok(state);
        for statement in statements {
            let Some(state) = self.settle(outcome) else { return Outcome::default() };
            outcome = self.statement(statement, None, state);
        }
        outcome
    }

    fn statement(&mut self, statement: &Statement, input: Option<&Values>, state: State) -> Outcome {
        self.analysis.spend(cost::STATEMENT);
        self.nested(|shell| shell.carry_out(statement, input, state))
    }

    fn carry_out(&mut self, statement: &Statement, input: Option<&Values>, mut state: State) -> Outcome {
        match statement {
            Statement::Value(value) => {
                let values = self.evaluate(value, &mut state);
                self.print(&values, state)
            }
            Statement::Command(command) => self.command(command, input, state),
            Statement::Pipeline(stages) => {
                let Some((last, earlier)) = stages.split_last() else { return Outcome::ok(state) };
                let input =
                    earlier.iter().fold(None, |input, stage| {
                        Some(self.printed_by(&mut state, |shell, state| {
                            shell.statement(stage, input.as_ref(), state)
                        }))
                    });
                self.statement(last, input.as_ref(), state)
            }
            Statement::Chain(first, links) => {
                let first = self.statement(first, None, state);
                links.iter().fold(first, |mut outcome, (after_success, next)| {
                    let rest =
                        outcome.branch(*after_success).take().map(|state| self.statement(next, None, state));
                    self.combine(outcome, rest.unwrap_or_default())
                })
            }
            Statement::Background(job) => {
                let start = self.analysis.bookmark();
                self.printed_by(&mut state.clone(), |shell, state| shell.statement(job, None, state));
                self.analysis.leave_running(&start);
                Outcome::ok(state)
            }
            Statement::Assign(target, value) => {
                let values = self.evaluate(value, &mut state);
                self.store(target, values, &mut state);
                Outcome::ok(state)
            }
            Statement::If(arms, otherwise) => self.branch(
                arms,
                state,
                |shell, (condition, _), state| shell.test(condition, state),
                |shell, arm, state| shell.statements(arm.map_or(otherwise, |(_, body)| body), state),
            ),
            Statement::ForEach { variable, items, body } => {
                let items = self.evaluate(items, &mut state);
                self.for_each(variable, items, state, &mut |shell, state| shell.statements(body, state))
            }
            Statement::While { first, test, body, step } => {
                let started = self.statements(first, state);
                let Some(state) = self.settle(started) else { return Outcome::default() };
                let is_constant = matches!(test, Expression::Variable(name) if name == "true");
                let ends = self.repeat(
                    is_constant,
                    state,
                    [
                        &mut |shell, state| shell.test(test, state),
                        &mut |shell, state| shell.statements(body, state),
                        &mut |shell, state| shell.statements(step, state),
                    ],
                );
                self.merge(ends.finished, ends.broken).into()
            }
            Statement::Try { body, catches, finally } => self.attempt(body, catches, finally, state),
            Statement::Jump(jump, value) => {
                let outcome = self.statements(value, state);
                let left = self.settle(outcome);
                self.jumps.extend(left.map(|state| (jump.clone(), state)));
                Outcome::default()
            }
            Statement::Invalid(source) => {
                let words = source.split(|c: char| c.is_whitespace() || "\"'|&;,(){}".contains(c));
                let words = Vec::from_iter(words.filter(|word| !word.is_empty()).map(str::to_owned));
                let problem =
                    format!("PowerShell's `{}` cannot be parsed", strings::excerpt(source.trim(), 40));
                self.analysis.emit(Kind::Unknown(Unknown::Syntax {
                    problem,
                    programs: words.clone(),
                    words,
                }));
                Outcome::ok(state)
            }
        }
    }

    fn store(&mut self, target: &Expression, values: Values, state: &mut State) {
        match target {
            Expression::Variable(name) => self.assign(name, values, state),
            Expression::List(targets) => {
                for (at, target) in targets.iter().enumerate() {
                    self.store(
                        target,
                        values.clone().map(|items| Vec::from_iter(items.get(at).cloned())),
                        state,
                    );
                }
            }
            Expression::Member(owner, key) => {
                let tables = self.evaluate(owner, state);
                let changed = self.pairs(&tables, &values, |table, items| with_entry(table, key, items));
                self.store(owner, changed, state);
            }
            Expression::Binary(owner, _, index) => {
                let key = self.evaluate(index, state).certain().concat().to_lowercase();
                let lists = self.evaluate(owner, state);
                let changed = self.pairs(&lists, &values, |list, items| match strings::is_name(&key) {
                    true => with_entry(list, &key, items),
                    false => [&list[..], items].concat(),
                });
                self.store(owner, changed, state);
            }
            _ => {}
        }
    }

    fn attempt(
        &mut self,
        body: &[Statement],
        catches: &[Vec<Statement>],
        finally: &[Statement],
        state: State,
    ) -> Outcome {
        let (since, before) = (self.jumps.len(), state.clone());
        let tried = self.statements(body, state);
        let mut after = self.settle(tried);
        if !catches.is_empty() {
            // The error may have come anywhere in the body.
            let thrown = self.land(since, |jump| *jump == Jump::Raise);
            let failed = self.merge(thrown, after.clone());
            let mut failed = self.merge(failed, Some(before.clone())).unwrap_or_else(|| before.clone());
            self.assign("_", Values::default(), &mut failed);
            let caught = self.each(catches, failed, |shell, catch, state| shell.statements(catch, state));
            let caught = self.settle(caught);
            after = self.merge(after, caught);
        }
        if let Some(after) = after {
            return self.statements(finally, after);
        }
        let leaving = self.jumps.get(since).map_or(before, |(_, state)| state.clone());
        self.statements(finally, leaving);
        Outcome::default()
    }

    pub(super) fn for_each(
        &mut self,
        variable: &str,
        lists: Values,
        state: State,
        body: &mut dyn FnMut(&mut Self, State) -> Outcome,
    ) -> Outcome {
        self.each(lists, state, |shell, items: List, state| {
            // A table is one object, and not a list of its entries.
            let is_table = items.iter().any(|item| super::variables::as_entry(item).is_some());
            let rounds = if is_table { vec![text::unknown()] } else { items.clone() };
            let ends = shell.over(&rounds, state, &mut |shell, some, mut state| {
                let values = match is_table {
                    true => OneOf::only(items.clone()),
                    false => {
                        shell.analysis.summed_up(some.iter().map(|item| vec![text::one_of(item)]).collect())
                    }
                };
                shell.assign(variable, values, &mut state);
                body(shell, state)
            });
            shell.merge(ends.finished, ends.broken).into()
        })
    }

    /// Sends `values` down the pipeline.
    pub(super) fn print(&mut self, values: &Values, mut state: State) -> Outcome {
        if state.process.captured {
            state.output = self.pairs(&state.output, values, |earlier, more| [&earlier[..], more].concat());
        }
        Outcome::ok(state)
    }

    /// Runs `body`, and takes what it sends down the pipeline.
    pub(super) fn printed_by(
        &mut self,
        state: &mut State,
        body: impl FnOnce(&mut Self, State) -> Outcome,
    ) -> Values {
        let mut inner = State { output: OneOf::only(Vec::new()), ..state.clone() };
        inner.process.captured = true;
        let outcome = body(self, inner);
        let Some(mut after) = self.settle(outcome) else { return Values::default() };
        after.process.captured = state.process.captured;
        std::mem::swap(&mut after.output, &mut state.output);
        std::mem::replace(state, after).output
    }

    pub(super) fn run_script(
        &mut self,
        script: &Script,
        arguments: &[Given],
        input: Option<&Values>,
        state: State,
    ) -> Outcome {
        if script.text.trim_start().begins_opaque() {
            self.analysis.unreadable("code for PowerShell", &script.text);
            return self.print(&Values::default(), state);
        }
        let since = self.jumps.len();
        let outcome = self.in_script(script, |shell| {
            let block = syntax::parse(shell.analysis, &script.text);
            Some(shell.enter(&block, arguments, input, state.clone()))
        });
        let ended = outcome.map_or(Some(state), |outcome| self.settle(outcome));
        let left = self.land(since, |_| true);
        self.merge(ended, left).map(Outcome::either).unwrap_or_default()
    }

    /// Calls a function or a script block, with variables of its own.
    pub(super) fn call_block(
        &mut self,
        block: &Rc<Block>,
        arguments: &[Given],
        input: Option<&Values>,
        state: State,
    ) -> Outcome {
        let words = Vec::from_iter(arguments.iter().map(|given| &given.value));
        let called =
            self.call(Rc::as_ptr(block), words, |shell| shell.enter(block, arguments, input, state.clone()));
        let Some(mut outcome) = called else { return Outcome::either(state) };
        outcome.states().for_each(|after| self.leave_scope(&state.process, after));
        outcome
    }

    /// Runs a block among the caller's variables.
    pub(super) fn enter(
        &mut self,
        block: &Block,
        arguments: &[Given],
        input: Option<&Values>,
        mut state: State,
    ) -> Outcome {
        let declared =
            block.parameters.iter().map(|own| Declared { names: &own.name, takes_value: !own.is_switch });
        let declared: Vec<_> = declared.collect();
        let positional = Vec::from_iter(declared.iter().filter(|own| own.takes_value).map(|own| own.names));
        let bound = Bound::of(&declared, &positional, arguments);
        for parameter in &block.parameters {
            let values = match (bound.get(&parameter.name), &parameter.default, input) {
                (Some(items), ..) => OneOf::only(items.clone()),
                (_, Some(default), _) => self.evaluate(default, &mut state),
                _ if parameter.is_switch => one(FALSE),
                (.., Some(piped)) => piped.clone(),
                _ => OneOf::only(Vec::new()),
            };
            self.assign(&parameter.name, values, &mut state);
        }
        if !arguments.is_empty() || state.process.variables.get("$args").is_none() {
            self.assign("args", OneOf::only(bound.rest), &mut state);
        }
        if let Some(input) = input {
            self.assign("input", input.clone(), &mut state);
        }
        let since = self.jumps.len();
        let outcome = self.statements(&block.body, state);
        let returned = self.land(since, |jump| matches!(jump, Jump::Return(_)));
        self.combine(outcome, returned.into())
    }

    /// Runs the blocks among `items`, which something that is not known has been given.
    pub(super) fn run_somehow(&mut self, items: &List, mut state: State) -> Outcome {
        for block in self.blocks_in(items) {
            let unknowns = vec![Given::of(vec![text::unknown()]); block.parameters.len()];
            let (since, mut inner) = (self.jumps.len(), state.clone());
            self.assign("_", Values::default(), &mut inner);
            let outcome = self.call_block(&block, &unknowns, None, inner);
            self.jumps.truncate(since);
            state.submitted = self.settle(outcome).map_or(state.submitted, |after| after.submitted);
        }
        self.print(&Values::default(), state)
    }
}
