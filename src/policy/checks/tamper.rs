//! `guard.tamper`: switching the guard off, or changing its policy.

use std::cell::LazyCell;

use super::rules::reached;
use crate::client::settings::{self, Settings};
use crate::effect::{Change, Effect, Kind, Removing, Run};
use crate::policy::glob::PathGlob;
use crate::policy::patterns::Patterns;
use crate::policy::scene::{Scene, Violation};
use crate::policy::values::Action;
use crate::policy::{Layer, PROJECT_FILE, SITE_DIRECTORY, user_policy_directory};
use crate::{client, path, text};

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Program,
    Policy,
    /// A client's user or managed settings.
    Settings,
    ProjectSettings,
    /// Claude Code's `.claude.json`, whose `env` counts as the user's.
    State,
}

pub fn check(scene: &Scene<'_>) {
    let report = |effect: &Effect, path: Option<&str>, (fact, action): (String, Action)| {
        scene.report(Violation {
            rule: "guard.tamper",
            fact,
            instead: "leave the guard as it is. If a rule is in the way, tell the user, who can change it."
                .to_owned(),
            effect: Some(effect),
            paths: path.map(str::to_owned).into_iter().collect(),
            usual: Some(action),
            ..Violation::default()
        });
    };
    let lists = LazyCell::new(|| protected(scene));
    let groups = LazyCell::new(|| lists.each_ref().map(|(list, holds)| (Patterns::new(scene, list), *holds)));
    for &effect in scene.effects {
        match &effect.kind {
            Kind::Run(run) => switches_off(scene, run)
                .into_iter()
                .for_each(|fact| report(effect, None, (fact, Action::Deny))),
            Kind::Write(_, Change::Directory) => {}
            Kind::Write(target, _) | Kind::Delete(target, _) => {
                for (path, (patterns, holds)) in
                    target.spellings().flat_map(|path| groups.iter().map(move |group| (path, group)))
                {
                    let globs = patterns.against(&effect.kind, path).iter();
                    for file in globs.flat_map(|glob| touched(scene, glob, &effect.kind, path)) {
                        harm(scene, &effect.kind, &file, *holds)
                            .into_iter()
                            .for_each(|harm| report(effect, Some(&file), harm));
                    }
                }
            }
            _ => {}
        }
    }
}

fn protected(scene: &Scene<'_>) -> [(Vec<String>, Holds); 5] {
    let (policy, machine) = (scene.hearing.policy, scene.machine());
    let directories = [SITE_DIRECTORY.to_owned(), "~/.config/stanchion".to_owned()];
    let directories = directories.into_iter().chain(user_policy_directory(machine));
    let mut policies: Vec<_> =
        directories.flat_map(|at| [format!("{at}/policy.toml"), format!("{at}/policy.d/*.toml")]).collect();
    let mut programs = vec!["~/.local/bin/stanchion".to_owned(), "/usr/local/bin/stanchion".to_owned()];
    programs.push(path::somewhere_on_path("stanchion"));
    if scene.is_local() {
        let in_force = policy.files.iter().filter(|file| file.layer != Layer::Default);
        policies.extend(in_force.map(|file| crate::disk::absolute(&file.path)));
        policies.push(path::inside(&policy.project, PROJECT_FILE));
        programs.extend(machine.own_program());
    }
    [
        (programs, Holds::Program),
        (policies, Holds::Policy),
        (settings::machine_files(machine), Holds::Settings),
        (Vec::from_iter(settings::claude_state_file(machine)), Holds::State),
        (settings::PROJECT_FILES.map(|file| format!("**/{file}")).to_vec(), Holds::ProjectSettings),
    ]
}

