//! Where an ssh destination leads, worked out from the user's configuration as OpenSSH does it.
//!
//! The first value that is found for a key holds. `Match exec` is never run, and so never matches.

use std::collections::BTreeMap;

use super::machine::Machine;
use crate::model::{path, strings, text, wildcard};

const SYSTEM: &str = "/etc/ssh";
const KEYS: &str = "hostname user port proxyjump proxycommand controlpath controlmaster remotecommand";
/// OpenSSH gives up on files that are included more deeply.
const DEEPEST: usize = 16;
/// Files that are read for one destination, and hosts on the way to it.
const MOST_FILES: usize = 200;
const MOST_HOPS: usize = 4;

/// A destination, and what the command line says about it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    /// The host as it is typed.
    pub host: String,
    /// Keys and values, in their order of precedence.
    settings: Vec<(String, String)>,
    /// `-F`.
    file: Option<String>,
}

#[derive(Clone, Default)]
pub struct Destination {
    pub host_name: String,
    /// Absent if it is the local user's name.
    pub user: Option<String>,
    /// Each host on the way there: as it is typed, and then under its real name.
    pub through: Vec<[String; 2]>,
    /// Whether commands share one connection.
    pub is_shared: bool,
    pub remote_command: Option<String>,
}

/// One pass over the files.
struct Reader<'r> {
    machine: &'r dyn Machine,
    typed: &'r str,
    /// What `Host` lines are tried on. In the final pass it is the real name.
    host: String,
    values: BTreeMap<String, String>,
    is_final: bool,
    wants_final: bool,
    files: usize,
}

impl Request {
    /// `destination` is `[user@]host` or a URL, and `options` are those that stand before it.
    pub fn new<'o>(destination: &str, options: impl IntoIterator<Item = (&'o str, &'o str)>) -> Self {
        let (is_url, rest) =
            destination.split_once("://").map_or((false, destination), |(_, rest)| (true, rest));
        let (user, host) = rest.rsplit_once('@').map_or((None, rest), |(user, host)| (Some(user), host));
        let host = if is_url { host.split([':', '/']).next().unwrap_or(host) } else { host }.to_owned();
        Self { host, ..Self::default() }.and(options).and(user.map(|user| ("-l", user)))
    }

    /// Adds options that stand later on the command line. Each is one of ssh's own letters, with its value.
    pub fn and<'o>(mut self, options: impl IntoIterator<Item = (&'o str, &'o str)>) -> Self {
        for (option, value) in options {
            let setting = match option {
                "-o" => split_line(value),
                "-l" => Some(("user".to_owned(), value)),
                "-J" => Some(("proxyjump".to_owned(), value)),
                "-S" => Some(("controlpath".to_owned(), value)),
                "-F" => {
                    self.file = Some(value.to_owned());
                    None
                }
                _ => None,
            };
            self.settings.extend(setting.map(|(key, value)| (key, value.to_owned())));
        }
        self
    }

    /// Counts a relative `-F` from `directory`.
    pub fn started_in(mut self, directory: &str) -> Self {
        if let Some(file) = self.file.as_mut().filter(|file| !file.starts_with('~')) {
            *file = path::join(directory, file);
        }
        self
    }

    /// How ssh reaches a host that lies on the way.
    pub fn of_hop(&self, destination: &str) -> Self {
        Self { file: self.file.clone(), ..Self::new(destination, []) }
    }

    /// Without a `machine`, as for an ssh that starts on another host, only the command line is known.
    pub fn resolve(&self, machine: Option<&dyn Machine>) -> Destination {
        self.resolve_within(machine, MOST_HOPS)
    }

    fn resolve_within(&self, machine: Option<&dyn Machine>, hops: usize) -> Destination {
        let mut values = BTreeMap::new();
        self.settings.iter().for_each(|(key, value)| set(&mut values, key, value));
        if let (Some(machine), true) = (machine, text::is_known(&self.host)) {
            let (typed, host) = (&*self.host, self.host.clone());
            let mut reader =
                Reader { machine, typed, host, values, is_final: false, wants_final: false, files: 0 };
            reader.read_all(self.file.as_deref());
            if reader.wants_final {
                reader.host = host_name(&reader.values, typed);
                reader.values.insert("hostname".to_owned(), reader.host.replace('%', "%%"));
                reader.is_final = true;
                reader.read_all(self.file.as_deref());
            }
            values = reader.values;
        }
        let given = |key: &str| values.get(key).filter(|value| !value.eq_ignore_ascii_case("none"));
        let jumps = given("proxyjump").into_iter().flat_map(|list| list.split(',').map(str::to_owned));
        let mut through = Vec::new();
        for jump in jumps.chain(given("proxycommand").and_then(|command| jump_in(command))).take(hops) {
            let url = if jump.contains("://") { jump } else { format!("ssh://{jump}") };
            let hop = self.of_hop(&url);
            let Destination { host_name, through: before, .. } = hop.resolve_within(machine, hops - 1);
            through.extend(before.into_iter().chain([[hop.host, host_name]]));
        }
        Destination {
            host_name: host_name(&values, &self.host),
            user: values.get("user").cloned(),
            through,
            // A socket that the command itself names has been opened for it.
            is_shared: given("controlpath").is_some()
                && (given("controlmaster").is_some_and(|master| master != "no")
                    || self.settings.iter().any(|(key, _)| key == "controlpath")),
            remote_command: given("remotecommand").cloned(),
        }
    }
}

