//! Root's side of `stanchion allow`: exempting a user or a group from a site's rule, or changing one of its
//! limits for them, until a date.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result, bail, ensure};

use crate::host::clock;
use crate::host::people::{self, Person, Table};
use crate::model::strings;
use crate::policy::audience::{Day, Id, Membership};
use crate::policy::bounds::Bounds;
use crate::policy::schema::Except;
use crate::policy::tickets::{self, Tickets};
use crate::policy::values::{List, names_rule};
use crate::policy::{CHECKS, Policy, SITE_DIRECTORY};

/// How long an exception stays in the file after its end, so that a refusal can say that it has expired.
const REMEMBERED: u64 = 30 * clock::DAY;

#[derive(clap::Args)]
#[command(next_help_heading = "For root, to answer a ticket")]
#[group(skip)]
#[command(group = clap::ArgGroup::new("whom").args(["user", "group"]).multiple(true).requires("what"))]
#[command(group = clap::ArgGroup::new("what").args(["rule", "limit"]).multiple(true)
    .requires_all(["whom", "until", "reason"]).conflicts_with_all(["ids", "revoke", "length", "policy"]))]
pub struct Ticket {
    /// The site's rule, or family of rules, to exempt someone from
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// One limit or budget, by the id that its refusal names
    #[arg(long, value_name = "ID")]
    limit: Option<String>,
    /// Change only this bound of that limit, as in max_time=72h. Repeatable
    #[arg(long, value_name = "KEY=VALUE", requires = "limit")]
    set: Vec<String>,
    /// A user, by name or number. Repeatable
    #[arg(long, value_name = "USER")]
    user: Vec<String>,
    /// A group, by name or number. Repeatable
    #[arg(long, value_name = "GROUP")]
    group: Vec<String>,
    /// The last day on which the exception holds, in UTC
    #[arg(long, value_name = "DATE", requires = "what")]
    until: Option<Day>,
    /// Why, such as the ticket's number. Every user can read it
    #[arg(long, value_name = "TEXT", requires = "what")]
    reason: Option<String>,
    /// Only at or below this path. Repeatable
    #[arg(long, value_name = "PATH", requires = "what")]
    path: Vec<String>,
    /// Only for jobs of this account. Repeatable
    #[arg(long, value_name = "ACCOUNT", requires = "what")]
    account: Vec<String>,
}

impl Ticket {
    pub fn is_given(&self) -> bool {
        self.rule.is_some() || self.limit.is_some()
    }

    pub fn grant(&self, out: &mut dyn Write) -> Result<()> {
        ensure!(people::uid() == 0, "only root can exempt someone from a site's rule");
        let policy = Policy::of_site()?;
        let mut limits = policy.site_files().flat_map(|file| file.document.limits());
        let of_limit =
            limits.find(|(_, id, _)| *id == self.limit.as_deref()).map_or("jobs", |(rule, ..)| rule);
        let (users, groups) = (resolved(Table::Users, &self.user)?, resolved(Table::Groups, &self.group)?);
        let numbers =
            |all: &[(String, u32)]| List(all.iter().map(|(_, number)| Id(number.to_string())).collect());
        let except = Except {
            rule: self.rule.as_deref().unwrap_or(of_limit).to_owned(),
            limit: self.limit.clone(),
            set: if self.set.is_empty() { None } else { Some(Box::new(bounds(&self.set)?)) },
            users: numbers(&users),
            groups: numbers(&groups),
            accounts: List(self.account.clone()),
            paths: List(self.path.clone()),
            until: self.until,
            reason: self.reason.clone().unwrap_or_default(),
            ..Except::default()
        };
        validate(&except, &policy)?;
        let names: Vec<_> = users.iter().chain(&groups).map(|(name, _)| name.as_str()).collect();
        let (id, forgotten) = (except.id(), Day::of(clock::now().saturating_sub(REMEMBERED)));
        let note = format!("For {}.", names.join(", "));
        change(|old| old.id() != id && !old.has_expired(forgotten), Some((&except, &note)))?;
        writeln!(
            out,
            "Exempted {}: {}",
            strings::printable(&names.join(", ")),
            strings::printable(&except.summary())
        )?;
        let lifted = lifted(&except, &policy);
        lifted.iter().try_for_each(|line| writeln!(out, "  {}", strings::printable(line)))?;
        if let Some(warning) = too_wide(&except, lifted.len()) {
            writeln!(out, "Warning: {}", strings::printable(&warning))?;
        }
        writeln!(out, "It is in {}. To end it early: stanchion allow {id} --revoke", tickets::FILE)?;
        Ok(())
    }
}

/// Reads each `KEY=VALUE` as a policy would, with no need for quotes.
fn bounds(assignments: &[String]) -> Result<Bounds> {
    let mut table = toml::Table::new();
    for assignment in assignments {
        let (key, value) =
            assignment.split_once('=').context("write --set as KEY=VALUE, such as max_time=72h")?;
        let key = key.trim().to_owned();
        // A bare number for a time or a size is read as text, so that the error asks for its unit.
        let fits = |value: &toml::Value| {
            toml::Table::from_iter([(key.clone(), value.clone())]).try_into::<Bounds>().is_ok()
        };
        let value =
            value.trim().parse().ok().filter(fits).unwrap_or_else(|| value.trim_matches([' ', '"']).into());
        table.insert(key, value);
    }
    table.try_into().map_err(|error: toml::de::Error| anyhow::anyhow!("--set: {}", error.message()))
}

