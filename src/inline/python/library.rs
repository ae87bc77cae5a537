//! The functions of Python's standard library that matter here.

use base64::Engine;

use super::Python;
use super::methods::joined;
use super::value::{Arguments, Value};
use crate::analysis::Items;
use crate::effect::{Change, Removing, Step, Times, Walk};
use crate::{path, programs, shell, text};

#[derive(Clone, Copy)]
enum Does {
    Remove(Removing),
    Copy,
    CopyTree,
    Archive,
    MakeDirectory,
    Touch,
    SetPermissions,
    Open,
    Read,
    Walk,
    Glob,
    Shell,
    Program,
    ChangeDirectory,
    Evaluate,
}

/// The functions that have an effect.
const EFFECTS: &[(&str, Does)] = &[
    ("shutil.rmtree send2trash.send2trash", Does::Remove(Removing::Tree)),
    ("os.remove os.unlink os.rmdir os.removedirs", Does::Remove(Removing::Files)),
    ("shutil.move os.rename os.replace os.renames", Does::Remove(Removing::Move)),
    ("shutil.copy shutil.copy2 shutil.copyfile", Does::Copy),
    ("shutil.copytree", Does::CopyTree),
    ("shutil.make_archive", Does::Archive),
    ("os.mkdir os.makedirs", Does::MakeDirectory),
    ("os.utime", Does::Touch),
    ("os.chmod os.chown os.truncate shutil.chown", Does::SetPermissions),
    ("open io.open codecs.open gzip.open", Does::Open),
    ("pandas.read_csv", Does::Read),
    ("os.walk os.fwalk", Does::Walk),
    ("glob.glob glob.iglob", Does::Glob),
    ("os.system os.popen subprocess.getoutput subprocess.getstatusoutput", Does::Shell),
    (
        "subprocess.run subprocess.call subprocess.check_call subprocess.check_output subprocess.Popen",
        Does::Program,
    ),
    ("os.execv os.execvp", Does::Program),
    ("os.chdir", Does::ChangeDirectory),
    ("exec eval", Does::Evaluate),
];

/// What a dotted name stands for.
pub(super) fn resolve<'t>(name: &str) -> Value<'t> {
    match name {
        "os.sep" | "os.path.sep" => Value::text("/"),
        "sys.executable" => Value::text("python"),
        _ if name.len() > 200 => Value::Unknown,
        _ => Value::Library(name.strip_prefix("builtins.").unwrap_or(name).into()),
    }
}

/// The short and full names that `from module import *` binds.
pub(super) fn members(module: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let known = EFFECTS.iter().flat_map(|(names, _)| names.split(' ')).chain([
        "pathlib.Path",
        "os.path",
        "os.environ",
    ]);
    known.filter_map(move |full| Some((full.strip_prefix(module)?.strip_prefix('.')?, full)))
}

