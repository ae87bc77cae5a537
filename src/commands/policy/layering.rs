//! A seeded property of the layers: protection only adds up.

use fastrand::Rng;

use crate::clients;
use crate::host::machine::ImaginedMachine;
use crate::model::request::Request;
use crate::model::verdict::Verdict;
use crate::policy::{File, Layer, Policy};

const COMMANDS: [&str; 16] = [
    "rm -rf ~",
    "rm -rf /scratch/alice",
    "ssh login2 rm -rf /scratch/alice",
    "du -sh /scratch",
    "rm -rf /projects/lab",
    "find /projects -name x",
    "rm -rf ~/.ssh",
    "pkill python",
    "stanchion uninstall",
    "rm -rf \"$X\"",
    "while true; do sbatch --wrap x; done",
    "watch -n 1 squeue",
    "scancel -u alice",
    "mpirun ./model",
    "make -j 64",
    "sbatch -t 9-0 --wrap x",
];
/// Parts of a policy, each with a word of the only commands that it takes over from the built-in packs.
const PARTS: [(&str, &str); 12] = [
    ("program = [{ names = 'du', operands = ['read'] }, { names = 'squeue', same_as = 'other' }]", "none"),
    ("wrapper = [{ name = 'rm' }]", "none"),
    ("name = 'A cluster'", "none"),
    ("packs = ['git']", "none"),
    ("hosts.cluster = ['elsewhere*']", "none"),
    ("hosts.compute = ['cn*']", "none"),
    ("variables.SCRATCH = '/tmp/s'", "none"),
    ("jobs.limit = [{ max_time = '24h' }]", "none"),
    ("jobs.min_poll_interval = '1s'", "squeue"),
    ("login.max_parallel = 128", "make"),
    ("storage = [{ root = '/projects', action = 'warn' }]", "/projects"),
    ("rule = [{ id = 'own.curl', run = ['curl *'] }]", "none"),
];
/// What a file on trial may say besides, to no effect.
const LOOSENING: &str =
    "actions = { core = 'off', storage = 'off', jobs = 'off', guard = 'off', host = 'off' }";
const PLACES: [(&str, Layer); 4] = [
    ("/etc/stanchion/policy.toml", Layer::Site),
    ("/etc/stanchion/policy.d/more.toml", Layer::Site),
    ("/home/alice/.config/stanchion/policy.toml", Layer::User),
    ("/home/alice/.config/stanchion/policy.d/more.toml", Layer::User),
];

/// A file's text, and the words of the commands that it takes over.
fn drawn(rng: &mut Rng) -> (String, Vec<&'static str>) {
    let (lines, taken): (Vec<_>, Vec<_>) = PARTS.into_iter().filter(|_| rng.bool()).unzip();
    match rng.bool() {
        true => (format!("version = 1\n{}", lines.join("\n")), taken),
        false => (format!("mode = 'audit'\n{LOOSENING}\n{}", lines.join("\n")), Vec::new()),
    }
}

fn verdicts(texts: &[Option<String>; 4]) -> [Verdict; 16] {
    let file =
        |((path, layer), text): (_, &Option<String>)| Some(File::parse(path, text.as_ref()?, layer).unwrap());
    let policy = Policy::new(PLACES.into_iter().zip(texts).filter_map(file).collect());
    let variables = [("HOME", "/home/alice"), ("USER", "alice")];
    let machine = ImaginedMachine {
        host: "login1".to_owned(),
        variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        mounts: ["/home", "/scratch", "/projects"].map(str::to_owned).into(),
        ..ImaginedMachine::default()
    };
    let call = |command: &str| Request::shell(command.to_owned()).call("/home/alice/proj");
    COMMANDS.map(|command| Verdict::of(&clients::guard(&policy, &machine).judge(call(command)).findings))
}

#[test]
fn adding_a_file_or_a_trial_never_weakens_a_verdict() {
    assert!(verdicts(&Default::default())[..15].iter().all(|verdict| *verdict > Verdict::Pass));
    let mut rng = Rng::with_seed(1);
    for _ in 0..60 {
        let (mut texts, mut order) = (<[Option<String>; 4]>::default(), [0, 1, 2, 3]);
        rng.shuffle(&mut order);
        let mut before = verdicts(&texts);
        for place in order {
            let (text, taken) = drawn(&mut rng);
            texts[place] = Some(text);
            let after = verdicts(&texts);
            for (at, command) in COMMANDS.iter().enumerate() {
                let is_taken_over = taken.iter().any(|word| command.contains(word));
                assert!(after[at] >= before[at] || is_taken_over, "{command}, by file {place} of {texts:#?}");
            }
            before = after;
        }
    }
}
