//! Who has a say over what: the files, their packs, and the checks that are built in.
//!
//! Protection only adds up. Each file is judged on its own, and the built-in checks hold beside them under the
//! *base*, which is always a file that is enforced or else an empty one. A file on trial is therefore never the reason
//! that something passes.

use std::sync::Arc;

use super::schema::{Document, Mode, Pack};
use super::values::Action;
use super::{File, Layer, Policy};
use crate::analysis::is_catalogued;
use crate::model::site::Site;

/// One judging of a call.
#[derive(Clone, Copy)]
pub struct View<'p> {
    /// Whose mode, actions and exceptions hold.
    pub file: &'p File,
    /// What the analysis is told about the cluster.
    pub site: &'p Site,
    pub scope: Scope,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The file's own rules, and the packs that it names.
    Own,
    /// The packs that need no naming, and the `unknown.*` and `guard.*` checks.
    BuiltIn,
    /// Those of the same for which the file sets an action. Beside the base, that can only be stricter.
    Tightened,
}

impl Policy {
    /// `files` are in the order of their layers.
    pub fn new(files: Vec<File>) -> Self {
        Self::default().arranged(files.into_iter().map(Arc::new).collect())
    }

    /// The same files as they will judge once none of them is on trial.
    pub fn as_if_enforced(&self) -> Self {
        let files = self.files.iter().filter(|file| file.layer != Layer::Default).cloned().collect();
        Self { ignores_modes: true, ..self.clone() }.arranged(files)
    }

    /// Chooses the base among `files`, and pools what the enforced ones know.
    pub(super) fn arranged(mut self, mut files: Vec<Arc<File>>) -> Self {
        let has_own_file = files.iter().skip(1).any(|file| matches!(file.layer, Layer::User | Layer::Given));
        let is_observed = files.first().is_some_and(|first| first.observes()) && !has_own_file;
        let base = files.iter().position(|file| file.can_be_base() && (is_observed || self.enforces(file)));
        if base.is_none() {
            files.insert(0, Arc::new(File::new("", Document::default(), Layer::Default)));
        }
        self.base = base.unwrap_or(0);
        self.pooled = files[self.base].site.clone();
        for (at, file) in files.iter().enumerate() {
            if at != self.base && self.enforces(file) {
                self.pooled.learn_from(&file.site);
            }
        }
        self.plain = if base.is_some() { &files[self.base].site } else { &self.pooled }.clone();
        self.plain.programs.retain(|row| !row.spellings().any(is_catalogued));
        Self { files, ..self }
    }

    /// The file that the built-in checks belong to.
    pub fn base(&self) -> &File {
        &self.files[self.base]
    }

    pub fn is_base(&self, file: &File) -> bool {
        std::ptr::eq(self.base(), file)
    }

    pub fn enforces(&self, file: &File) -> bool {
        self.ignores_modes || file.document.mode == Mode::Enforce
    }

    pub fn enforced_files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().map(|file| &**file).filter(|file| self.enforces(file))
    }

    /// What `file` knows of the cluster. One that cannot describe it goes by the others.
    pub fn site_of<'p>(&'p self, file: &'p File) -> &'p Site {
        if matches!(file.layer, Layer::Default | Layer::Project) { &self.pooled } else { &file.site }
    }

    /// The reading of the cluster by which a call's effects are shown.
    pub fn main_site(&self) -> &Site {
        let main = self.files.iter().find(|file| file.can_be_base());
        main.map_or(&self.pooled, |file| &file.site)
    }

    pub(super) fn view<'p>(&'p self, file: &'p File, scope: Scope) -> View<'p> {
        View { file, site: self.site_of(file), scope }
    }

    /// Every judging that a call gets. The files' own come first, since they have the better advice.
    pub fn views(&self) -> Vec<View<'_>> {
        let files = || self.files.iter().filter(|file| file.layer != Layer::Default);
        let mut views: Vec<_> = files().map(|file| self.view(file, Scope::Own)).collect();
        let built_in = View { file: self.base(), site: &self.plain, scope: Scope::BuiltIn };
        views.push(built_in);
        // What a file says of a known program, or another file of the cluster, may show more harm and must hide none.
        if *built_in.site != self.pooled {
            views.push(View { site: &self.pooled, ..built_in });
        }
        let sets_action = |file: &File| file.document.actions.0.values().any(|action| *action != Action::Off);
        let stricter = files().filter(|file| !self.is_base(file) && sets_action(file));
        views.extend(stricter.map(|file| self.view(file, Scope::Tightened)));
        views
    }

    /// The packs that join `file`, named or not.
    pub fn packs_of(&self, file: &File) -> Vec<Pack> {
        let joins = |pack: &Pack| file.names(*pack) || (self.is_base(file) && Pack::UNNAMED.contains(pack));
        Pack::ALL.into_iter().filter(joins).collect()
    }
}

impl File {
    /// Whether it is a layer's `policy.toml`, or was named with `--policy`.
    pub(super) fn can_be_base(&self) -> bool {
        match self.layer {
            Layer::Given => true,
            Layer::Site | Layer::User => !crate::model::path::parent(&self.path).ends_with("/policy.d"),
            Layer::Default | Layer::Project => false,
        }
    }

    /// Whether it suspends the built-in checks too. Anywhere but in a site's base, `observe` is `audit`.
    pub fn observes(&self) -> bool {
        self.document.mode == Mode::Observe && self.layer != Layer::User && self.can_be_base()
    }

    /// Whether it asks for `pack` itself. `core` is always the base's, and `hpc` is not a project's to ask for.
    pub fn names(&self, pack: Pack) -> bool {
        let may_name = pack != Pack::Core && (pack != Pack::Hpc || self.layer != Layer::Project);
        may_name && self.document.packs.contains(&pack)
    }
}
