//! The objects of ssh libraries. Each keeps its class, its host and its directory there under names that no code can spell.

use super::Python;
use super::library::{member, resolve};
use super::scopes::ScopeId;
use super::value::{Arguments, Value};
use crate::analysis::engine::Scoped;
use crate::analysis::{programs, shell};
use crate::model::python::{Callee, Does, Row};
use crate::model::{path, text};

const CLASS: &str = "@class";
const HOST: &str = "@host";
const DIRECTORY: &str = "@directory";
/// In what `with c.cd(...)` is given: the connection that goes back to [`DIRECTORY`] afterwards.
const ENTERED: &str = "@entered";
/// The keyword under which a method is handed its object.
const RECEIVER: &str = "@receiver";

impl Python<'_, '_> {
    /// Calls a method of `object`, if that is a connection.
    pub(super) fn connection_method(
        &mut self,
        object: ScopeId,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let Value::Library(class) = self.attribute_of(object, CLASS)? else { return None };
        Some(match (name, self.attribute_of(object, ENTERED)) {
            ("__enter__", _) => Value::Object(object),
            ("__exit__", Some(Value::Object(connection))) => {
                let before = self.attribute_of(object, DIRECTORY)?;
                self.bind_in(connection, &DIRECTORY.into(), before);
                Value::None
            }
            _ => self.call_value(&member(&class, name), &arguments.and(&receiver(object))),
        })
    }

    /// plumbum's `machine["rm"]["-r", path]`, which is a command that waits to be called.
    pub(super) fn remote_command(&mut self, container: &Value, key: &Value) -> Option<Value> {
        let words = Arguments::of(key.items_or_itself().iter().cloned());
        match container {
            Value::Object(object) => {
                let Value::Library(class) = self.attribute_of(*object, CLASS)? else { return None };
                Some(Value::bound(member(&class, "__getitem__"), words.and(&receiver(*object))))
            }
            Value::Bound(bound) if is_remote_command(container) => {
                Some(Value::bound(bound.0.clone(), bound.1.and(&words)))
            }
            _ => None,
        }
    }

    /// Does what a `remote` row says. `given` holds the arguments for its parameters.
    pub(super) fn follow_remote_row(
        &mut self,
        callee: Callee<'_>,
        row: &Row,
        given: &[Option<&Value>],
        arguments: &Arguments,
    ) -> Option<Value> {
        let own = if let Some(Value::Object(own)) = arguments.keyword(RECEIVER) { Some(*own) } else { None };
        let mut kept = |name| own.and_then(|own| self.attribute_of(own, name));
        let (host, directory) = (kept(HOST).unwrap_or_default(), kept(DIRECTORY).unwrap_or(Value::text(".")));
        let [first, second] = [0, 1].map(|at| given.get(at).copied().flatten());
        // A relative path starts at home, and so does `~`.
        let there = |path: &str| match path.strip_prefix('~') {
            Some(below) => format!(".{below}"),
            None => path::join(&directory.string(), path),
        };
        let made = (!row.object.is_empty()).then(|| {
            let made = self.new_instance(Vec::new());
            self.bind_in(made, &CLASS.into(), resolve(&row.object));
            self.bind_in(made, &HOST.into(), host.clone());
            made
        });
        match row.does {
            None if row.same_as.is_empty() => {}
            Some(Does::Connect) => {
                let host = self.map(first?, |_, host| Value::text(destination(host, second)));
                self.on_each(&host, |python, host| {
                    programs::connect_to(python.analysis, host);
                    None
                });
                self.bind_in(made.or(own)?, &HOST.into(), host);
            }
            Some(Does::ChangeDirectory | Does::EnterDirectory) => {
                self.bind_in(own?, &DIRECTORY.into(), Value::text(there(&first?.string())));
                self.bind_in(made?, &ENTERED.into(), Value::Object(own?));
                self.bind_in(made?, &DIRECTORY.into(), directory);
            }
            Some(does @ (Does::Upload | Does::Download)) => {
                let copier = if arguments.is_set("recursive recurse") { "scp -r" } else { "scp" };
                let paths = Arguments::of([first?.clone(), second.cloned().unwrap_or(Value::text("."))]);
                self.on_each(&host, |python, host| {
                    Some(python.for_each_argument(&paths, |python, paths| {
                        let mut paths = Vec::from_iter(paths.positional.iter().map(Value::string));
                        let far = &mut paths[usize::from(does == Does::Upload)];
                        *far = format!("{host}:{}", there(far));
                        python.flush();
                        let command = format!("{copier} -o {}", programs::SHARED_CONNECTION);
                        programs::act_like(python.analysis, &command, &paths, &python.state.process);
                        None
                    }))
                });
            }
            _ => {
                let result = self.on_each(&host, |python, host| {
                    python.flush();
                    python.on_host(host, |python, login| {
                        let start = directory.string();
                        let here = std::mem::replace(&mut python.state.process, login.in_directory(&start));
                        let result = match row.does {
                            Some(Does::Type) => python.type_line(own, first),
                            _ => python.follow_row(callee, row, arguments),
                        };
                        python.flush();
                        python.state.process = here;
                        result
                    })
                });
                return Some(made.map_or(result, Value::Object));
            }
        }
        made.map(Value::Object)
    }

    fn on_each(&mut self, hosts: &Value, body: impl Fn(&mut Self, &str) -> Option<Value>) -> Value {
        let hosts = hosts.alternatives().iter().collect();
        self.one_of(hosts, |python, host| body(python, &host.string()).unwrap_or_default())
    }

    /// Runs a line in a shell that stays open, so that a `cd` holds for the later ones.
    fn type_line(&mut self, connection: Option<ScopeId>, line: Option<&Value>) -> Option<Value> {
        let line = line?.string();
        if shell::is_valid(self.analysis, &line) {
            let directory = programs::run_typed(self.analysis, line.trim_end(), &self.state.process)?;
            self.bind_in(connection?, &DIRECTORY.into(), Value::text(directory));
        }
        None
    }
}

pub(super) fn is_remote_command(value: &Value) -> bool {
    matches!(value, Value::Bound(bound) if bound.1.keyword(RECEIVER).is_some())
}

fn receiver(object: ScopeId) -> Arguments {
    Arguments::named(vec![(RECEIVER.into(), Value::Object(object))])
}

/// `[user@]host`, from a host that may come with a port.
fn destination(host: &Value, user: Option<&Value>) -> String {
    let host = host.items_or_itself().first().map_or_else(text::unknown, Value::string);
    let host = host.split(':').next().unwrap_or_default();
    match user.and_then(Value::known_text) {
        Some(user) if !host.contains('@') => format!("{user}@{host}"),
        _ => host.to_owned(),
    }
}
