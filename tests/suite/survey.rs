//! `stanchion survey`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::Value;

use crate::common::cluster::{Cluster, assert_refused};
use crate::common::feed;

const NAMES: [&[u8]; 7] =
    [b"run", b"a b", b"-x.ckpt", b".hidden", "数据.ckpt".as_bytes(), b"it's", b"\xff\x1b[2J\n"];

fn storage(more: &str) -> Cluster {
    let cluster = Cluster::new(&format!("[[storage]]\nroot = '{{root}}scratch'\n{more}\n"));
    fs::create_dir(cluster.path("scratch")).unwrap();
    cluster
}

fn survey(cluster: &Cluster, options: &[&str]) -> Value {
    feed(&mut cluster.stanchion(&[&["survey", "../scratch", "--json"], options].concat()), "").json()
}

fn number(cluster: &Cluster, code: &str) -> u64 {
    feed(cluster.program("sh").args(["-c", code]), "")
        .stdout
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn a_finished_survey_agrees_with_du_and_find() {
    for seed in 0..5 {
        let (cluster, mut rng) = (storage("survey_rate = 1000000"), fastrand::Rng::with_seed(seed));
        let top = PathBuf::from(cluster.path("scratch"));
        cluster.write("scratch/plain/first", "x");
        let (mut directories, mut files) =
            (vec![top.clone(), top.join("plain")], vec![top.join("plain/first")]);
        for count in 0..200 {
            let name = [count.to_string().as_bytes(), rng.choice(NAMES).unwrap()].concat();
            let new = rng.choice(&directories).unwrap().join(OsStr::from_bytes(&name));
            match rng.u8(..8) {
                0 | 1 => directories.extend(fs::create_dir(&new).map(|()| new)),
                2 => symlink(rng.choice(&directories).unwrap(), new).unwrap(),
                // A file with names in two of the children counts for whichever is met first, which differs from `du`.
                3 if !new.starts_with(top.join("plain")) && files.len() > 1 => {
                    fs::hard_link(rng.choice(&files[1..]).unwrap(), new).unwrap()
                }
                _ => {
                    fs::write(&new, vec![1; rng.usize(..20_000)]).unwrap();
                    files.extend((!new.starts_with(top.join("plain"))).then_some(new));
                }
            }
        }
        fs::create_dir(top.join("closed")).unwrap();
        fs::set_permissions(top.join("closed"), fs::Permissions::from_mode(0o000)).unwrap();
        let found = survey(&cluster, &["--name", "*.ckpt"]);
        let count = |tests: &str| number(&cluster, &format!("find ../scratch{tests} -printf x | wc -c"));
        let plain =
            found["children"].as_array().unwrap().iter().find(|child| child["name"] == "plain").unwrap();
        assert_eq!(found["complete"], true);
        assert_eq!(found["bytes"], number(&cluster, "du -s -B1 ../scratch"));
        assert_eq!(found["entries"], count(" -mindepth 1"));
        assert_eq!(found["matches"].as_array().unwrap().len() as u64, count(" -name '*.ckpt'"));
        assert_eq!(
            (&plain["bytes"], &plain["files"]),
            (&number(&cluster, "du -s -B1 ../scratch/plain").into(), &count("/plain ! -type d").into())
        );
        assert!(!cluster.run(&["survey", "../scratch", "--name", "*"]).stdout.contains('\u{1b}'));
        fs::set_permissions(top.join("closed"), fs::Permissions::from_mode(0o700)).unwrap();
    }
}

#[test]
fn a_partial_survey_says_so_and_the_next_carries_on() {
    let cluster = storage("survey_rate = 100");
    (0..40).for_each(|count| drop(cluster.write(&format!("scratch/{}/{count}", count % 2), "")));
    let first = feed(&mut cluster.stanchion(&["survey", "../scratch", "--for", "100ms"]), "").stdout;
    assert!(first.contains("PARTIAL") && first.contains("at least") && first.contains("again"), "{first}");
    let mut seen = Vec::new();
    let last = std::iter::repeat_with(|| survey(&cluster, &["--for", "100ms"])).find(|found| {
        seen.push(found["entries"].as_u64().unwrap());
        found["complete"] == true
    });
    // At 100 a second, a tenth of one holds two turns of five.
    assert!(seen.windows(2).all(|pair| pair[1] - pair[0] <= 10) && seen.len() >= 3, "{seen:?}");
    assert_eq!(
        last.map(|found| (found["entries"].as_u64(), found["files"].as_u64())),
        Some((Some(42), Some(40)))
    );
}

#[test]
fn it_shows_quotas_finds_by_age_and_obeys_the_policy() {
    let cluster = storage("[[rule]]\nid = 'own.private'\nread = ['**/private/**']");
    ["old", "new", "private/old"].iter().for_each(|name| drop(cluster.write(&format!("scratch/{name}"), "")));
    feed(cluster.program("touch").args(["-d", "2001-01-01", "../scratch/old", "../scratch/private/old"]), "");
    cluster.stub("bin/lfs", "echo 9T of 10T");
    let found = survey(&cluster, &["--older-than", "30d"]);
    assert_eq!(
        (&found["matches"], &found["quotas"][0]["lines"][0]),
        (&Value::from([cluster.path("scratch/old")]), &"9T of 10T".into())
    );
    cluster
        .call("s", "du -sh ../scratch")
        .assert_denied(&[&format!("`stanchion survey {}`", cluster.path("scratch"))]);
    assert_eq!(cluster.call("s", "stanchion survey ../scratch --name '*.ckpt'").verdict(), "pass");

    let cluster = storage("survey_rate = 0");
    assert_refused(&cluster.run(&["survey", "../scratch"]), &["allows no survey"]);
    assert_refused(
        &cluster.gated("XDG_CONFIG_HOME=/absent stanchion survey ../scratch"),
        &["allows no survey"],
    );
    assert!(!cluster.call("s", "du -sh ../scratch").stderr.contains("survey"));
}

#[test]
fn removing_what_a_partial_survey_has_found_hides_nothing_else() {
    let cluster = storage("survey_rate = 200");
    (0..60).for_each(|count| drop(cluster.write(&format!("scratch/{count}.tmp"), "")));
    let matches = |length| {
        Vec::clone(survey(&cluster, &["--name", "*.tmp", "--for", length])["matches"].as_array().unwrap())
    };
    matches("100ms").iter().for_each(|path| fs::remove_file(path.as_str().unwrap()).unwrap());
    let found = matches("1m");
    assert!(
        fs::read_dir(cluster.path("scratch"))
            .unwrap()
            .all(|left| found.contains(&left.unwrap().path().to_str().into()))
    );
}
