//! Where each name stands in the texts that have been read, and what each statement does with it.
//!
//! A function's own variables have keys of their own. Every other name has one key for all modules and objects, so
//! two things of one name are taken for one. That can only make more statements seem needed.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::roles::{self, Import, Place, Role};
use crate::analysis::python::syntax::lines::{self, Token};

pub(super) type Key = u32;
pub(super) type LineId = u32;
pub(super) type MentionId = u32;

/// A list whose places are small numbers, because a large project has a million mentions.
pub(super) struct Table<T>(pub Vec<T>);

#[derive(Default)]
pub(super) struct Index {
    /// By the first of their lines, which is a root that stands for the whole text.
    pub texts: HashMap<LineId, Text>,
    pub lines: Table<Line>,
    pub mentions: Table<Mention>,
    pub names: Table<Name>,
    /// Each name that an `import` gives, with the one that it stands for.
    pub aliases: Vec<(Key, Key)>,
    keys: HashMap<Box<str>, Key>,
    roots: HashMap<Rc<str>, LineId>,
}

pub(super) struct Text {
    pub source: Rc<str>,
    pub lines: Range<LineId>,
    pub imports: Rc<[(LineId, Import)]>,
    pub is_regular: bool,
    defined: OnceCell<HashSet<Key>>,
}

#[derive(Default)]
pub(super) struct Line {
    pub bytes: Range<u32>,
    pub mentions: Range<MentionId>,
    pub indent: u32,
    pub root: LineId,
    /// The `def` in whose body it stands, or else the root.
    pub owner: LineId,
    /// The header or the clause without which it cannot stand.
    pub parent: LineId,
    /// The lines that are needed as soon as this one is: a function's `return`s, or a `try`'s handlers.
    pub followers: Vec<LineId>,
    pub kind: Kind,
    /// It calls what an expression gives, as `table[key]()` does.
    pub calls_result: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Simple,
    Header,
    Loop,
    Match,
    Function,
    Class,
}

#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub key: Key,
    pub line: LineId,
    pub role: Role,
    pub place: Place,
    /// It changes something that is still there when its function has ended.
    pub outlives: bool,
    pub has_several: bool,
    earlier: Link,
}

/// One more than a mention's place, or 0 for none.
type Link = u32;

#[derive(Default)]
pub(super) struct Name {
    latest: Link,
    /// Its key in the function that is being read, if it is a variable there.
    local: Option<Key>,
    pub is_variable: bool,
    pub is_attribute: bool,
    pub is_parameter: bool,
    pub is_changed: bool,
}

/// What is known of a text while it is read.
#[derive(Default)]
struct Reading {
    root: LineId,
    /// The headers around the statement in hand.
    open: Vec<LineId>,
    decorators: Vec<LineId>,
    imports: Vec<(LineId, Import)>,
    /// The outermost function in hand, the names that it assigns, and those that are still not its own.
    function: Option<LineId>,
    assigned: Vec<Key>,
    outer: Vec<Key>,
}

impl Index {
    /// The root of `source`, which is read if it is new.
    pub fn add(&mut self, source: &Rc<str>) -> LineId {
        if let Some(&root) = self.roots.get(source) {
            return root;
        }
        let (root, first, mut is_regular) = (self.lines.end(), self.mentions.end(), true);
        self.lines.0.push(Line {
            root,
            owner: root,
            parent: root,
            mentions: first..first,
            ..Line::default()
        });
        let (mut reading, mut words) = (Reading { root, ..Reading::default() }, Vec::new());
        let layout = lines::scan(source, |line, tokens| {
            let last = &self.lines[self.lines.end() - 1];
            is_regular &= last.kind != Kind::Simple || line.indent <= last.indent as usize;
            let id = self.add_line(&mut reading, &line, tokens);
            self.add_words(&mut reading, id, tokens, &mut words);
        });
        self.end_function(&mut reading);
        (first..self.mentions.end()).for_each(|id| self.link(id));
        // Python ends a line at a lone carriage return too.
        let is_regular = is_regular && layout.is_regular && !source.contains('\r');
        let (lines, imports) = (root..self.lines.end(), reading.imports.into());
        self.texts.insert(
            root,
            Text { source: Rc::clone(source), lines, imports, is_regular, defined: OnceCell::new() },
        );
        self.roots.insert(Rc::clone(source), root);
        root
    }

