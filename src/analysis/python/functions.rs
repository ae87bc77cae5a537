//! The library functions that compute the paths and commands which others act on.

use base64::Engine;

use super::Python;
use super::library::{PATH, resolve};
use super::methods::{joined, split_suffix};
use super::unwinding::SUPPRESS;
use super::value::{Arguments, Test, Value};
use crate::analysis::engine::Item;
use crate::analysis::programs;
use crate::model::effect::Change;
use crate::model::text::{self, Mark};
use crate::model::{path, site, strings};

/// A larger product of lists is only counted.
const MOST_TUPLES: u64 = 256;
/// The catalogue's name for what runs dask's functions in jobs.
const CLUSTER: &str = "dask_jobqueue.Cluster";

impl Python<'_, '_> {
    /// A function whose result no row gives.
    pub(super) fn compute(&mut self, name: &str, arguments: &Arguments) -> Value {
        if let Some(result) = self.entry_point(name, arguments).or_else(|| self.argparse(name, arguments)) {
            self.memory.spoil();
            return result;
        }
        self.higher_order(name, arguments).unwrap_or_else(|| {
            if name == "print" && self.is_shown && arguments.keyword("file").is_none() {
                let mut printed = arguments.positional.iter().flat_map(Value::alternatives);
                if let Some(credential) =
                    printed.find_map(|value| self.analysis.credential_in(&value.string()))
                {
                    self.analysis.print_credential(&credential);
                }
            }
            // This is the commonest call of all, and trying each of its values would show nothing.
            if name == "print" && arguments.keyword("file").is_none() {
                return self.call_unknown(arguments);
            }
            self.for_each_argument(arguments, |python, arguments| {
                let computed =
                    python.path_function(name, arguments).or_else(|| python.list_function(name, arguments));
                computed
                    .or_else(|| python.plain_function(name, arguments))
                    .or_else(|| Some(python.call_unknown(arguments)))
            })
        })
    }

    /// Functions that take functions or objects, and not only their values.
    fn higher_order(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let first = arguments.positional.first();
        Some(match name {
            "dask.distributed.Client" | "distributed.Client" if *first? == resolve(CLUSTER) => {
                resolve(CLUSTER)
            }
            "functools.partial" => Value::bound(first?.clone(), arguments.rest()),
            "property" => Value::bound(resolve("property"), arguments.clone()),
            "dataclasses.field" => match arguments.keyword("default_factory") {
                Some(factory) => self.call_value(factory, &Arguments::default()),
                None => arguments.keyword("default")?.clone(),
            },
            "types.SimpleNamespace" => {
                let object = self.new_instance(Vec::new());
                arguments.named.iter().for_each(|(name, value)| self.bind_in(object, name, value.clone()));
                Value::Object(object)
            }
            "os.cpu_count" => Value::text(text::all_cores()),
            "len" | "int" if first?.is_all_cores() => first?.clone(),
            "max" if arguments.positional.iter().any(Value::is_all_cores) => Value::text(text::all_cores()),
            "super" => self.superclass()?,
            "copy.copy" => first?.clone(),
            _ => return None,
        })
    }

