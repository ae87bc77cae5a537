//! A cluster's policy as a laptop keeps it.
//!
//! What the cluster sends is data. Only the keys that describe it are taken, and the file is bound to its hosts, so it
//! can loosen nothing and say nothing about any other machine.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use crate::commands::policy::facts::Facts;
use crate::commands::policy::init;
use crate::host::machine::{ThisMachine, real_path};
use crate::host::ssh::Request;
use crate::model::effect::Place;
use crate::model::{path, strings};
use crate::policy::{File, Layer, SITE_DIRECTORY, own_directories, tickets};

const DESCRIBING: &str = "name contact mode hosts variables storage jobs login rule except actions";
/// Links that are looked for in the home.
const MOST_LINKS: usize = 64;

pub struct Description {
    pub text: String,
    pub hosts: Vec<String>,
    /// Whether it comes from the site's own policy, which then holds on the cluster by itself.
    pub is_sites: bool,
}

pub fn describe(destination: &str, cluster: &dyn Facts) -> Result<Description> {
    let of_site = sites_policy(cluster)?;
    let is_sites = of_site.is_some();
    let mut policy = of_site.map_or_else(|| init::draft(cluster).parse(), Ok)?;
    policy.retain(|key, _| strings::is_among(DESCRIBING, key));
    policy.set_trailing("");
    policy
        .iter_mut()
        .filter(|(_, item)| item.is_value())
        .for_each(|(mut key, _)| key.leaf_decor_mut().clear());
    if policy.get("mode").and_then(Item::as_str) == Some("observe") {
        policy["mode"] = value("audit");
    }
    // These name programs, and a name would hold on the laptop too.
    for (table, key) in [("jobs", "queries"), ("login", "tool")] {
        policy.get_mut(table).and_then(Item::as_table_like_mut).map(|table| table.remove(key));
    }
    keep_users_own(&mut policy, cluster);
    policy.entry("name").or_insert(value(destination));
    let hosts = names(destination, &cluster.host_name());
    let logins = strings(table(&mut policy, "hosts").get("login"));
    table(&mut policy, "hosts").insert("login", value(Array::from_iter(hosts.iter().chain(&logins))));
    table(&mut policy, "hosts").insert("cluster", value(Array::from_iter(&hosts)));
    let user = cluster
        .variable("USER")
        .or_else(|| cluster.output(&["id", "-un"]))
        .map(|name| ("USER", name.trim().to_owned()));
    for (name, own) in user.into_iter().chain(own_directories(cluster)) {
        table(&mut policy, "variables").entry(name).or_insert(value(own));
    }
    for (link, target) in links(cluster) {
        table(&mut policy, "links").insert(&link, value(target));
    }
    let head = format!(
        "# What `stanchion connect {}` found. Running it again brings this up to date, and keeps your edits.\n",
        strings::printable(destination)
    );
    Ok(Description { text: format!("{head}version = 1\n{policy}"), hosts, is_sites })
}

/// The site's files as one, in which a later file only adds. The far side judges each on its own.
fn sites_policy(cluster: &dyn Facts) -> Result<Option<DocumentMut>> {
    let directory = path::inside(SITE_DIRECTORY, "policy.d");
    let mut drop_ins = Vec::from_iter(cluster.list(&directory).into_iter().map(|(name, _)| name));
    drop_ins.retain(|name| name.ends_with(".toml") && !name.starts_with('.'));
    drop_ins.sort();
    let drop_ins = drop_ins.iter().map(|name| path::inside(&directory, name));
    let mut all: Option<DocumentMut> = None;
    for file in [path::inside(SITE_DIRECTORY, "policy.toml")].into_iter().chain(drop_ins) {
        let Some(source) = cluster.read_whole(&file) else { continue };
        let source = source.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
        let loaded = File::parse(&file, &source, Layer::Site)
            .context("the site's policy does not load in this release")?;
        if !Place::default().is_in_cluster(&loaded.document.hosts.cluster, cluster) {
            continue;
        }
        let one: DocumentMut = source.parse()?;
        let mode = |policy: &DocumentMut| {
            policy.get("mode").and_then(Item::as_str).is_none_or(|mode| mode == "enforce")
        };
        match &mut all {
            Some(all) if mode(all) == mode(&one) => {
                let own = without_say_over(all, one, &loaded);
                merge(all.as_table_mut(), own.as_table());
            }
            Some(all) if mode(all) => {}
            _ => all = Some(one),
        }
    }
    let granted = cluster.read_whole(tickets::FILE).and_then(|source| source.parse::<DocumentMut>().ok());
    if let (Some(all), Some(granted)) = (&mut all, granted) {
        merge(all.as_table_mut(), granted.as_table());
    }
    Ok(all)
}

/// `later` without the actions and exceptions that would reach what an `earlier` file says.
fn without_say_over(earlier: &DocumentMut, mut later: DocumentMut, loaded: &File) -> DocumentMut {
    let has_say = |rule: &str| {
        let family = rule.split('.').next().unwrap_or(rule);
        (strings::is_among("storage jobs login", family) && !earlier.contains_key(family))
            || loaded.document.rule.iter().any(|own| own.id == rule)
    };
    if let Some(Ok(mut actions)) = later.remove("actions").map(Item::into_table) {
        actions.retain(|rule, _| has_say(rule));
        later["actions"] = Item::Table(actions);
    }
    if let Some(Ok(mut exceptions)) = later.remove("except").map(Item::into_array_of_tables) {
        exceptions.retain(|except| except["rule"].as_str().is_some_and(has_say));
        later["except"] = Item::ArrayOfTables(exceptions);
    }
    later
}