impl Reader<'_> {
    fn read_all(&mut self, given: Option<&str>) {
        let own = self.in_home("~/.ssh");
        match given {
            Some(file) => self.read(&self.in_home(file), &own, 0, true),
            None => {
                self.read(&path::inside(&own, "config"), &own, 0, true);
                self.read(&path::inside(SYSTEM, "ssh_config"), SYSTEM, 0, true);
            }
        }
    }

    /// What `file` includes is relative to `base`. Even a file that does not apply can ask for a final pass.
    fn read(&mut self, file: &str, base: &str, depth: usize, applies: bool) {
        self.files += 1;
        if depth > DEEPEST || self.files > MOST_FILES {
            return;
        }
        let mut is_active = applies;
        for (key, rest) in self.machine.read_whole(file).unwrap_or_default().lines().filter_map(split_line) {
            match &*key {
                "host" => is_active = is_listed(&words(rest), &self.host) && applies,
                "match" => is_active = self.matches(&words(rest)) && applies,
                "include" => {
                    for pattern in words(rest) {
                        let files = self.expanded(&path::join(base, &self.in_home(&pattern)));
                        files.iter().for_each(|file| self.read(file, base, depth + 1, is_active));
                    }
                }
                _ if is_active => set(&mut self.values, &key, rest),
                _ => {}
            }
        }
    }

    fn matches(&mut self, criteria: &[String]) -> bool {
        let local =
            self.machine.person().name().or_else(|| self.machine.variable("USER")).unwrap_or_default();
        let (mut criteria, mut holds) = (criteria.iter(), true);
        while let Some(criterion) = criteria.next() {
            let name = criterion.trim_start_matches('!').to_ascii_lowercase();
            let mut lists = |subject: &str, folds: bool| {
                let list = criteria.next().map_or("", String::as_str);
                let fold = |text: &str| if folds { text.to_ascii_lowercase() } else { text.to_owned() };
                is_listed(&Vec::from_iter(list.split(',').map(fold)), &fold(subject))
            };
            let is_met = match &*name {
                "all" => true,
                "final" | "canonical" => {
                    self.wants_final |= name == "final";
                    self.is_final
                }
                "host" => lists(&host_name(&self.values, self.typed), true),
                "originalhost" => lists(self.typed, true),
                "user" => lists(self.values.get("user").unwrap_or(&local), false),
                "localuser" => lists(&local, false),
                _ => return false,
            };
            holds &= is_met != criterion.starts_with('!');
        }
        holds
    }

    fn in_home(&self, file: &str) -> String {
        match file.strip_prefix("~/") {
            Some(below) => path::inside(&self.machine.variable("HOME").unwrap_or_default(), below),
            None => file.to_owned(),
        }
    }

    /// The files that a glob takes, in order.
    fn expanded(&self, pattern: &str) -> Vec<String> {
        let step = |found: Vec<String>, glob: &str| {
            let below = |directory: &String| {
                let mut names = vec![glob.to_owned()];
                if glob.contains(['*', '?', '[']) {
                    names = self.machine.list(directory).into_iter().map(|(name, _)| name).collect();
                    names.retain(|name| {
                        wildcard::matches(glob, name) && name.starts_with('.') == glob.starts_with('.')
                    });
                    names.sort();
                }
                Vec::from_iter(names.iter().map(|name| path::inside(directory, name)))
            };
            found.iter().flat_map(below).take(MOST_FILES).collect()
        };
        path::components(pattern).fold(vec!["/".to_owned()], step)
    }
}

