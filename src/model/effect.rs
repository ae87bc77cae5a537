//! What a call would do: the vocabulary that the analysis writes and the policy reads.

use std::rc::Rc;

use crate::model::job::JobRequest;
use crate::model::text::{self, Text};
use crate::model::{path, secrets, strings};

/// A query may be made this often at any pace.
pub const FEW_QUERIES: u64 = 5;

#[derive(Clone, Debug)]
pub struct Effect {
    pub kind: Kind,
    pub place: Rc<Place>,
    pub route: Route,
    /// How often the enclosing loops that were not unrolled would repeat it.
    pub times: Times,
    /// It comes from a file on disk, where only certain violations count.
    pub on_disk: bool,
    /// Its program is looked up on the `PATH` that the call started with, where the gate stands.
    pub on_path: bool,
    /// It adds to a file or edits one, where another write would replace it.
    pub amends: bool,
    /// It reads a token for a variable or another program, and does not show it.
    pub hands_over: bool,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Run(Run),
    Read(Target),
    Write(Target, Change),
    Walk(Target, Walk),
    Delete(Target, Removal),
    /// `so_far` counts the call's submissions up to and including this one.
    Submit {
        job: Rc<JobRequest>,
        so_far: u64,
    },
    /// Starting a step in a job that is running. `so_far` counts that job's steps up to and including this one.
    JobStep {
        so_far: u64,
    },
    /// A job submitting several copies of itself, each of which does the same.
    Multiplies,
    /// Cancelling or holding jobs. `filter` says why the jobs are not a fixed list of ids.
    Cancel {
        filter: Option<&'static str>,
    },
    /// A scheduler query, and the seconds between its repeats if it is repeated.
    Query {
        command: String,
        every: Option<f64>,
        /// Seconds for which the call sleeps first.
        after: f64,
    },
    /// Opening an ssh connection that is not shared. `every` and `after` are as for a query.
    Connect {
        every: Option<f64>,
        after: f64,
        /// Its loop goes on until something happens, and not through a list.
        is_waiting: bool,
    },
    /// Starting several processes at once.
    Parallel(Width),
    ForkBomb,
    /// What the watcher has seen a process use. No call predicts this.
    Load(Load),
    /// Running a file that has a scheduler's directives, without submitting it.
    JobScript(String),
    /// Something that a pack may forbid, and the words for it that follow "this would".
    Hazard(Hazard, String),
    Unknown(Unknown),
}

#[derive(Clone, Debug)]
pub struct Load {
    pub command: String,
    pub pid: u32,
    pub cpu_seconds: u64,
    /// How many it has kept busy.
    pub cores: u64,
    pub megabytes: u64,
    /// Those of all the agents' processes, if this is the largest of them.
    pub all_megabytes: u64,
}

/// How many processes or threads run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Exactly(u64),
    /// As many as there are cores or tasks, which is more than any number.
    Unbounded,
}

/// What some programs do that touches no file and no scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    KillByName,
    Listen,
    ReplaceCronTable,
    PrintCredential,
    DiscardChanges,
    DeleteUnsaved,
}

/// One resolved command.
#[derive(Clone, Debug)]
pub struct Run {
    pub argv: Rc<[String]>,
    /// The index of the first word after the program and its global options.
    pub subcommand: usize,
    pub directories: Rc<[Directory]>,
    /// Variables that the call itself exports to it, if it is an agent client.
    pub environment: Vec<(String, String)>,
}

/// One place that the working directory may be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directory {
    pub path: Text,
    /// What must have gone wrong for the shell to be here. Only deletes are judged in such a directory.
    pub assumption: Option<Assumption>,
    /// A `cd` has succeeded since. A second failure on top of that is not assumed.
    pub drifted: bool,
}

/// A path that an effect acts on. It is absolute unless its start is unknown.
#[derive(Clone, Debug)]
pub struct Target {
    pub path: Text,
    /// The same path with symbolic links resolved, where that differs.
    pub resolved: Option<Text>,
    pub presence: Presence,
}

