//! The manual against the product. `STANCHION_UPDATE=1` rewrites the outputs and the generated pages.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::common::{PROGRAM, PROJECT, Sandbox, feed};

/// How an example starts `make`, which not every machine has.
const MAKE: &str = "-- make ";
/// The tables that describe programs and library calls, which have a page of their own.
const ROWS: [&str; 4] = ["`[[program]]`", "`[[python]]`", "`[[wrapper]]`", "`[[login.tool]]`"];

fn assert_current(name: &str, expected: &str) {
    let file = format!("{PROJECT}/{name}");
    if std::env::var_os("STANCHION_UPDATE").is_some() {
        fs::write(&file, expected).unwrap();
    }
    let written = fs::read_to_string(&file).unwrap();
    let difference = similar::TextDiff::from_lines(written.as_str(), expected).unified_diff().to_string();
    assert!(written == expected, "{name} is out of date:\n{difference}");
}

#[test]
fn every_example_holds() {
    check_pages(false);
}

#[test]
#[ignore = "needs make"]
fn the_examples_with_make_hold() {
    check_pages(true);
}

/// Each page runs in a sandbox of its own, in which the project's directories are at hand.
fn check_pages(with_make: bool) {
    let pages =
        ["README.md", "docs/*.md"].map(|pattern| glob::glob(&format!("{PROJECT}/{pattern}")).unwrap());
    for page in pages.into_iter().flatten().map(Result::unwrap) {
        let text = fs::read_to_string(&page).unwrap();
        if with_make && !text.contains(MAKE) {
            continue;
        }
        let sandbox = Sandbox::new();
        for name in ["docs", "policies", "tests"] {
            symlink(format!("{PROJECT}/{name}"), sandbox.path(&format!("work/{name}"))).unwrap();
        }
        fs::create_dir_all(sandbox.path("home/.local/bin")).unwrap();
        symlink(PROGRAM, sandbox.path("home/.local/bin/stanchion")).unwrap();
        symlink("/bin/true", sandbox.path("home/.local/bin/sbatch")).unwrap();
        let pieces = text.split("```").map(|piece| match piece.split_once('\n') {
            Some(("console", session)) if with_make || !session.contains(MAKE) => {
                format!("console\n{}", run_session(&sandbox, session))
            }
            Some(("toml", file)) => format!("toml\n{}", save_and_check(&sandbox, file)),
            Some(("sh", script)) => format!("sh\n{}", check_usage(&sandbox, script)),
            _ => piece.to_owned(),
        });
        let name = page.strip_prefix(PROJECT).unwrap().to_str().unwrap();
        assert_current(name, &pieces.collect::<Vec<_>>().join("```"));
    }
}

/// The session as it really goes. In a written output, `...` stands for any text.
fn run_session(sandbox: &Sandbox, session: &str) -> String {
    let session = format!("\n{session}");
    let steps = session.trim_end().split("\n$ ").skip(1).map(|step| {
        let (command, written) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = sandbox.program("sh");
        shell.args(["-c", &format!("exec 2>&1; PATH=$HOME/.local/bin:$PATH; {command}")]);
        let printed = feed(&mut shell, "").stdout;
        let printed = printed
            .replace(&sandbox.path("work"), "/home/alice/proj")
            .replace(&sandbox.path("home"), "/home/alice");
        let pattern = written.trim_end().split("...").map(regex::escape).collect::<Vec<_>>().join(".*");
        let fits = regex::Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(printed.trim_end());
        format!("$ {command}\n{}", if fits { written } else { &printed }).trim_end().to_owned() + "\n"
    });
    steps.collect()
}

/// The first line names the file, which later examples on the page can use.
fn save_and_check<'t>(sandbox: &Sandbox, text: &'t str) -> &'t str {
    let name = text.lines().next().and_then(|line| line.strip_prefix("# ")).expect("a name");
    sandbox.write(&format!("work/{name}"), text);
    let checked = match name.contains("baseline") {
        true => sandbox.run(&["doctor", "--write-baseline", name]),
        false => sandbox.run(&["policy", "check", name]),
    };
    assert_eq!(checked.code, 0, "{checked:?}");
    text
}

/// What needs root, a cluster or a client cannot run here, but its commands and options must exist.
fn check_usage<'t>(sandbox: &Sandbox, script: &'t str) -> &'t str {
    for call in regex::Regex::new(r"(?m)(?:^|sudo |')stanchion ([^|>#'\n]*)").unwrap().captures_iter(script) {
        let words: Vec<_> =
            call[1].split_whitespace().take_while(|word| *word != "--").chain(["--help"]).collect();
        assert_eq!(sandbox.run(&words).code, 0, "{}", &call[0]);
    }
    script
}

