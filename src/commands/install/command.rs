//! `stanchion install` and `stanchion uninstall`.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::clients::Client;
use crate::clients::registration::{is_ours, mentions_stanchion};
use crate::clients::settings::{Settings, words};
use crate::commands::install::{Change, Invocation, Scope, Target, trust};
use crate::commands::{PolicyFiles, Status};
use crate::host::disk;
use crate::host::machine::ThisMachine;
use crate::host::names::native;
use crate::model::{secrets, text};
use crate::policy::Policy;
use crate::records::gates;

/// Register the hook with a client. Keeps every other setting, and can be repeated
#[derive(clap::Args)]
#[command(after_help = "Examples:
  stanchion install
  stanchion install --client codex --trust
  stanchion install --scope project --trust
  sudo stanchion install --scope managed --root /srv/images/login --program /usr/local/bin/stanchion")]
pub struct Install {
    #[command(flatten)]
    place: Place,
    /// Also trust this folder (with --scope project) and, for Codex, the hook itself
    #[arg(long)]
    trust: bool,
    /// Leave out the gate, which judges the scheduler's programs as they really start
    #[arg(long)]
    no_gate: bool,
    /// The binary that the client is to run. Default: this one
    #[arg(long, value_name = "PATH")]
    program: Option<String>,
    #[command(flatten)]
    policy: PolicyFiles,
}

/// Remove the hook and the gate from a client's settings. Policies, logs and the ledger stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stanchion uninstall --scope project --dry-run")]
pub struct Uninstall {
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
struct Place {
    /// Whose settings to change
    #[arg(long, value_enum, default_value_t)]
    scope: Scope,
    /// Which client's settings to change
    #[arg(long, value_enum, default_value_t)]
    client: Client,
    /// With --scope managed: the root directory of a node image
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Show the change, and make none
    #[arg(long)]
    dry_run: bool,
}

impl Install {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let target = self.place.target()?;
        // A clone's committed hook is the project's choice, and must not change with each user's paths.
        let is_chosen = self.program.is_some() || self.no_gate || !self.policy.policy.is_empty();
        let is_committed =
            target.scope == Scope::Project && target.settings().is_ok_and(|now| now.has_guard());
        let is_kept = is_committed && !is_chosen;
        let registered = if is_kept {
            Change::open(&target.file()?, true)?
        } else {
            target.register(Some(&self.invocation(&target)?))?
        };
        let trusted = if self.trust { trust::grant(&target, &registered)? } else { None };
        self.place.make(&registered, ["Registered the hook in", "The hook is already registered in"], out)?;
        if is_kept {
            writeln!(out, "It is the project's, and stays as it is unless you give --program.")?;
        }
        if let Some(trusted) = &trusted {
            self.place.make(trusted, ["Recorded your trust in", "Your trust is already recorded in"], out)?;
        }
        let settings = Settings::parse(&registered.path.to_string_lossy(), registered.text())?;
        report_look_alikes(&settings, out)?;
        let defect = if target.scope == Scope::Managed { settings.bad_handler() } else { settings.defect() };
        if let Some(defect) = defect {
            let (client, defect) = (target.client.title(), secrets::shown(&defect, 200));
            writeln!(out, "But {client} ignores that file, and the hook with it, because {defect}.")?;
            return Ok(Status::Finding);
        }
        if self.place.root.is_none()
            && self.program.as_ref().is_some_and(|program| disk::which(program).is_none())
        {
            writeln!(out, "That program is not on this machine. Until it is, every call is blocked.")?;
        }
        if target.client == Client::Codex && target.scope != Scope::Managed && !self.trust {
            writeln!(out, "Codex skips a hook until you trust it: add --trust, or use /hooks in Codex.")?;
        }
        if self.place.shell_settings().is_some() {
            self.place.set_gate(Some(&self.invocation(&target)?).filter(|_| !self.no_gate), out)?;
        } else if !self.no_gate && !target.client.has_environment_file() {
            writeln!(
                out,
                "For the gate, each user runs `stanchion install --client {}` too.",
                target.client.layout().name
            )?;
        }
        if !self.place.dry_run && self.place.root.is_none() {
            writeln!(out, "`stanchion doctor` proves that it is live.")?;
        }
        Ok(Status::Fine)
    }

