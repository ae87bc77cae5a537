//! Programs that pass text on, whole or in part.

use std::rc::Rc;

use base64::Engine;

use super::{Invocation, Options, Output};
use crate::analysis::engine::Edit;
use crate::analysis::shell;
use crate::model::effect::Change;
use crate::model::text::{self, Mark, PartlyKnown};

pub(super) fn cat(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    match options.operands[..] {
        [file] if file != "-" && call.process.captured && options.given.is_empty() => {
            Some(call.analysis.hand_over(call.process, file))
        }
        _ => {
            let input = call.input(&options.operands);
            options.given.is_empty().then_some(input)
        }
    }
}

pub(super) fn tee(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let input = call.input(&[]);
    for path in &options.operands {
        match options.has("-a") {
            true => call.analysis.append(call.process, path, &input),
            false => call.write(path, Change::Content(input.as_str().into())),
        }
    }
    Some(input)
}

/// Lines in another order are the same lines, but which comes first is no longer known.
pub(super) fn reorder(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let input = call.input(&options.operands);
    call.option_files(&options);
    let mut lines: Vec<_> = input.lines().collect();
    match call.name {
        "uniq" => lines.dedup(),
        "tac" => lines.reverse(),
        _ => {
            lines.sort_by_key(|line| (options.has("-n").then(|| line.trim().parse::<i64>().ok()), *line));
            lines.dedup_by(|a, b| a == b && options.has("-u"));
        }
    }
    if options.has("-r") {
        lines.reverse();
    }
    let counts = options.has("-c -i -e") && !call.is("sort");
    (!counts).then(|| {
        if input.holds(Mark::File) {
            input.clone()
        } else {
            lines.iter().flat_map(|line| [line, "\n"]).collect()
        }
    })
}

pub(super) fn cut_lines(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let input = call.input(&options.operands);
    let bare = call
        .arguments
        .iter()
        .find_map(|word| word.strip_prefix('-').filter(|count| count.parse::<usize>().is_ok()));
    let count = options.value("-n").or(bare).unwrap_or("10");
    if options.has("-c") {
        return None;
    }
    let lines: Vec<_> = input.split_inclusive('\n').collect();
    let (Ok(number), true) = (count.parse::<usize>(), text::is_known(&input)) else {
        return some_of(&input);
    };
    let kept = match call.name {
        "head" => &lines[..number.min(lines.len())],
        _ if count.starts_with('+') => &lines[number.saturating_sub(1).min(lines.len())..],
        _ => &lines[lines.len().saturating_sub(number)..],
    };
    Some(kept.concat())
}

/// What `grep` lets through.
pub(super) fn grep(input: &str, pattern: Option<&str>, options: &Options<'_>) -> Output {
    let plain = |pattern: &&str| pattern.chars().all(|c| c.is_alphanumeric() || "/_-".contains(c));
    let simple = options.given.iter().all(|given| given.is("-v -F -E"));
    match pattern.filter(plain) {
        _ if options.has("-o -c -n -l -q") => None,
        Some(pattern) if simple && text::is_known(input) => Some(
            input.split_inclusive('\n').filter(|line| line.contains(pattern) != options.has("-v")).collect(),
        ),
        // "All but these" is as good as all.
        _ if options.has("-v") => some_of(input).map(|_| input.to_owned()),
        _ => some_of(input),
    }
}

/// Some of the lines of a listing. Of any other text, which ones matters.
pub(super) fn some_of(input: &str) -> Output {
    let is_listed = |line: &str| line.marks().any(|mark| mark.is_wildcard() || mark == Mark::Name);
    input.lines().all(is_listed).then(|| text::narrowed(input))
}

pub(super) fn translate(call: &mut Invocation<'_, '_>) -> Output {
    let input = call.input(&[]);
    let (from, to) = match call.arguments {
        [flag, set] if flag == "-d" => (characters(set)?, Vec::new()),
        [from, to] if !from.starts_with('-') || from == "-" => (characters(from)?, characters(to)?),
        _ => return None,
    };
    let edit: Edit = Rc::new(move |analysis, text| {
        let translated = |c: char| match from.iter().position(|&listed| listed == c) {
            Some(index) => to.get(index).or(to.last()).copied(),
            None => Some(c),
        };
        analysis.spend(text.len() * from.len() / 32).then(|| text.chars().filter_map(translated).collect())
    });
    call.analysis.edited(&input, edit)
}

/// `dos2unix` and its kin change nothing but line ends, which are all read alike.
pub(super) fn convert_line_ends(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    if options.operands.is_empty() || options.has("-O -i") {
        let input = call.input(&options.operands);
        return if options.has("-i") { None } else { Some(input.replace("\r\n", "\n")) };
    }
    for files in options.operands.chunks(if options.has("-n") { 2 } else { 1 }) {
        let input = call.input(&files[..1]);
        let converted = call.analysis.edited(&input, Rc::new(|_, text| Some(text.replace("\r\n", "\n"))))?;
        call.write(files[files.len() - 1], Change::Content(converted.into()));
    }
    None
}

/// The members of one of `tr`'s sets.
fn characters(set: &str) -> Option<Vec<char>> {
    let set = shell::unescape(set).replace("[:upper:]", "A-Z").replace("[:lower:]", "a-z");
    if !set.is_ascii() || set.contains("[:") || set.len() >= 256 {
        return None;
    }
    let mut rest = set.as_bytes();
    let mut members = Vec::new();
    while let [first, b'-', last, after @ ..] | [first @ last, after @ ..] = rest {
        members.extend((*first..=*last).map(char::from));
        rest = after;
    }
    Some(members)
}

pub(super) fn cut_fields(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let input = Some(call.input(&options.operands)).filter(|input| is_spelt_out(input))?;
    let delimiter = options.value("-d").unwrap_or("\t");
    let range = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let bound = |bound: &str, open| if bound.is_empty() { Some(open) } else { bound.parse().ok() };
        Some(bound(first, 1)?..=bound(last, usize::MAX)?)
    };
    let ranges = options.value("-f")?.split(',').take(64).map(range).collect::<Option<Vec<_>>>()?;
    let cut = |line: &str| match line.contains(delimiter) {
        // How many fields lie inside the results of a walk is not known.
        true if delimiter == "/" && text::is_deep(line) => None,
        true => {
            let kept = line
                .split(delimiter)
                .zip(1..)
                .filter(|(_, at)| ranges.iter().any(|range| range.contains(at)));
            Some(kept.map(|(field, _)| field).collect::<Vec<_>>().join(delimiter) + "\n")
        }
        false => Some(text::narrowed(line) + "\n"),
    };
    options.given.iter().all(|given| given.listed).then(|| input.lines().map(cut).collect())?
}

pub(super) fn reverse(call: &mut Invocation<'_, '_>) -> Output {
    let input = call.input(&call.options().operands);
    text::is_known(&input).then(|| input.lines().flat_map(|line| line.chars().rev().chain(['\n'])).collect())
}

/// Whether text is known but for the names in a listing.
pub(super) fn is_spelt_out(input: &str) -> bool {
    !input.marks().any(|mark| mark.is_opaque() || mark == Mark::File)
}

pub(super) fn decode(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let input = call.input(&options.operands);
    let encoded: String =
        options.has("-d").then(|| call.analysis.words_in(&input))?.split_whitespace().collect();
    let bytes =
        base64::engine::general_purpose::STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok()?;
    Some(text::from_outside(&String::from_utf8(bytes).ok()?).into_owned())
}
