//! What a file system can say of a directory without a walk.

use std::process::Command;
use std::time::Duration;

use indicatif::HumanBytes;
use serde::Serialize;

use crate::host::{child, names, people};
use crate::model::strings;

const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST: usize = 30;

#[derive(Serialize)]
pub struct Quota {
    /// Who says so.
    pub source: String,
    pub lines: Vec<String>,
}

pub fn of(directory: &str) -> Vec<Quota> {
    let user = people::uid().to_string();
    let questions: [&[&str]; 3] = [
        &["lfs", "quota", "-h", "-u", &user, directory],
        &["mmlsquota", "--block-size", "auto"],
        &["quota", "-s"],
    ];
    let ask = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command.args(words[1..].iter().map(|word| names::native(word).into_owned()));
        // `quota` fails when the user is over theirs, which is when it matters most.
        let said = child::ask(&mut command, "", PATIENCE).ok()?.stdout;
        let lines = Vec::from_iter(
            said.lines().take(LONGEST).map(|line| strings::printable(&line.replace('\t', " "))),
        );
        (!lines.is_empty()).then(|| Quota { source: words[0].to_owned(), lines })
    };
    questions.into_iter().filter_map(ask).chain(of_ceph(directory)).collect()
}

fn of_ceph(directory: &str) -> Option<Quota> {
    let attribute = |name: &str| {
        let mut value = [0; 32];
        let length = rustix::fs::getxattr(&*names::native(directory), name, &mut value).ok()?;
        str::from_utf8(&value[..length]).ok()?.trim().parse::<u64>().ok()
    };
    let used =
        format!("{} in {} files", HumanBytes(attribute("ceph.dir.rbytes")?), attribute("ceph.dir.rfiles")?);
    let quota = attribute("ceph.quota.max_bytes")
        .filter(|most| *most > 0)
        .map(|most| format!(", of a quota of {}", HumanBytes(most)));
    Some(Quota { source: "Ceph".to_owned(), lines: vec![used + &quota.unwrap_or_default()] })
}
