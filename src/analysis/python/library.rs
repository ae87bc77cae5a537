//! Doing what the catalogue's rows say of a library's function.
//!
//! Most rows name the command that does the same, so a copy, a link or a delete means exactly what it does in the shell.

use super::methods::{joined, split_suffix};
use super::value::{Arguments, Value};
use super::{Python, catalogue};
use crate::analysis::engine::{Jump, Scoped};
use crate::analysis::programs;
use crate::model::effect::{Change, Step, Walk};
use crate::model::python::{Callee, Does, Owner, Row};
use crate::model::text::{self, Mark};
use crate::model::{path, strings};

/// Under this name stand the methods of a path, which is their first argument.
pub(super) const PATH: &str = "pathlib.Path";

/// What a dotted name stands for.
pub(super) fn resolve(name: &str) -> Value {
    match name {
        "os.sep" | "os.path.sep" => Value::text("/"),
        "os.curdir" => Value::text("."),
        "os.pardir" => Value::text(".."),
        "typing.TYPE_CHECKING" => Value::Bool(false),
        "sys.executable" => Value::text("python"),
        _ if name.len() > 200 => Value::Unknown,
        _ => Value::Library(name.strip_prefix("builtins.").unwrap_or(name).into()),
    }
}

pub(super) fn member(module: &str, name: &str) -> Value {
    resolve(&[module, ".", name].concat())
}

/// The arguments for the parameters that matter to `row`.
fn given<'v>(row: &Row, arguments: &'v Arguments) -> Vec<Option<&'v Value>> {
    let values = row.wanted().map(|(place, names)| arguments.get(place.unwrap_or(usize::MAX), names));
    values.map(|value| value.filter(|value| **value != Value::None)).collect()
}

impl Python<'_, '_> {
    pub(super) fn call_library(&mut self, name: &str, arguments: &Arguments) -> Value {
        let (site, callee) = (self.analysis.setting.site, Callee::of(name));
        let mut rows = catalogue::rows(site, callee);
        if rows.is_empty() && callee.owner != Owner::Builtins {
            rows = catalogue::rows(site, Callee::method(callee.name));
        }
        self.follow_rows(callee, &rows, arguments).unwrap_or_else(|| self.compute(name, arguments))
    }

    /// A method of something that we know nothing about, which may be a data frame, a model or a pool.
    pub(super) fn call_by_name(&mut self, method: &str, arguments: &Arguments) -> Value {
        let callee = Callee::method(method);
        let rows = catalogue::rows(self.analysis.setting.site, callee);
        self.follow_rows(callee, &rows, arguments).unwrap_or_else(|| self.call_unknown(arguments))
    }

    /// The result, if the rows say what it is.
    fn follow_rows(&mut self, callee: Callee<'_>, rows: &[&Row], arguments: &Arguments) -> Option<Value> {
        let is_true = |names: &str| arguments.keyword(names).and_then(Value::truth) == Some(true);
        let holds = |term: &str| is_true(term.trim_start_matches('!')) != term.starts_with('!');
        let rows = rows.iter().filter(|row| row.when.each().all(holds));
        let is_quiet = |row: &Row| matches!(row.does, Some(Does::Wait | Does::Print | Does::Environment));
        if rows.clone().any(|row| row.acts() && !is_quiet(row)) {
            self.memory.spoil();
        }
        let mut result = None;
        for row in rows.clone().filter(|row| row.acts() && !row.is_code()) {
            if row.remote {
                result = self.follow_remote_row(callee, row, &given(row, arguments), arguments).or(result);
                continue;
            }
            let follow = |python: &mut Self| python.follow_row(callee, row, arguments);
            let own = if row.in_job { self.in_job(follow) } else { follow(self) };
            result = if row.object.is_empty() { result.or(own) } else { Some(resolve(&row.object)) };
        }
        result.or_else(|| Some(self.compute(&rows.clone().find(|row| !row.like.is_empty())?.like, arguments)))
    }

