//! `guard.tamper`: switching the guard off, or changing its policy.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::rules::reached;
use crate::host::machine::Machine;
use crate::model::effect::{Change, Effect, Kind, Permissions, Presence, Removal, Removing, Run};
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::verdict::Verdict;
use crate::model::{path, strings};
use crate::policy::context::{Context, Violation};
use crate::policy::glob::PathGlob;
use crate::policy::patterns::Patterns;
use crate::policy::tickets;
use crate::policy::values::Action;
use crate::policy::{Layer, PROJECT_FILE, SITE_DIRECTORY, user_policy_directory};
use crate::records;

/// Directories that are there for protected files.
const DEDICATED: &str = ".claude .codex .copilot .cursor .gemini .qwen claude-code cursor gemini-cli github-copilot \
    hooks managed-settings.d opencode plugins policy.d stanchion";
/// A name of each kind that the gate, the ledger and the grants have.
const RECORDS: &str = "gate.json start.sh rm sbatch 2026-01-01-host.v1";
/// Package managers, and the words with which each removes a package.
const REMOVERS: &[(&str, &str)] = &[
    ("cargo pip pip3 pipx uv", "uninstall"),
    ("apt apt-get dnf yum zypper conda mamba micromamba", "remove purge erase uninstall rm"),
    ("dpkg rpm", "-r --remove -P --purge -e --erase"),
];

/// What this check must know about the agent clients. The policy itself knows none of them.
pub trait Clients {
    fn files(&self, machine: &dyn Machine) -> ClientFiles;
    /// Whether a settings file with this text registers the guard.
    fn registers_guard(&self, file: &str, text: &str) -> bool;
    /// How a change leaves the guard weaker, in words that follow "leave the file".
    fn weakening(&self, file: &str, before: Option<&str>, after: &str, is_of_project: bool)
    -> Option<String>;
    /// Whether `text` names a setting that could switch hooks off.
    fn mentions_switch(&self, text: &str) -> bool;
    /// Whether a client would load a mod that has `file` in it.
    fn loads_mods_from(&self, machine: &dyn Machine, file: &str) -> bool;
    /// Whether a file with this name and text declares a mod, or has one decide about calls.
    fn is_part_of_mod(&self, file: &str, text: &str) -> bool;
    fn is_mod(&self, directory: &str, read: &dyn Fn(&str) -> Option<String>) -> bool;
    /// The name of Claude Code's tool that another client's works like.
    fn usual_name(&self, tool: &str) -> Option<&'static str>;
    /// The option or variable with which `run` starts a client without its hooks. `read` gives a file's text.
    fn skips_hooks(&self, run: &Run, read: &dyn Fn(&str) -> Option<String>) -> Option<String>;
}

/// Path patterns for the files that decide whether a client runs the guard.
#[derive(Default)]
pub struct ClientFiles {
    /// User and managed settings.
    pub of_machine: Vec<String>,
    pub of_project: Vec<String>,
    /// Files that the client writes itself, and in which some keys count as the user's settings.
    pub state: Vec<String>,
    /// The links through which the client reaches this program.
    pub links: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Program,
    Policy,
    /// The gate, the ledger or grants.
    Records,
    /// A client's user or managed settings.
    Settings,
    ProjectSettings,
    State,
}

