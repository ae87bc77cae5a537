//! `stanchion install` and `stanchion uninstall`.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::clients::Client;
use crate::clients::folder::Folder;
use crate::clients::registration::{is_ours, mentions_stanchion};
use crate::clients::settings::{Settings, words};
use crate::commands::install::{Change, Invocation, Scope, Target, program, shell_variables};
use crate::commands::{PolicyFiles, Status};
use crate::host::disk;
use crate::host::machine::ThisMachine;
use crate::host::names::native;
use crate::model::{secrets, strings};
use crate::policy::Policy;
use crate::records::gates;

const GATE_OFF: &str = "Switched the gate off in";
const TRUST_FOLLOWS: [&str; 2] = ["Updated the list of trusted hooks in", ""];

/// Register the hook with a client. Keeps every other setting, and can be repeated
#[derive(clap::Args)]
#[command(after_help = "Examples:
  stanchion install
  stanchion install --all --trust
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
    /// Every client that is on this machine; with --scope managed or `uninstall`, every client there is
    #[arg(long, conflicts_with = "client")]
    all: bool,
    /// With --scope managed: the root directory of a node image
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Show the change, and make none
    #[arg(long)]
    dry_run: bool,
}

impl Install {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let mut clients = self.place.clients();
        // An administrator cannot know which clients the users will bring.
        if self.place.all && self.place.scope != Scope::Managed {
            clients.retain(|client| client.layout().is_present());
            ensure!(!clients.is_empty(), "no client was found on this machine. Name one with --client");
        }
        if let (Some(program), Scope::Managed, None, false) =
            (&self.program, self.place.scope, &self.place.root, self.place.dry_run)
        {
            ensure!(
                disk::which(program).is_some(),
                "{program} is not on this machine, so every call of every user would be blocked. Install it first"
            );
        }
        let status = self.place.for_each(&clients, out, |target, out| self.register(target, out))?;
        if !matches!(status, Status::Fine) || self.place.root.is_some() {
            return Ok(status);
        }
        self.advise(out)?;
        if !self.place.dry_run {
            writeln!(out, "`stanchion doctor` proves that it is live.")?;
        }
        Ok(status)
    }

    /// Says what would leave the user unguarded, or blocked, without their knowing.
    fn advise(&self, out: &mut dyn Write) -> Result<()> {
        match &self.program {
            Some(program) if disk::which(program).is_none() => {
                writeln!(out, "That program is not on this machine. Until it is, every call is blocked.")?;
            }
            None if self.place.scope != Scope::Project
                && program::may_vanish(&program::lasting(self.place.scope)?) =>
            {
                writeln!(
                    out,
                    "The hook is this very version of Stanchion. Run `stanchion install` again after an upgrade, \
                 because every call is blocked once this one is gone."
                )?
            }
            _ => {}
        }
        let folder = Folder::here();
        let is_unguarded =
            |client: Client| client.layout().is_present() && !client.layers(&folder).has_guard();
        if let Some(others) = self.place.other_clients(is_unguarded) {
            writeln!(out, "Also on this machine, without the hook: {others}. Add --all to cover them.")?;
        }
        Ok(())
    }

    fn register(&self, target: &Target, out: &mut dyn Write) -> Result<Status> {
        // A clone's committed hook is the project's choice, and must not change with each user's paths.
        let is_chosen = self.program.is_some() || self.no_gate || !self.policy.policy.is_empty();
        let is_committed =
            target.scope == Scope::Project && target.settings().is_ok_and(|now| now.has_guard());
        let is_kept = is_committed && !is_chosen;
        let changes = if is_kept {
            vec![Change::open(&target.file()?, true)?]
        } else {
            target.register(Some(&self.invocation(target)?))?
        };
        let settings = target.settings_after(&changes[0])?;
        let before = target.settings().unwrap_or_default();
        let trusted = target.trust(&before, &settings, self.trust)?;
        // A receipt must lead back to files without the hook.
        let mut receipt = Some(target.receipt()?)
            .filter(|receipt| before.our_handlers().next().is_none() || changes[0].is_covered_by(receipt));
        let mut make = |change: &Change, outcomes: [&str; 2], out: &mut dyn Write| {
            if let Some(receipt) = &mut receipt
                && !self.place.dry_run
            {
                change.note_in(receipt);
            }
            self.place.make(change, outcomes, out)
        };
        for change in &changes {
            make(change, ["Registered the hook in", "The hook is already registered in"], out)?;
        }
        if is_kept {
            writeln!(out, "It is the project's, and stays as it is unless you give --program.")?;
        }
        if let Some(trusted) = &trusted {
            let recorded = ["Recorded your trust in", "Your trust is already recorded in"];
            make(trusted, if self.trust { recorded } else { TRUST_FOLLOWS }, out)?;
        }
        report_look_alikes(&settings, out)?;
        let defect = if target.scope == Scope::Managed { settings.bad_handler() } else { settings.defect() };
        if let Some(defect) = defect {
            let (client, defect) = (target.client.title(), secrets::shown(&defect, 200));
            writeln!(out, "But {client} ignores that file, and the hook with it, because {defect}.")?;
            return Ok(Status::Finding);
        }
        if (trusted.is_none() || !self.trust)
            && let Some(advice) = target.client.trust_advice(target.scope)
        {
            writeln!(out, "{advice}")?;
        }
        if let Some(change) = self.gate(target, out)? {
            make(&change, [if self.no_gate { GATE_OFF } else { "Switched the gate on in" }, ""], out)?;
        }
        Ok(Status::Fine)
    }

    /// The change for a client whose handlers cannot switch the gate on. Where none would do, this says what will.
    fn gate(&self, target: &Target, out: &mut dyn Write) -> Result<Option<Change>> {
        let (client, layout) = (target.client, target.client.layout());
        let obstacle =
            if target.scope == Scope::User && !self.no_gate { client.gate_obstacle() } else { None };
        let has_settings = obstacle.is_none() && client.shell_settings(&ThisMachine).is_some();
        if let Some(obstacle) = obstacle {
            writeln!(out, "The gate is not switched on, because {obstacle}.")?;
        }
        if has_settings && target.scope == Scope::User {
            let invocation = if self.no_gate { None } else { Some(self.invocation(target)?) };
            return self.place.gate(target, invocation.as_ref());
        }
        if self.no_gate || client.gate_start().is_some() {
            return Ok(None);
        }
        if has_settings {
            writeln!(out, "For the gate, each user runs `stanchion install --client {}` too.", layout.name)?;
        } else {
            let program = layout.programs.split(' ').next().unwrap_or_default();
            writeln!(out, "For the gate, start {} with `stanchion gate -- {program}`.", layout.title)?;
        }
        Ok(None)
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
            None => in_image(program::lasting(target.scope)?),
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
        let status =
            self.place.for_each(&self.place.clients(), out, |target, out| self.remove(target, out))?;
        let has_hook =
            |client| self.place.target(client).settings().is_ok_and(|settings| settings.has_guard());
        if let Some(left) = self.place.other_clients(has_hook) {
            writeln!(out, "The hook is still registered with {left}. Add --all to remove it there too.")?;
        }
        Ok(status)
    }

    fn remove(&self, target: &Target, out: &mut dyn Write) -> Result<Status> {
        let changes = target.register(None)?;
        let change = &changes[0];
        let (before, after) = (target.settings().unwrap_or_default(), target.settings_after(change)?);
        let receipt = target.receipt()?;
        // A file that nobody has changed since is put back whole. From any other, only what is ours is taken out.
        let undoing = Change::undoing(&receipt);
        let undo_of = |change: &Change| undoing.iter().find(|undo| undo.behind_links == change.behind_links);
        // What names the hook's file goes before the file does.
        for change in changes.iter().rev() {
            let outcomes = ["Removed the hook from", "The hook is not registered in"];
            self.place.make(undo_of(change).unwrap_or(change), outcomes, out)?;
        }
        for undo in &undoing {
            if changes.iter().all(|change| change.behind_links != undo.behind_links) {
                self.place.make(undo, ["Took back the changes to", ""], out)?;
            }
        }
        if let Some(trust) = target.trust(&before, &after, false)?
            && undo_of(&trust).is_none()
        {
            self.place.make(&trust, TRUST_FOLLOWS, out)?;
        }
        // A dry run has shown the file's undoing, and would now read it as it still is.
        if let Some(gate) = self.place.gate(target, None)?
            && !(self.place.dry_run && undo_of(&gate).is_some())
        {
            self.place.make(&gate, [GATE_OFF, ""], out)?;
        }
        if !self.place.dry_run {
            receipt.discard();
        }
        let uses_gate = |client: Client| {
            let settings =
                Target { client, project: String::new(), root: PathBuf::new(), ..*target }.settings();
            settings.is_ok_and(|settings| settings.has_gate())
                || client.shell_settings(&ThisMachine).is_some_and(|file| shell_variables::names_gate(&file))
        };
        if self.place.scope == Scope::User
            && change.is_needed()
            && !self.place.dry_run
            && !Client::INSTALLABLE.into_iter().any(uses_gate)
        {
            gates::retire_all()?;
        }
        report_look_alikes(&after, out)?;
        Ok(Status::Fine)
    }
}

