//! Modules: the script itself, and those of the project that it imports. Installed libraries are never read.

use std::rc::Rc;

use super::demand::Whereabouts;
use super::scopes::{Scope, ScopeId};
use super::syntax::{self, Name};
use super::value::Value;
use super::{Python, Task, catalogue, library};
use crate::analysis::engine::{Analysis, Interpreter, Process, Scoped};
use crate::host::machine::Entry;
use crate::model::effect::Step;
use crate::model::python::Owner;
use crate::model::text::PartlyKnown;
use crate::model::{path, strings};

/// Modules that no project shadows. Knowing them saves two look-ups each.
const WELL_KNOWN: &str = "__future__ abc argparse ast asyncio base64 collections contextlib copy csv dataclasses datetime enum \
    functools gc glob hashlib importlib inspect io itertools json logging math matplotlib multiprocessing numpy os pandas pathlib pickle \
    random re scipy shlex shutil signal socket string subprocess sys tempfile textwrap threading time torch tqdm traceback \
    typing urllib warnings yaml";
/// Where the modules that have been imported are bound, by path, and what libraries keep for the whole
/// program. No scope has this number.
pub(super) const LOADED: ScopeId = ScopeId::MAX;
/// The directories that `sys.path` has gained, under a name that no module has.
const SEARCHED: &str = "";

/// Where a project's modules lie. One that is installed for development mostly keeps them in `src`.
pub fn search_path(analysis: &Analysis<'_>, process: &Process) -> Vec<String> {
    const MOST: usize = 8;
    let given = analysis.exported(process, "PYTHONPATH").unwrap_or_default();
    let given =
        given.split(':').filter(|directory| !directory.is_empty() && !directory.contains("-packages"));
    ["."].into_iter().chain(given.take(MOST)).chain(["src"]).map(str::to_owned).collect()
}

pub(super) fn is_well_known(module: &str) -> bool {
    strings::is_among(WELL_KNOWN, module.split('.').next().unwrap_or(module))
}

/// The path of a project's module or package, without its ending.
pub(super) fn find(analysis: &mut Analysis<'_>, name: &str, whereabouts: Whereabouts<'_>) -> Option<String> {
    let (own, process) = (name.trim_start_matches('.'), whereabouts.process);
    let roots = match name.len() - own.len() {
        0 if is_well_known(own) => return None,
        0 => whereabouts.searched,
        dots => &[format!("{}{}", whereabouts.file, "/..".repeat(dots))],
    };
    let mut stems = roots.iter().map(|root| process.absolute(&path::inside(root, &own.replace('.', "/"))));
    stems.find(|stem| {
        let is_installed = stem.contains("/site-packages/") || stem.contains("/dist-packages/");
        let mut is = |path: &str, kind| analysis.entry_at(process, path) == Some(kind);
        !is_installed && (is(&format!("{stem}.py"), Entry::File) || is(stem, Entry::Directory))
    })
}

/// The file of the module at `stem`, and whether it is there. A package need not have one.
pub(super) fn file_of(analysis: &mut Analysis<'_>, process: &Process, stem: &str) -> (String, bool) {
    let files = [format!("{stem}.py"), path::inside(stem, "__init__.py")];
    let found = files.iter().find(|file| analysis.entry_at(process, file) == Some(Entry::File));
    (found.unwrap_or(&files[1]).clone(), found.is_some())
}

impl Python<'_, '_> {
    pub(super) fn run_main(&mut self, code: &Rc<str>, file: &str, searched: &[String]) {
        self.state.names.insert((LOADED, SEARCHED), Value::list(searched.iter().map(Value::text)));
        self.scope = self.new_module("__main__", file);
        self.run_text(code, file);
    }

    fn searched(&self) -> Vec<String> {
        let searched = self.state.names.get((LOADED, SEARCHED)).map(Value::items).unwrap_or_default();
        searched.iter().map(Value::string).collect()
    }

    /// Runs what is needed of a script or a module.
    fn run_text(&mut self, text: &Rc<str>, file: &str) {
        let whereabouts = Whereabouts { process: &self.state.process, searched: &self.searched(), file };
        let block = self.program.needed(self.analysis, text, whereabouts);
        self.block(&block);
    }

    fn new_module(&mut self, name: &str, file: &str) -> ScopeId {
        let scope = self.new_scope(Scope::default());
        self.bind_in(scope, &"__name__".into(), Value::text(name));
        self.bind_in(scope, &"__file__".into(), Value::text(file));
        scope
    }

