//! The form of a row about a Python call, in `catalogue/python/` and in a policy alike.
//!
//! The build script compiles this module too, so it uses nothing of ours but [`Words`]. The doc comments are the
//! descriptions in the policy's JSON Schema and in the reference.

use std::fmt;

use serde::Deserialize;

use super::program::Words;

/// The functions that a row can be `like`.
const MODELS: &str = "list range str property copy.copy getpass.getuser numpy.linspace os.cpu_count pathlib.Path re.match \
    types.SimpleNamespace urllib.request.urlopen";

/// What a function of an installed Python library does. If several rows list one name, they all hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema), schemars(rename = "Python"))]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    /// The functions' full names, such as `shutil.rmtree`. `*.save` is a method of any object that is not known.
    pub names: Words,
    /// The parameters in order, each with its keywords joined by `|`. One that does not matter is `_`, and those after `*` are only given by keyword.
    pub parameters: Words,
    /// The row holds only if each of these keywords is given, and is known to be true. `a|b` is either, and `!a` must not be.
    pub when: Words,
    /// It gives what this function of the standard library gives: `list`, as a progress bar does, `range`, `str`, `copy.copy`, `pathlib.Path` or `os.cpu_count`, among a few more.
    pub like: Words,
    /// It does what this command does with the parameters as its operands, such as `rm -r`.
    pub same_as: Words,
    /// The operands of `same_as` are the parameters in the opposite order.
    pub reversed: bool,
    /// What it does, where no command does the same.
    pub does: Option<Does>,
    /// What a function that starts a program gives back.
    pub returns: Returns,
    /// It gives an object whose methods are the rows under this name, such as `tarfile.TarFile`.
    pub object: Words,
    /// What it does happens in a job, on a compute node.
    pub in_job: bool,
    /// It belongs to a connection over ssh. What it does happens on that host, and so for the `object` that it gives.
    pub remote: bool,
    /// The start of a line of `stanchion explain`, such as `delete /data/x`, which the examples are about.
    pub effect: String,
    /// Python programs that have the `effect`.
    pub yes: Vec<String>,
    /// Programs that look alike, and do not have it.
    pub no: Vec<String>,
}

/// What a call does with the parameters that matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Does {
    /// Reads a file.
    Read,
    /// Reads a file, and gives its text.
    ReadText,
    /// Writes a file.
    Write,
    /// Writes the second parameter to a file.
    WriteText,
    /// Writes files in a directory, which is the working directory by default.
    Fill,
    /// Gives a file the mode in the second parameter.
    SetMode,
    /// Opens a file in the mode in the second parameter.
    Open,
    /// Walks a directory, or each in a list. A name with a suffix is a file, which it reads.
    Scan,
    /// Reads a whole tree, unless the second parameter is false.
    Pack,
    /// Writes an archive of the tree that the second and third parameters name.
    Archive,
    /// Gives the paths in a directory.
    List,
    /// Gives the names in a directory.
    ListNames,
    /// Walks a tree as `os.walk` does.
    Walk,
    /// Expands a pattern. With two parameters, the first is its directory.
    Glob,
    /// Expands the second parameter at every depth below the first.
    DeepGlob,
    /// Runs a line in a shell. If the second parameter is `w`, it gives the shell's input.
    Shell,
    /// Runs a list of words, with the options of `subprocess.run`.
    Run,
    /// Runs its arguments as a command, from the first that matters.
    RunArguments,
    /// Connects to a host over ssh, as the user in the second parameter. It needs `remote`, like the next three.
    Connect,
    /// Copies a file to the host.
    Upload,
    /// Copies a file from the host.
    Download,
    /// Types a line into a shell that stays open on the host.
    Type,
    /// Starts this many processes, each with as many threads as the second parameter says.
    Pool,
    /// Starts this many processes, and by default one for each core.
    CorePool,
    /// Serves on an address, which may be paired with a port.
    Listen,
    /// Opens a tunnel through which others can reach the machine.
    Tunnel,
    /// Changes the working directory.
    ChangeDirectory,
    /// Changes the working directory for the body of a `with`.
    EnterDirectory,
    /// Runs text as Python.
    Evaluate,
    /// Imports a module by its name.
    Import,
    /// Adds a directory to those in which modules are found.
    Search,
    /// Calls its first argument with the others.
    Call,
    /// Calls a function with the list of arguments in the second parameter.
    Apply,
    /// Calls a function with such a list in a process that goes on running.
    Spawn,
    /// Calls a function with each item of the second parameter.
    Map,
    /// Calls a function with each list of arguments in the second parameter.
    StarMap,
    /// Sleeps for this many seconds.
    Sleep,
    /// Waits for the processes that were started, or ends them.
    Wait,
    /// Ends the program.
    Exit,
    /// Makes a temporary file or directory. Only for built-in rows, like the kinds after it.
    Temporary,
    /// Prints.
    Print,
    /// Reads or holds the environment.
    Environment,
    /// Changes something that a later call depends on, such as an open file or a parser of arguments.
    Prepare,
    /// Reaches functions or attributes that the code does not name.
    Reflect,
}

