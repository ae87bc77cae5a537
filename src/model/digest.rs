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
