//! `sftp` and `lftp`, whose commands do what the programs of the same names do.

use super::remote::{Session, copy_over, settings, split_location};
use super::{Invocation, Options, Output, act_as};
use crate::analysis::engine::{Process, Scoped, cost};
use crate::model::effect::Step;
use crate::model::program::Role;
use crate::model::{path, strings, text};

const MIRROR_OPTIONS: &str = "-R|--reverse -e|--delete|--delete-first --dry-run|--just-print|--script? \
    -x|--exclude|-X|--exclude-glob= -i|--include|-I|--include-glob= -P|--parallel? -N|--newer-than= --older-than= \
    -r|--no-recursion --Remove-source-files|--Remove-source-dirs|--Move -O|--target-directory= -f|--file= -F|--directory=";

/// A client that is going through its commands.
struct Client {
    /// Absent until it is connected over ssh. Any other server is out of sight.
    session: Option<Session>,
    here: Process,
    /// The working directory on the other host.
    there: String,
}

pub(super) fn sftp(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let mut client = Client::new(call);
    let destination = options.operands.first()?;
    let url = match split_location(destination) {
        _ if destination.contains("://") => destination.to_string(),
        (Some(host), path) => {
            client.there = path.to_owned();
            format!("sftp://{host}")
        }
        (None, host) => format!("sftp://{host}"),
    };
    client.open(call, &url, None, &Vec::from_iter(settings(&options, "-o -J -F")));
    // With `-r`, a path on the command line is fetched.
    if options.has("-r")
        && !client.there.is_empty()
        && call.process.stdin.is_none()
        && !options.has(Role::Script)
    {
        let local = options.operands.get(1).copied().unwrap_or(".");
        return client.act(call, &["get", "-r", ".", local].map(str::to_owned)).and(None);
    }
    client.follow_script(call, options.value(Role::Script));
    None
}

pub(super) fn lftp(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    let mut client = Client::new(call);
    if let Some(url) = options.operands.first() {
        client.open(call, url, options.value(Role::User), &[]);
    }
    options.values(Role::Code).for_each(|commands| client.follow(call, commands));
    client.follow_script(call, options.value(Role::Script));
    None
}

impl Client {
    fn new(call: &Invocation<'_, '_>) -> Self {
        Self { session: None, here: call.process.with_stdin(None), there: String::new() }
    }

    fn open(
        &mut self,
        call: &mut Invocation<'_, '_>,
        url: &str,
        user: Option<&str>,
        settings: &[(&str, &str)],
    ) {
        self.session = None;
        let Some(rest) = url.strip_prefix("sftp://").or(url.strip_prefix("fish://")) else { return };
        let (authority, directory) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (user, host) =
            authority.rsplit_once('@').map_or((user, authority), |(user, host)| (Some(user), host));
        // A password may follow the user, and a port the host.
        let first = |word: &str| word.split([':', ',']).next().unwrap_or_default().to_owned();
        let destination = user.map(|user| first(user) + "@").unwrap_or_default() + &first(host);
        self.session = Some(Session::open(call.analysis, &destination, settings));
        if !directory.is_empty() {
            // A path in sftp's own URLs starts at home.
            let at_home =
                if call.is("sftp") { directory.strip_prefix('/') } else { directory.strip_prefix("/~/") };
            at_home.unwrap_or(directory).clone_into(&mut self.there);
        }
    }

    /// Follows the commands in `file`, or on standard input.
    fn follow_script(&mut self, call: &mut Invocation<'_, '_>, file: Option<&str>) {
        if file.is_some() || call.process.stdin.is_some() {
            let commands = call.input(&Vec::from_iter(file));
            let commands = call.analysis.words_in(&commands);
            self.follow(call, &commands);
        }
    }

    fn follow(&mut self, call: &mut Invocation<'_, '_>, commands: &str) {
        let separators: &[char] = if call.is("sftp") { &[] } else { &[';', '&'] };
        for line in commands.lines().map(|line| line.trim_start_matches([' ', '\t', '-', '@'])) {
            if let Some(code) = line.strip_prefix('!') {
                call.shell(code, &self.here);
            } else if !line.starts_with('#') {
                for words in line.split(separators).filter_map(shlex::split) {
                    let Some(verb) = words.first() else { continue };
                    if strings::is_among("bye quit exit", verb) || !call.analysis.spend(cost::PROGRAM) {
                        return;
                    }
                    call.via(Step::Named(format!("`{}`", text::show(verb))), |call| self.act(call, &words));
                }
            }
        }
    }

