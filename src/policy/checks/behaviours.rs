//! A rule's `does`: behaviour that has no fixed spelling.

use super::trees;
use crate::model::effect::{Change, Hazard, Kind, Permissions, Presence, Removal, Removing, Target, Unknown};
use crate::model::text::{Mark, PartlyKnown};
use crate::model::{path, strings, wildcard};
use crate::policy::context::Context;
use crate::policy::schema::Behaviour;

/// The parts of `.git` without which history is lost.
const HISTORY: &str = "objects refs logs packed-refs";

/// Whether an effect of this `kind` may be `behaviour`, whatever its context is.
pub fn can_show(behaviour: Behaviour, kind: &Kind) -> bool {
    matches!(
        (behaviour, kind),
        (Behaviour::ForkBomb, Kind::ForkBomb)
            | (Behaviour::RunDownload, Kind::Unknown(Unknown::Download))
            | (Behaviour::DiscardChanges, Kind::Hazard(Hazard::DiscardChanges, _))
            | (Behaviour::PrintCredential, Kind::Hazard(Hazard::PrintCredential, _))
            | (Behaviour::KillByName, Kind::Hazard(Hazard::KillByName, _))
            | (Behaviour::ReplaceCronTable, Kind::Hazard(Hazard::ReplaceCronTable, _))
            | (Behaviour::DeleteUnsaved, Kind::Hazard(Hazard::DeleteUnsaved, _))
            | (Behaviour::Listen, Kind::Hazard(Hazard::Listen, _))
            | (Behaviour::OpenToAll, Kind::Write(_, Change::Permissions(_)))
            | (Behaviour::WipeProject | Behaviour::RemoveHistory, Kind::Delete(..))
    )
}

/// What an effect of this `kind` would do, if that is `behaviour`.
pub fn fact(context: &Context<'_>, behaviour: Behaviour, kind: &Kind) -> Option<String> {
    match (behaviour, kind) {
        _ if !can_show(behaviour, kind) => None,
        (Behaviour::ForkBomb, _) => Some("this would start processes without end".to_owned()),
        (Behaviour::RunDownload, _) => Some("this would run downloaded text unread".to_owned()),
        (_, Kind::Hazard(_, what)) => Some(format!("this would {what}")),
        (Behaviour::OpenToAll, Kind::Write(target, Change::Permissions(change))) => {
            let opens = change.added & Permissions::ALL_WRITE != 0;
            opens.then(|| format!("this would make {} writable for every user", target.path.as_str()))
        }
        (Behaviour::WipeProject, Kind::Delete(target, removal)) => wipes_project(context, target, removal),
        (Behaviour::RemoveHistory, Kind::Delete(target, removal)) => {
            removes_history(context, target, removal)
        }
        _ => None,
    }
}

fn wipes_project(context: &Context<'_>, target: &Target, removal: &Removal) -> Option<String> {
    let project = &context.evaluation.policy.project;
    let takes_project = |path: &&str| {
        let takes_all = match removal.how {
            Removing::Tree => !path.holds(Mark::Found),
            Removing::Files => path.holds(Mark::All) && !path.is_picked_by_name(),
            Removing::Move => false,
        };
        takes_all
            && trees::removed(path, target, removal).is_some_and(|taken| path::is_within(project, taken))
    };
    let history = path::inside(project, ".git");
    let takes_history = |path: &&str| {
        let taken = path::swept_directory(path);
        let is_part = path::parent(taken) == history && strings::is_among(HISTORY, path::base_name(taken));
        let is_named = match path.selection() {
            found if path.holds(Mark::Found) => {
                found.names == [".git"] && !found.leaves_out(".git") && path::is_within(project, taken)
            }
            _ => path::parent(taken) == project && wildcard::expands_to(path::base_name(taken), ".git"),
        };
        removal.how == Removing::Tree && (is_named || is_part)
    };
    let (path, loss) = match target.spellings().find(takes_project) {
        Some(path) => (path, "the whole project"),
        None => (target.spellings().find(takes_history)?, "the project's history"),
    };
    let is_repository = context.is_local() && context.machine().entry(&history).is_some();
    is_repository.then(|| format!("{}, and so {loss}", trees::removal_fact(path, removal)))
}

/// The `.git` of a clone that the call has only just made holds nobody's work.
fn removes_history(context: &Context<'_>, target: &Target, removal: &Removal) -> Option<String> {
    let taken = path::swept_directory(&target.path);
    let found_by_name = target.path.to_string().ends_with("/**/.git");
    if found_by_name
        && removal.how == Removing::Tree
        && path::is_within(&context.evaluation.policy.project, taken)
    {
        return Some(trees::removal_fact(&target.path, removal) + ", and so the project's history");
    }
    let is_part = strings::is_among(HISTORY, path::base_name(taken));
    let repository =
        Some(if is_part { path::parent(taken) } else { taken }).filter(|path| path.ends_with("/.git"))?;
    let is_old =
        target.presence != Presence::Absent || path::parent(repository) == context.evaluation.policy.project;
    let takes_all =
        removal.how != Removing::Move && !target.path.is_picked_by_name() && !repository.holds(Mark::Fresh);
    (is_old && takes_all)
        .then(|| trees::removal_fact(&target.path, removal) + ", which holds the repository's history")
}
