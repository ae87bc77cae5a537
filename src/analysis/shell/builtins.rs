//! The builtins that change the shell itself. Those that only print are programs like any other.

use std::rc::Rc;

use super::state::{Function, Outcome, State, Trap};
use super::syntax::Part;
use super::{Dialect, Shell, fish};
use crate::analysis::engine::{Interpreter, Jump, Process, Scoped, Values, cost};
use crate::analysis::programs::{self, Options};
use crate::model::strings;
use crate::model::text::{self, Mark, PartlyKnown};

/// Where csh's `breaksw` goes. No label can have this name.
pub(super) const END_OF_SWITCH: &str = "end of switch";

/// Commands that are functions of the user's shell, and set variables in it.
const SET_VARIABLES: &str = "module ml conda mamba micromamba spack use workon";

impl Shell<'_, '_> {
    /// Runs a builtin, or else a program. Functions are not looked up.
    pub(super) fn builtin(&mut self, argv: &[String], mut state: State) -> Outcome {
        let Some((name, arguments)) = argv.split_first() else { return Outcome::ok(state) };
        let number = arguments.first().and_then(|number| number.parse::<u32>().ok());
        match name.as_str() {
            ":" | "true" | "shopt" | "ulimit" | "umask" | "disown" => Outcome::ok(state),
            "wait" => {
                self.analysis.wait_for_children();
                Outcome::ok(state)
            }
            "false" => Outcome::of(state, Some(false)),
            "chdir" if self.dialect != Dialect::Bash => self.change_directory("cd", arguments, state),
            "goto" if self.dialect == Dialect::Csh => self.jump(Jump::Goto(arguments.concat().into()), state),
            "setopt" | "unsetopt" | "emulate" => set_options(name, arguments, state),
            "breaksw" if self.dialect == Dialect::Csh => self.jump(Jump::Goto(END_OF_SWITCH.into()), state),
            "onintr" if self.dialect == Dialect::Csh => {
                self.jump(Jump::Goto(arguments.concat().into()), state.clone());
                Outcome::ok(state)
            }
            _ if self.dialect == Dialect::Fish && strings::is_among(fish::BUILTINS, name) => {
                self.fish_builtin(name, arguments, state)
            }
            "integer" | "float" if self.dialect == Dialect::Zsh => {
                self.builtin(&[&["typeset".to_owned()], arguments].concat(), state)
            }
            "echo" if self.dialect == Dialect::Zsh && arguments.iter().any(|word| word.contains('\\')) => {
                let argv = [&["echo".to_owned(), "-e".to_owned()], arguments].concat();
                Outcome { fail: None, ..self.program(&argv, state) }
            }
            "print" if self.dialect == Dialect::Zsh => {
                let options = Options::leading("-u= -f= -C=", arguments);
                let line = options.rest.join(if options.has("-l -N") { "\n" } else { " " });
                self.print(&mut state, &Values::only(line + if options.has("-n") { "" } else { "\n" }));
                Outcome::ok(state)
            }
            "cd" | "pushd" | "popd" => self.change_directory(name, arguments, state),
            "pwd" if arguments.iter().all(|option| option != "-P") => {
                let paths = state
                    .process
                    .sure_directories()
                    .map(|directory| directory.path.as_str().to_owned() + "\n");
                let paths = paths.collect();
                self.print(&mut state, &paths);
                Outcome::ok(state)
            }
            "[" => self.test(arguments.split_last().map_or(&[], |(_, inside)| inside), state),
            "test" => self.test(arguments, state),
            "break" => self.jump(Jump::Break(number.unwrap_or(1)), state),
            "continue" => self.jump(Jump::Continue(number.unwrap_or(1)), state),
            "return" => self.jump(Jump::Return(number.map(|status| status == 0)), state),
            "exit" => self.jump(Jump::Exit, state),
            "eval" => {
                state.process.has_unseen_variables |= arguments.iter().any(|word| word.holds(Mark::Unknown));
                self.announced(argv, |shell| shell.code(&arguments.join(" "), state))
            }
            "source" if self.dialect == Dialect::Fish && arguments.iter().all(|word| word == "-") => {
                self.announced(argv, |shell| shell.source(&["/dev/stdin".to_owned()], state))
            }
            "source" | "." => self.announced(argv, |shell| shell.source(arguments, state)),
            "command" | "builtin" | "exec" | "noglob" | "nocorrect" => self.prefixed(argv, state),
            "set" if arguments.is_empty() => Outcome { fail: None, ..self.program(argv, state) },
            "set" => set(arguments, state),
            "shift" => match arguments {
                [list] if self.dialect.has_lists() && strings::is_name(list) => {
                    self.shift(if list == "argv" { "@" } else { list }, Some(1), state)
                }
                _ => self.shift("@", arguments.first().map_or(Some(1), |_| number), state),
            },
            "read" => {
                // A pipe of tokens, read with `-u`, is a common way to keep to so many processes.
                if arguments.iter().any(|word| word.starts_with("-u")) {
                    self.analysis.wait_for_children();
                }
                self.read(arguments, state)
            }
            "mapfile" | "readarray" => self.mapfile(arguments, state),
            "alias" => match arguments {
                [name, code] if self.dialect == Dialect::Fish => {
                    self.alias(&[format!("{name}={code}")], state)
                }
                _ => self.alias(arguments, state),
            },
            "unset" | "unsetenv" => unset(arguments, state),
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
            "echo" | "printf" => match arguments {
                [option, variable, rest @ ..] if name == "printf" && option == "-v" => {
                    let printed = programs::printf(self.analysis, rest);
                    self.bind(variable, Values::only(printed), &mut state);
                    Outcome::ok(state)
                }
                _ => Outcome { fail: None, ..self.program(argv, state) },
            },
            _ => {
                state.process.has_unseen_variables |=
                    strings::is_among(SET_VARIABLES, name) && !arguments.is_empty();
                self.program(argv, state)
            }
        }
    }

