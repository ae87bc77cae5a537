//! SHA-256 digests of what a text means, whatever its layout.

use serde_json::Value;
use sha2::{Digest, Sha256};

/// The order of keys makes no difference.
pub fn of_json(mut value: Value) -> String {
    value.sort_all_objects();
    format!("{:x}", Sha256::digest(value.to_string()))
}

/// Line endings, and blanks around the whole, make no difference.
pub fn of_text(text: &str) -> String {
    of_json(text.trim().lines().collect())
}

/// Twelve hexadecimal digits, which are enough to name one of a user's own things.
pub fn short(text: &str) -> String {
    format!("{:012x}", number(text) >> 16)
}

pub fn number(text: &str) -> u64 {
    Sha256::digest(text).iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
}
