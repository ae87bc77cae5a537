//! The builtins that change the shell itself. Those that only print are programs like any other.

use std::rc::Rc;

use super::Shell;
use super::state::{Function, Jump, Outcome, State, Trap};
use super::syntax::Part;
use crate::analysis::programs::{self, Options};
use crate::model::text;

impl Shell<'_, '_> {
    /// Runs a builtin, or else a program. Functions are not looked up.
    pub(super) fn builtin(&mut self, argv: &[String], mut state: State) -> Outcome {
        let Some((name, arguments)) = argv.split_first() else { return Outcome::ok(state) };
        let number = arguments.first().and_then(|number| number.parse::<u32>().ok());
        match name.as_str() {
            ":" | "true" | "shopt" | "wait" | "ulimit" | "umask" | "disown" => Outcome::ok(state),
            "false" => Outcome::of(state, Some(false)),
            "cd" | "pushd" | "popd" => self.change_directory(name, arguments, state),
            "pwd" if arguments.iter().all(|option| option != "-P") => {
                let paths = state.process.sure_directories().map(|directory| directory.path.clone() + "\n");
                let paths: Vec<_> = paths.collect();
                self.print(&mut state, &paths);
                Outcome::ok(state)
            }
            "[" => self.test(arguments.split_last().map_or(&[], |(_, inside)| inside), state),
            "test" => self.test(arguments, state),
            "break" => self.jump(Jump::Break(number.unwrap_or(1)), state),
            "continue" => self.jump(Jump::Continue(number.unwrap_or(1)), state),
            "return" => self.jump(Jump::Return(number.map(|status| status == 0)), state),
            "exit" => self.jump(Jump::Exit, state),
            "eval" => self.via(argv, |shell| shell.code(&arguments.join(" "), state)),
            "source" | "." => self.via(argv, |shell| shell.source(arguments, state)),
            "command" | "builtin" | "exec" => self.prefixed(argv, state),
            "set" => set(arguments, state),
            "shift" => self.shift(arguments.first().map_or(Some(1), |_| number), state),
            "read" => self.read(arguments, state),
            "mapfile" | "readarray" => self.mapfile(arguments, state),
            "alias" => self.alias(arguments, state),
            "unset" => unset(arguments, state),
            "let" => {
                let last = arguments.iter().map(|expression| self.evaluate(expression, &mut state)).last();
                Outcome::of(state, last.flatten().map(|value| value != 0))
            }
            "trap" => trap(arguments, state),
            "getopts" => self.getopts(arguments, state),
            "export" | "local" | "declare" | "typeset" | "readonly" => {
                let words: Vec<_> = arguments.iter().map(|word| vec![Part::Quoted(word.clone())]).collect();
                self.declare(name, &words, state)
            }
            "printf"
                if let [option, name, rest @ ..] = arguments
                    && option == "-v" =>
            {
                let printed = programs::printf(self.analysis, rest);
                self.bind(name, vec![printed], &mut state);
                Outcome::ok(state)
            }
            "echo" | "printf" => Outcome { fail: None, ..self.program(argv, state) },
            _ => self.program(argv, state),
        }
    }

    fn jump(&mut self, jump: Jump, state: State) -> Outcome {
        let in_loop = self.analysis.is_in_loop();
        if matches!(jump, Jump::Break(_) | Jump::Continue(_)) && !in_loop {
            return Outcome::ok(state);
        }
        self.analysis.spend(state.process.variables.len() * 8);
        self.jumps.push((jump, state));
        Outcome::default()
    }

    fn via(&mut self, argv: &[String], body: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.nested(|shell| {
            programs::announce(shell.analysis, argv, &crate::analysis::engine::Process::default());
            body(shell)
        })
    }

    fn prefixed(&mut self, argv: &[String], state: State) -> Outcome {
        let options = Options::leading("-a=", &argv[1..]);
        if options.has("-v -V") {
            let lookup = [&["which".to_owned()], options.rest].concat();
            return self.program(&lookup, state);
        }
        let outcome = self.via(argv, |shell| shell.builtin(options.rest, state));
        if argv[0] != "exec" || options.rest.is_empty() {
            return outcome;
        }
        self.settle(outcome).map(|state| self.jump(Jump::Exit, state)).unwrap_or_default()
    }

