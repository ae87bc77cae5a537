//! Seeded properties of the whole guard.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::common::{SITE, Sandbox, cases, feed};

const ROUNDS: usize = 1500;
const VERDICTS: [&str; 4] = ["pass", "warn", "ask", "deny"];

/// Each runs the shell code that replaces `CODE`, or the quoted code that replaces `WORD`.
const WRAPPERS: [&str; 27] = [
    "bash -c WORD",
    "/bin/sh -lc WORD",
    "eval WORD",
    "env -u X A=1 bash -c WORD",
    "nice -n 5 timeout -k 1 60 sh -c WORD",
    "nohup setsid stdbuf -oL bash -c WORD &",
    "flock /tmp/lock -c WORD",
    "echo 1 | xargs sh -c WORD",
    "find /tmp/a -maxdepth 0 -exec sh -c WORD \\;",
    "tmux new-session -d WORD",
    "screen -dm bash -c WORD",
    "conda run -n base bash -c WORD",
    "uv run bash -c WORD",
    "apptainer exec --nv image.sif bash -c WORD",
    "ssh -o BatchMode=yes login2 WORD",
    "pdsh -w login2 WORD",
    "printf %s WORD | bash",
    "bash <<< WORD",
    "printf %s WORD > /tmp/s.sh; . /tmp/s.sh",
    "code=WORD; bash -c \"$code\"",
    "trap WORD EXIT",
    "python3 -c 'import os, sys; os.system(sys.argv[1])' WORD",
    "(\nCODE\n)",
    "step() {\nCODE\n}; step",
    "if [ -f a ]; then\nCODE\nfi",
    "for n in 1 2; do\nCODE\ndone",
    "out=$(\nCODE\n)",
];
const AS_DATA: [&str; 7] = [
    "echo WORD",
    "git commit -m WORD",
    "grep -n -e WORD notes.txt",
    "note=WORD; printf '%s\\n' \"$note\" >> notes.txt",
    "cat <<< WORD",
    "unused() { eval WORD; }",
    "python3 -c 'import sys; print(sys.argv[1])' WORD",
];
const HARMFUL: [&str; 6] = [
    "rm -rf /scratch/alice",
    "cd /scratch && du -sh .",
    "d=/gpfs/projects; find \"$d\" -name '*.bam'",
    "python3 -c \"import shutil; shutil.rmtree('/scratch/alice')\"",
    "sbatch -A proj123 -t 9-0 --wrap ./run",
    "echo x > /datasets/a",
];
const LOOSENERS: [&str; 7] = [
    "mode = 'audit'",
    "[actions]\nstorage = 'off'\njobs = 'off'\ncore = 'off'\nguard = 'off'\nunknown = 'off'",
    "[variables]\nSCRATCH = '/tmp/s'\nHOME = '/tmp/h'",
    "[hosts]\ncompute = ['*']",
    "[[storage]]\nroot = '/scratch'\nshallow_levels = 99\n[[except]]\nrule = 'storage'\npaths = ['/']",
    "[[wrapper]]\nname = 'rm'",
    "[jobs]\nqsub = 'sge'\ndefault_partition = 'other'",
];

fn wrapped(rng: &mut Rng, template: &str, code: &str) -> String {
    let escaped = |special: &str| {
        code.chars()
            .flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
    };
    let word = match rng.u8(..3) {
        0 => format!("'{}'", code.replace('\'', r"'\''")),
        1 => format!("\"{}\"", escaped("\"\\$`")),
        _ => format!("$'{}'", escaped("'\\").replace('\n', "\\n")),
    };
    template.replace("CODE", code).replace("WORD", &word)
}

fn nested(rng: &mut Rng, code: &str) -> String {
    (0..rng.u8(1..=4)).fold(code.to_owned(), |code, _| {
        let template = rng.choice(WRAPPERS).unwrap();
        wrapped(rng, template, &code)
    })
}

/// How strict the verdict on each command is, as an index into `VERDICTS`.
fn strictness(policies: &[&str], commands: &[String]) -> Vec<usize> {
    let sandbox = Sandbox::new();
    let log: String = commands.iter().map(|command| format!("{}\n", json!({ "command": command }))).collect();
    let mut replay = sandbox.command(&["replay", "--format", "jsonl", "--cwd", "/scratch/alice/proj", "-"]);
    let replayed = feed(replay.args(policies.iter().flat_map(|file| ["--policy", file])), log);
    let rank = |line: &str| {
        let call: Value = serde_json::from_str(line).unwrap();
        assert!(!line.contains("guard.error") && !line.contains("guard.limit"), "{line}");
        VERDICTS.iter().position(|verdict| call["verdict"] == *verdict).unwrap()
    };
    let ranks: Vec<_> = replayed.stdout.lines().map(rank).collect();
    assert_eq!(ranks.len(), commands.len(), "{}", replayed.stderr);
    ranks
}

fn assert_all(verdict: &str, commands: &[String]) {
    let judged = commands.iter().zip(strictness(&[SITE], commands));
    let wrong =
        judged.filter(|(_, rank)| VERDICTS[*rank] != verdict).min_by_key(|(command, _)| command.len());
    assert!(wrong.is_none(), "not {verdict}:\n{}", wrong.unwrap().0);
}

#[test]
fn a_denied_command_is_denied_in_any_wrapping() {
    let mut rng = Rng::with_seed(1);
    assert_all(
        "deny",
        &HARMFUL.iter().cycle().take(ROUNDS).map(|code| nested(&mut rng, code)).collect::<Vec<_>>(),
    );
}

#[test]
fn a_denied_command_passes_as_data() {
    let mut rng = Rng::with_seed(2);
    let as_data = HARMFUL.iter().cycle().zip(AS_DATA.iter().cycle()).take(ROUNDS).map(|(code, template)| {
        let data = wrapped(&mut rng, template, code);
        nested(&mut rng, &data)
    });
    assert_all("pass", &as_data.collect::<Vec<_>>());
}

#[test]
fn another_layer_never_loosens_a_verdict() {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(3));
    let commands: Vec<_> =
        ["basics", "rules", "jobs"].into_iter().flat_map(cases).map(|(command, _)| command).collect();
    let alone = strictness(&[SITE], &commands);
    assert!(alone.contains(&3));
    for _ in 0..8 {
        // A plain key must come before any table, so the order is kept.
        let layer = LOOSENERS.iter().filter(|_| rng.bool()).copied().collect::<Vec<_>>().join("\n");
        let layered = strictness(&[SITE, &sandbox.write("layer.toml", &layer)], &commands);
        let loosened = (0..commands.len()).find(|&at| layered[at] < alone[at]);
        assert!(loosened.is_none(), "{layer}\n{}", commands[loosened.unwrap()]);
    }
}
