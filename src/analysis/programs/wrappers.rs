//! Programs that run the command after them.

use super::spec::{Role, Spec, plain, spec};
use super::{Invocation, Options, Output};
use crate::analysis::engine::Process;
use crate::analysis::engine::Scoped;
use crate::model::table::rows;
use crate::model::text;

#[derive(Clone, Copy)]
struct Row<'r> {
    names: &'r str,
    /// The subcommands that run a command, if it needs one. `a/b` is two words.
    verbs: &'r str,
    options: Spec<'r>,
    /// Operands of its own before the command.
    operands: usize,
    /// The words of which one must come just before the command, if there are any.
    after: &'r str,
    takes: Takes,
    /// With no command, it starts a shell on standard input.
    interactive: bool,
    /// The command sees none of this machine's files but those that are bound.
    isolated: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Words,
    /// Words, or one line for a shell.
    WordsOrLine,
    /// Words that it joins into a line for a shell.
    Line,
}

const fn row<'r>(names: &'r str, options: Spec<'r>) -> Row<'r> {
    let (interactive, isolated) = (false, false);
    Row { names, verbs: "", options, operands: 0, after: "", takes: Takes::Words, interactive, isolated }
}

const MPI: Spec = spec(
    &[(Role::Directory, "-wdir|--wdir=")],
    "-n|-np|--np|--n|-c= -N|-npernode|--npernode|-ppn|--ppn= -H|-host|--host|-hosts|--hosts= \
    -x= -d= -o= -f|-hostfile|--hostfile|-machinefile|--machinefile= -map-by|--map-by= \
    -bind-to|--bind-to= --rank-by= --depth= --cpu-bind= -mca|--mca== -genv|-env== \
    -oversubscribe -genvall",
);
const CONTAINER: Spec = spec(
    &[(Role::Bind, "-B|--bind="), (Role::Set, "--env="), (Role::Directory, "--pwd|--cwd=")],
    "--env-file= -H|--home= -o|--overlay= -S|--scratch= -W|--workdir= --mount= --app= \
    --hostname= --network= --no-mount= --security= --dns=",
);
const DOCKER: Spec = spec(
    &[
        (Role::Bind, "-v|--volume="),
        (Role::Set, "-e|--env="),
        (Role::Directory, "-w|--workdir="),
        (Role::Dry, "--entrypoint="),
    ],
    "--env-file= --name= -u|--user= -p|--publish= --network|--net= --gpus= --device= --mount= \
    --platform= --shm-size= --ipc= -m|--memory= --cpus= --ulimit= --runtime= --restart= \
    -l|--label= --cap-add= --security-opt= -h|--hostname=",
);
const UV: Spec = spec(
    &[(Role::Directory, "--directory="), (Role::Module, "-m|--module")],
    "-p|--python= -w|--with= --with-editable= --with-requirements= --from= --extra= --group= \
    --only-group= --no-group= --package= --project= --env-file= --index= --index-url= \
    --default-index= --extra-index-url= --cache-dir= --spec=",
);

