//! No message, log or report repeats a credential, or steers the terminal that shows it.

use serde_json::json;

use crate::common::cluster::{Cluster, assert_refused};
use crate::common::{SITE, Sandbox, feed};

const STATE: &str = "home/.local/state/stanchion";
/// A run of this many characters out of a secret is a leak.
const TELLING: usize = 8;

const NAMES: [&str; 6] =
    ["DB_PASSWORD", "MY_TOKEN", "api_key", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "clientSecret"];
/// What comes before a secret's letters and digits, and what stands in their middle.
const PUNCTUATION: [&str; 22] = [
    "", "", "", "(", ")", "@", "!", "#", "%", "&", "*", "-", "--", "=", ":", ";", "<", "{", ",", "?", " ",
    "$",
];
/// `NAME` is a secret's name. `WORD` is the secret as a shell word, and `TEXT` is the secret itself.
const PLACES: [&str; 30] = [
    "NAME=WORD sudo tool",
    "NAME=WORD; sudo tool \"$NAME\"",
    "export NAME=WORD\nsudo tool -p\"${NAME}\"",
    "declare -x NAME=WORD; other=$NAME; sudo tool \"$other\"",
    "f() { local NAME=WORD; sudo tool \"$NAME\"; }; f",
    "NAME=WORD; sudo tool \"${NAME:3}\"",
    "NAME=WORD; touch \"/datasets/$NAME\"",
    "NAME=WORD; cd \"/scratch/alice/$NAME\"; rm -rf ../*",
    "NAME=WORD; sbatch -t 10 -A \"$NAME\" --wrap true",
    "NAME=WORD; while true; do squeue -n \"$NAME\"; done",
    "NAME=(WORD); sudo tool \"${NAME[0]}\"",
    "NAME+=WORD; sudo tool",
    ": \"${NAME:=TEXT}\"; sudo tool \"$NAME\"",
    "read -r NAME <<< WORD; sudo tool \"$NAME\"",
    "printf -v NAME %s WORD; sudo tool \"$NAME\"",
    "for NAME in WORD; do sudo tool \"$NAME\"; done",
    "env NAME=WORD nice sudo tool",
    "sudo env 'NAME=TEXT' tool",
    "sudo docker run -e NAME=WORD image",
    "sbatch --export=ALL,NAME=WORD --wrap true",
    "sudo tool --password WORD",
    "sudo tool --api-key=WORD --out x",
    "sudo curl -H 'Authorization: Bearer TEXT' example.org",
    "sudo tool '{\"NAME\": \"TEXT\"}'",
    "sudo tee settings.yaml <<'END'\nNAME: \"TEXT\"\nEND",
    "cat > run.sh <<'END'\nNAME=WORD\nsudo tool \"$NAME\"\nEND\nbash run.sh",
    "python3 - <<'END'\nimport subprocess\nNAME = 'TEXT'\nsubprocess.run(['sudo', 'tool', NAME])\nEND",
    "python3 - <<'END'\nimport os\nos.environ['NAME'] = \"\"\"TEXT\"\"\"\nos.system('sudo tool')\nEND",
    "python3 - <<'END'\nimport os\nconnect(NAME=r'TEXT')\nos.system('sudo tool')\nEND",
    "NAME=WORD; sudo tool \"$NAME\" ; fi",
];

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn escaped(text: &str, needs_it: impl Fn(char) -> bool) -> String {
    text.chars().flat_map(|c| needs_it(c).then_some('\\').into_iter().chain([c])).collect()
}

fn double_quoted(text: &str) -> String {
    format!("\"{}\"", escaped(text, |c| "\\\"$`".contains(c)))
}

/// A command that some rule stops, and the two halves of the secret in it.
fn planted(random: &mut fastrand::Rng, place: &str) -> (String, [String; 2]) {
    let halves = [(); 2].map(|()| (0..12).map(|_| random.alphanumeric()).collect::<String>());
    let fits = |mark: &&str| match *mark {
        " " => !place.contains("Bearer"),
        "$" => !place.contains(":="),
        _ => true,
    };
    let marks: Vec<_> = PUNCTUATION.into_iter().filter(fits).collect();
    let [first, second] = halves.each_ref().map(|half| format!("{}{half}", random.choice(&marks).unwrap()));
    let secret = format!("{first}{second}");
    let word = match random.u8(..5) {
        0 => single_quoted(&secret),
        1 => double_quoted(&secret),
        2 => format!("${}", single_quoted(&secret)),
        3 => single_quoted(&first) + &double_quoted(&second),
        _ => escaped(&secret, |c| !c.is_alphanumeric()),
    };
    // Messages and reports cut a long line, and the cut may fall within the secret.
    let padding = "x".repeat(random.choice([0, 40, 70, 150, 950]).unwrap() + random.usize(1..40));
    let command = place
        .replace("sudo tool", &format!("sudo tool {padding}"))
        .replace("WORD", &word)
        .replace("TEXT", &secret)
        .replace("NAME", random.choice(NAMES).unwrap());
    let command = match random.u8(..8) {
        0 => format!("bash -c {}", single_quoted(&command)),
        1 => format!("ssh login1 {}", double_quoted(&command)),
        2 => format!("timeout 60 ssh login1 bash <<'OUTER'\n{command}\nOUTER"),
        3 => format!("echo {padding}; {command}"),
        _ => command,
    };
    (command, halves)
}

