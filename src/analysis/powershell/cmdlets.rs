//! Cmdlets and .NET methods, from the rows of `catalogue/cmdlets/`, whose first file explains the notation.

use super::binding::{Bound, Declared, Given};
use super::operators::{self, truth};
use super::syntax::Form;
use super::variables::STRICT;
use super::{List, Outcome, PowerShell, State, Values, as_text, lines, one};
use crate::analysis::engine::{Interpreter, OneOf, Scoped, Script, directories};
use crate::analysis::programs::{self, directory_of, name_of};
use crate::host::machine::Entry;
use crate::model::effect::{Change, Directory};
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings};

/// The parameters that every cmdlet has.
const COMMON: &str = "ErrorAction|EA= WarningAction|WA= InformationAction= ProgressAction= ErrorVariable|EV= \
    OutVariable|OV= Verbose Debug WhatIf Confirm";
/// The parameters whose values are paths.
const PATHS: [&str; 4] = ["Path", "LiteralPath", "Destination", "OutFile"];
/// The variable that holds what `Push-Location` has left, latest first.
const STACK: &str = "global:location stack";

pub struct Cmdlet {
    names: &'static str,
    programs: &'static str,
    parameters: &'static str,
    positional: &'static str,
    input: &'static str,
    acts: &'static [&'static str],
    does: Does,
}

/// What a cmdlet does besides the command in its `acts`, or in place of one.
#[derive(Clone, Copy, PartialEq)]
enum Does {
    Act,
    Print,
    Make,
    Pick,
    Search,
    List,
    Locate,
    Join,
    Split,
    Pass,
    Select,
    Where,
    Each,
    Enter,
    Push,
    Pop,
    Here,
    Evaluate,
    Import,
    Strict,
    Invoke,
    Start,
    Set,
}

include!(concat!(env!("OUT_DIR"), "/cmdlets.rs"));

impl Cmdlet {
    /// A name such as `rm` is an alias on Windows and a program here. It counts as the alias where it is used like one.
    pub fn called(name: &str, given: &[Given], is_piped: bool) -> Option<&'static Self> {
        let name = name.rsplit('\\').next().unwrap_or(name);
        let is_among = |names: &str| names.split(' ').any(|own| own.eq_ignore_ascii_case(name));
        let is_telling = |given: &Given| match &given.form {
            Form::Parameter { name, .. } => name.len() > 1,
            form => *form == Form::List,
        };
        let is_used_so = |cmdlet: &Self| {
            let bound = cmdlet.bind(given);
            let takes_input = is_piped && cmdlet.input == "Path" && bound.get("Path").is_none();
            let has_options = bound.all_items().iter().any(|item| item.starts_with("--"));
            !bound.has_stranger && !has_options && (takes_input || given.iter().any(is_telling))
        };
        CMDLETS
            .iter()
            .find(|cmdlet| is_among(cmdlet.names) || (is_among(cmdlet.programs) && is_used_so(cmdlet)))
    }

    fn bind(&self, given: &[Given]) -> Bound<'static> {
        let declared = Vec::from_iter(
            self.parameters.split_whitespace().chain(COMMON.split_whitespace()).map(Declared::of),
        );
        Bound::of(&declared, &Vec::from_iter(self.positional.split_whitespace()), given)
    }

    /// The words of the first line of `acts` whose conditions hold.
    fn command(&self, bound: &Bound<'_>) -> Option<List> {
        let holds = |condition: &str| match condition.split_once('=') {
            Some((name, value)) => bound.items(name).concat().to_lowercase().starts_with(value),
            None => bound.has(condition),
        };
        let mut lines = self.acts.iter().map(|line| line.split_once(" => ").unwrap_or(("", line)));
        let (_, line) = lines.find(|(conditions, _)| conditions.split_whitespace().all(holds))?;
        let filled = |word: &str| match word
            .split_once('{')
            .and_then(|(start, rest)| Some((start, rest.split_once('}')?)))
        {
            Some((start, (name, end))) => {
                bound.items(name).iter().map(|item| format!("{start}{item}{end}")).collect()
            }
            None => vec![word.to_owned()],
        };
        Some(line.split_whitespace().flat_map(filled).collect())
    }
}

