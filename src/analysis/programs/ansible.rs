//! Ansible's ad hoc commands. A group is taken for a host of that name, since inventories are not read.

use super::remote::{MOST_HOSTS, Session};
use super::{Invocation, Options, Output, act_as};
use crate::analysis::engine::{Process, Scoped};
use crate::model::program::Role;
use crate::model::{strings, text};

/// The settings that may stand among the words of a command.
const SETTINGS: &str = "chdir creates removes executable stdin warn";

/// A module and what `-a` tells it.
struct Task<'t> {
    module: &'t str,
    line: &'t str,
    words: Vec<String>,
}

pub(super) fn ansible(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    if options.has(Role::Dry) {
        return None;
    }
    let (module, line) = (options.value("-m").unwrap_or("command"), options.value("-a").unwrap_or_default());
    let task = Task { module: module.rsplit('.').next()?, line, words: shlex::split(line)? };
    for host in hosts(&options) {
        if options.value("-c") == Some("local") || strings::is_among("localhost 127.0.0.1", &host) {
            task.on_host(call, call.process);
            task.copy(call, None);
        } else {
            let destination = options.value(Role::User).map_or(host.clone(), |user| format!("{user}@{host}"));
            let session = Session::open(call.analysis, &destination, &[]);
            let script = task.script(call);
            call.over_ssh(&session.request, |call, login| match &script {
                Some(script) => {
                    let argv =
                        ["sh", "-s"].map(str::to_owned).into_iter().chain(task.command().into_iter().skip(1));
                    call.run(&Vec::from_iter(argv), &task.start(&login).with_stdin(Some(script)))
                }
                None => task.on_host(call, &login),
            });
            task.copy(call, Some(&session));
        }
    }
    None
}

/// The hosts that the pattern names. For `all`, only an inventory such as `a,b` tells them.
fn hosts(options: &Options<'_>) -> Vec<String> {
    let Some(pattern) = options.value("--limit").or(options.operands.first().copied()) else {
        return Vec::new();
    };
    let list = match options.value("--inventory") {
        _ if pattern != "all" && text::show(pattern) != "*" => pattern,
        Some(list) if list.contains(',') => list,
        _ => return vec![text::unknown()],
    };
    let named = list.split([',', ':']).filter(|host| !host.is_empty() && !host.starts_with(['!', '&']));
    named.take(MOST_HOSTS).map(str::to_owned).collect()
}

fn is_setting(word: &str) -> bool {
    word.split_once('=').is_some_and(|(key, _)| strings::is_among(SETTINGS, key))
}

impl Task<'_> {
    fn value(&self, keys: &str) -> Option<&str> {
        let mut pairs = self.words.iter().filter_map(|word| word.split_once('='));
        pairs.rfind(|(key, _)| strings::is_among(keys, key)).map(|(_, value)| value)
    }

    fn is_on(&self, key: &str) -> bool {
        self.value(key).is_some_and(|value| strings::is_among("yes true True on 1", value))
    }

    fn command(&self) -> Vec<String> {
        self.words.iter().filter(|word| !is_setting(word)).cloned().collect()
    }

    fn start(&self, login: &Process) -> Process {
        login.in_directory(self.value("chdir").unwrap_or(".")).with_stdin(None)
    }

    /// The text of the local file that the module `script` sends.
    fn script(&self, call: &mut Invocation<'_, '_>) -> Option<String> {
        if self.module == "script" { Some(call.input(&[self.command().first()?])) } else { None }
    }

    /// What it does on the host alone.
    fn on_host(&self, call: &mut Invocation<'_, '_>, login: &Process) -> Output {
        let process = self.start(login);
        let recurses = if self.is_on("recurse") { "-R" } else { "--" };
        let command = match (self.module, self.value("state"), self.value("mode")) {
            ("shell" | "raw", ..) => {
                let code = Vec::from_iter(self.line.split(' ').filter(|word| !is_setting(word)));
                return call.shell(&code.join(" "), &process);
            }
            ("command" | "script", ..) => {
                let words = self
                    .command()
                    .into_iter()
                    .map(|word| call.analysis.expand_tilde(&process.variables, &word));
                return call.run(&Vec::from_iter(words), &process);
            }
            ("file", Some("absent"), _) => vec!["rm", "-r"],
            ("file", Some("touch"), _) => vec!["touch"],
            ("file", _, Some(mode)) => vec!["chmod", recurses, mode],
            ("file", Some("directory"), _) => vec!["mkdir", "-p"],
            ("find", ..) if self.is_on("recurse") && self.value("depth").is_none() => vec!["find"],
            ("lineinfile" | "blockinfile" | "replace", ..) => vec!["tee", "-a"],
            ("copy", ..) if self.value("content").is_some() => vec!["tee"],
            ("slurp", ..) => vec!["cat"],
            _ => return None,
        };
        let path = self.value("path paths dest name").or(self.value("src"))?;
        let path = call.analysis.expand_tilde(&process.variables, path);
        let arguments = Vec::from_iter(command[1..].iter().map(|word| word.to_string()).chain([path]));
        act_as(call.analysis, command[0], &arguments, &process);
        None
    }

    /// What it copies to or from the host, which is this machine if there is no `session`.
    fn copy(&self, call: &mut Invocation<'_, '_>, session: Option<&Session>) -> Option<()> {
        if !strings::is_among("copy template synchronize fetch", self.module) {
            return None;
        }
        let mut paths = [self.value("src")?, self.value("dest")?].map(str::to_owned);
        let is_down = self.module == "fetch" || self.value("mode") == Some("pull");
        for (path, is_there) in paths.iter_mut().zip([is_down || self.is_on("remote_src"), !is_down]) {
            *path = match session {
                Some(session) if is_there => session.there(path),
                _ => call.analysis.expand_tilde(&call.process.variables, path),
            };
        }
        let mut arguments = vec!["-r".to_owned()];
        if self.is_on("delete") {
            arguments.push("--delete".to_owned());
        }
        arguments.extend(paths);
        match session {
            Some(session) => session.copy(call.analysis, call.process, "rsync", &arguments),
            None => act_as(call.analysis, "rsync", &arguments, call.process),
        }
        None
    }
}
