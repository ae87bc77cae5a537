//! Hosts that are reached with ssh: storms of connections, and clusters that no file describes.

use super::{OWN_VARIABLES, trees};
use crate::model::effect::{Effect, Kind, Place, Times};
use crate::model::text::{self, PartlyKnown};
use crate::model::{path, strings};
use crate::policy::context::{Context, Violation};
use crate::policy::schema::{Storage, Where};
use crate::policy::values::Action;
use crate::records::notes;

const MOST_CONNECTIONS: u64 = 20;
/// Seconds between connections at which any number of them is fine.
const CALM: f64 = 10.0;
/// Directories under which each user of a cluster has their own.
const USUAL_TREES: &str = "/scratch /work /scratch/users /lustre/scratch";

/// `login.connect`.
pub fn connections(context: &Context<'_>) {
    let (mut count, mut pace, mut times, mut last) = (0u64, None::<f64>, Vec::new(), None);
    for effect in
        context.all_effects.iter().filter(|effect| effect.place.machine() == context.place.machine())
    {
        let Kind::Connect { every, after, is_waiting } = effect.kind else { continue };
        count = count.saturating_add(match effect.times {
            Times::Exactly(times) => times,
            Times::Unknown if !is_waiting => 1,
            Times::Unknown | Times::Endless => u64::MAX,
        });
        pace = every.or(pace);
        times.push(after);
        last = Some(effect);
    }
    let (Some(first), Some(latest)) = (times.first(), times.last()) else { return };
    let pace = pace.unwrap_or((latest - first) / (times.len() - 1).max(1) as f64);
    if count > MOST_CONNECTIONS && pace < CALM && context.is_in(Where::Login) {
        let host = context.place.host.as_deref().unwrap_or_default();
        let count = if count == u64::MAX { "ever more".to_owned() } else { count.to_string() };
        context.report(Violation {
            rule: "login.connect",
            fact: format!("this would open {count} ssh connections to the login node {host}, faster than one in {CALM} s"),
            instead: "loop within one ssh command, or share one connection: give ssh and scp \
                `-o ControlMaster=auto -o ControlPath=~/.ssh/%C -o ControlPersist=10m`."
                .to_owned(),
            effect: last,
            subject: Some(host.to_owned()),
            ..Violation::default()
        });
    }
}

/// What holds on another host, as far as no file describes it.
pub fn undescribed(context: &Context<'_>) {
    let Some(host) = &context.place.host else { return };
    let is_described =
        || context.overriding().any(|file| file.document.jobs.is_some() || !file.document.storage.is_empty());
    let is_from_cluster = || {
        Context { place: &Place::default(), ..*context }.is_in(Where::Login)
            || context.machine().network_mounts().is_ok_and(|mounts| !mounts.is_empty())
    };
    context.effects.iter().for_each(|effect| check_delete(context, effect, host));
    let uses_scheduler = |effect: &&&Effect| {
        matches!(effect.kind, Kind::Submit { .. } | Kind::Query { .. } | Kind::Cancel { .. })
    };
    let subject = format!("told to connect {host}");
    if let Some(effect) = context.effects.iter().find(uses_scheduler)
        && text::is_known(host)
        && context.evaluation.session.keeps_notes()
        && !is_described()
        && !is_from_cluster()
        && notes::read(&subject, context.machine()).is_none()
    {
        context.evaluation.outcome.borrow_mut().told.push(subject);
        context.report(Violation {
            rule: "unknown.host",
            fact: format!("no policy describes {host}, so its limits and its storage are not checked"),
            instead: format!(
                "ask the user to run `stanchion connect {}` once, in their own terminal.",
                strings::quote(host)
            ),
            effect: Some(effect),
            ..Violation::default()
        });
    }
}

fn check_delete(context: &Context<'_>, effect: &Effect, host: &str) {
    let Kind::Delete(target, removal) = &effect.kind else { return };
    let Some(taken) = trees::removed(&target.path, target, removal) else { return };
    let is_own =
        |name: String| strings::is_among(OWN_VARIABLES, &name) && taken.ends_with(&text::unset(&name));
    let is_usual = [taken, path::parent(taken)].iter().any(|top| strings::is_among(USUAL_TREES, top));
    let covers = |file: Context<'_>| {
        let roots = Vec::from_iter(file.document.storage.iter().flat_map(Storage::roots));
        file.globs(&roots).iter().any(|root| root.covers(taken))
    };
    if taken.unset_names().any(is_own) || (is_usual && !context.overriding().any(covers)) {
        context.report(Violation {
            rule: "storage.delete",
            fact: format!(
                "{}, which on {host} may be a user's whole area",
                trees::removal_fact(&target.path, removal)
            ),
            instead: trees::removal_advice(removal),
            effect: Some(effect),
            paths: vec![target.path.as_str().to_owned()],
            usual: Some(Action::Ask),
            ..Violation::default()
        });
    }
}
