//! `stanchion policy apply`: the one way to change a policy that cannot leave a wrong one in force.
//!
//! The text is read once, and that very text is tested and then moved into place.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{check, everyday};
use crate::commands::Status;
use crate::host::machine::ThisMachine;
use crate::host::{disk, names};
use crate::model::{limits, strings};
use crate::policy::schema::Mode;
use crate::policy::{File, Layer, Policy, SITE_DIRECTORY, user_policy_directory};

#[derive(clap::Args)]
pub struct Apply {
    /// The new policy
    file: PathBuf,
    /// For every user of this machine. Needs root
    #[arg(long)]
    site: bool,
    /// As policy.d/NAME.toml, beside the policy that is in force and not in its place
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    /// Change nothing after a warning either
    #[arg(long)]
    strict: bool,
    /// Go ahead although a rule stops everyday commands
    #[arg(long)]
    force: bool,
    /// Check the file and show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Apply {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let (source, target) = (disk::read_exact_text(&self.file, limits::POLICY)?, self.target()?);
        let Some(mode) = self.examine(&source, &target, out)? else {
            writeln!(out, "Nothing was changed.")?;
            return Ok(Status::Finding);
        };
        let (shown, before) =
            (strings::printable(&names::to_text(&target)), disk::read_text(&target, limits::POLICY).ok());
        let difference = similar::TextDiff::from_lines(before.as_deref().unwrap_or_default(), &source);
        match &before {
            None => writeln!(out, "{shown} is new.")?,
            Some(before) if *before == source => writeln!(out, "{shown} has this text already.")?,
            Some(_) => {
                for line in difference.unified_diff().header("in force", "new").to_string().lines() {
                    writeln!(out, "{}", strings::printable(line))?;
                }
            }
        }
        if self.dry_run {
            writeln!(out, "Nothing was changed.")?;
            return Ok(Status::Fine);
        }
        let replaced = before.filter(|before| *before != source);
        let kept = target.with_extension("toml.previous");
        self.store(&target, &source, replaced.as_deref().map(|before| (&*kept, before)))
            .with_context(|| format!("nothing was changed: cannot write {shown}"))?;
        let whom = if self.site { "every user's" } else { "your agents'" };
        let effect = if mode == Mode::Enforce { "is enforced" } else { "only records its findings" };
        writeln!(out, "{shown} {effect}, from {whom} next call.")?;
        if replaced.is_some() {
            writeln!(
                out,
                "The text that it replaces is kept in {}.",
                strings::printable(&names::to_text(&kept))
            )?;
        }
        Ok(Status::Fine)
    }

    fn layer(&self) -> Layer {
        if self.site { Layer::Site } else { Layer::User }
    }

    fn target(&self) -> Result<PathBuf> {
        let directory = match self.site {
            true => PathBuf::from(SITE_DIRECTORY),
            false => {
                let own = user_policy_directory(&ThisMachine).context("HOME is not an absolute path")?;
                names::native(&own).into_owned()
            }
        };
        let Some(name) = &self.name else { return Ok(directory.join("policy.toml")) };
        let name = name.strip_suffix(".toml").unwrap_or(name);
        let is_plain = !name.is_empty() && !name.starts_with('.') && !name.contains('/');
        ensure!(is_plain, "--as takes a plain name, such as 10-storage");
        Ok(directory.join("policy.d").join(format!("{name}.toml")))
    }

    /// Says what is wrong with `source`. If nothing is, returns its mode.
    fn examine(&self, source: &str, target: &Path, out: &mut dyn Write) -> Result<Option<Mode>> {
        let name = names::to_text(&self.file);
        let file = match File::parse(&name, source, Layer::Given) {
            Ok(file) => file,
            Err(error) => return check::fail(out, &format!("{error:#}")).map(|_| None),
        };
        let (mode, mut problems) = (file.document.mode, Vec::new());
        if file.is_blank {
            problems.push("it is empty; a policy without rules has the line `version = 1`".to_owned());
        }
        // The tests must hold among the layer's other files, and under the name that the file will have.
        let path = names::to_text(target).to_string();
        let (policy, broken) = Policy::with_replaced(File::parse(&path, source, self.layer())?)?;
        let file = policy.files.iter().find(|file| file.path == path).context("the file was lost")?;
        if self.site {
            problems.extend(target.parent().and_then(closed_directory));
            if file.document.jobs.as_ref().is_some_and(|jobs| jobs.default_account.is_some()) {
                let advice = "`stanchion policy init --site` drafts one for all";
                problems.push(format!("it has a `default_account`, so it is one user's policy; {advice}"));
            }
        }
        if !self.force {
            let outages = everyday::stopped_by(&policy, file).into_iter();
            problems.extend(outages.map(|outage| format!("{outage}; if that is meant, add --force")));
        }
        let void = policy.tickets.iter().filter_map(|except| {
            Some(format!(
                "the exception {} will not apply: {}",
                except.id(),
                policy.why_ticket_is_void(except)?
            ))
        });
        let others = broken.iter().map(|error| format!("another file of this layer is broken: {error:#}"));
        let warnings = void.chain(others).collect();
        let passes = check::check_file(
            &policy,
            file,
            check::Known { name: &name, problems, warnings },
            self.strict,
            out,
        )?;
        Ok(passes.then_some(mode))
    }

    fn store(&self, target: &Path, source: &str, previous: Option<(&Path, &str)>) -> std::io::Result<()> {
        if let Some((path, text)) = previous {
            disk::replace(path, text, self.site)?;
        }
        // The new file takes over the mode of the old one, and a link into someone's dotfiles stays a link.
        let real = target.canonicalize();
        if let (true, Ok(real)) = (self.site, &real) {
            fs::set_permissions(real, Permissions::from_mode(0o644))?;
        }
        disk::replace(real.as_deref().unwrap_or(target), source, self.site)
    }
}

fn closed_directory(directory: &Path) -> Option<String> {
    let (path, mode) = disk::closed_to_others(directory)?;
    Some(format!(
        "other users cannot read {0}, whose mode is {mode:04o}; run `chmod a+rX {0}`",
        path.display()
    ))
}
