//! Notations for times, sizes and counts: Slurm's, unless one says otherwise. `None` is a value that is refused.

use std::collections::BTreeSet;

use crate::model::job::Amount;
use crate::model::strings;

/// Array indices that are counted one by one, so that overlapping ranges count once.
const COUNTED_INDICES: u64 = 200_000;

pub fn number(digits: &str) -> Option<u64> {
    (!digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()))
        .then(|| digits.parse().unwrap_or(u64::MAX))
}

/// Digits with at most one point among them.
pub fn decimal(digits: &str) -> Option<f64> {
    digits.bytes().all(|b| b.is_ascii_digit() || b == b'.').then(|| digits.parse().ok())?
}

/// A size such as `1.5 GB`, as LSF and HTCondor write it.
pub fn fractional_megabytes(size: &str) -> Option<u64> {
    let (digits, unit) = size.split_at(size.find(char::is_alphabetic).unwrap_or(size.len()));
    let Amount::Exactly(kilobytes) = megabytes(&format!("1024{unit}"))? else { return None };
    Some((decimal(digits.trim())? * kilobytes as f64 / 1024.0).ceil() as u64)
}

/// The top of Grid Engine's list of slot ranges. `4-` takes as many as there are.
pub fn slots(ranges: &str) -> Option<Amount> {
    let top = |range: &str| match range.split_once('-') {
        Some((least, "")) => positive(least).map(|_| Amount::Unlimited),
        Some(("", most)) => positive(most),
        Some((least, most)) => Some(positive(least)?.max(positive(most)?)),
        None => positive(range),
    };
    ranges.split(',').map(top).collect::<Option<Vec<_>>>()?.into_iter().max()
}

/// Colon-separated fields, each worth the matching number of `units`.
pub fn weighted(fields: &str, units: &[u64]) -> Option<u64> {
    if fields.split(':').count() > units.len() {
        return None;
    }
    fields
        .split(':')
        .zip(units)
        .try_fold(0u64, |sum, (field, unit)| Some(sum.saturating_add(number(field)?.saturating_mul(*unit))))
}

pub fn minutes(time: &str) -> Option<Amount> {
    if strings::is_among("-1 unlimited infinite", &time.to_ascii_lowercase()) {
        return Some(Amount::Unlimited);
    }
    let seconds = match time.split_once('-') {
        Some((days, "")) => weighted(days, &[86400])?,
        Some((days, rest)) => weighted(&format!("{days}:{rest}"), &[86400, 3600, 60, 1])?,
        None if time.matches(':').count() == 2 => weighted(time, &[3600, 60, 1])?,
        None => weighted(time, &[60, 1])?,
    };
    Some(if seconds == 0 { Amount::Unlimited } else { Amount::Exactly(seconds.div_ceil(60)) })
}

pub fn megabytes(size: &str) -> Option<Amount> {
    let (digits, unit) = size.split_at(size.find(|c: char| !c.is_ascii_digit()).unwrap_or(size.len()));
    let power = match unit.to_ascii_lowercase().as_str() {
        "k" | "kb" => 0,
        "" | "m" | "mb" => 1,
        "g" | "gb" => 2,
        "t" | "tb" => 3,
        _ => return None,
    };
    let megabytes = number(digits)?.saturating_mul(1 << (10 * power)).div_ceil(1024);
    Some(if megabytes == 0 { Amount::Unlimited } else { Amount::Exactly(megabytes) })
}

/// A number as C's `strtol` reads it: blanks around it and a plus sign do no harm.
fn lenient(number: &str) -> &str {
    number.trim().trim_start_matches('+')
}

/// A count of tasks or CPUs, which takes no suffix and cannot be zero.
pub fn positive(count: &str) -> Option<Amount> {
    number(lenient(count)).filter(|&count| count > 0).map(Amount::Exactly)
}

/// A count, where `1k` is 1024.
pub fn count(count: &str) -> Option<Amount> {
    let count = lenient(count);
    let scaled = |suffixes: [char; 2], factor: u64| {
        Some(number(count.strip_suffix(suffixes)?)?.saturating_mul(factor))
    };
    number(count)
        .or_else(|| scaled(['k', 'K'], 1 << 10))
        .or_else(|| scaled(['m', 'M'], 1 << 20))
        .map(Amount::Exactly)
}