    fn invocation(&self, target: &Target) -> Result<Invocation> {
        // A hook that cannot load its policy refuses every call. An image's files are not this machine's.
        if self.place.root.is_none() && !self.policy.policy.is_empty() {
            Policy::load(&self.policy.policy)?;
        }
        let in_image = |path: String| match self.place.root.as_ref().map(disk::absolute) {
            Some(root) if root != "/" && crate::model::path::is_within(&path, &root) => {
                path[root.len()..].to_owned()
            }
            _ => path,
        };
        let is_on_path = || disk::which("stanchion").is_some_and(|found| disk::is_this_program(&found));
        let program = match &self.program {
            Some(name) if !name.contains('/') => name.clone(),
            Some(path) => in_image(disk::absolute(path)),
            // A project's file goes to other machines, where the binary lies elsewhere.
            None if target.scope == Scope::Project && is_on_path() => "stanchion".to_owned(),
            None => in_image(Invocation::own_program()?),
        };
        let is_for_all_here = target.scope == Scope::Managed && self.place.root.is_none();
        ensure!(
            !is_for_all_here || self.program.is_some() || is_open_to_all(Path::new(&program)),
            "other users cannot run {program}, so each of their calls would be blocked. \
             Copy it to a place such as /usr/local/bin, and run that copy"
        );
        let is_recognised = crate::model::path::base_name(&program).starts_with("stanchion");
        ensure!(is_recognised, "the program's name must start with `stanchion`, and {program} does not");
        let policies: Vec<_> = self.policy.policy.iter().map(|file| in_image(disk::absolute(file))).collect();
        for path in policies.iter().chain([&program]) {
            ensure!(
                native(path).to_str().is_some(),
                "{path} is not UTF-8, so a client's settings cannot name it. Put the file under another path"
            );
        }
        Ok(Invocation { program, policies, with_gate: !self.no_gate })
    }
}

impl Uninstall {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let change = self.place.target()?.register(None)?;
        self.place.make(&change, ["Removed the hook from", "The hook is not registered in"], out)?;
        self.place.set_gate(None, out)?;
        let target = self.place.target()?;
        let uses_gate = |client: Client| {
            let settings =
                Target { client, project: String::new(), root: PathBuf::new(), ..target }.settings();
            settings.is_ok_and(|settings| settings.has_gate()) || client.gate_script(&ThisMachine).is_some()
        };
        if self.place.scope == Scope::User
            && change.is_needed()
            && !self.place.dry_run
            && !Client::ALL.into_iter().any(uses_gate)
        {
            gates::remove_all()?;
        }
        report_look_alikes(&Settings::parse(&change.path.to_string_lossy(), change.text())?, out)?;
        Ok(Status::Fine)
    }
}

impl Place {
    fn target(&self) -> Result<Target> {
        ensure!(self.root.is_none() || self.scope == Scope::Managed, "--root goes with --scope managed");
        let root = self.root.clone().unwrap_or_else(|| "/".into());
        Ok(Target { client: self.client, scope: self.scope, project: disk::absolute("."), root })
    }

    fn shell_settings(&self) -> Option<String> {
        self.client.shell_settings(&ThisMachine).filter(|_| self.scope == Scope::User)
    }

    fn set_gate(&self, invocation: Option<&Invocation>, out: &mut dyn Write) -> Result<()> {
        let Some(file) = self.shell_settings() else { return Ok(()) };
        let change = super::shell_variables::set_gate(&native(&file), invocation, self.dry_run)?;
        let done = if invocation.is_some() { "Switched the gate on in" } else { "Switched the gate off in" };
        if change.is_needed() { self.make(&change, [done, ""], out) } else { Ok(()) }
    }

    fn make(&self, change: &Change, [done, needless]: [&str; 2], out: &mut dyn Write) -> Result<()> {
        if self.dry_run && change.is_needed() {
            return Ok(write!(out, "{}", change.diff())?);
        }
        change.apply()?;
        let outcome = if change.is_needed() { done } else { needless };
        Ok(writeln!(out, "{outcome} {}.", text::printable(&change.path.to_string_lossy()))?)
    }
}

fn is_open_to_all(program: &Path) -> bool {
    let real = program.canonicalize().unwrap_or_default();
    let mut steps = program.ancestors().chain(real.ancestors());
    steps.all(|step| step.metadata().is_ok_and(|found| found.mode() & 0o001 != 0))
}

/// Names the hooks that look like ours but that someone else wrote, and that have therefore been left alone.
fn report_look_alikes(settings: &Settings, out: &mut dyn Write) -> Result<()> {
    for handler in settings.handlers() {
        if mentions_stanchion(handler.fields) && !is_ours(handler.fields) {
            let line = match handler.fields["args"].is_array() {
                true => words(handler.fields).join(" "),
                false => handler.fields["command"].as_str().unwrap_or_default().to_owned(),
            };
            let (event, line) = (text::printable(handler.event), secrets::shown(&line, 200));
            writeln!(
                out,
                "Left as it is, because `stanchion install` did not write it: the {event} hook `{line}`."
            )?;
        }
    }
    Ok(())
}
