//! From a policy's text to a [`Document`], or to an error that gives the line and the likely fix.

use anyhow::{Error, Result, anyhow};
use toml::de::{DeTable, DeValue};

use super::schema::{Document, Except, VERSION};
use super::values::names_rule;
use crate::model::{program, strings};

/// What a file from a stranger's repository may hold.
const PROJECT_KEYS: &str = "version packs rule except test";

/// Something wrong with a document that has the right shape.
struct Mistake {
    /// The keys and indices that lead to it.
    at: Vec<String>,
    problem: String,
}

pub fn parse(name: &str, source: &str, is_project: bool) -> Result<Document> {
    let kind = is_project.then_some(("a project file", PROJECT_KEYS));
    parse_within(name, source, kind, is_project)
}

/// The file of root's exceptions, which name the rules of other files.
pub fn exceptions(name: &str, source: &str) -> Result<Vec<Except>> {
    Ok(parse_within(name, source, Some(("this file", "version except")), false)?.except)
}

/// `narrowed` is what to call a file that may hold only some keys, and those keys.
fn parse_within(
    name: &str,
    source: &str,
    narrowed: Option<(&str, &str)>,
    is_project: bool,
) -> Result<Document> {
    let located = |offset: usize, problem: &str| -> Error {
        let line = source.as_bytes()[..offset.min(source.len())].iter().filter(|&&b| b == b'\n').count() + 1;
        anyhow!("{name}:{line}: {}", strings::excerpt(problem.trim_end(), 600))
    };
    let explained = |error: toml::de::Error| {
        located(error.span().map_or(0, |span| span.start), &with_suggestion(error.message()))
    };
    let table = DeTable::parse(source).map_err(explained)?;
    let mistaken = |mistake: Mistake| located(offset_of(source, &mistake.at), &mistake.problem);
    check_keys(table.get_ref(), narrowed).map_err(mistaken)?;
    let mut document: Document =
        serde::Deserialize::deserialize(toml::de::Deserializer::from(table)).map_err(explained)?;
    complete_programs(&mut document.program).map_err(mistaken)?;
    check(&document, is_project).map_err(mistaken)?;
    // An attempt on another file's rule is void, and must not cost a project its own rules.
    if narrowed.is_none() {
        check_ids(&document).map_err(mistaken)?;
    }
    Ok(document)
}

fn require(holds: bool, at: &[&dyn ToString], problem: impl FnOnce() -> String) -> Result<(), Mistake> {
    if holds {
        Ok(())
    } else {
        Err(Mistake { at: at.iter().map(|key| key.to_string()).collect(), problem: problem() })
    }
}

/// The version comes first, because a newer format's keys would otherwise be called misspelt.
fn check_keys(table: &DeTable<'_>, narrowed: Option<(&str, &str)>) -> Result<(), Mistake> {
    if let Some(version) = table.get("version").and_then(|version| version.get_ref().as_integer()) {
        require(version.as_str().parse() == Ok(VERSION), &[&"version"], || {
            format!("version {version} is not one that this Stanchion reads; it reads version {VERSION}")
        })?;
    }
    let Some((file, keys)) = narrowed else { return Ok(()) };
    table.keys().try_for_each(|key| {
        require(strings::is_among(keys, key.get_ref()), &[key.get_ref()], || {
            format!("{file} cannot hold `{key}`, only {}", keys.replace(' ', ", "))
        })
    })
}

fn complete_programs(rows: &mut [program::Row]) -> Result<(), Mistake> {
    for (index, row) in rows.iter().enumerate() {
        require(row.code.is_empty(), &[&"program", &index, &"code"], || {
            "only the built-in catalogue can name `code`; use `same_as`".to_owned()
        })?;
    }
    program::complete(rows).or_else(|(index, problem)| require(false, &[&"program", &index], || problem))
}