impl<'t> Python<'_, '_, 't> {
    pub(super) fn call_library(&mut self, name: &str, arguments: &Arguments<'t>) -> Option<Value<'t>> {
        let Some(&(_, does)) = EFFECTS.iter().find(|(names, _)| text::is_among(names, name)) else {
            return self.path_function(name, arguments).or_else(|| self.plain_function(name, arguments));
        };
        self.step(name, arguments);
        self.act(does, arguments)
    }

    pub(super) fn step(&mut self, name: &str, arguments: &Arguments<'t>) {
        let shown = match arguments.positional.first() {
            Some(Value::Text(first) | Value::Path(first)) => format!("\"{}\"", text::excerpt(first, 200)),
            _ => "...".to_owned(),
        };
        self.analysis.frame.route = self.analysis.frame.route.then(Step::Named(format!("{name}({shown})")));
    }

    fn act(&mut self, does: Does, arguments: &Arguments<'t>) -> Option<Value<'t>> {
        let first = &arguments.string(0, "path src file name top pathname cmd command args base_name")?;
        let second = arguments.string(1, "dst mode");
        let (analysis, process) = (&mut *self.analysis, &self.process);
        match does {
            Does::Remove(how) => {
                analysis.delete(process, first, how);
                analysis.write(process, &second.filter(|_| how == Removing::Move)?, Change::unknown());
            }
            Does::Copy => {
                analysis.read(process, first);
                let content = analysis.output_of(process, first);
                analysis.write(process, &second?, Change::Content(content.into()));
            }
            Does::CopyTree => {
                analysis.walk(process, first, &Walk::reading(), true);
                analysis.write(process, &second?, Change::Directory);
            }
            Does::Archive => {
                let root = arguments.string(2, "root_dir").unwrap_or_else(|| ".".to_owned());
                analysis.walk(
                    process,
                    &joined(&root, &arguments.string(3, "base_dir").unwrap_or_default()),
                    &Walk::reading(),
                    true,
                );
            }
            Does::MakeDirectory => analysis.write(process, first, Change::Directory),
            Does::Touch => analysis.write(process, first, Change::Times),
            Does::SetPermissions => analysis.write(process, first, Change::Permissions),
            Does::Open if let Some(mode) = second.filter(|mode| mode.contains(['w', 'a', 'x', '+'])) => {
                // Not all that is written to it can be followed, so it starts as unknown unless it is code.
                let start = if first.ends_with(".json") || first.ends_with(".toml") {
                    text::unknown()
                } else {
                    String::new()
                };
                match mode.contains('w') {
                    true => analysis.write(process, first, Change::Content(start.into())),
                    false => analysis.append(process, first, &start),
                }
                return Some(Value::File(process.absolute(first).into()));
            }
            Does::Open | Does::Read => analysis.read(process, first),
            Does::Walk => {
                analysis.walk(process, first, &Walk::default(), true);
                let names = Value::list([Value::text(&text::STAR.to_string())]);
                let directory = Value::text(&path::inside(first, &text::ALL.to_string()));
                return Some(Value::list([Value::list([directory, names.clone(), names])]));
            }
            Does::Glob => {
                let pattern = joined(&arguments.string(usize::MAX, "root_dir").unwrap_or_default(), first);
                return Some(Value::list([Value::text(&self.glob(&pattern, arguments.is_set("recursive")))]));
            }
            Does::Shell => drop(shell::run(analysis, first, process, &[])),
            Does::Program => self.subprocess(arguments),
            Does::ChangeDirectory => self.process = process.in_directory(first),
            Does::Evaluate if text::is_known(first) => {
                super::run(analysis, first, process.clone(), self.argv)
            }
            Does::Evaluate => analysis.unreadable("Python that is built while it runs", first),
        }
        None
    }

    /// Records the listings that a pattern takes, and returns a path that stands for its matches.
    pub(super) fn glob(&mut self, pattern: &str, recursive: bool) -> String {
        let active = text::activate(&if recursive { pattern.to_owned() } else { pattern.replace("**", "*") })
            .into_owned();
        self.analysis.glob(&self.process, &active);
        active
    }

    fn subprocess(&mut self, arguments: &Arguments<'t>) {
        let directory = arguments.string(usize::MAX, "cwd").unwrap_or_else(|| ".".to_owned());
        let process = self
            .process
            .in_directory(&directory)
            .with_stdin(arguments.string(usize::MAX, "input").as_deref());
        let command = arguments
            .positional
            .iter()
            .find(|value| matches!(value, Value::List(_)))
            .or(arguments.get(0, "args"));
        let argv: Vec<_> = match command {
            Some(Value::List(words)) => words.iter().map(|word| word.alternatives()[0].string()).collect(),
            other => Vec::from_iter(other.map(Value::string)),
        };
        match argv.first() {
            Some(code) if arguments.is_set("shell") => shell::run(self.analysis, code, &process, &[]),
            _ => programs::run(self.analysis, &argv, &process),
        };
    }

    fn path_function(&mut self, name: &str, arguments: &Arguments<'t>) -> Option<Value<'t>> {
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
            "os.path.expandvars" => crate::analysis::substitute(&first?, |name| {
                self.analysis.exported(&self.process, name).unwrap_or_else(|| text::NAME.into())
            }),
            "tempfile.gettempdir" => "/tmp".to_owned(),
            "tempfile.mkdtemp" | "tempfile.TemporaryDirectory" | "tempfile.NamedTemporaryFile" => {
                path::inside(
                    &arguments.string(usize::MAX, "dir").unwrap_or_else(|| "/tmp".to_owned()),
                    &format!("tmp{}", text::FRESH),
                )
            }
            "os.listdir" => return Some(Value::list([Value::text(&text::STAR.to_string())])),
            "os.scandir" => {
                let entries = path::inside(first.as_deref().unwrap_or("."), &text::STAR.to_string());
                return Some(Value::list([Value::Path(entries.into())]));
            }
            _ => return None,
        };
        let is_object = name.starts_with("pathlib") || name.contains("Temporary");
        self.analysis
            .afford(path.len())
            .then(|| if is_object { Value::Path(path.into()) } else { Value::text(&path) })
    }

    fn plain_function(&mut self, name: &str, arguments: &Arguments<'t>) -> Option<Value<'t>> {
        let first = arguments.positional.first();
        Some(match name {
            "str" => Value::text(&first?.string()),
            "int" | "float" => Value::Number(first?.string().parse().ok()?),
            "list" | "sorted" | "tuple" | "set" | "reversed" | "iter" | "tqdm.tqdm" => {
                first.cloned().unwrap_or(Value::list([]))
            }
            "enumerate" => {
                let numbered = first?.items().into_iter().zip(0u32..);
                Value::list(numbered.map(|(item, index)| Value::list([Value::Number(index.into()), item])))
            }
            "range" => range(&arguments.positional)?,
            "itertools.product" => {
                let sizes = arguments
                    .positional
                    .iter()
                    .map(|list| list.items().iter().map(Value::count).sum::<Option<u64>>());
                let count =
                    sizes.into_iter().try_fold(1u64, |product, size| Some(product.saturating_mul(size?)))?;
                Value::list([Value::text(&text::labelled(text::MANY, &count.to_string()))])
            }
            "map" => {
                let results = arguments.positional.get(1)?.items().into_iter().map(|item| {
                    self.nested(|python| {
                        python.analysis.begin_round(Times::of(item.count()), Items::Different);
                        python.call(
                            first.unwrap_or(&Value::Unknown),
                            &Arguments { positional: vec![item], named: Vec::new() },
                        )
                    })
                });
                Value::list(results)
            }
            "__import__" | "importlib.import_module" => resolve(&first?.string()),
            "getattr" if let Value::Library(module) = first? => {
                resolve(&format!("{module}.{}", arguments.string(1, "")?))
            }
            "os.getenv" | "os.environ.get" => {
                self.environment(&first?.string()).or_else(|| arguments.get(1, "default").cloned())?
            }
            "getpass.getuser" | "os.getlogin" => self.environment("USER")?,
            "shlex.split" => {
                Value::list(shlex::split(&first?.string())?.iter().map(|word| Value::text(word)))
            }
            "shlex.quote" => Value::text(&text::quote(&first?.string())),
            "textwrap.dedent" => Value::text(
                &first?.string().lines().flat_map(|line| [line.trim_start(), "\n"]).collect::<String>(),
            ),
            "base64.b64decode" => {
                let bytes = base64::engine::general_purpose::STANDARD.decode(first?.string()).ok()?;
                Value::text(&text::from_outside(&String::from_utf8(bytes).ok()?))
            }
            "time.sleep" => {
                self.analysis.sleep(programs::seconds(&first?.string()));
                Value::None
            }
            "sys.exit" | "exit" | "quit" => {
                self.exits += 1;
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
    Some(Value::list(
        numbers
            .into_iter()
            .flatten()
            .map(|number| number.parse().map_or_else(|_| Value::text(&number), Value::Number)),
    ))
}
