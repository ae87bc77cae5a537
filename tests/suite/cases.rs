//! The tables of cases, which `stanchion policy check` runs.

use crate::common::{PROJECT, SITE, Sandbox};

fn check(pattern: &str, options: &[&str]) {
    let files: Vec<_> = glob::glob(&format!("{PROJECT}/{pattern}")).unwrap().map(Result::unwrap).collect();
    assert!(!files.is_empty());
    for file in files {
        let checked = Sandbox::new().run(&[&["policy", "check", file.to_str().unwrap()], options].concat());
        assert!(checked.code == 0, "{}{}", checked.stdout, checked.stderr);
        assert!(!checked.stdout.contains(" 0 test cases"), "{}", checked.stdout);
    }
}

#[test]
fn the_example_cluster() {
    check("tests/cases/*.toml", &["--policy", SITE]);
}

#[test]
fn policies_of_their_own() {
    check("tests/policies/*.toml", &[]);
}

#[test]
fn the_site_profiles() {
    check("policies/sites/**/*.toml", &[]);
}
