//! What the far side, the watcher and a survey cost.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::Sandbox;
use crate::measure::{self, percentile};

const COMMANDS: usize = 300;
const PROCESSES: usize = 5000;
const WATCHED: Duration = Duration::from_secs(30);
const ENTRIES: usize = 1_000_000;

/// ssh starts the sshd that `SSHD_BIN` names as its own proxy, so nothing listens on any port.
pub fn over_a_shared_connection() {
    let (sandbox, sshd) = (Sandbox::new(), std::env::var("SSHD_BIN").unwrap_or("/usr/sbin/sshd".to_owned()));
    let [key, far, socket] = ["key", "far", "socket"].map(|name| sandbox.path(name));
    assert!(
        sandbox
            .program("ssh-keygen")
            .args(["-q", "-t", "ed25519", "-N", "", "-f", &key])
            .status()
            .unwrap()
            .success()
    );
    sandbox.write("far/.bash_profile", format!("PATH={}:$PATH", sandbox.path("no-slurm")));
    let server = format!("HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nSetEnv HOME={far}\n");
    let client = format!(
        "ProxyCommand {sshd} -i -f {}\nIdentityFile {key}\nUserKnownHostsFile /dev/null\nStrictHostKeyChecking no\n\
         ControlMaster auto\nControlPath {socket}\nControlPersist 5\n",
        sandbox.write("sshd.conf", server)
    );
    let file = sandbox.write("ssh.conf", client);
    crate::common::write_program(
        &sandbox.root.join("bin/ssh"),
        &format!("#!/bin/sh\nexec /usr/bin/ssh -F {file} \"$@\""),
    );
    let mut connect = sandbox.command(&["connect", "hpc", "--yes"]);
    measure::seconds(connect.env("PATH", sandbox.path("bin")), "/dev/null");
    let gated = sandbox.run(&["gate", "--print-path"]).stdout;
    let send = |path: &str| {
        let mut ssh = sandbox.anywhere("ssh");
        measure::seconds(ssh.env("PATH", path).args(["-F", &file, "hpc", "ls"]), "/dev/null") * 1e3
    };
    let mut samples: (Vec<_>, Vec<_>) = (0..COMMANDS).map(|_| (send("/usr/bin"), send(&gated))).unzip();
    assert!(sandbox.root.join("far/.local/state/stanchion/gate").exists(), "no command reached the far side");
    let (plain, gated) = (percentile(&mut samples.0, 50), percentile(&mut samples.1, 50));
    println!(
        "`ssh hpc ls` takes {plain:.1} ms, and {gated:.1} ms with the far side: {:.0}% more.",
        (gated / plain - 1.0) * 100.0
    );
}

pub fn among_many_processes() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.config/stanchion/policy.toml", "hosts.login = ['*']\nlogin.max_cpu_time = '1s'\n");
    let mut others =
        Vec::from_iter((0..PROCESSES).map(|_| Command::new("sleep").arg("300").spawn().unwrap()));
    others.push(sandbox.command(&["gate", "--", "sleep", "300"]).spawn().unwrap());
    // Its first look reads each process once.
    std::thread::sleep(Duration::from_secs(5));
    let record = glob::glob(&sandbox.path("home/.local/state/stanchion/watch/*/*-watcher.json"))
        .unwrap()
        .next()
        .unwrap();
    let record: serde_json::Value = serde_json::from_slice(&fs::read(record.unwrap()).unwrap()).unwrap();
    let number = |file: &str, after: &str| -> f64 {
        let text = fs::read_to_string(format!("/proc/{}/{file}", record["content"]["pid"])).unwrap();
        text.split_once(after).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    let before = number("schedstat", "");
    std::thread::sleep(WATCHED);
    let share = (number("schedstat", "") - before) / WATCHED.as_nanos() as f64;
    let start = Instant::now();
    sandbox
        .command(&["gate", "--", "bash", "-c", "while [ $SECONDS -lt 60 ]; do :; done"])
        .stdout(Stdio::null())
        .status()
        .unwrap();
    println!(
        "Among {PROCESSES} processes it takes {:.2}% of a core and {:.1} MB, and ends a process {:.1} s after its bound.",
        share * 100.0,
        number("status", "VmHWM:") * 1024.0 / 1e6,
        start.elapsed().as_secs_f64() - 1.0
    );
    others.iter_mut().for_each(|process| drop(process.kill().and_then(|()| process.wait())));
}

/// Each entry matches, so that all must be remembered.
pub fn of_a_million_entries() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "home/.config/stanchion/policy.toml",
        format!("[[storage]]\nroot = '{}'\nsurvey_rate = 100000000\n", sandbox.path("work")),
    );
    for count in 0..ENTRIES {
        sandbox.write(&format!("work/run-{}/{}/step-{count}.ckpt", count / 10_000, count / 100), "");
    }
    let megabytes =
        measure::megabytes(&sandbox, &["survey", ".", "--name", "*", "--for", "1h", "--json"], "/dev/null");
    println!("A survey that finds {ENTRIES} files takes {megabytes:.0} MB.");
}
