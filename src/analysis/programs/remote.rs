//! Commands and paths on other hosts.

use super::{Invocation, Options, Output};
use crate::analysis::engine::Scoped;
use crate::analysis::engine::{Analysis, Process};
use crate::analysis::shell;
use crate::model::program::Role;
use crate::model::text;

pub(super) fn ssh(call: &mut Invocation<'_, '_>) -> Output {
    let mut options = Options::leading(call.row, call.arguments);
    // As in `ssh $SSH_OPTS host`: the variable's name is all that tells it from a host.
    let holds_options = |word: &&str| {
        text::labels(word, text::UNSET)
            .any(|name| ["OPT", "ARG", "FLAG"].iter().any(|part| name.contains(part)))
    };
    let typed = std::iter::from_fn(|| options.take_operand(call.row)).find(|word| !holds_options(word))?;
    super::services::record_forwards(call, &options);
    if options.has("-N -G -O -W -Q -s") {
        return None;
    }
    let setting = |name: &str| {
        let mut settings = options.values("-o").filter_map(|option| option.split_once(['=', ' ']));
        settings.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    };
    let typed = typed.strip_prefix("ssh://").map_or(typed, |url| url.split(':').next().unwrap_or(url));
    let destination = with_user(typed, options.value("-l").or(setting("User")));
    let stdin = call.process.stdin.as_deref().filter(|_| !options.has("-n -f"));
    let code = match setting("RemoteCommand") {
        Some(code) => code.to_owned(),
        None if options.rest.is_empty() => stdin.map(|_| "sh".to_owned())?,
        None => options.rest.join(" "),
    };
    log_in(call, &destination, &code, stdin)
}

pub(super) fn fan_out(call: &mut Invocation<'_, '_>) -> Output {
    let readings = Options::leading(call.row, call.arguments).commands(call.row, 0);
    readings.iter().fold(None, |_, options| run_on_hosts(call, options))
}

fn run_on_hosts(call: &mut Invocation<'_, '_>, options: &Options<'_>) -> Output {
    let listed = options.values(Role::Hosts).flat_map(first_hosts).take(8).collect::<Vec<_>>();
    for host in if listed.is_empty() { vec![text::unknown()] } else { listed }
        .iter()
        .filter(|_| !options.has(Role::Dry))
    {
        log_in(
            call,
            &with_user(host, options.value("-l")),
            &options.rest.join(" "),
            call.process.stdin.as_deref(),
        );
    }
    None
}

/// The first host of each range in a list such as `cn[01-04],gpu1`.
fn first_hosts(list: &str) -> Vec<String> {
    let mut ranges = list.split(['[', text::CLASS]);
    let mut plain = ranges.next().unwrap_or_default().to_owned();
    for (range, after) in ranges.filter_map(|range| range.split_once(']')) {
        plain.extend([range.split([',', '-']).next().unwrap_or_default(), after]);
    }
    plain.split([',', ' ']).map(str::to_owned).collect()
}

fn with_user(host: &str, user: Option<&str>) -> String {
    user.filter(|_| !host.contains('@')).map_or_else(|| host.to_owned(), |user| format!("{user}@{host}"))
}

fn log_in(call: &mut Invocation<'_, '_>, destination: &str, code: &str, stdin: Option<&str>) -> Output {
    let (captured, unsaved) = (call.process.captured, call.process.unsaved.clone());
    call.analysis.on_host(destination, |analysis, login| {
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

/// Splits `[user@]host:path` as scp and rsync do.
pub(super) fn split_location(word: &str) -> (Option<&str>, &str) {
    match word.split_once(':') {
        Some((host, path)) if !host.is_empty() && !host.contains('/') => (Some(host), path),
        _ => (None, word),
    }
}

/// Runs `body` where a path of the form `[host:]path` lies. A URL or a daemon's module is out of sight.
pub(super) fn at_location<T: Default>(
    call: &mut Invocation<'_, '_>,
    (host, path): (Option<&str>, &str),
    body: impl FnOnce(&mut Analysis<'_>, &Process, &str) -> T,
) -> T {
    match host {
        None => body(call.analysis, call.process, path),
        Some(_) if path.starts_with(':') || path.starts_with("//") => T::default(),
        Some(host) => call.analysis.on_host(host, |analysis, login| {
            let value = |name: &str| analysis.scalar(&login.variables, name);
            let path = crate::model::site::substitute(path, |name| value(name).unwrap_or_else(text::unknown));
            body(analysis, &login, &text::activate(if path.is_empty() { "." } else { &path }))
        }),
    }
}
