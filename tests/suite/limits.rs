//! Input of any size ends in a verdict. How quickly is the benchmark's business.

use crate::common::{SITE, Sandbox, extremes, feed, payload};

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

/// A parser that is quadratic in them meets the deadline, and the delete is denied for the wrong reason.
#[test]
fn python_may_have_any_number_of_comments_in_a_row() {
    let sandbox = Sandbox::new();
    let comments = "    # it's only a note\n".repeat(20_000);
    let code = format!(
        "import shutil\nif True:\n    d = [\n{comments}'/scratch/alice']\n{comments}shutil.rmtree(d[0])\n"
    );
    sandbox.write("work/a.py", code);
    sandbox.hook(&["--policy", SITE], "python3 a.py").assert_denied(&["storage.delete"]);
}

#[test]
fn a_deep_nest_of_python_loops_over_several_lists_hides_nothing() {
    let sandbox = Sandbox::new();
    let mut code =
        "import os, shutil\nlists = {'a': ['p', 'q'], 'b': ['r'], 'c': ['s', 't', 'u']}\n".to_owned();
    for depth in 0..14 {
        code += &format!("{}for v{depth} in lists[os.environ['V{depth}']]:\n", " ".repeat(depth));
    }
    code += &format!("{}os.system(f'echo {{v0}} {{v13}}')\n", " ".repeat(14));
    sandbox.write("work/a.py", &code);
    assert_eq!(sandbox.hook(&["--policy", SITE], "python3 a.py").verdict(), "pass");
    sandbox.write("work/a.py", code + "shutil.rmtree('/scratch/alice')\n");
    sandbox.hook(&["--policy", SITE], "python3 a.py").assert_denied(&["storage.delete"]);
}

#[test]
fn a_long_python_function_is_read_when_it_is_called() {
    let sandbox = Sandbox::new();
    let filler = "    note = '''\nnot the end\n'''\n".repeat(50);
    sandbox.write("work/lib.py", format!("import shutil\ndef wipe(d):\n{filler}    shutil.rmtree(d)\n"));
    assert_eq!(sandbox.hook(&["--policy", SITE], "python3 -c 'import lib'").verdict(), "pass");
    let called = r#"python3 -c 'import lib; lib.wipe("/scratch/alice")'"#;
    sandbox.hook(&["--policy", SITE], called).assert_denied(&["storage.delete"]);
}

#[test]
fn after_heavy_python_the_shortest_of_many_commands_is_still_judged() {
    let sandbox = Sandbox::new();
    let mut code = "import os, subprocess\n".to_owned() + &"x = str(1) + 'a'\n".repeat(3000);
    code += "command = ['rm', '-r', '/scratch/alice']\n";
    for length in 3..12 {
        code += &format!("if os.path.exists('f{length}'): command = ['ls'] + ['x'] * {length}\n");
    }
    sandbox.write("work/a.py", code + "subprocess.run(command)\n");
    sandbox.hook(&["--policy", SITE], "python3 a.py").assert_denied(&["storage.delete"]);
}
