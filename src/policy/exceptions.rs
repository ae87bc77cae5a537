//! Whether an `[[except]]` covers a violation.

use super::Policy;
use super::audience::{Day, Membership};
use super::command::CommandLine;
use super::context::{Context, Violation};
use super::glob::PathGlob;
use super::schema::Except;
use super::values::names_rule;
use crate::model::effect::Place;
use crate::model::verdict::Exemption;
use crate::model::{digest, text};

/// What a file's exceptions make of a violation.
pub(super) enum Cover {
    None,
    /// One of a pack's own covers it, which is only a part of how that pack's rule is written.
    BuiltIn,
    Holds(Exemption),
    Expired(Exemption),
}

impl Except {
    /// A short name that depends only on what it exempts, and so outlasts a new date or reason.
    pub fn id(&self) -> String {
        let commands: Vec<_> = self.run.iter().map(|pattern| &*pattern.words).collect();
        digest::short(&format!(
            "{}\n{}\n{}\n{}",
            self.rule,
            self.audience(),
            self.paths.join("\t"),
            commands.join("\t")
        ))
    }

    pub fn has_expired(&self, today: Day) -> bool {
        self.until.is_some_and(|until| until < today)
    }

    /// All that it says, in one line.
    pub fn summary(&self) -> String {
        let covered = self.paths.iter().chain(self.run.iter().map(|pattern| &pattern.words));
        let covered: Vec<_> = covered.map(|covered| format!(" {covered}")).collect();
        let until = self.until.map(|day| format!(", until {day}")).unwrap_or_default();
        format!("[{}]{}{}{until}. {}", self.rule, covered.join(","), self.audience(), self.reason)
            .trim_end()
            .to_owned()
    }

    fn exemption(&self) -> Exemption {
        Exemption {
            id: self.id(),
            until: self.until.map(|day| day.to_string()),
            reason: text::excerpt(&self.reason, 200),
        }
    }
}

impl Context<'_> {
    pub(super) fn cover(&self, violation: &Violation<'_>) -> Cover {
        let fits = |except: &&Except| self.fits(except, violation);
        let is_pack = !std::ptr::eq(self.document, &self.file.document);
        if is_pack && self.document.except.iter().any(|except| fits(&except)) {
            return Cover::BuiltIn;
        }
        let tickets = self
            .evaluation
            .policy
            .tickets_for(self.file)
            .iter()
            .filter(|_| !violation.rule.starts_with("guard."));
        let fitting = self.file.document.except.iter().chain(tickets).filter(fits);
        match fitting.max_by_key(|except| (except.until.is_none(), except.until)) {
            Some(except) if except.until.is_some() && except.has_expired(self.evaluation.today()) => {
                Cover::Expired(except.exemption())
            }
            Some(except) => Cover::Holds(except.exemption()),
            None => Cover::None,
        }
    }

    /// An exception's paths, in which `$USER` is who the kernel says is asking.
    ///
    /// A name that only a directory service knows cannot be looked up. Then the variable is believed, unless the
    /// directory that it leads to is someone else's.
    fn exempted(&self, paths: &[String]) -> Vec<PathGlob> {
        let machine = self.machine();
        let sure = self.place.user.clone().or_else(|| machine.person().name());
        let claimed =
            || machine.variable("USER").filter(|name| text::is_name(&name.replace(['.', '-', '@'], "_")));
        let user = sure.clone().or_else(claimed).unwrap_or_else(text::unknown);
        let place = &Place { user: Some(user.clone()), ..self.place.clone() };
        let mut globs = Context { place, ..*self }.globs(paths);
        if sure.is_none() && self.is_local() {
            let is_anothers = |glob: &PathGlob| {
                let fixed = glob.fixed_part() + "/";
                let end = fixed.find(&format!("/{user}/")).map(|start| start + 1 + user.len());
                end.is_some_and(|end| machine.is_anothers(&fixed[..end]))
            };
            globs.retain(|glob| !is_anothers(glob));
        }
        globs
    }

    fn fits(&self, except: &Except, violation: &Violation<'_>) -> bool {
        let by_path = || {
            let globs = self.exempted(&except.paths);
            // Another file's aliases would widen the exception, so only the base has a say.
            let policy = self.evaluation.policy;
            let describing = || {
                policy
                    .describing(self.file)
                    .filter(|file| policy.is_base(file) || std::ptr::eq(*file, self.file))
            };
            let aliases_of = |path| Policy::aliases_of(describing(), path, |root| Some(self.expand(root)));
            let aliases = violation.paths.iter().flat_map(|path| aliases_of(path));
            aliases.chain(violation.paths.clone()).any(|path| globs.iter().any(|glob| glob.covers(&path)))
        };
        let by_command = || {
            let commands = violation.effect.iter().flat_map(|effect| effect.route.commands());
            let mut lines = commands.map(|(argv, subcommand)| CommandLine::new(argv, subcommand));
            lines.any(|line| except.run.iter().any(|pattern| pattern.matches(&line)))
        };
        names_rule(&except.rule, violation.rule)
            && (except.paths.is_empty() || by_path())
            && (except.run.is_empty() || by_command())
            && (except.accounts.is_empty()
                || except.audience().takes_account(self.account_of(violation.effect).as_deref()))
            && except.audience().membership(|| self.machine().person()) == Membership::In
    }
}
