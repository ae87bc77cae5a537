//! Effects on paths, and the files as the call's own writes leave them.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Analysis, Process};
use crate::host::disk::FileText;
use crate::host::machine::{Entry, resolve_links};
use crate::model::effect::{Change, Kind, Presence, Removal, Removing, Target, Unknown, Walk};
use crate::model::limits;
use crate::model::{path, text};

/// Longer than any path that a system call accepts.
const LONGEST_PATH: usize = 4096;
/// Bytes of a file on disk that are followed word by word.
const LONGEST_LIST: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Files {
    /// What the call has made, by host and path.
    made: BTreeMap<(Option<String>, String), Made>,
    looked_up: BTreeMap<String, Option<Entry>>,
    /// Each file that has been read. One that is binary or cannot be read has unknown text.
    texts: BTreeMap<String, Script>,
    /// What stands behind each [`text::FILE`] mark.
    deferred: Vec<Deferred>,
    /// The texts of the scripts that are running.
    running: Vec<Rc<str>>,
}

/// What a filter such as `sed` makes of a text, if that can be told.
pub type Edit = Rc<dyn Fn(&mut Analysis<'_>, &str) -> Option<String>>;

/// A file on disk that nothing has needed yet, and the filters that its text has gone through since.
#[derive(Clone)]
struct Deferred {
    path: String,
    edits: Vec<Edit>,
}

#[derive(Clone)]
enum Made {
    File(Rc<str>),
    Directory,
    Link(String),
    Nothing,
}

/// Text that is about to run.
#[derive(Clone)]
pub struct Script {
    pub text: Rc<str>,
    /// The file on disk that it comes from, if the call did not write it.
    pub on_disk: Option<String>,
    /// The file has CRLF line ends, which `text` shows as plain ones.
    pub has_dos_lines: bool,
    /// Why the text is not all there is, if the guard itself could not read the rest.
    shortfall: Option<String>,
}

impl Script {
    /// Text that the call itself spells out.
    pub fn given(text: &str) -> Self {
        Self { text: text.into(), on_disk: None, has_dos_lines: false, shortfall: None }
    }
}

impl Analysis<'_> {
    pub fn read(&mut self, process: &Process, path: &str) {
        for target in self.targets(process, path, true) {
            self.emit(Kind::Read(target));
        }
    }

    pub fn walk(&mut self, process: &Process, path: &str, walk: &Walk, follow_link: bool) {
        for target in self.targets(process, path, follow_link) {
            self.emit(Kind::Walk(target, walk.clone()));
        }
    }

    /// Records the directory listings that expanding a glob takes.
    pub fn glob(&mut self, process: &Process, pattern: &str) {
        let names: Vec<&str> = pattern.split('/').collect();
        match names.iter().position(|name| path::is_deep(name)) {
            Some(0) => self.walk(process, ".", &Walk::default(), true),
            Some(deep) => self.walk(process, &(names[..deep].join("/") + "/"), &Walk::default(), true),
            None if pattern.contains(text::is_wildcard) => {
                self.walk(process, pattern, &Walk::to_depth(Some(0)), true);
            }
            None => {}
        }
    }

    pub fn write(&mut self, process: &Process, path: &str, change: Change) {
        if text::is_among("/dev/null /dev/stdout /dev/stderr /dev/tty", path) {
            return;
        }
        // What a settings file would hold afterwards is for the policy to see.
        let change = match change {
            Change::Content(content) if path.ends_with(".json") || path.ends_with("config.toml") => {
                Change::Content(self.contents(&content).text)
            }
            other => other,
        };
        for target in self.targets(process, path, true) {
            match &change {
                Change::Content(content) => self.make(real(&target), Made::File(Rc::clone(content))),
                Change::Directory => self.make(real(&target), Made::Directory),
                Change::Times | Change::Permissions(_) => {}
            }
            self.emit(Kind::Write(target, change.clone()));
        }
    }

    pub fn append(&mut self, process: &Process, path: &str, more: &str) {
        let absent = self.entry_at(process, path).is_none() && self.frame.place.host.is_none();
        let before = if absent { String::new() } else { self.output_of(process, path) };
        if self.afford(before.len() + more.len()) {
            self.write(process, path, Change::Content((before + more).into()));
        }
    }

    pub fn link(&mut self, process: &Process, path: &str, leads_to: &str) {
        for target in self.targets(process, path, false) {
            self.make(real(&target), Made::Link(leads_to.to_owned()));
            self.emit(Kind::Write(target, Change::unknown()));
        }
    }

    /// Records a removal in every place that an assumption could aim it at, too.
    pub fn delete(&mut self, process: &Process, path: &str, how: Removing) {
        let mut spellings = vec![(path.to_owned(), None)];
        if let Some(name) = text::labels(path, text::UNSET).next().filter(|_| !self.frame.on_disk) {
            // As in `cd build && t=$(mktemp -d); rm -rf "$t"`: a name that the call sets on some paths is its own.
            if process.variables.get(&name).is_some_and(|variable| variable.values.len() > 1) {
                spellings.clear();
            }
            spellings.push((text::replace_mark(path, text::UNSET, ""), Some(if_empty(&name))));
        }
        for (path, assumption) in spellings.iter().filter(|(path, _)| !path.is_empty()) {
            let anchored = path::is_anchored(path);
            for directory in process.directories.iter().take(if anchored { 1 } else { usize::MAX }) {
                let assumption =
                    assumption.clone().or_else(|| directory.assumption.clone().filter(|_| !anchored));
                let Some(target) = self.target(&path::join(&directory.path, path), false) else { continue };
                if assumption.is_none()
                    && matches!(self.entry(real(&target)), Some(Entry::Directory | Entry::Link(_)))
                {
                    self.make(real(&target), Made::Nothing);
                }
                self.emit(Kind::Delete(target, Removal { how, assumption }));
            }
        }
    }

    /// What `cat path` would print. A file on disk is read only once [`Self::contents`] asks.
    pub fn output_of(&mut self, process: &Process, path: &str) -> String {
        if matches!(path, "-" | "/dev/stdin" | "/dev/fd/0") {
            return process.stdin.as_deref().map_or_else(text::unknown, str::to_owned);
        }
        let Some(target) = self.targets(process, path, true).into_iter().next() else {
            return text::unknown();
        };
        match self.made(real(&target)) {
            Some(Made::File(content)) => content.to_string(),
            _ if path == "/dev/null" => String::new(),
            None if target.presence == Presence::File => {
                self.defer(Deferred { path: real(&target).to_owned(), edits: Vec::new() })
            }
            _ => text::unknown(),
        }
    }

    fn defer(&mut self, file: Deferred) -> String {
        self.files.deferred.push(file);
        text::labelled(text::FILE, &(self.files.deferred.len() - 1).to_string())
    }

    fn deferred(&self, label: &str) -> Option<&Deferred> {
        self.files.deferred.get(label.parse::<usize>().ok()?)
    }

    /// `output` after a filter. A file on disk stays one, and is edited only once something needs its text.
    pub fn edited(&mut self, output: &str, edit: Edit) -> Option<String> {
        const MOST_EDITS: usize = 32;
        if text::without_labels(output).chars().ne([text::FILE]) {
            let before = self.contents(output).text;
            return edit(self, &before);
        }
        let mut file = self.deferred(&text::labels(output, text::FILE).next()?)?.clone();
        file.edits.push(edit);
        (file.edits.len() <= MOST_EDITS).then(|| self.defer(file))
    }

    /// `output` with the files on disk that it stands for read in.
    pub fn contents(&mut self, output: &str) -> Script {
        let mut pieces = output.split(text::FILE);
        let (mut whole, mut shortfall) = (pieces.next().unwrap_or_default().to_owned(), None);
        for (label, after) in text::labels(output, text::FILE).zip(pieces) {
            let file = match self.deferred(&label).cloned() {
                Some(file) => self.load(&file),
                None => Script::given(&text::unknown()),
            };
            if text::without_labels(output).chars().count() == 1 {
                return file;
            }
            whole += if self.afford(whole.len() + file.text.len()) { &file.text } else { "\u{FDD0}" };
            whole += after.trim_start_matches(text::is_tag);
            shortfall = shortfall.or(file.shortfall);
        }
        Script { shortfall, ..Script::given(&whole) }
    }

    fn load(&mut self, file: &Deferred) -> Script {
        let mut script = self.text_on_disk(&file.path);
        script.has_dos_lines &= file.edits.is_empty();
        for edit in &file.edits {
            // A filter that cannot be followed leaves most of a script as it was.
            if let Some(edited) = edit(self, &script.text) {
                script.text = edited.into();
            }
        }
        script
    }

    /// The same for use as words. Hidden files stay unread, so that no message can quote a secret.
    pub fn words_in(&mut self, output: &str) -> String {
        let mut files = text::labels(output, text::FILE);
        if files.any(|label| self.deferred(&label).is_some_and(|file| file.path.contains("/."))) {
            return text::unknown();
        }
        let whole = self.contents(output).text;
        if whole.len() > output.len() + LONGEST_LIST { text::unknown() } else { whole.replace("\r\n", "\n") }
    }

    pub fn script(&mut self, process: &Process, path: &str) -> Script {
        let output = self.output_of(process, path);
        self.contents(&output)
    }

    /// Puts the frame under the rules for `script`'s origin, unless the script keeps calling itself.
    /// On success, [`Self::leave_script`] must follow.
    pub fn enter_script(&mut self, script: &Script) -> bool {
        let fresh = self.files.running.iter().filter(|text| **text == script.text).count() < 2;
        if fresh {
            self.files.running.push(Rc::clone(&script.text));
            self.frame.on_disk |= script.on_disk.is_some();
            if let Some(shortfall) = &script.shortfall {
                self.emit(Kind::Unknown(Unknown::Remainder(shortfall.clone())));
            }
            if !self.code.iter().any(|code| Rc::ptr_eq(code, &script.text)) {
                self.code.push(Rc::clone(&script.text));
            }
        }
        fresh
    }

    pub fn leave_script(&mut self) {
        self.files.running.pop();
    }

    /// Runs `body` under the rules for `script`'s origin, unless the script keeps calling itself.
    pub fn in_script<T: Default>(&mut self, script: &Script, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nested(|analysis| {
            if !analysis.enter_script(script) {
                return T::default();
            }
            let result = body(analysis);
            analysis.leave_script();
            result
        })
    }

    /// The file called `name` in the working directory or on `PATH`.
    pub fn on_path(&mut self, process: &Process, name: &str) -> Option<String> {
        let directories = self.scalar(&process.variables, "PATH").unwrap_or_default();
        let elsewhere = directories.split(':').take(32).map(|directory| path::inside(directory, name));
        std::iter::once(name.to_owned())
            .chain(elsewhere)
            .find(|file| self.entry_at(process, file) == Some(Entry::File))
    }

    /// A path that yields `content`, as `<(...)` makes.
    pub fn pipe_holding(&mut self, content: &str) -> String {
        let path = format!("/dev/pipe/{}", self.files.made.len());
        self.make("/dev/pipe", Made::Directory);
        self.make(&path, Made::File(content.into()));
        path
    }

    /// Makes `inside` a name for `outside` until the frame is restored.
    pub fn bind_mount(&mut self, process: &Process, outside: &str, inside: &str) {
        let mount = (path::normalize(inside), process.absolute(outside));
        self.frame.mounts = self.frame.mounts.iter().take(32).cloned().chain([mount]).collect();
    }

    /// What is at `path` now, with links followed.
    pub fn entry_at(&mut self, process: &Process, path: &str) -> Option<Entry> {
        let target = self.targets(process, path, true).into_iter().next()?;
        self.entry(real(&target))
    }

    pub fn real_path(&mut self, process: &Process, path: &str) -> String {
        let target = self.targets(process, path, true).into_iter().next();
        target.map_or_else(text::unknown, |target| real(&target).to_owned())
    }

    fn targets(&mut self, process: &Process, path: &str, follow_last: bool) -> Vec<Target> {
        let most = if path.is_empty() {
            0
        } else if path::is_anchored(path) {
            1
        } else {
            usize::MAX
        };
        let paths = process.sure_directories().take(most).map(|directory| path::join(&directory.path, path));
        paths.filter_map(|path| self.target(&path, follow_last)).collect()
    }

    fn target(&mut self, written: &str, follow_last: bool) -> Option<Target> {
        let seen = std::cell::LazyCell::new(|| path::normalize(written));
        let mut mounts = self.frame.mounts.iter().rev().filter(|(inside, _)| path::is_within(&seen, inside));
        let unmounted =
            mounts.find_map(|(inside, outside)| Some(format!("{outside}/{}", seen.strip_prefix(inside)?)));
        let written = unmounted.as_deref().unwrap_or(written);
        let path = (self.spend(40) && self.afford(written.len() * 4)).then(|| path::normalize(written))?;
        if !written.starts_with('/') || written.len() > LONGEST_PATH {
            return Some(Target { path, resolved: None, presence: Presence::Unseen });
        }
        let follow_last = follow_last || written.ends_with('/') || written.ends_with("/.");
        let resolved = resolve_links(written, follow_last, |path| self.entry(path));
        let presence = match self.frame.place.host.is_none() && text::is_known(&resolved) {
            true => match self.on_disk(&resolved) {
                Some(Entry::Directory) => Presence::Directory,
                Some(Entry::File | Entry::Link(_)) => Presence::File,
                None => Presence::Absent,
            },
            false => Presence::Unseen,
        };
        Some(Target { resolved: (resolved != path).then_some(resolved), path, presence })
    }

    fn entry(&mut self, path: &str) -> Option<Entry> {
        match self.made(path) {
            Some(Made::File(_)) => Some(Entry::File),
            Some(Made::Directory) => Some(Entry::Directory),
            Some(Made::Link(target)) => Some(Entry::Link(target)),
            Some(Made::Nothing) => None,
            None => self.frame.place.host.is_none().then(|| self.on_disk(path)).flatten(),
        }
    }

    fn on_disk(&mut self, path: &str) -> Option<Entry> {
        if let Some(known) = self.files.looked_up.get(path) {
            return known.clone();
        }
        let parent_missing = self.files.looked_up.get(path::parent(path)) == Some(&None);
        let possible = !parent_missing && text::is_known(path) && self.spend(200);
        let entry = possible.then(|| self.machine.entry(path)).flatten();
        self.files.looked_up.insert(path.to_owned(), entry.clone());
        entry
    }

    /// CRLF line ends are read as plain ones: what the author meant is what runs once they are mended.
    fn text_on_disk(&mut self, path: &str) -> Script {
        if let Some(known) = self.files.texts.get(path) {
            return known.clone();
        }
        let read = if self.spend(500) { self.machine.read(path) } else { Ok(None) };
        let has_dos_lines = matches!(&read, Ok(Some(file)) if file.text.contains("\r\n"));
        let (text, shortfall) = match read {
            Ok(Some(FileText { text, is_whole })) => {
                self.spend(text.len() / 8);
                let text = text::from_outside(&text).replace("\r\n", "\n").replace('\0', "");
                let limit = limits::SCRIPT >> 20;
                match is_whole {
                    true => (text, None),
                    false => (
                        text + &text::unknown(),
                        Some(format!("only the first {limit} MiB of {path} was checked")),
                    ),
                }
            }
            Ok(None) => (text::unknown(), None),
            Err(error) => {
                (text::unknown(), Some(format!("{path} was not checked, because reading it failed: {error}")))
            }
        };
        let script = Script { text: text.into(), on_disk: Some(path.to_owned()), has_dos_lines, shortfall };
        self.files.texts.insert(path.to_owned(), script.clone());
        script
    }

    fn made(&self, path: &str) -> Option<Made> {
        let made = Some(&self.files.made).filter(|made| !made.is_empty())?;
        made.get(&(self.frame.place.host.clone(), path.to_owned())).cloned()
    }

    /// Making something shows that the directories above it exist.
    fn make(&mut self, path: &str, made: Made) {
        let host = self.frame.place.host.clone();
        let above = path.match_indices('/').map(|(end, _)| &path[..end]);
        for directory in above.filter(|_| !matches!(made, Made::Nothing) && path.len() <= LONGEST_PATH) {
            self.spend(4 + directory.len() / 8);
            self.files.made.insert((host.clone(), directory.to_owned()), Made::Directory);
        }
        self.files.made.insert((host, path.to_owned()), made);
    }
}

fn real(target: &Target) -> &str {
    target.resolved.as_deref().unwrap_or(&target.path)
}

pub fn if_empty(variable: &str) -> Rc<str> {
    format!("${variable} is empty, and nothing sets it").into()
}
