//! Checks the catalogue and compiles it into static tables, so that the hook parses none of it when it starts.
//!
//! Each kind of row has a folder in `catalogue/` and a module in `build/`, which turns that folder into Rust. The
//! library takes the result in with `include!`. Nothing here depends on the target, so cross builds need no care.

mod build {
    pub mod cmdlets;
    pub mod files;
    pub mod packs;
    pub mod programs;
    pub mod python;
    pub mod snippets;
    pub mod uploads;
}

use build::files::Outcome;

/// Makes the Rust of one table.
type Compile = fn() -> Outcome<String>;

/// Each file in `OUT_DIR`, and what makes it.
const TABLES: &[(&str, Compile)] = &[
    ("programs.rs", build::programs::compile),
    ("python.rs", build::python::compile),
    ("snippets.rs", build::snippets::compile),
    ("uploads.rs", build::uploads::compile),
    ("cmdlets.rs", build::cmdlets::compile),
    ("packs.rs", build::packs::compile),
];

fn main() {
    // The form of a row is shared with the library, where it also has a JSON Schema.
    println!("cargo::rustc-cfg=in_library");
    for (name, compile) in TABLES {
        if let Err(mistake) = compile().and_then(|code| build::files::write(name, &code)) {
            mistake.lines().for_each(|line| println!("cargo::error={line}"));
        }
    }
}
