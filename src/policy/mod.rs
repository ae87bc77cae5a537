//! From effects to findings. A policy sees what a call would do, and never its syntax.

pub mod audience;
pub mod bounds;
mod checks;
mod command;
mod context;
mod exceptions;
mod glob;
mod layers;
mod outcome;
mod packs;
mod parse;
mod patterns;
pub mod schema;
mod session;
mod sieve;
mod surveys;
pub mod tickets;
mod tools;
pub mod usage;
pub mod values;
mod views;
mod vocabulary;
mod void;

use std::sync::Arc;

pub use checks::{CHECKS, ClientFiles, Clients, named_after, own_directories};
pub use context::Evaluation;
pub use layers::{FAR_POLICY, PROJECT_FILE, SITE_DIRECTORY, SKIPPED_TRIAL, user_policy_directory};
pub use outcome::Outcome;
pub use session::{Recalled, Session};

use crate::host::machine::Machine;
use crate::host::project;
use crate::model::path;
use crate::model::program::Trait;
use crate::model::site::{Site, SiteVariables};
use schema::{Audit, Document, Except, Mode};

/// The files in force. Each is judged on its own, so none can loosen another.
#[derive(Clone, Default)]
pub struct Policy {
    pub files: Vec<Arc<File>>,
    /// Which of them is the base.
    base: usize,
    /// What the base knows of the cluster, and then what the other enforced files know.
    pooled: Site,
    /// What the base knows, without its rows about the programs that the catalogue describes.
    plain: Site,
    /// Files on trial count as enforced.
    ignores_modes: bool,
    /// The project's root directory.
    pub project: String,
    /// Why the project's file is not among the files.
    pub skipped: Option<String>,
    /// What is wrong with the other layers, and yet lets them load. Every call warns of it.
    pub flaws: Vec<String>,
    /// The first of those that is the site's own. Syslog hears of it, since the file that asks for syslog may be the one.
    pub site_fault: Option<String>,
    /// Root's exceptions to the site's files.
    pub tickets: Arc<[Except]>,
}

pub struct File {
    pub path: String,
    pub layer: Layer,
    pub document: Document,
    /// It holds nothing but comments and blank lines.
    pub is_blank: bool,
    site: Site,
    /// For a project's file, the way from the project's root to its directory.
    below_root: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// The empty base that stands in when neither the site nor the user enforces a `policy.toml`.
    Default,
    Site,
    User,
    Project,
    /// Named with `--policy`.
    Given,
}

impl Policy {
    /// The files whose `aliases` hold for `file`'s rules. A user's file has no say over a site's.
    pub fn describing<'p>(&'p self, file: &'p File) -> impl Iterator<Item = &'p File> {
        let others =
            self.enforced_files().filter(|other| file.layer != Layer::Site || other.layer == Layer::Site);
        [file].into_iter().chain(others.filter(|other| !std::ptr::eq(*other, file)))
    }

