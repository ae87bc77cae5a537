//! Where common programs take a credential. An option with a name such as `--password` needs no row.

use std::collections::BTreeSet;
use std::ops::Range;

use super::commands::{self, Command, Word};
use super::names::{is_path, is_secret_file, is_secret_name, may_name_secret};
use super::shapes::{literal_pieces, value};
use crate::model::table::rows;
use crate::model::{path, strings};

#[derive(Clone, Copy)]
enum Place {
    /// The value of one of these options.
    Value(&'static str),
    /// What is written directly behind this option. The next word is something else.
    Attached(&'static str),
    /// What follows this character in the value of one of these options.
    Behind(&'static str, char),
    /// What follows this character in an operand.
    InOperand(char),
    LastOperand,
    /// The word after one that names a credential.
    Setting,
    /// Standard input.
    Input,
}
use Place::{Attached, Behind, InOperand, Input, LastOperand, Setting, Value};

const REGISTRIES: &str = "docker podman buildah skopeo nerdctl helm oras crane apptainer singularity";

/// Programs, the words that must follow them, and the credential's place after those.
const PLACES: &[(&str, &str, Place)] = &[
    (
        "mysql mysqldump mysqladmin mysqlimport mysqlshow mysqlcheck mysqlsh mariadb mariadb-dump",
        "",
        Attached("-p"),
    ),
    ("7z 7za 7zr 7zz rar unrar", "", Attached("-p")),
    ("mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell", "", Value("-p")),
    ("sshpass twine useradd usermod", "", Value("-p")),
    ("zip unzip ipmitool sqlcmd bcp mosquitto_pub mosquitto_sub", "", Value("-P")),
    ("redis-cli valkey-cli", "", Value("-a")),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami kadmin", "", Value("-w")),
    ("ldappasswd", "", Value("-w -s -a")),
    ("ssh-keygen", "", Value("-N -P")),
    ("snmpget snmpwalk snmpset", "", Value("-c -A -X")),
    ("keytool jarsigner", "", Value("-storepass -keypass -srcstorepass -deststorepass")),
    ("openssl", "", Value("-k -K")),
    ("openssl", "", Behind("-pass -passin -passout", ':')),
    ("openssl", "passwd", LastOperand),
    ("curl", "", Behind("-u --user -U --proxy-user -E --cert", ':')),
    ("curl", "", Behind("-b", '=')),
    ("curl", "", Value("--oauth2-bearer")),
    ("http https xh", "", Behind("-a --auth", ':')),
    ("skopeo podman buildah", "", Behind("--creds --src-creds --dest-creds", ':')),
    ("lftp", "", Behind("-u", ',')),
    ("smbclient rpcclient", "", Behind("-U --user", '%')),
    ("sqlplus", "", InOperand('/')),
    ("htpasswd", "-b", LastOperand),
    ("htpasswd", "-bc", LastOperand),
    ("htpasswd", "-nb", LastOperand),
    (REGISTRIES, "login", Value("-p")),
    (REGISTRIES, "login", Input),
    ("az oc cf", "login", Value("-p")),
    ("anaconda", "", Value("-t")),
    ("wandb vault", "login", LastOperand),
    ("wandb vault hf huggingface-cli gh glab npm", "login", Input),
    ("gh", "secret set", Value("-b --body")),
    ("gh", "secret set", Input),
    ("kubectl oc", "create secret", Behind("--from-literal", '=')),
    ("ngrok", "authtoken", LastOperand),
    ("ngrok", "add-authtoken", LastOperand),
    ("mc", "alias set", LastOperand),
    ("rclone", "obscure", LastOperand),
    ("git rclone npm yarn pip poetry conda", "config", Setting),
    ("iinit", "", LastOperand),
    ("kinit kpasswd iinit passwd chpasswd smbpasswd vncpasswd sshpass ssh-add cryptsetup", "", Input),
    ("myproxy-logon voms-proxy-init grid-proxy-init", "", Input),
    ("sudo", "-S", Input),
    ("su", "-c", Input),
    ("git", "credential", Input),
    // These say as much, whatever the program.
    ("--password-stdin --with-token --token-stdin --passphrase-fd", "", Input),
];
/// Programs that one of those above may start, and whose options are their own.
const STARTED: &str = "ssh scp sftp rsync";
/// What is typed at a prompt that asks for no credential.
const ANSWERS: &str = "y Y n N yes no";
/// How deep a command is looked for within quotes.
const DEEPEST: usize = 3;
/// A here-document of more bytes than this is not just a credential.
const LONGEST_DOCUMENT: usize = 1024;

/// Where the credentials are that the commands in `text` give to their programs.
pub fn find(text: &str) -> Vec<Range<usize>> {
    find_within(text, DEEPEST)
}

fn find_within(text: &str, depth: usize) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for pipeline in commands::split(text).chunk_by(|_, next| next.is_piped) {
        let mut is_fed = pipeline.last().is_some_and(saves_credential);
        for command in pipeline.iter().rev() {
            for (place, words) in places(command) {
                is_fed |= matches!(place, Input);
                spans.extend(given(text, place, words));
            }
            if is_fed {
                spans.extend(fed(text, command));
            }
            for word in command.words.iter().filter(|word| depth > 0 && word.text.contains(' ')) {
                let inner = find_within(word.text, depth - 1);
                spans.extend(inner.into_iter().map(|span| word.inside + span.start..word.inside + span.end));
            }
        }
    }
    spans.retain(|span| !is_path(&text[span.clone()]));
    spans
}

/// The places that apply to `command`, each with the words to look among. Any word may be the program, since
/// wrappers go before it.
fn places<'c, 't>(command: &'c Command<'t>) -> Vec<(Place, &'c [Word<'t>])> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    for (at, word) in command.words.iter().enumerate() {
        let name = path::base_name(word.text);
        if !seen.insert(name) || rows!(PLACES, name).next().is_none() {
            continue;
        }
        let rest = &command.words[at + 1..];
        let own = &rest[..rest.iter().take_while(|word| !strings::is_among(STARTED, word.text)).count()];
        for (_, subcommand, place) in rows!(PLACES, name) {
            let after = subcommand.split_whitespace().try_fold(own, |words, wanted| {
                Some(&words[words.iter().position(|word| word.text == wanted)? + 1..])
            });
            found.extend(after.map(|words| (*place, words)));
        }
    }
    found
}