impl PowerShell<'_, '_> {
    pub(super) fn cmdlet(
        &mut self,
        cmdlet: &Cmdlet,
        given: &[Given],
        input: Option<&Values>,
        state: State,
    ) -> Outcome {
        let inputs = input.map_or(vec![None], |values| values.iter().map(Some).collect());
        self.each(inputs, state, |shell, input, state| {
            shell.nested(|shell| {
                let name = cmdlet.names.split(' ').next().unwrap_or_default().to_owned();
                shell.announce(
                    &Vec::from_iter([name].into_iter().chain(given.iter().flat_map(Given::words))),
                    &state,
                );
                let mut bound = cmdlet.bind(given);
                shell.expand_paths(&mut bound, &state);
                if let Some(items) = input
                    && bound.get(cmdlet.input).is_none()
                {
                    bound.set(cmdlet.input, items.clone());
                }
                name_within_path(cmdlet, &mut bound);
                let preference = shell.variable("erroractionpreference", &state).certain();
                let stops =
                    bound.get("ErrorAction").unwrap_or(&preference).concat().eq_ignore_ascii_case("stop");
                let rehearses = match bound.get("WhatIf") {
                    None if cmdlet.does == Does::Pick => {
                        truth(&shell.variable("whatifpreference", &state).certain()) == Some(true)
                    }
                    _ => bound.has("WhatIf"),
                };
                let mut outcome = match rehearses {
                    true => Outcome::ok(state),
                    false => shell.carry_out_cmdlet(cmdlet, bound, state),
                };
                outcome.fail.take_if(|_| stops);
                outcome
            })
        })
    }

    /// Cmdlets expand `~` and wildcards themselves, in quotes too, and take either kind of slash.
    fn expand_paths(&mut self, bound: &mut Bound<'_>, state: &State) {
        for name in PATHS {
            let Some(items) = bound.get(name) else { continue };
            let expanded = |item: &String| {
                let path = self.analysis.expand_tilde(&state.process.variables, &item.replace('\\', "/"));
                if name == "Path" { text::activate(&path).into_owned() } else { path }
            };
            let mut paths: List = items.iter().map(expanded).collect();
            // An operand such as `Env:PATH` is on a drive that holds no files.
            paths.retain(|path| {
                !path.split_once(':').is_some_and(|(drive, _)| {
                    strings::is_among("env variable function alias", &drive.to_lowercase())
                })
            });
            bound.set(if name == "LiteralPath" { "Path" } else { name }, paths);
        }
    }

    fn carry_out_cmdlet(&mut self, cmdlet: &Cmdlet, mut bound: Bound<'static>, mut state: State) -> Outcome {
        let (paths, objects) =
            (bound.items("Path").to_vec(), [bound.items("InputObject"), &bound.rest].concat());
        let printed = match cmdlet.does {
            Does::List => {
                let starts = if bound.get("Path").is_none() { vec![".".to_owned()] } else { paths };
                let found = self.list(&starts, &bound, &state);
                if bound.has("Name") { operators::member(&found, "name") } else { found }
            }
            Does::Pick if bound.has("Filter") || bound.has("Include") => {
                let picked = self.list(&paths, &bound, &state);
                bound.set("Path", picked);
                return self.act(cmdlet, &bound, state);
            }
            // Of what is piped in, it opens the files and searches the texts. Files have their full paths.
            Does::Search => {
                let files = objects.iter().filter(|item| item.starts_with('/') && !item.contains(' '));
                files.chain(&paths).for_each(|file| self.analysis.read(&state.process, file));
                operators::unknown()
            }
            Does::Locate => paths.iter().map(|path| state.process.absolute(path)).collect(),
            Does::Join => {
                let rest = [bound.items("ChildPath"), &bound.rest].concat();
                paths.iter().map(|first| operators::joined(first, &rest)).collect()
            }
            Does::Split => paths
                .iter()
                .map(|path| if bound.has("Leaf") { name_of(path) } else { directory_of(path) })
                .collect(),
            Does::Pass => objects,
            Does::Select => {
                // A calculated property is worked out for each object.
                if !self.blocks_in(&bound.items("Property").to_vec()).is_empty() {
                    bound.set("Process", bound.items("Property").to_vec());
                    self.printed_by(&mut state, |shell, state| shell.for_each_object(&bound, state));
                }
                let is_cut = ["First", "Last", "Skip", "Index"].iter().any(|name| bound.has(name));
                let kept = objects
                    .iter()
                    .map(|item| if is_cut { text::sifted(item) } else { item.clone() })
                    .collect();
                bound
                    .items("ExpandProperty")
                    .iter()
                    .fold(kept, |items, name| operators::member(&items, &name.to_lowercase()))
            }
            Does::Where => return self.filter(&bound, state),
            Does::Each => return self.for_each_object(&bound, state),
            Does::Enter | Does::Push | Does::Pop => {
                return self.change_directory(cmdlet.does, paths.first(), state);
            }
            Does::Here => {
                let here = self.variable("pwd", &state);
                return self.print(&here, state);
            }
            Does::Evaluate => {
                let code = bound.items("Command").join("\n");
                let script = self.analysis.with_long_files(&code).unwrap_or_else(|| Script::given(&code));
                return self.run_script(&script, &[], None, state);
            }
            Does::Import => {
                match paths.first().filter(|file| file.ends_with(".psm1") || file.ends_with(".ps1")) {
                    Some(file) => return self.script_file(file, true, &[], None, state),
                    None => Vec::new(),
                }
            }
            Does::Strict => {
                if !bound.has("Off") {
                    self.assign(STRICT, one(operators::TRUE), &mut state);
                }
                Vec::new()
            }
            Does::Invoke => return self.invoke_blocks(&bound, state),
            Does::Start => {
                let line = bound.items("ArgumentList").join(" ").replace('\'', "\\'");
                let arguments = [Given::of(shlex::split(&line).unwrap_or_else(operators::unknown))];
                let (start, mut apart) = (self.analysis.bookmark(), state.clone());
                apart.process = apart
                    .process
                    .in_directory(bound.items("WorkingDirectory").first().map_or(".", String::as_str));
                self.program(&bound.items("FilePath").concat(), &arguments, None, apart);
                for log in
                    [bound.items("RedirectStandardOutput"), bound.items("RedirectStandardError")].concat()
                {
                    self.analysis.write(&state.process, &log, Change::unknown());
                }
                if !bound.has("Wait") {
                    self.analysis.leave_running(&start);
                }
                Vec::new()
            }
            Does::Set => {
                self.assign(
                    &bound.items("Name").concat().to_lowercase(),
                    OneOf::only(bound.items("Value").to_vec()),
                    &mut state,
                );
                Vec::new()
            }
            Does::Act | Does::Print | Does::Make | Does::Pick => return self.act(cmdlet, &bound, state),
        };
        self.print(&OneOf::only(printed), state)
    }

