//! The policy's read-only trees and unreadable paths, as a client's own sandbox and deny settings.
//!
//! Those hold for any code, where the hook can judge only what it can read. They know nothing but paths, so all that
//! they cannot say is listed beside them.

use std::collections::BTreeSet;

use serde_json::json;

use crate::analysis::scheduler_programs;
use crate::host::machine::Machine;
use crate::model::site::substitute;
use crate::policy::schema::{Document, Mode, Pack, Rule};
use crate::policy::values::{Action, names_rule};
use crate::policy::{File, Layer, Policy};

/// A client that has a sandbox.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Sandbox {
    Claude,
    Codex,
}

#[derive(Default)]
pub struct Export {
    unwritable: BTreeSet<String>,
    unreadable: BTreeSet<String>,
    has_jobs: bool,
    /// What has no equivalent in the settings.
    pub gaps: Vec<String>,
}

impl Export {
    pub fn of(policy: &Policy, machine: &dyn Machine) -> Self {
        let mut export = Self::default();
        for file in policy.files.iter().filter(|file| file.layer != Layer::Default) {
            if file.document.mode != Mode::Enforce {
                export.gaps.push(format!("all of {}, which is in audit mode", file.path));
            } else if file.layer == Layer::Project {
                export.gaps.push(format!("all of {}, which belongs to one project", file.path));
            } else {
                export.add(policy, file, &file.document, machine);
                for pack in
                    policy.packs_of(file).into_iter().filter(|pack| file.names(*pack) && *pack != Pack::Hpc)
                {
                    export.add(policy, file, pack.document(), machine);
                }
            }
        }
        export.gaps.extend(policy.tickets.iter().map(|except| format!("the exception {}", except.summary())));
        export
    }

    fn add(&mut self, policy: &Policy, file: &File, document: &Document, machine: &dyn Machine) {
        let action =
            |id: &str, own: Option<Action>| file.document.actions.get(id).or(own).unwrap_or(Action::Deny);
        let mut exported = Vec::new();
        for storage in &document.storage {
            if storage.read_only
                && storage.action.unwrap_or(action("storage.read-only", None)) == Action::Deny
            {
                exported.push("storage.read-only");
                let roots: Vec<_> =
                    storage.roots().filter_map(|root| self.spelt(root, file, machine)).collect();
                self.unwritable.extend(roots);
            } else {
                self.gaps.push(format!("the guards on scans and deletes in {}", storage.root));
            }
        }
        for rule in document.rule.iter().filter(|rule| action(&rule.id, rule.action) != Action::Off) {
            if action(&rule.id, rule.action) != Action::Deny
                || !rule.places.is_empty()
                || !rule.audience().is_everyone()
            {
                self.gaps.push(format!("the rule {}, which does not deny everyone everywhere", rule.id));
                continue;
            }
            let [read, write] = [&rule.read, &rule.write].map(|list| {
                let mut paths =
                    Vec::from_iter(list.iter().filter_map(|path| self.spelt(path, file, machine)));
                for path in paths.clone() {
                    paths.extend(Policy::aliases_of(policy.describing(file), &path, |root| {
                        self.spelt(root, file, machine)
                    }));
                }
                paths
            });
            exported.extend((!read.is_empty() || !write.is_empty()).then_some(rule.id.as_str()));
            self.unreadable.extend(read);
            self.unwritable.extend(write);
            self.gaps.extend(
                has_other_triggers(rule).then(|| format!("the rule {}, beyond `read` and `write`", rule.id)),
            );
        }
        let exceptions =
            document.except.iter().filter(|except| exported.iter().any(|id| names_rule(&except.rule, id)));
        self.gaps.extend(
            exceptions
                .map(|except| format!("the exception {} The sandbox refuses these too.", except.summary())),
        );
        self.has_jobs |= document.jobs.is_some();
        self.gaps.extend(document.jobs.as_ref().map(|_| "[jobs]. A job runs outside the sandbox".to_owned()));
        self.gaps.extend(document.login.as_ref().map(|_| "[login]".to_owned()));
    }