/// The credentials at `place` among `words`.
fn given(text: &str, place: Place, words: &[Word<'_>]) -> Vec<Range<usize>> {
    let mut operands = words.iter().filter(|word| !word.text.starts_with('-') && !word.text.contains("://"));
    let behind = |(word, start): (Word<'_>, usize), sign: char| {
        Some(from(text, word, start + word.text[start..].find(sign)? + 1))
    };
    let pieces: Vec<_> = match place {
        Value(options) => values(words, options).map(|(word, start)| from(text, word, start)).collect(),
        Attached(option) => {
            let attached =
                words.iter().filter(|word| word.text.len() > option.len() && word.text.starts_with(option));
            attached.map(|word| from(text, *word, option.len())).collect()
        }
        Behind(options, sign) => values(words, options).filter_map(|value| behind(value, sign)).collect(),
        InOperand(sign) => operands.next().and_then(|word| behind((*word, 0), sign)).into_iter().collect(),
        LastOperand => operands.next_back().map(|word| from(text, *word, 0)).into_iter().collect(),
        Setting => {
            let named =
                words.windows(2).filter(|pair| is_secret_name(pair[0].text) || may_name_secret(pair[0].text));
            named.filter(|pair| !pair[0].text.contains('=')).map(|pair| from(text, pair[1], 0)).collect()
        }
        Input => Vec::new(),
    };
    pieces.concat()
}

/// Each word that holds the value of one of `options`, and where in it that starts.
fn values<'t>(words: &[Word<'t>], options: &'static str) -> impl Iterator<Item = (Word<'t>, usize)> {
    let value_of = move |at: usize, option: &str| {
        let (word, is_short) = (words[at], option.len() == 2);
        // As in `curl -su`.
        let letters = word
            .text
            .strip_prefix('-')
            .filter(|letters| letters.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let ends_cluster =
            is_short && letters.is_some_and(|letters| letters.len() <= 5 && letters.ends_with(&option[1..]));
        match word.text.strip_prefix(option) {
            Some(rest) if rest.starts_with('=') => Some((word, option.len() + 1)),
            Some(rest) if is_short && !rest.is_empty() => Some((word, option.len())),
            _ if word.text == option || ends_cluster => {
                words.get(at + 1).filter(|next| !next.text.starts_with("--")).map(|next| (*next, 0))
            }
            _ => None,
        }
    };
    (0..words.len()).filter_map(move |at| options.split(' ').find_map(|option| value_of(at, option)))
}

/// The literal pieces of `word`, from `offset` in its text on.
fn from(text: &str, word: Word<'_>, offset: usize) -> Vec<Range<usize>> {
    match &text[word.start..word.inside] {
        _ if offset == 0 => value(text, word.start, true),
        "" => value(text, word.inside + offset, true),
        quote => literal_pieces(text, word.inside + offset..word.span().end, quote != "'"),
    }
}

fn saves_credential(command: &Command<'_>) -> bool {
    let redirected = command.redirections.iter().filter(|(operator, _)| operator.starts_with('>'));
    let teed = command.words.iter().skip_while(|word| word.text != "tee");
    redirected.map(|(_, file)| file).chain(teed).any(|file| is_secret_file(path::base_name(file.text)))
}

/// The text that `command` itself brings into its pipeline.
fn fed(text: &str, command: &Command<'_>) -> Vec<Range<usize>> {
    let is_credential = |word: &&Word<'_>| {
        let is_option = word.text.starts_with('-') && word.text.len() <= "-ne".len();
        !is_option && !word.text.contains("%s") && !strings::is_among(ANSWERS, word.text)
    };
    let printed =
        command.words.iter().skip_while(|word| !strings::is_among("echo printf yes", word.text)).skip(1);
    let mut spans: Vec<_> = printed.filter(is_credential).flat_map(|word| from(text, *word, 0)).collect();
    match command.redirections.iter().rfind(|(operator, _)| operator.starts_with('<')) {
        Some(("<<<", word)) => spans.extend(from(text, *word, 0)),
        Some(("<<", word)) => spans.extend(here_document(text, word)),
        _ => {}
    }
    spans
}

/// The lines of the here-document that `delimiter` opens.
fn here_document(text: &str, delimiter: &Word<'_>) -> Vec<Range<usize>> {
    let (name, mut at) = (delimiter.text.trim_start_matches(['-', '"', '\'']), delimiter.span().end);
    let mut spans = Vec::new();
    let near = &text[at..text.floor_char_boundary(at + LONGEST_DOCUMENT)];
    for (number, line) in near.split('\n').enumerate() {
        if number > 0 && line.trim() == name {
            return spans;
        } else if number > 0 {
            spans.extend(literal_pieces(text, at..at + line.len(), true));
        }
        at += line.len() + 1;
    }
    Vec::new()
}
