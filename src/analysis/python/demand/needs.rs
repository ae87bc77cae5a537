//! Which statements of a program are needed.
//!
//! Two searches run together. From the catalogue's rows, one goes up to whatever may cause an effect: a statement
//! *acts* if it names a row, or a function in which a statement acts. From there the other goes back to the values:
//! a statement is *needed* if it acts, steers one that is needed, or writes a name that a needed one mentions.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::Modules;
use super::index::{Index, Key, Kind, LineId, Mention, MentionId};
use super::roles::{Place, Role};
use crate::analysis::python::catalogue;
use crate::analysis::python::imports::is_well_known;
use crate::model::python::{Callee, Does, Owner, Row};
use crate::model::secrets;
use crate::model::site::Site;
use crate::model::text::{Mark, PartlyKnown};

/// A program of fewer bytes is followed whole, and so is such a script in a larger program.
const SMALL: usize = 8 << 10;
/// In a program of more bytes, a name stands for too many things, and nearly all would seem needed. There the search
/// starts only from sure effects, takes functions whole, and looks for values only so far.
const LARGE: usize = 2 << 20;
/// How far: the bytes that are taken for the effects, and then for the script's own statements.
const FOR_EFFECTS: usize = 256 << 10;
const FOR_THE_SCRIPT: usize = 16 << 10;
/// In a large program, a word that has more mentions, or names one of its own functions, is a library's function only
/// in the modules that name the library.
const COMMON: usize = 64;
/// In a large program, a function that only computes is not followed if more modules have one of its name.
const MOST_NAMESAKES: usize = 4;

pub(super) enum Needs {
    Nothing,
    Everything,
    Lines(HashSet<LineId>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Act(LineId),
    /// The name may stand for something that acts.
    Arm(Key),
    /// The same of each name that the line writes.
    Keep(LineId),
    Need(LineId),
    /// All of a text that is outside its functions is needed.
    Run(LineId),
    Want(Key),
}

struct Search<'s> {
    index: &'s Index,
    modules: &'s Modules,
    site: &'s Site,
    is_large: bool,
    steps: VecDeque<Step>,
    taken: HashSet<Step>,
    needed: HashSet<LineId>,
    /// For each function that nothing needs yet, the lines that would be needed in it.
    waiting: HashMap<LineId, Vec<LineId>>,
    bytes: usize,
    work: usize,
}

/// What is needed of `modules`, and the work that it took to tell.
pub(super) fn of(index: &Index, modules: &Modules, site: &Site, on_disk: bool) -> (Needs, usize) {
    let (steps, taken, needed, waiting, bytes, work) = Default::default();
    let size: usize = modules.importers.keys().map(|root| index.texts[root].source.len()).sum();
    let is_large = size > LARGE;
    let mut search = Search { index, modules, site, is_large, steps, taken, needed, waiting, bytes, work };
    let needs = search.run(size, on_disk);
    (needs, search.work)
}

/// Whether a row is an effect, and not only something that effects depend on.
fn is_effect(row: &Row) -> bool {
    use Does::{
        Apply, Call, Environment, Evaluate, Exit, Import, Map, Prepare, Print, Reflect, Sleep, StarMap, Wait,
    };
    let Some(does) = row.does else { return !row.same_as.is_empty() };
    !matches!(does, Apply | Call | Map | StarMap | Sleep | Wait | Exit | Print | Environment | Prepare)
        && !matches!(does, Reflect | Evaluate | Import)
}

fn reflects(row: &Row) -> bool {
    matches!(row.does, Some(Does::Reflect | Does::Evaluate | Does::Import))
}

/// Whether a mention ends a dotted name that starts with no variable, as in `os.path.join`.
fn is_of_module(index: &Index, id: MentionId) -> bool {
    let first = (0..id).rev().take(8).map(|own| &index.mentions[own]).find(|own| own.place != Place::Member);
    first.is_some_and(|first| first.place == Place::Bare && !index.names[first.key].is_variable)
}

