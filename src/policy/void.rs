//! Exceptions that are valid, and yet can never apply.

use super::schema::{Except, Pack, Rule};
use super::values::{Action, names_rule};
use super::{CHECKS, File, Policy};
use crate::model::path;

/// The checks whose findings are about a path.
const ABOUT_PATHS: [&str; 3] = ["storage", "unknown.delete", "guard.tamper"];

impl Policy {
    /// Why `except` could cover a finding of none of the site's files, if that is so.
    pub fn why_ticket_is_void(&self, except: &Except) -> Option<String> {
        let problems: Option<Vec<_>> = self.site_files().map(|file| self.why_void(file, except)).collect();
        // The file that has the limit knows best what is wrong.
        let has_limit = |file: &File| {
            file.document.limits().any(|(_, id, _)| id.is_some() && id == except.limit.as_deref())
        };
        problems?.into_iter().nth(self.site_files().position(has_limit).unwrap_or(0))
    }

    /// Why `except` could never cover a finding of `file`, if that is so.
    pub fn why_void(&self, file: &File, except: &Except) -> Option<String> {
        let (name, packs, document) = (except.family(), self.packs_of(file), &file.document);
        if let Some(problem) = why_no_such_limit(file, except) {
            return Some(problem);
        }
        let has_hpc = packs.contains(&Pack::Hpc);
        let is_described = |id: &&str| match id.split('.').next() {
            Some("storage") => has_hpc || !document.storage.is_empty(),
            Some("jobs") => has_hpc || document.jobs.is_some(),
            Some("login") => has_hpc || document.login.is_some() || !document.hosts.login.is_empty(),
            _ => self.is_base(file),
        };
        let checks = CHECKS.iter().map(|check| check.id).filter(is_described);
        let checks = checks.map(|id| (id, ABOUT_PATHS.iter().any(|family| names_rule(family, id))));
        let has_paths =
            |rule: &Rule| !rule.does.is_empty() || rule.paths().iter().any(|(_, list)| !list.is_empty());
        let rules = document.rule.iter().chain(packs.iter().flat_map(|pack| &pack.document().rule));
        let all: Vec<_> = checks.chain(rules.map(|rule| (rule.id.as_str(), has_paths(rule)))).collect();
        let named: Vec<_> = all.iter().filter(|(id, _)| names_rule(name, id)).collect();
        if named.is_empty() {
            return Some(format!("{} has no rule `{name}`, and no say over another file's", file.path));
        }
        if named.iter().all(|(id, _)| document.actions.get(id) == Some(Action::Off)) {
            return Some(format!("`{name}` is off"));
        }
        if !except.paths.is_empty() && named.iter().all(|(_, has_paths)| !has_paths) {
            return Some(format!("`{name}` is not about paths, and the exception names some"));
        }
        let is_plain = |path: &str| !path.contains(['$', '~', '*', '?', '[']);
        let may_meet = |path: &String| {
            let mut roots = document.storage.iter().flat_map(|storage| storage.roots());
            !is_plain(path)
                || roots.any(|root| {
                    !is_plain(root)
                        || path::is_within(&path::normalize(path), &path::normalize(root))
                        || path::is_within(root, &path::normalize(path))
                })
        };
        let is_astray = names_rule("storage", name)
            && !has_hpc
            && !except.paths.is_empty()
            && !except.paths.iter().any(may_meet);
        is_astray.then(|| "none of its paths lies in a [[storage]]".to_owned())
    }
}

fn why_no_such_limit(file: &File, except: &Except) -> Option<String> {
    let wanted = except.limit.as_deref()?;
    let Some((.., numbers)) = file.document.limits().find(|(rule, id, _)| except.names(rule, *id)) else {
        let ids = Vec::from_iter(file.document.limits().filter_map(|(_, id, _)| id)).join(", ");
        let known = if ids.is_empty() { "none has an `id`".to_owned() } else { format!("it has {ids}") };
        return Some(format!(
            "{} has no limit or budget `{wanted}` in `{}`; {known}",
            file.path,
            except.family()
        ));
    };
    let absent = except.set.as_ref()?.each().into_iter().find(|bound| numbers.get(bound.key).is_none())?;
    Some(format!("the limit `{wanted}` has no `{}`; it has {}", absent.key, numbers.shown()))
}