/// A line's key, in lower case, and the rest of it.
fn split_line(line: &str) -> Option<(String, &str)> {
    let (key, rest) = line.trim().split_once([' ', '\t', '='])?;
    let rest = rest.trim_start();
    (!key.starts_with('#'))
        .then(|| (key.to_ascii_lowercase(), rest.strip_prefix('=').unwrap_or(rest).trim_start()))
}

fn words(rest: &str) -> Vec<String> {
    shlex::split(rest).unwrap_or_default()
}

fn set(values: &mut BTreeMap<String, String>, key: &str, rest: &str) {
    // Of the two ways through another host, whichever comes first shuts the other out.
    let is_taken = |held: &String| held == key || (held.starts_with("proxy") && key.starts_with("proxy"));
    if strings::is_among(KEYS, key) && !values.keys().any(is_taken) {
        let value =
            if key.ends_with("command") { Some(rest.to_owned()) } else { words(rest).into_iter().next() };
        values.extend(value.map(|value| (key.to_owned(), value)));
    }
}

fn host_name(values: &BTreeMap<String, String>, typed: &str) -> String {
    let written = values.get("hostname").map_or("%h", String::as_str);
    Vec::from_iter(written.split("%%").map(|piece| piece.replace("%h", typed))).join("%").to_ascii_lowercase()
}

/// Whether one of `patterns` takes `name`, and none that starts with `!` does.
fn is_listed(patterns: &[String], name: &str) -> bool {
    let takes = |pattern: &str| wildcard::matches(&pattern.replace('[', "[[]"), name);
    let is_refused = patterns.iter().any(|pattern| pattern.strip_prefix('!').is_some_and(takes));
    !is_refused && patterns.iter().any(|pattern| takes(pattern))
}

/// The host in a `ProxyCommand` such as `ssh -W %h:%p gateway`.
fn jump_in(command: &str) -> Option<String> {
    let words = words(command);
    let start = words.iter().position(|word| path::base_name(word) == "ssh")?;
    Some(Arguments::of(&words[start + 1..]).destination?.to_owned())
}

/// The arguments of `ssh`, as OpenSSH takes them apart.
#[derive(Default)]
pub struct Arguments<'w> {
    /// Each letter with its value, which is empty for a flag.
    pub options: Vec<(String, &'w str)>,
    pub destination: Option<&'w str>,
    /// How many options come before the destination.
    before_destination: usize,
    /// How many words come before the command.
    pub before_command: usize,
}

