//! `catalogue/python/`, as the rows and the index that `src/analysis/python/catalogue.rs` takes in.

#[path = "../src/model/python.rs"]
#[allow(dead_code, reason = "the library uses the rest")]
mod form;

use form::Row;

use super::files::{self, Outcome};
use super::programs::form as program;

pub fn compile() -> Outcome<String> {
    let mut rows = Vec::new();
    for (path, python) in files::rows::<Row>("python", "python")? {
        for row in &python {
            if let Some(problem) = row.problem() {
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
    let Row {
        names, parameters, when, like, same_as, object, reversed, does, returns, in_job, remote, ..
    } = row;
    let lists = [
        ("names", names),
        ("parameters", parameters),
        ("when", when),
        ("like", like),
        ("same_as", same_as),
        ("object", object),
    ];
    let lists = lists.map(|(key, list)| format!("{key}: Words::of({:?})", &**list)).join(", ");
    let does = does.map_or("None".to_owned(), |does| format!("Some(Does::{does:?})"));
    format!(
        "Row {{ {lists}, reversed: {reversed}, does: {does}, returns: Returns::{returns:?}, in_job: {in_job}, \
        remote: {remote}, effect: String::new(), yes: Vec::new(), no: Vec::new() }},\n"
    )
}
