//! The policy file format. The doc comments here are the descriptions in its JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::audience::{Audience, Day, Id};
use super::bounds::{Bounded, Bounds};
use super::command::{CommandPattern, Expression};
use super::values::{Action, Actions, List, Size, Time};
use crate::model::program::Row;
use crate::model::site::{self, ParallelTool, Qsub, Wrapper};
pub use crate::records::audit::Audit;

pub const VERSION: u32 = 1;

/// A Stanchion policy.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Stanchion policy")]
pub struct Document {
    /// The format's version, which is 1.
    pub version: Option<u32>,
    /// Whose rules these are, for messages.
    pub name: Option<String>,
    /// Where to get help, shown with each refusal.
    pub contact: Option<String>,
    pub mode: Mode,
    /// Built-in sets of rules that join this file.
    pub packs: Vec<Pack>,
    pub hosts: Hosts,
    /// Values for variables that neither the command nor the hook's environment sets, and for remote shells.
    pub variables: BTreeMap<String, String>,
    /// Symbolic links on the cluster and where they lead, for commands behind ssh.
    pub links: BTreeMap<String, String>,
    pub storage: Vec<Storage>,
    pub jobs: Option<Jobs>,
    pub login: Option<Login>,
    pub gate: Gate,
    pub program: Vec<Row>,
    pub python: Vec<crate::model::python::Row>,
    pub wrapper: Vec<Wrapper>,
    pub tool: Vec<Tool>,
    pub rule: Vec<Rule>,
    pub except: Vec<Except>,
    /// The action of a rule, by id or family.
    pub actions: Actions,
    pub audit: Option<Audit>,
    pub test: Vec<Test>,
}

/// Whether findings stop a call, or are only recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    /// This file's findings are recorded, and pass. Whatever is enforced without the file stays enforced.
    Audit,
    /// In a site's `policy.toml`, the same for the built-in packs too, for users who have no file of their own.
    Observe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Pack {
    Core,
    Hpc,
    Git,
    Secrets,
    RemoteCode,
    Host,
}

/// Globs on an ssh destination's host, as typed or as ssh resolves it, or on this machine's short or full name.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hosts {
    /// Where this file applies, its packs aside. Absent: everywhere.
    pub cluster: List<String>,
    /// Login nodes. Absent: none.
    pub login: List<String>,
    /// Compute nodes, which are never login nodes.
    pub compute: List<String>,
}

/// A shared tree.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Storage {
    /// What messages call it.
    pub name: Option<String>,
    /// Its top directory.
    pub root: String,
    /// Other spellings of the root.
    #[serde(default)]
    pub aliases: List<String>,
    /// Directories, relative to the root, at or above which no recursive walk may start.
    #[serde(default)]
    pub guard_scan: List<String>,
    /// Directories, relative to the root, that may not be removed, moved or emptied.
    #[serde(default)]
    pub guard_delete: List<String>,
    /// How many levels a walk may list and still pass. Default: 2.
    pub shallow_levels: Option<u32>,
    /// The entries a second that `stanchion survey` may look at. Default: 2000. With 0, it may not be used.
    pub survey_rate: Option<u64>,
    /// Nothing inside may be written, moved or removed.
    #[serde(default)]
    pub read_only: bool,
    /// Old files are purged, so refreshing their times in bulk is refused.
    #[serde(default)]
    pub purged: bool,
    pub action: Option<Action>,
    /// Advice that is added to each refusal.
    pub message: Option<String>,
    /// Advice for a refused scan, in place of `message`.
    pub scan_message: Option<String>,
    /// Advice for a refused delete or move, in place of `message`.
    pub delete_message: Option<String>,
}

/// Rules for the batch scheduler.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Jobs {
    /// What every request must state.
    pub require: List<Field>,
    /// Globs on the accounts that exist. Absent: any.
    pub accounts: List<String>,
    /// Globs on the partitions or queues that exist. Absent: any.
    pub partitions: List<String>,
    /// The partition of a request that names none.
    pub default_partition: Option<String>,
    /// The QOS of a request that names none.
    pub default_qos: Option<String>,
    /// The account of a request that names none, in one user's policy. It does not satisfy `require`.
    pub default_account: Option<String>,
    pub qsub: Qsub,
    /// The most jobs that one tool call may submit.
    pub max_submissions_per_call: Option<u64>,
    /// The most steps that one job may start. Default: 1,000.
    pub max_steps: Option<u64>,
    /// The least time between two runs of the same query.
    pub min_poll_interval: Option<Time>,
    /// The site's own programs that list jobs.
    pub queries: List<String>,
    /// Advice that is added to each refusal.
    pub message: Option<String>,
    pub limit: Vec<Limit>,
    pub budget: Vec<Budget>,
}

