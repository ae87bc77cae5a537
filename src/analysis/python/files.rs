//! Open files. As in Python itself, what is written waits in a buffer, so a hundred lines are one write.

use std::rc::Rc;

use super::Python;
use super::value::{Arguments, Value};
use crate::analysis::engine::{Frame, Scoped};
use crate::model::effect::Change;
use crate::model::text;

/// How many files may have text waiting.
const MOST_BUFFERS: usize = 64;

/// Text that is yet to reach a file, and the circumstances of its first write.
pub(super) struct Buffer {
    path: Rc<str>,
    text: String,
    frame: Frame,
}

impl Python<'_, '_> {
    pub(super) fn open(&mut self, path: &str, mode: &str) -> Value {
        let (analysis, process) = (&mut *self.analysis, &self.state.process);
        let writes = mode.starts_with(['w', 'a', 'x']) || mode.contains('+');
        // An empty settings file would look like the result, when it is only the start.
        let start =
            if path.ends_with(".json") || path.ends_with(".toml") { text::unknown() } else { String::new() };
        match writes {
            true if mode.contains('w') => analysis.write(process, path, Change::Content(start.into())),
            true => analysis.append(process, path, &start),
            false => analysis.read(process, path),
        }
        Value::File(process.absolute(path).into(), writes)
    }

    /// Text that may have several versions is written as all of them, one after another.
    pub(super) fn file_method(&mut self, path: &Rc<str>, name: &str, arguments: &Arguments) -> Option<Value> {
        let written = match name {
            "write" => arguments.get(0, "input")?.alternatives().to_vec(),
            "writelines" => arguments.get(0, "")?.alternatives().iter().flat_map(Value::items).collect(),
            "read" | "readlines" => {
                let text = self.read_text(path);
                return self.string_method(&text, name, arguments);
            }
            _ => return None,
        };
        for version in written.iter().flat_map(Value::alternatives).filter(|value| **value != Value::None) {
            self.write_to(path, &version.string());
        }
        None
    }

    pub(super) fn write_to(&mut self, path: &Rc<str>, text: &str) {
        self.memory.spoil();
        if !self.analysis.afford(text.len()) {
            return;
        }
        if self.buffers.len() >= MOST_BUFFERS {
            self.flush();
        }
        match self.buffers.iter_mut().find(|buffer| buffer.path == *path) {
            Some(buffer) => buffer.text += text,
            None => {
                let frame = self.analysis.frame.clone();
                self.buffers.push(Buffer { path: Rc::clone(path), text: text.to_owned(), frame });
            }
        }
    }

    /// Must come before anything that could look at a file.
    pub(super) fn flush(&mut self) {
        self.memory.spoil();
        for Buffer { path, text, frame } in std::mem::take(&mut self.buffers) {
            self.nested(|python| {
                python.analysis.frame.resume(frame);
                python.analysis.append(&python.state.process, &path, &text);
            });
        }
    }

    /// The text of a file, as far as it is followed word by word.
    pub(super) fn read_text(&mut self, path: &str) -> String {
        self.flush();
        let output = self.analysis.output_of(&self.state.process, path);
        self.analysis.words_in(&output)
    }
}