/// What is at a path before the call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    File,
    Directory,
    Absent,
    /// It is remote, or its name is not fully known.
    Unseen,
}

#[derive(Clone, Debug)]
pub enum Change {
    /// The file's whole text afterwards, which may hold marks.
    Content(Rc<str>),
    Directory,
    Times,
    Permissions(Permissions),
}

/// A change of mode or owner. The bits are those of `chmod`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Permissions {
    pub added: u32,
    pub removed: u32,
    pub changes_owner: bool,
    /// The new owner is surely someone other than the user.
    pub gives_away: bool,
    pub recursive: bool,
    /// The new mode cannot be told.
    pub is_unknown: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Walk {
    /// Levels listed below the start. `Some(0)` is a glob, whose wildcards are its levels.
    pub depth: Option<u32>,
    pub one_file_system: bool,
    /// It enters the directories that symbolic links below its start lead to.
    pub follows_links: bool,
    /// Globs on the paths or names of directories that are not entered.
    pub pruned: Vec<String>,
    /// Which files have their content read, if any do.
    pub reads: Option<Filter>,
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub skips_hidden: bool,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Removal {
    pub how: Removing,
    /// What would have to go wrong for this to be the target.
    pub assumption: Option<Assumption>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// The variable with this name, which nothing is seen to set, is empty.
    Empty(Rc<str>),
    /// The argument at this position, which is not given, is empty.
    Missing(Rc<str>),
    CdFails(Rc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removing {
    Files,
    Tree,
    Move,
}

#[derive(Clone, Debug)]
pub enum Unknown {
    /// Code that cannot be read.
    Code(String),
    /// A script of which only a part could be read, and why.
    Remainder(String),
    /// Code that comes straight from the network.
    Download,
    /// Text that is not valid shell, with what can be made out in it.
    Syntax { problem: String, programs: Vec<String>, words: Vec<String> },
}

/// Where code runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Place {
    /// The ssh destination's host as typed; absent for this machine.
    pub host: Option<String>,
    /// The name that ssh makes of that.
    pub real_name: Option<String>,
    /// The other hosts from or through which it is reached, under all their names.
    pub through: Vec<String>,
    /// It is one `ssh HOST COMMAND` away, and that `ssh` is the first on `PATH`.
    #[serde(skip)]
    pub is_by_plain_ssh: bool,
    pub user: Option<String>,
    /// Inside a job submitted from that host.
    pub job: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Times {
    Exactly(u64),
    Unknown,
    Endless,
}

/// The steps from the call to an effect. Effects share their common steps.
#[derive(Clone, Debug, Default)]
pub struct Route(Option<Rc<(Route, Step)>>);

#[derive(Clone, Debug)]
pub enum Step {
    /// Its words, and the index of its subcommand.
    Command(Rc<[String]>, usize),
    Named(String),
}

/// Whether `argv` starts a Bourne shell that reads the profile.
pub fn is_login_shell(argv: &[String]) -> bool {
    let logs_in = |word: &String| word == "--login" || (!word.starts_with("--") && word.contains('l'));
    strings::is_among("bash sh dash", path::base_name(&argv[0]))
        && argv[1..].iter().take_while(|word| word.starts_with('-')).any(logs_in)
}

impl Effect {
    /// Something that happens once, on this machine.
    pub fn here(kind: Kind) -> Self {
        let (place, route, on_disk, on_path, amends, hands_over) = Default::default();
        Self { kind, place, route, times: Times::ONCE, on_disk, on_path, amends, hands_over }
    }

    /// Whether it happens only if a script's variable is empty. The user's own shell may know better, so it is
    /// at most a question.
    pub fn is_doubtful(&self) -> bool {
        self.on_disk
            && matches!(self.kind, Kind::Delete(_, Removal { assumption: Some(Assumption::Empty(_)), .. }))
    }
}

/// The words that follow "if".
impl std::fmt::Display for Assumption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Empty(name) | Self::Missing(name) => write!(f, "${name} is empty, and nothing sets it"),
            Self::CdFails(target) => write!(f, "`cd {target}` fails"),
        }
    }
}