    /// A pattern with no variable but a leading `~`, and without a final `/**`.
    fn spelt(&mut self, pattern: &str, file: &File, machine: &dyn Machine) -> Option<String> {
        const MOST_NESTING: usize = 8;
        let user = machine.variable("USER").filter(|user| user != "root");
        let mut is_personal = false;
        let mut value = |name: &str| match (name, &user) {
            ("HOME", _) => "~".to_owned(),
            ("USER", Some(user)) => {
                is_personal = true;
                user.clone()
            }
            _ => file.document.variables.get(name).cloned().unwrap_or_else(|| format!("${{{name}}}")),
        };
        let spelt = (0..MOST_NESTING).fold(pattern.to_owned(), |text, _| substitute(&text, &mut value));
        if spelt.contains('$') {
            self.gaps.push(format!("{pattern}, which differs from user to user"));
            return None;
        }
        self.gaps
            .extend(is_personal.then(|| format!("{pattern} for other users; it is exported as {spelt}")));
        Some(spelt.trim_end_matches("/**").trim_end_matches('/').to_owned()).filter(|spelt| !spelt.is_empty())
    }

    pub fn settings(&mut self, sandbox: Sandbox) -> String {
        match sandbox {
            Sandbox::Claude => self.for_claude(),
            Sandbox::Codex => self.for_codex(),
        }
    }

    /// Its deny rules bind the file tools too, which the sandbox does not cover.
    fn for_claude(&mut self) -> String {
        let rules = |tool: &'static str, paths: &BTreeSet<String>| {
            // One slash would mean the directory of the settings file.
            let anchored = paths
                .iter()
                .map(|path| if path.starts_with('/') { format!("/{path}") } else { path.clone() });
            Vec::from_iter(
                anchored.flat_map(|path| [format!("{tool}({path})"), format!("{tool}({path}/**)")]),
            )
        };
        let deny = [rules("Edit", &self.unwritable), rules("Read", &self.unreadable)].concat();
        let (unwritable, ignored): (Vec<_>, Vec<_>) = self.unwritable.iter().partition(|path| !is_glob(path));
        let (unreadable, relative): (Vec<_>, Vec<_>) =
            self.unreadable.iter().partition(|path| !is_unanchored(path));
        self.gaps.extend(
            ignored
                .iter()
                .map(|path| format!("writing {path} from a command: the sandbox ignores such a glob")),
        );
        self.gaps.extend(relative.iter().map(|path| format!("reading {path} outside the project")));
        let mut sandbox = json!({
            "enabled": true,
            "failIfUnavailable": true,
            "allowUnsandboxedCommands": false,
            "filesystem": { "denyWrite": unwritable, "denyRead": unreadable },
        });
        if self.has_jobs {
            // They need the controller and munge, which the sandbox cuts off.
            sandbox["excludedCommands"] =
                scheduler_programs().map(|program| format!("{program} *")).collect();
        }
        format!("{:#}\n", json!({ "permissions": { "deny": deny }, "sandbox": sandbox }))
    }

    fn for_codex(&mut self) -> String {
        let mut paths = toml::Table::new();
        for path in &self.unwritable {
            match is_glob(path) {
                true => self.gaps.push(format!("writing {path}: Codex does not start with such a glob")),
                false => drop(paths.insert(path.clone(), "read".into())),
            }
        }
        for path in &self.unreadable {
            if is_unanchored(path) {
                self.gaps.push(format!("reading {path}: Codex would search every file system for it"));
            } else if is_glob(path) && !path.starts_with('~') {
                self.gaps
                    .push(format!("reading {path}: Codex's search for it fails at another user's directory"));
            } else {
                paths.insert(path.clone(), "deny".into());
            }
        }
        format!(
            "default_permissions = \"stanchion\"\n\n[permissions.stanchion]\nextends = \":workspace\"\n\n\
             [permissions.stanchion.filesystem]\n{paths}"
        )
    }
}

fn has_other_triggers(rule: &Rule) -> bool {
    let has_other_paths =
        rule.paths().iter().any(|(key, list)| !["read", "write"].contains(key) && !list.is_empty());
    has_other_paths
        || !rule.run.is_empty()
        || !rule.regex.is_empty()
        || !rule.tool.is_empty()
        || !rule.does.is_empty()
}

fn is_glob(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

fn is_unanchored(path: &str) -> bool {
    path.starts_with("**")
}
