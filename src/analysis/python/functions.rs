//! The library functions that compute the paths and commands which others act on.

use std::rc::Rc;

use base64::Engine;

use super::Python;
use super::library::{member, resolve};
use super::methods::joined;
use super::unwinding::SUPPRESS;
use super::value::{Arguments, Value};
use crate::analysis::engine::Items;
use crate::analysis::programs;
use crate::model::effect::Times;
use crate::model::{path, text};

impl<'t> Python<'_, '_, 't> {
    pub(super) fn path_function(&mut self, name: &str, arguments: &Arguments<'t>) -> Option<Value<'t>> {
        let first = arguments.string(0, "path");
        let all_joined =
            || arguments.positional.iter().fold(String::new(), |path, next| joined(&path, &next.string()));
        let variables = &self.process.variables;
        let path = match name {
            "pathlib.Path" | "pathlib.PosixPath" | "pathlib.PurePath" => {
                if first.is_some() {
                    all_joined()
                } else {
                    ".".to_owned()
                }
            }
            "os.path.join" => all_joined(),
            "os.getcwd" | "pathlib.Path.cwd" => self.process.absolute("."),
            "pathlib.Path.home" => self.analysis.home(variables),
            "os.path.abspath" => self.process.absolute(&first?),
            "os.path.realpath" => self.analysis.real_path(&self.process, &first?),
            "os.path.normpath" | "os.fspath" => first?,
            "os.path.dirname" => programs::directory_of(&first?),
            "os.path.basename" => programs::name_of(&first?),
            "os.path.expanduser" => self.analysis.expand_tilde(variables, &first?),
            "os.path.expandvars" => crate::model::site::substitute(&first?, |name| {
                self.analysis.exported(&self.process, name).unwrap_or_else(|| text::NAME.into())
            }),
            "tempfile.gettempdir" => "/tmp".to_owned(),
            "tempfile.mkdtemp" | "tempfile.TemporaryDirectory" | "tempfile.NamedTemporaryFile" => {
                path::inside(
                    &arguments.string(usize::MAX, "dir").unwrap_or_else(|| "/tmp".to_owned()),
                    &format!("tmp{}", text::FRESH),
                )
            }
            "os.path.split" => {
                let parts = [programs::directory_of, programs::name_of]
                    .map(|part| Some(Value::text(&part(first.as_ref()?))));
                return Some(Value::list(parts.into_iter().flatten()));
            }
            "os.listdir" | "os.scandir" => {
                let entries = self.glob(&path::inside(first.as_deref().unwrap_or("."), "*"), false);
                let entry = if name == "os.listdir" {
                    Value::text(path::base_name(&entries))
                } else {
                    Value::Path(entries.into())
                };
                return Some(Value::list([entry]));
            }
            _ => return None,
        };
        let is_object = name.starts_with("pathlib") || name.contains("Temporary");
        self.analysis
            .afford(path.len())
            .then(|| if is_object { Value::Path(path.into()) } else { Value::text(&path) })
    }

    pub(super) fn plain_function(&mut self, name: &str, arguments: &Arguments<'t>) -> Option<Value<'t>> {
        let first = arguments.positional.first();
        Some(match name {
            "str" => Value::text(&first?.string()),
            "int" | "float" => Value::Number(first?.string().parse().ok()?),
            "list" | "sorted" | "tuple" | "set" | "reversed" | "iter" | "tqdm.tqdm" | "collections.deque" => {
                let mut value = first.cloned().unwrap_or(Value::list([]));
                if let (Value::List(items), "sorted" | "reversed") = (&mut value, name) {
                    let items = self.analysis.spend(items.len() * 4).then(|| Rc::make_mut(items))?;
                    let by_text = name == "sorted" && !arguments.is_set("key");
                    if by_text && items.iter().all(|item| item.known_text().is_some()) {
                        items.sort_by(|a, b| a.known_text().cmp(&b.known_text()));
                    }
                    if name == "reversed" || arguments.is_set("reverse") {
                        items.reverse();
                    }
                }
                value
            }
            SUPPRESS => resolve(name),
            "filter" => arguments.positional.get(1)?.rewritten(&text::narrowed),
            "next" => first?.items().first()?.rewritten(&text::narrowed),
            "max" | "min" => Value::either(first?.rewritten(&text::narrowed).items()),
            "zip" => {
                let lists: Vec<_> = arguments.positional.iter().map(Value::items).collect();
                let is_counted = |item: &Value<'t>| item.count() == Some(1);
                let counted = lists.iter().filter(|list| list.iter().all(is_counted)).map(Vec::len).min();
                let length = counted.or(lists.iter().map(Vec::len).max())?;
                let row = |index| {
                    Value::list(
                        lists.iter().map(|list| list.get(index).or(list.last()).cloned().unwrap_or_default()),
                    )
                };
                self.analysis.spend(length * lists.len()).then(|| Value::list((0..length).map(row)))?
            }
            "operator.call" | "atexit.register" | "asyncio.to_thread" => {
                let rest =
                    Arguments { positional: arguments.positional.get(1..)?.to_vec(), ..arguments.clone() };
                self.call(first?, &rest)
            }
            "threading.Thread" | "multiprocessing.Process" => {
                let given = arguments.keyword("args").map(Value::items).unwrap_or_default();
                self.call(arguments.keyword("target")?, &Arguments::of(given));
                Value::Unknown
            }
            "enumerate" => {
                let mut next =
                    arguments.string(1, "start").map_or(Some(0), |start| start.parse::<i32>().ok());
                Value::list(first?.clone().unrolled().items().into_iter().map(|item| {
                    let index = next.filter(|_| item.count() == Some(1));
                    next = index.and_then(|index| index.checked_add(1));
                    let some_number = || Value::text(&text::NAME.to_string());
                    Value::list([index.map_or_else(some_number, |index| Value::Number(index.into())), item])
                }))
            }
            "range" => range(&arguments.positional)?,
            "itertools.product" => {
                let sizes = arguments
                    .positional
                    .iter()
                    .map(|list| text::total(list.items().iter().map(Value::count)));
                let count =
                    sizes.into_iter().try_fold(1u64, |product, size| Some(product.saturating_mul(size?)))?;
                Value::list([Value::text(&text::labelled(text::MANY, &count.to_string()))])
            }
            "map" => {
                let results = arguments.positional.get(1)?.items().into_iter().map(|item| {
                    self.nested(|python| {
                        python.analysis.begin_round(Times::of(item.count()), Items::Different);
                        python.call(first.unwrap_or(&Value::Unknown), &Arguments::of([item]))
                    })
                });
                Value::list(results)
            }
            "__import__" | "importlib.import_module" => resolve(&first?.string()),
            "getattr" if let Value::Library(module) = first? => member(module, &arguments.string(1, "")?),
            "os.getenv" | "os.environ.get" => {
                self.environment(&first?.string()).or_else(|| arguments.get(1, "default").cloned())?
            }
            "getpass.getuser" | "os.getlogin" => self.environment("USER")?,
            "shlex.split" => {
                Value::list(shlex::split(&first?.string())?.iter().map(|word| Value::text(word)))
            }
            "functools.partial" if arguments.positional.len() == 1 => first?.clone(),
            "shlex.join" => Value::text(
                &first?.items().iter().map(|word| text::quote(&word.string())).collect::<Vec<_>>().join(" "),
            ),
            "shlex.quote" => Value::text(&text::quote(&first?.string())),
            "textwrap.dedent" => Value::text(
                &first?.string().lines().flat_map(|line| [line.trim_start(), "\n"]).collect::<String>(),
            ),
            "base64.b64decode" => {
                let bytes = base64::engine::general_purpose::STANDARD.decode(first?.string()).ok()?;
                Value::text(&text::from_outside(&String::from_utf8(bytes).ok()?))
            }
            "urllib.request.urlopen" | "requests.get" | "httpx.get" => {
                Value::text(&text::DOWNLOAD.to_string())
            }
            "time.sleep" => {
                self.analysis.sleep(programs::seconds(&first?.string()));
                Value::None
            }
            "sys.exit" | "exit" | "quit" => {
                self.jump(super::Jump::Exit);
                Value::None
            }
            _ => return None,
        })
    }
}

fn range<'t>(bounds: &[Value<'t>]) -> Option<Value<'t>> {
    let bounds = bounds
        .iter()
        .map(|bound| bound.string().parse::<i32>().ok().map(i64::from))
        .collect::<Option<Vec<_>>>()?;
    let (start, end, step) = match bounds[..] {
        [end] => (0, end, 1),
        [start, end] => (start, end, 1),
        [start, end, step] if step != 0 => (start, end, step),
        _ => return None,
    };
    let numbers = ((end - start) * step.signum() > 0)
        .then(|| text::sequence(start, end - step.signum(), step.unsigned_abs(), 0));
    Some(Value::numbers(&numbers.unwrap_or_default()))
}
