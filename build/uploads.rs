//! `catalogue/tools/`, as the table that `src/analysis/uploads.rs` takes in.

use serde::Deserialize;

use super::files::{self, Outcome};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    tools: String,
    fields: String,
}

pub fn compile() -> Outcome<String> {
    let folded =
        |list: &str| Vec::from_iter(list.split_whitespace()).join(" ").to_lowercase().replace(['_', '-'], "");
    let rows = files::rows::<Row>("tools", "upload")?.into_iter().flat_map(|(_, rows)| rows);
    let rows = Vec::from_iter(rows.map(|row| (folded(&row.tools), folded(&row.fields))));
    Ok(format!("const UPLOADS: &[(&str, &str)] = &{rows:?};\n"))
}
