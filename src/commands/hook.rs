//! `stanchion hook`. The client runs the call after any exit code but 2, so every failure here is a deny.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use clap::Parser;

use super::recording::Arrival;
use super::session::{self, Live};
use super::{PolicyFiles, backstop, watch};
use crate::clients::payload::{self, Payload, Received};
use crate::clients::{BLOCK, Client, Reply};
use crate::host::disk;
use crate::host::machine::ThisMachine;
use crate::model::digest;
use crate::model::verdict::{Finding, Verdict};
use crate::policy::Policy;
use crate::records::notes;
use crate::records::watch::News;

/// Judge the hook payload on stdin
#[derive(Parser, Default)]
#[command(name = "stanchion hook", after_help = EXAMPLE)]
pub struct Hook {
    /// The client to answer where the payload's shape does not tell
    #[arg(long, value_enum, default_value_t)]
    client: Client,
    #[command(flatten)]
    policy: PolicyFiles,
}

const EXAMPLE: &str = r#"Exits 2 to block the call, with the reason on stderr.

Example:
  echo '{"tool_name": "Bash", "tool_input": {"command": "rm -rf ~"}}' | stanchion hook"#;

/// `arguments` start with the subcommand's own name.
pub fn main(arguments: &[OsString]) -> u8 {
    backstop::arm();
    super::start_diagnostics(true);
    match Hook::as_registered(&arguments[1..]).map_or_else(|| Hook::try_parse_from(arguments), Ok) {
        Ok(hook) => hook.run(),
        Err(help) if !help.use_stderr() => help.print().map_or(BLOCK, |()| 0),
        Err(error) => {
            let error = error.to_string();
            let problem = error.lines().next().unwrap_or_default().trim_start_matches("error: ");
            let fact = format!("the hook is registered with a wrong argument: {problem}");
            // Someone at a terminal has mistyped, and sends no payload.
            let client =
                if io::stdin().is_terminal() { Client::default() } else { receive(Client::default()).0 };
            answer(client.reply(
                &[Finding::failure("guard.error", &fact, "ask the user to run `stanchion install` again.")],
                "",
            ))
        }
    }
}

impl Hook {
    /// The arguments in the form that `install` writes. Building the full parser takes as long as a verdict.
    fn as_registered(arguments: &[OsString]) -> Option<Self> {
        let mut hook = Self::default();
        for pair in arguments.chunks(2) {
            match (pair[0].to_str()?, pair.get(1)?.to_str()?) {
                ("--client", name) => {
                    hook.client =
                        Client::INSTALLABLE.into_iter().find(|client| client.layout().name == name)?;
                }
                ("--policy", file) if !file.starts_with('-') => hook.policy.policy.push(file.into()),
                _ => return None,
            }
        }
        Some(hook)
    }

    fn run(&self) -> u8 {
        let (client, arrival) = receive(self.client);
        let policy = match Policy::load(&self.policy.policy) {
            Ok(policy) => policy,
            Err(error) => {
                let instead = "every call is refused until the file's owner corrects it. Tell the user; `stanchion policy check` tests it.";
                let finding =
                    Finding::failure("guard.error", &format!("the policy is broken: {error:#}"), instead);
                let code = answer(client.reply(std::slice::from_ref(&finding), ""));
                let (arrival, ..) = arrival.ok().flatten().unwrap_or_default();
                arrival.record_outage(client.layout().name, &self.policy.policy, finding);
                return code;
            }
        };
        let (policy, arrival, call, failure) = match arrival {
            Ok(None) => return answer(client.pass()),
            Ok(Some((arrival, project, call))) => {
                (policy.in_project(&super::project_of(&project)), arrival, call, None)
            }
            Err(error) => (policy, Arrival::default(), None, Some(error)),
        };
        let session = Live::of_hook(client, arrival.session.clone(), call);
        let news = if arrival.is_probe() { Vec::new() } else { News::all() };
        let judge = |failure: Option<_>| {
            let call = failure.map_or_else(|| arrival.request.call(&arrival.cwd), Err);
            let mut judgement = session.guard(&policy, &ThisMachine).judge(call);
            judgement.leaves_work |= arrival.request.input.run_in_background == Some(true);
            watch::hold_back(&news, &session, &mut judgement);
            judgement
        };
        let is_attended = client.is_attended(&ThisMachine);
        let can_ask = is_attended != Some(false);
        let goes_ahead = if can_ask { Verdict::Ask } else { Verdict::Warn };
        let judgement = session.enter(&policy, judge(failure), || judge(None));
        let verdict = Verdict::of(&judgement.findings);
        if arrival.request.input.command.is_some() {
            let asked = judgement
                .findings
                .iter()
                .filter(|finding| can_ask && verdict == Verdict::Ask && finding.enforced);
            let asked = asked.filter(|finding| finding.verdict == Verdict::Ask);
            // A grant is made on this machine, and the far side must not refuse again what it has lifted.
            let is_remote = judgement.effects.iter().any(|effect| effect.place.is_by_plain_ssh);
            let lifted = if is_remote { &judgement.outcome.lifted[..] } else { &[] };
            session.note_prompt(asked.chain(lifted).cloned().collect());
        }
        if verdict <= goes_ahead {
            let told = (verdict == Verdict::Warn).then_some(&judgement.outcome.told);
            let told = told.into_iter().flatten().map(|subject| (subject, ""));
            for (subject, text) in
                told.chain(judgement.notes.iter().map(|(subject, text)| (subject, &**text)))
            {
                let _ = notes::write(subject, text);
            }
        }
        let offer = match verdict {
            _ if arrival.is_probe() => String::new(),
            refused if refused > goes_ahead => session::offer(&judgement.findings),
            Verdict::Ask if is_attended.is_none() => session::offer_in_case(&judgement.findings),
            _ => String::new(),
        };
        // Beside a refusal, a warning would not be shown.
        let told = if verdict.stops() { Vec::new() } else { watch::tell(&news, session.id.as_deref()) };
        let code = answer(client.reply(&[&told[..], &judgement.findings].concat(), &offer));
        arrival.record_at_hook(client.layout().name, &policy, &judgement);
        // The process is about to end, and freeing a policy takes a measurable part of its life.
        std::mem::forget((policy, judgement));
        code
    }
}

/// A call, the directory of its session, and a number that stands for the call if the client gives it an id.
type Sent = (Arrival, String, Option<u64>);

/// The client that has sent the payload, and its call.
fn receive(expected: Client) -> (Client, Result<Option<Sent>>) {
    backstop::answer_as(expected);
    let mut sender = expected;
    let mut read = || {
        let json = payload::read(io::stdin().lock())?;
        let payload = Payload::parse(&json)?;
        sender = payload.sender(expected);
        backstop::answer_as(sender);
        let absolute = |path: &str| disk::absolute(if path.is_empty() { "." } else { path });
        Ok(payload.receive(sender)?.map(|Received { request, session, cwd, project }| {
            let id = payload.text("tool_use_id").ok().flatten();
            let call = id.map(|id| digest::number(&format!("{session:?} {id} {:?}", request.input.command)));
            (Arrival { request, cwd: absolute(&cwd), session }, absolute(&project), call)
        }))
    };
    let arrival = read();
    (sender, arrival)
}

fn answer(reply: Reply) -> u8 {
    let _ = io::stderr().write_all(reply.stderr.as_bytes());
    // An ask that the client never hears would be a pass.
    let unheard = !reply.stdout.is_empty() && io::stdout().write_all(reply.stdout.as_bytes()).is_err();
    backstop::settle(if unheard { BLOCK } else { reply.code })
}
