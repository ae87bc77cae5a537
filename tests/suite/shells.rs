//! Scripts run in real zsh, tcsh, fish and PowerShell, and every call that they make must have been predicted.
//!
//! The scripts are in `tests/data/SHELL.scripts`, each after a line `=== name`. The prediction must be exact,
//! unless the name starts with `?`: then more may be predicted than happens.

use crate::common::stubs::{Stage, difference, missed};

#[test]
#[ignore = "needs zsh"]
fn every_call_that_zsh_makes_is_predicted() {
    compare("zsh", "-f", include_str!("../data/zsh.scripts"));
}

#[test]
#[ignore = "needs tcsh"]
fn every_call_that_tcsh_makes_is_predicted() {
    compare("tcsh", "-f", include_str!("../data/tcsh.scripts"));
}

#[test]
#[ignore = "needs fish"]
fn every_call_that_fish_makes_is_predicted() {
    compare("fish", "--no-config", include_str!("../data/fish.scripts"));
}

#[test]
#[ignore = "needs pwsh"]
fn every_call_that_powershell_makes_is_predicted() {
    compare("pwsh", "-NoProfile", include_str!("../data/pwsh.scripts"));
}

#[test]
fn a_file_too_long_to_be_words_is_still_read_as_code() {
    let (stage, program) = (Stage::new(), r#"eval "$(< long)""#);
    stage.reset();
    std::fs::write(stage.base.join("root/long"), "# padding\n".repeat(5000) + "rec end\n").unwrap();
    assert_eq!(difference(&stage.run("bash", &["--norc", "-c", program]), &stage.predict(program)), None);
}

/// `option` keeps the shell from reading the machine's start-up files.
fn compare(shell: &str, option: &str, scripts: &str) {
    let (stage, mut failures) = (Stage::new(), Vec::new());
    for entry in scripts.split("=== ").skip(1) {
        let (name, script) = entry.split_once('\n').unwrap();
        stage.reset();
        std::fs::write(stage.base.join("root/script"), script).unwrap();
        let predicted = stage.predict(&format!("{shell} script one 'two words' 3"));
        let made = stage.run(shell, &[option, "script", "one", "two words", "3"]);
        let fault = match name.starts_with('?') {
            _ if made.is_empty() => Some("no stub ran".to_owned()),
            true => missed(&made, &predicted),
            false => difference(&made, &predicted),
        };
        failures.extend(fault.map(|fault| format!("{name}: {fault}\n")));
    }
    assert!(failures.is_empty(), "{} scripts differ:\n\n{}", failures.len(), failures.join("\n"));
}