    fn path_function(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        if !["os.", "pathlib.", "tempfile.", "fnmatch."].iter().any(|module| name.starts_with(module)) {
            return None;
        }
        let first = arguments.string(0, "path");
        let all_joined =
            || arguments.positional.iter().fold(String::new(), |path, next| joined(&path, &next.string()));
        let process = &self.state.process;
        let is_entry = arguments.positional.first().is_some_and(Value::is_listed);
        let path = match name.strip_prefix("os.path.").or(name.strip_prefix("pathlib.Path.")).unwrap_or(name)
        {
            PATH if first.is_none() => ".".to_owned(),
            PATH | "join" | "joinpath" => all_joined(),
            "os.getcwd" | "cwd" => process.absolute("."),
            "home" => self.analysis.home(&process.variables),
            "abspath" | "absolute" => process.absolute(&first?),
            "realpath" | "resolve" => {
                self.memory.spoil();
                self.analysis.real_path(process, &first?)
            }
            "normpath" | "os.fspath" => first?,
            "dirname" if first.as_ref().is_some_and(|path| text::is_known(path) && !path.contains('/')) => {
                String::new()
            }
            "dirname" => programs::directory_of(&first?),
            "basename" => programs::name_of(&first?),
            "expanduser" => self.analysis.expand_tilde(&process.variables, &first?),
            "expandvars" => site::substitute(&first?, |name| {
                self.analysis.exported(process, name).unwrap_or_else(|| Mark::Name.into())
            }),
            "split" => {
                return Some(Value::list(
                    [programs::directory_of, programs::name_of]
                        .map(|part| Value::text(part(first.as_deref().unwrap_or_default()))),
                ));
            }
            "splitext" if first.as_deref().is_some_and(text::is_known) => {
                return Some(Value::list(<[&str; 2]>::from(split_suffix(&first?)).map(Value::text)));
            }
            // Unlike `isdir(entry)`, `exists(entry / "DONE")` picks some entries out.
            "isdir" | "is_dir" | "isfile" | "is_file" | "exists"
                if is_entry && !text::is_known(path::base_name(first.as_ref()?)) =>
            {
                return Some(Value::Test(Test::Kind));
            }
            "fnmatch.fnmatch" | "match" if is_entry => return Some(Value::Test(Test::Picks(true))),
            "tempfile.gettempdir" => "/tmp".to_owned(),
            "tempfile.mkdtemp" | "tempfile.TemporaryDirectory" => {
                self.temporary(arguments, Change::Directory)
            }
            "tempfile.NamedTemporaryFile" | "tempfile.mkstemp" => {
                let path = self.temporary(arguments, Change::Content("".into()));
                let file = Value::File(path.as_str().into(), true);
                return Some(if name.ends_with("mkstemp") {
                    Value::list([file, Value::text(path)])
                } else {
                    file
                });
            }
            "os.fdopen" => return arguments.positional.first().cloned(),
            "os.write" => {
                return Some(self.method(
                    arguments.get(0, "")?,
                    "write",
                    &Arguments::of(arguments.get(1, "").cloned()),
                ));
            }
            _ => return None,
        };
        let is_object = name.starts_with("pathlib") || name.contains("Temporary");
        self.analysis
            .afford(path.len())
            .then(|| if is_object { Value::path(&path) } else { Value::text(path) })
    }

    fn temporary(&mut self, arguments: &Arguments, change: Change) -> String {
        let name = format!("tmp{}{}", self.new_instance(Vec::new()), Mark::Fresh);
        let path = path::inside(&arguments.named_string("dir").unwrap_or_else(|| "/tmp".to_owned()), &name);
        self.analysis.write(&self.state.process, &path, change);
        path
    }

