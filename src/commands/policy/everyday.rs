//! Finding the rules that are far wider than their author can have meant.

use std::collections::{BTreeMap, BTreeSet};

use crate::clients;
use crate::host::machine::ImaginedMachine;
use crate::host::people::{Person, Table};
use crate::model::call::ToolCall;
use crate::policy::{File, Policy};

/// Commands that have nothing in common but that everyone runs them.
const COMMANDS: [&str; 13] = [
    "ls -la",
    "cat README.md",
    "echo done",
    "grep -n main src/main.c",
    "head -n 20 run.log",
    "wc -l results.csv",
    "mkdir -p out",
    "cp notes.txt out/notes.txt",
    "sort results.csv > sorted.csv",
    "git status",
    "python3 plot.py",
    "make",
    "date",
];
/// A rule that stops this many of them is not about any one.
const SUSPICIOUS: usize = 3;
const USER: &str = "alice";
const HOME: &str = "/home/alice";

/// A warning for each rule of `file` that stops several everyday commands, here or behind ssh.
pub fn stopped_by(policy: &Policy, file: &File) -> Vec<String> {
    // A rule for a group shows only to one of its members.
    let named =
        file.document.rule.iter().filter_map(|rule| rule.audience().ids().find(|(.., is_out)| !is_out));
    let members = named.map(|(table, id, _)| match table {
        Table::Users => Person { user: id.to_owned(), groups: Vec::new() },
        Table::Groups => Person { user: USER.to_owned(), groups: vec![id.to_owned()] },
    });
    let mut people = Vec::from_iter([ImaginedMachine::default().person].into_iter().chain(members));
    people.dedup();
    let stopped =
        BTreeMap::from_iter(people.into_iter().flat_map(|person| stopped_for(person, policy, file)));
    let warning = |(rule, commands): (String, Vec<&str>)| {
        let (count, some) = (commands.len(), commands[..SUSPICIOUS].join("`, `"));
        format!("the rule `{rule}` stops {count} of {} everyday commands, such as `{some}`", COMMANDS.len())
    };
    stopped.into_iter().map(warning).collect()
}

/// The rules that stop suspiciously many of a person's commands, each with those commands.
fn stopped_for(person: Person, policy: &Policy, file: &File) -> BTreeMap<String, Vec<&'static str>> {
    let hosts = &file.document.hosts;
    let example = |globs: &[String]| Some(globs.first()?.replace("[0-9]", "1").replace(['*', '?'], "1"));
    let host =
        example(&hosts.cluster).or_else(|| example(&hosts.login)).unwrap_or_else(|| "login1".to_owned());
    let variables = [("USER", USER), ("HOME", HOME)].map(|(name, value)| (name.to_owned(), value.to_owned()));
    let machine = ImaginedMachine {
        host: host.clone(),
        person,
        variables: variables.into(),
        ..ImaginedMachine::default()
    };
    let cwd = format!("{HOME}/project");
    let policy = policy.for_test(&cwd, &machine);
    let guard = clients::guard(&policy, &machine);
    let mut stopped: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for command in COMMANDS {
        let judge = |line: &str| guard.judge(Ok(ToolCall::shell(line, &cwd))).findings;
        let (mut findings, remote) = (judge(command), judge(&format!("ssh {host} {command}")));
        // A rule against ssh itself means what it says.
        findings.extend(remote.into_iter().filter(|finding| finding.route.len() > 1));
        let own = findings.into_iter().filter(|finding| {
            finding.verdict.stops() && !finding.is_failure() && finding.policy == file.owner()
        });
        for rule in BTreeSet::from_iter(own.map(|finding| finding.rule)) {
            stopped.entry(rule).or_default().push(command);
        }
    }
    stopped.retain(|_, commands| commands.len() >= SUSPICIOUS);
    stopped
}