    /// Does what the row's command does. The parameter `Value` is that command's standard input.
    fn act(&mut self, cmdlet: &Cmdlet, bound: &Bound<'_>, state: State) -> Outcome {
        let Some(argv) = cmdlet.command(bound) else { return Outcome::ok(state) };
        bound.items("Path").iter().for_each(|path| self.analysis.glob(&state.process, path));
        let stdin = bound.get("Value").map(|items| as_text(items));
        let mut process = state.process.with_stdin(stdin.as_deref());
        process.captured |= cmdlet.does != Does::Print;
        let printed = programs::imitate(self.analysis, &argv, &process);
        match cmdlet.does {
            Does::Print => self.finish(&printed, state),
            Does::Make => {
                let made = OneOf::only(
                    bound.items("Path").iter().map(|path| state.process.absolute(path)).collect(),
                );
                self.print(&made, state)
            }
            _ => Outcome::either(state),
        }
    }

    /// What `Get-ChildItem` yields, as `find` would.
    fn list(&mut self, starts: &[String], bound: &Bound<'_>, state: &State) -> List {
        let depth = bound
            .items("Depth")
            .first()
            .map(|depth| depth.parse::<u32>().ok().map(|depth| depth.saturating_add(1)));
        let depth = depth.unwrap_or(if bound.has("Recurse") { None } else { Some(1) });
        let mut found = Vec::new();
        for start in starts {
            let mut start = state.process.absolute(start);
            let mut names = [bound.items("Filter"), bound.items("Include")].concat();
            if path::base_name(&start).holds_any([Mark::Star, Mark::Any]) {
                if names.is_empty() {
                    names.push(text::show(path::base_name(&start)));
                }
                start = path::parent(&start).to_owned();
            } else if self.analysis.entry_at(&state.process, &start) == Some(Entry::File) {
                found.push(start);
                continue;
            }
            let mut argv = vec!["find".to_owned(), "-H".to_owned(), start];
            let mut add = |words: &[&str]| argv.extend(words.iter().map(|word| (*word).to_owned()));
            depth.iter().for_each(|depth| add(&["-maxdepth", &depth.to_string()]));
            if bound.has("File") {
                add(&["-type", "f"]);
            }
            bound.items("Exclude").iter().for_each(|name| add(&["!", "-name", name]));
            for (at, name) in names.iter().enumerate() {
                add(&[if at == 0 { "(" } else { "-o" }, "-name", name]);
            }
            if !names.is_empty() {
                add(&[")"]);
            }
            found.extend(lines(&programs::imitate(self.analysis, &argv, &state.process)));
        }
        found
    }

