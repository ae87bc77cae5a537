//! What a check is given, and what becomes of the violations that it reports.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::Session;
use super::audience::{Audience, Day, Membership};
use super::checks::{self, CHECKS, Clients};
use super::command::CommandLine;
use super::exceptions::Cover;
use super::glob::PathGlob;
use super::schema::{Document, Except, Hosts, Pack, Where};
use super::values::Action;
use super::views::{Scope, View};
use super::{File, Layer, Outcome, Policy};
use crate::host::clock;
use crate::host::machine::{Machine, real_path};
use crate::host::people::Table;
use crate::model::digest;
use crate::model::effect::{Effect, Kind, Place, Run};
use crate::model::job::{Extent, Resources};
use crate::model::site::{Site, substitute};
use crate::model::text::{self, PartlyKnown};
use crate::model::verdict::{Finding, Verdict};
use crate::model::{path, secrets, strings};
use crate::records::ledger::Charge;

/// Findings kept for one rule and verdict. More would only lengthen the message.
const MOST_FINDINGS: usize = 3;

/// One call before one policy.
pub struct Evaluation<'a> {
    pub policy: &'a Policy,
    pub machine: &'a dyn Machine,
    pub clients: &'a dyn Clients,
    pub session: &'a dyn Session,
    pub tool: &'a str,
    pub(super) outcome: RefCell<Outcome>,
    /// Every entry that the call makes, with its place and whether the gate will record it instead.
    pub(super) entries: RefCell<Vec<(Charge, Place, bool)>>,
    /// Each finding with what it is about, so that nothing is said twice.
    findings: RefCell<Vec<(Finding, String)>>,
    /// The same for the findings that the user has lifted, by their rule.
    lifted: RefCell<Vec<(String, String)>>,
    real_home: OnceCell<String>,
    /// The tracked files of each repository that a search has entered, by its top.
    pub(super) tracked: RefCell<BTreeMap<String, Rc<[String]>>>,
}

/// The effects in one place, before one file or a pack that has joined it.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub evaluation: &'a Evaluation<'a>,
    pub file: &'a File,
    pub site: &'a Site,
    pub scope: Scope,
    /// The file's own, or the pack's.
    pub document: &'a Document,
    pub place: &'a Place,
    pub effects: &'a [&'a Effect],
    /// Those of every place.
    pub all_effects: &'a [Effect],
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
    /// What it is about, where the fact changes from one call to the next and no path is at fault.
    pub subject: Option<String>,
    /// For a query, the milliseconds after which it would pass. The gate waits instead of refusing.
    pub wait: Option<u64>,
    /// The users and groups that its rule, limit or budget is for.
    pub audience: Option<Audience<'v>>,
    /// The id of its limit or budget.
    pub limit: Option<&'v str>,
    /// The exception under whose bounds it is no violation, and whose use is to be recorded.
    pub raised_by: Option<&'v Except>,
}

impl<'a> Evaluation<'a> {
    pub fn new(
        policy: &'a Policy,
        machine: &'a dyn Machine,
        clients: &'a dyn Clients,
        session: &'a dyn Session,
        tool: &'a str,
    ) -> Self {
        let (outcome, entries, findings, lifted, real_home, tracked) = Default::default();
        Self {
            policy,
            machine,
            clients,
            session,
            tool,
            outcome,
            entries,
            findings,
            lifted,
            real_home,
            tracked,
        }
    }

