//! `[[rule]]`: the rules that a policy or a pack spells out itself.

use std::cell::LazyCell;

use super::{behaviours, searches, trees};
use crate::host::machine::Entry;
use crate::model::effect::{Change, Effect, Filter, Kind, Permissions, Presence, Removing, Target, Walk};
use crate::model::selection::Selection;
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings, wildcard};
use crate::policy::Layer;
use crate::policy::command::CommandLine;
use crate::policy::context::{Context, Violation};
use crate::policy::glob::PathGlob;
use crate::policy::patterns::Patterns;
use crate::policy::schema::{Rule, SHALLOW_LEVELS};
use crate::policy::values::Action;

/// A path that an effect reaches, and what it does there.
type Hit = (String, String);
type Concerns = fn(&Effect) -> bool;
type Trigger = fn(&Context<'_>, &PathGlob, &Kind, &str) -> Vec<Hit>;

/// Clearing these out modifies nothing that a rule is there to keep.
const BY_PRODUCTS: &str = "*.pyc *.pyo __pycache__ *.bak *.orig *.rej *.swp *.tmp *~ .DS_Store";

/// The keys of [`Rule::paths`] in order, each with the effects that can fire it.
const PATH_TRIGGERS: [(&str, Trigger, Concerns); 8] = [
    ("read", reads, takes_content),
    ("write", writes, |effect| matches!(effect.kind, Kind::Write(..) | Kind::Delete(..))),
    ("modify", modifies, |effect| {
        matches!(effect.kind, Kind::Write(_, Change::Content(_) | Change::Permissions(_)) | Kind::Delete(..))
    }),
    ("scan", scans, |effect| matches!(effect.kind, Kind::Walk(..))),
    ("delete", deletes, |effect| matches!(effect.kind, Kind::Delete(..))),
    ("replace", replaces, |effect| {
        matches!(effect.kind, Kind::Write(_, Change::Content(_)) | Kind::Delete(..)) && !effect.amends
    }),
    ("ruin", ruins, |effect| matches!(effect.kind, Kind::Write(_, Change::Permissions(_)))),
    ("show", reads, |effect| takes_content(effect) && !effect.hands_over),
];

/// Whether `effect` is of a kind that can fire the paths which a rule lists under `key`.
pub fn can_fire(key: &str, effect: &Effect) -> bool {
    PATH_TRIGGERS.iter().any(|(own, _, concerns)| *own == key && concerns(effect))
}

fn takes_content(effect: &Effect) -> bool {
    matches!(effect.kind, Kind::Read(_) | Kind::Walk(_, Walk { reads: Some(_), .. }))
}

pub fn check(context: &Context<'_>) {
    let commands = LazyCell::new(|| context.commands());
    for rule in &context.document.rule {
        if !rule.run.is_empty() || !rule.regex.is_empty() {
            check_commands(context, rule, &commands);
        }
        check_paths(context, rule);
        check_behaviour(context, rule);
        if !rule.tool.is_empty() && *context.place == Default::default() && names_tool(context, rule) {
            report(context, rule, None, format!("this would use the {} tool", context.evaluation.tool), None);
        }
    }
}

fn report(context: &Context<'_>, rule: &Rule, effect: Option<&Effect>, fact: String, path: Option<String>) {
    if !rule.places.is_empty() && !rule.places.iter().any(|&place| context.is_in(place)) {
        return;
    }
    if !rule.accounts.is_empty() && !rule.audience().takes_account(context.account_of(effect).as_deref()) {
        return;
    }
    let fix = match effect.map(|effect| &effect.kind) {
        Some(Kind::Delete(_, removal)) => trees::assumption_fix(removal),
        _ => None,
    };
    context.report(Violation {
        rule: &rule.id,
        fact,
        advice: fix.is_none().then_some(&rule.message),
        instead: fix.unwrap_or_default(),
        effect,
        paths: path.into_iter().collect(),
        audience: Some(rule.audience()),
        usual: Some(rule.action.unwrap_or(Action::Deny)),
        ..Violation::default()
    });
}

fn names_tool(context: &Context<'_>, rule: &Rule) -> bool {
    let tool = context.evaluation.tool;
    let mut names = [tool].into_iter().chain(context.evaluation.clients.usual_name(tool));
    names.any(|name| wildcard::matches_any(&rule.tool, name))
}

fn check_commands(context: &Context<'_>, rule: &Rule, commands: &[(&Effect, CommandLine<'_>)]) {
    for (effect, line) in commands {
        let found =
            rule.regex.iter().map(|expression| expression.matches(line)).find(|found| *found != Ok(false));
        if let Some(Err(problem)) = found {
            let fact = format!("rule `{}` in {} is broken: {problem}", rule.id, context.file.path);
            let instead = "ask the user to correct it; `stanchion policy check` tests the file.".to_owned();
            context.report(Violation {
                rule: "guard.error",
                fact,
                instead,
                usual: if context.file.layer == Layer::Project { Some(Action::Warn) } else { rule.action },
                ..Violation::default()
            });
        } else if found.is_some() || rule.run.iter().any(|pattern| pattern.matches(line)) {
            report(context, rule, Some(effect), format!("this would run `{}`", line.shown()), None);
        }
    }
}

