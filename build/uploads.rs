//! `catalogue/tools/`, as the table that `src/analysis/uploads.rs` takes in.

use serde::Deserialize;

use super::files::{self, Outcome};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Family {
    upload: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    tools: String,
    fields: String,
    yes: Vec<String>,
    no: Vec<String>,
}

pub fn compile() -> Outcome<String> {
    let folded =
        |list: &str| Vec::from_iter(list.split_whitespace()).join(" ").to_lowercase().replace(['_', '-'], "");
    let mut rows = Vec::new();
    for (path, Family { upload }) in files::read("catalogue/tools")? {
        for row in upload {
            if row.yes.is_empty() || row.no.is_empty() {
                return Err(format!(
                    "{path}: the row of {:?} needs examples under both `yes` and `no`",
                    row.tools
                ));
            }
            rows.push((folded(&row.tools), folded(&row.fields)));
        }
    }
    Ok(format!("const UPLOADS: &[(&str, &str)] = &{rows:?};\n"))
}