/// A line for each check, rule, limit and budget of the site that `except` lifts or changes.
fn lifted(except: &Except, policy: &Policy) -> Vec<String> {
    let mut lines = Vec::new();
    for file in policy.site_files() {
        for (rule, id, numbers) in file.document.limits().filter(|(rule, id, _)| except.names(rule, *id)) {
            let name = format!("{rule} {}", id.unwrap_or("without an id"));
            let each =
                numbers.each().into_iter().map(|old| match except.set.as_ref().map(|set| set.get(old.key)) {
                    Some(Some(new)) if new.is_tighter_than(&old) => {
                        format!("{} is {}, which is stricter than {}", old.key, new.shown(), old.shown())
                    }
                    Some(Some(new)) => format!("{} is {} in place of {}", old.key, new.shown(), old.shown()),
                    Some(None) => format!("{} stays {}", old.key, old.shown()),
                    None => format!("{} = {}", old.key, old.shown()),
                });
            let verb = if except.set.is_some() { "Changes" } else { "Lifts all of" };
            lines.push(
                format!("{verb} {name}: {}", Vec::from_iter(each).join(", "))
                    .trim_end_matches(": ")
                    .to_owned(),
            );
        }
    }
    let own = policy.site_files().flat_map(|file| {
        let packed = policy.packs_of(file).into_iter().flat_map(|pack| &pack.document().rule);
        file.document.rule.iter().chain(packed).map(|rule| rule.id.as_str())
    });
    let checks = CHECKS
        .iter()
        .map(|check| -> &str { check.id })
        .filter(|id| !strings::is_among("jobs.limit jobs.budget", id));
    lines.extend(checks.chain(own).filter(|id| except.names(id, None)).map(|id| format!("Lifts {id}")));
    lines
}

/// What to say of an exception that lifts `count` things, if it is likely wider than the ticket.
fn too_wide(except: &Except, count: usize) -> Option<String> {
    let (rule, narrower) =
        (&except.rule, "To change one number, revoke this and use --limit ID --set KEY=VALUE.");
    let lifts_limits = ["jobs.limit", "jobs.budget"].iter().any(|check| names_rule(rule, check));
    match (&except.limit, &except.set) {
        (_, Some(_)) => None,
        (Some(limit), None) => Some(format!("no bound of `{limit}` is left for them. {narrower}")),
        _ if lifts_limits => Some(format!(
            "this lifts the whole family `{rule}`: every such limit, on every partition, and any that is added later. {narrower}"
        )),
        _ => (count > 1)
            .then(|| format!("`{rule}` is a whole family, and this lifts all {count} of its rules.")),
    }
}

/// Ends the exception with this id, and says whether there is one.
pub fn revoke(id: &str) -> Result<bool> {
    let is_listed = match Tickets::read() {
        Ok(tickets) => tickets.all.iter().any(|except| except.id() == id),
        Err(error) if people::uid() == 0 => return Err(error.context("nothing was revoked")),
        // Users revoke their own grants by the same command, which a fault of the site's must not stop.
        Err(_) => false,
    };
    if !is_listed {
        return Ok(false);
    }
    ensure!(people::uid() == 0, "only root can revoke a site's exception");
    change(|except| except.id() != id, None).map(|()| true)
}

/// Lists the site's exceptions: all of them for root, and for anyone else their own. Returns how many.
pub fn list(out: &mut dyn Write) -> Result<usize> {
    let is_shown = |except: &&Except| {
        people::uid() == 0 || except.audience().membership(Person::running) == Membership::In
    };
    let tickets = Tickets::read()?;
    let shown: Vec<_> = tickets.all.iter().filter(is_shown).collect();
    for except in &shown {
        let names = except
            .audience()
            .ids()
            .map(|(table, id, _)| table.ask(id).map_or(id.to_owned(), |(name, _)| name));
        let state = if except.has_expired(Day::of(clock::now())) { "expired" } else { "in force" };
        let line = format!(
            "{}  {state}  {}  {}",
            except.id(),
            names.collect::<Vec<_>>().join(","),
            except.summary()
        );
        writeln!(out, "{}", strings::printable(&line))?;
    }
    Ok(shown.len())
}

/// The name and number of each of `ids`. A number stands even if nothing here knows its name.
fn resolved(table: Table, ids: &[String]) -> Result<Vec<(String, u32)>> {
    let one = |id: &String| {
        let known = table.ask(id).or_else(|| Some((id.clone(), table.number(id)?)));
        known.with_context(|| format!("`getent {}` knows no {} `{id}`", table.database(), table.noun()))
    };
    ids.iter().map(one).collect()
}

fn validate(except: &Except, policy: &Policy) -> Result<()> {
    let (rule, today) = (&except.rule, Day::of(clock::now()));
    ensure!(!except.has_expired(today), "that day is past; today is {today} in UTC");
    ensure!(!except.reason.trim().is_empty(), "give a reason, such as the ticket's number");
    ensure!(!names_rule("guard", rule), "nobody can be exempted from the guard's own checks");
    if let Some(path) = except.paths.iter().find(|path| !path.starts_with(['/', '~', '$'])) {
        bail!("the path `{path}` must start with /, ~ or a variable");
    }
    ensure!(policy.site_files().next().is_some(), "there is no site policy in {SITE_DIRECTORY}");
    match policy.why_ticket_is_void(except) {
        Some(problem) => bail!("this exception could never apply: {problem}"),
        None => Ok(()),
    }
}

/// Rewrites the file in one step. The lock keeps two administrators from losing each other's change.
fn change(kept: impl Fn(&Except) -> bool, added: Option<(&Except, &str)>) -> Result<()> {
    let directory = File::open(SITE_DIRECTORY).with_context(|| format!("cannot open {SITE_DIRECTORY}"))?;
    // Some network file systems cannot lock a directory, and the write is whole even so.
    let _ = directory.lock();
    let before = Tickets::read().context("nothing was changed; correct or remove the file first")?;
    before.changed(kept, added)?.write().with_context(|| format!("cannot write {}", tickets::FILE))
}