fn check(document: &Document, is_project: bool) -> Result<(), Mistake> {
    let check_paths = |patterns: &[String], at: &[&dyn ToString]| {
        patterns.iter().try_for_each(|pattern| {
            let anchored = pattern.starts_with(['/', '~', '$'])
                || pattern.starts_with("**")
                || pattern.starts_with("./");
            require(anchored || (is_project && !pattern.is_empty()), at, || {
                format!("the path `{pattern}` must start with /, ~, a variable or **")
            })
        })
    };
    for (index, storage) in document.storage.iter().enumerate() {
        check_paths(std::slice::from_ref(&storage.root), &[&"storage", &index, &"root"])?;
        check_paths(&storage.aliases, &[&"storage", &index, &"aliases"])?;
        require(!storage.roots().any(|root| root.starts_with("./")), &[&"storage", &index], || {
            "a storage is the same in every project, so its paths cannot start with ./".to_owned()
        })?;
        for (key, patterns) in [("guard_scan", &storage.guard_scan), ("guard_delete", &storage.guard_delete)]
        {
            let relative = !patterns.iter().any(|pattern| pattern.starts_with(['/', '~']));
            require(relative, &[&"storage", &index, &key], || format!("`{key}` is relative to `root`"))?;
        }
    }
    for (index, budget) in document.jobs.iter().flat_map(|jobs| &jobs.budget).enumerate() {
        let at: &[&dyn ToString] = &[&"jobs", &"budget", &index];
        require(budget.per.seconds > 0, at, || "a budget's `per` is at least a second".to_owned())?;
        require(budget.bounds().count() > 0 && budget.bounds().all(|(_, most)| most >= 0.0), at, || {
            "a budget needs max_submissions, max_queries, max_gpu_hours, max_cpu_hours or max_node_hours, and none may be negative".to_owned()
        })?;
        require(
            budget.max_queries.is_none()
                || (budget.partition.is_empty() && budget.qos.is_empty() && budget.accounts.is_empty()),
            at,
            || {
                "a query has no partition, QOS or account, so `max_queries` needs a budget without those selectors"
                    .to_owned()
            },
        )?;
    }
    check_limit_ids(document)?;
    for (index, tool) in document.tool.iter().enumerate() {
        let is_whole =
            [&tool.name, &tool.command].into_iter().chain(&tool.host).all(|value| !value.is_empty());
        require(is_whole, &[&"tool", &index], || {
            "a tool's `name`, `command` and `host` cannot be empty".to_owned()
        })?;
    }
    for (index, row) in document.python.iter().enumerate() {
        let problem =
            row.problem().or(row.is_code().then_some("its kind of `does` is only for built-in rows"));
        require(problem.is_none(), &[&"python", &index], || {
            format!("the row of {:?}: {}", &*row.names, problem.unwrap_or_default())
        })?;
    }
    for name in document.gate.programs.iter() {
        let is_name = !name.is_empty()
            && !name.contains(['/', ' ', '*'])
            && !name.starts_with('.')
            && !name.starts_with("stanchion");
        require(is_name, &[&"gate", &"programs"], || {
            format!("`{name}` is not the plain name of another program")
        })?;
    }
    for (index, rule) in document.rule.iter().enumerate() {
        check_spelling(&rule.id, &[&"rule", &index, &"id"])?;
        let paths = rule.paths().iter().map(|(_, patterns)| patterns.len()).sum::<usize>();
        let triggers = paths + rule.run.len() + rule.regex.len() + rule.tool.len() + rule.does.len();
        require(triggers > 0, &[&"rule", &index], || {
            format!(
                "rule `{}` needs one of run, regex, tool, read, show, write, modify, replace, ruin, scan, delete or does",
                rule.id
            )
        })?;
        rule.paths().iter().try_for_each(|(key, patterns)| check_paths(patterns, &[&"rule", &index, key]))?;
    }
    for (index, except) in document.except.iter().enumerate() {
        require(!except.rule.is_empty() || except.limit.is_some(), &[&"except", &index], || {
            "an exception needs a `rule` or a `limit`".to_owned()
        })?;
        if let Some(set) = &except.set {
            let (at, values): (&[&dyn ToString], _) = (&[&"except", &index, &"set"], set.each());
            require(except.limit.is_some(), at, || {
                "`set` needs `limit`, the id of the limit that it changes".to_owned()
            })?;
            require(!values.is_empty() && values.iter().all(|bound| bound.amount >= 0.0), at, || {
                "`set` needs a bound, such as { max_time = \"72h\" }, and none may be negative".to_owned()
            })?;
        }
        let narrow = !except.paths.is_empty()
            || !except.run.is_empty()
            || !except.audience().is_everyone()
            || except.until.is_some();
        require(narrow, &[&"except", &index], || {
            "an exception needs `paths` or `run`, or one of `users`, `groups`, `accounts` and `until`"
                .to_owned()
        })?;
        check_paths(&except.paths, &[&"except", &index, &"paths"])?;
    }
    document.test.iter().enumerate().try_for_each(|(index, test)| {
        let has_cases = !test.commands.is_empty() || !test.calls.is_empty();
        require(has_cases, &[&"test", &index], || "a test needs `commands` or `calls`".to_owned())
    })
}

