//! Finding and reading the policy files in force.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::schema::{Document, Mode};
use super::tickets::Tickets;
use super::{File, Layer, Policy, parse};
use crate::host::disk;
use crate::host::disk::{closed_to_others, drop_ins, is_there, read_exact_text};
use crate::host::machine::{Machine, ThisMachine, user_directory};
use crate::host::{names, project};
use crate::model::limits;
use crate::model::path;

pub const SITE_DIRECTORY: &str = "/etc/stanchion";
pub const PROJECT_FILE: &str = ".stanchion.toml";

/// On a cluster, this variable names the file that `connect` has put there. It is one more of the user's.
pub const FAR_POLICY: &str = "STANCHION_FAR_POLICY";

/// How the flaw starts that says so.
pub const SKIPPED_TRIAL: &str = "a policy on trial is broken, and is skipped";

pub fn user_policy_directory(machine: &dyn Machine) -> Option<String> {
    user_directory(machine, "XDG_CONFIG_HOME", ".config")
}

impl Policy {
    /// Exactly the `given` files or, if there are none, the site's and the user's.
    pub fn load(given: &[PathBuf]) -> Result<Self> {
        if !given.is_empty() {
            return Self::read(given.iter().map(|path| (path.clone(), Layer::Given)).collect());
        }
        let user = user_policy_directory(&ThisMachine);
        let mut policy = Self::discover(user.as_deref())?;
        if user.is_none() {
            policy
                .flaws
                .push("HOME is not an absolute path, so the user's own policy cannot be found".to_owned());
        }
        Ok(policy)
    }

    /// The site's files alone.
    pub fn of_site() -> Result<Self> {
        Self::discover(None)
    }

    fn discover(user: Option<&str>) -> Result<Self> {
        let mut paths = files_in(Path::new(SITE_DIRECTORY), Layer::Site)?;
        if let Some(user) = user {
            paths.extend(files_in(Path::new(user), Layer::User)?);
            paths.extend(ThisMachine.variable(FAR_POLICY).map(|file| (file.into(), Layer::User)));
        }
        Ok(Self::read(paths)?.with_tickets())
    }

    fn with_tickets(mut self) -> Self {
        if self.site_files().next().is_some() {
            match Tickets::read() {
                Ok(tickets) => self.tickets = tickets.all.into(),
                Err(error) => {
                    let flaw = format!("the site's exceptions are skipped: {error:#}");
                    self.site_fault.get_or_insert_with(|| flaw.clone());
                    self.flaws.push(flaw);
                }
            }
        }
        self
    }

    /// A broken file is an error, unless it is only on trial and so was to stop nothing.
    fn read(paths: Vec<(PathBuf, Layer)>) -> Result<Self> {
        let (mut files, mut flaws, mut site_fault) = (Vec::new(), Vec::new(), None);
        for (path, layer) in paths {
            let flaw = match File::read(&path, layer) {
                Ok(file) => {
                    let flaw = file.emptied();
                    files.push(file);
                    flaw
                }
                Err(error) if says_it_is_on_trial(&path) => Some(format!("{SKIPPED_TRIAL}: {error:#}")),
                Err(error) => return Err(error),
            };
            if flaw.is_some() && site_fault.is_none() && is_sites(&path) {
                site_fault.clone_from(&flaw);
            }
            flaws.extend(flaw);
        }
        Ok(Self { flaws, site_fault, ..Self::new(files) })
    }

    /// What is wrong with the site's files, among the `given` ones or else those in force.
    pub fn fault_of_site(given: &[PathBuf]) -> Option<String> {
        let sites = given.iter().filter(|path| is_sites(path)).map(|path| (path.clone(), Layer::Given));
        let loaded = if given.is_empty() { Self::of_site() } else { Self::read(sites.collect()) };
        loaded.map_or_else(|error| Some(format!("{error:#}")), |policy| policy.site_fault)
    }

