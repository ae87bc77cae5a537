//! `storage.*`: shared trees.

use std::cell::LazyCell;

use super::trees;
use crate::model::effect::{Change, Effect, Kind, Removal, Removing, Target, Walk};
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings};
use crate::policy::context::{Context, Violation};
use crate::policy::glob::{PathGlob, is_literal};
use crate::policy::schema::Storage;
use crate::policy::values::Action;

/// Where clusters usually have a node's own disk or memory.
const NODE_LOCAL: [&str; 8] =
    ["/tmp", "/var/tmp", "/dev/shm", "/local", "/localscratch", "/lscratch", "/scratch/local", "/mnt/local"];

/// A storage under one spelling of its root.
struct Tree<'t> {
    context: &'t Context<'t>,
    storage: &'t Storage,
    /// Every spelling, expanded.
    roots: &'t [String],
    root: &'t str,
}

pub fn check(context: &Context<'_>) {
    if !context
        .effects
        .iter()
        .any(|effect| matches!(effect.kind, Kind::Write(..) | Kind::Walk(..) | Kind::Delete(..)))
    {
        return;
    }
    for storage in &context.document.storage {
        let roots: Vec<_> = storage.roots().map(|root| path::normalize(&context.expand(root))).collect();
        roots.iter().for_each(|root| Tree { context, storage, roots: &roots, root }.check());
    }
}

