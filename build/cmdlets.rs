//! `catalogue/cmdlets/`, as the table that `src/analysis/powershell/cmdlets.rs` takes in.

use serde::Deserialize;

use super::files::{self, Outcome};

const DOES: &str = "print make pick search list locate join split pass select where each enter push pop here evaluate import strict invoke start set";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Family {
    cmdlet: Vec<Row>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Row {
    names: String,
    programs: String,
    parameters: String,
    positional: String,
    input: String,
    acts: Vec<String>,
    does: String,
    effect: String,
    yes: Vec<String>,
    no: Vec<String>,
}

pub fn compile() -> Outcome<String> {
    let mut rows = String::new();
    for (path, Family { cmdlet }) in files::read("catalogue/cmdlets")? {
        for Row { names, programs, parameters, positional, input, acts, does, effect, yes, no } in cmdlet {
            if effect.is_empty() || yes.is_empty() || no.is_empty() {
                return Err(format!(
                    "{path}: the row of {names:?} needs an `effect`, with examples under `yes` and `no`"
                ));
            }
            if !does.is_empty() && !DOES.split(' ').any(|known| known == does) {
                return Err(format!("{path}: in the row of {names:?}, `does` is not one of: {DOES}"));
            }
            rows += &format!(
                "Cmdlet {{ names: {names:?}, programs: {programs:?}, parameters: {parameters:?}, \
                 positional: {positional:?}, input: {input:?}, acts: &{acts:?}, does: {does:?} }},\n"
            );
        }
    }
    Ok(format!("static CMDLETS: &[Cmdlet] = &[\n{rows}];\n"))
}
