//! `catalogue/python/`, as the rows and the index that `src/analysis/python/catalogue.rs` takes in.

#[path = "../src/model/python.rs"]
#[allow(dead_code, reason = "the library uses the rest")]
mod form;

use form::Row;
use serde::Deserialize;

use super::files::{self, Outcome};
use super::programs::form as program;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Family {
    python: Vec<Row>,
}

pub fn compile() -> Outcome<String> {
    let mut rows = Vec::new();
    for (path, Family { python }) in files::read("catalogue/python")? {
        for row in &python {
            let is_unproved = row.yes.is_empty() || row.no.is_empty();
            let unproved = is_unproved.then_some("it needs examples under both `yes` and `no`");
            if let Some(problem) = row.problem().or(unproved) {
                return Err(format!("{path}: the row of {:?}: {problem}", &*row.names));
            }
        }
        rows.extend(python);
    }
    let mut index = Vec::new();
    for (number, row) in rows.iter().enumerate() {
        index.extend(row.callees().map(|callee| (callee, number)));
    }
    index.sort();
    let entries: String = rows.iter().map(entry).collect();
    Ok(format!(
        "static ROWS: [Row; {}] = [\n{entries}];\n\
        static INDEX: &[(Callee<'_>, u16)] = {{ use crate::model::python::Owner::*; &{index:?} }};\n",
        rows.len()
    ))
}

/// A row without its examples.
fn entry(row: &Row) -> String {
    let Row { names, parameters, same_as, object, reversed, does, returns, in_job, remote, .. } = row;
    let lists = [("names", names), ("parameters", parameters), ("same_as", same_as), ("object", object)];
    let lists = lists.map(|(key, list)| format!("{key}: Words::of({:?})", &**list)).join(", ");
    let does = does.map_or("None".to_owned(), |does| format!("Some(Does::{does:?})"));
    format!(
        "Row {{ {lists}, reversed: {reversed}, does: {does}, returns: Returns::{returns:?}, in_job: {in_job}, \
        remote: {remote}, effect: String::new(), yes: Vec::new(), no: Vec::new() }},\n"
    )
}
