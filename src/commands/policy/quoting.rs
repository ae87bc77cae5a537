//! Writing values into the text of a policy.

/// `text` as a TOML string.
pub fn quoted(text: &str) -> String {
    crate::model::json::line(&text).expect("any string is JSON")
}

/// `items` as a TOML list of strings.
pub fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("[{}]", items.into_iter().map(|item| quoted(item.as_ref())).collect::<Vec<_>>().join(", "))
}
