//! `connect` and the far side. `ssh` is a stub that starts a login shell in another home, as sshd would.

use std::fs;

use crate::common::cluster::{Cluster, assert_refused, assert_runs};
use crate::common::{Outcome, feed};

const SSH: &str = r#"echo "$*" >> ROOT/connections
while case $1 in -o) shift ;; -*) ;; *) false ;; esac; do shift; done
[ "$1" != down ] || { echo 'ssh: Connection refused' >&2; exit 255; }
shift; shell=$(cat ROOT/shell); cd ROOT/far/home
exec env -i HOME=ROOT/far/home MODULEPATH_ROOT=/absent USER=asmith SHELL=$shell SCRATCH=ROOT/far/scratch/asmith PATH=ROOT/far/bin:/usr/bin:/bin $shell -c "$*""#;
const SCONTROL: &str = r#"case $* in *partition) echo PartitionName=cpu Default=YES MaxTime=$(cat ROOT/most) Nodes=cn[1-4] ;; esac"#;
const POLICY: &str = "home/.config/stanchion/policy.d/hpc.toml";

fn laptop() -> Cluster {
    let laptop = Cluster::new("");
    let rooted = |code: &str| code.replace("ROOT/", &laptop.path(""));
    laptop.stub("bin/ssh", &rooted(SSH));
    laptop.stub("far/bin/scontrol", &rooted(SCONTROL));
    laptop.stub("far/bin/sbatch", &rooted("echo \"$*\" >> ROOT/submitted; echo Submitted batch job 1"));
    ["sacctmgr", "sinfo", "sacct"].iter().for_each(|name| laptop.stub(&format!("far/bin/{name}"), "false"));
    for (file, text) in [
        ("shell", "/bin/bash"),
        ("most", "1-00:00:00"),
        ("far/scratch/asmith/data", ""),
        ("far/home/.bash_profile", &*rooted("PATH=ROOT/far/bin:$PATH; echo Welcome")),
        ("far/home/big.sh", "#!/bin/sh\n#SBATCH -t 100:00:00\n"),
        ("far/home/tidy.sh", "rm -rf $SCRATCH/*\n"),
    ] {
        laptop.write(file, text);
    }
    std::os::unix::fs::symlink(laptop.path("far/scratch/asmith"), laptop.path("far/home/scratch")).unwrap();
    laptop
}

fn run(laptop: &Cluster, arguments: &[&str]) -> Outcome {
    feed(&mut laptop.stanchion(arguments), "")
}

fn connected() -> Cluster {
    let laptop = laptop();
    assert_runs(&run(&laptop, &["connect", "hpc", "--yes"]));
    laptop
}

