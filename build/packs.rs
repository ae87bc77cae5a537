//! What the rules of each pack in `policies/` are about, so that `src/policy/packs.rs` can leave a pack unparsed.

use std::collections::BTreeSet;

use toml::{Table, Value};

use super::files::{self, Outcome};

/// The keys of a rule that fire nothing by themselves.
const NO_TRIGGERS: [&str; 7] = ["id", "message", "action", "where", "users", "groups", "accounts"];
/// The tables that fire nothing by themselves.
const NO_CHECKS: [&str; 5] = ["version", "except", "actions", "hosts", "test"];
/// Stands for any program, or any top directory.
const ANY: &str = "*";

#[derive(Default)]
struct Subjects {
    programs: BTreeSet<String>,
    /// Each key of a rule that lists paths, with the first component of each of those.
    paths: BTreeSet<(String, String)>,
    behaviours: BTreeSet<String>,
    has_limits: bool,
}

pub fn compile() -> Outcome<String> {
    let mut code = String::new();
    for (path, pack) in files::read::<Table>("policies")? {
        let Subjects { programs, paths, behaviours, has_limits } = subjects(&pack)
            .map_err(|key| format!("{path}: build/packs.rs cannot tell what `{key}` is about"))?;
        let name = path.trim_start_matches("policies/").trim_end_matches(".toml");
        let behaviours =
            String::from_iter(behaviours.iter().map(|name| format!("Behaviour::{}, ", camel_case(name))));
        code += &format!(
            "const {}: Source = Source {{ name: {name:?}, text: include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{path}\")), \
            programs: &{:?}, paths: &{:?}, behaviours: &[{behaviours}], has_limits: {has_limits} }};\n",
            name.to_uppercase().replace('-', "_"),
            Vec::from_iter(programs),
            Vec::from_iter(paths),
        );
    }
    Ok(code)
}

/// A failure is a key of which it is not known which effects it is about.
fn subjects(pack: &Table) -> Result<Subjects, &str> {
    let mut subjects = Subjects::default();
    for (table, content) in pack {
        match table.as_str() {
            "rule" => {
                let rules = content.as_array().into_iter().flatten().filter_map(Value::as_table);
                rules.flatten().try_for_each(|(key, value)| subjects.add(key, value))?;
            }
            "jobs" | "login" => {
                subjects.has_limits = true;
                subjects.programs.extend(content.get("forbid").into_iter().flat_map(strings).map(program));
            }
            other if NO_CHECKS.contains(&other) => {}
            other => return Err(other),
        }
    }
    Ok(subjects)
}

impl Subjects {
    fn add<'k>(&mut self, key: &'k str, value: &Value) -> Result<(), &'k str> {
        let listed = strings(value);
        match key {
            "run" => self.programs.extend(listed.map(program)),
            "regex" => self.programs.extend(listed.map(program_of_expression)),
            "does" => self.behaviours.extend(listed.map(str::to_owned)),
            "read" | "show" | "write" | "modify" | "replace" | "ruin" | "scan" | "delete" => {
                let top = |path: &str| plain(path.strip_prefix('/').and_then(|path| path.split('/').next()));
                self.paths.extend(listed.map(|path| (key.to_owned(), top(path))));
            }
            other if NO_TRIGGERS.contains(&other) => {}
            other => return Err(other),
        }
        Ok(())
    }
}

/// A list of strings, which may be written as its one item.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

fn program(pattern: &str) -> String {
    plain(pattern.split(' ').next())
}

/// An expression is about one program if it starts with `^name ` and has no alternative outside its groups.
fn program_of_expression(expression: &str) -> String {
    let mut depth = 0;
    let has_alternative = expression.chars().any(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == '|' && depth <= 0
    });
    let (name, rest) = expression.strip_prefix('^').and_then(|line| line.split_once(' ')).unzip();
    let is_optional = rest.is_some_and(|rest| rest.starts_with(['?', '*', '{']));
    plain(if has_alternative || is_optional || expression.contains("\\(") { None } else { name })
}

/// `word`, or [`ANY`] if it is absent or may be a pattern.
fn plain(word: Option<&str>) -> String {
    let is_plain =
        |word: &&str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    word.filter(is_plain).unwrap_or(ANY).to_owned()
}

fn camel_case(name: &str) -> String {
    name.split('-').flat_map(|word| [word[..1].to_uppercase(), word[1..].to_owned()]).collect()
}