fn check_behaviour(context: &Context<'_>, rule: &Rule) {
    for &behaviour in rule.does.iter() {
        for &effect in context.effects {
            if let Some(fact) = behaviours::fact(context, behaviour, &effect.kind) {
                report(
                    context,
                    rule,
                    Some(effect),
                    fact,
                    effect.kind.target().map(|target| target.path.as_str().to_owned()),
                );
            }
        }
    }
}

fn check_paths(context: &Context<'_>, rule: &Rule) {
    let lists = rule.paths().into_iter().zip(PATH_TRIGGERS).filter(|((_, list), _)| !list.is_empty());
    for ((_, list), (_, trigger, concerns)) in lists {
        let patterns = Patterns::new(context, list);
        for &effect in context.effects.iter().filter(|effect| concerns(effect)) {
            let hits = |path: &str| -> Vec<Hit> {
                let globs = patterns.against(&effect.kind, path);
                globs.iter().flat_map(|glob| trigger(context, glob, &effect.kind, path)).collect()
            };
            for path in effect.kind.target().into_iter().flat_map(Target::spellings) {
                let mut found = hits(path);
                if found.is_empty() {
                    found = context.aliases_of(path).iter().flat_map(|alias| hits(alias)).collect();
                }
                found
                    .into_iter()
                    .for_each(|(path, fact)| report(context, rule, Some(effect), fact, Some(path)));
            }
        }
    }
}

fn reads(context: &Context<'_>, glob: &PathGlob, kind: &Kind, path: &str) -> Vec<Hit> {
    let files = match kind {
        Kind::Walk(target, walk @ Walk { reads: Some(filter), .. }) if target.presence != Presence::File => {
            let mut files = reached(context, glob, &path::inside(path, Mark::All.as_str()));
            files.retain(|file| lets_through(walk, filter, file.strip_prefix(path).unwrap_or_default()));
            files.extend(searches::tracked_matches(context, glob, path, |below| {
                lets_through(walk, filter, below)
            }));
            // What cannot be looked up may be a file itself.
            if target.presence != Presence::Directory {
                files.extend(reached(context, glob, path));
            }
            files
        }
        // As in `find . -type f | xargs grep x`.
        Kind::Read(_) if text::is_deep(path::base_name(path)) => {
            let selection = path.selection();
            let is_found = |below: &str| {
                selection.admits_name(path::base_name(below)) && !selection.leaves_out(&format!("/{below}"))
            };
            [
                reached(context, glob, path),
                searches::tracked_matches(context, glob, path::parent(path), is_found),
            ]
            .concat()
        }
        _ => reached(context, glob, path),
    };
    files.into_iter().map(|file| (file.clone(), format!("this would read {file}"))).collect()
}

