//! Whether an `[[except]]` covers a violation, or changes a limit.

use std::borrow::Cow;

use super::audience::{Day, Membership};
use super::bounds::{Bound, Bounded, Bounds};
use super::command::CommandLine;
use super::context::{Context, Violation};
use super::glob::PathGlob;
use super::schema::Except;
use super::values::names_rule;
use super::{File, Policy};
use crate::host::clock;
use crate::host::people::Person;
use crate::model::effect::{Effect, Place};
use crate::model::verdict::Exemption;
use crate::model::{digest, strings, text};

/// What a file's exceptions make of a violation.
pub(super) enum Cover {
    None,
    /// One of a pack's own covers it, which is only a part of how that pack's rule is written.
    BuiltIn,
    Holds(Exemption),
    Expired(Exemption),
}

/// A limit or a budget as it holds for someone.
pub struct Changed<'p, T: Clone> {
    pub table: Cow<'p, T>,
    /// An exception that has changed it.
    pub by: Option<&'p Except>,
}

impl<'p, T: Bounded> Changed<'p, T> {
    /// Where several exceptions set one bound, the most generous holds.
    fn new(table: &'p T, exceptions: impl Iterator<Item = &'p Except>) -> Self {
        let (mut set, mut by) = (Bounds::default(), None);
        for except in exceptions {
            except.set.iter().for_each(|own| set.merge(own, Bound::is_tighter_than));
            by = Some(except);
        }
        Self { table: by.map_or(Cow::Borrowed(table), |_| Cow::Owned(table.with(&set))), by }
    }
}

impl Policy {
    /// The exceptions that give new values to `table`, which is one of `file`'s.
    fn changes_of<'p, T: Bounded>(
        &'p self,
        file: &'p File,
        table: &'p T,
    ) -> impl Iterator<Item = &'p Except> {
        let all = file.document.except.iter().chain(self.tickets_for(file));
        all.filter(|except| except.set.is_some() && except.names(T::RULE, table.id()))
    }

    /// `table` as it holds today for all that `person` does.
    pub fn for_person<'p, T: Bounded>(
        &'p self,
        file: &'p File,
        table: &'p T,
        person: impl Fn() -> Person,
    ) -> Cow<'p, T> {
        let holds = |except: &&Except| {
            except.accounts.is_empty()
                && except.run.is_empty()
                && !except.has_expired(Day::of(clock::now()))
                && except.audience().membership(&person) == Membership::In
        };
        Changed::new(table, self.changes_of(file, table).filter(holds)).table
    }
}

impl Except {
    /// A short name that depends only on what it exempts, and so outlasts a new date, reason or value.
    pub fn id(&self) -> String {
        let commands: Vec<_> = self.run.iter().map(|pattern| &*pattern.words).collect();
        let keys = self.set.iter().flat_map(|set| set.each()).map(|bound| bound.key);
        let limit: String = self
            .limit
            .as_deref()
            .into_iter()
            .chain(keys.map(|key| -> &str { key }))
            .flat_map(|word| ["\n", word])
            .collect();
        let (rule, paths, commands) = (&self.rule, self.paths.join("\t"), commands.join("\t"));
        digest::short(&format!("{rule}\n{}\n{paths}\n{commands}{limit}", self.audience()))
    }

    /// The rule or the family that it is about.
    pub fn family(&self) -> &str {
        if self.rule.is_empty() { "jobs" } else { &self.rule }
    }

    /// Whether it is about the check `rule`, where that enforces the limit with this id.
    pub fn names(&self, rule: &str, limit: Option<&str>) -> bool {
        names_rule(self.family(), rule) && self.limit.as_deref().is_none_or(|own| Some(own) == limit)
    }

    pub fn has_expired(&self, today: Day) -> bool {
        self.until.is_some_and(|until| until < today)
    }

    /// All that it says, in one line.
    pub fn summary(&self) -> String {
        let covered = self.paths.iter().chain(self.run.iter().map(|pattern| &pattern.words));
        let covered: Vec<_> = covered.map(|covered| format!(" {covered}")).collect();
        let until = self.until.map(|day| format!(", until {day}")).unwrap_or_default();
        let limit = self.limit.as_ref().map(|id| format!(" limit {id}")).unwrap_or_default();
        let set = self.set.as_ref().map(|set| format!(" with {}", set.shown())).unwrap_or_default();
        let (rule, covered) = (self.family(), covered.join(","));
        format!("[{rule}]{limit}{set}{covered}{}{until}. {}", self.audience(), self.reason)
            .trim_end()
            .to_owned()
    }

    fn exemption(&self) -> Exemption {
        Exemption {
            id: self.id(),
            until: self.until.map(|day| day.to_string()),
            reason: strings::excerpt(&self.reason, 200),
        }
    }
}

impl<'a> Context<'a> {
    /// `table` as it holds for the job that `effect` submits.
    pub(super) fn changed<T: Bounded>(&self, table: &'a T, effect: &Effect) -> Changed<'a, T> {
        let holds = |except: &&Except| {
            let about =
                Violation { rule: T::RULE, limit: table.id(), effect: Some(effect), ..Violation::default() };
            !except.has_expired(self.evaluation.today()) && self.fits(except, &about)
        };
        Changed::new(table, self.evaluation.policy.changes_of(self.file, table).filter(holds))
    }

    pub(super) fn cover(&self, violation: &Violation<'_>) -> Cover {
        if let Some(except) = violation.raised_by {
            return Cover::Holds(except.exemption());
        }
        let fits = |except: &&Except| self.fits(except, violation);
        let is_pack = !std::ptr::eq(self.document, &self.file.document);
        if is_pack && self.document.except.iter().any(|except| fits(&except)) {
            return Cover::BuiltIn;
        }
        let tickets = if violation.rule.starts_with("guard.") {
            &[]
        } else {
            self.evaluation.policy.tickets_for(self.file)
        };
        // One that sets a bound has had its say already. It is only named once it has expired.
        let has_say = |except: &&Except| except.set.is_none() || except.has_expired(self.evaluation.today());
        let fitting = self.file.document.except.iter().chain(tickets).filter(fits).filter(has_say);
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
            || machine.variable("USER").filter(|name| strings::is_name(&name.replace(['.', '-', '@'], "_")));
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
        except.names(violation.rule, violation.limit)
            && (except.paths.is_empty() || by_path())
            && (except.run.is_empty() || by_command())
            && (except.accounts.is_empty()
                || except.audience().takes_account(self.account_of(violation.effect).as_deref()))
            && except.audience().membership(|| self.machine().person()) == Membership::In
    }
}
