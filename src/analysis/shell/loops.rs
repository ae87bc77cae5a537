//! What the shell's loops go through, and what they test. The engine does the going round.

use std::cell::Cell;
use std::rc::Rc;

use super::Shell;
use super::state::{Outcome, State};
use super::syntax::{Command, List, Part, Word, bare};
use crate::analysis::engine::{Ends, Interpreter, Jump, Loops, OneOf, Values};
use crate::model::text::{self, Mark, PartlyKnown};

/// Stands between the items of one round. A summary of rounds keeps what it separates apart.
const BETWEEN_ITEMS: &str = "\u{1F}";

impl Shell<'_, '_> {
    pub(super) fn for_loop(
        &mut self,
        name: &str,
        words: Option<&[Word]>,
        body: &List,
        mut state: State,
    ) -> Outcome {
        let lists = match words {
            Some(words) => self.items(words, &mut state),
            None => self.analysis.arrays(&state.process.variables, "@").map(|all| all.to_vec()),
        };
        let width = name.split(' ').count();
        let lists = match width {
            1 => lists,
            _ => lists.map(|items| items.chunks(width).map(|round| round.join(BETWEEN_ITEMS)).collect()),
        };
        // Going through each list by itself multiplies the work at every level of a nest. So in a costly one the
        // longest list gives the count, and each round has the items of them all.
        let longest = lists
            .iter()
            .max_by_key(|items| text::total(items.iter().map(|item| text::count(item))).unwrap_or(u64::MAX));
        let (lists, all) = match longest {
            Some(longest) if lists.len() > 1 && self.analysis.should_sum_up() => {
                let kept = lists.iter().filter(|items| items.is_empty() || *items == longest);
                (kept.cloned().collect(), Some(lists.concat()))
            }
            _ => (lists, None),
        };
        let place = Some(std::ptr::from_ref(body).addr());
        self.each(lists, state, |shell, items, state| {
            let ends = shell.over_named(place, &items, state, &mut |shell, items, mut state| {
                let items = all.as_deref().unwrap_or(items).iter().map(|item| text::one_of(item));
                let values = shell.analysis.summed_up(items.collect());
                shell.bind_items(name, values, &mut state);
                shell.list(body, state)
            });
            shell.after_loop(ends)
        })
    }

    /// zsh gives each of several blank-separated names an item of its own.
    fn bind_items(&mut self, names: &str, rounds: Values, state: &mut State) {
        if !names.contains(' ') {
            return self.bind(names, rounds, state);
        }
        for (index, name) in names.split(' ').enumerate() {
            let item = |round: &String| {
                round.split(BETWEEN_ITEMS).nth(index).map_or_else(text::unknown, str::to_owned)
            };
            self.bind(name, rounds.iter().map(item).collect(), state);
        }
    }

    fn items(&mut self, words: &[Word], state: &mut State) -> OneOf<Vec<String>> {
        // An empty list has no rounds, so only a quoted scalar can give an empty item.
        let is_quoted_scalar = |word: &Word| match &word[..] {
            [Part::Double(inside)] => !matches!(&inside[..], [Part::Parameter(list)] if list.is_list()),
            _ => false,
        };
        let may_be_empty = words.iter().any(is_quoted_scalar);
        self.fields(words, state).map(|mut items| {
            for item in items.iter_mut().filter(|item| !may_be_empty && text::is_unset(item)) {
                *item = item.recast(Mark::Unset, Mark::Unknown);
            }
            items
        })
    }

    /// zsh's and csh's `repeat`.
    pub(super) fn repeat_loop(&mut self, count: &Word, body: &List, mut state: State) -> Outcome {
        let items = match self.calculate(count, &mut state).certain().parse() {
            Ok(..1) => Vec::new(),
            Ok(count) => text::sequence(1, count, 1, 0),
            Err(_) => vec![Mark::Name.into()],
        };
        let ends = self.over(&items, state, &mut |shell, _, state| shell.list(body, state));
        self.after_loop(ends)
    }

