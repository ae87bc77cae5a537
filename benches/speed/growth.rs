//! How the cost grows with the input, up to the limits and past them.

use crate::common::{SITE, Sandbox, extremes, feed, payload};
use crate::measure::{self, CWD};

/// From a size to a policy file and a command.
type Build<'b> = &'b dyn Fn(usize) -> [String; 2];

/// Median milliseconds and megabytes for each policy file and command. They take turns, so all meet the same load.
fn costs<const N: usize>(sandbox: &Sandbox, calls: [[String; 2]; N], runs: usize) -> [[f64; 2]; N] {
    let inputs: [_; N] =
        std::array::from_fn(|at| sandbox.write(&format!("payload{at}"), payload(&calls[at][1], CWD)));
    let arguments = |at: usize| ["hook", "--policy", &calls[at][0]];
    let mut times = [const { Vec::new() }; N];
    for at in (0..N).cycle().take(N * runs) {
        times[at].push(measure::seconds(&mut sandbox.command(&arguments(at)), &inputs[at]));
    }
    std::array::from_fn(|at| {
        [
            measure::percentile(&mut times[at], 50) * 1e3,
            measure::megabytes(sandbox, &arguments(at), &inputs[at]),
        ]
    })
}

pub fn tenfold() {
    let sandbox = Sandbox::new();
    let numbered =
        |count: usize, text: &str| (0..count).map(|n| text.replace('#', &n.to_string())).collect::<String>();
    let lines = |count| numbered(count, "d=run_#; mkdir -p $d && cp a.txt $d/ | grep -v x\n");
    let rules =
        "[[rule]]\nid = 'a#'\nrun = ['tool# *']\n[[rule]]\nid = 'b#'\nregex = ['^other# .*--force']\n";
    let script = |name: &str, program: &str, text: String| format!("{program} {}", sandbox.write(name, text));
    let kinds: [(&str, Build<'_>); 4] = [
        ("command, lines", &|count| [SITE.to_owned(), lines(count)]),
        ("shell script, lines", &|count| {
            [SITE.to_owned(), script(&format!("{count}.sh"), "bash", lines(count))]
        }),
        ("Python script, lines", &|count| {
            [SITE.to_owned(), script(&format!("{count}.py"), "python3", numbered(count, "f# = open('f#')\n"))]
        }),
        ("policy, rules", &|count| {
            [sandbox.write(&format!("{count}.toml"), numbered(count / 2, rules)), "git status".to_owned()]
        }),
    ];
    println!(
        "| Input | 200: ms | MB | 2,000: ms | MB | Time ratio | Memory ratio |\n|---|---|---|---|---|---|---|"
    );
    for (name, build) in kinds {
        let [[time, memory], [ten_time, ten_memory]] = costs(&sandbox, [200, 2000].map(build), 41);
        println!(
            "| {name} | {time:.1} | {memory:.1} | {ten_time:.1} | {ten_memory:.1} | {:.1} | {:.1} |",
            ten_time / time,
            ten_memory / memory
        );
    }
}

pub fn extremes() {
    let sandbox = Sandbox::new();
    println!("| Input | Outcome | ms | MB |\n|---|---|---|---|");
    for (name, command) in extremes::generous().into_iter().chain(extremes::hostile()) {
        let answer = feed(&mut sandbox.command(&["hook", "--policy", SITE]), payload(&command, CWD));
        let rule = answer.stderr.split(['[', ']']).nth(1).unwrap_or(answer.verdict());
        let [[time, memory]] = costs(&sandbox, [[SITE.to_owned(), command]], 1);
        println!("| {name} | {rule} | {time:.0} | {memory:.0} |");
    }
}
