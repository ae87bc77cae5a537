//! A live session: the ledger and grants on disk, and what a verdict leaves in them.

use std::cell::OnceCell;

use crate::clients::{self, Client};
use crate::guard::{Guard, Judgement};
use crate::host::clock::{self, Moment};
use crate::host::machine::{Machine, ThisMachine};
use crate::host::{child, disk};
use crate::model::effect::Place;
use crate::model::verdict::{Finding, Verdict};
use crate::policy::{Policy, Session};
use crate::records::connections::Connection;
use crate::records::gates;
use crate::records::grants::Subject;
use crate::records::ledger::{Ledger, OnDisk};

/// Names the session to the programs that it starts.
pub const VARIABLE: &str = "STANCHION_SESSION";

#[derive(Default)]
pub struct Live {
    pub id: Option<String>,
    pub ledger: OnDisk,
    /// The client whose hook this is.
    client: Option<Client>,
    is_at_gate: bool,
    /// The call is a command that has come over ssh.
    is_far: bool,
    now: OnceCell<Moment>,
}

impl Live {
    /// `call` stands for the tool call, if the client tells one from another.
    pub fn of_hook(client: Client, id: Option<String>, call: Option<u64>) -> Self {
        Self { id, client: Some(client), ledger: OnDisk::for_call(call), ..Self::default() }
    }

    pub fn at_gate() -> Self {
        Self { id: id_from_environment(), is_at_gate: true, ..Self::default() }
    }

    /// `approved` are the rules that the user has waived at the other end. The gate here learns of them too.
    pub fn on_far_side(id: String, approved: Vec<String>) -> Self {
        let live = Self { id: Some(id), is_far: true, ..Self::default() };
        live.note_prompt(approved.into_iter().map(|rule| Finding { rule, ..Finding::default() }).collect());
        live
    }

    /// Judges, and writes nothing.
    pub fn guard<'a>(&'a self, policy: &'a Policy, machine: &'a dyn Machine) -> Guard<'a> {
        Guard { session: self, ..clients::guard(policy, machine) }
    }

    /// Enters the charges of a call that is not stopped. `again` judges it anew, in case another process has taken
    /// the room meanwhile. A call that the user is asked about is not entered, since no client says what they answer.
    pub fn enter(
        &self,
        policy: &Policy,
        mut judgement: Judgement,
        again: impl FnOnce() -> Judgement,
    ) -> Judgement {
        let is_stopped = |judgement: &Judgement| Verdict::of(&judgement.findings).stops();
        if judgement.outcome.charges.is_empty() || is_stopped(&judgement) {
            return judgement;
        }
        match self.ledger.append(&judgement.outcome.charges, policy.longest_window()) {
            Ok(is_overtaken) if is_overtaken && judgement.outcome.relies_on_ledger => {
                let mut second = again();
                second.outcome.charges = judgement.outcome.charges;
                if is_stopped(&second) {
                    self.ledger.take_back(&second.outcome.charges, policy.longest_window());
                }
                return second;
            }
            Ok(_) => {}
            Err(error) => {
                judgement.outcome.charges.clear();
                let finding = judgement.outcome.without_ledger(&error);
                let is_said = judgement
                    .findings
                    .iter()
                    .any(|said| said.instead == finding.instead && said.verdict >= finding.verdict);
                if !is_said && judgement.outcome.reads_ledger {
                    judgement.findings.push(finding);
                }
            }
        }
        judgement
    }

    /// Notes what the user is being asked, or that they are asked nothing.
    ///
    /// No client says how a prompt was answered. But a call that was refused starts no program, and the agent
    /// can start none without a further call, which ends the approval.
    pub fn note_prompt(&self, asked: Vec<Finding>) {
        let Some(subject) = self.id.as_deref().map(Subject::Asked) else { return };
        let _ = if asked.is_empty() { subject.remove() } else { subject.store(asked, None).map(drop) };
    }

    /// What the user has approved for the call that is running.
    pub fn approved(&self) -> Vec<Finding> {
        self.id.as_deref().map(|id| Subject::Asked(id).findings()).unwrap_or_default()
    }
}

impl Session for Live {
    fn ledger(&self) -> &dyn Ledger {
        &self.ledger
    }

    fn now(&self) -> Moment {
        *self.now.get_or_init(clock::now)
    }

    fn is_at_gate(&self) -> bool {
        self.is_at_gate
    }

    fn is_far(&self) -> bool {
        self.is_far
    }

