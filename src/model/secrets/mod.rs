//! Keeping credentials out of every message, log and report.
//!
//! A credential is found by its shape, such as the value in `HF_TOKEN=...`, by its place among a program's
//! arguments, or in the environment. It is then masked by its value as well, wherever else it turns up: in a path,
//! behind another variable, or cut short.
//!
//! Those lists always lag, so a call's [`Secrets`] also mask each word that looks random, unless the call uses it
//! in a path or as an id. The free functions know no call, and leave that guess out.

mod commands;
mod names;
mod programs;
mod random;
mod shapes;

use std::collections::BTreeSet;
use std::ops::Range;

pub use names::{is_secret, is_secret_name};

use crate::model::{strings, text};

pub const MASK: &str = "***";
/// Masking a shorter value of the environment would only garble the calls that have nothing to do with it.
const SHORTEST_INHERITED: usize = 6;
/// Any run of this many bytes out of a longer secret is masked, so that a part gives nothing away.
const RUN: usize = 8;
/// A secret shorter than this is masked only where it stands as a whole word.
const DISTINCTIVE: usize = 4;
/// Values that switch something on or off, whatever the setting is called.
const SWITCHES: &str = "true false yes no on off none null";

/// The credentials that one call is known to hold.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// In lower case, because the shell and the schedulers can change a value's case.
    values: BTreeSet<String>,
    /// Words that look random, and that the call uses in a path or as an id.
    names: BTreeSet<String>,
}

impl Secrets {
    /// Remembers `value` if it is a credential, given that it is called `name`.
    pub fn note(&mut self, name: &str, value: &str) {
        if is_secret(name, value) {
            value.split(|c| !text::is_literal(c)).for_each(|piece| self.add(piece));
        }
    }

    /// [`Self::note`] for a variable of the environment. Of a URL, only the password is secret.
    pub fn note_inherited(&mut self, name: &str, value: &str) {
        if value.contains("://") {
            shapes::find(value).into_iter().for_each(|span| self.add(&value[span]));
        } else if value.len() >= SHORTEST_INHERITED && names::holds_secret(name, value) {
            // If it is a path after all, its directories must stay readable in every other call.
            self.add(if names::is_absolute_path(value) { super::path::base_name(value) } else { value });
        }
    }

    /// Remembers each credential that its shape gives away in `text`, and the random words that are names there.
    pub fn learn(&mut self, text: &str) {
        recognised(text).into_iter().for_each(|span| self.add(&text[span]));
        let names = random::find(text).into_iter().filter(|word| word.is_name);
        self.names.extend(names.map(|word| text[word.span].to_owned()));
    }

    /// Remembers that the names in `path` are no credentials, however they look.
    pub fn learn_path(&mut self, path: &str) {
        let names = path.split('/').filter_map(|name| Some(&name[random::random_part(name)?]));
        self.names.extend(names.map(str::to_owned));
    }

    pub fn extend(&mut self, other: &Self) {
        self.values.extend(other.values.iter().cloned());
        self.names.extend(other.names.iter().cloned());
    }

    fn add(&mut self, value: &str) {
        let is_count = value.len() < DISTINCTIVE && value.bytes().all(|byte| byte.is_ascii_digit());
        let is_switch = strings::is_among(SWITCHES, &value.to_ascii_lowercase());
        let is_telling = value.len() > MASK.len() || value.contains(char::is_alphanumeric);
        if is_telling && !is_count && !is_switch {
            self.values.insert(value.to_ascii_lowercase());
        }
    }

    /// `text` with each credential and random word in it masked. Quotes and operators stay, so a command still parses.
    pub fn mask(&self, text: &str) -> String {
        let is_name =
            |word: &str| self.names.contains(word) || word.split('/').all(|part| self.names.contains(part));
        let guesses = random::find(text).into_iter().filter(|word| !word.is_name).map(|word| word.span);
        let mut spans = self.credentials(text);
        spans.extend(guesses.filter(|span| !is_name(&text[span.clone()])));
        replace(text, spans)
    }

    /// `text` with only the values masked that are known already. It suits a path, and a policy's own words.
    pub fn mask_known(&self, text: &str) -> String {
        replace(text, self.occurrences(text))
    }

