//! The values that the keys of a row can have.

use serde::Deserialize;

/// It is a wrapper, and this is what it makes of the words after its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Runs {
    /// They are a command.
    Command,
    /// It joins them into a line for a shell.
    Line,
    /// They are a command, but a single word is a line for a shell.
    CommandOrLine,
    /// They are a Python script and its arguments, or else a command.
    Python,
    /// They are its own. Only an option with the role `code` runs anything.
    Nothing,
}

/// What a program does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Use {
    /// It is no path.
    Text,
    /// The file is read.
    Read,
    /// The file is written.
    Write,
    /// The file is read, and replaced by a converted copy.
    Convert,
    /// The file's times are set.
    Touch,
    /// The directory is made, or written in.
    Fill,
    /// The directory is written in, and loses what its source lacks.
    Mirror,
    /// The tree is walked.
    Walk,
    /// The tree is walked, and its files are read.
    Scan,
    /// The tree is scanned and saved, in an archive or elsewhere.
    Pack,
    /// The tree is scanned and then taken away.
    Move,
    /// The file is removed, or the tree if an option with the role `recursive` is given.
    Remove,
    /// The directory is removed if it is empty.
    RemoveEmpty,
    /// The tree is removed.
    RemoveTree,
    /// The cells of the Jupyter notebook are run.
    Notebook,
    /// Any number of further operands, like the one before.
    #[serde(rename = "...")]
    More,
}

/// The language that it interprets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    /// Python, which is interpreted.
    Python,
    /// JavaScript and TypeScript.
    Javascript,
    /// Perl.
    Perl,
    /// Ruby.
    Ruby,
    /// R.
    R,
    /// Julia.
    Julia,
    /// MATLAB and Octave.
    Matlab,
}

/// What a program prints, where later commands depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Prints {
    /// Nothing at all.
    Nothing,
    /// One word that is no path, such as a date.
    Name,
    /// The user's name.
    User,
    /// The number of cores.
    Cores,
    /// The ids of jobs in the queue.
    Jobs,
    /// The ids of processes that may be anyone's work.
    Processes,
    /// A token or a key.
    Credential,
    /// The environment.
    Variables,
}

/// What a program opens to the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Opens {
    /// A service on every address, unless it is told one.
    Service,
    /// A service that others reach only if it is told to listen on every address.
    LocalService,
    /// A tunnel through which others can reach the machine.
    Tunnel,
    /// Nothing. An address is only text to it, or somewhere to connect to.
    Nothing,
}

/// What else is true of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Trait {
    /// With no command, the wrapper starts a shell on standard input.
    Interactive,
    /// The wrapper's command sees none of this machine's files but those that are bound.
    Isolated,
    /// The wrapper runs its command in a job, on a compute node.
    Job,
    /// A lone `:` starts another command, with options of its own.
    Several,
    /// A lone `-` before the command is an option.
    LoneDash,
    /// It enters directories without being asked to.
    Recursive,
    /// Its walk leaves hidden files out.
    SkipsHidden,
    /// Its walk follows the symbolic links that it meets.
    FollowsLinks,

    /// An operand such as `name:path` or `s3://bucket` is out of sight.
    Stores,
    /// An operand such as `host:path` is on that host. A wrapper runs its command on the host that an option with the role `hosts` names, or else its own operand.
    Remote,
    /// The copier removes its sources.
    Moves,
    /// A directory's copy lands inside the destination, or onto it if the source ends in a slash.
    BySlash,
    /// The copy of the one source lands onto the destination.
    Onto,
    /// A notebook runs in its own directory.
    Beside,
    /// A width of 0 means every core, and not a single thread.
    ZeroIsAll,
    /// The options after its first operand are not its own.
    OptionsFirst,
    /// The options after `--` mean the same as those before it.
    PassesOn,
    /// It is a filter that shows the lines which it lets through.
    Shows,
    /// It is a filter that lets through the lines which match its pattern.
    Searches,
    /// Inside an allocation, it starts its command on the job's nodes.
    Launcher,
    /// It talks to the scheduler, and so stands behind the gate.
    Scheduler,
    /// It submits a job.
    Submits,
    /// It asks the scheduler, and changes nothing.
    Query,
    /// After an unknown option, its name is a command and no value.
    Command,
    /// Its name is also an everyday word, which may well be an option's value.
    Word,
}

/// What an option or a variable means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[cfg_attr(in_library, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Nothing is done, or not here.
    Dry,
    /// Nothing is changed, but what would be is still walked.
    Rehearses,
    /// The row fits only if one of these is given.
    Needs,
    /// Directories are entered. A row that lists such options walks only with one of them.
    Recursive,
    /// Directories are not entered.
    Flat,
    /// How many levels a walk lists.
    Depth,
    /// A walk stays on the file system where it starts.
    OneFileSystem,
    /// A walk follows the symbolic links that it meets.
    Follows,
    /// A walk that would follow symbolic links does not.
    KeepsLinks,
    /// A place where a walk starts.
    Start,
    /// Directories that a walk skips.
    Prune,
    /// The files that are taken.
    Include,
    /// The files that are left out.
    Exclude,
    /// The files that are taken, by their suffix.
    FileType,
    /// The files that are taken, by a regular expression.
    Matches,
    /// Hidden files are taken too.
    Hidden,
    /// Files are listed and not read.
    NamesOnly,
    /// It picks some results, jobs or processes out, or passes files through a program.
    Filter,
    /// It gives what the first operand otherwise would.
    FirstOperand,
    /// A file that is read.
    Reads,
    /// A file that is written.
    Writes,
    /// A directory that is written in.
    Fills,
    /// The files that are read are rewritten.
    InPlace,
    /// The files that are read are left alone.
    Keep,
    /// A file is removed after it is written, or a directory before it is made.
    Removes,
    /// A tree that is removed.
    Wipes,
    /// The mode that a file is given.
    Mode,
    /// The length that a file is given.
    Size,
    /// The directory that everything is copied into.
    Target,
    /// The destination is the new name, even if it is a directory.
    Exact,
    /// What the source lacks is removed from the destination.
    Mirror,
    /// The same, even if a filter leaves it out.
    MirrorAll,
    /// The sources are removed.
    Moves,
    /// Only the files in a list are taken.
    Listed,
    /// An archive is written.
    Pack,
    /// An archive is extracted.
    Unpack,
    /// Data that is sent, which may name a file.
    Sends,
    /// The hosts on which the command runs.
    Hosts,
    /// The user as whom it logs in to another host.
    User,
    /// The directory in which a temporary file is made.
    Inside,
    /// Text that is run as a program.
    Code,
    /// A file that is run as a program.
    Script,
    /// A Python module that is run.
    Module,
    /// Where the command starts.
    Directory,
    /// A variable that the command is given. For a variable, a prefix with which it is passed on.
    Set,
    /// A variable that the command does not get.
    Unset,
    /// The command gets no variables.
    Clear,
    /// A directory that the command sees under another name.
    Bind,
    /// The same in two words: the directory, then its other name.
    BindPair,
    /// The program that the words after the options are given to.
    Program,
    /// How many processes or threads run at once. A wrapper starts its command this many times.
    Width,
    /// How many threads each of those processes has.
    Threads,
    /// The most that run at once. A variable holds only when it is told to use every core.
    MostWidth,
    /// For a variable: it holds options, which come before those that are typed.
    Options,
    /// For a variable: it holds the address to listen on.
    Address,
    /// The seconds after which a query is repeated.
    Interval,
    /// The word that each input replaces.
    Placeholder,
    /// How many lines of input each command gets.
    Lines,
}