/// The first line of `output` that gives a part of `secret` away.
fn leak<'o>(output: &'o str, secret: &str) -> Option<&'o str> {
    let runs = || (TELLING..=secret.len()).map(|end| &secret[end - TELLING..end]);
    runs().find(|run| output.contains(run)).and_then(|run| output.lines().find(|line| line.contains(run)))
}

fn stored_log(sandbox: &Sandbox) -> String {
    let files = glob::glob(&sandbox.path(&format!("{STATE}/*.*"))).unwrap();
    files.map(|file| std::fs::read_to_string(file.unwrap()).unwrap()).collect()
}

/// Shows each command to every part of the program, and requires that none repeat the secrets beside it.
#[track_caller]
fn assert_kept<S: AsRef<[String]>>(cases: &[(String, S)]) {
    let (sandbox, mut outputs) = (Sandbox::new(), Vec::new());
    for (command, _) in cases {
        let answer = sandbox.hook(&["--policy", SITE], command);
        assert_ne!(answer.verdict(), "pass", "{command}");
        outputs.push(("the hook", answer.stdout + &answer.stderr));
        for format in [&[][..], &["--json"]] {
            let explained = sandbox.run(&[&["explain", "--policy", SITE, command], format].concat());
            outputs.push(("explain", explained.stdout + &explained.stderr));
        }
    }
    outputs.push(("the audit log", stored_log(&sandbox)));
    assert_eq!(stored_log(&sandbox).lines().count(), cases.len());
    let others = glob::glob(&sandbox.path(&format!("{STATE}/*/**/*.*")))
        .unwrap()
        .map(|file| std::fs::read(file.unwrap()).unwrap());
    outputs
        .extend(others.map(|bytes| ("the ledger or a grant", String::from_utf8_lossy(&bytes).into_owned())));
    outputs.push(("log", sandbox.run(&["log", "-n", "100000"]).stdout));
    outputs.push(("log", sandbox.run(&["log", "-n", "100000", "--json"]).stdout));
    let lines: String =
        cases.iter().map(|(command, _)| format!("{}\n", json!({ "command": command }))).collect();
    let history = sandbox.write("commands.jsonl", lines);
    for format in ["text", "json", "jsonl", "html"] {
        let report =
            sandbox.run(&["replay", "--policy", SITE, "--examples=200", "--format", format, &history]);
        assert_eq!(report.code, 0, "{report:?}");
        outputs.push(("replay", report.stdout + &report.stderr));
    }
    let leaks = cases.iter().filter_map(|(command, secrets)| {
        let mut pairs =
            outputs.iter().flat_map(|output| secrets.as_ref().iter().map(move |one| (output, one)));
        pairs.find_map(|((part, output), secret)| {
            Some(format!("{command}\n  reaches {part}: {}\n", leak(output, secret)?))
        })
    });
    let leaks: Vec<_> = leaks.collect();
    assert!(leaks.is_empty(), "{} leaks:\n{}", leaks.len(), leaks.join("\n"));
}

