//! The committed, reviewed file that says which differences between machines are accepted.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml_edit::{Item, Table, value};

use super::note::Note;
use super::tools;
use crate::clients::folder::Folder;
use crate::clients::settings::BOM;
use crate::commands::install::{Change, toml_file};
use crate::host::disk;
use crate::model::{limits, path};

/// Where a repository keeps its baseline, unless it names another file.
pub const FILE: &str = ".stanchion-baseline.toml";
const VERSION: u32 = 1;
const FRESH: &str = "# What `stanchion doctor --baseline` accepts. Review it, then commit it.\nversion = 1\n";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u32,
    #[serde(default)]
    pub tools: BTreeMap<String, String>,
    #[serde(default)]
    allow: Vec<Allowance>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Allowance {
    id: String,
    /// Absent: everything with that id.
    subject: Option<String>,
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

impl Baseline {
    /// The given file, or else the repository's own, or else one that accepts nothing.
    pub fn find(given: Option<&Path>, folder: &Folder) -> Result<Self> {
        let usual = Path::new(&folder.root).join(FILE);
        let Some(file) = given.or(disk::is_there(&usual).then_some(&usual)) else {
            return Ok(Self::default());
        };
        Self::parse(&disk::read_exact_text(file, limits::POLICY)?).with_context(|| file.display().to_string())
    }

    /// The same, but a file in a repository counts only as the last commit has it, since nobody has reviewed the rest.
    pub fn committed(given: Option<&Path>, folder: &Folder) -> Result<Self> {
        let file = given.map_or_else(|| path::inside(&folder.root, FILE), disk::absolute);
        if !disk::is_there(&Path::new(&folder.root).join(".git")) || !path::is_within(&file, &folder.root) {
            return Self::find(given, folder);
        }
        let Some(text) = folder.committed(&file) else {
            ensure!(given.is_none(), "{file} is not committed");
            return Ok(Self::default());
        };
        Self::parse(text.trim_start_matches(BOM)).context(file)
    }

    fn parse(text: &str) -> Result<Self> {
        let baseline: Self = toml::from_str(text).map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            anyhow::anyhow!("line {line}: {}", error.message())
        })?;
        ensure!(baseline.version == VERSION, "this release reads baselines of version {VERSION}");
        baseline.tools.keys().try_for_each(|tool| check_name(tool))?;
        Ok(baseline)
    }

    pub fn allows(&self, note: &Note) -> bool {
        let covers = |allowed: &Allowance| {
            allowed.id == note.id && allowed.subject.as_ref().is_none_or(|subject| *subject == note.subject)
        };
        self.allow.iter().any(covers)
    }
}

/// The change that makes `file` accept `drift` and this machine's tools. What it holds already stays.
pub fn accept(file: &Path, drift: &[Note], pins: &[String], folder: &Folder) -> Result<Change> {
    let mut change = Change::open(file, true)?;
    change.edit(|text| {
        let is_new = text.trim().is_empty();
        let text = if is_new { FRESH } else { text };
        let (known, mut document) = (Baseline::parse(text)?, toml_file::parse(text)?);
        let usual = tools::project_pins(&folder.root)
            .into_iter()
            .map(|pin| pin.tool)
            .chain(["claude".into(), "codex".into()]);
        let usual = if is_new { usual.collect() } else { Vec::new() };
        for tool in usual.into_iter().chain(known.tools.keys().chain(pins).cloned()) {
            check_name(&tool)?;
            let version = tools::version(&tool);
            ensure!(version.is_some() || !pins.contains(&tool), "`{tool} --version` prints no version");
            if let Some(version) =
                version.filter(|found| known.tools.get(&tool).is_none_or(|pin| !tools::agree(pin, found)))
            {
                toml_file::table(document.as_table_mut(), "tools")?.insert(&tool, value(version));
            }
        }
        for note in drift.iter().filter(|note| !known.allows(note)) {
            let entry: Table = [("id", note.id), ("subject", &note.subject)].into_iter().collect();
            let list = document.entry("allow").or_insert(Item::ArrayOfTables(Default::default()));
            list.as_array_of_tables_mut().context("write `allow` as [[allow]] tables")?.push(entry);
        }
        Ok(document.to_string())
    })?;
    Ok(change)
}

/// A baseline may be a stranger's, and doctor runs the tools that it names.
fn check_name(tool: &str) -> Result<()> {
    let is_name = !tool.is_empty() && tool.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c));
    ensure!(is_name, "`{tool}` is not the name of a tool on PATH");
    Ok(())
}