    pub(super) fn follow_row(
        &mut self,
        callee: Callee<'_>,
        row: &Row,
        arguments: &Arguments,
    ) -> Option<Value> {
        let values = given(row, arguments);
        let [first, second] = [0, 1].map(|at| values.get(at).copied().flatten());
        Some(match row.does {
            Some(does @ (Does::Pool | Does::CorePool)) => {
                self.start_pool(callee, first, second, does == Does::CorePool);
                return None;
            }
            Some(Does::Call) => self.call_value(arguments.positional.first()?, &arguments.rest()),
            Some(does @ (Does::Apply | Does::Spawn)) => {
                let start = self.analysis.bookmark();
                self.call_value(first?, &Arguments::of(second.map(Value::items).unwrap_or_default()));
                if does == Does::Spawn {
                    self.analysis.leave_running(&start);
                }
                Value::Unknown
            }
            Some(does @ (Does::Map | Does::StarMap)) => {
                let (function, mut results, outer) = (first?, Vec::new(), self.analysis.frame.times);
                let ends = self.for_each_item(None, second?, &mut |python, item| {
                    let given = if does == Does::StarMap { item.items() } else { vec![item] };
                    let result = python.call_value(function, &Arguments::of(given));
                    results.extend(python.repeated(result, outer));
                });
                self.after_loop(ends, &[]);
                Value::list(results)
            }
            Some(Does::Exit) => {
                self.jump(Jump::Exit);
                Value::None
            }
            Some(Does::Tunnel) => {
                self.via(Step::Named(format!("{callee}(...)")), |python| {
                    programs::open_tunnel(python.analysis)
                });
                return None;
            }
            // Whether a method waits depends on its object, which `note_waiting` has seen.
            Some(Does::Wait) => return None,
            Some(Does::Sleep | Does::Import | Does::Search) => {
                self.for_each_argument(arguments, |python, arguments| python.act(callee, row, arguments))
            }
            _ => self.for_each_argument(arguments, |python, arguments| {
                python.flush();
                let shown = match given(row, arguments).first() {
                    Some(Some(Value::Text(first) | Value::Path(first))) => {
                        format!("\"{}\"", strings::excerpt(first, 200))
                    }
                    _ => "...".to_owned(),
                };
                let step = Step::Named(format!("{callee}({shown})"));
                python.analysis.frame.route = python.analysis.frame.route.then(step);
                python.act(callee, row, arguments)
            }),
        })
    }