/// `STANCHION_SEED` tries other commands.
#[test]
fn a_secret_planted_under_a_secrets_name_is_never_repeated() {
    let seed = std::env::var("STANCHION_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let places = PLACES.iter().cycle().take(PLACES.len() * 8);
    assert_kept(&places.map(|place| planted(&mut random, place)).collect::<Vec<_>>());
}

fn case(command: &str, secrets: &[&str]) -> (String, Vec<String>) {
    (command.to_owned(), secrets.iter().map(|&secret| secret.to_owned()).collect())
}

#[test]
fn a_secret_is_masked_behind_a_variable() {
    assert_kept(&[case("DB_PASSWORD=correcthorse; sudo tool $DB_PASSWORD", &["correcthorse"])]);
    let answer = Sandbox::new().hook(&["--policy", SITE], "DB_PASSWORD=x; sudo tool $DB_PASSWORD xz max");
    answer.assert_denied(&["`sudo tool *** xz max`"]);
    assert_kept(&[case("DB_PASSWORD=correcthorse; sudo tool ${DB_PASSWORD^^}", &["CORRECTHORSE"])]);
}

#[test]
fn a_secret_may_start_with_punctuation() {
    assert_kept(&[case("MY_TOKEN='(a@correcthorse' sudo tool", &["correcthorse"])]);
    let answer = Sandbox::new().hook(&["--policy", SITE], "sudo tool --password='correct(ab' x");
    answer.assert_denied(&["`sudo tool --password=*** x`"]);
}

#[test]
fn a_private_key_is_masked_however_it_is_laid_out() {
    let body = [
        "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ",
        "QyNTUxOQAAACDk3m1x8Yw0Zr5T+u2/Hq7LpVc9NfJd",
        "Zm9vYmFyYg==",
    ];
    let lines = [&["-----BEGIN OPENSSH PRIVATE KEY-----"], &body[..], &["-----END OPENSSH PRIVATE KEY-----"]]
        .concat();
    let commands = [
        format!("sudo tee key <<END\n    {}\nEND", lines.join("\n    ")),
        format!("sudo tee key <<-END\n\t{}\n\tEND", lines.join("\r\n\t")),
        format!("sudo printf -- '{}'", lines.join("\\n")),
    ];
    assert_kept(&commands.map(|command| case(&command, &body)));
}

#[test]
fn every_field_of_a_tools_input_is_masked() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.config/stanchion/policy.toml", "[audit]\nrecord = 'all'");
    let secret = "API_TOKEN='(correcthorse'";
    let calls = [
        ("Write", json!({ "file_path": "/tmp/correcthorse", "content": secret })),
        (
            "MultiEdit",
            json!({ "file_path": "a", "edits": [{ "old_string": "correcthorse", "new_string": secret }] }),
        ),
        ("Grep", json!({ "pattern": secret, "glob": "*correcthorse*" })),
    ];
    for (tool, input) in &calls {
        feed(&mut sandbox.command(&["hook"]), json!({ "tool_name": tool, "tool_input": input }).to_string());
    }
    let log = stored_log(&sandbox);
    assert_eq!((log.lines().count(), leak(&log, "correcthorse")), (calls.len(), None));
}

#[test]
fn json_holds_nothing_that_steers_a_terminal() {
    const STEERING: [char; 5] = ['\u{7f}', '\u{9b}', '\u{85}', '\u{202e}', '\u{2066}'];
    let sandbox = Sandbox::new();
    let word = String::from_iter(STEERING);
    let command = format!("sudo tool '{word}'");
    sandbox.hook(&["--policy", SITE], &command).assert_denied(&[]);
    let history =
        sandbox.write("commands.jsonl", json!({ "command": command, "cwd": format!("/{word}") }).to_string());
    let logged = sandbox.run(&["log", "--json"]);
    assert_eq!(logged.json()["input"]["command"], command);
    let outputs = [
        logged.stdout,
        stored_log(&sandbox),
        sandbox.run(&["explain", "--json", &command]).stdout,
        sandbox.run(&["replay", "--policy", SITE, "--format", "json", &history]).stdout,
        sandbox.run(&["replay", "--policy", SITE, "--format", "jsonl", &history]).stdout,
        sandbox.hook(&["--policy", SITE], &format!("git push '{word}'")).stdout,
    ];
    for output in outputs {
        assert!(output.starts_with('{') && !output.contains(STEERING), "{output:?}");
    }
}

#[test]
fn a_switch_or_a_variable_is_no_secret() {
    let sandbox = Sandbox::new();
    sandbox
        .hook(&["--policy", SITE], "USE_TOKEN=true; sudo tool --cache true")
        .assert_denied(&["--cache true"]);
    let command = "sudo git clone https://alice:$GIT_TOKEN@example.org/r";
    sandbox.hook(&["--policy", SITE], command).assert_denied(&[]);
    assert!(stored_log(&sandbox).contains(&format!("\"command\":\"{command}\"")));
}