impl<'s> Search<'s> {
    fn run(&mut self, size: usize, on_disk: bool) -> Needs {
        let (index, script) = (self.index, &self.index.texts[&self.modules.script]);
        let mut uses = Vec::new();
        for (callee, row) in catalogue::all(self.site).filter(|(_, row)| row.acts()) {
            if !self.is_large
                || is_effect(row)
                || matches!(row.does, Some(Does::Evaluate | Does::Import | Does::Environment))
            {
                uses.extend(self.uses_of(callee, row).into_iter().map(|mention| (row, mention)));
            }
        }
        let is_regular = self.modules.importers.keys().all(|root| index.texts[root].is_regular);
        let sources = uses.iter().filter(|(row, _)| is_effect(row) || row.does == Some(Does::Environment));
        let names_secret = |line: LineId| {
            index
                .spelling(line)
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(secrets::is_secret_name)
        };
        let sources = HashSet::from_iter(sources.map(|(_, mention)| mention.line));
        let may_print_secret = sources.into_iter().any(|line| !on_disk || names_secret(line));
        let has_effects = may_print_secret || uses.iter().any(|(row, _)| is_effect(row) || reflects(row));
        if !has_effects && self.modules.importers.len() == 1 {
            return Needs::Nothing;
        }
        if size < SMALL || (!is_regular && !self.is_large) {
            return Needs::Everything;
        }
        let to_files = index.key("file").map(|key| self.mentions_of(key)).unwrap_or_default();
        let to_files = HashSet::from_iter(to_files.into_iter().map(|(_, mention)| mention.line));
        for (row, mention) in &uses {
            if row.does != Some(Does::Print) || may_print_secret || to_files.contains(&mention.line) {
                self.start_from(row, mention);
            }
        }
        for (&root, text) in self.modules.importers.keys().map(|root| (root, &index.texts[root])) {
            // That a text could not be read in full is an effect too.
            if !text.is_regular || text.source.ends_with_bare(Mark::Unknown) {
                self.steps.extend(text.lines.clone().map(Step::Act));
            } else if !self.is_large {
                self.start_from_doubts(root);
            }
        }
        self.settle(FOR_EFFECTS);
        if self.is_large || script.source.len() < SMALL {
            self.steps.extend(script.lines.clone().map(Step::Need));
            self.settle(self.bytes + FOR_THE_SCRIPT);
        }
        let is_reflected =
            uses.iter().any(|(row, mention)| reflects(row) && self.needed.contains(&mention.line));
        if is_reflected && !self.is_large {
            Needs::Everything
        } else {
            Needs::Lines(std::mem::take(&mut self.needed))
        }
    }

    fn mentions_of(&mut self, key: Key) -> Vec<(MentionId, &'s Mention)> {
        let (index, mut own) = (self.index, Vec::from_iter(self.index.mentions_of(key)));
        self.work += own.len();
        own.retain(|(_, mention)| self.modules.importers.contains_key(&index.lines[mention.line].root));
        own
    }

