//! `argparse`, through which most scripts learn the paths that they work on.

use super::Python;
use super::value::{Arguments, Value};
use crate::analysis::engine::Jump;
use crate::analysis::programs::Options;
use crate::model::strings;

/// What a parser and its groups are. All the parsers in a script count as one.
const PARSER: &str = "argparse.ArgumentParser()";

impl Python<'_, '_> {
    pub(super) fn argparse(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        match name.strip_prefix("argparse.ArgumentParser")?.trim_start_matches("().") {
            "" | "add_argument_group" | "add_mutually_exclusive_group" => Some(Value::Library(PARSER.into())),
            "add_subparsers" => {
                let name = Value::text(arguments.named_string("dest").unwrap_or_else(|| "_".to_owned()));
                self.declared.push(Arguments::of([name]));
                Some(Value::Library(PARSER.into()))
            }
            // The subcommands that are not given declare nothing.
            "add_parser" => {
                self.argv.contains(&arguments.string(0, "name")?).then(|| Value::Library(PARSER.into()))
            }
            "set_defaults" => {
                for (name, value) in &arguments.named {
                    let named =
                        vec![("dest".into(), Value::Text(name.clone())), ("default".into(), value.clone())];
                    self.declared.push(Arguments { positional: vec![Value::text("--")], named });
                }
                None
            }
            "add_argument" => {
                self.declared.push(arguments.clone());
                None
            }
            "parse_args" => self.parse_arguments(arguments),
            "parse_known_args" => Some(Value::list([self.parse_arguments(arguments)?, Value::Unknown])),
            _ => None,
        }
    }

    fn parse_arguments(&mut self, arguments: &Arguments) -> Option<Value> {
        let words = &match arguments.get(0, "args") {
            None | Some(Value::None) => self.argv.get(1..).unwrap_or_default().to_vec(),
            Some(Value::List(words)) => words.iter().map(Value::string).collect(),
            Some(_) => return None,
        };
        if words.iter().any(|word| word == "--help") {
            self.jump(Jump::Exit);
        }
        let (declared, namespace) = (std::mem::take(&mut self.declared), self.new_instance(Vec::new()));
        let spellings =
            |one: &Arguments| one.positional.iter().map(Value::string).collect::<Vec<_>>().join("|");
        let action = |one: &Arguments| one.named_string("action").unwrap_or_else(|| "store".to_owned());
        let takes_value = |one: &Arguments| strings::is_among("store append", &action(one));
        let spec = declared.iter().fold("~".to_owned(), |spec, one| {
            format!("{spec} {}{}", spellings(one), if takes_value(one) { "=" } else { "" })
        });
        self.analysis.spend(spec.len() * words.len());
        let options = Options::anywhere(spec.as_str(), words);
        let mut operands = options.operands.iter().copied();
        for one in &declared {
            let names = spellings(one).replace('|', " ");
            let many = action(one) == "append" || one.named_string("nargs").is_some_and(|count| count != "?");
            let given: Vec<_> = match names.starts_with('-') {
                true => options.values(names.as_str()).collect(),
                false => operands.by_ref().take(if many { usize::MAX } else { 1 }).collect(),
            };
            let value = match (action(one).as_str(), given.last()) {
                ("store_true" | "store_false", _) => {
                    Value::Bool(options.has(names.as_str()) == (action(one) == "store_true"))
                }
                (_, Some(_)) if many => {
                    Value::list(given.iter().map(|word| self.converted(one, Value::text(*word))))
                }
                (_, Some(word)) => self.converted(one, Value::text(*word)),
                // Without it the program stops, so whatever follows is judged as if it were given.
                ("store", None)
                    if one.is_set("required")
                        || (!names.starts_with('-') && one.keyword("nargs dest").is_none()) =>
                {
                    Value::Unknown
                }
                ("store", None) => {
                    self.converted(one, one.keyword("default").cloned().unwrap_or(Value::None))
                }
                _ => Value::Unknown,
            };
            let longest = names.split(' ').find(|name| name.starts_with("--")).unwrap_or(&names);
            let name =
                one.named_string("dest").unwrap_or_else(|| longest.trim_start_matches('-').replace('-', "_"));
            self.bind_in(namespace, &name.into(), value);
        }
        Some(Value::Object(namespace))
    }

    /// Text goes through the argument's `type`.
    fn converted(&mut self, declared: &Arguments, value: Value) -> Value {
        match (declared.keyword("type"), &value) {
            (Some(convert), Value::Text(_)) => self.call_value(convert, &Arguments::of([value])),
            _ => value,
        }
    }
}
