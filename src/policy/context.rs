//! What a check is given, and what becomes of the violations that it reports.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use super::checks::{self, CHECKS, Clients};
use super::command::CommandLine;
use super::glob::PathGlob;
use super::schema::{Document, Except, Mode, Where};
use super::values::{Action, names_rule};
use super::{File, Layer, Policy};
use crate::host::machine::{Machine, real_path};
use crate::model::effect::{Effect, Kind, Place};
use crate::model::site::substitute;
use crate::model::verdict::{Finding, Verdict};
use crate::model::{path, secrets, text};

/// Findings kept for one rule and verdict. More would only lengthen the message.
const MOST_FINDINGS: usize = 3;

/// One call before one policy.
pub struct Evaluation<'a> {
    pub policy: &'a Policy,
    pub machine: &'a dyn Machine,
    pub clients: &'a dyn Clients,
    pub tool: &'a str,
    /// Each finding with what it is about, so that nothing is said twice.
    findings: RefCell<Vec<(Finding, String)>>,
    real_home: OnceCell<String>,
}

/// The effects in one place, before one file or a pack that has joined it.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub evaluation: &'a Evaluation<'a>,
    pub file: &'a File,
    /// The file's own, or the pack's.
    pub document: &'a Document,
    pub place: &'a Place,
    pub effects: &'a [&'a Effect],
}

#[derive(Default)]
pub(super) struct Violation<'v> {
    pub rule: &'v str,
    pub fact: String,
    pub instead: String,
    /// The policy's own words, which follow `instead`.
    pub advice: Option<&'v str>,
    pub effect: Option<&'v Effect>,
    /// The spellings of the path at fault. An exception may name any of them.
    pub paths: Vec<String>,
    /// The action that one `[[storage]]` or `[[jobs.limit]]` sets for itself.
    pub chosen: Option<Action>,
    /// The action if `[actions]` sets none, where it is not the check's default.
    pub usual: Option<Action>,
}

impl<'a> Evaluation<'a> {
    pub fn new(
        policy: &'a Policy,
        machine: &'a dyn Machine,
        clients: &'a dyn Clients,
        tool: &'a str,
    ) -> Self {
        Self { policy, machine, clients, tool, findings: RefCell::default(), real_home: OnceCell::new() }
    }

    /// Judges `effects` by one of the policy's files.
    pub fn evaluate(&self, file: &File, effects: &[Effect]) {
        let here = Place::default();
        let mut places = BTreeMap::from([(&here, Vec::new())]);
        effects.iter().for_each(|effect| places.entry(&effect.place).or_default().push(effect));
        for (place, effects) in &places {
            checks::run(Context { evaluation: self, file, document: &file.document, place, effects });
        }
    }

    /// Reports a failure of the guard itself, which each base's mode and actions govern.
    pub fn fail(&self, rule: &str, fact: &str, instead: &str, usual: Action) {
        for file in self.policy.bases() {
            let context = Context {
                evaluation: self,
                file,
                document: &file.document,
                place: &Place::default(),
                effects: &[],
            };
            let (fact, instead) = (fact.to_owned(), instead.to_owned());
            context.report(Violation { rule, fact, instead, usual: Some(usual), ..Violation::default() });
        }
    }

    /// Says which of the policy's files are not doing their work.
    pub fn warn_of_flaws(&self) {
        let instead = "tell the user; `stanchion policy check` tests the files.";
        if let Some(problem) = &self.policy.skipped {
            self.fail(
                "guard.error",
                &format!("the project's policy is skipped: {problem}"),
                instead,
                Action::Warn,
            );
        }
        for flaw in &self.policy.flaws {
            // The file that should have had a say in this is the very one that is missing.
            let finding =
                Finding { verdict: Verdict::Warn, ..Finding::failure("guard.error", flaw, instead) };
            self.findings.borrow_mut().push((finding, flaw.clone()));
        }
    }

    /// The strictest first.
    pub fn findings(self) -> Vec<Finding> {
        let mut findings: Vec<_> =
            self.findings.into_inner().into_iter().map(|(finding, _)| finding).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse((finding.enforced, finding.verdict)));
        findings
    }
}

