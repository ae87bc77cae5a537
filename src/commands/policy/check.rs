//! Validating policy files and running their `[[test]]`s.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{everyday, examples, warnings};
use crate::clients;
use crate::commands::style::of;
use crate::guard::Guard;
use crate::host::disk::closed_to_others;
use crate::host::machine::{ImaginedMachine, ThisMachine};
use crate::host::people::Person;
use crate::model::request::Request;
use crate::model::secrets::Secrets;
use crate::model::verdict::Verdict;
use crate::model::{path, strings, wildcard};
use crate::policy::audience::Day;
use crate::policy::schema::{Expect, Jobs, Test};
use crate::policy::tickets::{self, Tickets};
use crate::policy::{File, Layer, PROJECT_FILE, Policy, Recalled, SKIPPED_TRIAL};

/// Checks `files`, each on top of `under`, or else `under` itself, or else the files in force.
/// A file that cannot be read is an error; one that is wrong is a failed check, and if `is_strict` so is a warning.
pub fn check(
    under: &[PathBuf],
    files: &[PathBuf],
    project: &str,
    is_strict: bool,
    out: &mut dyn Write,
) -> Result<bool> {
    let mut passed = true;
    let nothing_more = files.is_empty().then_some(None);
    for file in files.iter().map(Some).chain(nothing_more) {
        let holds = match load(under, file.map(PathBuf::as_path), project) {
            Ok(policy) => {
                for flaw in policy.flaws.iter().filter(|flaw| flaw.starts_with(SKIPPED_TRIAL)) {
                    passed = fail(out, flaw)?;
                }
                let tested =
                    if file.is_some() { &policy.files[policy.files.len() - 1..] } else { &policy.files };
                let results = tested.iter().map(|file| {
                    let (problems, warnings) = (file.site_problems(), everyday::stopped_by(&policy, file));
                    check_file(&policy, file, Known { name: &file.path, problems, warnings }, is_strict, out)
                });
                let files_pass = results.collect::<Result<Vec<_>>>()?.into_iter().all(|passed| passed);
                check_tickets(&policy, is_strict, out)? && files_pass
            }
            Err(error) if error.is::<io::Error>() => return Err(error),
            Err(error) => fail(out, &format!("{error:#}"))?,
        };
        passed &= holds;
    }
    Ok(passed)
}

fn load(under: &[PathBuf], file: Option<&Path>, project: &str) -> Result<Policy> {
    let Some(file) = file else {
        let policy = Policy::load(under)?.in_project(project);
        return policy.skipped.clone().map_or(Ok(policy), |problem| Err(anyhow::anyhow!(problem)));
    };
    if !file.ends_with(PROJECT_FILE) {
        // In force, a broken file on trial is only skipped.
        File::read(file, Layer::Given)?;
        return Policy::load(&[under, &[file.to_owned()]].concat());
    }
    let mut policy = if under.is_empty() { Policy::new(Vec::new()) } else { Policy::load(under)? };
    policy.files.push(Arc::new(File::read(file, Layer::Project)?));
    Ok(policy)
}

pub(super) fn fail(out: &mut dyn Write, problem: &str) -> Result<bool> {
    writeln!(out, "{style}FAIL{style:#} {}", strings::printable(problem), style = of(Verdict::Deny))?;
    Ok(false)
}

fn warn(out: &mut dyn Write, path: &str, warnings: &[String]) -> io::Result<()> {
    let line = |warning| strings::printable(&format!("{path}: {warning}"));
    warnings.iter().try_for_each(|warning| {
        writeln!(out, "{style}warn{style:#} {}", line(warning), style = of(Verdict::Ask))
    })
}

fn check_tickets(policy: &Policy, is_strict: bool, out: &mut dyn Write) -> Result<bool> {
    if policy.site_files().next().is_none() {
        return Ok(true);
    }
    if let Some((path, mode)) = closed_to_others(Path::new(tickets::FILE))
        && Path::new(tickets::FILE).exists()
    {
        let path = path.display();
        return fail(
            out,
            &format!("other users cannot read {path}, whose mode is {mode:04o}, so no exception holds"),
        );
    }
    let warnings = match Tickets::read() {
        Ok(tickets) => warnings::of_tickets(policy, &tickets.all),
        Err(error) => {
            return fail(out, &format!("{error:#}; until it is corrected, none of its exceptions holds"));
        }
    };
    warn(out, tickets::FILE, &warnings)?;
    Ok(!is_strict || warnings.is_empty())
}

/// What to call a file, and what the caller has already found wrong with it.
pub(super) struct Known<'a> {
    pub name: &'a str,
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
}