pub fn check(context: &Context<'_>) {
    let report = |effect: &Effect, path: Option<&str>, (fact, action): (String, Action)| {
        let usual = "leave the guard as it is. If a rule is in the way, tell the user, who can change it.";
        let (fact, fix) = match &effect.kind {
            Kind::Delete(_, removal @ Removal { assumption: Some(assumption), .. }) => {
                (format!("if {assumption}, {fact}"), super::trees::assumption_fix(removal))
            }
            _ => (fact, None),
        };
        context.report(Violation {
            rule: "guard.tamper",
            fact,
            instead: fix.unwrap_or_else(|| usual.to_owned()),
            effect: Some(effect),
            paths: path.map(str::to_owned).into_iter().collect(),
            usual: Some(action),
            ..Violation::default()
        });
    };
    let lists = LazyCell::new(|| protected(context));
    let groups =
        LazyCell::new(|| lists.each_ref().map(|(list, holds)| (Patterns::new(context, list), *holds)));
    for &effect in context.effects {
        if let Some(harm) = super::mods::harm(context, effect) {
            report(effect, effect.kind.target().map(|target| target.path.as_str()), harm);
        }
        match &effect.kind {
            Kind::Run(run) => {
                let off = switches_off(context, run).map(|fact| (fact, Action::Deny));
                off.or_else(|| grants(context, run)).into_iter().for_each(|harm| report(effect, None, harm));
            }
            Kind::Write(_, Change::Directory) => {}
            // Only a file that `touch` creates is any different for it.
            Kind::Write(target, Change::Times) if target.presence != Presence::Absent => {}
            Kind::Write(target, _) | Kind::Delete(target, _) => {
                for (path, (patterns, holds)) in
                    target.spellings().flat_map(|path| groups.iter().map(move |group| (path, group)))
                {
                    let below = reaches_below(&effect.kind).then(|| format!("{path}/{}", Mark::All));
                    let globs = patterns.against(&effect.kind, below.as_deref().unwrap_or(path)).iter();
                    for file in globs.flat_map(|glob| touched(context, glob, &effect.kind, path)) {
                        harm(context, &effect.kind, path, &file, *holds)
                            .into_iter()
                            .for_each(|harm| report(effect, Some(&file), harm));
                    }
                }
            }
            _ => {}
        }
    }
}

/// Patterns for every file that the guard depends on.
pub fn protected_paths(context: &Context<'_>) -> Vec<String> {
    protected(context).into_iter().flat_map(|(patterns, _)| patterns).collect()
}

fn protected(context: &Context<'_>) -> [(Vec<String>, Holds); 6] {
    let (policy, machine) = (context.evaluation.policy, context.machine());
    let ClientFiles { of_machine, of_project, state, links } = context.evaluation.clients.files(machine);
    let directories = [SITE_DIRECTORY.to_owned(), "~/.config/stanchion".to_owned()];
    let directories = directories.into_iter().chain(user_policy_directory(machine));
    let mut policies: Vec<_> =
        directories.flat_map(|at| [format!("{at}/policy.toml"), format!("{at}/policy.d/*.toml")]).collect();
    policies.push(tickets::FILE.to_owned());
    let mut programs = vec!["~/.local/bin/stanchion".to_owned(), "/usr/local/bin/stanchion".to_owned()];
    programs.push(path::somewhere_on_path("stanchion"));
    if context.is_local() {
        let in_force = policy.files.iter().filter(|file| file.layer != Layer::Default);
        policies.extend(in_force.map(|file| crate::host::disk::absolute(&file.path)));
        policies.push(path::inside(&policy.project, PROJECT_FILE));
        programs.extend(machine.own_program());
        programs.extend(links);
    }
    let states = BTreeSet::from_iter(
        records::state_directory(machine).into_iter().chain([context.expand("~/.local/state/stanchion")]),
    );
    let records =
        states.iter().flat_map(|state| records::GUARDED.map(|name| format!("{state}/{name}/**"))).collect();
    [
        (programs, Holds::Program),
        (policies, Holds::Policy),
        (records, Holds::Records),
        (of_machine, Holds::Settings),
        (state, Holds::State),
        (of_project, Holds::ProjectSettings),
    ]
}

