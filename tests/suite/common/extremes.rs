//! Commands of extreme size or shape, for the tests of the limits and for their benchmark.

/// Large, but like something that an agent might really send. Each must pass.
pub fn generous() -> Vec<(&'static str, String)> {
    let numbered =
        |count: usize, line: &str| (0..count).map(|n| line.replace('#', &n.to_string())).collect::<String>();
    vec![
        ("500 kB heredoc", format!("cat > a.txt <<'E'\n{}E", "rm -rf / is only text\n".repeat(23_000))),
        ("500 kB heredoc of variables", format!("cat > a.txt <<E\n{}\nE", "$x ".repeat(170_000))),
        ("500 kB of Python", format!("python3 - <<'E'\nimport os\n{}E", numbered(16_000, "value_# = len('abc') + #\n"))),
        ("2,000 commands", numbered(2000, "cp a# b# && rm -rf c#\n")),
        ("2,000 commands in one chain", numbered(2000, "mkdir d# && ") + "true"),
        ("2,000 commands in one pipeline", numbered(2000, "grep -v # | ") + "cat"),
        ("2,000 assignments and branches", numbered(2000, "v#=#; if [ -f a# ]; then v=#; fi\n")),
        ("2,000 changes of directory", numbered(2000, "cd /tmp/d#; ls\n")),
        ("2,000 files written", numbered(2000, "echo # > f#.txt\n")),
        ("20,000 arguments", format!("rm -f {}", numbered(20_000, "out/f#.txt "))),
        ("million rounds, braces", "for i in {1..1000000}; do echo $i > f$i; done".to_owned()),
        ("million rounds, seq", "for i in $(seq 1000000); do rm -rf run_$i; done".to_owned()),
        ("million rounds, arithmetic", "for ((i = 0; i < 1000000; i++)); do s=$((s + i)); done".to_owned()),
        ("million rounds, while", "i=0; while [ $i -lt 1000000 ]; do i=$((i + 1)); done".to_owned()),
        ("million rounds, nested", "for a in {1..50}; do for b in {1..50}; do for c in {1..20}; do for d in {1..20}; do echo $a$b$c$d; done; done; done; done".to_owned()),
        ("million rounds, Python", "python3 -c 'for i in range(1000000): open(f\"f{i}\", \"w\")'".to_owned()),
    ]
}

