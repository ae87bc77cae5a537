//! From effects to findings. A policy sees what a call would do, and never its syntax.

mod checks;
mod command;
mod glob;
mod layers;
mod packs;
mod parse;
mod patterns;
mod scene;
pub mod schema;
pub mod values;

use std::sync::Arc;

pub use checks::{CHECKS, own_directories};
pub use layers::{PROJECT_FILE, SITE_DIRECTORY, user_policy_directory};
pub use scene::Hearing;

use crate::site::{Site, SiteVariables};
use schema::{Audit, Document, Mode, Pack};

/// The files in force. Each is judged on its own, so none can loosen another.
#[derive(Clone)]
pub struct Policy {
    /// The base comes first.
    pub files: Vec<Arc<File>>,
    /// The project's root directory.
    pub project: String,
    /// Why the project's file is not among the files.
    pub skipped: Option<String>,
}

pub struct File {
    pub path: String,
    pub layer: Layer,
    pub document: Document,
    site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// The empty base that stands in when neither the site nor the user has a `policy.toml`.
    Default,
    Site,
    User,
    Project,
    /// Named with `--policy`.
    Given,
}

impl Policy {
    pub fn new(base: Option<File>, others: Vec<File>) -> Self {
        // With no opinion of its own, the default base knows what the other files know.
        let default = || {
            let mut file = File::new("", Document::default(), Layer::Default);
            file.site.variables = others.iter().flat_map(|other| other.site.variables.clone()).collect();
            file.site.wrappers = others.iter().flat_map(|other| other.site.wrappers.clone()).collect();
            file
        };
        let files = std::iter::once(base.unwrap_or_else(default)).chain(others).map(Arc::new).collect();
        Self { files, project: String::new(), skipped: None }
    }

    pub fn base(&self) -> &File {
        &self.files[0]
    }

    /// The file that describes the cluster for `file`: a project cannot, and relies on the base.
    pub fn setting_of<'p>(&'p self, file: &'p File) -> &'p File {
        if file.layer == Layer::Project { self.base() } else { file }
    }

    pub fn site_of<'p>(&'p self, file: &'p File) -> &'p Site {
        &self.setting_of(file).site
    }

    pub fn is_base(&self, file: &File) -> bool {
        std::ptr::eq(file, self.base())
    }

    /// The packs that join `file`, named or not.
    pub fn packs_of(&self, file: &File) -> Vec<Pack> {
        let joins = |pack: &Pack| match pack {
            Pack::Core => self.is_base(file),
            Pack::Hpc if file.layer == Layer::Project => false,
            Pack::Hpc
                if self.is_base(file) && !self.files.iter().any(|any| any.document.describes_cluster()) =>
            {
                true
            }
            named => file.document.packs.contains(named),
        };
        Pack::ALL.into_iter().filter(joins).collect()
    }

    /// What the audit log takes: the most that any file asks for.
    pub fn audit(&self) -> Audit {
        let asked = self.files.iter().filter(|file| file.layer != Layer::Project).filter_map(|file| {
            let by_default = file.layer == Layer::Site || file.document.mode == Mode::Audit;
            file.document.audit.clone().or_else(|| by_default.then(Audit::default))
        });
        let most = |a: Audit, b: Audit| Audit {
            record: a.record.max(b.record),
            keep_days: a.keep_days.max(b.keep_days),
            syslog: a.syslog || b.syslog,
        };
        asked.reduce(most).unwrap_or_default()
    }
}

impl File {
    fn new(path: &str, document: Document, layer: Layer) -> Self {
        let variables =
            SiteVariables { hosts: document.hosts.cluster.to_vec(), values: document.variables.clone() };
        let site = Site {
            variables: if variables.values.is_empty() { Vec::new() } else { vec![variables] },
            wrappers: document.wrapper.clone(),
            qsub: document.jobs.as_ref().map(|jobs| jobs.qsub).unwrap_or_default(),
            queries: document.jobs.as_ref().map(|jobs| jobs.queries.to_vec()).unwrap_or_default(),
        };
        Self { path: path.to_owned(), layer, document, site }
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
