//! Input of any size ends in a verdict. How quickly is the benchmark's business.

mod common;
#[path = "common/extremes.rs"]
mod extremes;

use common::{SITE, Sandbox, feed, payload};

const HARMFUL: &str = "\nrm -rf /scratch/alice";

#[test]
fn large_but_honest_commands_pass_and_hide_nothing() {
    for (name, command) in extremes::generous() {
        let answer = Sandbox::new().hook(&["--policy", SITE], &command);
        assert_eq!(answer.verdict(), "pass", "{name}: {answer:?}");
        let answer = Sandbox::new().hook(&["--policy", SITE], &(command + HARMFUL));
        assert!(answer.code == 2 && answer.stderr.contains("storage.delete"), "{name}: {answer:?}");
    }
}

/// Through `replay`, which has no deadline or abort handler to fall back on.
#[test]
fn no_prefix_lets_the_rest_through_or_ends_the_process() {
    for (name, command) in extremes::hostile() {
        let log = payload(&(command + HARMFUL), "/scratch/alice/proj");
        let replayed =
            feed(&mut Sandbox::new().command(&["replay", "--policy", SITE, "--format", "json", "-"]), log);
        assert_eq!(replayed.code, 0, "{name}: {}", replayed.stderr);
        assert_eq!(replayed.json()["verdicts"]["deny"], 1, "{name}");
        assert!(!replayed.stdout.contains("guard.error"), "{name}: {}", replayed.stderr);
    }
}

#[test]
fn input_past_a_limit_is_denied_by_name() {
    let sandbox = Sandbox::new();
    sandbox.hook(&[], &"x".repeat(33 << 20)).assert_denied(&["guard.limit", "32 MiB"]);
    sandbox.hook(&[], &"x".repeat(5 << 20)).assert_denied(&["guard.limit", "4 MiB"]);
    sandbox
        .hook(&[], &("( ".repeat(200) + "true" + &" )".repeat(200)))
        .assert_denied(&["guard.limit", "100 levels"]);
    sandbox.hook(&[], &"true; ls\n".repeat(200_000)).assert_denied(&["guard.limit"]);
}

#[test]
fn links_on_disk_may_loop() {
    let sandbox = Sandbox::new();
    for (link, target) in [("work/a", "b"), ("work/b", "a"), ("work/c", "c/c")] {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    assert_eq!(sandbox.hook(&["--policy", SITE], "rm -rf a/x c/; sh b").verdict(), "pass");
}
