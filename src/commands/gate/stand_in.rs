//! What runs under a gated program's name: it judges the real request, and then becomes the real program.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::input::{self, WithInput};
use super::plain::OfFiles;
use super::real::{self, Real};
use super::{environment, failsafe, job, operands, refunds, signals};
use crate::analysis::{asks_scheduler, scheduler_programs, starts_job};
use crate::clients;
use crate::commands::Status;
use crate::commands::connect::near;
use crate::commands::recording::{Arrival, GATE};
use crate::commands::session::{self, Live};
use crate::guard::Judgement;
use crate::host::machine::{self, ImaginedMachine, Machine, ThisMachine};
use crate::host::{clock, disk, names};
use crate::model::call::{Operation, ToolCall};
use crate::model::effect::Kind;
use crate::model::request::Request;
use crate::model::verdict::{self, Finding, Verdict};
use crate::model::{strings, text};
use crate::policy::Policy;
use crate::records::gates::{self, Configuration, Links};
use crate::records::ledger::{Event, OnDisk};

const REFUSED: u8 = 1;
/// The programs that may take a job's script from standard input.
const READ_SCRIPTS: &str = "sbatch scrontab qsub bsub condor_submit flux";
/// How long a cancellation waits for its turn, and for the gate.
const CANCELLATION_WAITS: Duration = Duration::from_secs(2);
/// How long a query, or a job's submission, waits for the gate.
const PATIENCE: Duration = Duration::from_secs(10);

/// This process, started under the name of another program.
pub struct StandIn {
    /// That name, and then the arguments.
    words: Vec<String>,
    arguments: Vec<OsString>,
    /// The directory that it was started from.
    links: Option<Links>,
    /// Whether it was started by a path, which a build may have recorded long ago.
    is_by_path: bool,
}

/// What is at stake if the gate itself fails.
#[derive(Clone, Copy, PartialEq)]
enum Errand {
    /// Only for this is a failure a reason to refuse.
    Ordinary,
    SubmissionOfJob,
    Query,
    CancellationById,
}

/// One start of a gated program that must be judged.
struct Start {
    stand_in: StandIn,
    real: Real,
    errand: Errand,
    cwd: String,
}

impl StandIn {
    pub fn of(argv: &[OsString]) -> Option<Self> {
        const MOST_LINKS: usize = 8;
        let started = disk::started_from()?;
        let is_own = |file: &PathBuf| {
            file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"stanchion"))
        };
        if is_own(&started) {
            return None;
        }
        // A build may have made a link of its own to a stand-in.
        let followed = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        let mut way = std::iter::successors(Some(started.clone()), followed).take(MOST_LINKS);
        let file = way.find(|file| file.parent().is_some_and(gates::is_ours)).unwrap_or(started);
        let (name, links) = (file.file_name()?.to_str()?, file.parent().and_then(Links::at));
        if links.is_none() && !is_scheduler(name) {
            return None;
        }
        let (started_as, arguments) = argv.split_first()?;
        let words = std::iter::once(name.to_owned()).chain(arguments.iter().map(names::to_text)).collect();
        Some(Self {
            words,
            arguments: arguments.to_vec(),
            links,
            is_by_path: Path::new(started_as).is_absolute(),
        })
    }

    pub fn run(self) -> u8 {
        let Some(real) = Real::find(self.name(), self.links.as_ref()) else {
            say(&format!("{}: command not found\n", strings::printable(self.name())));
            return Status::NotFound as u8;
        };
        let is_in_job = job::is_in_one();
        let is_users_own = self.is_by_path && self.links.is_some() && !session::is_of_agent();
        let is_plain = |files: OfFiles<'_>| files.passes(&self.gates(), &environment::project());
        if is_users_own
            || (is_in_job && !job::submits(self.name()))
            || OfFiles::of(&self.words).is_some_and(is_plain)
        {
            return self.become_real(&real);
        }
        if self.name() == "ssh" {
            return self.send_on(&real);
        }
        let cwd = disk::absolute(".");
        let errand = if is_in_job { Errand::SubmissionOfJob } else { self.errand(&cwd) };
        // It must outlive this thread's frames, for the thread that takes over if this one hangs.
        Box::leak(Box::new(Start { stand_in: self, real, errand, cwd })).judge_and_run()
    }

    fn name(&self) -> &str {
        &self.words[0]
    }

    /// The far side judges what ssh carries. It would take a wrapper's second pass for a command of its own.
    fn send_on(mut self, real: &Real) -> u8 {
        if let Some(Ok(Some(gate))) = self.gates().first().map(Configuration::of) {
            machine::pin(gate.variables);
        }
        if let Some(words) = near::redirected(&self.words[1..])
            && !real.is_second_pass
        {
            self.arguments = words.iter().map(|word| names::native(word).as_os_str().to_owned()).collect();
        }
        self.become_real(real)
    }

    /// Every gate that this process is behind, the outermost first.
    fn gates(&self) -> Vec<Links> {
        let mut all = gates::on_path();
        all.reverse();
        let own = self.links.clone().filter(|own| !all.contains(own));
        all.into_iter().chain(own).collect()
    }

    /// It is told without the policy and the disk, since either may be what is broken.
    fn errand(&self, cwd: &str) -> Errand {
        if !is_scheduler(self.name()) || (starts_job(self.name()) && !asks_scheduler(self.name())) {
            return Errand::Ordinary;
        }
        let policy = Policy::new(Vec::new());
        let effects = clients::guard(&policy, &ImaginedMachine::default())
            .judge(Ok(self.call(cwd, Vec::new())))
            .effects;
        let told = |kind: &Kind| match kind {
            Kind::Cancel { filter: None } => Some(Errand::CancellationById),
            Kind::Cancel { .. } | Kind::Submit { .. } => Some(Errand::Ordinary),
            _ => None,
        };
        effects.iter().find_map(|effect| told(&effect.kind)).unwrap_or(Errand::Query)
    }

    fn call(&self, cwd: &str, variables: Vec<(String, String)>) -> ToolCall {
        let argv = self.words.iter().map(|word| text::from_outside(word).into_owned()).collect();
        let argv = if is_scheduler(self.name()) { argv } else { operands::with_patterns(argv) };
        let input = strings::is_among(READ_SCRIPTS, self.name()).then(|| input::STDIN.to_owned());
        let operations = vec![Operation::Program { argv, input, variables }];
        ToolCall { tool: "Bash".to_owned(), cwd: cwd.to_owned(), operations }
    }

    fn command(&self, real: &Real) -> std::process::Command {
        let mut command = real.command(self.name(), &self.arguments);
        // What `salloc` starts runs here, and not in the job.
        if starts_job(self.name()) && self.name() != "salloc" {
            job::hand_over(&mut command);
        }
        command
    }

    fn become_real(&self, real: &Real) -> u8 {
        cannot_start(real, &self.command(real).exec())
    }
}