impl Place {
    fn clients(&self) -> Vec<Client> {
        if self.all { Client::INSTALLABLE.to_vec() } else { vec![self.client] }
    }

    /// The titles of the clients that were not chosen and pass `test`, if there are any.
    fn other_clients(&self, test: impl Fn(Client) -> bool) -> Option<String> {
        let chosen = self.clients();
        let others =
            Client::INSTALLABLE.into_iter().filter(|client| !chosen.contains(client) && test(*client));
        let titles = Vec::from_iter(others.map(|client| client.title()));
        (!titles.is_empty()).then(|| titles.join(", "))
    }

    fn target(&self, client: Client) -> Target {
        let root = self.root.clone().unwrap_or_else(|| "/".into());
        Target { client, scope: self.scope, project: disk::absolute("."), root }
    }

    /// With --all, one client's broken file does not keep the others from their turn. The worst status counts.
    fn for_each(
        &self,
        clients: &[Client],
        out: &mut dyn Write,
        act: impl Fn(&Target, &mut dyn Write) -> Result<Status>,
    ) -> Result<Status> {
        ensure!(self.root.is_none() || self.scope == Scope::Managed, "--root goes with --scope managed");
        let mut worst = Status::Fine;
        for &client in clients {
            let status = match act(&self.target(client), out) {
                Err(error) if self.all => {
                    writeln!(
                        out,
                        "Failed for {}: {}",
                        client.title(),
                        strings::printable(&format!("{error:#}"))
                    )?;
                    Status::Unusable
                }
                status => status?,
            };
            worst = std::cmp::max_by_key(worst, status, |status| *status as u8);
        }
        Ok(worst)
    }

    fn gate(&self, target: &Target, invocation: Option<&Invocation>) -> Result<Option<Change>> {
        match target.client.shell_settings(&ThisMachine) {
            Some(file) if self.scope == Scope::User => {
                shell_variables::set_gate(&native(&file), invocation, self.dry_run).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// With no words for a needless change, it passes in silence.
    fn make(&self, change: &Change, [done, needless]: [&str; 2], out: &mut dyn Write) -> Result<()> {
        if needless.is_empty() && !change.is_needed() {
            return Ok(());
        }
        if self.dry_run && change.is_needed() {
            return Ok(write!(out, "{}", change.diff())?);
        }
        change.apply()?;
        let outcome = if change.is_needed() { done } else { needless };
        Ok(writeln!(out, "{outcome} {}.", strings::printable(&change.path.to_string_lossy()))?)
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
                false => handler.line().to_owned(),
            };
            let (event, line) = (strings::printable(handler.event), secrets::shown(&line, 200));
            writeln!(
                out,
                "Left as it is, because `stanchion install` did not write it: the {event} hook `{line}`."
            )?;
        }
    }
    Ok(())
}
