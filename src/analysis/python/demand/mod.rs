//! Finding the part of a program that can reach an effect, so that only that part is parsed and followed.
//!
//! Most of a real program computes and plots. So the script and the project's modules are first only cut into words
//! ([`index`]), a search by name tells which statements are needed ([`needs`]), and the interpreter is handed each
//! text without the others. What counts as an effect comes from the catalogue's rows alone.

mod index;
mod needs;
mod roles;

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::imports::{file_of, find};
use super::syntax::{self, Block};
use crate::analysis::engine::{Analysis, Process, cost};
use crate::model::path;
use index::{Index, Kind, LineId};
use needs::Needs;

/// What the Python programs of one call have read, so that a module is cut into words only once.
#[derive(Default)]
pub struct Sources {
    index: Index,
    parsed: HashMap<Rc<str>, Rc<Block>>,
    /// By the directory of a relative import, and the name.
    found: HashMap<(String, String), Option<Module>>,
    /// What `found` depends on: the directories that are searched, and the state of the files.
    circumstances: (Vec<String>, Option<String>, u64),
}

/// A module's file, and the root of its text.
type Module = (Rc<str>, LineId);

/// One program, as far as its modules are known.
pub(super) struct Program {
    modules: Modules,
    needs: Needs,
    on_disk: bool,
    /// The texts that the interpreter has been given in part, each with that part.
    given: BTreeMap<LineId, Rc<str>>,
}

struct Modules {
    script: LineId,
    /// The root of each text, with the lines that import it.
    importers: BTreeMap<LineId, Vec<LineId>>,
}

/// Where an `import` looks.
#[derive(Clone, Copy)]
pub(super) struct Whereabouts<'w> {
    pub process: &'w Process,
    pub searched: &'w [String],
    /// The file in which it stands.
    pub file: &'w str,
}

impl Program {
    pub fn new(analysis: &mut Analysis<'_>, script: &Rc<str>, whereabouts: Whereabouts<'_>) -> Self {
        let modules = Modules { script: analysis.python.index.add(script), importers: BTreeMap::new() };
        let on_disk = analysis.frame.on_disk;
        let mut program = Self { modules, needs: Needs::Nothing, on_disk, given: BTreeMap::new() };
        program.include(analysis, program.modules.script, whereabouts);
        program
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.needs, Needs::Nothing)
    }

    /// The statements of `source` that are needed. It joins the program if the imports did not foretell it.
    pub fn needed(
        &mut self,
        analysis: &mut Analysis<'_>,
        source: &Rc<str>,
        whereabouts: Whereabouts<'_>,
    ) -> Rc<Block> {
        let root = analysis.python.index.add(source);
        if !self.modules.importers.contains_key(&root) {
            self.include(analysis, root, whereabouts);
        }
        let part = self.part_of(&analysis.python.index, root);
        if !Rc::ptr_eq(&part, &analysis.python.index.texts[&root].source) {
            self.given.entry(root).or_insert_with(|| Rc::clone(&part));
        }
        if let Some(block) = analysis.python.parsed.get(&part) {
            return Rc::clone(block);
        }
        let block = Rc::new(if part.is_empty() { Block::new() } else { syntax::parse(analysis, &part) });
        analysis.python.parsed.insert(part, Rc::clone(&block));
        block
    }

    /// Whether a module that turned up late needs statements that had been left out by then.
    pub fn has_missed_some(&mut self, analysis: &mut Analysis<'_>) -> bool {
        let given = std::mem::take(&mut self.given);
        let has_missed =
            given.into_iter().any(|(root, part)| self.part_of(&analysis.python.index, root) != part);
        if has_missed {
            // A syntax error is reported where it is parsed, and that report is about to be taken back.
            analysis.python.parsed.clear();
        }
        has_missed
    }

    /// Adds a text and the modules that it imports, and works out what is needed.
    fn include(&mut self, analysis: &mut Analysis<'_>, root: LineId, whereabouts: Whereabouts<'_>) {
        let mut sources = std::mem::take(&mut analysis.python);
        let circumstances =
            (whereabouts.searched.to_vec(), analysis.frame.place.host.clone(), analysis.changes());
        if std::mem::replace(&mut sources.circumstances, circumstances) != sources.circumstances {
            sources.found.clear();
        }
        self.modules.importers.entry(root).or_default();
        let (mut pending, mut seen) = (vec![(Rc::<str>::from(whereabouts.file), root)], HashSet::default());
        while let Some((file, root)) = pending.pop() {
            for (line, import) in Rc::clone(&sources.index.texts[&root].imports).iter() {
                // Few of a library's functions are ever called, so their own imports wait until they are.
                if root != self.modules.script && sources.index.lines[*line].owner != root {
                    continue;
                }
                for (own, module) in
                    sources.loaded_by(analysis, import, Whereabouts { file: &file, ..whereabouts })
                {
                    if seen.insert(Rc::clone(&own)) {
                        pending.push((Rc::clone(&own), module));
                    }
                    let importers = self.modules.importers.entry(module).or_default();
                    // A package has been imported before any of its modules runs.
                    if !own.strip_suffix("__init__.py").is_some_and(|package| file.starts_with(package)) {
                        importers.push(*line);
                    }
                }
            }
        }
        let (needs, work) = needs::of(&sources.index, &self.modules, analysis.setting.site, self.on_disk);
        analysis.spend(work);
        (self.needs, analysis.python) = (needs, sources);
    }

    fn part_of(&self, index: &Index, root: LineId) -> Rc<str> {
        let text = &index.texts[&root];
        let needed = match &self.needs {
            Needs::Nothing => return "".into(),
            Needs::Lines(needed) if text.is_regular => needed,
            _ => return Rc::clone(&text.source),
        };
        let kept = Vec::from_iter(text.lines.clone().skip(1).filter(|line| needed.contains(line)));
        if kept.len() + 1 == text.lines.len() {
            return Rc::clone(&text.source);
        }
        let mut part = String::new();
        for (at, &id) in kept.iter().enumerate() {
            let line = &index.lines[id];
            let has_body = kept.get(at + 1).is_some_and(|&next| index.lines[next].indent > line.indent);
            part.extend(std::iter::repeat_n(' ', line.indent as usize));
            part.extend([
                index.spelling(id),
                if line.kind == Kind::Simple || has_body { "\n" } else { " pass\n" },
            ]);
        }
        part.into()
    }
}

