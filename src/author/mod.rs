//! Help for whoever writes or reads a policy: drafting, importing, testing and describing one.

pub mod brief;
pub mod check;
pub mod import;
pub mod init;
pub mod show;

/// `text` as a TOML string.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7F}', "\\u007F")
}

/// `items` as a TOML list of strings.
fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("[{}]", items.into_iter().map(|item| quoted(item.as_ref())).collect::<Vec<_>>().join(", "))
}