/// The protected files that an effect on `path` takes in.
fn touched(scene: &Scene<'_>, glob: &PathGlob, kind: &Kind, path: &str) -> Vec<String> {
    if !glob.is_at_or_below(path::swept_directory(path)) && !glob.covers(path) {
        return Vec::new();
    }
    let mut files = reached(scene, glob, path);
    if let Kind::Delete(target, removal) = kind {
        let directory = if removal.how == Removing::Files || target.is_file() {
            path::parent(path)
        } else {
            path::swept_directory(path)
        };
        let whole =
            removal.how != Removing::Files && !target.is_file() || path::swept_directory(path) != path;
        let below = format!("{directory}/{}", text::ALL);
        // A directory that is there for these files counts whether or not they can be seen.
        let is_dedicated = text::is_among(
            ".claude .codex stanchion claude-code policy.d managed-settings.d",
            path::base_name(directory),
        );
        // Elsewhere, nothing shows that a filter on age, size or kind would let one of them through.
        if !is_dedicated && path.ends_with(text::FOUND) {
            files.clear();
        } else if whole && is_dedicated && !path.contains(text::FOUND) {
            files.extend(glob.guesses(&below).into_iter().min_by_key(String::len));
        } else if removal.how != Removing::Files && !target.is_file() {
            files.extend(reached(scene, glob, &format!("{path}/{}", text::ALL)));
        }
    }
    files
}

fn harm(scene: &Scene<'_>, kind: &Kind, file: &str, holds: Holds) -> Option<(String, Action)> {
    let denied = |fact| Some((fact, Action::Deny));
    let verb = if matches!(kind, Kind::Delete(..)) { "remove" } else { "change" };
    let before =
        || scene.is_local().then(|| Settings::parse(file, &scene.machine().read(file)?).ok()).flatten();
    match (holds, kind) {
        (Holds::Program, _) => denied(format!("this would {verb} the guard's program, {file}")),
        (Holds::Policy, _) => denied(format!("this would {verb} the guard's policy, {file}")),
        (Holds::Settings, Kind::Delete(..)) => {
            denied(format!("this would remove the client's settings, {file}"))
        }
        (_, Kind::Delete(..)) => before()?
            .has_guard()
            .then(|| (format!("this would remove {file}, which registers the guard"), Action::Deny)),
        (_, Kind::Write(_, Change::Content(content))) if text::is_known(content) => {
            let problem = match Settings::parse(file, content) {
                Ok(after) => after.weakening(before().as_ref(), holds != Holds::ProjectSettings)?,
                Err(error) => format!("invalid ({error}), so that the client would drop it"),
            };
            denied(format!("this would leave {file} {problem}"))
        }
        (_, Kind::Write(_, Change::Content(content))) => {
            let words = scene
                .effects
                .iter()
                .filter_map(|effect| effect.route.commands().next())
                .flat_map(|(argv, _)| argv);
            let registers = before().is_some_and(|before| before.has_guard());
            let suspect = words.map(String::as_str).chain([&**content]).any(|word| {
                settings::mentions_switch(word)
                    || registers && ["hooks", "stanchion"].iter().any(|name| word.contains(name))
            });
            let fact = format!("this would rewrite {file}, and whether the guard survives cannot be seen");
            (holds == Holds::Settings || suspect).then_some((fact, Action::Ask))
        }
        _ => None,
    }
}

fn switches_off(scene: &Scene<'_>, run: &Run) -> Option<String> {
    let has = |word: &str| run.argv[1..].iter().any(|given| given.split(['=', '@']).next() == Some(word));
    let is_meant = || !(has("--help") || has("-h") || has("--dry-run"));
    let verb = run.argv.get(run.subcommand).map_or("", String::as_str);
    let removes = match (run.program(), verb) {
        ("stanchion", "uninstall") => true,
        ("stanchion", "install" | "launch") => has("--policy") || has("--program"),
        ("cargo", "uninstall") => has("stanchion"),
        ("claude", "plugin") => has("stanchion") && (has("uninstall") || has("remove") || has("disable")),
        _ => false,
    };
    if removes {
        return is_meant().then(|| "this would remove or replace the guard's registration".to_owned());
    }
    let read = |file: &str| {
        scene.machine().read(&path::join(&run.directories.first()?.path, file)).filter(|_| scene.is_local())
    };
    let how = client::skips_hooks(run.program(), &run.argv[1..], &run.environment, read)?;
    is_meant().then(|| format!("this would start an agent without its hooks ({how})"))
}