    fn list_function(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let first = arguments.positional.first();
        let some = |value: &Value| value.rewritten(&text::narrowed);
        Some(match name {
            "list" | "reversed" | "sorted" => {
                let mut items = first.map(|source| self.items_of(source)).unwrap_or_default();
                if name == "sorted"
                    && !arguments.is_set("key")
                    && items.iter().all(|item| item.known_text().is_some())
                {
                    items.sort_by(|a, b| a.known_text().cmp(&b.known_text()));
                }
                if name == "reversed" || arguments.is_set("reverse") {
                    items.reverse();
                }
                Value::list(items)
            }
            "dict" => self.changed(
                &Value::dict(first.map(Value::pairs).unwrap_or_default()),
                "update",
                &Arguments::named(arguments.named.clone()),
            ),
            "vars" => {
                let Value::Object(object) = first? else { return None };
                self.analysis.spend(self.state.names.iter().count());
                let own = self.state.names.iter().filter(|((scope, _), _)| scope == object);
                Value::dict(own.map(|((_, name), value)| (Value::text(name), value.clone())))
            }
            "os.environ.copy" => Value::dict([]),
            // An empty list has probably been filled where we did not look.
            "len" => {
                let Value::List(items) = first? else { return None };
                Value::Number(text::total(items.iter().map(Item::count)).filter(|&count| count > 0)? as f64)
            }
            "filter" | "fnmatch.filter" => {
                some(arguments.positional.iter().find(|value| matches!(value, Value::List(_)))?)
            }
            "next" => first?
                .items()
                .first()
                .map(|item| if let Value::List(_) = item { item.clone() } else { some(item) })?,
            "max" | "min" => {
                let is_list = arguments.positional.len() == 1;
                let items = if is_list { some(first?).items() } else { arguments.positional.clone() };
                let exact = if arguments.named.is_empty() { extreme(&items, name == "max") } else { None };
                exact.unwrap_or_else(|| self.either(items))
            }
            "zip" => self.zip(&arguments.positional)?,
            "enumerate" => {
                let mut next = arguments.get(1, "start").map_or(Some(0), Value::integer);
                let items = self.items_of(first?);
                Value::list(Value::unrolled(&items).unwrap_or(items).into_iter().map(|item| {
                    let index = if item.count() == Some(1) { next } else { None };
                    next = index.and_then(|index| index.checked_add(1));
                    Value::list([
                        index.map_or_else(|| Value::text(Mark::Name), |index| Value::Number(index as f64)),
                        item,
                    ])
                }))
            }
            "range" if first?.is_all_cores() => Value::list([first?.clone()]),
            "range" => range(&arguments.positional)?,
            "numpy.linspace" => {
                let count = arguments.get(2, "num").map_or(Some(50), Value::integer)?;
                Value::list([Value::text(text::many(u32::try_from(count).ok()?.into()))])
            }
            "itertools.count" => Value::list([Value::text(text::many(u32::MAX.into()))]),
            "itertools.chain" => {
                Value::list(arguments.positional.iter().flat_map(|list| self.items_of(list)))
            }
            "itertools.product" => self.product(arguments)?,
            _ => return None,
        })
    }

    /// Each tuple if they are few, and otherwise one item that stands for them all.
    fn product(&mut self, arguments: &Arguments) -> Option<Value> {
        let repeat =
            arguments.keyword("repeat").map_or(Some(1), Value::integer).filter(|&count| count <= 64)?;
        let lists: Vec<_> =
            (0..repeat).flat_map(|_| &arguments.positional).map(|list| self.items_of(list)).collect();
        let lists: Vec<_> = lists.into_iter().map(|items| Value::unrolled(&items).unwrap_or(items)).collect();
        let mut sizes = lists.iter().map(|items| text::total(items.iter().map(Item::count)));
        let count = sizes.try_fold(1u64, |product, size| Some(product.saturating_mul(size?)))?;
        if !(1..=MOST_TUPLES).contains(&count) || lists.iter().flatten().any(|item| item.count() != Some(1)) {
            return Some(Value::list([Value::text(text::many(count))]));
        }
        if !self.analysis.spend(count as usize * lists.len().pow(2)) {
            return None;
        }
        let mut rows = vec![Vec::new()];
        for items in &lists {
            let longer = |row: &Vec<Value>| {
                Vec::from_iter(items.iter().map(|item| [row, std::slice::from_ref(item)].concat()))
            };
            rows = rows.iter().flat_map(longer).collect();
        }
        Some(Value::list(rows.into_iter().map(Value::list)))
    }

    fn zip(&mut self, lists: &[Value]) -> Option<Value> {
        let lists: Vec<_> = lists.iter().map(Value::items).collect();
        let counted =
            lists.iter().filter(|list| list.iter().all(|item| item.count() == Some(1))).map(Vec::len).min();
        let length = counted.or(lists.iter().map(Vec::len).max())?;
        let row = |index| {
            Value::list(lists.iter().map(|list| list.get(index).or(list.last()).cloned().unwrap_or_default()))
        };
        self.analysis.spend(length * lists.len()).then(|| Value::list((0..length).map(row)))
    }