#[test]
fn the_reference_is_generated() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run(&["policy", "schema"]);
    assert_current("docs/policy.schema.json", &printed.stdout);
    let mut page =
        "# Reference\n\nGenerated from the code. [Writing a policy](policy.md) explains how the parts fit.\n\
        \n## Checks\n\n| Id | Default | Fires on |\n|---|---|---|\n"
            .to_owned();
    let shown = sandbox.run(&["policy", "show", "--policy", &sandbox.write("empty.toml", "")]).stdout;
    for row in regex::Regex::new(r"(?m)^  (\w+\.\S+) +(\w+) +(.*)$").unwrap().captures_iter(&shown) {
        page += &format!("| `{}` | {} | {} |\n", &row[1], &row[2], &row[3]);
    }
    page += "\n## Packs\n\n| Pack | Rule | Action | Instead |\n|---|---|---|---|\n";
    for file in glob::glob(&format!("{PROJECT}/policies/*.toml")).unwrap().map(Result::unwrap) {
        let pack: Value = toml::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
        for rule in pack["rule"].as_array().into_iter().flatten() {
            let (name, action) =
                (file.file_stem().unwrap().display(), rule["action"].as_str().unwrap_or("deny"));
            page += &format!(
                "| [`{name}`](../policies/{name}.toml) | `{}` | {action} | {} |\n",
                text(&rule["id"]),
                text(&rule["message"])
            );
        }
    }
    let schema = printed.json();
    page += "\nIn the tables below, a *list* may also be written as its one item. \
        The tables that describe programs are in the [reference for rows](rows.md).\n";
    let mut rows = "# Reference for rows\n\nGenerated from the code. \
        [Teaching Stanchion a program](catalogue.md) explains how the parts fit.\n"
        .to_owned();
    for (title, section) in sections(&schema, &schema, "Top level", "") {
        let owner = if ROWS.contains(&title.as_str()) { &mut rows } else { &mut page };
        *owner += &section;
    }
    rows += "\n## Roles\n\nThe keys of `roles` and `variables` in a `[[program]]`.\n\n| Role | Meaning |\n|---|---|\n";
    for role in schema["$defs"]["Role"]["oneOf"].as_array().unwrap() {
        rows += &format!("| `{}` | {} |\n", text(&role["const"]), text(&role["description"]));
    }
    assert_current("docs/reference.md", &page);
    assert_current("docs/rows.md", &rows);
}

/// The title and the text of a section for this table, then of one for each table in it.
fn sections(schema: &Value, table: &Value, title: &str, prefix: &str) -> Vec<(String, String)> {
    let mut section = format!(
        "\n## {title}\n\n{}\n\n| Key | Value | Meaning |\n|---|---|---|\n",
        text(&table["description"])
    );
    let mut inner = Vec::new();
    for (key, property) in table["properties"].as_object().unwrap() {
        let (definition, is_list) = resolve(schema, property);
        if definition["properties"].is_object() {
            let title = if is_list { format!("`[[{prefix}{key}]]`") } else { format!("`[{prefix}{key}]`") };
            inner.extend(sections(schema, definition, &title, &format!("{prefix}{key}.")));
            continue;
        }
        let variants = definition["oneOf"].as_array().into_iter().flatten();
        let described = variants.clone().filter(|variant| variant.get("const").is_some());
        let plain = variants.chain([definition]).filter_map(|node| node["enum"].as_array()).flatten();
        let choices = plain.chain(described.clone().map(|choice| &choice["const"]));
        let choices =
            Vec::from_iter(choices.map(|choice| format!("`{}`", choice.to_string().trim_matches('"'))));
        let kinds = definition["type"].as_array().map_or(vec![definition["type"].clone()], Vec::clone);
        let kinds = Vec::from_iter(kinds.iter().filter_map(Value::as_str).filter(|kind| *kind != "null"));
        let kind = match (choices.is_empty(), kinds.is_empty()) {
            (false, _) => choices.join(", "),
            (_, false) => kinds.join(" or ").replace("object", "table"),
            _ => "any".to_owned(),
        };
        let value = if is_list { "list: " } else { "" }.to_owned() + &kind;
        let mut meanings = vec![text(&property["description"]), text(&definition["description"])];
        meanings.dedup();
        meanings.extend(
            described
                .map(|choice| format!("<br>`{}`: {}", text(&choice["const"]), text(&choice["description"]))),
        );
        section += &format!("| `{key}` | {value} | {} |\n", meanings.join(" ").trim());
    }
    inner.insert(0, (title.to_owned(), section));
    inner
}

/// The definition behind references, options and lists, and whether a list was on the way.
fn resolve<'s>(schema: &'s Value, node: &'s Value) -> (&'s Value, bool) {
    let choices = || node["anyOf"].as_array().into_iter().flatten();
    if let Some(pointer) = node["$ref"].as_str() {
        resolve(schema, schema.pointer(&pointer[1..]).unwrap())
    } else if let Some(choice) = choices().find(|choice| choice["items"].is_object()).or(choices().next()) {
        resolve(schema, choice)
    } else {
        node.get("items").map_or((node, false), |item| (resolve(schema, item).0, true))
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}
