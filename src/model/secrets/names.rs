//! Telling a credential by its name, or by the prefix that its issuer gives it.

use super::random::random_part;
use crate::model::{path, strings};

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
const ENDINGS: [&str; 12] = [
    "_key", "-key", "_pass", "--pass", "db-pass", "_pwd", "-pwd", "_pw", "-pw", "_auth", "sshpass", "cookie",
];
/// Endings of names that say where a credential is, and do not hold one.
const POINTERS: [&str; 5] = ["file", "path", "dir", "stdin", "url"];
/// Endings that often name a credential, and too often something else for a verdict to rest on them.
const LOOSE_ENDINGS: [&str; 8] = ["pass", "pw", "pwd", "passcode", "sig", "signature", "_pat", "jwt"];
const OTHER_PASSES: [&str; 6] = ["bypass", "compass", "lowpass", "highpass", "bandpass", "askpass"];
/// Endings of names that describe a credential.
const DESCRIPTIONS: [&str; 5] = ["name", "type", "expiration", "expiry", "limit"];
/// Files that hold nothing but credentials, besides those that are named like one.
const FILES: &str = "pgpass git-credentials cdsapirc pass pw key";
const TOKEN_PREFIXES: &str = "sk- sk_live_ rk_live_ ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- glrt- gldt- hf_ xox \
    xapp- AKIA ASIA AIza ya29. eyJ wandb_v1_ pypi- nvapi- npm_ gsk_ xai- dckr_pat_ hvs. tskey-";

/// Whether a variable or option called `name` holds a credential. A path to one is not one.
pub fn is_secret(name: &str, value: &str) -> bool {
    is_token(value) || (!value.is_empty() && is_secret_name(name) && !is_path(value))
}

pub fn is_secret_name(whole: &str) -> bool {
    let name = whole.as_bytes();
    let ends_with = |end: usize, word: &str| {
        end.checked_sub(word.len())
            .is_some_and(|start| name[start..end].eq_ignore_ascii_case(word.as_bytes()))
    };
    let mut word_ends =
        (1..=name.len()).filter(|&end| name.get(end).is_none_or(|next| !next.is_ascii_alphabetic()));
    let is_named =
        word_ends.any(|end| WORDS.iter().any(|word| ends_with(end, word))) || ends_in(whole, &ENDINGS);
    is_named && !ends_in(whole, &POINTERS)
}

/// Whether a setting such as `DBPASS=...` or `&sig=...` is better masked.
pub fn may_name_secret(name: &str) -> bool {
    ends_in(name, &LOOSE_ENDINGS) && !ends_in(name, &OTHER_PASSES)
}

/// Whether a variable of the environment is a credential's own, unlike `TOKEN_TYPE`.
pub fn holds_secret(name: &str, value: &str) -> bool {
    let is_named = (is_secret_name(name) || may_name_secret(name)) && !ends_in(name, &DESCRIPTIONS);
    is_token(value) || (is_named && !is_path(value) && !name.ends_with("OLDPWD") && name != "PWD")
}

/// Whether a file of this name holds a credential and nothing else.
pub fn is_secret_file(name: &str) -> bool {
    let stem = name.trim_start_matches('.').trim_end_matches(".txt");
    // An AWS file has ordinary settings too, and its credentials have names.
    strings::is_among(FILES, stem)
        || ((ends_in(stem, &WORDS) || ends_in(stem, &ENDINGS)) && stem != "credentials")
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| {
        let start = name.len().checked_sub(ending.len());
        start.is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    })
}

/// A name such as `hf_cache_of_2026_runs` has the prefix too, but only short pieces.
pub fn is_token(word: &str) -> bool {
    let is_generated = |piece: &str| {
        piece.len() >= 10 && piece.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
    };
    word.len() >= 20
        && TOKEN_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
        && word.split(['_', '-', '.']).any(is_generated)
}

/// Whether `value` says where a credential is. One that ends in a random name may be the credential itself.
pub fn is_path(value: &str) -> bool {
    (is_absolute_path(value) && random_part(path::base_name(value)).is_none())
        || ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
}

/// Base64 can start with a slash too, but hardly with a top directory's name.
pub fn is_absolute_path(value: &str) -> bool {
    let is_top_directory = |name: &str| {
        name == "Users" || name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let top = value.strip_prefix('/').and_then(|below| Some(below.split_once('/')?.0));
    top.is_some_and(is_top_directory)
}