    fn plain_function(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let first = arguments.positional.first();
        let first_text = || first.map(Value::string);
        Some(match name {
            "str" => Value::text(first_text()?),
            "int" => Value::Number(first_text()?.trim().parse::<f64>().ok()?.trunc()),
            "float" => Value::Number(first_text()?.trim().parse().ok()?),
            "print" => {
                let line = arguments.positional.iter().map(Value::string).collect::<Vec<_>>().join(" ");
                let line =
                    Value::text(line + &arguments.named_string("end").unwrap_or_else(|| "\n".to_owned()));
                self.method(arguments.keyword("file")?, "write", &Arguments::of([line]))
            }
            SUPPRESS => resolve(name),
            "getattr" => self.attribute(first?, arguments.get(1, "")?.known_text()?),
            "setattr" => {
                let Value::Object(scope) = first? else { return None };
                self.bind_in(*scope, &arguments.string(1, "")?.into(), arguments.get(2, "")?.clone());
                Value::None
            }
            "os.getenv" | "os.environ.get" => self.environment(&first_text()?).or_else(|| {
                // The default is the likeliest value, but the hook does not see every variable.
                arguments.get(1, "default").filter(|default| **default != Value::None).cloned()
            })?,
            "os.putenv" => self.with_entry(&resolve("os.environ"), first?, arguments.get(1, "")?),
            "getpass.getuser" => self.environment("USER")?,
            "re.match" if arguments.get(1, "string")?.is_listed() => Value::Test(Test::Picks(true)),
            "json.loads" => from_json(&serde_json::from_str(first?.known_text()?).ok()?),
            "shlex.split" => Value::list(shlex::split(&first_text()?)?.into_iter().map(Value::text)),
            "shlex.join" => Value::text(
                first?
                    .items()
                    .iter()
                    .map(|word| strings::quote(&word.string()))
                    .collect::<Vec<_>>()
                    .join(" "),
            ),
            "shlex.quote" => Value::text(strings::quote(&first_text()?)),
            "textwrap.dedent" => Value::text(
                first_text()?.lines().flat_map(|line| [line.trim_start(), "\n"]).collect::<String>(),
            ),
            "base64.b64decode" => {
                let bytes = base64::engine::general_purpose::STANDARD.decode(first_text()?).ok()?;
                Value::text(text::from_outside(&String::from_utf8(bytes).ok()?))
            }
            "urllib.request.urlopen" => Value::text(Mark::Download),
            _ => return None,
        })
    }
}

/// The largest or the smallest of `items`, if they are all known numbers.
fn extreme(items: &[Value], is_largest: bool) -> Option<Value> {
    let number = |item: &Value| if let Value::Number(number) = item { Some(*number) } else { None };
    let numbers: Vec<_> = items.iter().map(number).collect::<Option<_>>()?;
    numbers.into_iter().reduce(if is_largest { f64::max } else { f64::min }).map(Value::Number)
}

fn from_json(json: &serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::None,
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(number) => number.as_f64().map(Value::Number).unwrap_or_default(),
        Json::String(string) => Value::text(text::from_outside(string)),
        Json::Array(items) => Value::list(items.iter().map(from_json)),
        Json::Object(pairs) => {
            Value::dict(pairs.iter().map(|(key, value)| (Value::text(key), from_json(value))))
        }
    }
}

fn range(bounds: &[Value]) -> Option<Value> {
    let bounds = bounds.iter().map(|bound| bound.string().parse::<i32>().ok().map(i64::from));
    let (start, end, step) = match bounds.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[end]) => (0, end, 1),
        Some(&[start, end]) => (start, end, 1),
        Some(&[start, end, step]) if step != 0 => (start, end, step),
        _ => return None,
    };
    let is_empty = (end - start) * step.signum() <= 0;
    let numbers = if is_empty {
        Vec::new()
    } else {
        text::sequence(start, end - step.signum(), step.unsigned_abs(), 0)
    };
    Some(Value::list(Value::numbers(&numbers)))
}