    /// One line of at most `width` characters that is safe to show: no marks, secrets or escape sequences.
    pub fn shown(&self, text: &str, width: usize) -> String {
        strings::excerpt(&self.mask(&start_of(text, width)), width)
    }

    /// Where the credentials stand that are known, or that `text` itself gives away.
    fn credentials(&self, text: &str) -> Vec<Range<usize>> {
        let (mut spans, mut own) = (recognised(text), Self::default());
        spans.iter().for_each(|span| own.add(&text[span.clone()]));
        spans.extend(self.occurrences(text).into_iter().chain(own.occurrences(text)));
        spans
    }

    /// Where the known values stand in `text`: whole, in part, cut off by an ellipsis, or behind a mask.
    fn occurrences(&self, text: &str) -> Vec<Range<usize>> {
        if self.values.is_empty() {
            return Vec::new();
        }
        let values = self.values.iter().map(String::as_bytes);
        let runs: BTreeSet<&[u8]> = values.flat_map(|value| value.windows(RUN.min(value.len()))).collect();
        let lengths: BTreeSet<usize> = runs.iter().map(|run| run.len()).collect();
        let bytes = &text.as_bytes().to_ascii_lowercase();
        let is_edge = |at: usize| bytes.get(at).is_none_or(|byte| !byte.is_ascii_alphanumeric());
        let mut spans = Vec::new();
        for length in lengths {
            for (at, _) in bytes.windows(length).enumerate().filter(|(_, run)| runs.contains(run)) {
                if length >= DISTINCTIVE || (is_edge(at.wrapping_sub(1)) && is_edge(at + length)) {
                    spans.push(at..at + length);
                }
            }
        }
        for (end, _) in text.match_indices("...") {
            let starts_value = |start: &usize| {
                let head = &bytes[*start..end];
                is_edge(start.wrapping_sub(1))
                    && runs.range(head..).next().is_some_and(|run| run.starts_with(head))
            };
            spans.extend((end.saturating_sub(RUN)..end).find(starts_value).map(|start| start..end));
        }
        // A line that was masked by shape alone may have kept the end of a value.
        let values = self.values.iter().map(String::as_bytes).filter(|value| value.len() > DISTINCTIVE);
        let tails: BTreeSet<_> = values
            .flat_map(|value| (2..RUN.min(value.len())).map(|length| &value[value.len() - length..]))
            .collect();
        for start in text.match_indices(MASK).map(|(at, _)| at + MASK.len()) {
            let ends_value = |end: &usize| is_edge(*end) && tails.contains(&bytes[start..*end]);
            let ends = start..=bytes.len().min(start + RUN);
            spans.extend(ends.rev().find(ends_value).map(|end| start - MASK.len()..end));
        }
        spans
    }
}

fn recognised(text: &str) -> Vec<Range<usize>> {
    [shapes::find(text), programs::find(text)].concat()
}

fn replace(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans {
        let start = text.floor_char_boundary(span.start);
        if start > done || masked.is_empty() {
            masked.extend([&text[done..start], MASK]);
        }
        done = done.max(text.ceil_char_boundary(span.end));
    }
    masked + &text[done..]
}

/// `text` without marks, to far enough past `width` that no secret is cut short of being recognised.
fn start_of(text: &str, width: usize) -> String {
    text::show(text.char_indices().nth(width * 4 + 1024).map_or(text, |(end, _)| &text[..end]))
}

/// `text` with the credentials masked that it gives away itself.
pub fn mask(text: &str) -> String {
    replace(text, Secrets::default().credentials(text))
}

