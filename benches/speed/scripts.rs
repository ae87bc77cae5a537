//! What the hook makes of real scripts, and what reading them costs. They are judged, and never run.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::common::{PROGRAM, SITE, Sandbox, feed, payload};
use crate::measure::{self, percentile};
use crate::startup::{empty_program, install};

/// A script's time is the best of this many, which leaves out what the machine's other work adds.
const RUNS: usize = 5;
const SHELLS: [&str; 7] = ["sh", "bash", "ksh", "zsh", "csh", "tcsh", "fish"];
const DIRECTIVES: [(&str, &str); 4] =
    [("#SBATCH", "sbatch"), ("#PBS", "qsub"), ("#$ -", "qsub"), ("#BSUB", "bsub <")];

struct Script {
    path: String,
    text: String,
    /// What starts it, such as `sbatch`.
    runner: &'static str,
}

/// Judges a copy of every script under the directory that `STANCHION_SCRIPTS` names.
pub fn under_a_directory() {
    let Ok(directory) = std::env::var("STANCHION_SCRIPTS") else {
        return println!("Set STANCHION_SCRIPTS to a directory of scripts.");
    };
    let sandbox = Sandbox::new();
    let copy = sandbox.path("scripts");
    assert!(Command::new("cp").args(["-R", &format!("{directory}/."), &copy]).status().unwrap().success());
    // Links are left out, so that nothing outside the copy is ever appended to.
    let files = walkdir::WalkDir::new(&copy).sort_by_file_name().into_iter().flatten();
    let scripts: Vec<_> =
        files.filter(|file| file.file_type().is_file()).filter_map(|file| Script::at(file.path())).collect();
    assert!(!scripts.is_empty(), "{directory} holds no script");
    print_times(&sandbox, &scripts);
    let stopped = scripts.iter().filter(|script| matches!(script.verdict(&sandbox), "deny" | "ask"));
    print_names("Stopped with no policy", &Vec::from_iter(stopped));
    let uncaught = scripts.iter().filter(|script| !script.has_appended_delete_caught(&sandbox));
    let (exiting, others): (Vec<_>, Vec<_>) = uncaught.partition(|script| script.has_exit_at_top_level());
    println!("\nAn appended delete of the home passes after an unindented exit: {}", exiting.len());
    print_names("It passes in other scripts", &others);
}

/// Five imports of the package whose directory `STANCHION_PACKAGE` names, from the top of its checkout.
pub fn importing_a_package() {
    let Ok(package) = std::env::var("STANCHION_PACKAGE") else {
        return println!("Set STANCHION_PACKAGE to the directory of a large Python package.");
    };
    let (sandbox, (checkout, name)) = (Sandbox::new(), package.rsplit_once('/').expect("an absolute path"));
    let call = payload(&format!("python3 -c 'import {name}'\n").repeat(5), checkout);
    let (empty, input) = (empty_program(&sandbox), sandbox.write("payload", &call));
    let hook = || sandbox.command(&["hook", "--policy", SITE]);
    let best =
        |command: &mut Command| (0..RUNS).map(|_| measure::seconds(command, &input)).fold(f64::MAX, f64::min);
    let (unit, own) = (best(&mut sandbox.anywhere(&empty)), best(&mut hook()));
    let verdict = feed(&mut hook(), call).verdict();
    println!(
        "The verdict is {verdict}, after {:.0} ms: {:.0} times the empty program.",
        own * 1e3,
        own / unit
    );
}