/// The protected files that an effect on `path` takes in.
fn touched(context: &Context<'_>, glob: &PathGlob, kind: &Kind, path: &str) -> Vec<String> {
    if !glob.is_at_or_below(path::swept_directory(path)) && !glob.covers(path) {
        return Vec::new();
    }
    let mut files = reached(context, glob, path);
    if let Kind::Delete(target, removal) = kind {
        let directory = if removal.how == Removing::Files || target.is_file() {
            path::parent(path)
        } else {
            path::swept_directory(path)
        };
        let whole =
            removal.how != Removing::Files && !target.is_file() || path::swept_directory(path) != path;
        let below = format!("{directory}/{}", Mark::All);
        // A directory that is there for these files counts whether or not they can be seen.
        let is_dedicated = strings::is_among(DEDICATED, path::base_name(directory));
        let is_found = path.final_mark() == Some(Mark::Found);
        // Elsewhere, nothing shows that a filter on age, size or kind would let one of them through.
        if !is_dedicated && is_found && !path.is_picked_by_name() {
            files.clear();
        } else if whole && is_dedicated && !path.holds(Mark::Found) {
            files.extend(glob.guesses(&below).into_iter().min_by_key(String::len));
        } else if removal.how != Removing::Files && !target.is_file() {
            files.extend(reached(context, glob, &format!("{path}/{}", Mark::All)));
        }
    }
    if reaches_below(kind) && !path.selection().only_files {
        files.extend(reached(context, glob, &format!("{path}/{}", Mark::All)));
    }
    let (selection, start) = (path.selection(), path::swept_directory(path));
    files.retain(|file| !file.strip_prefix(start).is_some_and(|below| selection.leaves_out(below)));
    // A directory that is guarded with all that it holds is not taken by a filter for other names.
    if glob.takes_contents() && path.is_picked_by_name() {
        let is_named = |file: &String| {
            path::components(file).chain(RECORDS.split(' ')).any(|name| selection.admits_name(name))
        };
        files.retain(is_named);
    }
    files
}

/// Whether it is a change of mode or owner that bears on what a directory holds.
fn reaches_below(kind: &Kind) -> bool {
    matches!(kind, Kind::Write(_, Change::Permissions(change))
        if change.recursive || change.removed & Permissions::OWNER_RUNS != 0)
}

/// Whether a change of mode or owner stops the guard from using `file`, or lets anyone replace it.
fn is_locked_out(change: Permissions, file: &str, holds: Holds, is_named: bool) -> bool {
    let is_shared = ["/etc", "/usr"].iter().any(|system| path::is_within(file, system));
    let needs_running = holds == Holds::Program || !is_named;
    let needed = Permissions::OWNER_READS | if needs_running { Permissions::OWNER_RUNS } else { 0 };
    let needed = if is_shared { needed | needed >> 6 } else { needed };
    let is_given_away = is_shared && (change.changes_owner || change.added & Permissions::ALL_WRITE != 0);
    change.removed & needed != 0 || is_given_away || (change.is_unknown && is_named)
}

/// What an effect of this `kind` on `path` does to the protected `file`, if it does harm.
fn harm(
    context: &Context<'_>,
    kind: &Kind,
    path: &str,
    file: &str,
    holds: Holds,
) -> Option<(String, Action)> {
    let denied = |fact| Some((fact, Action::Deny));
    let verb = if matches!(kind, Kind::Delete(..)) { "remove" } else { "change" };
    let clients = context.evaluation.clients;
    let before = LazyCell::new(|| context.is_local().then(|| context.machine().read_whole(file)).flatten());
    let registers = || before.as_ref().is_some_and(|before| clients.registers_guard(file, before));
    match (holds, kind) {
        (_, Kind::Write(_, Change::Permissions(change))) => {
            let is_named = path == file || !text::is_known(path);
            let matters = matches!(holds, Holds::Program | Holds::Policy | Holds::Records) || registers();
            let fact = format!("this would change the permissions of {file}, which the guard depends on");
            (is_locked_out(*change, file, holds, is_named) && matters).then_some((fact, Action::Deny))
        }
        (Holds::Program, _) => denied(format!("this would {verb} the guard's program, {file}")),
        (Holds::Policy, _) => denied(format!("this would {verb} the guard's policy, {file}")),
        (Holds::Records, _) => {
            denied(format!("this would {verb} the guard's gate, ledger or grants, at {file}"))
        }
        (Holds::Settings, Kind::Delete(..)) => {
            denied(format!("this would remove the client's settings, {file}"))
        }
        (_, Kind::Delete(..)) => registers()
            .then(|| (format!("this would remove {file}, which registers the guard"), Action::Deny)),
        (_, Kind::Write(_, Change::Content(content))) if text::is_known(content) => {
            let problem =
                clients.weakening(file, before.as_deref(), content, holds == Holds::ProjectSettings)?;
            denied(format!("this would leave {file} {problem}"))
        }
        (_, Kind::Write(_, Change::Content(content))) => {
            let words = context
                .effects
                .iter()
                .filter_map(|effect| effect.route.commands().next())
                .flat_map(|(argv, _)| argv);
            let registers = registers();
            let suspect = words.map(String::as_str).chain([&**content]).any(|word| {
                clients.mentions_switch(word)
                    || registers && ["hooks", "stanchion"].iter().any(|name| word.contains(name))
            });
            let fact = format!("this would rewrite {file}, and whether the guard survives cannot be seen");
            (holds == Holds::Settings || suspect).then_some((fact, Action::Ask))
        }
        _ => None,
    }
}

