//! Starting programs from Python, and feeding them.

use super::library::resolve;
use super::value::{Arguments, Value};
use super::{Python, catalogue};
use crate::analysis::engine::{Frame, Process, Scoped};
use crate::analysis::{programs, shell};
use crate::model::effect::{Kind, Step, Width};
use crate::model::python::{Callee, Does, Returns};

/// A program that was started with a pipe for its input. It is followed once that input is known.
pub(super) struct Waiting {
    pipe: String,
    argv: Vec<String>,
    in_shell: bool,
    process: Process,
    frame: Frame,
}

impl Python<'_, '_> {
    /// Starts `command`, which is a list of words or one text, with the options that `subprocess` takes.
    pub(super) fn start(
        &mut self,
        command: &Value,
        in_shell: bool,
        returns: Returns,
        options: &Arguments,
    ) -> Value {
        let words = if let Value::List(words) = command { words.to_vec() } else { vec![command.clone()] };
        let process = self.child(options);
        self.for_each_argument(&Arguments::of(words), |python, words| {
            let argv: Vec<_> = words.positional.iter().map(Value::string).collect();
            let mut attributes = vec![("returncode", Value::EXIT_STATUS)];
            let start = python.analysis.bookmark();
            if options.keyword("stdin") == Some(&resolve("subprocess.PIPE")) {
                let (pipe, frame) = (python.analysis.pipe_holding(""), python.analysis.frame.clone());
                attributes.push(("stdin", Value::File(pipe.as_str().into(), true)));
                python.waiting.push(Waiting { pipe, argv, in_shell, process: process.clone(), frame });
            } else {
                let output = python.run_program(&argv, in_shell, &process);
                if let Some(Value::File(path, _)) = options.keyword("stdout") {
                    python.analysis.append(&process, path, &output);
                }
                let output = Value::text(python.analysis.words_in(&output));
                match returns {
                    Returns::Status => return Some(Value::EXIT_STATUS),
                    Returns::Output => return Some(output),
                    Returns::Process | Returns::Child => attributes.push(("stdout", output)),
                }
                if returns == Returns::Child {
                    python.analysis.leave_running(&start);
                }
            }
            Some(Value::dict(attributes.into_iter().map(|(name, value)| (Value::text(name), value))))
        })
    }

    /// Starts a pool of `size` processes with so many `threads` each. Where it may have several sizes, as after `min`, the least is sure.
    pub(super) fn start_pool(
        &mut self,
        name: Callee<'_>,
        size: Option<&Value>,
        threads: Option<&Value>,
        takes_all: bool,
    ) {
        let threads = match threads.and_then(Value::integer) {
            Some(threads) => threads.try_into().unwrap_or(1),
            // Only the pools that take every core are sure to be made of processes.
            None if takes_all => programs::threads_of_each(self.analysis, &self.state.process, "python"),
            None => 1,
        };
        let width = |size: &Value| match size {
            Value::None => takes_all.then_some(Width::Unbounded),
            // To a data loader, 0 means that it starts none.
            size if size.string() == "0" => None,
            size => Some(programs::parallelism(&size.string())?.times(threads)),
        };
        let widths: Option<Vec<_>> = size.unwrap_or(&Value::None).alternatives().iter().map(width).collect();
        if let Some(width) = widths.and_then(|widths| widths.into_iter().min()) {
            self.via(Step::Named(format!("{name}(...)")), |python| {
                python.analysis.emit(Kind::Parallel(width))
            });
        }
    }

    /// Notes a method that may be waiting for a child, or ending one.
    pub(super) fn note_waiting(&mut self, object: &Value, method: &str) {
        let rows = catalogue::rows(self.analysis.setting.site, Callee::method(method));
        let joins_text = method == "join" && matches!(object, Value::Text(_) | Value::Library(_));
        if rows.iter().any(|row| row.does == Some(Does::Wait))
            && !joins_text
            && !matches!(object, Value::File(..))
        {
            self.memory.spoil();
            self.analysis.wait_for_children();
        }
    }

    fn child(&mut self, options: &Arguments) -> Process {
        let stdin = match options.keyword("stdin") {
            Some(Value::File(path, _)) => Some(self.analysis.output_of(&self.state.process, path)),
            Some(Value::Text(piped)) => Some(piped.to_string()),
            _ => options.named_string("input"),
        };
        let directory = options.named_string("cwd").unwrap_or_else(|| ".".to_owned());
        let mut process = self.state.process.in_directory(&directory).with_stdin(stdin.as_deref());
        if let Some(Value::Dict(pairs)) = options.keyword("env") {
            pairs
                .chunks_exact(2)
                .for_each(|pair| process.variables.export(&pair[0].string(), &pair[1].string()));
        }
        process
    }

    fn run_program(&mut self, argv: &[String], in_shell: bool, process: &Process) -> String {
        match argv.split_first() {
            Some((code, arguments)) if in_shell => shell::run(self.analysis, code, process, arguments),
            _ => programs::run(self.analysis, argv, process),
        }
    }

    /// Follows the program that reads `pipe`, or with `None` every one that is still waiting.
    pub(super) fn finish_waiting(&mut self, pipe: Option<&str>) {
        self.flush();
        let ready: Vec<_> =
            self.waiting.extract_if(.., |waiting| pipe.is_none_or(|pipe| pipe == waiting.pipe)).collect();
        for Waiting { pipe, argv, in_shell, process, frame } in ready {
            self.nested(|python| {
                python.analysis.frame.resume(frame);
                let input = python.analysis.output_of(&process, &pipe);
                python.run_program(&argv, in_shell, &process.with_stdin(Some(&input)));
            });
        }
    }
}