    pub fn key(&self, word: &str) -> Option<Key> {
        self.keys.get(word).copied()
    }

    pub fn mentions_of(&self, key: Key) -> impl Iterator<Item = (MentionId, &Mention)> {
        let latest = self.names[key].latest.checked_sub(1);
        let ids = std::iter::successors(latest, |&id| self.mentions[id].earlier.checked_sub(1));
        ids.map(|id| (id, &self.mentions[id]))
    }

    pub fn mentions_in(&self, line: LineId) -> &[Mention] {
        let Range { start, end } = self.lines[line].mentions;
        &self.mentions.0[start as usize..end as usize]
    }

    pub fn spelling(&self, line: LineId) -> &str {
        let Line { bytes, root, .. } = &self.lines[line];
        &self.texts[root].source[bytes.start as usize..bytes.end as usize]
    }

    pub fn defines(&self, root: LineId, word: &str) -> bool {
        let text = &self.texts[&root];
        let mentions = || text.lines.clone().flat_map(|line| self.mentions_in(line));
        let defined = text
            .defined
            .get_or_init(|| mentions().filter(|own| own.role.writes()).map(|own| own.key).collect());
        self.key(word).is_some_and(|key| defined.contains(&key))
    }

    /// One of the modules that a line imports, if it does.
    pub fn import_at(&self, line: LineId) -> Option<&Import> {
        let imports = &self.texts[&self.lines[line].root].imports;
        imports.binary_search_by_key(&line, |(own, _)| *own).ok().map(|at| &imports[at].1)
    }

    fn intern(&mut self, word: &str) -> Key {
        self.key(word).unwrap_or_else(|| {
            self.keys.insert(word.into(), self.names.end());
            self.names.push(Name::default())
        })
    }