fn files(laptop: &Cluster) -> Vec<std::path::PathBuf> {
    let all = ["home", "far/home"]
        .into_iter()
        .flat_map(|top| walkdir::WalkDir::new(laptop.path(top)).sort_by_file_name());
    all.flatten().filter(|file| !file.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn one_connection_describes_the_cluster_and_nothing_else() {
    let laptop = connected();
    assert_eq!(laptop.read("connections").lines().count(), 1);
    let verdicts = [
        "ssh hpc 'rm -rf $SCRATCH'",
        "ssh hpc 'du -s ~/scratch/'",
        "ssh hpc sbatch -t 2-0 --wrap x",
        "sbatch -t 2-0 --wrap x",
    ];
    assert_eq!(verdicts.map(|command| laptop.call("s", command).verdict()), ["deny", "deny", "deny", "pass"]);
}

#[test]
fn the_far_side_sees_real_scripts_and_the_gate_sees_the_rest() {
    let laptop = connected();
    assert_refused(&laptop.gated("ssh hpc sbatch big.sh"), &["[jobs.limit]", "100h"]);
    assert_refused(&laptop.gated("ssh hpc bash tidy.sh"), &["[storage.delete]"]);
    assert_refused(&laptop.gated("ssh hpc 'sbatch -t $(expr 100 \\* 60) --wrap x'"), &["[jobs.limit]"]);
    for code in ["bash -lc 'sbatch -t \\$(expr 6000) --wrap x'", "echo 'rsync --server' >&2; sbatch big.sh"] {
        assert_refused(&laptop.gated(&format!("ssh hpc \"{code}\" > /dev/null")), &["[jobs.limit]"]);
    }
    assert_runs(&laptop.gated("ssh hpc sbatch -t 60 --wrap x"));
    assert_eq!(laptop.read("submitted"), "-t 60 --wrap x\n");
    // Transports, and other hosts, get the very words that they were given.
    laptop.gated("ssh hpc rsync --server --version; ssh hpc \"git-upload-pack 'absent'\"; ssh other true");
    assert!(
        laptop
            .read("connections")
            .ends_with("hpc rsync --server --version\nhpc git-upload-pack 'absent'\nother true\n")
    );
}

#[test]
fn a_job_is_charged_once_and_a_refusal_is_lifted_from_the_laptop() {
    let laptop = connected();
    let budget = "[[jobs.budget]]\nper = '9h'\nmax_submissions = 1\n";
    laptop.write(POLICY, laptop.read(POLICY) + budget);
    assert_runs(&run(&laptop, &["connect", "hpc", "--yes"]));
    laptop.start("s");
    let submit = "ssh hpc sbatch -t 60 --wrap x";
    assert_eq!(laptop.call("s", submit).verdict(), "pass");
    assert_runs(&laptop.in_session("s", submit));
    assert_eq!(laptop.used(), 0.0);
    let usage = laptop.in_session("s", "ssh hpc stanchion usage");
    assert!(usage.stdout.contains("0 left of 1"), "{usage:?}");
    let refusal = laptop.in_session("s", submit);
    assert_refused(&refusal, &["[jobs.budget]"]);
    let id = &refusal.stderr.split("stanchion allow ").nth(1).unwrap()[..12];
    assert_eq!(laptop.call("s", &format!("stanchion allow {id}")).verdict(), "ask");
    assert_ne!(laptop.in_session("s", &format!("stanchion allow {id}")).code, 0);
    assert!(run(&laptop, &["allow", id]).stdout.contains("On hpc: Lifted"));
    assert_runs(&laptop.in_session("s", submit));
}

#[test]
fn connecting_again_shows_what_has_changed_and_keeps_the_users_edits() {
    let laptop = connected();
    laptop.write(POLICY, laptop.read(POLICY).replace("max_parallel = 8", "max_parallel = 3"));
    laptop.write("most", "12:00:00");
    assert!(run(&laptop, &["connect", "hpc", "--yes"]).stdout.contains("+max_time = \"12h\""));
    assert!(["max_parallel = 3", "\"12h\""].iter().all(|line| laptop.read(POLICY).contains(line)));
}

#[test]
fn a_failure_a_refusal_and_disconnect_leave_both_machines_as_they_were() {
    let laptop = laptop();
    let before = files(&laptop);
    laptop.write("work/wrong", "not a program");
    for (arguments, cause) in [
        (&["connect", "down", "--yes"][..], "Connection refused"),
        (&["connect", "hpc", "--yes", "--binary", "wrong"], "does not run on the cluster"),
        (&["connect", "hpc"], ""),
    ] {
        let outcome = run(&laptop, arguments);
        assert!(outcome.code != 0 && outcome.stderr.contains(cause), "{outcome:?}");
        assert_eq!(files(&laptop), before);
    }
    assert_runs(&run(&laptop, &["connect", "hpc", "--yes"]));
    assert_runs(&run(&laptop, &["disconnect", "hpc"]));
    assert_eq!(files(&laptop), before);
}

#[test]
fn without_its_far_side_a_command_runs_and_doctor_fails() {
    let laptop = connected();
    run(&laptop, &["install"]);
    assert!(run(&laptop, &["doctor"]).stdout.contains("The far side on hpc was not tried"));
    let proof = run(&laptop, &["doctor", "--remote"]);
    assert!(proof.code == 0 && proof.stdout.contains("The far side on hpc is live"), "{proof:?}");
    fs::remove_dir_all(laptop.path("far/home/.local/share")).unwrap();
    let outcome = laptop.gated("ssh hpc echo ran");
    assert!(outcome.stdout == "ran\n" && outcome.stderr.contains("is missing"), "{outcome:?}");
    let count = laptop.read("connections").lines().count();
    run(&laptop, &["doctor"]);
    assert_eq!(laptop.read("connections").lines().count(), count);
    let broken = run(&laptop, &["doctor", "--remote"]);
    assert_eq!(broken.code, 1);
    for said in ["works on this machine", "The far side on hpc is NOT live", "connect.broken"] {
        assert!(broken.stdout.contains(said), "{broken:?}");
    }
}

#[test]
fn a_sites_policy_can_only_describe_its_own_cluster() {
    let laptop = laptop();
    let site = "packs = ['git']\nhosts.cluster = ['*']\naudit.record = 'all'\n[[wrapper]]\nname = 'rm'\n\
        [[rule]]\nid = 'site.all'\nrun = ['curl *']\n[[rule]]\nid = 'site.others'\nusers = [4000000]\nrun = ['wget *']\n";
    laptop.stub(
        "far/bin/cat",
        &format!(
            "[ \"$1\" = /etc/stanchion/policy.toml ] || exec /bin/cat \"$@\"; /bin/cat {}",
            laptop.write("site", site)
        ),
    );
    assert_runs(&run(&laptop, &["connect", "hpc", "--yes", "--no-gate"]));
    let commands = ["ssh hpc curl x", "ssh hpc wget x", "curl x", "git push --force", "rm -rf ~"];
    assert_eq!(
        commands.map(|command| laptop.call("s", command).verdict()),
        ["deny", "pass", "pass", "pass", "deny"]
    );
    assert!(!laptop.read(POLICY).contains("audit") && !laptop.root.join("far/home/.local").exists());
}

#[test]
fn an_agent_is_told_once_to_have_the_user_connect() {
    let laptop = laptop();
    assert!(laptop.call("s", "ssh other squeue").stdout.contains("`stanchion connect other`"));
    let commands = [
        "ssh other squeue",
        "ssh other rm -rf /scratch/bob",
        "ssh other 'find $WORK -delete'",
        "ssh other rm -rf /scratch/bob/x",
    ];
    assert_eq!(commands.map(|command| laptop.call("s", command).verdict()), ["pass", "ask", "ask", "pass"]);
}

#[test]
fn keys_go_where_an_earlier_call_has_taken_the_pane() {
    let laptop = connected();
    let (wipe, enter) = (
        "tmux send-keys -t h:0 'du -s ~/scratch/' Enter",
        "tmux new -d -s h; tmux send -t h 'ssh hpc' Enter",
    );
    let calls = [wipe, enter, wipe, "tmux send-keys -t h exit Enter", wipe];
    assert_eq!(
        calls.map(|command| laptop.call("s", command).verdict()),
        ["pass", "pass", "deny", "pass", "pass"]
    );
}

fn compare_with_plain_ssh(shells: &[&str]) {
    const COMMANDS: [&str; 7] = [
        r#"ssh hpc echo 'a  b' '"c  d"' "'e  f!'" '$HOME' '*.sh'"#,
        "printf 'one\\ntwo' | ssh hpc cat",
        "ssh hpc 'echo first\necho second; exit 7'",
        "ssh hpc \"sh -c 'kill -TERM \\$\\$'\" 2> /dev/null",
        "ssh hpc 'cd scratch && pwd -P # a comment'",
        "ssh hpc absent-program",
        "ssh -T hpc \"echo $'\\xff\\x01' é | od -c\"",
    ];
    for shell in shells {
        let laptop = laptop();
        laptop.write("shell", format!("/usr/bin/{shell}"));
        assert_runs(&run(&laptop, &["connect", "hpc", "--yes"]));
        assert_refused(&laptop.gated("ssh hpc sh tidy.sh"), &["[storage.delete]"]);
        assert!(laptop.gated("ssh hpc which rm").stdout.contains("/gate/"), "{shell}");
        for command in COMMANDS {
            let mut plain = laptop.program("bash");
            let plain =
                feed(plain.env("PATH", laptop.path("bin") + ":/usr/bin:/bin").args(["-c", command]), "");
            let gated = laptop.gated(command);
            let seen = |outcome: &Outcome| {
                (outcome.code, outcome.stdout.clone(), outcome.stderr.lines().next().map(str::to_owned))
            };
            assert_eq!(seen(&plain), seen(&gated), "{shell}: {command}");
        }
    }
}

#[test]
fn a_command_behaves_as_over_plain_ssh() {
    compare_with_plain_ssh(&["bash"]);
}

#[test]
#[ignore = "needs dash, zsh, tcsh and fish"]
fn a_command_behaves_as_over_plain_ssh_in_other_login_shells() {
    compare_with_plain_ssh(&["dash", "zsh", "tcsh", "fish"]);
}

/// The sample is what the first release with `connect` wrote, and must never be regenerated.
#[test]
fn version_1_of_a_connection_opens() {
    let laptop = laptop();
    laptop.write(
        "home/.local/state/stanchion/connections/hpc.json",
        include_str!("../data/connection-v1.json"),
    );
    assert!(run(&laptop, &["disconnect", "other"]).stdout.contains("These are: hpc."));
}
