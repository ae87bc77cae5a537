//! Methods of strings, paths, lists, dictionaries and files.

use super::value::{Arguments, Test, Value};
use super::{Python, library};
use crate::model::effect::Times;
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, site, strings};

/// Whether a list or dictionary is different after this method.
pub(super) fn changes_object(method: &str) -> bool {
    matches!(method, "append" | "add" | "extend" | "insert" | "update" | "setdefault" | "remove" | "discard")
        || matches!(method, "pop" | "popleft" | "clear" | "sort" | "reverse")
}

impl Python<'_, '_> {
    pub(super) fn method(&mut self, object: &Value, name: &str, arguments: &Arguments) -> Value {
        self.note_waiting(object, name);
        let own_function = |python: &mut Self| match object {
            Value::Object(scope) => python.attribute_of(*scope, name),
            Value::Library(_) => Some(python.attribute(object, name)),
            _ => None,
        };
        if let Some(function) = own_function(self) {
            return self.call_value(&function, arguments);
        }
        if let Value::Object(own) = object
            && let Some(result) = self.connection_method(*own, name, arguments)
        {
            return result;
        }
        match object {
            _ if strings::is_among("run popen", name) && super::connections::is_remote_command(object) => {
                let words = arguments.positional.first().map(Value::items).unwrap_or_default();
                self.call_value(object, &Arguments::of(words))
            }
            Value::Path(own) => self.path_method(own, name, arguments),
            Value::File(own, _) => self.file_method(own, name, arguments).unwrap_or_default(),
            Value::Bound(_) => self.command_group_method(name, arguments),
            Value::Unknown | Value::Object(_) => self.call_by_name(name, arguments),
            _ => self.for_each_argument(arguments, |python, arguments| match object {
                Value::Text(own) => python.string_method(own, name, arguments),
                _ => python.container_method(object, name, arguments),
            }),
        }
    }

    fn container_method(&mut self, object: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        if let (Value::Dict(_), "communicate" | "wait") = (object, name)
            && let Some(Value::File(pipe, _)) = object.entry(&Value::text("stdin"))
        {
            self.file_method(&pipe, "write", arguments);
            self.finish_waiting(Some(&pipe));
            return None;
        }
        match (object, name) {
            (Value::Dict(_), "communicate") => {
                Some(Value::list([object.entry(&Value::text("stdout"))?, Value::Unknown]))
            }
            (Value::Dict(_), "wait" | "poll") => object.entry(&Value::text("returncode")),
            (Value::Dict(_), "get" | "pop" | "setdefault") => {
                let found = self.index(object, arguments.get(0, "")?);
                found.or_else(|| Some(Value::any([arguments.get(1, "")?.clone(), Value::Unknown])))
            }
            (Value::Dict(_), "keys") => Some(Value::list(object.items())),
            (Value::Dict(pairs), "values") => Some(Value::list(pairs.iter().skip(1).step_by(2).cloned())),
            (Value::Dict(pairs), "items") => {
                Some(Value::list(pairs.chunks(2).map(|pair| Value::list(pair.to_vec()))))
            }
            (Value::List(items), "pop" | "popleft") => Some(self.either(items.to_vec())),
            (_, "copy") => Some(object.clone()),
            _ => None,
        }
    }

    /// A list or dictionary after a method that changes it. What is taken out may still be there.
    pub(super) fn changed(&mut self, object: &Value, name: &str, arguments: &Arguments) -> Value {
        self.analysis.afford(object.size());
        let first = arguments.positional.first().cloned().unwrap_or_default();
        match (object, name) {
            (Value::List(items), "append" | "add") => {
                // The list is taken to have been made before the loops in hand.
                let added = if items.is_empty() { vec![first] } else { self.repeated(first, Times::ONCE) };
                Value::list([items, &added[..]].concat())
            }
            (Value::List(items), "extend" | "update") => Value::list([items, &first.items()[..]].concat()),
            (Value::List(items), "insert") => {
                let at =
                    first.integer().and_then(|at| usize::try_from(at).ok()).unwrap_or(0).min(items.len());
                Value::list(
                    [&items[..at], arguments.positional.get(1..).unwrap_or_default(), &items[at..]].concat(),
                )
            }
            (Value::List(items), "remove" | "discard") => {
                Value::list(items.iter().filter(|item| item.is_listed() || **item != first).cloned())
            }
            (Value::List(items), "reverse") => Value::list(items.iter().rev().cloned()),
            (Value::List(_), "clear") => Value::list([]),
            (Value::Dict(_) | Value::Library(_), "update") => {
                let given = first.pairs().into_iter();
                let named =
                    arguments.named.iter().map(|(name, value)| (Value::Text(name.clone()), value.clone()));
                given
                    .chain(named)
                    .fold(object.clone(), |object, (key, value)| self.with_entry(&object, &key, &value))
            }
            (Value::Dict(_) | Value::Library(_), "setdefault") if self.index(object, &first).is_none() => {
                self.with_entry(object, &first, arguments.get(1, "").unwrap_or(&Value::None))
            }
            _ => object.clone(),
        }
    }