impl Sources {
    /// The project's modules that an import runs: the one that it names, the packages around it, and those inside it.
    fn loaded_by(
        &mut self,
        analysis: &mut Analysis<'_>,
        import: &roles::Import,
        whereabouts: Whereabouts<'_>,
    ) -> Vec<Module> {
        let Some(innermost) = self.load(analysis, &import.module, whereabouts) else { return Vec::new() };
        let packages = import.module.match_indices('.').map(|(end, _)| &import.module[..end]);
        let mut names =
            Vec::from_iter(packages.filter(|name| name.contains(|c| c != '.')).map(str::to_owned));
        if innermost.0.ends_with("__init__.py") {
            let is_defined =
                |name: &str| *innermost.0 != *whereabouts.file && self.index.defines(innermost.1, name);
            let separator = if import.module.ends_with('.') { "" } else { "." };
            let inner = import.names.iter().filter(|name| !is_defined(name));
            names.extend(inner.map(|name| format!("{}{separator}{name}", import.module)));
        }
        names.iter().filter_map(|name| self.load(analysis, name, whereabouts)).chain([innermost]).collect()
    }

    fn load(
        &mut self,
        analysis: &mut Analysis<'_>,
        name: &str,
        whereabouts: Whereabouts<'_>,
    ) -> Option<Module> {
        analysis.spend(cost::WORD);
        let directory = if name.starts_with('.') {
            whereabouts.process.absolute(path::parent(whereabouts.file))
        } else {
            String::new()
        };
        let load = || {
            let stem = find(analysis, name, whereabouts)?;
            let (file, is_there) = file_of(analysis, whereabouts.process, &stem);
            let text = if is_there { analysis.script(whereabouts.process, &file).text } else { "".into() };
            Some((file.into(), self.index.add(&text)))
        };
        self.found.entry((directory, name.to_owned())).or_insert_with(load).clone()
    }
}