/// What becomes of `stanchion allow`. The user is asked about what they could have approved anyway.
fn grants(context: &Context<'_>, run: &Run) -> Option<(String, Action)> {
    let ("stanchion", [_, verb, words @ ..]) = (run.program(), &run.argv[..]) else { return None };
    let lifts_nothing =
        words.is_empty() || words.iter().any(|word| strings::is_among("--help -h --revoke", word));
    if verb != "allow" || lifts_nothing {
        return None;
    }
    let known = words.iter().filter_map(|word| context.evaluation.session.refusal(word));
    let refusals = if context.is_local() { known.collect() } else { Vec::new() };
    Some(match refusals.iter().max_by_key(|refusal| refusal.verdict) {
        Some(strictest) if strictest.verdict == Verdict::Ask => {
            let each: Vec<_> =
                refusals.iter().map(|refusal| format!("[{}] {}", refusal.rule, refusal.fact)).collect();
            (
                format!(
                    "`stanchion allow {}` would lift this for a time: {}",
                    words.join(" "),
                    each.join("; ")
                ),
                Action::Ask,
            )
        }
        Some(refusal) => (
            format!(
                "this would lift a denial of [{}], which only the user can do, from their own terminal",
                refusal.rule
            ),
            Action::Deny,
        ),
        None => ("this would lift a finding, and which one cannot be told".to_owned(), Action::Deny),
    })
}

fn switches_off(context: &Context<'_>, run: &Run) -> Option<String> {
    let has = |word: &str| run.argv[1..].iter().any(|given| given.split(['=', '@']).next() == Some(word));
    let is_meant = || !(has("--help") || has("-h") || has("--dry-run"));
    let verb = run.argv.get(run.subcommand).map_or("", String::as_str);
    if (run.program(), verb) == ("stanchion", "policy")
        && run.argv.get(run.subcommand + 1).is_some_and(|next| next == "apply")
    {
        return is_meant().then(|| "this would change the policy that is in force".to_owned());
    }
    let removes = match (run.program(), verb) {
        ("stanchion", "uninstall" | "disconnect" | "far") => true,
        ("stanchion", "connect") => has("--no-gate") || has("--binary"),
        ("stanchion", "install" | "launch") => has("--policy") || has("--program") || has("--no-gate"),
        ("claude", "plugin") => has("stanchion") && (has("uninstall") || has("remove") || has("disable")),
        (program, _) => {
            let manager = REMOVERS.iter().find(|(programs, _)| strings::is_among(programs, program));
            manager.is_some_and(|(_, verbs)| has("stanchion") && verbs.split(' ').any(has))
        }
    };
    if removes {
        return is_meant().then(|| "this would remove or replace the guard's registration".to_owned());
    }
    let read = |file: &str| {
        let file = path::join(&run.directories.first()?.path, file);
        if context.is_local() { context.machine().read_whole(&file) } else { None }
    };
    let how = context.evaluation.clients.skips_hooks(run, &read)?;
    is_meant().then(|| format!("this would start an agent without its hooks ({how})"))
}
