//! Partly known text as it is handed from one room to another.

use std::fmt;
use std::ops::Deref;

/// Text that may hold marks. It displays as a person would write it, and dereferences to the marked string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text(String);

impl Text {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The text, if all of it is known.
    pub fn known(&self) -> Option<&str> {
        super::is_known(self).then_some(self.as_str())
    }
}

impl From<String> for Text {
    fn from(marked: String) -> Self {
        Self(marked)
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&super::show(self))
    }
}