impl Run {
    /// Whether a program, or an npm package with its version, is an agent client.
    pub fn is_agent(program: &str) -> bool {
        const AGENTS: &str = "claude claude-code codex copilot cursor cursor-agent gemini gemini-cli \
            opencode opencode-ai qwen qwen-code";
        program.split('@').next().is_some_and(|name| super::strings::is_among(AGENTS, name))
    }

    /// The program's base name.
    pub fn program(&self) -> &str {
        path::base_name(&self.argv[0])
    }
}

impl Width {
    pub fn count(self) -> Option<u64> {
        if let Self::Exactly(count) = self { Some(count) } else { None }
    }

    pub fn times(self, factor: u64) -> Self {
        self.count().map_or(self, |count| Self::Exactly(count.saturating_mul(factor)))
    }

    pub fn at_most(self, limit: Option<u64>) -> Self {
        limit.map_or(self, |limit| self.min(Self::Exactly(limit)))
    }

    pub fn in_words(self) -> String {
        self.count()
            .map_or("as many processes as it can".to_owned(), |count| format!("{count} processes or threads"))
    }
}

impl Directory {
    pub fn at(path: &str) -> Self {
        Self { path: path::normalize(path).into(), assumption: None, drifted: false }
    }
}

impl Kind {
    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Read(target) | Self::Write(target, _) | Self::Walk(target, _) | Self::Delete(target, _) => {
                Some(target)
            }
            _ => None,
        }
    }
}

impl Target {
    /// The path as written, then as resolved.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.path.as_str()).chain(self.resolved.as_deref())
    }

    pub fn is_file(&self) -> bool {
        match self.presence {
            Presence::File => true,
            Presence::Directory => false,
            Presence::Absent | Presence::Unseen => path::looks_like_file(&self.path),
        }
    }
}

impl Walk {
    pub fn to_depth(depth: Option<u32>) -> Self {
        Self { depth, ..Self::default() }
    }

    /// A whole walk that reads every file.
    pub fn reading() -> Self {
        Self { reads: Some(Filter::default()), ..Self::default() }
    }
}

impl Filter {
    /// From globs as ripgrep takes them, where a leading `!` excludes.
    pub fn from_globs(globs: impl IntoIterator<Item = String>, skips_hidden: bool) -> Self {
        let (exclude, include): (Vec<_>, _) = globs.into_iter().partition(|glob| glob.starts_with('!'));
        Self { skips_hidden, include, exclude: exclude.iter().map(|glob| glob[1..].to_owned()).collect() }
    }
}

impl Permissions {
    pub const OWNER_READS: u32 = 0o400;
    pub const OWNER_RUNS: u32 = 0o100;
    pub const ALL_WRITE: u32 = 0o002;

    pub fn set_to(mode: u32) -> Self {
        Self { added: mode & 0o777, removed: !mode & 0o777, ..Self::default() }
    }

    /// What a mode such as `644` or `u+x,go-w` changes.
    pub fn of_mode(mode: &str) -> Self {
        if let Ok(number) = u32::from_str_radix(mode, 8) {
            return Self::set_to(number);
        }
        const USUAL_UMASK: u32 = 0o022;
        let mut change = Self { is_unknown: !text::is_known(mode), ..Self::default() };
        for clause in mode.split(',') {
            let (mut whom, mut operator) = (0, None);
            for letter in clause.chars() {
                let reach = if whom == 0 { 0o777 & !USUAL_UMASK } else { whom };
                match (operator, letter) {
                    (None, 'u') => whom |= 0o700,
                    (None, 'g') => whom |= 0o070,
                    (None, 'o') => whom |= 0o007,
                    (None, 'a') => whom |= 0o777,
                    (_, '+' | '-') => operator = Some(letter),
                    (_, '=') => {
                        operator = Some('+');
                        change.apply('-', reach);
                    }
                    (Some(operator), 'r') => change.apply(operator, reach & 0o444),
                    (Some(operator), 'w') => change.apply(operator, reach & 0o222),
                    (Some(operator), 'x' | 'X') => change.apply(operator, reach & 0o111),
                    // As in `g=u`, which copies what the owner may do.
                    (Some(operator), 'u') => change.apply(operator, reach),
                    _ => {}
                }
            }
        }
        change
    }

