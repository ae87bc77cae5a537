//! The library functions that act on files or start processes.

use super::Python;
use super::methods::joined;
use super::value::{Arguments, Value};
use crate::analysis::{programs, shell};
use crate::model::effect::{Change, Permissions, Removing, Step, Walk};
use crate::model::table::rows;
use crate::model::{path, text};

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
    /// Writes the file that the argument at this index names.
    Save(usize),
    OpenArchive,
    AddTree,
    Walk,
    Glob,
    Shell,
    Program,
    /// Runs its arguments, from this index on, as a program's words.
    Words(usize),
    ChangeDirectory,
    /// Changes it for the body of a `with`.
    EnterDirectory,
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
    ("open io.open codecs.open gzip.open h5py.File", Does::Open),
    ("os.symlink os.link torch.save joblib.dump urllib.request.urlretrieve", Does::Save(1)),
    ("tarfile.open zipfile.ZipFile", Does::OpenArchive),
    ("tarfile.TarFile.add", Does::AddTree),
    ("pandas.read_csv", Does::Read),
    ("os.walk os.fwalk", Does::Walk),
    ("glob.glob glob.iglob", Does::Glob),
    ("os.system os.popen subprocess.getoutput subprocess.getstatusoutput", Does::Shell),
    ("asyncio.create_subprocess_shell", Does::Shell),
    (
        "subprocess.run subprocess.call subprocess.check_call subprocess.check_output subprocess.Popen",
        Does::Program,
    ),
    ("os.execv os.execvp", Does::Program),
    ("asyncio.create_subprocess_exec", Does::Words(0)),
    ("os.execl os.execlp", Does::Words(1)),
    ("os.chdir", Does::ChangeDirectory),
    ("contextlib.chdir", Does::EnterDirectory),
    ("exec eval", Does::Evaluate),
];

/// Methods that write the path in their first argument, whatever object or module has them.
pub(super) const SAVERS: [&str; 12] = [
    "to_csv",
    "to_parquet",
    "to_json",
    "to_pickle",
    "to_netcdf",
    "to_hdf",
    "save",
    "savez",
    "savetxt",
    "savefig",
    "save_pretrained",
    "extractall",
];

/// One of these names is a part of every function in [`EFFECTS`], or of a path's way to it.
const WAYS_OUT: [&str; 16] = [
    "os",
    "chdir",
    "shutil",
    "subprocess",
    "asyncio",
    "glob",
    "pathlib",
    "open",
    "exec",
    "eval",
    "read_csv",
    "h5py",
    "zipfile",
    "joblib",
    "send2trash",
    "urlretrieve",
];

/// Whether anything in `code` could count. If not, it need not be parsed.
pub(super) fn may_be_used_in(code: &str) -> bool {
    let mut names = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    names.any(|name| WAYS_OUT.contains(&name) || SAVERS.contains(&name))
}

/// What a dotted name stands for.
pub(super) fn resolve<'t>(name: &str) -> Value<'t> {
    match name {
        "os.sep" | "os.path.sep" => Value::text("/"),
        "sys.executable" => Value::text("python"),
        _ if name.len() > 200 => Value::Unknown,
        _ => Value::Library(name.strip_prefix("builtins.").unwrap_or(name).into()),
    }
}

