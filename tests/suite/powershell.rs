//! The rows of `catalogue/cmdlets/`: their examples, and their names and parameters beside real PowerShell's.

use serde_json::Value;

use crate::common::{PROJECT, Sandbox, feed};

fn rows() -> Vec<Value> {
    let files = glob::glob(&format!("{PROJECT}/catalogue/cmdlets/*.toml")).unwrap();
    let read = |file| toml::from_str::<Value>(&std::fs::read_to_string(file).unwrap()).unwrap();
    files.flat_map(|file| read(file.unwrap())["cmdlet"].as_array().unwrap().clone()).collect()
}

#[test]
fn each_row_does_what_its_examples_say() {
    let (sandbox, mut wrong) = (Sandbox::new(), Vec::new());
    for row in rows() {
        for (list, is_expected) in [("yes", true), ("no", false)] {
            for example in row[list].as_array().unwrap() {
                let command = shlex::try_join(["pwsh", "-c", example.as_str().unwrap()]).unwrap();
                let printed = sandbox.run(&["explain", &command]).stdout;
                let has_effect = |line: &str| {
                    Vec::from_iter(line.split_whitespace())
                        .join(" ")
                        .starts_with(row["effect"].as_str().unwrap())
                };
                if printed.lines().any(has_effect) != is_expected {
                    wrong.push(format!("{list}: {example}\n{printed}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs pwsh"]
fn a_parameter_takes_a_value_if_it_does_in_real_powershell() {
    const CHECK: &str = r#"
        foreach ($row in $input | ConvertFrom-Json) {
            $command = Get-Command -ErrorAction Ignore -CommandType Cmdlet, Function $row.names.Split(' ')[0]
            if (-not $command -or -not $row.acts) { continue }
            foreach ($entry in -split $row.parameters) {
                $known = $entry.TrimEnd('=').Split('|') | ForEach-Object { try { $command.ResolveParameter($_) } catch {} }
                if (-not $known) { continue }
                $agrees = @($known)[0].SwitchParameter -ne $entry.EndsWith('=')
                if ($agrees) { 'agrees' } else { "$command $entry" }
            }
        }"#;
    let mut pwsh = Sandbox::new().anywhere("pwsh");
    let home = tempfile::tempdir().unwrap();
    pwsh.env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", home.path())
        .env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    let answer = feed(pwsh.args(["-NoProfile", "-c", CHECK]), Value::from(rows()).to_string());
    assert!(
        answer.stdout.lines().count() > 80 && answer.stdout.lines().all(|line| line == "agrees"),
        "{answer:?}"
    );
}