/// What a function that starts a program gives back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Returns {
    /// The exit status.
    Status,
    /// The output.
    Output,
    /// An object with both.
    #[default]
    Process,
    /// The same for a program that goes on running.
    Child,
}

/// A name in a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Callee<'n> {
    pub name: &'n str,
    pub owner: Owner<'n>,
}

/// What a name belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner<'n> {
    Builtins,
    /// Any object that is not followed, such as a data frame.
    Any,
    /// A module or a class, by its dotted name.
    Named(&'n str),
}

impl<'n> Callee<'n> {
    pub fn of(dotted: &'n str) -> Self {
        match dotted.rsplit_once('.') {
            None => Self { name: dotted, owner: Owner::Builtins },
            Some(("*", name)) => Self::method(name),
            Some((owner, name)) => Self { name, owner: Owner::Named(owner) },
        }
    }

    pub fn method(name: &'n str) -> Self {
        Self { name, owner: Owner::Any }
    }
}

impl fmt::Display for Callee<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.owner {
            Owner::Named(owner) => write!(f, "{owner}.{}", self.name),
            Owner::Builtins | Owner::Any => f.write_str(self.name),
        }
    }
}

impl Row {
    pub fn callees(&self) -> impl Iterator<Item = Callee<'_>> {
        self.names.each().map(Callee::of)
    }

    /// The place and the keywords of each parameter that matters. One that is only a keyword has no place.
    pub fn wanted(&self) -> impl Iterator<Item = (Option<usize>, &str)> {
        let star = self.parameters.each().position(|parameter| parameter == "*").unwrap_or(usize::MAX);
        let named = self.parameters.each().enumerate().filter(|(_, names)| !matches!(*names, "_" | "*"));
        named.map(move |(place, names)| ((place < star).then_some(place), names))
    }

    /// Whether it says more than what the function gives.
    pub fn acts(&self) -> bool {
        !self.same_as.is_empty() || self.does.is_some() || !self.object.is_empty()
    }

    /// Whether the interpreter has code for each of its names.
    pub fn is_code(&self) -> bool {
        use Does::{Environment, Prepare, Print, Reflect, Temporary};
        matches!(self.does, Some(Temporary | Print | Environment | Prepare | Reflect))
    }

    /// What is wrong with it, if anything.
    pub fn problem(&self) -> Option<&'static str> {
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_');
        let is_dotted = |name: &str| name.split('.').all(is_word);
        let is_name = |name: &str| name.strip_prefix("*.").map_or_else(|| is_dotted(name), is_word);
        let has_command = !self.same_as.is_empty();
        let needs_parameter = !self.is_code()
            && (has_command
                || !matches!(self.does, None | Some(Does::Call | Does::Wait | Does::Exit | Does::Tunnel)));
        let has_examples = !self.yes.is_empty() || !self.no.is_empty();
        let rules = [
            (self.names.is_empty(), "it needs `names`"),
            (!self.names.each().all(is_name), "`names` are such as `shutil.rmtree` or `*.save`"),
            (!self.object.is_empty() && !is_dotted(&self.object), "`object` is such as `tarfile.TarFile`"),
            (
                !self.wanted().all(|(_, names)| names.split('|').all(is_word)),
                "`parameters` are such as `_ path|name * mode`",
            ),
            (
                !self.when.each().all(|term| term.trim_start_matches('!').split('|').all(is_word)),
                "`when` holds only keywords, such as `recursive|force !dry_run`",
            ),
            (
                !self.like.is_empty() && !MODELS.split(' ').any(|model| model == &*self.like),
                "`like` is one of the functions that are worked out, such as `list`, `range`, `str` or `copy.copy`",
            ),
            (has_command && self.does.is_some(), "it can have only one of `same_as` and `does`"),
            (!self.acts() && self.like.is_empty(), "it needs `same_as`, `does`, `object` or `like`"),
            (needs_parameter && self.wanted().next().is_none(), "it needs `parameters`"),
            (self.reversed && !has_command, "`reversed` needs `same_as`"),
            (
                !self.remote
                    && matches!(self.does, Some(Does::Connect | Does::Upload | Does::Download | Does::Type)),
                "what it `does` needs `remote`",
            ),
            (self.effect.is_empty() == has_examples, "examples and `effect` go together"),
        ];
        rules.into_iter().find(|(is_broken, _)| *is_broken).map(|(_, problem)| problem)
    }
}
