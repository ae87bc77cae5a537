//! Commands and paths on other hosts.

use std::collections::BTreeMap;

use super::{Given, Invocation, Options, Output};
use crate::analysis::engine::Scoped;
use crate::analysis::engine::{Analysis, Process};
use crate::analysis::shell;
use crate::host::ssh::{Arguments, Destination, Request};
use crate::model::effect::Place;
use crate::model::program::{Role, Runs};
use crate::model::strings;
use crate::model::text::{self, Mark, PartlyKnown};

/// Of the hosts in a list, so many are judged.
pub(super) const MOST_HOSTS: usize = 8;

/// The setting with which a copy counts as no connection of its own.
pub const SHARED_CONNECTION: &str = "ControlPath=session";

pub(super) fn ssh(call: &mut Invocation<'_, '_>) -> Output {
    const SETTINGS: &str = "-o -l -J -S -F";
    let mut options = Options::leading(call.row, call.arguments);
    let leading = settings(&options, SETTINGS).count();
    // As in `ssh $SSH_OPTS host`: the variable's name is all that tells it from a host.
    let holds_options = |word: &&str| {
        word.unset_names().any(|name| ["OPT", "ARG", "FLAG"].iter().any(|part| name.contains(part)))
    };
    let typed = std::iter::from_fn(|| options.take_operand(call.row)).find(|word| !holds_options(word))?;
    super::services::record_forwards(call, &options);
    if options.has("-G -O -Q") {
        return None;
    }
    let mut given = settings(&options, SETTINGS);
    let request = Request::new(typed, given.by_ref().take(leading)).and(given);
    let request = request.started_in(&call.process.absolute("."));
    let destination = connect(call.analysis, &request);
    if options.has("-N -W -s") {
        return None;
    }
    let stdin = if options.has("-n -f") { None } else { call.process.stdin.as_deref() };
    let mut place = call.analysis.frame.place.hop(&request.host, destination.clone());
    let code = match destination.remote_command {
        _ if !options.rest.is_empty() => {
            let is_first_hop = *call.analysis.frame.place == Place::default() && place.host.is_some();
            place.is_by_plain_ssh = is_first_hop && call.is("ssh") && call.analysis.frame.on_path;
            options.rest.join(" ")
        }
        Some(code) => code,
        None => "sh".to_owned(),
    };
    log_in(call, place, &code, stdin)
}

/// The options among `wanted` that say something about a destination, in their order.
pub(super) fn settings<'o>(
    options: &'o Options<'o>,
    wanted: &'o str,
) -> impl Iterator<Item = (&'o str, &'o str)> {
    let setting =
        |given: &'o Given<'o>| Some((wanted.split(' ').find(|option| given.is(*option))?, given.value?));
    options.given.iter().filter_map(setting)
}

/// Records the connections that `request` opens, to its host and to those on the way, unless they are shared.
fn connect(analysis: &mut Analysis<'_>, request: &Request) -> Destination {
    let destination = analysis.resolve(request);
    if destination.is_shared {
        return destination;
    }
    for hop in destination.through.iter().map(|[typed, _]| request.of_hop(typed)).chain([request.clone()]) {
        if !analysis.resolve(&hop).is_shared {
            analysis.over_ssh(&hop, |analysis, _| analysis.connect());
        }
    }
    destination
}

/// Records a connection to `[user@]host`.
pub fn connect_to(analysis: &mut Analysis<'_>, destination: &str) {
    connect(analysis, &Request::new(destination, []));
}

/// How a copier reaches each of its `hosts`. It connects once to each.
pub(super) fn requests<'h>(
    call: &mut Invocation<'_, '_>,
    options: &Options<'_>,
    hosts: impl Iterator<Item = &'h str>,
) -> BTreeMap<&'h str, Request> {
    let shell = options.value("--rsh").map(str::to_owned).or_else(|| call.variable(Role::Program));
    let shell = shell.as_deref().and_then(shlex::split).unwrap_or_default();
    let of_shell = Arguments::of(shell.get(1..).unwrap_or_default()).options;
    let own = if call.is("scp") { "-o -J -F" } else { "" };
    let request = |host| {
        Request::new(
            host,
            settings(options, own).chain(of_shell.iter().map(|(option, value)| (&**option, *value))),
        )
        .started_in(&call.process.absolute("."))
    };
    let requests = BTreeMap::from_iter(hosts.map(|host| (host, request(host))));
    requests.values().for_each(|request| drop(connect(call.analysis, request)));
    requests
}

