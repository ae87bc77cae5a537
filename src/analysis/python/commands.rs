//! The commands of click, typer and fire: declaring them, choosing one, and calling it with the command line.

use super::Python;
use super::command_line::{CommandLine, Declared, literal, look_up, parameter_for};
use super::library::resolve;
use super::scopes::Kind;
use super::syntax::Name;
use super::value::{Arguments, Value};

/// Calls its first argument with the command line. Its keywords are defaults.
pub(super) const RUN: &str = "typer.run";
/// Calls its first argument, if any, and then the command that the command line names.
pub(super) const GROUP: &str = "typer.Typer()";
/// Makes a function a command that a group can choose.
pub(super) const REGISTER: &str = "typer.Typer.command()";
/// Makes a function the one that a group calls before any command.
pub(super) const CALLBACK: &str = "typer.Typer.callback()";
/// The parameter by which click and typer hand each command the same object.
const CONTEXT: &str = "ctx";

impl Python<'_, '_> {
    /// `@app.command()`, `@app.callback()` and `group.add_command(function)`.
    pub(super) fn command_group_method(&mut self, name: &str, arguments: &Arguments) -> Value {
        match name {
            "command" | "add_command" => self.call_library(REGISTER, arguments),
            "callback" => self.call_library(CALLBACK, arguments),
            _ => self.call_unknown(arguments),
        }
    }

    /// Notes a command under the name that chooses it. With no function yet, the result is the decorator.
    pub(super) fn register(&mut self, decorator: &str, arguments: &Arguments) -> Option<Value> {
        let Some(given) =
            arguments.positional.iter().find(|value| matches!(value, Value::Function(_) | Value::Bound(_)))
        else {
            return Some(Value::bound(resolve(decorator), arguments.clone()));
        };
        // What `click.command` has made holds the function.
        let function = match given {
            Value::Bound(bound) if bound.0 == resolve(RUN) => bound.1.positional.first()?,
            function => function,
        };
        let own_name = definition_of(function)?.name.replace('_', "-");
        let chosen =
            arguments.keyword("name").into_iter().chain(&arguments.positional).find_map(Value::known_text);
        let name = if decorator == CALLBACK { "" } else { chosen.unwrap_or(&own_name) };
        self.commands.push((name.to_owned(), function.clone()));
        let is_program = decorator == "click.command";
        Some(if is_program {
            Value::bound(resolve(RUN), Arguments::of([function.clone()]))
        } else {
            function.clone()
        })
    }

    pub(super) fn value_from_environment(&self, declaration: &Arguments) -> Option<Value> {
        self.environment(&declaration.named_string("envvar")?)
    }

    /// First with the parameter's declaration, and then with the function too.
    pub(super) fn click_parameter(&mut self, arguments: &Arguments) -> Option<Value> {
        let function @ (Value::Function(_) | Value::Bound(_)) = arguments.positional.last()? else {
            return Some(Value::bound(resolve("click.option"), arguments.clone()));
        };
        let words = || arguments.positional.iter().filter_map(Value::known_text);
        let own_name = words().rfind(|word| !word.starts_with('-'));
        let longest = || words().filter_map(|word| word.split('/').next()).max_by_key(|word| word.len());
        let name = parameter_for(own_name.or_else(longest)?);
        let is_switch = arguments.is_set("is_flag")
            || arguments.positional.iter().any(|word| word.string().contains("/-"));
        let default = match self.value_from_environment(arguments).or(arguments.keyword("default").cloned()) {
            Some(default) => default,
            None if is_switch => Value::Bool(false),
            None if arguments.keyword("nargs").and_then(Value::integer) == Some(-1) => Value::list([]),
            None => Value::Unknown,
        };
        let mut named = spellings(arguments, &name);
        named.push((name.into(), default));
        Some(Value::bound(function.clone(), Arguments::named(named)))
    }

    /// Calls the group's own function with the words before the command, and the command with those after it.
    pub(super) fn run_group(&mut self, own: Option<&Value>) -> Value {
        let words = self.argv.get(1..).unwrap_or_default();
        let (callbacks, commands): (Vec<_>, Vec<_>) =
            self.commands.iter().cloned().partition(|(name, _)| name.is_empty());
        let own = own.or(callbacks.first().map(|(_, callback)| callback));
        // In `db reset`, a group's name comes before its command's.
        let chosen = words
            .iter()
            .enumerate()
            .find_map(|(at, word)| Some((&commands.iter().find(|(name, _)| name == word)?.1, at)));
        let (context, shared) = (self.new_instance(Vec::new()), Value::dict([]));
        self.bind_in(context, &"obj".into(), shared);
        let context = [(CONTEXT.into(), Value::Object(context))];
        if let Some(own) = own {
            self.run_command(own, &context, &words[..chosen.as_ref().map_or(words.len(), |(_, at)| *at)]);
        }
        match (chosen, &commands[..]) {
            (Some((command, at)), _) => self.run_command(command, &context, &words[at + 1..]),
            (None, [(_, only)]) if own.is_none() => self.run_command(only, &context, words),
            _ => Value::Unknown,
        }
    }

