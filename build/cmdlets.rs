//! `catalogue/cmdlets/`, as the table that `src/analysis/powershell/cmdlets.rs` takes in.

use serde::Deserialize;

use super::files::{self, Outcome};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Row {
    names: String,
    programs: String,
    parameters: String,
    positional: String,
    input: String,
    acts: Vec<String>,
    does: Option<String>,
}

pub fn compile() -> Outcome<String> {
    let entry = |Row { names, programs, parameters, positional, input, acts, does }| {
        format!(
            "Cmdlet {{ names: {names:?}, programs: {programs:?}, parameters: {parameters:?}, \
             positional: {positional:?}, input: {input:?}, acts: &{acts:?}, does: Does::{} }},\n",
            files::variant(does.as_deref().unwrap_or("act"))
        )
    };
    let rows: String =
        files::rows("cmdlets", "cmdlet")?.into_iter().flat_map(|(_, rows)| rows).map(entry).collect();
    Ok(format!("static CMDLETS: &[Cmdlet] = &[\n{rows}];\n"))
}