    /// Puts a statement in its place among the others.
    fn add_line(&mut self, reading: &mut Reading, line: &lines::Line, tokens: &[Token<'_>]) -> LineId {
        let (id, indent, mut clause_before) = (self.lines.end(), line.indent as u32, None);
        while let Some(closed) = reading.open.pop_if(|header| self.lines[*header].indent >= indent) {
            clause_before = Some(closed);
            if reading.function == Some(closed) {
                self.end_function(reading);
            }
        }
        let innermost = |kind| reading.open.iter().copied().rfind(|&header| self.lines[header].kind == kind);
        let around = reading.open.last().copied().unwrap_or(reading.root);
        let (owner, keyword) = (innermost(Kind::Function).unwrap_or(reading.root), roles::keyword(tokens));
        let kind = match keyword {
            _ if !line.is_header => Kind::Simple,
            "for" | "while" => Kind::Loop,
            "match" => Kind::Match,
            "def" => Kind::Function,
            "class" => Kind::Class,
            _ => Kind::Header,
        };
        let is_clause = line.is_header && matches!(keyword, "elif" | "else" | "except" | "finally");
        let parent = if is_clause { clause_before.unwrap_or(around) } else { around };
        let leader = match (keyword, self.lines[around].kind) {
            ("return" | "raise" | "assert" | "global" | "nonlocal", _) => Some(owner),
            ("break" | "continue", _) => innermost(Kind::Loop),
            ("except" | "finally", _) | (_, Kind::Match) => Some(parent),
            // A dataclass takes its fields by their order.
            (_, Kind::Class) if tokens.get(1) == Some(&Token::Sign(b':')) => Some(parent),
            _ => tokens.contains(&Token::Word("yield")).then_some(owner),
        };
        if let Some(leader) = leader {
            self.lines[leader].followers.push(id);
        }
        let mut followers = Vec::new();
        if tokens[0] == Token::Sign(b'@') {
            reading.decorators.push(id);
        } else {
            followers = std::mem::take(&mut reading.decorators);
            followers.iter().for_each(|&decorator| self.lines[decorator].parent = id);
        }
        reading.open.extend(line.is_header.then_some(id));
        if kind == Kind::Function {
            reading.function.get_or_insert(id);
        }
        let (bytes, root) = (line.bytes.start as u32..line.bytes.end as u32, reading.root);
        self.lines.push(Line { bytes, indent, root, owner, parent, followers, kind, ..Line::default() })
    }

    fn add_words<'s>(
        &mut self,
        reading: &mut Reading,
        line: LineId,
        tokens: &[Token<'s>],
        words: &mut Vec<roles::Word<'s>>,
    ) {
        let (first, Line { owner, kind, .. }) = (self.mentions.end(), &self.lines[line]);
        let is_own = reading.function == Some(if *kind == Kind::Function { line } else { *owner });
        let is_class = |&header: &LineId| header != line && self.lines[header].kind == Kind::Class;
        let class = reading.open.iter().copied().rfind(is_class).filter(|class| class > owner);
        let (is_global, is_in_class) = (roles::keyword(tokens) == "global", class.is_some());
        words.clear();
        let imports = roles::imports(tokens, words);
        if imports.is_empty() {
            self.lines[line].calls_result = roles::read(tokens, words);
        }
        reading.imports.extend(imports.into_iter().map(|import| (line, import)));
        for &roles::Word { word, role, place, has_several } in &*words {
            // Python calls `__init__` and its kin wherever their class is used.
            let is_special = word.starts_with("__") && word.ends_with("__");
            let key = match class.and_then(|class| self.mentions_in(class).first()) {
                Some(class) if is_special && role == Role::Define => class.key,
                _ => self.intern(word),
            };
            match role {
                Role::Parameter if is_own => reading.assigned.push(key),
                Role::Assign if is_own && !is_in_class => reading.assigned.push(key),
                Role::Alias => self.aliases.extend(self.mentions.0.last().map(|last| (key, last.key))),
                _ => {}
            }
            let is_outer =
                is_global || matches!(role, Role::Define | Role::Alias) || (is_in_class && role.writes());
            if is_outer && reading.function.is_some() {
                reading.outer.push(key);
            }
            let is_field = is_in_class && role != Role::Parameter && role.receives();
            self.names[key].is_attribute |= is_field || (is_special && role == Role::Call);
            let outlives = role == Role::Change || (role == Role::Store && place != Place::Bare);
            self.mentions.push(Mention { key, line, role, place, outlives, has_several, earlier: 0 });
        }
        self.lines[line].mentions = first..self.mentions.end();
    }

    /// Gives the function's variables their own keys.
    fn end_function(&mut self, reading: &mut Reading) {
        let Some(function) = reading.function.take() else { return };
        for &key in &reading.assigned {
            if self.names[key].local.is_none() {
                self.names[key].local = Some(self.names.push(Name::default()));
            }
        }
        reading.outer.drain(..).for_each(|key| self.names[key].local = None);
        for id in self.lines[function].mentions.start..self.mentions.end() {
            let mention = &mut self.mentions[id];
            // A default is worked out where the function is defined.
            let is_inside = mention.line != function || mention.role == Role::Parameter;
            let local =
                if is_inside && mention.place == Place::Bare { self.names[mention.key].local } else { None };
            let is_own = local.is_some() && self.lines[mention.line].owner == function;
            mention.outlives = !is_own && matches!(mention.role, Role::Assign | Role::Store | Role::Change);
            mention.key = local.unwrap_or(mention.key);
        }
        reading.assigned.drain(..).for_each(|key| self.names[key].local = None);
    }

    fn link(&mut self, id: MentionId) {
        let mention = &mut self.mentions[id];
        let (name, is_bare) = (&mut self.names[mention.key], mention.place == Place::Bare);
        mention.earlier = std::mem::replace(&mut name.latest, id + 1);
        name.is_variable |= is_bare && mention.role.receives();
        name.is_attribute |= !is_bare && mention.role.receives();
        name.is_parameter |= mention.role == Role::Parameter;
        name.is_changed |= mention.role == Role::Change;
    }
}

impl<T> Table<T> {
    pub fn end(&self) -> u32 {
        self.0.len() as u32
    }

    fn push(&mut self, item: T) -> u32 {
        self.0.push(item);
        self.end() - 1
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Index<u32> for Table<T> {
    type Output = T;

    fn index(&self, place: u32) -> &T {
        &self.0[place as usize]
    }
}

impl<T> std::ops::IndexMut<u32> for Table<T> {
    fn index_mut(&mut self, place: u32) -> &mut T {
        &mut self.0[place as usize]
    }
}