    fn apply(&mut self, operator: char, bits: u32) {
        let (gains, loses) = if operator == '+' {
            (&mut self.added, &mut self.removed)
        } else {
            (&mut self.removed, &mut self.added)
        };
        *gains |= bits;
        *loses &= !bits;
    }
}

impl Change {
    pub fn unknown() -> Self {
        Self::Content(text::unknown().into())
    }
}

impl Times {
    /// For code that is judged but adds to no count.
    pub const NEVER: Self = Self::Exactly(0);
    pub const ONCE: Self = Self::Exactly(1);

    pub fn of(count: Option<u64>) -> Self {
        count.map_or(Self::Unknown, Self::Exactly)
    }

    pub fn within(self, outer: Self) -> Self {
        match (self, outer) {
            (_, Self::NEVER) => Self::NEVER,
            (Self::Endless, _) | (_, Self::Endless) => Self::Endless,
            (Self::Exactly(a), Self::Exactly(b)) => Self::Exactly(a.saturating_mul(b)),
            _ => Self::Unknown,
        }
    }
}

impl Route {
    pub fn then(&self, step: Step) -> Self {
        Self(Some(Rc::new((self.clone(), step))))
    }

    /// Whether this is `other`, or goes on from it.
    pub fn is_within(&self, other: &Self) -> bool {
        let mut links = std::iter::successors(self.0.as_ref(), |link| link.0.0.as_ref());
        other.0.as_ref().is_some_and(|other| links.any(|link| Rc::ptr_eq(link, other)))
    }

    /// The commands on the way, innermost first.
    pub fn commands(&self) -> impl Iterator<Item = (&[String], usize)> {
        let links = std::iter::successors(self.0.as_deref(), |(earlier, _)| earlier.0.as_deref());
        links.filter_map(
            |(_, step)| if let Step::Command(argv, at) = step { Some((&**argv, *at)) } else { None },
        )
    }

    /// The steps in order, each as one short line. Only the last command is shown whole.
    pub fn steps(&self) -> Vec<String> {
        let mut steps = Vec::new();
        let mut inner: &[String] = &[];
        let mut link = &self.0;
        while let Some((earlier, step)) = link.as_deref() {
            let line = match step {
                Step::Named(name) => name.clone(),
                Step::Command(argv, _) if steps.is_empty() => command_line(argv),
                Step::Command(argv, _) => {
                    let handed_on = argv.iter().skip(1).position(|word| Some(word) == inner.first());
                    let own = argv.strip_suffix(inner).or(handed_on.map(|at| &argv[..=at])).unwrap_or(argv);
                    let code = own.iter().skip(1).position(|word| word.contains([' ', '\n', '(']));
                    command_line(&own[..code.map_or(own.len(), |index| index + 1)])
                }
            };
            inner = if let Step::Command(argv, _) = step { argv } else { &[] };
            steps.push(secrets::shown(&line, 100));
            link = &earlier.0;
        }
        steps.reverse();
        steps
    }
}

/// Words as one line for people to read, quoted where a word holds a space.
pub fn command_line(argv: &[String]) -> String {
    let quoted = |word: &String| match word.is_empty() || word.contains([' ', '\n']) {
        true => format!("'{word}'"),
        false => word.clone(),
    };
    argv.iter().map(quoted).collect::<Vec<_>>().join(" ")
}
