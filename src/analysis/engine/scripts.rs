//! The text of files on disk. A file is read only once something runs it or splits it into words.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Analysis, Bookmark, Process, cost};
use crate::host::disk::FileText;
use crate::model::effect::{Effect, Kind, Unknown};
use crate::model::text::{self, Mark, Part, PartlyKnown};
use crate::model::{limits, strings};

/// Bytes of a file on disk that are followed word by word.
const LONGEST_LIST: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Scripts {
    /// Each file that has been read. One that is binary or cannot be read has unknown text.
    texts: BTreeMap<String, Script>,
    /// What stands behind each [`Mark::File`] mark.
    deferred: Vec<Deferred>,
    /// Each output that was too long to be words, with the labelled unknown that has taken its place.
    long_outputs: Vec<(String, String)>,
    /// The texts of the scripts that are running.
    running: Vec<Rc<str>>,
    /// The latest code to end has left on every path before its last line.
    has_left_early: bool,
}

/// What a filter such as `sed` makes of a text, if that can be told.
pub type Edit = Rc<dyn Fn(&mut Analysis<'_>, &str) -> Option<String>>;

/// A file on disk that nothing has needed yet, and the filters that its text has gone through since.
#[derive(Clone)]
struct Deferred {
    path: String,
    edits: Vec<Edit>,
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

    /// Whether the comments at its top speak to a scheduler.
    fn has_directives(&self) -> bool {
        let mut header = self.text.lines().take_while(|line| line.starts_with('#') || line.trim().is_empty());
        header.any(|line| {
            let (prefix, rest) = line.split_once([' ', '\t']).unwrap_or_default();
            strings::is_among("#SBATCH #PBS #BSUB #$", prefix) && rest.trim_start().starts_with('-')
        })
    }
}

impl Analysis<'_> {
    /// A mark that stands for the text of the file at `path`.
    pub(super) fn text_of(&mut self, path: &str) -> String {
        self.defer(Deferred { path: path.to_owned(), edits: Vec::new() })
    }

    fn defer(&mut self, file: Deferred) -> String {
        self.scripts.deferred.push(file);
        Part::File(Some(self.scripts.deferred.len() - 1)).into()
    }

    fn deferred(&self, index: Option<usize>) -> Option<&Deferred> {
        self.scripts.deferred.get(index?)
    }

    /// `output` after a filter. A file on disk stays one, and is edited only once something needs its text.
    pub fn edited(&mut self, output: &str, edit: Edit) -> Option<String> {
        const MOST_EDITS: usize = 32;
        if !output.is_lone(Mark::File) {
            let before = self.contents(output).text;
            return edit(self, &before);
        }
        let Some(Part::File(index)) = text::parts(output).next() else { return None };
        let mut file = self.deferred(index)?.clone();
        file.edits.push(edit);
        (file.edits.len() <= MOST_EDITS).then(|| self.defer(file))
    }

    /// `output` with the files on disk that it stands for read in.
    pub fn contents(&mut self, output: &str) -> Script {
        let (before, files) = output.split_at_files();
        let (mut whole, mut shortfall) = (before.to_owned(), None);
        for (index, after) in files {
            let file = match self.deferred(index).cloned() {
                Some(file) => self.load(&file),
                None => Script::given(&text::unknown()),
            };
            if output.is_lone(Mark::File) {
                return file;
            }
            whole +=
                if self.afford(whole.len() + file.text.len()) { &file.text } else { Mark::Unknown.as_str() };
            whole += after;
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
        let (_, mut files) = output.split_at_files();
        if files.any(|(index, _)| self.deferred(index).is_some_and(|file| file.path.contains("/."))) {
            return text::unknown();
        }
        let whole = self.contents(output).text;
        if whole.len() <= output.len() + LONGEST_LIST {
            return whole.replace("\r\n", "\n");
        }
        let label = format!("(long text {})", self.scripts.long_outputs.len() + 1);
        let unknown = text::named(&label);
        self.scripts.long_outputs.push((output.to_owned(), unknown.clone()));
        unknown
    }

    /// `code` in full, if it holds a file that was too long to be words, as in `eval "$(cat file)"`.
    pub fn with_long_files(&mut self, code: &str) -> Option<Script> {
        self.spend(self.scripts.long_outputs.len() * cost::of_text(code.len()));
        let (output, unknown) =
            self.scripts.long_outputs.iter().rfind(|(_, unknown)| code.contains(unknown))?;
        let code = code.replacen(unknown, output, 1);
        Some(self.contents(&code))
    }

    pub fn script(&mut self, process: &Process, path: &str) -> Script {
        let output = self.output_of(process, path);
        self.contents(&output)
    }

    /// Puts the frame under the rules for `script`'s origin, unless the script keeps calling itself.
    pub(super) fn enter_script(&mut self, script: &Script) -> bool {
        let fresh = self.scripts.running.iter().filter(|text| **text == script.text).count() < 2;
        if fresh {
            self.scripts.running.push(Rc::clone(&script.text));
            self.frame.on_disk |= script.on_disk.is_some();
            self.scripts.has_left_early = false;
            if !self.report.code.iter().any(|code| Rc::ptr_eq(code, &script.text)) {
                self.report.code.push(Rc::clone(&script.text));
            }
        }
        fresh
    }

    /// Notes whether any path has got to the end of `code`. What lies behind an installer's `exit` is data.
    pub fn note_end(&mut self, code: &str, is_reached: bool) {
        if self.scripts.running.last().is_some_and(|running| std::ptr::eq(&**running, code)) {
            self.scripts.has_left_early = !is_reached;
        }
    }

    /// Ends a script that began at `start`. One that submits itself, or other jobs, is meant to be run directly.
    pub(super) fn leave_script(&mut self, script: &Script, start: &Bookmark) {
        self.scripts.running.pop();
        if !std::mem::take(&mut self.scripts.has_left_early)
            && let Some(shortfall) = &script.shortfall
        {
            self.emit(Kind::Unknown(Unknown::Remainder(shortfall.clone())));
        }
        let submits =
            |effect: &Effect| matches!(&effect.kind, Kind::Submit { job, .. } if &*job.program != "srun");
        if !self.frame.place.job && script.has_directives() && !self.effects_since(start).iter().any(submits)
        {
            self.emit(Kind::JobScript(script.on_disk.clone().unwrap_or_else(|| "a script".to_owned())));
        }
    }

    /// CRLF line ends are read as plain ones: what the author meant is what runs once they are mended.
    fn text_on_disk(&mut self, path: &str) -> Script {
        if let Some(known) = self.scripts.texts.get(path) {
            return known.clone();
        }
        let read = if self.spend(cost::FILE) { self.setting.machine.read(path) } else { Ok(None) };
        let has_dos_lines = matches!(&read, Ok(Some(file)) if file.text.contains("\r\n"));
        let (text, shortfall) = match read {
            Ok(Some(FileText { text, is_whole })) => {
                self.allow_for_script(text.len());
                self.spend(cost::of_text(text.len()));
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
        self.scripts.texts.insert(path.to_owned(), script.clone());
        script
    }
}
