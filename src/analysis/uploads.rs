//! Tools that send a local file somewhere, which reads it. `catalogue/tools/` lists their fields.

use std::collections::BTreeMap;

use super::engine::{Analysis, Process, Scoped};
use crate::model::effect::Step;
use crate::model::{strings, text};

include!(concat!(env!("OUT_DIR"), "/uploads.rs"));

/// Whether `field` of the input of `tool` names files that are sent. Case, `_` and `-` make no difference.
pub fn names_upload(tool: &str, field: &str) -> bool {
    let folded = |name: &str| name.to_ascii_lowercase().replace(['_', '-'], "");
    let (tool, field) = (folded(tool), folded(field.rsplit('.').next().unwrap_or(field)));
    UPLOADS.iter().any(|(words, fields)| {
        strings::is_among(fields, &field) && words.split(' ').any(|word| word == "*" || tool.contains(word))
    })
}

impl Analysis<'_> {
    pub(super) fn upload(&mut self, tool: &str, arguments: &BTreeMap<String, String>, process: &Process) {
        for (_, value) in arguments.iter().filter(|(field, _)| names_upload(tool, field)) {
            // A list of files has become quoted words or lines, and a single name may hold blanks.
            let mut files = shlex::split(value).unwrap_or_default();
            files.extend(value.lines().map(str::to_owned));
            files.dedup();
            for file in files {
                let file = text::from_outside(file.strip_prefix("file://").unwrap_or(&file)).into_owned();
                let file = self.expand_tilde(&process.variables, &file);
                self.via(Step::Named(format!("{tool} tool")), |analysis| analysis.read(process, &file));
            }
        }
    }
}
