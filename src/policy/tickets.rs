//! The exceptions that root grants with `stanchion allow`. They have a file of their own, so that no command ever
//! rewrites the site's policy, and so that a fault in them stops nobody.

use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, value};

use super::parse;
use super::schema::{Except, VERSION};
use crate::host::disk;
use crate::model::limits;

pub const FILE: &str = "/etc/stanchion/exceptions.toml";
const HEADER: &str = "# Exceptions to the site's rules. `stanchion allow` writes this file.\n";

/// The file as it is written, and what it says.
pub struct Tickets {
    source: String,
    pub all: Vec<Except>,
}

impl Tickets {
    pub fn read() -> Result<Self> {
        let path = Path::new(FILE);
        if !disk::is_there(path) {
            return Ok(Self { source: format!("{HEADER}version = {VERSION}\n"), all: Vec::new() });
        }
        Self::parse(disk::read_exact_text(path, limits::POLICY)?)
    }

    fn parse(source: String) -> Result<Self> {
        let all = parse::exceptions(FILE, &source)?;
        Ok(Self { source, all })
    }

    /// The same with only the exceptions that are to be `kept`, and with `added`. Comments stay where they are.
    pub fn changed(&self, kept: impl Fn(&Except) -> bool, added: Option<(&Except, &str)>) -> Result<Self> {
        let mut document: DocumentMut = self.source.parse()?;
        let tables = document.entry("except").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let tables = tables
            .as_array_of_tables_mut()
            .with_context(|| format!("{FILE}: write each exception as an [[except]] table"))?;
        let mut all = self.all.iter();
        tables.retain(|_| all.next().is_some_and(&kept));
        tables.extend(added.map(|(except, note)| table(except, note)));
        Self::parse(document.to_string())
    }

    pub fn write(&self) -> std::io::Result<()> {
        disk::replace(Path::new(FILE), &self.source, true)
    }
}

/// `note` says in names what the numbers are.
fn table(except: &Except, note: &str) -> Table {
    let mut table = Table::new();
    table.decor_mut().set_prefix(format!("\n# {}\n", crate::model::strings::printable(note)));
    table["rule"] = value(&except.rule);
    if let Some(limit) = &except.limit {
        table["limit"] = value(limit);
    }
    if let Some(set) = &except.set {
        table["set"] =
            value(InlineTable::from_iter(set.each().into_iter().map(|bound| (bound.key, bound.value))));
    }
    for (key, ids) in [("users", &except.users), ("groups", &except.groups)] {
        if !ids.is_empty() {
            table[key] = value(Array::from_iter(ids.iter().filter_map(|id| id.0.parse::<i64>().ok())));
        }
    }
    for (key, texts) in [("accounts", &except.accounts), ("paths", &except.paths)] {
        if !texts.is_empty() {
            table[key] = value(Array::from_iter(texts.iter()));
        }
    }
    if let Some(until) = except.until.and_then(|day| day.to_string().parse::<toml_edit::Datetime>().ok()) {
        table["until"] = value(until);
    }
    table["reason"] = value(&except.reason);
    table
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::audience::Id;
    use crate::policy::values::List;

    #[test]
    fn the_first_released_form_opens_and_keeps_its_comments_through_a_change() {
        let tickets = Tickets::parse(include_str!("../../tests/data/exceptions-v1.toml").to_owned()).unwrap();
        let reason = "T-2\n[[except]]\nrule = \"core\"".to_owned();
        let users = List(vec![Id("7".to_owned())]);
        let new = Except {
            rule: "jobs".to_owned(),
            users,
            until: "2027-01-31".parse().ok(),
            reason,
            ..Except::default()
        };
        let changed =
            tickets.changed(|except| except.rule != "login.compute", Some((&new, "bob\nrule = 1"))).unwrap();
        let summaries: Vec<_> = changed.all.iter().map(Except::summary).collect();
        assert_eq!(
            summaries,
            ["[storage.scan] /scratch/alice for user 5012, until 2026-12-31. T-1".to_owned(), new.summary()]
        );
        assert!(changed.source.contains("# For user alice."));
    }
}