    /// The mentions that may be of `callee`.
    fn uses_of(&mut self, callee: Callee<'_>, row: &Row) -> Vec<&'s Mention> {
        let index = self.index;
        let Some(key) = index.key(callee.name) else { return Vec::new() };
        let owner = if let Owner::Named(owner) = callee.owner { owner } else { "builtins" };
        let [module, qualifier] =
            [owner.split('.').next(), owner.rsplit('.').next()].map(|word| index.key(word?));
        let naming = module.map(|module| self.mentions_of(module)).unwrap_or_default();
        let lacks_keyword = |(place, names): (Option<usize>, &str)| {
            place.is_none() && names.split('|').all(|name| index.key(name).is_none())
        };
        let is_unnamed = matches!(callee.owner, Owner::Named(_)) && naming.is_empty();
        if is_unnamed || (row.does != Some(Does::CorePool) && row.wanted().next().is_some_and(lacks_keyword))
        {
            return Vec::new();
        }
        let is_imported = self.is_taken_from(owner, callee.name, &naming);
        let aliases = index.aliases.iter().filter(|(_, original)| Some(*original) == qualifier);
        let qualifiers = HashSet::from_iter(aliases.map(|(alias, _)| *alias).chain(qualifier));
        let mut is_handed_on = |&key: &Key| {
            let is_kept =
                |(_, own): &(_, &Mention)| own.role.is_kept() && index.import_at(own.line).is_none();
            self.mentions_of(key).iter().any(is_kept)
        };
        // An object, or a module that is handed on, may go by any name.
        let is_anywhere = (module == qualifier && qualifiers.iter().any(&mut is_handed_on))
            || is_imported
            || owner.contains(char::is_uppercase)
            || catalogue::all(self.site).any(|(_, row)| *row.object == *owner);
        let (mentions, root_of) = (self.mentions_of(key), |own: &Mention| index.lines[own.line].root);
        let is_own = |(_, own): &(_, &Mention)| {
            own.role == Role::Define && index.lines[own.line].kind == Kind::Function
        };
        let is_common = self.is_large && (mentions.len() > COMMON || mentions.iter().any(is_own));
        let named_in = HashSet::from_iter(naming.iter().map(|(_, own)| root_of(own)));
        let is_use = |&(id, mention): &(MentionId, &Mention)| match (callee.owner, mention.place) {
            (Owner::Any, Place::Member) if row.does == Some(Does::Wait) && is_of_module(index, id) => false,
            (Owner::Any, place) => place != Place::Bare && mention.role == Role::Call,
            (Owner::Builtins, Place::Bare) => true,
            (_, Place::Member) if qualifiers.contains(&index.mentions[id.saturating_sub(1)].key) => true,
            _ if is_common && !named_in.contains(&root_of(mention)) => false,
            (_, Place::Bare) => is_imported,
            // Text has a `replace` too, which unlike a path's takes two arguments.
            _ => is_anywhere && !(mention.has_several && callee == Callee::of("pathlib.Path.replace")),
        };
        mentions.into_iter().filter(is_use).map(|(_, mention)| mention).collect()
    }

    /// Whether one of the lines that are `naming` a module is `from owner import name`.
    fn is_taken_from(&self, owner: &str, name: &str, naming: &[(MentionId, &Mention)]) -> bool {
        let mut imports = naming.iter().filter_map(|(_, mention)| self.index.import_at(mention.line));
        imports
            .any(|import| import.module == owner && import.names.iter().any(|own| own == name || own == "*"))
    }

    fn start_from(&mut self, row: &Row, mention: &Mention) {
        let line = &self.index.lines[mention.line];
        match row.does {
            Some(Does::Environment) => self.steps.push_back(Step::Want(mention.key)),
            Some(Does::Exit) if mention.role == Role::Call => self.steps.push_back(Step::Need(mention.line)),
            _ if self.is_large && reflects(row) && line.owner != line.root => {}
            does => {
                self.take_up(mention);
                // Whatever is handed an open file may write to it.
                if matches!(does, Some(Does::Open | Does::Temporary)) && mention.role == Role::Call {
                    self.steps.push_back(Step::Keep(mention.line));
                }
                let is_in_module = line.owner == line.root && line.root != self.modules.script;
                if self.is_large && is_in_module && mention.role.is_use() {
                    self.steps.push_back(Step::Run(line.root));
                }
            }
        }
    }

    /// Starts from the statements that may act although they name nothing that does.
    fn start_from_doubts(&mut self, root: LineId) {
        let (index, text) = (self.index, &self.index.texts[&root]);
        let is_doubtful = |mention: &Mention| match (mention.role, mention.place, &index.names[mention.key]) {
            (Role::Call | Role::Change, Place::Bare, name) => {
                if mention.role == Role::Call {
                    name.is_variable
                } else {
                    name.is_parameter
                }
            }
            (Role::Call, _, name) => name.is_attribute,
            _ => false,
        };
        let may_act = |&line: &LineId| {
            index.lines[line].calls_result || index.mentions_in(line).iter().any(is_doubtful)
        };
        self.work += text.lines.len();
        self.steps.extend(text.lines.clone().filter(may_act).map(Step::Act));
        for (line, import) in text.imports.iter() {
            let is_outermost = index.lines[*line].owner == root;
            if !is_well_known(&import.module) {
                self.steps.push_back(Step::Act(*line));
            } else if is_outermost || import.names == ["*"] {
                self.steps.push_back(Step::Need(*line));
            }
        }
    }

    /// Follows up a mention of something that acts. If its value is kept, the names that get it are armed.
    fn take_up(&mut self, mention: &Mention) {
        if mention.role.is_kept() {
            self.steps.push_back(Step::Keep(mention.line));
        }
        if mention.role.is_use() {
            self.steps.push_back(Step::Act(mention.line));
        }
    }

    /// Takes all the steps. In a large program, values are looked for only until `most` bytes are needed.
    fn settle(&mut self, most: usize) {
        let index = self.index;
        while let Some(step) = self.steps.pop_front() {
            self.work += 1;
            match step {
                Step::Need(line) => self.need(line),
                Step::Want(key)
                    if self.is_large && self.bytes > most && !self.taken.contains(&Step::Arm(key)) => {}
                _ if !self.taken.insert(step) => {}
                Step::Want(key) => self.want(key),
                Step::Act(line) => self.act(line),
                Step::Arm(key) => {
                    self.mentions_of(key).into_iter().for_each(|(_, mention)| self.take_up(mention))
                }
                Step::Keep(line) => {
                    let written = index.mentions_in(line).iter().filter(|own| own.role.writes());
                    self.steps.extend(written.map(|own| Step::Arm(own.key)));
                }
                Step::Run(root) => {
                    let is_outermost = |&own: &LineId| {
                        index.lines[own].owner == root && index.lines[own].kind != Kind::Function
                    };
                    self.steps.extend(index.texts[&root].lines.clone().filter(is_outermost).map(Step::Need));
                }
            }
        }
    }

    fn act(&mut self, id: LineId) {
        let line = &self.index.lines[id];
        self.steps.push_back(Step::Need(id));
        if line.owner != line.root {
            let name = self.index.mentions_in(line.owner).first();
            self.steps.extend(name.map(|name| Step::Arm(name.key)));
        } else if id != line.root {
            self.steps.push_back(Step::Act(line.root));
        } else {
            self.steps.extend(self.modules.importers[&id].iter().copied().map(Step::Act));
        }
    }

    fn need(&mut self, id: LineId) {
        let (index, line) = (self.index, &self.index.lines[id]);
        if line.owner != line.root && !self.needed.contains(&line.owner) {
            return self.waiting.entry(line.owner).or_default().push(id);
        }
        if !self.needed.insert(id) {
            return;
        }
        let imports = &index.texts[&line.root].imports;
        let is_import = index.import_at(id).is_some();
        let mut more = self.waiting.remove(&id).unwrap_or_default();
        more.extend(line.followers.iter().chain([&line.parent]));
        if id == line.root {
            more.extend(
                self.modules.importers[&id].iter().filter(|&&own| index.spelling(own).ends_with('*')),
            );
            more.extend(imports.iter().filter(|(_, import)| import.names == ["*"]).map(|(own, _)| own));
        } else if self.is_large && line.kind == Kind::Function {
            let later = id + 1..index.texts[&line.root].lines.end;
            more.extend(later.take_while(|&own| index.lines[own].indent > line.indent));
        }
        // These come first, so that the bytes are counted before more is wanted.
        more.into_iter().for_each(|own| self.steps.push_front(Step::Need(own)));
        self.bytes += if is_import { 0 } else { line.bytes.len() };
        let is_read = |mention: &&Mention| match mention.role {
            Role::Refer => is_import || mention.place != Place::Loose,
            Role::Define | Role::Alias | Role::Parameter | Role::Receive => false,
            _ => !is_import,
        };
        self.steps
            .extend(index.mentions_in(id).iter().filter(is_read).map(|mention| Step::Want(mention.key)));
    }

    fn want(&mut self, key: Key) {
        let (index, mut mentions) = (self.index, self.mentions_of(key));
        if self.is_large && !self.taken.contains(&Step::Arm(key)) {
            let is_function =
                |own: &Mention| own.role == Role::Define && index.lines[own.line].kind == Kind::Function;
            let functions = mentions.iter().filter(|(_, own)| is_function(own));
            if HashSet::from_iter(functions.map(|(_, own)| index.lines[own.line].root)).len() > MOST_NAMESAKES
            {
                mentions.retain(|(_, own)| !is_function(own));
            }
        }
        for (_, mention) in mentions {
            let line = &index.lines[mention.line];
            // A change under the other name is a change of this one.
            let is_shared = mention.role == Role::Share
                && self.index.names[self.index.mentions[line.mentions.start].key].is_changed;
            if (mention.outlives || is_shared) && (!self.is_large || line.owner == line.root) {
                self.steps.push_back(Step::Act(mention.line));
            } else if mention.role.writes() {
                self.steps.push_front(Step::Need(mention.line));
            }
        }
    }
}