    fn source(&mut self, arguments: &[String], mut state: State) -> Outcome {
        let Some((path, arguments)) = arguments.split_first() else { return Outcome::either(state) };
        self.analysis.read(&state.process, path);
        state.process.stdin = self.stdin.as_ref().map(|texts| texts.concat().into());
        let script = self.analysis.script(&state.process, path);
        if !self.analysis.enter_script(&script) {
            return Outcome::either(state);
        }
        let mut outer = vec![("BASH_SOURCE", state.process.variables.get("BASH_SOURCE").cloned())];
        state.variables().set("BASH_SOURCE", [path.clone()]);
        if !arguments.is_empty() {
            outer.push(("@", state.process.variables.get("@").cloned()));
            state.variables().set_arrays("@", [arguments.into()]);
        }
        let mut outcome = self.returning(state, |shell, state| shell.code(&script.text, state));
        self.analysis.leave_script();
        for state in outcome.states() {
            outer.iter().for_each(|(name, earlier)| state.variables().restore(name, earlier.clone()));
        }
        outcome
    }

    fn shift(&mut self, count: Option<u32>, mut state: State) -> Outcome {
        let shifted = |array: Rc<[String]>| -> Rc<[String]> {
            let uncounted = array.first().is_some_and(|first| first.contains(text::is_wildcard));
            match count {
                Some(count) if !uncounted => array.get(count as usize..).map_or(Rc::clone(&array), Rc::from),
                _ => array,
            }
        };
        let arrays = self.analysis.arrays(&state.process.variables, "@");
        self.analysis.spend(arrays.iter().map(|array| array.len() * 2).sum());
        let status = match &arrays[..] {
            [only] if only.iter().all(|word| text::count(word) == Some(1)) => {
                count.map(|count| count as usize <= only.len())
            }
            _ => None,
        };
        state.variables().set_arrays("@", arrays.into_iter().map(shifted));
        Outcome::of(state, status)
    }

    /// Whether aliases are on depends on the user's shell, so the name may mean either thing.
    fn alias(&mut self, arguments: &[String], mut state: State) -> Outcome {
        for (name, code) in arguments.iter().filter_map(|argument| argument.split_once('=')) {
            let code = if code.split(' ').next() == Some(name) {
                format!("command {code}")
            } else {
                code.to_owned()
            };
            let mut defined = state.clone();
            let source = format!("{{ {code} \"$@\"\n}}");
            if let Ok(body) = super::parser::function(&source) {
                let function = Function { body, source: source.into(), on_disk: self.analysis.frame.on_disk };
                defined.process.functions.define(name, Some(function));
            }
            state = self.merge(Some(state.clone()), Some(defined)).unwrap_or(state);
        }
        Outcome::ok(state)
    }
}

fn set(arguments: &[String], mut state: State) -> Outcome {
    let mut rest = arguments;
    while let [flags, after @ ..] = rest
        && flags.starts_with(['-', '+'])
    {
        rest = after;
        if flags == "--" {
            state.variables().set_arrays("@", [rest.into()]);
            return Outcome::ok(state);
        }
        let named = if flags.ends_with('o') { rest.split_off_first() } else { None };
        let names = |letter, name| flags.contains(letter) || named.is_some_and(|named| named == name);
        let on = flags.starts_with('-');
        state.errexit = if names('e', "errexit") { on } else { state.errexit };
        state.nounset = if names('u', "nounset") { on } else { state.nounset };
        state.allexport = if names('a', "allexport") { on } else { state.allexport };
        state.noglob = if names('f', "noglob") { on } else { state.noglob };
    }
    if !rest.is_empty() {
        state.variables().set_arrays("@", [rest.into()]);
    }
    Outcome::ok(state)
}

fn trap(arguments: &[String], mut state: State) -> Outcome {
    if let [code, signals @ ..] = Options::leading("", arguments).rest
        && !signals.is_empty()
    {
        let is_exit = |signal: &String| text::is_among("EXIT exit 0", signal);
        state.traps.retain(|trap| !(trap.only_on_exit && signals.iter().any(is_exit)));
        if code != "-" {
            state.traps.push(Trap { code: code.clone(), only_on_exit: signals.iter().all(is_exit) });
        }
    }
    Outcome::ok(state)
}

fn unset(arguments: &[String], mut state: State) -> Outcome {
    let options = Options::leading("", arguments);
    for name in options.rest {
        match options.has("-f") {
            true => state.process.functions.define(name, None),
            false => state.variables().unset(name),
        }
    }
    Outcome::ok(state)
}
