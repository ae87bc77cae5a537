//! Running a command once for each batch of words, as `xargs`, `parallel` and `find -exec` do.

use std::rc::Rc;

use super::{Invocation, Output};
use crate::analysis::engine::{Analysis, Flow, Interpreter, Item, Jump, Loops, Outcome, Scoped, Submission};
use crate::model::effect::Width;
use crate::model::limits;
use crate::model::text::{self, Mark, PartlyKnown};

/// A program as a language whose only construct is a loop.
struct Repeater<'r, 'i, 'a> {
    call: &'r mut Invocation<'i, 'a>,
    jumps: Vec<(Jump, Printed)>,
}

/// All that the rounds so far have printed.
#[derive(Clone, Default)]
struct Printed(Rc<String>);

impl Flow for Printed {
    fn submitted(&self) -> Submission {
        Submission::default()
    }

    fn is_like(&self, _other: &Self) -> bool {
        true
    }

    fn widen(&mut self, _before: &Self) {}
}

impl<'a> Scoped<'a> for Repeater<'_, '_, 'a> {
    fn analysis(&mut self) -> &mut Analysis<'a> {
        self.call.analysis
    }
}

impl<'a> Interpreter<'a> for Repeater<'_, '_, 'a> {
    type State = Printed;

    fn join(&mut self, ours: Printed, theirs: Printed) -> Printed {
        let common = ours.0.lines().zip(theirs.0.lines()).take_while(|(a, b)| a == b).count();
        Printed(Rc::new(
            theirs.0.split_inclusive('\n').skip(common).fold(String::clone(&ours.0), |all, line| all + line),
        ))
    }

    fn jumps(&mut self) -> &mut Vec<(Jump, Printed)> {
        &mut self.jumps
    }
}

impl Item for Vec<String> {
    fn count(&self) -> Option<u64> {
        self.iter().try_fold(1u64, |count, word| Some(count.saturating_mul(text::count(word)?)))
    }

    fn is_number(&self) -> bool {
        false
    }

    fn word(&self) -> Option<&str> {
        if let [only] = &self[..] { Some(only) } else { None }
    }

    fn as_match(&self, _: usize, word: String) -> Self {
        vec![word]
    }
}

/// Runs `body` for each batch, as often as the batch's words stand for.
pub(super) fn in_rounds<'b>(
    call: &mut Invocation<'_, '_>,
    batches: impl Iterator<Item = &'b [String]>,
    body: impl Fn(&mut Invocation<'_, '_>, &[String]) -> Output,
) -> Output {
    let batches = Vec::from_iter(batches.map(<[_]>::to_vec));
    let mut repeater = Repeater { call, jumps: Vec::new() };
    let ends = repeater.over(&batches, Printed::default(), &mut |repeater, batches, printed| {
        let batches = batches.iter().map(|batch| Vec::from_iter(batch.iter().map(|word| text::one_of(word))));
        let batches = repeater.call.analysis.summed_up(batches.collect());
        repeater.each(batches, printed, |repeater, batch, mut printed| {
            let output = body(repeater.call, &batch).unwrap_or_else(text::unknown);
            let all = Rc::make_mut(&mut printed.0);
            *all +=
                if all.len() + output.len() <= limits::COMMAND { &output } else { Mark::Unknown.as_str() };
            all.extend(all.ends_with_bare(Mark::Unknown).then_some('\n'));
            Outcome::ok(printed)
        })
    });
    Some(Rc::unwrap_or_clone(ends.finished?.0))
}

/// The same for a program that runs as many batches at once as it has `slots`, so that their threads add up.
pub(super) fn in_slots(
    call: &mut Invocation<'_, '_>,
    slots: Option<Width>,
    batches: &[Vec<String>],
    body: impl Fn(&mut Invocation<'_, '_>, &[String]) -> Output,
) -> Output {
    let start = call.analysis.bookmark();
    let output = in_rounds(call, batches.iter().map(Vec::as_slice), body);
    if let Some(slots) = slots {
        let count = text::total(batches.iter().map(Item::count));
        call.analysis.multiply_widths(&start, slots.at_most(count));
    }
    output
}

/// `rows` joined `size` at a time. A row that stands for a run of numbers stands for as many batches as they fill.
pub(super) fn batched(analysis: &mut Analysis<'_>, rows: &[Vec<String>], size: usize) -> Vec<Vec<String>> {
    if size > 1 {
        rows.iter().flatten().for_each(|word| analysis.forget_matches(word));
    }
    let run = |row: &Vec<String>| row.count().filter(|&count| count > 1);
    let mut batches = Vec::new();
    for stretch in rows.chunk_by(|row, next| run(row).is_none() && run(next).is_none()) {
        let Some(count) = run(&stretch[0]) else {
            batches.extend(stretch.chunks(size).map(<[_]>::concat));
            continue;
        };
        let mut many = Some(count.div_ceil(size as u64));
        let counted = |word: &String| match many.take_if(|_| word.holds(Mark::Many)) {
            Some(many) => text::counted_as(&text::one_of(word), many),
            None => word.fill(Mark::Many, "_"),
        };
        batches.push(stretch[0].iter().map(counted).collect());
    }
    batches
}

/// `items` in few words that stand for as many, so that their combinations can be gone through.
pub(super) fn condensed(analysis: &mut Analysis<'_>, items: &[String]) -> Vec<String> {
    let mut kept: Vec<_> = analysis.summed_up(items.iter().map(|item| text::one_of(item)).collect()).to_vec();
    let known = kept.iter().filter(|item| text::is_known(item)).count() as u64;
    let summary = kept.iter_mut().find(|item| item.holds(Mark::Name));
    if let Some((summary, total)) = summary.zip(text::total(items.iter().map(|item| text::count(item)))) {
        *summary = text::counted_as(summary, total.saturating_sub(known));
    }
    kept
}
