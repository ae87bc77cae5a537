//! Modules: the script itself, and those of the project that it imports. Installed libraries are never read.

use std::rc::Rc;

use super::scopes::{Scope, ScopeId};
use super::syntax::{self, Name};
use super::value::Value;
use super::{Python, library};
use crate::analysis::engine::{Analysis, Interpreter, Process, Scoped};
use crate::host::machine::Entry;
use crate::model::effect::Step;
use crate::model::{path, text};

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

impl Python<'_, '_> {
    pub(super) fn run_main(&mut self, code: &str) {
        let file = self.argv.first().cloned().unwrap_or_default();
        // A script searches its own directory, and from a project's top, often the working one too.
        let directories =
            [vec![path::parent(&file).to_owned()], search_path(self.analysis, &self.state.process)];
        let searched = directories
            .concat()
            .into_iter()
            .map(|directory| Value::text(self.state.process.absolute(&directory)));
        self.state
            .names
            .insert((LOADED, SEARCHED), Value::list(Value::any(searched).alternatives().to_vec()));
        let may_print_variable =
            !self.analysis.frame.on_disk && (code.contains("environ") || code.contains("getenv"));
        if may_print_variable || self.may_matter(code) {
            let block = syntax::parse(self.analysis, code);
            self.scope = self.new_module("__main__", &file);
            self.block(&block);
        }
    }

    /// Whether `code` names a function that has an effect, or imports a module that might.
    fn may_matter(&mut self, code: &str) -> bool {
        if library::may_be_used_in(code) {
            return true;
        }
        let statements = code.split(['\n', '\r', ';']).map(str::trim_start);
        let mut imported = statements.flat_map(|statement| match statement.split_once(' ') {
            Some(("from", rest)) => rest.split(' ').take(1).collect(),
            Some(("import", rest)) => {
                rest.split(',').filter_map(|item| item.split_whitespace().next()).collect()
            }
            _ => Vec::new(),
        });
        code.contains("sys.path")
            || code.contains("import_module")
            || imported.any(|module| module.starts_with('.') || self.find(module).is_some())
    }

    fn new_module(&mut self, name: &str, file: &str) -> ScopeId {
        let scope = self.new_scope(Scope::default());
        self.bind_in(scope, &"__name__".into(), Value::text(name));
        self.bind_in(scope, &"__file__".into(), Value::text(file));
        scope
    }

    /// `exec` or `eval`.
    pub(super) fn evaluate_code(&mut self, code: &str) {
        if code.trim_start().starts_with(text::is_opaque) {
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
            _ => library::members(module).map(|name| (name.into(), library::member(module, name))).collect(),
        };
        all.into_iter().for_each(|(name, value)| self.bind(&name, value));
    }

    /// The module with this dotted name. If it is the project's own, it runs the first time.
    pub(super) fn module(&mut self, name: &str) -> Value {
        let Some(stem) = self.find(name) else { return library::resolve(name) };
        if let Some(loaded) = self.state.names.get((LOADED, &stem)) {
            return loaded.clone();
        }
        let (package, own) = name.rsplit_once('.').unwrap_or(("", name));
        let package = package.contains(|c| c != '.').then(|| self.nested(|python| python.module(package)));
        let as_file = format!("{stem}.py");
        let file = if self.is(&as_file, &Entry::File) { as_file } else { path::inside(&stem, "__init__.py") };
        let scope = self.new_module(name, &file);
        self.state.names.insert((LOADED, &stem), Value::Object(scope));
        if let Some(Value::Object(package)) = package {
            self.bind_in(package, &own.into(), Value::Object(scope));
        }
        if self.is(&file, &Entry::File) {
            self.via(Step::Named(format!("import {name}")), |python| python.run_module(scope, &file));
        }
        Value::Object(scope)
    }

    fn run_module(&mut self, scope: ScopeId, file: &str) {
        let script = self.analysis.script(&self.state.process, file);
        let (before, since, calls) = (self.here(), self.jumps.len(), std::mem::take(&mut self.calls));
        self.in_script(&script, |python| {
            python.in_scope(scope, |python| {
                if !python.modules.contains_key(file) {
                    let block = syntax::parse(python.analysis, &script.text);
                    python.modules.insert(file.to_owned(), Rc::new(block));
                }
                python.block(&Rc::clone(&python.modules[file]));
            });
        });
        // A module that stops the program may do so for a reason that we have got wrong.
        let stopped = self.land(since, |_| true);
        self.calls = calls;
        self.resume(self.here().or(stopped).or(before));
    }

    /// The path of a project's module or package, without its ending.
    fn find(&mut self, name: &str) -> Option<String> {
        let own = name.trim_start_matches('.');
        let roots = match name.len() - own.len() {
            0 if text::is_among(WELL_KNOWN, own.split('.').next()?) => return None,
            0 => self.state.names.get((LOADED, SEARCHED))?.items().iter().map(Value::string).collect(),
            // The quick look before parsing has no module yet.
            _ if self.scopes.is_empty() => return None,
            dots => vec![format!("{}{}", self.look_up("__file__").string(), "/..".repeat(dots))],
        };
        let stems =
            roots.iter().map(|root| self.state.process.absolute(&path::inside(root, &own.replace('.', "/"))));
        let is_installed =
            |stem: &String| stem.contains("/site-packages/") || stem.contains("/dist-packages/");
        let stems: Vec<_> = stems.filter(|stem| !is_installed(stem)).collect();
        stems
            .into_iter()
            .find(|stem| self.is(&format!("{stem}.py"), &Entry::File) || self.is(stem, &Entry::Directory))
    }

    fn is(&mut self, path: &str, kind: &Entry) -> bool {
        self.flush();
        self.analysis.entry_at(&self.state.process, path).as_ref() == Some(kind)
    }
}