    fn path_method(&mut self, own: &str, name: &str, arguments: &Arguments) -> Value {
        let first = || arguments.string(0, "name suffix other");
        let path = match name {
            "with_name" => first().map(|name| path::inside(path::parent(own), &name)),
            "with_suffix" => first().map(|suffix| text::narrowed(split_suffix(own).0) + &suffix),
            "relative_to" => {
                first().and_then(|above| Some(own.strip_prefix(&path::inside(&above, ""))?.to_owned()))
            }
            "as_posix" | "__str__" => return Value::text(own),
            _ => {
                let arguments = Arguments::of([Value::text(own)]).and(arguments);
                return self.call_library(&format!("{}.{name}", library::PATH), &arguments);
            }
        };
        path.map(|path| Value::path(&path)).unwrap_or_default()
    }

    pub(super) fn string_method(&mut self, own: &str, name: &str, arguments: &Arguments) -> Option<Value> {
        let first = arguments.string(0, "sep");
        let strips = |c: char| first.as_ref().map_or(c.is_whitespace(), |set| set.contains(c));
        if !self.analysis.afford(own.len()) {
            return None;
        }
        Some(Value::text(match name {
            "strip" => own.trim_matches(strips).to_owned(),
            "rstrip" => own.trim_end_matches(strips).to_owned(),
            "lstrip" => own.trim_start_matches(strips).to_owned(),
            "encode" | "decode" | "read" => own.to_owned(),
            "removeprefix" => own.strip_prefix(&first?).unwrap_or(own).to_owned(),
            "removesuffix" => own.strip_suffix(&first?).unwrap_or(own).to_owned(),
            "lower" => own.to_lowercase(),
            "upper" => own.to_uppercase(),
            "zfill" if text::is_known(own) => {
                format!("{own:0>width$}", width = usize::from(first?.parse::<u8>().ok()?))
            }
            "startswith" | "endswith" if own.has_wildcard() => {
                return Some(Value::Test(Test::Picks(true)));
            }
            "startswith" | "endswith" if text::is_known(own) => {
                let affixes = arguments.get(0, "")?.items_or_itself().iter().map(Value::known_text);
                let has = |affix: &str| {
                    if name == "startswith" { own.starts_with(affix) } else { own.ends_with(affix) }
                };
                return Some(Value::Bool(affixes.collect::<Option<Vec<_>>>()?.into_iter().any(has)));
            }
            "readlines" => return Some(Value::list(own.split_inclusive('\n').map(Value::text))),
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
            // How many pieces unknown text has is not known either.
            "split" | "rsplit" | "splitlines" if own == text::unknown() => return None,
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
                return Some(Value::list(pieces.into_iter().map(Value::text)));
            }
            "partition" | "rpartition" if text::is_known(own) => {
                let separator = first?;
                let pieces = match name {
                    "partition" => {
                        own.split_once(&separator).map_or([own, "", ""], |(a, b)| [a, &separator, b])
                    }
                    _ => own.rsplit_once(&separator).map_or(["", "", own], |(a, b)| [a, &separator, b]),
                };
                return Some(Value::list(pieces.map(Value::text)));
            }
            "format_map" => return self.string_method(own, "format", &arguments.with_pairs_named()),
            // Of a `string.Template`.
            "substitute" | "safe_substitute" => {
                let given = arguments.with_pairs_named();
                let longest = given.values().map(Value::size).max().unwrap_or(0);
                if !self.analysis.afford(own.matches('$').count() * longest) {
                    return None;
                }
                let absent =
                    |key: &str| if name == "substitute" { Mark::Name.into() } else { format!("${{{key}}}") };
                let fill = |piece| {
                    site::substitute(piece, |key| given.named_string(key).unwrap_or_else(|| absent(key)))
                };
                own.split("$$").map(fill).collect::<Vec<_>>().join("$")
            }
            "format" => {
                let (mut filled, mut position) = (String::new(), 0..);
                for (index, stretch) in own.split("{{").enumerate() {
                    let mut pieces = stretch.split('{');
                    filled.extend([if index > 0 { "{" } else { "" }, &pieces.next()?.replace("}}", "}")]);
                    for piece in pieces {
                        let (key, after) = piece.split_once('}')?;
                        let (key, format) =
                            key.split_once(':').map_or((key, None), |(key, format)| (key, Some(format)));
                        let position = position.next()?;
                        let index = if key.is_empty() { position } else { key.parse().unwrap_or(usize::MAX) };
                        let value = arguments
                            .get(index, key)
                            .map_or(Mark::Name.into(), |value| self.formatted(value, format));
                        filled.extend([value, after.replace("}}", "}")]);
                        if !self.analysis.afford(filled.len()) {
                            return None;
                        }
                    }
                }
                filled
            }
            _ => return None,
        }))
    }
}

/// `os.path.splitext`. The dot that starts a hidden name is no suffix.
pub(super) fn split_suffix(path: &str) -> (&str, &str) {
    let name = path.rsplit('/').next().unwrap_or(path).trim_start_matches('.');
    path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot))
}

/// `os.path.join`. An unknown second part is taken for a name.
pub(super) fn joined(directory: &str, name: &str) -> String {
    if name.starts_with('/') || directory.is_empty() {
        name.to_owned()
    } else {
        path::inside(directory, name)
    }
}
