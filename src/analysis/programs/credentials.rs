//! Programs that print credentials, or pass them on.

use super::catalogue::Rows;
use super::{Invocation, Options, Output};
use crate::analysis::engine::{Bookmark, credentials};
use crate::model::effect::Kind;
use crate::model::program::Trait;
use crate::model::{strings, text};

/// Records a credential that the program shows. Returns its `output`, with the credentials in it.
pub(super) fn with_credentials(
    call: &mut Invocation<'_, '_>,
    rows: &Rows<'_>,
    start: &Bookmark,
    output: Output,
) -> Output {
    let output = output.or_else(|| let_through(call, rows));
    // The command that a wrapper has run has had its own turn.
    let is_wrapper =
        || call.analysis.effects_since(start).iter().any(|effect| matches!(effect.kind, Kind::Run(_)));
    if !call.process.captured
        && let Some(name) = output.as_deref().and_then(|text| call.analysis.credential_in(text))
        && !is_wrapper()
    {
        call.analysis.print_credential(&name);
    }
    output
}

/// What `env` and its kin print when they are given nothing else to do.
pub(super) fn environment(call: &Invocation<'_, '_>) -> Output {
    if !call.arguments.iter().all(|word| strings::is_among("-0 -p -x", word)) {
        return None;
    }
    let is_local = call.analysis.frame.place.host.is_none();
    let names = if is_local { call.analysis.setting.machine.variable_names() } else { Vec::new() };
    let line = |name: &String| Some(format!("{name}={}\n", call.analysis.exported(call.process, name)?));
    let lines = names.iter().filter(|name| credentials::is_credential(name)).filter_map(line);
    Some(lines.filter(|line| !text::is_known(line)).collect::<String>() + &text::unknown() + "\n")
}

/// The lines with credentials that a filter passes on.
fn let_through(call: &Invocation<'_, '_>, rows: &Rows<'_>) -> Output {
    let input = call
        .process
        .stdin
        .as_deref()
        .filter(|input| rows.have(Trait::Shows) && call.analysis.credential_in(input).is_some())?;
    let options = Options::anywhere("-e|--regexp= -A= -B= -C= -m=", call.arguments);
    if !rows.have(Trait::Searches) {
        return Some(input.to_owned());
    }
    let patterns = options.values("-e").chain(options.operands.first().copied());
    let alternatives: Vec<_> = patterns.flat_map(|pattern| pattern.split('|')).collect();
    let matches = |line: &&str| {
        let folded =
            |text: &str| if options.has("-i --ignore-case") { text.to_lowercase() } else { text.to_owned() };
        // An expression is taken to match if the line has all of its words.
        let is_found = |pattern: &&str| {
            let mut words = pattern.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.all(|word| folded(line).contains(&folded(word)))
        };
        alternatives.iter().any(is_found) != options.has("-v --invert-match")
    };
    (!options.has("-c -q -l -o --count --quiet --silent --only-matching"))
        .then(|| input.split_inclusive('\n').filter(matches).collect::<String>() + &text::unknown())
}