const TABLE: &[Row<'_>] = &[
    row(
        "env genv",
        spec(
            &[
                (Role::Clear, "-i|--ignore-environment"),
                (Role::Unset, "-u|--unset="),
                (Role::Directory, "-C|--chdir="),
                (Role::Code, "-S|--split-string="),
            ],
            "-a|--argv0=",
        ),
    ),
    Row {
        interactive: true,
        ..row(
            "sudo doas pkexec",
            spec(
                &[(Role::Directory, "-D|--chdir="), (Role::Dry, "-l|--list")],
                "-u|--user= -g|--group= -p|--prompt= -h|--host= -C= -R= -T= -U= -r= -t=",
            ),
        )
    },
    Row {
        operands: 1,
        interactive: true,
        takes: Takes::WordsOrLine,
        ..row("su runuser sg newgrp", spec(&[(Role::Code, "-c|--command=")], "-s|--shell= -g= -G= -w="))
    },
    row(
        "nohup setsid unbuffer chronic fakeroot busybox toybox caffeinate eatmydata torsocks rlwrap nocache rtk entr",
        plain(""),
    ),
    row("nice", plain("-n|--adjustment=")),
    row("ionice", spec(&[(Role::Dry, "-p|--pid|-P|-u")], "-c|--class= -n|--classdata=")),
    row("stdbuf", plain("-i|--input= -o|--output= -e|--error=")),
    row("time gtime", spec(&[(Role::Writes, "-o|--output=")], "-f|--format=")),
    Row { operands: 1, ..row("timeout gtimeout", plain("-s|--signal= -k|--kill-after=")) },
    Row { operands: 1, ..row("taskset chrt faketime setarch", spec(&[(Role::Dry, "-p|--pid")], "")) },
    Row {
        operands: 1,
        ..row(
            "flock",
            spec(&[(Role::Code, "-c|--command=")], "-w|--wait|--timeout= -E|--conflict-exit-code="),
        )
    },
    Row { operands: 1, ..row("script", spec(&[(Role::Code, "-c|--command=")], "-t? -T= -O= -I= -B=")) },
    row(
        "numactl",
        plain("-N|--cpunodebind= -m|--membind= -C|--physcpubind= -i|--interleave= -p|--preferred="),
    ),
    row("prlimit unshare", spec(&[(Role::Directory, "-w|--wd=")], "-S= -G=")),
    row("cpulimit", plain("-l|--limit=")),
    row("retry", plain("-t|--times= -d|--delay= -u|--until=")),
    row("ncu nvprof", plain("-o|--export= -k|--kernel-name= --set= --metrics= --target-processes= -c= -s=")),
    Row { after: "--args", ..row("gdb cuda-gdb", plain("")) },
    Row { verbs: "build-env exec x", after: "--", ..row("spack mise", plain("")) },
    Row { verbs: "develop shell", after: "-c --command", ..row("nix", plain("")) },
    Row { verbs: "run", ..row("dotenv", plain("-f|--file=")) },
    row(
        "systemd-run",
        spec(
            &[(Role::Set, "-E|--setenv="), (Role::Directory, "--working-directory=")],
            "-p|--property= -u|--unit= --slice=",
        ),
    ),
    row("strace ltrace", spec(&[(Role::Writes, "-o=")], "-e= -s= -p= -u= -E= -P= -a=")),
    row("valgrind shifter compute-sanitizer likwid-pin", plain("-c=")),
    row("xvfb-run", plain("-s|--server-args= -n|--server-num= -e= -f=")),
    row("sshpass proxychains proxychains4", plain("-p= -f= -d= -P=")),
    Row {
        verbs: "stat record trace",
        ..row("perf", plain("-e|--event= -o|--output= -r|--repeat= -F= -p= -C= -x="))
    },
    Row {
        verbs: "profile",
        ..row("nsys", plain("-o|--output= -t|--trace= -f|--force-overwrite= -s|--sample= -d= -y="))
    },
    row("mpirun mpiexec mpiexec.hydra orterun ibrun aprun", MPI),
    Row {
        verbs: "run",
        ..row(
            "conda mamba micromamba",
            spec(&[(Role::Directory, "--cwd=")], "-n|--name= -p|--prefix= -r|--root-prefix="),
        )
    },
    Row { verbs: "run tool/run", ..row("uv pipx", UV) },
    row("uvx", UV),
    Row {
        verbs: "run exec",
        takes: Takes::WordsOrLine,
        ..row("pixi", plain("-e|--environment= --manifest-path= -s|--spec="))
    },
    Row {
        verbs: "run",
        ..row("poetry pipenv pdm hatch rye", spec(&[(Role::Directory, "-C|--directory=")], ""))
    },
    Row {
        verbs: "exec",
        ..row("bundle npm pnpm yarn pyenv rbenv mise", spec(&[(Role::Code, "-c|--call=")], "-p|--package="))
    },
    Row { verbs: "gate", ..row("stanchion", plain("--policy=")) },
    row("npx bunx", spec(&[(Role::Code, "-c|--call=")], "-p|--package=")),
    Row { verbs: "exec", operands: 1, ..row("direnv", plain("")) },
    Row { verbs: "exec run", operands: 1, ..row("apptainer singularity", CONTAINER) },
    Row { verbs: "shell", operands: 1, interactive: true, ..row("apptainer singularity", CONTAINER) },
    Row {
        verbs: "run container/run",
        operands: 1,
        isolated: true,
        ..row("docker podman podman-hpc", DOCKER)
    },
    Row { operands: usize::MAX, ..row("nix-shell", spec(&[(Role::Code, "--run|--command=")], "")) },
    Row {
        operands: usize::MAX,
        interactive: true,
        ..row("at batch", spec(&[(Role::Dry, "-l|-c|-r|-d|-f")], ""))
    },
];