    /// `exec` or `eval`.
    pub(super) fn evaluate_code(&mut self, code: &str) {
        if code.trim_start().begins_opaque() {
            return self.analysis.unreadable("Python that is built while it runs", code);
        }
        let (block, before) = (syntax::parse(self.analysis, code), self.here());
        self.block(&block);
        self.resume(self.here().or(before));
    }

    /// `sys.path.append` and its kin.
    pub(super) fn search_too(&mut self, directory: &str) {
        let mut searched = self.state.names.get((LOADED, SEARCHED)).map(Value::items).unwrap_or_default();
        searched.truncate(16);
        searched.insert(0, Value::text(self.state.process.absolute(directory)));
        self.state.names.insert((LOADED, SEARCHED), Value::list(searched));
    }

    pub(super) fn import(&mut self, module: &Name, alias: Option<&Name>) {
        let top = module.split('.').next().unwrap_or(module);
        let (outermost, innermost) = (self.module(top), self.module(module));
        match alias {
            Some(alias) => self.bind(alias, innermost),
            None => self.bind(&top.into(), outermost),
        }
    }

    pub(super) fn import_from(&mut self, module: &str, names: &[(Name, Name)]) {
        let source = self.module(module);
        for (name, alias) in names {
            let value = match &source {
                Value::Object(scope) if self.state.names.get((*scope, name)).is_none() => {
                    let separator = if module.ends_with('.') { "" } else { "." };
                    self.module(&format!("{module}{separator}{name}"))
                }
                _ => self.attribute(&source, name),
            };
            self.bind(alias, value);
        }
        let all: Vec<(Name, Value)> = match &source {
            _ if !names.is_empty() => return,
            Value::Object(scope) => {
                let own =
                    self.state.names.iter().filter(|((own, name), _)| own == scope && !name.starts_with('_'));
                own.map(|((_, name), value)| (name.into(), value.clone())).collect()
            }
            // Of a library's names, those matter that have rows, or lead to some.
            _ => {
                let members = catalogue::all(self.analysis.setting.site).filter_map(|(callee, _)| {
                    let Owner::Named(owner) = callee.owner else { return None };
                    let below = owner.strip_prefix(module)?;
                    if below.is_empty() {
                        Some(callee.name)
                    } else {
                        below.strip_prefix('.')?.split('.').next()
                    }
                });
                let members = members.chain((module == "os").then_some("path"));
                members.map(|name| (name.into(), library::member(module, name))).collect()
            }
        };
        all.into_iter().for_each(|(name, value)| self.bind(&name, value));
    }

    /// The module with this dotted name. If it is the project's own, it runs the first time.
    pub(super) fn module(&mut self, name: &str) -> Value {
        if is_well_known(name) {
            return library::resolve(name);
        }
        self.flush();
        let (file, searched) = (self.look_up("__file__").string(), self.searched());
        let whereabouts = Whereabouts { process: &self.state.process, searched: &searched, file: &file };
        let Some(stem) = find(self.analysis, name, whereabouts) else { return library::resolve(name) };
        if let Some(loaded) = self.state.names.get((LOADED, &stem)) {
            return loaded.clone();
        }
        let (package, own) = name.rsplit_once('.').unwrap_or(("", name));
        let package = package.contains(|c| c != '.').then(|| self.nested(|python| python.module(package)));
        // The package may have imported it meanwhile.
        if let Some(loaded) = self.state.names.get((LOADED, &stem)) {
            return loaded.clone();
        }
        let (file, is_there) = file_of(self.analysis, &self.state.process, &stem);
        let scope = self.new_module(name, &file);
        self.state.names.insert((LOADED, &stem), Value::Object(scope));
        if let Some(Value::Object(package)) = package {
            self.bind_in(package, &own.into(), Value::Object(scope));
        }
        if is_there {
            self.via(Step::Named(format!("import {name}")), |python| python.run_module(scope, &file));
        }
        Value::Object(scope)
    }

    pub(super) fn run_module(&mut self, scope: ScopeId, file: &str) {
        if self.analysis.is_deep() {
            return self.put_off(Task::Import(scope, file.to_owned()));
        }
        let script = self.analysis.script(&self.state.process, file);
        let (before, since, calls) = (self.here(), self.jumps.len(), std::mem::take(&mut self.calls));
        self.in_script(&script, |python| {
            python.in_scope(scope, |python| python.run_text(&script.text, file))
        });
        // A module that stops the program may do so for a reason that we have got wrong.
        let stopped = self.land(since, |_| true);
        self.calls = calls;
        self.resume(self.here().or(stopped).or(before));
    }
}