    fn jump(&mut self, jump: Jump, state: State) -> Outcome {
        let in_loop = self.analysis.is_in_loop();
        if matches!(jump, Jump::Break(_) | Jump::Continue(_)) && !in_loop {
            return Outcome::ok(state);
        }
        self.analysis.spend(cost::STATEMENT);
        self.jumps.push((jump, state));
        Outcome::default()
    }

    fn announced(&mut self, argv: &[String], body: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.nested(|shell| {
            programs::announce(shell.analysis, argv, &Process::default());
            body(shell)
        })
    }

    fn prefixed(&mut self, argv: &[String], state: State) -> Outcome {
        let options = Options::leading("-a=", &argv[1..]);
        if options.has("-v -V") {
            let lookup = [&["which".to_owned()], options.rest].concat();
            return self.program(&lookup, state);
        }
        let outcome = self.announced(argv, |shell| shell.builtin(options.rest, state));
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
        state.process.has_unseen_variables |= script.text.begins_opaque();
        let mut outer = vec![("BASH_SOURCE", state.process.variables.get("BASH_SOURCE").cloned())];
        state.variables().set("BASH_SOURCE", path.clone());
        if self.dialect == Dialect::Zsh {
            outer.push(("0", state.process.variables.get("0").cloned()));
            state.variables().set("0", path.clone());
        }
        if !arguments.is_empty() {
            outer.push(("@", state.process.variables.get("@").cloned()));
            state.variables().set_array("@", arguments.into());
        }
        let followed = self.in_script(&script, |shell| {
            Some(shell.returning(state.clone(), |shell, state| shell.whole_script(&script.text, state)))
        });
        let mut outcome = followed.unwrap_or_else(|| Outcome::either(state));
        for state in outcome.states() {
            outer.iter().for_each(|(name, earlier)| state.variables().restore(name, earlier.clone()));
        }
        outcome
    }

