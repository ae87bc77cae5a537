//! `stanchion hook`. The client runs the call after any exit code but 2, so every failure here is a deny.

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use clap::Parser;

use super::{PolicyFiles, backstop};
use crate::clients::payload::{self, Payload};
use crate::clients::{self, BLOCK, Client};
use crate::guard::Judgement;
use crate::host::machine::ThisMachine;
use crate::model::request::Request;
use crate::model::verdict::Finding;
use crate::policy::Policy;
use crate::records::audit::Record;

/// Judge the hook payload on stdin
#[derive(Parser, Default)]
#[command(name = "stanchion hook", after_help = EXAMPLE)]
pub struct Hook {
    /// The client that sends the payload
    #[arg(long, value_enum, default_value_t)]
    client: Client,
    #[command(flatten)]
    policy: PolicyFiles,
}

const EXAMPLE: &str = r#"Exits 2 to block the call, with the reason on stderr.

Example:
  echo '{"tool_name": "Bash", "tool_input": {"command": "rm -rf ~"}}' | stanchion hook"#;

/// A call, and where it comes from.
#[derive(Default)]
struct Arrival {
    request: Request,
    cwd: String,
    session: Option<String>,
}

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
            answer(
                Client::Claude,
                &[Finding::failure("guard.error", &fact, "ask the user to run `stanchion install` again.")],
            )
        }
    }
}

impl Hook {
    /// The arguments in the form that `install` writes. Building the full parser takes as long as a verdict.
    fn as_registered(arguments: &[OsString]) -> Option<Self> {
        let mut hook = Self::default();
        for pair in arguments.chunks(2) {
            match (pair[0].to_str()?, pair.get(1)?.to_str()?) {
                ("--client", "codex") => hook.client = Client::Codex,
                ("--policy", file) if !file.starts_with('-') => hook.policy.policy.push(file.into()),
                _ => return None,
            }
        }
        Some(hook)
    }

    fn run(&self) -> u8 {
        let arrival = receive();
        let policy = match Policy::load(&self.policy.policy) {
            Ok(policy) => policy,
            Err(error) => {
                let instead = "every call is refused until the file's owner corrects it. Tell the user; `stanchion policy check` tests it.";
                let finding =
                    Finding::failure("guard.error", &format!("the policy is broken: {error:#}"), instead);
                let code = answer(self.client, std::slice::from_ref(&finding));
                self.record(
                    &Policy::new(None, Vec::new()),
                    arrival.ok().flatten().unwrap_or_default(),
                    vec![finding].into(),
                );
                return code;
            }
        };
        let (policy, call, arrival) = match arrival {
            Ok(None) => return 0,
            Ok(Some(arrival)) => (
                policy.in_project(&super::project_of(&arrival.cwd)),
                arrival.request.call(&arrival.cwd),
                arrival,
            ),
            Err(error) => (policy, Err(error), Arrival::default()),
        };
        let judgement = clients::guard(&policy, &ThisMachine).judge(call);
        let code = answer(self.client, &judgement.findings);
        self.record(&policy, arrival, judgement);
        // The process is about to end, and freeing a policy takes a measurable part of its life.
        std::mem::forget(policy);
        code
    }

    fn record(&self, policy: &Policy, arrival: Arrival, judgement: Judgement) {
        let Arrival { request, cwd, session } = arrival;
        let settings = policy.audit();
        if settings.takes(&judgement.findings)
            && session.as_deref() != Some(crate::commands::doctor::PROBE_SESSION)
        {
            let (client, project) = (self.client.layout().name.to_owned(), policy.project.clone());
            let secrets = judgement.secrets();
            let record = Record::new(request, judgement.findings, &secrets);
            Record { client, session, project, cwd, ..record }.store(&settings);
        }
    }
}

fn receive() -> Result<Option<Arrival>> {
    let json = payload::read(io::stdin().lock())?;
    let payload = Payload::parse(&json)?;
    let Some(request) = payload.request()? else { return Ok(None) };
    let cwd =
        crate::host::disk::absolute(payload.cwd.as_deref().filter(|cwd| !cwd.is_empty()).unwrap_or("."));
    Ok(Some(Arrival { request, cwd, session: payload.session_id }))
}

fn answer(client: Client, findings: &[Finding]) -> u8 {
    let reply = client.reply(findings);
    let _ = io::stderr().write_all(reply.stderr.as_bytes());
    // An ask that the client never hears would be a pass.
    let unheard = !reply.stdout.is_empty() && io::stdout().write_all(reply.stdout.as_bytes()).is_err();
    backstop::settle(if unheard { BLOCK } else { reply.code })
}
