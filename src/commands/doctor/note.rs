//! One thing that doctor reports, with its consequence and its fix.

use serde::Serialize;

use crate::model::secrets;

/// A stable id, what follows from such a thing, and what to do about it.
pub struct Kind(pub &'static str, pub &'static str, pub &'static str);

/// Its text is safe to show, and holds no secret.
#[derive(Clone, Serialize)]
pub struct Note {
    pub id: &'static str,
    /// The same words on every machine that has this difference.
    pub subject: String,
    pub file: Option<String>,
    pub consequence: &'static str,
    pub fix: &'static str,
    /// Whether the baseline accepts it.
    pub allowed: bool,
    /// Of what a file says, where its name is all that the subject gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

impl Kind {
    pub fn about(&self, subject: &str, file: Option<&str>) -> Note {
        let &Self(id, consequence, fix) = self;
        let (subject, file) = (secrets::shown(subject, 400), file.map(crate::model::strings::printable));
        Note { id, subject, file, consequence, fix, allowed: false, digest: None }
    }
}

impl Note {
    pub fn key(&self) -> (&str, &str) {
        (self.id, &self.subject)
    }

    pub fn with_digest(self, digest: String) -> Self {
        Self { digest: Some(digest), ..self }
    }
}
