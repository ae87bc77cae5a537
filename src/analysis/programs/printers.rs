//! Programs whose output follows from their arguments.

use super::{Invocation, Options, Output};
use crate::analysis::engine::Analysis;
use crate::analysis::shell;
use crate::model::effect::Change;
use crate::model::program::Role;
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings};

pub(super) fn echo(call: &mut Invocation<'_, '_>) -> Output {
    let is_flags = |word: &&String| {
        word.strip_prefix('-')
            .is_some_and(|flags| !flags.is_empty() && flags.chars().all(|c| "neE".contains(c)))
    };
    let (flags, words) = call.arguments.split_at(call.arguments.iter().take_while(is_flags).count());
    let (flags, line) = (flags.concat(), words.join(" "));
    Some(
        if flags.contains('e') { shell::unescape(&line) } else { line }
            + if flags.contains('n') { "" } else { "\n" },
    )
}

pub fn printf(analysis: &mut Analysis<'_>, arguments: &[String]) -> String {
    let Some((format, mut values)) = arguments.split_first() else { return String::new() };
    let format = shell::unescape(format);
    let mut printed = String::new();
    while analysis.spend(8 + format.len())
        && (printed.len() < crate::model::limits::COMMAND || analysis.afford(printed.len() + 1))
    {
        let (before, mut rest) = (values.len(), format.as_str());
        while let Some((literal, directive)) = rest.split_once('%') {
            let after_flags =
                directive.trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #.".contains(c));
            let (flags, mut after) = (&directive[..directive.len() - after_flags.len()], after_flags.chars());
            printed += literal;
            printed += &match after.next() {
                Some('%') | None => "%".to_owned(),
                Some(conversion) => {
                    convert(conversion, flags, values.split_off_first().map_or("", String::as_str))
                }
            };
            rest = after.as_str();
        }
        printed += rest;
        if values.is_empty() || values.len() == before {
            break;
        }
    }
    printed
}

fn convert(conversion: char, flags: &str, value: &str) -> String {
    let width = flags.trim_start_matches('-').parse::<u8>().map(usize::from);
    match (conversion, width, value.parse::<i64>()) {
        ('s' | 'd' | 'i', _, _) if flags.is_empty() => value.to_owned(),
        ('b', ..) => shell::unescape(value),
        ('q', ..) => strings::quote(value),
        ('d' | 'i', Ok(width), Ok(number)) if flags.starts_with('0') => format!("{number:0width$}"),
        ('s' | 'd' | 'i', Ok(width), _) if text::is_known(value) && flags.starts_with('-') => {
            format!("{value:<width$}")
        }
        ('s' | 'd' | 'i', Ok(width), _) if text::is_known(value) => format!("{value:>width$}"),
        _ => Mark::Name.into(),
    }
}

pub(super) fn seq(call: &mut Invocation<'_, '_>) -> Output {
    if call.arguments.last().is_some_and(|last| text::is_all_cores(last)) {
        return Some(text::all_cores() + "\n");
    }
    let is_number = |word: &&String| word.parse::<i64>().is_ok();
    let (options, numbers) =
        call.arguments.split_at(call.arguments.iter().take_while(|word| !is_number(word)).count());
    let parsed = Options::leading("-s|--separator=", options);
    let separator = parsed.values("-s").last();
    let plain = separator.is_some() || options.iter().all(|option| option == "-w");
    let formatted = options.first().is_some_and(|option| option.starts_with("-f"));
    let (first, step, last) =
        match numbers.iter().map(|number| number.parse().ok()).collect::<Option<Vec<i64>>>().as_deref() {
            Some(&[last]) if plain || formatted => (1, 1, last),
            Some(&[first, last]) if plain || formatted => (first, 1, last),
            Some(&[first, step, last]) if (plain || formatted) && step != 0 => (first, step, last),
            _ => return fractions(call.arguments).or_else(|| Some(format!("{}\n", Mark::Name))),
        };
    if first != last && (last < first) != (step < 0) {
        return Some(String::new());
    }
    if formatted {
        return Some(so_many((first.abs_diff(last) / step.unsigned_abs()).saturating_add(1)));
    }
    let width = if parsed.has("-w") { numbers.iter().map(String::len).max().unwrap_or(0).min(64) } else { 0 };
    Some(text::sequence(first, last, step.unsigned_abs(), width).join(separator.unwrap_or("\n")) + "\n")
}

