//! What operators, properties and methods make of values. Anything else makes an unknown.

use super::List;
use super::variables::as_entry;
use crate::analysis::programs::{directory_of, name_of};
use crate::model::text::{self, Mark};
use crate::model::{path, strings, wildcard};

pub const TRUE: &str = "True";
pub const FALSE: &str = "False";

pub fn unknown() -> List {
    vec![text::unknown()]
}

pub fn boolean(truth: Option<bool>) -> List {
    truth.map_or_else(unknown, |truth| vec![if truth { TRUE } else { FALSE }.to_owned()])
}

pub fn truth(items: &[String]) -> Option<bool> {
    match items {
        [] => Some(false),
        [only] if text::is_known(only) => Some(!["", "0", FALSE].contains(&only.as_str())),
        _ => items.iter().all(|item| text::is_known(item)).then_some(true),
    }
}

pub fn binary(left: &List, operator: &str, right: &List) -> List {
    let (first, second) = (left.join(" "), right.join(" "));
    let numbers = first.parse::<i64>().ok().zip(second.parse::<i64>().ok());
    let is_known = left.len() <= 1 && text::is_known(&first) && text::is_known(&second);
    let folded = || is_known.then(|| (first.to_lowercase(), second.to_lowercase()));
    let number = |result: Option<i64>| vec![result.map_or(Mark::Name.into(), |number| number.to_string())];
    let is_counter = |text: &str| text.parse::<i64>().is_ok() || text::one_of(text) == Mark::Name.to_string();
    match (operator, numbers) {
        ("+", Some((a, b))) => number(a.checked_add(b)),
        ("-", Some((a, b))) => number(a.checked_sub(b)),
        ("*", Some((a, b))) => number(a.checked_mul(b)),
        ("%", Some((a, b))) => number(a.checked_rem(b)),
        ("..", Some((a, b))) => text::sequence(a, b, 1, 0),
        ("-lt", Some((a, b))) => boolean(Some(a < b)),
        ("-le", Some((a, b))) => boolean(Some(a <= b)),
        ("-gt", Some((a, b))) => boolean(Some(a > b)),
        ("-ge", Some((a, b))) => boolean(Some(a >= b)),
        ("+", _) if is_counter(&first) && is_counter(&second) => number(None),
        ("+", _) if left.len() != 1 || right.len() > 1 || as_entry(&first).is_some() => {
            [&left[..], right].concat()
        }
        ("+", _) => vec![first + &second],
        ("-" | "*" | "/" | "%" | "..", _) => number(None),
        ("-eq" | "-ne", _) => boolean(folded().map(|(a, b)| (a == b) == (operator == "-eq"))),
        ("-like" | "-notlike", _) => {
            boolean(folded().map(|(a, b)| wildcard::matches(&b, &a) == (operator == "-like")))
        }
        ("-join", _) => vec![left.join(&second)],
        ("-f", _) => vec![
            right.iter().enumerate().fold(first, |all, (at, item)| all.replace(&format!("{{{at}}}"), item)),
        ],
        ("-split", _)
            if text::is_known(&first)
                && !second.is_empty()
                && !second.contains(['\\', '.', '[', '|', '(']) =>
        {
            first.split(&second).map(str::to_owned).collect()
        }
        ("??", _) if left.is_empty() => right.clone(),
        ("??" | "-as", _) => left.clone(),
        ("[]", _) => indexed(left, &second),
        _ => unknown(),
    }
}

fn indexed(items: &List, index: &str) -> List {
    if items.iter().any(|item| as_entry(item).is_some()) {
        return member(items, &index.to_lowercase());
    }
    if let [only] = &items[..]
        && !text::is_known(only)
    {
        return vec![text::narrowed(&text::one_of(only))];
    }
    match index.parse::<isize>() {
        Ok(index) => {
            let at =
                if index < 0 { items.len().checked_add_signed(index) } else { Some(index.unsigned_abs()) };
            Vec::from_iter(at.and_then(|at| items.get(at)).map(|item| text::one_of(item)))
        }
        // It is one of them, and each is judged.
        Err(_) => items.clone(),
    }
}

/// A property of each item.
pub fn member(items: &List, name: &str) -> List {
    if strings::is_among("count length", name) {
        let count = text::total(items.iter().map(|item| text::count(item)))
            .filter(|&count| name == "count" || count != 1);
        return vec![count.map_or(Mark::Name.into(), |count| count.to_string())];
    }
    let property = |item: &String| match (as_entry(item), name) {
        (Some((key, _)), "keys") => Some(key.to_owned()),
        (Some((key, value)), _) => (key == name || name == "values").then(|| value.to_owned()),
        (_, "fullname" | "path" | "providerpath" | "pspath") => Some(item.clone()),
        (_, "name") => Some(name_of(item)),
        (_, "parent" | "directory" | "directoryname") => Some(directory_of(item)),
        (_, "basename" | "extension") => Some(Mark::Name.into()),
        _ => Some(text::unknown()),
    };
    items.iter().filter_map(property).collect()
}

/// The methods of a string that keep a path recognisable.
pub fn method(item: &str, name: &str, arguments: &[String]) -> List {
    let trimmed = |c: char| arguments.first().map_or(c.is_whitespace(), |set| set.contains(c));
    vec![match (name, arguments) {
        ("tostring", []) => item.to_owned(),
        ("trim", _) => item.trim_matches(trimmed).to_owned(),
        ("trimend", _) => item.trim_end_matches(trimmed).to_owned(),
        ("trimstart", _) => item.trim_start_matches(trimmed).to_owned(),
        ("tolower", _) => item.to_ascii_lowercase(),
        ("toupper", _) => item.to_ascii_uppercase(),
        ("replace", [old, new]) if !old.is_empty() && item.len() * new.len() < 1 << 16 => {
            item.replace(old, new)
        }
        ("split", [separator]) if !separator.is_empty() && text::is_known(item) => {
            return item.split(separator).map(str::to_owned).collect();
        }
        _ => text::unknown(),
    }]
}

/// `Join-Path`, which puts even an absolute path below the one before.
pub fn joined(first: &str, rest: &[String]) -> String {
    rest.iter()
        .fold(first.to_owned(), |whole, next| path::inside(&whole, next.trim_start_matches(['/', '\\'])))
}
