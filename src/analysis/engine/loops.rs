//! Loops, once for every language.
//!
//! Rounds are followed one by one while that is exact and cheap. The rest are then summed up as one round
//! that stands for them all, in which the item is any of the remaining ones and each counter is any number.

use super::Analysis;
use super::flow::{Flow, Interpreter, Jump, Outcome};
use super::repetition::{Checkpoint, Items};
use crate::model::effect::Times;
use crate::model::text::{self, Mark, PartlyKnown};

const MOST_EXACT_ROUNDS: usize = 1024;
/// The same for a loop that may end in any round. No check lets more queries or connections than this pass as few.
const MOST_TRIES: usize = 20;
/// Enough for a value to travel through a loop's variables, and to time a repeated query.
const SUMMARY_ROUNDS: usize = 3;

/// One entry in the list that a loop goes through. It may stand for many, as a glob does.
pub trait Item: Clone {
    /// How many items it stands for, if that is known.
    fn count(&self) -> Option<u64>;
    fn is_number(&self) -> bool;
    /// Its text, which may stand for the matches of a wildcard.
    fn word(&self) -> Option<&str>;
    /// The item for `word`, which has this `place` among those matches.
    fn as_match(&self, place: usize, word: String) -> Self;
    /// Whether it stands for one item for each core.
    fn is_each_core(&self) -> bool {
        false
    }
    /// `items` with the first numbers of each long run spelt out, if there is one.
    fn unrolled(_items: &[Self]) -> Option<Vec<Self>> {
        None
    }
}

impl Item for String {
    fn count(&self) -> Option<u64> {
        text::count(self)
    }

    fn is_number(&self) -> bool {
        self.parse::<i64>().is_ok() || self.begins_with(Mark::Many)
    }

    fn word(&self) -> Option<&str> {
        Some(self)
    }

    fn as_match(&self, _: usize, word: String) -> Self {
        word
    }

    fn is_each_core(&self) -> bool {
        text::is_all_cores(self)
    }

    fn unrolled(items: &[Self]) -> Option<Vec<Self>> {
        items.iter().any(|item| item.begins_with(Mark::Many)).then(|| text::unrolled(items))
    }
}

/// The states after a loop: once it has run out, and after a `break`.
pub struct Ends<S> {
    pub finished: Option<S>,
    pub broken: Option<S>,
}

impl<S> Default for Ends<S> {
    fn default() -> Self {
        Self { finished: None, broken: None }
    }
}

/// Runs a loop's body, given the items of which this round's is one.
type Body<'b, I, T, S> = &'b mut dyn FnMut(&mut I, &[T], S) -> Outcome<S>;
/// Runs one part of a `while` loop.
type Part<'p, I, S> = &'p mut dyn FnMut(&mut I, S) -> Outcome<S>;

pub trait Loops<'a>: Interpreter<'a> {
    /// Goes through a list.
    fn over<T: Item>(
        &mut self,
        items: &[T],
        state: Self::State,
        body: Body<'_, Self, T, Self::State>,
    ) -> Ends<Self::State> {
        self.over_named(None, items, state, body)
    }

    /// The same for a loop that `name` tells from all others, which saves work in a deep nest.
    fn over_named<T: Item>(
        &mut self,
        name: Option<usize>,
        items: &[T],
        state: Self::State,
        body: Body<'_, Self, T, Self::State>,
    ) -> Ends<Self::State> {
        let kind = if items.iter().all(T::is_number) { Items::Same } else { Items::Different };
        let is_outermost = !self.analysis().is_in_nest();
        looping(self, |this| one_by_one(this, name, items, kind, is_outermost, state, body))
    }