    /// A context that has no effects yet.
    pub(super) fn context<'c>(
        &'c self,
        View { file, site, scope }: View<'c>,
        place: &'c Place,
    ) -> Context<'c> {
        let document = &file.document;
        Context { evaluation: self, file, site, scope, document, place, effects: &[], all_effects: &[] }
    }

    /// Judges `effects` in one of the policy's views.
    pub fn evaluate(&self, view: View<'_>, effects: &[Effect]) {
        let here = Place::default();
        let mut places = BTreeMap::from([(&here, Vec::new())]);
        effects.iter().for_each(|effect| places.entry(&effect.place).or_default().push(effect));
        for (place, own) in &places {
            checks::run(Context { effects: own, all_effects: effects, ..self.context(view, place) });
        }
    }

    /// Reports a failure of the guard itself, which the base's mode and actions govern.
    pub fn fail(&self, rule: &str, fact: &str, instead: &str, usual: Action) {
        let here = Place::default();
        for view in self.policy.views().into_iter().filter(|view| view.scope != Scope::Own) {
            let (fact, instead) = (fact.to_owned(), instead.to_owned());
            let violation = Violation { rule, fact, instead, usual: Some(usual), ..Violation::default() };
            self.context(view, &here).report(violation);
        }
    }

    /// The day of the call. One that a log gives no time for is judged as of today.
    pub(super) fn today(&self) -> Day {
        Day::of(Some(self.session.now()).filter(|&now| now > 0).unwrap_or_else(clock::now))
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
        // The file that should have had a say in these is the very one that is missing.
        self.policy.flaws.iter().for_each(|flaw| self.warn(flaw, instead));
    }

    /// Reports a flaw of the guard itself that no file can silence.
    pub(super) fn warn(&self, flaw: &str, instead: &str) {
        self.add_failure(Finding {
            verdict: Verdict::Warn,
            ..Finding::failure("guard.error", flaw, instead)
        });
    }

    pub(super) fn lose_ledger(&self, error: &std::io::Error) {
        self.add_failure(self.outcome.borrow().without_ledger(error));
    }

    fn add_failure(&self, finding: Finding) {
        let mut findings = self.findings.borrow_mut();
        if !findings.iter().any(|(found, _)| (&found.fact, found.verdict) == (&finding.fact, finding.verdict))
        {
            findings.push((finding, String::new()));
        }
    }

    pub fn finish(self) -> Outcome {
        let mut outcome = self.outcome.into_inner();
        outcome.findings = self.findings.into_inner().into_iter().map(|(finding, _)| finding).collect();
        outcome.findings.sort_by_key(|finding| std::cmp::Reverse((finding.enforced, finding.verdict)));
        for (mut charge, ..) in self.entries.into_inner().into_iter().filter(|(.., is_left)| !is_left) {
            // A job without a time limit is one submission, and must not use up every budget of hours.
            if !charge.entry.minutes.is_finite() {
                charge.entry.minutes = 0.0;
            }
            outcome.charges.push(charge);
        }
        outcome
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

    pub fn is_enforced(&self) -> bool {
        self.evaluation.policy.enforces(self.file)
    }

    /// Whether the file describes this place's cluster.
    pub fn applies(&self) -> bool {
        self.place.is_in_cluster(&self.file.document.hosts.cluster, self.machine())
    }

    /// This place as each enforced file that applies to it sees it.
    fn enforced_here(&self) -> impl Iterator<Item = Self> {
        let (policy, this) = (self.evaluation.policy, *self);
        let of = move |file| Self { file, site: policy.site_of(file), document: &file.document, ..this };
        policy.enforced_files().filter(|file| file.layer != Layer::Project).map(of).filter(Self::applies)
    }

    /// The same for the files to which the `hpc` pack yields. A file that names the pack wants all of it.
    pub fn overriding(&self) -> impl Iterator<Item = Self> {
        self.enforced_here().take(if self.scope == Scope::Own { 0 } else { usize::MAX })
    }

    pub fn is_in(&self, place: Where) -> bool {
        // A pack or a project's file knows no cluster, and goes by all that is known of this one.
        let is_own = std::ptr::eq(self.document, &self.file.document) && self.file.layer != Layer::Project;
        let mut described = vec![&self.file.document.hosts];
        if !is_own {
            described.extend(self.enforced_here().map(|other| &other.document.hosts));
        }
        let is_on = |globs: &[String]| self.place.is_on(globs, self.machine());
        let is_compute = described.iter().any(|hosts| is_on(&hosts.compute));
        // One file's `compute` has no say over another's `login`. It does correct the pack's guess.
        let is_login = |hosts: &&Hosts| is_on(&hosts.login) && !is_on(&hosts.compute);
        let is_guessed = || !is_own && !is_compute && is_login(&&Pack::Hpc.document().hosts);
        match place {
            Where::Login => !self.place.job && (described.iter().any(is_login) || is_guessed()),
            Where::Compute => self.place.job || is_compute,
            Where::Remote => !self.is_local(),
        }
    }

    /// Whether `effect` is that of the very program that has reached the gate.
    pub fn is_at_gate(&self, effect: &Effect) -> bool {
        self.evaluation.session.is_at_gate() && effect.route.commands().nth(1).is_none()
    }

    /// Whether the gate will judge `effect`'s program when it really starts.
    pub fn meets_gate(&self, effect: &Effect) -> bool {
        let opens_gate = |(argv, _): (&[String], _)| path::base_name(&argv[0]) == "stanchion";
        let program = effect.route.commands().next().map_or("", |(argv, _)| path::base_name(&argv[0]));
        let has_gate =
            || self.evaluation.session.has_gate(program) || effect.route.commands().any(opens_gate);
        let has_far_side = || self.place.is_by_plain_ssh && self.evaluation.session.has_far_side(self.place);
        effect.on_path
            && !self.is_at_gate(effect)
            && if self.is_local() { has_gate() } else { has_far_side() }
    }

    pub fn is_home(&self, directory: &str) -> bool {
        self.globs(&["~"]).iter().any(|home| home.matches(directory))
    }

    /// Each command that runs here.
    pub fn commands(&self) -> Vec<(&'a Effect, CommandLine<'a>)> {
        let line = |&effect: &&'a Effect| match &effect.kind {
            Kind::Run(run) => Some((effect, self.command_line(run))),
            _ => None,
        };
        self.effects.iter().filter_map(line).collect()
    }

    pub fn command_line(&self, run: &'a Run) -> CommandLine<'a> {
        let (this, directory) = (*self, run.directories.first().map_or("/", |directory| &directory.path));
        CommandLine::new(&run.argv, run.subcommand).located(move |program, pattern| {
            let pattern = this.expand_variables(pattern);
            let pattern = path::normalize(&path::join(directory, &pattern));
            (this.locate(program, directory, path::parent(&pattern)), pattern)
        })
    }

    /// The full path of `program`. A bare name has one only if it would be found in `wanted`.
    fn locate(&self, program: &str, directory: &str, wanted: &str) -> String {
        if program.contains('/') {
            return path::normalize(&path::join(directory, program));
        }
        let searched =
            if self.is_local() { self.machine().variable("PATH").unwrap_or_default() } else { String::new() };
        let files = searched.split(':').filter(|directory| path::is_within(directory, wanted));
        let mut files = files.map(|directory| path::inside(directory, program));
        files.find(|file| self.machine().entry(file).is_some()).unwrap_or_else(|| program.to_owned())
    }

    pub fn expand_variables(&self, text: &str) -> String {
        self.site.expand(text, self.place, self.machine())
    }

    /// A policy's path as it reads in this place.
    pub fn expand(&self, pattern: &str) -> String {
        let expanded = self.expand_variables(pattern);
        if expanded.starts_with("**") || path::is_anchored(&expanded) {
            expanded
        } else {
            path::inside(&format!("{}{}", self.evaluation.policy.project, self.file.below_root), &expanded)
        }
    }

    /// Path patterns for this place. One that starts in a linked home directory holds at both ends.
    pub fn globs(&self, patterns: &[impl AsRef<str>]) -> Vec<PathGlob> {
        let mut globs = Vec::new();
        for pattern in patterns.iter().map(AsRef::as_ref) {
            let written = self.expand(pattern);
            globs.push(PathGlob::new(&written));
            if let Some(below) = pattern.strip_prefix('~').or(pattern.strip_prefix("$HOME"))
                && self.is_local()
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

    pub fn aliases_of(&self, path: &str) -> Vec<String> {
        Policy::aliases_of(self.evaluation.policy.describing(self.file), path, |root| Some(self.expand(root)))
    }

    /// The account of the job that `effect` submits or runs in. It is empty if the job names none, and has no default.
    pub fn account_of(&self, effect: Option<&Effect>) -> Option<String> {
        let route = &effect?.route;
        let job = self.all_effects.iter().rev().find_map(|other| match &other.kind {
            Kind::Submit { job, .. } if route.is_within(&other.route) => Some(job),
            _ => None,
        })?;
        match Resources::total(&job.parts).account {
            Some(account) => account.value.known().map(str::to_owned),
            None => {
                let default = self.file.document.jobs.as_ref().and_then(|jobs| jobs.default_account.clone());
                (job.extent == Extent::Whole).then(|| default.unwrap_or_default())
            }
        }
    }

    /// Whether a rule, limit or budget for `audience` may bear on the user.
    pub fn may_concern(&self, audience: Audience<'_>) -> bool {
        audience.membership(|| self.machine().person()) != Membership::Out
    }

    pub fn report(&self, mut violation: Violation<'_>) {
        if self.scope == Scope::Tightened && self.file.document.actions.get(violation.rule).is_none() {
            return;
        }
        // A command that comes over ssh often replaces the job's script first, and the gate will see the real one.
        if self.evaluation.session.is_far()
            && strings::is_among("jobs.limit jobs.required jobs.ignored", violation.rule)
            && violation.effect.is_some_and(|effect| self.meets_gate(effect))
        {
            return;
        }
        let mut verdict = self.action(&violation).verdict();
        if violation.effect.is_some_and(Effect::is_doubtful) {
            verdict = verdict.min(Verdict::Ask);
        }
        let enforced = self.is_enforced();
        let subject =
            violation.subject.as_ref().or(violation.paths.first()).unwrap_or(&violation.fact).clone();
        match violation
            .audience
            .map_or(Membership::In, |audience| audience.membership(|| self.machine().person()))
        {
            Membership::In => {}
            Membership::Out => return,
            Membership::InUnless(name) => {
                violation.fact +=
                    &format!("; the rule leaves out `{name}`, but that name cannot be resolved here");
            }
            // Enforcing it would stop everyone else, and dropping it would be a silent pass.
            Membership::OutUnless(name) => {
                verdict = verdict.min(Verdict::Warn);
                violation.fact += &format!(
                    "; the rule is for `{name}`, and is not enforced because that name cannot be resolved here"
                );
            }
        }
        let is_held = || verdict.stops() && violation.effect.is_some_and(|effect| self.is_at_gate(effect));
        let wait = if violation.wait.is_some() && is_held() { violation.wait } else { None };
        if wait.is_some() {
            verdict = Verdict::Warn;
        }
        let mut findings = self.evaluation.findings.borrow_mut();
        let alike = || {
            let key = (violation.rule, verdict, enforced);
            findings
                .iter()
                .filter(move |(found, _)| (found.rule.as_str(), found.verdict, found.enforced) == key)
        };
        let is_said =
            alike().any(|(found, about)| *about == subject && found.limit.as_deref() == violation.limit);
        let is_new = alike().count() < MOST_FINDINGS && !is_said;
        if verdict == Action::Off.verdict() || !is_new {
            return;
        }
        let mut outcome = self.evaluation.outcome.borrow_mut();
        let exception = match self.cover(&violation) {
            Cover::BuiltIn => return,
            Cover::Holds(exception) => {
                let is_noted = |noted: &Finding| {
                    noted.rule == violation.rule
                        && noted.exception.as_ref().is_some_and(|own| own.id == exception.id)
                };
                if !outcome.excepted.iter().any(is_noted) {
                    outcome
                        .excepted
                        .push(Finding { exception: Some(exception), ..self.finding(&violation, verdict) });
                }
                return;
            }
            Cover::Expired(exception) => Some(exception),
            Cover::None => None,
        };
        let id = self.id(violation.rule, verdict, &subject);
        let finding = Finding {
            id,
            exception,
            ticket: self.ticket(&violation, verdict),
            ..self.finding(&violation, verdict)
        };
        // Where two of the user's files find the same fault, only the first is named, so one grant lifts both.
        let (mut lifted, key) =
            (self.evaluation.lifted.borrow_mut(), (finding.rule.clone(), subject.clone()));
        if finding.id.is_some()
            && lifted.contains(&key)
            && outcome.lifted.iter().any(|one| one.verdict >= verdict)
        {
            return;
        }
        if finding.id.is_some() && self.evaluation.session.is_lifted(&finding) {
            lifted.push(key);
            return outcome.lifted.push(finding);
        }
        if enforced {
            outcome.wait = outcome.wait.max(wait.unwrap_or(0));
        }
        findings.push((finding, subject));
    }

    fn finding(&self, violation: &Violation<'_>, verdict: Verdict) -> Finding {
        let advice = violation.advice.map(|advice| self.fill_in(advice)).unwrap_or_default();
        Finding {
            rule: violation.rule.to_owned(),
            limit: violation.limit.map(str::to_owned),
            verdict,
            enforced: self.is_enforced(),
            tree: violation.effect.and_then(|effect| effect.kind.target()).map(|target| {
                let start = target.path.first_wildcard().map_or(&*target.path, |at| &target.path[..at]);
                start.trim_end_matches('/').to_owned()
            }),
            fact: secrets::shown(&violation.fact, 1000),
            route: violation.effect.map(|effect| effect.route.steps()).unwrap_or_default(),
            instead: strings::excerpt(text::show(&format!("{} {advice}", violation.instead)).trim(), 1000),
            policy: strings::printable(&self.file.owner()),
            contact: self.file.document.contact.as_deref().map(strings::printable),
            ..Finding::default()
        }
    }

    /// Who was refused, where and when. The rest of the message has the rule and the fact.
    fn ticket(&self, violation: &Violation<'_>, verdict: Verdict) -> Option<String> {
        if verdict != Verdict::Deny || !self.file.is_of_site() || violation.rule.starts_with("guard.") {
            return None;
        }
        let (machine, uid) = (self.machine(), self.machine().person().user);
        let known = uid.parse().ok().and_then(|uid| Table::Users.name(uid)).map(str::to_owned);
        let name = known.or_else(|| machine.variable("USER")).unwrap_or_default();
        let (host, today) = (machine.host_name(), self.evaluation.today());
        Some(strings::printable(&format!(
            "user {name} (uid {uid}) on {host}, {today}, under {}",
            self.file.path
        )))
    }

    /// The name by which the user can lift a finding. A site's denials and the guard's own have none.
    fn id(&self, rule: &str, verdict: Verdict, subject: &str) -> Option<String> {
        let is_liftable = match verdict {
            _ if !self.is_enforced() || rule.starts_with("guard.") => false,
            Verdict::Ask => true,
            Verdict::Deny => self.file.is_users(),
            Verdict::Pass | Verdict::Warn => false,
        };
        let host = self.place.host.as_deref().unwrap_or_default();
        is_liftable
            .then(|| digest::short(&format!("{}\n{rule}\n{verdict}\n{host}\n{subject}", self.file.path)))
    }

    pub(super) fn action(&self, violation: &Violation<'_>) -> Action {
        let set = self
            .file
            .document
            .actions
            .get(violation.rule)
            .or_else(|| self.document.actions.get(violation.rule));
        let default = || CHECKS.iter().find(|check| check.id == violation.rule).map(|check| check.default);
        let chosen = if set == Some(Action::Off) { None } else { violation.chosen };
        chosen.or(set).or(violation.usual).or_else(default).unwrap_or(Action::Deny)
    }

    /// Expands `$USER` and the file's own variables in a message. Others could be secrets, and stay names.
    fn fill_in(&self, message: &str) -> String {
        let value = |name: &str| {
            let is_public =
                name == "USER" || name == "HOME" || self.file.document.variables.contains_key(name);
            let value = is_public.then(|| self.site.variable(name, self.place, self.machine())).flatten();
            value.filter(|value| text::is_known(value)).unwrap_or_else(|| format!("${name}"))
        };
        if self.file.layer == Layer::Project { message.to_owned() } else { substitute(message, value) }
    }
}
