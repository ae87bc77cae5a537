//! `catalogue/programs/`, as the rows and the index that `src/analysis/programs/catalogue.rs` takes in.

#[path = "../src/model/program/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the library uses the rest")]
pub mod form;

use std::collections::BTreeMap;
use std::fmt::Debug;

use form::{ByRole, Row, Words};

use super::files::{self, Outcome};

pub fn compile() -> Outcome<String> {
    let mut rows = Vec::new();
    for (path, mut program) in files::rows::<Row>("programs", "program")? {
        form::complete(&mut program).map_err(|(index, problem)| {
            format!("{path}: the row of {:?}: {problem}", &*program[index].names)
        })?;
        rows.extend(program);
    }
    let mut index = BTreeMap::<&str, Vec<usize>>::new();
    for (number, row) in rows.iter().enumerate() {
        row.spellings().for_each(|name| index.entry(name).or_default().push(number));
    }
    let entries: String = rows.iter().map(entry).collect();
    let names: String = index.iter().map(|(name, numbers)| format!("({name:?}, &{numbers:?}),\n")).collect();
    Ok(format!(
        "static ROWS: [(Row, Option<Handler>); {}] = [\n{entries}];\nstatic INDEX: &[(&str, &[u16])] = &[\n{names}];\n",
        rows.len()
    ))
}

/// A row without its examples, and the function that its `code` names.
fn entry(row: &Row) -> String {
    let lists = [
        ("names", &row.names),
        ("verbs", &row.verbs),
        ("when", &row.when),
        ("same_as", &row.same_as),
        ("code", &row.code),
        ("default", &row.default),
        ("after", &row.after),
        ("options", &row.options),
        ("subcommands", &row.subcommands),
        ("address", &row.address),
        ("ends", &row.ends),
    ];
    let mut fields = Vec::from_iter(lists.map(|(key, list)| format!("{key}: {}", words(list))));
    fields.extend([
        format!("runs: {}", optional("Runs", row.runs)),
        format!("language: {}", optional("Language", row.language)),
        format!("prints: {}", optional("Prints", row.prints)),
        format!("opens: {}", optional("Opens", row.opens)),
        format!("skips: {}", row.skips),
        format!("operands: {}", slice(row.operands.iter().map(|how| format!("Use::{how:?}")))),
        format!("traits: {}", slice(row.traits.iter().map(|own| format!("Trait::{own:?}")))),
        format!("roles: {}", by_role(&row.roles)),
        format!("variables: {}", by_role(&row.variables)),
        "like: Words::of(\"\"), effect: String::new(), yes: Vec::new(), no: Vec::new()".to_owned(),
    ]);
    let code = if row.code.is_empty() { "None".to_owned() } else { format!("Some(super::{})", &*row.code) };
    format!("(Row {{ {} }}, {code}),\n", fields.join(", "))
}

fn words(list: &Words) -> String {
    format!("Words::of({:?})", &**list)
}

fn optional(kind: &str, value: Option<impl Debug>) -> String {
    value.map_or("None".to_owned(), |value| format!("Some({kind}::{value:?})"))
}

fn slice(items: impl Iterator<Item = String>) -> String {
    format!("Cow::Borrowed(&[{}])", Vec::from_iter(items).join(", "))
}

fn by_role(lists: &ByRole) -> String {
    format!(
        "ByRole({})",
        slice(lists.0.iter().map(|(role, list)| format!("(Role::{role:?}, {})", words(list))))
    )
}