    /// Goes round while `test` succeeds. `is_constant` says that the test looks at no variable.
    fn repeat(
        &mut self,
        is_constant: bool,
        mut state: Self::State,
        [test, body, advance]: [Part<'_, Self, Self::State>; 3],
    ) -> Ends<Self::State> {
        looping(self, |this| {
            let (first_jump, start) = (this.jumps().len(), this.analysis().bookmark());
            let (mut left, mut summaries, mut may_count_tries) = (None, 0, true);
            for exact_rounds in 0.. {
                let (before, bookmark, retry) =
                    (state.clone(), this.analysis().bookmark(), Retry::here(this));
                let (mut is_unsure, earlier) = (summaries > 0, this.analysis().last_submission());
                let after =
                    round(this, if is_unsure { Times::Unknown } else { Times::ONCE }, Items::Same, |this| {
                        let tested = test(this, state);
                        if tested.ok.is_some() && tested.fail.is_some() {
                            is_unsure = true;
                            this.analysis().lose_count();
                        }
                        left = this.merge(left.take(), tested.fail);
                        tested.ok.map(|state| body(this, state)).unwrap_or_default()
                    });
                let Some(mut after) = after.and_then(|after| advance(this, after).ok) else { break };
                let (is_stable, is_costly) = (after.is_like(&before), this.analysis().should_sum_up());
                let only_jumps_end_it = is_constant && this.jumps().len() > retry.jumps;
                let is_exact = !(is_unsure || is_stable || is_costly || only_jumps_end_it);
                if is_exact && exact_rounds < MOST_EXACT_ROUNDS {
                    state = after;
                    continue;
                }
                let asks_again = !is_stable && !is_costly && this.analysis().queried_since(&bookmark);
                if std::mem::take(&mut may_count_tries) && asks_again {
                    retry.take_back(this);
                    if let Some(finished) = within_few_rounds(this, before.clone(), [test, body, advance]) {
                        return this.merge(left, finished);
                    }
                    retry.take_back(this);
                    state = before;
                    continue;
                }
                let may_submit_again = summaries == 0 && after.submitted() > earlier;
                after.widen(&before);
                state = this.join(before, after);
                summaries += 1;
                let must_go_on = may_submit_again || this.analysis().queried_since(&bookmark);
                let has_settled = is_unsure && (is_stable || (is_costly && summaries > 1));
                if (has_settled && !must_go_on) || summaries >= SUMMARY_ROUNDS {
                    let has_jumped = this.jumps().len() > first_jump;
                    if left.is_none() && !has_jumped {
                        this.analysis().endless_since(&start);
                    }
                    // A signal may end even an endless loop, so what follows it is still judged.
                    return if left.is_none() && has_jumped { None } else { this.merge(left, Some(state)) };
                }
            }
            left
        })
    }
}

impl<'a, I: Interpreter<'a>> Loops<'a> for I {}

/// Runs a round for each of `items` while that is cheap, and then one for the rest.
fn one_by_one<'a, I: Interpreter<'a>, T: Item>(
    this: &mut I,
    name: Option<usize>,
    items: &[T],
    kind: Items,
    is_outermost: bool,
    state: I::State,
    body: Body<'_, I, T, I::State>,
) -> Option<I::State> {
    let unrolled = if this.analysis().should_sum_up() { None } else { T::unrolled(items) };
    let (mut rest, mut state) = (unrolled.as_deref().unwrap_or(items), state);
    while let [item, later @ ..] = rest {
        if !later.is_empty() && this.analysis().should_sum_up() {
            let retry = Retry::here(this);
            let after = sum_up(this, name, rest, kind, state.clone(), body);
            if this.analysis().should_sum_up() {
                return after;
            }
            // The rest turns out to submit jobs, and that has earned the loop more single rounds.
            retry.take_back(this);
        }
        if is_outermost && later.is_empty() && !this.analysis().should_sum_up() {
            this.analysis().let_nest_finish();
        }
        let one = std::slice::from_ref(item);
        state = match item.count() {
            Some(1) => round(this, Times::ONCE, kind, |this| body(this, one, state))?,
            _ => sum_up(this, name, one, kind, state, body)?,
        };
        rest = later;
    }
    Some(state)
}

/// The state after a `while` loop, if it surely ends within a few rounds, as one does that counts its tries.
fn within_few_rounds<'a, I: Interpreter<'a>>(
    this: &mut I,
    mut state: I::State,
    [test, body, advance]: [Part<'_, I, I::State>; 3],
) -> Option<Option<I::State>> {
    let mut finished = None;
    for _ in 0..=MOST_TRIES {
        let after = round(this, Times::ONCE, Items::Same, |this| {
            let tested = test(this, state);
            finished = this.merge(finished.take(), tested.fail);
            tested.ok.map(|state| body(this, state)).unwrap_or_default()
        });
        match after.and_then(|after| advance(this, after).ok) {
            None => return Some(finished),
            Some(_) if this.analysis().should_sum_up() => break,
            Some(after) => state = after,
        }
    }
    None
}

/// `items` with each wildcard replaced by the entries that it takes now.
fn listed<T: Item>(analysis: &mut Analysis<'_>, items: &[T]) -> Option<Vec<T>> {
    let mut all = Vec::new();
    for item in items {
        match item.count() {
            Some(_) => all.push(item.clone()),
            None => {
                let words = analysis.listed_matches(item.word()?)?;
                all.extend(words.into_iter().enumerate().map(|(place, word)| item.as_match(place, word)));
            }
        }
    }
    Some(all)
}

/// Runs one round that stands for all of `items`.
fn sum_up<'a, I: Interpreter<'a>, T: Item>(
    this: &mut I,
    name: Option<usize>,
    items: &[T],
    kind: Items,
    before: I::State,
    body: Body<'_, I, T, I::State>,
) -> Option<I::State> {
    let (count, start) = (text::total(items.iter().map(T::count)), this.analysis().bookmark());
    let has_wildcard = count.is_none() && items.iter().filter_map(T::word).any(|word| word.has_wildcard());
    let (retry, earlier) = (Retry::here(this), this.analysis().last_submission());
    let after = round(this, Times::of(count), kind, |this| body(this, items, before.clone()));
    // Only a loop that turns out to submit is worth listing a directory for.
    if has_wildcard
        && this.analysis().last_submission() > earlier
        && !this.analysis().is_coarse()
        && let Some(entries) = listed(this.analysis(), items)
    {
        retry.take_back(this);
        let counted = one_by_one(this, name, &entries, kind, false, before.clone(), body);
        // What is done to each entry is done to the whole directory, which only the wildcard shows.
        let swept = round(this, Times::NEVER, kind, |this| body(this, items, before));
        return this.merge(counted, swept);
    }
    let Some(mut after) = after else {
        // A list of unknown length may be empty.
        return count.is_none().then_some(before);
    };
    if items.iter().any(T::is_each_core) {
        this.analysis().multiply_children_by_cores(&start);
    }
    after.widen(&before);
    // What the round has changed may open a branch that its start has ruled out.
    let may_differ = this.analysis().ruled_out_since(&start) && !after.is_like(&before);
    let repeats = match this.analysis().queried_since(&start) {
        true => SUMMARY_ROUNDS - 1,
        false if !may_differ || this.analysis().frame.times == Times::NEVER => 0,
        false => usize::from(this.analysis().may_repeat_summary(name)),
    };
    for _ in 0..repeats {
        let again = round(this, Times::NEVER, kind, |this| body(this, items, after.clone()));
        if let Some(mut again) = again {
            again.widen(&after);
            after = this.join(after, again);
        }
    }
    Some(after)
}

/// A point from which rounds can be followed again in another way. Taking one copies only counters.
struct Retry {
    checkpoint: Checkpoint,
    jumps: usize,
}

impl Retry {
    fn here<'a>(this: &mut impl Interpreter<'a>) -> Self {
        Self { checkpoint: this.analysis().checkpoint(), jumps: this.jumps().len() }
    }

    /// Forgets what has been followed since.
    fn take_back<'a>(&self, this: &mut impl Interpreter<'a>) {
        this.analysis().roll_back(self.checkpoint.clone());
        this.jumps().truncate(self.jumps);
    }
}