pub(super) fn check_file(
    policy: &Policy,
    file: &File,
    known: Known<'_>,
    is_strict: bool,
    out: &mut dyn Write,
) -> Result<bool> {
    if file.layer == Layer::Default {
        if policy.files.len() == 1 {
            writeln!(out, "No policy file is in force; the built-in core, hpc and host packs apply.")?;
        }
        return Ok(true);
    }
    let expressions = file.document.rule.iter().flat_map(|rule| rule.regex.iter());
    let mut problems: Vec<_> =
        expressions.filter_map(|regex| regex.compiled().err().map(str::to_owned)).collect();
    problems.extend(file.document.jobs.as_ref().and_then(unlisted_default));
    problems.extend(known.problems);
    let mut cases = 0;
    for row in &file.document.program {
        cases += row.yes.len() + row.no.len();
        problems.extend(examples::failures(row, policy.site_of(file)));
    }
    for row in &file.document.python {
        cases += row.yes.len() + row.no.len();
        problems.extend(examples::python_failures(row, policy.site_of(file)));
    }
    for (number, test) in (1..).zip(&file.document.test) {
        let name = if test.name.is_empty() { number.to_string() } else { format!("\"{}\"", test.name) };
        let (machine, cwd) = stage(test);
        let policy = policy.for_test(&cwd, &machine);
        let shell = test.commands.iter().map(|command| Ok(Request::shell(command.replace("{cwd}", &cwd))));
        let tools = test
            .calls
            .iter()
            .map(|call| Request::parse(&call.tool, Some(&call.input.to_string().replace("{cwd}", &cwd))));
        for request in shell.chain(tools) {
            cases += 1;
            let outcome = request.and_then(|request| {
                run_case(&policy, test, &request, &machine, &cwd)
                    .context(request.summary(&Secrets::default()))
            });
            problems.extend(outcome.err().map(|error| format!("test {name}: {error:#}")));
        }
    }
    problems.iter().try_for_each(|problem| fail(out, &format!("{}: {problem}", known.name)).map(drop))?;
    let path = strings::printable(known.name);
    let mut warnings = warnings::of_file(policy, file, &ThisMachine);
    warnings.extend(known.warnings);
    warn(out, known.name, &warnings)?;
    match problems.len() {
        0 => writeln!(
            out,
            "{style}ok{style:#}   {path}: valid, {cases} test cases pass",
            style = of(Verdict::Pass)
        )?,
        failed => writeln!(out, "     {path}: {failed} failed, {cases} test cases run")?,
    }
    Ok(problems.is_empty() && (!is_strict || warnings.is_empty()))
}

fn unlisted_default(jobs: &Jobs) -> Option<String> {
    let default = jobs.default_partition.as_ref()?;
    let is_listed = jobs.partitions.is_empty() || wildcard::matches_any(&jobs.partitions, default);
    (!is_listed).then(|| format!("`default_partition` is \"{default}\", which is not among `partitions`"))
}

fn stage(test: &Test) -> (ImaginedMachine, String) {
    let is_staged = !test.files.is_empty() || !test.links.is_empty();
    let cwd = test.cwd.as_deref().unwrap_or(if is_staged { "/tmp/test/work" } else { "/scratch/alice/proj" });
    let placed = |(name, text): (&String, &String)| (path::normalize(&path::join(cwd, name)), text.clone());
    let user = test.user.as_ref().map_or("alice", |user| &user.0);
    let name = if user.parse::<u32>().is_ok() { "alice" } else { user };
    let usual = [("USER".to_owned(), name.to_owned()), ("HOME".to_owned(), format!("/home/{name}"))];
    let machine = ImaginedMachine {
        host: test.host.clone().unwrap_or_else(|| "localhost".to_owned()),
        person: Person {
            user: user.to_owned(),
            groups: test.groups.iter().map(|group| group.0.clone()).collect(),
        },
        variables: usual.into_iter().chain(test.env.clone()).collect(),
        files: test.files.iter().map(placed).collect(),
        links: test.links.iter().map(placed).collect(),
        mounts: test.mounts.clone(),
        others: test.others.clone(),
    };
    (machine, cwd.to_owned())
}

/// Tests see what a policy would do, so that they hold while it is in audit mode too.
fn run_case(
    policy: &Policy,
    test: &Test,
    request: &Request,
    machine: &ImaginedMachine,
    cwd: &str,
) -> Result<()> {
    let session = &Recalled { now: test.date.map_or(0, Day::start), ..*Recalled::BLANK };
    let mut findings =
        Guard { session, ..clients::guard(policy, machine) }.judge(Ok(request.call(cwd)?)).findings;
    // A guard that fails refuses everything, so its failure is a catch only where the test asks for just that.
    let is_asked_for = |rule: &str| {
        test.rule.as_ref().is_some_and(|own| own.len() > "guard.".len() && rule.starts_with(own))
    };
    let failures: Vec<_> =
        findings.extract_if(.., |found| found.is_failure() && !is_asked_for(&found.rule)).collect();
    let verdict = Verdict::if_enforced(&findings);
    findings.retain(|finding| finding.verdict == verdict);
    let fits = match test.expect {
        Expect::Pass => !verdict.stops() && !Verdict::if_enforced(&failures).stops(),
        Expect::Stop => verdict.stops(),
        Expect::Warn => verdict == Verdict::Warn,
        Expect::Ask => verdict == Verdict::Ask,
        Expect::Deny => verdict == Verdict::Deny,
    };
    let named =
        test.rule.as_ref().is_none_or(|rule| findings.iter().any(|finding| finding.rule.starts_with(rule)));
    let wanted = format!("{:?}", test.expect).to_lowercase()
        + &test.rule.as_ref().map(|rule| format!(" [{rule}]")).unwrap_or_default();
    let found = match failures.first().or(findings.first()) {
        Some(finding) => format!("{} [{}] {}", finding.verdict, finding.rule, finding.fact),
        None => verdict.to_string(),
    };
    anyhow::ensure!(fits && named, "expected {wanted}, got {found}");
    Ok(())
}
