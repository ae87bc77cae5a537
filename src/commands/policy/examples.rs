//! Running the `yes` and `no` examples of a `[[program]]` or `[[python]]` row.

use crate::analysis::{Setting, analyse};
use crate::commands::explain::describe;
use crate::host::machine::ImaginedMachine;
use crate::model::call::ToolCall;
use crate::model::effect::Kind;
use crate::model::program::Row;
use crate::model::site::Site;
use crate::model::{python, strings, text};

/// The [`failures`] of a Python call, whose examples are programs.
pub fn python_failures(row: &python::Row, site: &Site) -> Vec<String> {
    let command = |code: &String| format!("python3 -c {}", strings::quote(code));
    let [yes, no] = [&row.yes, &row.no].map(|examples| examples.iter().map(command).collect());
    failures(&Row { effect: row.effect.clone(), yes, no, ..Row::default() }, site)
}

/// What is wrong with each example that does not hold.
pub fn failures(row: &Row, site: &Site) -> Vec<String> {
    let is_meant = |line: &String| {
        line.strip_prefix(&row.effect).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ',']))
    };
    let examples = row.yes.iter().map(|yes| (yes, true)).chain(row.no.iter().map(|no| (no, false)));
    let failure = |(command, is_wanted): (&String, bool)| {
        let lines = effects(command, site);
        let wanted = if is_wanted { "should have" } else { "should not have" };
        (lines.iter().any(is_meant) != is_wanted).then(|| {
            format!("`{command}` {wanted} the effect `{}`, and has: {}", row.effect, lines.join("; "))
        })
    };
    examples.filter_map(failure).collect()
}

/// The lines that `explain` gives for a command that alice types in `/project`, and a line for each subcommand.
fn effects(command: &str, site: &Site) -> Vec<String> {
    let variables = [("USER", "alice"), ("HOME", "/home/alice"), ("GH_TOKEN", "the-token-of-alice")];
    let variables = variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let machine = &ImaginedMachine { variables, ..ImaginedMachine::default() };
    let setting = Setting { site, machine, guarded_names: &Vec::new, cores: &|| None, haste: 1 };
    let mut lines = Vec::new();
    for effect in analyse(&ToolCall::shell(command, "/project"), setting).effects {
        let (kind, summary, _) = describe(&effect.kind);
        let place = if effect.place.job { " (in a job)" } else { "" };
        lines.push(text::show(&format!("{kind} {summary}{place}")));
        if let Kind::Run(run) = &effect.kind {
            lines.extend(run.argv.get(run.subcommand).map(|verb| format!("subcommand {verb}")));
        }
    }
    lines
}
