//! The examples beside the rows of the catalogue.

use std::fs;

use serde_json::{Value, json};

use crate::common::{PROJECT, Sandbox};

/// The rows of every file in a folder of the catalogue.
fn rows(folder: &str, kind: &str) -> Vec<Value> {
    let files = glob::glob(&format!("{PROJECT}/catalogue/{folder}/*.toml")).unwrap().map(Result::unwrap);
    let family = |file| toml::from_str::<Value>(&fs::read_to_string(file).unwrap()).unwrap();
    files.flat_map(|file| family(file)[kind].as_array().unwrap().clone()).collect()
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap())
}

/// What `policy check` prints about `policy`, and whether it accepts it.
fn check(policy: &str) -> (String, bool) {
    let sandbox = Sandbox::new();
    let checked = sandbox.run(&["policy", "check", &sandbox.write("rows.toml", policy)]);
    (checked.stdout + &checked.stderr, checked.code == 0)
}

/// A row that holds nothing but examples leaves them to the compiled rows. Each is run under every name of its row.
#[test]
fn programs_do_what_their_examples_say() {
    let mut examples = Vec::new();
    for row in [rows("programs", "program"), rows("snippets", "call")].concat() {
        let names = row["names"].as_str().unwrap().split_whitespace().map(|name| name.trim_end_matches('*'));
        let first = regex::escape(names.clone().next().unwrap());
        let first = regex::Regex::new(&format!("(^|[ (]){first}($|[ );])|([\"'.:]){first}(\\()")).unwrap();
        for name in names {
            let renamed =
                |text: &str| first.replace_all(text, format!("${{1}}${{3}}{name}${{2}}${{4}}")).into_owned();
            let [yes, no] = ["yes", "no"].map(|key| Vec::from_iter(strings(&row[key]).map(renamed)));
            let effect = row["effect"].as_str().unwrap();
            let (kind, rest) = effect.split_at(effect.find(' ').unwrap_or(effect.len()));
            let effect = kind.to_owned() + &renamed(rest);
            examples.push(json!({ "names": "example", "effect": effect, "yes": yes, "no": no }));
        }
    }
    let (printed, passes) = check(&toml::to_string(&json!({ "program": examples })).unwrap());
    assert!(passes && examples.len() > 500, "{printed}");
}

/// Each example is also run as part of a long program, of which only what can reach a row is followed.
#[test]
fn python_calls_do_what_their_examples_say() {
    let mut examples = Vec::new();
    for row in rows("python", "python") {
        let both =
            |code: &str| [code.to_owned(), code.to_owned() + &"\nunused = 'a long program'".repeat(400)];
        let [yes, no] = ["yes", "no"].map(|key| Vec::from_iter(strings(&row[key]).flat_map(both)));
        examples.push(
            json!({ "names": "example", "object": "Example", "effect": row["effect"], "yes": yes, "no": no }),
        );
    }
    let (printed, passes) = check(&toml::to_string(&json!({ "python": examples })).unwrap());
    assert!(passes && examples.len() > 50, "{}", printed.replace("\nunused = '\\''a long program'\\''", ""));
}

#[test]
fn a_policy_adds_python_calls_and_a_wrong_one_is_refused() {
    let row = "[[python]]\nnames = 'lab.purge'\nparameters = '_ path'\n";
    let examples = "effect = 'delete /data'\nyes = ['import lab; lab.purge(1, \"/data\")']";
    let (printed, passes) = check(&format!("{row}same_as = 'rm -r'\n{examples}"));
    assert!(passes && printed.contains("1 test case"), "{printed}");
    let mistakes = [
        (format!("does = 'read'\n{examples}"), "should have the effect `delete /data`"),
        ("does = 'wlak'".to_owned(), "`walk`"),
        ("does = 'print'".to_owned(), "only for built-in rows"),
        ("does = 'read'\nsame_as = 'cat'".to_owned(), "only one of"),
        ("like = 'lsit'".to_owned(), "`like` is one of"),
        ("does = 'read'\nwhen = 'force=True'".to_owned(), "`when` holds only keywords"),
        (String::new(), "it needs `same_as`, `does`, `object` or `like`"),
    ];
    for (keys, reason) in mistakes {
        let (printed, passes) = check(&format!("{row}{keys}"));
        assert!(!passes && printed.contains(reason), "{keys}: {printed}");
    }
}

#[test]
fn tools_upload_what_their_examples_say() {
    let mut tests = Vec::new();
    for row in rows("tools", "upload") {
        assert_eq!(row["effect"], "read");
        for (key, expect) in [("yes", "deny"), ("no", "pass")] {
            for (tool, field) in strings(&row[key]).map(|example| example.split_once(' ').unwrap()) {
                for value in [json!("/data/my key"), json!(["a.txt", "/data/key"])] {
                    let input = field.rsplit('.').fold(value, |inner, name| json!({ name: inner }));
                    let calls = [json!({ "tool": tool, "input": input })];
                    tests
                        .push(json!({ "name": format!("{tool} {field}"), "expect": expect, "calls": calls }));
                }
            }
        }
    }
    let rule = [json!({ "id": "site.keys", "read": ["/data/*key"], "message": "leave it." })];
    let (printed, passes) = check(&toml::to_string(&json!({ "rule": rule, "test": tests })).unwrap());
    assert!(passes && !tests.is_empty(), "{printed}");
}

#[test]
fn a_policy_adds_rows_and_their_examples_are_run() {
    let row =
        "[[program]]\nnames = 'runin'\nruns = 'command'\nroles.directory = '-C='\neffect = 'delete /data'\n";
    let (printed, passes) =
        check(&format!("{row}yes = ['runin -C / rm -r data']\nno = ['runin rm -r data']"));
    assert!(passes && printed.contains("2 test cases pass"), "{printed}");
    let (printed, passes) = check(&format!("{row}yes = ['runin rm -r data']"));
    assert!(
        !passes && printed.contains("should have the effect `delete /data`, and has: run runin"),
        "{printed}"
    );
}

#[test]
fn a_wrong_row_is_refused_with_its_reason() {
    let mistakes = [
        ("options = 'quiet'", "`quiet` is not an option"),
        ("roles.directry = '-C='", "did you mean `directory`?"),
        ("operands = ['...']", "after an entry"),
        ("operands = ['walk']\nruns = 'line'", "only one of"),
        ("skips = 1", "need `runs`"),
        ("like = 'other'", "no earlier row lists `other`"),
        ("code = 'find::find'", "only the built-in catalogue"),
        ("yes = ['tool']", "go together"),
    ];
    for (keys, reason) in mistakes {
        let (printed, passes) = check(&format!("[[program]]\nnames = 'tool'\n{keys}"));
        assert!(!passes && printed.contains(reason), "{keys}: {printed}");
    }
}
