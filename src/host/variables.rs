//! Which host a place is, and what variables hold there, given this machine and what a policy says.

use super::machine::Machine;
use crate::model::effect::Place;
use crate::model::site::{Site, SiteVariables, substitute};
use crate::model::{text, wildcard};

impl Place {
    /// Whether one of `globs` matches the host as typed, or this machine's short or full name.
    pub fn is_on(&self, globs: &[String], machine: &dyn Machine) -> bool {
        if globs.is_empty() || globs.iter().any(|glob| glob == "*") {
            return !globs.is_empty();
        }
        let full = self.host.clone().unwrap_or_else(|| machine.host_name());
        let short = full.split('.').next().unwrap_or_default();
        globs.iter().any(|glob| {
            let glob = glob.to_ascii_lowercase();
            [&full, short].iter().any(|name| wildcard::matches(&glob, &name.to_ascii_lowercase()))
        })
    }
}

impl Site {
    /// The value that `name` has at `place` before the call sets anything.
    pub fn variable(&self, name: &str, place: &Place, machine: &dyn Machine) -> Option<String> {
        self.look_up(name, place, machine, &[])
    }

    /// Expands `~` and variables in a policy's text. No command has a say in the result.
    pub fn expand(&self, template: &str, place: &Place, machine: &dyn Machine) -> String {
        self.expand_within(template, place, machine, &[])
    }

    /// `open` holds the variables being expanded, so that a circular definition ends.
    fn look_up(&self, name: &str, place: &Place, machine: &dyn Machine, open: &[&str]) -> Option<String> {
        let local = |name| machine.variable(name).map(|value| text::from_outside(&value).into_owned());
        let is_user = matches!(name, "USER" | "LOGNAME");
        let given = place.user.clone().filter(|_| is_user);
        let defined = || {
            let applies = |set: &&SiteVariables| set.hosts.is_empty() || place.is_on(&set.hosts, machine);
            let mut sets = self.variables.iter().filter(|set| set.values.contains_key(name)).filter(applies);
            let template = &sets.next().filter(|_| !open.contains(&name) && open.len() < 8)?.values[name];
            Some(self.expand_within(template, place, machine, &[open, &[name]].concat()))
        };
        let value = given.or_else(|| place.host.is_none().then(|| local(name)).flatten()).or_else(defined);
        value.or_else(|| match name {
            "HOME" => Some(format!("/{}", text::HOME)),
            _ if is_user => local("USER").or_else(|| local("LOGNAME")).or_else(|| Some(text::NAME.into())),
            _ => None,
        })
    }

    /// An empty variable is as good as none. Otherwise `/scratch/$GROUP` would be all of `/scratch`.
    fn expand_within(&self, template: &str, place: &Place, machine: &dyn Machine, open: &[&str]) -> String {
        substitute(template, |name| {
            let value = self.look_up(name, place, machine, open).filter(|value| !value.is_empty());
            let of_kernel = || if name == "USER" { machine.person().name() } else { None };
            value.or_else(of_kernel).unwrap_or_else(|| text::labelled(text::UNKNOWN, name))
        })
    }
}