    fn act(&mut self, call: &mut Invocation<'_, '_>, words: &[String]) -> Option<()> {
        let words = match words {
            [glob, rest @ ..] if glob == "glob" => Options::leading("", rest).rest,
            _ => words,
        };
        let (verb, arguments) = words.split_first()?;
        let arguments = Vec::from_iter(arguments.iter().map(|word| text::activate(word).into_owned()));
        let options = Options::anywhere("-o= -O= -u|--user= -n= -e= --password= --port=", &arguments);
        let first = options.operands.first().copied();
        match verb.as_str() {
            "open" | "connect" => self.open(call, first?, options.value("-u"), &[]),
            "lcd" | "lchdir" => self.here = self.here.in_directory(&self.local(call, first?)),
            "cd" | "chdir" => self.there = self.remote(first?),
            "put" | "mput" | "reput" => self.transfer(call, &options, true, verb),
            "get" | "mget" | "reget" | "pget" => self.transfer(call, &options, false, verb),
            "mirror" => return self.mirror(call, &Options::anywhere(MIRROR_OPTIONS, &arguments)),
            "mrm" => return self.on_host(call, "rm", &arguments),
            "rename" => return self.on_host(call, "mv", &arguments),
            "rm" | "rmdir" | "mkdir" | "mv" | "cp" | "ln" | "chmod" | "chgrp" | "du" | "find" | "cat" => {
                return self.on_host(call, verb, &arguments);
            }
            _ => {}
        }
        None
    }

    fn local(&self, call: &Invocation<'_, '_>, path: &str) -> String {
        call.analysis.expand_tilde(&self.here.variables, path)
    }

    /// `path` on the other host, from the home directory if it is relative.
    fn remote(&self, path: &str) -> String {
        match path.strip_prefix('~') {
            Some(below) => format!(".{below}"),
            None if self.there.is_empty() => path.to_owned(),
            None => path::join(&self.there, path),
        }
    }

    fn on_host(&self, call: &mut Invocation<'_, '_>, program: &str, arguments: &[String]) -> Option<()> {
        call.analysis.over_ssh(&self.session.as_ref()?.request, |analysis, login| {
            act_as(analysis, program, arguments, &login.in_directory(&self.remote(".")));
        });
        None
    }

    /// Copies as `copier` would, up to the other host or down from it.
    fn copy(
        &self,
        call: &mut Invocation<'_, '_>,
        copier: &str,
        mut words: Vec<String>,
        paths: [&str; 2],
        is_up: bool,
    ) {
        let [near, far] = if is_up { paths } else { [paths[1], paths[0]] };
        let (near, far) = (self.local(call, near), self.remote(far));
        let far = self.session.as_ref().map_or_else(|| format!("ftp://{far}"), |session| session.there(&far));
        words.extend(if is_up { [near, far] } else { [far, near] });
        match &self.session {
            Some(session) => session.copy(call.analysis, &self.here, copier, &words),
            None => copy_over(call.analysis, &self.here, &[], copier, &words),
        }
    }

    /// sftp takes the target from a second operand, and lftp from an option.
    fn transfer(&self, call: &mut Invocation<'_, '_>, options: &Options<'_>, is_up: bool, verb: &str) {
        let (sources, target) = match &options.operands[..] {
            [source, target] if call.is("sftp") && !verb.starts_with('m') => {
                (std::slice::from_ref(source), target.to_string())
            }
            all => (
                all,
                options
                    .value("-o")
                    .map_or_else(|| format!("{}/", options.value("-O").unwrap_or(".")), str::to_owned),
            ),
        };
        for source in sources {
            let flags = if options.has("-r -R") { vec!["-r".to_owned()] } else { Vec::new() };
            self.copy(call, "scp", flags, [source, &target], is_up);
        }
    }

    fn mirror(&self, call: &mut Invocation<'_, '_>, options: &Options<'_>) -> Option<()> {
        let source = options.value("-f -F").or(options.operands.first().copied()).unwrap_or(".");
        // The source keeps its name, unless it is given another.
        let target = match (options.value("-O"), options.operands.get(1)) {
            (None, Some(target)) if !target.ends_with('/') => target.to_string(),
            (directory, target) => {
                path::inside(directory.or(target.copied()).unwrap_or("."), path::base_name(source))
            }
        };
        let same = [("-e", "--delete"), ("--dry-run", "-n"), ("--Move", "--remove-source-files")];
        let mut flags = vec![if options.has("-r -f") { "-d" } else { "-r" }.to_owned()];
        flags.extend(same.iter().filter(|(own, _)| options.has(*own)).map(|(_, flag)| flag.to_string()));
        flags.extend(options.values("-x").map(|pattern| format!("--exclude={pattern}")));
        if options.has("-i") {
            flags.push("--exclude=*".to_owned());
        }
        self.copy(
            call,
            "rsync",
            flags,
            [&format!("{}/", source.trim_end_matches('/')), &target],
            options.has("-R"),
        );
        None
    }
}