/// Runs a wrapper's command on the hosts that it names. With no command, it logs in.
pub(super) fn run_on_hosts(call: &mut Invocation<'_, '_>, options: &Options<'_>) -> Output {
    let mut hosts = Vec::from_iter(options.values(Role::Hosts).flat_map(first_hosts).take(MOST_HOSTS));
    if hosts.is_empty() {
        let operand = if call.row.skips > 0 { options.operands.last() } else { options.operands.first() };
        let has_own = call.row.skips > 0 || call.row.runs == Some(Runs::Nothing);
        hosts.push(if has_own { operand?.to_string() } else { text::unknown() });
    }
    // What looks like options after a `--` is passed on to ssh.
    let words = Options::leading(super::catalogue::options_of("ssh"), options.rest).rest;
    let spelt = |word: &String| match call.row.runs {
        Some(Runs::Command) => strings::quote(word),
        Some(Runs::CommandOrLine) if words.len() > 1 => strings::quote(word),
        _ => word.clone(),
    };
    let code = options.strings(Role::Code).into_iter().chain(words.iter().map(spelt));
    let code = Vec::from_iter(code).join(" ");
    hosts.iter().fold(None, |_, host| {
        let host = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(&**host, |(host, _)| host);
        let request = Request::new(host, options.values(Role::User).map(|user| ("-l", user)));
        let destination = connect(call.analysis, &request);
        let place = call.analysis.frame.place.hop(&request.host, destination);
        log_in(call, place, if code.is_empty() { "sh" } else { &code }, call.process.stdin.as_deref())
    })
}

/// The first host of each range in a list such as `cn[01-04],gpu1`.
fn first_hosts(list: &str) -> Vec<String> {
    let mut ranges = list.split_at_either('[', Mark::Class);
    let mut plain = ranges.next().unwrap_or_default().to_owned();
    for (range, after) in ranges.filter_map(|range| range.split_once(']')) {
        plain.extend([range.split([',', '-']).next().unwrap_or_default(), after]);
    }
    plain.split([',', ' ']).filter(|host| !host.is_empty()).map(str::to_owned).collect()
}

fn log_in(call: &mut Invocation<'_, '_>, place: Place, code: &str, stdin: Option<&str>) -> Output {
    let (captured, unsaved) = (call.process.captured, call.process.unsaved.clone());
    call.analysis.in_place(place, |analysis, login| {
        let dialect = shell::Dialect::of_login(analysis);
        Some(shell::run_as(
            analysis,
            dialect,
            code,
            &Process { captured, unsaved, ..login.with_stdin(stdin) },
            &[],
        ))
    })
}

/// One connection, over which a client copies files and runs commands.
pub(super) struct Session {
    /// `[user@]host`.
    destination: String,
    /// The options with which ssh would reach it.
    options: Vec<String>,
    pub request: Request,
}

impl Session {
    pub fn open(analysis: &mut Analysis<'_>, destination: &str, settings: &[(&str, &str)]) -> Self {
        let request = Request::new(destination, settings.iter().copied());
        connect(analysis, &request);
        let options =
            settings.iter().flat_map(|(option, value)| [option.to_string(), value.to_string()]).collect();
        Self { destination: destination.to_owned(), options, request }
    }

    /// `path` on the other host, as an operand for [`Self::copy`].
    pub fn there(&self, path: &str) -> String {
        format!("{}:{path}", self.destination)
    }

    /// Records what `scp` or `rsync` would do with `arguments`.
    pub fn copy(&self, analysis: &mut Analysis<'_>, process: &Process, copier: &str, arguments: &[String]) {
        copy_over(analysis, process, &self.options, copier, arguments);
    }
}

/// Records what `scp` or `rsync` would do with `arguments`, over a connection that is open and has ssh's `options`.
pub(super) fn copy_over(
    analysis: &mut Analysis<'_>,
    process: &Process,
    options: &[String],
    copier: &str,
    arguments: &[String],
) {
    let mut options = [&["-o".to_owned(), SHARED_CONNECTION.to_owned()], options].concat();
    if copier == "rsync" {
        let quoted = Vec::from_iter(options.iter().map(|word| strings::quote(word)));
        options = vec![format!("--rsh=ssh {}", quoted.join(" "))];
    }
    super::act_as(analysis, copier, &[&options, arguments].concat(), process);
}

/// Splits `[user@]host:path` as scp and rsync do, or `scp://[user@]host[:port]/path`.
pub(super) fn split_location(word: &str) -> (Option<&str>, &str) {
    if let Some(url) = word.strip_prefix("scp://") {
        let (authority, path) = url.split_once('/').unwrap_or((url, ""));
        return (authority.split(':').next(), path);
    }
    match word.split_once(':') {
        Some((host, path)) if !host.is_empty() && !host.contains('/') => (Some(host), path),
        _ => (None, word),
    }
}

/// Runs `body` where a path of the form `[host:]path` lies. A URL or a daemon's module is out of sight.
pub(super) fn at_location<T: Default>(
    call: &mut Invocation<'_, '_>,
    (host, path): (Option<&Request>, &str),
    body: impl FnOnce(&mut Analysis<'_>, &Process, &str) -> T,
) -> T {
    match host {
        None => body(call.analysis, call.process, path),
        Some(_) if path.starts_with(':') || path.starts_with("//") => T::default(),
        Some(host) => call.analysis.over_ssh(host, |analysis, login| {
            let value = |name: &str| analysis.scalar(&login.variables, name);
            let path = crate::model::site::substitute(path, |name| value(name).unwrap_or_else(text::unknown));
            body(analysis, &login, &text::activate(if path.is_empty() { "." } else { &path }))
        }),
    }
}