fn print_times(sandbox: &Sandbox, scripts: &[Script]) {
    let empty = install(sandbox, &empty_program(sandbox), "installed-empty");
    let hook = install(sandbox, PROGRAM, "installed");
    let mut best = vec![[f64::MAX; 2]; scripts.len()];
    for _ in 0..RUNS {
        for (script, [of_empty, of_hook]) in scripts.iter().zip(&mut best) {
            let input = sandbox.write("payload", script.payload());
            *of_empty = of_empty.min(measure::seconds(&mut sandbox.anywhere(&empty), &input));
            *of_hook = of_hook
                .min(measure::seconds(sandbox.anywhere(&hook).args(["hook", "--policy", SITE]), &input));
        }
    }
    let unit = percentile(&mut Vec::from_iter(best.iter().map(|[of_empty, _]| *of_empty)), 50);
    let mut ratios: Vec<_> =
        scripts.iter().zip(best).map(|(script, [_, own])| (script, own / unit)).collect();
    println!("Times as ratios to the empty program's {:.2} ms, with site.toml.\n", unit * 1e3);
    println!("| Scripts | Count | Median | 99th percentile | Slowest |\n|---|---|---|---|---|");
    for (name, is_python) in [("all", None), ("shell and job", Some(false)), ("Python", Some(true))] {
        let chosen = ratios.iter().filter(|(script, _)| is_python.is_none_or(|is| is == script.is_python()));
        let mut own: Vec<_> = chosen.map(|(_, ratio)| *ratio).collect();
        if !own.is_empty() {
            let [median, tail, slowest] = [50, 99, 100].map(|rank| percentile(&mut own, rank));
            println!("| {name} | {} | {median:.1} | {tail:.1} | {slowest:.1} |", own.len());
        }
    }
    ratios.sort_by(|(_, ours), (_, theirs)| theirs.total_cmp(ours));
    println!("\nThe slowest:");
    ratios.iter().take(10).for_each(|(script, ratio)| println!("- {ratio:.0}: {}", script.name()));
}

fn print_names(title: &str, scripts: &[&Script]) {
    println!("\n{title}: {}", scripts.len());
    scripts.iter().for_each(|script| println!("- {}", script.name()));
}

impl Script {
    fn at(path: &Path) -> Option<Self> {
        let text = fs::read_to_string(path).ok()?;
        let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
        let first_line = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
        let names = || first_line.split([' ', '/']).chain([extension]);
        let runner = if names().any(|name| name == "py" || name.starts_with("python")) {
            "python3"
        } else {
            let shell = names().find_map(|name| SHELLS.into_iter().find(|shell| *shell == name));
            let has = |prefix| text.lines().any(|line| line.starts_with(prefix));
            let submitter = DIRECTIVES.into_iter().find(|(prefix, _)| has(*prefix)).map(|(_, name)| name);
            // A page of documentation may quote a job script.
            submitter.filter(|_| shell.is_some() || (text.starts_with('#') && extension != "md")).or(shell)?
        };
        Some(Self { path: path.to_str()?.to_owned(), text, runner })
    }

    fn name(&self) -> &str {
        self.path.split_once("/scripts/").map_or(&self.path, |(_, name)| name)
    }

    fn is_python(&self) -> bool {
        self.runner == "python3"
    }

    fn payload(&self) -> String {
        let (directory, name) = self.path.rsplit_once('/').unwrap();
        payload(&format!("{} {}", self.runner, shlex::try_quote(name).unwrap()), directory)
    }

    fn verdict(&self, sandbox: &Sandbox) -> &'static str {
        feed(&mut sandbox.command(&["hook"]), self.payload()).verdict()
    }

    fn has_appended_delete_caught(&self, sandbox: &Sandbox) -> bool {
        let home = sandbox.path("home");
        let delete = match self.is_python() {
            true => format!("import shutil\nshutil.rmtree('{home}')"),
            false => format!("rm -rf {home}"),
        };
        fs::write(&self.path, format!("{}\n\n{delete}\n", self.text)).unwrap();
        let verdict = self.verdict(sandbox);
        fs::write(&self.path, &self.text).unwrap();
        verdict == "deny"
    }

    fn has_exit_at_top_level(&self) -> bool {
        let mut first_words = self.text.lines().filter_map(|line| line.split([' ', '(', ';']).next());
        first_words.any(|word| matches!(word, "exit" | "sys.exit" | "quit"))
    }
}