/// Bounds on what one user's agents do in a sliding window, over all their sessions.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// Names it in refusals, records, the report and exceptions.
    pub id: Option<String>,
    /// The length of the window.
    pub per: Time,
    /// Selects by partition or queue.
    #[serde(default)]
    pub partition: List<String>,
    /// Selects by QOS.
    #[serde(default)]
    pub qos: List<String>,
    /// Selects by program, such as "sbatch" or "sacct".
    #[serde(default)]
    pub program: List<String>,
    /// Only for these users, by number or name. `!` leaves one out.
    #[serde(default)]
    pub users: List<Id>,
    /// Only for the members of these groups, and any `users`.
    #[serde(default)]
    pub groups: List<Id>,
    /// Only for jobs that name one of these accounts. They are globs, and `!` negates one.
    #[serde(default)]
    pub accounts: List<String>,
    /// The most submissions. An array is one.
    pub max_submissions: Option<u64>,
    /// The most queries and cancellations.
    pub max_queries: Option<u64>,
    /// The most hours times GPUs times array tasks.
    pub max_gpu_hours: Option<f64>,
    /// The most hours times CPUs times array tasks.
    pub max_cpu_hours: Option<f64>,
    /// The most hours times nodes times array tasks.
    pub max_node_hours: Option<f64>,
    pub action: Option<Action>,
    /// Advice that is added to each refusal.
    pub message: Option<String>,
}

/// The gate, which judges programs as they really start.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    /// Further programs, such as "tar". They are judged outside jobs only.
    pub programs: List<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Field {
    Time,
    Account,
    Partition,
    Qos,
    Nodes,
    Cpus,
    Gpus,
    #[serde(alias = "memory")]
    Mem,
}

/// Bounds on the requests that its selectors match. A selector is globs, and `!` negates one.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limit {
    /// Names it in refusals, records, the report and exceptions.
    pub id: Option<String>,
    /// Selects by partition or queue.
    pub partition: List<String>,
    /// Selects by QOS.
    pub qos: List<String>,
    /// Selects by the submitting program, such as "sbatch".
    pub program: List<String>,
    /// Only for these users, by number or name. `!` leaves one out.
    pub users: List<Id>,
    /// Only for the members of these groups, and any `users`.
    pub groups: List<Id>,
    /// Only for jobs that name one of these accounts. They are globs, and `!` negates one.
    pub accounts: List<String>,
    /// The longest run time.
    pub max_time: Option<Time>,
    /// The most nodes.
    pub max_nodes: Option<u64>,
    /// The fewest nodes.
    pub min_nodes: Option<u64>,
    /// The fewest CPUs over all of the job's nodes.
    pub min_cpus: Option<u64>,
    /// The most CPUs over all of the job's nodes.
    pub max_cpus: Option<u64>,
    /// The most GPUs over all of the job's nodes.
    pub max_gpus: Option<u64>,
    /// The fewest GPUs, for partitions that are kept for GPU work.
    pub min_gpus: Option<u64>,
    /// The fewest CPUs for each GPU, in a job that has any.
    pub min_cpus_per_gpu: Option<u64>,
    /// The most CPUs for each GPU, in a job that has any.
    pub max_cpus_per_gpu: Option<u64>,
    /// The most memory on one node.
    pub max_mem_per_node: Option<Size>,
    /// Memory over all of the job's nodes.
    pub max_mem: Option<Size>,
    /// The most tasks in one array.
    pub max_array_tasks: Option<u64>,
    /// The least time that each task of an array may ask for.
    pub min_array_task_time: Option<Time>,
    /// The most jobs that one tool call may submit to the same partition and QOS.
    pub max_submissions: Option<u64>,
    /// Options that must be given, such as "--constraint" or "-l filesystems".
    pub require_options: List<String>,
    /// Options that may not be given, such as "--reservation" or "--mem=0".
    pub forbid_options: List<String>,
    /// Refuses every request that the selectors match.
    pub forbid: bool,
    pub action: Option<Action>,
    /// Advice that is added to each refusal.
    pub message: Option<String>,
}

/// What may not run on a login node.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Login {
    /// Commands that belong in a job. Absent: the `hpc` pack warns of the usual ones.
    pub forbid: Option<List<CommandPattern>>,
    /// The most processes that `make -j`, `xargs -P` and the like may start. Agents' commands are kept to as many cores.
    pub max_parallel: Option<u64>,
    /// The most CPU time that one of an agent's processes may use.
    pub max_cpu_time: Option<Time>,
    /// The most memory that all of a user's agents may use together.
    pub max_memory: Option<Size>,
    /// Further programs whose processes or threads count against `max_parallel`.
    pub tool: Vec<ParallelTool>,
    /// Advice that is added to each refusal.
    pub message: Option<String>,
}

