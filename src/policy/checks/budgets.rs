//! `jobs.budget`, and `jobs.poll` across calls: the checks that read the ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::{charges, extensions};
use crate::host::clock::{self, Moment, SECOND};
use crate::model::effect::{Effect, FEW_QUERIES, Kind};
use crate::model::job::phrases::Phrases;
use crate::model::job::{Extent, Resources};
use crate::model::strings;
use crate::policy::context::{Context, Violation};
use crate::policy::schema::{Budget, Except, Jobs};
use crate::policy::usage::{Measure, fits};
use crate::policy::values::Action;
use crate::records::ledger::{Entry, Event, Ledger, Totals, Usage};

/// One call's entries in one place, before one cluster's ledger.
struct Check<'c, 'a> {
    context: &'c Context<'a>,
    jobs: &'a Jobs,
    ledger: &'c dyn Ledger,
    cluster: &'c str,
    now: Moment,
    entries: Vec<(&'a Effect, Entry)>,
}

pub fn check(context: &Context<'_>) {
    let Some(jobs) = &context.document.jobs else { return };
    let entries = charges::entries(context, jobs);
    if entries.is_empty() {
        return;
    }
    let (session, cluster) = (context.evaluation.session, &context.file.cluster());
    let mut check = Check { context, jobs, ledger: session.ledger(), cluster, now: session.now(), entries };
    let extended = check.add_extensions();
    context.charge(cluster, &check.entries);
    if let Err(error) = extended.and_then(|()| check.polling()).and_then(|()| check.budgets()) {
        context.evaluation.lose_ledger(&error);
    }
}

impl Check<'_, '_> {
    fn add_extensions(&mut self) -> io::Result<()> {
        let budgets = self.context.evaluation.policy.budgets().map(|(_, budget)| budget);
        let of_hours = budgets.filter(|budget| budget.bounds().any(|(measure, _)| measure.is_hours()));
        let Some(since) = of_hours.map(|budget| budget.start(self.now)).min() else { return Ok(()) };
        for effect in charges::happening(self.context) {
            let added = extensions::entries(effect, self.ledger, self.cluster, since..self.now)?;
            self.entries.extend(added.into_iter().map(|entry| (effect, entry)));
        }
        Ok(())
    }

    /// Finds each query that has been made several times at a pace above the limit, the last time just now.
    fn polling(&self) -> io::Result<()> {
        let Some(least) = &self.jobs.min_poll_interval else { return Ok(()) };
        let (interval, mut keys) = (least.seconds.saturating_mul(SECOND), BTreeSet::from([0]));
        // The gate slows a query down, which is kinder than a refusal. The pace within one call is checked elsewhere.
        let queries: Vec<_> = self
            .entries
            .iter()
            .filter(|(effect, entry)| !self.context.meets_gate(effect) && keys.insert(entry.key))
            .collect();
        if queries.is_empty() {
            return Ok(());
        }
        self.context.evaluation.outcome.borrow_mut().reads_ledger = true;
        let (span, mut earlier) = (interval.saturating_mul(FEW_QUERIES), Vec::new());
        self.ledger.read(self.cluster, self.now.saturating_sub(span), &mut |entry| {
            if entry.event == Event::Query && entry.key != 0 && keys.contains(&entry.key) {
                earlier.push((entry.key, entry.time, i64::from(entry.count)));
            }
        })?;
        for (effect, entry) in queries {
            let Kind::Query { command, .. } = &effect.kind else { continue };
            // At the gate, those that are still waiting come first.
            let is_before = |time| time <= entry.time + SECOND || self.context.is_at_gate(effect);
            let mut recent = BTreeMap::new();
            for &(key, time, count) in &earlier {
                if key == entry.key && is_before(time) && time.saturating_add(span) > entry.time {
                    *recent.entry(time).or_insert(0) += count;
                }
            }
            recent.retain(|_, count| *count > 0);
            let (count, last): (i64, _) = (recent.values().sum(), recent.keys().copied().max().unwrap_or(0));
            let wait = last.saturating_add(interval).saturating_sub(entry.time);
            if count >= FEW_QUERIES as i64 && wait > 0 {
                let (shown, waiter) =
                    (strings::excerpt(command, 80), Phrases::of(command, self.jobs.qsub).wait);
                self.context.report(Violation {
                    rule: "jobs.poll",
                    fact: format!(
                        "`{shown}` has just been run {count} times, and the least interval is {}",
                        least.written
                    ),
                    instead: format!(
                        "sleep at least {} s between queries, or let `{waiter}` do the waiting.",
                        least.seconds
                    ),
                    advice: self.jobs.message.as_deref(),
                    effect: Some(effect),
                    subject: Some(command.clone()),
                    wait: Some(wait),
                    ..Violation::default()
                });
            }
        }
        Ok(())
    }

