//! Which host a place is, and what variables hold there, given this machine and what a policy says.

use super::machine::{Entry, Machine};
use super::ssh::Destination;
use crate::model::effect::Place;
use crate::model::site::{Site, SiteVariables, substitute};
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, strings, wildcard};

impl Place {
    /// Where an ssh from here to the `typed` host leads.
    pub fn hop(&self, typed: &str, Destination { host_name, user, through, .. }: Destination) -> Self {
        let user = user.or(self.user.clone());
        // A node that a queue listing names, or that a job has been given, is a compute node of this cluster.
        let job = typed.holds(Mark::Queued) || (self.job && !text::is_known(typed));
        if job || (strings::is_among("localhost 127.0.0.1", typed) && through.is_empty()) {
            return Self { user, job, is_by_plain_ssh: false, ..self.clone() };
        }
        let through = self.through.iter().chain(self.names()).cloned().chain(through.concat()).collect();
        Self {
            host: Some(typed.to_owned()),
            real_name: Some(host_name),
            through,
            user,
            job,
            is_by_plain_ssh: false,
        }
    }

    /// The host under the one name that all its aliases share. Nothing for this machine.
    pub fn machine(&self) -> Option<String> {
        self.names().last().cloned()
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.host.iter().chain(&self.real_name)
    }

    /// Whether one of `globs` matches the host as typed or as resolved, or else this machine.
    pub fn is_on(&self, globs: &[String], machine: &dyn Machine) -> bool {
        match self.host {
            Some(_) => self.names().any(|name| is_among(globs, name)),
            None => !globs.is_empty() && is_among(globs, &machine.host_name()),
        }
    }

    /// The same for any host on the way here, this machine aside.
    pub fn leads_into(&self, globs: &[String], machine: &dyn Machine) -> bool {
        self.is_on(globs, machine) || self.through.iter().any(|name| is_among(globs, name))
    }

    /// Whether it belongs to the cluster whose hosts match `globs`, as does whatever is reached from one of them.
    pub fn is_in_cluster(&self, globs: &[String], machine: &dyn Machine) -> bool {
        globs.is_empty() || self.leads_into(globs, machine) || Self::default().is_on(globs, machine)
    }
}

/// Whether one of `globs` matches the full or the short form of `name`.
fn is_among(globs: &[String], name: &str) -> bool {
    let full = name.to_ascii_lowercase();
    let short = full.split('.').next().unwrap_or_default();
    globs.iter().any(|glob| {
        glob == "*" || [&*full, short].iter().any(|name| wildcard::matches(&glob.to_ascii_lowercase(), name))
    })
}

impl Site {
    /// What `path` on another host is, if the policy knows of a link at or below it.
    pub fn entry(&self, path: &str, place: &Place, machine: &dyn Machine) -> Option<Entry> {
        let sets = self
            .variables
            .iter()
            .filter(|set| !set.links.is_empty() && place.is_in_cluster(&set.hosts, machine));
        let (link, target) = sets.flat_map(|set| &set.links).find(|(link, _)| path::is_within(link, path))?;
        Some(if link == path { Entry::Link(target.clone()) } else { Entry::Directory })
    }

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
        let given = if is_user { place.user.clone() } else { None };
        let defined = || {
            let applies = |set: &&SiteVariables| place.is_in_cluster(&set.hosts, machine);
            let mut sets = self.variables.iter().filter(|set| set.values.contains_key(name)).filter(applies);
            let template = &sets.next()?.values[name];
            if open.contains(&name) || open.len() >= 8 {
                return None;
            }
            Some(self.expand_within(template, place, machine, &[open, &[name]].concat()))
        };
        let value = given.or_else(|| place.host.is_none().then(|| local(name)).flatten()).or_else(defined);
        value.or_else(|| match name {
            "HOME" => Some(format!("/{}", Mark::Home)),
            _ if is_user => local("USER").or_else(|| local("LOGNAME")).or_else(|| Some(Mark::Name.into())),
            _ => None,
        })
    }

    /// An empty variable is as good as none. Otherwise `/scratch/$GROUP` would be all of `/scratch`.
    fn expand_within(&self, template: &str, place: &Place, machine: &dyn Machine, open: &[&str]) -> String {
        substitute(template, |name| {
            let value = self.look_up(name, place, machine, open).filter(|value| !value.is_empty());
            let of_kernel = || if name == "USER" { machine.person().name() } else { None };
            value.or_else(of_kernel).unwrap_or_else(|| text::named(name))
        })
    }
}