impl Tree<'_> {
    fn check(&self) {
        let whole = LazyCell::new(|| PathGlob::new(self.root));
        let scan = LazyCell::new(|| self.guards(&self.storage.guard_scan));
        let delete = LazyCell::new(|| self.guards(&self.storage.guard_delete));
        for &effect in self.context.effects {
            let Some(target) = effect.kind.target() else { continue };
            for path in target.spellings().filter(|path| !diverges(path, self.root)) {
                let changes = matches!(effect.kind, Kind::Write(..) | Kind::Delete(..));
                if changes && self.storage.read_only && whole.may_cover(path) {
                    self.read_only(effect, path);
                }
                if changes && path::is_within(path, self.root) {
                    self.others(effect, path);
                }
                match &effect.kind {
                    Kind::Walk(_, walk) => self.scan(effect, path, target, walk, &scan),
                    Kind::Delete(_, removal) => self.delete(effect, path, target, removal, &delete),
                    Kind::Write(_, Change::Times) if self.storage.purged && whole.may_cover(path) => {
                        self.purge(effect, path);
                    }
                    _ => {}
                }
            }
        }
    }

    fn guards(&self, patterns: &[String]) -> Vec<PathGlob> {
        let below = patterns.iter().map(|pattern| self.context.expand(&path::inside(self.root, pattern)));
        below.chain([self.root.to_owned()]).map(|pattern| PathGlob::new(&pattern)).collect()
    }

    fn scan(&self, effect: &Effect, path: &str, target: &Target, walk: &Walk, guards: &[PathGlob]) {
        let levels = self.storage.shallow_levels();
        let Some(start) = trees::scanned(path, target, walk) else { return };
        if trees::is_shallow(path, walk, self.root, levels)
            || !(is_guarded(guards, start)
                || trees::first_range(path).is_some_and(|range| is_guarded(guards, range)))
            || self.roots.iter().any(|root| trees::avoids(start, walk, root, self.context.machine()))
            || self.is_staging(effect, start, walk)
        {
            return;
        }
        let fact = match walk.depth {
            None => format!("this would walk all of {start}"),
            Some(0) => format!("expanding {path} would list more than {levels} levels"),
            Some(depth) => format!("this would walk {depth} levels of {path}"),
        };
        let mut instead = format!("start in a subdirectory, or list at most {levels} levels.");
        let Context { place, evaluation, .. } = self.context;
        // Stanchion is on another host only as a far side, or because that host is a part of this cluster.
        let is_at_hand = place.host.is_none() || evaluation.session.has_far_side(place);
        if self.storage.survey_rate != Some(0) && is_at_hand && !place.job {
            // A survey crosses no mount, and takes no wildcard.
            let fixed =
                PathGlob::new(if path::is_within(start, self.root) { start } else { self.root }).fixed_part();
            let fixed = if text::is_known(&fixed) { strings::quote(&fixed) } else { "DIR".to_owned() };
            let ssh = place.host.as_ref().map(|host| format!("ssh {host} ")).unwrap_or_default();
            instead += &format!(
                " `{ssh}stanchion survey {fixed}` measures all of it at a safe pace, and with `--name GLOB` searches it."
            );
        }
        self.report("storage.scan", effect, path, &fact, &instead);
    }

    /// Whether a job copies one directory of a read-only tree to its node's own space.
    fn is_staging(&self, effect: &Effect, start: &str, walk: &Walk) -> bool {
        let is_one_directory =
            start != self.root && path::is_within(start, self.root) && !start.has_wildcard();
        let is_by_tar = |own: &Effect| {
            own.route.commands().next().is_some_and(|(argv, _)| path::base_name(&argv[0]) == "tar")
        };
        // One `tar` may pipe the tree to another.
        let goes_with =
            |other: &Effect| other.route.is_within(&effect.route) || (is_by_tar(effect) && is_by_tar(other));
        let is_the_copy = |other: &&Effect| match &other.kind {
            Kind::Write(copy, _) if goes_with(other) => copy
                .spellings()
                .last()
                .is_some_and(|copy| NODE_LOCAL.iter().any(|space| path::is_within(copy, space))),
            _ => false,
        };
        self.storage.read_only
            && self.context.place.job
            && walk.reads.is_some()
            && is_one_directory
            && self.context.effects.iter().any(is_the_copy)
    }

    fn delete(&self, effect: &Effect, path: &str, target: &Target, removal: &Removal, guards: &[PathGlob]) {
        // In last place, a wildcard ranges over directories only if the command can remove one.
        let range = trees::first_range(path).filter(|range| *range != path && !text::is_deep(range));
        if trees::removed(path, target, removal)
            .into_iter()
            .chain(range)
            .any(|taken| is_guarded(guards, taken))
        {
            let instead = trees::removal_advice(removal);
            self.report("storage.delete", effect, path, &trees::removal_fact(path, removal), &instead);
        }
    }

    fn others(&self, effect: &Effect, path: &str) {
        let directory = path::swept_directory(path);
        let fact = match &effect.kind {
            Kind::Delete(_, removal) if removal.how != Removing::Files && !path.holds(Mark::Found) => {
                trees::removal_fact(path, removal)
            }
            Kind::Write(_, Change::Permissions(_)) => {
                format!("this would change the mode or owner of {path}")
            }
            _ => return,
        };
        // The built-in pack guards only mounts that the other nodes share.
        let is_in_sight =
            self.context.is_local() || !std::ptr::eq(self.context.document, &self.context.file.document);
        if is_in_sight && text::is_known(directory) && self.context.machine().is_anothers(directory) {
            let instead = "work in the user's own directories, or leave this to the owner.";
            self.report(
                "storage.others",
                effect,
                path,
                &format!("{fact}, which belongs to another user"),
                instead,
            );
        }
    }

    fn read_only(&self, effect: &Effect, path: &str) {
        let (fact, fix) = match &effect.kind {
            Kind::Delete(_, removal) => (trees::removal_fact(path, removal), trees::assumption_fix(removal)),
            _ => (format!("this would write {path}"), None),
        };
        let instead = fix.as_deref().unwrap_or("read from there, and write in your own directories.");
        self.report("storage.read-only", effect, path, &format!("{fact}, which is read-only"), instead);
    }

    fn purge(&self, effect: &Effect, path: &str) {
        let name = path::base_name(path);
        let is_finder = |(argv, _): (&[String], _)| {
            strings::is_among("find bfs fd fdfind lfs", path::base_name(&argv[0]))
        };
        // As in `touch "${found%.done}.ok"`.
        let is_new = name.holds_any([Mark::All, Mark::Found]) && name.ends_with(|c: char| c.is_ascii());
        if !text::is_known(name)
            && !is_new
            && (path::components(path).any(text::is_deep) || effect.route.commands().any(is_finder))
        {
            let fact = format!(
                "this would refresh file times all over {} and so dodge the purge",
                path::swept_directory(path)
            );
            self.report(
                "storage.purge",
                effect,
                path,
                &fact,
                "move what must be kept to storage that is not purged.",
            );
        }
    }

    fn report(&self, rule: &str, effect: &Effect, path: &str, fact: &str, instead: &str) {
        let advice = match rule {
            "storage.scan" => self.storage.scan_message.as_deref(),
            "storage.delete" | "storage.others" => self.storage.delete_message.as_deref(),
            _ => None,
        };
        let name = self.storage.name.as_deref().unwrap_or(&self.roots[0]);
        let relation =
            if path::is_within(self.root, path::swept_directory(path)) && !path::is_within(path, self.root) {
                "it holds "
            } else {
                ""
            };
        self.context.report(Violation {
            rule,
            fact: format!("{fact} ({relation}shared storage \"{name}\")"),
            instead: instead.to_owned(),
            advice: advice.or(self.storage.message.as_deref()),
            effect: Some(effect),
            paths: vec![path.to_owned()],
            // A storage that denies the rest does not make a refusal of this question.
            chosen: self.storage.action.filter(|action| rule != "storage.others" || *action < Action::Ask),
            usual: None,
            ..Violation::default()
        });
    }
}

/// Whether `path` plainly lies neither in the tree at `root` nor above it.
fn diverges(path: &str, root: &str) -> bool {
    let names = path::components(path).zip(path::components(root));
    names.take_while(|(own, other)| text::is_known(own) && is_literal(other)).any(|(own, other)| own != other)
}

fn is_guarded(guards: &[PathGlob], directory: &str) -> bool {
    guards.iter().any(|guard| guard.is_at_or_below(directory))
}
