//! Methods of strings, paths, lists, dictionaries and files.

use super::argparse::NAMESPACE;
use super::value::{Arguments, Value};
use super::{Python, library};
use crate::model::effect::Change;
use crate::model::table::rows;
use crate::model::{path, text};

/// Methods of a path, and the functions that do the same with the path as their first argument.
const PATH_METHODS: [(&str, &str); 13] = [
    ("unlink rmdir", "os.remove"),
    ("rename replace", "os.rename"),
    ("mkdir", "os.mkdir"),
    ("touch", "os.utime"),
    ("chmod", "os.chmod"),
    ("open", "open"),
    ("read_text read_bytes", "open"),
    ("iterdir", "os.scandir"),
    ("walk", "os.walk"),
    ("joinpath", "pathlib.Path"),
    ("expanduser", "os.path.expanduser"),
    ("resolve", "os.path.realpath"),
    ("absolute", "os.path.abspath"),
];

impl<'t> Python<'_, '_, 't> {
    pub(super) fn method(&mut self, object: &Value<'t>, name: &str, arguments: &Arguments<'t>) -> Value<'t> {
        match object {
            Value::Library(module) if &**module == NAMESPACE => {
                let function = self.attribute(object, name);
                self.call(&function, arguments)
            }
            Value::Library(module) => self.call(&library::member(module, name), arguments),
            Value::Instance(class) | Value::Definition(class) => self.call_method(*class, name, arguments),
            _ => self.for_each(arguments, |python, arguments| match (object, name) {
                (Value::Path(own), _) => python.path_method(own, name, arguments),
                (Value::Text(own), _) => python.string_method(own, name, arguments),
                (Value::File(own), "write") => {
                    python.analysis.append(&python.process, own, &arguments.string(0, "")?);
                    None
                }
                (Value::File(_), "read") => Some(object.clone()),
                (Value::Dict(_), "get") => object.entry(arguments.get(0, "")?),
                (Value::Dict(_), "keys") => Some(Value::list(object.items())),
                (Value::Dict(pairs), "values") => Some(Value::list(pairs.iter().skip(1).step_by(2).cloned())),
                (Value::Dict(pairs), "items") => {
                    Some(Value::list(pairs.chunks(2).map(|pair| Value::list(pair.to_vec()))))
                }
                (Value::List(items), "pop" | "popleft") => Some(Value::either(items.iter().cloned())),
                (Value::Unknown, _) if library::SAVERS.contains(&name) => {
                    python.call_library(name, arguments)
                }
                // Pools and executors.
                (Value::Unknown, "map" | "imap" | "imap_unordered") => python.call_library("map", arguments),
                (Value::Unknown, "submit") => python.call_library("operator.call", arguments),
                _ => None,
            }),
        }
    }

    fn path_method(&mut self, own: &str, name: &str, arguments: &Arguments<'t>) -> Option<Value<'t>> {
        let as_paths = |value: Value<'t>| match value {
            Value::Text(text) if name != "read_text" => Value::Path(text),
            other => other,
        };
        if let Some((_, function)) = rows!(PATH_METHODS, name).next() {
            let mut arguments = arguments.clone();
            arguments.positional.truncate(if name.starts_with("read_") { 0 } else { usize::MAX });
            arguments.positional.insert(0, Value::text(own));
            return self.call_library(function, &arguments).map(as_paths);
        }
        let first = arguments.string(0, "pattern data");
        match name {
            "glob" | "rglob" => {
                let pattern =
                    path::inside(own, &format!("{}{}", if name == "rglob" { "**/" } else { "" }, first?));
                self.step(&format!("Path({own:?}).{name}"), arguments);
                Some(Value::list([Value::Path(self.glob(&pattern, true).into())]))
            }
            "write_text" | "write_bytes" => {
                self.step(&format!("Path({own:?}).{name}"), &Arguments::default());
                self.analysis.write(&self.process, own, Change::Content(first?.into()));
                None
            }
            "with_name" => Some(Value::Path(path::inside(path::parent(own), &first?).into())),
            "with_suffix" => Some(Value::Path(format!("{}{}", text::narrowed(own), first?).into())),
            "relative_to" => Some(Value::Path(own.strip_prefix(&path::inside(&first?, ""))?.into())),
            "as_posix" | "__str__" => Some(Value::text(own)),
            _ => None,
        }
    }

    fn string_method(&mut self, own: &str, name: &str, arguments: &Arguments<'t>) -> Option<Value<'t>> {
        let first = arguments.string(0, "sep");
        let strips = |c: char| first.as_ref().map_or(c.is_whitespace(), |set| set.contains(c));
        self.analysis.afford(own.len()).then_some(())?;
        Some(Value::text(&match name {
            "strip" => own.trim_matches(strips).to_owned(),
            "rstrip" => own.trim_end_matches(strips).to_owned(),
            "lstrip" => own.trim_start_matches(strips).to_owned(),
            "encode" | "decode" | "read" => own.to_owned(),
            "removeprefix" => own.strip_prefix(&first?).unwrap_or(own).to_owned(),
            "removesuffix" => own.strip_suffix(&first?).unwrap_or(own).to_owned(),
            "lower" => own.to_lowercase(),
            "replace" if text::is_known(own) => {
                let (old, new) = (first?, arguments.string(1, "")?);
                self.analysis
                    .afford(own.matches(&old).count() * new.len())
                    .then(|| own.replace(&old, &new))?
            }
            "join" => {
                let items: Vec<_> = arguments.get(0, "")?.items().iter().map(Value::string).collect();
                self.analysis
                    .afford(items.iter().map(|item| item.len() + own.len()).sum())
                    .then(|| items.join(own))?
            }
            "split" | "rsplit" | "splitlines" => {
                let most = arguments.string(1, "maxsplit").and_then(|cuts| cuts.parse::<u16>().ok());
                let most = most.map_or(usize::MAX, |cuts| usize::from(cuts) + 1);
                let pieces: Vec<_> = match &first {
                    Some(separator) if name == "rsplit" => {
                        own.rsplitn(most, separator.as_str()).collect::<Vec<_>>().into_iter().rev().collect()
                    }
                    Some(separator) => own.splitn(most, separator.as_str()).collect(),
                    None if name != "splitlines" => own.split_whitespace().collect(),
                    None => own.lines().collect(),
                };
                return Some(Value::list(pieces.into_iter().take(5000).map(Value::text)));
            }
            "format" => {
                let (mut filled, mut position) = (String::new(), 0..);
                for (index, stretch) in own.split("{{").enumerate() {
                    let mut pieces = stretch.split('{');
                    filled.extend([if index > 0 { "{" } else { "" }, &pieces.next()?.replace("}}", "}")]);
                    for piece in pieces {
                        let (key, after) = piece.split_once('}')?;
                        let position = position.next()?;
                        let index = if key.is_empty() { position } else { key.parse().unwrap_or(usize::MAX) };
                        let value = arguments.string(index, key).unwrap_or_else(|| text::NAME.into());
                        filled.extend([value, after.replace("}}", "}")]);
                        self.analysis.afford(filled.len()).then_some(())?;
                    }
                }
                filled
            }
            _ => return None,
        }))
    }
}

/// A list after a method that adds to it.
pub(super) fn grown<'t>(list: &Value<'t>, method: &str, arguments: &Arguments<'t>) -> Option<Value<'t>> {
    let added = match method {
        "append" | "add" => arguments.positional.clone(),
        "extend" => arguments.get(0, "")?.items(),
        _ => return None,
    };
    let is_list = list.alternatives().iter().any(|value| matches!(value, Value::List(_)));
    is_list.then(|| Value::list([list.items(), added].concat()))
}

/// `os.path.join`. An unknown second part is taken for a name.
pub(super) fn joined(directory: &str, name: &str) -> String {
    if name.starts_with('/') || directory.is_empty() {
        name.to_owned()
    } else {
        path::inside(directory, name)
    }
}