pub(super) fn member<'t>(module: &str, name: &str) -> Value<'t> {
    resolve(&[module, ".", name].concat())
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
        let listed = rows!(EFFECTS, name).next().map(|row| row.1);
        let saves = || SAVERS.contains(&name.rsplit(['.']).next()?).then_some(Does::Save(0));
        let Some(does) = listed.or_else(saves) else {
            let computed =
                self.path_function(name, arguments).or_else(|| self.plain_function(name, arguments));
            return computed.or_else(|| self.argparse(name, arguments));
        };
        self.step(name, arguments);
        let result = self.act(does, arguments);
        if matches!(name, "os.system" | "subprocess.call") { Some(Value::EXIT_STATUS) } else { result }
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
            Does::SetPermissions => {
                analysis.write(process, first, Change::Permissions(Permissions::set_to(0)))
            }
            Does::Open
                if let Some(mode) =
                    second.filter(|mode| mode.starts_with(['w', 'a', 'x']) || mode.contains('+')) =>
            {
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
            Does::Open => {
                analysis.read(process, first);
                return Some(Value::File(process.absolute(first).into()));
            }
            Does::Read => analysis.read(process, first),
            Does::Save(index) => {
                analysis.write(process, &arguments.string(index, "path dst f filename")?, Change::unknown())
            }
            Does::OpenArchive => {
                self.act(Does::Open, arguments);
                return Some(Value::Library("tarfile.TarFile".into()));
            }
            Does::AddTree => analysis.walk(process, first, &Walk::reading(), true),
            Does::Words(from) => {
                let argv: Vec<_> = arguments.positional.iter().skip(from).map(Value::string).collect();
                programs::run(analysis, &argv, process);
            }
            Does::Walk => {
                analysis.walk(process, first, &Walk::to_depth(self.walk_levels), true);
                let names = Value::list([Value::text(&text::STAR.to_string())]);
                let directory = Value::text(&path::inside(first, &text::ALL.to_string()));
                return Some(Value::list([Value::list([directory, names.clone(), names])]));
            }
            Does::Glob => {
                let pattern = joined(&arguments.string(usize::MAX, "root_dir").unwrap_or_default(), first);
                return Some(Value::list([Value::text(&self.glob(&pattern, arguments.is_set("recursive")))]));
            }
            Does::Shell => return carried(&shell::run(analysis, first, process, &[])),
            Does::Program => return Some(self.subprocess(arguments)),
            Does::ChangeDirectory => self.process = process.in_directory(first),
            Does::EnterDirectory => self.entered = Some(process.in_directory(first).directories),
            Does::Evaluate if let Some(Value::File(file)) = arguments.positional.first() => {
                let script = analysis.script(process, file);
                analysis.in_script(&script, |analysis| {
                    super::run(analysis, &script.text, process.clone(), self.argv)
                });
            }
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

    fn subprocess(&mut self, arguments: &Arguments<'t>) -> Value<'t> {
        let directory = arguments.string(usize::MAX, "cwd").unwrap_or_else(|| ".".to_owned());
        let mut process = self
            .process
            .in_directory(&directory)
            .with_stdin(arguments.string(usize::MAX, "input").as_deref());
        if let Some(Value::Dict(pairs)) = arguments.keyword("env") {
            pairs
                .chunks_exact(2)
                .for_each(|pair| process.variables.export(&pair[0].string(), &pair[1].string()));
        }
        let command = arguments
            .positional
            .iter()
            .find(|value| matches!(value, Value::List(_)))
            .or(arguments.get(0, "args"));
        let words = match command {
            Some(Value::List(words)) => words.to_vec(),
            other => Vec::from_iter(other.cloned()),
        };
        self.for_each(&Arguments::of(words), |python, words| {
            let argv = Vec::from_iter(words.positional.iter().map(|word| word.alternatives()[0].string()));
            carried(&match argv.first() {
                Some(code) if arguments.is_set("shell") => shell::run(python.analysis, code, &process, &[]),
                _ => programs::run(python.analysis, &argv, &process),
            })
        })
    }
}

/// Of what a process prints, only that it is a download or a queue listing is followed.
fn carried<'t>(output: &str) -> Option<Value<'t>> {
    text::origin(output).map(|mark| Value::text(&mark.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_names_an_effect_is_parsed() {
        // An archive has been opened before anything is added to it.
        let names =
            EFFECTS.iter().filter(|row| !matches!(row.1, Does::AddTree)).flat_map(|row| row.0.split(' '));
        names.for_each(|name| assert!(may_be_used_in(name), "{name}"));
    }
}