fn fractions(arguments: &[String]) -> Output {
    let numbers = arguments.iter().map(|number| number.parse().ok()).collect::<Option<Vec<f64>>>()?;
    let &[first, step, last] = &numbers[..] else { return None };
    let steps = (last - first) / step + 1e-9;
    (0.0..1e15).contains(&steps).then(|| so_many(steps as u64 + 1))
}

fn so_many(count: u64) -> String {
    text::many(count) + "\n"
}

pub(super) fn basename(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let (paths, suffix) = match options.operands[..] {
        [ref path, suffix] if !options.has("-a -s") => (std::slice::from_ref(path), suffix),
        ref paths => (paths, options.value("-s").unwrap_or_default()),
    };
    let stem = |name: String| {
        name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).map_or(name.clone(), text::narrowed)
    };
    Some(
        paths
            .iter()
            .map(|path| if suffix.is_empty() { name_of(path) } else { stem(name_of(path)) } + "\n")
            .collect(),
    )
}

/// The last component of a path that may be unknown or stand for the results of a walk.
pub fn name_of(path: &str) -> String {
    let name = path::base_name(path);
    if text::is_deep(name) || (name.has_opaque() && !text::is_unset(path)) {
        Mark::Name.into()
    } else {
        name.to_owned()
    }
}

pub fn directory_of(path: &str) -> String {
    let parent = path::parent(path);
    if text::is_deep(path::base_name(path)) {
        path::inside(parent, Mark::Found.as_str())
    } else {
        parent.to_owned()
    }
}

pub(super) fn formatted(call: &mut Invocation<'_, '_>) -> Output {
    Some(printf(call.analysis, Options::leading("", call.arguments).rest))
}

pub(super) fn dirname(call: &mut Invocation<'_, '_>) -> Output {
    each_operand(call, |_, path| directory_of(path))
}

pub(super) fn realpath(call: &mut Invocation<'_, '_>) -> Output {
    each_operand(call, |call, path| call.analysis.real_path(call.process, path))
}

pub(super) fn which(call: &mut Invocation<'_, '_>) -> Output {
    each_operand(call, |_, name| path::somewhere_on_path(name))
}

pub(super) fn pwd(call: &mut Invocation<'_, '_>) -> Output {
    Some(call.analysis.real_path(call.process, ".") + "\n")
}

pub(super) fn printenv(call: &mut Invocation<'_, '_>) -> Output {
    Some(call.analysis.exported(call.process, call.arguments.first()?)? + "\n")
}

fn each_operand(
    call: &mut Invocation<'_, '_>,

    line: impl Fn(&mut Invocation<'_, '_>, &str) -> String,
) -> Output {
    let options = call.options();
    let wanted = call.process.captured && !options.has("--relative-to");
    wanted.then(|| options.operands.iter().map(|operand| line(call, operand) + "\n").collect())
}

pub(super) fn mktemp(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let template = options.operands.first().copied();
    let name = template.unwrap_or("tmp.").trim_end_matches('X').to_owned() + Mark::Fresh.as_str();
    let temporary = || call.analysis.exported(call.process, "TMPDIR").unwrap_or_else(|| "/tmp".to_owned());
    let made = match options.value(Role::Inside) {
        None if template.is_some() && !options.has((Role::Inside, "-t")) => name,
        directory => path::inside(&directory.map_or_else(temporary, str::to_owned), &name),
    };
    call.write(&made, if options.has("-d") { Change::Directory } else { Change::Content("".into()) });
    Some(made + "\n")
}

pub(super) fn sleep(call: &mut Invocation<'_, '_>) -> Output {
    call.analysis.sleep(call.arguments.iter().map(|length| seconds(length)).sum());
    Some(String::new())
}

/// A length of time as `sleep` takes it.
pub fn seconds(length: &str) -> Option<f64> {
    let units = [('m', 60.0), ('h', 3600.0), ('d', 86400.0), ('s', 1.0)];
    let scaled = units.into_iter().find_map(|(unit, factor)| Some((length.strip_suffix(unit)?, factor)));
    let (number, factor) = scaled.unwrap_or((length, 1.0));
    number.parse::<f64>().ok().filter(|number| !number.is_nan()).map(|number| number * factor)
}
