//! Checking a settings file against the types that a client expects in it.

use serde_json::Value;

use super::settings::Settings;
use crate::model::strings::is_among;

type Fits = fn(&Value) -> bool;
/// A test, and the keys that must pass it where they are present.
pub type Shape = [(Fits, &'static str)];

/// Names the first event that `counts` and has an entry that the client would refuse.
pub fn invalid_entry(
    settings: &Settings,
    counts: fn(&str) -> bool,
    is_matcher: Fits,
    is_handler: Fits,
) -> Option<String> {
    let is_complete = |handler: &Value| {
        let needs = match handler["type"].as_str() {
            Some("command") => "command",
            Some("http") => "url",
            Some("mcp_tool") => "tool",
            _ => "type",
        };
        handler[needs].is_string() && is_handler(handler)
    };
    let is_group = |group: &Value| {
        group.get("matcher").is_none_or(is_matcher)
            && group["hooks"].as_array().is_some_and(|all| all.iter().all(is_complete))
    };
    let is_valid =
        |groups: &Value| groups.is_null() || groups.as_array().is_some_and(|all| all.iter().all(is_group));
    let mut events = settings.value["hooks"].as_object().into_iter().flatten();
    let (event, _) = events.find(|(event, groups)| counts(event) && !is_valid(groups))?;
    Some(format!("a {event} entry is invalid"))
}

/// The first key of `object` whose value fails its test.
pub fn misfit(shape: &Shape, object: &Value) -> Option<&'static str> {
    shape.iter().find_map(|&(fits, keys)| {
        let value = |key: &str| key.split('/').try_fold(object, |parent, name| parent.get(name));
        keys.split_whitespace().find(|key| value(key).is_some_and(|value| !fits(value)))
    })
}

pub fn is_strings(list: &Value) -> bool {
    list.as_array().is_some_and(|all| all.iter().all(Value::is_string))
}

pub fn is_positive(number: &Value) -> bool {
    number.as_f64().is_some_and(|number| number > 0.0)
}

pub fn is_one_of(words: &str, value: &Value) -> bool {
    value.as_str().is_some_and(|word| is_among(words, word))
}