    /// The layer of `new` once that file is in place, and the errors of its other files, which are left out.
    pub fn with_replaced(new: File) -> Result<(Self, Vec<anyhow::Error>)> {
        let holder = path::parent(&new.path);
        let directory = Path::new(if new.can_be_base() { holder } else { path::parent(holder) });
        let (mut files, mut errors) = (Vec::new(), Vec::new());
        for (path, layer) in files_in(directory, new.layer)? {
            if names::to_text(&path) != new.path {
                match File::read(&path, layer) {
                    Ok(file) => files.push(file),
                    Err(error) => errors.push(error),
                }
            }
        }
        files.insert(if new.can_be_base() { 0 } else { files.len() }, new);
        Ok((Self::new(files).with_tickets(), errors))
    }

    /// The same policy for an agent that was started in `start`. The project's files join unless files were given.
    pub fn in_project(&self, start: &str) -> Self {
        let way = project::way_to_top(start, &ThisMachine);
        let root = way.last().unwrap_or(&start);
        let mut policy = Self { project: (*root).to_owned(), ..self.clone() };
        if self.files.iter().any(|file| file.layer == Layer::Given) {
            return policy;
        }
        for directory in way.iter().rev() {
            let (path, below_root) =
                (Path::new(directory).join(PROJECT_FILE), directory[root.len()..].to_owned());
            if is_there(&path) {
                match File::read(&path, Layer::Project) {
                    Ok(file) => policy.files.push(Arc::new(File { below_root, ..file })),
                    Err(error) => policy.skipped = Some(format!("{error:#}")),
                }
            }
        }
        policy
    }
}

/// The `policy.toml` in `directory`, and then what its `policy.d` holds.
fn files_in(directory: &Path, layer: Layer) -> Result<Vec<(PathBuf, Layer)>> {
    if !is_there(directory) {
        return Ok(Vec::new());
    }
    let main = Some(directory.join("policy.toml")).filter(|main| is_there(main));
    let all = main.into_iter().chain(drop_ins(&directory.join("policy.d"), "toml")?);
    Ok(all.map(|path| (path, layer)).collect())
}

fn is_sites(file: impl AsRef<Path>) -> bool {
    path::is_within(&disk::absolute(file), SITE_DIRECTORY)
}

/// Whether a line above the first table sets a mode that stops nothing, whatever is wrong with the other lines.
fn says_it_is_on_trial(path: &Path) -> bool {
    let source = disk::read_text(path, limits::POLICY).unwrap_or_default();
    let head = source.lines().take_while(|line| !line.starts_with('['));
    let modes = head.filter(|line| line.trim_start().starts_with("mode"));
    let modes: Vec<_> = modes.map(|line| toml::from_str::<Document>(line).map(|line| line.mode)).collect();
    !modes.is_empty() && modes.iter().all(|mode| matches!(mode, Ok(Mode::Audit | Mode::Observe)))
}

impl File {
    pub fn read(path: &Path, layer: Layer) -> Result<Self> {
        tracing::debug!(?path, "reading a policy");
        let source = read_exact_text(path, limits::POLICY)?;
        Self::parse(&names::to_text(path), &source, layer)
    }

    pub fn parse(path: &str, source: &str, layer: Layer) -> Result<Self> {
        let is_blank = source.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'));
        Ok(Self { is_blank, ..Self::new(path, parse::parse(path, source, layer == Layer::Project)?, layer) })
    }

    /// What keeps a site's file from doing its work for every user, although it loads for this one.
    pub fn site_problems(&self) -> Vec<String> {
        let mut problems = Vec::from_iter(self.emptied());
        if self.is_of_site() {
            let (file, directory) = (Path::new(&self.path), Path::new(SITE_DIRECTORY).join("policy.d"));
            let closed = closed_to_others(file).or_else(|| closed_to_others(&directory));
            problems.extend(closed.map(|(path, mode)| {
                format!(
                    "other users cannot read {0}, whose mode is {mode:04o}, so each of their calls would be denied; \
                     run `chmod a+rX {0}`",
                    path.display()
                )
            }));
        }
        problems
    }

    pub(super) fn is_of_site(&self) -> bool {
        self.layer == Layer::Site || (self.layer == Layer::Given && is_sites(&self.path))
    }

    /// A site does not install a file to say nothing, so a copy has failed or a disk was full.
    fn emptied(&self) -> Option<String> {
        let problem =
            || format!("the site's policy {} is empty, so none of its rules is in force", self.path);
        (self.is_blank && self.is_of_site()).then(problem)
    }
}