/// Whether a search gets to the file at `below` its start.
fn lets_through(walk: &Walk, filter: &Filter, below: &str) -> bool {
    let names: Vec<_> = path::components(below).collect();
    let name = names.last().copied().unwrap_or_default();
    let selects =
        |globs: &[String], name| globs.iter().any(|glob| wildcard::matches(path::base_name(glob), name));
    let included = selects(&filter.include, name);
    let hidden =
        filter.skips_hidden && names.iter().any(|part| part.starts_with('.') && !(included && *part == name));
    (filter.include.is_empty() || included || !text::is_known(name))
        && !hidden
        && !selects(&filter.exclude, name)
        && !names.iter().any(|name| selects(&walk.pruned, name))
        && walk.depth.is_none_or(|depth| names.len() <= depth as usize)
}

fn writes(context: &Context<'_>, glob: &PathGlob, kind: &Kind, path: &str) -> Vec<Hit> {
    let mut files = reached(context, glob, path);
    let Kind::Delete(target, removal) = kind else {
        return files.into_iter().map(|file| (file.clone(), format!("this would write {file}"))).collect();
    };
    if files.is_empty() && removal.how != Removing::Files && target.presence != Presence::File {
        files = reached(context, glob, &path::inside(path, Mark::All.as_str()));
    }
    files.into_iter().map(|file| (file.clone(), trees::removal_fact(&file, removal))).collect()
}

fn modifies(context: &Context<'_>, glob: &PathGlob, kind: &Kind, path: &str) -> Vec<Hit> {
    let exists = |target: &Target| match (target.presence, trees::first_range(path)) {
        (Presence::Unseen, _) if !context.is_local() => {
            matches!(kind, Kind::Delete(..)) || path.has_wildcard()
        }
        (Presence::Unseen, Some(range)) => context.machine().entry(path::parent(range)).is_some(),
        (presence, _) => matches!(presence, Presence::File | Presence::Directory),
    };
    let hits = writes(context, glob, kind, path);
    let is_litter = || {
        let Selection { mut names, .. } = path.selection();
        if names.is_empty() {
            names.push(text::show(path::base_name(path)));
        }
        !text::is_known(path) && names.iter().all(|name| strings::is_among(BY_PRODUCTS, name))
    };
    if !hits.is_empty() && !is_litter() && kind.target().is_some_and(exists) { hits } else { Vec::new() }
}

fn replaces(context: &Context<'_>, glob: &PathGlob, kind: &Kind, path: &str) -> Vec<Hit> {
    let mut hits = writes(context, glob, kind, path);
    if hits.is_empty() {
        return Vec::new();
    }
    let Some(target) = kind.target() else { return Vec::new() };
    // Where not even the home can be seen, nothing shows that the file is new.
    if target.presence == Presence::Absent && context.machine().entry(&context.expand("~")).is_some() {
        return Vec::new();
    }
    if let Kind::Write(_, Change::Content(content)) = kind {
        if is_edit(context, target, content) {
            return Vec::new();
        }
        hits.iter_mut().for_each(|(file, fact)| *fact = format!("this would replace all of {file}"));
    }
    hits
}

/// Whether `content` may have been made from what the file held. That is so if one command reads and writes it, as
/// `sed -i` does, or if the call reads it and writes something that it has not spelt out.
fn is_edit(context: &Context<'_>, target: &Target, content: &str) -> bool {
    let on_it = || {
        context
            .effects
            .iter()
            .filter(|effect| effect.kind.target().is_some_and(|own| own.path == target.path))
    };
    let mut reads = on_it().filter(|effect| matches!(effect.kind, Kind::Read(_)));
    let writes_too = |read: &Effect| {
        on_it().any(|other| matches!(other.kind, Kind::Write(..)) && other.route.is_within(&read.route))
    };
    reads.any(|read| content.is_empty() || !text::is_known(content) || writes_too(read))
}

