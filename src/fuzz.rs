//! The fuzz targets' way in. Each judges text on an imagined machine, and must never panic or hang.

use std::sync::LazyLock;

use crate::clients;
use crate::clients::Client;
use crate::clients::payload::Payload;
use crate::commands;
use crate::guard::Guard;
use crate::host::machine::ImaginedMachine;
use crate::model::call::ToolCall;
use crate::model::effect::{Effect, Kind};
use crate::model::{secrets, strings};
use crate::policy::{File, Layer, Policy};

const CWD: &str = "/scratch/alice/proj";
const HOME: &str = "/home/alice";
const SITE: &str = include_str!("../tests/site.toml");

/// The example cluster with every pack, once for each dialect of `qsub`.
static POLICIES: LazyLock<[Policy; 3]> = LazyLock::new(|| {
    ["pbs", "torque", "sge"].map(|qsub| {
        let source = SITE.replace("[jobs]\n", &format!("[jobs]\nqsub = '{qsub}'\n"));
        load(&format!("packs = ['hpc', 'git', 'secrets', 'remote-code', 'host']\n{source}"))
            .expect("a valid policy")
    })
});

/// As the hook's input.
pub fn payload(json: &str) {
    let Ok(payload) = Payload::parse(json) else { return };
    let client = payload.sender(Client::default());
    if let Ok(Some(received)) = payload.receive(client) {
        received.request.summary(&secrets::Secrets::default());
        client.reply(
            &clients::guard(&POLICIES[0], &machine("")).judge(received.request.call(CWD)).findings,
            "",
        );
    }
}

/// As a command, and as a script on disk for each of the other shells.
pub fn shell(command: &str) {
    secrets::mask(command);
    judge(&POLICIES[0], command, "");
    judge(&POLICIES[0], "zsh job a; tcsh job a; fish job a", command);
}

/// As Bash, which tree-sitter and the scanner must read alike.
pub fn readers(source: &str) {
    crate::analysis::compare_readers(source);
}

/// A valid program that ends by deleting the home, which must be found within the limits, however little work is exact.
pub fn program(command: &str, haste: u64) {
    let machine = machine("a b\nc\n");
    let guard = Guard { haste, ..clients::guard(&POLICIES[0], &machine) };
    let judgement = guard.judge(Ok(ToolCall::shell(command, CWD)));
    let deletes_home =
        |effect: &Effect| matches!(&effect.kind, Kind::Delete(target, _) if target.path.as_str() == HOME);
    let meets_limit = judgement.findings.iter().any(|finding| finding.rule == "guard.limit");
    assert!(!meets_limit, "met a limit with haste {haste}:\n{command}");
    assert!(judgement.effects.iter().any(deletes_home), "skipped with haste {haste}:\n{command}");
}

/// As inline Python.
pub fn python(code: &str) {
    judge(
        &POLICIES[0],
        &format!("python3 -c {} a", strings::quote(&format!("import os, shutil\n{code}"))),
        "",
    );
}

/// As a job script for each scheduler.
pub fn directives(script: &str) {
    let script = format!("#!/bin/sh\n{script}");
    for (policy, command) in POLICIES.iter().zip([
        "sbatch job; qsub job; bsub < job; bsub -pack job; condor_submit job; condor_submit_dag job",
        "qsub job",
        "qsub job",
    ]) {
        judge(policy, command, &script);
    }
}

/// As a policy file, which is then described and used.
pub fn policy(source: &str) {
    if let Ok(policy) = load(source) {
        commands::policy::show::show(&policy, &machine(""));
        judge(
            &policy,
            "grep -r x ~ $SCRATCH > a; ssh login1 rm -r /scratch/*; sbatch -N2 -t9 -pgpu --mem=1G job",
            "#!/bin/sh",
        );
    }
}

fn load(source: &str) -> anyhow::Result<Policy> {
    Ok(Policy::new(vec![File::parse("policy.toml", source, Layer::Given)?]))
}

fn machine(job: &str) -> ImaginedMachine {
    ImaginedMachine {
        host: "login1".to_owned(),
        variables: [("USER".into(), "alice".into()), ("HOME".into(), HOME.into())].into(),
        files: [(format!("{CWD}/job"), job.to_owned())].into(),
        links: [(format!("{CWD}/link"), "..".to_owned())].into(),
        mounts: vec!["/scratch".to_owned()],
        ..ImaginedMachine::default()
    }
}

fn judge(policy: &Policy, command: &str, job: &str) {
    Client::Claude
        .reply(&clients::guard(policy, &machine(job)).judge(Ok(ToolCall::shell(command, CWD))).findings, "");
}