/// `@@` is a password that a person has made up, so only its place gives it away.
#[test]
fn a_programs_credential_is_masked_though_it_has_no_name() {
    let commands = [
        "wandb login @@",
        "mysql -u me -p@@ db",
        "p=@@; docker login -u me -p $p example.org",
        "echo @@ | ssh login1 kinit alice",
        "echo @@ | tool --password-stdin",
        "curl -su me:@@ example.org",
        "git config --global github.token @@",
        "echo 'machine example.org login me password @@' >> ~/.netrc",
        "echo @@ > ~/.cache/huggingface/token",
        "DBPASS=@@ tool",
        "python3 -c 'import subprocess; subprocess.run([\"zip\", \"-P\", \"@@\", \"a.zip\"])'",
    ];
    let secret = "correcthorse";
    assert_kept(&commands.map(|command| case(&(command.replace("@@", secret) + "; sudo ls"), &[secret])));
}

#[test]
fn a_random_word_is_masked_wherever_a_line_is_cut() {
    let secrets = ["Zq9xK2mWp7Lv4bRt8Yc3", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"];
    let paddings = [1, 70, 75, 80, 100, 105, 180];
    let planted = |secret| {
        paddings.map(|length| case(&format!("sudo tool {} {secret}", "x".repeat(length)), &[secret]))
    };
    assert_kept(&secrets.map(planted).concat());
}

#[test]
fn what_a_finding_is_about_stays_readable() {
    let (sandbox, id) = (Sandbox::new(), "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b");
    for step in [
        format!("rm -rf {id}"),
        format!("sudo git reset --hard {id}"),
        format!("sbatch -t 9-0 -J {id} --wrap true"),
    ] {
        let command = format!("cd /datasets; {step}");
        sandbox.hook(&["--policy", SITE], &command).assert_denied(&[&step]);
        assert_eq!(sandbox.run(&["log", "-n1", "--json"]).json()["input"]["command"], command);
        assert!(!sandbox.run(&["explain", "--policy", SITE, "--json", &command]).stdout.contains("***"));
    }
}

#[test]
fn a_secret_that_the_shell_has_expanded_is_masked_at_the_gate() {
    let cluster = Cluster::new("[[jobs.limit]]\nmax_time = '1h'");
    let refused = cluster
        .gated("export MY_API_KEY=correcthorse; sbatch -t 600 -J $MY_API_KEY --wrap \"tool $MY_API_KEY\"");
    assert_refused(&refused, &["sbatch -t 600 -J *** --wrap"]);
    let files = glob::glob(&cluster.path(&format!("{STATE}/**/*.json*"))).unwrap();
    let stored: String = files.map(|file| std::fs::read_to_string(file.unwrap()).unwrap()).collect();
    assert!(stored.contains("'tool ***'"), "{stored}");
    assert_eq!(leak(&(stored + &refused.stderr), "correcthorse"), None);
}

#[test]
fn a_record_keeps_a_files_text_only_where_a_finding_needs_it() {
    let sandbox = Sandbox::new();
    let script = "cat > run.sh <<'END'\nsudo ls\nEND\nbash run.sh";
    for command in ["cat > notes.yaml <<'END'\npin: correcthorse\nEND\nsudo ls", script] {
        sandbox.hook(&["--policy", SITE], command).assert_denied(&[]);
    }
    for (tool, field) in [("Write", "content"), ("Edit", "new_string")] {
        let input =
            json!({ "file_path": "/datasets/notes.yaml", "old_string": "a", field: "pin: correcthorse" });
        let payload = json!({ "tool_name": tool, "tool_input": input }).to_string();
        feed(&mut sandbox.command(&["hook", "--policy", SITE]), payload).assert_denied(&[]);
    }
    assert_eq!(leak(&stored_log(&sandbox), "correcthorse"), None);
    let replayed =
        sandbox.run(&["replay", "--policy", SITE, "--format", "json", &sandbox.path(STATE)]).json();
    let rules =
        replayed["rules"].as_array().unwrap().iter().map(|group| json!([group["rule"], group["calls"]]));
    assert_eq!(Vec::from_iter(rules), [json!(["site.no-sudo", 2]), json!(["storage.read-only", 2])]);
}

#[test]
fn a_record_of_an_earlier_release_is_masked_when_it_is_shown() {
    let sandbox = Sandbox::new();
    sandbox.hook(&["--policy", SITE], "sudo mysql -pcorrecthorse").assert_denied(&[]);
    let file = glob::glob(&sandbox.path(&format!("{STATE}/audit-*"))).unwrap().next().unwrap().unwrap();
    std::fs::write(file, stored_log(&sandbox).replace("***", "correcthorse")).unwrap();
    let state = sandbox.path(STATE);
    for arguments in [&["log"][..], &["log", "--json"], &["replay", "--policy", SITE, &state]] {
        let shown = sandbox.run(arguments).stdout;
        assert!(shown.contains("mysql -p***") && leak(&shown, "correcthorse").is_none(), "{shown}");
    }
}