impl<'a> Context<'a> {
    pub fn machine(&self) -> &'a dyn Machine {
        self.evaluation.machine
    }

    /// Whether the place's files can be looked up.
    pub fn is_local(&self) -> bool {
        self.place.host.is_none()
    }

    pub fn is_in(&self, place: Where) -> bool {
        // A pack or a project's file that names no login nodes goes by the file that describes the cluster.
        let hosts = if !self.document.hosts.login.is_empty() {
            &self.document.hosts
        } else {
            &self.evaluation.policy.setting_of(self.file).document.hosts
        };
        let on_compute = || self.place.job || self.place.is_on(&hosts.compute, self.machine());
        match place {
            Where::Login => self.place.is_on(&hosts.login, self.machine()) && !on_compute(),
            Where::Compute => on_compute(),
            Where::Remote => !self.is_local(),
        }
    }

    pub fn is_home(&self, directory: &str) -> bool {
        self.globs(&["~"]).iter().any(|home| home.matches(directory))
    }

    /// Each command that runs here.
    pub fn commands(&self) -> Vec<(&'a Effect, CommandLine<'a>)> {
        let line = |&effect: &&'a Effect| match &effect.kind {
            Kind::Run(run) => Some((effect, CommandLine::new(&run.argv, run.subcommand))),
            _ => None,
        };
        self.effects.iter().filter_map(line).collect()
    }

    /// A policy's path as it reads in this place.
    pub fn expand(&self, pattern: &str) -> String {
        let expanded = self.evaluation.policy.site_of(self.file).expand(pattern, self.place, self.machine());
        if expanded.starts_with("**") {
            expanded
        } else {
            path::join(&self.evaluation.policy.project, &expanded)
        }
    }

    /// Path patterns for this place. One that starts in a linked home directory holds at both ends.
    pub fn globs(&self, patterns: &[impl AsRef<str>]) -> Vec<PathGlob> {
        let mut globs = Vec::new();
        for pattern in patterns.iter().map(AsRef::as_ref) {
            let written = self.expand(pattern);
            globs.push(PathGlob::new(&written));
            if let Some(below) =
                pattern.strip_prefix('~').or(pattern.strip_prefix("$HOME")).filter(|_| self.is_local())
            {
                let home =
                    self.evaluation.real_home.get_or_init(|| real_path(self.machine(), &self.expand("~")));
                if !path::is_within(&written, home) {
                    globs.push(PathGlob::new(&self.expand(&format!("{home}{below}"))));
                }
            }
        }
        globs
    }

    pub fn report(&self, violation: Violation<'_>) {
        let verdict = self.action(&violation).verdict();
        let enforced = self.file.document.mode == Mode::Enforce;
        let subject = violation.paths.first().unwrap_or(&violation.fact);
        let mut findings = self.evaluation.findings.borrow_mut();
        let alike = || {
            let key = (violation.rule, verdict, enforced);
            findings
                .iter()
                .filter(move |(found, _)| (found.rule.as_str(), found.verdict, found.enforced) == key)
        };
        let is_new = alike().count() < MOST_FINDINGS && alike().all(|(_, about)| about != subject);
        if verdict == Action::Off.verdict() || !is_new || self.is_excepted(&violation) {
            return;
        }
        let advice = violation.advice.map(|advice| self.fill_in(advice)).unwrap_or_default();
        let route = violation.effect.map(|effect| effect.route.steps()).unwrap_or_default();
        let finding = Finding {
            rule: violation.rule.to_owned(),
            verdict,
            enforced,
            fact: secrets::shown(&violation.fact, 1000),
            route,
            instead: text::excerpt(text::show(&format!("{} {advice}", violation.instead)).trim(), 1000),
            policy: text::printable(&self.file.owner()),
            contact: self.file.document.contact.as_deref().map(text::printable),
        };
        findings.push((finding, subject.clone()));
    }

    fn action(&self, violation: &Violation<'_>) -> Action {
        let set = self
            .file
            .document
            .actions
            .get(violation.rule)
            .or_else(|| self.document.actions.get(violation.rule));
        let default = || CHECKS.iter().find(|check| check.id == violation.rule).map(|check| check.default);
        let chosen = violation.chosen.filter(|_| set != Some(Action::Off));
        chosen.or(set).or(violation.usual).or_else(default).unwrap_or(Action::Deny)
    }

    fn is_excepted(&self, violation: &Violation<'_>) -> bool {
        let holds = |except: &Except| {
            let by_path = || {
                let globs = self.globs(&except.paths);
                violation.paths.iter().any(|path| globs.iter().any(|glob| glob.covers(path)))
            };
            let by_command = || {
                let commands = violation.effect.iter().flat_map(|effect| effect.route.commands());
                let mut lines = commands.map(|(argv, subcommand)| CommandLine::new(argv, subcommand));
                lines.any(|line| except.run.iter().any(|pattern| pattern.matches(&line)))
            };
            (except.paths.is_empty() || by_path()) && (except.run.is_empty() || by_command())
        };
        let exceptions = self.file.document.except.iter().chain(&self.document.except);
        exceptions.filter(|except| names_rule(&except.rule, violation.rule)).any(holds)
    }

    /// Expands `$USER` and the file's own variables in a message. Others could be secrets, and stay names.
    fn fill_in(&self, message: &str) -> String {
        let value = |name: &str| {
            let is_public =
                name == "USER" || name == "HOME" || self.file.document.variables.contains_key(name);
            let site = self.evaluation.policy.site_of(self.file);
            let value = is_public.then(|| site.variable(name, self.place, self.machine())).flatten();
            value.filter(|value| text::is_known(value)).unwrap_or_else(|| format!("${name}"))
        };
        if self.file.layer == Layer::Project { message.to_owned() } else { substitute(message, value) }
    }
}