/// A tool that runs a command, such as an MCP server's shell or ssh tool. Its calls are judged as that command.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// A glob on the client's name for the tool.
    pub name: String,
    /// The input field that holds the command. Write `outer.inner` for a field within another.
    pub command: String,
    /// Where the command runs: the input field that names the host, or else the host itself. Absent: on this machine.
    pub host: Option<String>,
}

/// A rule of your own. Any one of its triggers fires it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Names the rule in messages, `[actions]` and `[[except]]`.
    pub id: String,
    /// Why, and what to do instead.
    #[serde(default)]
    pub message: String,
    /// Default: deny.
    pub action: Option<Action>,
    /// Narrows the rule to these places.
    #[serde(default, rename = "where")]
    pub places: List<Where>,
    /// Only for these users, by number or name. `!` leaves one out.
    #[serde(default)]
    pub users: List<Id>,
    /// Only for the members of these groups, and any `users`.
    #[serde(default)]
    pub groups: List<Id>,
    /// Only for jobs that name one of these accounts. They are globs, and `!` negates one.
    #[serde(default)]
    pub accounts: List<String>,
    #[serde(default)]
    pub run: List<CommandPattern>,
    #[serde(default)]
    pub regex: List<Expression>,
    /// Globs on the client's name for a tool, or on Claude Code's name for the same tool.
    #[serde(default)]
    pub tool: List<String>,
    /// Paths whose content may not be read.
    #[serde(default)]
    pub read: List<String>,
    /// The same for files whose name ends in `token`, which may still go straight to a variable or a program.
    #[serde(default)]
    pub show: List<String>,
    /// Paths that may not be created, changed or removed.
    #[serde(default)]
    pub write: List<String>,
    /// Paths that may be created, but not changed or removed once they exist.
    #[serde(default)]
    pub modify: List<String>,
    /// Paths that may be created, added to and edited, but not overwritten or removed.
    #[serde(default)]
    pub replace: List<String>,
    /// Directories that no recursive change of mode or owner may make unusable.
    #[serde(default)]
    pub ruin: List<String>,
    /// Directories at or above which no recursive walk may start.
    #[serde(default)]
    pub scan: List<String>,
    /// Directories that no recursive delete may take.
    #[serde(default)]
    pub delete: List<String>,
    /// Behaviour that has no fixed spelling.
    #[serde(default)]
    pub does: List<Behaviour>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Where {
    Login,
    Compute,
    Remote,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Behaviour {
    /// Starting processes without end.
    ForkBomb,
    /// Running text straight from the network.
    RunDownload,
    /// Deleting the whole project or its `.git`, if it is a repository.
    WipeProject,
    /// Deleting all of a tree although the call's copy, move or archive of it may have failed.
    DeleteUnsaved,
    /// Deleting a repository's `.git`, or the history in it.
    RemoveHistory,
    /// Checking a path out over its changes.
    DiscardChanges,
    /// Showing a token or a secret variable.
    PrintCredential,
    /// Ending processes by a bare name, by user, or all of them.
    KillByName,
    /// Replacing or removing the whole cron table.
    ReplaceCronTable,
    /// Opening a service on all addresses, or a tunnel out.
    Listen,
    /// Making files writable for everyone.
    OpenToAll,
}

/// A narrow exemption from one of this file's rules. All that it gives must hold.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Except {
    /// A rule id or a family. With `limit`, it may be left out.
    #[serde(default)]
    pub rule: String,
    /// Only the `[[jobs.limit]]` or `[[jobs.budget]]` that has this `id`.
    pub limit: Option<String>,
    /// New values for some of that limit's bounds, such as `{ max_time = "72h" }`. The others stay. Absent: all are lifted.
    #[schemars(with = "Option<BTreeMap<String, serde_json::Value>>")]
    pub set: Option<Box<Bounds>>,
    /// Paths, each of which covers what is below it.
    #[serde(default)]
    pub paths: List<String>,
    #[serde(default)]
    pub run: List<CommandPattern>,
    /// Only for these users, by number or name. `!` leaves one out.
    #[serde(default)]
    pub users: List<Id>,
    /// Only for the members of these groups, and any `users`.
    #[serde(default)]
    pub groups: List<Id>,
    /// Only for jobs that name one of these accounts. They are globs, and `!` negates one.
    #[serde(default)]
    pub accounts: List<String>,
    /// The last day on which it holds, in UTC.
    pub until: Option<Day>,
    /// Why, for whoever reads the policy.
    #[serde(default)]
    pub reason: String,
}