    fn for_each_object(&mut self, bound: &Bound<'_>, state: State) -> Outcome {
        let items = match bound.get("InputObject") {
            Some(items) => OneOf::only(items.clone()),
            None => self.variable("input", &state),
        };
        let actions =
            [bound.items("Begin"), bound.items("Process"), &bound.rest, bound.items("End")].concat();
        let (blocks, outer) = (self.blocks_in(&actions), self.variable("_", &state));
        if blocks.is_empty() {
            return self.print(
                &items.map(|items| operators::member(&items, &actions.concat().to_lowercase())),
                state,
            );
        }
        let mut outcome = self.for_each("_", items, state, &mut |shell, state| {
            blocks.iter().fold(Outcome::ok(state), |outcome, block| {
                shell.settle(outcome).map(|state| shell.enter(block, &[], None, state)).unwrap_or_default()
            })
        });
        outcome.states().for_each(|state| self.assign("_", outer.clone(), state));
        outcome
    }

    fn filter(&mut self, bound: &Bound<'_>, state: State) -> Outcome {
        let (blocks, mut kept) = (self.blocks_in(&bound.all_items()), Vec::new());
        for item in bound.items("InputObject") {
            let mut inner = state.clone();
            self.assign("_", one(text::one_of(item)), &mut inner);
            let answers = blocks.first().map(|block| {
                self.printed_by(&mut inner, |shell, state| shell.enter(block, &[], None, state))
            });
            if answers.is_none_or(|answers| answers.iter().any(|answer| truth(answer) != Some(false))) {
                kept.push(text::sifted(item));
            }
        }
        self.print(&OneOf::only(kept), state)
    }

    /// `Invoke-Command` and jobs, here or on another host.
    fn invoke_blocks(&mut self, bound: &Bound<'_>, state: State) -> Outcome {
        let arguments =
            Vec::from_iter(bound.items("ArgumentList").iter().map(|item| Given::of(vec![item.clone()])));
        let blocks = self.blocks_in(&bound.all_items());
        if !bound.has("HostName") {
            return self
                .each(blocks, state.clone(), |shell, block, state| {
                    shell.call_block(&block, &arguments, None, state)
                })
                .ok
                .or(Some(state))
                .into();
        }
        for (host, block) in
            bound.items("HostName").iter().flat_map(|host| blocks.iter().map(move |block| (host, block)))
        {
            self.on_host(host, |shell, mut process| {
                // A remote block names the caller's variables with `$using:`.
                let own = state.process.variables.iter().filter(|(name, _)| name.starts_with('$'));
                own.for_each(|(name, variable)| process.variables.restore(name, Some(variable.clone())));
                shell.call_block(block, &arguments, None, State { process, ..state.clone() })
            });
        }
        self.print(&Values::default(), state)
    }

    fn change_directory(&mut self, how: Does, target: Option<&String>, mut state: State) -> Outcome {
        let mut stack = self.variable(STACK, &state).certain();
        let target = match (how, target) {
            (Does::Pop, _) if !stack.is_empty() => stack.remove(0),
            (_, Some(target)) if target == "-" => text::unknown(),
            (_, Some(target)) => target.clone(),
            (Does::Enter, None) => self.analysis.home(&state.process.variables),
            _ => ".".to_owned(),
        };
        if how == Does::Push {
            stack.insert(0, state.process.absolute("."));
        }
        self.assign(STACK, OneOf::only(stack), &mut state);
        let is_sure = how == Does::Pop
            || self.analysis.frame.on_disk
            || path::is_within(&state.process.absolute("."), &state.process.absolute(&target))
            || self.analysis.entry_at(&state.process, &target) == Some(Entry::Directory);
        let fail = (!is_sure).then(|| State { process: state.process.stranded(&target), ..state.clone() });
        state.process.directories = match path::is_anchored(&target) {
            true => [Directory::at(&target)].into(),
            false => directories(state.process.in_directory(&target).directories.iter().cloned()),
        };
        Outcome { ok: Some(state), fail }
    }
}

/// `New-Item -Name` counts from its path, and `Rename-Item -NewName` from the directory of that.
fn name_within_path(cmdlet: &Cmdlet, bound: &mut Bound<'_>) {
    let path = bound.items("Path").first().map_or(".", String::as_str);
    if let [name] = bound.items("NewName") {
        bound.set("NewName", vec![path::join(&directory_of(path), name)]);
    } else if let (Does::Make, [name]) = (cmdlet.does, bound.items("Name")) {
        bound.set("Path", vec![path::inside(path, name)]);
    }
}