impl Start {
    fn judge_and_run(&'static self) -> u8 {
        let patience = match self.errand {
            Errand::Ordinary => None,
            Errand::CancellationById => Some(CANCELLATION_WAITS),
            Errand::Query | Errand::SubmissionOfJob => Some(PATIENCE),
        };
        failsafe::arm(patience, |cause| self.give_up(cause));
        match environment::policy_behind(&self.stand_in.gates()) {
            Ok(policy) => self.pass_through(&policy),
            // A user who is over quota must be able to make room, which may also be what mends the policy.
            Err(error) if OfFiles::of(&self.stand_in.words).is_some() => {
                say_unchecked(&format!("the policy is broken: {error:#}"));
                self.pass_through(&Policy::new(Vec::new()))
            }
            Err(error) => {
                let cause = format!("the policy is broken: {error:#}");
                if self.errand == Errand::Ordinary {
                    self.arrival().record_outage(GATE, &[], Finding::failure("guard.error", &cause, ""));
                }
                self.give_up(&cause)
            }
        }
    }

    fn arrival(&self) -> Arrival {
        let words = self.stand_in.words.iter().map(|word| strings::quote(word));
        let request = Request::shell(Vec::from_iter(words).join(" "));
        Arrival { request, cwd: self.cwd.clone(), session: Live::at_gate().id }
    }

    /// Ends a failure of ours.
    fn give_up(&self, cause: &str) -> u8 {
        if self.errand == Errand::Ordinary {
            let instead = "tell the user; `stanchion policy check` and `stanchion doctor` say more.";
            say(&Finding::failure("guard.error", cause, instead).to_string());
            return REFUSED;
        }
        say_unchecked(cause);
        self.stand_in.become_real(&self.real)
    }

    fn pass_through(&self, policy: &Policy) -> u8 {
        let mut judgement = self.decide(policy);
        let is_refused = Verdict::of(&judgement.findings).stops();
        self.arrival().record(GATE, policy, &judgement);
        if is_refused {
            say(&(verdict::message(&judgement.findings) + &session::offer(&judgement.findings)));
            return REFUSED;
        }
        let _from_here_on = failsafe::hold();
        let wait = judgement.outcome.wait;
        if wait == 0 {
            if !is_scheduler(self.stand_in.name()) {
                // The hook has told the agent of these, and a build would repeat them for each file.
                judgement.findings.retain(|finding| !finding.is_failure());
            }
            say(&verdict::message(&judgement.findings));
            return self.run(policy, &judgement);
        }
        let reason =
            judgement.findings.iter().find(|found| strings::is_among("jobs.poll jobs.budget", &found.rule));
        let reason = reason.map(|found| format!(" [{}]: {}", found.rule, found.fact)).unwrap_or_default();
        say(&format!("Waiting {} by policy{reason}.\n", clock::show_wait(wait)));
        match signals::sleep(Duration::from_millis(wait)) {
            Ok(()) => self.run(policy, &judgement),
            Err(ended) => {
                OnDisk::default().take_back(&judgement.outcome.charges, policy.longest_window());
                signals::end_like(ended)
            }
        }
    }