    /// Each of the `arguments` has one value.
    fn act(&mut self, callee: Callee<'_>, row: &Row, arguments: &Arguments) -> Option<Value> {
        let given = given(row, arguments);
        let value_at = |index: usize| given.get(index).copied().flatten();
        let text_at = |index: usize| value_at(index).map(Value::string);
        let (analysis, process) = (&mut *self.analysis, &self.state.process);
        if !row.same_as.is_empty() {
            let mut paths: Vec<_> = (0..given.len()).map(text_at).collect::<Option<_>>()?;
            if row.reversed {
                paths.reverse();
            }
            programs::act_like(analysis, &row.same_as, &paths, process);
        }
        let (does, here) = (row.does?, || ".".to_owned());
        let starts_here = matches!(does, Does::Fill | Does::List | Does::ListNames);
        let first = &text_at(0).or_else(|| starts_here.then(here))?;
        match does {
            Does::Read => analysis.read(process, first),
            Does::ReadText => {
                analysis.read(process, first);
                return Some(Value::text(self.read_text(first)));
            }
            Does::Write if matches!(value_at(0), Some(Value::File(..))) => {
                return Some(self.call_unknown(arguments));
            }
            Does::Write => analysis.write(process, first, Change::unknown()),
            Does::WriteText => analysis.write(process, first, Change::Content(text_at(1)?.into())),
            Does::Fill => analysis.write(process, first, Change::Directory),
            Does::SetMode => {
                let mode = value_at(1).and_then(Value::integer);
                let mode = mode.map_or(text::unknown(), |mode| format!("{mode:o}"));
                programs::act_like(analysis, "chmod", &[mode, first.clone()], process);
            }
            Does::Open => return Some(self.open(first, text_at(1).as_deref().unwrap_or("r"))),
            Does::Scan => {
                for path in value_at(0)?.items_or_itself().iter().map(Value::string) {
                    if path.contains('*') {
                        analysis.glob(process, &text::activate(&path));
                    } else if split_suffix(&path).1.is_empty() {
                        analysis.walk(process, &path, &Walk::default(), true);
                    } else {
                        analysis.read(process, &path);
                    }
                }
            }
            Does::Pack if value_at(1).and_then(Value::truth) == Some(false) => analysis.read(process, first),
            Does::Pack => analysis.walk(process, first, &Walk::reading(), true),
            Does::Archive => {
                let tree = joined(&text_at(1).unwrap_or_else(here), &text_at(2).unwrap_or_default());
                analysis.walk(process, &tree, &Walk::reading(), true);
                analysis.write(process, &format!("{first}.{}", Mark::Name), Change::unknown());
            }
            Does::List => {
                return Some(Value::list([Value::Path(self.glob(&path::inside(first, "*"), None).into())]));
            }
            Does::ListNames => {
                let entries = self.glob(&path::inside(first, "*"), None);
                self.analysis.note_matches(&self.state.process, Mark::Star.as_str(), &entries);
                return Some(Value::list([Value::text(Mark::Star)]));
            }
            Does::Walk => {
                let follows_links = arguments.is_set("followlinks follow_symlinks");
                analysis.walk(
                    process,
                    first,
                    &Walk { follows_links, ..Walk::to_depth(self.walk_levels) },
                    true,
                );
                let (names, below) =
                    (Value::list([Value::text(Mark::Star)]), path::inside(first, Mark::All.as_str()));
                let is_path = callee.owner == Owner::Named(PATH);
                let directory = if is_path { Value::Path(below.into()) } else { Value::text(below) };
                return Some(Value::list([Value::list([directory, names.clone(), names])]));
            }
            Does::Glob | Does::DeepGlob if given.len() > 1 => {
                let depth = if does == Does::DeepGlob { "**/" } else { "" };
                let pattern = path::inside(first, &format!("{depth}{}", text_at(1)?));
                return Some(Value::list([Value::Path(self.glob(&pattern, Some(Walk::default())).into())]));
            }
            Does::Glob | Does::DeepGlob => {
                let pattern = joined(&arguments.named_string("root_dir").unwrap_or_default(), first);
                // Unlike a path's own method, this follows links.
                let walk =
                    arguments.is_set("recursive").then(|| Walk { follows_links: true, ..Walk::default() });
                return Some(Value::list([Value::text(self.glob(&pattern, walk))]));
            }
            Does::Shell if text_at(1).as_deref() == Some("w") => {
                let piped = Arguments::named(vec![("stdin".into(), resolve("subprocess.PIPE"))]);
                return self.start(value_at(0)?, true, row.returns, &piped).entry(&Value::text("stdin"));
            }
            Does::Shell | Does::Run => {
                let in_shell = does == Does::Shell || arguments.is_set("shell");
                return Some(self.start(value_at(0)?, in_shell, row.returns, arguments));
            }
            Does::RunArguments => {
                let words = arguments.positional.iter().skip(row.wanted().next()?.0?);
                return Some(self.start(&Value::list(words.cloned()), false, row.returns, arguments));
            }
            Does::ChangeDirectory => self.state.process = process.in_directory(first),
            Does::EnterDirectory => self.entered = Some(process.in_directory(first).directories),
            Does::Listen => {
                let address = value_at(0)?.items_or_itself().first()?.string();
                programs::listen_on(analysis, &address);
            }
            Does::Evaluate => self.evaluate_code(first),
            Does::Import => return Some(self.module(first)),
            Does::Search => self.search_too(first),
            Does::Sleep => analysis.sleep(programs::seconds(first)),
            _ => {}
        }
        None
    }

    /// Records the listings that a pattern takes, and returns a path that stands for its matches. Without a `walk`, `**` is `*`.
    fn glob(&mut self, pattern: &str, walk: Option<Walk>) -> String {
        let pattern = if walk.is_some() { pattern.to_owned() } else { pattern.replace("**", "*") };
        let active = text::activate(&pattern).into_owned();
        self.analysis.glob_by(&self.state.process, &active, &walk.unwrap_or_default());
        active
    }
}
