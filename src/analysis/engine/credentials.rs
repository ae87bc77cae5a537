//! Following credentials, in every language.
//!
//! A credential is an unknown whose label is a secret's name. It does no harm while programs hand it to one another,
//! so what counts is the output that nothing reads.

use super::{Analysis, Process};
use crate::model::effect::{Hazard, Kind};
use crate::model::text::{self, PartlyKnown};
use crate::model::{path, secrets};

/// The label of a credential that comes from a program or a file, and so has no name.
const NAMELESS: &str = "(a token)";

/// A line that holds a credential.
pub fn token() -> String {
    text::named(NAMELESS) + "\n"
}

/// Masking can afford to take `SORT_KEY` for a secret, and stopping a call cannot.
pub fn is_credential(name: &str) -> bool {
    let is_mere_key = name.ends_with("KEY")
        && !["API", "SECRET", "ACCESS", "PRIVATE"].iter().any(|kind| name.contains(kind));
    secrets::is_secret_name(name) && !is_mere_key && !name.contains(char::is_lowercase)
}

impl Analysis<'_> {
    /// The name of the first credential in `text`. One that the hook does not see may be set by the user's shell.
    pub fn credential_in(&self, text: &str) -> Option<String> {
        if text::is_known(text) {
            return None;
        }
        let is_secret = |name: &String| name == NAMELESS || is_credential(name);
        let seen = text.unknown_names().find(is_secret);
        if self.frame.on_disk { seen } else { seen.or_else(|| text.unset_names().find(is_secret)) }
    }

    pub fn print_credential(&mut self, name: &str) {
        let what =
            if name == NAMELESS { "a credential".to_owned() } else { format!("the credential in ${name}") };
        self.emit(Kind::Hazard(Hazard::PrintCredential, format!("print {what}")));
    }

    /// Reads a file whole for another program or a variable, and returns its text. The text of a file that is
    /// named like a token is a credential, so that it is still seen if it is printed later.
    pub fn hand_over(&mut self, process: &Process, path: &str) -> String {
        let is_token = path::base_name(path).ends_with("token");
        self.frame.hands_over = is_token;
        self.read(process, path);
        self.frame.hands_over = false;
        if is_token { token() } else { self.output_of(process, path) }
    }
}