impl<'w> Arguments<'w> {
    pub fn of(words: &'w [String]) -> Self {
        const WITH_VALUE: &str = "BbcDEeFIiJLlmOoPpQRSWw";
        let (mut found, mut rest, mut has_options) = (Self::default(), words.iter(), true);
        while let Some(word) = rest.next() {
            match word.strip_prefix('-').filter(|letters| has_options && !letters.is_empty()) {
                Some("-") => has_options = false,
                Some(letters) => {
                    for (at, letter) in letters.char_indices() {
                        if !WITH_VALUE.contains(letter) {
                            found.options.push((format!("-{letter}"), ""));
                            continue;
                        }
                        let attached = Some(&letters[at + 1..]).filter(|value| !value.is_empty());
                        let value = attached.or_else(|| rest.next().map(String::as_str));
                        found.options.push((format!("-{letter}"), value.unwrap_or_default()));
                        break;
                    }
                }
                None if found.destination.is_none() => {
                    found.destination = Some(word);
                    found.before_destination = found.options.len();
                }
                None => break,
            }
            found.before_command = words.len() - rest.len();
        }
        found
    }

    pub fn request(&self) -> Option<Request> {
        let mut options = self.options.iter().map(|(option, value)| (&**option, *value));
        Some(Request::new(self.destination?, options.by_ref().take(self.before_destination)).and(options))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::machine::ThisMachine;

    const HEADS: &str = "Host hpc|Host big hpc|Host *|Host h?c !big|Host *.example.org|host=\"big\" other|Match all\
        |Match host *.example.org|Match originalhost big,HPC|Match user asmith|Match !user asmith host hpc\
        |Match final host login*|Match exec false|Match canonical";
    const LINES: &str = "HostName login1.example.org|hostname=%h.Example.org|HostName \"big\"|User asmith|USER = bob # him\
        |ProxyJump none|ProxyJump u@gate.invalid:22|ProxyCommand nc %h %p|ControlPath /tmp/socket|ControlPath none|ControlMaster auto\
        |# User nobody|Include DIRECTORY/included*";
    const COMMANDS: [&[&str]; 7] = [
        &["hpc"],
        &["carol@big"],
        &["-l", "asmith", "dana@hpc"],
        &["hpc", "-oHostName=typed.example.org"],
        &["-J", "hop.invalid", "ssh://erin@other:22"],
        &["-TS", "/tmp/own", "--", "login2.example.org"],
        &["asmith@hpc", "-o", "User frank"],
    ];

    #[test]
    #[ignore = "needs ssh"]
    fn a_destination_is_resolved_as_openssh_does() {
        let directory = tempfile::tempdir().unwrap();
        let place = directory.path().to_str().unwrap();
        let (heads, lines) = (Vec::from_iter(HEADS.split('|')), Vec::from_iter(LINES.split('|')));
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut write = |name: &str, lines: &[&str]| {
                let line = |_| {
                    format!(
                        "{}\n",
                        if rng.u8(..3) == 0 { rng.choice(&heads) } else { rng.choice(lines) }.unwrap()
                    )
                };
                let text = (0..10).map(line).collect::<String>().replace("DIRECTORY", place);
                std::fs::write(directory.path().join(name), &text).unwrap();
                text
            };
            let texts = [write("config", &lines), write("included", &lines[..lines.len() - 1])];
            let file = format!("{place}/config");
            let words = Vec::from_iter(
                ["-G", "-F", &file].iter().chain(COMMANDS[seed as usize % 7]).map(|&word| word.to_owned()),
            );
            let printed = std::process::Command::new("ssh").args(&words).output().unwrap();
            let real = BTreeMap::from_iter(
                str::from_utf8(&printed.stdout).unwrap().lines().filter_map(|line| line.split_once(' ')),
            );
            let ours = Arguments::of(&words).request().unwrap().resolve(Some(&ThisMachine));
            let user = ours.user.or_else(|| ThisMachine.person().name()).unwrap();
            let jump =
                real.get("proxyjump").map(|jump| if jump.contains("gate") { "gate.invalid" } else { *jump });
            assert_eq!(
                (&*ours.host_name, &*user, ours.through.last().map(|[typed, _]| &**typed), ours.is_shared),
                (
                    real["hostname"],
                    real["user"],
                    jump,
                    real.get("controlpath")
                        .is_some_and(|path| *path == "/tmp/own" || real["controlmaster"] == "auto")
                ),
                "seed {seed}, {words:?}:\n{}\n{}",
                texts[0],
                texts[1]
            );
        }
    }
}
