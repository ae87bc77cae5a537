//! Loops. Rounds are followed one by one while that is exact and cheap, and summed up after that.

use super::state::{Jump, Outcome, State};
use super::syntax::{Command, List, Part, Word, bare};
use super::{Shell, Values};
use crate::analysis::engine::{Items, MOST_VALUES, union};
use crate::model::effect::Times;
use crate::model::text;

const MOST_EXACT_ROUNDS: usize = 1024;
/// Enough for a value to travel through a loop's variables, and to time a repeated query.
const SUMMARY_ROUNDS: usize = 3;

impl Shell<'_, '_> {
    pub(super) fn for_loop(
        &mut self,
        name: &str,
        words: Option<&[Word]>,
        body: &List,
        mut state: State,
    ) -> Outcome {
        let lists = match words {
            Some(words) => {
                let mut lists = self.fields(words, &mut state);
                // An empty list has no rounds, so only a quoted scalar can give an empty item.
                let is_quoted_scalar = |word: &Word| match &word[..] {
                    [Part::Double(inside)] => {
                        !matches!(&inside[..], [Part::Parameter(list)] if list.is_list())
                    }
                    _ => false,
                };
                for item in lists
                    .iter_mut()
                    .flatten()
                    .filter(|item| text::is_unset(item) && !words.iter().any(is_quoted_scalar))
                {
                    *item = item.replace(text::UNSET, &text::unknown());
                }
                lists
            }
            None => {
                self.analysis.arrays(&state.process.variables, "@").iter().map(|all| all.to_vec()).collect()
            }
        };
        self.each(lists, state, |shell, items, state| {
            shell.over(&items, state, |shell, values, mut state| {
                shell.bind(name, values.iter().map(|value| text::one_of(value)).collect(), &mut state);
                shell.list(body, state)
            })
        })
    }

    pub(super) fn while_loop(&mut self, until: bool, condition: &List, body: &List, state: State) -> Outcome {
        let words = match condition.first().and_then(|first| first.pipelines[0].stages.first()) {
            Some(stage) if let Command::Simple { words, .. } = &stage.command => &words[..],
            _ => &[],
        };
        if until || words.first().and_then(|word| bare(word)) != Some("read") {
            let constant = words.iter().all(|word| bare(word).is_some()) && !words.is_empty();
            let test = |shell: &mut Self, state| shell.condition(condition, state).negated(until);
            return self.repeat(constant, state, test, |shell, state| shell.list(body, state), |_, _| ());
        }
        let (inputs, outer) = (self.input_lines(), self.stdin.take());
        let outcome = self.each(inputs, state, |shell, lines, state| {
            shell.over(&lines, state, |shell, lines, state| {
                shell.stdin = Some(lines.iter().map(|line| format!("{line}\n")).collect());
                let read = shell.condition(condition, state.clone()).ok;
                shell.stdin = Some(vec![text::unknown()]);
                read.map_or(Outcome::ok(state), |state| shell.list(body, state))
            })
        });
        self.stdin = outer;
        outcome
    }

    pub(super) fn counted_loop(
        &mut self,
        [start, condition, step]: [&Word; 3],
        body: &List,
        mut state: State,
    ) -> Outcome {
        self.calculate(start, &mut state);
        let test = |shell: &mut Self, state| match condition.is_empty() {
            true => Outcome::ok(state),
            false => shell.arithmetic_command(condition, state),
        };
        let advance = |shell: &mut Self, state: &mut State| drop(shell.calculate(step, state));
        self.repeat(condition.is_empty(), state, test, |shell, state| shell.list(body, state), advance)
    }

    /// Goes through a list. `round` gets the values of which its item is one.
    fn over(
        &mut self,
        items: &[String],
        state: State,
        round: impl Fn(&mut Self, &[String], State) -> Outcome,
    ) -> Outcome {
        let is_number = |item: &String| item.parse::<i64>().is_ok() || item.starts_with(text::MANY);
        let kind = if items.iter().all(is_number) { Items::Same } else { Items::Different };
        self.looping(|shell| {
            let unrolled = (!shell.analysis.is_unrolling_costly()).then(|| text::unrolled(items));
            let (mut rest, mut state) = (unrolled.as_deref().unwrap_or(items), Some(state));
            while let Some(before) = state.take_if(|_| !rest.is_empty()) {
                let size = if shell.analysis.is_unrolling_costly() { MOST_VALUES / 2 } else { 1 };
                let group = rest.split_off(..size.min(rest.len())).unwrap_or_default();
                let count = text::total(group.iter().map(|item| text::count(item)));
                let once = |shell: &mut Self, times, state| {
                    shell.round(times, kind, |shell| round(shell, group, state))
                };
                let bookmark = shell.analysis.bookmark();
                let kept = (count != Some(1)).then(|| before.clone());
                state = once(shell, Times::of(count), before);
                if let (Some(before), Some(after)) = (kept, &mut state) {
                    widen(&before, after);
                    let again = shell.analysis.queried_since(&bookmark) && count.is_none();
                    for _ in (1..SUMMARY_ROUNDS).filter(|_| again) {
                        once(shell, Times::Unknown, after.clone());
                    }
                }
            }
            state
        })
    }