    /// Judges the request and enters it in the ledger. A query that must wait is entered at the time of its turn.
    fn decide(&self, policy: &Policy) -> Judgement {
        let _one_at_a_time =
            matches!(self.errand, Errand::Query | Errand::CancellationById).then(crate::records::lock);
        let (mut session, machine) = (Live::at_gate(), WithInput::default());
        let call = self.stand_in.call(&self.cwd, machine::unpinned());
        let judge = |session: &Live| self.judge(session, policy, &machine, &call);
        let mut judgement = judge(&session);
        if judgement.outcome.lacks_hours && refunds::settle(policy, &judgement.outcome.charges).is_some() {
            session = Live::at_gate();
            judgement = judge(&session);
        }
        let outcome = &mut judgement.outcome;
        if self.errand == Errand::CancellationById {
            outcome.wait = outcome.wait.min(CANCELLATION_WAITS.as_millis() as u64);
        }
        outcome.charges.iter_mut().for_each(|charge| charge.entry.postpone(outcome.wait));
        let mut judgement = session.enter(policy, judgement, || judge(&session));
        self.spare(&mut judgement);
        judgement
    }

    fn judge(&self, session: &Live, policy: &Policy, with_input: &WithInput, call: &ToolCall) -> Judgement {
        let machine: &dyn Machine =
            if strings::is_among(READ_SCRIPTS, self.stand_in.name()) { with_input } else { &ThisMachine };
        let mut judgement = session.guard(policy, machine).judge(Ok(call.clone()));
        if self.real.is_second_pass {
            // The wrapper may have changed the request, so it is judged again. But it has had its turn in the ledger.
            judgement.findings.retain(|finding| finding.verdict.stops() && finding.rule != "jobs.budget");
            judgement.outcome = Default::default();
        }
        if let Some(failure) = with_input.failure.borrow().as_ref() {
            // With part of the script gone, the real program would submit something else. So nothing spares this.
            let fact = format!("the job's script could not be taken from its pipe: {failure}");
            say(&Finding::failure("guard.error", &fact, "save it as a file, and submit that.").to_string());
            std::process::exit(REFUSED.into());
        }
        self.spare(&mut judgement);
        judgement
    }

    /// Takes the sting out of the findings that must not stop this errand.
    fn spare(&self, judgement: &mut Judgement) {
        let is_ours = |finding: &Finding| strings::is_among("guard.error guard.limit", &finding.rule);
        match self.errand {
            Errand::Ordinary => {}
            Errand::CancellationById => {
                judgement
                    .findings
                    .iter_mut()
                    .for_each(|found| found.verdict = found.verdict.min(Verdict::Warn));
            }
            Errand::Query | Errand::SubmissionOfJob => {
                if let Some(failure) =
                    judgement.findings.iter().find(|found| is_ours(found) && found.verdict.stops())
                {
                    say_unchecked(&failure.fact);
                    judgement.findings.retain(|finding| !is_ours(finding));
                }
            }
        }
    }

    /// Stays for the scheduler's answer only where that decides whether a submission counts.
    fn run(&self, policy: &Policy, judgement: &Judgement) -> u8 {
        let charges = &judgement.outcome.charges;
        let first = judgement
            .effects
            .iter()
            .find_map(|effect| if let Kind::Submit { job, .. } = &effect.kind { Some(job) } else { None });
        let is_charged = charges.iter().any(|charge| charge.entry.event == Event::Submission);
        let Some(job) = first.filter(|job| is_charged && !job.waits()) else {
            return self.stand_in.become_real(&self.real);
        };
        let counts_hours =
            policy.budgets().any(|(_, budget)| budget.bounds().any(|(measure, _)| measure.is_hours()));
        let (ledger, window) = (OnDisk::default(), policy.longest_window());
        let listens = counts_hours && self.stand_in.name() == "sbatch";
        match real::supervise(&mut self.stand_in.command(&self.real), listens) {
            Ok((status, output)) => {
                match status.code() {
                    // Without a receipt, the job's hours stand as they were asked for.
                    Some(0) => drop(ledger.append(&refunds::receipts(charges, job, &output), window)),
                    Some(_) => ledger.take_back(charges, window),
                    // The scheduler may have taken the job before the signal came.
                    None => {}
                }
                signals::end_like(status)
            }
            Err(error) => {
                ledger.take_back(charges, window);
                cannot_start(&self.real, &error)
            }
        }
    }
}

fn is_scheduler(name: &str) -> bool {
    scheduler_programs().any(|own| own == name)
}

fn cannot_start(real: &Real, error: &io::Error) -> u8 {
    const CANNOT_RUN: u8 = 126;
    say(&(strings::printable(&format!("{}: {error}", real.path.display())) + "\n"));
    CANNOT_RUN
}

fn say_unchecked(cause: &str) {
    let cause = strings::printable(cause.lines().next().unwrap_or_default());
    say(&format!("Stanchion lets this go ahead without a full check [guard.error]: {cause}\n"));
}

fn say(message: &str) {
    let _ = io::stderr().write_all(message.as_bytes());
}
