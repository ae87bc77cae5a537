//! A `main` that typer, click, fire, absl or Hydra calls, with what the command line gives it.

use super::Python;
use super::command_line::{CommandLine, literal, look_up};
use super::commands::{CALLBACK, GROUP, REGISTER, RUN};
use super::imports::LOADED;
use super::library::resolve;
use super::value::{Arguments, Value};
use crate::analysis::engine::Scoped;
use crate::model::strings;

/// Calls its first argument with Hydra's configuration.
const CONFIGURED: &str = "hydra.main()";
/// With these, Hydra only prints.
const HYDRA_SHOWS: &str = "--cfg -c --info -i --hydra-help -h";

impl Python<'_, '_> {
    pub(super) fn entry_point(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let first = arguments.positional.first();
        let function =
            first.filter(|first| matches!(first, Value::Function(_) | Value::Bound(_) | Value::Object(_)));
        let with =
            |callee, function: &Value| Value::bound(resolve(callee), Arguments::of([function.clone()]));
        let is_given = |options| self.argv.iter().any(|word| strings::is_among(options, word));
        Some(match (name, function) {
            (RUN | GROUP | CONFIGURED | "fire.Fire" | "absl.app.run", _) if is_given("--help") => {
                Value::Unknown
            }
            (CONFIGURED, _) if is_given(HYDRA_SHOWS) => Value::Unknown,
            (RUN | "fire.Fire", Some(function)) => {
                self.run_command(function, &arguments.named, self.argv.get(1..)?)
            }
            ("fire.Fire", None) => {
                let commands = first.cloned().unwrap_or(Value::Object(self.visible_scopes().last()?));
                self.run_command(&commands, &[], self.argv.get(1..)?)
            }
            ("absl.app.run", Some(function)) => self.call_value(function, &Arguments::default()),
            ("hydra.main", None) => resolve(name),
            ("hydra.main", Some(function)) => with(CONFIGURED, function),
            (CONFIGURED, Some(function)) => {
                let overrides: Vec<_> =
                    self.argv.iter().skip(1).filter_map(|word| word.split_once('=')).collect();
                let configuration = self.configuration(&overrides);
                let run = |python: &mut Self| python.call_value(function, &Arguments::of([configuration]));
                let is_remote =
                    |&(key, launcher): &(&str, &str)| key == "hydra/launcher" && launcher.ends_with("slurm");
                if overrides.iter().any(is_remote) { self.in_job(run) } else { run(self) }
            }
            ("typer.Typer", _) => Value::bound(resolve(GROUP), Arguments::default()),
            ("typer.Argument" | "typer.Option", _) => {
                self.typer_option = arguments.clone();
                self.value_from_environment(arguments).or(arguments.get(0, "default").cloned())?
            }
            (GROUP, _) => self.run_group(function),
            ("click.group", Some(function)) => with(GROUP, function),
            ("click.group", None) => resolve(name),
            ("click.command" | REGISTER | CALLBACK, _) => self.register(name, arguments)?,
            ("click.option" | "click.argument", _) => self.click_parameter(arguments)?,
            _ if name.starts_with("absl.flags.DEFINE_") => self.define_flag(arguments)?,
            _ => return None,
        })
    }

    /// One of absl's flags, which the whole program shares.
    fn define_flag(&mut self, arguments: &Arguments) -> Option<Value> {
        let (name, default) = (arguments.string(0, "name")?, arguments.get(1, "default")?);
        let line = CommandLine::parse(self.argv, &vec![(name.as_str().into(), default.clone())]);
        let is_from_file = look_up(&line.options, "flagfile").is_some();
        let value = look_up(&line.options, &name).or((!is_from_file).then_some(default))?.clone();
        self.state.names.insert((LOADED, &format!("--{name}")), value.clone());
        Some(Value::dict([(Value::text("value"), value)]))
    }

    pub(super) fn flag(&mut self, name: &str) -> Value {
        self.memory.spoil();
        self.state.names.get((LOADED, &format!("--{name}"))).cloned().unwrap_or_default()
    }

    /// An object with the values that Hydra's `a.b=value` overrides give. Those from its files are unknown.
    fn configuration(&mut self, overrides: &[(&str, &str)]) -> Value {
        const MOST: usize = 64;
        let object = self.new_instance(Vec::new());
        for &(key, value) in overrides.iter().take(MOST) {
            let key = key.trim_start_matches('+');
            let (name, value) = match key.split_once('.') {
                Some((group, _)) if self.attribute_of(object, group).is_some() || key.len() > MOST => {
                    continue;
                }
                Some((group, _)) => {
                    let below = overrides.iter().filter_map(|&(key, value)| {
                        Some((key.trim_start_matches('+').strip_prefix(group)?.strip_prefix('.')?, value))
                    });
                    (group, self.configuration(&Vec::from_iter(below)))
                }
                None => (key, literal(value)),
            };
            self.bind_in(object, &name.into(), value);
        }
        Value::Object(object)
    }
}
