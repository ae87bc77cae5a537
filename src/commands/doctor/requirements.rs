//! The versions that a `pyproject.toml` asks for.

use std::cmp::Ordering;

use serde_json::Value;

use crate::clients::Client;
use crate::clients::settings::{Settings, items};
use crate::model::path;

pub const FILE: &str = "pyproject.toml";
const KEYS: [(&str, &str); 5] = [
    ("/project/requires-python", "python"),
    ("/tool/poetry/dependencies/python", "python"),
    ("/tool/uv/required-version", "uv"),
    ("/tool/ruff/required-version", "ruff"),
    ("/tool/black/required-version", "black"),
];
const LISTS: [&str; 4] = [
    "/project/dependencies",
    "/project/optional-dependencies",
    "/dependency-groups",
    "/tool/uv/dev-dependencies",
];
const OPERATORS: [char; 6] = ['=', '<', '>', '!', '~', '^'];

/// Each tool or package with its specifier, such as `>=3.11,<3.13`.
pub fn of_project(root: &str) -> Vec<(String, String)> {
    let project = Settings::read_or_empty(Client::default(), &path::inside(root, FILE));
    let keyed = KEYS.iter().filter_map(|(key, tool)| Some((*tool, project.at(key).as_str()?)));
    let lists = LISTS.iter().flat_map(|key| match project.at(key) {
        Value::Object(groups) => groups.values().collect(),
        list => vec![list],
    });
    let listed = lists.flat_map(items).filter_map(|requirement| {
        let requirement = requirement.as_str()?.split(';').next()?;
        let (name, specifier) = requirement.split_at(requirement.find(OPERATORS)?);
        Some((name.split('[').next()?.trim(), specifier))
    });
    keyed.chain(listed).map(|(tool, specifier)| (tool.to_lowercase(), specifier.trim().to_owned())).collect()
}

/// Whether some release of `version`, which may be as short as `3.12`, meets the specifier.
pub fn admits(specifier: &str, version: &str) -> bool {
    let numbers =
        |text: &str| Vec::from_iter(text.trim().split('.').map_while(|part| part.parse::<u64>().ok()));
    let version = numbers(version);
    let shares = |bound: &[u64]| version.iter().zip(bound).all(|(a, b)| a == b);
    specifier.split(',').map(str::trim).all(|clause| {
        let (operator, bound) = clause.split_at(clause.len() - clause.trim_start_matches(OPERATORS).len());
        let bound = numbers(bound);
        let order = if shares(&bound) { Ordering::Equal } else { version.cmp(&bound) };
        let may_be_lower = order.is_eq() && bound.iter().skip(version.len()).any(|&part| part > 0);
        match operator {
            "" | "==" | "===" => order.is_eq(),
            ">=" | ">" => order.is_ge(),
            "<=" => order.is_le(),
            "<" => order.is_lt() || may_be_lower,
            "~=" => order.is_ge() && shares(&bound[..bound.len().saturating_sub(1)]),
            "^" => order.is_ge() && shares(&bound[..bound.len().min(1)]),
            _ => true,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_version_stands_for_all_of_its_releases() {
        for specifier in ["==3.12.*", ">=3.9", ">=3.12.2", "<3.12.5", "~=3.10", "^3.10", ">=3.11, <3.13"] {
            assert!(admits(specifier, "3.12"), "{specifier}");
        }
        for specifier in ["==3.11.*", ">=3.13", ">=3.9,<3.12", "~=3.11.0", "3.11"] {
            assert!(!admits(specifier, "3.12"), "{specifier}");
        }
    }
}
