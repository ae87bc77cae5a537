//! Finding and reading the policy files in force.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::{File, Layer, Policy, parse};
use crate::disk::{drop_ins, is_there, read_exact_text};
use crate::limits;
use crate::machine::{Machine, ThisMachine, user_directory};

pub const SITE_DIRECTORY: &str = "/etc/stanchion";
pub const PROJECT_FILE: &str = ".stanchion.toml";

pub fn user_policy_directory(machine: &dyn Machine) -> Option<String> {
    user_directory(machine, "XDG_CONFIG_HOME", ".config")
}

impl Policy {
    /// Exactly the `given` files or, if there are none, the site's and the user's.
    pub fn load(given: &[PathBuf]) -> Result<Self> {
        if let Some((base, others)) = given.split_first() {
            let others = others.iter().map(|path| File::read(path, Layer::Given)).collect::<Result<_>>()?;
            return Ok(Self::new(Some(File::read(base, Layer::Given)?), others));
        }
        let (mut base, mut others) = (None, Vec::new());
        let user = user_policy_directory(&ThisMachine);
        for (directory, layer) in [(Some(SITE_DIRECTORY), Layer::Site), (user.as_deref(), Layer::User)] {
            let Some(directory) = directory.map(Path::new).filter(|directory| is_there(directory)) else {
                continue;
            };
            let main = directory.join("policy.toml");
            if is_there(&main) {
                let file = File::read(&main, layer)?;
                if base.is_none() { base = Some(file) } else { others.push(file) }
            }
            for path in drop_ins(&directory.join("policy.d"), "toml")? {
                others.push(File::read(&path, layer)?);
            }
        }
        Ok(Self::new(base, others))
    }

    /// The same policy for a call in the project at `root`, whose own file joins unless files were given.
    pub fn in_project(&self, root: &str) -> Self {
        let mut policy = Self { project: root.to_owned(), ..self.clone() };
        let path = Path::new(root).join(PROJECT_FILE);
        if self.base().layer != Layer::Given && path.symlink_metadata().is_ok() {
            match File::read(&path, Layer::Project) {
                Ok(file) => policy.files.push(Arc::new(file)),
                Err(error) => policy.skipped = Some(format!("{error:#}")),
            }
        }
        policy
    }
}

impl File {
    pub fn read(path: &Path, layer: Layer) -> Result<Self> {
        tracing::debug!(?path, "reading a policy");
        let source = read_exact_text(path, limits::POLICY)?;
        Self::parse(&path.to_string_lossy(), &source, layer)
    }

    pub fn parse(path: &str, source: &str, layer: Layer) -> Result<Self> {
        Ok(Self::new(path, parse::parse(path, source, layer == Layer::Project)?, layer))
    }
}