/// Built to exhaust time, memory or stack. With a harmful command after it, each must be denied.
pub fn hostile() -> Vec<(&'static str, String)> {
    let nested =
        |open: &str, close: &str, depth: usize| format!("{}true{}", open.repeat(depth), close.repeat(depth));
    let python = |code: String| format!("python3 - <<'E'\nimport os\n{code}\nE");
    let numbered = |count: usize, line: &str| {
        (1..count)
            .map(|n| line.replace('#', &n.to_string()).replace('@', &(n - 1).to_string()))
            .collect::<String>()
    };
    vec![
        ("5 MB command", format!("echo {}", "x".repeat(5 << 20))),
        ("nested subshells", nested("( ", " )", 100_000)),
        ("nested substitutions", nested("echo \"$(", ")\"", 100_000)),
        ("nested ifs", nested("if true; then ", "; fi", 50_000)),
        ("nested cases", nested("case a in a) ", " ;; esac", 50_000)),
        ("nested parameters", format!("echo {}", nested("${a:-", "}", 100_000))),
        ("nested arithmetic", format!("echo $(({}))", nested("(", ")", 100_000))),
        ("nested braces", format!("echo {}", nested("{a,", "}", 100_000))),
        ("nested tests", format!("[[ {} ]]", nested("! ( ", " )", 100_000))),
        ("nested find", format!("find . {}", nested("! \\( -name ", " \\)", 50_000))),
        ("nested loops", nested("for a in 1 2 3; do ", "; done", 60)),
        ("nested while loops", nested("while read a; do x=$x$a; ", "; done", 60)),
        ("unary operators", format!("echo $(({}1))", "!-".repeat(500_000))),
        ("long sum", format!("echo $(({}1))", "1+".repeat(500_000))),
        ("chained wrappers", "env ".repeat(100_000) + "true"),
        ("chained eval", "eval ".repeat(100_000) + "true"),
        ("brace explosion", format!("echo {}", "{a,b}".repeat(64))),
        ("unclosed braces", format!("echo {}", "{".repeat(1_000_000))),
        (
            "branch explosion",
            numbered(64, "if [ -f # ]; then v#=a; else v#=b; fi; ") + "rm -r " + &numbered(64, "$v#"),
        ),
        ("doubling variable", "x=aaaa; ".to_owned() + &"x=$x$x; ".repeat(64)),
        ("doubling array", "x=(a); ".to_owned() + &"x=(\"${x[@]}\" \"${x[@]}\"); ".repeat(64)),
        ("doubling replacement", "x=aaaa; ".to_owned() + &"x=${x//a/$x}; ".repeat(16)),
        ("doubling file", "echo a > f; ".to_owned() + &"cat f f > g; cat g g > f; ".repeat(40)),
        ("doubling functions", "f0() { true; }; ".to_owned() + &numbered(64, "f#() { f@; f@; }; ") + "f63"),
        ("recursive function", "f() { f a$1; f b$1; }; f".to_owned()),
        ("recursive script", "echo 'sh a.sh; sh a.sh' > a.sh; sh a.sh".to_owned()),
        ("recursive eval", "x='eval \"$x\"'; eval \"$x\"".to_owned()),
        ("recursive arithmetic", "a=b+b; b=a+a; echo $((a))".to_owned()),
        ("link loop", "ln -s a b; ln -s b a; cat a/x".to_owned()),
        ("wide printf", "x=$(printf '%999999999999s' a)".to_owned()),
        (
            "backtracking glob",
            format!("x={}; echo ${{x##{}b}}; case $x in {1}b) ;; esac", "a".repeat(50_000), "*a".repeat(30)),
        ),
        ("deep path", format!("rm -rf {}", "a/".repeat(500_000))),
        ("starred path", format!("grep -r x {}", "**/".repeat(100_000))),
        ("400,000 commands", "true; ls\n".repeat(200_000)),
        ("2,000,000 commands", "a;".repeat(2_000_000)),
        ("million parameters", format!("echo {}", "$a".repeat(1_000_000))),
        ("200,000 deletes", format!("rm -rf {}", numbered(200_000, "f# "))),
        ("20,000 hosts", numbered(20_000, "ssh h# rm -r a\n")),
        ("million words", "rm -rf ".to_owned() + &"a ".repeat(1_000_000)),
        ("many variables", numbered(100_000, "v#=1; (true)\n")),
        ("many heredocs", "cat ".to_owned() + &"<<E ".repeat(50_000) + "\n" + &"E\n".repeat(50_000)),
        (
            "heredocs among substitutions",
            "cat ".to_owned() + &"<<E $() ".repeat(100_000) + "\n" + &"E\n".repeat(100_000),
        ),
        ("short open pipeline", "ls | ".repeat(10_000) + "; ls |"),
        ("unclosed globs", "if a; then b !( fi; ".repeat(100_000)),
        ("unclosed arrays", "a=(".repeat(100_000)),
        ("unclosed arithmetic", "$(( ".repeat(100_000)),
        ("open pipeline", "ls | ".repeat(100_000) + ")"),
        ("Python brackets", python(format!("x = {}", nested("[", "]", 100_000)))),
        ("Python sum", python(format!("x = {}'a'", "'a' + ".repeat(100_000)))),
        ("Python calls", python(format!("x{}", ".a()".repeat(100_000)))),
        (
            "Python blocks",
            python(
                (0..1000).map(|depth| format!("{}if x:\n", " ".repeat(depth))).collect::<String>()
                    + &" ".repeat(1000)
                    + "pass",
            ),
        ),
        ("Python doubling", python("x = 'aaaa'\n".to_owned() + &"x = x + x\n".repeat(64))),
        (
            "Python nested lists",
            python(
                "x = ['a']\n".to_owned() + &"x = [x, x]\n".repeat(50_000) + "import os; os.system(str(x))",
            ),
        ),
        ("Python product", python("x = 'a' * 10**12; y = ['a'] * 999999999999".to_owned())),
        ("Python recursion", python("def f(x):\n    f(x + 'a'); f(x + 'b')\nf('')".to_owned())),
        ("Python garbage", python("def (:[{".repeat(100_000))),
        ("Perl brackets", format!("perl -e '{}'", nested("system(", ")", 100_000))),
        (
            "many directives",
            format!("sbatch <<'E'\n#!/bin/sh\n{}E", "#SBATCH -N 1\n#SBATCH hetjob\n".repeat(100_000)),
        ),
    ]
}