    fn budgets(&self) -> io::Result<()> {
        let concerns = |budget: &&Budget| {
            self.entries.iter().any(|(_, entry)| {
                budget.selects(&entry.label)
                    && budget
                        .bounds()
                        .any(|(measure, _)| (measure == Measure::Queries) == (entry.event == Event::Query))
            })
        };
        let budgets: Vec<_> = self
            .jobs
            .budget
            .iter()
            .filter(|budget| {
                budget.action != Some(Action::Off) && self.context.may_concern(budget.audience())
            })
            .filter(concerns)
            .collect();
        if !budgets.is_empty() && self.entries.iter().any(|(_, entry)| entry.event == Event::Submission) {
            self.context.rely_on_ledger(budgets.iter().map(|budget| budget.action));
        }
        self.context.evaluation.outcome.borrow_mut().reads_ledger |= !budgets.is_empty();
        let Some(since) = budgets.iter().map(|budget| budget.start(self.now)).min() else { return Ok(()) };
        let totals = self.ledger.totals(self.cluster, since)?;
        totals.flaws.iter().for_each(|flaw| self.context.evaluation.warn(flaw, "tell the user."));
        for budget in budgets {
            let Some((effect, _)) = self.entries.iter().rfind(|(_, entry)| budget.selects(&entry.label))
            else {
                continue;
            };
            let changed = self.context.changed(budget, effect);
            for ((measure, most), (_, written)) in changed.table.bounds().zip(budget.bounds()) {
                if !self.is_beyond(budget, (measure, most), &totals, None) && most > written {
                    self.is_beyond(budget, (measure, written), &totals, changed.by);
                }
            }
        }
        Ok(())
    }

    /// Reports what does not fit one bound. With `raised_by`, that only records the use of this exception.
    fn is_beyond(
        &self,
        budget: &Budget,
        (measure, most): (Measure, f64),
        totals: &Totals,
        raised_by: Option<&Except>,
    ) -> bool {
        let amount =
            |entry: &Entry| if budget.selects(&entry.label) { Usage::of(entry).get(measure) } else { 0.0 };
        let limit = format!("{}{}", measure.show(most), budget.scope());
        let violation = |effect, fact, instead: &str| Violation {
            rule: "jobs.budget",
            fact,
            instead: instead.to_owned(),
            advice: budget.message.as_deref().or(self.jobs.message.as_deref()),
            effect: Some(effect),
            chosen: budget.action,
            audience: Some(budget.audience()),
            subject: Some(limit.clone()),
            limit: budget.id.as_deref(),
            raised_by,
            ..Violation::default()
        };
        let is_untimed =
            |entry: &Entry| entry.minutes == 0.0 && amount(&Entry { minutes: 1.0, ..entry.clone() }) > 0.0;
        let needs_time = measure.is_hours() && raised_by.is_none();
        for (effect, entry) in if needs_time { &self.entries[..] } else { &[] } {
            let Kind::Submit { job, .. } = &effect.kind else { continue };
            if is_untimed(entry)
                && job.extent == Extent::Whole
                && Resources::total(&job.parts).minutes.is_none()
            {
                let fact = format!("this job states no time limit, so it cannot be counted against {limit}");
                let instead = format!("state one, as with `{}`.", Phrases::of_job(job, self.jobs.qsub).time);
                self.context.report(Violation { subject: None, ..violation(effect, fact, &instead) });
            } else if is_untimed(entry) && !self.context.meets_gate(effect) {
                let fact =
                    format!("this job's time limit is not known, so it is not counted against {limit}");
                self.context.report(Violation {
                    chosen: Some(Action::Warn),
                    ..violation(effect, fact, "state a time limit.")
                });
            }
        }
        let Some((effect, _)) = self.entries.iter().rfind(|(_, entry)| amount(entry) > 0.0) else {
            return false;
        };
        let (used, asked) =
            (budget.used(totals, self.now).get(measure), self.context.charged(self.cluster, amount));
        // The gate waits for room for a query, and knows what ended jobs really used.
        let is_left_to_gate = self.context.meets_gate(effect)
            && (measure == Measure::Queries || (measure.is_hours() && fits(asked, most)));
        if fits(used + asked, most) || is_left_to_gate {
            return false;
        }
        let fact = format!(
            "this asks for {}, and the budget is {limit}, with {} used",
            measure.show(asked),
            measure.show(used)
        );
        if !fits(asked, most) {
            let never = violation(*effect, fact, "ask for less, because this much will never fit.");
            self.context.report(Violation { wait: (measure == Measure::Queries).then_some(0), ..never });
            return true;
        }
        let wait = budget.wait(totals, self.now, measure, most - asked);
        let (left, when) = (clock::show_wait(wait), clock::show(self.now.saturating_add(wait)));
        let instead = match totals.flaws.first() {
            Some(flaw) => {
                format!("tell the user that {flaw}. Otherwise there will be room in {left}, at {when}.")
            }
            None => format!(
                "wait: there will be room in {left}, at {when}. `stanchion usage` shows what is left."
            ),
        };
        self.context.evaluation.outcome.borrow_mut().lacks_hours |= measure.is_hours() && raised_by.is_none();
        self.context.report(Violation {
            wait: (measure == Measure::Queries).then_some(wait),
            ..violation(*effect, fact, &instead)
        });
        true
    }
}