    fn has_gate(&self, program: &str) -> bool {
        // A scheduler that a module brings in later has no stand-in.
        let is_of_session = || {
            (self.is_far || self.id.as_deref().is_some_and(gates::has_session))
                && disk::which(program).is_some()
        };
        let is_on_path =
            || gates::on_path().iter().any(|links| disk::is_this_program(&links.0.join(program)));
        let is_in_settings = || self.client.is_some_and(|client| client.gate_script(&ThisMachine).is_some());
        self.is_at_gate || is_of_session() || is_on_path() || is_in_settings()
    }

    fn has_far_side(&self, place: &Place) -> bool {
        let is_reached = |connection: Connection| {
            connection.far_side.as_deref() == Some(super::connect::far::RELEASE)
                && place.leads_into(&connection.hosts, &ThisMachine)
        };
        Connection::with_far_side().any(is_reached) && self.has_gate("ssh")
    }

    fn keeps_notes(&self) -> bool {
        self.client.is_some()
    }

    fn is_lifted(&self, finding: &Finding) -> bool {
        // The hook and the gate may word one finding differently, so an approval goes by its rule.
        let is_alike = |asked: &Finding| {
            let is_from_afar = asked.policy.is_empty();
            asked.rule == finding.rule
                && (is_from_afar || (asked.policy == finding.policy && finding.verdict == Verdict::Ask))
        };
        let is_approved = || (self.is_at_gate || self.is_far) && self.approved().iter().any(is_alike);
        finding.id.as_deref().is_some_and(|id| !Subject::Granted(id).findings().is_empty()) || is_approved()
    }

    fn refusal(&self, id: &str) -> Option<Finding> {
        // Only the cluster knows a refusal of the far side's, and it lifts no denial for an agent.
        let from_afar = || {
            let is_id = id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            let fact = "what the cluster asked about in its refusal with this id".to_owned();
            let finding = Finding {
                rule: "on the cluster".to_owned(),
                verdict: Verdict::Ask,
                fact,
                ..Finding::default()
            };
            (is_id && Connection::with_far_side().next().is_some()).then_some(finding)
        };
        Subject::Refused(id).findings().pop().or_else(from_afar)
    }
}

fn id_from_environment() -> Option<String> {
    ["CLAUDE_CODE_SESSION_ID", VARIABLE]
        .into_iter()
        .find_map(|name| ThisMachine.variable(name).filter(|id| !id.is_empty()))
}

/// Whether this process seems to have been started by an agent, and not from the user's own terminal.
pub fn is_of_agent() -> bool {
    let is_set = |name| ThisMachine.variable(name).is_some();
    id_from_environment().is_some()
        || is_set(super::gate::PROJECT)
        || Client::ALL.iter().flat_map(|client| client.layout().shell_variables.split(' ')).any(is_set)
        || !gates::on_path().is_empty()
}

/// Whether the input is a tmux pane that someone is looking at. It is the user's even if it has an agent's variables,
/// as every pane does of a server that an agent started.
pub fn is_in_users_pane() -> bool {
    let (Some(pane), Ok(terminal)) =
        (ThisMachine.variable("TMUX_PANE"), rustix::termios::ttyname(std::io::stdin(), []))
    else {
        return false;
    };
    let shown =
        child::output(&["tmux", "display-message", "-p", "-t", &pane, "#{?session_attached,#{pane_tty},}"]);
    shown.is_some_and(|shown| shown.trim_end().as_bytes() == terminal.to_bytes())
}

/// Puts a refusal's findings on file for `stanchion allow`, and words the offer if that would lift them all.
pub fn offer(findings: &[Finding]) -> String {
    offer_after("Nobody can be asked here. If the user agrees,", findings)
}

/// The same where the client may or may not have someone to ask.
pub fn offer_in_case(findings: &[Finding]) -> String {
    offer_after("If nobody can be asked here and the user agrees,", findings)
}

fn offer_after(condition: &str, findings: &[Finding]) -> String {
    let stopping = findings.iter().filter(|finding| finding.enforced && finding.verdict.stops());
    let on_file = |finding: &Finding| {
        finding.id.clone().filter(|id| Subject::Refused(id).store(vec![finding.clone()], None).is_ok())
    };
    let Some(ids) = stopping.map(on_file).collect::<Option<Vec<_>>>() else { return String::new() };
    let ids = ids.join(" ");
    match Verdict::of(findings) {
        Verdict::Ask => format!("{condition} `stanchion allow {ids}` lifts this for an hour.\n"),
        Verdict::Deny => {
            format!("Only the user can lift this, from their own terminal: `stanchion allow {ids}`.\n")
        }
        Verdict::Pass | Verdict::Warn => String::new(),
    }
}
