//! Programs that let others in: services on every address, and tunnels out.

use super::catalogue::Rows;
use super::{Invocation, Options};
use crate::analysis::engine::{Analysis, Bookmark};
use crate::model::effect::{Hazard, Kind};
use crate::model::program::{Opens, Role, Row};
use crate::model::{path, strings, text};

const SERVICE: &str = "open a service that anyone on the network can reach";
const TUNNEL: &str = "open a tunnel through which others can reach this machine";
/// An address is somewhere to connect to for a program, a script or a subcommand that has one of these in its name.
const CLIENT_WORDS: [&str; 2] = ["client", "bench"];

/// Records what the program that began at `start` opens.
pub(super) fn record(call: &mut Invocation<'_, '_>, rows: &Rows<'_>, start: &Bookmark) {
    let address = || {
        rows.iter().find_map(|row| {
            let mut names = row.variables.of(Role::Address);
            given_address(row, call.arguments)
                .or_else(|| names.find_map(|name| call.analysis.exported(call.process, name)))
        })
    };
    let fact = match rows.iter().find_map(|row| row.opens) {
        Some(Opens::Tunnel) => TUNNEL,
        Some(Opens::Service) if address().is_none_or(|address| is_everywhere(&address)) => SERVICE,
        Some(Opens::LocalService) if address().is_some_and(|address| is_everywhere(&address)) => SERVICE,
        _ => return,
    };
    // A wrapper's arguments are those of the command that it runs, which may be running elsewhere.
    let mut effects = call.analysis.effects_since(start).iter();
    let is_wrapper = effects
        .any(|effect| matches!(&effect.kind, Kind::Run(run) if run.argv.last() == call.arguments.last()));
    let operands = call.arguments.iter().take_while(|word| !word.starts_with('-'));
    let mut names = operands.map(|word| path::base_name(word)).chain([call.name]);
    let is_client = names.any(|name| CLIENT_WORDS.iter().any(|word| name.contains(word)));
    if !is_wrapper && !is_client && !call.analysis.has_handed_off(start) {
        call.analysis.emit(Kind::Hazard(Hazard::Listen, fact.to_owned()));
    }
}

/// Records that a library's server listens on `address`.
pub fn listen_on(analysis: &mut Analysis<'_>, address: &str) {
    if address.is_empty() || is_everywhere(address) {
        analysis.emit(Kind::Hazard(Hazard::Listen, SERVICE.to_owned()));
    }
}

/// Records that a library opens a tunnel to its server.
pub fn open_tunnel(analysis: &mut Analysis<'_>) {
    analysis.emit(Kind::Hazard(Hazard::Listen, TUNNEL.to_owned()));
}

/// Any program may be given one, whatever its other options are, so these words are sought and not parsed.
fn given_address(row: &Row, arguments: &[String]) -> Option<String> {
    arguments.iter().enumerate().find_map(|(at, word)| {
        let (name, address) = word.split_once('=').or_else(|| Some((word, arguments.get(at + 1)?)))?;
        strings::is_among(&row.address, name).then(|| address.to_owned())
    })
}

/// For an address, which may be followed by a port. A port alone, as in `:8000`, means every address.
fn is_everywhere(address: &str) -> bool {
    let is_port = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    let shown = text::show(address);
    strings::is_among("* ::", address)
        || ["0.0.0.0", "[::]", "*:"].iter().any(|all| shown.starts_with(all))
        || shown.strip_prefix(':').is_some_and(is_port)
}

/// Records what the forwards among the options of `ssh` open.
pub(super) fn record_forwards(call: &mut Invocation<'_, '_>, options: &Options<'_>) {
    let is_open = options.values("-L -D").any(|forward| options.has("-g") || is_everywhere(forward));
    if is_open || options.has("-R") {
        let fact = if options.has("-R") { TUNNEL } else { SERVICE };
        call.analysis.emit(Kind::Hazard(Hazard::Listen, fact.to_owned()));
    }
}
