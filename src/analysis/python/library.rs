//! The library functions that act on files or start processes.
//!
//! To teach Stanchion another, add a row to [`EFFECTS`]. Most rows name the command that does the same, so a
//! copy, a link or a delete means exactly what it does in the shell.

use super::Python;
use super::methods::joined;
use super::value::{Arguments, Value};
use crate::analysis::programs;
use crate::model::effect::{Change, Step, Walk};
use crate::model::table::rows;
use crate::model::{path, text};

/// Under this name stand the methods of a path, which is their first argument.
pub(super) const PATH: &str = "pathlib.Path";
/// Under this name stand the methods of any object that is not followed, such as a data frame.
pub(super) const ANY: &str = "*";

#[derive(Clone, Copy)]
enum Does {
    /// What this command does with the arguments as its operands.
    Like(&'static str),
    /// The same with the arguments in the opposite order.
    Reversed(&'static str),
    Read,
    ReadText,
    Write,
    WriteText,
    /// Writes files in the directory, which is the working directory by default.
    Fill,
    SetMode,
    Open,
    OpenArchive,
    AddTree,
    Archive,
    List,
    Walk,
    /// Expands a pattern, which may have this in front of it.
    Glob(&'static str),
    /// Runs a line in a shell, or a list of words, and gives back this.
    Shell(Gives),
    Program(Gives),
    /// Runs its further arguments as a program's words.
    Words,
    /// Starts as many processes as its argument says. Without one it starts one for each core, if this is true.
    Pool(bool),
    ChangeDirectory,
    /// Changes it for the body of a `with`.
    EnterDirectory,
    Evaluate,
}

#[derive(Clone, Copy)]
pub(super) enum Gives {
    Status,
    Output,
    /// An object with both.
    Process,
    /// The same for a program that goes on running.
    Child,
}

/// Functions, their parameters, and what they do. The parameters stand in order, each with its keywords joined
/// by `|`. One that does not matter is `_`.
const EFFECTS: &[(&str, &str, Does)] = &[
    ("shutil.rmtree send2trash.send2trash", "path|paths", Does::Like("rm -r")),
    ("os.remove os.unlink pathlib.Path.unlink", "path", Does::Like("rm")),
    ("os.rmdir os.removedirs pathlib.Path.rmdir", "path|name", Does::Like("rmdir")),
    ("shutil.move", "src dst", Does::Like("mv")),
    (
        "os.rename os.replace os.renames pathlib.Path.rename pathlib.Path.replace",
        "src|old dst|new|target",
        Does::Like("mv -T"),
    ),
    ("shutil.copy shutil.copy2", "src dst", Does::Like("cp")),
    ("shutil.copyfile", "src dst", Does::Like("cp -T")),
    ("shutil.copytree distutils.dir_util.copy_tree", "src dst", Does::Like("cp -rT")),
    ("os.symlink", "src dst", Does::Like("ln -sT")),
    ("os.link", "src dst", Does::Like("ln -T")),
    ("pathlib.Path.symlink_to", "self target", Does::Reversed("ln -sT")),
    ("pathlib.Path.hardlink_to", "self target", Does::Reversed("ln -T")),
    ("os.mkdir os.makedirs pathlib.Path.mkdir", "path|name", Does::Like("mkdir")),
    ("os.utime pathlib.Path.touch", "path", Does::Like("touch")),
    ("os.chown shutil.chown", "path", Does::SetMode),
    ("os.chmod pathlib.Path.chmod", "path mode", Does::SetMode),
    (
        "open io.open codecs.open gzip.open bz2.open lzma.open h5py.File netCDF4.Dataset pathlib.Path.open",
        "file|name|filename mode",
        Does::Open,
    ),
    ("pathlib.Path.read_text pathlib.Path.read_bytes", "self", Does::ReadText),
    ("pathlib.Path.write_text pathlib.Path.write_bytes", "self data", Does::WriteText),
    ("pandas.read_csv pandas.read_table pandas.read_json", "filepath_or_buffer|path_or_buf", Does::Read),
    ("numpy.memmap", "filename _ mode", Does::Open),
    (
        "huggingface_hub.snapshot_download huggingface_hub.hf_hub_download",
        "_ _ local_dir|cache_dir",
        Does::Like("mkdir"),
    ),
    ("os.truncate", "path", Does::Write),
    ("numpy.save numpy.savez numpy.savez_compressed numpy.savetxt", "file|fname", Does::Write),
    (
        "matplotlib.pyplot.savefig matplotlib.pyplot.imsave cv2.imwrite imageio.imwrite scipy.io.savemat \
        imageio.v2.imwrite imageio.v3.imwrite skimage.io.imsave tifffile.imwrite scipy.sparse.save_npz \
        scipy.io.wavfile.write soundfile.write torchaudio.save astropy.io.fits.writeto ase.io.write",
        "fname|filename|uri|file_name|file",
        Does::Write,
    ),
    (
        "torch.save torch.jit.save joblib.dump urllib.request.urlretrieve safetensors.torch.save_file \
        safetensors.numpy.save_file safetensors.torch.save_model torchvision.utils.save_image nibabel.save \
        pyarrow.parquet.write_table pyarrow.feather.write_feather",
        "_ f|filename|fp|where|dest",
        Does::Write,
    ),
    ("torch.onnx.export", "_ _ f", Does::Write),
    (
        "*.to_csv *.to_parquet *.to_json *.to_pickle *.to_netcdf *.to_hdf *.to_excel *.to_feather *.to_zarr *.save *.savefig *.tofile \
        *.to_file *.to_stata *.to_html *.to_latex *.to_orc *.write_csv *.write_parquet *.write_h5ad *.writeto",
        "path|path_or_buf|excel_writer|store|fp|fname|filepath|filename|file|buf|name",
        Does::Write,
    ),
    (
        "*.save_pretrained *.save_to_disk *.extractall tarfile.TarFile.extractall",
        "path|save_directory|dataset_path",
        Does::Fill,
    ),
    ("shutil.unpack_archive", "_ extract_dir", Does::Fill),
    ("tarfile.open zipfile.ZipFile", "name|file mode", Does::OpenArchive),
    ("tarfile.TarFile.add", "name", Does::AddTree),
    ("shutil.make_archive", "base_name", Does::Archive),
    ("os.listdir os.scandir pathlib.Path.iterdir", "path", Does::List),
    ("os.walk os.fwalk pathlib.Path.walk", "top", Does::Walk),
    ("glob.glob glob.iglob", "pathname", Does::Glob("")),
    ("pathlib.Path.glob", "self pattern", Does::Glob("")),
    ("pathlib.Path.rglob", "self pattern", Does::Glob("**/")),
    ("os.system", "command", Does::Shell(Gives::Status)),
    ("os.popen subprocess.getoutput", "cmd", Does::Shell(Gives::Output)),
    ("subprocess.getstatusoutput asyncio.create_subprocess_shell", "cmd", Does::Shell(Gives::Process)),
    ("subprocess.call subprocess.check_call", "args", Does::Program(Gives::Status)),
    ("subprocess.check_output", "args", Does::Program(Gives::Output)),
    ("subprocess.run", "args", Does::Program(Gives::Process)),
    ("subprocess.Popen", "args", Does::Program(Gives::Child)),
    (
        "multiprocessing.Pool multiprocessing.pool.Pool torch.multiprocessing.Pool multiprocess.Pool \
        concurrent.futures.ProcessPoolExecutor",
        "processes|max_workers",
        Does::Pool(true),
    ),
    (
        "joblib.Parallel dask.distributed.LocalCluster distributed.LocalCluster",
        "n_jobs|n_workers",
        Does::Pool(false),
    ),
    ("os.execv os.execvp", "_ args", Does::Program(Gives::Status)),
    ("asyncio.create_subprocess_exec", "program", Does::Words),
    ("os.execl os.execlp", "_ arg", Does::Words),
    ("os.chdir", "path", Does::ChangeDirectory),
    ("contextlib.chdir", "path", Does::EnterDirectory),
    ("exec eval", "source", Does::Evaluate),
];

/// Whether `code` has the words of any function in [`EFFECTS`]. If not, it need not be parsed.
pub(super) fn may_be_used_in(code: &str) -> bool {
    const BITS: usize = 1 << 14;
    let bit = |word: &str| word.bytes().fold(0usize, |hash, byte| (hash * 31 + usize::from(byte)) % BITS);
    let mut words = [0u64; BITS / 64];
    for word in code.split(|c: char| !c.is_alphanumeric() && c != '_') {
        words[bit(word) / 64] |= 1 << (bit(word) % 64);
    }
    let has = |word: &str| word == ANY || words[bit(word) / 64] >> (bit(word) % 64) & 1 == 1;
    let is_named = |name: &str| {
        let (module, function) =
            (name.split('.').next().unwrap_or(name), name.rsplit('.').next().unwrap_or(name));
        has(module) && (has(function) || (module != ANY && has("getattr")))
    };
    EFFECTS
        .iter()
        .flat_map(|row| row.0.split(' '))
        .chain(["multiprocessing.Process", "tqdm.process_map", "datasets.num_proc"])
        .any(is_named)
}

/// What a dotted name stands for.
pub(super) fn resolve(name: &str) -> Value {
    match name {
        "os.sep" | "os.path.sep" => Value::text("/"),
        "os.curdir" => Value::text("."),
        "os.pardir" => Value::text(".."),
        "typing.TYPE_CHECKING" => Value::Bool(false),
        "sys.executable" => Value::text("python"),
        _ if name.len() > 200 => Value::Unknown,
        _ => Value::Library(name.strip_prefix("builtins.").unwrap_or(name).into()),
    }
}

pub(super) fn member(module: &str, name: &str) -> Value {
    resolve(&[module, ".", name].concat())
}

/// The names that `from module import *` binds, as far as they matter.
pub(super) fn members(module: &str) -> impl Iterator<Item = &'static str> {
    let known = EFFECTS.iter().flat_map(|row| row.0.split(' ')).chain(["os.path", "os.environ"]);
    known.filter_map(move |full| full.strip_prefix(module)?.strip_prefix('.')?.split('.').next())
}

impl Python<'_, '_> {
    pub(super) fn call_library(&mut self, name: &str, arguments: &Arguments) -> Value {
        let by_method = || {
            let method = format!("{ANY}.{}", name.rsplit_once('.')?.1);
            rows!(EFFECTS, &method).next()
        };
        let Some(&(_, parameters, does)) = rows!(EFFECTS, name).next().or_else(by_method) else {
            return self.call_function_of_library(name, arguments);
        };
        if let Does::Pool(takes_all) = does {
            return self.start_pool(name, arguments.get(0, parameters), takes_all);
        }
        self.for_each_argument(arguments, |python, arguments| {
            python.flush();
            let wanted = parameters.split(' ').enumerate().filter(|(_, names)| *names != "_");
            let given: Vec<_> = wanted
                .map(|(index, names)| arguments.get(index, names).filter(|value| **value != Value::None))
                .collect();
            let shown = match given[0] {
                Some(Value::Text(first) | Value::Path(first)) => format!("\"{}\"", text::excerpt(first, 200)),
                _ => "...".to_owned(),
            };
            let step = Step::Named(format!("{}({shown})", name.trim_start_matches("*.")));
            python.analysis.frame.route = python.analysis.frame.route.then(step);
            python.act(name, does, &given, arguments)
        })
    }

    /// `given` holds the arguments for the row's parameters.
    fn act(
        &mut self,
        name: &str,
        does: Does,
        given: &[Option<&Value>],
        arguments: &Arguments,
    ) -> Option<Value> {
        let text_at = |index: usize| given.get(index).copied().flatten().map(Value::string);
        let here = || ".".to_owned();
        let first = &text_at(0).or_else(|| matches!(does, Does::Fill | Does::List).then(here))?;
        let (analysis, process) = (&mut *self.analysis, &self.state.process);
        match does {
            Does::Like(command) | Does::Reversed(command) => {
                let mut paths: Vec<_> = (0..given.len()).map(text_at).collect::<Option<_>>()?;
                if matches!(does, Does::Reversed(_)) {
                    paths.reverse();
                }
                programs::act_like(analysis, command, &paths, process);
            }
            Does::Read => analysis.read(process, first),
            Does::ReadText => {
                analysis.read(process, first);
                return Some(Value::text(self.read_text(first)));
            }
            Does::Write if matches!(given[0], Some(Value::File(..))) => {
                return Some(self.call_unknown(arguments));
            }
            Does::Write => analysis.write(process, first, Change::unknown()),
            Does::WriteText => analysis.write(process, first, Change::Content(text_at(1)?.into())),
            Does::Fill => analysis.write(process, first, Change::Directory),
            Does::SetMode => {
                let mode = given
                    .get(1)
                    .copied()
                    .flatten()
                    .and_then(Value::integer)
                    .map_or(text::unknown(), |mode| format!("{mode:o}"));
                programs::act_like(analysis, "chmod", &[mode, first.clone()], process);
            }
            Does::Open => return Some(self.open(first, text_at(1).as_deref().unwrap_or("r"))),
            Does::OpenArchive => {
                self.open(first, text_at(1).as_deref().unwrap_or("r"));
                return Some(resolve("tarfile.TarFile"));
            }
            Does::AddTree
                if arguments
                    .get(2, "recursive")
                    .is_some_and(|recursive| recursive.truth() == Some(false)) =>
            {
                analysis.read(process, first);
            }
            Does::AddTree => analysis.walk(process, first, &Walk::reading(), true),
            Does::Archive => {
                let root = arguments.string(2, "root_dir").unwrap_or_else(here);
                analysis.walk(
                    process,
                    &joined(&root, &arguments.string(3, "base_dir").unwrap_or_default()),
                    &Walk::reading(),
                    true,
                );
                analysis.write(process, &format!("{first}.{}", text::NAME), Change::unknown());
            }
            Does::List => {
                let entries = self.glob(&path::inside(first, "*"), false);
                let is_by_name = name == "os.listdir";
                if is_by_name {
                    self.analysis.note_matches(&self.state.process, &String::from(text::STAR), &entries);
                }
                return Some(Value::list([if is_by_name {
                    Value::text(text::STAR)
                } else {
                    Value::Path(entries.into())
                }]));
            }
            Does::Walk => {
                let follows_links = arguments.is_set("followlinks") || arguments.is_set("follow_symlinks");
                analysis.walk(
                    process,
                    first,
                    &Walk { follows_links, ..Walk::to_depth(self.walk_levels) },
                    true,
                );
                let (names, below) =
                    (Value::list([Value::text(text::STAR)]), path::inside(first, &text::ALL.to_string()));
                let directory =
                    if name.starts_with(PATH) { Value::Path(below.into()) } else { Value::text(below) };
                return Some(Value::list([Value::list([directory, names.clone(), names])]));
            }
            Does::Glob(depth) if given.len() > 1 => {
                let pattern = path::inside(first, &format!("{depth}{}", text_at(1)?));
                return Some(Value::list([Value::Path(self.glob(&pattern, true).into())]));
            }
            Does::Glob(_) => {
                let pattern = joined(&arguments.named_string("root_dir").unwrap_or_default(), first);
                return Some(Value::list([Value::text(self.glob(&pattern, arguments.is_set("recursive")))]));
            }
            Does::Shell(gives)
                if name == "os.popen" && arguments.string(1, "mode").as_deref() == Some("w") =>
            {
                let piped = Arguments {
                    positional: Vec::new(),
                    named: vec![("stdin".into(), resolve("subprocess.PIPE"))],
                };
                return self.start(given[0]?, true, gives, &piped).entry(&Value::text("stdin"));
            }
            Does::Shell(gives) => return Some(self.start(given[0]?, true, gives, arguments)),
            Does::Program(gives) => {
                return Some(self.start(given[0]?, arguments.is_set("shell"), gives, arguments));
            }
            Does::Words => {
                let words = arguments.positional.iter().skip(usize::from(name.starts_with("os.")));
                return Some(self.start(&Value::list(words.cloned()), false, Gives::Process, arguments));
            }
            Does::Pool(_) => {}
            Does::ChangeDirectory => self.state.process = process.in_directory(first),
            Does::EnterDirectory => self.entered = Some(process.in_directory(first).directories),
            Does::Evaluate => self.evaluate_code(first),
        }
        None
    }

    /// Records the listings that a pattern takes, and returns a path that stands for its matches.
    fn glob(&mut self, pattern: &str, recursive: bool) -> String {
        let pattern = if recursive { pattern.to_owned() } else { pattern.replace("**", "*") };
        let active = text::activate(&pattern).into_owned();
        self.analysis.glob(&self.state.process, &active);
        active
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_that_names_an_effect_is_parsed() {
        EFFECTS
            .iter()
            .flat_map(|row| row.0.split(' '))
            .for_each(|name| assert!(may_be_used_in(name), "{name}"));
        assert!(!may_be_used_in("import os, json; print(json.dumps(dict(os.environ)))"));
    }
}