    /// The other names that `path` has under the `aliases` of the storages in `files`. `expand` spells a root out, if
    /// it can.
    pub fn aliases_of<'p>(
        files: impl Iterator<Item = &'p File>,
        path: &str,
        mut expand: impl FnMut(&str) -> Option<String>,
    ) -> Vec<String> {
        let mut aliases = Vec::new();
        for storage in
            files.flat_map(|file| &file.document.storage).filter(|storage| !storage.aliases.is_empty())
        {
            let roots: Vec<_> =
                storage.roots().filter_map(|root| Some(path::normalize(&expand(root)?))).collect();
            for own in roots.iter().filter(|root| path::is_within(path, root)) {
                let others = roots.iter().filter(|root| *root != own);
                aliases.extend(others.map(|root| format!("{root}{}", &path[own.len()..])));
            }
        }
        aliases
    }

    pub fn site_files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().map(|file| &**file).filter(|file| file.layer == Layer::Site)
    }

    fn tickets_for(&self, file: &File) -> &[Except] {
        if file.layer == Layer::Site { &self.tickets } else { &[] }
    }

    /// The same files as a `[[test]]` that starts in `cwd` sees them. What is wrong on this machine is no part of a case.
    pub fn for_test(&self, cwd: &str, machine: &dyn Machine) -> Self {
        let project = project::way_to_top(cwd, machine).pop().unwrap_or(cwd).to_owned();
        Self { project, flaws: Vec::new(), tickets: Arc::default(), ..self.as_if_enforced() }
    }

    /// Adds the files of `other`, each of which is still judged on its own.
    pub fn join(&mut self, other: Self) {
        let is_new = |file: &Arc<File>| {
            file.layer != Layer::Default && self.files.iter().all(|own| own.path != file.path)
        };
        let files: Vec<_> = other.files.into_iter().filter(is_new).collect();
        self.files.extend(files);
    }

    /// The programs that its files put behind the gate, beyond the schedulers' own.
    pub fn gated_programs(&self) -> impl Iterator<Item = &str> {
        let named = self.files.iter().flat_map(|file| file.document.gate.programs.iter().map(String::as_str));
        let rows =
            self.files.iter().flat_map(|file| &file.site.programs).filter(|row| row.is(Trait::Scheduler));
        named.chain(rows.flat_map(|row| row.names.each())).filter(|name| !name.contains('/'))
    }

    pub fn budgets(&self) -> impl Iterator<Item = (&File, &schema::Budget)> {
        let jobs = self.files.iter().filter_map(|file| Some((&**file, file.document.jobs.as_ref()?)));
        jobs.flat_map(|(file, jobs)| jobs.budget.iter().map(move |budget| (file, budget)))
    }

    /// The tightest bound on CPU time that any file or pack sets, in seconds.
    pub fn least_cpu_time(&self) -> Option<u64> {
        self.logins().filter_map(|login| Some(login.max_cpu_time.as_ref()?.seconds)).min()
    }

    /// The same for memory, in megabytes.
    pub fn least_memory(&self) -> Option<u64> {
        self.logins().filter_map(|login| Some(login.max_memory?.megabytes)).min()
    }

    fn logins(&self) -> impl Iterator<Item = &schema::Login> {
        self.files.iter().flat_map(|file| &file.document.login).chain(&schema::Pack::Hpc.document().login)
    }

    pub fn longest_window(&self) -> std::time::Duration {
        std::time::Duration::from_secs(
            self.budgets().map(|(_, budget)| budget.per.seconds).max().unwrap_or(0),
        )
    }

    /// What the audit log takes: the most that any file asks for.
    pub fn audit(&self) -> Audit {
        let asked = self.files.iter().filter(|file| file.layer != Layer::Project).filter_map(|file| {
            let by_default = file.layer == Layer::Site || file.document.mode != Mode::Enforce;
            file.document.audit.clone().or_else(|| by_default.then(Audit::default))
        });
        let most = |a: Audit, b: Audit| Audit {
            record: a.record.max(b.record),
            keep_days: a.keep_days.max(b.keep_days),
            syslog: a.syslog.max(b.syslog),
        };
        asked.reduce(most).unwrap_or_default()
    }
}

impl File {
    fn new(path: &str, document: Document, layer: Layer) -> Self {
        let variables = SiteVariables {
            hosts: document.hosts.cluster.to_vec(),
            values: document.variables.clone(),
            links: document.links.clone(),
        };
        let site = Site {
            variables: if variables.values.is_empty() && variables.links.is_empty() {
                Vec::new()
            } else {
                vec![variables]
            },
            programs: document.programs(),
            python: document.python.clone(),
            qsub: document.jobs.as_ref().map(|jobs| jobs.qsub).unwrap_or_default(),
        };
        Self { path: path.to_owned(), layer, document, is_blank: false, site, below_root: String::new() }
    }

    /// The name of its cluster's ledger. Files that describe the same hosts, or else have the same name, share one.
    pub fn cluster(&self) -> String {
        let mut names = self.document.hosts.cluster.to_vec();
        names.sort();
        match &self.document.name {
            _ if !names.is_empty() => crate::model::digest::short(&names.join(" ")),
            Some(name) => crate::model::digest::short(name),
            None => "default".to_owned(),
        }
    }

    /// Whether the user, who could change this file anyway, may lift its denials.
    fn is_users(&self) -> bool {
        match self.layer {
            Layer::Default | Layer::User | Layer::Project => true,
            Layer::Site | Layer::Given => !self.is_of_site() && crate::host::disk::is_own(&self.path),
        }
    }

    /// Whose rules these are, as messages put it.
    pub fn owner(&self) -> String {
        match (self.layer, &self.document.name) {
            (Layer::Default, _) => "Stanchion's default policy".to_owned(),
            (Layer::Project, _) => format!("the project file {}", self.path),
            (_, Some(name)) => name.clone(),
            (_, None) => self.path.clone(),
        }
    }
}