    /// Goes round while `test` succeeds. `constant` says that the test looks at no variable.
    fn repeat(
        &mut self,
        constant: bool,
        state: State,
        test: impl Fn(&mut Self, State) -> Outcome,
        body: impl Fn(&mut Self, State) -> Outcome,
        advance: impl Fn(&mut Self, &mut State),
    ) -> Outcome {
        self.looping(|shell| {
            let (mut state, mut left, mut summarised) = (state, None, 0);
            let (first_jump, start) = (shell.jumps.len(), shell.analysis.bookmark());
            for exact_rounds in 0.. {
                let (before, bookmark, jumps) = (state.clone(), shell.analysis.bookmark(), shell.jumps.len());
                let (mut unsure, earlier) = (summarised > 0, shell.analysis.last_submission());
                let times = if unsure { Times::Unknown } else { Times::ONCE };
                let after = shell.round(times, Items::Same, |shell| {
                    let tested = test(shell, state);
                    if tested.ok.is_some() && tested.fail.is_some() {
                        (unsure, shell.analysis.frame.times) =
                            (true, Times::Unknown.within(shell.analysis.frame.times));
                    }
                    left = shell.merge(left.take(), tested.fail);
                    tested.ok.map(|state| body(shell, state)).unwrap_or_default()
                });
                let Some(mut after) = after else { return left };
                advance(shell, &mut after);
                let (stable, costly) = (after.is_like(&before), shell.analysis.is_unrolling_costly());
                let may_leave = shell.jumps.len() > jumps;
                if !(unsure
                    || stable
                    || costly
                    || exact_rounds >= MOST_EXACT_ROUNDS
                    || (constant && may_leave))
                {
                    state = after;
                    continue;
                }
                let may_submit_again = summarised == 0 && after.submitted > earlier;
                widen(&before, &mut after);
                state = shell.merge(Some(before), Some(after))?;
                summarised += 1;
                let again = may_submit_again || shell.analysis.queried_since(&bookmark);
                if (unsure && (stable || costly) && !again) || summarised >= SUMMARY_ROUNDS {
                    if left.is_none() && shell.jumps.len() == first_jump {
                        shell.analysis.endless_since(&start);
                    }
                    let by_jump_only = left.is_none() && shell.jumps.len() > first_jump;
                    return shell.merge(left, (!by_jump_only).then_some(state));
                }
            }
            left
        })
    }

    /// Runs one round, and returns the state in which the next would start.
    fn round(
        &mut self,
        times: Times,
        items: Items,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Option<State> {
        let (since, start) = (self.jumps.len(), self.analysis.last_submission());
        let outcome = self.nested(|shell| {
            shell.analysis.begin_round(times, items);
            body(shell)
        });
        let (ended, continued) = (self.settle(outcome), self.land(since, |jump| jump == Jump::Continue(1)));
        let onward = self.merge(ended, continued);
        let leaving = self.jumps[since..].iter().map(|(_, state)| state.submitted).max();
        self.analysis.end_round(start, onward.as_ref().map(|state| state.submitted), leaving);
        onward
    }

    /// Runs a whole loop, and takes the `break`s that end with it.
    fn looping(&mut self, rounds: impl FnOnce(&mut Self) -> Option<State>) -> Outcome {
        let (since, outer) = (self.jumps.len(), self.analysis.frame.clone());
        self.analysis.begin_loop();
        let ended = rounds(self);
        self.analysis.frame = outer;
        let broken = self.land(since, |jump| matches!(jump, Jump::Break(0 | 1) | Jump::Continue(0 | 1)));
        for (jump, _) in &mut self.jumps[since..] {
            if let Jump::Break(levels) | Jump::Continue(levels) = jump {
                *levels -= 1;
            }
        }
        self.merge(ended, broken).map(Outcome::either).unwrap_or_default()
    }
}

/// Makes each counter that a round has changed stand for any number.
fn widen(before: &State, after: &mut State) {
    let changed = after.process.variables.clone();
    let is_number = |array: &[String]| matches!(array, [only] if only.parse::<i64>().is_ok());
    for (name, variable) in changed.iter() {
        let earlier = before.process.variables.get(name);
        if earlier.is_some_and(|earlier| earlier != variable)
            && variable.values.iter().flatten().any(|v| is_number(v))
        {
            let others =
                variable.values.iter().filter(|value| !value.as_deref().is_some_and(is_number)).cloned();
            let any_number: Values = vec![text::NAME.into()];
            after.variables().entry(name).values = union(others.collect(), [Some(any_number.into())]);
        }
    }
}