    /// Calls `target` with `words`. If it is a class, a module or a dictionary, the first operand chooses from it.
    pub(super) fn run_command(
        &mut self,
        target: &Value,
        defaults: &[(Name, Value)],
        words: &[String],
    ) -> Value {
        let Some(definition) = definition_of(target) else {
            return self.run_member(target, defaults, words).unwrap_or_default();
        };
        let declared = self.declared_by(target);
        let CommandLine { options: mut named, operands } = CommandLine::parse(words, &declared);
        let mut operands = operands.into_iter().map(|word| literal(word));
        for name in definition.parameters.iter().map(|parameter| &parameter.name) {
            let is_option =
                declared.iter().any(|(key, of)| key.starts_with('-') && of.known_text() == Some(name));
            if is_option || matches!(&**name, "self" | "cls" | CONTEXT) || look_up(&named, name).is_some() {
                continue;
            }
            let takes_rest = matches!(look_up(&declared, name), Some(Value::List(_))) && operands.len() > 0;
            let given = if takes_rest { Some(Value::list(operands.by_ref())) } else { operands.next() };
            named.extend(given.map(|value| (name.clone(), value)));
        }
        named.extend_from_slice(defaults);
        // An option that we cannot place may have replaced any default.
        if named
            .iter()
            .any(|(name, _)| **name != *CONTEXT && definition.parameters.iter().all(|own| own.name != *name))
        {
            let open = declared.iter().filter(|(_, default)| !matches!(default, Value::Bool(_)));
            named.extend(open.map(|(name, _)| (name.clone(), Value::Unknown)));
        }
        self.call_value(target, &Arguments::named(named))
    }

    /// fire gives a class the options that its constructor takes.
    fn run_member(&mut self, target: &Value, defaults: &[(Name, Value)], words: &[String]) -> Option<Value> {
        let CommandLine { options, operands } = CommandLine::parse(words, &Declared::new());
        let owner = match target {
            Value::Object(class) if self.scope_at(*class).kind == Kind::Class => {
                self.call_value(target, &Arguments::named(options))
            }
            other => other.clone(),
        };
        let at = words.iter().position(|word| operands.first() == Some(&word))?;
        let member = self.attribute(&owner, &parameter_for(&words[at]));
        definition_of(&member).map(|_| self.run_command(&member, defaults, &words[at + 1..]))
    }

    /// click declares a command's parameters in its decorators, and typer in their defaults or their types.
    fn declared_by(&mut self, command: &Value) -> Declared {
        match command {
            Value::Bound(bound) => [bound.1.named.clone(), self.declared_by(&bound.0)].concat(),
            Value::Function(function) => self.in_scope(function.scope, |python| {
                let mut declared = Declared::new();
                for parameter in &function.definition.parameters {
                    python.typer_option = Arguments::default();
                    let default = parameter.default.as_ref().map(|default| python.evaluate(default));
                    parameter.annotation.iter().for_each(|annotation| drop(python.evaluate(annotation)));
                    declared.extend(default.map(|default| (parameter.name.clone(), default)));
                    declared.extend(spellings(&python.typer_option, &parameter.name));
                }
                declared
            }),
            _ => Declared::new(),
        }
    }
}

/// The options that a declaration gives to `parameter`. In `--rm/--keep`, the second switches it off.
fn spellings(declaration: &Arguments, parameter: &str) -> Declared {
    let words =
        declaration.positional.iter().filter_map(Value::known_text).filter(|word| word.starts_with('-'));
    let meanings = [parameter.to_owned(), format!("no_{parameter}")];
    let pairs = words.flat_map(|word| word.split('/').map(str::trim).zip(&meanings));
    pairs.map(|(word, meaning)| (word.into(), Value::text(meaning))).collect()
}

fn definition_of(value: &Value) -> Option<std::rc::Rc<super::syntax::Function>> {
    match value {
        Value::Function(function) => Some(function.definition.clone()),
        Value::Bound(bound) => definition_of(&bound.0),
        _ => None,
    }
}