/// Calls and the verdict that each must get. `stanchion policy check` judges them and runs nothing.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Test {
    /// What the group shows.
    #[serde(default)]
    pub name: String,
    /// Shell commands, each judged on its own.
    #[serde(default)]
    pub commands: Vec<String>,
    #[serde(default)]
    pub calls: Vec<TestCall>,
    pub expect: Expect,
    /// The start of a rule id that the message must name.
    pub rule: Option<String>,
    /// Default: /scratch/alice/proj, or a fresh directory if there are files or links.
    pub cwd: Option<String>,
    /// This machine's name. Default: localhost.
    pub host: Option<String>,
    /// Who is asking, by name or number. Default: alice.
    pub user: Option<Id>,
    /// The groups that they are in.
    #[serde(default)]
    pub groups: List<Id>,
    /// The day on which they ask. Default: today.
    pub date: Option<Day>,
    /// Added to USER and HOME, which are the user's name and /home/NAME.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Files and their text, which exist only in memory.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// Symbolic links and their targets.
    #[serde(default)]
    pub links: BTreeMap<String, String>,
    /// Where network file systems are mounted.
    #[serde(default)]
    pub mounts: Vec<String>,
    /// Directories that belong to another user.
    #[serde(default)]
    pub others: Vec<String>,
}

/// A call to another tool than the shell. `{cwd}` in it stands for the working directory.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TestCall {
    pub tool: String,
    pub input: serde_json::Value,
}

/// `pass` allows a warning, and `stop` is ask or deny.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Expect {
    Pass,
    Warn,
    Ask,
    Deny,
    Stop,
}

impl Document {
    /// All that it says about programs, as rows.
    pub fn programs(&self) -> Vec<Row> {
        let wrappers = self.wrapper.iter().map(Wrapper::row);
        let tools = self.login.iter().flat_map(|login| &login.tool).map(ParallelTool::row);
        let queries = self.jobs.iter().flat_map(|jobs| jobs.queries.iter()).map(|name| site::query_row(name));
        self.program.iter().cloned().chain(wrappers).chain(tools).chain(queries).collect()
    }

    /// The ids that its actions and exceptions can name. The packs come last, since they must be parsed.
    pub fn rule_ids(&self) -> impl Iterator<Item = &str> {
        let packed = Pack::ALL.into_iter().flat_map(|pack| &pack.document().rule);
        super::CHECKS
            .iter()
            .map(|check| check.id)
            .chain(self.rule.iter().chain(packed).map(|rule| rule.id.as_str()))
    }

    pub fn audiences(&self) -> impl Iterator<Item = Audience<'_>> {
        let of_jobs = self.jobs.iter().flat_map(|jobs| {
            jobs.limit.iter().map(Limit::audience).chain(jobs.budget.iter().map(Budget::audience))
        });
        self.rule.iter().map(Rule::audience).chain(self.except.iter().map(Except::audience)).chain(of_jobs)
    }

    /// Each limit and budget, as its check, its id and its numbers.
    pub fn limits(&self) -> impl Iterator<Item = (&'static str, Option<&str>, Bounds)> {
        fn row<T: Bounded>(table: &T) -> (&'static str, Option<&str>, Bounds) {
            (T::RULE, table.id(), table.numbers())
        }
        self.jobs.iter().flat_map(|jobs| jobs.limit.iter().map(row).chain(jobs.budget.iter().map(row)))
    }

    /// The commands that may not run on a login node.
    pub fn forbidden(&self) -> impl Iterator<Item = &CommandPattern> {
        self.login.iter().flat_map(|login| &login.forbid).flat_map(|patterns| patterns.iter())
    }
}

impl Rule {
    /// Each list of path patterns, under its key.
    pub fn paths(&self) -> [(&'static str, &[String]); 8] {
        [
            ("read", &self.read),
            ("write", &self.write),
            ("modify", &self.modify),
            ("scan", &self.scan),
            ("delete", &self.delete),
            ("replace", &self.replace),
            ("ruin", &self.ruin),
            ("show", &self.show),
        ]
    }
}

impl Storage {
    pub fn roots(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.root).chain(self.aliases.iter())
    }

    pub fn shallow_levels(&self) -> u32 {
        self.shallow_levels.unwrap_or(SHALLOW_LEVELS)
    }
}

pub const SHALLOW_LEVELS: u32 = 2;
pub const SURVEY_RATE: u64 = 2000;