fn ruins(context: &Context<'_>, glob: &PathGlob, kind: &Kind, path: &str) -> Vec<Hit> {
    let Kind::Write(_, Change::Permissions(change)) = kind else { return Vec::new() };
    let directory = path::swept_directory(path);
    let takes_all = (change.recursive || path.holds(Mark::All)) && !path.holds(Mark::Found);
    let only_files = path.selection().only_files;
    let harms = match context.is_home(&glob.fixed_part()) {
        // The owner must be able to enter and read it, and ssh refuses keys that others could change.
        true => {
            let needed = Permissions::OWNER_READS | if only_files { 0 } else { Permissions::OWNER_RUNS };
            change.gives_away || change.removed & needed != 0 || change.added & Permissions::ALL_WRITE != 0
        }
        false => change.changes_owner || change.removed != 0 || change.added & Permissions::ALL_WRITE != 0,
    };
    let what = if change.changes_owner { "owner" } else { "mode" };
    let is_hit = takes_all && harms && glob.is_plainly_at_or_below(directory);
    Vec::from_iter(
        is_hit
            .then(|| (path.to_owned(), format!("this would change the {what} of everything in {directory}"))),
    )
}

fn scans(context: &Context<'_>, glob: &PathGlob, kind: &Kind, path: &str) -> Vec<Hit> {
    let Kind::Walk(target, walk) = kind else { return Vec::new() };
    let root = glob.fixed_part();
    let start = trees::scanned(path, target, walk).filter(|start| {
        glob.is_plainly_at_or_below(start)
            && !trees::is_shallow(path, walk, &root, SHALLOW_LEVELS)
            && !trees::avoids(start, walk, &root, context.machine())
    });
    start.map(|start| (path.to_owned(), format!("this would walk all of {start}"))).into_iter().collect()
}

fn deletes(context: &Context<'_>, glob: &PathGlob, kind: &Kind, path: &str) -> Vec<Hit> {
    let Kind::Delete(target, removal) = kind else { return Vec::new() };
    if let Some(home) =
        trees::emptied_of_hidden(path).filter(|home| glob.matches(home) && context.is_home(home))
    {
        return vec![(
            path.to_owned(),
            trees::removal_of(&format!("all the hidden files in {home}"), removal),
        )];
    }
    // Clearing out files of one name, such as `*.pyc`, leaves the directory itself.
    let by_name = path.is_picked_by_name();
    let holds_match = |directory: &str| {
        glob.fixed_part().is_empty()
            && !reached(context, glob, &format!("{directory}/{}", Mark::All)).is_empty()
    };
    // As `/lib` is on most systems, the very path may be a link.
    let named = (removal.how != Removing::Files && glob.is_literal() && glob.matches(path)).then_some(path);
    let taken = if by_name { named } else { trees::removed(path, target, removal).or(named) };
    let taken = taken.filter(|directory| glob.is_plainly_at_or_below(directory) || holds_match(directory));
    taken.map(|_| (path.to_owned(), trees::removal_fact(path, removal))).into_iter().collect()
}

/// The paths that match `glob` among those that `path` stands for, as far as a few direct look-ups tell.
pub fn reached(context: &Context<'_>, glob: &PathGlob, path: &str) -> Vec<String> {
    if glob.matches(path) || (glob.is_literal() && glob.covers(path)) {
        return vec![path.to_owned()];
    }
    let mut guesses = glob.guesses(path);
    if guesses.is_empty() {
        return guesses;
    }
    // Nobody goes into a dot-directory by accident, so there a match need not be proved.
    let directory = glob.fixed_part();
    let aimed = !glob.is_literal()
        && path::base_name(&directory).starts_with('.')
        && path::is_within(path, &directory);
    let exists = |file: &String| match context.is_local().then(|| context.machine().entry(file)).flatten() {
        Some(Entry::Directory) => glob.takes_contents() || glob.is_literal(),
        entry => entry.is_some(),
    };
    guesses.retain(|file| aimed || (text::is_known(file) && exists(file)));
    guesses
}