    pub(super) fn while_loop(&mut self, until: bool, condition: &List, body: &List, state: State) -> Outcome {
        let stage = condition.first().and_then(|first| first.pipelines[0].stages.first());
        let words = match stage.map(|stage| &stage.command) {
            Some(Command::Simple { words, .. }) => &words[..],
            _ => &[],
        };
        if until || words.first().and_then(|word| bare(word)) != Some("read") {
            let is_constant = words.iter().all(|word| bare(word).is_some()) && !words.is_empty();
            let only_sleeps = matches!(&condition[..], [only] if only.pipelines.len() == 1)
                && stage.is_some_and(|stage| stage.program() == Some("sleep"));
            let retried = Cell::new(None);
            let test = &mut |shell: &mut Self, state| {
                let copies = shell.analysis.copies_so_far();
                let mut tested = shell.condition(condition, state);
                retried.set((shell.analysis.copies_so_far() > copies).then_some(copies));
                if only_sleeps {
                    tested.fail = None;
                }
                tested.negated(until)
            };
            let body = &mut |shell: &mut Self, state| shell.list(body, state);
            // A copy that the test makes is made again before the loop can end.
            let advance = &mut |shell: &mut Self, mut state: State| {
                if let Some(copies) = retried.get() {
                    shell.analysis.settle_copies(copies, &mut state.process, false);
                }
                Outcome::ok(state)
            };
            let ends = self.repeat(is_constant, state, [test, body, advance]);
            return self.after_loop(ends);
        }
        let (inputs, outer) = (self.input_lines(), self.stdin.take());
        let outcome = self.each(inputs, state, |shell, lines, state| {
            let ends = shell.over(&lines, state, &mut |shell, lines, state| {
                let lines = lines.iter().map(|line| text::one_of(line) + "\n");
                shell.stdin = Some(shell.analysis.summed_up(lines.collect()));
                let read = shell.condition(condition, state.clone()).ok;
                shell.stdin = Some(Values::default());
                read.map_or(Outcome::ok(state), |state| shell.list(body, state))
            });
            shell.after_loop(ends)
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
        let test = &mut |shell: &mut Self, state| match condition.is_empty() {
            true => Outcome::ok(state),
            false => shell.arithmetic_command(condition, state),
        };
        let advance = &mut |shell: &mut Self, mut state| {
            shell.calculate(step, &mut state);
            Outcome::ok(state)
        };
        let ends = self.repeat(
            condition.is_empty(),
            state,
            [test, &mut |shell, state| shell.list(body, state), advance],
        );
        self.after_loop(ends)
    }

    /// A csh label and the code after it. `before` is how the code before it has ended.
    pub(super) fn label(
        &mut self,
        name: &Rc<str>,
        body: &List,
        is_revisited: bool,
        before: Outcome,
    ) -> Outcome {
        let is_here = |jump: &Jump| *jump == Jump::Goto(Rc::clone(name));
        let (before, arrived) = (self.settle(before), self.land(0, is_here));
        let mut entering = self.merge(before, arrived);
        // A `goto` to a name that is not known may lead to any label.
        let is_open = |jump: &Jump| matches!(jump, Jump::Goto(label) if !text::is_known(label));
        let open = self.jumps.iter().filter(|(jump, _)| is_open(jump)).map(|(_, state)| state.clone());
        for state in Vec::from_iter(open) {
            entering = self.merge(entering, Some(state));
        }
        match entering {
            Some(state) if is_revisited => self.goto_loop(name, body, state),
            Some(state) => self.list(body, state),
            None => {
                let outcome = self.list_after(Outcome::default(), body);
                let returned = self.land(0, is_here).map(|state| self.goto_loop(name, body, state));
                self.combine(outcome, returned.unwrap_or_default())
            }
        }
    }

    /// The code after a label that a later `goto` leads back to.
    fn goto_loop(&mut self, label: &Rc<str>, body: &List, state: State) -> Outcome {
        let round = &mut |shell: &mut Self, state| {
            let since = shell.jumps.len();
            let outcome = shell.list(body, state);
            let ended = shell.settle(outcome);
            shell.jumps.extend(ended.map(|state| (Jump::Break(1), state)));
            shell.land(since, |jump| *jump == Jump::Goto(Rc::clone(label))).into()
        };
        let ends = self.repeat(
            true,
            state,
            [&mut |_, state| Outcome::ok(state), round, &mut |_, state| Outcome::ok(state)],
        );
        self.after_loop(ends)
    }

    fn after_loop(&mut self, Ends { finished, broken }: Ends<State>) -> Outcome {
        self.merge(finished, broken).map(Outcome::either).unwrap_or_default()
    }
}