/// The top of a range or list of node counts.
pub fn nodes(range: &str) -> Option<Amount> {
    let counts: Vec<_> = range
        .split(':')
        .next()?
        .trim_start_matches('-')
        .split(['-', ','])
        .map(count)
        .collect::<Option<_>>()?;
    (range.contains(',') || counts.is_sorted()).then(|| counts.into_iter().max())?
}

/// The sum of a list of `[TYPE:]N`.
pub fn gpus(list: &str) -> Option<Amount> {
    let mut counts =
        list.split(',').map(|item| item.rsplit(':').next().and_then(count).unwrap_or(Amount::Exactly(1)));
    counts.try_fold(Amount::Exactly(0), |sum, count| Some(sum.combine(count, u64::saturating_add)))
}

/// The GPUs in a list of generic resources.
pub fn gres(list: &str) -> Option<Amount> {
    let items = list.split(',').map(|item| item.trim_start_matches("gres:").trim_start_matches("gres/"));
    let gpu_items: Vec<_> = items.filter(|item| item.split([':', '=']).next() == Some("gpu")).collect();
    if gpu_items.is_empty() { Some(Amount::Exactly(0)) } else { gpus(&gpu_items.join(",").replace('=', ":")) }
}

/// How many distinct indices an array has. Its throttle is ignored.
pub fn array_tasks(array: &str) -> Option<Amount> {
    let ranges = array.split('%').next()?.trim_matches(['[', ']']).split_terminator(',').map(|item| {
        let (range, step) = item.split_once(':').unwrap_or((item, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some((number(lenient(first))?, number(lenient(last))?, number(step)?))
            .filter(|(first, last, step)| first <= last && *step > 0)
    });
    let ranges: Vec<_> = ranges.collect::<Option<_>>()?;
    let size = |&(first, last, step): &(u64, u64, u64)| ((last - first) / step).saturating_add(1);
    let total = ranges.iter().map(size).fold(0, u64::saturating_add);
    if ranges.len() == 1 || total > COUNTED_INDICES {
        return Some(Amount::Exactly(total));
    }
    let indices = ranges.iter().flat_map(|&(first, last, step)| (first..=last).step_by(step as usize));
    Some(Amount::Exactly(indices.collect::<BTreeSet<_>>().len() as u64))
}

/// How many hosts a list such as `n[01-10],gpu3` names.
pub fn hosts(list: &str) -> Option<Amount> {
    let (mut total, mut current) = (0u64, 1u64);
    for (index, piece) in list.split(['[', ']']).enumerate() {
        if index % 2 == 1 {
            let Amount::Exactly(size) = array_tasks(piece)? else { return None };
            current = current.saturating_mul(size);
        } else if let commas @ 1.. = piece.matches(',').count() as u64 {
            (total, current) = (total.saturating_add(current).saturating_add(commas - 1), 1);
        }
    }
    Some(Amount::Exactly(total.saturating_add(current)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Amount::{Exactly, Unlimited};

    #[test]
    fn times() {
        let read = ["90", "10:30", "36:00:00", "1-12:30", "0:0", "2h", "1:2:3:4"].map(minutes);
        let expected = [Exactly(90), Exactly(11), Exactly(2160), Exactly(2190), Unlimited].map(Some);
        assert_eq!(read, [&expected[..], &[None, None]].concat()[..]);
    }

    #[test]
    fn lists() {
        assert_eq!(array_tasks("1-10,5-15%2"), Some(Exactly(15)));
        assert_eq!(array_tasks("1,2,3,"), Some(Exactly(3)));
        assert_eq!(["2-4", " +3", "4-2"].map(nodes), [Some(Exactly(4)), Some(Exactly(3)), None]);
        assert_eq!(hosts("n[01-10,12],a,b[1-2]c[1-3]"), Some(Exactly(18)));
        assert_eq!(gres("tmp:10G,gpu:a100:2,gpu"), Some(Exactly(3)));
    }
}
