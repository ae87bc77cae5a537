//! `unknown.*`: what could not be seen into.

use std::sync::Arc;

use crate::model::effect::{Effect, Kind, Removal, Removing, Times, Unknown};
use crate::model::job::{Amount, Extent, JobRequest, Resources};
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings};
use crate::policy::File;
use crate::policy::context::{Context, Violation};
use crate::policy::glob::PathGlob;
use crate::policy::schema::Document;
use crate::policy::values::Action;

pub fn check(context: &Context<'_>) {
    for &effect in context.effects {
        if let Kind::Unknown(Unknown::Remainder(fact)) = &effect.kind {
            // Unlike code that is opaque by nature, this is the guard's own shortfall, so it is never silent.
            context.report(Violation {
                rule: "unknown.code",
                fact: fact.clone(),
                instead:
                    "keep the script's data in a file of its own, so that all of its code can be checked."
                        .to_owned(),
                effect: Some(effect),
                usual: Some(Action::Ask),
                ..Violation::default()
            });
        }
        if effect.on_disk {
            continue;
        }
        let (rule, fact, instead) = match &effect.kind {
            Kind::Delete(target, Removal { how: Removing::Tree, assumption: None })
                if is_nameless(&target.path) =>
            {
                (
                    "unknown.delete",
                    format!(
                        "this would delete {} recursively, and what that is cannot be worked out",
                        target.path.as_str()
                    ),
                    "print the path first, then delete it by its full name.",
                )
            }
            // The gate will see the real request, and the scheduler itself will say what is wrong with that.
            Kind::Submit { job, .. }
                if context.meets_gate(effect) || (context.is_at_gate(effect) && job.fault.is_some()) =>
            {
                continue;
            }
            Kind::Submit { job, .. } => match unread_part(job, effect) {
                Some(fact) => ("unknown.job", fact, "make sure that it keeps to the cluster's limits."),
                None => continue,
            },
            Kind::Unknown(Unknown::Code(what)) => (
                "unknown.code",
                format!("this would run code that cannot be read: {what}"),
                "write the commands out.",
            ),
            Kind::Unknown(Unknown::Download) => (
                "unknown.code",
                "this would run downloaded text unread".to_owned(),
                "save it and read it first.",
            ),
            Kind::Unknown(Unknown::Syntax { problem, programs, words }) => {
                match covered(context, programs, words) {
                    Some(name) => (
                        "unknown.syntax",
                        format!(
                            "this is not valid shell ({problem}), and it names `{name}`, which a rule covers"
                        ),
                        "correct the syntax, and it will be judged by what it does.",
                    ),
                    None => continue,
                }
            }
            _ => continue,
        };
        let paths = effect.kind.target().map(|target| target.path.as_str().to_owned()).into_iter().collect();
        context.report(Violation {
            rule,
            fact,
            instead: instead.to_owned(),
            effect: Some(effect),
            paths,
            ..Violation::default()
        });
    }
}

fn is_nameless(path: &str) -> bool {
    let has_name = path.holds_any([Mark::Fresh, Mark::Home])
        || path.contains(|c| text::is_literal(c) && !"/.".contains(c));
    path.has_opaque() && !has_name && !path.is_picked_by_name()
}

fn unread_part(job: &JobRequest, effect: &Effect) -> Option<String> {
    if let Some(fault) = &job.fault {
        return Some(format!("the scheduler will probably refuse this request: {fault}"));
    }
    if let Extent::Partial(what) = &job.extent {
        return Some(format!("{what} cannot be read, so this request was checked only in part"));
    }
    let total = Resources::total(&job.parts);
    let amounts = total.amounts().into_iter().filter_map(|(_, set)| set.as_ref());
    let amounts = amounts.filter(|set| set.value == Amount::Unknown).map(|set| &set.origin);
    let names = total.names().into_iter().filter_map(|(_, set)| set.as_ref());
    let unknown =
        amounts.chain(names.filter(|set| !text::is_known(&set.value)).map(|set| &set.origin)).next();
    match unknown {
        Some(origin) => {
            Some(format!("a value in this request ({origin}) cannot be worked out, so it was not checked"))
        }
        None if effect.times == Times::Unknown && job.extent == Extent::Whole => {
            Some("how many jobs this would submit cannot be worked out".to_owned())
        }
        None => None,
    }
}

/// The first of `programs` or `words` that any file or pack has a rule about.
fn covered<'w>(context: &Context<'_>, programs: &'w [String], words: &'w [String]) -> Option<&'w String> {
    let policy = context.evaluation.policy;
    let acts = programs.iter().any(|program| strings::is_among("rm find du", path::base_name(program)));
    let paths = words.iter().filter(|word| word.starts_with(['/', '~', '$']) && (acts || word.len() > 2));
    let paths: Vec<_> =
        paths.map(|word| (word, path::normalize(&context.expand(&text::activate(word))))).collect();
    let holds = |file: &&Arc<File>| {
        policy.is_base(file) || (policy.enforces(file) && Context { file, ..*context }.applies())
    };
    policy.files.iter().filter(holds).find_map(|file| {
        let packs = policy.packs_of(file).into_iter().map(|pack| pack.document());
        std::iter::once(&file.document).chain(packs.map(|pack| -> &Document { pack })).find_map(|document| {
            let globs = covered_paths(&Context { file, site: policy.site_of(file), document, ..*context });
            let is_covered = |path: &str| {
                globs.iter().any(|glob| glob.is_plainly_at_or_below(path::swept_directory(path)))
            };
            let program = programs.iter().find(|program| covers_program(document, path::base_name(program)));
            program.or_else(|| paths.iter().find(|(_, path)| is_covered(path)).map(|(word, _)| *word))
        })
    })
}

fn covers_program(document: &Document, program: &str) -> bool {
    let mut patterns = document.rule.iter().flat_map(|rule| rule.run.iter()).chain(document.forbidden());
    let has_limits =
        document.jobs.as_ref().is_some_and(|jobs| !jobs.limit.is_empty() || !jobs.require.is_empty());
    patterns.any(|pattern| pattern.names(program))
        || (has_limits && strings::is_among("sbatch srun salloc scancel qsub bsub condor_submit", program))
}

fn covered_paths(context: &Context<'_>) -> Vec<PathGlob> {
    let mut patterns: Vec<_> =
        context.document.rule.iter().flat_map(|rule| rule.paths().map(|(_, list)| list).concat()).collect();
    for storage in &context.document.storage {
        let guards = storage.guard_scan.iter().chain(storage.guard_delete.iter()).map(String::as_str);
        let below: Vec<_> = guards.chain([if storage.read_only { "**" } else { "" }]).collect();
        patterns
            .extend(storage.roots().flat_map(|root| below.iter().map(|pattern| path::inside(root, pattern))));
    }
    context.globs(&patterns)
}
