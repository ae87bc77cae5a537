//! Telling a credential by its name, or by the prefix that its issuer gives it.

/// Words that make a name a secret's, unless more letters follow, as in `tokenizer` and `max_tokens`.
const WORDS: [&str; 14] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "apikey",
    "api_key",
    "api-key",
    "secretkey",
    "accesskey",
    "privatekey",
    "credential",
    "credentials",
    "authorization",
];
const ENDINGS: [&str; 9] = ["_key", "-key", "_pass", "--pass", "_pwd", "_pw", "_auth", "sshpass", "cookie"];
/// Endings of names that say where a credential is, and do not hold one.
const POINTERS: [&str; 5] = ["file", "path", "dir", "stdin", "url"];
const TOKEN_PREFIXES: [&str; 13] = [
    "sk-",
    "sk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "hf_",
    "xox",
    "AKIA",
    "AIza",
    "eyJ",
];

/// Whether a variable or option called `name` holds a credential. A path to one is not one.
pub fn is_secret(name: &str, value: &str) -> bool {
    is_token(value) || (!value.is_empty() && is_secret_name(name) && !is_path(value))
}

pub fn is_secret_name(name: &str) -> bool {
    let name = name.as_bytes();
    let ends_with = |end: usize, word: &str| {
        end.checked_sub(word.len())
            .is_some_and(|start| name[start..end].eq_ignore_ascii_case(word.as_bytes()))
    };
    let mut word_ends =
        (1..=name.len()).filter(|&end| name.get(end).is_none_or(|next| !next.is_ascii_alphabetic()));
    let is_named = word_ends.any(|end| WORDS.iter().any(|word| ends_with(end, word)))
        || ENDINGS.iter().any(|ending| ends_with(name.len(), ending));
    is_named && !POINTERS.iter().any(|ending| ends_with(name.len(), ending))
}

pub fn is_token(word: &str) -> bool {
    word.len() >= 20
        && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && word.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
}

/// Base64 can start with a slash too, but hardly with a top directory's name.
pub fn is_path(value: &str) -> bool {
    let is_top_directory = |name: &str| {
        name == "Users" || name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let top = value.strip_prefix('/').and_then(|below| Some(below.split_once('/')?.0));
    top.is_some_and(is_top_directory) || ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
}