/// Runs one round, and returns the state in which the next would start.
fn round<'a, I: Interpreter<'a>>(
    this: &mut I,
    times: Times,
    items: Items,
    body: impl FnOnce(&mut I) -> Outcome<I::State>,
) -> Option<I::State> {
    let (since, start) = (this.jumps().len(), this.analysis().last_submission());
    let before = this.analysis().bookmark();
    let outcome = this.in_round(times, items, body);
    this.analysis().multiply_children(&before, times);
    let (ended, continued) = (this.settle(outcome), this.land(since, |jump| *jump == Jump::Continue(1)));
    let onward = this.merge(ended, continued);
    let leaving = this.jumps()[since..].iter().map(|(_, state)| state.submitted()).max();
    this.analysis().end_round(start, onward.as_ref().map(Flow::submitted), leaving);
    onward
}

/// Runs a whole loop, and takes the `break`s that end with it.
fn looping<'a, I: Interpreter<'a>>(
    this: &mut I,
    rounds: impl FnOnce(&mut I) -> Option<I::State>,
) -> Ends<I::State> {
    let (since, is_outermost) = (this.jumps().len(), this.analysis().begin_nest());
    let finished = this.nested(rounds);
    if is_outermost {
        this.analysis().end_nest();
    }
    let broken = this.land(since, |jump| matches!(jump, Jump::Break(0 | 1) | Jump::Continue(0 | 1)));
    for (jump, _) in &mut this.jumps()[since..] {
        if let Jump::Break(levels) | Jump::Continue(levels) = jump {
            *levels -= 1;
        }
    }
    Ends { finished, broken }
}
