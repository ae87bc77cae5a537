//! `catalogue/snippets/`, as the tables that `src/analysis/snippets/languages.rs` takes in, one for each file.

use serde::Deserialize;

use super::files::{self, Outcome};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    names: String,
    does: Option<String>,
    workers: Option<String>,
}

pub fn compile() -> Outcome<String> {
    let mut code = String::new();
    for (path, rows) in files::rows("snippets", "call")? {
        let language = path.rsplit(['/', '.']).nth(1).unwrap_or_default().to_uppercase();
        code += &format!("const {language}_CALLS: &[(&str, Does)] = &[\n");
        for Row { names, does, workers } in rows {
            code += &match (does, workers) {
                (Some(does), None) => format!("({names:?}, Does::{}),\n", files::variant(&does)),
                (None, Some(keywords)) => format!("({names:?}, Does::Workers({keywords:?})),\n"),
                _ => return Err(format!("{path}: the row of {names:?} needs one of `does` and `workers`")),
            };
        }
        code += "];\n";
    }
    Ok(code)
}