fn check_spelling(id: &str, at: &[&dyn ToString]) -> Result<(), Mistake> {
    let is_id = !id.is_empty() && id.chars().all(|c| c.is_alphanumeric() || "._-:/".contains(c));
    require(is_id, at, || "an id is letters, digits, dots and dashes".to_owned())
}

fn check_limit_ids(document: &Document) -> Result<(), Mistake> {
    let Some(jobs) = &document.jobs else { return Ok(()) };
    let limits = jobs.limit.iter().enumerate().map(|(index, limit)| ("limit", index, &limit.id));
    let budgets = jobs.budget.iter().enumerate().map(|(index, budget)| ("budget", index, &budget.id));
    for (table, index, id) in limits.chain(budgets) {
        let Some(id) = id else { continue };
        check_spelling(id, &[&"jobs", &table, &index, &"id"])?;
    }
    Ok(())
}

fn check_ids(document: &Document) -> Result<(), Mistake> {
    for (index, except) in document.except.iter().enumerate() {
        check_id(document, except.family(), &[&"except", &index, &"rule"])?;
    }
    document.actions.0.keys().try_for_each(|id| check_id(document, id, &[&"actions", id]))
}

/// An id that is close to a known one without being it is a slip. One that is far from all of them
/// belongs to another file, where this one has no say.
fn check_id(document: &Document, name: &str, at: &[&dyn ToString]) -> Result<(), Mistake> {
    if document.rule_ids().any(|id| names_rule(name, id)) {
        return Ok(());
    }
    let ids = document.rule_ids().flat_map(|id| [id, id.split('.').next().unwrap_or(id)]);
    let near =
        nearest(name, ids).filter(|near| strsim::damerau_levenshtein(name, near) <= 3 || name.is_empty());
    require(near.is_none(), at, || {
        format!("no rule is called `{name}`; did you mean `{}`?", near.unwrap_or_default())
    })
}

fn nearest<'c>(name: &str, choices: impl Iterator<Item = &'c str>) -> Option<&'c str> {
    let name = &strings::excerpt(name, 80);
    choices.max_by(|a, b| strsim::jaro_winkler(name, a).total_cmp(&strsim::jaro_winkler(name, b)))
}

/// Rewords serde's "unknown field `x`, expected one of `a`, `b`".
fn with_suggestion(message: &str) -> String {
    let kinds = [("unknown field", "key"), ("unknown variant", "value")];
    let kind = kinds.iter().find(|(start, _)| message.starts_with(start));
    let mut quoted = message.split('`').skip(1).step_by(2);
    let (Some((_, kind)), Some(given)) = (kind, quoted.next()) else { return message.replace('\n', "; ") };
    let choices: Vec<_> = quoted.collect();
    let near = nearest(given, choices.iter().copied()).unwrap_or_default();
    format!("unknown {kind} `{given}`; did you mean `{near}`? Valid here: {}", choices.join(", "))
}

/// Where the value at `keys` starts, or else the last one on the way to it.
fn offset_of(source: &str, keys: &[String]) -> usize {
    let Ok(root) = DeTable::parse(source) else { return 0 };
    let (root, mut offset) = (DeValue::Table(root.into_inner()), 0);
    let mut value = &root;
    for key in keys {
        let first_part = key.split('.').next().unwrap_or(key);
        let by_name = || value.get(key.as_str()).or_else(|| value.get(first_part));
        let Some(next) = key.parse::<usize>().ok().and_then(|index| value.get(index)).or_else(by_name) else {
            break;
        };
        (value, offset) = (next.get_ref(), next.span().start);
    }
    offset
}
