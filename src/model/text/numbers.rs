//! Runs of numbers that are too long to spell out, and how many items a field stands for.

use super::encoding::labels;
use super::{Mark, Part, PartlyKnown};

/// A run of `count` numbers.
pub fn many(count: u64) -> String {
    Part::Many(Some(count)).into()
}

/// `field` as one that stands for `count` items, which differ in its first unknown name.
pub fn counted_as(field: &str, count: u64) -> String {
    field.replacen(Mark::Name.char(), &many(count), 1).replace(Mark::Name.char(), "_")
}

/// How many items a field stands for, if that is known.
pub fn count(field: &str) -> Option<u64> {
    if !field.is_known_but_for(|mark| matches!(mark, Mark::Many | Mark::Fresh | Mark::Home)) {
        return None;
    }
    labels(field, Mark::Many).try_fold(1u64, |total, label| Some(total.saturating_mul(label.parse().ok()?)))
}

/// The sum of `counts`, if all are known.
pub fn total(counts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    counts.into_iter().try_fold(0u64, |sum, count| Some(sum.saturating_add(count?)))
}

/// One of the items that `field` stands for.
pub fn one_of(field: &str) -> String {
    field.fill(Mark::Many, Mark::Name.as_str())
}

/// What is left of the items that `field` stands for after a filter: some of them, and no longer a known number.
pub fn sifted(field: &str) -> String {
    super::narrowed(&one_of(field))
}

/// The numbers from `first` to `last`. The middle of a long run is one [`Mark::Many`].
pub fn sequence(first: i64, last: i64, step: u64, width: usize) -> Vec<String> {
    const SPELT_OUT: u64 = 64;
    let stride = i128::from(step.max(1)) * if last < first { -1 } else { 1 };
    let steps = first.abs_diff(last) / step.max(1);
    let number = |index: u64| format!("{:0width$}", i128::from(first) + stride * i128::from(index));
    if steps < SPELT_OUT {
        (0..=steps).map(number).collect()
    } else {
        vec![number(0), many(steps - 1), number(steps)]
    }
}

/// `items` with the first numbers of each [`sequence`]'s middle spelt out, for a loop that may skip some
/// rounds or leave early.
pub fn unrolled(items: &[String]) -> Vec<String> {
    let mut allowance = 256;
    let mut unroll = |at: usize| {
        if !items[at].is_lone(Mark::Many) {
            return None;
        }
        let (before, count) = (items.get(at.checked_sub(1)?)?, count(&items[at])?);
        let [first, last] = [before, items.get(at + 1)?].map(|number| number.parse::<i64>().ok());
        let (first, last) = (i128::from(first?), i128::from(last?));
        let (step, spelt) = ((last - first) / (i128::from(count) + 1), count.min(allowance));
        allowance -= spelt;
        let width = if before.starts_with('0') { before.len() } else { 0 };
        let numbers = (1..=spelt).map(|index| format!("{:0width$}", first + step * i128::from(index)));
        Some(numbers.chain((spelt < count).then(|| many(count - spelt))).collect())
    };
    (0..items.len()).flat_map(|at| unroll(at).unwrap_or_else(|| vec![items[at].clone()])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_sequence_keeps_its_count() {
        let total: Option<u64> = sequence(1, 1_000_000, 1, 0).iter().map(|field| count(field)).sum();
        assert_eq!(total, Some(1_000_000));
        assert_eq!(
            unrolled(&sequence(5, 500, 5, 3)),
            Vec::from_iter((1..=100).map(|n| format!("{:03}", n * 5)))
        );
        assert_eq!(sequence(10, 4, 3, 2), ["10", "07", "04"]);
    }
}