fn merge(into: &mut dyn TableLike, more: &dyn TableLike) {
    for (key, item) in more.iter() {
        let tables = |item: &Item| item.clone().into_array_of_tables().ok();
        let Some(own) = into.get_mut(key) else {
            into.insert(key, item.clone());
            continue;
        };
        if let (Some(mut first), Some(second)) = (tables(own), tables(item)) {
            first.extend(second);
            *own = Item::ArrayOfTables(first);
        } else if key == "forbid" {
            *own = value(Array::from_iter([strings(Some(own)), strings(Some(item))].concat()));
        } else if let (Some(own), Some(item)) = (own.as_table_like_mut(), item.as_table_like()) {
            merge(own, item);
        }
    }
}

/// Settles who each entry is for, since the user has other numbers and groups on the laptop.
fn keep_users_own(policy: &mut DocumentMut, cluster: &dyn Facts) {
    let ids = |options: [&str; 2]| {
        options.map(|option| cluster.output(&["id", option]).unwrap_or_default()).join(" ")
    };
    let own = [("users", ids(["-u", "-un"])), ("groups", ids(["-G", "-Gn"]))];
    let is_for_user = |entry: &mut Table| {
        let mut named = Vec::new();
        for (key, own) in &own {
            let is_own = |id: &str| own.split_whitespace().any(|own| own == id.trim_start_matches('!'));
            named.extend(
                strings(entry.remove(key).as_ref()).iter().map(|id| (id.starts_with('!'), is_own(id))),
            );
        }
        let is_chosen = named.contains(&(false, true)) || named.iter().all(|(is_negated, _)| *is_negated);
        // An exception must still be narrowed by something.
        if entry.contains_key("rule") && !named.is_empty() {
            entry.entry("until").or_insert(value(toml_edit::Date { year: 9999, month: 12, day: 31 }));
        }
        is_chosen && !named.contains(&(true, true))
    };
    let sift = |holder: &mut dyn TableLike, key: &str| {
        let Some(Ok(entries)) = holder.get(key).cloned().map(Item::into_array_of_tables) else { return };
        let kept = entries.into_iter().filter_map(|mut entry| is_for_user(&mut entry).then_some(entry));
        holder.insert(key, Item::ArrayOfTables(kept.collect()));
    };
    ["rule", "except"].iter().for_each(|key| sift(policy.as_table_mut(), key));
    if let Some(jobs) = policy.get_mut("jobs").and_then(|jobs| std::mem::take(jobs).into_table().ok()) {
        policy["jobs"] = Item::Table(jobs);
        ["limit", "budget"].iter().for_each(|key| sift(table(policy, "jobs"), key));
    }
}

/// Globs on the names by which this machine reaches the cluster. The cluster's own word for itself counts only within
/// the domain that the user's configuration leads to.
fn names(destination: &str, reported: &str) -> Vec<String> {
    let request = Request::new(destination, []);
    let real = request.resolve(Some(&ThisMachine)).host_name;
    let domain = |name: &str| name.split_once('.').map(|(_, domain)| domain.to_ascii_lowercase());
    let is_address = real.parse::<std::net::IpAddr>().is_ok();
    let family = |name: &str| {
        let (first, domain) =
            name.split_once('.').filter(|(_, domain)| !is_address && domain.contains('.'))?;
        let stem = first.trim_end_matches(|c: char| c.is_ascii_digit());
        (stem != first && !stem.is_empty()).then(|| format!("{stem}[0-9]*.{domain}"))
    };
    let is_plain = reported.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    let is_neighbour = is_plain && domain(reported) == domain(&real);
    let families = [family(&real), if is_neighbour { family(reported) } else { None }];
    let mut names = vec![request.host.to_ascii_lowercase()];
    // A tunnel's end is this very machine by name, and so may be any other host's too.
    let is_elsewhere = |name: &String| {
        name != "localhost"
            && !name.starts_with("127.")
            && name != "::1"
            && !Place::default().is_on(std::slice::from_ref(name), &ThisMachine)
    };
    for name in [real.clone()].into_iter().chain(families.into_iter().flatten()).filter(is_elsewhere) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// The links in the home that lead to a directory, and where.
fn links(cluster: &dyn Facts) -> Vec<(String, String)> {
    const LISTING: &str =
        r#"for link in "$1"/* "$1"/.[!.]*; do [ -h "$link" ] && [ -d "$link" ] && echo "$link"; done; true"#;
    let listed = cluster.output(&["sh", "-c", LISTING, "sh", &cluster.directory()]).unwrap_or_default();
    let found = listed.lines().filter(|link| link.starts_with('/')).take(MOST_LINKS);
    found.map(|link| (link.to_owned(), real_path(cluster, link))).collect()
}

fn table<'p>(policy: &'p mut DocumentMut, key: &str) -> &'p mut dyn TableLike {
    let item = policy.entry(key).or_insert(toml_edit::table());
    item.as_table_like_mut().expect("the policy has loaded, so this is a table")
}

/// A list, or one value in its place.
fn strings(item: Option<&Item>) -> Vec<String> {
    let Some(given) = item.and_then(Item::as_value) else { return Vec::new() };
    let all = given.as_array().map_or(vec![given], |list| list.iter().collect());
    let text = |one: &toml_edit::Value| {
        one.as_str().map(str::to_owned).or(one.as_integer().map(|id| id.to_string()))
    };
    all.into_iter().filter_map(text).collect()
}

/// The same policy for the cluster itself, where it holds on every node and the links can be seen.
pub fn for_far_side(policy: &str) -> Result<String> {
    let mut policy: DocumentMut = policy.parse()?;
    table(&mut policy, "hosts").remove("cluster");
    policy.remove("links");
    Ok(policy.to_string())
}