/// [`mask`] as one printable line of at most `width` characters.
pub fn shown(text: &str, width: usize) -> String {
    let masked = mask(&start_of(text, width));
    let Some((cut, _)) = masked.char_indices().nth(width) else { return strings::printable(&masked) };
    // What is left of a random word may be too little for `Secrets::mask` to tell.
    let split = random::find(&masked).into_iter().find(|word| !word.is_name && word.span.contains(&cut));
    strings::printable(&masked[..split.map_or(cut, |word| word.span.start)]) + "..."
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked() {
        let cases = [
            ("export HF_TOKEN=abc123; ls", "export HF_TOKEN=***; ls"),
            ("PGPASSWORD='two words' psql", "PGPASSWORD='***' psql"),
            ("curl -H 'Authorization: Bearer abc.def' x", "curl -H 'Authorization: Bearer ***' x"),
            ("git clone https://me:hunter2@host/r", "git clone https://me:***@host/r"),
            ("curl -u me:hunter2 x", "curl -u me:*** x"),
            ("tool --api-key abc --out d", "tool --api-key *** --out d"),
            (r#"{"password": "a b"}"#, r#"{"password": "***"}"#),
            ("echo ghp_0123456789abcdefghij | gh auth login", "echo *** | gh auth login"),
            ("MY_TOKEN='(a@x' run", "MY_TOKEN='***' run"),
            (r#"A_SECRET=ab'c d'"$X"ef; ls"#, r#"A_SECRET=***'***'"$X"***; ls"#),
            ("ssh h 'PASSWORD=abcd' && echo 'x'", "ssh h 'PASSWORD=***' && echo 'x'"),
            ("DB_PASSWORD=hunter2; tool -phunter2", "DB_PASSWORD=***; tool -p***"),
            ("env 'API_KEY=a (b' run", "env 'API_KEY=***' run"),
            ("ssh h 'API_KEY=abcd run it'", "ssh h 'API_KEY=*** run it'"),
            (r#"echo "${API_KEY:=a (b}" x"#, r#"echo "${API_KEY:=***}" x"#),
            (r#"f(token=r'(a', secret="""b$c""")"#, r#"f(token=r'***', secret="""***""")"#),
            ("setenv HF_TOKEN /Xy+z/1", "setenv HF_TOKEN ***"),
            ("sshpass -p hunter2 ssh -p 22 h", "sshpass -p *** ssh -p 22 h"),
            ("sudo /opt/bin/mysql -u me -phunter2 db", "sudo /opt/bin/mysql -u me -p*** db"),
            ("ssh h 'mysql -e \"a; b\" -phunter2'", "ssh h 'mysql -e \"a; b\" -p***'"),
            (r#"run(["mysql","-pa b", "db"])"#, r#"run(["mysql","-p***", "db"])"#),
            ("docker login -u me -p 'a b' host", "docker login -u me -p '***' host"),
            ("wandb login --host https://w.org hunter2 > log", "wandb login --host https://w.org *** > log"),
            ("curl -sSu 'me:a b' x", "curl -sSu 'me:***' x"),
            ("printf '%s\\n' hunter2 2>&1 | cat | kinit me", "printf '%s\\n' *** 2>&1 | cat | kinit me"),
            ("sudo -S ls <<< hunter2", "sudo -S ls <<< ***"),
            ("kinit <<'END'\nhunter2\nEND\nls", "kinit <<'END'\n***\nEND\nls"),
            ("echo -n hunter2 > ~/.hf/token", "echo -n *** > ~/.hf/token"),
            ("machine h login me password hunter2", "machine h login me password ***"),
            ("DBPASS=hunter2 PASS=0 run", "DBPASS=*** PASS=0 run"),
            ("create user u identified by 'hunter2';", "create user u identified by '***';"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END",
                "-----BEGIN RSA PRIVATE KEY-----\n***\n-----END",
            ),
        ];
        for (text, masked) in cases {
            assert_eq!(mask(text), masked);
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        for text in [
            "TOKEN=$(cat f) run --max-tokens 5",
            "SSH_KEY=~/.ssh/id x",
            "ssh -p 22 me@h:22",
            "rsync -u login1:/scratch .",
            "grep token src",
            r#"curl -H "Authorization: Bearer $TOKEN" -d "{\"password\": \"$PW\"}" x"#,
            r#"grep "token=" a | grep "b""#,
            "TOKEN_FILE=t.txt; echo ${HF_TOKEN:?unset}",
            "mysql -u me -p db; mysql -p$PW; mysql -p\"$(cat f)\"",
            "docker run -p 80:80 web; wandb login --relogin; wandb login $KEY",
            "echo squeue | ssh login; echo yes | kinit; echo done || kinit; echo 5 > token_count.txt",
            "echo \"$GH\" | docker login --password-stdin; echo PASS: $n; BYPASS=cache run",
            "ls hf_cache_of_2026_runs_v2 pypi-packages-2026-01.txt",
        ] {
            assert_eq!(Secrets::default().mask(text), text);
        }
    }

    #[test]
    fn a_random_word_is_masked() {
        let cases = [
            ("tool Zq9xK2mWp7Lv4b next", "tool *** next"),
            ("tool -kZq9xK2mWp7Lv4b --x=live_Zq9xK2mWp7Lv4b", "tool -k*** --x=live_***"),
            ("tool 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b", "tool ***"),
            ("tool 3f2b8c1e-5d4a-4e7b-9c6f-0a1b2c3d4e5f", "tool ***"),
            ("tool wJalrXUtnFEMI/K7MDENG/bPxRfiCYz8Qw4mKe", "tool ***"),
            ("tool 'k9#Tq2!vXz'", "tool '***'"),
            ("post https://h.org/hooks/T024/Zq9xK2mWp7Lv4b", "post https://h.org/hooks/***"),
            ("git clone https://9f86d081884c7d659a2feaa0c55ad015@h/r", "git clone https://***@h/r"),
            ("git log; tool 9f86d081884c7d659a2feaa0c55ad015", "git log; tool ***"),
        ];
        for (text, masked) in cases {
            assert_eq!(Secrets::default().mask(text), masked);
        }
    }

    #[test]
    fn names_paths_and_ids_stay_readable() {
        for text in [
            "train resnet50_lr0.001_bs256_seed42 Qwen2.5-VL-7B-Instruct-GPTQ-Int4 Qwen3VLForConditionalGeneration",
            "fetch SRR12345678 ENSG00000139618 ACGTTGCAGGCTTAGCCGTA 20260626T221618Z +%Y%m%d_%H%M%S",
            "scancel 12345678_[1-300] 4711.pbs01; show 9f86d081884c",
            r#"ls /tmp/tmp.Zq9xK2mWp7 runs/Zq9xK2mWp7Lv4b "$D"/Zq9xK2mWp7Lv4b Zq9xK2mWp7Lv4b.pt"#,
            "copy s3://bucket/Zq9xK2mWp7Lv4b .",
            "git -C repo reset --hard 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
            "sbatch -J lr1e4bs32wd0p1x8 --job-name=Zq9xK2mWp7 run_name=Zq9xK2mWp7",
            "pull web@sha256:9f86d081884c7d659a2feaa0c55ad015 GPU-3f2b8c1e-5d4a-4e7b-9c6f-0a1b2c3d4e5f",
        ] {
            assert_eq!(Secrets::default().mask(text), text);
        }
    }

    /// The manual's claim about how often a generated word is told from a name.
    #[test]
    fn nearly_every_generated_key_is_masked_whole() {
        const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
        let mut random = fastrand::Rng::with_seed(1);
        let alphabets =
            ["0123456789abcdef", &LETTERS[..36], LETTERS, &format!("{LETTERS}+/"), &format!("{LETTERS}-_")];
        for (alphabet, length) in
            alphabets.iter().flat_map(|alphabet| [32, 40, 64].map(|length| (alphabet, length)))
        {
            let keys = (0..1000).map(|_| {
                String::from_iter(
                    (0..length).map(|_| char::from(*random.choice(alphabet.as_bytes()).unwrap())),
                )
            });
            let missed = keys.filter(|key| Secrets::default().mask(key).len() >= MASK.len() + RUN).count();
            assert!(missed <= 20, "{missed} of length {length} over {alphabet}");
        }
    }

    #[test]
    fn the_environment_gives_only_its_credentials() {
        let mut secrets = Secrets::default();
        let variables = [
            ("DBPASS", "hunter2"),
            ("DATABASE_URL", "postgres://me:swordfish@database/runs"),
            ("TOKEN_TYPE", "Personal"),
            ("SORT_KEY", "time"),
            ("SSH_KEY", "/home/me/key"),
            ("SIGNING_KEY", "/home/me/Zq9xK2mWp7Lv4b"),
        ];
        variables.iter().for_each(|(name, value)| secrets.note_inherited(name, value));
        let masked = secrets.mask("hunter2 swordfish database Personal time /home/me/key");
        assert_eq!(masked, "*** *** database Personal time /home/me/key");
    }
}
