//! The far side's directory on the cluster. It is filled under another name, and takes its place in one step.

use std::env::consts::{ARCH, OS};

use anyhow::{Context, Result, ensure};

use super::far::RELEASE;
use super::shell::Shell;
use crate::commands::policy::facts::Facts;
use crate::model::strings;
use crate::model::strings::quote;
use crate::records::connections::Connection;

/// Where the far side's program comes from.
pub enum Program {
    /// The site has installed this release, at this path.
    Sites(String),
    Upload(Vec<u8>),
    /// The cluster is this other kind of machine.
    Unfit(String),
    Unwanted,
}

impl Program {
    pub fn choose(cluster: &Shell, given: Option<Vec<u8>>) -> Result<Self> {
        if let Some(given) = given {
            return Ok(Self::Upload(given));
        }
        let installed = cluster.output(&["command", "-v", "stanchion"]).map(|path| path.trim().to_owned());
        let is_this_release =
            |path: &String| cluster.output(&[path, "--version"]).is_some_and(|said| is_ours(&said));
        if let Some(path) = installed.filter(|path| path.starts_with('/')).filter(is_this_release) {
            return Ok(Self::Sites(path));
        }
        let kind = cluster
            .must("uname -sm")?
            .trim()
            .to_ascii_lowercase()
            .replace("arm64", "aarch64")
            .replace("darwin", "macos");
        if kind != format!("{OS} {ARCH}") {
            return Ok(Self::Unfit(kind));
        }
        Ok(Self::Upload(std::env::current_exe().and_then(std::fs::read).context("cannot read myself")?))
    }

    pub fn plan(&self, connection: &Connection) -> String {
        const UNCOVERED: &str = "Commands are then judged only by their text: the cluster's own scripts and Makefiles, \
            and the jobs that those submit, are not checked.";
        let directory = connection.far_directory();
        strings::printable(&match self {
            Self::Sites(path) => {
                format!("Commands will be judged again on the cluster by {path}, through ~/{directory}.")
            }
            Self::Upload(_) => format!(
                "Stanchion will be put in ~/{directory} on the cluster, to judge commands again there."
            ),
            Self::Unfit(kind) => format!(
                "The cluster is {kind}, so only the policy is installed. {UNCOVERED} Give a build for it with --binary."
            ),
            Self::Unwanted => format!("Nothing is put on the cluster. {UNCOVERED}"),
        })
    }
}

fn is_ours(version: &str) -> bool {
    version.trim() == format!("stanchion {RELEASE}")
}

/// Fills a new directory, which goes again when the shell ends. Returns the release that it holds, if any.
pub fn stage(
    cluster: &Shell,
    connection: &Connection,
    program: &Program,
    policy: Option<&str>,
) -> Result<Option<String>> {
    if matches!(program, Program::Unfit(_) | Program::Unwanted) {
        return Ok(None);
    }
    cluster.must(&format!(
        r#"new={}.$$; above=$new made=; trap 'rm -rf "$new"; rmdir $made 2>/dev/null' EXIT; trap exit HUP INT TERM PIPE
        while above=$(dirname "$above"); [ ! -d "$above" ]; do made="$made $above"; done
        (umask 077; mkdir -p "$new")"#,
        connection.far_directory()
    ))?;
    if let Program::Upload(content) = program {
        cluster.upload(content, r#""$new/stanchion""#)?;
        cluster.must(r#"chmod 700 "$new/stanchion""#)?;
    } else if let Program::Sites(path) = program {
        cluster.must(&format!(r#"ln -s {} "$new/stanchion""#, quote(path)))?;
    }
    let (said, _) = cluster.run(r#""$new/stanchion" --version"#)?;
    ensure!(
        is_ours(&said),
        "the program does not run on the cluster as Stanchion {RELEASE}, and says: {}. Give a build for it with --binary, or use --no-gate",
        strings::excerpt(said.trim(), 200)
    );
    policy.iter().try_for_each(|policy| cluster.upload(policy.as_bytes(), r#""$new/policy.toml""#))?;
    Ok(Some(RELEASE.to_owned()))
}

pub fn commit(cluster: &Shell, connection: &Connection) -> Result<()> {
    if connection.far_side.is_none() {
        return remove(cluster, connection);
    }
    let own = connection.far_directory();
    // File by file, so that a command which is running there never finds the directory missing.
    let script = format!(
        r#"(umask 077; mkdir -p {own}) && {{ [ -e "$new/policy.toml" ] || rm -f {own}/policy.toml; }} && mv -f "$new"/* {own}"#
    );
    cluster.must(&script).map(drop)
}

pub fn remove(cluster: &Shell, connection: &Connection) -> Result<()> {
    let own = connection.far_directory();
    let script = format!(
        "[ ! -d {own} ] || {{ rm -r {own} && {{ rmdir .local/share/stanchion/far .local/share/stanchion 2>/dev/null; true; }}; }}"
    );
    cluster.run(&format!("[ -h {own}/stanchion ] || {own}/stanchion far --leave"))?;
    cluster.must(&script).map(drop)
}