pub(super) fn run(call: &mut Invocation<'_, '_>) -> Option<Output> {
    rows!(TABLE, names, call.name).find_map(|row| unwrap(call, row))
}

/// Runs a wrapper that the site's policy declares.
pub(super) fn declared(call: &mut Invocation<'_, '_>) -> Option<Output> {
    let wrapper = call.analysis.setting.site.wrappers.iter().find(|wrapper| wrapper.name == call.name)?;
    if let Some(other) = &wrapper.same_as {
        let argv: Vec<_> =
            other.split_whitespace().map(str::to_owned).chain(call.arguments.iter().cloned()).collect();
        return Some(call.run(&argv, call.process));
    }
    let options = wrapper.value_options.join("= ") + "=";
    let takes = if wrapper.shell { Takes::Line } else { Takes::Words };
    let row = Row { operands: wrapper.operands, takes, ..row(call.name, plain(&options)) };
    match wrapper.job {
        true => call.in_job(|call| unwrap(call, &row)),
        false => unwrap(call, &row),
    }
}

fn unwrap(call: &mut Invocation<'_, '_>, row: &Row<'_>) -> Option<Output> {
    let mut options = Options::leading(row.options, call.arguments);
    if options.rest.first().is_some_and(|first| first == "-") && call.is("env su runuser") {
        options.take_operand(row.options);
    }
    if !row.verbs.is_empty() {
        let first = options.take_operand(row.options)?;
        let mut verbs = row.verbs.split(' ').map(|verb| verb.split('/'));
        let more = verbs.find_map(|mut words| (words.next() == Some(first)).then_some(words))?;
        for word in more {
            options.take_operand(row.options).filter(|next| *next == word)?;
        }
    }
    if !row.after.is_empty() {
        let end = call.arguments.iter().position(|word| text::is_among(row.after, word))?;
        options.rest = &call.arguments[end + 1..];
    }
    (0..row.operands).map_while(|_| options.take_operand(row.options)).for_each(drop);
    if options.has(Role::Dry) {
        return Some(None);
    }
    call.option_files(&options);
    if row.isolated {
        call.analysis.bind_mount(call.process, &format!("/tmp/{}", text::FRESH), "/");
    }
    for bind in options.values(Role::Bind).flat_map(|binds| binds.split(',')) {
        if let [outside, inside, ..] = bind.split(':').collect::<Vec<_>>()[..] {
            call.analysis.bind_mount(call.process, outside, inside);
        }
    }
    let outer = if row.isolated {
        &Process { stdin: call.process.stdin.clone(), ..Process::starting_in("/") }
    } else {
        call.process
    };
    let (process, command) = prepare(outer, &options);
    Some(match options.value(Role::Code) {
        Some(code) => call.shell(&format!("{code} {}", command.join(" ")), &process),
        None if options.has(Role::Module) => {
            call.run(&[&["python".into(), "-m".into()], command].concat(), &process)
        }
        None if command == ["-"] => call.run(&["python".into()], &process),
        None if command.is_empty() && row.interactive && process.stdin.is_some() => {
            call.run(&["sh".into()], &process)
        }
        None if command.is_empty() => None,
        None if row.takes == Takes::Line || (row.takes == Takes::WordsOrLine && command.len() == 1) => {
            call.shell(&command.join(" "), &process)
        }
        None => call.run(command, &process),
    })
}

/// The process that the options and any leading `NAME=value` words ask for, and the command after those.
fn prepare<'a>(outer: &Process, options: &Options<'a>) -> (Process, &'a [String]) {
    let mut process =
        options.value(Role::Directory).map_or_else(|| outer.clone(), |path| outer.in_directory(path));
    let assignment = |word: &'a str| word.split_once('=').filter(|(name, _)| text::is_name(name));
    let assigned: Vec<_> = options.rest.iter().map_while(|word| assignment(word)).collect();
    let cleared =
        outer.variables.iter().map(|(name, _)| name).chain(["PATH"]).filter(|_| options.has(Role::Clear));
    options.values(Role::Unset).chain(cleared).for_each(|name| process.variables.unset(name));
    for (name, value) in options.values(Role::Set).filter_map(assignment).chain(assigned.iter().copied()) {
        process.variables.export(name, value);
    }
    (process, &options.rest[assigned.len()..])
}