    fn shift(&mut self, name: &str, count: Option<u32>, mut state: State) -> Outcome {
        let shifted = |array: Rc<[String]>| -> Rc<[String]> {
            let uncounted = array.first().is_some_and(|first| first.has_wildcard());
            match count {
                Some(count) if !uncounted => array.get(count as usize..).map_or(Rc::clone(&array), Rc::from),
                _ => array,
            }
        };
        let arrays = self.analysis.arrays(&state.process.variables, name);
        self.analysis.spend(arrays.iter().map(|array| array.len() * 2).sum());
        let status = match &arrays[..] {
            [only] if only.iter().all(|word| text::count(word) == Some(1)) => {
                count.map(|count| count as usize <= only.len())
            }
            _ => None,
        };
        state.variables().set_values(name, arrays.map(|array| Some(shifted(array))));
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
            let source = match self.dialect {
                Dialect::Bash | Dialect::Zsh => format!("{{ {code} \"$@\"\n}}"),
                Dialect::Csh => format!("if (1) then\n{}\nendif", with_csh_arguments(&code)),
                Dialect::Fish => format!("begin; {code} $argv\nend"),
            };
            if let Some(function) = Function::parse(self.analysis, &source, self.dialect) {
                defined.functions.define(name, Some(function));
            }
            state = self.join(state, defined);
        }
        Outcome::ok(state)
    }
}

/// A csh alias's text, with variables where it takes its arguments from the history.
fn with_csh_arguments(code: &str) -> String {
    const WORDS: [(&str, &str); 6] = [
        ("!:*", "$argv"),
        ("!*", "$argv"),
        ("!^", "$1"),
        ("!:$", "$argv[$#argv]"),
        ("!$", "$argv[$#argv]"),
        ("!:", "$"),
    ];
    let code = code.replace("\\!", "!");
    let replaced = WORDS.iter().fold(code.clone(), |code, (word, variable)| code.replace(word, variable));
    if replaced == code { code + " $argv" } else { replaced }
}

fn set(arguments: &[String], mut state: State) -> Outcome {
    let mut rest = arguments;
    while let [flags, after @ ..] = rest
        && flags.starts_with(['-', '+'])
    {
        rest = after;
        if flags == "--" {
            state.variables().set_array("@", rest.into());
            return Outcome::ok(state);
        }
        let named = if flags.ends_with('o') { rest.split_off_first() } else { None };
        let names = |letter, name| flags.contains(letter) || named.is_some_and(|named| named == name);
        let on = flags.starts_with('-');
        state.errexit = if names('e', "errexit") { on } else { state.errexit };
        state.pipefail = if named.is_some_and(|named| named == "pipefail") { on } else { state.pipefail };
        state.nounset = if names('u', "nounset") { on } else { state.nounset };
        state.allexport = if names('a', "allexport") { on } else { state.allexport };
        state.noglob = if names('f', "noglob") { on } else { state.noglob };
    }
    if !rest.is_empty() {
        state.variables().set_array("@", rest.into());
    }
    Outcome::ok(state)
}

/// zsh's `setopt`, `unsetopt` and `emulate`.
fn set_options(builtin: &str, arguments: &[String], mut state: State) -> Outcome {
    for name in arguments.iter().map(|name| name.replace('_', "").to_lowercase()) {
        let (is_negated, name) = name.strip_prefix("no").map_or((false, &*name), |name| (true, name));
        let on = (builtin != "unsetopt") != is_negated;
        match name {
            "errexit" => state.errexit = on,
            "unset" => state.nounset = !on,
            "extendedglob" => state.extended_glob = on,
            "glob" => state.noglob = !on,
            "shwordsplit" | "sh" | "bash" | "ksh" => state.splits = on,
            _ => {}
        }
    }
    Outcome::ok(state)
}

fn trap(arguments: &[String], mut state: State) -> Outcome {
    if let [code, signals @ ..] = Options::leading("", arguments).rest
        && !signals.is_empty()
    {
        let is_exit = |signal: &String| strings::is_among("EXIT exit 0", signal);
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
            true => state.functions.define(name, None),
            false => state.variables().unset(name),
        }
    }
    Outcome::ok(state)
}
